"""ACCEL (Parker-Holder et al., 2022; arXiv 2203.01302)."""

from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from teachbench.errors import require
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.outcomes import estimates_of
from teachbench.teachers.common.ranges import require_share
from teachbench.teachers.common.regret.scores import Score, l1_value_loss
from teachbench.teachers.plr import LAPTOP, PAPER_WALKER, RobustPlr


class Accel(RobustPlr):
    """Robust PLR that starts from simple levels, and probes mutants for as long as it replays.

    Args:
        score: What a level is ranked by, as in `Plr`.
        replay_probability: New levels are probed for 1 − `replay_probability` steps for every
            `replay_probability` that are replayed.
        start: `simplest` makes new levels with `space.simplest(rng)`, or else by mutating the easy
            start if that is known. `random` draws them from the space, as in JaxUED.
        parents: How many of the last `batch` replayed levels are mutated, by lowest return less L1
            value loss. With none, all, as in JaxUED.
        edit_probability: Mutants are probed for this share of the steps that are replayed.
        **settings: Those of `RobustPlr`.
    """

    uses = ("easy_start",)
    presets: ClassVar = {
        "paper": {"capacity": 4000, "batch": 32, "parents": 4},
        "paper-walker": PAPER_WALKER | {"replay_probability": 0.9, "batch": 16, "parents": 4},
        "laptop": LAPTOP | {"replay_probability": 0.9, "edit_probability": 0.25, "start": "random"},
    }
    state_fields = "start parents replayed owed_to_mutants"
    transient = ("edit_probability",)

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        score: Score = "pvl",
        replay_probability: float = 0.8,
        start: Literal["simplest", "random"] = "simplest",
        parents: int | None = None,
        edit_probability: float = 1.0,
        **settings: Any,
    ) -> None:
        super().__init__(
            space, seed, score=score, replay_probability=replay_probability, **settings
        )
        require(
            parents is None or 1 <= parents <= self.batch,
            f"parents must be from 1 to batch ({self.batch}), not {parents}",
        )
        require_share(edit_probability=edit_probability)
        self.start, self.parents, self.edit_probability = start, parents, edit_probability
        self.replayed: deque[Episode] = deque(maxlen=self.batch * self.replay.attempts)
        self.owed_to_mutants = 0.0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        needs = super().requirements(settings)
        return (*needs, "values") if settings.get("parents") and "values" not in needs else needs

    def update(self, episode: Episode) -> None:
        super().update(episode)
        self.replayed.append(episode)
        self.owed_to_mutants += self.edit_probability * episode.length
        if self.owed_to_mutants > 0 and len(self.replayed) == self.replayed.maxlen:
            parents = self._choose_parents()
            turns = (parents[turn % len(parents)] for turn in range(self.batch))
            mutants = [self.space.mutate(parent.task, self.rng) for parent in turns]
            self.owed_to_mutants -= sum(probe.length for probe in self._probe(mutants))

    def _choose_parents(self) -> list[Episode]:
        if self.parents is None:
            return list(self.replayed)[:: self.replay.attempts]
        return sorted(self.replayed, key=_return_less_value_loss)[: self.parents]

    def _new_level(self) -> Task:
        if self.start == "simplest" and hasattr(self.space, "simplest"):
            return self.space.simplest(self.rng)
        if self.start == "simplest" and self.knowledge.easy_start is not None:
            easy = self.space.task(self.knowledge.easy_start, self.rng)
            return self.space.mutate(easy, self.rng)
        return super()._new_level()


def _return_less_value_loss(episode: Episode) -> float:
    estimates = estimates_of(episode)
    return float(estimates.rewards.sum()) - l1_value_loss(estimates)
