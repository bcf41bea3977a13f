"""The maze of the regret-based papers: train on generated levels, test on structured ones."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from teachbench.benchmarks.profiles.base import Play, Profile
from teachbench.declare import Count, Duration, Limit, Range, Whole
from teachbench.environments.maze import cvar, families, levels, optimum, routes
from teachbench.environments.maze.marks import repeated
from teachbench.environments.maze.spaces import MOST_DRAWS, MazeBox, MazeSpace, level_of
from teachbench.errors import require
from teachbench.settings import File
from teachbench.tasks import Task

Draws = Annotated[int, Range(0, MOST_DRAWS)]
Edits = Annotated[int, Range(1, MOST_DRAWS)]
Plays = Annotated[Count, Limit(1000)]
"""How often each level is played."""


def maze_tests(
    held_out: Callable[[bool], list[Task]], test_set: str | None, validation: bool, episodes: int
) -> list[Task]:
    """Return the held-out levels, or those in the folder `test_set`, each `episodes` times."""
    if test_set is None:
        return repeated(held_out(validation), episodes)
    grids = levels.from_folder(test_set)
    return repeated([levels.as_task(grid, name) for name, grid in grids.items()], episodes)


def maze(
    *,
    side: Annotated[int, Range(2, levels.LARGEST_SIDE - 2)] = 13,
    walls: Draws = 25,
    vary_walls: bool = False,
    edits: Edits = 5,
    box: bool = False,
    box_walls: Draws = 60,
    view: Annotated[int, Range(3, levels.LARGEST_SIDE)] = 5,
    see_through: bool = True,
    max_steps: Duration | None = None,
    test_set: Annotated[str | None, File("test_set")] = None,
    validation: bool = False,
    test_episodes: Plays = 1,
    cvar_levels: Annotated[Whole, Limit(10**6)] = 1000,
    cvar_episodes: Plays = 4,
    cvar_percents: tuple[Annotated[float, Range(0, 100, open_low=True)], ...] = (1.0, 10.0),
    minigrid: bool = False,
) -> Profile:
    """Random 13 x 13 mazes, tested on rooms, labyrinths and perfect mazes.

    Args:
        side: Cells along a training level's side, within its outer wall.
        walls: Cells drawn to be walls, with replacement.
        vary_walls: Whether a level has any number of wall draws up to `walls`.
        edits: Cells changed by a mutation.
        box: Whether every teacher gets the box of `wall_draws` and `goal_distance`, and not only
            those that need one.
        box_walls: The box's most wall draws.
        view: The side of what the student sees: any odd size from 3.
        see_through: If false, walls and shut doors hide what is behind them.
        max_steps: One step limit for all levels. Without it, a level's size decides.
        test_set: A folder of `.txt` grids to test on, each as a family of its own.
        validation: Whether to test on 100 other levels of the test families. Tune on those.
        test_episodes: How often each test level is played.
        cvar_levels: Solvable generator levels played after training, to find the worst. 0 turns
            these measures off.
        cvar_episodes: How often each of them is played.
        cvar_percents: The worst shares, in percent, that are played afresh for `cvar_1` and so on.
        minigrid: Whether the final test is played in Farama's package. It also allows `--engine
            minigrid`.
    """
    require(test_set is None or not validation, "give test_set or validation, not both")
    require(cvar_percents, "cvar_percents needs at least one share")
    grids, settings = MazeSpace(side, walls, vary_walls, edits), MazeBox(side, box_walls)

    def final_measures(play: Play) -> dict[str, float]:
        tasks = cvar.solvable_levels(grids, cvar_levels)
        return cvar.worst_case_rates(play, tasks, cvar_episodes, cvar_percents)

    return Profile(
        environment="teachbench.environments.maze.batch:Mazes",
        options={"view": view, "see_through": see_through, "max_steps": max_steps, "side": side},
        engines=("numba", "minigrid") if minigrid else (),
        actions="discrete",
        step_cost=1e-6,
        space=settings if box else grids,
        box=settings,
        honours_start=True,
        has_cells=True,
        solver=lambda task: routes.solution(level_of(task, side)),
        optimal_return=partial(optimum.optimal_return, side=side, max_steps=max_steps),
        test_tasks=partial(maze_tests, families.held_out, test_set, validation, test_episodes),
        control_tasks=families.further,
        steps=10_000_000,
        return_range=(0, 1),
        success_threshold=0,
        easy_start=(0, 0),
        final_measures=final_measures if cvar_levels else None,
        measure_names=cvar.names(cvar_percents) if cvar_levels else (),
        student_settings={"ppo": {"preset": "maze"}},
    )
