"""Keeping whole episodes, so that a critic can appraise them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from teachbench.interfaces import Outcome, Trajectory
from teachbench.state import Stateful
from teachbench.tasks import Episode, Estimates

Appraise = Callable[[Sequence[Trajectory]], list[Estimates]]


class Recorder(Stateful):
    """Each slot's episode so far, and the finished ones that await the critic."""

    state_fields = "observations rewards decisions waiting waiting_decisions"

    def __init__(self, observations: np.ndarray) -> None:
        slots = len(observations)
        self.observations = np.zeros_like(observations)[:, None]
        self.rewards = np.zeros((slots, 1))  # A reward lies beside the observation it led to.
        self.decisions = np.zeros(slots, int)
        self.waiting: list[tuple[Episode, np.ndarray, np.ndarray, bool]] = []
        self.waiting_decisions = 0

    def start(self, slots: list[int], observations: np.ndarray) -> None:
        self.decisions[slots] = 0
        self.observations[slots, 0] = observations[slots]

    def make_room(self, decisions: int) -> None:
        while self.decisions.max() + decisions >= self.rewards.shape[1]:
            self.observations = np.hstack([self.observations, np.zeros_like(self.observations)])
            self.rewards = np.hstack([self.rewards, np.zeros_like(self.rewards)])

    def add(self, outcome: Outcome, observations: np.ndarray) -> None:
        self.make_room(1)
        moved = outcome.steps.nonzero()[0]
        self.decisions[moved] += 1
        places = moved, self.decisions[moved]
        self.observations[places] = observations[moved]
        self.rewards[places] = outcome.rewards[moved]

    def finish(self, slot: int, episode: Episode, terminated: bool) -> None:
        end = int(self.decisions[slot]) + 1
        seen, rewards = self.observations[slot, :end].copy(), self.rewards[slot, 1:end].copy()
        self.waiting.append((episode, seen, rewards, terminated))
        self.waiting_decisions += len(rewards)

    def release(self, appraise: Appraise) -> dict[Episode, Episode]:
        """Each waiting episode, and the same with its estimates."""
        waiting, self.waiting, self.waiting_decisions = self.waiting, [], 0
        estimates = appraise([Trajectory(*entry[1:]) for entry in waiting]) if waiting else []
        return {
            episode: replace(episode, estimates=each)
            for (episode, *_), each in zip(waiting, estimates, strict=True)
        }
