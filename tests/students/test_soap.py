"""The SOAP kernels against a definition in NumPy, in double precision."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teachbench.students.ppo.optimiser import Adam
from teachbench.students.ppo.soap import Soap

RATE, MOST_NORM = 0.01, 0.5
SIDES = st.sampled_from([9, 15, 16, 17, 33, 65, 70])


class Definition:
    """For one matrix. A basis has its vectors as columns."""

    def __init__(self, shape):
        self.factors = [np.zeros((side, side)) for side in shape]
        self.bases = [np.eye(side) for side in shape]
        self.mean, self.square, self.count = np.zeros(shape), np.zeros(shape), 0

    def renew(self, axis):
        factor, basis = self.factors[axis], self.bases[axis]
        order = np.argsort(-np.diag(basis.T @ factor @ basis), kind="stable")
        self.square = self.square.take(order, axis)
        shifted = factor + 1e-5 * np.trace(factor) * np.eye(len(factor))
        self.bases[axis] = np.linalg.qr(shifted @ basis[:, order])[0]

    def change(self, gradient):
        gradient = gradient * min(1, MOST_NORM / (np.linalg.norm(gradient) + 1e-6))
        self.factors[0] = 0.99 * self.factors[0] + gradient @ gradient.T
        self.factors[1] = 0.99 * self.factors[1] + gradient.T @ gradient
        if self.count % 24 == 0:
            self.renew(0)
            self.renew(1)
        self.count += 1
        left, right = self.bases
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.99 * self.square + 0.01 * (left.T @ gradient @ right) ** 2
        mean = left.T @ self.mean @ right / (1 - 0.9**self.count)
        deviation = np.sqrt(self.square / (1 - 0.99**self.count))
        return -RATE * left @ (mean / (deviation + 1e-5)) @ right.T


def change(optimiser, gradient):
    weights = np.zeros(gradient.size, np.float32)
    optimiser.step(weights, gradient.astype(np.float32).ravel(), RATE)
    return weights.reshape(gradient.shape)


@settings(max_examples=25)
@given(SIDES, SIDES, st.sampled_from([1e-3, 1e-2, 10]), st.integers(0, 99))
def test_every_step_is_the_definitions(rows, columns, scale, seed):
    """The factors start at full rank, since a null space leaves the basis to rounding."""
    rng, shape = np.random.default_rng(seed), (rows, columns)
    ours, theirs = Soap(rows * columns, MOST_NORM, [(0, *shape)]), Definition(shape)
    theirs.factors = [np.diag(rng.permutation(side) + 1.0) / side**2 for side in shape]
    ours.factors[:] = np.concatenate([factor.ravel() for factor in theirs.factors])
    left, right = (np.eye(side) + rng.normal(size=(side, side)) / side**0.5 for side in shape)
    for _ in range(60):
        gradient = scale * left @ rng.normal(size=shape) @ right
        expected = theirs.change(gradient)
        error = np.linalg.norm(change(ours, gradient) - expected)
        assert error < 5e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("rank", [0, 1, 5])
def test_bases_stay_orthonormal_where_gradients_have_low_rank(rank):
    rng, soap = np.random.default_rng(0), Soap(40 * 20, MOST_NORM, [(0, 40, 20)])
    left = rng.normal(size=(40, rank)) * (np.arange(40) % 3 > 0)[:, None]  # Some inputs are dead.
    for _ in range(100):
        assert np.isfinite(change(soap, left @ rng.normal(size=(rank, 20)))).all()
    for basis in soap.bases[:1600].reshape(40, 40), soap.bases[1600:].reshape(20, 20):
        np.testing.assert_allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-5)


def test_thin_layers_and_other_weights_take_adams_steps():
    rng, size = np.random.default_rng(0), 5 + 30 * 8 + 12 * 12
    soap, adam = Soap(size, MOST_NORM, [(5, 30, 8), (245, 12, 12)]), Adam(size, MOST_NORM)
    adam.square_decay = 0.99
    for gradient in rng.normal(size=(30, size)):
        ours, adams = change(soap, gradient), change(adam, gradient)
        np.testing.assert_allclose(ours[:245], adams[:245], atol=1e-7)
        assert not np.allclose(ours[245:], adams[245:], atol=1e-4)
