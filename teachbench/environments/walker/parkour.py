"""Parkour (Romac et al., 2021): generated ground and ceiling, creepers and water."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.batch import Walkers
from teachbench.environments.walker.bodies import BODIES, DEFAULT_BODY, make_body
from teachbench.environments.walker.cppn import XS, own_weights, parkour_bounds, relief
from teachbench.environments.walker.engine import DEAD, SUBMERGED, Stage, Y
from teachbench.environments.walker.lidar import RAYS
from teachbench.environments.walker.teachmyagent import read_weights
from teachbench.environments.walker.terrain import (
    CEILING,
    CREEPER,
    Terrain,
    edges,
    polygons,
    rectangle,
)
from teachbench.environments.walker.units import PIXELS_PER_METRE, TERRAIN_STEP
from teachbench.environments.walker.water import describe, make_scratch, water_forces
from teachbench.errors import match_name, require
from teachbench.kernels.compiling import kernel

_BREATH = 600  # Steps that a body can spend in the wrong medium.
_SPAWN_HEIGHTS = {"old_classic_bipedal": 75, "old_big_quadru": 94}
_SPLASH_ZONE = 7.0  # The longest body, and the farthest that it can move in a step.


def parkour_body(name: str) -> Body:
    """Return Parkour's form of a body: only chimpanzees crash, and two spawn heights differ."""
    name = match_name("body", name, BODIES)
    body = make_body(name)
    if name in _SPAWN_HEIGHTS:
        body = replace(body, spawn_height=_SPAWN_HEIGHTS[name] / PIXELS_PER_METRE)
    if "chimpanzee" in name:
        return body
    return replace(body, parts=tuple(replace(part, fatal=False) for part in body.parts))


def parkour_track(
    task: Mapping[str, float],
    ground: np.ndarray,
    ceiling: np.ndarray,
    rng: np.random.Generator,
    height_draws: Sequence[float] | None = None,
) -> Terrain:
    """Build Parkour's terrain. `height_draws` replaces the draws of the creepers' lengths."""
    segments = np.arange(len(XS) - 1)
    hung = segments[:: math.ceil(max(0.01, task["creeper_spacing"]) / TERRAIN_STEP) + 1]
    draws = rng.normal(task["creeper_height"], 0.1, len(hung))
    if height_draws is not None:
        require(len(height_draws) >= len(hung), f"height_draws must have {len(hung)} numbers")
        draws = np.array(height_draws[: len(hung)])
    width, lengths = max(0.2, task["creeper_width"]), np.maximum(0.2, draws)
    far_side = np.minimum(len(XS) - 1, hung + max(1, int(width / TERRAIN_STEP)))
    tops = np.maximum(ceiling[hung], ceiling[far_side])
    creepers = rectangle(XS[hung], tops - lengths, width, lengths).transpose(2, 0, 1)

    floor = -1000 / task["smoothing"]
    depth = max(0.01, task["water_level"]) * (ceiling.max() - floor)
    return Terrain.of(
        edges(np.stack([XS, ground], axis=1)),
        edges(np.stack([XS, ceiling], axis=1), CEILING),
        polygons(creepers, CREEPER),
        order=np.concatenate([segments, segments, hung]).argsort(kind="stable"),
        water=rectangle(0, floor, XS[-1], depth),
        handhold=float(ceiling[0]),
        finish=215 * TERRAIN_STEP,
    )


@kernel
def _mask_actions(actions: np.ndarray, breathless: np.ndarray, taken: np.ndarray) -> None:
    """Copy the actions, with zeros for a body that has run out of breath."""
    for slot in range(len(actions)):
        for i in range(actions.shape[1]):
            taken[slot, i] = actions[slot, i] * (breathless[slot] <= _BREATH)


@kernel
def _breathe(
    readings: np.ndarray,
    waters: Any,
    drowns: bool,
    dries: bool,
    active: np.ndarray,
    breathless: np.ndarray,
    near_water: np.ndarray,
) -> None:
    """Count the steps in the wrong medium, and note the active slots that may touch water."""
    for slot in range(len(active)):
        near_water[slot] = active[slot] and readings[slot, Y] < waters[slot].top + _SPLASH_ZONE
        if active[slot]:
            submerged, dead = readings[slot, Y] <= waters[slot].top, breathless[slot] > _BREATH
            readings[slot, SUBMERGED], readings[slot, DEAD] = submerged, dead
            choking = drowns if submerged else dries
            breathless[slot] = breathless[slot] + 1 if choking or dead else 0


class Parkour(Walkers):
    """Ground, ceiling, creepers and water: `teachbench/Parkour-v0`.

    The reset option "height_draws" replaces the random draws of the creepers' lengths.

    Args:
        size: The number of slots, which Gymnasium supplies.
        body: The name of one of TeachMyAgent's bodies. Only chimpanzees can crash here.
        lidar: Where the rays point: `down`, `up` or `full`. None goes by body: up for climbers,
            full for those that breathe water, and down for the rest.
        teachmyagent: The path of a TeachMyAgent checkout, to use its terrain network and boxes and
            not ours. TensorFlow is not needed. Scores on the two terrains cannot be compared.
        **options: Those of `Walkers`.
    """

    start_options = ("push", "height_draws")
    medium = (SUBMERGED, DEAD)
    trailing = RAYS

    def __init__(
        self,
        size: int,
        body: str = DEFAULT_BODY,
        lidar: str | None = None,
        teachmyagent: str | Path | None = None,
        **options: Any,
    ) -> None:
        made = parkour_body(body)
        usual_lidar = "up" if made.hands else "down" if made.breathes == "air" else "full"
        self.weights = read_weights(teachmyagent) if teachmyagent else own_weights()
        self.usual_ranges = parkour_bounds("medium", original=bool(teachmyagent))
        super().__init__(size, made, lidar=lidar or usual_lidar, **options)
        self.swimmer, self.scratch = describe(made), make_scratch()
        self.wet = np.zeros((size, len(made.parts)), bool)
        self.wrenches = np.zeros((size, len(made.parts), 3))
        self.breathless = np.zeros(size, int)

    def heights(self, task: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        require(task["smoothing"] > 1, f"smoothing must be above 1, not {task['smoothing']:g}")
        return relief(self.weights, [task[f"cppn_{i}"] for i in (1, 2, 3)], task["smoothing"])

    def terrain(self, task: Mapping[str, float], rng: np.random.Generator, **draws: Any) -> Terrain:
        return parkour_track(task, *self.heights(task), rng, **draws)

    def settle(self, starting: np.ndarray) -> None:
        self.wet[starting], self.breathless[starting], self.observations[starting] = False, 0, 0
        for stage in self._water_stages(starting):
            stage()
        super().settle(starting)
        self.breathless[starting] = 0

    def stages(self, actions: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, list[Stage]]:
        engine, waters, breathes = self.engine, self.scenery.waters, self.body.breathes
        taken, near_water = np.empty_like(actions), np.empty_like(active)
        medium = engine.readings, waters, breathes == "air", breathes == "water"
        return taken, [
            partial(_mask_actions, actions, self.breathless, taken),
            engine.stepping(taken, active),
            partial(_breathe, *medium, active, self.breathless, near_water),
            *self._water_stages(near_water),
            engine.applying(self.wrenches, near_water),
            *self.assisting(active),
            # At every step, even while an action is held, since surface codes outlive their hit.
            super().observing(active),
        ]

    def observing(self, wanted: np.ndarray) -> Stage:
        """Observe no slot, since the last stage of a step has done it already."""
        return super().observing(np.zeros(0, bool))

    def _water_stages(self, wanted: np.ndarray) -> list[Stage]:
        swimmers = self.swimmer, self.engine.part_states, self.scenery.waters
        forces = partial(water_forces, *swimmers, wanted, self.wet, self.scratch, self.wrenches)
        return [self.engine.reading_parts(wanted), forces]
