"""PPO's loss, and two ways to its gradient: PyTorch's autograd, and by hand."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from teachbench.students.ppo.distributions import Distribution
from teachbench.students.ppo.gradients import ActorCritic as NumpyActorCritic
from teachbench.students.ppo.network import ActorCritic, flatten
from teachbench.students.ppo.rollout import Minibatch


@dataclass(frozen=True)
class Objective:
    distribution: Distribution
    clip: float
    value_clip: float | None
    value_weight: float
    entropy_weight: float

    def loss(self, model: ActorCritic, batch: Minibatch[Tensor]) -> Tensor:
        """Equation 9 of the paper, negated."""
        outputs, values = model(batch.inputs, batch.starts, batch.memory)
        policy = self.distribution.in_torch(outputs, model.log_std)
        ratio = (policy.log_prob(batch.actions) - batch.log_probs).exp()
        clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
        gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages)
        error = (values - batch.returns).square()
        if self.value_clip is not None:
            near = values.clamp(batch.values - self.value_clip, batch.values + self.value_clip)
            error = torch.maximum(error, (near - batch.returns).square())
        losses = self.value_weight * error - gain - self.entropy_weight * policy.entropy()
        return losses @ batch.shares

    def backpropagate(self, model: NumpyActorCritic, batch: Minibatch[np.ndarray]) -> None:
        """Leave the gradient of `loss` in the model."""
        features, _ = model.features(batch.inputs, batch.starts, batch.memory)
        outputs, values = model.actor.forward(features), model.values(features)
        log_probs, backward = self.distribution.assess(outputs, model.log_std, batch.actions)
        ratio = np.exp(log_probs - batch.log_probs)
        unclipped = (ratio - 1) * np.sign(batch.advantages) <= self.clip
        output_slope, model.log_std_gradient[:] = backward(
            -ratio * batch.advantages * unclipped * batch.shares,
            -self.entropy_weight * batch.shares,
        )
        error = values - batch.returns
        if self.value_clip is not None:
            near = values.clip(batch.values - self.value_clip, batch.values + self.value_clip)
            error *= np.abs(error) >= np.abs(near - batch.returns)
        model.backward(output_slope, 2 * self.value_weight * error * batch.shares)


class Autograd:
    """A copy of the network on a device, for finding gradients there."""

    def __init__(self, model: ActorCritic, device: torch.device) -> None:
        self.model = deepcopy(model).to(device)
        self.weights, self.gradient = flatten(self.model)

    def __call__(
        self, objective: Objective, weights: Tensor, batch: Minibatch[np.ndarray]
    ) -> Tensor:
        self.weights.copy_(weights)
        self.gradient.zero_()
        tensors = (torch.as_tensor(array, device=self.weights.device) for array in batch)
        objective.loss(self.model, Minibatch(*tensors)).backward()
        return self.gradient
