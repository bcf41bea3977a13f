"""Teacher-Student Curriculum Learning (Matiisen et al., 2017)."""

import math
from collections import deque
from statistics import fmean, linear_regression
from typing import Annotated, Literal

import numpy as np

from teachbench.declare import Positive, Range, Share, Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.arms import ArmTeacher
from teachbench.teachers.bases.setting_types import Batch, PositiveShare
from teachbench.teachers.common.outcomes import return_of


@configurable
class Tscl(ArmTeacher):
    """A bandit over groups of tasks, whose payoff is the slope of each one's learning curve.

    Args:
        form: What an arm's payoff Q is. `online`: a moving mean of the change in score. `naive`:
            the same of the slope over `window` episodes, for which the choice is held. `window`:
            the slope of the last `window` scores against their times, and 1 until there are two.
            `sampling`: one of the last `window` changes, drawn at random, and 1 until there is one.
        absolute: Choose by the size of Q, so that forgetting also attracts draws.
        choice: Choose an arm ε-greedily, or by softmax.
        uniform_share: ε, the share of uniformly drawn arms with `choice=greedy`.
        temperature: That of `choice=softmax`, in shares of the return range. The paper's was meant
            for accuracies.
        learning_rate: The rate of the moving mean in the forms `online` and `naive`.
        window: The number of an arm's scores or changes behind Q, in all forms but `online`.
    """

    uses = ("return_range", "difficulty")
    state_fields = "slopes changes counts history lowest highest held issued episodes"

    arms: Annotated[Batch, Smoke(4)] = 16
    form: Literal["online", "naive", "window", "sampling"] = "window"
    absolute: bool = True
    choice: Literal["greedy", "softmax"] = "greedy"
    uniform_share: Share = 0.1
    temperature: Positive = 0.0004
    learning_rate: PositiveShare = 0.1
    window: Annotated[int, Range(2)] = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self.arm_items)
        # In units of return. An infinite one is not known yet, and counts as 1.
        self.slopes = np.full(count, 0.0 if self.form in ("online", "naive") else math.inf)
        self.changes = np.full((count, self.window), math.inf)
        self.counts = np.zeros(count, int)
        self.history: dict[int, deque[tuple[int, float]]] = {}
        self.lowest, self.highest = math.inf, -math.inf
        self.held = self.issued = self.episodes = 0

    def payoffs(self) -> np.ndarray:
        """Return each arm's Q, in shares of the return range. The sampling form draws it anew."""
        slopes = self.slopes
        if self.form == "sampling":
            stored = np.clip(self.counts - 1, 1, self.window)
            slopes = self.changes[np.arange(len(stored)), self.rng.integers(stored)]
        low, high = self.knowledge.return_range or (self.lowest, self.highest)
        payoffs = np.minimum(slopes / (high - low if high > low else 1), 1)
        return np.abs(payoffs) if self.absolute else payoffs

    def _choose(self) -> int:
        if self.choice == "greedy":
            return parts.choose_greedily(self.payoffs(), self.uniform_share, self.rng)
        weights = parts.boltzmann_weights(self.payoffs(), self.temperature)
        return parts.choose_proportionally(weights, self.rng)

    def sample(self) -> Task:
        if self.form != "naive" or self.issued % self.window == 0:
            self.held = self._choose()
        self.issued += 1
        return self.pull(self.held)

    def update(self, episode: Episode) -> None:
        if episode.task.tag is not None:
            self._score(episode.task.tag, return_of(episode))

    def _update_group(self, attempts: list[Episode]) -> bool:
        """A group is one score. Its attempts are of one moment, and show no slope."""
        if (arm := attempts[0].task.tag) is not None:
            self._score(arm, fmean(map(return_of, attempts)))
        return True

    def _score(self, arm: int, score: float) -> None:
        self.lowest, self.highest = min(self.lowest, score), max(self.highest, score)
        history = self.history.setdefault(arm, deque(maxlen=self.window))
        history.append((self.episodes, score))
        self.counts[arm] += 1
        self.episodes += 1
        if len(history) > 1:
            self._learn(arm, *zip(*history, strict=True))
        if self.episodes % (32 * len(self.arm_items)) == 0:
            self.news = {"kind": "arms", "episodes": self.counts.tolist()}

    def _learn(self, arm: int, times: tuple[int, ...], scores: tuple[float, ...]) -> None:
        change = scores[-1] - scores[-2]
        if self.form == "window":
            self.slopes[arm] = linear_regression(times, scores).slope
        elif self.form == "sampling":
            self.changes[arm, (self.counts[arm] - 2) % self.window] = change
        elif self.form == "online":
            self.slopes[arm] += self.learning_rate * (change - self.slopes[arm])
        elif self.counts[arm] % self.window == 0:
            slope = linear_regression(range(self.window), scores).slope
            self.slopes[arm] += self.learning_rate * (slope - self.slopes[arm])
