"""Rough times, for a dry run and for a sweep's time left."""

from teachbench.benchmarks.config import RunConfig
from teachbench.students import student_class
from teachbench.teachers import Teacher, teacher_class

# CPU-seconds, as measured on one busy core.
_START = 0.5
_ENGINE_STEP = {"box2d": 80e-6, "minigrid": 100e-6}
_STUDENT_STEP = {
    "simulated": 0.0,
    "grpo": 6e-6,
    "ppo": 2.5e-6,
    "sb3-ppo": 20e-6,
    "sac": 150e-6,
    "sb3-sac": 300e-6,
}
_PRESET_STEP = {
    ("ppo", "paper"): 500e-6,
    ("ppo", "maze"): 7e-6,
    ("ppo", "maze-lean"): 5e-6,
    ("ppo", "maze-soap"): 4e-6,
    ("ppo", "maze-paper"): 250e-6,
    ("sb3-ppo", "paper"): 900e-6,
    ("sac", "paper"): 7e-3,
    ("sb3-sac", "paper"): 8.5e-3,
}
_UNKNOWN_STEP = 100e-6
_TEACHER_EPISODE = 150e-6
_DESIGNER_STEP = {"small": 50e-6, "paper": 350e-6}
"""By the size of its network, for each step that is played while a level is designed."""


def _student_step(config: RunConfig) -> float:
    presets, settings = student_class(config.student).presets, config.student_settings
    for (student, preset), cost in _PRESET_STEP.items():
        if student == config.student and all(
            settings[key] == presets[preset][key] for key in ("hidden", "batch_size")
        ):
            return cost
    return _STUDENT_STEP.get(config.student, _UNKNOWN_STEP)


def cpu_seconds(config: RunConfig) -> float:
    """It knows the usual settings only, and may be out by a factor of two or three."""
    profile = config.make_profile()
    step = _ENGINE_STEP.get(config.engine or "", profile.step_cost) + _student_step(config)
    listens = teacher_class(config.teacher).update is not Teacher.update
    if profile.measure and listens:  # Each step is an episode.
        step += _TEACHER_EPISODE
    if "drafts" in config.requirements():  # A user's designer may have neither setting.
        size, share = map(config.teacher_settings.get, ("size", "design_share"))
        if isinstance(share, float):
            step += share * _DESIGNER_STEP.get(str(size), _UNKNOWN_STEP)
    return _START + config.steps * step


def spell_duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"
