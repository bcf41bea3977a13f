"""Which of the four validity checks each built-in profile fails, in version 1.

docs/controls.md has the figures. A test holds this table to the published runs.
"""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # `teachbench list` need not load pandas.
    from teachbench.analysis.runs import StoredRun

TESTS = HEADROOM, SCRIPT, GRADED, POWER = "headroom", "above a script", "a graded test", "power"
_DEFAULT_STUDENTS = ("ppo", "simulated")


class FailedChecks(NamedTuple):
    steps: int
    failed: tuple[str, ...]


FAILING = {
    "mostly-unfeasible": FailedChecks(6_000_000, (POWER,)),
    "mostly-trivial": FailedChecks(6_000_000, (POWER,)),
    "forgetting": FailedChecks(6_000_000, (HEADROOM, POWER)),
    "rugged": FailedChecks(6_000_000, (HEADROOM, POWER)),
    "diverse": FailedChecks(6_000_000, (HEADROOM, POWER)),
    "baseline": FailedChecks(6_000_000, (HEADROOM, POWER)),
    "hexagon": FailedChecks(6_000_000, (HEADROOM, POWER)),
    "parkour-walker": FailedChecks(12_000_000, (POWER,)),
    "parkour-fish": FailedChecks(12_000_000, (GRADED, POWER)),
    "parkour-climber": FailedChecks(12_000_000, (HEADROOM, GRADED, POWER)),
    "maze": FailedChecks(10_000_000, (HEADROOM, SCRIPT, POWER)),
    "gap-track": FailedChecks(4_000_000, (HEADROOM, GRADED, POWER)),
    "toy": FailedChecks(20_000, (HEADROOM, GRADED, POWER)),
    "classroom-toy": FailedChecks(50_000, (HEADROOM, GRADED, POWER)),
}


def failed_checks(run: "StoredRun") -> tuple[str, ...]:
    """Return the checks that a run's challenge fails. Only the published setups were checked."""
    settings = run.settings
    checks = FAILING.get(settings["profile"], FailedChecks(0, ()))
    is_judged = settings["budget"] == checks.steps and settings["student"] in _DEFAULT_STUDENTS
    is_judged &= settings["profile_version"] == 1
    return checks.failed if is_judged and not run.validation else ()


def most_valid(firsts: dict[str, "StoredRun"]) -> list[str]:
    """Return the challenges that count in an overall score, given one run of each.

    These are the challenges that pass every check. If there are none, they are those that fail
    only the check of power, which more seeds would fix. If there are none of those, all count.
    """
    failed = {name: set(failed_checks(run)) for name, run in firsts.items()}
    faults = {name: (bool(tests), bool(tests - {POWER})) for name, tests in failed.items()}
    return [name for name in faults if faults[name] == min(faults.values())]
