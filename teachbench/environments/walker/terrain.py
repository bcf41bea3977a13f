"""Terrain as data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from teachbench.environments.walker.geometry import Point
from teachbench.environments.walker.units import GROUND_LEVEL, SPAWN_X, TERRAIN_STEP

MAX_VERTICES = 6

# A shape's kind is the sum of its properties.
SOLID, VISIBLE, GRASPABLE = 1, 2, 4
GROUND = SOLID | VISIBLE
CEILING = SOLID | VISIBLE | GRASPABLE
CREEPER = VISIBLE | GRASPABLE
WATER = VISIBLE


class Shapes(NamedTuple):
    """Shape i is `vertices[i, :counts[i]]`: an edge, or a polygon ordered as by `convex_hull`."""

    vertices: np.ndarray
    counts: np.ndarray
    kinds: np.ndarray


def polygons(outlines: np.ndarray, kind: int = GROUND) -> Shapes:
    """Make shapes from outlines of shape (polygons, corners, 2)."""
    count, sides, _ = outlines.shape
    vertices = np.zeros((count, MAX_VERTICES, 2), np.float32)
    vertices[:, :sides] = outlines
    return Shapes(vertices, np.full(count, sides), np.full(count, kind))


def edges(line: np.ndarray, kind: int = GROUND) -> Shapes:
    """Cut a polyline of shape (points, 2) into separate two-sided edges."""
    return polygons(np.stack([line[:-1], line[1:]], axis=1), kind)


def corners(x: Any, y: Any, width: Any, height: Any) -> list[Point]:
    """Return the corners of the upright rectangle whose lower left corner is (x, y)."""
    return [(x + width, y), (x + width, y + height), (x, y + height), (x, y)]


def rectangle(x: Any, y: Any, width: Any, height: Any) -> np.ndarray:
    """Return `corners` as an array of shape (4, 2), or (4, 2, n) for arrays of length n."""
    return np.array(corners(x, y, width, height))


def _array(points: Iterable[Point]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(points), np.float32).reshape(-1, 2)


@dataclass(frozen=True)
class Terrain:
    """Static shapes in the order of their creation, and how an episode on them starts and ends."""

    vertices: np.ndarray
    counts: np.ndarray
    kinds: np.ndarray
    water: np.ndarray | None = None
    """The corners of the water's rectangle."""
    foothold: Point = (SPAWN_X, GROUND_LEVEL)
    handhold: float | None = None
    """The height at which a climber's hands start, if it starts hanging."""
    push: float = 0.0
    """The horizontal force on the body during the first physics step."""
    finish: float = 190 * TERRAIN_STEP

    @classmethod
    def of(cls, *groups: Shapes, order: Any = slice(None), **details: Any) -> Terrain:
        vertices, counts, kinds = (
            np.concatenate(each)[order] for each in zip(*groups, strict=True)
        )
        return cls(vertices, counts, kinds, **details)

    @classmethod
    def of_track(cls, obstacles: Sequence[Sequence[Point]], ground: Sequence[Point]) -> Terrain:
        """Make terrain from obstacle polygons, followed by the ground's polyline."""
        first, line = len(obstacles), _array(ground)
        counts = np.array([*map(len, obstacles), *[2] * (len(line) - 1)])
        vertices = np.zeros((len(counts), MAX_VERTICES, 2), np.float32)
        used = np.arange(MAX_VERTICES) < counts[:first, None]
        vertices[:first][used] = _array(chain.from_iterable(obstacles))
        vertices[first:, 0], vertices[first:, 1] = line[:-1], line[1:]
        return cls(vertices, counts, np.full(len(counts), GROUND))

    def shapes(self) -> list[np.ndarray]:
        return [shape[:count] for shape, count in zip(self.vertices, self.counts, strict=True)]

    def begun_at(self, share: float, reach: float) -> Terrain:
        """Move the start this share of the way to the finish, above all ground within `reach`."""
        x = SPAWN_X + share * (self.finish - SPAWN_X)
        under, over = [], []
        for shape, kind in zip(self.shapes(), self.kinds, strict=True):
            if shape[:, 0].min() <= x + reach and shape[:, 0].max() >= x - reach:
                if kind == GROUND:
                    under.append(float(shape[:, 1].max()))
                elif kind == CEILING and len(shape) == 2 and shape[0, 0] <= x <= shape[1, 0]:
                    over.append(float(np.interp(x, *shape.T)))
        foothold = (x, max(under, default=GROUND_LEVEL))
        return replace(self, foothold=foothold, handhold=min(over, default=None))
