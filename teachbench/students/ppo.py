"""Proximal Policy Optimization (Schulman et al., 2017) over many environments."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box
from torch import nn

from teachbench.errors import require
from teachbench.interfaces import Loop, Policy
from teachbench.students.base import Student
from teachbench.students.normaliser import Normaliser
from teachbench.tasks import draw_seed


class Rollout(NamedTuple):
    """Arrays of shape (decisions, slots, ...)."""

    observations: np.ndarray
    actions: np.ndarray
    noise: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    next_observations: np.ndarray
    learnable: np.ndarray


def mlp(sizes: Sequence[int], last_gain: float, generator: torch.Generator) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
        gain = last_gain if index == len(sizes) else 2**0.5
        nn.init.orthogonal_(layer.weight, gain, generator)
        nn.init.zeros_(layer.bias)
        layers += [layer, nn.Tanh()]
    return nn.Sequential(*layers[:-1])


class PPO(Student):
    """A lean PPO with scheduled action noise, which holds each action for a few steps."""

    offers = ("critic",)

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        seed: int = 0,
        *,
        n_envs: int = 64,
        rollout_length: int = 64,
        action_repeat: int = 3,
        hidden: tuple[int, ...] = (128, 128),
        epochs: int = 5,
        batch_size: int = 512,
        learning_rate: float = 1e-3,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip: float = 0.2,
        max_grad_norm: float = 0.5,
        noise: tuple[float, float] = (0.55, 0.2),
        reward_scale: float = 0.1,
        reward_floor: float = -30.0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        require(isinstance(action_space, Box), "ppo needs continuous actions")
        self.n_envs, self.rollout_length, self.action_repeat = n_envs, rollout_length, action_repeat
        self.hidden, self.epochs, self.batch_size = hidden, epochs, batch_size
        self.learning_rate, self.max_grad_norm = learning_rate, max_grad_norm
        self.gamma, self.gae_lambda, self.clip = gamma, gae_lambda, clip
        self.noise, self.reward_scale, self.reward_floor = noise, reward_scale, reward_floor
        self.std = noise[0]
        self.reset()

    def reset(self) -> None:
        generator = torch.Generator().manual_seed(draw_seed(self.rng))
        (inputs,), (outputs,) = self.observation_space.shape, self.action_space.shape
        self.networks = nn.ModuleDict(
            {
                "actor": mlp([inputs, *self.hidden, outputs], 0.01, generator),
                "critic": mlp([inputs, *self.hidden, 1], 1.0, generator),
            }
        )
        self.optimiser = torch.optim.Adam(self.networks.parameters(), eps=1e-5, fused=True)
        self.normaliser = Normaliser(inputs)

    def learn(self, loop: Loop) -> None:
        self.std = self.noise[0] + (self.noise[1] - self.noise[0]) * loop.progress
        self.optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - loop.progress)
        rollout = self._collect(loop)
        self._update(rollout, *self._advantages(rollout))
        # Only now, so that acting and learning saw the same inputs.
        self.normaliser.update(np.concatenate(rollout.observations))

    def _forward(self, network: str, observations: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self.networks[network](torch.from_numpy(self.normaliser(observations))).numpy()

    def _collect(self, loop: Loop) -> Rollout:
        rows: list[tuple[np.ndarray, ...]] = []
        while len(rows) < self.rollout_length and loop.progress < 1:
            observations = loop.observations.copy()
            means = self._forward("actor", observations)
            noise = self.rng.standard_normal(means.shape, np.float32)
            actions = means + self.std * noise
            rows.append((observations, actions, noise, *loop.step(actions)))
        return Rollout(*map(np.array, zip(*rows, strict=True)))

    def _advantages(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        values = self._forward("critic", rollout.observations)[..., 0]
        following = np.roll(values, -1, axis=0)
        cut = rollout.truncated.copy()
        cut[-1] = True
        following[cut] = self._forward("critic", rollout.next_observations[cut])[..., 0]
        rewards = self.reward_scale * np.maximum(rollout.rewards, self.reward_floor)
        advantages = rewards + self.gamma * following * ~rollout.terminated - values
        carry = self.gamma * self.gae_lambda * ~(rollout.terminated | rollout.truncated)
        for t in reversed(range(len(values) - 1)):
            advantages[t] += carry[t] * advantages[t + 1]
        return advantages, advantages + values

    def _update(self, rollout: Rollout, advantages: np.ndarray, returns: np.ndarray) -> None:
        log_density = -0.5 * (rollout.noise**2).sum(axis=-1)
        inputs = self.normaliser(rollout.observations)
        data = [
            torch.as_tensor(array[rollout.learnable], dtype=torch.float32)
            for array in (inputs, rollout.actions, log_density, advantages, returns)
        ]
        for _ in range(self.epochs):
            for rows in torch.from_numpy(self.rng.permutation(len(data[0]))).split(self.batch_size):
                inputs_, actions, old, advantage, target = (array[rows] for array in data)
                advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
                new = -0.5 * (((actions - self.networks["actor"](inputs_)) / self.std) ** 2).sum(-1)
                ratio = (new - old).exp()
                clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
                gain = torch.minimum(ratio * advantage, clipped * advantage).mean()
                error = (self.networks["critic"](inputs_)[:, 0] - target).square().mean()
                self.optimiser.zero_grad()
                (0.5 * error - gain).backward()
                nn.utils.clip_grad_norm_(self.networks.parameters(), self.max_grad_norm)
                self.optimiser.step()

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
            means = self._forward("actor", observations)
            if explore:
                return means + self.std * rng.standard_normal(means.shape, np.float32)
            return means

        return act

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return self._forward("critic", observations)[:, 0] / self.reward_scale

    def get_policy(self) -> dict[str, np.ndarray]:
        weights = {name: item.numpy().copy() for name, item in self.networks.state_dict().items()}
        return weights | {"mean": self.normaliser.mean, "variance": self.normaliser.variance}

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        names = self.networks.state_dict()
        self.networks.load_state_dict({name: torch.tensor(arrays[name]) for name in names})
        self.normaliser.mean, self.normaliser.variance = arrays["mean"], arrays["variance"]
