"""Adam on one vector of weights."""

import math

import torch
from torch import Tensor
from torch.optim.adam import adam

from teachbench.state import Stateful


class Adam(Stateful):
    """PyTorch's fused Adam. Its Optimizer class would add a second to each run's start-up."""

    state_fields = "max_grad_norm mean square count"

    def __init__(self, size: int, max_grad_norm: float) -> None:
        self.max_grad_norm = max_grad_norm
        self.mean, self.square, self.count = torch.zeros(size), torch.zeros(size), torch.zeros(())

    def step(self, weights: Tensor, gradient: Tensor, learning_rate: float) -> None:
        values = gradient.numpy()
        values *= min(1.0, self.max_grad_norm / (math.sqrt(values @ values) + 1e-6))
        adam(
            [weights],
            [gradient],
            [self.mean],
            [self.square],
            [],
            [self.count],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-5,
            maximize=False,
        )
