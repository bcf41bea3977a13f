"""Passing a Collector's arrays to the kernel `play_segment`, and reading its episodes back."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from teachbench.interfaces import Outcome, Routine, Segment
from teachbench.rollout.collector import DISCOUNTS, Collector, is_success
from teachbench.rollout.recorder import Recorder
from teachbench.rollout.segment import (
    ENDING,
    Endings,
    Totals,
    Trajectories,
    play_segment,
)
from teachbench.tasks import Episode, Task


class CompiledPlay:
    """Plays a compiled batch, and starts these queued tasks in it where the batch has a starter.

    It is valid for as long as tasks only leave the queue, from its front.
    """

    def __init__(self, collector: Collector, queued: deque[Task]) -> None:
        self.collector, self.queued = collector, queued
        batch = collector.batch
        picks = np.zeros(batch.size, int)
        self.start = batch.starter([collector.played(task) for task in queued], picks)
        room = len(queued) if self.start else 0
        firsts = np.empty((room, *batch.observations.shape[1:]), batch.observations.dtype)
        self.endings = Endings(np.zeros(room, ENDING), firsts, picks)

    def play(
        self, decide: Routine, segment: Segment, repeats: np.ndarray
    ) -> tuple[int, int, list[Episode], Outcome]:
        """Decide and step for as long as compiled code can. Every slot must have repeats.

        Returns the number of decisions; the steps and episodes before the last; and the outcome of
        the last, which is yet to be given to `Collector.add`.
        """
        collector, batch = self.collector, self.collector.batch
        longest = (collector.recorder or Recorder).longest_segment
        segment = segment._replace(rewards=segment.rewards[:longest])
        sums = collector.returns, collector.discounted, collector.lengths
        totals = Totals(*sums, collector.first_observations, DISCOUNTS)
        kept, outcome = self._trajectories(len(segment.rewards)), Outcome.zeros(batch.size)
        step = batch.stepper(segment.actions, repeats, outcome)
        first = max(0, len(self.endings.records) - len(self.queued))
        routines = decide, step, self.start or step  # With no starter, none is called.
        count, steps, end = play_segment(
            *routines,
            segment,
            tuple(outcome),
            batch.observations,
            totals,
            kept,
            self.endings,
            first,
        )
        return count, steps, self._episodes(first, end, kept), outcome

    def _trajectories(self, decisions: int) -> Trajectories:
        recorder, observations = self.collector.recorder, self.collector.batch.observations
        if not recorder:
            none = observations[None][:0], np.zeros((0, 0)), np.zeros(0, int)
            return Trajectories(*none, observations[:0], np.zeros(0))
        recorder.make_room(decisions)
        room = len(self.endings.records) * (int(recorder.decisions.max()) + decisions + 1)
        finished = np.empty((room, observations.shape[1]), observations.dtype), np.empty(room)
        return Trajectories(recorder.observations, recorder.rewards, recorder.decisions, *finished)

    def _episodes(self, first: int, end: int, kept: Trajectories) -> list[Episode]:
        collector, episodes, filled = self.collector, [], 0
        records: Sequence[tuple] = self.endings.records[first:end].tolist()
        firsts = self.endings.first_observations[first:end]
        for record, seen in zip(records, firsts, strict=True):
            slot, length, decisions, total_reward, discounted_return, terminated = record
            task, collector.tasks[slot] = collector.tasks.pop(slot), self.queued.popleft()
            episode = Episode(
                task=task,
                total_reward=total_reward,
                length=length,
                success=is_success(total_reward, collector.success_threshold, task),
                discounted_return=discounted_return,
                first_observation=seen.copy(),
            )
            episodes.append(episode)
            if collector.recorder:
                rows = slice(filled, filled := filled + decisions + 1)
                observations, rewards = kept.finished_observations, kept.finished_rewards
                collector.recorder.keep(episode, observations[rows], rewards[rows], terminated)
        return episodes
