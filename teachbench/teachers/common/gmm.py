"""What ALP-GMM and Covar-GMM share: fit a mixture, and draw where it shows progress."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.state import stored_as
from teachbench.tasks import BoxSpace, Episode, Task, draw_seed
from teachbench.teachers.common.box import (
    INITIAL_SPREAD,
    BoxTeacher,
    choose_proportionally,
    require_at_least,
    require_share,
)
from teachbench.teachers.common.mixture import Mixture
from teachbench.teachers.common.mixture_fitting import fit_mixture

TEACHDEEPRL = {"fit_period": 250, "max_components": 10, "uniform_share": 0.2}


@stored_as("mixture origin")
@dataclass(frozen=True)
class Origin:
    """The tag of a task that was drawn from a mixture."""

    fit: int
    component: int


class GmmTeacher(BoxTeacher):
    """Subclasses say which columns join the task's in the fit, and how a component is scored."""

    uses = ("easy_start",)
    state_fields = """fit_period uniform_share counts fit_seed start window fits mixture progress
        news"""

    def __init__(
        self,
        space: BoxSpace,
        seed: int,
        knowledge: Knowledge | None,
        fit_period: int,
        min_components: int,
        max_components: int,
        uniform_share: float,
    ) -> None:
        super().__init__(space, seed, knowledge)
        require_at_least(1, min_components=min_components)
        require_at_least(min_components, max_components=max_components)
        require(
            fit_period >= max(2, min_components),
            f"fit_period must be at least 2 and at least min_components, not {fit_period}",
        )
        require_share(uniform_share=uniform_share)
        self.fit_period, self.uniform_share = fit_period, uniform_share
        self.counts = list(range(min_components, min(max_components, fit_period) + 1))
        self.fit_seed = draw_seed(self.rng)
        self.start = None if self.knowledge.easy_start is None else self.initial_mean()
        self.window: list[tuple[np.ndarray, float, int]] = []
        """Since the last fit: parameters, return, and the component that drew them or -1."""
        self.fits = 0
        self.mixture: Mixture | None = None
        self.progress = np.zeros(0)
        self.news: dict[str, Any] | None = None

    @abstractmethod
    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """The columns that follow the task's, for the episodes since the last fit."""

    @abstractmethod
    def score(self, mixture: Mixture) -> np.ndarray:
        """Each component's learning progress, 0 or more."""

    def sample(self) -> Task:
        if self.mixture is None and self.start is not None:
            params = self.rng.normal(self.start, INITIAL_SPREAD * self.space.widths)
            return self.space.task(params, self.rng)
        if self.mixture is None or self.rng.random() < self.uniform_share:
            return self.space.sample(self.rng)
        component = choose_proportionally(self.progress, self.rng)
        params = self.mixture.draw(component, self.space.dims, self.rng)
        return self.space.task(params, self.rng, Origin(self.fits, component))

    def update(self, episode: Episode) -> None:
        tag = episode.task.tag
        is_current = isinstance(tag, Origin) and tag.fit == self.fits
        self.window.append((*self.read(episode), tag.component if is_current else -1))
        if len(self.window) >= self.fit_period:
            self._fit()

    def _fit(self) -> None:
        tasks, returns, components = map(np.array, zip(*self.window, strict=True))
        rows = np.column_stack([tasks, self.extra_columns(tasks, returns)])
        self.mixture = fit_mixture(rows, self.counts, self.fit_seed)
        self.progress = self.score(self.mixture)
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

    def snapshot(self) -> dict[str, Any] | None:
        news, self.news = self.news, None
        return news
