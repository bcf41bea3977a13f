"""Real Box2D: the definition of the benchmark."""

import warnings
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body, Joint, Part
from teachbench.environments.walker.engine import Engine
from teachbench.environments.walker.scenery import Scenery
from teachbench.environments.walker.terrain import Terrain
from teachbench.environments.walker.units import (
    GRAVITY,
    POSITION_ITERATIONS,
    TERRAIN_FRICTION,
    TIME_STEP,
    VELOCITY_ITERATIONS,
)

with warnings.catch_warnings():
    # Box2D's bindings warn as they load, and crash if warnings are errors.
    warnings.simplefilter("ignore", DeprecationWarning)
    import Box2D

_BODY_CATEGORY, _TERRAIN_CATEGORY = 0x20, 0x1


class _Contacts(Box2D.b2ContactListener):
    """Contact flags as the original keeps them: set by any beginning, cleared by any end."""

    def __init__(self, body: Body) -> None:
        super().__init__()
        self.fatal = [part.fatal for part in body.parts]
        self.touching = [False] * len(body.parts)
        self.crashed = False

    @staticmethod
    def _part(contact: Any) -> int:
        index = contact.fixtureB.userData
        return contact.fixtureA.userData if index is None else index

    def BeginContact(self, contact: Any) -> None:
        part = self._part(contact)
        self.touching[part] = True
        self.crashed |= self.fatal[part]

    def EndContact(self, contact: Any) -> None:
        self.touching[self._part(contact)] = False

    # Box2D calls these for every contact in every step, and the inherited ones are slow.
    def PreSolve(self, contact: Any, manifold: Any) -> None:
        pass

    def PostSolve(self, contact: Any, impulse: Any) -> None:
        pass


class World:
    """One episode's world. A reused one would make contact order depend on earlier episodes."""

    def __init__(self, body: Body, terrain: Terrain) -> None:
        self.body = body
        self.contacts = _Contacts(body)
        self.world = Box2D.b2World(gravity=(0, GRAVITY), contactListener=self.contacts)
        self._add_terrain(terrain)
        self.parts = [self._add_part(index, part) for index, part in enumerate(body.parts)]
        joints = [(joint, self._add_joint(joint)) for joint in body.joints]
        self.motors = [(made, joint.speed, joint.child) for joint, made in joints if joint.speed]
        for part, made in zip(body.parts, self.parts, strict=True):
            if part.pushed:
                made.ApplyForceToCenter((terrain.push, 0), True)

    def _add_terrain(self, terrain: Terrain) -> None:
        # A static body each, as in the original: sharing one would change impacts' rounding.
        placement, edge, polygon = Box2D.b2BodyDef(), Box2D.b2EdgeShape(), Box2D.b2PolygonShape()
        as_edge = Box2D.b2FixtureDef(shape=edge, friction=TERRAIN_FRICTION)
        as_polygon = Box2D.b2FixtureDef(shape=polygon, friction=TERRAIN_FRICTION)
        for shape in terrain.shapes():
            if len(shape) == 2:
                edge.vertex1, edge.vertex2 = shape.tolist()
            else:
                polygon.vertices = shape.tolist()
            self.world.CreateBody(placement).CreateFixture(
                as_edge if len(shape) == 2 else as_polygon
            )

    def _add_part(self, index: int, part: Part) -> Any:
        if part.is_box:
            shape = Box2D.b2PolygonShape(box=part.vertices[2])
        else:
            shape = Box2D.b2PolygonShape(vertices=list(part.vertices))
        fixture = Box2D.b2FixtureDef(
            shape=shape,
            density=part.density,
            friction=part.friction,
            categoryBits=_BODY_CATEGORY,
            maskBits=_TERRAIN_CATEGORY,
            userData=index,
        )
        position = self.body.spawned(part.position)
        return self.world.CreateDynamicBody(position=position, angle=part.angle, fixtures=fixture)

    def _add_joint(self, joint: Joint) -> Any:
        placement: dict[str, Any] = {
            "localAnchorA": joint.parent_anchor,
            "localAnchorB": joint.child_anchor,
            "referenceAngle": joint.reference_angle,
        }
        if joint.pivot:  # Box2D derives the anchors itself, and so rounds them as the original's.
            placement = {"anchor": self.body.spawned(joint.pivot)}
        assert joint.limits
        lower, upper = joint.limits
        return self.world.CreateRevoluteJoint(
            bodyA=self.parts[joint.parent],
            bodyB=self.parts[joint.child],
            **placement,
            enableMotor=bool(joint.speed),
            enableLimit=True,
            lowerAngle=lower,
            upperAngle=upper,
        )

    def step(self, directions: list[float], torques: list[float]) -> list[float]:
        """Advance, and return a row of readings."""
        for (motor, speed, _), direction, torque in zip(
            self.motors, directions, torques, strict=True
        ):
            motor.motorSpeed = speed * direction
            motor.maxMotorTorque = torque
        self.world.Step(TIME_STEP, VELOCITY_ITERATIONS, POSITION_ITERATIONS)
        head, touching = self.parts[self.body.head], self.contacts.touching
        at, velocity = head.position, head.linearVelocity
        row = [at.x, at.y, head.angle, velocity.x, velocity.y, head.angularVelocity]
        row.append(self.contacts.crashed)
        for motor, _, child in self.motors:
            row += motor.angle, motor.speed, touching[child]
        return row


class Box2DEngine(Engine):
    def __init__(self, body: Body, scenery: Scenery) -> None:
        super().__init__(body, scenery)
        self.worlds: dict[int, World] = {}

    def build(self, slot: int, terrain: Terrain) -> None:
        self.worlds[slot] = World(self.body, terrain)

    def step(self, actions: np.ndarray, active: np.ndarray) -> None:
        slots = active.nonzero()[0]
        directions = np.sign(actions).tolist()
        torques = (self.body.torque * np.minimum(np.abs(actions), 1)).tolist()
        rows = [self.worlds[slot].step(directions[slot], torques[slot]) for slot in slots.tolist()]
        if rows:
            self.readings[slots] = rows

    def part_states(self, slot: int) -> np.ndarray:
        return np.array(
            [
                (*part.position, part.angle, *part.linearVelocity, part.angularVelocity)
                for part in self.worlds[slot].parts
            ]
        )
