"""Lays a body out in lanes, and steps it."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body, Joint, Part
from teachbench.environments.walker.engine import Engine
from teachbench.environments.walker.lanes.records import (
    CONTACT,
    FLAGS,
    JOINT,
    MAX_TRANSLATION,
    PAIR,
    PART,
    VICINITY,
    Worlds,
)
from teachbench.environments.walker.lanes.step import spawn, step
from teachbench.environments.walker.scenery import SHAPE, Scenery, lay_out
from teachbench.environments.walker.simd import WIDTH, aligned_zeros
from teachbench.environments.walker.terrain import Terrain
from teachbench.environments.walker.units import TERRAIN_FRICTION


def solving_order(body: Body) -> list[Joint]:
    """The order of Box2D's search through the body: depth first, newest part and joint first.

    The iterations stop short of convergence, so their order is part of the behaviour.
    """
    order: list[Joint] = []
    stack = [len(body.parts) - 1]
    while stack:
        part = stack.pop()
        for joint in reversed(body.joints):
            if part in (joint.parent, joint.child) and joint not in order:
                order.append(joint)
                stack.append(joint.child if part == joint.parent else joint.parent)
    return order


def _centre(part: Part) -> np.ndarray:
    return np.array(part.mass_properties[1])


def _turned(vector: np.ndarray, angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]]) @ vector


def _assign(records: Any, **fields: Any) -> None:
    for name, value in fields.items():
        records[name] = value


class LanesEngine(Engine):
    def __init__(self, body: Body, scenery: Scenery) -> None:
        super().__init__(body, scenery)
        size, part_count = len(scenery.counts), len(body.parts)
        blocks = -(-size // WIDTH)
        self.worlds = Worlds(
            parts=aligned_zeros((blocks, part_count), PART),
            joints=aligned_zeros((blocks, len(body.joints)), JOINT),
            vicinities=np.zeros((size, part_count), VICINITY),
            pairs=np.zeros((size, part_count, 0), PAIR),
            outlines=np.zeros(part_count, SHAPE),
            shapes=scenery.shapes,
            shape_counts=scenery.counts,
            contacts=aligned_zeros((0,), CONTACT),
            placed=np.zeros(1, SHAPE),
            flags=aligned_zeros((1,), FLAGS),
        )
        for index, part in enumerate(body.parts):
            self._describe_part(index, part)
        for index, joint in enumerate(solving_order(body)):
            self._describe_joint(index, joint)
        self.poses = np.array([self._spawn_pose(part) for part in body.parts])
        self.pushed = np.array([part.pushed for part in body.parts], float)
        # A vicinity spans the part, its sweep and twice that again, and an old one may linger.
        self.widest = 2 * float(self.worlds.parts["radius"].max()) + 4 * MAX_TRANSLATION

    def _describe_part(self, index: int, part: Part) -> None:
        mass, (centre_x, centre_y), inertia = part.mass_properties
        vertices = np.array(part.vertices) - _centre(part)
        lay_out(self.worlds.outlines[index:], vertices[None].astype(np.float32), [len(vertices)])
        _assign(
            self.worlds.parts[:, index],
            own_inv_mass=1 / mass,
            own_inv_inertia=1 / inertia,
            origin_x=-centre_x,
            origin_y=-centre_y,
            friction=math.sqrt(part.friction * TERRAIN_FRICTION),
            radius=np.hypot(*vertices.T).max(),
            fatal=part.fatal,
        )

    def _describe_joint(self, index: int, joint: Joint) -> None:
        ax, ay = joint.parent_anchor - _centre(self.body.parts[joint.parent])
        bx, by = joint.child_anchor - _centre(self.body.parts[joint.child])
        assert joint.limits
        _assign(
            self.worlds.joints[:, index],
            a=joint.parent,
            b=joint.child,
            anchor_ax=ax,
            anchor_ay=ay,
            anchor_bx=bx,
            anchor_by=by,
            reference_angle=joint.reference_angle,
            lower=joint.limits[0],
            upper=joint.limits[1],
            motor=self.body.motors.index(joint) if joint.speed else -1,
            speed=joint.speed,
            torque=self.body.torque,
        )

    def _spawn_pose(self, part: Part) -> tuple[float, float, float]:
        x, y = self.body.spawned(part.position) + _turned(_centre(part), part.angle)
        return x, y, part.angle

    def build(self, slot: int, terrain: Terrain) -> None:
        self._make_room(self.scenery.most_within(slot, self.widest))
        spawn(self.worlds, slot, self.poses, terrain.push * self.pushed)

    def _make_room(self, needed: int) -> None:
        """Have room for this many pairs on every part, so that none is ever dropped."""
        pairs, contacts = self.worlds.pairs, self.worlds.contacts
        size, part_count, room = pairs.shape
        if needed > room:
            pairs = np.zeros((size, part_count, max(needed, 2 * room)), PAIR)
            pairs[..., :room] = self.worlds.pairs
            contacts = aligned_zeros((pairs[0].size,), CONTACT)
        self.worlds = self.worlds._replace(
            pairs=pairs, contacts=contacts, shapes=self.scenery.shapes
        )

    def step(self, actions: np.ndarray, active: np.ndarray) -> None:
        step(self.worlds, self.body.head, actions, active, self.readings)

    def part_states(self, slot: int) -> np.ndarray:
        parts, lane = self.worlds.parts[slot // WIDTH], slot % WIDTH
        columns = ("x", "y", "angle", "vx", "vy", "spin")
        states = np.stack([parts[name][:, lane] for name in columns], axis=1, dtype=float)
        for state, part in zip(states, self.body.parts, strict=True):
            state[:2] -= _turned(_centre(part), state[2])
        return states
