"""Terrain as data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teachbench.environments.walker.units import TERRAIN_STEP

MAX_VERTICES = 6


@dataclass(frozen=True)
class Terrain:
    """Static shapes in the order of their creation, and how an episode on them starts and ends.

    Shape i is `vertices[i, :counts[i]]`: an edge if it has two, or else a convex polygon in the
    order of `convex_hull`.
    """

    vertices: np.ndarray
    counts: np.ndarray
    push: float
    """The horizontal force on the body during the first physics step."""
    finish: float = 190 * TERRAIN_STEP

    @classmethod
    def of(cls, obstacles: Sequence[np.ndarray], ground: np.ndarray, push: float) -> "Terrain":
        """Obstacles standing on a ground line, whose vertices are joined by separate edges."""
        first_edge = len(obstacles)
        vertices = np.zeros((first_edge + len(ground) - 1, MAX_VERTICES, 2), np.float32)
        counts = np.full(len(vertices), 2)
        for index, obstacle in enumerate(obstacles):
            vertices[index, : len(obstacle)] = obstacle
            counts[index] = len(obstacle)
        vertices[first_edge:, 0], vertices[first_edge:, 1] = ground[:-1], ground[1:]
        return cls(vertices, counts, push)

    def shapes(self) -> list[np.ndarray]:
        return [shape[:count] for shape, count in zip(self.vertices, self.counts, strict=True)]


def rectangle(x: float, y: float, width: float, height: float) -> np.ndarray:
    """The upright rectangle whose lower left corner is (x, y)."""
    return np.array([(x + width, y), (x + width, y + height), (x, y + height), (x, y)])
