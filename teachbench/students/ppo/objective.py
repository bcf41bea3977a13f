"""The gradient of PPO's loss, as a kernel. `autograd.loss` is its definition."""

from typing import NamedTuple

import numpy as np

from teachbench.kernels.compiling import inlined, kernel
from teachbench.kernels.elementary import exp
from teachbench.students.ppo.distributions import Distribution, log_probability, pass_back, prepare
from teachbench.students.ppo.layout import SEQUENCES_AT_ONCE, SLOTS_AT_ONCE, Network
from teachbench.students.ppo.passes import backward, clear_deltas, forward, prepare_backward, target
from teachbench.students.ppo.preprocessing import Scaling, standardise
from teachbench.students.ppo.rollout import Experience, Minibatch


class Objective(NamedTuple):
    clip: float
    value_clip: float
    """Infinite for none."""
    value_weight: float
    entropy_weight: float


@inlined
def _surrogate_gradient(clip: float, log_ratio: float, advantage: float) -> float:
    """Return the clipped surrogate's derivative with respect to the log-probability."""
    ratio = exp(log_ratio)
    return 0.0 if (ratio - 1) * np.sign(advantage) > clip else ratio * advantage


@inlined
def _value_gradient(clip: float, value: float, old_value: float, wanted: float) -> float:
    error, near = np.float64(value) - wanted, min(max(value, old_value - clip), old_value + clip)
    return 0.0 if abs(error) < abs(near - wanted) else 2 * error


@kernel
def find_gradient(
    network: Network,
    scaling: Scaling,
    distribution: Distribution,
    objective: Objective,
    experience: Experience,
    batch: Minibatch,
) -> None:
    """Write the loss's gradient to `network.gradient`. It overwrites `batch.memory`."""
    weights, gradient, value_clip = network.weights, network.gradient, objective.value_clip
    table, deltas = network.table, network.deltas
    actor, critic = network.layers[network.actor], network.layers[-1]
    width = SEQUENCES_AT_ONCE if len(batch.places) > 1 else SLOTS_AT_ONCE
    prepare(distribution, weights)
    prepare_backward(network)
    for first in range(0, batch.places.shape[1], width):
        some = slice(first, first + width)
        places, starts = batch.places[:, some], batch.starts[:, some]
        times, count = places.shape
        for t in range(times):
            for s in range(count):
                standardise(scaling, experience.floats, places[t, s], table, t * count + s)
        forward(network, network.layers, starts, batch.memory[:, some])

        clear_deltas(network, places.size)
        outputs, d_outputs = target(table, actor, places.size), target(deltas, actor, places.size)
        for t in range(times):
            for s in range(count):
                i, place, share = t * count + s, places[t, s], batch.shares[t, first + s]
                action, advantage = experience.actions[place], batch.advantages[t, first + s]
                log_prob = log_probability(distribution, weights, outputs, i, action)
                log_ratio = log_prob - experience.log_probs[place]
                d_log_prob = -share * _surrogate_gradient(objective.clip, log_ratio, advantage)
                delta = d_log_prob, -share * objective.entropy_weight
                pass_back(distribution, outputs, i, action, log_prob, delta, d_outputs, gradient)
                value, old_value = table[i, critic.target], experience.values[place]
                error = _value_gradient(value_clip, value, old_value, experience.returns[place])
                deltas[i, critic.target] = share * objective.value_weight * error
        backward(network, starts)
