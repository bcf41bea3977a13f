"""Contact manifolds of a part and a terrain shape, by separating axes (Ericson, 2004)."""

import math
from typing import Any

from teachbench.environments.walker.lanes.motion import rotate
from teachbench.environments.walker.lanes.records import LINEAR_SLOP, SKIN
from teachbench.environments.walker.scenery import following
from teachbench.kernels.compiling import compiled, inlined

Pose = tuple[float, float, float, float]  # x, y, cos, sin
# x, y, and a number for the features that made the point, by which impulses carry over.
ClipPoint = tuple[float, float, int]


@compiled
def place(outline: Any, pose: Pose, placed: Any) -> None:
    x, y, cos, sin = pose
    placed.count = outline.count
    for i in range(outline.count):
        dx, dy = rotate(cos, sin, outline.x[i], outline.y[i])
        placed.x[i], placed.y[i] = x + dx, y + dy
        nx, ny = rotate(cos, sin, outline.normal_x[i], outline.normal_y[i])
        placed.normal_x[i], placed.normal_y[i] = nx, ny


@inlined
def height_above(shape: Any, face: int, x: float, y: float) -> float:
    return shape.normal_x[face] * (x - shape.x[face]) + shape.normal_y[face] * (y - shape.y[face])


@inlined
def _clearance(shape: Any, face: int, other: Any) -> float:
    least = height_above(shape, face, other.x[0], other.y[0])
    for i in range(1, other.count):
        least = min(least, height_above(shape, face, other.x[i], other.y[i]))
    return least


@compiled
def clearest_face(shape: Any, other: Any) -> tuple[int, float]:
    """Return the face of `shape` with the largest separation from `other`, and its size."""
    best, most = 0, -math.inf
    for face in range(shape.count):
        clearance = _clearance(shape, face, other)
        if clearance > most:
            best, most = face, clearance
    return best, most


@inlined
def _facing(shape: Any, nx: float, ny: float) -> int:
    """Return the face whose normal is most opposed to a direction."""
    best, least = 0, math.inf
    for face in range(shape.count if shape.count > 2 else 1):
        alignment = shape.normal_x[face] * nx + shape.normal_y[face] * ny
        if alignment < least:
            best, least = face, alignment
    return best


@inlined
def _clip(
    a: ClipPoint, b: ClipPoint, beyond_a: float, beyond_b: float, feature: int
) -> tuple[bool, ClipPoint, ClipPoint]:
    """Cut off the part of a segment that lies beyond a line. False if no segment is left."""
    if beyond_a <= 0 and beyond_b <= 0:
        return True, a, b
    if beyond_a * beyond_b >= 0:
        return False, a, b
    share = beyond_a / (beyond_a - beyond_b)
    cut = (a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), feature)
    return True, a if beyond_a < 0 else b, cut


@compiled
def find_manifold(pair: Any, shape: Any, outline: Any, pose: Pose, placed: Any) -> None:
    """Update the pair's face and points. A point that persists keeps its impulses."""
    before = pair.count
    pair.count = 0
    place(outline, pose, placed)
    is_edge = shape.count == 2
    if is_edge:  # An edge pushes toward the side on which the part's centre lies.
        face = 0 if height_above(shape, 0, pose[0], pose[1]) >= 0 else 1
        clearance = float(_clearance(shape, face, placed))
    else:
        face, clearance = clearest_face(shape, placed)
    if clearance > 2 * SKIN:
        return
    own_face, own_clearance = clearest_face(placed, shape)
    if own_clearance > 2 * SKIN:
        return
    # The terrain's face wins near ties, which keeps the choice from flickering.
    on_part = own_clearance > (
        0.98 * clearance + 0.001 if is_edge else clearance + LINEAR_SLOP / 10
    )
    if on_part:
        _clip_to_face(pair, before, placed, own_face, shape, True, is_edge, pose)
        owner, face = outline, own_face
    else:
        _clip_to_face(pair, before, shape, face, placed, False, is_edge, pose)
        owner = shape
    pair.face_on_part = on_part
    pair.face_nx, pair.face_ny = owner.normal_x[face], owner.normal_y[face]
    pair.face_x, pair.face_y = owner.x[face], owner.y[face]


@compiled
def _clip_to_face(
    pair: Any,
    before: int,
    owner: Any,
    face: int,
    other: Any,
    on_part: bool,
    is_edge: bool,
    pose: Pose,
) -> None:
    """Keep those ends of the other's opposed face that lie alongside this face and touch it."""
    nx, ny = owner.normal_x[face], owner.normal_y[face]
    first = _facing(other, nx, ny)
    second = following(first, other.count)
    kind = 128 * on_part
    a = (float(other.x[first]), float(other.y[first]), kind + 8 * face + first)
    b = (float(other.x[second]), float(other.y[second]), kind + 8 * face + second)
    overhang = 0.0 if is_edge else 2 * SKIN
    for corner, outward in ((face, -1), (following(face, owner.count), 1)):
        x, y = owner.x[corner], owner.y[corner]
        beyond_a = outward * (nx * (a[1] - y) - ny * (a[0] - x)) - overhang
        beyond_b = outward * (nx * (b[1] - y) - ny * (b[0] - x)) - overhang
        remains, a, b = _clip(a, b, beyond_a, beyond_b, kind + 64 + 8 * corner + a[2] % 8)
        if not remains:
            return

    old = (
        (pair.feature[0], pair.push[0], pair.drag[0]),
        (pair.feature[1], pair.push[1], pair.drag[1]),
    )
    for x, y, feature in (a, b):
        if height_above(owner, face, x, y) > 2 * SKIN:
            continue
        if not on_part:
            x, y = rotate(pose[2], -pose[3], x - pose[0], y - pose[1])
        n = pair.count
        pair.x[n], pair.y[n], pair.feature[n], pair.push[n], pair.drag[n] = x, y, feature, 0, 0
        for i in range(before):
            if old[i][0] == feature:
                _, pair.push[n], pair.drag[n] = old[i]
        pair.count += 1
