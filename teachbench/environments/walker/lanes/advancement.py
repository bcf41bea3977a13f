"""When a moving part first reaches a terrain shape: bilateral advancement (Catto, 2013)."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.lanes.manifold import Pose, clearest_face, height_above, place
from teachbench.environments.walker.lanes.motion import rotate
from teachbench.environments.walker.lanes.records import LINEAR_SLOP
from teachbench.environments.walker.scenery import following
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.elementary import cos_sin_lanes
from teachbench.kernels.simd import in_lane, lanes

# An impact is when the cores, without their skins, come this close.
TARGET = LINEAR_SLOP
TOLERANCE = LINEAR_SLOP / 4
NEVER = 1.0

# Whether it moves with the part, a point on it, and its normal.
Plane = tuple[bool, float, float, float, float]


@inlined
def between(part: Any, t: float) -> tuple[float, float, float]:
    """Return the part's x, y and angle at a share t of its sweep."""
    return (
        part.start_x + t * (part.x - part.start_x),
        part.start_y + t * (part.y - part.start_y),
        part.start_angle + t * (part.angle - part.start_angle),
    )


@compiled
def pose_at(part: Any, t: float) -> tuple[Any, ...]:
    """Return the Pose at a share t of the sweep, in single precision like the part's own."""
    x, y, angle = between(part, t)
    cos, sin = cos_sin_lanes(lanes(angle))
    return np.float32(x), np.float32(y), in_lane(cos, 0), in_lane(sin, 0)


@inlined
def _lowest(outline: Any, pose: Pose, shape: Any, face: int) -> float:
    """Return the height of the part's lowest vertex above a face of the shape."""
    x, y, cos, sin = pose
    nx, ny = rotate(cos, -sin, shape.normal_x[face], shape.normal_y[face])
    least = nx * outline.x[0] + ny * outline.y[0]
    for i in range(1, outline.count):
        least = min(least, nx * outline.x[i] + ny * outline.y[i])
    return height_above(shape, face, x, y) + least


@compiled
def stays_clear(shape: Any, outline: Any, part: Any, margin: float) -> bool:
    """Return whether the part is `margin` beyond one of the faces at both ends of its sweep."""
    start = part.start_x, part.start_y, part.start_cos, part.start_sin
    end = part.x, part.y, part.cos, part.sin
    for face in range(shape.count):
        if min(_lowest(outline, start, shape, face), _lowest(outline, end, shape, face)) > margin:
            return True
    return False


@compiled
def _nearest_face(shape: Any, other: Any) -> tuple[float, int]:
    """Return the least distance from a face to a vertex of `other` over it, and that face."""
    least, nearest = math.inf, 0
    for face in range(shape.count):
        end = following(face, shape.count)
        ex, ey = shape.x[end] - shape.x[face], shape.y[end] - shape.y[face]
        for i in range(other.count):
            along = ex * (other.x[i] - shape.x[face]) + ey * (other.y[i] - shape.y[face])
            height = height_above(shape, face, other.x[i], other.y[i])
            if 0 < along < ex * ex + ey * ey and 0 <= height < least:
                least, nearest = height, face
    return least, nearest


@compiled
def separating_plane(shape: Any, outline: Any, placed: Any) -> tuple[float, Plane]:
    """Return the distance between two shapes (0 if they overlap), and a separating plane."""
    has_area = shape.count > 2 or placed.count > 2
    if has_area and clearest_face(shape, placed)[1] <= 0 and clearest_face(placed, shape)[1] <= 0:
        return 0.0, (False, 0.0, 0.0, 0.0, 0.0)
    squared, x, y, dx, dy = math.inf, 0.0, 0.0, 0.0, 0.0
    for i in range(shape.count):
        for j in range(placed.count):
            gap_x, gap_y = placed.x[j] - shape.x[i], placed.y[j] - shape.y[i]
            if gap_x * gap_x + gap_y * gap_y < squared:
                squared = gap_x * gap_x + gap_y * gap_y
                x, y, dx, dy = shape.x[i], shape.y[i], gap_x, gap_y
    corners = math.sqrt(squared)
    to_terrain, face = _nearest_face(shape, placed)
    to_part, own_face = _nearest_face(placed, shape)
    if corners < min(to_terrain, to_part):
        return corners, (False, x, y, dx / corners, dy / corners)
    on_part = to_part < to_terrain
    owner, face = (outline, own_face) if on_part else (shape, face)
    x, y, dx, dy = owner.x[face], owner.y[face], owner.normal_x[face], owner.normal_y[face]
    return min(to_terrain, to_part), (on_part, x, y, dx, dy)


@inlined
def _height(plane: Plane, shape: Any, outline: Any, vertex: int, pose: Pose) -> float:
    """Return the height above the plane of a vertex of the shape that does not own it."""
    on_part, plane_x, plane_y, nx, ny = plane
    if on_part:
        x, y = rotate(pose[2], -pose[3], shape.x[vertex] - pose[0], shape.y[vertex] - pose[1])
    else:
        x, y = rotate(pose[2], pose[3], outline.x[vertex], outline.y[vertex])
        x, y = x + pose[0], y + pose[1]
    return nx * (x - plane_x) + ny * (y - plane_y)


@compiled
def _advance(plane: Plane, shape: Any, outline: Any, part: Any, start: float) -> tuple[float, bool]:
    """Return the latest time before any vertex crosses the plane, and whether it is final."""
    end = 1.0
    for _ in range(8):
        pose, deepest, at_end = pose_at(part, end), 0, math.inf
        for vertex in range(shape.count if plane[0] else outline.count):
            height = _height(plane, shape, outline, vertex, pose)
            if height < at_end:
                deepest, at_end = vertex, height
        if at_end > TARGET + TOLERANCE:
            return NEVER, True
        if at_end > TARGET - TOLERANCE:
            return end, False
        at_start = _height(plane, shape, outline, deepest, pose_at(part, start))
        if at_start <= TARGET + TOLERANCE:
            return start if at_start >= TARGET - TOLERANCE else NEVER, True
        low, high = start, end
        for attempt in range(50):  # Bisection and the secant rule in turn.
            share = (TARGET - at_start) / (at_end - at_start) if attempt % 2 else 0.5
            t = low + share * (high - low)
            height = _height(plane, shape, outline, deepest, pose_at(part, t))
            if abs(height - TARGET) < TOLERANCE:
                end = t
                break
            if height > TARGET:
                low, at_start = t, height
            else:
                high, at_end = t, height
    return start, False


@compiled
def time_of_impact(shape: Any, outline: Any, part: Any, placed: Any) -> float:
    """Return the share of the part's sweep at which it strikes the shape, or NEVER."""
    t = 0.0
    for _ in range(20):
        place(outline, pose_at(part, t), placed)
        distance, plane = separating_plane(shape, outline, placed)
        if distance <= 0:
            return NEVER  # Already inside, which the position solver handles.
        if distance < TARGET + TOLERANCE:
            return t
        t, settled = _advance(plane, shape, outline, part, t)
        if settled:
            return t
    return NEVER
