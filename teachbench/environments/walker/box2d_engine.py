"""Real Box2D: the reference that `lanes` must agree with."""

from functools import partial

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.box2d_world import World
from teachbench.environments.walker.engine import Engine, Stage
from teachbench.environments.walker.scenery import Scenery
from teachbench.environments.walker.terrain import Terrain


class Box2DEngine(Engine):
    def __init__(self, body: Body, scenery: Scenery) -> None:
        super().__init__(body, scenery)
        self.worlds: dict[int, World] = {}

    def build(self, slot: int, terrain: Terrain) -> None:
        self.worlds[slot] = World(self.body, terrain, self.harmless)

    def stepping(self, actions: np.ndarray, active: np.ndarray) -> Stage:
        return partial(self._step, actions, active)

    def reading_parts(self, wanted: np.ndarray) -> Stage:
        return partial(self._read_parts, wanted)

    def applying(self, wrenches: np.ndarray, wanted: np.ndarray) -> Stage:
        return partial(self._apply, wrenches, wanted)

    def _step(self, actions: np.ndarray, active: np.ndarray) -> None:
        slots = active.nonzero()[0]
        directions = np.sign(actions).tolist()
        torques = (self.body.torque * np.minimum(np.abs(actions), 1)).tolist()
        rows = [self.worlds[slot].step(directions[slot], torques[slot]) for slot in slots.tolist()]
        if rows:
            self.readings[slots] = rows

    def _read_parts(self, wanted: np.ndarray) -> None:
        for slot in wanted.nonzero()[0].tolist():
            self.part_states[slot] = self.worlds[slot].part_states()

    def _apply(self, wrenches: np.ndarray, wanted: np.ndarray) -> None:
        for slot in wanted.nonzero()[0].tolist():
            self.worlds[slot].apply(wrenches[slot].tolist())
