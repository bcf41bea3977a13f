"""What the second version of the walkers' profiles has in common."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from teachbench.benchmarks.profiles.base import Profile

LARGER_TEST: dict[str, Any] = {"layouts": 4, "patience": 300, "scores_on_reference": False}


def revised(first: Profile, changes: Mapping[str, Any]) -> Profile:
    """Return version 2, which differs from the first in these fields."""
    earlier = {1: {name: getattr(first, name) for name in changes}}
    return replace(first, version=2, earlier=earlier, **changes)


def second_version(
    first: Profile,
    preset: str,
    steps: int,
    evaluations: int,
    further: Mapping[str, Any] | None = None,
    **student: Any,
) -> Profile:
    """Return version 2: another student and budget, and a larger test on the training engine."""
    changes: dict[str, Any] = {
        "student_settings": {"ppo": {"preset": preset, **student}},
        "steps": steps,
        "evaluations": evaluations,
        **LARGER_TEST,
        **(further or {}),
    }
    return revised(first, changes)
