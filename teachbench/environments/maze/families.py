"""Generators of held-out mazes, after the families that the UED papers test on.

They draw on RandomState, whose stream NumPy has frozen, so the sets are the same everywhere.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice, pairwise, product

import numpy as np
from numpy.random import RandomState

from teachbench.environments.maze.levels import AGENT, FLOOR, GOAL, WALL, as_task
from teachbench.tasks import Task

Cell = tuple[int, int]
_TEST_LEVELS, _VALIDATION_LEVELS = 20, 10


def _room(size: int) -> np.ndarray:
    return np.pad(np.zeros((size - 2, size - 2), np.uint8), 1, constant_values=WALL)


def _partitioned(lines: list[int], loops: int, rng: RandomState) -> np.ndarray:
    """Make rooms between these wall lines, joined by a random tree (Kruskal) and more doors."""
    grid = _room(lines[-1] + 1)
    grid[lines] = grid[:, lines] = WALL
    count = len(lines) - 1
    regions = np.arange(count**2).reshape(count, count)
    walls = list(product((False, True), range(1, count), range(count)))
    for index in rng.permutation(len(walls)):
        upright, line, span = walls[index]
        cells, rooms = (grid.T, regions.T) if upright else (grid, regions)
        one, other = rooms[line - 1, span], rooms[line, span]
        if one == other:
            loops -= 1
        if one != other or loops >= 0:
            cells[lines[line], rng.randint(lines[span] + 1, lines[span + 1])] = FLOOR
            regions[regions == other] = one
    return grid


def _place(grid: np.ndarray, start: Cell, goal: Cell) -> np.ndarray:
    grid[start], grid[goal] = AGENT, GOAL
    return grid


def perfect_maze(size: int, rng: RandomState) -> np.ndarray:
    """Draw a maze with one route between any two cells, and start and goal in corners."""
    corners = [(y, x) for y in (1, size - 2) for x in (1, size - 2)]
    start, goal = (corners[index] for index in rng.permutation(4)[:2])
    return _place(_partitioned(list(range(0, size, 2)), 0, rng), start, goal)


def sixteen_rooms(loops: int, rng: RandomState) -> np.ndarray:
    """Draw 16 rooms, to cross from corner to corner. With 9 loops every wall has a door."""
    return _place(_partitioned([0, 4, 7, 10, 14], loops, rng), (2, 2), (12, 12))


def four_rooms(rng: RandomState) -> np.ndarray:
    grid = _partitioned([0, 9, 18], 1, rng)
    start, goal = rng.permutation(np.argwhere(grid == FLOOR))[:2]
    return _place(grid, tuple(start), tuple(goal))


def labyrinth(rng: RandomState) -> np.ndarray:
    """Draw rings around the goal, each of which has to be walked nearly all the way round."""
    grid = np.full((15, 15), WALL, np.uint8)
    entry = start = (1, 1)
    for near in (1, 3, 5):
        far = 14 - near
        ring = [(near, x) for x in range(near, far)] + [(y, far) for y in range(near, far)]
        ring += [(14 - y, 14 - x) for y, x in ring]
        ring = ring[:: rng.choice((1, -1))]
        first = ring.index(entry)
        walk = (ring[first:] + ring[:first])[:-1]
        grid[tuple(np.transpose(walk))] = FLOOR
        sides = [(y, x) for y, x in walk[::2] if (y in (near, far)) != (x in (near, far))]
        y, x = sides[-1 - rng.randint(2)]
        dy, dx = (y == near) - (y == far), (x == near) - (x == far)
        grid[y + dy, x + dx] = FLOOR
        entry = y + 2 * dy, x + 2 * dx
    return _place(grid, start, entry)


def corridors(size: int, rng: RandomState) -> np.ndarray:
    """Draw two combs of dead ends, back to back, with the goal at the end of one."""
    grid, middle = _room(size), size // 2
    grid[2:-2, 2:-2:2] = grid[middle, 2:-2] = WALL
    goal = middle + rng.choice((-1, 1)), rng.choice(range(3, size - 3, 2))
    return _place(grid, (middle, 1), goal)


def crossing(rng: RandomState) -> np.ndarray:
    """Draw five walls right across the room, each with one gap on a route to the far corner."""
    grid, drawn = _room(11), rng.permutation(8)[:5].tolist()
    lines = [[0, *sorted(2 + at // 2 * 2 for at in drawn if at % 2 == axis), 10] for axis in (0, 1)]
    grid[lines[0]] = grid[:, lines[1]] = WALL
    spans, room = [list(pairwise(each)) for each in lines], [0, 0]
    for axis in (at % 2 for at in drawn):
        low, high = spans[1 - axis][room[1 - axis]]
        room[axis] += 1
        (grid.T if axis else grid)[lines[axis][room[axis]], rng.randint(low + 1, high)] = FLOOR
    return _place(grid, (1, 1), (9, 9))


FAMILIES: dict[str, Callable[[RandomState], np.ndarray]] = {
    **{f"perfect-{size}": partial(perfect_maze, size) for size in (11, 15, 21)},
    "sixteen-rooms": partial(sixteen_rooms, 9),
    "sixteen-rooms-sparse": partial(sixteen_rooms, 2),
    "labyrinth": labyrinth,
    **{f"corridors-{size}": partial(corridors, size) for size in (15, 21)},
    "crossing": crossing,
    "four-rooms": four_rooms,
}


def _turned(family: str, rng: RandomState) -> np.ndarray:
    return np.rot90(FAMILIES[family](rng), rng.randint(4))[:: rng.choice((1, -1))].copy()


def _distinct_levels(family: str) -> Iterator[Task]:
    """Yield randomly rotated and mirrored levels that differ in more than the heading."""
    rng, seen = RandomState(zlib.crc32(family.encode())), set()
    while True:
        grid = _turned(family, rng)
        if grid.tobytes() not in seen:
            seen.add(grid.tobytes())
            grid[grid == AGENT] = AGENT + rng.randint(4)
            yield as_task(grid, family)


def held_out(validation: bool = False) -> list[Task]:
    """Return the test or the validation levels. A task's tag is its family."""
    part = (_TEST_LEVELS, _TEST_LEVELS + _VALIDATION_LEVELS) if validation else (0, _TEST_LEVELS)
    return [task for family in FAMILIES for task in islice(_distinct_levels(family), *part)]


@cache
def _taken() -> set[bytes]:
    return {np.minimum(task.params, AGENT).tobytes() for task in held_out() + held_out(True)}


def further(generator: np.random.Generator) -> Task:
    """Draw a level of a random family that is in neither set, though its mirror image may be."""
    rng = RandomState(generator.bit_generator)
    family = list(FAMILIES)[rng.randint(len(FAMILIES))]
    while (grid := _turned(family, rng)).tobytes() in _taken():
        pass
    grid[grid == AGENT] = AGENT + rng.randint(4)
    return as_task(grid, family)
