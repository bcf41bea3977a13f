"""Every slot's terrain, laid out for compiled code to search."""

import math
from typing import Any

import numpy as np

from teachbench.environments.walker.terrain import MAX_VERTICES, WATER, Terrain
from teachbench.kernels.compiling import compiled, inlined, kernel

SHAPE = np.dtype(
    [
        *((name, "f4") for name in ("left", "right", "bottom", "top")),
        ("reach", "f4"),  # The largest `right` up to here, which makes the list searchable.
        ("rank", "i4"),  # Its place in the order of creation.
        ("count", "i4"),
        ("kind", "i4"),
        *((name, "f4", MAX_VERTICES) for name in ("x", "y", "normal_x", "normal_y")),
    ],
    align=True,
)


class Scenery:
    """Each slot's terrain shapes, as `shapes[slot, :counts[slot]]`, sorted by left end."""

    def __init__(self, size: int) -> None:
        self.shapes = np.zeros((size, 128), SHAPE)
        self.counts = np.zeros(size, np.int64)
        # Apart from the rest: it spans the whole track, which would defeat the search.
        self.waters = np.zeros(size, SHAPE)

    def place(self, slot: int, terrain: Terrain) -> None:
        count, room = len(terrain.counts), self.shapes.shape[1]
        if count > room:
            grown = np.zeros((len(self.counts), max(count, 2 * room)), SHAPE)
            grown[:, :room] = self.shapes
            self.shapes = grown
        lay_out(self.shapes[slot], terrain.vertices, terrain.counts, terrain.kinds)
        self.counts[slot] = count
        if terrain.water is not None:
            lay_out(self.waters[slot:], terrain.water[None], [4], [WATER])

    def most_within(self, slot: int, width: float) -> int:
        """Return the most shapes that any interval of this width can overlap."""
        return _most_within(self.shapes[slot], self.counts[slot], width)


@kernel
def _most_within(shapes: Any, count: int, width: float) -> int:
    most = end = 0
    for first in range(count):
        while end < count and shapes[end].left < shapes[first].reach + width:
            end += 1
        most = max(most, end - first)
    return most


def lay_out(shapes: np.ndarray, vertices: np.ndarray, counts: Any, kinds: Any) -> None:
    """Fill the first SHAPE records with these shapes, sorted by left end."""
    _fill(shapes, np.ascontiguousarray(vertices, np.float32), np.asarray(counts), np.asarray(kinds))


@compiled
def _sort(shapes: Any, vertices: np.ndarray, counts: np.ndarray) -> None:
    """Insertion-sort `left` and `rank` alone, since terrain is mostly built left to right."""
    for rank in range(len(counts)):
        left, at = vertices[rank, 0, 0], rank
        for i in range(1, counts[rank]):
            left = min(left, vertices[rank, i, 0])
        while at and shapes[at - 1].left > left:
            shapes[at].left, shapes[at].rank = shapes[at - 1].left, shapes[at - 1].rank
            at -= 1
        shapes[at].left, shapes[at].rank = left, rank


@compiled
def _outline(shape: Any) -> None:
    """Derive the bounds and outward normals from the vertices. An edge gets one for each side."""
    shape.left = shape.right = shape.x[0]
    shape.bottom = shape.top = shape.y[0]
    for i in range(shape.count):
        shape.left, shape.right = min(shape.left, shape.x[i]), max(shape.right, shape.x[i])
        shape.bottom, shape.top = min(shape.bottom, shape.y[i]), max(shape.top, shape.y[i])
        j = following(i, shape.count)
        dx, dy = shape.x[j] - shape.x[i], shape.y[j] - shape.y[i]
        length: Any = np.float32(math.sqrt(np.float64(dx) * dx + np.float64(dy) * dy))
        length = max(length, 1e-12)  # Stump Tracks has one edge of no length.
        shape.normal_x[i], shape.normal_y[i] = dy / length, -dx / length


@inlined
def following(vertex: int, count: int) -> int:
    return vertex + 1 if vertex + 1 < count else 0


@kernel
def _fill(shapes: Any, vertices: np.ndarray, counts: np.ndarray, kinds: np.ndarray) -> None:
    _sort(shapes, vertices, counts)
    reach = -np.inf
    for place in range(len(counts)):
        shape, rank = shapes[place], shapes[place].rank
        shape.count, shape.kind = counts[rank], kinds[rank]
        for i in range(shape.count):
            shape.x[i], shape.y[i] = vertices[rank, i, 0], vertices[rank, i, 1]
        _outline(shape)
        shape.reach = reach = max(reach, shape.right)


@inlined
def first_reaching(shapes: Any, count: int, x: float) -> int:
    """Return the index before which every shape lies wholly left of x, by binary search."""
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        if shapes[middle].reach < x:
            low = middle + 1
        else:
            high = middle
    return low
