"""ALP-GMM (Portelas et al., 2019; arXiv 1910.07224): draw where learning progress is high.

1. An episode's absolute learning progress (ALP) is how far its return lies from that of the nearest
   earlier task: `ProgressHistory.measure`.
2. Every `fit_period` episodes, a Gaussian mixture is fitted to their rows of (task, ALP): `update`.
3. A task comes from a component chosen in proportion to its mean ALP, or now and then from the
   whole box: `sample`.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from teachbench.declare import Count, Limit, Range, Share, Smoke, configurable
from teachbench.errors import require
from teachbench.knowledge import needed
from teachbench.migrations.defaults import pinned
from teachbench.state import record
from teachbench.tasks import BoxSpace, Episode, Task, draw_seed
from teachbench.teachers.common.arrays import ArrayTeacher
from teachbench.teachers.common.base import ReportingTeacher, Teacher
from teachbench.teachers.common.box import INITIAL_SPREAD, BoxTeacher
from teachbench.teachers.numerics.mixture import Mixture
from teachbench.teachers.numerics.mixture_fitting import fit_mixture
from teachbench.teachers.numerics.neighbours import IndexedHistory
from teachbench.teachers.parts.selection import choose_by_totals

TEACHDEEPRL = {"fit_period": 250, "max_components": 10, "uniform_share": 0.2}
_EPISODES_WITHOUT_PROGRESS = 6
_MOST_COMPONENTS = 1000
_UNIFORM = -1
_BATCHED_HISTORY = 32_768  # A batched simulator plays millions, and searches would keep slowing.


@configurable
class GmmTeacher(BoxTeacher, ReportingTeacher, ArrayTeacher):
    """ALP-GMM's loop, which Covar-GMM runs with another measure of progress.

    Subclasses say which columns join the task's in the fit, and how a component is scored.

    Args:
        fit_period: Episodes between fits, and rows in each.
        min_components: The fewest components tried. Of all the counts, that with the lowest AIC
            wins.
        max_components: The most components tried, itself included.
        uniform_share: The share of uniform draws.
    """

    uses = ("easy_start",)
    presets: ClassVar = {"teachdeeprl": TEACHDEEPRL}
    state_fields = "counts fit_seed start window fits mixture progress"

    fit_period: Annotated[int, Range(2), Limit(10**12), Smoke(20)] = 150
    min_components: Annotated[Count, Limit(_MOST_COMPONENTS)] = 2
    max_components: Annotated[Count, Limit(_MOST_COMPONENTS), Smoke(3)] = 9
    uniform_share: Share = 0.05

    def __post_init__(self) -> None:
        fewest = self.min_components
        most = min(self.max_components, self.fit_period)
        require(
            fewest <= most,
            f"max_components and fit_period must be at least min_components, which is {fewest}",
        )
        self.counts = list(range(fewest, most + 1))
        self.fit_seed = draw_seed(self.rng)
        self.start = None if self.knowledge.easy_start is None else self.initial_mean()
        self.window: list[tuple[np.ndarray, float, int]] = []
        """The episodes since the last fit: (parameters, return, component that drew it or -1)."""
        self.fits = 0
        self.mixture: Mixture | None = None
        self.progress = np.zeros(0)

    @classmethod
    def load_kernels(cls, space: BoxSpace) -> None:
        """Compile or load its kernels now. A sweep asks for this before its workers fork."""
        fit_mixture(np.eye(2), [1], seed=0).draw(0, 1, np.random.default_rng(0))

    def sample(self) -> Task:
        (component,) = self._choose_components(1).tolist()
        if component == _UNIFORM:
            return self.space.sample(self.rng)
        tag = None if self.mixture is None else Origin(self.fits, component)
        return self.space.task(self._draw_gaussian(component), self.rng, tag)

    def _sample_points(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        components, points = self._choose_components(count), self.space._uniform(self.rng, count)
        if (is_gaussian := components != _UNIFORM).any():
            points[is_gaussian] = self._draw_gaussian(components[is_gaussian])
        is_tagged = is_gaussian & (self.mixture is not None)
        return points, np.where(is_tagged, self.fits * _MOST_COMPONENTS + components, -1)

    def _choose_components(self, count: int) -> np.ndarray:
        """Choose (count,) components. Before the first fit, 0 is the initial Gaussian."""
        if self.mixture is None:
            return np.full(count, _UNIFORM if self.start is None else 0)
        components = np.full(count, _UNIFORM)
        (fitted,) = np.nonzero(self.rng.random(count) >= self.uniform_share)
        components[fitted] = choose_by_totals(self.progress.cumsum(), self.rng, len(fitted))
        return components

    def _draw_gaussian(self, components: Any) -> np.ndarray:
        """Draw a point from one component, or from each of an array of them."""
        if self.mixture is not None:
            return self.mixture.draw(components, self.space.dims, self.rng)
        assert self.start is not None
        shape = *np.shape(components), self.space.dims
        return self.rng.normal(self.start, INITIAL_SPREAD * self.space.widths, shape)

    def update(self, episode: Episode) -> None:
        tag = episode.task.tag
        is_current = isinstance(tag, Origin) and tag.fit == self.fits
        self.window.append((*self.read(episode), tag.component if is_current else -1))
        if len(self.window) >= self.fit_period:
            self._fit()

    def _update_points(self, points: np.ndarray, tags: np.ndarray, returns: np.ndarray) -> None:
        fits, components = np.divmod(tags, _MOST_COMPONENTS)
        components[fits != self.fits] = -1
        self.window += zip(points, returns.tolist(), components.tolist(), strict=True)
        if len(self.window) >= self._spaced(self.fit_period):
            self._fit()

    def _fit(self) -> None:
        """Measure all the episodes since the last fit, and fit the latest `fit_period` of them."""
        tasks, returns, components = map(np.array, zip(*self.window, strict=True))
        for end in reversed(range(len(tasks), 0, -self.fit_period)):
            part = slice(max(end - self.fit_period, 0), end)
            rows = np.column_stack([tasks[part], self.extra_columns(tasks[part], returns[part])])
        self.mixture = fit_mixture(rows, self.counts, self.fit_seed)
        self.progress = self.score(self.mixture)
        # Not `self.log`: a user's subclass may have an older attribute of that name.
        Teacher.log(self, components=len(self.progress), highest_progress=self.progress.max())
        self.fits += 1
        self.window = []
        self.news = {
            "kind": "mixture",
            **{name: array.tolist() for name, array in vars(self.mixture).items()},
            "progress": self.progress.tolist(),
            "episodes": self.fits * self.fit_period,
            "window_returns": returns.tolist(),
            "window_components": components.tolist(),
        }

    @abstractmethod
    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Return the columns to fit beside the tasks', for the episodes since the last fit."""

    @abstractmethod
    def score(self, mixture: Mixture) -> np.ndarray:
        """Return each component's learning progress, which is at least 0."""


@configurable
class AlpGmm(GmmTeacher):
    """Fits a mixture to (task, absolute learning progress) and prefers components with more of it.

    Args:
        scale_returns: Map the return range to [0, 1], as the paper and teachDeepRL do and
            TeachMyAgent does not. Needs knowledge `low`.
    """

    joins_classrooms = True
    """Its runs also store pre-test scores, by which AGAIN and IN find a student like theirs."""
    presets: ClassVar = pinned("alp-gmm", {"paper": {}, "teachdeeprl": TEACHDEEPRL})
    state_fields = "history"

    fit_period = 118
    uniform_share = 0.0212
    scale_returns: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.history = ProgressHistory(self.space.dims)

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.requires, "return_range") if settings.get("scale_returns") else cls.requires

    @classmethod
    def load_kernels(cls, space: BoxSpace) -> None:
        super().load_kernels(space)
        ProgressHistory.load_kernels(space.dims)

    def _update_points(self, points: np.ndarray, tags: np.ndarray, returns: np.ndarray) -> None:
        self.history.keep_latest(_BATCHED_HISTORY)
        super()._update_points(points, tags, returns)

    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Return each episode's ALP."""
        if self.scale_returns:
            returns = np.interp(returns, needed(self.knowledge, "return_range", self), (0, 1))
        return self.history.measure(tasks, returns)

    def score(self, mixture: Mixture) -> np.ndarray:
        """Return each component's mean ALP."""
        return np.maximum(mixture.means[:, -1], 0)


class ProgressHistory(IndexedHistory):
    """Measures each return against that of the nearest earlier task."""

    def measure(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Add these episodes in order, and give the absolute learning progress of each."""
        first = self.count
        self.add(tasks, returns)
        progress = np.abs(returns - self.returns[self.nearest_earlier(first)])
        progress[: max(0, _EPISODES_WITHOUT_PROGRESS - first)] = 0
        return progress


@record("mixture origin")
@dataclass(frozen=True)
class Origin:
    """The tag of a task that was drawn from a mixture."""

    fit: int
    component: int
