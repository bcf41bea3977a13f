"""CURROT (Klink et al., 2022): transport particles toward the target while returns stay high."""

from itertools import pairwise, starmap
from typing import Annotated, ClassVar

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from teachbench.declare import Count, Limit, Positive, Smoke
from teachbench.knowledge import Knowledge
from teachbench.state import Stateful
from teachbench.tasks import BoxSpace, Episode, Task
from teachbench.teachers.common.arrays import ArrayTeacher
from teachbench.teachers.common.box import BoxTeacher
from teachbench.teachers.numerics.kernel_regression import ReturnModel

_JITTER = 0.001
_WIDEST_NOISE = 0.25
_LENGTH_SCALE = 0.3
_CANDIDATES = 100
_SLICES = 50


class Currot(BoxTeacher, ArrayTeacher):
    """Moves particles toward a uniform target, as far as the student is predicted to succeed.

    Points are raw coordinates of the dimensions that have a width.

    Args:
        particles: The number of particles, and the size of the buffers of successes and of
            failures.
        period: Episodes between updates.
        required_return: δ, the return that particles must be predicted to reach. With none, the
            walkers' 180, carried over to the known scale of returns.
        distance: A share of the box's diagonal. As in the original, the radius of a step is the
            square root of that length.
    """

    requires = ("box", "return_range", "success_threshold")
    presets: ClassVar = {"teachdeeprl": {}}
    state_fields = """period required_return low high radius successes failures keeps_failures
        lowest_return particles recent"""

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        particles: Annotated[Count, Limit(10_000), Smoke(50)] = 500,
        period: Annotated[Count, Limit(10**8), Smoke(20)] = 50,
        required_return: float | None = None,
        distance: Positive = 0.05,
    ) -> None:
        super().__init__(space, seed, knowledge)
        if required_return is None:
            required_return = self.like_walker_return(180, "required_return")
        self.period, self.required_return = period, required_return
        dims = self.count_free_dims()
        self.low, self.high = space.low[self.free], space.high[self.free]
        self.radius = float(np.sqrt(distance * np.linalg.norm(space.widths)))
        self.successes = SuccessBuffer(particles, dims, required_return)
        self.failures = np.zeros((0, dims + 1))
        self.keeps_failures = False
        self.lowest_return = required_return - 1e-9
        self.particles = self._targets()
        self.recent: list[np.ndarray] = []

    def _targets(self) -> np.ndarray:
        return self.rng.uniform(self.low, self.high, (self.successes.size, len(self.low)))

    def sample(self) -> Task:
        (point,), _ = self._sample_points(1)
        return self.space.task(point, self.rng)

    def _sample_points(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        particles = self.particles[self.rng.integers(len(self.particles), size=count)]
        unit = (particles - self.low) / (self.high - self.low)
        return self.from_unit(unit + self.rng.normal(0, _JITTER, unit.shape)), np.zeros(count, int)

    def update(self, episode: Episode) -> None:
        params, total_reward = self.read(episode)
        self._update_points(params[None], np.zeros(1, int), np.array([total_reward]))

    def _update_points(self, points: np.ndarray, tags: np.ndarray, returns: np.ndarray) -> None:
        self.lowest_return = float(returns.min(initial=self.lowest_return))
        self.recent.extend(np.column_stack([points[:, self.free], returns]))
        if len(self.recent) < self._spaced(self.period):
            return
        rejected = self.successes.add(np.array(self.recent), self._targets())
        self.recent = []
        if self.keeps_failures:
            self.failures = np.vstack([self.failures, rejected])[-len(self.particles) :]
        results = np.vstack([self.successes.results, self.failures])
        model = ReturnModel(results, _LENGTH_SCALE * self.radius)
        predicted = model.predict(self.particles)
        self.keeps_failures |= bool(predicted.mean() >= self.required_return)
        self._repair(predicted < self.required_return)
        self._move(model, sliced_displacement(self.particles, self._targets(), self.rng))

    def _repair(self, failing: np.ndarray) -> None:
        entries = self.successes.draw(self.rng)
        shortfall = np.maximum(self.required_return - entries[:, -1:], 0)
        if shortfall.any():
            shortfall /= self.required_return - self.lowest_return
        spread = (_JITTER + _WIDEST_NOISE * shortfall) * (self.high - self.low)
        copies = self.rng.normal(entries[:, :-1], spread).clip(self.low, self.high)
        self.particles[failing] = copies[_match(self.particles[failing], copies)]

    def _move(self, model: ReturnModel, displacement: np.ndarray) -> None:
        """Move each particle to the candidate nearest its destination that is predicted to succeed.

        If there is none, it takes the candidate with the highest predicted return.
        """
        candidates = self._candidates(displacement, model.predict(self.particles))
        gaps = candidates - (self.particles + displacement)[:, None]
        order = np.einsum("pcd,pcd->pc", gaps, gaps).argsort()
        waiting = everyone = np.arange(len(order))
        predicted = np.full(order.shape, -np.inf)
        # Nearest first, since a particle that has found one need not look further.
        for ranks in starmap(slice, pairwise((0, 1, 6, 16, 32, 52, 76, _CANDIDATES))):
            tried = candidates[waiting[:, None], order[waiting, ranks]]
            predicted[waiting, ranks] = model.predict(tried)
            waiting = waiting[predicted[waiting].max(axis=1) <= self.required_return]
            if not len(waiting):
                break
        chosen = np.where(predicted > self.required_return, np.inf, predicted).argmax(axis=1)
        self.particles = candidates[everyone, order[everyone, chosen]]

    def _candidates(self, displacement: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Draw candidates of shape (particles, candidates, dims) in a ball around each particle.

        A particle that is predicted to succeed uses only the half toward its destination.
        """
        count, dims = self.particles.shape
        directions = _directions((count, _CANDIDATES, dims), self.rng)
        reach = np.minimum(self.radius, np.linalg.norm(displacement, axis=1, keepdims=True))
        lengths = reach * self.rng.random((count, _CANDIDATES)) ** (1 / dims)
        backward = np.einsum("pcd,pd->pc", directions, displacement) < 0
        lengths[backward & (predicted >= self.required_return)[:, None]] *= -1
        return (self.particles[:, None] + lengths[..., None] * directions).clip(self.low, self.high)


class SuccessBuffer(Stateful):
    """The highest-return results until their median reaches δ, then those nearest the target."""

    state_fields = "size required_return results is_searching"

    def __init__(self, size: int, dims: int, required_return: float) -> None:
        self.size, self.required_return = size, required_return
        self.results = np.zeros((0, dims + 1))
        """Rows of (point, return), sorted by rising return."""
        self.is_searching = True

    @property
    def median(self) -> float:
        return self.results[len(self.results) // 2, -1] if len(self.results) else -np.inf

    def add(self, results: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Add the results that are good enough, and return the others."""
        enters = results[:, -1] >= (self.median if self.is_searching else self.required_return)
        if self.is_searching:
            replaceable = len(self.results) // 2 + 1
        else:
            replaceable = int((self.results[:, -1] < self.required_return).sum())
        kept = np.vstack([self.results[min(enters.sum(), replaceable) :], results[enters]])
        if len(kept) > self.size and not self.is_searching:
            kept = kept[_match(targets, kept[:, :-1])]
        self.results = kept[kept[:, -1].argsort(kind="stable")][-self.size :]
        self.is_searching &= bool(self.median <= self.required_return)
        return results[~enters]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Draw `size` entries. While searching, draw from the better half, weighted by return."""
        if not self.is_searching:
            return rng.choice(self.results, self.size)
        better = self.results[len(self.results) // 2 :]
        weights = better[:, -1] - better[0, -1]
        return rng.choice(better, self.size, p=weights / weights.sum() if weights.any() else None)


def sliced_displacement(
    points: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the sliced-Wasserstein displacement of each point toward the targets."""
    slices = _directions((_SLICES, points.shape[1]), rng)
    projected = slices @ points.T
    matched = np.empty_like(projected)
    np.put_along_axis(matched, projected.argsort(), np.sort(slices @ targets.T), axis=1)
    return (matched - projected).T @ slices * (points.shape[1] / _SLICES)


def _match(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the index in `others` assigned to each point, by least total squared distance."""
    return linear_sum_assignment(cdist(points, others, "sqeuclidean"))[1]


def _directions(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    vectors = rng.standard_normal(shape)
    return vectors / np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None]
