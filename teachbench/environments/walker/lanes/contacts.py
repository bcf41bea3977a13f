"""Contacts with friction between a part and the terrain, by sequential impulses.

`push` is the impulse along the normal, and `drag` the one along the surface. A point that a lane
does not have gets zero mass.
"""

from typing import Any

from teachbench.environments.walker.lanes.motion import clamp, reciprocal, rotate
from teachbench.environments.walker.lanes.records import LINEAR_SLOP, MAX_LINEAR_CORRECTION, SKIN
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.elementary import cos_sin_lanes
from teachbench.kernels.simd import (
    Lanes,
    any_lane,
    maximum,
    minimum,
    where,
    wide,
)

_WORST_CONDITION = 1000


@inlined
def _meeting(contact: Any, part: Any, x: Lanes, y: Lanes) -> tuple[Lanes, ...]:
    """For one point: the normal into the part, the point seen from the part, and the distance."""
    cos, sin = cos_sin_lanes(part.angle)
    on_part = contact.face_on_part > 0
    turned_nx, turned_ny = rotate(cos, sin, contact.face_nx, contact.face_ny)
    nx, ny = (
        where(on_part, -turned_nx, contact.face_nx),
        where(on_part, -turned_ny, contact.face_ny),
    )
    own_x, own_y = where(on_part, contact.face_x, x), where(on_part, contact.face_y, y)
    own_x, own_y = rotate(cos, sin, own_x, own_y)
    other_x = where(on_part, x, contact.face_x) - part.x
    other_y = where(on_part, y, contact.face_y) - part.y
    distance = nx * (own_x - other_x) + ny * (own_y - other_y)
    return nx, ny, where(on_part, other_x, own_x), where(on_part, other_y, own_y), distance


@inlined
def _levers(contact: Any, part: Any, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """The levers of push and drag, which act halfway between the two surfaces."""
    nx, ny, arm_x, arm_y, distance = _meeting(contact, part, x, y)
    contact.nx, contact.ny = nx, ny
    shift = where(contact.face_on_part > 0, 0.5, -0.5) * distance
    arm_x, arm_y = arm_x + shift * nx, arm_y + shift * ny
    return arm_x * ny - arm_y * nx, -(arm_x * nx + arm_y * ny)


@inlined
def _apply(part: Any, dx: Lanes, dy: Lanes, impulse: Lanes, moment: Lanes) -> None:
    part.vx += part.inv_mass * dx * impulse
    part.vy += part.inv_mass * dy * impulse
    part.spin += part.inv_inertia * moment


@compiled
def prepare_contact(record: Any, parts: Any) -> None:
    """Work out what stays fixed during the iterations, and warm start from the last impulses."""
    c, part = wide(record), wide(parts[record.part])
    c.lever1, c.drag_lever1 = _levers(c, part, c.x1, c.y1)
    c.lever2, c.drag_lever2 = _levers(c, part, c.x2, c.y2)
    k11 = part.inv_mass + part.inv_inertia * c.lever1 * c.lever1
    k22 = part.inv_mass + part.inv_inertia * c.lever2 * c.lever2
    c.k12 = part.inv_mass + part.inv_inertia * c.lever1 * c.lever2
    determinant = k11 * k22 - c.k12 * c.k12
    # Two points that nearly coincide count as one.
    paired = (c.count > 1) & (k11 * k11 < _WORST_CONDITION * determinant)
    c.paired = where(paired, 1, 0)
    record.any_second = any_lane(c.count > 1)
    c.mass1, c.mass2 = reciprocal(k11), reciprocal(k22)
    c.lone_mass = where((c.count > 0) & ~paired, c.mass1, 0)
    scale = reciprocal(determinant)
    c.inverse11, c.inverse12, c.inverse22 = scale * k22, -scale * c.k12, scale * k11
    drag_mass1 = reciprocal(part.inv_mass + part.inv_inertia * c.drag_lever1 * c.drag_lever1)
    drag_mass2 = reciprocal(part.inv_mass + part.inv_inertia * c.drag_lever2 * c.drag_lever2)
    c.drag_mass1, c.drag_mass2 = where(c.count > 0, drag_mass1, 0), where(paired, drag_mass2, 0)

    c.push2, c.drag2 = where(paired, c.push2, 0), where(paired, c.drag2, 0)
    _apply(part, c.nx, c.ny, c.push1 + c.push2, c.push1 * c.lever1 + c.push2 * c.lever2)
    _apply(part, c.ny, -c.nx, c.drag1 + c.drag2, c.drag1 * c.drag_lever1 + c.drag2 * c.drag_lever2)


@inlined
def _solve_drag(c: Any, part: Any, drag: Lanes, most: Lanes, lever: Lanes, mass: Lanes) -> Lanes:
    sliding = part.vx * c.ny - part.vy * c.nx + part.spin * lever
    total = clamp(drag - mass * sliding, -most, most)
    _apply(part, c.ny, -c.nx, total - drag, (total - drag) * lever)
    return total


@inlined
def _solve_lone_push(c: Any, part: Any) -> None:
    leaving = part.vx * c.nx + part.vy * c.ny + part.spin * c.lever1
    total = maximum(c.push1 - c.lone_mass * leaving, 0)
    _apply(part, c.nx, c.ny, total - c.push1, (total - c.push1) * c.lever1)
    c.push1 = total


@inlined
def _solve_paired_push(c: Any, part: Any) -> None:
    """Two points at once, exactly: either both push, or at most the first, or only the second."""
    along = part.vx * c.nx + part.vy * c.ny
    leaving1, leaving2 = along + part.spin * c.lever1, along + part.spin * c.lever2
    both1 = c.push1 - c.inverse11 * leaving1 - c.inverse12 * leaving2
    both2 = c.push2 - c.inverse12 * leaving1 - c.inverse22 * leaving2
    only1 = maximum(c.push1 - c.mass1 * (leaving1 - c.k12 * c.push2), 0)
    wanted2 = c.push2 - c.mass2 * (leaving2 - c.k12 * c.push1)
    both = (both1 >= 0) & (both2 >= 0)
    first_suffices = wanted2 <= c.mass2 * c.k12 * only1
    total1 = where(both, both1, where(first_suffices, only1, 0))
    total2 = where(both, both2, where(first_suffices, 0, maximum(wanted2, 0)))
    paired = c.paired > 0
    total1, total2 = where(paired, total1, c.push1), where(paired, total2, 0)
    change1, change2 = total1 - c.push1, total2 - c.push2
    _apply(part, c.nx, c.ny, change1 + change2, change1 * c.lever1 + change2 * c.lever2)
    c.push1, c.push2 = total1, total2


@inlined
def solve_contact_velocity(record: Any, parts: Any) -> None:
    """One iteration: friction, then the normal, whose say is thus the last."""
    c, part, friction = wide(record), wide(parts[record.part]), parts[record.part].friction
    c.drag1 = _solve_drag(c, part, c.drag1, friction * c.push1, c.drag_lever1, c.drag_mass1)
    if record.any_second:
        c.drag2 = _solve_drag(c, part, c.drag2, friction * c.push2, c.drag_lever2, c.drag_mass2)
        _solve_paired_push(c, part)
    _solve_lone_push(c, part)


@inlined
def _separate(c: Any, part: Any, x: Lanes, y: Lanes, number: int, baumgarte: float) -> Lanes:
    nx, ny, arm_x, arm_y, distance = _meeting(c, part, x, y)
    separation = where(c.count >= number, distance - 2 * SKIN, 0)
    error = clamp(baumgarte * (separation + LINEAR_SLOP), -MAX_LINEAR_CORRECTION, 0)
    lever = arm_x * ny - arm_y * nx
    impulse = -error * reciprocal(part.inv_mass + part.inv_inertia * lever * lever)
    part.x += part.inv_mass * nx * impulse
    part.y += part.inv_mass * ny * impulse
    part.angle += part.inv_inertia * lever * impulse
    return separation


@compiled
def solve_contact_position(record: Any, parts: Any, baumgarte: float) -> Lanes:
    """Undo a share of the overlap. Returns the least separation that was found."""
    c, part = wide(record), wide(parts[record.part])
    separation = _separate(c, part, c.x1, c.y1, 1, baumgarte)
    if any_lane(c.count > 1):
        separation = minimum(separation, _separate(c, part, c.x2, c.y2, 2, baumgarte))
    return separation
