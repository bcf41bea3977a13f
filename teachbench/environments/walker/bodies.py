"""TeachMyAgent's bodies (Romac et al., 2021). Sizes in this file are in pixels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import cos, pi, sin
from typing import Any, Literal

from teachbench.environments.walker.anatomy import Body
from teachbench.environments.walker.builder import KNEE, Builder
from teachbench.environments.walker.geometry import Point
from teachbench.errors import match_name

DEFAULT_BODY = "old_classic_bipedal"

BIPED_HULL = ((-30, 9), (6, 9), (34, 1), (34, -8), (-30, -8))
QUADRUPED_HULL = ((-46, 13), (6, 13), (50, 5), (50, -12), (-46, -12))
SQUARE_HULL = ((-10, -10), (10, -10), (10, 10), (-10, 10))


def old_biped(length: float = 34, fatal: bool = True) -> Body:
    build = Builder()
    build.legacy_legs(build.hull(BIPED_HULL, fatal=fatal), 0, 0, width=8, length=length)
    return build.body(80, 0.028, spawn_height=2 * length)


def _biped(length: float, density: float = 1, fatal: bool = True, breathes: str = "air") -> Body:
    build = Builder()
    build.legs(build.hull(BIPED_HULL, density=5 * density, fatal=fatal), 0, 8, length, density)
    return build.body(80, 0.028, spawn_height=2 * length + 3, breathes=breathes)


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


def _chimpanzee_trunk(build: Builder) -> int:
    head = build.hull(((-5, -10), (5, -10), (5, 10), (-5, 10)), (0, 38.5))
    torso = build.hull(((-12, 25), (12, 25), (8, -20), (-8, -20)))
    build.join(head, torso, (0, 22.5), limits=(-0.1 * pi, 0.1 * pi))
    return torso


def _chimpanzee_legs(build: Builder, torso: int, fatal_shins: bool = False) -> None:
    for _ in range(2):
        thigh = build.box(8, 28, (0, -26))
        build.join(torso, thigh, (0, -12), limits=(-0.3 * pi, 0.6 * pi), speed=4)
        shin = build.box(6.4, 28, (0, -54), fatal=fatal_shins)
        build.join(thigh, shin, (0, -40), **KNEE | {"limits": (-0.75 * pi, -0.1)})


def _walking_chimpanzee() -> Body:
    build = Builder()
    torso = _chimpanzee_trunk(build)
    _chimpanzee_legs(build, torso)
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


def climber(legs: bool, arm: float = 28) -> Body:
    build = Builder()
    torso = _chimpanzee_trunk(build)
    if legs:
        _chimpanzee_legs(build, torso, fatal_shins=True)
    wrist = 22 + 2 * arm
    for _ in range(2):
        upper_arm = build.box(8, arm, (0, 22 + arm / 2))
        build.join(torso, upper_arm, (0, 22), limits=(-1.5 * pi, 0), speed=4)
        forearm = build.box(6.4, arm, (0, 22 + 1.5 * arm))
        build.join(upper_arm, forearm, (0, 22 + arm), limits=(0, 0.75 * pi), speed=4)
        hand = build.box(4, 8, (0, wrist + 4))
        limits = (-0.5 * pi, 0.5 * pi)
        build.join(forearm, hand, (0, wrist), limits=limits, speed=8, reports_contact=True)
        build.join(hand, build.add((0, wrist + 8), radius=0.05), (0, wrist + 8))
    return build.body(100, 0.0056, spawn_height=68, tilt_cost=0.0)


def _fish() -> Body:
    build, y = Builder(), 30

    def mirrored(*half: Point) -> list[Point]:
        return [(x, side * height) for x, height in half for side in (1, -1)]

    attach = partial(build.join, speed=6, reports_contact=True)
    outline = mirrored((-20, 12), (6, 12), (15, 4))
    parent = head = build.hull(outline, (0, y), density=0.99, fatal=False, pushed=False)
    for half, rear, front, x, (low, high) in (
        (8, 9, 12, -25.5, (-0.1, 0.2)),
        (8, 4, 9, -41.5, (-0.15, 0.15)),
        (4, 2, 4, -53.5, (-0.3, 0.3)),
    ):
        child = build.polygon(mirrored((-half, rear), (half, front)), (x, y), density=0.99)
        attach(parent, child, (x + half, y), limits=(low * pi, high * pi))
        parent = child
    at = (-10 * sin(0.2 * pi), y - 5 - 10 * cos(0.2 * pi))
    fin = build.polygon(mirrored((-1, 10), (1, 10)), at, angle=-0.2 * pi, density=0.99)
    attach(head, fin, (0, y - 5), limits=(-0.3 * pi, 0.2 * pi))
    return build.body(80, 0.028, spawn_height=9, tilt_cost=0.0, breathes="water")


BODIES: dict[str, Callable[[], Body]] = {
    "old_classic_bipedal": old_biped,
    "classic_bipedal": partial(_biped, 34),
    "small_bipedal": partial(_biped, 17),
    "amphibious_bipedal": partial(_biped, 34, density=0.25, fatal=False, breathes="both"),
    "old_big_quadru": _old_quadruped,
    "big_quadru": _quadruped,
    "spider": _spider,
    "millipede": _millipede,
    "profile_chimpanzee": _walking_chimpanzee,
    "climbing_profile_chimpanzee": partial(climber, legs=True),
    "climbing_chest_profile_chimpanzee": partial(climber, legs=False),
    "fish": _fish,
}
BodyName: Any = Literal[tuple(BODIES)]


@cache
def make_body(name: str) -> Body:
    return BODIES[match_name("body", name, BODIES)]()
