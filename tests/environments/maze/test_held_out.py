import hashlib
import inspect
from collections import Counter

import numpy as np
import pytest

from teachbench import Episode, InputError
from teachbench.benchmarks.profiles.maze import maze
from teachbench.environments.maze import cvar, levels
from teachbench.environments.maze.families import FAMILIES, further, held_out
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.settings import resolve_settings

# Inner walls and moves, worked out apart from this code.
PUBLISHED = {
    "SixteenRooms": (46, 20),
    "SixteenRooms2": (53, 22),
    "Labyrinth": (72, 96),
    "StandardMaze": (73, 40),
    "StandardMaze2": (72, 56),
    "StandardMaze3": (71, 39),
    "SmallCorridor": (71, 21),
    "LargeCorridor": (161, 33),
    "NineRoomsFewerDoors": (39, 34),
    "MiniMaze": (5, 10),
}


def digest(tasks):
    return hashlib.sha256(b"".join(task.params.tobytes() for task in tasks)).hexdigest()[:12]


def test_the_sets_never_change():
    """Other digests mean other scores: they need a new profile version."""
    fresh = cvar.solvable_levels(MazeSpace(), 100)
    assert [digest(each) for each in (held_out(), held_out(True), fresh)] == [
        "39145964e668",
        "3fcabbbbad07",
        "439fca591749",
    ]


def test_held_out_levels_are_solvable_and_all_differ():
    test, validation = maze().test_tasks(), maze(validation=True).test_tasks()
    assert Counter(task.tag for task in test) == dict.fromkeys(FAMILIES, 20)
    assert Counter(task.tag for task in validation) == dict.fromkeys(FAMILIES, 10)
    grids = [task.params for task in test + validation]
    assert all(levels.is_level(grid) and levels.path_length(grid) for grid in grids)
    assert len({np.minimum(grid, levels.AGENT).tobytes() for grid in grids}) == 300


def test_perfect_mazes_are_trees_and_labyrinths_are_long():
    for task in held_out():
        free = task.params != levels.WALL
        joins = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
        if task.tag.startswith(("perfect", "labyrinth")):
            assert joins == free.sum() - 1
        if task.tag == "labyrinth":
            assert levels.path_length(task.params) >= 75


def test_a_folder_of_published_mazes_is_a_test_set(reference):
    profile = maze(test_set=str(reference / "mazes"), test_episodes=2)
    tasks = profile.test_tasks()
    columns = {task.tag: profile.space.columns(task) for task in tasks}
    assert len(tasks) == 2 * len(columns) == 28
    for name, expected in PUBLISHED.items():
        assert (columns[name]["walls"], columns[name]["path_length"]) == expected


def test_a_folder_without_mazes_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no mazes"):
        maze(test_set=str(tmp_path)).test_tasks()
    with pytest.raises(InputError, match="no folder"):
        maze(test_set=str(tmp_path / "absent")).test_tasks()


def test_every_setting_can_be_given_and_box_teaches_all_teachers_on_settings():
    assert list(resolve_settings(maze, {}, "profile")) == list(inspect.signature(maze).parameters)
    profile = maze(box=True)
    columns = profile.space.columns(profile.test_tasks()[0])
    assert list(columns) == list(
        profile.space.columns(profile.space.sample(np.random.default_rng(0)))
    )
    assert profile.space is profile.box


def measures(chance):
    rng = np.random.default_rng(0)

    def play(tasks):
        won = [float(rng.random() < chance(task)) for task in tasks]
        return [Episode(task=t, total_reward=r, length=1) for t, r in zip(tasks, won, strict=True)]

    return maze().final_measures(play)


def test_cvar_is_not_fooled_by_bad_luck():
    """Every level is a coin toss, so the worst tenth is no worse. Its first figure is about 10."""
    found = measures(lambda task: 0.5)
    assert found["solved_random"] == pytest.approx(50, abs=3)
    assert found["cvar_10"] == pytest.approx(50, abs=8)


def test_cvar_finds_the_levels_that_are_never_solved():
    hard = set(cvar.solvable_levels(MazeSpace(), 1000)[::20])
    assert all(levels.path_length(task.params) for task in hard)
    found = measures(lambda task: task not in hard)
    assert found == {"solved_random": 95, "cvar_1": 0, "cvar_10": 50}
    assert maze(cvar_levels=0).final_measures is None


def test_the_control_draws_other_levels_of_every_family():
    def cells(task):
        return np.minimum(task.params, levels.AGENT).tobytes()

    rng = np.random.default_rng(0)
    drawn = [further(rng) for _ in range(300)]
    assert {task.tag for task in drawn} == set(FAMILIES)
    assert not set(map(cells, drawn)) & set(map(cells, held_out() + held_out(True)))
