"""TeachMyAgent's bodies (Romac et al., 2021). Sizes in this file are in pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from math import cos, pi, sin
from typing import Any, Literal

import numpy as np

from teachbench.environments.walker.anatomy import Body, Joint, Part
from teachbench.environments.walker.geometry import Point, convex_hull
from teachbench.environments.walker.units import PIXELS_PER_METRE
from teachbench.errors import match_name

BodyName = Literal[
    "old_classic_bipedal",
    "classic_bipedal",
    "small_bipedal",
    "amphibious_bipedal",
    "old_big_quadru",
    "big_quadru",
    "spider",
    "millipede",
    "profile_chimpanzee",
]
DEFAULT_BODY: BodyName = "old_classic_bipedal"

BIPED_HULL = ((-30, 9), (6, 9), (34, 1), (34, -8), (-30, -8))
QUADRUPED_HULL = ((-46, 13), (6, 13), (50, 5), (50, -12), (-46, -12))
SQUARE_HULL = ((-10, -10), (10, -10), (10, 10), (-10, 10))
HIP: dict[str, Any] = {"limits": (-0.8, 1.1), "speed": 4}
KNEE: dict[str, Any] = {
    "limits": (-1.6, -0.1),
    "speed": 6,
    "angle_offset": 1.0,
    "reports_contact": True,
}


def metres(point: Sequence[float]) -> Point:
    return point[0] / PIXELS_PER_METRE, point[1] / PIXELS_PER_METRE


class Builder:
    """Collects a body's parts and joints. Methods that add a part return its index."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.joints: list[Joint] = []

    def add(self, at: Point, **details: Any) -> int:
        self.parts.append(Part(position=metres(at), **details))
        return len(self.parts) - 1

    def polygon(self, vertices: Sequence[Point], at: Point, **details: Any) -> int:
        hull = convex_hull(np.array(vertices)).tolist()
        return self.add(at, vertices=tuple(map(metres, hull)), **details)

    def hull(self, vertices: Sequence[Point], at: Point = (0, 0), **details: Any) -> int:
        usual = {"density": 5.0, "friction": 0.1, "fatal": True, "pushed": not self.parts}
        return self.polygon(vertices, at, **usual | details)

    def box(self, width: float, length: float, at: Point, **details: Any) -> int:
        x, y = metres((width / 2, length / 2))
        return self.add(at, vertices=((-x, -y), (x, -y), (x, y), (-x, y)), is_box=True, **details)

    def join(self, parent: int, child: int, pivot: Point, **details: Any) -> None:
        """Join two parts at a point that they share in the starting pose."""
        anchors = []
        for part in (self.parts[parent], self.parts[child]):
            x, y = np.subtract(metres(pivot), part.position).tolist()
            c, s = cos(part.angle), sin(part.angle)
            anchors.append((c * x + s * y, c * y - s * x))
        self.join_anchors(parent, child, anchors[0], anchors[1], pivot=metres(pivot), **details)

    def join_anchors(
        self, parent: int, child: int, on_parent: Point, on_child: Point, **details: Any
    ) -> None:
        self.joints.append(
            Joint(
                parent=parent,
                child=child,
                parent_anchor=on_parent,
                child_anchor=on_child,
                reference_angle=self.parts[child].angle - self.parts[parent].angle,
                **details,
            )
        )

    def legs(self, hull: int, x: float, width: float, length: float, density: float = 1) -> None:
        for _ in range(2):
            thigh = self.box(width, length, (x, -3 - length / 2), density=density)
            self.join(hull, thigh, (x, -3), **HIP)
            shin = self.box(0.8 * width, length, (x, -3 - 1.5 * length), density=density)
            self.join(thigh, shin, (x, -3 - length), **KNEE)

    def legacy_legs(self, hull: int, x: float, hip_x: float, width: float, length: float) -> None:
        """BipedalWalker's legs, which start out of joint. The first physics step snaps them in."""
        top, bottom = metres((0, length / 2)), metres((0, -length / 2))
        for angle in (-0.05, 0.05):
            thigh = self.box(width, length, (x, 8 - length / 2), angle=angle)
            self.join_anchors(hull, thigh, metres((hip_x, -8)), top, **HIP)
            shin = self.box(0.8 * width, length, (x, 8 - 1.5 * length), angle=angle)
            self.join_anchors(thigh, shin, bottom, top, **KNEE)

    def body(self, torque: float, action_cost: float, spawn_height: float, **details: Any) -> Body:
        details.setdefault("tilt_cost", 5.0)
        return Body(
            parts=tuple(self.parts),
            joints=tuple(self.joints),
            torque=torque,
            action_cost=action_cost,
            spawn_height=spawn_height / PIXELS_PER_METRE,
            **details,
        )


def _old_biped() -> Body:
    build = Builder()
    build.legacy_legs(build.hull(BIPED_HULL), 0, 0, width=8, length=34)
    return build.body(80, 0.028, spawn_height=68)


def _biped(length: float, density: float = 1, fatal: bool = True) -> Body:
    build = Builder()
    build.legs(build.hull(BIPED_HULL, density=5 * density, fatal=fatal), 0, 8, length, density)
    return build.body(80, 0.028, spawn_height=2 * length + 3)


def _old_quadruped() -> Body:
    build = Builder()
    hull = build.hull(QUADRUPED_HULL)
    for x, hip_x in ((-48, -36), (40.8, 25.5)):
        build.legacy_legs(hull, x, hip_x, width=10, length=51)
    return build.body(300, 0.014, spawn_height=102)


def _quadruped() -> Body:
    build = Builder()
    hull = build.hull(QUADRUPED_HULL)
    for x in (-33.6, 24):
        build.legs(hull, x, width=10, length=51)
    return build.body(300, 0.014, spawn_height=105)


def _spider() -> Body:
    build = Builder()
    hull = build.hull(SQUARE_HULL)
    for side in (1, -1, 1, -1):
        parent, x, y = hull, -10.0 * side, -4.0
        for width, turn, limit, speed in ((6, 0.25, 0.1, 4), (6, 0.7, 0.15, 4), (4.8, 0.9, 0.2, 6)):
            angle = turn * pi * side
            dx, dy = -20 * sin(angle), 20 * cos(angle)
            child = build.box(width, 20, (x + dx / 2, y + dy / 2), angle=angle)
            limits = (-limit * pi, limit * pi)
            build.join(parent, child, (x, y), limits=limits, speed=speed)
            parent, x, y = child, x + dx, y + dy
        build.joints[-1] = replace(build.joints[-1], reports_contact=True)
    return build.body(100, 0.014, spawn_height=24)


def _millipede() -> Body:
    build = Builder()
    segments: list[int] = []
    for x in (-40, -20, 0, 20):
        segment = build.hull(SQUARE_HULL, (x, 0), fatal=False, pushed=True)
        build.legs(segment, x, width=4, length=10)
        if segments:
            build.join(segments[-1], segment, (x - 10, 0), limits=(-0.05 * pi, 0.05 * pi))
        segments.append(segment)
    return build.body(200, 0.007, spawn_height=23, head=segments[-1])


def chimpanzee_trunk(build: Builder) -> int:
    head = build.hull(((-5, -10), (5, -10), (5, 10), (-5, 10)), (0, 38.5))
    torso = build.hull(((-12, 25), (12, 25), (8, -20), (-8, -20)))
    build.join(head, torso, (0, 22.5), limits=(-0.1 * pi, 0.1 * pi))
    return torso


def chimpanzee_legs(build: Builder, torso: int, fatal_shins: bool = False) -> None:
    for _ in range(2):
        thigh = build.box(8, 28, (0, -26))
        build.join(torso, thigh, (0, -12), limits=(-0.3 * pi, 0.6 * pi), speed=4)
        shin = build.box(6.4, 28, (0, -54), fatal=fatal_shins)
        build.join(thigh, shin, (0, -40), **KNEE | {"limits": (-0.75 * pi, -0.1)})


def _walking_chimpanzee() -> Body:
    build = Builder()
    torso = chimpanzee_trunk(build)
    chimpanzee_legs(build, torso)
    for _ in range(2):
        upper_arm = build.box(8, 28, (0, 8))
        build.join(torso, upper_arm, (0, 22), limits=(-0.5 * pi, 0.8 * pi), speed=4)
        parent = build.box(6.4, 28, (0, -20))
        build.join(upper_arm, parent, (0, -6), limits=(0, 0.75 * pi), speed=4)
        for y, low, high in ((-38, -0.4, 0.35), (-46, -0.5, 0), (-54, -0.8, 0)):
            hand = build.box(4, 8, (0, y))
            limits = (low * pi, high * pi)
            build.join(parent, hand, (0, y + 4), limits=limits, speed=8, reports_contact=True)
            parent = hand
    return build.body(100, 0.0056, spawn_height=68, tilt_cost=0.0)


BODIES: dict[str, Callable[[], Body]] = {
    "old_classic_bipedal": _old_biped,
    "classic_bipedal": partial(_biped, 34),
    "small_bipedal": partial(_biped, 17),
    "amphibious_bipedal": partial(_biped, 34, density=0.25, fatal=False),
    "old_big_quadru": _old_quadruped,
    "big_quadru": _quadruped,
    "spider": _spider,
    "millipede": _millipede,
    "profile_chimpanzee": _walking_chimpanzee,
}


@cache
def make_body(name: str) -> Body:
    return BODIES[match_name("body", name, BODIES)]()
