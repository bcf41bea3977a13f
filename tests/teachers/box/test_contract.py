"""What every box teacher must withstand."""

import json
from dataclasses import replace

import numpy as np
import pytest
from teachers.box.learners import EASY, SPACE, WALKERS, draws, report, teach

import teachbench as tb
from teachbench.teachers import goal_gan

QUICK = {
    "alp-gmm": {"fit_period": 40, "max_components": 3},
    "covar-gmm": {"fit_period": 40, "max_components": 3},
    "riac": {"capacity": 20},
    "adr": {"queue_length": 3},
    "oracle": {"block": 5, "advance_above": 0},
    "spdl": {"period": 10_000, "alpha_offset": 2},
    "goal-gan": {"tasks_per_update": 10, "iterations": 3, "pretrain": False},
    "setter-solver": {"period": 30, "hidden_size": 4},
    "currot": {"particles": 30, "period": 10},
}
SPACES = {
    "plane": SPACE,
    "line": tb.BoxSpace({"a": (-1, 1)}),
    "flat dimensions": tb.BoxSpace({"a": (0.25, 0.25), "b": (0, 4), "c": (10, 10), "d": (0, 1)}),
    "huge": tb.BoxSpace({"a": (0, 1e7), "b": (-1e8, 1e8), "c": (0, 1e-4)}),
}
each_teacher = pytest.mark.parametrize("name", QUICK)


def make(name, space=SPACE, seed=0):
    known = replace(WALKERS, easy_start=tuple(space.low)) if name == "oracle" else WALKERS
    return tb.make_teacher(name, space, seed, knowledge=known, **QUICK[name])


def play_in_disorder(teacher, episodes, in_play=None):
    """Sixteen tasks are in play, reported in any order, and a tenth never."""
    rng, issued = np.random.default_rng(1), []
    in_play = [] if in_play is None else in_play
    for _ in range(episodes):
        in_play.append(teacher.sample())
        issued.append(in_play[-1])
        if len(in_play) > 16:
            task = in_play.pop(rng.integers(len(in_play)))
            if rng.random() > 0.1:
                report(teacher, task, rng.normal(230, 100))
                json.dumps(teacher.snapshot(), allow_nan=False)
    return issued


@each_teacher
@pytest.mark.parametrize("shape", SPACES)
def test_stays_in_the_box_with_reports_in_disorder(name, shape):
    space = SPACES[shape]
    assert all(task in space for task in play_in_disorder(make(name, space), 150))


@each_teacher
def test_a_box_that_is_one_point_works_or_is_refused(name):
    point = tb.BoxSpace({"a": (2, 2)})
    if name in ("spdl", "goal-gan", "setter-solver", "currot"):
        with pytest.raises(tb.InputError, match="a parameter that can vary"):
            make(name, point)
    else:
        assert {task["a"] for task in play_in_disorder(make(name, point), 100)} == {2}


@each_teacher
def test_the_seed_fixes_the_tasks(name):
    first, again, other = (play_in_disorder(make(name, seed=seed), 70) for seed in (0, 0, 1))
    assert first == again
    assert not np.array_equal(first[0].params, other[0].params)


@each_teacher
def test_a_restored_teacher_continues_identically(name):
    used, fresh, in_play = make(name), make(name, seed=5), []
    play_in_disorder(used, 105, in_play)
    fresh.set_state(used.get_state())
    assert play_in_disorder(fresh, 100, list(in_play)) == play_in_disorder(used, 100, in_play)


@each_teacher
def test_accepts_tasks_that_it_did_not_issue(name):
    teacher, rng = make(name), np.random.default_rng(0)
    for tag in [None, "mine", (1, 2), 7] * 15:
        report(teacher, tb.Task(rng.uniform(-1, 7, 2), tag=tag), rng.normal(230, 100))
    assert all(task in SPACE for task in play_in_disorder(teacher, 40))


@each_teacher
@pytest.mark.parametrize("total_reward", [0.0, 300.0])
def test_withstands_returns_that_never_vary(name, total_reward):
    teacher = make(name)
    for _ in range(90):
        report(teacher, teacher.sample(), total_reward)
    assert teacher.sample() in SPACE


@each_teacher
def test_refuses_a_bad_episode_and_is_unharmed(name):
    teacher, twin = make(name), make(name)
    task, _ = teacher.sample(), twin.sample()
    with pytest.raises(tb.InputError, match="total_reward"):
        report(teacher, task, np.nan)
    with pytest.raises(tb.InputError, match="2 finite numbers"):
        report(teacher, replace(task, params=np.zeros(3)), 0)
    assert play_in_disorder(teacher, 70) == play_in_disorder(twin, 70)


@each_teacher
def test_tasks_that_never_come_back_leave_no_trace(name):
    teacher = make(name)
    draws(teacher, 30)
    before = len(repr(teacher.get_state()))
    draws(teacher, 600)
    assert len(repr(teacher.get_state())) < before + 50


def count_numbers(state):
    if isinstance(state, dict):
        state = list(state.values())
    return sum(map(count_numbers, state)) if isinstance(state, list) else np.size(state)


@pytest.mark.parametrize("name", [name for name in QUICK if name != "goal-gan"])
def test_state_stops_growing_unless_the_method_keeps_a_history(name):
    teacher, rng, sizes = make(name), np.random.default_rng(0), []
    for episodes in (240, 600):  # Whole periods of every teacher.
        teach(teacher, episodes, lambda task, number: rng.normal(230, 100))
        sizes.append(count_numbers(teacher.get_state()))
    assert (sizes[1] - sizes[0] > 50) == (name in ("alp-gmm", "riac"))


def test_goal_gan_forgets_trials_that_were_half_abandoned(monkeypatch):
    monkeypatch.setattr(goal_gan, "_OPEN_TRIALS", 20)
    teacher = make("goal-gan")
    for _ in range(100):
        report(teacher, teacher.sample(), 0)
        teacher.sample()
    assert len(teacher.outcomes) == 20


@each_teacher
def test_has_the_teachdeeprl_preset(name):
    assert tb.make_teacher(name, SPACE, knowledge=EASY, preset="teachdeeprl").sample() in SPACE


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("alp-gmm", "fit_period", 1),
        ("alp-gmm", "max_components", 1),
        ("covar-gmm", "uniform_share", 1.5),
        ("riac", "min_side", 0.5),
        ("adr", "grow_above", -10),
        ("adr", "step", 0),
        ("oracle", "step", (1, 2, 3)),
        ("spdl", "period", 0),
        ("spdl", "kl_bound", 0),
        ("goal-gan", "plays_per_task", 1),
        ("setter-solver", "hidden_size", 0),
        ("currot", "distance", -1),
    ],
)
def test_a_bad_setting_is_named(name, setting, value):
    with pytest.raises(tb.InputError, match=setting):
        tb.make_teacher(name, SPACE, knowledge=EASY, **{setting: value})
