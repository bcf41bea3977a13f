"""A classroom as its teacher sees it, and the curricula distilled from its students' mixtures."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from teachbench.state import Stateful
from teachbench.teachers.numerics.mixture import Mixture

Form = Literal["R", "T", "P"]
_RETURNS_PER_THRESHOLD = 50


@dataclass(frozen=True)
class Fit:
    """One of ALP-GMM's mixtures, with the episodes that it was fitted to. Returns span 0 to 1."""

    mixture: Mixture
    progress: np.ndarray
    returns: np.ndarray
    components: np.ndarray
    """For each episode, the component of the mixture before this one that drew it, or -1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Graduate:
    """An earlier student. Its scores are returns on the pre-test tasks, scaled to 0 to 1."""

    run: str
    seed: int
    read_fits: Callable[[], list[Fit]]
    traits: Mapping[str, Any] = field(default_factory=dict)
    pretest_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    final_score: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Classroom:
    graduates: Sequence[Graduate]
    pretest_steps: int
    pretest: Callable[[], np.ndarray]
    """The new student's scores now. NaN stands for a task that the budget left no room for."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """The new student's true traits, which only the ablation `prior=true` may read."""


@dataclass(frozen=True)
class Lesson:
    """The components of one mixture in which the earlier student made progress."""

    mixture: Mixture
    progress: np.ndarray
    threshold: float
    """The return that the earlier student reached on it."""
    duration: int
    """The episodes that the earlier student spent on it."""

    def describe(self, dims: int) -> dict[str, Any]:
        return {
            "means": self.mixture.means[:, :dims].tolist(),
            "covariances": self.mixture.covariances[:, :dims, :dims].tolist(),
            "progress": self.progress.tolist(),
            "threshold": self.threshold,
        }


def distil(fits: Sequence[Fit], min_progress: float, any_origin: bool = False) -> list[Lesson]:
    """Make a lesson of each mixture that has a component above `min_progress`.

    Its threshold comes from the episodes after the fit that those components drew, or from all of
    them if they drew none or with `any_origin`.
    """
    lessons = []
    for fit, following in zip_longest(fits, fits[1:]):
        kept = np.flatnonzero(fit.progress > min_progress)
        if not len(kept):
            continue
        returns = (following or fit).returns  # Nothing follows the last fit, or waits for it.
        if following and not any_origin and (own := np.isin(following.components, kept)).any():
            returns = returns[own]
        whole = fit.mixture
        mixture = Mixture(whole.weights[kept], whole.means[kept], whole.covariances[kept])
        threshold = float(returns[-_RETURNS_PER_THRESHOLD:].mean())
        lessons.append(Lesson(mixture, fit.progress[kept], threshold, len(fit.returns)))
    return lessons


def pool(lessons: Sequence[Lesson]) -> Lesson:
    """Merge all their components into one lesson."""
    parts = zip(*(vars(lesson.mixture).values() for lesson in lessons), strict=True)
    return Lesson(
        Mixture(*map(np.concatenate, parts)),
        np.concatenate([lesson.progress for lesson in lessons]),
        lessons[-1].threshold,
        sum(lesson.duration for lesson in lessons),
    )


class Syllabus(Stateful):
    """The new student's place among the lessons. There are none until `begin`."""

    state_fields = """form tolerance patience strict lessons index progress recent episodes
        own_episodes"""

    def __init__(
        self, form: Form, window: int, tolerance: float, patience: int | None, strict: bool
    ) -> None:
        self.form, self.tolerance, self.patience, self.strict = form, tolerance, patience, strict
        self.lessons: list[Lesson] = []
        self.index = 0
        self.progress = np.zeros(0)
        """The sampling weights of the present lesson's components."""
        self.recent: deque[float] = deque(maxlen=window)
        self.episodes = self.own_episodes = 0
        """Reported during the present lesson: all, and those that it drew."""

    def begin(self, lessons: list[Lesson]) -> None:
        self.lessons = [pool(lessons)] if self.form == "P" else lessons
        self._turn_to(0)

    @property
    def lesson(self) -> Lesson:
        return self.lessons[self.index]

    @property
    def on_last_lesson(self) -> bool:
        return self.index == len(self.lessons) - 1

    def record(self, own_return: float | None) -> str | None:
        """Count an episode, with its return if the present lesson drew it.

        If that ends the lesson, say what did: "time", "return" or "patience".
        """
        self.episodes += 1
        if own_return is not None:
            self.own_episodes += 1
            self.recent.append(own_return)
        cause = None if self.on_last_lesson else self._cause_to_advance()
        if cause:
            self._turn_to(self.index + 1)
        return cause

    def _cause_to_advance(self) -> str | None:
        if self.form == "T":
            return "time" if self.episodes >= self.lesson.duration else None
        if len(self.recent) == self.recent.maxlen:
            mean = sum(self.recent) / len(self.recent)
            # Rounded, so that the order of a sum does not decide a tie.
            margin = round(mean - self.tolerance * self.lesson.threshold, 12)
            if margin > 0 or (margin == 0 and not self.strict):
                return "return"
        return "patience" if self.own_episodes == self.patience else None

    def _turn_to(self, index: int) -> None:
        self.index, self.episodes, self.own_episodes = index, 0, 0
        self.progress = self.lesson.progress.copy()
        self.recent.clear()
