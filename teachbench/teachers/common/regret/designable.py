"""Tasks as sequences of choices, which is how a designer builds them."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from teachbench.errors import InputError
from teachbench.tasks import BoxSpace, Task, TaskSpace


@runtime_checkable
class Designable(Protocol):
    design_cells: int
    """How many options each choice has."""
    design_length: int

    def canvas(self, choices: Sequence[int]) -> np.ndarray:
        """What the designer sees after these choices: a vector, or (x, y, channel) cell codes."""

    def design(self, choices: Sequence[int], rng: np.random.Generator) -> Task: ...


class BinnedBox:
    """Each parameter in turn gets one of equal bins, and a uniform value within it."""

    design_cells = 20

    def __init__(self, space: BoxSpace) -> None:
        self.space, self.design_length = space, space.dims

    def canvas(self, choices: Sequence[int]) -> np.ndarray:
        chosen = np.zeros(self.design_length, np.float32)
        chosen[: len(choices)] = (np.asarray(choices) + 0.5) / self.design_cells * 2 - 1
        return chosen

    def design(self, choices: Sequence[int], rng: np.random.Generator) -> Task:
        unit = (np.asarray(choices) + rng.random(self.design_length)) / self.design_cells
        return self.space.task(self.space.low + self.space.widths * unit, rng)


def require_maze(space: TaskSpace, teacher: str) -> None:
    if not hasattr(space, "free_cells"):
        raise InputError(f"{teacher} needs a maze's levels, not a {type(space).__name__}")


def designable(space: TaskSpace) -> Designable:
    if isinstance(space, Designable):
        return space
    if isinstance(space, BoxSpace):
        return BinnedBox(space)
    raise InputError(f"a designer needs a box or a maze, not a {type(space).__name__}")
