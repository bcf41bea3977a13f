"""The choosers in a loop that takes batches, and reports groups of attempts."""

from collections import Counter

import numpy as np
import pytest
from teachers.pool.pupils import LINE, Prober, ended, told, xs

import teachbench as tb

DIGITS = tb.BoxSpace({"x": tb.Integer(1, 100)})


@pytest.mark.parametrize(("space", "highest"), [(LINE, 0.01), (DIGITS, 20)])
@pytest.mark.parametrize(
    ("name", "settings"), [("annealing", {}), ("annealing", {"form": "point"}), ("sensitivity", {})]
)
def test_a_batch_is_filled_from_near_the_schedule(name, settings, space, highest):
    batch = xs(told(name, space, horizon=10_000, **settings).sample_batch(8))
    assert len(set(batch)) == 8
    assert batch.max() <= highest


def test_a_batch_of_a_small_box_holds_all_of_it_before_any_repeat():
    batch = xs(told("annealing", tb.BoxSpace({"x": tb.Integer(1, 5)}), horizon=9).sample_batch(7))
    assert sorted(batch[:5]) == [1, 2, 3, 4, 5]


class Scattered(tb.BoxSpace):
    """No two variants are alike, so a batch passes over none."""

    def mutate(self, task, rng):
        return self.sample(rng)


@pytest.mark.parametrize("batch", [1, 2, 8])
@pytest.mark.parametrize("plays", [6, 40])
@pytest.mark.parametrize("name", ["eva", "webrl"])
def test_one_full_group_is_all_that_a_task_gets_in_a_round(name, plays, batch):
    teacher = tb.make_teacher(name, Scattered({"x": (0, 1)}), size=16, plays=plays)
    groups = Counter()
    teacher.services = Prober(lambda task: 1)
    for _ in range(48 // batch):
        for task in teacher.sample_batch(batch):
            groups[task.tag] += 1
            teacher.update_group(task, [1] * plays)
    assert None not in groups
    assert set(groups.values()) == {1}


def test_eva_moves_to_where_returns_vary_on_groups_smaller_than_its_plays():
    teacher, rng, tasks = tb.make_teacher("eva", LINE), np.random.default_rng(0), []
    for _ in range(100):
        tasks += (batch := teacher.sample_batch(16))
        for task in batch:
            teacher.update_group(task, 1 + rng.normal(size=4) * (task["x"] < 0.2))
    assert np.mean(xs(tasks[-256:]) < 0.2) > 0.5


def test_sensitivity_analyses_the_mean_of_a_group():
    space = tb.BoxSpace(dict.fromkeys(["idle", "active"], (0, 1)))
    teacher = told("sensitivity", space, warm_up=0, horizon=10_000)
    while not (news := teacher.snapshot()):
        for task in teacher.sample_batch(4):
            teacher.update_group(task, [task["idle"], task["active"] - task["idle"]])
    assert news["total"] == pytest.approx([0, 1], abs=0.3)


def test_reinforce_ada_keeps_up_with_its_rounds_when_groups_come_back_out_of_order():
    teacher = tb.make_teacher("reinforce-ada", tb.PoolSpace(range(20)))
    playing, rng = [], np.random.default_rng(0)
    for _ in range(100):
        playing += teacher.sample_batch(16)
        while len(playing) > 40:
            teacher.update_group(playing.pop(rng.integers(len(playing))), rng.random(8) < 0.03)
    assert len(teacher.visits) < 100


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("learning-progress", {"pool_size": 50, "horizon": 200}),
        ("eva", {"size": 8, "plays": 3}),
        ("webrl", {"size": 8, "plays": 3}),
        ("reinforce-ada", {}),
        ("annealing", {"horizon": 400}),
        ("sensitivity", {"horizon": 400, "rows": 8}),
    ],
)
def test_a_teacher_saved_with_tasks_in_play_goes_on_alike(name, settings, tmp_path):
    def play(teacher, playing, batches):
        if name == "webrl":
            teacher.services = Prober(lambda task: task.seed % 2)
        issued = []
        for _ in range(batches):
            late, playing = playing, [*teacher.sample_batch(3), teacher.sample()]
            issued += playing
            teacher.update(ended(late[0], late[0].seed % 2))
            for task in late[1:]:
                teacher.update_group(task, [task["x"], task.seed % 2])
        return issued

    teacher = told(name, LINE, **settings)
    playing = play(teacher, [LINE.sample(teacher.rng)], 10)[-4:]
    teacher.save(tmp_path / "teacher.zip")
    loaded = tb.load_teacher(tmp_path / "teacher.zip")
    assert play(loaded, playing, 30) == play(teacher, playing, 30)
