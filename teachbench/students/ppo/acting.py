"""From observations to actions and values."""

from typing import Any, NamedTuple

import numpy as np

from teachbench.kernels.compiling import compiled, kernel
from teachbench.students.ppo.distributions import Distribution, choose, log_probability, prepare
from teachbench.students.ppo.layout import SLOTS_AT_ONCE, Network
from teachbench.students.ppo.passes import forward, target
from teachbench.students.ppo.preprocessing import Scaling, encode, standardise


class Agent(NamedTuple):
    """The parameters that turn observations into actions, without the hidden state."""

    planes: np.ndarray
    scaling: Scaling
    network: Network
    distribution: Distribution


class Decisions(NamedTuple):
    """The student's side of a rollout, in arrays of shape (decisions, slots, ...)."""

    clock: np.ndarray
    """Shape (1,): the number of decisions so far."""
    uniforms: np.ndarray
    """Uniform draws for sampling each action. With none, the likeliest is taken."""
    floats: np.ndarray
    """The observations, encoded but not standardised."""
    starts: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    sequence_length: int
    memories: np.ndarray
    """Each sequence's initial hidden state: (sequences, 2, slots, size)."""

    @classmethod
    def blank(
        cls, uniforms: np.ndarray, inputs: int, actions: int, sequence_length: int, memory: int
    ) -> Decisions:
        count, slots = shape = uniforms.shape[:2]
        return cls(
            clock=np.zeros(1, np.int64),
            uniforms=uniforms,
            floats=np.empty((*shape, inputs), np.float32),
            starts=np.zeros(shape, bool),
            actions=np.zeros((*shape, actions), np.float32),
            log_probs=np.zeros(shape, np.float32),
            values=np.zeros(shape, np.float32),
            sequence_length=sequence_length,
            memories=np.empty((-(-count // sequence_length), 2, slots, memory), np.float32),
        )


@compiled
def _forward_slots(
    network: Network,
    layers: Any,
    scaling: Scaling,
    floats: np.ndarray,
    starts: np.ndarray,
    memory: np.ndarray,
    first: int,
) -> int:
    """Run the network on as many slots from `first` as fit, and return their number."""
    end = min(first + SLOTS_AT_ONCE, len(floats))
    for slot in range(first, end):
        standardise(scaling, floats, slot, network.table, slot - first)
    forward(network, layers, starts[:, first:end], memory[:, first:end])
    return end - first


@kernel
def decide(
    agent: Agent,
    record: Decisions,
    with_critic: bool,
    memory: np.ndarray,
    headings: np.ndarray,
    observations: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Record the next decision in every slot, and put it in `actions`, within their bounds."""
    planes, scaling, network, distribution = agent
    t = record.clock[0]
    record.clock[0] += 1
    for slot in range(len(headings)):
        headings[slot] = -1 if record.starts[t, slot] else headings[slot]
    encode(planes, headings, observations, record.floats[t])
    if t % record.sequence_length == 0:
        kept, present = record.memories[t // record.sequence_length].flat, memory.flat
        for i in range(memory.size):
            kept[i] = present[i]
    prepare(distribution, network.weights)
    layers = network.layers[: len(network.layers) if with_critic else network.actor + 1]
    floats, starts = record.floats[t], record.starts[t : t + 1]
    for first in range(0, len(floats), SLOTS_AT_ONCE):
        count = _forward_slots(network, layers, scaling, floats, starts, memory, first)
        outputs = target(network.table, layers[network.actor], count)
        for i in range(count):
            slot = first + i
            action = record.actions[t, slot]
            choose(distribution, outputs, i, record.uniforms[t, slot], action)
            for j in range(len(action)):
                low, high, own = distribution.low[j], distribution.high[j], action[j]
                actions[slot, j] = low if own < low else high if own > high else own
            if with_critic:
                record.values[t, slot] = network.table[i, layers[-1].target]
                log_prob = log_probability(distribution, network.weights, outputs, i, action)
                record.log_probs[t, slot] = log_prob


@kernel
def estimate(
    network: Network,
    scaling: Scaling,
    floats: np.ndarray,
    starts: np.ndarray,
    memory: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `values` with the critic's, for `floats` of shape (time, sequences, inputs).

    `starts` is one row of False.
    """
    layers = network.layers
    for t in range(len(floats)):
        for first in range(0, floats.shape[1], SLOTS_AT_ONCE):
            count = _forward_slots(network, layers, scaling, floats[t], starts, memory, first)
            for i in range(count):
                values[t, first + i] = network.table[i, layers[-1].target]
