"""Staged, a baseline: easy to hard, the curriculum that an expert would write by hand."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from teachbench.declare import Positive, Share, configurable
from teachbench.errors import require
from teachbench.tasks import DISCOUNT, Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.mastery import HardestFirst, Retrospect
from teachbench.teachers.bases.ranking import RankingTeacher
from teachbench.teachers.bases.setting_types import ShareBelowOne, Stages
from teachbench.teachers.bases.staging import StagingTeacher
from teachbench.teachers.bases.syllabus import read_lessons
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.clock import paced
from teachbench.teachers.common.outcomes import reaches, return_of, succeeded
from teachbench.teachers.parts.tables import Arms, bands

_NEVER = 2**62
_TRIES_IN_A_STAGE = 200


@configurable
class Staged(RankingTeacher, StagingTeacher):
    """Opens bands of difficulty in turn, each when the one before is passed or out of time.

    Args:
        stages: The number of bands of difficulty, of about equal size.
        review: The share of draws from earlier bands. With `none`, all open bands are equally
            likely.
        pass_rate: A stage ends when this share of a window of its own tasks succeed. `none` leaves
            only the clock.
        lessons: A table in place of the bands, with a dict for each stage. It gives parameters a
            value, a range `[low, high]` or a list of values. It may give a `threshold`, the mean
            return that passes it, or a `pass_rate` of its own, and `until`, the share of the budget
            at which it ends. Lessons have no review unless `review` is given.
        review_weakest: As in QwenLong-L1, earlier bands' tasks are reviewed in proportion to 1 /
            their mean success, which counts as at least 0.1.
        hardest_first: τ of VLA-RL's rule, which takes the place of the stages: all bands are open,
            and are drawn in proportion to exp((0.5 − their success) / τ).
        roll_in: β of ROLLIN: the share of episodes whose first steps are played by the student as
            it was when the present stage began.
    """

    state_fields = "bands retrospect hardest frozen_at"
    _counts_issued_only = True
    transient = ("lessons",)
    bands: Arms

    stages: Stages = 8
    review: ShareBelowOne | None = None
    pass_rate: Share | None = 0.7
    lessons: Any = None
    review_weakest: bool = False
    hardest_first: Positive | None = None
    roll_in: ShareBelowOne = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = (self.lessons is not None) + self.review_weakest + bool(self.hardest_first)
        require(rules <= 1, "give only one of lessons, review_weakest and hardest_first")
        is_clash = self.roll_in and self.hardest_first
        require(not is_clash, "hardest_first has no stages to roll in from")
        self.retrospect: Retrospect | None = None
        self.hardest: HardestFirst | None = None
        self.frozen_at = 0  # The stage at whose beginning the student was last frozen.
        if self.lessons is not None:
            require(not self.probes, "give lessons or difficulty=probe, not both")
            self.lessons = read_lessons(self.space, self.lessons)
            self.bands = []
            self.review = self.review or 0.0
            self.ladder = parts.StageSchedule(
                len(self.lessons), self.window, self.patience or _NEVER
            )
            return
        self.rank(self.known_difficulties())
        stages = self.stages if self.probes else len(self.bands)
        self.ladder = parts.StageSchedule(stages, self.window, self.patience)
        if self.review_weakest:
            self.retrospect = Retrospect(self.catalogue.size, stages)
        if self.hardest_first:
            self.hardest = HardestFirst(stages, self.hardest_first)

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        guide = ("frozen_student",) if settings.get("roll_in") else ()
        if not isinstance(table := settings.get("lessons"), list | tuple):
            return (*super().requirements(settings), *guide)
        usual = settings.get("pass_rate", 0.7)
        by_success = any(
            "threshold" not in row and row.get("pass_rate", usual) is not None
            for row in table[:-1]
            if isinstance(row, Mapping)
        )
        return ("success_threshold", *guide) if by_success else guide

    def rank(self, difficulties: np.ndarray) -> None:
        self.bands = bands(difficulties, self.stages)

    def sample(self) -> Task:
        self.probe_if_due()
        return self._rolled_in() or self._draw(*self._choose())

    def _rolled_in(self) -> Task | None:
        """Sometimes return a task that begins at a state of the last stage's discounted visits."""
        if not self.roll_in:
            return None
        services, stage = services_of(self), self.ladder.stage
        if self.frozen_at < stage:
            self.frozen_at = stage
            services.freeze_student()
        if not stage or self.rng.random() >= self.roll_in:
            return None
        steps = int(self.rng.geometric(1 - DISCOUNT)) - 1
        # With no tag, what the student does with help counts toward no stage and no review.
        return replace(self._draw(stage, None), tag=None, guided_steps=steps)

    def _choose(self) -> tuple[int, tuple[int, int] | None]:
        """Draw a stage, with a tag if the task counts toward a window."""
        if self.hardest:
            return self.hardest.draw(self.rng), None
        while self._is_lesson_over():
            self.ladder.climb("time")
        return self.ladder.choose(self.review, self.rng, self.services)

    def _is_lesson_over(self) -> bool:
        stage = self.ladder.stage
        if not self.lessons or stage >= len(self.lessons) - 1:
            return False
        until = self.lessons[stage].until
        if until is None and self._bar() is None and self.ladder.patience == _NEVER:
            until = (stage + 1) / len(self.lessons)  # Nothing else could end it.
        if until is None:
            return False
        services = paced(self.services, "patience or a pass rate, and no lesson with `until`")
        return reaches(services.steps, until * services.budget)

    def _bar(self) -> float | None:
        """Return the mean that passes the present stage, or None if no result does."""
        if self.ladder.stage == self.ladder.stages - 1:
            return None
        if not self.lessons:
            return self.pass_rate
        lesson = self.lessons[self.ladder.stage]
        bars = lesson.threshold, lesson.pass_rate, self.pass_rate
        return next((bar for bar in bars if bar is not None), None)

    def _sample_besides(self, taken: Taken) -> Task:
        """A stage with too few tasks is filled up from the earlier ones, then the later ones."""
        self.probe_if_due()
        if (rolled := self._rolled_in()) and rolled not in taken:
            return rolled
        first, tag = self._choose()
        for stage in (*range(first, -1, -1), *range(first + 1, self.ladder.stages)):
            draw = partial(self._draw, stage, tag if stage == first else None)
            if (task := taken.seek(draw, _TRIES_IN_A_STAGE, stage)) not in taken:
                return task
            if tag and stage == first:
                self.ladder.issued -= 1  # Its window would wait for it.
        return taken.other()

    def _draw(self, stage: int, tag: Any) -> Task:
        if self.lessons:
            return self.lessons[stage].draw(self.rng, tag)
        if not (self.retrospect or self.hardest):
            return self.catalogue.draw(self._band(stage), self.rng, tag)
        if self.retrospect and stage < self.ladder.stage:
            earlier = list(map(self._band, range(self.ladder.stage)))
            stage, item = self.retrospect.draw(earlier, self.rng)
        else:
            item = self._band(stage).item(self.rng.integers(len(self._band(stage))))
        return self.catalogue.task(item, self.rng, (tag, stage, item))

    def _band(self, stage: int) -> np.ndarray:
        # Ties among probed difficulties leave fewer bands than stages.
        return self.bands[stage * len(self.bands) // self.ladder.stages]

    def update(self, episode: Episode) -> None:
        self._update_group([episode])

    def _update_group(self, attempts: list[Episode]) -> bool:
        """A group is one task of its window, with the mean of its attempts."""
        tag, bar = attempts[0].task.tag, self._bar()
        by_return = self.lessons and self.lessons[self.ladder.stage].threshold is not None
        if by_return or not (bar is not None or self.retrospect or self.hardest):
            mark = fmean(map(return_of, attempts))
        else:
            mark = fmean([succeeded(each, self.knowledge) for each in attempts])
        if tag and (self.retrospect or self.hardest):
            tag, stage, item = tag
            if self.retrospect:
                self.retrospect.record(stage, item, mark)
            if self.hardest:
                self.hardest.record(stage, mark)
        self.ladder.climb_on_success(tag, mark, bar)
        return True
