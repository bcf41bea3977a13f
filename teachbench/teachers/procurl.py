"""ProCuRL (Tzannetos et al., TMLR 2023), and ProCuRL-Target (IJCAI 2024; arXiv 2405.02481)."""

from collections import deque
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from teachbench.declare import Count, Limit, NonNegative, Positive, Smoke, Whole, configurable
from teachbench.errors import require
from teachbench.knowledge import needed
from teachbench.tasks import BoxSpace, Episode, Task, read_vector
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Batch, Period, SeveralAttempts
from teachbench.teachers.common.base import ReportingTeacher, services_of
from teachbench.teachers.common.clock import paced
from teachbench.teachers.common.outcomes import return_of, succeeded
from teachbench.teachers.numerics import regression
from teachbench.teachers.numerics.arithmetic import squared_distances

_NEEDS = {
    "rollouts": ("probe", "success_threshold"),
    "critic": ("critic", "preview"),
    "regression": ("box", "return_range"),
}
_ESTIMATES_PER_BUDGET = {"rollouts": 20, "critic": 200, "regression": 20}
_FITS_PER_POOL = 2
_PAPER_NETWORK = {"hidden": (256, 128, 64), "epochs": 100, "window": None}


def proximal_probabilities(
    rates: np.ndarray, beta: float, pull: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return (n,) probabilities P(i) ∝ exp(β·p_i(1 − p_i)·pull_i)."""
    weights = parts.boltzmann_weights(beta * rates * (1 - rates) * pull)
    return weights / weights.sum()


def target_pull(params: np.ndarray, targets: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Return, for each task i, the most over targets j of p_j(1 − p_j)·exp(−‖c_i − c_j‖)."""
    distances = np.sqrt(squared_distances(params, targets))
    return (rates * (1 - rates) * np.exp(-distances)).max(axis=1)


@configurable
class Procurl(ReportingTeacher):
    """Draws from a pool the tasks whose chance of success, p, is nearest one half.

    Args:
        estimate: Where p comes from: a `regression` from parameters to recent returns, `rollouts`
            without learning, or the `critic`'s value of the first observation.
        beta: β, how sharply it prefers those tasks. With none, 20, or 110 with `targets`.
        pool_size: Tasks drawn from a space that is not a pool. With none, 1,000, or 128 for
            `rollouts`.
        period: Trained steps between estimates. With none, a twentieth of the budget, or a
            two-hundredth for `critic`.
        attempts: Episodes on each task, for `rollouts`.
        scouting: `rollouts` wait until they have cost at most this many steps for each that is
            trained on. With none, they keep to `period`.
        scale: What takes the `critic`'s values to [0, 1]: the `pool`'s lowest and highest, or the
            known `range` of returns.
        hidden: The widths of the `regression`'s layers.
        epochs: Passes over its episodes in a fit.
        window: The most episodes in a fit, the latest. With none, all since the last fit.
        targets: How many target tasks to draw. Any makes it ProCuRL-Target, whose paper has 400.
        target_low: The lowest parameters of a target task. With none, those of the box.
        target_high: The highest, likewise.
    """

    presets: ClassVar = {
        "paper": {"period": 1_000_000, **_PAPER_NETWORK},
        "paper-rollouts": {
            "estimate": "rollouts",
            "pool_size": 100,
            "period": 5120,
            "attempts": 20,
            "scouting": None,
        },
        "paper-critic": {"estimate": "critic", "pool_size": 100, "period": 1024, "scale": "range"},
        "target": {"targets": 400},
    }
    state_fields = """pool target_tasks odds recent first_observations trained next_estimate
        estimates"""

    estimate: Literal["regression", "rollouts", "critic"] = "regression"
    beta: NonNegative | None = None
    pool_size: Annotated[Batch | None, Smoke(32)] = None
    period: Period | None = None
    attempts: SeveralAttempts = 4
    scouting: Positive | None = 0.5
    scale: Literal["pool", "range"] = "pool"
    hidden: Annotated[tuple[Count, ...], Limit(16_384)] = (32, 16)
    epochs: Annotated[Count, Smoke(2)] = 20
    window: Count | None = 512
    targets: Annotated[Whole, Limit(10**6)] = 0
    target_low: tuple[float, ...] | None = None
    target_high: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        has_bounds = self.target_low or self.target_high
        require(self.targets or not has_bounds, "a target's bounds need targets above 0")
        if self.beta is None:
            self.beta = 110 if self.targets else 20
        size = self.pool_size or (128 if self.estimate == "rollouts" else 1000)
        self.pool = parts.TaskTable(self.space, size, self.rng)
        self.target_tasks = list(self._draw_targets()) if self.targets else []
        self.odds = proximal_probabilities(np.zeros(self.pool.size), self.beta)
        self.recent: deque[tuple[np.ndarray, float]] = deque(maxlen=self.window)
        self.first_observations: np.ndarray | None = None
        self.trained = self.next_estimate = self.estimates = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        estimate = settings.get("estimate", "regression")
        needs = [*cls.requires, *_NEEDS[estimate]]
        needs += (
            ["return_range"] if (estimate, settings.get("scale")) == ("critic", "range") else []
        )
        needs += ["box"] if settings.get("targets") else []
        return tuple(dict.fromkeys(needs))

    def sample(self) -> Task:
        return self.pool.task(parts.choose_proportionally(self.odds, self.rng), self.rng)

    def update(self, episode: Episode) -> None:
        if self.estimate == "regression":
            needed(self.knowledge, "return_range", self)  # Now, and not at the first estimate.
            params = read_vector(episode.task.params, self.space.names)
            self.recent.append((params, return_of(episode)))
        self.trained += episode.length
        period = self.period or max(1, self._budget() // _ESTIMATES_PER_BUDGET[self.estimate])
        if self.trained >= max(self.next_estimate, period // 2):
            self.next_estimate = self.trained + period
            self._reweigh()

    def _budget(self) -> int:
        return paced(self.services, "period, the steps between its estimates").budget

    def _reweigh(self) -> None:
        size = self.pool.size
        if self.estimate == "regression" and self.estimates and not self.estimates % _FITS_PER_POOL:
            self.pool = parts.TaskTable(self.space, size, self.rng)
        self.estimates += 1
        ways = {"rollouts": self._play, "critic": self._ask_critic, "regression": self._regress}
        rates = ways[self.estimate]([*self.pool.items, *self.target_tasks])
        pull: np.ndarray | float = 1.0
        if targets := self.target_tasks:
            pull = target_pull(np.array(self.pool.items), np.array(targets), rates[size:])
        assert self.beta is not None
        self.odds = proximal_probabilities(rates[:size], self.beta, pull)
        # The last digit of exp varies by processor.
        pooled, drawn = np.round(
            [rates[:size].mean(), (self.odds * rates[:size]).sum()], 6
        ).tolist()
        self.news = {"kind": "proximal", "pool_rate": pooled, "drawn_rate": drawn}

    def _play(self, items: list[Any]) -> np.ndarray:
        services, tasks = services_of(self), [self.space.task(item, self.rng) for item in items]
        before = services.steps
        visits = parts.probe_visits(services, tasks, self.attempts, self.rng)
        if self.scouting:
            paid_off = self.trained + round((services.steps - before) / self.scouting)
            self.next_estimate = max(self.next_estimate, paid_off)
        outcomes = [
            [succeeded(each, self.knowledge) for each in visits.get(task, [])] for task in tasks
        ]
        return np.array([sum(each) / max(1, len(each)) for each in outcomes])

    def _ask_critic(self, items: list[Any]) -> np.ndarray:
        services = services_of(self)
        if self.first_observations is None:
            tasks = [self.space.task(item, self.rng) for item in items]
            self.first_observations = services.preview(tasks)
        values = np.asarray(services.critic(self.first_observations), float)
        require(np.isfinite(values).all(), "a task's value is not finite: check the critic")
        if self.scale == "pool":
            return (values - values.min()) / (np.ptp(values) or 1)
        return self._on_range(values).clip(0, 1)

    def _regress(self, items: list[Any]) -> np.ndarray:
        def centred(params: Any) -> np.ndarray:
            box = self.space
            return (2 * np.array(params) - box.low - box.high) / np.where(box.widths, box.widths, 1)

        params, returns = zip(*self.recent, strict=True)
        self.recent.clear()
        scaled = self._on_range(np.array(returns))
        network = regression.fit(centred(params), scaled, self.hidden, self.epochs, self.rng)
        return regression.predict(network, centred(items)).clip(0, 1)

    def _on_range(self, returns: np.ndarray) -> np.ndarray:
        low, high = needed(self.knowledge, "return_range", self)
        return (returns - low) / (high - low)

    def _draw_targets(self) -> np.ndarray:
        box = self.space
        require(isinstance(box, BoxSpace), "ProCuRL's targets need a BoxSpace")
        low, high = (
            own if given is None else read_vector(given, box.names)
            for given, own in ((self.target_low, box.low), (self.target_high, box.high))
        )
        is_inside = ((box.low <= low) & (low <= high) & (high <= box.high)).all()
        require(is_inside, f"target_low and target_high must be in order, within {box!r}")
        return low + (high - low) * self.rng.random((self.targets, box.dims))
