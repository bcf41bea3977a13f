"""The classroom toys of Portelas et al. (2020): the toy, with learners that start apart."""

import numpy as np

from teachbench.environments.toy import Toy
from teachbench.errors import match_name

# In the order of the quarter turns that bring each to the origin.
CORNERS = {"lower left": (0, 0), "upper left": (0, 1), "upper right": (1, 1), "lower right": (1, 0)}


class CornerToy(Toy):
    """Version 1: the toy turned about its centre, so that learning spreads from `corner`."""

    state_fields = "corner"

    def __init__(self, size: int, *, cubes_per_dim: int = 20, corner: str = "lower left") -> None:
        super().__init__(size, cubes_per_dim=cubes_per_dim)
        self.corner = CORNERS[match_name("corner", corner, CORNERS)]
        self.unlocked[:] = False
        self.unlocked.reshape(self.shape)[-self.corner[0], -self.corner[1]] = True

    def _unlock_beyond(self, cube: int) -> None:
        x, y = np.subtract(np.unravel_index(cube, self.shape), self.corner)
        self.unlocked.reshape(self.shape)[max(0, x) : x + 2, max(0, y) : y + 2] = True


class SpreadingToy(Toy):
    """Version 2: learning starts at any one cube, and spreads to the four side neighbours."""

    def __init__(
        self, size: int, *, cubes_per_dim: int = 20, start_x: int = 0, start_y: int = 0
    ) -> None:
        super().__init__(size, cubes_per_dim=cubes_per_dim)
        self.unlocked[:] = False
        self.unlocked.reshape(self.shape)[start_x, start_y] = True

    def _unlock_beyond(self, cube: int) -> None:
        x, y = np.unravel_index(cube, self.shape)
        grid = self.unlocked.reshape(self.shape)
        grid[max(0, x - 1) : x + 2, y] = grid[x, max(0, y - 1) : y + 2] = True
