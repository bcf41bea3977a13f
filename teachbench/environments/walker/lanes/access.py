"""Reading and writing the worlds between steps."""

import numpy as np

from teachbench.environments.walker.lanes.grips import release
from teachbench.environments.walker.lanes.motion import locate, rotate
from teachbench.environments.walker.lanes.pairs import follow, part_in
from teachbench.environments.walker.lanes.records import GRIP, HINGE, Worlds
from teachbench.kernels.compiling import kernel
from teachbench.kernels.simd import WIDTH, narrow


@kernel
def spawn(worlds: Worlds, slot: int, poses: np.ndarray, pushes: np.ndarray) -> None:
    """Make the slot a new world, with its parts at rest in these poses: (x, y, angle) each."""
    block, lane = slot // WIDTH, slot % WIDTH
    for record in worlds.joints[block]:
        joint = narrow(record, lane)
        joint.impulse_x = joint.impulse_y = joint.limit_impulse = joint.motor_impulse = 0
        joint.side = 0
        if record.kind == GRIP:
            release(joint, worlds.vicinities[slot, record.a])
    for index in range(len(poses)):
        part, near = part_in(worlds, slot, index), worlds.vicinities[slot, index]
        part.x, part.y, part.angle = poses[index, 0], poses[index, 1], poses[index, 2]
        part.start_x, part.start_y, part.start_angle = part.x, part.y, part.angle
        part.vx = part.vy = part.spin = part.force_y = part.torque = 0
        part.force_x = pushes[index]
        near.count, near.meetings, near.held, near.left = 0, 0, -1, np.inf
        near.touching = near.struck = False
        locate(worlds.parts[block, index], worlds.outlines[index])
        follow(worlds, slot, index)


@kernel
def read_parts(worlds: Worlds, wanted: np.ndarray, states: np.ndarray) -> None:
    for slot in range(len(wanted)):
        if not wanted[slot]:
            continue
        for index in range(len(worlds.outlines)):
            part, record = part_in(worlds, slot, index), worlds.parts[0, index]
            row = states[slot, index]
            dx, dy = rotate(part.cos, part.sin, record.origin_x, record.origin_y)
            row[0], row[1], row[2] = part.x + dx, part.y + dy, part.angle
            row[3], row[4], row[5] = part.vx, part.vy, part.spin
        for joint in worlds.joints[slot // WIDTH]:
            if joint.kind == HINGE and joint.action >= 0:
                states[slot, joint.b, 6] = narrow(joint, slot % WIDTH).motor_impulse


@kernel
def apply(worlds: Worlds, wrenches: np.ndarray, wanted: np.ndarray) -> None:
    for slot in range(len(wanted)):
        for index in range(len(worlds.outlines) if wanted[slot] else 0):
            part = part_in(worlds, slot, index)
            part.force_x += wrenches[slot, index, 0]
            part.force_y += wrenches[slot, index, 1]
            part.torque += wrenches[slot, index, 2]
