"""Range finders. A walker's rays lie side by side in the lanes of one vector."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.scenery import first_reaching
from teachbench.environments.walker.terrain import CREEPER, VISIBLE, WATER
from teachbench.errors import match_name
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.simd import (
    Lanes,
    lane_record,
    lanes,
    maximum,
    minimum,
    where,
    wide,
)

RAYS = 10
RANGE = 16 / 3
# The angle of the first ray from straight down, and the angle that all ten span.
_ARCS = {"down": (0, 1.5), "up": (1.5, 2.3), "full": (0, np.pi)}
FAN = lane_record(
    "dx dy fraction surface", *((name, "f4") for name in ("left", "right", "bottom", "top"))
)


def make_fan(lidar: str) -> np.ndarray:
    """Return the rays' directions and bounding box, as an array of one FAN record."""
    first, arc = _ARCS[match_name("lidar", lidar, _ARCS)]
    fan = np.zeros(1, FAN)
    for ray in range(RAYS):
        angle = first + arc * ray / RAYS
        fan["dx"][0, ray], fan["dy"][0, ray] = RANGE * math.sin(angle), -RANGE * math.cos(angle)
    fan["left"], fan["right"] = fan["dx"].min(), fan["dx"].max()
    fan["bottom"], fan["top"] = fan["dy"].min(), fan["dy"].max()
    return fan


@inlined
def _edge_hit(shape: Any, x: float, y: float, dx: Lanes, dy: Lanes) -> Lanes:
    """Return the fraction of each ray at which it meets the edge, or 1."""
    ax, ay = shape.x[0] - x, shape.y[0] - y
    ex, ey = shape.x[1] - shape.x[0], shape.y[1] - shape.y[0]
    inverse = 1 / (dx * ey - dy * ex)
    fraction, along = (ax * ey - ay * ex) * inverse, (ax * dy - ay * dx) * inverse
    return where((fraction >= 0) & (along >= 0) & (along <= 1), fraction, 1)


@inlined
def _polygon_hit(shape: Any, x: float, y: float, dx: Lanes, dy: Lanes) -> Lanes:
    """Return the fraction of each ray at which it enters a convex polygon, or 1."""
    enter, leave = lanes(-1), lanes(1)
    for i in range(shape.count):
        depth = shape.normal_x[i] * (shape.x[i] - x) + shape.normal_y[i] * (shape.y[i] - y)
        rate = shape.normal_x[i] * dx + shape.normal_y[i] * dy
        crossing = depth / rate
        enter = where(rate < 0, maximum(enter, crossing), enter)
        leave = where(rate > 0, minimum(leave, crossing), leave)
        if depth < 0:
            leave = where(rate == 0, -1, leave)
    return where((enter > 0) & (enter <= leave), enter, 1)


@inlined
def _cast(rays: Any, shape: Any, x: float, y: float) -> None:
    if shape.count == 2:
        fraction = _edge_hit(shape, x, y, rays.dx, rays.dy)
    else:
        fraction = _polygon_hit(shape, x, y, rays.dx, rays.dy)
    code = -1 if shape.kind == WATER else 1 if shape.kind == CREEPER else 0
    rays.surface = where(fraction < rays.fraction, code, rays.surface)
    rays.fraction = minimum(rays.fraction, fraction)


@compiled
def scan(fan: Any, shapes: Any, count: int, water: Any, x: float, y: float) -> None:
    """Set `fan.fraction` to the share of each ray from (x, y) that is free.

    Where that is below 1, `fan.surface` says what was hit: -1 water, 1 a creeper, or else 0.
    """
    rays = wide(fan)
    rays.fraction = 1
    for index in range(first_reaching(shapes, count, x + fan.left), count):
        shape = shapes[index]
        if shape.left > x + fan.right:
            break
        if shape.kind & VISIBLE and shape.bottom <= y + fan.top and shape.top >= y + fan.bottom:
            _cast(rays, shape, x, y)
    if water.count:
        _cast(rays, water, x, y)
