"""Whole numbers, orders of magnitude and choices in a box."""

import json
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import teachbench as tb
from teachbench.analysis import figures
from teachbench.analysis.runs import StoredRun
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.conformance.teacher_trial import TeacherTrial
from teachbench.names import TEACHERS
from teachbench.state import export, restore

MIXED = tb.BoxSpace(
    {
        "gravity": (1, 30),
        "poles": tb.Integer(1, 4),
        "mass": tb.LogUniform(0.01, 10),
        "floor": tb.Choice("ice", "sand", "NA"),
    }
)
EASY = {"gravity": 9.8, "poles": 2, "mass": 0.3, "floor": "sand"}
RNG = np.random.default_rng(0)


def test_uniform_draws_give_equal_shares():
    tasks = [MIXED.sample(RNG) for _ in range(6000)]
    decades = [int(np.log10(task["mass"]) // 1) for task in tasks]
    for values, levels in [
        ([task["poles"] for task in tasks], {1, 2, 3, 4}),
        ([task["floor"] for task in tasks], {"ice", "sand", "NA"}),
        (decades, {-2, -1, 0}),
    ]:
        counts = Counter(values)
        assert counts.keys() == levels
        assert list(counts.values()) == pytest.approx([6000 / len(levels)] * len(levels), rel=0.08)
    assert [type(value) for value in MIXED.values(tasks[0]).values()] == [float, int, float, str]


def test_values_by_name_come_back_exactly_and_survive_storage():
    task = MIXED.task(EASY, RNG)
    for copy in (task, pickle.loads(pickle.dumps(task)), restore(export(task))):
        assert {name: copy[name] for name in EASY} == EASY
    assert MIXED.columns(task) == EASY


@given(st.integers(-99, 99), st.integers(0, 9), st.floats(1e-9, 1e9), st.floats(1, 1e6))
def test_the_corners_of_the_box_are_the_ends(first, more, low, factor):
    space = tb.BoxSpace(
        {"n": tb.Integer(first, first + more), "x": tb.LogUniform(low, low * factor)}
    )
    least, most = (space.task(corner, RNG) for corner in (space.low - 1, space.high + 1))
    assert (least["n"], most["n"]) == (first, first + more)
    assert low <= least["x"] <= most["x"] <= low * factor
    assert (least["x"], most["x"]) == pytest.approx((low, low * factor))


@pytest.mark.parametrize(
    "name", [name for name in TEACHERS.entries if "box" in TEACHERS.load(name).requires]
)
def test_box_teachers_see_the_very_same_box(name):
    bounds = zip(MIXED.low, MIXED.high, strict=True)
    plain = tb.BoxSpace(dict(zip(MIXED.names, bounds, strict=True)))
    mixed, unmixed = (
        TeacherTrial(TEACHERS.load(name), {}, space=space, budget=120, informed=True).advance()
        for space in (MIXED, plain)
    )
    assert mixed.sequence() == unmixed.sequence()
    assert {task["poles"] for task, _ in mixed.started} <= {1, 2, 3, 4}


@pytest.mark.parametrize("start", [EASY, tuple(EASY.values())])
def test_an_easy_start_is_given_in_real_values(start):
    teacher = tb.make_teacher(
        "adr", MIXED, knowledge=tb.Knowledge(easy_start=start, return_range=(0, 1))
    )
    again = tb.make_teacher("adr", MIXED, knowledge=teacher.knowledge)
    assert MIXED.values(teacher.sample()) == MIXED.values(again.sample()) == EASY


def test_pools_of_dicts_and_of_mixed_tasks():
    assert tb.PoolSpace([{"size": 5, "name": "a"}]).sample(RNG)["size"] == 5
    assert tb.PoolSpace([list(EASY.values())], within=MIXED).sample(RNG)["mass"] == 0.3
    with pytest.raises(KeyError, match=r"it has \['size'\]"):
        tb.PoolSpace([{"size": 5}]).sample(RNG)["sise"]


def mixed():
    def apply_task(env, task):
        env.unwrapped.gravity = task["gravity"] * {"ice": 1, "sand": 2, "NA": 3}[task["floor"]]

    return tb.gym_profile(
        lambda: gym.make("CartPole-v1"),
        apply_task,
        space=MIXED,
        test_tasks=[
            EASY,
            [5, 6, 20, "ice"],
            MIXED.task(EASY | {"mass": 2}, np.random.default_rng(0)),
        ],
        easy_start=EASY,
        steps=2000,
        return_range=(0, 500),
        success_threshold=20,
    )


def test_results_and_figures_show_real_values(tmp_path):
    folder = Run(configure(mixed, "staged", evaluations=1)).execute(tmp_path)
    results = tb.load(folder)
    run = StoredRun.read(folder)
    tested, trained = run.evaluations(), run.episodes()
    assert tested["task.poles"].tolist() == [2, 6, 2]
    assert tested["task.mass"].tolist() == [0.3, 20, 2]
    assert tested["task.floor"].tolist() == ["sand", "ice", "sand"]
    assert set(trained["task.floor"]) == {"ice", "sand", "NA"}
    assert trained["task.mass"].between(0.01, 10).all()
    scales = json.loads((folder / "run.json").read_text())["space"]["scales"]
    assert scales["poles"] == {"kind": "integer", "low": 1, "high": 4}
    texts = figures.plot_curriculum(results, Figure().add_subplot()).texts
    assert {"ice", "sand", "NA", "0.01", "10", "1", "4"} <= {text.get_text() for text in texts}
    ax = figures.plot_task_space(results, Figure().add_subplot(), dimensions=["poles", "floor"])
    assert ax.images[0].get_array().shape == (3, 4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tb.Integer(1, 2.5), "two whole numbers"),
        (lambda: tb.Integer(3, 1), "reversed"),
        (lambda: tb.LogUniform(0, 1), "above 0"),
        (lambda: tb.Choice(), "at least one"),
        (lambda: tb.Choice("a", "a"), "read the same"),
        (lambda: tb.Choice({"a", "b"}), "in order"),
        (lambda: tb.BoxSpace({"floor": ["ice", "sand"]}), "Choice"),
        (lambda: MIXED.task(EASY | {"floor": "mud"}, RNG), "floor must be one of ice, sand"),
        (lambda: MIXED.task(EASY | {"poles": 1.5}, RNG), "poles must be a whole number"),
        (lambda: MIXED.task(list(EASY.values()), RNG), "a dict of their real values"),
    ],
)
def test_mistakes_are_one_line(mistake, message):
    with pytest.raises(tb.InputError, match=message):
        mistake()
