"""RIAC (Baranes and Oudeyer, 2009): split the box where learning progress differs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from teachbench.declare import Count, Range, Smoke, configurable
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.box import BoxTeacher
from teachbench.teachers.numerics.history import History
from teachbench.teachers.parts.selection import choose_by_totals

_UNIFORM_SHARE = 0.2
_MUTATION_SHARE = 0.1
_MUTATION_NOISE = 0.1
_MUTATION_MARGIN = 1e-5


@record("region")
@dataclass
class Region:
    low: np.ndarray
    high: np.ndarray
    episodes: np.ndarray
    """The history's indices of the region's latest episodes, oldest first."""
    split: tuple[int, float, int] | None = None
    """The dimension, the cut, and the number of the lower child. The upper child is the next."""


@configurable
class Riac(BoxTeacher):
    """Keeps a tree of regions, and draws in those whose returns are changing.

    Args:
        capacity: Episodes in a region before it is cut.
        split_attempts: Random cuts compared for each split.
        min_side: A region's narrowest side, as a share of the range.
    """

    presets: ClassVar = {"teachdeeprl": {"capacity": 200, "split_attempts": 50, "min_side": 1 / 15}}
    state_fields = "history regions progress"
    transient = ("_totals",)

    capacity: Annotated[int, Range(4), Smoke(20)] = 150
    split_attempts: Count = 75
    min_side: Annotated[float, Range(0, 0.5, open_high=True)] = 0.1

    def __post_init__(self) -> None:
        self.history = History(self.space.dims)
        self.regions = [Region(self.space.low, self.space.high, np.zeros(0, int))]
        self.progress = np.zeros(1)
        """Each region's progress, or NaN if it has had episodes since the last draw."""

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).pop("_totals", None)
        super().set_state(state)

    @cached_property
    def _totals(self) -> np.ndarray:
        """The running totals of progress, which a batch of episodes or draws needs only once."""
        for number in np.isnan(self.progress).nonzero()[0].tolist():
            self.progress[number] = self._progress_of(self.regions[number].episodes)
        return self.progress.cumsum()

    def sample(self) -> Task:
        mode = self.rng.random()
        if mode < _UNIFORM_SHARE or not self.history.count:
            return self.space.sample(self.rng)
        region = self.regions[choose_by_totals(self._totals, self.rng)]
        if mode >= _UNIFORM_SHARE + _MUTATION_SHARE:
            unit = self.rng.random(self.space.dims)
            return self.space.task(region.low + unit * (region.high - region.low), self.rng)
        worst = region.episodes[self.history.returns[region.episodes].argmin()]
        params = self.rng.normal(self.history.tasks[worst], _MUTATION_NOISE)
        # On a cut, the task would be credited to the region next door.
        margin = np.minimum(_MUTATION_MARGIN, (region.high - region.low) / 4)
        return self.space.task(params.clip(region.low + margin, region.high - margin), self.rng)

    def update(self, episode: Episode) -> None:
        params, total_reward = self.read(episode)
        self.history.add(params, total_reward)
        path = [0]
        while split := self.regions[path[-1]].split:
            dim, cut, lower_child = split
            path.append(lower_child + int(params[dim] > cut))
        newest = np.array([self.history.count - 1])
        for number in path:
            region = self.regions[number]
            region.episodes = np.concatenate([region.episodes[-self.capacity :], newest])
        if len(region.episodes) > self.capacity:
            self._split(region)
        self.progress[path] = np.nan
        vars(self).pop("_totals", None)

    def _progress_of(self, episodes: np.ndarray) -> float:
        return absolute_progress(self.history.returns[episodes[-self.capacity :]])

    def _split(self, leaf: Region) -> None:
        tasks = self.history.tasks[leaf.episodes]

        def halves(dim: int, cut: float) -> tuple[np.ndarray, np.ndarray]:
            above = tasks[:, dim] > cut
            return leaf.episodes[~above], leaf.episodes[above]

        def contrast(candidate: tuple[int, float]) -> float:
            lower, upper = map(self._progress_of, halves(*candidate))
            return abs(lower - upper)

        candidates = self._candidate_cuts(leaf, tasks)
        if not candidates:
            leaf.episodes = leaf.episodes[self.capacity // 4 :]
            return
        dim, cut = max(reversed(candidates), key=contrast)
        lower, upper = halves(dim, cut)
        on_cut = np.arange(self.space.dims) == dim
        leaf.split = (dim, cut, len(self.regions))
        self.regions.append(Region(leaf.low, np.where(on_cut, cut, leaf.high), lower))
        self.regions.append(Region(np.where(on_cut, cut, leaf.low), leaf.high, upper))
        self.progress = np.append(self.progress, [np.nan, np.nan])

    def _candidate_cuts(self, leaf: Region, tasks: np.ndarray) -> list[tuple[int, float]]:
        """Draw (dimension, cut) pairs that leave each side enough tasks and enough width."""
        fewest = math.ceil(self.capacity / 20)
        ordered = np.sort(tasks, axis=0)
        first, last = ordered[fewest - 1], ordered[-fewest]
        weights = (last - first) / np.where(self.free, leaf.high - leaf.low, 1)
        if not weights.any():
            return []
        dims = self.rng.choice(self.space.dims, self.split_attempts, p=weights / weights.sum())
        cuts = self.rng.uniform(first[dims], last[dims])
        narrower = np.minimum(cuts - leaf.low[dims], leaf.high[dims] - cuts)
        valid = (narrower > self.min_side * self.space.widths[dims]) & (cuts < last[dims])
        return list(zip(dims[valid].tolist(), cuts[valid].tolist(), strict=True))


def absolute_progress(returns: np.ndarray) -> float:
    """Return the absolute difference between the newer and the older half's mean return."""
    if len(returns) <= 2:
        return 0.0
    newer = len(returns) // 2
    return abs(returns[-newer:].sum() / newer - returns[:-newer].sum() / (len(returns) - newer))
