"""Mazes that read generator settings as a given box does."""

from typing import Any

import numpy as np

from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.boxes import LevelBox
from teachbench.tasks import Task


class BoxMazes(Mazes):
    """A task is a level, or a point of `box`."""

    transient = ("box",)

    def __init__(self, size: int, box: LevelBox, **options: Any) -> None:
        super().__init__(size, **options)
        self.box, self.space = box, box.space

    def _level(self, task: Task) -> tuple[np.ndarray, int]:
        return super()._level(self.box.as_level(task))
