"""Lays a body out in lanes, and steps it."""

import math
from functools import partial
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body, Joint, Part
from teachbench.environments.walker.engine import FIRST_MOTOR, PER_MOTOR, Engine, Stage
from teachbench.environments.walker.geometry import turned
from teachbench.environments.walker.lanes import records
from teachbench.environments.walker.lanes.access import apply, read_parts, spawn
from teachbench.environments.walker.lanes.step import step
from teachbench.environments.walker.scenery import SHAPE, Scenery, lay_out
from teachbench.environments.walker.terrain import Terrain
from teachbench.environments.walker.units import TERRAIN_FRICTION
from teachbench.kernels.simd import WIDTH, aligned_zeros

_NO_LIMIT = 1e9
_BLOCKS_AT_ONCE = 2  # More would not fit in the nearest cache.


def solving_order(body: Body) -> list[Joint]:
    """Order the joints as Box2D's search does: depth first, newest part and joint first.

    The iterations stop short of convergence, so their order is part of the behaviour.
    """
    terrain = len(body.parts)
    grips = [
        Joint(parent=hand, child=terrain, parent_anchor=(0, 0), child_anchor=(0, 0))
        for hand in body.hands
    ]
    order: list[Joint] = []
    stack = [terrain - 1]
    while stack:
        part = stack.pop()
        for joint in reversed([*body.joints, *grips]):
            if part != terrain and part in (joint.parent, joint.child) and joint not in order:
                order.append(joint)
                stack.append(joint.child if part == joint.parent else joint.parent)
    return order


def _centre(part: Part) -> np.ndarray:
    return np.array(part.mass_properties[1])


def _assign(rows: Any, **fields: Any) -> None:
    for name, value in fields.items():
        rows[name] = value


class LanesEngine(Engine):
    is_compiled = True

    def __init__(self, body: Body, scenery: Scenery) -> None:
        super().__init__(body, scenery)
        size, part_count = len(scenery.counts), len(body.parts)
        blocks = -(-size // WIDTH)
        self.worlds = records.Worlds(
            harmless=self.harmless,
            parts=aligned_zeros((blocks + 1, part_count + 1), records.PART),
            joints=aligned_zeros((blocks + 1, len(body.joints) + len(body.hands)), records.JOINT),
            vicinities=np.zeros((size, part_count), records.VICINITY),
            pairs=np.zeros((size, part_count, 0), records.PAIR),
            outlines=np.zeros(part_count, SHAPE),
            shapes=scenery.shapes,
            shape_counts=scenery.counts,
            group=np.zeros(min(blocks, _BLOCKS_AT_ONCE), np.uint32),
            contacts=aligned_zeros((0,), records.CONTACT),
            turns=np.zeros(0, np.uint32),
            placed=np.zeros(1, SHAPE),
            flags=aligned_zeros((blocks + 1,), records.FLAGS),
            stragglers=records.Stragglers(
                slots=np.zeros(WIDTH, np.int64),
                contacts=aligned_zeros((0,), records.CONTACT),
                ranks=np.zeros(part_count, np.int64),
                turns=np.zeros(0, np.uint32),
                group=np.array([blocks], np.uint32),
            ),
        )
        for index, part in enumerate(body.parts):
            self._describe_part(index, part)
        for index, joint in enumerate(solving_order(body)):
            self._describe_joint(index, joint)
        self.worlds.parts["cos"] = 1
        self.poses = np.array([self._spawn_pose(part) for part in body.parts])
        self.pushed = np.array([part.pushed for part in body.parts], float)
        # A vicinity spans the part, its sweep and twice that again, and an old one may linger.
        self.widest = 2 * float(self.worlds.parts["radius"].max()) + 4 * records.MAX_TRANSLATION

    def _describe_part(self, index: int, part: Part) -> None:
        mass, (centre_x, centre_y), inertia = part.mass_properties
        vertices = np.array(part.vertices or [(0, 0)]) - _centre(part)
        lay_out(self.worlds.outlines[index:], vertices[None], [len(vertices)], [0])
        _assign(
            self.worlds.parts[:, index],
            own_inv_mass=1 / mass,
            own_inv_inertia=1 / inertia,
            origin_x=-centre_x,
            origin_y=-centre_y,
            friction=math.sqrt(part.friction * TERRAIN_FRICTION),
            radius=max(math.hypot(x, y) for x, y in vertices),
            skin=part.radius or records.SKIN,
            fatal=part.fatal,
            is_hand=bool(part.radius),
        )

    def _describe_joint(self, index: int, joint: Joint) -> None:
        body, rows = self.body, self.worlds.joints[:, index]
        lower, upper = joint.limits or (-_NO_LIMIT, _NO_LIMIT)
        _assign(rows, a=joint.parent, b=joint.child, lower=lower, upper=upper, action=-1)
        if joint not in body.joints:
            hand, motors = body.hands.index(joint.parent), len(body.motors)
            column = FIRST_MOTOR + PER_MOTOR * motors + 2 * hand
            _assign(rows, kind=records.GRIP, action=motors + hand, column=column)
            return
        ax, ay = joint.parent_anchor - _centre(body.parts[joint.parent])
        bx, by = joint.child_anchor - _centre(body.parts[joint.child])
        _assign(rows, anchor_ax=ax, anchor_ay=ay, anchor_bx=bx, anchor_by=by, engaged=1)
        _assign(
            rows,
            kind=records.HINGE if joint.limits else records.WELD,
            reference_angle=joint.reference_angle,
        )
        if joint.speed:
            action = body.motors.index(joint)
            _assign(rows, action=action, column=FIRST_MOTOR + PER_MOTOR * action)
            _assign(rows, speed=joint.speed, torque=body.torque)

    def _spawn_pose(self, part: Part) -> tuple[float, float, float]:
        x, y = self.body.spawned(part.position, (0, 0))
        dx, dy = turned(part.mass_properties[1], part.angle)
        return x + dx, y + dy, part.angle

    def build(self, slot: int, terrain: Terrain) -> None:
        self._make_room(self.scenery.most_within(slot, self.widest))
        poses = self.poses + np.array([*terrain.foothold, 0])
        if self.body.hands and terrain.handhold is not None:
            poses[:, 1] += terrain.handhold - poses[self.body.hands[-1], 1]
        spawn(self.worlds, slot, poses, terrain.push * self.pushed)

    def _make_room(self, needed: int) -> None:
        """Grow the arrays to hold this many pairs per part, so that none is ever dropped."""
        size, part_count, room = self.worlds.pairs.shape
        if needed > room:
            pairs = np.zeros((size, part_count, max(needed, 2 * room)), records.PAIR)
            pairs[..., :room] = self.worlds.pairs
            most = len(self.worlds.group) * pairs[0].size
            contacts, turns = aligned_zeros((most,), records.CONTACT), np.zeros(most, np.uint32)
            spare = aligned_zeros((pairs[0].size,), records.CONTACT)
            stragglers = self.worlds.stragglers._replace(contacts=spare, turns=turns.copy())
            self.worlds = self.worlds._replace(
                pairs=pairs, contacts=contacts, turns=turns, stragglers=stragglers
            )
        if self.worlds.shapes is not self.scenery.shapes:
            self.worlds = self.worlds._replace(shapes=self.scenery.shapes)

    def stepping(self, actions: np.ndarray, active: np.ndarray) -> Stage:
        return partial(step, self.worlds, self.body.head, actions, active, self.readings)

    def reading_parts(self, wanted: np.ndarray) -> Stage:
        return partial(read_parts, self.worlds, wanted, self.part_states)

    def applying(self, wrenches: np.ndarray, wanted: np.ndarray) -> Stage:
        return partial(apply, self.worlds, wrenches, wanted)
