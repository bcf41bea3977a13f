"""The learning-progress curriculum (Kanitscheider et al., 2021; arXiv 2106.14876)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher, Services
from teachbench.teachers.common.clock import Clock
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.pool.catalogue import Catalogue
from teachbench.teachers.common.ranges import require_at_least, require_positive, require_share
from teachbench.teachers.common.sampling import choose_proportionally

_HORIZON_WITHOUT_BUDGET = 10_000
_HIGHEST_BASELINE = 0.75
_ONLINE_UNIFORM_SHARE = 0.25


class LearningProgress(ReportingTeacher):
    """Draws the groups of tasks where a fast and a slow mean of the success rate differ most.

    Args:
        pool_size: The number of draws that become the pool, where the space is not one already.
        arms: The number of arms, of about equal size, where the pool has no groups.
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
    state_fields = """probe measurements attempts scouting learning_rate theta uniform_share clock
        catalogue arms tries wins rates baselines fast slow ever_solved probabilities
        next_measurement next_probe"""

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        pool_size: int = 10_000,
        arms: int = 16,
        probe: bool = True,
        measurements: int = 50,
        attempts: int = 4,
        scouting: float = 0.5,
        learning_rate: float = 0.1,
        theta: float = 0.1,
        uniform_share: float | None = None,
        horizon: int | None = None,
    ) -> None:
        super().__init__(space, seed, knowledge)
        require_at_least(1, measurements=measurements, attempts=attempts)
        require_share(scouting=scouting, learning_rate=learning_rate, uniform_share=uniform_share)
        require_positive(scouting=scouting, learning_rate=learning_rate)
        require(0 < theta < 1, f"theta must be between 0 and 1, not {theta}")
        self.probe, self.measurements, self.attempts = probe, measurements, attempts
        self.scouting, self.learning_rate, self.theta = scouting, learning_rate, theta
        self.uniform_share, self.clock = uniform_share, Clock(horizon)
        self.catalogue = Catalogue(space, pool_size, self.rng)
        self.arms = self.catalogue.arms(arms, self.knowledge.difficulty)
        count = len(self.arms)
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
            self._renew_odds()
        arm = choose_proportionally(self.probabilities, self.rng)
        return self.catalogue.draw(self.arms[arm], self.rng, arm)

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
        order = self.rng.permutation(np.arange(len(self.arms)).repeat(self.attempts)).tolist()
        tasks = [self.catalogue.draw(self.arms[arm], self.rng, arm) for arm in order]
        before = services.steps
        for episode in services.probe(tasks):
            self._count(episode)
        self.next_probe = before + round((services.steps - before) / self.scouting)

    def _measure(self) -> None:
        """An arm that was not played keeps its estimates."""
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

    def weights(self) -> np.ndarray:
        """Each arm's odds, before uniform draws are mixed in."""
        fast, slow = (_stretched(mean, self.theta) for mean in (self.fast, self.slow))
        # No arm has progress without a success, so this is the whole rule of eligibility.
        eligible = self.ever_solved | ~self.ever_solved.any()
        progress = np.abs(fast - slow)[eligible]
        spread = progress.std() if np.ptp(progress) else 1
        weights = np.zeros(len(self.arms))
        weights[eligible] = 1 / (1 + np.exp((progress.mean() - progress) / spread))
        return weights

    def _renew_odds(self) -> None:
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
