"""Knowledge levels: how much of a profile's expert knowledge a teacher may see."""

from collections.abc import Collection

from teachbench.teachers import Knowledge

LEVELS = {
    "no": (),
    "low": ("return_range", "success_threshold"),
    "high": ("return_range", "success_threshold", "easy_start", "difficulty"),
}
DEMONSTRATIONS = ("start", "guide")
"""Needs that show the student the way to the goal, which only level "high" allows."""


def sufficient_levels(requirements: Collection[str]) -> list[str]:
    if set(requirements) & set(DEMONSTRATIONS):
        return ["high"]
    needed = set(requirements) & set(LEVELS["high"])
    return [level for level, shown in LEVELS.items() if needed <= set(shown)]


def granted(known: Knowledge, level: str, wanted: Collection[str]) -> Knowledge:
    """The part of what is known that the teacher declares and the level allows."""
    return Knowledge(**{name: getattr(known, name) for name in LEVELS[level] if name in wanted})
