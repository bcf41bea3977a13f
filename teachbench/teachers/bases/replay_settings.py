"""The settings that PLR and its descendants share, and the parts that they configure.

These classes choose no tasks: each method writes its own `sample` and `update`.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from teachbench.declare import Count, Limit, Positive, Share, Smoke, configurable
from teachbench.tasks import BoxSpace, Task, TaskSpace, draw_seed
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Attempts, Batch, PositiveShare
from teachbench.teachers.common.base import Teacher, services_of
from teachbench.teachers.parts.scores import (
    ScoreFunction,
    ScoreName,
    attempts_for,
    score_requirements,
)

PAPER = {"score": "maxmc", "capacity": 4000, "temperature": 0.1}
PAPER_WALKER = {"score": "pvl", "capacity": 1000, "temperature": 0.1, "staleness": 0.5}
LAPTOP = {"score": "mna-or-pvl", "temperature": 1.0, "replay_probability": 0.8}
ACCEL_PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"capacity": 4000, "batch": 32, "parents": 4},
    "paper-walker": PAPER_WALKER | {"replay_probability": 0.9, "batch": 16, "parents": 4},
    "laptop": LAPTOP | {"replay_probability": 0.9, "edit_probability": 0.25, "start": "random"},
}
_WARM_UP = 0.1
"""The share of the budget after which replay begins, however empty the buffer."""


@configurable
class ReplaySettings(Teacher):
    """Configures `replay`.

    Args:
        score: What a level is ranked by: positive value loss, L1 value loss, maximum Monte Carlo,
            maximised negative advantage, learnability, exact regret, or a function of one visit's
            episodes. With none, `maxmc` in mazes and `pvl` in a box. `mna-or-pvl` is `mna` in
            mazes and `pvl` in a box.
        capacity: The most levels in the buffer.
        replay_probability: The probability that a visit is a replay and not a new level.
        temperature: P_rank is in proportion to rank^(−1/`temperature`).
        staleness: Replays are drawn by (1 − `staleness`)·P_rank + `staleness`·P_age.
        min_fill: The share of the buffer that must be full before replay begins.
        attempts: Episodes in a visit to a level, which are scored together. With none, 1, or 4 for
            `learnability`.
    """

    state_fields = "min_levels replay"
    transient = ("score",)

    score: ScoreFunction | Literal[ScoreName, "mna-or-pvl"] | None = None
    capacity: Annotated[Count, Limit(10**6), Smoke(16)] = 512
    replay_probability: Share = 0.5
    temperature: Positive = 0.3
    staleness: Share = 0.3
    min_fill: Share = 0.5
    attempts: Attempts | None = None

    def __post_init__(self) -> None:
        score, is_box = self.score, isinstance(self.space, BoxSpace)
        if score is None:
            score = "pvl" if is_box else "maxmc"
        elif score == "mna-or-pvl":
            score = "pvl" if is_box else "mna"
        buffer = parts.LevelBuffer(self.capacity, self.temperature, self.staleness)
        attempts = attempts_for(score, self.attempts)
        self.replay = parts.Replay(buffer, score, attempts, draw_seed(self.rng))
        self.min_levels = max(1, self.min_fill * self.capacity)

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return score_requirements(cls, settings, {None: "pvl", "mna-or-pvl": "mna"})

    @classmethod
    def _requirements_in(cls, space: TaskSpace, settings: Mapping[str, Any]) -> tuple[str, ...]:
        is_pvl = settings.get("score") == "mna-or-pvl" and isinstance(space, BoxSpace)
        return cls.requirements({**settings, "score": "pvl"} if is_pvl else settings)


@configurable
class ProbeSettings(ReplaySettings):
    """Also configures `scouting`, the budget for probing new levels.

    Args:
        replay_probability: New levels are probed for 1 − `replay_probability` steps for every
            `replay_probability` that are replayed.
        batch: The number of new levels in a probe.
    """

    requires: tuple[str, ...] = ("probe",)
    state_fields = "scouting"

    replay_probability: PositiveShare = 0.5
    batch: Annotated[Batch, Smoke(4)] = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        self.scouting = parts.ProbeBudget(1 / self.replay_probability - 1)

    @property
    def is_warming_up(self) -> bool:
        """Whether new levels must be probed before the next visit begins."""
        services, replay = services_of(self), self.replay
        is_short = len(replay.buffer) < self.min_levels and not replay.to_issue
        return is_short and services.steps < _WARM_UP * services.budget


@configurable
class EditSettings(ProbeSettings):
    """Also configures `editor`.

    Args:
        start: `simplest` makes new levels with `space.simplest(rng)`, or else by mutating the easy
            start if that is known. `random` draws them from the space, as in JaxUED.
        parents: How many of the last `batch` replayed levels are mutated, by lowest return less L1
            value loss. With none, all, as in JaxUED.
        edit_probability: Mutants are probed for this share of the steps that are replayed.
    """

    uses = ("easy_start",)
    state_fields = "editor"

    score = "pvl"
    replay_probability = 0.8
    start: Literal["simplest", "random"] = "simplest"
    parents: int | None = None
    edit_probability: Share = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        attempts = self.replay.attempts
        self.editor = parts.Editor(self.batch, self.edit_probability, self.parents, attempts)

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        needs = super().requirements(settings)
        return (*needs, "values") if settings.get("parents") and "values" not in needs else needs

    def new_levels(self) -> list[Task]:
        """Draw a batch of levels as `start` says."""
        if self.start == "random":
            return [self.space.sample(self.rng) for _ in range(self.batch)]
        return [parts.simple_task(self.space, self.knowledge, self.rng) for _ in range(self.batch)]
