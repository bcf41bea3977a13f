"""The forces of `Task.assistance`: damped springs that hold a walker's hull up and upright."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.engine import ANGLE, SPIN, VY, X, Y
from teachbench.environments.walker.scenery import first_reaching, following
from teachbench.environments.walker.terrain import SOLID
from teachbench.environments.walker.units import GRAVITY
from teachbench.kernels.compiling import compiled, kernel

_SAG = 0.25  # The share of its height by which the hull sinks before the spring bears all weight.
_FREQUENCY = 10.0  # Of the turning spring, in radians a second. It is stable at 50 steps a second.


def spring_constants(body: Body) -> tuple[float, ...]:
    """Return the hull's starting height, then stiffness and damping of the lift and of the turn."""
    hull = body.parts[body.head]
    height, inertia = body.spawn_height + hull.position[1], hull.mass_properties[2]
    mass = sum(part.mass_properties[0] for part in body.parts)
    stiffness = -GRAVITY * mass / (_SAG * height)
    lift = stiffness, math.sqrt(stiffness * mass)
    return tuple(map(float, (height, *lift, inertia * _FREQUENCY**2, 2 * inertia * _FREQUENCY)))


@compiled
def _clearance(shapes: Any, count: int, x: float, y: float) -> float:
    """Return the distance from a point straight down to solid terrain, or infinity."""
    least = math.inf
    for index in range(first_reaching(shapes, count, x), count):
        shape = shapes[index]
        if shape.left > x:
            break
        for i in range(shape.count if shape.kind & SOLID else 0):
            j = following(i, shape.count)
            if (shape.x[i] <= x) != (shape.x[j] <= x):
                along = (x - shape.x[i]) / (shape.x[j] - shape.x[i])
                drop = y - shape.y[i] - along * (shape.y[j] - shape.y[i])
                if 0 <= drop < least:
                    least = drop
    return least


@kernel
def support_forces(
    constants: tuple[float, ...],
    head: int,
    readings: np.ndarray,
    shapes: Any,
    counts: np.ndarray,
    amounts: np.ndarray,
    active: np.ndarray,
    assisted: np.ndarray,
    wrenches: np.ndarray,
) -> None:
    """Mark the active slots that are `assisted`, and set the lift and torque on their hulls.

    `wrenches` has shape (slots, parts, 3). The lift never pulls down, and over a pit there is none.
    """
    height, stiffness, damping, turn_stiffness, turn_damping = constants
    for slot in range(len(active)):
        assisted[slot] = active[slot] and amounts[slot] > 0
        if assisted[slot]:
            hull = readings[slot]
            sag = height - _clearance(shapes[slot], counts[slot], hull[X], hull[Y])
            lift = max(0.0, stiffness * sag - damping * hull[VY]) if sag > 0 else 0.0
            torque = -turn_stiffness * hull[ANGLE] - turn_damping * hull[SPIN]
            wrenches[slot, head, 1] = amounts[slot] * lift
            wrenches[slot, head, 2] = amounts[slot] * torque
