"""The student of the `prompts` profiles: a small transformer, fine-tuned by GRPO."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, cast

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiDiscrete
from torch import Tensor

from teachbench.declare import Count, NonNegative, Positive, Range, configurable
from teachbench.errors import require
from teachbench.interfaces import GroupLoop, Groups, Loop, Policy
from teachbench.students.base import Slots, Student, check_finite
from teachbench.students.grpo.transformer import Transformer

BASE_MODEL = Path(__file__).with_name("base.npz")
"""The warmed-up weights, which scripts/warm_up_transformer.py writes."""


def last_places(contexts: np.ndarray) -> Tensor:
    """Return the place of each context's last token that is not padding."""
    return torch.from_numpy(contexts.shape[1] - 1 - (contexts[:, ::-1] > 0).argmax(axis=1))


def advantages_of(rewards: np.ndarray) -> np.ndarray:
    """Standardise each row, which is a group."""
    centred = rewards - rewards.mean(axis=1, keepdims=True)
    return centred / (rewards.std(axis=1, ddof=1, keepdims=True) + 1e-4)


@configurable
class GRPO(Student):
    """Answers each prompt several times, and moves toward the better answers of each group.

    Args:
        n_envs: The answers generated at once. An update waits until the teacher has kept as many.
        group_size: The answers to each prompt.
        learning_rate: Adam's step size.
        kl_coef: The weight of the divergence from the base model.
    """

    actions = ("discrete",)
    _plays_groups = True
    state_fields = "network optimiser"
    transient = ("base", "base_inputs", "latest")

    n_envs: Slots = 256
    group_size: Annotated[Count, Range(2)] = 8
    learning_rate: Positive = 3e-3
    kl_coef: NonNegative = 0.4

    def __post_init__(self) -> None:
        contexts, actions = self.observation_space, self.action_space
        fits = isinstance(contexts, MultiDiscrete) and isinstance(actions, Discrete)
        require(fits, "the grpo student fits only the prompts profiles")
        require(
            self.n_envs % self.group_size == 0,
            f"student setting n_envs must be a multiple of group_size, which is {self.group_size}",
        )
        with torch.random.fork_rng(devices=[]):  # The first weights are overwritten.
            self.network = Transformer(contexts.nvec[0], len(contexts.nvec), actions.n)
        self.latest: dict[str, float] = {}
        self.reset()

    def reset(self) -> None:
        """Return to the base model."""
        with np.load(BASE_MODEL) as weights:
            self.set_policy(weights)
        self.base = deepcopy(self.network).requires_grad_(False)
        self.base_inputs = self.base.inputs()
        self.optimiser = torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)

    def learn(self, loop: Loop) -> None:
        """Take one step on fresh answers, so the paper's ratio is 1 and its clipping never acts."""
        write, losses = self.policy(self.rng, explore=True), []
        kept = tokens = 0
        while kept < self.n_envs and loop.progress < 1:  # Rejected groups are replaced.
            groups = cast(GroupLoop, loop).generate(write, self.group_size)
            is_mixed = np.ptp(groups.rewards, axis=1) > 0
            self.latest = {"mixed_groups": float(is_mixed.mean())}
            is_kept = groups.is_kept.repeat(self.group_size)
            kept, tokens = kept + is_kept.sum(), tokens + groups.is_written[:, is_kept].sum()
            if (is_useful := is_kept & is_mixed.repeat(self.group_size)).any():
                losses.append(self._loss(groups, is_useful))
        if losses:
            check_finite(losses)
            self.optimiser.zero_grad()
            (torch.stack(losses).sum() / tokens).backward()
            self.optimiser.step()

    def _loss(self, groups: Groups, is_useful: np.ndarray) -> Tensor:
        """Return the sum over the tokens of these slots."""
        steps, slots = (groups.is_written & is_useful).nonzero()
        contexts = groups.contexts[steps, slots]
        given = torch.from_numpy(contexts), last_places(contexts)
        log_chances = self.network(*given, self.network.inputs()).log_softmax(dim=1)
        log_base = self.base(*given, self.base_inputs).log_softmax(dim=1)
        chosen = log_chances[np.arange(len(slots)), groups.actions[steps, slots]]
        advantages = torch.from_numpy(advantages_of(groups.rewards).ravel()[slots]).float()
        kl = (log_chances.exp() * (log_chances - log_base)).sum(dim=1)
        self.latest["kl_from_base"] = kl.mean().item()
        return (self.kl_coef * kl - advantages * chosen).sum()

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        with torch.no_grad():
            inputs = self.network.inputs()

        @torch.no_grad()
        def write(contexts: np.ndarray, starts: np.ndarray) -> np.ndarray:
            logits = self.network(torch.tensor(contexts), last_places(contexts), inputs).numpy()
            return (logits + rng.gumbel(size=logits.shape) if explore else logits).argmax(axis=1)

        return write

    def diagnostics(self) -> dict[str, float]:
        return self.latest

    def budget_use(self) -> str | None:
        return None

    def get_policy(self) -> dict[str, np.ndarray]:
        return {name: each.numpy().copy() for name, each in self.network.state_dict().items()}

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.network.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})
