"""Acting in PyTorch, for networks that have no kernels: with convolutions, or several choices.

The methods stand in for the kernels of `acting`, and take the same arguments.
"""

import numpy as np
import torch
from scipy.special import ndtri

from teachbench.students.ppo.acting import Agent, Decisions
from teachbench.students.ppo.autograd import Autograd
from teachbench.students.ppo.layout import Network, Shape
from teachbench.students.ppo.preprocessing import Scaling, encode
from teachbench.students.ppo.rollout import Experience, Minibatch

_LEAST_DRAW = 1e-12


class Eager:
    def __init__(self, shape: Shape, is_discrete: bool) -> None:
        self.autograd = Autograd(shape, is_discrete, torch.device("cpu"))

    def _with(self, network: Network) -> Autograd:
        self.autograd.weights.copy_(torch.from_numpy(network.weights))
        return self.autograd

    @torch.no_grad()
    def decide(
        self,
        agent: Agent,
        record: Decisions,
        with_critic: bool,
        memory: np.ndarray,
        headings: np.ndarray,
        observations: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        planes, scaling, network, distribution = agent
        t = record.clock[0]
        record.clock[0] += 1
        headings[record.starts[t]] = -1
        encode(planes, headings, observations, record.floats[t])
        if t % record.sequence_length == 0:
            record.memories[t // record.sequence_length] = memory
        starts = record.starts[t : t + 1]
        policy, values = self._with(network).respond(scaling, record.floats[t], starts, memory)
        draws = record.uniforms[t, :, : len(distribution.low)]
        if not draws.size:
            chosen = policy.mode.numpy()
        elif distribution.is_discrete:
            below = policy.probs.cumsum(dim=2).numpy() <= draws[..., None]
            chosen = np.minimum(below.sum(axis=2), distribution.high)
        else:
            chosen = policy.mean.numpy() + policy.stddev.numpy() * ndtri(draws.clip(_LEAST_DRAW))
        record.actions[t], record.values[t] = chosen, values.numpy()
        record.log_probs[t] = policy.log_prob(torch.from_numpy(record.actions[t])).sum(1).numpy()
        actions[:] = record.actions[t].clip(distribution.low, distribution.high)

    @torch.no_grad()
    def estimate(
        self,
        network: Network,
        scaling: Scaling,
        floats: np.ndarray,
        starts: np.ndarray,
        memory: np.ndarray,
        values: np.ndarray,
    ) -> None:
        rows, starts = floats.reshape(values.size, -1), starts.repeat(len(floats), axis=0)
        _, estimates = self._with(network).respond(scaling, rows, starts, memory)
        values[:] = estimates.view(values.shape).numpy()

    @torch.no_grad()
    def assess(
        self, network: Network, scaling: Scaling, experience: Experience, batch: Minibatch
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the minibatch's log-probabilities, mean entropy and values."""
        log_probs, entropies, values = self._with(network).assess(scaling, experience, batch)
        return log_probs.numpy(), float(entropies.mean()), values.numpy()
