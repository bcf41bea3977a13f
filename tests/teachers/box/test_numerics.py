"""The fast and the hand-derived parts, each against a plain way to the same answer."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch.distributions import MultivariateNormal, kl_divergence

from teachbench.teachers.alp_gmm import ProgressHistory
from teachbench.teachers.currot import sliced_displacement
from teachbench.teachers.numerics.flow import Flow
from teachbench.teachers.numerics.gaussian import Gaussian
from teachbench.teachers.numerics.kernel_regression import ReturnModel
from teachbench.teachers.numerics.perceptron import Perceptron


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dims", [3, 12])
def test_progress_is_measured_against_the_nearest_of_all_earlier_tasks(rng, dims):
    tasks, returns, history = rng.random((4500, dims)), rng.random(4500), ProgressHistory(dims)
    windows = zip(np.split(tasks, 30), np.split(returns, 30), strict=True)
    measured = np.concatenate([history.measure(*window) for window in windows])
    nearest = [((tasks[:i] - tasks[i]) ** 2).sum(axis=1).argmin() for i in range(6, 4500)]
    np.testing.assert_array_equal(measured, [0] * 6 + list(abs(returns[6:] - returns[nearest])))


def test_gaussian_derivatives_match_autograd(rng):
    own, other = (
        Gaussian(rng.normal(size=3), np.tril(rng.uniform(0.5, 2, (3, 3)))) for _ in range(2)
    )
    points, weights, change = rng.normal(size=(5, 3)), rng.normal(size=5), rng.normal(size=9)

    def normal(gaussian, shift):
        lower = torch.zeros(3, 3).double().index_put(tuple(torch.tril_indices(3, 3)), shift[3:])
        root = torch.tensor(gaussian.root)
        root = (root + lower).tril(-1) + (root.diag() * lower.diag().exp()).diag()
        return MultivariateNormal(torch.tensor(gaussian.mean) + shift[:3], scale_tril=root)

    zero, functional = torch.zeros(9).double(), torch.autograd.functional
    fixed, target, shift = normal(own, zero), normal(other, zero), torch.tensor(change)
    scores = functional.jacobian(lambda at: normal(own, at).log_prob(torch.tensor(points)), zero)
    slope = functional.jacobian(lambda at: kl_divergence(normal(own, at), target), zero)
    fisher = functional.hessian(lambda at: kl_divergence(fixed, normal(own, at)), zero)
    np.testing.assert_allclose(own.score(points, weights), weights @ scores.numpy())
    np.testing.assert_allclose(own.divergence_gradient(other), slope)
    np.testing.assert_allclose(own.fisher_product(change), fisher @ shift)
    expected = kl_divergence(normal(own, shift), target).item()
    assert own.shifted(change).divergence(other) == pytest.approx(expected)


@pytest.mark.parametrize("leak", [0.0, 0.1])
def test_a_perceptron_step_matches_autograd_and_rmsprop(rng, leak):
    network, inputs = Perceptron((3, 8, 8, 2), leak, rng), rng.normal(size=(5, 3))
    arrays = network.weights + [block[-1] for block in network._by_layer(network.parameters)]
    given, *tensors = (torch.tensor(each).double().requires_grad_() for each in [inputs, *arrays])
    layer = given
    for weight, bias in zip(tensors[:3], tensors[3:], strict=True):
        output = layer @ weight + bias
        layer = torch.nn.functional.leaky_relu(output, leak)
    (output**2).sum().backward()

    layers = network.forward(inputs)
    np.testing.assert_allclose(network.backward(layers, 2 * layers[-1])[0], given.grad, atol=1e-5)
    network.descend(layers, 2 * layers[-1])
    for array, tensor in zip(arrays, tensors, strict=True):
        step = 1e-3 * tensor.grad / (0.9 + 0.1 * tensor.grad**2).sqrt()
        np.testing.assert_allclose(array, tensor.detach() - step, atol=1e-6)


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_the_flow_inverts_and_knows_its_density(rng, dims):
    flow, latent = Flow(dims, 8, rng), torch.tensor(rng.normal(size=(1, dims)))
    asked = torch.tensor([0.3]).double()
    with torch.no_grad():
        assert flow(latent, asked)[0].numpy() == pytest.approx(latent.sigmoid().numpy(), abs=1e-5)
        for parameter in flow.parameters():
            parameter += torch.tensor(rng.normal(0, 0.1, parameter.shape))
        unit, log_density = flow(latent, asked)
        recovered, same_density = flow.invert(unit, asked)
    jacobian = torch.autograd.functional.jacobian(lambda z: flow(z, asked)[0], latent)[0, :, 0]
    expected = torch.distributions.Normal(0, 1).log_prob(latent).sum() - jacobian.slogdet()[1]
    np.testing.assert_allclose(recovered, latent, atol=1e-6)
    np.testing.assert_allclose([log_density.item(), same_density.item()], expected, atol=1e-5)


@pytest.mark.parametrize(("dims", "length_scale"), [(2, 0.2), (2, 0.02), (12, 0.1)])
def test_the_return_model_is_kernel_regression_near_results_and_far(rng, dims, length_scale):
    results, points = rng.random((400, dims + 1)), rng.uniform(-0.5, 1.5, (2000, dims))
    logs = -((points[:, None] - results[:, :-1]) ** 2).sum(axis=2) / (2 * length_scale**2)
    predicted = ReturnModel(results, length_scale).predict(points)
    np.testing.assert_allclose(predicted, softmax(logs, axis=1) @ results[:, -1], atol=1e-4)


def test_sliced_displacement_recovers_a_translation(rng):
    points = rng.random((50, 2))
    moves = sliced_displacement(points, rng.permutation(points) + np.array([3, 0]), rng)
    np.testing.assert_allclose(moves, np.tile([3, 0], (50, 1)), atol=0.6)
