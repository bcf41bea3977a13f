"""AGAIN and IN (Portelas et al., 2020): teach as an earlier, similar student was taught."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from teachbench.declare import Count, Duration, Limit, NonNegative, Range, Share, Whole
from teachbench.errors import InputError, require
from teachbench.knowledge import Knowledge, needed
from teachbench.settings import File
from teachbench.state import record
from teachbench.tasks import BoxSpace, Episode, Task
from teachbench.teachers.alp_gmm import AlpGmm, Origin
from teachbench.teachers.common.lessons import Classroom, Form, Graduate, Lesson, Syllabus, distil
from teachbench.teachers.parts.selection import choose_proportionally

PAPER_ALP_GMM: dict[str, Any] = {
    "min_components": 2,
    "max_components": 10,
    "uniform_share": 0.1,
    "scale_returns": True,
}
"""With `fit_period`, the ALP-GMM of the classroom and of the pre-test."""
_EPISODES_PER_REVIEW = 100


class In(AlpGmm):
    """Runs ALP-GMM for a pre-test, then follows the curriculum of an earlier student.

    The harness reads the folder `classroom`, or builds one of `classroom_size` students, and hands
    it over through `join`.

    Args:
        classroom: The earlier students: a results folder of `alp-gmm` runs, or a pack with their
            lessons. With none, `gap-track` has a published one.
        classroom_size: With no `classroom`, the number of students to train first.
        form: When the next lesson begins. `R`: when returns reach the lesson's threshold. `T`:
            after as many episodes as the earlier student spent on it. `P`: never, as all lessons
            are one pool.
        prior: Which earlier student to follow. `nearest`: the best of the `neighbours` nearest in
            pre-test scores. The ablations are `random`, any that has a lesson, and `true`, the best
            of the nearest in true traits. `own` is the two-run form: the run with the same seed.
        pretest: The length of the pre-test, in the classroom's evaluations. It may be 0 unless
            `prior=nearest`. With none, 2, or 0 for `prior=own`.
        neighbours: The number of nearest earlier students, of whom the one with the best final
            scores is followed.
        min_progress: The mean absolute learning progress above which a component joins a lesson, as
            a share of the return range. With none, 0.2, or 0.1 for `prior=own`.
        return_window: For form R, how many of the latest returns on a lesson's own tasks are
            averaged.
        tolerance: For form R, the multiple of the lesson's threshold that this average must reach.
        patience: For form R, a lesson also ends after this many of its own episodes. `none` waits
            for ever.
        fit_period: Episodes between fits of the live ALP-GMM, and of that of a classroom that is
            built.
    """

    requires = ("box", "return_range", "classroom")
    uses = ()  # type: ignore[assignment]
    joins_classrooms = False
    presets: ClassVar = {"walker-climber": {"pretest": 1, "neighbours": 3}}
    state_fields = "prior neighbours pretest min_progress syllabus reports"
    transient: ClassVar[tuple[str, ...]] = ("_classroom",)

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        classroom: Annotated[str | None, File("classroom")] = None,
        classroom_size: int | None = None,
        form: Form = "R",
        prior: Literal["nearest", "random", "true", "own"] = "nearest",
        pretest: Whole | None = None,
        neighbours: Count = 5,
        min_progress: Share | None = None,
        return_window: Count = 10,
        tolerance: NonNegative = 1.0,
        patience: Duration | None = 500,
        fit_period: Annotated[int, Range(2), Limit(10**12)] = 250,
    ) -> None:
        super().__init__(space, seed, knowledge, **PAPER_ALP_GMM | {"fit_period": fit_period})
        self.prior, self.neighbours, two_runs = prior, neighbours, prior == "own"
        self.pretest = (0 if two_runs else 2) if pretest is None else pretest
        self.min_progress = (0.1 if two_runs else 0.2) if min_progress is None else min_progress
        require(self.pretest or prior != "nearest", "prior=nearest needs a pretest of at least 1")
        self.syllabus = Syllabus(form, return_window, tolerance, patience, strict=two_runs)
        self.reports: deque[dict[str, Any]] = deque()
        self._classroom: Classroom | None = None

    @staticmethod
    def classroom_teacher(settings: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """Who teaches a classroom that is built for these settings, and with which of its own."""
        return "alp-gmm", PAPER_ALP_GMM | {"fit_period": settings["fit_period"]}

    def join(self, classroom: Classroom) -> None:
        self._classroom = classroom
        require(
            any(map(self._distil, classroom.graduates)),
            f"no mixture in the classroom shows progress above min_progress={self.min_progress:g}: "
            "train its students for longer, or lower teacher.min_progress",
        )

    def sample(self) -> Task:
        if not self.syllabus.lessons:
            if self._classroom is None or self.services is None:
                name = type(self).__name__.lower()
                raise InputError(f"{name} is given its classroom by `teachbench run` or `sweep`")
            if self.services.steps < self._classroom.pretest_steps:
                return super().sample()
            self._inherit(self._classroom)
        return self._follow()

    def update(self, episode: Episode) -> None:
        if not self.syllabus.lessons:
            super().update(episode)
            return
        tag, (_, total_reward) = episode.task.tag, self.read(episode)
        is_own = isinstance(tag, Inherited) and tag.lesson == self.syllabus.index
        self._observe(episode, tag.component if is_own else None)
        low, high = needed(self.knowledge, "return_range", self)
        scaled = min(max((total_reward - low) / (high - low), 0.0), 1.0)
        if cause := self.syllabus.record(scaled if is_own else None):
            self.reports.append({"kind": "lesson", "lesson": self.syllabus.index, "cause": cause})

    def snapshot(self) -> dict[str, Any] | None:
        return self.reports.popleft() if self.reports else super().snapshot()

    def _follow(self) -> Task:
        return self._from_lesson(choose_proportionally(self.syllabus.progress, self.rng))

    def _observe(self, episode: Episode, component: int | None) -> None:
        """IN fits nothing after the pre-test. `component` is the present lesson's that drew it."""

    def _from_lesson(self, component: int) -> Task:
        params = self.syllabus.lesson.mixture.draw(component, self.space.dims, self.rng)
        return self.space.task(params, self.rng, Inherited(self.syllabus.index, component))

    def _distil(self, graduate: Graduate) -> list[Lesson]:
        return distil(graduate.read_fits(), self.min_progress, any_origin=self.prior == "own")

    def _distances(self, classroom: Classroom) -> np.ndarray:
        graduates = classroom.graduates
        if self.prior == "nearest":
            gaps = np.array([each.pretest_scores for each in graduates]) - classroom.pretest()
            return np.sqrt(np.nansum(gaps**2, axis=1))
        if self.prior == "true":
            return np.array([_trait_distance(each.traits, classroom.traits) for each in graduates])
        return self.rng.random(len(graduates))

    def _candidates(self, classroom: Classroom) -> Iterator[tuple[Graduate, list[Lesson]]]:
        """Those with something to teach, nearest first. Another kind only if there is no other."""
        distances, farthest = self._distances(classroom), np.inf
        for index in np.argsort(distances, kind="stable"):
            graduate = classroom.graduates[index]
            if distances[index] <= farthest and (lessons := self._distil(graduate)):
                if np.isfinite(distances[index]):
                    farthest = np.finfo(float).max
                yield graduate, lessons

    def _inherit(self, classroom: Classroom) -> None:
        count = self.neighbours if self.prior in ("nearest", "true") else 1
        candidates = list(islice(self._candidates(classroom), count))
        chosen, lessons = max(candidates, key=lambda candidate: candidate[0].final_score)
        self.syllabus.begin(lessons)
        self.reports.append(
            {
                "kind": "inheritance",
                "traits": dict(classroom.traits),
                "prior": {"run": chosen.run, "seed": chosen.seed, "traits": dict(chosen.traits)},
                "candidates": [graduate.run for graduate, _ in candidates],
                "lessons": [lesson.describe(self.space.dims) for lesson in lessons],
            }
        )


class Again(In):
    """IN, with the pre-test's ALP-GMM kept running beside the inherited curriculum.

    Args:
        uniform_share: The share of uniform draws after the pre-test.
        **settings: Those of `In`.
    """

    state_fields = "later_uniform_share measured owed credits credited"

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        uniform_share: Share = 0.02,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, knowledge, **settings)
        self.later_uniform_share = uniform_share
        self.measured: list[float] = []
        """The learning progress of the first episodes in `window`."""
        self.owed: dict[int, int] = {}
        """By place in `window`, the last lesson's component that awaits an episode's progress."""
        self.credits: dict[int, deque[float]] = {}
        self.credited = 0

    def _follow(self) -> Task:
        syllabus = self.syllabus
        is_done = syllabus.on_last_lesson and syllabus.episodes >= syllabus.lesson.duration
        if is_done and self.prior == "own" and syllabus.form == "R":
            return AlpGmm.sample(self)
        if self.rng.random() < self.later_uniform_share:
            return self.space.sample(self.rng)
        index = choose_proportionally(np.concatenate([self.progress, syllabus.progress]), self.rng)
        if self.mixture is None or index >= len(self.progress):
            return self._from_lesson(index - len(self.progress))
        params = self.mixture.draw(index, self.space.dims, self.rng)
        return self.space.task(params, self.rng, Origin(self.fits, index))

    def _observe(self, episode: Episode, component: int | None) -> None:
        syllabus = self.syllabus
        is_live = syllabus.on_last_lesson and syllabus.form != "P" and self.prior != "own"
        if is_live and component is not None:
            self.owed[len(self.window)] = component
            self.credited += 1
        AlpGmm.update(self, episode)
        if self.credited == _EPISODES_PER_REVIEW:
            self._review_last_lesson()

    def _review_last_lesson(self) -> None:
        """Weight its components by the progress that the new student has made in them."""
        self.credited = 0
        if self.owed:
            tasks, returns, _ = map(np.array, zip(*self.window, strict=True))
            self._measure(tasks, returns)
        for component in range(len(self.syllabus.progress)):
            self.syllabus.progress[component] = np.mean(self.credits.get(component, 0))

    def _measure(self, tasks: np.ndarray, returns: np.ndarray) -> None:
        done = len(self.measured)
        self.measured += super().extra_columns(tasks[done:], returns[done:]).tolist()
        for place, component in self.owed.items():
            credits = self.credits.setdefault(component, deque(maxlen=_EPISODES_PER_REVIEW))
            credits.append(self.measured[place])
        self.owed = {}

    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        self._measure(tasks, returns)
        measured, self.measured = self.measured, []
        return np.array(measured)


@record("inherited")
@dataclass(frozen=True)
class Inherited:
    """The tag of a task that was drawn from a lesson."""

    lesson: int
    component: int


def _trait_distance(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """Euclidean in the numeric traits, and infinite between students of different kinds."""
    squares = 0.0 if first.keys() == second.keys() else math.inf
    for name in sorted(first.keys() & second.keys()):
        if isinstance(first[name], str) or isinstance(second[name], str):
            squares += 0 if first[name] == second[name] else math.inf
        else:
            squares += (first[name] - second[name]) ** 2
    return math.sqrt(squares)
