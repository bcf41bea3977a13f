"""Continuous collision: take a part back to its impact, solve it there, and move it on.

As in Box2D, joints take no part in this. So every part is handled on its own.
"""

from typing import Any

from teachbench.environments.walker.lanes.advancement import (
    NEVER,
    TARGET,
    TOLERANCE,
    between,
    pose_at,
    stays_clear,
    time_of_impact,
)
from teachbench.environments.walker.lanes.contacts import (
    prepare_contact,
    solve_contact_position,
    solve_contact_velocity,
)
from teachbench.environments.walker.lanes.motion import drift, locate, mark_start, mobilise
from teachbench.environments.walker.lanes.pairs import (
    clear_contact,
    follow,
    load_contact,
    part_in,
    renew_pair,
)
from teachbench.environments.walker.lanes.records import LINEAR_SLOP, Worlds
from teachbench.environments.walker.terrain import SOLID
from teachbench.environments.walker.units import TIME_STEP, VELOCITY_ITERATIONS
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.simd import WIDTH, any_lane, lanes, minimum, where, wide

_MOST_IMPACTS = 9  # For each pair and step.
_POSITION_ITERATIONS = 20
_BAUMGARTE = 0.75
_LAST_MOMENT = 1 - 1.2e-6
_SETTLED = 1e-7  # A change of impulse too small for single precision to carry.


@inlined
def _may_strike(part: Any, radius: float, outline: Any, shape: Any) -> bool:
    turn = part.angle - part.start_angle
    reach = TARGET + TOLERANCE + radius * turn * turn / 8  # An arc bulges beyond its two ends.
    return (
        shape.kind & SOLID > 0
        and part.swept_left <= shape.right + reach
        and part.swept_right >= shape.left - reach
        and part.swept_bottom <= shape.top + reach
        and part.swept_top >= shape.bottom - reach
        and not stays_clear(shape, outline, part, reach)
    )


@inlined
def _rewind(worlds: Worlds, slot: int, index: int) -> int:
    """Take the part back to its first impact. Returns the pair that is struck, or -1."""
    part, pairs = part_in(worlds, slot, index), worlds.pairs[slot, index]
    radius, outline = worlds.parts[0, index].radius, worlds.outlines[index]
    while True:
        struck, first = -1, NEVER
        for i in range(worlds.vicinities[slot, index].count - 1, -1, -1):
            pair, shape = pairs[i], worlds.shapes[slot, pairs[i].shape]
            if (
                not pair.missed
                and pair.impacts < _MOST_IMPACTS
                and _may_strike(part, radius, outline, shape)
            ):
                t = time_of_impact(shape, outline, part, worlds.placed[0])
                if t < first:
                    struck, first = i, t
        moment = part.start_time + (1 - part.start_time) * first
        if moment > _LAST_MOMENT:
            return -1
        renew_pair(worlds, slot, index, pairs[struck], pose_at(part, first))
        pairs[struck].impacts += 1
        if pairs[struck].count:
            part.x, part.y, part.angle = between(part, first)
            part.start_time = moment
            return struck
        pairs[struck].missed = True


@compiled
def _load_struck(worlds: Worlds, slot: int, index: int, struck: int, end: int) -> int:
    """Fill the lane's contacts: the struck pair, then whatever else the part touches there."""
    pairs, pose, at = worlds.pairs[slot, index], pose_at(part_in(worlds, slot, index), 1.0), 0
    count = worlds.vicinities[slot, index].count
    for i in range(count, -1, -1):
        if i == struck:
            continue
        pair = pairs[struck if i == count else i]
        if i < count and worlds.shapes[slot, pair.shape].kind & SOLID:
            pair.missed = False
            renew_pair(worlds, slot, index, pair, pose)
        if pair.count:
            if at == end:
                clear_contact(worlds.contacts[at], slot // WIDTH, index, at)
                end += 1
            load_contact(worlds.contacts[at], slot % WIDTH, pair, False)
            at += 1
    return end


@compiled
def _sub_step(parts: Any, index: int, contacts: Any, flags: Any) -> None:
    record, struck = parts[index], wide(flags).struck > 0
    unsettled = struck
    for _ in range(_POSITION_ITERATIONS):
        mobilise(record, unsettled)
        least = lanes(0)
        for contact in contacts:
            least = minimum(least, solve_contact_position(contact, parts, _BAUMGARTE))
        unsettled &= least < -1.5 * LINEAR_SLOP
        if not any_lane(unsettled):
            break
    mark_start(record, struck)

    mobilise(record, struck)
    for contact in contacts:
        prepare_contact(contact, parts)
    # One body settles long before the last iteration, and from then on they change nothing.
    unsettled = struck
    for _ in range(VELOCITY_ITERATIONS):
        change, size = lanes(0), lanes(0)
        for contact in contacts:
            c = wide(contact)
            push1, push2, drag1, drag2 = c.push1, c.push2, c.drag1, c.drag2
            solve_contact_velocity(contact, parts)
            change += abs(c.push1 - push1) + abs(c.push2 - push2)
            change += abs(c.drag1 - drag1) + abs(c.drag2 - drag2)
            size += c.push1 + c.push2
        unsettled &= change > _SETTLED * size
        if not any_lane(unsettled):
            break
        mobilise(record, unsettled)
    drift(record, where(struck, (1 - wide(record).start_time) * TIME_STEP, 0))


@inlined
def resolve_impacts(worlds: Worlds, block: int, index: int) -> None:
    flags, first_slot = worlds.flags[block], block * WIDTH
    is_hand = worlds.parts[block, index].is_hand
    wide(flags).struck = wide(flags).active
    while True:
        end = 0
        for lane in range(WIDTH):
            if flags.struck[lane]:
                follow(worlds, first_slot + lane, index)
                struck = -1 if is_hand else _rewind(worlds, first_slot + lane, index)
                flags.struck[lane] = struck >= 0
                if struck >= 0:
                    end = _load_struck(worlds, first_slot + lane, index, struck, end)
        if end == 0:
            return
        _sub_step(worlds.parts[block], index, worlds.contacts[:end], flags)
        locate(worlds.parts[block, index], worlds.outlines[index])
