"""`maze-60` and `hardcore` with larger students and budgets, to compare with the UED papers."""

from dataclasses import replace
from typing import Annotated

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.hard_mazes import maze_60
from teachbench.benchmarks.profiles.hardcore import hardcore
from teachbench.benchmarks.profiles.maze import Plays
from teachbench.benchmarks.profiles.walkers import LARGER_TEST
from teachbench.settings import File

_MAZE_STEPS = 100_000_000


def maze(
    *,
    test_set: Annotated[str | None, File("test_set")] = None,
    validation: bool = False,
    test_episodes: Plays = 1,
) -> Profile:
    """The levels and test of maze-60, for 100M steps and with twice the memory.

    Args:
        test_set: A folder of `.txt` grids to test on, each as a family of its own.
        validation: Whether to test on 600 other levels of the test families. Tune on those.
        test_episodes: How often each test level is played.
    """
    return replace(
        maze_60(test_set=test_set, validation=validation, test_episodes=test_episodes),
        version=1,
        earlier={},
        steps=_MAZE_STEPS,
        evaluations=10,
        student_settings={"ppo": {"preset": "maze-long"}},
        snapshot_steps=_MAZE_STEPS,
    )


def walker() -> Profile:
    """The terrain and test of hardcore, for 160M steps."""
    return replace(
        hardcore(),
        steps=160_000_000,
        evaluations=10,
        **LARGER_TEST,
        student_settings={"ppo": {"preset": "hardcore-long"}},
    )
