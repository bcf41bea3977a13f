"""What a body is made of. Lengths are in metres, and positions relative to the spawn point."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from teachbench.environments.walker.geometry import Point, polygon_moments


@dataclass(frozen=True, kw_only=True)
class Part:
    """A rigid convex polygon, or a sensor disc, which has a radius and no vertices."""

    position: Point
    angle: float = 0.0
    vertices: tuple[Point, ...] = ()
    is_box: bool = False
    """Box2D orders a box's corners differently from a polygon's, which shows in rounding."""
    radius: float = 0.0
    density: float = 1.0
    friction: float = 0.2
    fatal: bool = False
    """Whether touching the terrain ends the episode."""
    pushed: bool = False
    """Whether it gets the push at the start of an episode."""

    @cached_property
    def mass_properties(self) -> tuple[float, Point, float]:
        """Mass, centre of mass, and inertia about that centre."""
        if self.radius:
            mass = self.density * math.pi * self.radius**2
            return mass, (0.0, 0.0), mass * self.radius**2 / 2
        area, centre, moment = polygon_moments(np.array(self.vertices))
        return self.density * area, centre, self.density * moment


@dataclass(frozen=True, kw_only=True)
class Joint:
    """A hinge, or without limits a weld. Anchors are in each part's own frame."""

    parent: int
    child: int
    parent_anchor: Point
    child_anchor: Point
    pivot: Point | None = None
    """Where both anchors lie in the starting pose, if they coincide."""
    reference_angle: float = 0.0
    limits: tuple[float, float] | None = None
    speed: float = 0.0
    """The motor's nominal speed, or 0 for no motor."""
    angle_offset: float = 0.0
    """Added to the angle in the observation."""
    reports_contact: bool = False
    """Whether the observation says if the child touches something."""


@dataclass(frozen=True, kw_only=True)
class Body:
    """Parts and joints, in the order in which they are created."""

    parts: tuple[Part, ...]
    joints: tuple[Joint, ...]
    head: int = 0
    torque: float
    action_cost: float
    tilt_cost: float
    spawn_height: float
    breathes: Literal["air", "water", "both"] = "air"

    @cached_property
    def hands(self) -> tuple[int, ...]:
        """Sensor discs. Each has an action after the motors', and grasps while it is positive."""
        return tuple(index for index, part in enumerate(self.parts) if part.radius)

    @cached_property
    def reach(self) -> float:
        """About how far the starting pose extends to either side."""
        corners = ((part, x) for part in self.parts for x, _ in part.vertices)
        return max(abs(part.position[0]) + abs(x) for part, x in corners) + 0.3

    @property
    def action_count(self) -> int:
        return len(self.motors) + len(self.hands)

    def spawned(self, point: Point, foothold: Point) -> Point:
        """Return a starting-pose point in world coordinates, for a body on this foothold."""
        return foothold[0] + point[0], foothold[1] + self.spawn_height + point[1]

    @cached_property
    def motors(self) -> tuple[Joint, ...]:
        return tuple(joint for joint in self.joints if joint.speed)
