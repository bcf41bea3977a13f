"""Validation tasks and a control's tasks are like the test's, and never the test's own."""

from functools import cache
from pathlib import Path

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
