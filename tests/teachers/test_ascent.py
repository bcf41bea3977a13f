"""ascent, on scripted students."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from teachers.pool.pupils import LINE, ended, teach, xs
from teachers.pool.test_contract import SPACES, muddle

import teachbench as tb
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.teachers.ascent import promise


def frontier_at(place, rng):
    """Success below it, failure above it, and either close to it."""
    return lambda task: task["x"] < place + rng.uniform(-0.05, 0.05)


def finds_the_frontier_of_a_box_and_follows_it_back(name):
    teacher, rng = tb.make_teacher(name, LINE), np.random.default_rng(0)
    return all(
        np.mean(abs(xs(teach(teacher, 1500, frontier_at(place, rng))[-500:]) - place) < 0.1) > 0.6
        for place in (0.7, 0.2)
    )


def finds_the_uncertain_prompts_of_a_pool(name, **settings):
    teacher = tb.make_teacher(name, tb.PoolSpace(range(200)), **settings)
    rates, rng = np.repeat([0, 0.5, 1], [90, 20, 90]), np.random.default_rng(0)
    tasks = teach(teacher, 4000, lambda task: rng.random() < rates[task.params])
    return np.mean([rates[task.params] == 0.5 for task in tasks[2000:]]) > 0.35


def builds_longer_mazes_than_the_generator(name):
    space, rng = MazeSpace(7, 12), np.random.default_rng(0)

    def length(task):
        return space.columns(task)["path_length"]

    def outcome(task):
        return length(task) and max(0, 1 - length(task) / 30)

    tasks = teach(tb.make_teacher(name, space), 3000, outcome)
    drawn = [length(space.sample(rng)) for _ in range(1000)]
    return np.mean([length(task) for task in tasks[2000:]]) > 1.3 * np.mean(drawn)


@pytest.mark.parametrize(
    "holds",
    [
        finds_the_frontier_of_a_box_and_follows_it_back,
        finds_the_uncertain_prompts_of_a_pool,
        builds_longer_mazes_than_the_generator,
    ],
)
def test_it_has_a_property_that_random_lacks(holds):
    assert holds("ascent")
    assert not holds("random")


def test_a_pool_needs_its_replays():
    assert not finds_the_uncertain_prompts_of_a_pool("ascent", mutant_share=1)


def test_promise_is_nothing_at_either_end_and_a_quarter_for_one_middling_return():
    alone = np.array([0, 0.5, 1])
    assert promise(alone, alone, 1).tolist() == [0, 0.25, 0]
    # A steady return promises less with each repeat, and an even chance promises more.
    assert promise(np.array([0.5, 1]), np.array([0.5, 0.5]), 10) == pytest.approx([0.025, 0.525])


def test_it_draws_uniformly_until_returns_differ_and_then_mutates_its_share():
    teacher = tb.make_teacher("ascent", LINE, mutant_share=0.25)
    assert {task.tag for task in teach(teacher, 200, lambda task: 0)} == {"uniform"}
    tags = Counter(task.tag for task in teach(teacher, 2100, lambda task: task["x"])[100:])
    assert tags.keys() == {"mutant", "replay"}
    assert tags["mutant"] / tags.total() == pytest.approx(0.25, abs=0.03)


def test_tasks_keep_a_limit_that_their_space_gives_them():
    class Brief(tb.PoolSpace):
        def task(self, *arguments):
            return replace(super().task(*arguments), step_limit=5)

    tasks = teach(tb.make_teacher("ascent", Brief(range(9))), 100, lambda task: task.params)
    assert {(task.tag, task.step_limit) for task in tasks} == {
        (tag, 5) for tag in ("uniform", "mutant", "replay")
    }


def test_the_units_of_returns_and_of_parameters_do_not_matter():
    def draws(width, scale, shift):
        teacher = tb.make_teacher("ascent", tb.BoxSpace({"x": (0, width), "y": (0, 1)}))
        tasks = teach(teacher, 300, lambda task: scale * (task["x"] / width < task["y"]) + shift)
        return xs(tasks) / width

    assert draws(64, 300, -100) == pytest.approx(draws(1, 1, 0))


@pytest.mark.parametrize("space", SPACES)
def test_it_stands_late_lost_and_foreign_episodes_and_its_state_is_complete(space):
    used, fresh = (tb.make_teacher("ascent", SPACES[space], seed) for seed in (0, 1))
    assert all(task in SPACES[space] for task in muddle(used, 0))
    used.update(ended(SPACES[space].sample(used.rng), 1, length=0))
    fresh.set_state(used.get_state())
    assert muddle(fresh, 1) == muddle(used, 1)


@pytest.mark.parametrize("space", [LINE, tb.PoolSpace(range(50))], ids=["box", "pool"])
def test_equal_returns_leave_no_task_out(space):
    tasks = teach(tb.make_teacher("ascent", space), 2000, lambda task: 7)
    places = np.ravel([task.params for task in tasks[1000:]])
    assert np.histogram(places, 5)[0].min() > 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 8}, "window must be at least 32"),
        ({"mutant_share": 1.5}, "mutant_share"),
        ({"candidates": 0}, "candidates must be at least 1"),
        ({"jitter": -1}, "jitter must be at least 0"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(tb.InputError, match=message):
        tb.make_teacher("ascent", LINE, **settings)
