"""Mazes as a Batch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from teachbench.environments.maze import levels, pictures, routes
from teachbench.environments.maze.spaces import MOST_DRAWS, SETTINGS, MazeSpace, level_of
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch, Outcome, Routine
from teachbench.plugins import is_ours
from teachbench.registry import Registry
from teachbench.tasks import Task, draw_seed, read_vector

ENGINES = Registry(
    "engine",
    {
        "numba": "teachbench.environments.maze.numba_engine:NumbaEngine",
        "minigrid": "teachbench.environments.maze.minigrid_engine:MinigridEngine",
    },
)
_ACTION_SETS = {3: (0, 1, 2), 5: (0, 1, 2, 3, 5), 7: range(7)}
_HIGHEST_CODE = 10


def _are_settings(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    is_sequence = isinstance(value, list | tuple) and all(isinstance(at, Real) for at in value)
    return is_sequence or isinstance(value, Mapping)


def _read_settings(value: Any) -> np.ndarray:
    vector = read_vector(value, SETTINGS)
    for name, number, highest in zip(SETTINGS, vector.tolist(), (MOST_DRAWS, 1), strict=True):
        if not 0 <= number <= highest:
            raise InputError(f"{name} must be 0 to {highest}, not {number:g}")
    return vector


def _read_actions(actions: np.ndarray, count: int) -> np.ndarray:
    is_whole = actions.dtype.kind != "f" or (actions % 1 == 0).all()
    if not (is_whole and actions[actions.argmin()] >= 0 and actions[actions.argmax()] < count):
        wrong = actions[~np.isin(actions, range(count))][0]
        raise InputError(f"an action is a whole number from 0 to {count - 1}, not {wrong}")
    return np.ascontiguousarray(actions, np.int64)


class Mazes(Batch):
    """MiniGrid's mazes: `teachbench/Maze-v0`.

    A task is a level, as text, a Path or a Task, or generator settings. An observation is
    MiniGrid's image, flattened in (x, y, channel) order, then the heading. Through Gymnasium it is
    a dict of `image` and `direction`. The defaults are the papers'; Farama's are `view=7,
    see_through=False`.

    Args:
        size: The number of slots, which Gymnasium supplies.
        view: The side of the agent's view: any odd size from 3.
        see_through: If false, walls and shut doors hide what is behind them.
        max_steps: One step limit for all levels. None goes by size: 250 up to 15 × 15 cells, outer
            wall included, and beyond that twice the number of cells.
        side: Cells along a side, within the outer wall, of the levels that generator settings make
            and of the random ones that are played when no task is given.
        walls: Wall draws in the random levels that are played when no task is given.
        engine: `numba`, or `minigrid` to play in Farama's own package: `pip install
            "teachbench[minigrid]"`.
        actions: 7 for all of MiniGrid's, 3 for left, right and forward, or 5 for those, pick up and
            toggle.
    """

    state_fields = "size view max_steps engine observations"
    transient: ClassVar[tuple[str, ...]] = (
        "space",
        "structured_space",
        "action_codes",
        "see_through",
    )
    render_fps = 10

    def __init__(
        self,
        size: int,
        view: int = 5,
        see_through: bool = True,
        max_steps: int | None = None,
        side: int = 13,
        walls: int = 25,
        engine: str = "numba",
        actions: int = 7,
    ) -> None:
        views = range(3, levels.LARGEST_SIDE + 1, 2)
        require(view in views, f"view must be an odd number from 3 to {views[-1]}, not {view!r}")
        require(max_steps is None or max_steps >= 1, f"max_steps must be at least 1: {max_steps}")
        require(actions in tuple(_ACTION_SETS), f"actions must be 3, 5 or 7, not {actions!r}")
        self.size, self.view, self.see_through = size, int(view), bool(see_through)
        self.max_steps = max_steps and int(max_steps)
        self.space = MazeSpace(side, walls)
        self.engine = ENGINES.load(engine)(size, self.view, self.see_through)
        self.observations = np.zeros((size, 3 * self.view**2 + 1), np.uint8)
        self.observation_space = Box(0, _HIGHEST_CODE, self.observations.shape[1:], np.uint8)
        # With MiniGrid's bound of 255, Stable-Baselines3 would pick a network for Atari screens.
        image = Box(0, _HIGHEST_CODE, (self.view, self.view, 3), np.uint8)
        self.structured_space = Dict(image=image, direction=Discrete(4))
        self.action_codes = np.array(_ACTION_SETS[actions], np.int64)  # As the engines know them.
        self.action_space = Discrete(len(self.action_codes))

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        if value is None:
            return self.space.sample(rng)
        if isinstance(value, Task):
            return self._checked(value)
        if _are_settings(value):
            return Task(_read_settings(value), draw_seed(rng), names=SETTINGS)
        return self.space.task(value, rng)

    def _checked(self, task: Task) -> Task:
        if not 0 <= task.start < 1:
            raise InputError(f"a task's start must be in [0, 1), not {task.start}")
        if levels.is_level(task.params):
            return task
        if not _are_settings(task.params):
            return replace(task, params=levels.read_level(task.params))
        require(task.seed >= 0, f"a task's seed must be 0 or more, not {task.seed}")
        named = set(task.names) == set(SETTINGS)
        given = {name: task[name] for name in SETTINGS} if named else task.params
        return replace(task, params=_read_settings(given), names=SETTINGS)

    def _level(self, task: Task) -> tuple[np.ndarray, int]:
        """Return the task's level and its step limit."""
        grid = task.params
        if task.start or not levels.is_level(grid):
            grid = level_of(self._checked(task), self.space.side)
            grid = routes.begun_at(grid, task.start) if task.start else grid
        return grid, math.ceil(self.time_share * (self.max_steps or levels.step_limit(grid)))

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            self.engine.start(slot, *self._level(task), self.observations)

    def starter(self, tasks: Sequence[Task], picks: np.ndarray) -> Routine:
        return self.engine.starter([*map(self._level, tasks)], self.observations, picks)

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        size = self.size
        if actions.shape != (size,) or repeats.shape != (size,):
            raise InputError(f"actions must have shape {(size,)}, not {actions.shape}")
        outcome = Outcome.zeros(size)
        codes = self.action_codes[_read_actions(actions, len(self.action_codes))]
        self.engine.step(codes, repeats, self.observations, outcome)
        return outcome

    def poses(self) -> list[list[int]]:
        return self.engine.agents[:, :3].tolist()

    @property
    def is_compiled(self) -> bool:
        return is_ours(type(self)) and hasattr(self.engine, "stepper")

    def stepper(self, actions: np.ndarray, repeats: np.ndarray, outcome: Outcome) -> Routine:
        return self.engine.stepper(actions, self.action_codes, repeats, self.observations, outcome)

    def structure(self, rows: np.ndarray) -> dict[str, Any]:
        """Convert flat observations to MiniGrid's dict of `image` and `direction`."""
        image = rows[..., :-1].reshape(*rows.shape[:-1], self.view, self.view, 3)
        return {"image": image.copy(), "direction": rows[..., -1].astype(np.int64)[()]}

    def render(self, slot: int) -> np.ndarray:
        grid, holding = self.engine.scene(slot)
        seen = self.structure(self.observations[slot])["image"][..., 0] > 0
        return pictures.draw_view(grid, seen, holding)
