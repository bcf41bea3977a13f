"""Knowledge levels: how much of a profile's expert knowledge a teacher may see."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from teachbench.capabilities import CAPABILITIES, KNOWLEDGE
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
    """The highest `Episode.discounted_return` that a task allows."""


def is_success(total_reward: float, threshold: float, task: Task) -> bool:
    """Compare a return with the threshold, scaled down by the share that a late start skips."""
    return bool(total_reward > threshold * (1 - task.start))


class MissingKnowledge(InputError):
    """A teacher has not been told something that it cannot work without."""


def needed(knowledge: Knowledge, name: str, teacher: object, settings: str = "") -> Any:
    """Return a required field, or refuse. `settings` names any that could be given instead."""
    if (value := getattr(knowledge, name)) is None:
        meaning, form = CAPABILITIES[name].meaning, CAPABILITIES[name].form
        raise MissingKnowledge(
            f"{type(teacher).__name__} needs {meaning}: make it with "
            f"knowledge=teachbench.Knowledge({name}={form}){settings and f', or give {settings}'}"
        )
    return value


_ORDER = ["no", "low", "high"]
LEVELS = {
    level: tuple(name for name in KNOWLEDGE if CAPABILITIES[name].level in _ORDER[: rank + 1])
    for rank, level in enumerate(_ORDER)
}
"""The fields of Knowledge that each level shows."""
PRIVILEGED = "high"
"""The level whose runs every table and figure marks as privileged."""
AIDS = ("imitate", "subgoals")
"""A student's settings that show it the way, and need level "high". Each is a path, or SOLVER."""
SOLVER = "solver"
TEST_DISTRIBUTION = "test_distribution"
"""The need of a control, whose space then samples as the test does. It is outside the levels."""


def sufficient_levels(requirements: Collection[str]) -> list[str]:
    """Return the levels that allow all these capabilities and aids, the lowest first."""
    levels = ("high" if name in AIDS else CAPABILITIES[name].level for name in requirements)
    return _ORDER[max(map(_ORDER.index, levels), default=0) :]


def granted(known: Knowledge, level: str, wanted: Collection[str]) -> Knowledge:
    """Return the part of what is known that the teacher declares and the level allows."""
    return Knowledge(**{name: getattr(known, name) for name in LEVELS[level] if name in wanted})
