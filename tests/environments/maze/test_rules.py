"""The compiled engine beside Farama's minigrid, and the Batch contract."""

import sys
from collections import Counter

import numpy as np
import pytest

from teachbench import InputError, Task
from teachbench.environments.maze import levels
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.spaces import MazeBox, MazeSpace

# Mostly moves, and enough of the rest that doors get opened and shut.
ACTION_SHARES = [0.14, 0.14, 0.26, 0.17, 0.06, 0.21, 0.02]


def crowded_level(rng, largest=6):
    height, width = rng.integers(2, largest + 1, 2)
    kinds = [levels.FLOOR, levels.WALL, levels.LAVA, levels.LOCKED]
    cells = rng.choice(kinds, height * width, p=[0.64, 0.14, 0.04, 0.18])
    cells[:3] = levels.AGENT + rng.integers(4), levels.GOAL, levels.KEY
    grid = np.pad(rng.permutation(cells).reshape(height, width), 1, constant_values=levels.WALL)
    return levels.as_task(grid.astype(np.uint8))


def assert_same(ours, theirs):
    assert all(np.array_equal(a, b) for a, b in zip(ours, theirs, strict=True))


@pytest.mark.parametrize("see_through", [True, False])
@pytest.mark.parametrize(("view", "count"), [(3, 500), (5, 500), (7, 300), (11, 200)])
def test_random_play_equals_minigrid(view, count, see_through):
    pytest.importorskip("minigrid")
    rng, size = np.random.default_rng([view, see_through]), 50
    options = {"view": view, "see_through": see_through, "max_steps": 31}
    ours, theirs = Mazes(size, **options), Mazes(size, engine="minigrid", **options)
    met, codes = Counter(), set()
    for _ in range(count // size):
        tasks = [crowded_level(rng) for _ in range(size - 5)]
        tasks += [MazeSpace(walls=60).sample(rng) for _ in range(5)]
        ours.start(range(size), tasks)
        theirs.start(range(size), tasks)
        assert np.array_equal(ours.observations, theirs.observations)
        going = np.ones(size, bool)
        while going.any():
            actions = rng.choice(7, size, p=ACTION_SHARES)
            repeats = going * rng.choice([0, 1, 3], size, p=[0.05, 0.9, 0.05])
            outcome = ours.step(actions, repeats)
            assert_same(outcome, theirs.step(actions, repeats))
            assert np.array_equal(ours.observations, theirs.observations)
            going &= ~(outcome.terminated | outcome.truncated)
            met["goal"] += (outcome.rewards > 0).sum()
            met["lava"] += (outcome.terminated & (outcome.rewards == 0)).sum()
            met["limit"] += outcome.truncated.sum()
            codes |= set(np.unique(ours.observations[:, :-1].reshape(-1, 3) @ [100, 10, 1]))
        assert np.array_equal(ours.render(0), theirs.render(0))
    assert min(met.values()) > 0
    assert codes >= {100, 250, 810, 900, 540, 440, 441, 442}
    assert (0 in codes) != see_through


@pytest.mark.parametrize("engine", ["numba", "minigrid"])
def test_goal_on_the_last_step_both_terminates_and_truncates(engine):
    pytest.importorskip(engine)
    batch = Mazes(1, max_steps=2, engine=engine)
    batch.start([0], [batch.read_task(">.G", None)])
    outcome = batch.step(np.array([2]), np.array([5]))
    assert_same(outcome, ([1 - 0.9], [True], [True], [2]))


def test_sizes_and_step_limits_share_a_batch():
    rng, batch = np.random.default_rng(0), Mazes(2)
    batch.start([0], [batch.read_task(">.G", rng)])
    batch.step(np.array([2, 0]), np.array([1, 0]))
    batch.start([1], [MazeSpace(side=19).sample(rng)])
    outcome = batch.step(np.array([2, 6]), np.array([9999, 9999]))
    assert outcome.steps.tolist() == [1, 2 * 21**2]
    assert outcome.rewards.tolist() == [1 - 0.9 * (2 / 250), 0]


@pytest.mark.parametrize("engine", ["numba", "minigrid"])
def test_restored_state_continues_identically(engine):
    pytest.importorskip(engine)
    rng, size = np.random.default_rng(1), 20
    used, fresh = (Mazes(size, see_through=False, engine=engine) for _ in range(2))
    used.start(range(size), [crowded_level(rng) for _ in range(size)])
    going = np.ones(size, int)
    for step in range(60):
        if step == 30:
            fresh.set_state(used.get_state())
        actions = rng.choice(7, size, p=ACTION_SHARES)
        outcome = used.step(actions, going)
        if step >= 30:
            assert_same(outcome, fresh.step(actions, going))
            assert np.array_equal(used.observations, fresh.observations)
        going[outcome.terminated] = 0
    assert going.any()


def test_settings_play_the_level_that_is_recorded():
    rng, box, batch = np.random.default_rng(0), MazeBox(side=7), Mazes(1, side=7)
    for _ in range(20):
        task = box.sample(rng)
        batch.start([0], [task])
        assert levels.to_text(batch.engine.scene(0)[0], "/") == box.columns(task)["grid"]


@pytest.mark.parametrize("action", [7, -1, 1.5, np.nan])
def test_bad_actions_are_refused(action):
    batch = Mazes(1)
    batch.start([0], [batch.read_task(">.G", None)])
    with pytest.raises(InputError, match="whole number from 0 to 6"):
        batch.step(np.array([action]), np.ones(1, int))


@pytest.mark.parametrize(
    "params", [np.ones((4, 4), np.uint8), np.full((3, 3), 99), [-1, 0.5], [5, 2], [1], None]
)
def test_bad_tasks_are_refused(params):
    with pytest.raises(InputError):
        Mazes(1).start([0], [Task(params)])


@pytest.mark.parametrize("options", [{"view": 4}, {"view": 1}, {"max_steps": 0}, {"side": 1}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Mazes(1, **options)


def test_missing_minigrid_is_one_line(monkeypatch):
    monkeypatch.delitem(sys.modules, "teachbench.environments.maze.minigrid_engine", raising=False)
    monkeypatch.setitem(sys.modules, "minigrid.core", None)
    with pytest.raises(InputError, match=r"pip install .teachbench\[minigrid\]"):
        Mazes(1, engine="minigrid")
