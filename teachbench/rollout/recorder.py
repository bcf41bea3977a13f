"""Keeping whole episodes, for a critic to evaluate or for a teacher to read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space

from teachbench.capabilities import OBSERVATIONS
from teachbench.interfaces import CutTrajectory, Outcome, Trajectory
from teachbench.state import Stateful
from teachbench.tasks import Episode, Estimates

EstimateValues = Callable[[Sequence[Trajectory]], list[Estimates]]

# A recurrent critic evaluates dozens of episodes for the price of one, so they wait for about a
# rollout's worth: this many decisions for each slot.
_DECISIONS_PER_CRITIC_CALL = 64
_MOST_CATEGORICAL_COLUMNS = 1024


def _trajectory(
    observations: np.ndarray, rewards: np.ndarray, terminated: bool, is_cut: bool = False
) -> Trajectory:
    """Make the trajectory of a waiting episode. Checkpoints up to 0.2.0 have no `is_cut`."""
    return (CutTrajectory if is_cut else Trajectory)(observations, rewards, terminated)


class Recorder(Stateful):
    """Each slot's episode so far, and the finished ones that await the critic."""

    state_fields = "observations rewards decisions waiting waiting_decisions"
    longest_segment = 64
    """The most decisions that compiled code may make at once. It fills the arrays itself."""

    def __init__(self, observations: np.ndarray) -> None:
        slots = len(observations)
        self.observations = np.zeros_like(observations)[:, None]
        self.rewards = np.zeros((slots, 1))  # A reward lies beside the observation it led to.
        self.decisions = np.zeros(slots, int)
        self.waiting: list[tuple[Episode, np.ndarray, np.ndarray, bool, bool]] = []
        self.waiting_decisions = 0

    def start(self, slots: list[int], observations: np.ndarray) -> None:
        self.decisions[slots] = 0
        self.observations[slots, 0] = observations[slots]

    def make_room(self, decisions: int) -> None:
        while self.decisions.max() + decisions >= self.rewards.shape[1]:
            self.observations = np.hstack([self.observations, np.zeros_like(self.observations)])
            self.rewards = np.hstack([self.rewards, np.zeros_like(self.rewards)])

    def add(self, outcome: Outcome, observations: np.ndarray, actions: np.ndarray) -> None:
        self.make_room(1)
        moved = outcome.steps.nonzero()[0]
        self.decisions[moved] += 1
        places = moved, self.decisions[moved]
        self.observations[places] = observations[moved]
        self.rewards[places] = outcome.rewards[moved]

    def finish(
        self, slot: int, episode: Episode, terminated: bool, is_cut: bool = False
    ) -> Episode:
        end = int(self.decisions[slot]) + 1
        seen, rewards = self.observations[slot, :end], self.rewards[slot, :end]
        return self.keep(episode, seen, rewards, terminated, is_cut)

    def keep(
        self,
        episode: Episode,
        observations: np.ndarray,
        rewards: np.ndarray,
        terminated: bool,
        is_cut: bool = False,
    ) -> Episode:
        """Let a finished episode wait for the critic. The first observation's reward is dropped."""
        self.waiting.append((episode, observations.copy(), rewards[1:].copy(), terminated, is_cut))
        self.waiting_decisions += len(rewards) - 1
        return episode

    def due(self, estimate: EstimateValues) -> list[Episode]:
        """Return the waiting episodes with their estimates if there are enough, or else none."""
        if self.waiting_decisions < _DECISIONS_PER_CRITIC_CALL * len(self.decisions):
            return []
        return list(self.release(estimate).values())

    def release(self, estimate: EstimateValues) -> dict[Episode, Episode]:
        """Empty the waiting list, and map each of its episodes to a copy with estimates."""
        waiting, self.waiting, self.waiting_decisions = self.waiting, [], 0
        estimates = estimate([_trajectory(*entry[1:]) for entry in waiting]) if waiting else []
        return {
            episode: replace(episode, estimates=each)
            for (episode, *_), each in zip(waiting, estimates, strict=True)
        }


class ObservationRecorder(Recorder):
    """Gives each episode its own observations, at the speed of compiled play."""

    state_fields = "is_appraised"

    def __init__(self, observations: np.ndarray, is_appraised: bool) -> None:
        super().__init__(observations)
        self.is_appraised = is_appraised

    def keep(self, episode: Episode, observations: np.ndarray, *rest: Any) -> Episode:
        vars(episode)["observations"] = observations.copy()  # Quicker than `replace`.
        return super().keep(episode, observations, *rest) if self.is_appraised else episode


class TrajectoryRecorder(Recorder):
    """Keeps the actions too, and gives each episode its own observations and actions."""

    state_fields = "actions is_appraised"
    longest_segment = 1  # Compiled code keeps no actions, which spares all other runs the cost.

    def __init__(self, observations: np.ndarray, action_space: Space, is_appraised: bool) -> None:
        super().__init__(observations)
        shape = len(observations), 1, *(action_space.shape or ())
        self.actions, self.is_appraised = np.zeros(shape, action_space.dtype), is_appraised

    def make_room(self, decisions: int) -> None:
        super().make_room(decisions)
        while self.actions.shape[1] < self.rewards.shape[1]:
            self.actions = np.hstack([self.actions, np.zeros_like(self.actions)])

    def add(self, outcome: Outcome, observations: np.ndarray, actions: np.ndarray) -> None:
        super().add(outcome, observations, actions)
        moved = outcome.steps.nonzero()[0]
        taken = actions.reshape(self.actions[:, 0].shape)
        self.actions[moved, self.decisions[moved]] = taken[moved]

    def finish(
        self, slot: int, episode: Episode, terminated: bool, is_cut: bool = False
    ) -> Episode:
        end = int(self.decisions[slot]) + 1
        seen, taken = self.observations[slot, :end].copy(), self.actions[slot, 1:end].copy()
        episode = replace(episode, observations=seen, actions=taken)
        return super().finish(slot, episode, terminated, is_cut) if self.is_appraised else episode


def is_categorical(observation: np.ndarray) -> bool:
    """Say whether it is a vector of whole numbers, and too short to be a picture."""
    is_whole = observation.dtype.kind in "biu"
    return is_whole and observation.ndim == 1 and len(observation) <= _MOST_CATEGORICAL_COLUMNS


def make_recorder(
    observations: np.ndarray, action_space: Space, needs: Collection[str]
) -> Recorder | None:
    """Make the recorder that "values", "trajectories" and "observations" need, if any."""
    if "trajectories" in needs:
        return TrajectoryRecorder(observations, action_space, "values" in needs)
    if OBSERVATIONS in needs and is_categorical(observations[0]):
        return ObservationRecorder(observations, "values" in needs)
    return Recorder(observations) if "values" in needs else None
