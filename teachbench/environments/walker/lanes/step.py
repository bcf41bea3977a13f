"""One time step."""

from typing import Any

import numpy as np

from teachbench.environments.walker.engine import (
    ANGLE,
    CRASHED,
    MOTOR_ANGLE,
    MOTOR_CONTACT,
    MOTOR_SPEED,
    SPIN,
    VX,
    VY,
    X,
    Y,
)
from teachbench.environments.walker.lanes.contacts import (
    prepare_contact,
    solve_contact_velocity,
)
from teachbench.environments.walker.lanes.grips import first_listed, grasp, release
from teachbench.environments.walker.lanes.impact import resolve_impacts
from teachbench.environments.walker.lanes.joints import (
    prepare_joint,
    solve_joint_velocity,
)
from teachbench.environments.walker.lanes.motion import locate, mark_start, mobilise, rotate
from teachbench.environments.walker.lanes.pairs import (
    keep_impulses,
    load_contacts,
    part_in,
    renew_pairs,
)
from teachbench.environments.walker.lanes.positions import finish_stragglers, solve_positions
from teachbench.environments.walker.lanes.records import GRIP, HINGE, Worlds
from teachbench.environments.walker.units import (
    GRAVITY,
    TIME_STEP,
    VELOCITY_ITERATIONS,
)
from teachbench.kernels.compiling import compiled, inlined, kernel
from teachbench.kernels.simd import WIDTH, Mask, any_lane, narrow, where, wide


@compiled
def _accelerate(record: Any, active: Mask) -> None:
    mobilise(record, active)
    mark_start(record, active)
    part, duration = wide(record), where(active, TIME_STEP, 0)
    part.vx += duration * part.inv_mass * part.force_x
    part.vy += duration * (GRAVITY + part.inv_mass * part.force_y)
    part.spin += duration * part.inv_inertia * part.torque
    part.force_x, part.force_y = where(active, 0, part.force_x), where(active, 0, part.force_y)
    part.torque = where(active, 0, part.torque)
    part.start_time = 0


@compiled
def _order_contacts(contacts: Any, turns: np.ndarray) -> None:
    """Fill `turns` with every part's first contact, then every part's second, and so on."""
    filled = rank = 0
    while filled < len(contacts):
        for c in range(len(contacts)):
            if contacts[c].rank == rank:
                turns[filled] = c
                filled += 1
        rank += 1


@compiled
def _solve_velocities(
    parts: Any, joints: Any, contacts: Any, flags: Any, group: np.ndarray, turns: np.ndarray
) -> None:
    for block in group:
        for part in parts[block][:-1]:
            _accelerate(part, wide(flags[block]).active > 0)
    for contact in contacts:
        prepare_contact(contact, parts[contact.block])
    for block in group:
        for joint in joints[block]:
            prepare_joint(joint, parts[block])
    for _ in range(VELOCITY_ITERATIONS):
        for j in range(joints.shape[1]):
            for block in group:
                solve_joint_velocity(joints[block, j], parts[block])
        for c in turns:
            solve_contact_velocity(contacts[c], parts[contacts[c].block])


@inlined
def _command(worlds: Worlds, slot: int, actions: np.ndarray) -> None:
    for record in worlds.joints[slot // WIDTH]:
        joint = narrow(record, slot % WIDTH)
        if record.kind == GRIP and actions[record.action] <= 0:
            release(joint, worlds.vicinities[slot, record.a])
        elif record.kind == HINGE and record.action >= 0:
            action = actions[record.action]
            joint.motor_speed = record.speed * np.sign(action)
            joint.motor_most = TIME_STEP * record.torque * min(abs(action), 1)


@inlined
def _read(worlds: Worlds, slot: int, head_index: int, row: np.ndarray) -> None:
    head, record = part_in(worlds, slot, head_index), worlds.parts[0, head_index]
    dx, dy = rotate(head.cos, head.sin, record.origin_x, record.origin_y)
    row[X], row[Y], row[ANGLE] = head.x + dx, head.y + dy, head.angle
    row[VX], row[VY], row[SPIN] = head.vx, head.vy, head.spin
    row[CRASHED] = False
    for index in range(len(worlds.outlines)):
        if worlds.parts[0, index].fatal and worlds.vicinities[slot, index].struck:
            row[CRASHED] = True
    for joint in worlds.joints[0]:
        if joint.kind == GRIP:
            row[joint.column] = first_listed(worlds, slot, joint.a) >= 0
            row[joint.column + 1] = worlds.vicinities[slot, joint.a].held >= 0
        elif joint.action >= 0:
            a, b = part_in(worlds, slot, joint.a), part_in(worlds, slot, joint.b)
            row[joint.column + MOTOR_ANGLE] = b.angle - a.angle - joint.reference_angle
            row[joint.column + MOTOR_SPEED] = b.spin - a.spin
            row[joint.column + MOTOR_CONTACT] = worlds.vicinities[slot, joint.b].touching


@inlined
def _advance(worlds: Worlds, group: np.ndarray, stragglers: int) -> int:
    """Solve these blocks interleaved, which hides the latency of each one's arithmetic.

    Takes and returns the number of stragglers, as `solve_positions` does.
    """
    parts, joints, flags, end = worlds.parts, worlds.joints, worlds.flags, 0
    for block in group:
        for index in range(len(worlds.outlines)):
            for lane in range(WIDTH):
                if flags[block].active[lane]:
                    renew_pairs(worlds, block * WIDTH + lane, index)
            end = load_contacts(worlds, block, index, end)
    contacts, turns = worlds.contacts[:end], worlds.turns[:end]
    _order_contacts(contacts, turns)
    _solve_velocities(parts, joints, contacts, flags, group, turns)
    for contact in contacts:
        keep_impulses(worlds, contact)
    return solve_positions(worlds, contacts, group, turns, stragglers)


@kernel
def step(
    worlds: Worlds, head: int, actions: np.ndarray, active: np.ndarray, readings: np.ndarray
) -> None:
    for flags in worlds.flags:
        wide(flags).active = 0
    for slot in range(len(active)):
        if active[slot]:
            worlds.flags[slot // WIDTH].active[slot % WIDTH] = 1
            _command(worlds, slot, actions[slot])

    blocks, gathered = len(worlds.flags) - 1, 0
    stragglers: Any = np.int64(0)  # A literal would get its own compilation.
    for block in range(blocks):
        if any_lane(wide(worlds.flags[block]).active > 0):
            worlds.group[gathered] = block
            gathered += 1
        if gathered == len(worlds.group) or block == blocks - 1:
            stragglers = _advance(worlds, worlds.group[:gathered], stragglers)
            gathered = 0
    if stragglers:
        finish_stragglers(worlds, stragglers)
    for block in range(blocks):
        if any_lane(wide(worlds.flags[block]).active > 0):
            for index in range(len(worlds.outlines)):
                locate(worlds.parts[block, index], worlds.outlines[index])
                resolve_impacts(worlds, block, index)

    for slot in range(len(active)):
        if active[slot]:
            for joint in worlds.joints[slot // WIDTH]:
                if joint.kind == GRIP and actions[slot, joint.action] > 0:
                    grasp(worlds, slot, joint)
            _read(worlds, slot, head, readings[slot])
