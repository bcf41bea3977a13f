"""Convex polygons, as arrays of counter-clockwise vertices."""

import math

import numpy as np

Point = tuple[float, float]


def turned(point: Point, angle: float) -> Point:
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * point[0] - sin * point[1], sin * point[0] + cos * point[1]


def convex_hull(points: np.ndarray) -> np.ndarray:
    """Return the hull from its rightmost vertex (the lower of two), as Box2D stores it."""
    ordered = sorted(set(map(tuple, points.tolist())))
    hull: list[Point] = []
    for chain in (ordered, ordered[::-1]):  # Andrew's monotone chain: lower side, then upper.
        side: list[Point] = []
        for x, y in chain:
            while len(side) > 1:
                (ax, ay), (bx, by) = side[-2:]
                if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                    break
                side.pop()
            side.append((x, y))
        hull += side[:-1]
    first = hull.index(max(hull, key=lambda point: (point[0], -point[1])))
    return np.array(hull[first:] + hull[:first])


def polygon_moments(vertices: np.ndarray) -> tuple[float, Point, float]:
    """Return the area, the centroid, and the polar moment of area about the centroid."""
    here, there = vertices, np.roll(vertices, -1, axis=0)
    cross = here[:, 0] * there[:, 1] - here[:, 1] * there[:, 0]
    area = cross.sum() / 2
    centre = (cross[:, None] * (here + there)).sum(axis=0) / (6 * area)
    about_origin = (cross * (here**2 + here * there + there**2).sum(axis=1)).sum() / 12
    return float(area), tuple(centre.tolist()), float(about_origin - area * (centre**2).sum())
