"""Water's forces on a body, as TeachMyAgent computes them: buoyancy, drag, lift and push."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.scenery import following
from teachbench.environments.walker.terrain import MAX_VERTICES
from teachbench.environments.walker.units import GRAVITY
from teachbench.kernels.compiling import compiled, inlined, kernel
from teachbench.kernels.elementary import cos_sin

# Points are relative to the part's origin. The rest describes the motor that turns the part.
SWIMMER = np.dtype(
    [
        ("count", "i8"),
        ("vertices", "f8", (MAX_VERTICES, 2)),
        *((name, "f8") for name in ("centre_x", "centre_y", "inertia", "anchor_x", "anchor_y")),
        *((name, "f8") for name in ("lower", "upper")),  # Of the angle to the parent.
        ("parent", "i8"),
    ]
)
_SKINS = 0.02


def describe(body: Body) -> np.ndarray:
    """Return a SWIMMER record per part. Hand sensors have no vertices, and feel no water."""
    parts = np.zeros(len(body.parts), SWIMMER)
    for record, part in zip(parts, body.parts, strict=True):
        mass, (x, y), inertia = part.mass_properties
        record["count"], record["centre_x"], record["centre_y"] = len(part.vertices), x, y
        record["vertices"][: len(part.vertices)] = np.reshape(part.vertices, (-1, 2))
        record["inertia"] = inertia + mass * (x * x + y * y)
    for motor in body.motors:
        record = parts[motor.child]
        record["anchor_x"], record["anchor_y"] = motor.child_anchor
        record["lower"], record["upper"] = np.add(motor.limits or 0, motor.reference_angle)
        record["parent"] = motor.parent
    return parts


def make_scratch() -> np.ndarray:
    """Allocate a polygon and its clipped copy. Each side of the water may add a vertex."""
    return np.zeros((2, MAX_VERTICES + 4, 2))


@compiled
def _clip(points: np.ndarray, count: int, axis: int, side: int, edge: float, kept: Any) -> int:
    """Copy the part of a polygon for which side · (coordinate − edge) < 0."""
    n = 0
    for i in range(count):
        j = following(i, count)
        here, there = side * (points[i, axis] - edge), side * (points[j, axis] - edge)
        if here < 0:
            kept[n, 0], kept[n, 1] = points[i, 0], points[i, 1]
            n += 1
        if (here < 0) != (there < 0):
            for k in range(2):
                kept[n, k] = points[i, k] + here / (here - there) * (points[j, k] - points[i, k])
            n += 1
    return n


@inlined
def _add(wrench: np.ndarray, x: float, y: float, force_x: float, force_y: float) -> None:
    """Add a force that acts at (x, y), relative to the centre of mass."""
    wrench[0] += force_x
    wrench[1] += force_y
    wrench[2] += x * force_y - y * force_x


@compiled
def _add_forces(
    part: Any,
    state: np.ndarray,
    torque: float,
    anchor_x: float,
    anchor_y: float,
    points: np.ndarray,
    count: int,
    wrench: np.ndarray,
) -> None:
    """Add the forces on the submerged polygon `points`, relative to the centre of mass."""
    vx, vy, spin = state[3], state[4], state[5]
    stroke_x, stroke_y = torque * anchor_y, -torque * anchor_x
    vigour = (torque + part.inertia * spin) ** 2
    for i in range(count):
        j = following(i, count)
        ax, ay, bx, by = points[i, 0], points[i, 1], points[j, 0], points[j, 1]
        # Buoyancy, as the sum over the triangles between the centre and each side.
        _add(wrench, (ax + bx) / 3, 0.0, 0.0, -GRAVITY * (ax * by - ay * bx) / 2)

        # The side's direction and outward normal, each as long as the side.
        ex, ey = bx - ax, by - ay
        nx, ny = ey, -ex
        x, y = (ax + bx) / 2, (ay + by) / 2
        ux, uy = vx - spin * y, vy + spin * x
        speed, facing = math.sqrt(ux * ux + uy * uy), nx * ux + ny * uy
        if facing > 0:
            ux, uy = ux / speed, uy / speed
            pressure = 0.25 * facing * speed
            drag = min(pressure, 2000)
            lift = min(pressure * (ex * ux + ey * uy) / math.sqrt(ex * ex + ey * ey), 500)
            _add(wrench, x, y, -drag * ux - lift * uy, -drag * uy + lift * ux)

        # The push has no reaction and is not physical, but the published gaits depend on it.
        push = -0.05 * max(nx * stroke_x + ny * stroke_y, 0) * vigour
        push_x, push_y = min(max(push * stroke_x, -20), 20), min(max(push * stroke_y, -20), 20)
        _add(wrench, anchor_x, anchor_y, push_x, push_y)


@kernel
def water_forces(
    parts: Any,
    states: np.ndarray,
    waters: Any,
    wanted: np.ndarray,
    wet: np.ndarray,
    scratch: np.ndarray,
    wrenches: np.ndarray,
) -> None:
    """Set each part's force and torque, and then `wet` to whether it now touches the water.

    Only parts that were wet before feel it: the original notices their entry one step late.
    """
    points, spare = scratch[0], scratch[1]
    for slot in range(len(wanted)):
        water = waters[slot]
        for index in range(len(parts) if wanted[slot] else 0):
            part, state, wrench = parts[index], states[slot, index], wrenches[slot, index]
            cos, sin = cos_sin(state[2])
            x = state[0] + cos * part.centre_x - sin * part.centre_y
            y = state[1] + sin * part.centre_x + cos * part.centre_y
            count, lowest = part.count, math.inf
            for i in range(count):
                dx, dy = part.vertices[i, 0] - part.centre_x, part.vertices[i, 1] - part.centre_y
                points[i, 0], points[i, 1] = cos * dx - sin * dy, sin * dx + cos * dy
                lowest = min(lowest, y + points[i, 1])
            was_wet, wet[slot, index] = wet[slot, index], lowest <= water.top + _SKINS
            wrench[0] = wrench[1] = wrench[2] = 0
            if not was_wet:
                continue
            count = _clip(points, count, 1, 1, water.top - y, spare)
            count = _clip(spare, count, 1, -1, water.bottom - y, points)
            count = _clip(points, count, 0, 1, water.right - x, spare)
            count = _clip(spare, count, 0, -1, water.left - x, points)
            is_free = part.lower < state[2] - states[slot, part.parent, 2] < part.upper
            torque = 60 * state[6] if is_free else 0.0  # The original's 60 Hz, in a 50 Hz world.
            dx, dy = part.anchor_x - part.centre_x, part.anchor_y - part.centre_y
            anchor_x, anchor_y = cos * dx - sin * dy, sin * dx + cos * dy
            _add_forces(part, state, torque, anchor_x, anchor_y, points, count, wrench)
