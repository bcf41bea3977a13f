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


def _meta_tier(
    classroom_size: int,
    fit_period: int = 250,
    inherited: Mapping[str, Any] | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    **fields: Any,
) -> Tier:
    """ALP-GMM is the one that teaches the classroom. `inherited` are AGAIN's and IN's settings."""
    own = {"classroom_size": classroom_size, "fit_period": fit_period, **(inherited or {})}
    alp_gmm = {"preset": "teachdeeprl", "uniform_share": 0.1, "scale_returns": True}
    teachers = {"again": own, "in": own, "alp-gmm": alp_gmm | {"fit_period": fit_period}}
    return Tier(settings={**teachers, **(settings or {})}, **fields)


_META_TEACHERS = ("again", "in", "alp-gmm", "random")
_META_SMOKE = {"pretest": 1, "min_progress": 0}
_WALKER_CLIMBER = {"preset": "walker-climber"}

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
    "meta": Suite(
        version=1,
        summary="teachers that learn from a classroom of earlier students, on the toy",
        profiles=("classroom-toy",),
        teachers=_META_TEACHERS,
        tiers={
            "smoke": _meta_tier(3, 250, _META_SMOKE, seeds=1, steps=4000, evaluations=2),
            "laptop": _meta_tier(48, seeds=16),
            "paper": _meta_tier(128, seeds=48, steps=200_000, evaluations=20),
        },
    ),
    "meta-gap-track": Suite(
        version=1,
        summary="the same with walkers and climbers of drawn limb size",
        profiles=("gap-track",),
        teachers=_META_TEACHERS,
        tiers={
            "smoke": _meta_tier(
                2, 4, _META_SMOKE, {"ppo": {"n_envs": 4}}, seeds=1, steps=20_000, evaluations=2
            ),
            "laptop": _meta_tier(16, 250, _WALKER_CLIMBER, seeds=8),
            "paper": _meta_tier(
                128,
                250,
                _WALKER_CLIMBER,
                {"sac": {"preset": "paper"}},
                seeds=48,
                steps=10_000_000,
                evaluations=20,
                engine="box2d",
                students=("sac",),
            ),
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
