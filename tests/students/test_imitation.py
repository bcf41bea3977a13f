"""The gradient of imitation, held to PyTorch's."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from teachbench import Episode, InputError, Task
from teachbench.students.ppo.autograd import Autograd
from teachbench.students.ppo.student import PPO

SEEN = Box(-1, 1, (5,))


def demonstration(length, space, rng):
    observations = rng.normal(size=(length + 1, *SEEN.shape)).astype(np.float32)
    is_discrete = isinstance(space, Discrete)
    actions = rng.integers(space.n, size=length) if is_discrete else rng.random((length, 2))
    played = {"observations": observations, "actions": actions}
    return Episode(task=Task(0), total_reward=0, length=length, **played)


def pupil(space, **settings):
    settings = {"hidden": (8,), "shared": (6,), "imitation_before": 0, **settings}
    student, rng = PPO(SEEN, space, imitate="solver", **settings), np.random.default_rng(0)
    student.study([demonstration(length, space, rng) for length in (1, 4, 9)])
    return student


@pytest.mark.parametrize("space", [Discrete(3), Box(-1, 1, (2,))], ids=["discrete", "box"])
@pytest.mark.parametrize("memory", [{}, {"memory": 4}, {"memory": 4, "cell": "mingru"}], ids=str)
def test_the_loss_is_the_mean_negative_log_likelihood(space, memory):
    student = pupil(space, **memory)
    imitation, scaling, rng = student._imitation, student._scaling(), np.random.default_rng(1)
    student.weights += rng.normal(scale=0.2, size=len(student.weights))
    imitation.gradient(
        student.weights, scaling, imitation.minibatch(rng)
    )  # It must leave no trace.
    found = imitation.gradient(student.weights, scaling, batch := imitation.minibatch(rng))

    model = Autograd(student.layout.shape, isinstance(space, Discrete), torch.device("cpu"))
    model.weights.copy_(torch.from_numpy(student.weights))
    places, counted = batch.places.ravel(), batch.shares.ravel() > 0
    policy, _ = model.respond(scaling, imitation.floats[places], batch.starts, batch.memory.copy())
    log_probs = policy.log_prob(torch.from_numpy(imitation.actions[places])).sum(dim=1)
    (-log_probs[counted].mean()).backward()
    expected = model.gradient.numpy()
    student.layout.named(expected)["log_std"][:] = 0
    assert np.abs(expected).max() > 0.01
    assert found == pytest.approx(expected, abs=1e-5)


def test_with_memory_a_batch_holds_whole_episodes():
    batch = pupil(Discrete(3), memory=4)._imitation.minibatch(np.random.default_rng(0))
    columns = zip(batch.places.T, batch.shares.T, strict=True)
    held = {tuple(places[shares > 0]) for places, shares in columns}
    assert held == {(0,), (1, 2, 3, 4), tuple(range(5, 14))}


def test_the_critics_own_layers_and_the_noise_stay_as_they_were():
    space = Box(-1, 1, (2,))
    before, after = (pupil(space, imitation_before=steps).get_policy() for steps in (0, 3))
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
    assert changed == {"encoder", "actor"}


def test_a_files_subgoals_cannot_be_corrupted():
    with pytest.raises(InputError, match="subgoal_accuracy is for the solver alone"):
        PPO(SEEN, Discrete(3), subgoals="some.csv", subgoal_accuracy=0.5)
