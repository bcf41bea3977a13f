"""Meta-ACL's track (Portelas et al., 2020): gaps between posts, for walkers and climbers alike."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from teachbench.environments.walker.batch import Walkers
from teachbench.environments.walker.bodies import climber, old_biped
from teachbench.environments.walker.engine import SUBMERGED
from teachbench.environments.walker.terrain import (
    CEILING,
    GRASPABLE,
    Terrain,
    edges,
    polygons,
    rectangle,
)
from teachbench.environments.walker.units import SPAWN_X, TERRAIN_STEP
from teachbench.errors import match_name, require

_FLOOR = 430 / 120
_ROOF = _FLOOR + 10
_POST = 0.8 * TERRAIN_STEP
_XS = TERRAIN_STEP * np.arange(200)
_RANGES = {"gap": (2.5, 7.5), "spacing": (0.0, 6.0)}


def _rectangles(x: np.ndarray, y: Any, width: float, height: Any) -> np.ndarray:
    return rectangle(x, y + 0 * x, width, height).transpose(2, 0, 1)


class GapTrack(Walkers):
    """The gap track, in which `limb_scale` shortens a walker's legs or a climber's arms."""

    usual_ranges = _RANGES
    medium = (SUBMERGED,)  # Always 0, as is the last entry. The original has both.
    vy_scale = 0.086
    trailing = 1

    def __init__(
        self, size: int, body: str = "walker", limb_scale: float = 1.0, **options: Any
    ) -> None:
        require(0.25 <= limb_scale <= 2, f"limb_scale must be 0.25 to 2, not {limb_scale}")
        if match_name("body", body, ("walker", "climber")) == "walker":
            super().__init__(size, old_biped(34 * limb_scale, fatal=False), **options)
        else:
            super().__init__(size, climber(legs=False, arm=28 * limb_scale), lidar="up", **options)

    def terrain(self, task: Mapping[str, float], rng: np.random.Generator) -> Terrain:
        xs = _XS[_XS >= 8][:: max(1, math.ceil(task["spacing"] / TERRAIN_STEP))]
        rising = np.maximum(0.05, rng.normal(task["gap"] - 2.5, 0.05, len(xs)))
        hanging = np.maximum(0.05, rng.normal(7.5 - task["gap"], 0.2, len(xs)))
        around_posts = _rectangles(xs - _POST, _ROOF - hanging - _POST, 3 * _POST, hanging + _POST)
        return Terrain.of(
            polygons(_rectangles(xs, _FLOOR, _POST, rising)),
            polygons(_rectangles(xs, _ROOF - hanging, _POST, hanging), CEILING),
            polygons(around_posts, GRASPABLE),
            polygons(_rectangles(_XS[:-1], _ROOF - 0.5, TERRAIN_STEP, 0.5), GRASPABLE),
            edges(np.stack([_XS, np.full_like(_XS, _FLOOR)], axis=1)),
            edges(np.stack([_XS, np.full_like(_XS, _ROOF)], axis=1), CEILING),
            foothold=(SPAWN_X, _FLOOR),
            handhold=_ROOF - 0.01,
        )
