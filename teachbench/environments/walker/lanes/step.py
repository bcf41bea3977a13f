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
    solve_contact_position,
    solve_contact_velocity,
)
from teachbench.environments.walker.lanes.grips import first_listed, grasp, release
from teachbench.environments.walker.lanes.impact import resolve_impacts
from teachbench.environments.walker.lanes.joints import (
    prepare_joint,
    solve_joint_position,
    solve_joint_velocity,
)
from teachbench.environments.walker.lanes.motion import drift, locate, mark_start, mobilise, rotate
from teachbench.environments.walker.lanes.pairs import (
    keep_impulses,
    load_contacts,
    part_in,
    renew_pairs,
)
from teachbench.environments.walker.lanes.records import GRIP, HINGE, LINEAR_SLOP, Worlds
from teachbench.environments.walker.units import (
    GRAVITY,
    POSITION_ITERATIONS,
    TIME_STEP,
    VELOCITY_ITERATIONS,
)
from teachbench.kernels.compiling import compiled, inlined, kernel
from teachbench.kernels.simd import WIDTH, Mask, any_lane, narrow, where, wide

_BAUMGARTE = 0.2


@compiled
def _solve_velocities(parts: Any, joints: Any, contacts: Any, active: Mask) -> None:
    duration = where(active, TIME_STEP, 0)
    for record in parts[:-1]:
        mobilise(record, active)
        mark_start(record, active)
        part = wide(record)
        part.vx += duration * part.inv_mass * part.force_x
        part.vy += duration * (GRAVITY + part.inv_mass * part.force_y)
        part.spin += duration * part.inv_inertia * part.torque
        part.force_x, part.force_y = where(active, 0, part.force_x), where(active, 0, part.force_y)
        part.torque = where(active, 0, part.torque)
        part.start_time = 0
    for contact in contacts:
        prepare_contact(contact, parts)
    for joint in joints:
        prepare_joint(joint, parts)
    for _ in range(VELOCITY_ITERATIONS):
        for j in range(len(joints)):
            solve_joint_velocity(joints[j], parts)
        for c in range(len(contacts)):
            solve_contact_velocity(contacts[c], parts)


@compiled
def _solve_positions(parts: Any, joints: Any, contacts: Any, active: Mask) -> None:
    for part in parts:
        drift(part, where(active, TIME_STEP, 0))
    unsettled = active
    for _ in range(POSITION_ITERATIONS):
        violated = active & ~active
        for c in range(len(contacts)):
            violated |= solve_contact_position(contacts[c], parts, _BAUMGARTE) < -3 * LINEAR_SLOP
        for j in range(len(joints)):
            violated |= solve_joint_position(joints[j], parts)
        unsettled &= violated
        if not any_lane(unsettled):
            return
        for part in parts:
            mobilise(part, unsettled)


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


@kernel
def step(
    worlds: Worlds, head: int, actions: np.ndarray, active: np.ndarray, readings: np.ndarray
) -> None:
    flags = worlds.flags[0]
    for block in range(len(worlds.parts)):
        parts, joints = worlds.parts[block], worlds.joints[block]
        slots = range(block * WIDTH, min((block + 1) * WIDTH, len(active)))
        wide(flags).active = 0
        for slot in slots:
            if active[slot]:
                flags.active[slot % WIDTH] = 1
                _command(worlds, slot, actions[slot])
        moving = wide(flags).active > 0
        if not any_lane(moving):
            continue

        end = 0
        for index in range(len(worlds.outlines)):
            for slot in slots:
                if active[slot]:
                    renew_pairs(worlds, slot, index)
            end = load_contacts(worlds, block, index, end)
        contacts = worlds.contacts[:end]
        _solve_velocities(parts, joints, contacts, moving)
        for contact in contacts:
            keep_impulses(worlds, block, contact)
        _solve_positions(parts, joints, contacts, moving)
        for index in range(len(worlds.outlines)):
            locate(parts[index], worlds.outlines[index])
            resolve_impacts(worlds, block, index)

        for slot in slots:
            if active[slot]:
                for joint in joints:
                    if joint.kind == GRIP and actions[slot, joint.action] > 0:
                        grasp(worlds, slot, joint)
                _read(worlds, slot, head, readings[slot])
