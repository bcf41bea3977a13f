"""The generators, boxes, edits and designs of `maze-60` and `maze-keys`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from teachbench import InputError, Task
from teachbench.benchmarks.profiles.hard_mazes import maze_60, maze_keys
from teachbench.benchmarks.training.configure import resolve_profile
from teachbench.environments.maze import keys, levels, spaces
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.keys import KeySpace
from teachbench.environments.maze.levels import GOAL, KEY, LAVA, LOCKED


def described(profile, grids):
    def distance(grid, code):
        x, y, _ = levels.find_agent(grid)
        return abs(np.argwhere(grid == code) - (y, x)).sum()

    rows = [
        profile.space.columns(Task(grid))
        | {"goal": distance(grid, GOAL), "key": distance(grid, KEY)}
        for grid in grids
    ]
    return pd.DataFrame(rows).drop(columns="grid")


@pytest.mark.parametrize("make", [maze_60, maze_keys])
def test_the_box_and_the_space_make_the_same_levels(make):
    profile, rng = make(), np.random.default_rng(0)
    boxed = described(profile, [profile.box.level(profile.box.sample(rng)) for _ in range(2000)])
    sampled = described(profile, [profile.space.sample(rng).params for _ in range(2000)])
    for column in sampled:
        assert ks_2samp(boxed[column], sampled[column], method="asymp").pvalue > 0.001, column


def test_every_number_of_wall_draws_has_an_equal_part_of_the_box(monkeypatch):
    profile, rng, draws = maze_60(), np.random.default_rng(0), []
    grid = profile.space.simplest(rng).params
    monkeypatch.setattr(spaces, "generate", lambda side, count, *_: draws.append(count) or grid)
    box = profile.box
    for share in [*(np.arange(610) + 0.5) / 610, 0, 1]:
        box.level(box.task(box.low + share * box.widths, rng))
    assert Counter(draws[:-2]) == dict.fromkeys(range(61), 10)
    assert draws[-2:] == [0, 60]
    draws.clear()
    for _ in range(6100):
        profile.space.sample(rng)
    assert Counter(draws) == pytest.approx(dict.fromkeys(range(61), 100), abs=35)


def test_the_key_is_needed_now_and_then_and_the_box_can_make_that_the_rule():
    profile, rng = maze_keys(), np.random.default_rng(0)

    def needing(params):
        tasks = [profile.box.task(params(), rng) for _ in range(400)]
        return np.mean([profile.box.columns(task)["needs_key"] for task in tasks])

    assert 0.1 < needing(lambda: profile.box.sample(rng).params) < 0.2
    assert needing(lambda: [0, 0, 4, 1, 0.5, 1]) > 0.7
    assert needing(lambda: [10, 2, 4, 0, 0.5, 1]) == needing(lambda: profile.easy_start) == 0


@pytest.mark.parametrize(
    ("text", "needed"), [(">KDG", True), (">KDG/....", False), (">DKG", False), (">K.G", False)]
)
def test_a_key_is_needed_if_every_way_leads_through_a_door(text, needed):
    assert keys.needs_key(levels.from_text(text)) == needed


def test_edits_lead_from_empty_rooms_to_locked_ones_with_lava():
    space, rng, found = maze_keys().space, np.random.default_rng(0), []
    for _ in range(100):
        task = space.simplest(rng)
        for _ in range(10):
            task = space.mutate(task, rng)
        found.append(keys.needs_key(task.params) and LAVA in task.params)
    assert sum(found) >= 5


@pytest.mark.parametrize("side", [2, 3, 6])
def test_crowded_levels_are_still_levels(side):
    space, rng = KeySpace(side, 30, 30, 8, 9), np.random.default_rng(0)
    for _ in range(200):
        task = space.sample(rng)
        designed = space.design(rng.integers(side**2, size=space.design_length), rng)
        assert all(map(space.contains, [task, space.mutate(task, rng), designed]))


def test_a_design_places_every_kind_of_cell():
    space, rng = KeySpace(5, 1, 1, 3, 5), np.random.default_rng(0)
    choices = [13, 7, 0, 20, 24, 16, 4, 0]
    grid = space.design(choices, rng).params
    drawn = levels.from_text(">..#G/##.#./...D./.K.#./#..#L")
    assert (np.minimum(grid, levels.AGENT) == drawn).all()
    assert keys.needs_key(grid)
    assert space.canvas(choices[:1])[4, 3].tolist() == levels.ENCODING[LOCKED].tolist()
    with pytest.raises(InputError, match="a design is 8 cells, not 7"):
        space.design(choices[1:], rng)
    with pytest.raises(InputError, match="numbered 0 to 24"):
        space.canvas([25])


def test_the_batch_plays_the_level_that_the_columns_show():
    profile, rng = maze_keys(), np.random.default_rng(0)
    batch, task = profile.make_batch(1, None), profile.box.task([2, 1, 2, 1, 0.5, 1], rng)
    batch.start([0], [task])
    assert levels.to_text(batch.engine.scene(0)[0], "/") == profile.box.columns(task)["grid"]
    batch.start([0], [replace(task, start=0.5)])
    moves = levels.path_length(batch.engine.scene(0)[0])
    assert 0 < moves < profile.box.columns(task)["path_length"]


@pytest.mark.parametrize("count", [3, 5])
def test_a_batch_with_fewer_actions_refuses_the_rest(count):
    batch = Mazes(1, actions=count)
    assert batch.action_space.n == count
    with pytest.raises(InputError, match=f"from 0 to {count - 1}, not {count}"):
        batch.step(np.array([count]), np.ones(1, int))
    with pytest.raises(InputError, match="actions must be 3, 5 or 7"):
        Mazes(1, actions=4)


@pytest.mark.parametrize("name", ["walls", "lava", "partitions", "edits", "max_steps"])
def test_a_negative_setting_is_refused_by_name(name):
    with pytest.raises(InputError, match=f"{name} must be"):
        resolve_profile("maze-keys", {name: -1})
