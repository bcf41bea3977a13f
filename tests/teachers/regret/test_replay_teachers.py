from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from teachers.regret.stand_ins import LINE, episode_of, served, teach

import teachbench as tb
from teachbench.environments.maze.levels import count_walls
from teachbench.environments.maze.spaces import MazeSpace


def position(task):
    return task["x"]


def walls(task):
    return count_walls(task.params)


def test_plr_replays_once_half_full_and_then_at_its_rate():
    tasks = teach(served("plr", LINE, position, capacity=100, replay_probability=0.3), 3050)
    assert len(set(tasks[:50])) == 50
    assert 1 - (len(set(tasks)) - 50) / 3000 == pytest.approx(0.3, abs=0.025)


def test_late_reports_in_any_order_score_their_own_levels():
    teacher = tb.make_teacher("plr", LINE, attempts=2)
    tasks = [teacher.sample() for _ in range(40)]
    for index in np.random.default_rng(0).permutation(38):  # The last level never comes back.
        teacher.update(episode_of(tasks[index], position(tasks[index])))
    buffer = teacher.replay.buffer
    assert buffer.scores[: len(buffer)] == pytest.approx([e.task["x"] for e in buffer.levels])
    assert len(buffer) == 19


def test_equal_scores_favour_no_level():
    teacher = served("plr", LINE, lambda task: 0, capacity=20, replay_probability=1, min_fill=1)
    assert max(Counter(teach(teacher, 1000)).values()) < 150


@pytest.mark.parametrize(
    ("name", "probability", "probes"), [("robust-plr", 0.25, 3), ("accel", 0.8, 1.25)]
)
def test_scouting_per_trained_step_is_as_published(name, probability, probes):
    teacher = served(name, LINE, position, capacity=16, batch=8, replay_probability=probability)
    for _ in range(2000):  # Replays a quarter as long as probes: steps count, and not episodes.
        teacher.update(replace(episode_of(teacher.sample(), 1.0), length=128))
    assert teacher.services.steps / (2000 * 128) == pytest.approx(probes, rel=0.03)


def test_accel_grows_what_scores_well_out_of_empty_rooms():
    teacher = served("accel", MazeSpace(), walls, capacity=32, batch=16, score="pvl")
    tasks = teach(teacher, 400)
    assert {walls(task) for task in teacher.services.probed[0]} == {0}
    assert np.mean([walls(task) for task in tasks[-50:]]) > 30


class Echo(tb.BoxSpace):
    def mutate(self, task, rng):
        return self.task(task.params, rng)


@pytest.mark.parametrize(("parents", "chosen"), [(None, [5, 2, 9, 1]), (2, [1, 2, 1, 2])])
def test_accel_mutates_the_levels_that_earned_it(parents, chosen):
    space, rng = Echo({"x": (0, 9)}), np.random.default_rng(0)
    teacher = served("accel", space, position, batch=4, parents=parents, replay_probability=1)
    for x in (5, 2, 9, 1):
        teacher.update(episode_of(space.task([x], rng), x, value=x))
    assert [task["x"] for task in teacher.services.probed[-1]] == chosen


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_accel_probes_mutants_for_its_share_of_the_replayed_steps(share):
    teacher = served("accel", LINE, position, batch=4, replay_probability=1, edit_probability=share)
    for _ in range(400):
        teacher.update(episode_of(LINE.sample(teacher.rng), 0, value=0))
    assert sum(map(len, teacher.services.probed)) == pytest.approx(400 * share, abs=4)


def test_accel_prefers_a_parent_that_surprised_the_critic():
    space, rng = Echo({"x": (0, 9)}), np.random.default_rng(0)
    teacher = served("accel", space, position, batch=2, parents=1, replay_probability=1)
    for x, value in [(1, 1), (2, 5)]:  # Return less L1 value loss is 1, then -1.
        teacher.update(episode_of(space.task([x], rng), x, value))
    assert [task["x"] for task in teacher.services.probed[-1]] == [2, 2]


def test_accel_starts_near_an_easy_task_only_if_it_knows_one():
    def first_levels(**settings):
        teacher = served("accel", LINE, position, capacity=8, **settings)
        teacher.sample()
        return [task["x"] for task in teacher.services.probed[0]]

    knowledge = tb.Knowledge(easy_start=(0.0,))
    assert max(first_levels(knowledge=knowledge)) <= 0.12
    assert max(first_levels(knowledge=knowledge, start="random")) > 0.9
    assert max(first_levels()) > 0.9


def test_sfl_keeps_levels_of_even_odds_and_trains_on_them_half_the_time():
    rng = np.random.default_rng(0)
    settings = {"attempts": 10, "candidates": 256, "search_steps": 10**7, "period": 10**7}
    teacher = served("sfl", LINE, lambda task: rng.random() < task["x"], **settings)
    tasks = teach(teacher, 1000)
    assert len(teacher.buffer) == 26
    assert np.mean([abs(task["x"] - 0.5) for task in teacher.buffer]) < 0.15  # 0.25 by chance.
    assert np.mean([task in teacher.buffer for task in tasks]) == pytest.approx(0.5, abs=0.05)
    assert all(0.4 <= rate <= 0.6 for rate in teacher.snapshot()["success_rates"])
    assert teacher.snapshot() is None


def test_sfl_replaces_its_whole_buffer_every_period():
    teacher = served("sfl", LINE, position, candidates=20, period=100 * 512)
    teach(teacher, 100)
    before = set(teacher.buffer)
    assert len(teacher.services.probed) == 1
    teach(teacher, 1)
    assert len(teacher.buffer) == 2
    assert before.isdisjoint(teacher.buffer)


@pytest.mark.parametrize(
    ("name", "settings", "need"),
    [
        ("plr", {}, "Episode.estimates"),
        ("plr", {"score": "learnability"}, "success_threshold"),
        ("robust-plr", {}, "without learning"),
        ("accel", {}, "without learning"),
        ("sfl", {}, "without learning"),
        ("paired", {}, "second student"),
        ("repaired", {}, "second student"),
        ("clutr", {}, "second student"),
    ],
)
def test_a_teacher_on_its_own_says_what_it_needs(name, settings, need):
    teacher = tb.make_teacher(name, LINE, **settings)
    with pytest.raises(tb.InputError, match=need):
        teacher.update(tb.Episode(task=teacher.sample(), total_reward=0.5, length=1))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("plr", {"capacity": 0}),
        ("plr", {"temperature": 0}),
        ("plr", {"staleness": 2}),
        ("plr", {"attempts": 1, "score": "learnability"}),
        ("robust-plr", {"replay_probability": 0}),
        ("accel", {"parents": 65}),
        ("sfl", {"kept_share": 0}),
        ("minimax", {"batch": 1}),
        ("paired", {"entropy": -1}),
        ("repaired", {"epochs": 0}),
        ("clutr", {"vae_iterations": 0}),
    ],
)
def test_a_bad_setting_is_named(name, settings):
    with pytest.raises(tb.InputError, match=next(iter(settings))):
        tb.make_teacher(name, LINE, **settings)
