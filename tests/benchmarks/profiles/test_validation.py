"""Validation tasks and a control's tasks are like the test's, and never the test's own."""

from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import teachbench as tb
from teachbench.benchmarks.training.configure import configure, resolve_profile
from teachbench.names import PROFILES
from teachbench.tasks import params_key

VALIDATION = {"profile.validation": "true"}


@cache
def tasks_of(name, validation):
    return resolve_profile(name, {"validation": validation})[1].test_tasks()


def contents(tasks):
    return {params_key(task.params) for task in tasks}


def check_alike(first, second):
    """In their families and, where tasks are vectors, in every parameter."""
    assert {task.tag for task in first} == {task.tag for task in second}
    if np.ndim(first[0].params) == 1:
        ours, theirs = (np.array([task.params for task in tasks]) for tasks in (first, second))
        reach = np.abs(ours).max(axis=0)
        for column, other, size in zip(ours.T, theirs.T, reach, strict=True):
            assert stats.wasserstein_distance(column, other) <= 0.12 * size


@pytest.mark.parametrize("name", PROFILES.entries)
def test_validation_tasks_are_fixed_and_share_nothing_with_the_test(name):
    test, validation = tasks_of(name, False), tasks_of(name, True)
    assert validation == tasks_of.__wrapped__(name, True)
    assert contents(test).isdisjoint(contents(validation))
    assert {task.seed for task in test}.isdisjoint(task.seed for task in validation)
    check_alike(test, validation)


@pytest.mark.parametrize("name", [name for name in PROFILES.entries if "maze" not in name])
def test_a_controls_tasks_are_fresh_draws_like_the_test(name):
    draw, rng = resolve_profile(name, {})[1].control_tasks, np.random.default_rng(5)
    drawn = [draw(rng) for _ in range(200)]
    assert len(contents(drawn)) == len({task.seed for task in drawn}) == 200
    assert contents(drawn).isdisjoint(contents(tasks_of(name, False) + tasks_of(name, True)))
    check_alike(tasks_of(name, False), drawn)


@pytest.mark.parametrize("name", PROFILES.entries)
def test_validation_renames_a_run_only_when_it_is_set(name):
    plain = configure(name, "random")
    assert configure(name, "random", settings={"profile.validation": "false"}) == plain
    assert configure(name, "random", settings=VALIDATION).name != plain.name


def test_further_parameters_are_drawn_afresh_for_validation():
    test, validation = (
        resolve_profile("baseline", {"width": "1,2", "validation": each})[1].test_tasks()
        for each in (False, True)
    )
    assert {task["width"] for task in test}.isdisjoint(task["width"] for task in validation)


@pytest.mark.parametrize(
    ("profile", "settings", "message"),
    [
        ("baseline", {"profile.test_set": "tests.csv"}, "test_set or validation, not both"),
        ("baseline", {"profile.validation": "maybe"}, "validation must be true or false"),
        ("parkour-fish", {"profile.teachmyagent": "checkout"}, "has no validation tasks"),
    ],
)
def test_what_cannot_be_validated_is_refused(profile, settings, message):
    Path("tests.csv").write_text("height,spacing\n0,6\n")
    with pytest.raises(tb.InputError, match=message):
        configure(profile, "random", settings=VALIDATION | settings)


BOX = tb.BoxSpace({"gravity": (1, 30)})
SIZES = tb.BoxSpace({"size": tb.Integer(5, 8)})


def own(space=BOX, tests=(2, 9.8), validation=(3, 12)):
    return tb.gym_profile(
        lambda: gym.make("CartPole-v1"),
        lambda env, task: None,
        space=space,
        test_tasks=tests,
        validation_tasks=validation,
        steps=100,
        return_range=(0, 500),
        success_threshold=475,
    )


def poles():
    return own()


@pytest.mark.parametrize(
    ("space", "tests", "validation"),
    [
        (BOX, [2, 9.8], [3, {"gravity": 9.8}]),
        (BOX, [tb.Task([2], 7)], [3, tb.Task([2], 7)]),
        (SIZES, [SIZES.task([5.3], np.random.default_rng(0))], [6, 5]),
        (tb.PoolSpace(["a"]), ["b", "c"], ["d", "b"]),
        (tb.PoolSpace(["a"]), [{"q": 1, "a": 2}], ["d", {"a": 2, "q": 1}]),
        (tb.PoolSpace([1], within=BOX), [2], [3, [2.0]]),
    ],
)
def test_own_validation_tasks_may_not_repeat_the_test(space, tests, validation):
    assert len(own(space, tests, validation[:1]).validation_tasks()) == 1
    with pytest.raises(tb.InputError, match=r"validation task 2, .* is in both"):
        own(space, tests, validation)


def test_a_seed_that_the_user_chose_makes_another_task():
    (task,) = own(SIZES, [5, 5], [tb.Task([5], 1000)]).validation_tasks()
    assert (task["size"], task.seed) == (5, 1000)


def test_a_test_set_may_not_repeat_own_validation_tasks():
    def tested_on(text):
        Path("tests.csv").write_text(text)
        return configure(poles, "random", settings={"profile.test_set": "tests.csv"})

    assert len(tested_on("gravity,seed\n5,0\n12,1\n").make_profile().test_tasks()) == 2
    for text in ("gravity\n5\n12\n", "gravity,seed\n5,0\n12,3\n"):
        with pytest.raises(tb.InputError, match="line 3: it is one of the profile's validation"):
            tested_on(text)


@pytest.mark.parametrize(
    ("space", "tests", "cause"),
    [
        (tb.PoolSpace(["a"]), "tests.csv", "test_tasks must be a list, not a str"),
        (tb.PoolSpace(["a"]), {"b", "c"}, "test_tasks must be a list, not a set"),
        (tb.PoolSpace([1], within=BOX), [40], "test_tasks: {'gravity': 40.0} is outside"),
    ],
)
def test_test_tasks_that_would_be_misread_are_refused(space, tests, cause):
    with pytest.raises(tb.InputError, match=cause):
        own(space, tests)
