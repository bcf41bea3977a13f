"""ascent, teachbench's own teacher: practise where the student falls short of its own best."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from scipy.spatial import KDTree

from teachbench.declare import Count, Limit, NonNegative, Range, Share, configurable
from teachbench.errors import require
from teachbench.migrations.defaults import pinned
from teachbench.pools import PoolSpace
from teachbench.tasks import BoxSpace, Episode, Task, params_key, read_vector
from teachbench.teachers.common.arrays import ArrayTeacher
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.outcomes import return_of
from teachbench.teachers.common.rarity import Rarity
from teachbench.teachers.parts.selection import choose_proportionally

_UNIFORM_EPISODES = 32
_PLANS_PER_WINDOW = 8
_SMALLEST_PLAN = 16
_LEAST_RADIUS = 1e-3
_LEAST_WORTH = 1e-15  # Makes the draw uniform when no task has any promise.
_LEAST_TRUST = 0.02
_SPENT = 0.1  # With less trust than this, a chosen task gives way to a fresh one.
_EPISODES_FOR_TRUST = 5000
_EPISODES_PER_CELL = 256


def promise(best: np.ndarray, mean: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Return the gap between the best and the mean of a task's returns, which lie in [0, 1].

    The second term is the variance that so few returns may hide. With one return, only it remains.
    """
    return np.maximum(best - mean, 0) + mean * (1 - mean) / count


def trust(groups: np.ndarray, returns: np.ndarray, causes: Sequence[np.ndarray]) -> np.ndarray:
    """Return how far each group's returns may be more than chance, from 0 to 1.

    It falls with every episode, unless the returns are correlated with one of the causes.
    """
    counts = np.bincount(groups).clip(1)

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(groups, values) / counts)[groups]

    def explained(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        xy, xx, yy = (np.bincount(groups, product) for product in (x * y, x * x, y * y))
        return xy**2 / (xx * yy + 1e-12)

    outcomes = centred(returns)
    strongest = np.max([explained(centred(cause), outcomes) for cause in causes], axis=0)
    # By chance alone, a squared correlation passes 4 / n one time in twenty.
    return np.minimum(np.exp(-counts / 30) + 6 * np.maximum(strongest - 4 / counts, 0), 1)


@configurable
class Ascent(Teacher, ArrayTeacher):
    """Replays and mutates recent tasks on which the student often falls short of its own best.

    Args:
        window: How many of the latest episodes score the tasks. None: 500 in a box, else 5,000.
        fresh_share: The share of tasks that are drawn afresh. None: 0.05 in a box, else 0.3.
        mutant_share: The share that are mutants of recent tasks. None: 0.5 in a box, else 0.1.
            The rest are replays.
        sharpness: The power of a task's promise in its worth.
        rarity: Outside a box, the power in a task's worth of how unusual its successes looked.
        guard: Whether to leave tasks whose returns stay a matter of chance.
        neighbours: In a box, how many of the nearest episodes score a task.
        candidates: In a box, how many tasks are proposed for each that is played.
        jitter: In a box, a mutation's standard deviation, as a share of each range. None:
            0.16 / √(number of parameters), so that a step is as long in any box.
        faces: What becomes of a mutant that leaves the box.
    """

    state_fields = "recent planned sights lowest"
    transient = ("_keys",)
    uses = ("observations",)
    presets: ClassVar = pinned("ascent", {})

    window: Annotated[int, Range(_UNIFORM_EPISODES)] | None = None
    fresh_share: Share | None = None
    mutant_share: Share | None = None
    sharpness: NonNegative = 3.0
    rarity: Annotated[float, Range(0, 20)] = 3.0
    guard: bool = True
    neighbours: Count = 8
    candidates: Annotated[Count, Limit(10**6)] = 4
    jitter: NonNegative | None = None
    faces: Literal["reflect", "clip"] = "reflect"

    def __post_init__(self) -> None:
        in_box = isinstance(self.space, BoxSpace)
        self.window = self.window or (500 if in_box else 5000)
        if self.fresh_share is None:
            self.fresh_share = min(0.05 if in_box else 0.3, 1 - (self.mutant_share or 0))
        if self.mutant_share is None:
            self.mutant_share = min(0.5 if in_box else 0.1, 1 - self.fresh_share)
        shares = self.fresh_share + self.mutant_share
        require(shares < 1 + 1e-9, f"fresh_share and mutant_share add up to {shares:g}, above 1")
        if self.jitter is None:
            self.jitter = 0.16 / self.space.dims**0.5 if in_box else 0.0
        memory = max(self.window, _EPISODES_FOR_TRUST if in_box and self.guard else 0)
        self.recent: deque[tuple[Any, float, float]] = deque(maxlen=memory)
        """Each episode's parameters, return and rarity."""
        self.planned: list[Task] = []
        self.sights, self.lowest = Rarity(), np.inf

    def sample(self) -> Task:
        if not self.planned:
            self.planned = self._plan()
        return self.planned.pop()

    def update(self, episode: Episode) -> None:
        params, outcome, rarity = episode.task.params, return_of(episode), 0.0
        self.lowest = min(self.lowest, outcome)
        if isinstance(self.space, BoxSpace):
            params = read_vector(params, self.space.names)
        else:
            self._keys.append(params_key(params))
            rarity = self._rarity_of(episode, outcome)
        self.recent.append((params, outcome, rarity))

    def _sample_points(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        if (returns := self._scaled_returns()) is None:
            return self.space._uniform(self.rng, count), np.zeros(count, int)
        count = max(count, self._spaced(self._plan_size()))
        kinds, candidates, weights = self._propose(self._kinds(count), returns)
        totals = weights.cumsum(axis=1)
        chosen = (totals > self.rng.random((count, 1)) * totals[:, -1:]).argmax(axis=1)
        points, is_fresh = candidates[np.arange(count), chosen], kinds == "uniform"
        points[is_fresh] = self.space._uniform(self.rng, is_fresh.sum())
        return points, np.zeros(count, int)

    def _update_points(self, points: np.ndarray, tags: np.ndarray, returns: np.ndarray) -> None:
        self.recent.extend(zip(points, returns.tolist(), repeat(0.0)))

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).pop("_keys", None)
        super().set_state(state)

    @cached_property
    def _keys(self) -> deque[Hashable]:
        return deque((params_key(params) for params, _, _ in self.recent), self.recent.maxlen)

    def _rarity_of(self, episode: Episode, outcome: float) -> float:
        """Return 0 for a failure, and NaN for a mutant, lest mutation breed mere oddities."""
        if not self.rarity or episode.observations is None:
            return 0.0
        rarity = self.sights.add(episode.observations) if outcome > self.lowest else 0.0
        is_mutant = episode.task.tag in ("mutant", "replayed mutant")
        # A pool's mutant is one of its own items.
        return np.nan if is_mutant and not isinstance(self.space, PoolSpace) else rarity

    def _plan(self) -> list[Task]:
        """Choose several tasks at once, since scoring the window for each would be slow."""
        if (returns := self._scaled_returns()) is None:
            return [self._fresh() for _ in range(_SMALLEST_PLAN)]
        plan = self._plan_points if isinstance(self.space, BoxSpace) else self._plan_items
        return plan(self._kinds(self._plan_size()), returns)

    def _scaled_returns(self) -> np.ndarray | None:
        """Return the returns, with the window's from 0 to 1, or None if it tells nothing yet."""
        returns = np.fromiter(map(itemgetter(1), self.recent), float)
        scored = returns[-(self.window or 0) :]
        self.lowest = float(scored.min(initial=np.inf))
        if len(scored) < _UNIFORM_EPISODES or not np.ptp(scored):
            return None
        return (returns - scored.min()) / np.ptp(scored)

    def _plan_size(self) -> int:
        return max(_SMALLEST_PLAN, min(len(self.recent), self.window or 0) // _PLANS_PER_WINDOW)

    def _kinds(self, count: int) -> np.ndarray:
        draws, mutants, fresh = self.rng.random(count), self.mutant_share, self.fresh_share
        assert mutants is not None and fresh is not None
        return np.select([draws < mutants, 1 - draws < fresh], ["mutant", "uniform"], "replay")

    def _fresh(self) -> Task:
        return replace(self.space.sample(self.rng), tag="uniform")

    def _plan_items(self, kinds: np.ndarray, returns: np.ndarray) -> list[Task]:
        """Choose tasks outside a box, scoring each by its own episodes."""
        firsts: dict[Hashable, int] = {}
        keys = np.fromiter(
            map(firsts.setdefault, self._keys, range(len(returns)), strict=True), int
        )
        rarities = np.fromiter(map(itemgetter(2), self.recent), float)
        places, family, counts = np.unique(keys, return_inverse=True, return_counts=True)
        best, trusted = np.zeros(len(places)), np.ones(len(places))
        np.maximum.at(best, family, returns)
        if self.guard:
            trusted = trust(family, returns, [np.arange(len(returns))])
        worth = self._worth(promise(best, np.bincount(family, returns) / counts, counts) * trusted)
        rarity = np.bincount(family, rarities) / np.bincount(family, rarities > 0).clip(1)
        if (known := rarity > 0).any():
            worth[known] *= (rarity[known] / np.median(rarity[known])) ** self.rarity
        parents = self.rng.choice(len(places), len(kinds), p=worth / worth.sum())
        kinds = np.where((kinds == "replay") & np.isnan(rarity[parents]), "replayed mutant", kinds)
        kinds = np.where(trusted[parents] < _SPENT, "uniform", kinds)
        pairs = zip(kinds.tolist(), places[parents].tolist(), strict=True)
        return [self._offspring(kind, self.recent[place][0]) for kind, place in pairs]

    def _offspring(self, kind: str, parent: Any) -> Task:
        if kind == "uniform":
            return self._fresh()
        task = self.space.task(parent, self.rng, kind)
        return replace(self.space.mutate(task, self.rng), tag=kind) if kind == "mutant" else task

    def _plan_points(self, kinds: np.ndarray, returns: np.ndarray) -> list[Task]:
        kinds, candidates, weights = self._propose(kinds, returns)
        return [
            self._fresh()
            if kind == "uniform"
            else self.space.task(among[choose_proportionally(worth, self.rng)], self.rng, kind)
            for kind, among, worth in zip(kinds.tolist(), candidates, weights, strict=True)
        ]

    def _propose(self, kinds: np.ndarray, returns: np.ndarray) -> tuple[np.ndarray, ...]:
        """Propose points of a box, scoring each by its nearest episodes, even if it is unplayed.

        Returns the n tasks' final kinds, their (n, candidates, dims) points, and each one's worth.
        """
        box, rng, latest = self.space, self.rng, slice(-(self.window or 0), None)
        played = np.concatenate([params for params, _, _ in self.recent]).reshape(len(returns), -1)
        played = (played - box.low) / np.where(box.widths, box.widths, 1)
        trusted = np.ones(len(played))
        if self.guard:  # Twice, since a cell that straddles a border trusts both of its sides.
            trusted = np.minimum(*(self._trust_by_cell(played, returns) for _ in range(2)))
        played, returns, trusted = played[latest], returns[latest], trusted[latest]
        tree, count = KDTree(played), min(self.neighbours, len(played))

        def measure(points: np.ndarray) -> np.ndarray:
            distances, family = tree.query(points, range(1, count + 1))
            best, mean = returns[family].max(axis=-1), returns[family].mean(axis=-1)
            promises = promise(best, mean, count) * trusted[family].mean(axis=-1)
            return np.array([promises, self._room(distances[..., -1])])

        promises, rooms = measured = measure(played)
        worth = self._worth(promises) * rooms
        parents = rng.choice(len(played), (len(kinds), self.candidates), p=worth / worth.sum())
        points, mutants = played[parents], kinds == "mutant"
        moved = np.asarray(rng.normal(points[mutants], self.jitter or 0))
        points[mutants] = 1 - abs(1 - moved % 2) if self.faces == "reflect" else moved.clip(0, 1)
        points *= box.widths > 0
        kinds = np.where(trusted[parents].max(axis=1) < _SPENT, "uniform", kinds)
        measured, is_new = measured[:, parents], (points != played[parents]).any(axis=-1)
        measured[:, is_new] = measure(points[is_new])
        promises, rooms = measured
        return kinds, box.low + box.widths * points, self._worth(promises) * rooms

    def _trust_by_cell(self, played: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Divide the episodes among random cells, and return the trust of each one's cell."""
        centres = self.rng.choice(played, max(1, len(played) // _EPISODES_PER_CELL), replace=False)
        if len(centres) == 1:
            return np.ones(len(played))
        cells = ((centres**2).sum(axis=1) - 2 * played @ centres.T).argmin(axis=1)
        return trust(cells, returns, [np.arange(len(played)), *played.T])[cells] + _LEAST_TRUST

    def _worth(self, promises: np.ndarray) -> np.ndarray:
        return (promises / (promises.max() or 1)) ** self.sharpness + _LEAST_WORTH

    def _room(self, radii: np.ndarray) -> np.ndarray:
        """Return an inverse-density weight, so that often sampled regions are not favoured."""
        return (radii + _LEAST_RADIUS) ** 2
