"""Our levels in Farama's minigrid, which defines the rules."""

from functools import partial
from typing import Any

import numpy as np

from teachbench.environments.maze import levels
from teachbench.errors import InputError
from teachbench.interfaces import Outcome
from teachbench.state import Stateful
from teachbench.tasks import draw_seed

try:
    from minigrid.core import world_object
    from minigrid.core.grid import Grid
    from minigrid.core.mission import MissionSpace
    from minigrid.minigrid_env import MiniGridEnv
except ImportError:
    raise InputError('the minigrid engine needs: pip install "teachbench[minigrid]"') from None

_OBJECTS: dict[int, Any] = {
    levels.WALL: world_object.Wall,
    levels.GOAL: world_object.Goal,
    levels.LAVA: world_object.Lava,
    levels.KEY: partial(world_object.Key, "yellow"),
    levels.LOCKED: partial(world_object.Door, "yellow", is_locked=True),
}


def _mission() -> str:
    return "get to the green goal square"


class MinigridLevel(MiniGridEnv):
    """One level as a plain minigrid environment. Keywords are MiniGridEnv's."""

    def __init__(self, level: Any, **options: Any) -> None:
        self.level = levels.read_level(level)
        height, width = self.level.shape
        ours = {"agent_view_size": 5, "see_through_walls": True}
        options = {**ours, "max_steps": levels.step_limit(self.level), **options}
        super().__init__(MissionSpace(_mission), width=width, height=height, **options)

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        level = levels.placed(self.level, draw_seed(self.np_random))
        for y, row in enumerate(level.tolist()):
            for x, code in enumerate(row):
                if code in _OBJECTS:
                    self.put_obj(_OBJECTS[code](), x, y)
        x, y, self.agent_dir = levels.find_agent(level)
        self.agent_pos = x, y


def _flatten(observation: dict[str, Any]) -> np.ndarray:
    return np.append(observation["image"], observation["direction"])


class MinigridEngine(Stateful):
    """Its state is each slot's level and actions, which it plays again when restored."""

    state_fields = "options episodes"
    transient = ("envs",)

    def __init__(self, size: int, view: int, see_through: bool) -> None:
        self.options = {"agent_view_size": view, "see_through_walls": see_through}
        self.envs: dict[int, MinigridLevel] = {}
        self.episodes: dict[int, tuple[np.ndarray, int, list[int]]] = {}

    def _open(self, slot: int) -> dict[str, Any]:
        grid, limit, _ = self.episodes[slot]
        self.envs[slot] = MinigridLevel(grid, max_steps=limit, **self.options)
        return self.envs[slot].reset(seed=0)[0]

    def start(self, slot: int, grid: np.ndarray, limit: int, observations: np.ndarray) -> None:
        self.episodes[slot] = grid, limit, []
        observations[slot] = _flatten(self._open(slot))

    def step(
        self, actions: np.ndarray, repeats: np.ndarray, observations: np.ndarray, outcome: Outcome
    ) -> None:
        for slot, action in enumerate(actions.tolist()):
            for _ in range(repeats[slot]):
                observation, reward, terminated, truncated, _ = self.envs[slot].step(action)
                self.episodes[slot][2].append(action)
                observations[slot] = _flatten(observation)
                outcome.rewards[slot] = reward
                outcome.terminated[slot], outcome.truncated[slot] = terminated, truncated
                outcome.steps[slot] += 1
                if terminated or truncated:
                    break

    @property
    def agents(self) -> np.ndarray:
        """Each slot's x, y and heading, up to the last slot that has started."""
        agents = np.zeros((max(self.envs) + 1, 3), int)
        for slot, env in self.envs.items():
            agents[slot] = *env.agent_pos, env.agent_dir
        return agents

    def scene(self, slot: int) -> tuple[np.ndarray, bool]:
        env = self.envs[slot]
        encoded = env.grid.encode().transpose(1, 0, 2)
        grid = (encoded[:, :, None] == levels.ENCODING).all(-1).argmax(-1).astype(np.uint8)
        grid[env.agent_pos[1], env.agent_pos[0]] = levels.AGENT + env.agent_dir
        return grid, env.carrying is not None

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        for slot, (_, _, actions) in self.episodes.items():
            self._open(slot)
            for action in actions:
                self.envs[slot].step(action)
