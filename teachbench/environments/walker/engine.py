"""What the two physics engines have in common."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.scenery import Scenery
from teachbench.environments.walker.terrain import GRASPABLE, Terrain

# The columns of `Engine.readings`: the head, then three for each motor, then for each hand whether
# it touches and whether it holds. SUBMERGED and DEAD are left for the environment to fill.
X, Y, ANGLE, VX, VY, SPIN, CRASHED, SUBMERGED, DEAD, FIRST_MOTOR = range(10)
MOTOR_ANGLE, MOTOR_SPEED, MOTOR_CONTACT, PER_MOTOR = range(4)

Stage = partial[None]


class Engine(ABC):
    """A physics engine with one world per slot, each holding a terrain and a copy of the body.

    Its methods return stages: functions bound to arrays, which act on what those hold when they are
    called. A stage is valid until the next `build`.
    """

    is_compiled = False
    """Whether its stages are kernels."""

    def __init__(self, body: Body, scenery: Scenery) -> None:
        self.body, self.scenery = body, scenery
        columns = FIRST_MOTOR + PER_MOTOR * len(body.motors) + 2 * len(body.hands)
        self.readings = np.zeros((len(scenery.counts), columns), np.float32)
        self.part_states = np.zeros((len(scenery.counts), len(body.parts), 7))
        # Climbers may press against whatever they can grasp.
        self.harmless = GRASPABLE if body.hands else 0

    @abstractmethod
    def build(self, slot: int, terrain: Terrain) -> None:
        """Replace the slot's world with a new one. The terrain is already in the scenery."""

    @abstractmethod
    def stepping(self, actions: np.ndarray, active: np.ndarray) -> Stage:
        """Advance the active slots by one time step and refresh their readings.

        An action sets its motor's direction by its sign and its torque limit by its size.
        """

    @abstractmethod
    def reading_parts(self, wanted: np.ndarray) -> Stage:
        """Refresh `part_states` in these slots.

        A part's row is its origin's x and y, its angle, its centre's velocity, its spin, and the
        impulse of the motor that turns it.
        """

    @abstractmethod
    def applying(self, wrenches: np.ndarray, wanted: np.ndarray) -> Stage:
        """Add a force (x, y) and a torque to each part of these slots, for their next step."""
