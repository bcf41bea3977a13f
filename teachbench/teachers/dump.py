"""DUMP: distribution-level curriculum learning (Wang et al., 2025; arXiv 2504.09710)."""

from collections import deque
from collections.abc import Mapping
from statistics import fmean
from typing import Any, Literal

import numpy as np

from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.outcomes import return_of
from teachbench.teachers.common.pool.catalogue import Catalogue
from teachbench.teachers.common.ranges import require_at_least, require_positive
from teachbench.teachers.common.regret.scores import l1_value_loss
from teachbench.teachers.common.sampling import choose_proportionally


class Dump(ReportingTeacher):
    """A UCB bandit over groups of tasks, whose payoff is the size of the student's advantages.

    Args:
        pool_size: The number of draws that become the pool, where the space is not one already.
        arms: The number of arms, of about equal size, where the pool has no groups.
        advantage: `critic` takes an episode's mean absolute GAE, and needs an on-policy critic.
            `return` takes its return less a moving mean of the arm's.
        window: The latest episodes of an arm that make L, its mean absolute advantage.
        temperature: Arms are drawn from softmax(U / `temperature`), where U is the upper confidence
            bound on L.
        batch: Episodes between renewals of the arms' odds.
    """

    requires = ("values",)
    uses = ("difficulty",)
    state_fields = """advantage window temperature batch catalogue arms recent sizes baselines
        counts probabilities episodes"""

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        pool_size: int = 10_000,
        arms: int = 16,
        advantage: Literal["critic", "return"] = "critic",
        window: int = 300,
        temperature: float = 0.1,
        batch: int = 32,
    ) -> None:
        super().__init__(space, seed, knowledge)
        require_at_least(1, window=window, batch=batch)
        require_positive(temperature=temperature)
        self.advantage, self.window = advantage, window
        self.temperature, self.batch = temperature, batch
        self.catalogue = Catalogue(space, pool_size, self.rng)
        self.arms = self.catalogue.arms(arms, self.knowledge.difficulty)
        self.recent: dict[int, deque[float]] = {}
        self.sizes, self.baselines = np.zeros((2, len(self.arms)))
        self.counts = np.zeros(len(self.arms), int)
        self.probabilities = np.full(len(self.arms), 1 / len(self.arms))
        self.episodes = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return () if settings.get("advantage") == "return" else cls.requires

    def sample(self) -> Task:
        arm = choose_proportionally(self.probabilities, self.rng)
        return self.catalogue.draw(self.arms[arm], self.rng, arm)

    def update(self, episode: Episode) -> None:
        if (arm := episode.task.tag) is None:
            return
        self._note(arm, [self._absolute_advantage(arm, episode)])
        if self.episodes % self.batch == 0:
            # The temperature presumes the paper's advantages, whose mean size is at most 1.
            scaled = self.sizes / (self.sizes.max() or 1)
            self.probabilities = arm_probabilities(scaled, self.counts, self.temperature)
        self._report()

    def _update_group(self, attempts: list[Episode]) -> bool:
        """As in the paper, advantages are GRPO's: the rewards, standardised within the group."""
        if (arm := attempts[0].task.tag) is None or len(attempts) == 1:
            return super()._update_group(attempts)
        rewards = np.array(list(map(return_of, attempts)))
        self._note(arm, (np.abs(rewards - rewards.mean()) / (rewards.std() + 1e-6)).tolist())
        self.probabilities = arm_probabilities(self.sizes, self.counts, self.temperature)
        self._report()
        return True

    def _note(self, arm: int, advantages: list[float]) -> None:
        recent = self.recent.setdefault(arm, deque(maxlen=self.window))
        recent.extend(advantages)
        self.sizes[arm] = fmean(recent)
        self.counts[arm] += len(advantages)
        self.episodes += 1

    def _report(self) -> None:
        if self.episodes % (self.batch * len(self.arms)) == 0:
            shown = self.probabilities.round(9)  # The last digit of exp varies by processor.
            self.news = {"kind": "arms", "probabilities": shown.tolist()}

    def _absolute_advantage(self, arm: int, episode: Episode) -> float:
        """The critic's, or else the return's over a moving mean of the arm's earlier returns."""
        if self.advantage == "critic" and episode.estimates is not None:
            return l1_value_loss(episode.estimates)
        surprise, count = return_of(episode) - self.baselines[arm], self.counts[arm]
        self.baselines[arm] += surprise / min(count + 1, 10)
        return abs(float(surprise)) if count else 0.0


def arm_probabilities(advantages: np.ndarray, counts: np.ndarray, temperature: float) -> np.ndarray:
    bounds = advantages + np.sqrt(2 * np.log(counts.sum() + 1) / (counts + 1))
    weights = np.exp((bounds - bounds.max()) / temperature)
    return weights / weights.sum()
