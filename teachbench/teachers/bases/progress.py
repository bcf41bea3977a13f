"""Measuring the learning progress of arms."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from teachbench.declare import Count, Duration, Range, Share, Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.arms import ArmTeacher
from teachbench.teachers.bases.setting_types import Attempts, PositiveShare
from teachbench.teachers.common.base import Services
from teachbench.teachers.common.clock import Clock
from teachbench.teachers.common.outcomes import succeeded

_HORIZON_WITHOUT_BUDGET = 10_000
_HIGHEST_BASELINE = 0.75
_ONLINE_UNIFORM_SHARE = 0.25


@configurable
class ProgressTeacher(ArmTeacher):
    """Keeps a fast and a slow mean of each arm's success rate, and draws arms by `weights`.

    Args:
        probe: Measure by probes. If false, online: on the training episodes since the last
            measurement.
        measurements: How many a run has, at most.
        attempts: Probes of each arm in a measurement.
        scouting: Measurements are put off so that probes take no more than this share of the steps.
        learning_rate: The rate of both moving means.
        theta: θ. The lower it is, the more a change counts where success is rare. 0.5 is neutral.
        uniform_share: The share of uniformly drawn arms. With none, 0 with probes and 0.25 online.
        horizon: The number of episodes that counts as the whole run. With none, the budget's steps
            do, or outside a run 10,000 episodes.
    """

    requires: tuple[str, ...] = ("probe", "success_threshold")
    uses = ("difficulty",)
    state_fields = """clock tries wins rates baselines fast slow ever_solved probabilities
        next_measurement next_probe"""

    probe: bool = True
    measurements: Count = 50
    attempts: Annotated[Attempts, Smoke(1)] = 4
    scouting: PositiveShare = 0.5
    learning_rate: PositiveShare = 0.1
    theta: Annotated[float, Range(0, 1, open_low=True, open_high=True)] = 0.1
    uniform_share: Share | None = None
    horizon: Duration | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.clock = Clock(self.horizon)
        count = len(self.arm_items)
        self.tries, self.wins, self.rates, self.fast, self.slow = np.zeros((5, count))
        self.baselines, self.ever_solved = np.full(count, np.nan), np.zeros(count, bool)
        self.probabilities = np.full(count, 1 / count)
        self.next_measurement = self.next_probe = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(
            need for need in cls.requires if need != "probe" or settings.get("probe", True)
        )

    @property
    def _prober(self) -> Services | None:
        return self.services if self.probe else None

    def _elapsed(self) -> float:
        """Return the share of the run. It only spaces measurements, which go on past its end."""
        if self.services or self.clock.horizon:
            return self.clock.elapsed(self.services)
        return self.clock.episodes / _HORIZON_WITHOUT_BUDGET

    def sample(self) -> Task:
        period, prober = int(self._elapsed() * self.measurements), self._prober
        if period >= self.next_measurement and not (prober and prober.steps < self.next_probe):
            self.next_measurement = period + 1
            if prober:
                self._probe_arms(prober)
            self._measure()
            self._renew_probabilities()
        return self.pull(parts.choose_proportionally(self.probabilities, self.rng))

    def update(self, episode: Episode) -> None:
        self.clock.count_episode()
        if not self._prober:
            self._count(episode)

    def _count(self, episode: Episode) -> None:
        won = succeeded(episode, self.knowledge)
        if (arm := episode.task.tag) is not None:
            self.tries[arm] += 1
            self.wins[arm] += won

    def _probe_arms(self, services: Services) -> None:
        # A probe may be cut short, so the order is random.
        order = self.rng.permutation(np.arange(len(self.tries)).repeat(self.attempts)).tolist()
        tasks = [self.pull(arm) for arm in order]
        before = services.steps
        for episode in services.probe(tasks):
            self._count(episode)
        self.next_probe = before + round((services.steps - before) / self.scouting)

    def _measure(self) -> None:
        """Update the moving means. An arm that was not played keeps its estimates."""
        for arm in self.tries.nonzero()[0]:
            rate = self.rates[arm] = self.wins[arm] / self.tries[arm]
            if is_first := np.isnan(self.baselines[arm]):
                self.baselines[arm] = min(rate, _HIGHEST_BASELINE)
            gain = max(rate - self.baselines[arm], 0) / (1 - self.baselines[arm])
            step = 1 if is_first else self.learning_rate
            self.fast[arm] += step * (gain - self.fast[arm])
            self.slow[arm] += step * (self.fast[arm] - self.slow[arm])
        self.ever_solved |= self.wins > 0
        self.tries[:] = self.wins[:] = 0

    @abstractmethod
    def weights(self) -> np.ndarray:
        """Return (arms,) weights to draw by, before uniform draws are mixed in."""

    def progress(self) -> np.ndarray:
        """Return (arms,) weights: the sigmoid of each arm's standardised learning progress."""
        fast, slow = (_stretched(mean, self.theta) for mean in (self.fast, self.slow))
        # No arm has progress without a success, so this is the whole rule of eligibility.
        eligible = self.ever_solved | ~self.ever_solved.any()
        progress = np.abs(fast - slow)[eligible]
        spread = progress.std() if np.ptp(progress) else 1
        weights = np.zeros(len(self.arm_items))
        weights[eligible] = 1 / (1 + np.exp((progress.mean() - progress) / spread))
        return weights

    def _renew_probabilities(self) -> None:
        weights, uniform = self.weights(), self.uniform_share
        if uniform is None:
            uniform = 0 if self._prober else _ONLINE_UNIFORM_SHARE
        self.probabilities = (1 - uniform) * weights / weights.sum() + uniform / len(weights)
        shown = self.probabilities.round(9)  # The last digit of exp varies by processor.
        self.news = {
            "kind": "arms",
            "probabilities": shown.tolist(),
            "success_rates": self.rates.tolist(),
        }


def _stretched(rates: np.ndarray, theta: float) -> np.ndarray:
    return (1 - theta) * rates / (rates + theta * (1 - 2 * rates))
