"""Integrating a part's motion, and computing its bounding boxes."""

from typing import Any

from teachbench.environments.walker.lanes.records import MAX_ROTATION, MAX_TRANSLATION
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.elementary import cos_sin_lanes
from teachbench.kernels.simd import (
    Lanes,
    Mask,
    lanes,
    maximum,
    minimum,
    sqrt,
    where,
    wide,
)


@inlined
def clamp(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return minimum(maximum(value, low), high)


@inlined
def reciprocal(value: Lanes) -> Lanes:
    """Return 1 / value, or 0 for 0, so that a constraint between static parts does nothing."""
    return where(value > 0, 1 / value, 0)


@inlined
def rotate(cos: Any, sin: Any, x: Any, y: Any) -> tuple[Any, Any]:
    return cos * x - sin * y, sin * x + cos * y


@inlined
def mobilise(record: Any, moving: Mask) -> None:
    """Give the part its mass in these lanes and an infinite one in the rest.

    This is how lanes sit out a phase of the solver: every impulse leaves them as they are.
    """
    part = wide(record)
    part.inv_mass = where(moving, record.own_inv_mass, 0)
    part.inv_inertia = where(moving, record.own_inv_inertia, 0)


@inlined
def mark_start(record: Any, moving: Mask) -> None:
    """Begin the part's sweep at its present pose, in these lanes."""
    part = wide(record)
    part.start_x = where(moving, part.x, part.start_x)
    part.start_y = where(moving, part.y, part.start_y)
    part.start_angle = where(moving, part.angle, part.start_angle)


@compiled
def drift(record: Any, duration: Lanes) -> None:
    """Move at the present velocity, slowed if that would go too far in one step."""
    part = wide(record)
    distance = duration * sqrt(part.vx * part.vx + part.vy * part.vy)
    slowing = where(distance > MAX_TRANSLATION, MAX_TRANSLATION / distance, 1)
    part.vx *= slowing
    part.vy *= slowing
    turn = abs(duration * part.spin)
    part.spin *= where(turn > MAX_ROTATION, MAX_ROTATION / turn, 1)
    part.x += duration * part.vx
    part.y += duration * part.vy
    part.angle += duration * part.spin


@compiled
def _bounds(outline: Any, x: Lanes, y: Lanes, cos: Lanes, sin: Lanes) -> tuple[Lanes, ...]:
    left = right = bottom = top = lanes(0)
    for i in range(outline.count):
        dx, dy = rotate(cos, sin, outline.x[i], outline.y[i])
        left, right = minimum(left, dx), maximum(right, dx)
        bottom, top = minimum(bottom, dy), maximum(top, dy)
    return x + left, x + right, y + bottom, y + top


@compiled
def locate(record: Any, outline: Any) -> None:
    """Derive the part's rotation, its bounding box, and the box around both ends of its sweep."""
    part = wide(record)
    part.cos, part.sin = cos_sin_lanes(part.angle)
    part.left, part.right, part.bottom, part.top = _bounds(
        outline, part.x, part.y, part.cos, part.sin
    )
    part.start_cos, part.start_sin = cos, sin = cos_sin_lanes(part.start_angle)
    left, right, bottom, top = _bounds(outline, part.start_x, part.start_y, cos, sin)
    part.swept_left, part.swept_right = minimum(left, part.left), maximum(right, part.right)
    part.swept_bottom, part.swept_top = minimum(bottom, part.bottom), maximum(top, part.top)
