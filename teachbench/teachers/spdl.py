"""SPDL: self-paced deep reinforcement learning (Klink et al., 2020)."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from teachbench.declare import Count, Limit, NonNegative, Positive, Whole, configurable
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.box import INITIAL_SPREAD, BoxTeacher
from teachbench.teachers.numerics.gaussian import Gaussian

_PERIOD = 50_000
_FEWEST_PERIODS = 100
_ASSUMED_EPISODES = 20_000
_PERIODS_BEFORE_FIRST_UPDATE = 4
_KEPT_EPISODES = 1_000
_TARGET_SPREAD = 0.25
_MAX_ALPHA = 1e5
_DAMPING = 0.01
_KL_SLACK = 1.5


@configurable
class Spdl(BoxTeacher):
    """Moves a Gaussian toward valuable tasks and, as returns rise, toward a target on the box.

    Args:
        period: Steps between updates. With none, 50,000, or 1% of the budget if that is less.
        first_update: Steps before the first update. With none, 4 periods.
        alpha_offset: The first update with α above 0. α weighs the KL divergence to the target.
        zeta: ζ. α is ζ × mean performance / KL divergence to the target.
        kl_bound: The KL divergence that a step aims at. Up to 1.5 times as much is accepted.
        alpha_from: Whether the performance behind α is the discounted returns or the critic's
            values.
        use_critic: If false, an episode's return stands for its value, and any student fits.
    """

    requires = ("box", "critic")
    uses = ("easy_start",)
    presets: ClassVar = {"teachdeeprl": {"alpha_from": "values"}}
    state_fields = "gaussian target recent episodes lengths updates updated_at moved lowest highest"
    lowest, highest = np.inf, -np.inf
    """The extremes of the returns so far."""

    period: Annotated[Count, Limit(10**8)] | None = None
    first_update: Annotated[Whole, Limit(10**12)] | None = None
    alpha_offset: Annotated[Whole, Limit(10**12)] = 10
    zeta: NonNegative = 0.25
    kl_bound: Positive = 0.1
    alpha_from: Literal["returns", "values"] = "returns"
    use_critic: bool = True

    def __post_init__(self) -> None:
        self.count_free_dims()
        space = self.space
        widths, centre = space.widths[self.free], (space.low + space.high)[self.free] / 2
        self.gaussian = Gaussian(self.initial_mean()[self.free], np.diag(INITIAL_SPREAD * widths))
        self.target = Gaussian(centre, np.diag(_TARGET_SPREAD * widths))
        self.recent: deque[tuple[Draw, float, np.ndarray | None]] = deque(maxlen=_KEPT_EPISODES)
        self.episodes = self.lengths = self.updates = self.updated_at = 0
        self.moved = True

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.requires if settings.get("use_critic", True) else ("box",)

    def sample(self) -> Task:
        gaussian, params = self.gaussian, self.space.low.copy()
        point = gaussian.mean + gaussian.root @ self.rng.standard_normal(len(gaussian.mean))
        params[self.free] = point
        return self.space.task(params, self.rng, Draw(point, float(gaussian.log_density(point))))

    def update(self, episode: Episode) -> None:
        _, earned = self.read(episode)
        if episode.discounted_return is not None:
            earned = episode.discounted_return
        self.lowest, self.highest = min(self.lowest, earned), max(self.highest, earned)
        if isinstance(episode.task.tag, Draw):
            self.recent.append((episode.task.tag, earned, episode.first_observation))
        self.episodes += 1
        self.lengths += episode.length
        steps = self.services.steps if self.services else self.lengths
        if self.recent and self._is_due(steps):
            self.updated_at = steps
            self.updates += 1
            self._learn()
            self.recent.clear()

    def _is_due(self, steps: int) -> bool:
        if self.services:
            budget = self.services.budget
        else:
            budget = _ASSUMED_EPISODES * self.lengths // self.episodes
        period = self.period or max(1, min(_PERIOD, budget // _FEWEST_PERIODS))
        first = self.first_update
        if first is None:
            first = _PERIODS_BEFORE_FIRST_UPDATE * period
        return steps >= first and steps // period > self.updated_at // period

    def _learn(self) -> None:
        draws, earned, observations = zip(*self.recent, strict=True)
        values = returns = np.array(earned)
        if self.use_critic and self.services and all(each is not None for each in observations):
            values = np.asarray(self.services.critic(np.array(observations)), float)
        if self.highest <= 0:  # Where returns are costs, α would stay 0 for good.
            returns, values = returns - self.lowest, values - self.lowest
        alpha = 0.0
        if self.updates >= self.alpha_offset:
            performance = max(0, (returns if self.alpha_from == "returns" else values).mean())
            distance = max(1e-10, self.gaussian.divergence(self.target))
            alpha = min(_MAX_ALPHA, self.zeta * performance / distance)
        points = np.array([draw.point for draw in draws])
        self._step(points, np.array([draw.log_density for draw in draws]), values, alpha)

    def _step(
        self, points: np.ndarray, drawn: np.ndarray, values: np.ndarray, alpha: float
    ) -> None:
        """Take a natural-gradient step on mean value − α·KL to the target, in a trust region."""
        old = self.gaussian

        def weighted_values(gaussian: Gaussian) -> np.ndarray:
            return values * np.exp(gaussian.log_density(points) - drawn) / len(values)

        def objective(gaussian: Gaussian) -> float:
            return weighted_values(gaussian).sum() - alpha * gaussian.divergence(self.target)

        def curvature(change: np.ndarray) -> np.ndarray:
            return old.fisher_product(change) + _DAMPING * change

        gradient = old.score(points, weighted_values(old))
        gradient -= alpha * old.divergence_gradient(self.target)
        size = np.linalg.norm(gradient)
        if size < 1e-10:
            return
        operator = LinearOperator((len(gradient),) * 2, curvature, dtype=float)
        direction, _ = cg(operator, gradient / size, maxiter=10)
        full_step = direction * np.sqrt(2 * self.kl_bound / (direction @ curvature(direction)))
        for halvings in range(10):
            new = old.shifted(full_step / 2**halvings)
            is_near = old.divergence(new) <= _KL_SLACK * self.kl_bound
            if is_near and objective(new) >= objective(old):
                self.gaussian, self.moved = new, True
                return

    def snapshot(self) -> dict[str, Any] | None:
        if not self.moved:
            return None
        self.moved = False
        mean, covariance = self.space.low.copy(), np.zeros((self.space.dims,) * 2)
        mean[self.free] = self.gaussian.mean
        covariance[np.ix_(self.free, self.free)] = self.gaussian.root @ self.gaussian.root.T
        return {
            "kind": "mixture",
            "weights": [1.0],
            "means": [mean.tolist()],
            "covariances": [covariance.tolist()],
        }


@record("spdl draw")
@dataclass(frozen=True)
class Draw:
    """A task's tag: the point before clipping, and its density under the Gaussian that drew it."""

    point: np.ndarray
    log_density: float
