"""The parts that let a stock Stable-Baselines3 algorithm train on a Loop."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.vec_env import VecEnv

from teachbench.interfaces import Loop
from teachbench.state import check_fields
from teachbench.tasks import draw_seed


class PrivateRandomness:
    """Private states for the global generators of Python, NumPy and torch, which SB3 uses."""

    def __init__(self, rng: np.random.Generator, device: torch.device) -> None:
        self.device, seed = device, draw_seed(rng)
        self.saved: list[Any] = [
            random.Random(seed).getstate(),
            np.random.RandomState(seed).get_state(),
            torch.Generator().manual_seed(seed).get_state(),
        ]
        if device.type != "cpu":
            self.saved.append(torch.Generator(device).manual_seed(seed).get_state())

    def _swap(self) -> None:
        present = [random.getstate(), np.random.get_state(), torch.get_rng_state()]  # noqa: NPY002
        random.setstate(self.saved[0])
        np.random.set_state(self.saved[1])  # noqa: NPY002
        torch.set_rng_state(self.saved[2])
        if self.device.type != "cpu":
            accelerator = torch.get_device_module(self.device)
            present.append(accelerator.get_rng_state(self.device))
            accelerator.set_rng_state(self.saved[3], self.device)
        self.saved = present

    @contextmanager
    def swapped(self) -> Iterator[None]:
        """Swap the private states in for a while. A nested call swaps the real ones back."""
        self._swap()
        try:
            yield
        finally:
            self._swap()


class BudgetSpent(Exception):
    """Ends SB3's `learn` in the middle of a rollout."""


class LoopEnv(VecEnv):
    """A Loop as a VecEnv. `loop` and `randomness` are set for each call of `learn`."""

    loop: Loop
    randomness: PrivateRandomness

    def __init__(
        self,
        size: int,
        observation_space: Space,
        action_space: Space,
        reward_scale: float,
        reward_floor: float | None,
    ) -> None:
        self.render_mode = None
        super().__init__(size, observation_space, action_space)
        self.reward_scale, self.reward_floor = reward_scale, reward_floor
        self.learnable = np.ones(size, bool)  # Of the latest step.

    def shape_rewards(self, rewards: np.ndarray) -> np.ndarray:
        return (self.reward_scale * np.clip(rewards, self.reward_floor, np.inf)).astype(np.float32)

    def reset(self) -> np.ndarray:
        """Return the present observations, since only the loop starts episodes."""
        return self.loop.observations.astype(np.float32)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        if self.loop.progress >= 1:
            raise BudgetSpent
        with self.randomness.swapped():  # Teachers and tests run in here.
            step = self.loop.step(self.actions)
        self.learnable = step.learnable
        ended = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{} for _ in ended]
        for slot in ended.nonzero()[0]:
            infos[slot]["terminal_observation"] = step.next_observations[slot].astype(np.float32)
            infos[slot]["TimeLimit.truncated"] = not step.terminated[slot]
        return self.reset(), self.shape_rewards(step.rewards), ended, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("a loop's slots are not separate environments")

    env_method = set_attr  # type: ignore[assignment]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Do nothing, since the loop's owner closes it."""


class LearnableRollouts(RolloutBuffer):
    """A rollout whose minibatches and advantages leave out the steps that are not learnable."""

    def __init__(self, *args: Any, source: LoopEnv, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.source = source
        self.learnable = np.zeros((self.buffer_size, self.n_envs), bool)

    def add(self, *args: Any, **kwargs: Any) -> None:
        self.learnable[self.pos] = self.source.learnable
        super().add(*args, **kwargs)

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        # As an ending that pays its own value, a masked step passes no advantage back.
        masked = ~self.learnable
        self.rewards[masked] = self.values[masked]
        self.episode_starts[1:][masked[:-1]] = True
        super().compute_returns_and_advantage(last_values, dones | masked[-1])

    def get(self, batch_size: int | None = None) -> Any:
        if not self.generator_ready:
            next(super().get(1))  # Its first minibatch flattens the arrays.
        rows = np.random.permutation(np.flatnonzero(self.learnable.T))  # noqa: NPY002
        batch_size = batch_size or len(rows)
        for start in range(0, len(rows), batch_size):
            yield self._get_samples(rows[start : start + batch_size])

    def has_enough(self) -> bool:
        return self.learnable.sum() > 1  # Advantages are standardised.


class LearnableReplay(ReplayBuffer):
    """A replay buffer of the learnable steps alone, so one column for all slots.

    Its arrays of zeros take up memory only as they are written.
    """

    _ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")

    def __init__(self, *args: Any, source: LoopEnv, n_envs: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.source = source

    def add(self, *columns: Any) -> None:
        for slot in self.source.learnable.nonzero()[0]:
            super().add(*(column[slot : slot + 1] for column in columns))

    def has_enough(self) -> bool:
        return self.size() > 0

    def contents(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name)[: self.size()] for name in self._ARRAYS}
        return arrays | {"pos": self.pos, "full": self.full}

    def refill(self, contents: dict[str, Any]) -> None:
        check_fields(type(self), contents, self.contents())
        self.pos, self.full = contents["pos"], contents["full"]
        for name in self._ARRAYS:
            getattr(self, name)[: self.size()] = contents[name]


def paced(algorithm: type, source: LoopEnv) -> type:
    """Subclass the algorithm to schedule by the loop's budget, and skip updates without data."""

    class Paced(algorithm):
        def _update_current_progress_remaining(self, *steps: int) -> None:
            self._current_progress_remaining = 1 - source.loop.progress

        def train(self, *args: Any, **kwargs: Any) -> None:
            if (getattr(self, "replay_buffer", None) or self.rollout_buffer).has_enough():
                super().train(*args, **kwargs)

    return Paced
