"""Range finders. A walker's rays lie side by side in the lanes of one vector."""

from typing import Any

import numpy as np

from teachbench.environments.compiling import compiled, inlined
from teachbench.environments.walker.scenery import first_reaching
from teachbench.environments.walker.simd import (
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
FAN = lane_record("dx dy fraction", *((name, "f4") for name in ("left", "right", "bottom", "top")))


def make_fan(first: float = 0.0, arc: float = 1.5) -> np.ndarray:
    """Rays at angles from straight down, as an array of one FAN."""
    angles = first + arc * np.arange(RAYS) / RAYS
    fan = np.zeros(1, FAN)
    fan["dx"][0, :RAYS], fan["dy"][0, :RAYS] = RANGE * np.sin(angles), -RANGE * np.cos(angles)
    fan["left"], fan["right"] = fan["dx"].min(), fan["dx"].max()
    fan["bottom"], fan["top"] = fan["dy"].min(), fan["dy"].max()
    return fan


@inlined
def _edge_hit(shape: Any, x: float, y: float, dx: Lanes, dy: Lanes) -> Lanes:
    """The fraction of each ray at which it meets the edge, or 1."""
    ax, ay = shape.x[0] - x, shape.y[0] - y
    ex, ey = shape.x[1] - shape.x[0], shape.y[1] - shape.y[0]
    inverse = 1 / (dx * ey - dy * ex)
    fraction, along = (ax * ey - ay * ex) * inverse, (ax * dy - ay * dx) * inverse
    return where((fraction >= 0) & (along >= 0) & (along <= 1), fraction, 1)


@inlined
def _polygon_hit(shape: Any, x: float, y: float, dx: Lanes, dy: Lanes) -> Lanes:
    """The same for a convex polygon, by clipping each ray to its sides. Unseen from inside."""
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


@compiled
def scan(fan: Any, shapes: Any, count: int, x: float, y: float) -> None:
    """Set `fan.fraction` to the share of each ray from (x, y) that is free."""
    rays, nearest = wide(fan), lanes(1)
    for index in range(first_reaching(shapes, count, x + fan.left), count):
        shape = shapes[index]
        if shape.left > x + fan.right:
            break
        if shape.bottom > y + fan.top or shape.top < y + fan.bottom:
            continue
        if shape.count == 2:
            nearest = minimum(nearest, _edge_hit(shape, x, y, rays.dx, rays.dy))
        else:
            nearest = minimum(nearest, _polygon_hit(shape, x, y, rays.dx, rays.dy))
    rays.fraction = nearest
