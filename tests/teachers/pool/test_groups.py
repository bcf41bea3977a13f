"""Batches of distinct tasks, groups of attempts, and tables of lessons."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from teachers.pool.pupils import TEACHERS, ended, teach, told

import teachbench as tb
from teachbench.analysis.runs import StoredRun
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.teachers.dump import arm_probabilities

POOL = tb.PoolSpace(range(40), difficulties=range(40), groups=[at // 10 for at in range(40)])
GRID = tb.BoxSpace({"size": tb.Integer(1, 4), "floor": tb.Choice("ice", "sand")})


def items(tasks):
    return [task.params for task in tasks]


@pytest.mark.parametrize("name", ["random", *TEACHERS])
def test_a_batch_is_distinct_where_the_pool_has_that_many(name):
    teacher = tb.make_teacher(name, POOL)
    for count in (0, 8, 8, 40, 8):
        tasks = teacher.sample_batch(count)
        assert len(set(items(tasks))) == len(tasks) == count
        for task in tasks:
            teacher.update_group(task, [1, 0, task.params % 2, 1])
    assert set(Counter(items(teacher.sample_batch(80))).values()) == {2}


@pytest.mark.parametrize("name", ["random", "alp-gmm", "adr", "riac", "oracle", "adarft", "staged"])
def test_tasks_are_distinct_by_their_real_values(name):
    teacher = told(name, GRID)
    for _ in range(3):
        tasks = teacher.sample_batch(8)
        assert len({(task["size"], task["floor"]) for task in tasks}) == 8
        for task in tasks:
            assert teacher.update_group(task, [1, 0])
    assert len(teacher.sample_batch(11)) == 11


def test_by_default_each_attempt_is_an_episode():
    heard = []

    class Mine(tb.Teacher):
        update = staticmethod(heard.append)

        def sample(self):
            return 7

    teacher = Mine(POOL, knowledge=tb.Knowledge(success_threshold=0.5))
    first, second = teacher.sample_batch(2)
    assert first.params == 7 != second.params
    teacher.update_group(first, np.array([0.9, 0.2]), lengths=[5, 6])
    teacher.update_group(first, [0.9], successes=[False])
    found = [(each.task, each.total_reward, each.success, each.length) for each in heard]
    assert found == [(first, 0.9, True, 5), (first, 0.2, False, 6), (first, 0.9, False, 1)]


def test_dump_takes_the_groups_own_advantages():
    teacher = tb.make_teacher("dump", POOL)
    for arm, rewards in enumerate([[1, 1, 1, 1], [1, 0, 0, 1], [9, 0, 0, 0]]):
        teacher.update_group(tb.Task(10 * arm, tag=arm), rewards)
    sizes = np.array([0, 1, 3**0.5 / 2, 0])
    assert teacher.sizes == pytest.approx(sizes, abs=1e-5)
    wanted = arm_probabilities(sizes, np.array([4, 4, 4, 0]), 0.1)
    assert teacher.probabilities == pytest.approx(wanted, rel=1e-3)


def test_adarft_moves_once_for_each_batch_by_its_mean_reward():
    teacher = tb.make_teacher("adarft", POOL, preset="paper")
    *tasks, last = teacher.sample_batch(8)
    assert sorted(items([*tasks, last])) == list(range(8))
    for task in tasks:
        teacher.update_group(task, [1, 1, 0.5, 0.5])
    assert teacher.target == 0
    teacher.update_group(last, [1, 1, 1, 0])
    assert teacher.target == pytest.approx(50 * np.tanh(2 * 0.25))
    assert sorted(items(teacher.sample_batch(3))) == [8, 9, 10]


def test_the_filter_keeps_balanced_groups_and_repeats_them_while_they_pass():
    teacher = tb.make_teacher("balanced-filter", POOL, repeats=12)
    easy, hard, fair, fading = teacher.sample_batch(4)
    groups = {easy: [1] * 4, hard: [0] * 4, fair: [1, 0, 0, 0], fading: [1, 1, 0, 0]}
    assert [teacher.update_group(*pair) for pair in groups.items()] == [False, False, True, True]
    for task in teacher.sample_batch(2):
        assert teacher.update_group(task, [1, 1] if task == fading else [1, 0]) == (task == fair)
    assert (teacher.sample_batch(1), teacher.queue) == ([fair], [])


def test_tscl_sees_no_slope_within_a_group():
    teacher = tb.make_teacher("tscl", POOL)
    for rewards in ([0, 0, 1, 1], [1, 1, 0, 0]):
        teacher.update_group(tb.Task(0, tag=0), rewards)
    assert (teacher.slopes[0], teacher.counts[0]) == (0, 2)


def test_a_stage_is_judged_on_a_window_of_groups():
    teacher = tb.make_teacher("staged", POOL, stages=4, window=10, pass_rate=0.7)
    for rewards, stage in ([1, 1, 0, 0], 0), ([1, 1, 1, 0], 1):
        for task in teacher.sample_batch(10):
            teacher.update_group(task, rewards)
        assert teacher.ladder.stage == stage


LESSONS = [
    {"size": 1, "floor": "sand", "threshold": 3},
    {"size": [2, 3], "floor": ["sand"], "threshold": 8},
    {"size": 4, "pass_rate": 0.5},
    {},
]
DICTS = tb.PoolSpace([{"size": n, "floor": f} for n in range(1, 5) for f in ("ice", "sand")])


@pytest.mark.parametrize("space", [GRID, DICTS])
def test_each_lesson_has_its_own_tasks_and_threshold(space):
    teacher = tb.make_teacher("staged", space, lessons=LESSONS, window=10)

    def seen(reward, episodes=60):
        return {
            (task["size"], task["floor"]) for task in teach(teacher, episodes, lambda _: reward)
        }

    assert seen(2.9, 1100) == {(1, "sand")}  # No clock moves it on.
    seen(3, 9)
    assert seen(7.9) == {(2, "sand"), (3, "sand")}
    seen(8, 3)
    assert teacher.ladder.stage == 1
    seen(8, 6)
    assert seen(0) == {(4, "sand"), (4, "ice")}
    for outcome in [0, 1, 1] * 7:
        teacher.update(ended(teacher.sample(), outcome))
    assert len(seen(0, 200)) == 8


def test_lessons_are_a_setting_of_a_run(tmp_path):
    name = configure("toy", "random").make_profile().space.names[0]
    settings = {"teacher.lessons": f'[{{"{name}": [0, 0.1], "threshold": 1e9}}, {{}}]'}
    folder = Run(configure("toy", "staged", steps=100, evaluations=1, settings=settings)).execute(
        tmp_path
    )
    results = tb.load(tmp_path)
    assert len(results.summary()) == 1
    assert StoredRun.read(folder).episodes()[f"task.{name}"].max() <= 0.1


@pytest.mark.parametrize(
    ("space", "lessons", "message"),
    [
        (GRID, [{"sise": 1}], "lesson 1: .*did you mean size"),
        (GRID, [{}, {"size": [3, 9]}], "lesson 2: size .* is not within"),
        (GRID, [{"threshold": 1, "pass_rate": 1}], "not both"),
        (GRID, {"size": 1}, "a list of dicts"),
        (DICTS, [{"size": 9}], "no item of the pool"),
    ],
)
def test_a_bad_lesson_is_named(space, lessons, message):
    with pytest.raises(tb.InputError, match=message):
        tb.make_teacher("staged", space, lessons=lessons)


@pytest.mark.parametrize("rewards", [[], [1, float("inf")], 1, ["yes"], [[1], [0]]])
def test_bad_rewards_are_refused(rewards):
    teacher = tb.make_teacher("random", POOL)
    with pytest.raises(tb.InputError, match="one for each attempt"):
        teacher.update_group(teacher.sample(), rewards)


ON_ROWS = ["random", "reinforce-ada", "learning-progress", *TEACHERS]
ROWS = tb.PoolSpace(map(str, range(40)), difficulties=range(40), rows=[{"n": n} for n in range(40)])


@pytest.mark.parametrize("name", ON_ROWS)
def test_an_index_stands_for_the_task_that_was_issued(name, tmp_path):
    by_task, by_index = (tb.make_teacher(name, ROWS) for _ in range(2))
    for batch in range(30):
        tasks = by_task.sample_batch(8)
        assert by_index.sample_batch(8) == tasks
        if batch == 3:
            by_index.save(tmp_path / "teacher.zip")
            by_index = tb.load_teacher(tmp_path / "teacher.zip")
        for task in tasks:
            rewards = [task["n"] < 30, task["n"] < 20, task["n"] < batch]
            kept = by_index.update_group(np.int64(task["n"]), rewards)
            assert kept == by_task.update_group(task, rewards)
    assert not by_task._unreported and not by_index._unreported


def test_a_row_that_the_caller_chose_counts_for_its_arm_or_is_refused():
    teacher = tb.make_teacher("tscl", POOL)
    teacher.update_group(25, [1, 0])
    assert teacher.counts.tolist() == [0, 0, 1, 0]
    teacher = tb.make_teacher("magellan", POOL)
    teacher.update_group(25, [1])
    assert teacher.items[0] == 25
    for name in ("staged", "reinforce-ada"):
        with pytest.raises(tb.InputError, match="no task open for row 25"):
            tb.make_teacher(name, POOL).update_group(25, [1, 0])


@pytest.mark.parametrize(
    ("space", "index", "cause"),
    [
        (POOL, 40, "0 to 39"),
        (POOL, -1, "0 to 39"),
        (POOL, True, "not True"),
        (GRID, 0, "in a pool"),
    ],
)
def test_a_bad_index_is_refused(space, index, cause):
    with pytest.raises(tb.InputError, match=cause):
        tb.make_teacher("random", space).update_group(index, [1])


def test_attempts_without_a_reward_are_skipped():
    teacher, heard = tb.make_teacher("random", POOL), []
    teacher.update = heard.append
    rewards, successes = [0.5, None, np.nan, pd.NA, 2], [False, None, True, True, True]
    assert teacher.update_group(3, rewards, successes=successes, lengths=[5, 6, 7, 8, 9])
    assert not teacher.update_group(3, [None, np.nan])
    assert [(x.total_reward, x.success, x.length) for x in heard] == [(0.5, False, 5), (2, True, 9)]
    teacher = tb.make_teacher("balanced-filter", POOL)
    assert teacher.update_group(3, [1, None, 0]) and not teacher.update_group(3, [1, None])
