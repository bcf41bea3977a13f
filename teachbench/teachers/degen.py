"""After Dynamic Environment Generation (Mead et al., 2025; arXiv 2601.14957)."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from teachbench.declare import (
    Count,
    Limit,
    NonNegative,
    Positive,
    Range,
    Share,
    Smoke,
    configurable,
)
from teachbench.interfaces import Sight
from teachbench.tasks import Episode, Task, draw_seed
from teachbench.teachers.common.base import Teacher, services_of
from teachbench.teachers.common.outcomes import estimates_of, succeeded
from teachbench.teachers.common.regret.designable import require_maze
from teachbench.teachers.common.regret.live_designer import LiveDesigner
from teachbench.teachers.parts.scores import negative_advantages


@configurable
class Degen(Teacher):
    """Designs each maze while the student plays it, and is rewarded for the regret of each step.

    Args:
        batch: The number of levels designed in each round.
        level_steps: The steps for which the student plays each level while it is designed.
        design_share: The share of all steps that go to designing. They count as scouting.
        size: The designer's network. `small` is a layer and an LSTM of 32 units. `paper` is 32
            filters and an LSTM of 256.
        learning_rate: That of the designer's PPO.
        anneal: Whether that rate falls to 0 over the budget.
        entropy: The weight of the designer's bonus: the entropy of its choice of cell, less the KL
            divergence of its choice of kind from the prior.
        epochs: PPO epochs in each of the designer's updates.
        gamma: The designer's discount per tick. None is 0.998 with keys, and 0.99 without.
    """

    requires = ("drafts", "values", "critic", "success_threshold")
    designs: ClassVar[bool] = True
    presets: ClassVar = {
        "paper": {"size": "paper", "batch": 256, "level_steps": 512, "anneal": True},
    }
    state_fields = "designer levels shares next_round"

    batch: Annotated[Count, Limit(4096), Smoke(4)] = 64
    level_steps: Annotated[Count, Limit(10**4), Smoke(32)] = 256
    design_share: Annotated[float, Range(0, 0.9, open_low=True)] = 0.33
    size: Literal["small", "paper"] = "small"
    learning_rate: Positive = 1e-3
    anneal: bool = False
    entropy: NonNegative = 0.05
    epochs: Count = 4
    gamma: Share | None = None

    def __post_init__(self) -> None:
        require_maze(self.space, "degen")
        self.designer = LiveDesigner(self.size, draw_seed(self.rng))
        self.next_round = 0.0
        self.levels: list[Task] = []
        self.shares = np.zeros(0)
        """Each level's share of the last round's episodes, so that all get about equal steps."""

    def sample(self) -> Task:
        services = services_of(self)
        if (began := services.steps) >= self.next_round:
            self._design()
            self.next_round = began + (services.steps - began) / self.design_share
        return self.levels[self.rng.choice(len(self.levels), p=self.shares)]

    def _design(self) -> None:
        """Design a round of levels while the student plays them, and update the designer."""
        services, values = services_of(self), np.zeros(self.batch)

        def design(sight: Sight) -> tuple[np.ndarray, np.ndarray]:
            if sight.observations is not None:
                values[sight.slots] = services.critic(sight.observations)
            return self.designer.tick(sight, values[sight.slots])

        self.designer.begin(self.batch)
        if not (visits := services.probe_drafts(self.batch, self.level_steps, design)):
            return  # The budget is spent.
        self.levels = [visit[0].task for visit in visits]
        whole_episodes = np.array([max(1, len(visit) - 1) for visit in visits])
        self.shares = whole_episodes / whole_episodes.sum()
        regrets = np.array([*map(self._regrets, visits)])
        gamma = 0.998 if self.space.has_keys else 0.99
        self.designer.learn(
            regrets,
            gamma=gamma if self.gamma is None else self.gamma,
            rate=self.learning_rate * self._fade(),
            entropy=self.entropy,
            epochs=self.epochs,
        )
        self.log(regret=regrets.mean(), rewarded_levels=regrets.any(axis=1).mean())

    def _fade(self) -> float:
        services = services_of(self)
        return max(0, 1 - services.steps / services.budget) if self.anneal else 1

    def _regrets(self, visit: list[Episode]) -> np.ndarray:
        """Return the regret of each step on a level, which is 0 unless an episode succeeded."""
        regrets = np.concatenate([negative_advantages(estimates_of(each)) for each in visit])
        return regrets * any(succeeded(each, self.knowledge) for each in visit)
