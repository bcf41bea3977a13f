"""Playing tasks in a batch and adding up their episodes."""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from teachbench.interfaces import Batch, Outcome, Policy
from teachbench.knowledge import is_success
from teachbench.rollout.recorder import EstimateValues, make_recorder
from teachbench.state import Stateful
from teachbench.tasks import DISCOUNT, Episode, Task

# By length. NumPy's `power` rounds differently from one processor to the next.
DISCOUNTS = np.r_[1, np.full(60_000, DISCOUNT), 0].cumprod()
PLAYED = SimpleNamespace(decisions=0)
"""Decisions made in tests and probes. A worker reports it, to show that it has not hung."""
_PROBES_PER_BUDGET = 10


def probe_limit(budget: int) -> int:
    """Return the most steps of one probe, so that the student trains even on a tiny budget."""
    return max(1, budget // _PROBES_PER_BUDGET)


def ration(repeats: np.ndarray, left: int) -> np.ndarray:
    """Reduce the repeats, from the last slot backwards, until they add up to at most `left`."""
    return np.clip(left - (repeats.cumsum() - repeats), 0, repeats)


class Collector(Stateful):
    """Plays tasks in a batch, and keeps the running totals of the episode in each slot.

    `needs` are the capabilities that its episodes serve. With "values" they wait in `recorder` for
    a critic, and with "trajectories", "positions" or "cells" they carry those.
    """

    state_fields = """batch success_threshold tasks returns discounted lengths first_observations
        recorder walks"""
    transient = ("permutation", "needs")

    def __init__(
        self,
        batch: Batch,
        success_threshold: float,
        permutation: Callable[[Task], Task] | None = None,
        needs: Collection[str] = (),
    ) -> None:
        self.batch, self.success_threshold = batch, success_threshold
        self.permutation, self.needs = permutation, needs
        self.tasks: dict[int, Task] = {}
        self.returns = np.zeros(batch.size)
        self.discounted = np.zeros(batch.size)
        self.lengths = np.zeros(batch.size, int)
        self.first_observations = batch.observations.copy()
        self.recorder = make_recorder(batch.observations, batch.action_space, needs)
        if "cells" in needs:  # Other runs' checkpoints have no such field.
            self.walks: dict[int, list[list[int]]] = {}

    def with_estimates(self, episodes: list[Episode], estimate: EstimateValues) -> list[Episode]:
        """Add a critic's estimates to the episodes that `play` has just returned."""
        assert self.recorder
        estimated = self.recorder.release(estimate)
        return [estimated[episode] for episode in episodes]

    def played(self, task: Task) -> Task:
        """Return the task as the environment gets it."""
        return self.permutation(task) if self.permutation else task

    def start(self, slots: list[int], tasks: Sequence[Task]) -> None:
        self.batch.start(slots, [self.played(task) for task in tasks])
        for slot, task in zip(slots, tasks, strict=True):
            self.tasks[slot] = task
            self.returns[slot] = self.discounted[slot] = self.lengths[slot] = 0
            self.first_observations[slot] = self.batch.observations[slot]
        if self.recorder:
            self.recorder.start(slots, self.batch.observations)
        if "cells" in self.needs:
            poses = self.batch.poses()
            self.walks |= {slot: [poses[slot]] for slot in slots}

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> tuple[Outcome, dict[int, Episode]]:
        """Step the batch, and return the outcome with the episodes that ended, by slot."""
        return self.add(self.batch.step(actions, repeats), actions)

    def step_within_limits(
        self, actions: np.ndarray, repeats: np.ndarray
    ) -> tuple[Outcome, dict[int, Episode], list[int]]:
        """Like `step`, but truncate episodes at their `step_limit`, and return those slots too."""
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
        if "cells" in self.needs:
            poses, in_lava = self.batch.poses(), outcome.terminated & (outcome.rewards == 0)
            for slot in (outcome.steps * ~in_lava).nonzero()[0].tolist():
                self.walks[slot].append(poses[slot])
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        return outcome, {
            slot: self._finish(slot, outcome.terminated[slot], slot in cut) for slot in ended
        }

    def cut(self, slot: int) -> Episode:
        """End the slot's episode where it stands."""
        return self._finish(slot, terminated=False, is_cut=True)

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
        if "positions" in self.needs:
            positions = self.batch.positions(slot)
            fell = bool(terminated and positions[-1] < 1)
            episode = replace(episode, positions=positions, fell=fell)
        if "cells" in self.needs:
            episode = replace(episode, cells=np.array(self.walks.pop(slot)))
        episode = self.batch.judge(slot, episode)
        if self.recorder:
            return self.recorder.finish(slot, episode, bool(terminated), is_cut)
        return episode

    def play(
        self, policy: Policy, tasks: Sequence[Task], action_repeat: int, limit: int = sys.maxsize
    ) -> list[Episode]:
        """Play one episode of each task, and return them in that order.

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
                episodes[index] = self.cut(slot)
        return [episodes[index] for index in sorted(episodes)]
