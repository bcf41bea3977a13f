"""Staged, a baseline: easy to hard, the curriculum that an expert would write by hand."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import return_of, succeeded
from teachbench.teachers.common.pool.catalogue import Arms, bands
from teachbench.teachers.common.pool.ladder import Ladder, LadderTeacher, check_pace
from teachbench.teachers.common.pool.ranking import RankingTeacher
from teachbench.teachers.common.pool.syllabus import Lesson, read_lessons
from teachbench.teachers.common.ranges import require_at_least

_NEVER = 2**62
_TRIES_IN_A_STAGE = 200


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
        lessons: A table in place of the bands, with a dict for each stage. It gives parameters a
            value, a range `[low, high]` or a list of values. It may give a `threshold`, the mean
            return that passes it, or a `pass_rate` of its own. Lessons have no review and no clock
            unless `review` and `patience` are given.
        **settings: Those of `RankingTeacher`.
    """

    state_fields = "stages review pass_rate bands"
    transient = ("lessons",)
    lessons: Sequence[Lesson] = ()
    bands: Arms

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
        lessons: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, knowledge, **settings)
        require_at_least(1, stages=stages)
        check_pace(review, pass_rate)
        self.stages, self.review, self.pass_rate = stages, review, pass_rate
        if lessons is None:
            self.rank(self.known_difficulties())
            self.ladder = Ladder(stages if self.probes else len(self.bands), window, patience)
            return
        require(not self.probes, "give lessons or difficulty=probe, not both")
        self.lessons, self.bands, self.review = read_lessons(space, lessons), [], review or 0.0
        self.ladder = Ladder(len(self.lessons), window, _NEVER if patience is None else patience)

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        if not isinstance(table := settings.get("lessons"), list | tuple):
            return super().requirements(settings)
        by_return = all(isinstance(row, Mapping) and "threshold" in row for row in table[:-1])
        return () if by_return else ("success_threshold",)

    def rank(self, difficulties: np.ndarray) -> None:
        self.bands = bands(difficulties, self.stages)

    def sample(self) -> Task:
        self.probe_if_due()
        return self._draw(*self.ladder.choose(self.review, self.rng, self.services))

    def _sample_besides(self, taken: Taken) -> Task:
        """A stage with too few tasks is filled up from the earlier ones, then the later ones."""
        self.probe_if_due()
        first, tag = self.ladder.choose(self.review, self.rng, self.services)
        for stage in (*range(first, -1, -1), *range(first + 1, self.ladder.stages)):
            for _ in range(_TRIES_IN_A_STAGE):
                if (task := self._draw(stage, tag if stage == first else None)) not in taken:
                    return task
            if tag and stage == first:
                self.ladder.issued -= 1  # Its window would wait for it.
        return taken.other()

    def _draw(self, stage: int, tag: Any) -> Task:
        if self.lessons:
            return self.lessons[stage].draw(self.rng, tag)
        # Ties among probed difficulties leave fewer bands than stages.
        band = self.bands[stage * len(self.bands) // self.ladder.stages]
        return self.catalogue.draw(band, self.rng, tag)

    def update(self, episode: Episode) -> None:
        self._update_group([episode])

    def _update_group(self, attempts: list[Episode]) -> bool:
        """A group is one task of its window, with the mean of its attempts."""
        bar, marks = self.pass_rate, [float(succeeded(each, self.knowledge)) for each in attempts]
        lesson = self.lessons[self.ladder.stage] if self.lessons else None
        if lesson and lesson.threshold is not None:
            bar, marks = lesson.threshold, list(map(return_of, attempts))
        elif lesson and lesson.pass_rate is not None:
            bar = lesson.pass_rate
        if bar is not None:
            self.ladder.climb_on_success(attempts[0].task.tag, fmean(marks), bar)
        return True
