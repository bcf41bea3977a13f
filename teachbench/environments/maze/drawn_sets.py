"""A test set, a validation set and endless further levels, all from the same families."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from teachbench.environments.maze.levels import AGENT, as_task, step_limit
from teachbench.environments.maze.rooms import pick
from teachbench.tasks import Task

Family = Callable[[Any], bytearray]
"""Draws a square, solvable level as a flat grid, in which the agent faces east."""
_SYMMETRIES = range(8)


def _transformed(cells: bytearray, symmetry: int) -> np.ndarray:
    grid = np.frombuffer(cells, np.uint8).reshape(math.isqrt(len(cells)), -1)
    grid = grid.T if symmetry & 4 else grid
    return grid[:: -1 if symmetry & 1 else 1, :: -1 if symmetry & 2 else 1]


def _as_task(cells: bytearray, family: str, rng: Any) -> Task:
    cells[cells.index(AGENT)] += int(4 * rng.random())
    return as_task(_transformed(cells, pick(_SYMMETRIES, rng)).copy(), family)


def _symmetric_forms(cells: bytearray) -> Iterator[bytes]:
    return (_transformed(cells, symmetry).tobytes() for symmetry in _SYMMETRIES)


class DrawnSets:
    """Disjoint sets of levels, counting rotations, mirrors and headings as the same level.

    A task's tag is its family. The two fixed sets draw on RandomState, whose stream is frozen.
    """

    def __init__(self, families: Mapping[str, Family], each: int) -> None:
        self.families, self.each = families, each

    @cached_property
    def _fixed(self) -> tuple[list[Task], list[Task], set[bytes]]:
        test: list[Task] = []
        validation: list[Task] = []
        taken: set[bytes] = set()
        for number, (name, family) in enumerate(self.families.items(), 1):
            rng = np.random.RandomState([zlib.crc32(name.encode()), self.each])
            for tasks in test, validation:
                while len(tasks) < number * self.each:
                    if bytes(cells := family(rng)) not in taken:
                        taken.update(_symmetric_forms(cells))
                        tasks.append(_as_task(cells, name, rng))
        return test, validation, taken

    def held_out(self, validation: bool = False) -> list[Task]:
        """Return the test or validation set, longest step limits first so that tests end sooner."""
        tasks = self._fixed[1] if validation else self._fixed[0]
        return sorted(tasks, key=lambda task: -step_limit(task.params))

    def further(self, rng: np.random.Generator) -> Task:
        """Draw a level of a random family that is in neither fixed set."""
        name = pick(list(self.families), rng)
        while bytes(cells := self.families[name](rng)) in self._fixed[2]:
            pass
        return _as_task(cells, name, rng)
