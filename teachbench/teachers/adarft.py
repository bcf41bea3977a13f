"""AdaRFT: adaptive curriculum reinforcement finetuning (Shi et al., 2025; arXiv 2504.05520)."""

import math
from statistics import fmean
from typing import Annotated, ClassVar

import numpy as np

from teachbench.declare import Positive, Share, Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers.bases.ranking import RankingTeacher
from teachbench.teachers.bases.setting_types import Batch
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import return_of, succeeded, unknown_success

HARDEST = 100.0


@configurable
class AdaRft(RankingTeacher, ReportingTeacher):
    """Draws the tasks nearest a target difficulty, which moves to hold the success rate steady.

    Args:
        batch: Items drawn nearest the target difficulty D (at most a tenth of the pool), and
            episodes behind each move of D. `sample_batch(B)` sets it to B.
        step: η, the bound on a move of D, on a scale from 0 to 100.
        sensitivity: With success rate R, D moves by η·tanh(`sensitivity`·(R − `target_rate`)).
        target_rate: The success rate at which D stands still.
    """

    presets: ClassVar = {"paper": {"step": 50.0}}
    state_fields = "target successes order difficulties queue"

    batch: Annotated[Batch, Smoke(8)] = 64
    step: Positive = 10.0
    sensitivity: Positive = 2.0
    target_rate: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.target = 0.0
        self.successes: list[float] = []
        self.rank(self.known_difficulties())

    def rank(self, difficulties: np.ndarray) -> None:
        self.order = difficulties.argsort(kind="stable")
        above = difficulties[self.order] - difficulties.min()
        self.difficulties = HARDEST * above / (above[-1] or 1)
        self.queue: list[int] = []

    def sample(self) -> Task:
        self.probe_if_due()
        if not self.queue:
            # A batch may be the whole of a small pool, and then there would be no curriculum.
            self.queue = self._nearest(min(self.batch, math.ceil(len(self.order) / 10)))
        return self.catalogue.task(self.queue.pop(), self.rng)

    def _sample_batch(self, count: int, taken: Taken) -> list[Task]:
        """Return the paper's batch: the B items nearest the target, which moves after them."""
        self.probe_if_due()
        self.batch, size = count or self.batch, min(count, len(self.order))
        tasks: list[Task] = []
        for item in self._nearest(size) if count else ():
            if (task := self.catalogue.task(item, self.rng)) not in taken:
                tasks.append(taken.add(task))
        return tasks + super()._sample_batch(count - len(tasks), taken)

    def _nearest(self, size: int) -> list[int]:
        """Return `size` items nearest the target, shuffled, and with ties broken at random."""
        values = self.difficulties
        middle = int(values.searchsorted(self.target))
        around = values[max(0, middle - size) : middle + size]
        chosen = around[np.abs(around - self.target).argsort(kind="stable")[:size]]
        places = np.arange(
            values.searchsorted(chosen.min()), values.searchsorted(chosen.max(), "right")
        )
        distances = np.abs(values[places] - self.target)
        is_inside = distances < distances.max()
        tied = self.rng.choice(places[~is_inside], size - is_inside.sum(), replace=False)
        return self.order[self.rng.permutation(np.concatenate([places[is_inside], tied]))].tolist()

    def update(self, episode: Episode) -> None:
        self._note(succeeded(episode, self.knowledge))

    def _update_group(self, attempts: list[Episode]) -> bool:
        """A group is one item of the batch: its success rate, or else its mean partial credit."""
        if attempts[0].success is not None:
            self._note(fmean([succeeded(each, self.knowledge) for each in attempts]))
            return True
        rewards, (low, high) = list(map(return_of, attempts)), self.knowledge.return_range or (0, 1)
        outside = [reward for reward in rewards if not low <= reward <= high]
        if outside and self.knowledge.return_range is None:
            raise unknown_success(outside[0])
        self._note(float(np.interp(rewards, (low, high), (0, 1)).mean()))
        return True

    def _note(self, outcome: float) -> None:
        self.successes.append(outcome)
        if len(self.successes) >= self._spaced(self.batch):
            rate = sum(self.successes) / len(self.successes)
            move = self.step * math.tanh(self.sensitivity * (rate - self.target_rate))
            self.target = min(max(self.target + move, 0.0), HARDEST)
            self.successes, self.queue = [], []
            shown = round(self.target, 6)  # The last digit of tanh varies by machine.
            self.news = {"kind": "target", "difficulty": shown, "success_rate": rate}
