"""A Player's side of `stretch`: its arrays go in, and finished episodes come out."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from teachbench.environments.player import DISCOUNTS, Player, is_success
from teachbench.environments.recorder import Recorder
from teachbench.environments.stretch import (
    ENDING,
    Endings,
    Totals,
    Trajectories,
    play_stretch,
)
from teachbench.interfaces import Outcome, Routine, Stretch
from teachbench.tasks import Episode, Task


class CompiledPlay:
    """Plays a compiled batch, and starts these queued tasks in it where the batch has a starter.

    It holds for as long as tasks only leave the queue, from its front.
    """

    def __init__(self, player: Player, queued: deque[Task]) -> None:
        self.player, self.queued = player, queued
        batch = player.batch
        picks = np.zeros(batch.size, int)
        self.start = batch.starter([player.played(task) for task in queued], picks)
        room = len(queued) if self.start else 0
        firsts = np.empty((room, *batch.observations.shape[1:]), batch.observations.dtype)
        self.endings = Endings(np.zeros(room, ENDING), firsts, picks)

    def play(
        self, decide: Routine, stretch: Stretch, repeats: np.ndarray
    ) -> tuple[int, int, list[Episode], Outcome]:
        """Decide and step for as long as compiled code can. Every slot must have repeats.

        Returns the number of decisions; the steps and episodes before the last; and the outcome of
        the last, which is yet to be given to `Player.add`.
        """
        player, batch = self.player, self.player.batch
        longest = (player.recorder or Recorder).longest_stretch
        stretch = stretch._replace(rewards=stretch.rewards[:longest])
        sums = player.returns, player.discounted, player.lengths
        totals = Totals(*sums, player.first_observations, DISCOUNTS)
        kept, outcome = self._trajectories(len(stretch.rewards)), Outcome.zeros(batch.size)
        step = batch.stepper(stretch.actions, repeats, outcome)
        first = max(0, len(self.endings.records) - len(self.queued))
        routines = decide, step, self.start or step  # With no starter, none is called.
        count, steps, end = play_stretch(
            *routines,
            stretch,
            tuple(outcome),
            batch.observations,
            totals,
            kept,
            self.endings,
            first,
        )
        return count, steps, self._episodes(first, end, kept), outcome

    def _trajectories(self, decisions: int) -> Trajectories:
        recorder, observations = self.player.recorder, self.player.batch.observations
        if not recorder:
            none = observations[None][:0], np.zeros((0, 0)), np.zeros(0, int)
            return Trajectories(*none, observations[:0], np.zeros(0))
        recorder.make_room(decisions)
        room = len(self.endings.records) * (int(recorder.decisions.max()) + decisions + 1)
        finished = np.empty((room, observations.shape[1]), observations.dtype), np.empty(room)
        return Trajectories(recorder.observations, recorder.rewards, recorder.decisions, *finished)

    def _episodes(self, first: int, end: int, kept: Trajectories) -> list[Episode]:
        player, episodes, filled = self.player, [], 0
        records: Sequence[tuple] = self.endings.records[first:end].tolist()
        firsts = self.endings.first_observations[first:end]
        for record, seen in zip(records, firsts, strict=True):
            slot, length, decisions, total_reward, discounted_return, terminated = record
            task, player.tasks[slot] = player.tasks.pop(slot), self.queued.popleft()
            episode = Episode(
                task=task,
                total_reward=total_reward,
                length=length,
                success=is_success(total_reward, player.success_threshold, task),
                discounted_return=discounted_return,
                first_observation=seen.copy(),
            )
            episodes.append(episode)
            if player.recorder:
                rows = slice(filled, filled := filled + decisions + 1)
                observations, rewards = kept.finished_observations, kept.finished_rewards
                player.recorder.keep(episode, observations[rows], rewards[rows], terminated)
        return episodes
