"""Setter-Solver (Racanière et al., 2020): generate tasks of every feasibility."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from teachbench.declare import Count, Limit, Share, Smoke, configurable
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.box import BoxTeacher
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.numerics.flow import Dense, Flow

_LEARNING_RATE = 3e-4
_MARGIN = 1e-4


@configurable
class SetterSolver(BoxTeacher):
    """A judge predicts success, and a setter learns to hit the chance that it is asked for.

    Args:
        period: Episodes between Adam steps, one for each network.
        noise: The upper bound of the validity loss's one-sided noise, as a share of each range.
        hidden_size: The width of the setter's networks.
    """

    requires = ("box", "success_threshold")
    presets: ClassVar = {"teachdeeprl": {"period": 100, "noise": 0.01, "hidden_size": 128}}
    state_fields = "dims setter judge judge_optimiser setter_optimiser drawn records"

    period: Annotated[Count, Limit(10**8), Smoke(20)] = 50
    noise: Share = 0.1
    hidden_size: Annotated[Count, Limit(4096)] = 64

    def __post_init__(self) -> None:
        self.dims = self.count_free_dims()
        self.setter = Flow(self.dims, self.hidden_size, self.rng)
        self.judge = nn.Sequential(
            *(Dense(1, self.dims, 64, self.rng), nn.ReLU()),
            *(Dense(1, 64, 64, self.rng), nn.ReLU()),
            Dense(1, 64, 1, self.rng),
        )
        self.judge_optimiser, self.setter_optimiser = (
            torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)
            for network in (self.judge, self.setter)
        )
        self.drawn: list[Task] = []
        self.records: list[tuple[np.ndarray, float, bool]] = []

    def sample(self) -> Task:
        if not self.drawn:  # The setter is fixed for a period, so draw all its tasks at once.
            count = self._spaced(self.period)
            latents = self.rng.standard_normal((count, self.dims))
            asked = self.rng.uniform(1e-8, 1, count)
            with torch.no_grad():
                units, _ = self.setter(torch.from_numpy(latents), torch.from_numpy(asked))
            self.drawn = list(
                map(self.unit_task, units.numpy(), map(Request, asked.tolist()), strict=True)
            )
        return self.drawn.pop()

    def update(self, episode: Episode) -> None:
        params, _ = self.read(episode)
        if isinstance(tag := episode.task.tag, Request):
            success = succeeded(episode, self.knowledge)
            self.records.append((self.to_unit(params), tag.feasibility, success))
        if len(self.records) >= self._spaced(self.period):
            columns = zip(*self.records, strict=True)
            units, feasibility, solved = (torch.from_numpy(np.array(each)) for each in columns)
            with torch.enable_grad():  # Episodes may end while a student has it turned off.
                loss = binary_cross_entropy_with_logits(self._logits(units), solved.double())
                _descend(self.judge_optimiser, loss)
                _descend(self.setter_optimiser, self._setter_loss(units, feasibility, solved))
            self.drawn, self.records = [], []

    def _logits(self, units: Tensor) -> Tensor:
        return self.judge(units[None]).flatten()

    def _setter_loss(self, units: Tensor, feasibility: Tensor, solved: Tensor) -> Tensor:
        noise = torch.from_numpy(self.rng.uniform(0, self.noise, units.shape))
        nearby = (units + noise).clamp(_MARGIN, 1 - _MARGIN)[solved]
        with torch.no_grad():
            latents, _ = self.setter.invert(units, feasibility)
        remade, log_density = self.setter(latents, feasibility)
        loss = ((self._logits(remade) - feasibility.logit()) ** 2).mean()  # Feasibility.
        loss += log_density.mean()  # Coverage.
        if solved.any():
            loss -= self.setter.invert(nearby, feasibility[solved])[1].mean()  # Validity.
        return loss


@record("setter request")
@dataclass(frozen=True)
class Request:
    """A task's tag: the chance of success that the setter was asked for."""

    feasibility: float


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
