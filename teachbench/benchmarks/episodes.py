"""Playing tasks in a batch and adding up their episodes."""

from collections.abc import Callable, Sequence

import numpy as np

from teachbench.interfaces import Batch, Outcome, Policy
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task

DISCOUNT = 0.99


class Player(Stateful):
    """A batch, with the running totals of the episode in each slot."""

    transient = ("disguise",)

    def __init__(
        self,
        batch: Batch,
        success_threshold: float,
        disguise: Callable[[Task], Task] | None = None,
    ) -> None:
        self.batch = batch
        self.success_threshold = success_threshold
        self.disguise = disguise
        self.tasks: dict[int, Task] = {}
        self.returns = np.zeros(batch.size)
        self.discounted = np.zeros(batch.size)
        self.lengths = np.zeros(batch.size, int)
        self.first_observations = batch.observations.copy()

    def played(self, task: Task) -> Task:
        """The task as the environment gets it."""
        return self.disguise(task) if self.disguise else task

    def start(self, slots: list[int], tasks: Sequence[Task]) -> None:
        self.batch.start(slots, [self.played(task) for task in tasks])
        for slot, task in zip(slots, tasks, strict=True):
            self.tasks[slot] = task
            self.returns[slot] = self.discounted[slot] = self.lengths[slot] = 0
            self.first_observations[slot] = self.batch.observations[slot]

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> tuple[Outcome, dict[int, Episode]]:
        """The outcome, and the episodes that it ended, by slot."""
        outcome = self.batch.step(actions, repeats)
        self.returns += outcome.rewards
        self.discounted += DISCOUNT**self.lengths * outcome.rewards
        self.lengths += outcome.steps
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        return outcome, {slot: self._episode(slot) for slot in ended}

    def _episode(self, slot: int) -> Episode:
        return Episode(
            task=self.tasks.pop(slot),
            total_reward=float(self.returns[slot]),
            length=int(self.lengths[slot]),
            success=bool(self.returns[slot] > self.success_threshold),
            discounted_return=float(self.discounted[slot]),
            first_observation=self.first_observations[slot].copy(),
        )

    def play(self, policy: Policy, tasks: Sequence[Task], action_repeat: int) -> list[Episode]:
        """One episode on each task, in their order."""
        episodes: dict[int, Episode] = {}
        playing: dict[int, int] = {}
        repeats = np.zeros(self.batch.size, int)
        while len(episodes) < len(tasks):
            issued = len(episodes) + len(playing)
            free = (repeats == 0).nonzero()[0][: len(tasks) - issued].tolist()
            if free:
                self.start(free, tasks[issued : issued + len(free)])
                playing.update({slot: issued + offset for offset, slot in enumerate(free)})
                repeats[free] = action_repeat
            _, ended = self.step(policy(self.batch.observations, self.lengths == 0), repeats)
            for slot, episode in ended.items():
                episodes[playing.pop(slot)] = episode
                repeats[slot] = 0
        return [episodes[index] for index in range(len(tasks))]
