"""CLUTR (Azad et al., 2023; arXiv 2210.10243)."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from torch import nn
from torch.distributions import Beta, Independent

from teachbench.declare import Count, Smoke, configurable
from teachbench.tasks import Task
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.regret import vae
from teachbench.teachers.common.regret.adversary import PAPER_ROUNDS
from teachbench.teachers.common.regret.designable import BinnedBox, Designable, designable
from teachbench.teachers.common.regret.designer import NOISE, Designer
from teachbench.teachers.paired import Paired

_UNITS = 10
# Shortens the VAE's training in runs with a tiny budget.
_LEAST_STEPS_PER_ITERATION = 100


@configurable
class Clutr(Paired):
    """PAIRED whose designer picks a point in the latent space of a frozen VAE of levels.

    Args:
        vae_iterations: Steps of the VAE's training, at most one for every 100 steps of the budget.
    """

    presets: ClassVar = {
        "paper": PAPER_ROUNDS | {"vae_iterations": 1_000_000},
        "laptop": {"entropy": 0.05},
    }

    vae_iterations: Annotated[Count, Smoke(10)] = 2000

    def _make_designer(self, size: str, seed: int, **learning: Any) -> Designer:
        medium = designable(self.space)
        return LatentDesigner(medium, vae.SHAPES[size], self._iterations, seed, **learning)

    def _iterations(self) -> int:
        affordable = services_of(self).budget // _LEAST_STEPS_PER_ITERATION
        return max(1, min(self.vae_iterations, affordable))


class _Network(nn.Module):
    def __init__(self, latent: int) -> None:
        super().__init__()
        self.core = nn.Linear(NOISE, _UNITS)
        self.actor, self.critic = nn.Linear(_UNITS, 2 * latent), nn.Linear(_UNITS, 1)

    def forward(self, noise: torch.Tensor) -> tuple[Independent, torch.Tensor]:
        features = self.core(noise)
        alpha, beta = (1 + nn.functional.softplus(self.actor(features))).chunk(2, dim=-1)
        return Independent(Beta(alpha, beta), 1), self.critic(features)[..., 0]


class LatentDesigner(Designer):
    """A one-step policy. Its VAE is trained, or read, when the first levels are wanted."""

    transient = ("medium", "language", "shape", "iterations", "vae")

    def __init__(
        self,
        medium: Designable,
        shape: vae.Shape,
        iterations: Callable[[], int],
        seed: int,
        **learning: Any,
    ) -> None:
        super().__init__(lambda: _Network(shape.latent), seed, **learning)
        self.medium, self.shape, self.iterations = medium, shape, iterations
        has_walls = not isinstance(medium, BinnedBox)
        self.language = vae.Language(medium.design_cells, medium.design_length, has_walls)
        self.vae: vae.LevelVae | None = None

    def propose(self, count: int) -> list[Task]:
        if self.vae is None:
            self.vae = vae.trained_vae(self.language, self.shape, self.iterations())
        noise = self.rng.random((count, 1, NOISE), np.float32)
        with torch.no_grad():
            beta = self.network(torch.from_numpy(noise))[0].base_dist
        shares = self.rng.beta(beta.concentration1.numpy(), beta.concentration0.numpy())
        shares = shares.clip(1e-6, 1 - 1e-6).astype(np.float32)
        self.rollout = [noise, shares]
        rows = self.vae.decode(torch.from_numpy(vae.LATENT_BOUND * (2 * shares[:, 0] - 1)))
        return [self.medium.design(self.language.complete(row, self.rng), self.rng) for row in rows]
