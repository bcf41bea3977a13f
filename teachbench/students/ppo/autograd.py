"""PPO's loss in PyTorch. It defines the kernels' gradient, and computes it on other devices."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributions
from torch.nn.functional import pad

from teachbench.students.ppo.layout import Shape
from teachbench.students.ppo.network import ActorCritic, flatten
from teachbench.students.ppo.objective import Objective
from teachbench.students.ppo.preprocessing import Scaling
from teachbench.students.ppo.rollout import Experience, Minibatch


class Autograd:
    """The network on a device."""

    def __init__(self, shape: Shape, is_discrete: bool, device: torch.device) -> None:
        self.model, self.is_discrete = ActorCritic(shape).to(device), is_discrete
        self.weights, self.gradient = flatten(self.model)
        self.choices = shape.choices or (shape.outputs,)

    def _tensors(self, *arrays: Any) -> list[Tensor]:
        return [torch.as_tensor(array, device=self.weights.device) for array in arrays]

    def assess(
        self, scaling: Scaling, experience: Experience, batch: Minibatch
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-probabilities of the minibatch's actions, the entropies and the values."""
        places = batch.places.ravel()
        floats, (actions,) = experience.floats[places], self._tensors(experience.actions[places])
        policy, values = self.respond(scaling, floats, batch.starts, batch.memory.copy())
        return policy.log_prob(actions).sum(dim=1), policy.entropy().sum(dim=1), values

    def respond(
        self, scaling: Scaling, floats: np.ndarray, starts: np.ndarray, memory: np.ndarray
    ) -> tuple[Any, Tensor]:
        """Run the network. Return the action distribution and the value of each row.

        On the CPU, `memory` is updated in place.
        """
        mean, factor, observed, *sequences = self._tensors(*scaling[:2], floats, starts, memory)
        inputs = ((observed - mean) * factor).clamp(-scaling.limit, scaling.limit)
        outputs, values = self.model(inputs, *sequences)
        # A divergence is left for `check_finite` to name.
        if not self.is_discrete:
            spread = self.model.log_std.exp()
            return distributions.Normal(outputs, spread, validate_args=False), values
        most = max(self.choices)
        parts = [
            pad(part, (0, most - part.shape[1]), value=-math.inf)
            for part in outputs.split(list(self.choices), dim=1)
        ]
        return distributions.Categorical(logits=torch.stack(parts, 1), validate_args=False), values

    def loss(
        self, scaling: Scaling, objective: Objective, experience: Experience, batch: Minibatch
    ) -> Tensor:
        """Return the loss: equation 9 of the paper, negated."""
        log_probs, entropy, values = self.assess(scaling, experience, batch)
        old = experience.log_probs, experience.values, experience.returns
        old_log_probs, old_values, returns = self._tensors(*(x[batch.places.ravel()] for x in old))
        advantages, shares = self._tensors(batch.advantages.ravel(), batch.shares.ravel())
        ratio = (log_probs - old_log_probs).exp()
        clipped = ratio.clamp(1 - objective.clip, 1 + objective.clip)
        gain = torch.minimum(ratio * advantages, clipped * advantages)
        near = values.clamp(old_values - objective.value_clip, old_values + objective.value_clip)
        error = torch.maximum((values - returns).square(), (near - returns).square())
        return (objective.value_weight * error - gain - objective.entropy_weight * entropy) @ shares

    def __call__(self, weights: np.ndarray, *problem: Any) -> np.ndarray:
        """Return the gradient of `loss(*problem)` at these weights."""
        self.weights.copy_(torch.from_numpy(weights))
        self.gradient.zero_()
        self.loss(*problem).backward()
        return self.gradient.cpu().numpy()
