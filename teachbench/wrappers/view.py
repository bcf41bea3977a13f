"""An environment as a user's learner sees it."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Tuple, flatten, flatten_space, unflatten
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward

from teachbench.environments.gym_spaces import is_numeric
from teachbench.environments.resetting import layers_of
from teachbench.errors import require


class View:
    """Converts between a learner's observations and a teacher's rows, which are flat arrays."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        require(
            is_numeric(observation_space) and action_space.shape is not None,
            "a learner's observations and actions must be numbers: take out any text, as "
            "MiniGrid's ImgObsWrapper does, and make the actions one array",
        )
        self.space, self.action_space = observation_space, action_space
        self.has_parts = isinstance(observation_space, Dict | Tuple)
        self.row_space: Any = flatten_space(self.space) if self.has_parts else self.space

    def row(self, observation: Any) -> np.ndarray:
        return np.array(flatten(self.space, observation) if self.has_parts else observation)

    def blank(self, slots: int) -> np.ndarray:
        return np.zeros((slots, *self.row_space.shape), self.row_space.dtype)

    def batch(self, rows: Sequence[np.ndarray] | np.ndarray) -> Any:
        """Turn rows into observations, batched as a vector environment would."""
        if not self.has_parts:
            return np.array(rows, self.row_space.dtype)
        parts = [unflatten(self.space, row) for row in rows]
        room: Any = create_empty_array(self.space, len(parts))
        return concatenate(self.space, parts, room)

    def observed(self, observation: Any) -> Any:
        """Normalise a single environment's observation as the learner's are."""
        return observation

    def rewarded(self, rewards: np.ndarray) -> np.ndarray:
        """Scale a single environment's rewards as the learner's are."""
        return rewards

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        """Convert values from the learner's scale of rewards to a single environment's."""
        return values


class VectorView(View):
    """A view that applies a Gymnasium vector environment's normalisers, without updating them."""

    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        super().__init__(envs.single_observation_space, envs.single_action_space)
        self.batched_space, self.layers = envs.observation_space, list(layers_of(envs))[::-1]

    def rows(self, observations: Any) -> np.ndarray:
        if not self.has_parts:
            return np.asarray(observations)
        return np.array([self.row(each) for each in iterate(self.batched_space, observations)])

    def observed(self, observation: Any) -> Any:
        for layer in self.layers:
            if isinstance(layer, NormalizeObservation):
                moments = layer.obs_rms
                observation = (observation - moments.mean) / np.sqrt(moments.var + layer.epsilon)
        return observation

    def _deviation(self) -> float:
        scalers = (layer for layer in self.layers if isinstance(layer, NormalizeReward))
        return float(np.prod([np.sqrt(each.return_rms.var + each.epsilon) for each in scalers]))

    def rewarded(self, rewards: np.ndarray) -> np.ndarray:
        return rewards / self._deviation()

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        return values * self._deviation()
