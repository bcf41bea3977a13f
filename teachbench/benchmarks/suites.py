"""Suites: lists of profiles and teachers, at three tiers of cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from teachbench.errors import InputError, match_name

TIERS = ("smoke", "laptop", "paper")


@dataclass(frozen=True, kw_only=True)
class Tier:
    """Defaults for a sweep. None leaves the choice to the profile or the teacher."""

    seeds: int = 5
    steps: int | None = None
    evaluations: int | None = None
    engine: str | None = None
    students: tuple[str, ...] = ("ppo",)
    knowledge: tuple[str | None, ...] = (None,)
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By the name of a teacher, student or profile."""


@dataclass(frozen=True, kw_only=True)
class Suite:
    """Any change to what a suite runs needs a new `version`."""

    version: int
    summary: str
    profiles: tuple[str, ...]
    teachers: tuple[str, ...] | None = None
    """None stands for every built-in teacher."""
    tiers: Mapping[str, Tier]


_SMOKE = Tier(seeds=1, steps=6000, evaluations=2)

SUITES = {
    "toy": Suite(
        version=1,
        summary="a simulated learner, for trying a teacher in seconds",
        profiles=("toy",),
        tiers={
            "smoke": Tier(seeds=1, steps=1000, evaluations=2),
            "laptop": Tier(),
            "paper": Tier(seeds=16),
        },
    ),
}


def tier_of(profile: str, tier: str) -> Tier:
    """A profile's tier is that of its suite. Only a suite can say what its paper did."""
    tier = match_name("tier", tier, TIERS)
    for suite in SUITES.values():
        if profile in suite.profiles:
            return suite.tiers[tier]
    if tier == "paper":
        raise InputError(f"{profile} belongs to no suite, so it has no paper tier")
    return _SMOKE if tier == "smoke" else Tier()
