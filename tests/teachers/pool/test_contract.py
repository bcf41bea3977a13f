"""What every one of these teachers must stand, on every kind of space."""

from pathlib import Path

import numpy as np
import pytest
from teachers.pool.pupils import LINE, TEACHERS, ended, told

from teachbench import BoxSpace, Episode, InputError, make_teacher
from teachbench.conformance import checks, run_checks
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.pools import PoolSpace
from teachbench.settings import resolve_settings, setting_names
from teachbench.teachers import teacher_class

SPACES = {
    "flat box": BoxSpace({"x": (0, 1), "fixed": (2, 2)}),
    "point": BoxSpace({"fixed": (2, 2)}),
    "mazes": MazeSpace(5, 5),
    "one item": PoolSpace(["only"]),
    "oddments": PoolSpace(["a", Path("b.txt"), 3, ("c", [1, 2]), {"d": np.ones(2)}]),
    "rated": PoolSpace(
        range(40), difficulties=[7] * 40, features=np.eye(40), groups=["a", "b"] * 20
    ),
}
SMALL = {"pool_size": 200, "window": 4, "batch": 4, "copy_period": 2, "period": 2}


def small(name):
    known = setting_names(teacher_class(name))
    return {key: value for key, value in SMALL.items() if key in known}


def muddle(teacher, seed):
    """Episodes come back late and in any order, with no verdict, and one in ten never does."""
    rng, playing, issued = np.random.default_rng(seed), [], []
    for _ in range(150):
        issued.append(teacher.sample())
        playing.append(issued[-1])
        if len(playing) > 8:
            task = playing.pop(rng.integers(len(playing)))
            if rng.random() > 0.1:
                teacher.update(Episode(task=task, total_reward=rng.normal(0.5), length=9))
    return issued


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("name", TEACHERS)
def test_alone_it_stays_in_the_space_and_its_state_is_complete(name, space):
    used, fresh = (told(name, SPACES[space], seed, **small(name)) for seed in (0, 1))
    assert all(task in SPACES[space] for task in muddle(used, 0))
    fresh.set_state(used.get_state())
    assert muddle(fresh, 1) == muddle(used, 1)


@pytest.mark.parametrize(
    ("name", "settings"), [*((name, {}) for name in TEACHERS), ("staged", {"difficulty": "probe"})]
)
def test_it_passes_the_conformance_checks(name, settings):
    cls = teacher_class(name)
    subject = checks.TeacherSubject(
        cls, resolve_settings(cls, small(name) | settings, "teacher"), None
    )
    subject.budget = 400
    subject.costs = [0.0]  # Trials this short are not timed.
    assert [each for each in run_checks(subject) if each.status != "ok"] == []


@pytest.mark.parametrize("name", TEACHERS)
def test_it_takes_a_task_that_it_did_not_issue_but_no_nan(name):
    teacher = told(name, LINE, **small(name))
    teacher.update(ended(LINE.sample(teacher.rng), 1))
    with pytest.raises(InputError, match="finite"):
        teacher.update(Episode(task=teacher.sample(), total_reward=np.nan, length=1))


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("dump", {"arms": 0}, "arms must be at least 1"),
        ("tscl", {"pool_size": 0}, "pool_size must be at least 1"),
        ("adarft", {"target_rate": 2}, "target_rate must be from 0 to 1"),
        ("balanced-filter", {"attempts": 3, "band": 0.1}, "no rate of 3 attempts"),
        ("magellan", {"copies": 1}, "copies must be at least 2"),
        ("staged", {"review": -1}, "review must be at least 0 and below 1"),
        ("reverse", {"review": 1}, "review must be at least 0 and below 1"),
        ("reverse", {"patience": 0}, "patience must be at least 1"),
        ("jump-start", {"horizon": 0}, "horizon must be at least 1"),
    ],
)
def test_bad_settings_are_named(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        make_teacher(name, LINE, **settings)
