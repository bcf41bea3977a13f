"""Staged, a baseline: easy to hard, the curriculum that an expert would write by hand."""

from typing import Any

import numpy as np

from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.pool.catalogue import bands
from teachbench.teachers.common.pool.ladder import Ladder, LadderTeacher, check_pace
from teachbench.teachers.common.pool.ranking import RankingTeacher
from teachbench.teachers.common.ranges import require_at_least


class Staged(RankingTeacher, LadderTeacher):
    """Opens bands of difficulty in turn, each when the one before is passed or out of time.

    Args:
        stages: The number of bands of difficulty, of about equal size.
        review: The share of draws from earlier bands. With `none`, all open bands are equally
            likely.
        pass_rate: A stage ends when this share of a window of its own tasks succeed. `none` leaves
            only the clock.
        window: Tasks issued in a row that are judged together, once nine in ten are back.
        patience: A stage also ends after this many of its own tasks. With none, stage k of K ends
            once the steps, scouting included, reach k/K of the budget, or outside a run after 1,000
            tasks.
        **settings: Those of `RankingTeacher`.
    """

    state_fields = "stages review pass_rate bands"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        stages: int = 8,
        review: float | None = None,
        pass_rate: float | None = 0.7,
        window: int = 32,
        patience: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, knowledge, **settings)
        require_at_least(1, stages=stages)
        check_pace(review, pass_rate)
        self.stages, self.review, self.pass_rate = stages, review, pass_rate
        self.rank(self.known_difficulties())
        self.ladder = Ladder(stages if self.probes else len(self.bands), window, patience)

    def rank(self, difficulties: np.ndarray) -> None:
        self.bands = bands(difficulties, self.stages)

    def sample(self) -> Task:
        self.probe_if_due()
        stage, tag = self.ladder.choose(self.review, self.rng, self.services)
        # Ties among probed difficulties leave fewer bands than stages.
        band = self.bands[stage * len(self.bands) // self.ladder.stages]
        return self.catalogue.draw(band, self.rng, tag)

    def update(self, episode: Episode) -> None:
        if self.pass_rate is not None:
            success = succeeded(episode, self.knowledge)
            self.ladder.climb_on_success(episode.task.tag, success, self.pass_rate)
