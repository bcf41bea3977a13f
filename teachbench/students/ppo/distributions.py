"""The policy's distribution over actions, given row `i` of the actor's outputs.

It is Gaussian, or for discrete actions a softmax. A discrete action is one float.
"""

import math
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, flatdim

from teachbench.kernels.compiling import compiled, inlined, kernel
from teachbench.kernels.elementary import exp, exp_lanes, log, normal
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH

_LOG_ROOT_TWO_PI = 0.9189385332046727


class Distribution(NamedTuple):
    is_discrete: bool
    low: np.ndarray
    high: np.ndarray
    scratch: np.ndarray
    """One row: a Gaussian's 1 / deviation, or a softmax's unnormalised probabilities."""

    @classmethod
    def over(cls, space: Box | Discrete | MultiDiscrete) -> Distribution:
        """Make the distribution over an action space. Only `eager` can use a MultiDiscrete one."""
        if isinstance(space, Box):
            low, high = np.array([space.low, space.high], float)
        else:
            high = np.array(space.n if isinstance(space, Discrete) else space.nvec, ndmin=1) - 1.0
            low = 0 * high
        scratch = np.zeros((1, math.ceil(flatdim(space) / WIDTH) * WIDTH), np.float32)
        return cls(not isinstance(space, Box), low, high, scratch)

    @property
    def uniforms(self) -> int:
        """How many draws a sample takes."""
        return len(self.low) * (1 if self.is_discrete else 2)


@kernel
def set_deviation(log_std: np.ndarray, deviation: float) -> None:
    for j in range(len(log_std)):
        log_std[j] = log(deviation)


@compiled
def prepare(distribution: Distribution, log_std: np.ndarray) -> None:
    """Cache 1 / deviation. Call it before the functions below, once the weights have changed."""
    for j in range(len(distribution.low)):
        distribution.scratch[0, j] = exp(-np.float64(log_std[j]))


@inlined
def _likeliest(logits: np.ndarray, i: int) -> int:
    best = 0
    for j in range(1, logits.shape[1]):
        best = j if logits[i, j] > logits[i, best] else best
    return best


@inlined
def _exp_logits(exps: np.ndarray, logits: np.ndarray, i: int, shift: float) -> float:
    """Set `exps` to exp(logit − shift), and return their sum."""
    for j in range(0, logits.shape[1], WIDTH):
        store(exps, 0, j, exp_lanes(load(logits, i, j) - shift))
    total = 0.0
    for j in range(logits.shape[1]):
        total += exps[0, j]
    return total


@inlined
def choose(
    distribution: Distribution,
    outputs: np.ndarray,
    i: int,
    uniforms: np.ndarray,
    action: np.ndarray,
) -> None:
    """Write a sampled action or, given no uniform draws, the likeliest."""
    scratch = distribution.scratch
    if distribution.is_discrete:
        choice = _likeliest(outputs, i)
        if len(uniforms):
            left, choice = uniforms[0] * _exp_logits(scratch, outputs, i, outputs[i, choice]), 0
            for j in range(outputs.shape[1] - 1):
                left -= scratch[0, j]
                choice += left >= 0
        action[0] = choice
        return
    for j in range(len(action)):
        noise = normal(uniforms[2 * j], uniforms[2 * j + 1]) if len(uniforms) else 0.0
        action[j] = outputs[i, j] + noise / scratch[0, j]


@inlined
def log_probability(
    distribution: Distribution, log_std: np.ndarray, outputs: np.ndarray, i: int, action: np.ndarray
) -> float:
    scratch = distribution.scratch
    if distribution.is_discrete:
        peak = outputs[i, _likeliest(outputs, i)]
        return outputs[i, int(action[0])] - peak - log(_exp_logits(scratch, outputs, i, peak))
    total = 0.0
    for j in range(len(action)):
        noise = (action[j] - outputs[i, j]) * scratch[0, j]
        total -= 0.5 * noise * noise + log_std[j] + _LOG_ROOT_TWO_PI
    return total


@inlined
def pass_back(
    distribution: Distribution,
    outputs: np.ndarray,
    i: int,
    action: np.ndarray,
    log_prob: float,
    deltas: tuple[float, float],
    d_outputs: np.ndarray,
    d_log_std: np.ndarray,
) -> None:
    """Backpropagate the gradients of (log-probability, entropy) to `outputs` and `log_std`."""
    scratch, (d_log_prob, d_entropy) = distribution.scratch, deltas
    if distribution.is_discrete:
        choice = int(action[0])
        _exp_logits(scratch, outputs, i, outputs[i, choice] - log_prob)  # Now probabilities.
        mean_logit = 0.0
        for j in range(outputs.shape[1]):
            mean_logit += scratch[0, j] * outputs[i, j]
        for j in range(outputs.shape[1]):
            surprise = mean_logit - outputs[i, j]
            d_outputs[i, j] = scratch[0, j] * (surprise * d_entropy - d_log_prob)
        d_outputs[i, choice] += d_log_prob
        return
    for j in range(len(action)):
        noise = (action[j] - outputs[i, j]) * scratch[0, j]
        d_outputs[i, j] = noise * scratch[0, j] * d_log_prob
        d_log_std[j] += (noise * noise - 1) * d_log_prob + d_entropy
