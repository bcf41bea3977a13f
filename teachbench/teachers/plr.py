"""Prioritized Level Replay (Jiang et al., 2021; arXiv 2010.03934) and Robust PLR (2110.02439)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from teachbench.errors import require
from teachbench.tasks import BoxSpace, Episode, Task, TaskSpace, draw_seed
from teachbench.teachers.common.base import Teacher, services_of
from teachbench.teachers.common.ranges import require_at_least, require_positive, require_share
from teachbench.teachers.common.regret.buffer import LevelBuffer
from teachbench.teachers.common.regret.replay import Replay
from teachbench.teachers.common.regret.scores import NEEDS, Score

PAPER = {"score": "maxmc", "capacity": 4000, "temperature": 0.1}
PAPER_WALKER = {"score": "pvl", "capacity": 1000, "temperature": 0.1, "staleness": 0.5}
LAPTOP = {"score": "mna-or-pvl", "temperature": 1.0, "replay_probability": 0.8}
_LARGEST_BUFFER = 1_000_000
_LEARNABILITY_ATTEMPTS = 4
_WARM_UP = 0.1
"""The share of the budget after which replay begins, however empty the buffer."""


class Plr(Teacher):
    """Trains on new levels, and replays those that score highest or have waited longest.

    Args:
        score: What a level is ranked by: positive value loss, L1 value loss, maximum Monte Carlo,
            maximised negative advantage, learnability or exact regret. With none, `maxmc` in mazes
            and `pvl` in a box. `mna-or-pvl` is `mna` in mazes and `pvl` in a box.
        capacity: The most levels in the buffer.
        replay_probability: The chance that a visit is a replay and not a new level. Where new
            levels are probed, they get 1 − `replay_probability` of the steps.
        temperature: P_rank is in proportion to rank^(−1/`temperature`).
        staleness: Replays are drawn by (1 − `staleness`)·P_rank + `staleness`·P_age.
        min_fill: The share of the buffer that must be full before replay begins.
        attempts: Episodes in a visit to a level, which are scored together. With none, 1, or 4 for
            `learnability`.
    """

    presets: ClassVar = {"paper": PAPER, "paper-walker": PAPER_WALKER, "laptop": LAPTOP}
    state_fields = "replay_probability min_levels replay"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        score: Score | None = None,
        capacity: int = 512,
        replay_probability: float = 0.5,
        temperature: float = 0.3,
        staleness: float = 0.3,
        min_fill: float = 0.5,
        attempts: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, **settings)
        is_box = isinstance(space, BoxSpace)
        if score is None:
            score = "pvl" if is_box else "maxmc"
        elif score == "mna-or-pvl":
            score = "pvl" if is_box else "mna"
        if attempts is None:
            attempts = _LEARNABILITY_ATTEMPTS if score == "learnability" else 1
        require_at_least(2 if score == "learnability" else 1, attempts=attempts)
        require(
            1 <= capacity <= _LARGEST_BUFFER,
            f"capacity must be from 1 to {_LARGEST_BUFFER}, not {capacity}",
        )
        require_positive(temperature=temperature)
        require_share(replay_probability=replay_probability, staleness=staleness, min_fill=min_fill)
        self.replay_probability = replay_probability
        self.min_levels = max(1, min_fill * capacity)
        buffer = LevelBuffer(capacity, temperature, staleness)
        self.replay = Replay(buffer, score, attempts, draw_seed(self.rng))

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.requires, *NEEDS[settings.get("score") or "pvl"])

    @classmethod
    def _requirements_in(cls, space: TaskSpace, settings: Mapping[str, Any]) -> tuple[str, ...]:
        is_pvl = settings.get("score") == "mna-or-pvl" and isinstance(space, BoxSpace)
        return cls.requirements({**settings, "score": "pvl"} if is_pvl else settings)

    def sample(self) -> Task:
        return self.replay.issue(self._choose)

    def update(self, episode: Episode) -> None:
        self.replay.note([episode], self.knowledge)

    def _choose(self) -> Task:
        is_ready = len(self.replay.buffer) >= self.min_levels
        if is_ready and self.rng.random() < self.replay_probability:
            return self.replay.draw()
        return self.space.sample(self.rng)


class RobustPlr(Plr):
    """PLR that scores new levels by probing, so that the student trains on replayed ones alone.

    Args:
        batch: The number of new levels in a probe.
        **settings: Those of `Plr`.
    """

    requires: tuple[str, ...] = ("probe",)
    presets: ClassVar = {
        "paper": PAPER | {"batch": 32},
        "paper-walker": PAPER_WALKER | {"batch": 16},
        "laptop": LAPTOP,
    }
    state_fields = "batch owed"

    def __init__(
        self, space: TaskSpace, seed: int = 0, *, batch: int = 64, **settings: Any
    ) -> None:
        super().__init__(space, seed, **settings)
        require_at_least(1, batch=batch)
        require_positive(replay_probability=self.replay_probability)
        self.batch = batch
        self.owed = 0.0
        """Steps due to new levels, which get 1 - p of them for every p that are replayed."""

    def update(self, episode: Episode) -> None:
        super().update(episode)
        self.owed += episode.length * (1 / self.replay_probability - 1)
        if self.owed > 0:
            self.owed -= sum(probe.length for probe in self._scout())

    def _choose(self) -> Task:
        services, buffer = services_of(self), self.replay.buffer
        while len(buffer) < self.min_levels and services.steps < _WARM_UP * services.budget:
            self._scout()
        return self.replay.draw()

    def _scout(self) -> list[Episode]:
        return self._probe([self._new_level() for _ in range(self.batch)])

    def _new_level(self) -> Task:
        return self.space.sample(self.rng)

    def _probe(self, tasks: Sequence[Task]) -> list[Episode]:
        episodes = services_of(self).probe(self.replay.visits(tasks))
        self.replay.note_probes(episodes, self.knowledge)
        return episodes
