"""One episode in real Box2D."""

import warnings
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body, Joint, Part
from teachbench.environments.walker.terrain import GRASPABLE, SOLID, Terrain
from teachbench.environments.walker.units import (
    GRASP_REACH,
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

# A terrain fixture's collision category is its kind. Parts meet all kinds, and never each other.
_BODY_CATEGORY, _ALL_KINDS = 0x20, 0xF


def _fixture(shape: Any, **details: Any) -> Any:
    """Make a fixture definition, which is valid while the caller keeps the shape."""
    definition = Box2D.b2FixtureDef(shape=shape, **details)
    shape.thisown = True  # The bindings hand it to the definition, which never frees it.
    return definition


class _Contacts(Box2D.b2ContactListener):
    """Contact flags as the original keeps them: set by any beginning, cleared by any end."""

    def __init__(self, body: Body, harmless: int) -> None:
        super().__init__()
        self.fatal, self.harmless = [part.fatal for part in body.parts], harmless
        self.touching = [False] * len(body.parts)
        self.crashed = False
        self.graspable: dict[int, list[Any]] = {hand: [] for hand in body.hands}

    @staticmethod
    def _sides(contact: Any) -> tuple[int, Any]:
        """Return a contact's part index and terrain fixture."""
        a, b = contact.fixtureA, contact.fixtureB
        index = b.userData
        return (a.userData, b) if index is None else (index, a)

    def BeginContact(self, contact: Any) -> None:
        part, fixture = self._sides(contact)
        kind = fixture.filterData.categoryBits
        if part in self.graspable:
            if kind & GRASPABLE:
                self.graspable[part].append(fixture)
        elif kind & SOLID:
            self.touching[part] = True
            self.crashed |= self.fatal[part] and not kind & self.harmless

    def EndContact(self, contact: Any) -> None:
        part, fixture = self._sides(contact)
        self.touching[part] = False
        if fixture in self.graspable.get(part, ()):
            self.graspable[part].remove(fixture)

    # Box2D calls these for every contact in every step, and the inherited ones are slow.
    def PreSolve(self, contact: Any, details: Any) -> None:
        pass

    PostSolve = PreSolve


class World:
    """One episode's Box2D world. Reusing it would make contact order depend on earlier ones."""

    def __init__(self, body: Body, terrain: Terrain, harmless: int) -> None:
        self.body, self.foothold = body, terrain.foothold
        self.contacts = _Contacts(body, harmless)
        self.world = Box2D.b2World(gravity=(0, GRAVITY), contactListener=self.contacts)
        self._add_terrain(terrain)
        self.parts = [self._add_part(index, part) for index, part in enumerate(body.parts)]
        joints = [(joint, self._add_joint(joint)) for joint in body.joints]
        self.motors = [(made, joint.speed, joint.child) for joint, made in joints if joint.speed]
        self.grips: dict[int, Any] = {}
        for part, made in zip(body.parts, self.parts, strict=True):
            if part.pushed:
                made.ApplyForceToCenter((terrain.push, 0), True)
        if body.hands and terrain.handhold is not None:
            lift = terrain.handhold - self.parts[body.hands[-1]].position.y
            for made in self.parts:
                made.position = (made.position.x, made.position.y + lift)

    def _add_terrain(self, terrain: Terrain) -> None:
        # A static body each, as in the original: sharing one would change impacts' rounding.
        placement, edge, polygon = Box2D.b2BodyDef(), Box2D.b2EdgeShape(), Box2D.b2PolygonShape()
        definitions = {
            (kind, shape is edge): _fixture(
                shape, friction=TERRAIN_FRICTION, categoryBits=kind, isSensor=not kind & SOLID
            )
            for kind in set(terrain.kinds.tolist())
            for shape in (edge, polygon)
        }
        # The public methods wrap these two in checks that double the cost of a reset.
        add_body = self.world._b2World__CreateBody
        add_fixture = Box2D.b2Body._b2Body__CreateFixture
        ends = zip(*terrain.vertices[:, :2].reshape(-1, 4).T.tolist(), strict=True)
        rows = zip(ends, terrain.counts.tolist(), terrain.kinds.tolist(), strict=True)
        for index, ((x1, y1, x2, y2), count, kind) in enumerate(rows):
            if count == 2:
                edge.vertex1, edge.vertex2 = (x1, y1), (x2, y2)
            else:
                polygon.vertices = terrain.vertices[index, :count].tolist()
            add_fixture(add_body(placement), definitions[kind, count == 2])

    def _add_part(self, index: int, part: Part) -> Any:
        if part.radius:
            shape = Box2D.b2CircleShape(radius=part.radius)
        elif part.is_box:
            shape = Box2D.b2PolygonShape(box=part.vertices[2])
        else:
            shape = Box2D.b2PolygonShape(vertices=list(part.vertices))
        fixture = _fixture(
            shape,
            density=part.density,
            friction=part.friction,
            isSensor=bool(part.radius),
            categoryBits=_BODY_CATEGORY,
            maskBits=_ALL_KINDS,
            userData=index,
        )
        position = self.body.spawned(part.position, self.foothold)
        return self.world.CreateDynamicBody(position=position, angle=part.angle, fixtures=fixture)

    def _add_joint(self, joint: Joint) -> Any:
        ends = {"bodyA": self.parts[joint.parent], "bodyB": self.parts[joint.child]}
        if joint.pivot:  # Box2D derives the anchors itself, and so rounds them as the original's.
            ends["anchor"] = self.body.spawned(joint.pivot, self.foothold)
        else:
            ends |= {"localAnchorA": joint.parent_anchor, "localAnchorB": joint.child_anchor}
        if joint.limits is None:
            return self.world.CreateWeldJoint(**ends)
        lower, upper = joint.limits
        return self.world.CreateRevoluteJoint(
            **ends,
            enableMotor=bool(joint.speed),
            enableLimit=True,
            lowerAngle=lower,
            upperAngle=upper,
        )

    def step(self, directions: list[float], torques: list[float]) -> list[float]:
        """Advance, and return a row of readings. Hands come after the motors in `directions`."""
        for (motor, speed, _), direction, torque in zip(
            self.motors, directions, torques, strict=False
        ):
            motor.motorSpeed = speed * direction
            motor.maxMotorTorque = torque
        hands = list(zip(self.body.hands, directions[len(self.motors) :], strict=True))
        for hand, direction in hands:
            if direction <= 0 and hand in self.grips:
                self.world.DestroyJoint(self.grips.pop(hand))
        self.world.Step(TIME_STEP, VELOCITY_ITERATIONS, POSITION_ITERATIONS)

        head, touching = self.parts[self.body.head], self.contacts.touching
        at, velocity = head.position, head.linearVelocity
        row = [at.x, at.y, head.angle, velocity.x, velocity.y, head.angularVelocity]
        row += self.contacts.crashed, 0, 0
        for motor, _, child in self.motors:
            row += motor.angle, motor.speed, touching[child]
        for hand, direction in hands:
            listed = self.contacts.graspable[hand]
            if direction > 0 and listed and hand not in self.grips:
                self._grasp(hand, listed)
            row += bool(listed), hand in self.grips
        return row

    def _grasp(self, hand: int, listed: list[Any]) -> None:
        sensor, corners = self.parts[hand], np.array(listed[0].shape.vertices)
        at = np.array(tuple(sensor.position))
        if (corners.min(0) < at + GRASP_REACH).all() and (at - GRASP_REACH < corners.max(0)).all():
            self.grips[hand] = self.world.CreateRevoluteJoint(
                bodyA=sensor, bodyB=listed[0].body, anchor=sensor.position
            )
        else:
            del listed[0]

    def part_states(self) -> list[list[float]]:
        rows = []
        for part in self.parts:
            at, velocity = part.position, part.linearVelocity
            rows.append([at.x, at.y, part.angle, velocity.x, velocity.y, part.angularVelocity, 0])
        for motor, _, child in self.motors:
            rows[child][6] = motor.GetMotorTorque(1)
        return rows

    def apply(self, wrenches: list[list[float]]) -> None:
        for part, (x, y, torque) in zip(self.parts, wrenches, strict=True):
            if x or y or torque:
                part.ApplyForceToCenter((x, y), True)
                part.ApplyTorque(torque, True)
