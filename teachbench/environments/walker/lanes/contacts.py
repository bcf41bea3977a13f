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
    lanes,
    maximum,
    minimum,
    where,
    wide,
)

_WORST_CONDITION = 1000


@inlined
def _contact_geometry(contact: Any, part: Any, x: Lanes, y: Lanes) -> tuple[Lanes, ...]:
    """Return a point's normal into the part, its offset from the part, and the separation."""
    cos, sin = cos_sin_lanes(part.angle)
    on_part = contact.face_on_part > 0
    turned_nx, turned_ny = rotate(cos, sin, contact.face_nx, contact.face_ny)
    nx = where(on_part, -turned_nx, contact.face_nx)
    ny = where(on_part, -turned_ny, contact.face_ny)
    own_x, own_y = where(on_part, contact.face_x, x), where(on_part, contact.face_y, y)
    own_x, own_y = rotate(cos, sin, own_x, own_y)
    other_x = where(on_part, x, contact.face_x) - part.x
    other_y = where(on_part, y, contact.face_y) - part.y
    distance = nx * (own_x - other_x) + ny * (own_y - other_y)
    return nx, ny, where(on_part, other_x, own_x), where(on_part, other_y, own_y), distance


@inlined
def _levers(contact: Any, part: Any, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """Return the lever arms of push and drag, which act halfway between the two surfaces."""
    nx, ny, arm_x, arm_y, distance = _contact_geometry(contact, part, x, y)
    contact.nx, contact.ny = nx, ny
    shift = where(contact.face_on_part > 0, 0.5, -0.5) * distance
    arm_x, arm_y = arm_x + shift * nx, arm_y + shift * ny
    return arm_x * ny - arm_y * nx, -(arm_x * nx + arm_y * ny)


@inlined
def _apply_linear(c: Any, part: Any, push: Lanes, drag: Lanes) -> None:
    """Apply normal and tangent impulses to the part's linear velocity."""
    nx, ny = c.nx * part.inv_mass, c.ny * part.inv_mass
    part.vx, part.vy = part.vx + ny * drag + nx * push, part.vy - nx * drag + ny * push


@compiled
def prepare_contact(record: Any, parts: Any) -> None:
    """Compute the effective masses, and warm start from the last step's impulses."""
    c, part = wide(record), wide(parts[record.part])
    c.lever1, c.drag_lever1 = _levers(c, part, c.x1, c.y1)
    c.lever2, c.drag_lever2 = _levers(c, part, c.x2, c.y2)
    k11 = part.inv_mass + part.inv_inertia * c.lever1 * c.lever1
    k22 = part.inv_mass + part.inv_inertia * c.lever2 * c.lever2
    k12 = part.inv_mass + part.inv_inertia * c.lever1 * c.lever2
    determinant = k11 * k22 - k12 * k12
    # Two points that nearly coincide count as one.
    paired = (c.count > 1) & (k11 * k11 < _WORST_CONDITION * determinant)
    c.paired, record.any_paired = where(paired, 1, 0), any_lane(paired)
    c.mass1, c.mass2 = where(c.count > 0, reciprocal(k11), 0), where(paired, reciprocal(k22), 0)
    c.relief1, c.relief2 = c.mass1 * k12, c.mass2 * k12  # Coupling between the two points.
    scale = where(paired, reciprocal(determinant), 0)
    c.inverse11 = where(paired, scale * k22, c.mass1)
    c.inverse12, c.inverse22 = -scale * k12, scale * k11
    drag_mass1 = reciprocal(part.inv_mass + part.inv_inertia * c.drag_lever1 * c.drag_lever1)
    drag_mass2 = reciprocal(part.inv_mass + part.inv_inertia * c.drag_lever2 * c.drag_lever2)
    c.drag_mass1, c.drag_mass2 = where(c.count > 0, drag_mass1, 0), where(paired, drag_mass2, 0)

    c.push2, c.drag2 = where(paired, c.push2, 0), where(paired, c.drag2, 0)
    _apply_linear(c, part, c.push1 + c.push2, c.drag1 + c.drag2)
    moment = c.push1 * c.lever1 + c.push2 * c.lever2
    part.spin += part.inv_inertia * (moment + c.drag1 * c.drag_lever1 + c.drag2 * c.drag_lever2)


@inlined
def _paired_pushes(c: Any, leaving1: Lanes, leaving2: Lanes) -> tuple[Lanes, Lanes]:
    """Solve both points' normal impulses exactly, as Box2D's block solver does.

    A lane with one point gets the very bits that it would get among lanes with one point.
    """
    both1 = c.push1 - c.inverse11 * leaving1 - c.inverse12 * leaving2
    both2 = c.push2 - c.inverse12 * leaving1 - c.inverse22 * leaving2
    only1 = maximum(c.push1 + c.relief1 * c.push2 - c.mass1 * leaving1, 0)
    wanted2 = c.push2 + c.relief2 * c.push1 - c.mass2 * leaving2
    both, first_suffices = minimum(both1, both2) >= 0, wanted2 <= c.relief2 * only1
    return (
        where(both, both1, where(first_suffices, only1, 0)),
        where(both, both2, where(first_suffices, 0, maximum(wanted2, 0))),
    )


@inlined
def solve_contact_velocity(record: Any, parts: Any) -> None:
    """Run one velocity iteration: friction first, so that the normal constraint wins.

    Drag does not change how fast the centre leaves the surface, so only the spin is passed on.
    """
    c, part, friction = wide(record), wide(parts[record.part]), parts[record.part].friction
    sliding, leaving = part.vx * c.ny - part.vy * c.nx, part.vx * c.nx + part.vy * c.ny

    wanted = c.drag1 - c.drag_mass1 * (sliding + part.spin * c.drag_lever1)
    drag1 = clamp(wanted, -friction * c.push1, friction * c.push1)
    dragged = drag1 - c.drag1
    spin = part.spin + part.inv_inertia * c.drag_lever1 * dragged
    if record.any_paired:
        sliding += part.inv_mass * dragged
        wanted = c.drag2 - c.drag_mass2 * (sliding + spin * c.drag_lever2)
        drag2 = clamp(wanted, -friction * c.push2, friction * c.push2)
        dragged += drag2 - c.drag2
        spin += part.inv_inertia * c.drag_lever2 * (drag2 - c.drag2)
        push1, push2 = _paired_pushes(c, leaving + spin * c.lever1, leaving + spin * c.lever2)
        pushed = (push1 - c.push1) + (push2 - c.push2)
        spin += part.inv_inertia * c.lever2 * (push2 - c.push2)
        c.drag2, c.push2 = drag2, push2
    else:
        push1 = maximum(c.push1 - c.mass1 * (leaving + spin * c.lever1), 0)
        pushed = push1 - c.push1
    part.spin = spin + part.inv_inertia * c.lever1 * (push1 - c.push1)
    _apply_linear(c, part, pushed, dragged)
    c.drag1, c.push1 = drag1, push1


@inlined
def _separate(c: Any, part: Any, x: Lanes, y: Lanes, number: int, baumgarte: float) -> Lanes:
    nx, ny, arm_x, arm_y, distance = _contact_geometry(c, part, x, y)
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
    least = lanes(0)
    for number in (1, 2):
        if any_lane((c.count >= number) & (part.inv_mass > 0)):
            x, y = (c.x1, c.y1) if number == 1 else (c.x2, c.y2)
            least = minimum(least, _separate(c, part, x, y, number, baumgarte))
    return least
