"""What the two physics engines have in common."""

from abc import ABC, abstractmethod

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.scenery import Scenery
from teachbench.environments.walker.terrain import Terrain

# The columns of `Engine.readings`: the head, then three for each motor.
X, Y, ANGLE, VX, VY, SPIN, CRASHED, FIRST_MOTOR = range(8)
MOTOR_ANGLE, MOTOR_SPEED, MOTOR_CONTACT, PER_MOTOR = range(4)


class Engine(ABC):
    """One world per slot, each holding a terrain and a copy of the body."""

    def __init__(self, body: Body, scenery: Scenery) -> None:
        self.body, self.scenery = body, scenery
        columns = FIRST_MOTOR + PER_MOTOR * len(body.motors)
        self.readings = np.zeros((len(scenery.counts), columns), np.float32)

    @abstractmethod
    def build(self, slot: int, terrain: Terrain) -> None:
        """Replace the slot's world with a new one. The terrain is already in the scenery."""

    @abstractmethod
    def step(self, actions: np.ndarray, active: np.ndarray) -> None:
        """Advance the active slots by one time step and refresh their readings.

        An action sets its motor's direction by its sign and its torque limit by its size.
        """

    @abstractmethod
    def part_states(self, slot: int) -> np.ndarray:
        """A row per part: its origin's x and y, its angle, its centre's velocity and its spin."""
