"""Suites: lists of profiles and teachers, at three tiers of cost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from teachbench.errors import InputError, match_name
from teachbench.names import STUDENTS, TEACHERS
from teachbench.settings import Smoke, declared_marks

TIERS = ("smoke", "laptop", "paper")
_CHALLENGES = ("mostly-unfeasible", "mostly-trivial", "forgetting", "rugged", "diverse")
_HARD = ("maze-60", "maze-keys", "obstacle-course")
_PARKOUR = ("parkour-walker", "parkour-fish", "parkour-climber")
_TEACHMYAGENT = (
    *("random", "alp-gmm", "covar-gmm", "riac"),
    *("adr", "spdl", "goal-gan", "setter-solver"),
)
_REGRET = ("plr", "robust-plr", "accel", "sfl", "minimax", "paired", "repaired", "clutr")
_POOL = ("dump", "adarft", "balanced-filter", "tscl", "magellan", "staged", "reverse", "jump-start")
_CHOOSERS = (
    *("learning-progress", "omni", "eva", "webrl"),
    *("reinforce-ada", "annealing", "sensitivity"),
)
_NEWER = ("procurl", "ncc", "traced")
_STARTS = ("snapshot", "failure-replay", "adaptive-starts", "nurl")
_TEACHERS = (*_TEACHMYAGENT, "oracle", "currot", *_REGRET, *_POOL, "again", "in")
_HARD_TEACHERS = (*_TEACHERS, *_NEWER, *_CHOOSERS, *_STARTS, "ascent", "control")
# All that take a pool, but for those that need a critic, later starts or a table: GRPO has none.
_PROMPT_TEACHERS = (
    *("random", "ascent", "balanced-filter", "reinforce-ada", "dump", "tscl", "magellan"),
    *("learning-progress", "sfl", "ncc", "adarft", "staged", "control"),
)
# Each needs something that a profile of `core` lacks, and would shrink the mean that all share.
_NOT_EVERYWHERE = (
    *("oracle", "adarft", "staged", "annealing", "sensitivity", "failure-replay"),
    *("jump-start", "snapshot", "omni", "again", "in"),
)


@dataclass(frozen=True, kw_only=True)
class Tier:
    """Defaults for a sweep. None leaves the choice to the profile or the teacher."""

    seeds: int = 5
    profile_version: int | None = None
    steps: int | None = None
    evaluations: int | None = None
    engine: str | None = None
    teachers: tuple[str, ...] | None = None
    students: tuple[str, ...] = ("ppo",)
    knowledge: tuple[str | None, ...] = (None,)
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Settings for each teacher, student or profile, by its name."""


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A change to its lists or tiers needs a new `version`. Profiles have their own."""

    version: int = 1
    summary: str
    profiles: tuple[str, ...]
    ranked: tuple[str, ...] = ()
    """The profiles of its published leaderboard, where those are not all."""
    teachers: tuple[str, ...] = _TEACHERS
    tiers: Mapping[str, Tier]


class _SmokeSettings(Mapping[str, Mapping[str, Any]]):
    """The `Smoke` values of each built-in teacher and student, which is imported on demand."""

    def __getitem__(self, name: str) -> dict[str, Any]:
        if name not in list(self):
            raise KeyError(name)
        part = (TEACHERS if name in TEACHERS.entries else STUDENTS).load(name)
        return {key: mark.value for key, mark in declared_marks(part, Smoke).items()}

    def __iter__(self) -> Iterator[str]:
        return iter([*TEACHERS.entries, *STUDENTS.entries])

    def __len__(self) -> int:
        return len(TEACHERS.entries) + len(STUDENTS.entries)


_SMOKE = Tier(seeds=1, steps=5000, evaluations=2, settings=_SmokeSettings())


def _preset(name: str, *parts: str) -> dict[str, Mapping[str, Any]]:
    return {part: {"preset": name} for part in parts}


_LAPTOP = _preset("laptop", *(name for name in _REGRET if name != "minimax"), "ncc")
_TEACHMYAGENT_PAPER = Tier(
    seeds=16,
    profile_version=1,  # Its test is the paper's: 100 tracks, each played to its end.
    steps=20_000_000,
    evaluations=40,
    engine="box2d",
    teachers=_TEACHMYAGENT,
    students=("sac",),
    knowledge=("no", "low", "high"),
    settings=_preset("paper", "ppo", "sac", "sb3-ppo", "sb3-sac", "alp-gmm")
    | {"diverse": {"pool_students": True}},
)


def _meta_tier(
    classroom_size: int | None,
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


# GRPO has no critic. Given groups, DUMP takes their advantages whatever this setting says.
_GRPO: dict[str, Any] = {"students": ("grpo",), "settings": {"dump": {"advantage": "return"}}}
_META_TEACHERS = ("again", "in", "alp-gmm", "random")
_META_SMOKE = {"pretest": 1, "min_progress": 0}
_WALKER_CLIMBER = {"preset": "walker-climber"}

SUITES = {
    "toy": Suite(
        summary="a simulated learner, for trying a teacher in seconds",
        profiles=("toy",),
        tiers={
            "smoke": replace(_SMOKE, steps=300),
            "laptop": Tier(),
            "paper": Tier(
                seeds=16,
                evaluations=20,
                teachers=_TEACHMYAGENT[:4],
                settings=_preset("teachdeeprl", "alp-gmm", "covar-gmm", "riac"),
            ),
        },
    ),
    "stumps": Suite(
        summary="TeachMyAgent's challenges on Stump Tracks, and Hexagon Tracks",
        profiles=("baseline", *_CHALLENGES, "hexagon"),
        ranked=_CHALLENGES,
        tiers={
            "smoke": replace(_SMOKE, students=("ppo", "sac", "sb3-ppo", "sb3-sac")),
            "laptop": Tier(),
            "paper": _TEACHMYAGENT_PAPER,
        },
    ),
    "parkour": Suite(
        summary="TeachMyAgent's Parkour, with a walker, a fish and a climber",
        profiles=_PARKOUR,
        ranked=("parkour-walker", "parkour-fish"),
        tiers={
            "smoke": _SMOKE,
            "laptop": Tier(),
            "paper": replace(_TEACHMYAGENT_PAPER, knowledge=("low",)),
        },
    ),
    "maze": Suite(
        summary="random mazes, tested on held-out ones",
        profiles=("maze",),
        tiers={
            "smoke": replace(_SMOKE, steps=10_000, students=("ppo", "sb3-ppo")),
            "laptop": Tier(),
            "paper": Tier(
                seeds=10,
                steps=250_000_000,
                evaluations=40,
                teachers=("random", *_REGRET),
                settings=_preset("maze-paper", "ppo") | _preset("paper", *_REGRET),
            ),
        },
    ),
    "hard": Suite(
        summary="challenges made to tell teachers apart, each with a control and scripts",
        profiles=_HARD,
        teachers=_HARD_TEACHERS,
        tiers={
            "smoke": replace(_SMOKE, steps=10_000),
            "laptop": Tier(seeds=8, settings=_LAPTOP),
            "paper": Tier(seeds=16, steps=100_000_000, evaluations=20, settings=_LAPTOP),
        },
    ),
    # After its parts, which give a profile its tier when no suite is named.
    "core": Suite(
        summary="nine challenges: five of stumps, the three of hard, and Parkour",
        profiles=(*_CHALLENGES, *_HARD, *_PARKOUR),
        ranked=(*_CHALLENGES, *_HARD),
        teachers=tuple(name for name in _HARD_TEACHERS if name not in _NOT_EVERYWHERE),
        tiers={
            "smoke": replace(_SMOKE, steps=10_000),
            "laptop": Tier(settings=_LAPTOP),
            "paper": Tier(seeds=16, settings=_LAPTOP),
        },
    ),
    "long": Suite(
        summary="maze-60 and hardcore with larger budgets, to compare with the UED papers",
        profiles=("maze-60-long", "hardcore-long"),
        teachers=("random", "robust-plr", "accel", "sfl", "traced", "ascent"),
        tiers={
            "smoke": replace(_SMOKE, steps=20_000),
            "laptop": Tier(seeds=3, settings=_LAPTOP),
            "paper": Tier(seeds=10, settings=_LAPTOP),
        },
    ),
    "prompts": Suite(
        summary="pools of arithmetic prompts, on which GRPO fine-tunes a small transformer",
        profiles=("prompts-out-of-reach", "prompts-mostly-solved", "prompts-subjects"),
        teachers=_PROMPT_TEACHERS,
        tiers={
            "smoke": replace(_SMOKE, **_GRPO),
            "laptop": Tier(**_GRPO),
            "paper": Tier(seeds=16, **_GRPO),
        },
    ),
    "meta": Suite(
        summary="teachers that learn from a classroom of earlier students, on the toy",
        profiles=("classroom-toy",),
        teachers=_META_TEACHERS,
        tiers={
            "smoke": _meta_tier(3, 250, _META_SMOKE, seeds=1, steps=4000, evaluations=2),
            "laptop": _meta_tier(32, seeds=16),
            "paper": _meta_tier(128, seeds=48, steps=200_000, evaluations=20),
        },
    ),
    "meta-gap-track": Suite(
        summary="the same with walkers and climbers of drawn limb size",
        profiles=("gap-track",),
        teachers=_META_TEACHERS,
        tiers={
            "smoke": _meta_tier(
                2, 4, _META_SMOKE, {"ppo": {"n_envs": 4}}, seeds=1, steps=40_000, evaluations=2
            ),
            "laptop": _meta_tier(None, 250, _WALKER_CLIMBER, seeds=8),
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


def tier_of(profile: str, tier: str, named: Suite | None = None) -> Tier:
    """Return the tier of the named suite if it has this profile, or else of the first that does."""
    tier = match_name("tier", tier, TIERS)
    for suite in (named, *SUITES.values()):
        if suite and profile in suite.profiles:
            return suite.tiers[tier]
    if tier == "paper":
        raise InputError(f"{profile} belongs to no suite, so it has no paper tier")
    return _SMOKE if tier == "smoke" else Tier()
