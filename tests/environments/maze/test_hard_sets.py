"""The held-out levels and the scripts of `maze-60` and `maze-keys`."""

import hashlib
from collections import Counter

import numpy as np
import pytest

from teachbench.benchmarks.profiles.hard_mazes import maze_60, maze_keys
from teachbench.environments.maze import keys, levels
from teachbench.rollout.collector import Collector

BOTH = pytest.mark.parametrize("make", [maze_60, maze_keys])


def form(grid):
    """The same however the level is turned or mirrored, and wherever the agent faces."""
    grid = np.minimum(grid, levels.AGENT)
    return min(np.rot90(each, turn).tobytes() for each in (grid, grid.T) for turn in range(4))


def held_out(make):
    return make().test_tasks() + make(validation=True).test_tasks()


def solved(profile, script, tasks):
    batch = profile.make_batch(len(tasks), None)
    policy = profile.scripts[script](batch, np.random.default_rng(0))
    return np.mean([episode.success for episode in Collector(batch, 0).play(policy, tasks, 1)])


@pytest.mark.parametrize(
    ("make", "expected"), [(maze_60, "3e3046624a18"), (maze_keys, "9f73c0088a6b")]
)
def test_the_sets_never_change(make, expected):
    """Another digest means other scores: it needs a new profile version."""
    cells = b"".join(task.params.tobytes() for task in held_out(make))
    assert hashlib.sha256(cells).hexdigest()[:12] == expected


@BOTH
def test_test_validation_and_control_share_no_level(make):
    profile, rng = make(), np.random.default_rng(0)
    fixed, further = held_out(make), [profile.control_tasks(rng) for _ in range(2000)]
    assert list(Counter(task.tag for task in fixed).values()) == [100] * (
        12 if make is maze_60 else 10
    )
    assert {task.tag for task in further} == {task.tag for task in fixed}
    taken, others = ({form(task.params) for task in each} for each in (fixed, further))
    assert len(taken) == len(fixed)
    assert len(others) > 1900
    assert not taken & others
    assert all(task in profile.space and levels.path_length(task.params) for task in further)


@BOTH
def test_the_solver_solves_every_level_in_time_with_the_students_actions(make):
    profile, tasks = make(), held_out(make)
    plans = [profile.solver(task) for task in tasks]
    padded = iter(np.array([plan + [0] * (300 - len(plan)) for plan in plans]).T)
    player = Collector(profile.make_batch(len(tasks), None), 0)
    episodes = player.play(lambda observations, starts: next(padded), tasks, 1)
    assert all(episode.success for episode in episodes)
    for episode in episodes[::20]:
        assert episode.discounted_return - 1e-6 <= profile.optimal_return(episode.task) < 1


@BOTH
def test_no_level_has_the_walls_of_a_published_maze(make, reference):
    published = levels.from_folder(reference / "mazes").values()
    theirs = {form(np.uint8(grid == levels.WALL)) for grid in published}
    assert not theirs & {form(np.uint8(task.params == levels.WALL)) for task in held_out(make)}


def test_key_levels_need_the_key_and_defeat_a_wall_follower():
    profile, tasks = maze_keys(), held_out(maze_keys)
    assert all(keys.needs_key(task.params) for task in tasks)
    cramped = [task for task in tasks if task.tag == "two-rooms-6"]
    roomy = [task for task in tasks if task.tag != "two-rooms-6"]
    assert solved(profile, "wall-follower", cramped) == 1  # So it does take keys and open doors.
    assert solved(profile, "wall-follower", roomy) < 0.1
    assert solved(profile, "uniform", cramped * 10) > 0.01


def test_a_wall_follower_solves_every_maze_without_loops():
    profile = maze_60(validation=True)
    trees = [task for task in profile.test_tasks() if task.tag in ("perfect-11", "labyrinth")]
    assert solved(profile, "wall-follower", trees) == 1


@pytest.mark.parametrize(("make", "kind"), [(maze_60, "rings"), (maze_keys, "vault")])
def test_islands_defeat_both_scripts_that_follow_walls(make, kind):
    profile = make(validation=True)
    islands = [task for task in profile.test_tasks() if kind in task.tag]
    assert solved(profile, "wall-follower", islands) < 0.1
    assert solved(profile, "seeker", islands) < 0.2


def test_scripts_keep_out_of_lava_and_rank_by_their_cunning():
    profile = maze_keys(validation=True)
    tasks = profile.test_tasks()
    scores = [solved(profile, script, tasks) for script in profile.scripts]
    assert scores == sorted(set(scores))
    for script in "bouncer", "wall-follower", "seeker":
        batch = profile.make_batch(len(tasks), None)
        episodes = Collector(batch, 0).play(
            profile.scripts[script](batch, np.random.default_rng(0)), tasks, 1
        )
        assert all(episode.success or episode.length == 64 for episode in episodes)
