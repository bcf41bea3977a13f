"""Editors, which make new tasks from old ones."""

from collections import deque
from collections.abc import Callable

import numpy as np

from teachbench.declare import Count
from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.settings import convert
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.outcomes import estimates_of
from teachbench.teachers.parts.measuring import ProbeBudget
from teachbench.teachers.parts.scores import l1_value_loss


def simple_task(space: TaskSpace, knowledge: Knowledge, rng: np.random.Generator) -> Task:
    """Draw `space.simplest(rng)`, or else a mutant of the easy start, or else any task."""
    if hasattr(space, "simplest"):
        return space.simplest(rng)
    if knowledge.easy_start is not None:
        return space.mutate(space.task(knowledge.easy_start, rng), rng)
    return space.sample(rng)


class Editor(Stateful):
    """ACCEL's editor, which probes mutants of the levels that were last replayed.

    Args:
        batch: The number of mutants in a probe, and of replayed levels that may be their parents.
        ratio: Steps of probing for each step that is trained on.
        parents: How many levels are mutated, by lowest return less L1 value loss. With none, all.
        attempts: Episodes in a visit to a level.
    """

    state_fields = "batch parents attempts budget replayed"

    def __init__(
        self, batch: int = 64, ratio: float = 1.0, parents: int | None = None, attempts: int = 1
    ) -> None:
        self.batch = convert(batch, Count, "batch")
        self.attempts = convert(attempts, Count, "attempts")
        is_valid = parents is None or 1 <= parents <= batch
        require(is_valid, f"parents must be from 1 to batch ({batch}), not {parents}")
        self.parents = parents
        self.budget = ProbeBudget(ratio)
        self.replayed: deque[Episode] = deque(maxlen=self.batch * self.attempts)

    def update(
        self,
        episode: Episode,
        probe: Callable[[list[Task]], list[Episode]],
        space: TaskSpace,
        rng: np.random.Generator,
    ) -> None:
        """Remember a training episode, and pass a batch of mutants to `probe` if one is due."""
        self.replayed.append(episode)
        is_full = len(self.replayed) == self.replayed.maxlen
        self.budget.update(episode, lambda: probe(self._mutants(space, rng)) if is_full else [])

    def _mutants(self, space: TaskSpace, rng: np.random.Generator) -> list[Task]:
        if self.parents is None:
            parents = list(self.replayed)[:: self.attempts]
        else:
            parents = sorted(self.replayed, key=_return_less_value_loss)[: self.parents]
        return [space.mutate(parents[turn % len(parents)].task, rng) for turn in range(self.batch)]


def _return_less_value_loss(episode: Episode) -> float:
    return float(estimates_of(episode).rewards.sum()) - l1_value_loss([episode])
