"""EnvPool as a vector environment of Stable-Baselines3 and SBX."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv


class PoolVecEnv(VecEnv):
    """EnvPool would spend the step after an episode on the reset, so this resets at once."""

    def __init__(self, pool: Any) -> None:
        self.pool = pool
        # The bounds that EnvPool declares leave out negative observations.
        observations = Box(-np.inf, np.inf, pool.observation_space.shape)
        super().__init__(len(pool), observations, pool.action_space)

    def reset(self) -> np.ndarray:
        return self.pool.reset()[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.pool.send(actions)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, _ = self.pool.recv()
        dones = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = dones.nonzero()[0]
        for slot in ended:
            infos[slot]["terminal_observation"] = observations[slot].copy()
            infos[slot]["TimeLimit.truncated"] = not terminated[slot]
        if len(ended):
            observations[ended] = self.pool.reset(ended)[0]
        return observations, rewards, dones, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.pool, attr_name) for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.pool.close()

    def set_attr(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("a pool's environments are out of Python's reach")

    env_method = set_attr
