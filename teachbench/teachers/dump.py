"""DUMP: distribution-level curriculum learning (Wang et al., 2025; arXiv 2504.09710)."""

from collections import deque
from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Any, Literal

import numpy as np

from teachbench.declare import Count, Positive, Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.arms import ArmTeacher
from teachbench.teachers.bases.setting_types import Batch
from teachbench.teachers.common.outcomes import return_of


@configurable
class Dump(ArmTeacher):
    """A UCB bandit over groups of tasks, whose payoff is the size of the student's advantages.

    Args:
        advantage: `critic` takes an episode's mean absolute GAE, and needs an on-policy critic.
            `return` takes its return less a moving mean of the arm's.
        window: The latest episodes of an arm that make L, its mean absolute advantage.
        temperature: Arms are drawn from softmax(U / `temperature`), where U is the upper confidence
            bound on L.
        batch: Episodes between renewals of the arms' probabilities.
    """

    requires = ("values",)
    uses = ("difficulty",)
    state_fields = "recent sizes baselines counts probabilities episodes"

    advantage: Literal["critic", "return"] = "critic"
    window: Count = 300
    temperature: Positive = 0.1
    batch: Annotated[Batch, Smoke(4)] = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.recent: dict[int, deque[float]] = {}
        self.sizes, self.baselines = np.zeros((2, len(self.arm_items)))
        self.counts = np.zeros(len(self.arm_items), int)
        self.probabilities = np.full(len(self.arm_items), 1 / len(self.arm_items))
        self.episodes = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return () if settings.get("advantage") == "return" else cls.requires

    def sample(self) -> Task:
        return self.pull(parts.choose_proportionally(self.probabilities, self.rng))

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
        if self.episodes % (self.batch * len(self.arm_items)) == 0:
            shown = self.probabilities.round(9)  # The last digit of exp varies by processor.
            self.news = {"kind": "arms", "probabilities": shown.tolist()}

    def _absolute_advantage(self, arm: int, episode: Episode) -> float:
        """Return the critic's L1 value loss, or the return's distance from the arm's mean."""
        if self.advantage == "critic" and episode.estimates is not None:
            return parts.l1_value_loss([episode])
        surprise, count = return_of(episode) - self.baselines[arm], self.counts[arm]
        self.baselines[arm] += surprise / min(count + 1, 10)
        return abs(float(surprise)) if count else 0.0


def arm_probabilities(advantages: np.ndarray, counts: np.ndarray, temperature: float) -> np.ndarray:
    bounds = advantages + np.sqrt(2 * np.log(counts.sum() + 1) / (counts + 1))
    weights = parts.boltzmann_weights(bounds, temperature)
    return weights / weights.sum()
