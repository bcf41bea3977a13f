"""The held-out families of `maze-60`: those of `maze` with many more layouts, and closed rings."""

from functools import partial
from typing import Any

from teachbench.environments.maze.drawn_sets import DrawnSets, Family
from teachbench.environments.maze.levels import AGENT, FLOOR, GOAL, WALL
from teachbench.environments.maze.rooms import empty_room, house, pick, ring


def _place(cells: bytearray, start: int, goal: int) -> bytearray:
    cells[start], cells[goal] = AGENT, GOAL
    return cells


def perfect_maze(size: int, rng: Any) -> bytearray:
    """Draw a maze with one route between any two cells, and start and goal in corners."""
    lines = tuple(range(0, size, 2))
    goal = pick((2 * size - 2, size * (size - 2) + 1, size * (size - 1) - 2), rng)
    return _place(house(lines, lines, rng).cells, size + 1, goal)


def sixteen_rooms(loops: int, rng: Any) -> bytearray:
    """Draw 16 rooms, to cross from corner to corner. With 9 loops every wall has a gap."""
    lines = 0, 4, 7, 10, 14
    cells, rooms, _, _ = house(lines, lines, rng, loops)
    return _place(cells, pick(rooms[0], rng), 12 * 15 + 12)


def four_rooms(rng: Any) -> bytearray:
    """Draw four rooms, with the goal in any but the agent's."""
    cells, rooms, _, _ = house((0, 9, 18), (0, 9, 18), rng, loops=1)
    return _place(cells, pick(rooms[0], rng), pick(pick(rooms[1:], rng), rng))


def labyrinth(rng: Any) -> bytearray:
    """Draw three rings around the goal, each to be walked at least half of the way round."""
    cells = bytearray([WALL]) * 15**2
    entry = start = pick(ring(15, 1)[::2], rng)[0]
    for near in (1, 3, 5):
        circuit = ring(15, near)[:: pick((1, -1), rng)]
        first = [at for at, _ in circuit].index(entry)
        walk = (circuit[first:] + circuit[:first])[:-1]
        for at, _ in walk:
            cells[at] = FLOOR
        at, inward = pick([each for each in walk[len(circuit) // 2 :: 2] if each[1]], rng)
        cells[at + inward], entry = FLOOR, at + 2 * inward
    return _place(cells, start, entry)


def rings(size: int, rng: Any) -> bytearray:
    """Draw closed rings around the goal, each with one way in, which a wall follower misses."""
    cells = bytearray([WALL]) * size**2
    for near in range(1, size // 2 - 1, 2):
        for at, _ in ring(size, near):
            cells[at] = FLOOR
        at, inward = pick([each for each in ring(size, near)[::2] if each[1]], rng)
        cells[at + inward] = FLOOR
    return _place(cells, pick(ring(size, 1), rng)[0], at + 2 * inward)


def corridors(size: int, rng: Any) -> bytearray:
    """Draw two combs of dead ends of uneven depth, back to back, with the goal in one."""
    cells = empty_room(size)
    for x in range(2, size - 2, 2):
        cells[2 * size + x : (size - 2) * size : size] = bytes([WALL]) * (size - 4)
    backs = [pick(range(4, size - 4), rng) * size + x for x in range(3, size - 3, 2)]
    for at in backs:
        cells[at] = WALL
    goal = pick(backs, rng) + pick((-size, size), rng)
    return _place(cells, pick(ring(size, 1), rng)[0], goal)


def crossing(rng: Any) -> bytearray:
    """Draw five walls right across the room, each with one gap on a route to the far corner."""
    cells, drawn = empty_room(11), rng.random(8).argsort()[:5].tolist()
    lines = [[0, *sorted(2 + at // 2 * 2 for at in drawn if at % 2 == axis), 10] for axis in (0, 1)]
    for x in lines[0]:
        cells[x::11] = bytes([WALL]) * 11
    for y in lines[1]:
        cells[11 * y : 11 * y + 11] = bytes([WALL]) * 11
    room, strides = [0, 0], (1, 11)
    for axis in (at % 2 for at in drawn):
        low, high = lines[1 - axis][room[1 - axis] :][:2]
        room[axis] += 1
        gap = pick(range(low + 1, high), rng)
        cells[lines[axis][room[axis]] * strides[axis] + gap * strides[1 - axis]] = FLOOR
    return _place(cells, 11 + 1, 9 * 11 + 9)


FAMILIES: dict[str, Family] = {
    **{f"perfect-{size}": partial(perfect_maze, size) for size in (11, 15, 21)},
    "sixteen-rooms": partial(sixteen_rooms, 9),
    "sixteen-rooms-sparse": partial(sixteen_rooms, 2),
    "labyrinth": labyrinth,
    **{f"corridors-{size}": partial(corridors, size) for size in (15, 21)},
    **{f"rings-{size}": partial(rings, size) for size in (15, 19)},
    "crossing": crossing,
    "four-rooms": four_rooms,
}
SETS = DrawnSets(FAMILIES, each=50)
