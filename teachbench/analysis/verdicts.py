"""Which of the four tests of a challenge each built-in profile fails, in version 1.

docs/controls.md has the figures. A test holds this table to the published runs.
"""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # `teachbench list` need not load pandas.
    from teachbench.analysis.runs import StoredRun

TESTS = HEADROOM, SCRIPT, GRADED, POWER = "headroom", "above a script", "a graded test", "power"
_DEFAULT_STUDENTS = ("ppo", "simulated")


class Verdict(NamedTuple):
    steps: int
    failed: tuple[str, ...]


FAILING = {
    "mostly-unfeasible": Verdict(6_000_000, (POWER,)),
    "mostly-trivial": Verdict(6_000_000, (POWER,)),
    "forgetting": Verdict(6_000_000, (HEADROOM, POWER)),
    "rugged": Verdict(6_000_000, (HEADROOM, POWER)),
    "diverse": Verdict(6_000_000, (HEADROOM, POWER)),
    "baseline": Verdict(6_000_000, (HEADROOM, POWER)),
    "hexagon": Verdict(6_000_000, (HEADROOM, POWER)),
    "parkour-walker": Verdict(12_000_000, (POWER,)),
    "parkour-fish": Verdict(12_000_000, (GRADED, POWER)),
    "parkour-climber": Verdict(12_000_000, (HEADROOM, GRADED, POWER)),
    "maze": Verdict(10_000_000, (HEADROOM, SCRIPT, POWER)),
    "gap-track": Verdict(4_000_000, (HEADROOM, GRADED, POWER)),
    "toy": Verdict(20_000, (HEADROOM, GRADED, POWER)),
    "classroom-toy": Verdict(50_000, (HEADROOM, GRADED, POWER)),
}


def failed_tests(run: "StoredRun") -> tuple[str, ...]:
    """Empty too for another version, student, budget or set of tasks, of which nothing is known."""
    settings = run.settings
    verdict = FAILING.get(settings["profile"], Verdict(0, ()))
    is_judged = settings["budget"] == verdict.steps and settings["student"] in _DEFAULT_STUDENTS
    is_judged &= settings["profile_version"] == 1
    return verdict.failed if is_judged and not run.validation else ()


def soundest(firsts: dict[str, "StoredRun"]) -> list[str]:
    """Of challenges, each given by one of its runs, those that count in an overall score.

    These pass every test. Failing that they lack only power, which more seeds would give them.
    """
    failed = {name: set(failed_tests(run)) for name, run in firsts.items()}
    faults = {name: (bool(tests), bool(tests - {POWER})) for name, tests in failed.items()}
    return [name for name in faults if faults[name] == min(faults.values())]
