"""Rooms joined by gaps and doors on a flat grid, from which the test families are built.

Only `rng.random` is drawn on, so NumPy's frozen RandomState serves as well as a Generator.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from teachbench.environments.maze.levels import FLOOR, LOCKED, WALL

Lines = tuple[int, ...]
"""Where the walls run along one axis, the two outer ones included."""


class House(NamedTuple):
    cells: bytearray
    rooms: list[list[int]]
    """Each room's cells."""
    zones: bytes
    """A label for each room. Rooms share one if no locked door separates them."""
    gaps: list[int]
    """The ways between rooms, open or locked."""


def pick(items: Sequence[Any] | np.ndarray, rng: Any) -> Any:
    return items[int(rng.random() * len(items))]


@cache
def _plan(xs: Lines, ys: Lines) -> tuple[bytes, list[list[int]], list[tuple[int, int, range]]]:
    """Return the grid without gaps, each room's cells, and each wall as (room, room, cells)."""
    width, across = xs[-1] + 1, len(xs) - 1
    shut = bytes(
        WALL if x in xs or y in ys else FLOOR for y in range(ys[-1] + 1) for x in range(width)
    )
    rooms, walls = [], []
    for room, ((top, bottom), (left, right)) in enumerate(product(pairwise(ys), pairwise(xs))):
        rooms.append(
            [y * width + x for y in range(top + 1, bottom) for x in range(left + 1, right)]
        )
        if left:
            walls.append((room - 1, room, range((top + 1) * width + left, bottom * width, width)))
        if top:
            walls.append((room - across, room, range(top * width + left + 1, top * width + right)))
    return shut, rooms, walls


def empty_room(size: int) -> bytearray:
    return bytearray(_plan((0, size - 1), (0, size - 1))[0])


@cache
def ring(size: int, near: int) -> list[tuple[int, int]]:
    """List the cells this far inside the rim, clockwise, with the step inward (0 at a corner)."""
    length, at, cells = size - 1 - 2 * near, near * (size + 1), []
    for along, inward in (1, size), (size, -1), (-1, -size), (-size, 1):
        cells += [(at + along * count, inward if count else 0) for count in range(length)]
        at += along * length
    return cells


def house(xs: Lines, ys: Lines, rng: Any, loops: int = 0, locks: int = 0) -> House:
    """Make rooms joined along a random tree (Kruskal), and by up to `loops` more gaps.

    The tree's last `locks` gaps are locked doors, and no loop leads round one.
    """
    shut, rooms, walls = _plan(xs, ys)
    cells, gaps, apart = bytearray(shut), [], len(rooms) - 1
    zones = regions = bytes(range(len(rooms)))
    for index in rng.random(len(walls)).argsort().tolist():
        one, other, wall = walls[index]
        if regions[one] != regions[other]:
            regions = regions.replace(regions[other : other + 1], regions[one : one + 1])
            apart -= 1
            if apart >= locks:
                zones = regions
        elif loops and zones[one] == zones[other]:
            loops -= 1
        else:
            continue
        gaps.append(pick(wall, rng))
        cells[gaps[-1]] = FLOOR if zones[one] == zones[other] else LOCKED
    return House(cells, rooms, zones, gaps)
