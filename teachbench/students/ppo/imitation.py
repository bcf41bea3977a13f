"""Imitation before and during PPO (Andres, Schäfer, Albrecht and Del Ser, 2023; arXiv 2304.09825).

The loss is the mean negative log-likelihood of the demonstrated actions.
"""

from collections.abc import Sequence

import numpy as np

from teachbench.kernels.compiling import kernel
from teachbench.state import Stateful
from teachbench.students.ppo.distributions import Distribution, log_probability, pass_back, prepare
from teachbench.students.ppo.layout import SEQUENCES_AT_ONCE, SLOTS_AT_ONCE, Layout, Network
from teachbench.students.ppo.optimiser import Adam
from teachbench.students.ppo.passes import backward, clear_deltas, forward, prepare_backward, target
from teachbench.students.ppo.preprocessing import Inputs, Scaling, standardise
from teachbench.students.ppo.rollout import Minibatch
from teachbench.tasks import Episode


@kernel
def find_imitation_gradient(
    network: Network,
    scaling: Scaling,
    distribution: Distribution,
    floats: np.ndarray,
    actions: np.ndarray,
    batch: Minibatch,
) -> None:
    """Write the loss's gradient to `network.gradient`. The layers end with the actor's."""
    table, deltas, actor = network.table, network.deltas, network.layers[network.actor]
    width = SEQUENCES_AT_ONCE if len(batch.places) > 1 else SLOTS_AT_ONCE
    prepare(distribution, network.weights)
    prepare_backward(network)
    for first in range(0, batch.places.shape[1], width):
        some = slice(first, first + width)
        places, starts, shares = batch.places[:, some], batch.starts[:, some], batch.shares[:, some]
        rows, count = places.size, places.shape[1]
        for i in range(rows):
            standardise(scaling, floats, places[i // count, i % count], table, i)
        forward(network, network.layers, starts, batch.memory[:, some])
        clear_deltas(network, rows)
        outputs, d_outputs = target(table, actor, rows), target(deltas, actor, rows)
        for i in range(rows):
            action = actions[places[i // count, i % count]]
            log_prob = log_probability(distribution, network.weights, outputs, i, action)
            delta = -np.float64(shares[i // count, i % count]), 0.0
            pass_back(
                distribution, outputs, i, action, log_prob, delta, d_outputs, network.gradient
            )
        backward(network, starts)


class Imitation(Stateful):
    """A fixed buffer of demonstrations, with an optimiser of its own."""

    state_fields = "floats actions lengths optimiser"
    transient = ("layout", "distribution", "before", "during", "batch_size", "rate", "scratch")

    def __init__(
        self,
        layout: Layout,
        distribution: Distribution,
        max_grad_norm: float,
        *,
        before: int,
        during: int,
        batch_size: int,
        rate: float,
    ) -> None:
        self.layout, self.distribution = layout, distribution
        self.before, self.during, self.batch_size, self.rate = before, during, batch_size, rate
        self.optimiser = Adam(layout.size, max_grad_norm)
        self.floats = self.actions = np.zeros((0, 0), np.float32)
        self.lengths = np.zeros(0, int)
        self.scratch = layout.network(1)

    def keep(self, episodes: Sequence[Episode], inputs: Inputs) -> None:
        floats, actions = [], []
        for each in episodes:
            assert each.observations is not None and each.actions is not None
            floats.append(inputs.floats(each.observations[:-1], np.full(1, -1)))
            actions.append(each.actions.reshape(len(each.actions), -1))
        self.floats, self.actions = np.vstack(floats), np.vstack(actions).astype(np.float32)
        self.lengths = np.array([len(each) for each in actions])

    def minibatch(self, rng: np.random.Generator) -> Minibatch:
        """Draw single decisions or, with memory, whole episodes with about as many in all."""
        if memory := self.layout.shape.memory:
            count = max(1, round(self.batch_size / self.lengths.mean()))
            chosen = rng.integers(len(self.lengths), size=count)
            firsts, lengths = (self.lengths.cumsum() - self.lengths)[chosen], self.lengths[chosen]
        else:
            firsts = rng.integers(len(self.floats), size=self.batch_size)
            lengths = np.ones(self.batch_size, int)
        # A shorter episode is padded with repeats of its last decision, which count for 0.
        times = np.arange(lengths.max())[:, None]
        places = firsts + np.minimum(times, lengths - 1)
        shares = ((times < lengths) / lengths.sum()).astype(np.float32)
        blank = np.zeros((2, len(firsts), memory), np.float32)
        return Minibatch(places, places == firsts, shares, np.zeros_like(shares), blank)

    def gradient(self, weights: np.ndarray, scaling: Scaling, batch: Minibatch) -> np.ndarray:
        if len(self.scratch.table) < SEQUENCES_AT_ONCE * len(batch.places):
            self.scratch = self.layout.network(len(batch.places))
        layers = self.scratch.layers[: self.scratch.actor + 1]
        actor = self.scratch._replace(weights=weights, layers=layers)
        find_imitation_gradient(actor, scaling, self.distribution, self.floats, self.actions, batch)
        # A guide acts without noise, so fitting the deviation would end all exploration.
        actor.gradient[: self.layout.shape.outputs] = 0
        return actor.gradient

    def train(
        self,
        weights: np.ndarray,
        scaling: Scaling,
        rng: np.random.Generator,
        steps: int,
        fade: float = 1.0,
    ) -> None:
        for _ in range(steps):
            gradient = self.gradient(weights, scaling, self.minibatch(rng))
            self.optimiser.step(weights, gradient, fade * self.rate)
