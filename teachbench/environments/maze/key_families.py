"""The held-out families of `maze-keys`: the goal is locked away, and the key has to be found."""

from functools import cache, partial
from typing import Any

import numpy as np

from teachbench.environments.maze.drawn_sets import DrawnSets, Family
from teachbench.environments.maze.levels import (
    AGENT,
    FLOOR,
    GOAL,
    KEY,
    LAVA,
    LOCKED,
    WALL,
    path_length,
)
from teachbench.environments.maze.rooms import Lines, empty_room, house, pick, ring

_LONGEST = 30


def _is_within(cells: bytearray, size: int, moves: int) -> bool:
    return 0 < (path_length(np.frombuffer(cells, np.uint8).reshape(size, size)) or 0) <= moves


@cache
def _around(at: int, size: int) -> frozenset[int]:
    return frozenset(at + down + right for down in (-size, 0, size) for right in (-1, 0, 1))


@cache
def _open_cells(xs: Lines, ys: Lines) -> frozenset[int]:
    """Return the cells that touch no room's wall."""
    columns, rows = (
        [at for at in range(lines[-1]) if not {at - 1, at, at + 1} & set(lines)]
        for lines in (xs, ys)
    )
    return frozenset(y * (xs[-1] + 1) + x for y in rows for x in columns)


def locked_rooms(
    xs: Lines,
    ys: Lines,
    rng: Any,
    loops: int = 0,
    locks: int = 1,
    walls: int = 0,
    lava: int = 0,
    longest: int = _LONGEST,
) -> bytearray:
    """Draw rooms with scattered walls and lava, and the goal behind one or more doors.

    Where rooms are wide enough nothing touches the key, so a walk along the walls passes it by.
    The shortest path has at most `longest` moves.
    """
    size, places = xs[-1] + 1, _open_cells(xs, ys)
    while True:
        cells, rooms, zones, gaps = house(xs, ys, rng, loops, locks)
        first = pick(range(len(rooms)), rng)
        near = [room for room, zone in zip(rooms, zones, strict=True) if zone == zones[first]]
        far = [room for room, zone in zip(rooms, zones, strict=True) if zone != zones[first]]
        spots = [at for at in rooms[first] if at in places or not places]
        if not spots or (key := pick(spots, rng)) == (start := pick(pick(near, rng), rng)):
            continue
        cells[start], cells[key], cells[pick(pick(far, rng), rng)] = AGENT, KEY, GOAL
        clear = {gap + step for gap in gaps for step in (0, -1, 1, -size, size)}
        clear |= _around(key, size)
        for number, share in enumerate(rng.random(walls + lava).tolist()):
            y, x = divmod(int(share * (size - 2) ** 2), size - 2)
            if cells[at := (y + 1) * size + x + 1] == FLOOR and at not in clear:
                cells[at] = WALL if number < walls else LAVA
        if _is_within(cells, size, longest):
            return cells


@cache
def _fence(reach: int, size: int) -> tuple[int, ...]:
    """Return the offsets from a cell to the cells on a square around it."""
    across = range(-reach, reach + 1)
    return tuple(y * size + x for y in across for x in across if reach in (abs(x), abs(y)))


def vault(size: int, rng: Any, reach: int = 1, key_reach: int = 0, lava: int = 0) -> bytearray:
    """Draw a hall with the goal in a locked hut, and the key nearby or in an open hut.

    A hut's walls stand `reach` cells from its centre. Neither centre is seen from along the walls.
    """
    middle, inside = range(4, size - 4), range(2, size - 2)
    while True:
        y, x, key_y, key_x = (pick(middle, rng) for _ in range(4))
        if max(abs(y - key_y), abs(x - key_x)) <= reach + key_reach + bool(key_reach):
            continue
        cells, goal, key = empty_room(size), y * size + x, key_y * size + key_x
        for _ in range(lava):
            cells[pick(inside, rng) * size + pick(inside, rng)] = LAVA
        for centre, span, way in (goal, reach, LOCKED), (key, key_reach, FLOOR):
            for step in _fence(span, size):
                cells[centre + step] = WALL
            cells[centre + span * pick((1, -1, size, -size), rng)] = way
        cells[goal], cells[key], cells[pick(ring(size, 1), rng)[0]] = GOAL, KEY, AGENT
        if _is_within(cells, size, _LONGEST):
            return cells


_THIRDS = 0, 4, 8, 12
FAMILIES: dict[str, Family] = {
    # Short enough for chance to solve, or no student could begin to learn from these families.
    "two-rooms-6": partial(locked_rooms, (0, 3, 5), (0, 5), walls=4, longest=4),
    "two-rooms-9": partial(locked_rooms, (0, 4, 8), (0, 8), walls=4),
    "two-rooms-13": partial(locked_rooms, (0, 6, 12), (0, 12), walls=20, lava=3),
    "many-locks-13": partial(locked_rooms, _THIRDS, _THIRDS, locks=5, lava=2),
    "four-rooms-13": partial(locked_rooms, (0, 6, 12), (0, 6, 12), walls=12, lava=3),
    "nine-rooms-13": partial(locked_rooms, _THIRDS, _THIRDS, loops=2, lava=4),
    "vault-13": partial(vault, 13),
    "wide-vault-13": partial(vault, 13, reach=2),
    "lava-vault-13": partial(vault, 13, lava=10),
    "two-huts-13": partial(vault, 13, key_reach=1),
}
SETS = DrawnSets(FAMILIES, each=50)
