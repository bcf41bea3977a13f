"""Motorised hinges with limits, welds and grips, by sequential impulses (Catto, 2005 and 2009)."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.lanes.motion import clamp, reciprocal, rotate
from teachbench.environments.walker.lanes.records import (
    ANGULAR_SLOP,
    LINEAR_SLOP,
    MAX_ANGULAR_CORRECTION,
    WELD,
)
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.elementary import cos_sin_lanes
from teachbench.kernels.simd import Lanes, Mask, where, wide


@inlined
def _point_mass(
    joint: Any, a: Any, b: Any, ax: Lanes, ay: Lanes, bx: Lanes, by: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the effective mass (xx, xy, yy) of the constraint that joins the two anchors."""
    linear = a.inv_mass + b.inv_mass
    xx = linear + a.inv_inertia * ay * ay + b.inv_inertia * by * by
    xy = -(a.inv_inertia * ax * ay + b.inv_inertia * bx * by)
    yy = linear + a.inv_inertia * ax * ax + b.inv_inertia * bx * bx
    scale = joint.engaged * reciprocal(xx * yy - xy * xy)
    return scale * yy, -scale * xy, scale * xx


@inlined
def _apply(joint: Any, a: Any, b: Any, x: Lanes, y: Lanes, twist: Lanes) -> None:
    """Apply an impulse to b at its anchor, and the opposite one to a."""
    # All is read before anything is written, or it would have to be read again.
    spin_a = a.spin - a.inv_inertia * (twist + joint.arm_ax * y - joint.arm_ay * x)
    spin_b = b.spin + b.inv_inertia * (twist + joint.arm_bx * y - joint.arm_by * x)
    moved_a = a.vx - a.inv_mass * x, a.vy - a.inv_mass * y, spin_a
    moved_b = b.vx + b.inv_mass * x, b.vy + b.inv_mass * y, spin_b
    a.vx, a.vy, a.spin = moved_a
    b.vx, b.vy, b.spin = moved_b


@inlined
def _axial_terms(
    a: Any, b: Any, ax: Lanes, ay: Lanes, bx: Lanes, by: Lanes, xx: Lanes, xy: Lanes, yy: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Reduce the 3 × 3 system that constrains point and angle together.

    Eliminating the point leaves one equation for the angular impulse. Returns its mass, and the
    point impulse that each unit of it displaces.
    """
    cross_x = -(a.inv_inertia * ay + b.inv_inertia * by)
    cross_y = a.inv_inertia * ax + b.inv_inertia * bx
    x, y = xx * cross_x + xy * cross_y, xy * cross_x + yy * cross_y
    return reciprocal(a.inv_inertia + b.inv_inertia - cross_x * x - cross_y * y), x, y


@compiled
def prepare_joint(record: Any, parts: Any) -> None:
    """Compute the effective masses, and warm start from the last step's impulses."""
    joint, a, b = wide(record), wide(parts[record.a]), wide(parts[record.b])
    ax, ay = rotate(a.cos, a.sin, joint.anchor_ax, joint.anchor_ay)
    bx, by = rotate(b.cos, b.sin, joint.anchor_bx, joint.anchor_by)
    joint.arm_ax, joint.arm_ay, joint.arm_bx, joint.arm_by = ax, ay, bx, by
    xx, xy, yy = _point_mass(joint, a, b, ax, ay, bx, by)
    joint.mass_xx, joint.mass_xy, joint.mass_yy = xx, xy, yy
    joint.axial_mass = reciprocal(a.inv_inertia + b.inv_inertia)
    axial = _axial_terms(a, b, ax, ay, bx, by, xx, xy, yy)
    joint.limit_mass, joint.coupling_x, joint.coupling_y = axial

    angle = b.angle - a.angle - record.reference_angle
    side = where(angle <= record.lower, -1, where(angle >= record.upper, 1, 0))
    joint.limit_impulse = where(side == joint.side, joint.limit_impulse, 0)
    joint.side = side
    joint.limit_least = where(side > 0, -math.inf, 0)
    joint.limit_most = where(side < 0, math.inf, 0)
    if record.kind == WELD:
        joint.limit_least, joint.limit_most = -math.inf, math.inf
    _apply(joint, a, b, joint.impulse_x, joint.impulse_y, joint.motor_impulse + joint.limit_impulse)


@inlined
def solve_joint_velocity(record: Any, parts: Any) -> None:
    """Run one velocity iteration: the motor, then the point and the limit together.

    The motor and the limit turn about the same axis. So the second need not wait for the first to
    be applied: it only has that much less to do, and their sum is applied once.
    """
    joint, a, b = wide(record), wide(parts[np.uint64(record.a)]), wide(parts[np.uint64(record.b)])
    closing = a.spin - b.spin
    slip_x = a.vx - b.vx - a.spin * joint.arm_ay + b.spin * joint.arm_by
    slip_y = a.vy - b.vy + a.spin * joint.arm_ax - b.spin * joint.arm_bx

    wanted = joint.motor_impulse + joint.axial_mass * (joint.motor_speed + closing)
    motor = clamp(wanted, -joint.motor_most, joint.motor_most)
    remaining = joint.limit_impulse - (motor - joint.motor_impulse)

    turning = closing - joint.coupling_x * slip_x - joint.coupling_y * slip_y
    limit = clamp(remaining + joint.limit_mass * turning, joint.limit_least, joint.limit_most)
    twist = limit - remaining
    x = joint.mass_xx * slip_x + joint.mass_xy * slip_y - joint.coupling_x * twist
    y = joint.mass_xy * slip_x + joint.mass_yy * slip_y - joint.coupling_y * twist
    _apply(joint, a, b, x, y, twist)
    joint.motor_impulse, joint.limit_impulse = motor, limit
    joint.impulse_x += x
    joint.impulse_y += y


@inlined
def solve_joint_position(record: Any, parts: Any) -> Mask:
    """Run one position iteration, limit then point. Return the lanes out of tolerance."""
    joint, a, b = wide(record), wide(parts[record.a]), wide(parts[record.b])

    angle = b.angle - a.angle - record.reference_angle
    excess = joint.side * (angle - where(joint.side < 0, record.lower, record.upper))
    twist = -joint.side * joint.axial_mass * clamp(excess - ANGULAR_SLOP, 0, MAX_ANGULAR_CORRECTION)
    angle_a, angle_b = a.angle - a.inv_inertia * twist, b.angle + b.inv_inertia * twist

    cos, sin = cos_sin_lanes(angle_a)
    ax, ay = rotate(cos, sin, joint.anchor_ax, joint.anchor_ay)
    cos, sin = cos_sin_lanes(angle_b)
    bx, by = rotate(cos, sin, joint.anchor_bx, joint.anchor_by)
    gap_x, gap_y = a.x - b.x + ax - bx, a.y - b.y + ay - by
    xx, xy, yy = _point_mass(joint, a, b, ax, ay, bx, by)
    x, y = xx * gap_x + xy * gap_y, xy * gap_x + yy * gap_y
    if record.kind == WELD:  # It has no limit, and mends its angle together with the point.
        mass, coupling_x, coupling_y = _axial_terms(a, b, ax, ay, bx, by, xx, xy, yy)
        excess, twist = abs(angle), -mass * (angle + coupling_x * gap_x + coupling_y * gap_y)
        x, y = x - coupling_x * twist, y - coupling_y * twist
        angle_a, angle_b = angle_a - a.inv_inertia * twist, angle_b + b.inv_inertia * twist
    a.x -= a.inv_mass * x
    a.y -= a.inv_mass * y
    a.angle = angle_a - a.inv_inertia * (ax * y - ay * x)
    b.x += b.inv_mass * x
    b.y += b.inv_mass * y
    b.angle = angle_b + b.inv_inertia * (bx * y - by * x)
    apart = joint.engaged * (gap_x * gap_x + gap_y * gap_y) > LINEAR_SLOP**2
    return apart | (excess > ANGULAR_SLOP)
