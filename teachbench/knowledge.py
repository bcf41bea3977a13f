"""Knowledge levels: how much of a profile's expert knowledge a teacher may see."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from teachbench.errors import InputError
from teachbench.tasks import Task


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    """Expert knowledge. Whatever the run's level withholds is None."""

    return_range: tuple[float, float] | None = None
    """The lowest and highest returns to expect."""
    success_threshold: float | None = None
    """An episode succeeds when its return is above this."""
    easy_start: tuple[float, ...] | None = None
    """The real values of an easy task. A teacher gets them as a point of its box."""
    difficulty: Callable[[Task], float] | None = None
    """How hard a task is, on any scale."""
    optimal_return: Callable[[Task], float] | None = None
    """The highest `Episode.discounted_return` that a task allows. Runs with it are privileged."""


def is_success(total_reward: float, threshold: float, task: Task) -> bool:
    """Return whether a return passes the threshold. Part of a track pays that part of it."""
    return bool(total_reward > threshold * (1 - task.start))


class MissingKnowledge(InputError):
    """A teacher has not been told something that it cannot work without."""


_MEANINGS = {
    "return_range": ("the scale of returns", "(lowest, highest)"),
    "easy_start": ("an easy task to start from", "(a value for each parameter)"),
}


def needed(knowledge: Knowledge, name: str, teacher: object, settings: str = "") -> Any:
    """Return a field that the teacher cannot do without, or refuse. `settings` would serve too."""
    if (value := getattr(knowledge, name)) is None:
        meaning, form = _MEANINGS[name]
        raise MissingKnowledge(
            f"{type(teacher).__name__} needs {meaning}: make it with "
            f"knowledge=teachbench.Knowledge({name}={form}){settings and f', or give {settings}'}"
        )
    return value


LEVELS = {
    "no": (),
    "low": ("return_range", "success_threshold"),
    "high": ("return_range", "success_threshold", "easy_start", "difficulty", "optimal_return"),
}
DEMONSTRATIONS = ("start", "guide")
"""Needs that show the student the way to the goal, which only level "high" allows."""
AIDS = ("imitate", "subgoals")
"""A student's settings that do the same. Each is a path, or SOLVER."""
SOLVER = "solver"
TEST_DISTRIBUTION = "test_distribution"
"""The need of a control, whose space then samples as the test does. It is outside the levels."""


def sufficient_levels(requirements: Collection[str]) -> list[str]:
    if set(requirements) & {*DEMONSTRATIONS, *AIDS}:
        return ["high"]
    needed = set(requirements) & set(LEVELS["high"])
    return [level for level, shown in LEVELS.items() if needed <= set(shown)]


def granted(known: Knowledge, level: str, wanted: Collection[str]) -> Knowledge:
    """The part of what is known that the teacher declares and the level allows."""
    return Knowledge(**{name: getattr(known, name) for name in LEVELS[level] if name in wanted})
