"""Score finished runs on the tests of the UED papers, as their code base DCD plays them.

    python scripts/published/papers.py runs/long --mazes mazes --out scores.csv

A maze run gets the percentage of episodes that it solves, and a walker its mean return. The folder
`mazes` holds the seven fixed mazes: docs/long.md says where to get them. Runs that the
file already has keep their scores.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from numpy.random import RandomState

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.hardcore import TEST_TRACKS
from teachbench.benchmarks.training.stored import finished_student, stored_config
from teachbench.environments.gym_batch import GymBatch
from teachbench.environments.maze import families, levels
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.walker.hardcore_space import BOUNDS
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch
from teachbench.rollout.collector import Collector
from teachbench.storage import store
from teachbench.tasks import Task

EPISODES = 100
FIXED_MAZES = (
    *("SixteenRooms", "SixteenRooms2", "Labyrinth", "Labyrinth2"),
    *("StandardMaze", "StandardMaze2", "StandardMaze3"),
)
_GYMNASIUM = {"Standard": "BipedalWalker-v3", "Hardcore": "BipedalWalkerHardcore-v3"}
_TRACKS = {"Stairs": "stairs", "PitGap": "pits", "Stump": "stumps", "Roughness": "roughness"}
_PROFILES = ("maze-60-long", "hardcore-long", "maze-60", "hardcore")
_SLOTS = 20


class Test(NamedTuple):
    name: str
    batch: Batch
    tasks: list[Task]


def _facing(grid: np.ndarray, heading: int) -> np.ndarray:
    return np.where(grid >= levels.AGENT, levels.AGENT + heading, grid).astype(np.uint8)


def _four_rooms(rng: RandomState) -> np.ndarray:
    return _facing(families.four_rooms(rng), rng.randint(4))


def _maze_test(name: str, draw: Callable[[RandomState], np.ndarray], **rules: int) -> Test:
    """Unless the rules say otherwise, DCD allows twice as many steps as the maze has cells."""
    rng = RandomState(0)
    grids = [draw(rng) for _ in range(EPISODES)]
    batch = Mazes(_SLOTS, actions=3, **{"max_steps": 2 * grids[0].size} | rules)
    return Test(name, batch, [levels.as_task(grid) for grid in grids])


def maze_tests(folder: Path) -> Iterator[Test]:
    for name in FIXED_MAZES:
        grid = _facing(levels.from_file(folder / f"{name}.txt"), 0)
        yield _maze_test(name, lambda _, grid=grid: grid)
    yield _maze_test("SimpleCrossing", families.crossing, max_steps=484, see_through=False)
    yield _maze_test("FourRooms", _four_rooms, max_steps=100, see_through=False)
    yield _maze_test("SmallCorridor", partial(families.corridors, 15))
    yield _maze_test("LargeCorridor", partial(families.corridors, 21))
    yield _maze_test("PerfectMaze", partial(families.perfect_maze, 21))


def walker_tests(profile: Profile) -> Iterator[Test]:
    """All are played on Box2D to their end, the first two in Gymnasium's own code."""
    for name, known_as in _GYMNASIUM.items():
        make = partial(gymnasium.make, known_as)
        batch = GymBatch(_SLOTS, make_env=make, apply_task=lambda env, task: None, max_steps=2000)
        yield Test(name, batch, [Task(np.zeros(1), seed) for seed in range(EPISODES)])
    for name, track in _TRACKS.items():
        params = np.array(TEST_TRACKS[track], float)
        tasks = [Task(params, seed, names=tuple(BOUNDS)) for seed in range(EPISODES)]
        yield Test(name, profile.make_batch(_SLOTS, "box2d"), tasks)


def can_be_scored(run: Path) -> bool:
    config = stored_config(run)
    is_finished = (run / store.RESULT).exists()
    return is_finished and config.student == "ppo" and config.profile in _PROFILES


def scores(run: Path, mazes: Path | None) -> dict[str, float]:
    config = stored_config(run)
    is_maze = config.profile.startswith("maze")
    require(mazes or not is_maze, "give the folder of the fixed mazes with --mazes")
    profile, found = config.make_profile(), {}
    student = finished_student(run, config, profile.make_batch(1, config.engine))
    for test in maze_tests(mazes) if is_maze else walker_tests(profile):
        policy = student.policy(np.random.default_rng(0))
        episodes = Collector(test.batch, 0).play(policy, test.tasks, student.action_repeat)
        returns = np.array([episode.total_reward for episode in episodes])
        found[test.name] = float(100 * (returns > 0).mean() if is_maze else returns.mean())
    return found


def score_new(runs: list[Path], mazes: Path | None, out: Path) -> None:
    """Add to the file, since a run that has been packed has lost the policy to score."""
    table = pd.read_csv(out, index_col=0) if out.exists() else pd.DataFrame()
    for run in runs:
        if run.name not in table.index:
            table = pd.concat([table, pd.DataFrame(scores(run, mazes), [run.name])])
            table.sort_index().round(1).to_csv(out, index_label="run")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", type=Path, help="a results folder")
    parser.add_argument("--mazes", type=Path, help="the folder of the fixed mazes")
    parser.add_argument("--out", type=Path, required=True, help="a CSV file, by run and test")
    options = parser.parse_args()
    try:
        finished = list(filter(can_be_scored, store.run_folders(options.runs)))
        require(finished, f"{options.runs} has no finished run of ppo on {', '.join(_PROFILES)}")
        score_new(finished, options.mazes, options.out)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
