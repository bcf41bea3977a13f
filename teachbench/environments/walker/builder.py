"""Puts a body together from measurements in pixels."""

from collections.abc import Sequence
from math import cos, sin
from typing import Any

import numpy as np

from teachbench.environments.walker.anatomy import Body, Joint, Part
from teachbench.environments.walker.geometry import Point, convex_hull
from teachbench.environments.walker.units import PIXELS_PER_METRE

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
        anchors = {}
        for name, index in ("parent_anchor", parent), ("child_anchor", child):
            part = self.parts[index]
            x, y = np.subtract(metres(pivot), part.position).tolist()
            c, s = cos(part.angle), sin(part.angle)
            anchors[name] = c * x + s * y, c * y - s * x
        self.join_anchors(parent, child, pivot=metres(pivot), **anchors, **details)

    def join_anchors(self, parent: int, child: int, **details: Any) -> None:
        """Join two parts at a `parent_anchor` and a `child_anchor`, which need not coincide."""
        angle = self.parts[child].angle - self.parts[parent].angle
        self.joints.append(Joint(parent=parent, child=child, reference_angle=angle, **details))

    def legs(self, hull: int, x: float, width: float, length: float, density: float = 1) -> None:
        for _ in range(2):
            thigh = self.box(width, length, (x, -3 - length / 2), density=density)
            self.join(hull, thigh, (x, -3), **HIP)
            shin = self.box(0.8 * width, length, (x, -3 - 1.5 * length), density=density)
            self.join(thigh, shin, (x, -3 - length), **KNEE)

    def legacy_legs(self, hull: int, x: float, hip_x: float, width: float, length: float) -> None:
        """BipedalWalker's legs, which start out of joint. The first physics step snaps them in."""
        hip, top, bottom = metres((hip_x, -8)), metres((0, length / 2)), metres((0, -length / 2))
        for angle in (-0.05, 0.05):
            thigh = self.box(width, length, (x, 8 - length / 2), angle=angle)
            self.join_anchors(hull, thigh, parent_anchor=hip, child_anchor=top, **HIP)
            shin = self.box(0.8 * width, length, (x, 8 - 1.5 * length), angle=angle)
            self.join_anchors(thigh, shin, parent_anchor=bottom, child_anchor=top, **KNEE)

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
