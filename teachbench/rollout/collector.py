"""Playing tasks in a batch and adding up their episodes."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from teachbench.interfaces import Batch, Outcome, Policy
from teachbench.knowledge import is_success
from teachbench.rollout.recorder import EstimateValues, Recorder, make_recorder
from teachbench.state import Stateful
from teachbench.tasks import DISCOUNT, Episode, Task

# By length. NumPy's `power` rounds differently from one processor to the next.
DISCOUNTS = np.r_[1, np.full(60_000, DISCOUNT), 0].cumprod()
PLAYED = SimpleNamespace(decisions=0)
"""Counts up in tests and probes too, which tells a long one from a process that hangs."""
_PROBES_PER_BUDGET = 10


def probe_limit(budget: int) -> int:
    """The most steps of one probe, so that the student gets to train even on a token budget."""
    return max(1, budget // _PROBES_PER_BUDGET)


def ration(repeats: np.ndarray, left: int) -> np.ndarray:
    """Each slot's steps, cut from the last slot backwards so that they add up to at most `left`."""
    return np.clip(left - (repeats.cumsum() - repeats), 0, repeats)


class Collector(Stateful):
    """A batch, with the running totals of the episode in each slot."""

    state_fields = """batch success_threshold tasks returns discounted lengths first_observations
        recorder"""
    transient = ("permutation", "gives_positions")
    gives_positions = False

    def __init__(
        self,
        batch: Batch,
        success_threshold: float,
        permutation: Callable[[Task], Task] | None = None,
    ) -> None:
        self.batch = batch
        self.success_threshold = success_threshold
        self.permutation = permutation
        self.tasks: dict[int, Task] = {}
        self.returns = np.zeros(batch.size)
        self.discounted = np.zeros(batch.size)
        self.lengths = np.zeros(batch.size, int)
        self.first_observations = batch.observations.copy()
        self.recorder: Recorder | None = None

    def record(self, *, for_critic: bool, for_teacher: bool) -> None:
        """From now on, episodes wait in `recorder` for a critic, or carry their trajectories."""
        batch = self.batch
        self.recorder = make_recorder(
            batch.observations, batch.action_space, for_critic=for_critic, for_teacher=for_teacher
        )

    def with_estimates(self, episodes: list[Episode], appraise: EstimateValues) -> list[Episode]:
        """What `play` has just given, with a critic's estimates."""
        assert self.recorder
        appraised = self.recorder.release(appraise)
        return [appraised[episode] for episode in episodes]

    def played(self, task: Task) -> Task:
        """The task as the environment gets it."""
        return self.permutation(task) if self.permutation else task

    def start(self, slots: list[int], tasks: Sequence[Task]) -> None:
        self.batch.start(slots, [self.played(task) for task in tasks])
        for slot, task in zip(slots, tasks, strict=True):
            self.tasks[slot] = task
            self.returns[slot] = self.discounted[slot] = self.lengths[slot] = 0
            self.first_observations[slot] = self.batch.observations[slot]
        if self.recorder:
            self.recorder.start(slots, self.batch.observations)

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> tuple[Outcome, dict[int, Episode]]:
        """The outcome, and the episodes that it ended, by slot."""
        return self.add(self.batch.step(actions, repeats), actions)

    def step_within_limits(
        self, actions: np.ndarray, repeats: np.ndarray
    ) -> tuple[Outcome, dict[int, Episode], list[int]]:
        """`step`, and the slots that it truncated because of their tasks' `step_limit`."""
        outcome = self.batch.step(actions, repeats)
        cut = [
            slot
            for slot, task in self.tasks.items()
            if task.step_limit is not None
            and self.lengths[slot] + outcome.steps[slot] >= task.step_limit
            and not (outcome.terminated[slot] or outcome.truncated[slot])
        ]
        outcome.truncated[cut] = True
        return *self.add(outcome, actions, cut), cut

    def add(
        self, outcome: Outcome, actions: np.ndarray, cut: Sequence[int] = ()
    ) -> tuple[Outcome, dict[int, Episode]]:
        """Add a step that the batch has taken to the totals. Returns what `step` does."""
        self.returns += outcome.rewards
        self.discounted += DISCOUNTS.take(self.lengths, mode="clip") * outcome.rewards
        self.lengths += outcome.steps
        if self.recorder:
            self.recorder.add(outcome, self.batch.observations, actions)
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        return outcome, {
            slot: self._finish(slot, outcome.terminated[slot], slot in cut) for slot in ended
        }

    def _finish(self, slot: int, terminated: bool, is_cut: bool) -> Episode:
        task = self.tasks.pop(slot)
        episode = Episode(
            task=task,
            total_reward=float(self.returns[slot]),
            length=int(self.lengths[slot]),
            success=is_success(self.returns[slot], self.success_threshold, task),
            discounted_return=float(self.discounted[slot]),
            first_observation=self.first_observations[slot].copy(),
        )
        if self.gives_positions:
            positions = self.batch.positions(slot)
            fell = bool(terminated and positions[-1] < 1)
            episode = replace(episode, positions=positions, fell=fell)
        episode = self.batch.judge(slot, episode)
        if self.recorder:
            return self.recorder.finish(slot, episode, bool(terminated), is_cut)
        return episode

    def play(
        self, policy: Policy, tasks: Sequence[Task], action_repeat: int, limit: int = sys.maxsize
    ) -> list[Episode]:
        """One episode on each task, in their order.

        After `limit` steps in all, episodes in play are cut short, and the rest are omitted.
        """
        episodes: dict[int, Episode] = {}
        playing: dict[int, int] = {}
        repeats = np.zeros(self.batch.size, int)
        while len(episodes) < len(tasks) and limit > 0:
            issued = len(episodes) + len(playing)
            free = (repeats == 0).nonzero()[0][: len(tasks) - issued].tolist()
            if free:
                self.start(free, tasks[issued : issued + len(free)])
                playing.update({slot: issued + offset for offset, slot in enumerate(free)})
                repeats[free] = action_repeat
            allowed = repeats if limit >= len(repeats) * action_repeat else ration(repeats, limit)
            outcome, ended = self.step(policy(self.batch.observations, self.lengths == 0), allowed)
            limit -= int(outcome.steps.sum())
            PLAYED.decisions += 1
            for slot, episode in ended.items():
                episodes[playing.pop(slot)] = episode
                repeats[slot] = 0
        for slot, index in playing.items():
            if self.lengths[slot]:
                episodes[index] = self._finish(slot, terminated=False, is_cut=True)
        return [episodes[index] for index in sorted(episodes)]
