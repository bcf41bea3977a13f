"""Rough times, for a dry run and for weighing runs in the progress bar."""

from teachbench.benchmarks.config import RunConfig

# CPU-seconds per environment step.
_SLOW_ENGINES = {"box2d": 80e-6, "minigrid": 100e-6}
_STUDENTS = {"simulated": 0.0, "ppo": 20e-6, "sb3-ppo": 60e-6, "sac": 200e-6, "sb3-sac": 400e-6}


def cpu_seconds(config: RunConfig) -> float:
    environment = _SLOW_ENGINES.get(config.engine or "") or config.make_profile().step_cost
    return 0.2 + config.steps * (environment + _STUDENTS.get(config.student, 100e-6))


def spell_duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"
