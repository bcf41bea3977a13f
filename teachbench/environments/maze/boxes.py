"""Boxes of generator settings whose uniform draws make the same levels as a space's `sample`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from teachbench.environments.maze import keys, levels, spaces
from teachbench.tasks import BoxSpace, Task


class LevelBox(BoxSpace):
    """A box of generator settings: counts, then shares from 0 to 1. The seed makes the level.

    A count of at most n runs from 0 to n + 1 and is rounded down, so the ends weigh as the rest do.
    """

    def __init__(
        self, space: spaces.MazeSpace, counts: Mapping[str, int], shares: Sequence[str]
    ) -> None:
        bounds = {name: (0, most + 1) for name, most in counts.items()}
        super().__init__(bounds | dict.fromkeys(shares, (0, 1)))
        self.space, self.most = space, list(counts.values())

    @abstractmethod
    def _generate(self, counts: list[int], shares: list[float], rng: Any) -> np.ndarray: ...

    def level(self, task: Task) -> np.ndarray:
        """Return the level that the task's settings generate, or that it already holds."""
        params = np.asarray(task.params)
        if params.ndim == 2:
            return levels.placed(params, task.seed)
        values = params.tolist()
        counts = [min(int(value), most) for value, most in zip(values, self.most, strict=False)]
        return self._generate(counts, values[len(counts) :], np.random.default_rng(task.seed))

    def as_level(self, task: Task) -> Task:
        """Replace a task's generator settings by their level. Return any other task unchanged."""
        return Task(self.level(task), start=task.start) if np.ndim(task.params) == 1 else task

    def columns(self, task: Task) -> dict[str, float | str]:
        """Return the settings and the level's columns. A test level's settings are NaN."""
        is_level = np.ndim(task.params) == 2
        settings = dict.fromkeys(self.names, np.nan) if is_level else super().columns(task)
        return {**settings, **self.space.columns(Task(self.level(task)))}


class WallBox(LevelBox):
    def __init__(self, space: spaces.MazeSpace) -> None:
        super().__init__(space, {"wall_draws": space.walls}, ["goal_distance"])

    def _generate(self, counts: list[int], shares: list[float], rng: Any) -> np.ndarray:
        return spaces.generate(self.space.side, counts[0], rng, shares[0])


class KeyBox(LevelBox):
    def __init__(self, space: keys.KeySpace) -> None:
        counts = {
            "wall_draws": space.walls,
            "lava_draws": space.lava,
            "partitions": space.partitions,
        }
        super().__init__(space, counts, ["locked_share", "key_distance", "goal_distance"])

    def _generate(self, counts: list[int], shares: list[float], rng: Any) -> np.ndarray:
        return keys.generate(self.space.side, counts, shares[0], rng, *shares[1:])
