"""The position solver: undoing overlaps and gaps, until each lane is within tolerance.

Most lanes settle in a few iterations, and the odd one takes them all. So the stragglers of every
block move to a spare block, the last one, and finish there together. That changes no bit.
"""

from typing import Any

import numpy as np

from teachbench.environments.walker.lanes.contacts import solve_contact_position
from teachbench.environments.walker.lanes.joints import solve_joint_position
from teachbench.environments.walker.lanes.motion import drift, mobilise
from teachbench.environments.walker.lanes.pairs import clear_contact
from teachbench.environments.walker.lanes.records import LINEAR_SLOP, Worlds
from teachbench.environments.walker.units import POSITION_ITERATIONS, TIME_STEP
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.simd import WIDTH, any_lane, narrow, where, wide

_BAUMGARTE = 0.2
_EARLY_ITERATIONS = 4


@compiled
def _iterate(
    parts: Any,
    joints: Any,
    contacts: Any,
    flags: Any,
    group: np.ndarray,
    turns: np.ndarray,
    iterations: int,
) -> None:
    for _ in range(iterations):
        for c in turns:
            state, own = wide(flags[contacts[c].block]), parts[contacts[c].block]
            separation = solve_contact_position(contacts[c], own, _BAUMGARTE)
            state.violated = where(separation < -3 * LINEAR_SLOP, 1, state.violated)
        for j in range(joints.shape[1]):
            for block in group:
                state = wide(flags[block])
                if any_lane(state.unsettled > 0):
                    violated = solve_joint_position(joints[block, j], parts[block])
                    state.violated = where(violated, 1, state.violated)
        going = False
        for block in group:
            state = wide(flags[block])
            if any_lane(state.unsettled > state.violated):
                state.unsettled *= state.violated
                for part in parts[block]:
                    mobilise(part, state.unsettled > 0)
            state.violated = 0
            going |= any_lane(state.unsettled > 0)
        if not going:
            return


@inlined
def _copy_poses(into: Any, place: int, parts: Any, lane: int) -> None:
    for index in range(len(parts)):
        copy, part = narrow(into[index], place), narrow(parts[index], lane)
        copy.x, copy.y, copy.angle = part.x, part.y, part.angle


@inlined
def _set_aside(worlds: Worlds, contacts: Any, block: int, lane: int, place: int) -> None:
    """Copy all that the solver reads of this lane to that place in the spare block."""
    late, spare, part_count = worlds.stragglers, len(worlds.flags) - 1, len(worlds.outlines)
    late.slots[place] = block * WIDTH + lane
    _copy_poses(worlds.parts[spare], place, worlds.parts[block], lane)
    for j in range(worlds.joints.shape[1]):
        copy, joint = narrow(worlds.joints[spare, j], place), narrow(worlds.joints[block, j], lane)
        copy.side, copy.axial_mass, copy.engaged = joint.side, joint.axial_mass, joint.engaged
        copy.anchor_bx, copy.anchor_by = joint.anchor_bx, joint.anchor_by  # A grip's may move.
    for record in contacts:
        c = narrow(record, lane)
        if record.block != block or not c.count:
            continue
        target = late.contacts[record.rank * part_count + record.part]
        if record.rank == late.ranks[record.part]:
            clear_contact(target, spare, record.part, record.rank)
            late.ranks[record.part] += 1
        copy = narrow(target, place)
        copy.count, copy.face_on_part = c.count, c.face_on_part
        copy.face_nx, copy.face_ny = c.face_nx, c.face_ny
        copy.face_x, copy.face_y = c.face_x, c.face_y
        copy.x1, copy.y1, copy.x2, copy.y2 = c.x1, c.y1, c.x2, c.y2


@compiled
def finish_stragglers(worlds: Worlds, count: int) -> None:
    """Give the first lanes of the spare block their remaining iterations, and copy them back."""
    late, parts, flags = worlds.stragglers, worlds.parts, worlds.flags
    part_count = len(worlds.outlines)
    spare, turn, rank, before = len(flags) - 1, 0, 0, -1
    while turn > before:
        before = turn
        for index in range(part_count):
            if rank < late.ranks[index]:
                late.turns[turn] = rank * part_count + index
                turn += 1
        rank += 1
    for index in range(part_count):
        late.ranks[index] = 0
    for place in range(WIDTH):
        flags[spare].unsettled[place] = place < count
    for part in parts[spare]:
        mobilise(part, wide(flags[spare]).unsettled > 0)
    remaining = POSITION_ITERATIONS - _EARLY_ITERATIONS
    _iterate(parts, worlds.joints, late.contacts, flags, late.group, late.turns[:turn], remaining)
    for place in range(count):
        block, lane = divmod(late.slots[place], WIDTH)
        _copy_poses(parts[block], lane, parts[spare], place)


@compiled
def solve_positions(
    worlds: Worlds, contacts: Any, group: np.ndarray, turns: np.ndarray, stragglers: int
) -> int:
    """Move these blocks on by a step. Takes and returns the number of stragglers that wait."""
    parts, flags = worlds.parts, worlds.flags
    for block in group:
        state = wide(flags[block])
        state.unsettled, state.violated = state.active, 0
        for part in parts[block]:
            drift(part, state.active * TIME_STEP)
    early: Any = np.int64(_EARLY_ITERATIONS)  # A literal would get its own compilation.
    _iterate(parts, worlds.joints, contacts, flags, group, turns, early)
    for block in group:
        for lane in range(WIDTH):
            if flags[block].unsettled[lane]:
                _set_aside(worlds, contacts, block, lane, stragglers)
                stragglers += 1
            if stragglers == WIDTH:
                finish_stragglers(worlds, stragglers)
                stragglers = 0
    return stragglers
