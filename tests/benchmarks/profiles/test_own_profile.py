import json

import gymnasium as gym
import numpy as np
import pytest

import teachbench as tb
from teachbench.benchmarks.profiles.own import gym_profile
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run

SPACE = tb.BoxSpace({"length": (0.2, 1.5)})


def set_length(env, task):
    env.unwrapped.length = env.unwrapped.l = task["length"]


def declare(name="CartPole-v1", **changes):
    fields = {
        "make_env": lambda: gym.make(name),
        "apply_task": set_length,
        "space": SPACE,
        "test_tasks": [0.3, [1.0], {"length": 2.0}],
        "steps": 16_000,
        "return_range": (0, 100),
        "success_threshold": 95,
        "max_steps": 100,
    }
    return gym_profile(**fields | changes)


def cartpole():
    return declare()


def test_a_declared_profile_is_learned(tmp_path):
    folder = Run(configure(cartpole, "alp-gmm", evaluations=1)).execute(tmp_path)
    assert json.loads((folder / "result.json").read_text())["mean_return"] > 80


def test_test_tasks_are_fixed_and_may_leave_the_box():
    tasks = declare().test_tasks()
    assert [(task["length"], task.seed) for task in tasks] == [(0.3, 0), (1.0, 1), (2.0, 2)]


def test_validation_tasks_take_the_tests_place_with_seeds_of_their_own():
    def validated():
        return declare(validation_tasks=[0.4, 1.1])

    config = configure(validated, "random", settings={"profile.validation": True})
    tasks = config.make_profile().test_tasks()
    assert [(task["length"], task.seed) for task in tasks] == [(0.4, 3), (1.1, 4)]
    with pytest.raises(tb.InputError, match="cartpole has no validation tasks"):
        configure(cartpole, "random", settings={"profile.validation": True})
    with pytest.raises(tb.InputError, match="in both test_tasks and validation_tasks"):
        declare(validation_tasks=[tb.Task([1.0], seed=1)])


def test_continuous_actions_span_the_environments_own():
    profile, env = declare("Pendulum-v1"), gym.make("Pendulum-v1")
    batch, task = profile.make_batch(1, None), profile.test_tasks()[0]
    batch.start([0], [task])
    outcome = batch.step(np.array([[0.5]], np.float32), np.array([500]))
    set_length(env, task)
    env.reset(seed=task.seed)
    steps = [env.step(np.ones(1, np.float32)) for _ in range(100)]
    assert (profile.actions, outcome.steps[0], outcome.truncated[0]) == ("continuous", 100, True)
    assert outcome.rewards[0] == pytest.approx(sum(step[1] for step in steps))
    assert np.array_equal(batch.observations[0], steps[-1][0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_restored_state_continues_identically(name):
    profile = declare(name)
    used, fresh = profile.make_batch(3, None), profile.make_batch(3, None)
    used.action_space.seed(0)
    used.start([0, 2], profile.test_tasks()[1:])
    for step in range(4):
        actions = np.array([used.action_space.sample() for _ in range(3)])
        if step == 3:
            fresh.set_state(used.get_state())
            fresh.step(actions, np.array([1, 0, 2]))
        used.step(actions, np.array([1, 0, 2]))
    assert np.array_equal(used.observations, fresh.observations)


def test_an_environment_that_does_not_replay_draws_a_warning():
    rng = np.random.default_rng(0)
    profile = declare(apply_task=lambda env, task: setattr(env.unwrapped, "length", rng.random()))
    batch = profile.make_batch(1, None)
    batch.start([0], profile.test_tasks()[:1])
    batch.step(np.zeros(1, int), np.ones(1, int))
    with pytest.warns(UserWarning, match="does not resume exactly"):
        batch.set_state(batch.get_state())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"make_env": "CartPole-v1"}, "make_env is a function"),
        ({"make_env": lambda: None}, "must return a Gymnasium"),
        ({"test_tasks": []}, "empty"),
        ({"test_tasks": [[1, 2]]}, "1 finite numbers"),
        ({"return_range": (1, 0)}, "must rise"),
        ({"space": {"length": (0, 1)}}, "BoxSpace"),
    ],
)
def test_mistakes_are_one_line(changes, message):
    with pytest.raises(tb.InputError, match=message):
        declare(**changes)
