"""Parkour's own terrain, its corners, and reading a TeachMyAgent checkout."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from environments.walker.trials import ENGINES, play, random_policy

import teachbench as tb
from teachbench.environments.walker.cppn import own_data, own_weights, parkour_bounds, relief
from teachbench.environments.walker.engine import Y
from teachbench.environments.walker.parkour import Parkour
from teachbench.environments.walker.teachmyagent import read_test_set, read_weights

BODIES = ["old_classic_bipedal", "fish", "climbing_profile_chimpanzee"]


def test_our_weights_follow_the_law():
    weights = np.concatenate([matrix.ravel() for matrix in own_weights()])
    assert np.abs(weights).max() <= 4
    assert weights.std() == pytest.approx(1.76, abs=0.03)


@pytest.mark.parametrize("kind", ["walking", "swimming", "climbing"])
def test_test_tasks_are_open_and_inside_the_medium_box(kind):
    tasks, space = own_data()[kind], tb.BoxSpace(parkour_bounds("medium", original=False))
    assert tasks.shape == (100, 8)
    assert ((space.low[:3] <= tasks[:, :3]) & (tasks[:, :3] <= space.high[:3])).all()
    for task in tasks:
        ground, ceiling = relief(own_weights(), task[:3], task[7])
        assert (ceiling - ground).min() > 4.4


def test_the_originals_boxes():
    assert parkour_bounds("easy", original=True)["cppn_2"] == (0.8, 1)
    medium = list(parkour_bounds("medium", original=True).values())
    assert medium[:3] == [(-0.35, 0.05), (0.6, 1), (-0.1, 0.3)]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("body", BODIES)
def test_corners_and_closed_passages_end_as_ordinary_episodes(body, engine):
    corners = itertools.product((-1, 1), (-1, 1), (-1, 1), (0, 1))
    rows = [
        (*corner, 0.25, 4 * (i % 3 > 0), 5 * (i % 5 > 2), 10) for i, corner in enumerate(corners)
    ]
    # Begun where the passage is narrowest, which for some is inside the rock.
    gaps = [np.subtract(*relief(own_weights(), row[:3], 10)[::-1]) for row in rows]
    assert sum(gap.min() == 0 for gap in gaps) >= 2
    starts = [np.clip((gap.argmin() - 10) / 205, 0, 0.9) for gap in gaps]
    tasks = [tb.Task(np.array(row), start=start) for row, start in zip(rows, starts, strict=True)]
    batch = Parkour(len(tasks), body, engine=engine, max_steps=150)
    assert np.isfinite(play(batch, tasks, random_policy(batch))).all()
    assert np.isfinite(batch.observations).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("body", BODIES)
def test_a_body_that_falls_off_the_world_ends_as_an_ordinary_episode(body, engine):
    batch = Parkour(1, body, engine=engine)
    # Ground that drops away for ever.
    batch.heights = lambda task: (np.full(220, -1e4), np.full(220, 23.0))
    task = tb.Task(np.array([0, 0, 0, 0, 0.25, 0, 5, 10]))
    ((total, length, x),) = play(batch, [task], lambda _: np.zeros((1, *batch.action_space.shape)))
    assert batch.engine.readings[0, Y] < -200
    assert np.isfinite([total, *batch.observations[0]]).all()
    assert length == 2000 or x < 0


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def write_test_set(root, content):
    path = root / "TeachMyAgent/teachers/test_sets/walking_test_set_v1.pkl"
    path.parent.mkdir(parents=True)
    path.write_bytes(pickle.dumps(content, protocol=3))


@pytest.mark.parametrize("order", "CF")
def test_a_pickled_array_is_read(tmp_path, order):
    tasks = np.arange(24.0).reshape(3, 8).copy(order)
    write_test_set(tmp_path, tasks)
    np.testing.assert_array_equal(read_test_set(tmp_path, "walking"), tasks)


def test_nothing_that_a_pickle_names_is_run(tmp_path):
    write_test_set(tmp_path, Touch(tmp_path / "ran"))
    with pytest.raises(tb.InputError, match="not a plain NumPy array"):
        read_test_set(tmp_path, "walking")
    assert not (tmp_path / "ran").exists()


def test_a_folder_that_is_no_checkout_is_named(tmp_path):
    with pytest.raises(tb.InputError, match="not a TeachMyAgent checkout"):
        read_weights(tmp_path)
