"""Mazes on which the choice of training levels shows in the score."""

from typing import Annotated

from teachbench.benchmarks.profiles.base import Profile, Script
from teachbench.benchmarks.profiles.maze import Draws, Edits, Plays, maze_tests
from teachbench.declare import Duration
from teachbench.environments.maze import (
    key_families,
    optimum,
    routes,
    scripts,
    wall_families,
)
from teachbench.environments.maze.boxes import KeyBox, LevelBox, WallBox
from teachbench.environments.maze.drawn_sets import DrawnSets
from teachbench.environments.maze.keys import KeySpace
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.errors import require
from teachbench.settings import File
from teachbench.tasks import Task

_SIDE = 13
_SCRIPTS: dict[str, Script] = {
    "uniform": scripts.uniform,
    "bouncer": scripts.bouncer,
    "wall-follower": scripts.wall_follower,
    "seeker": scripts.seeker,
}


def _profile(
    settings: LevelBox,
    sets: DrawnSets,
    *,
    actions: int,
    planes: tuple[str, ...],
    steps: int,
    time_share: float = 1.0,
    max_steps: int | None = None,
    box: bool,
    test_set: str | None,
    validation: bool,
    test_episodes: int,
) -> Profile:
    require(test_set is None or not validation, "give test_set or validation, not both")
    first_version = {
        "steps": 20_000_000,
        "evaluations": 12,
        "queue": 0,
        "time_share": 1.0,
        "student_settings": {"ppo": {"preset": "maze-lean", "planes": planes}},
        "snapshot_steps": None,
    }
    return Profile(
        version=2,
        earlier={1: first_version},
        environment="teachbench.environments.maze.box_batch:BoxMazes",
        options={"box": settings, "actions": actions, "max_steps": max_steps},
        actions="discrete",
        step_cost=1e-6,
        space=settings if box else settings.space,
        box=settings,
        honours_start=True,
        has_cells=True,
        solver=lambda task: _solution(settings, task),
        has_subgoals=isinstance(settings, KeyBox),
        optimal_return=lambda task: optimum.optimal_return(
            settings.as_level(task), _SIDE, max_steps
        ),
        test_tasks=lambda: maze_tests(sets.held_out, test_set, validation, test_episodes),
        time_share=1.0 if test_set else time_share,
        control_tasks=sets.further,
        scripts=_SCRIPTS,
        steps=steps,
        evaluations=steps // 1_000_000,
        queue=32,
        return_range=(0, 1),
        success_threshold=0,
        easy_start=(0,) * settings.dims,
        student_settings={"ppo": {"preset": "maze-soap", "planes": planes}},
        stored_steps=100_000,  # At 400 bytes a row, 13 MB even if episodes take three steps.
        snapshot_bytes=4_000_000,
        snapshot_steps=steps,
    )


def _solution(settings: LevelBox, task: Task) -> list[int]:
    """Return the actions that solve a level. Without "drop", toggle is 4, not MiniGrid's 5."""
    return [min(action, 4) for action in routes.solution(settings.level(task))]


def maze_60(
    *,
    walls: Draws = 60,
    edits: Edits = 5,
    box: bool = False,
    test_set: Annotated[str | None, File("test_set")] = None,
    validation: bool = False,
    test_episodes: Plays = 1,
) -> Profile:
    """13 x 13 mazes of 0 to 60 wall draws, tested on rooms, labyrinths and perfect mazes.

    Args:
        walls: The most cells that are drawn to be walls, with replacement.
        edits: Cells changed by a mutation.
        box: Whether every teacher gets the box of generator settings, and not only those that need
            one.
        test_set: A folder of `.txt` grids to test on, each as a family of its own.
        validation: Whether to test on 600 other levels of the test families. Tune on those.
        test_episodes: How often each test level is played.
    """
    settings = WallBox(MazeSpace(_SIDE, walls, vary_walls=True, edits=edits))
    return _profile(
        settings,
        wall_families.SETS,
        actions=3,
        planes=("wall", "goal"),
        steps=8_000_000,
        time_share=0.5,  # With all of its time, Random's student nearly catches the control's.
        box=box,
        test_set=test_set,
        validation=validation,
        test_episodes=test_episodes,
    )


def maze_keys(
    *,
    walls: Draws = 30,
    lava: Draws = 8,
    partitions: Draws = 4,
    edits: Edits = 5,
    max_steps: Duration = 64,
    box: bool = False,
    test_set: Annotated[str | None, File("test_set")] = None,
    validation: bool = False,
    test_episodes: Plays = 1,
) -> Profile:
    """13 x 13 mazes with doors, a key and lava, tested on rooms whose goal is locked away.

    Args:
        walls: The most cells that are drawn to be walls, with replacement.
        lava: The most cells that are drawn to be lava.
        partitions: The most walls right across a room, each with a gap or a locked door.
        edits: Cells changed by a mutation.
        max_steps: The step limit of every level. It is short, since aimless wandering finds key and
            door in the end.
        box: Whether every teacher gets the box of generator settings, and not only those that need
            one.
        test_set: A folder of `.txt` grids to test on, each as a family of its own.
        validation: Whether to test on 500 other levels of the test families. Tune on those.
        test_episodes: How often each test level is played.
    """
    settings = KeyBox(KeySpace(_SIDE, walls, lava, partitions, edits))
    return _profile(
        settings,
        key_families.SETS,
        actions=5,
        planes=("wall", "goal", "lava", "key", "door"),
        steps=7_000_000,
        max_steps=max_steps,
        box=box,
        test_set=test_set,
        validation=validation,
        test_episodes=test_episodes,
    )
