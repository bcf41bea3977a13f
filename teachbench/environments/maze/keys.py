"""Levels with partitions, locked doors, a key and lava: their generator, edits and design."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from teachbench.environments.maze import levels
from teachbench.environments.maze.levels import AGENT, FLOOR, GOAL, KEY, LAVA, LOCKED, WALL
from teachbench.environments.maze.rooms import empty_room, pick
from teachbench.environments.maze.spaces import MazeSpace, level_of
from teachbench.errors import require
from teachbench.tasks import Task

_PARTITION = -1
_EDITS = (WALL,) * 5 + (FLOOR,) * 6 + (_PARTITION,) * 2 + (GOAL, LAVA, KEY, LOCKED)


@cache
def _inner(height: int, width: int) -> list[int]:
    return [y * width + x for y in range(1, height - 1) for x in range(1, width - 1)]


def _is_site(at: int, width: int) -> bool:
    """Return whether a partition may open here. Gaps are at odd places, so none is blocked."""
    return sum(divmod(at, width)) % 2 == 1


@cache
def _sites(size: int) -> list[int]:
    return [at for at in _inner(size, size) if _is_site(at, size)]


@lru_cache(maxsize=1024)
def _distances(size: int, start: int) -> np.ndarray:
    y, x = np.divmod(np.arange(size**2, dtype=np.int16), size)
    return abs(x - x[start]) + abs(y - y[start])


def _partition(cells: bytearray, width: int, at: int, gap: int) -> None:
    """Build a wall with its gap at this cell, running both ways until it meets another wall."""
    step = 1 if at % width % 2 else width
    if cells[at] not in (WALL, LOCKED):
        for way in step, -step:
            end = at + way
            while cells[end] not in (WALL, LOCKED):
                cells[end] = WALL
                end += way
    cells[at] = gap


def _drop(cells: bytearray, inner: list[int], code: int, rng: Any) -> None:
    """Put `code` on a random free cell, or in a full level on any but the agent's and goal's."""
    free = [at for at in inner if cells[at] == FLOOR]
    cells[pick(free or [at for at in inner if cells[at] != GOAL and cells[at] < AGENT], rng)] = code


def _as_grid(cells: bytearray, width: int) -> np.ndarray:
    return np.frombuffer(cells, np.uint8).reshape(-1, width).copy()


def _reachable(floor: np.ndarray, start: int, width: int) -> np.ndarray:
    """Flood-fill the floor from `start`. A set of cells is an integer, with a byte per cell."""
    free, row = int.from_bytes(floor.tobytes(), "little"), 8 * width
    area, before = 1 << 8 * start, 0
    while area != before:
        area, before = (area | area << 8 | area >> 8 | area << row | area >> row) & free, area
    return np.frombuffer(area.to_bytes(len(floor), "little"), bool)


def _choose(allowed: np.ndarray, distances: np.ndarray, share: float | None, rng: Any) -> int:
    """Pick the allowed cell at this quantile of distance, or a random one if `share` is None."""
    places = allowed.nonzero()[0]
    if share is None:
        return pick(places, rng)
    order = (distances[places] + rng.random(len(places))).argsort()
    return places[order[min(int(share * len(places)), len(places) - 1)]]


def generate(
    side: int,
    counts: Sequence[int],
    locked_share: float,
    rng: Any,
    key_distance: float | None = None,
    goal_distance: float | None = None,
) -> np.ndarray:
    """Generate a level: partitions, walls and lava, agent and goal, and a key for any door.

    `counts` are the draws of walls, lava and partitions. The key lies within the agent's reach, if
    a cell is free there. Distances are as in `spaces.generate`: drawn uniformly, they equal None.
    """
    (walls, lava, partitions), size = counts, side + 2
    cells, inner = empty_room(size), _inner(size, size)
    for _ in range(partitions):
        gap = LOCKED if rng.random() < locked_share else FLOOR
        _partition(cells, size, pick(_sites(size), rng), gap)
    for number, share in enumerate(rng.random(walls + lava).tolist()):
        if cells[at := inner[int(share * len(inner))]] == FLOOR:
            cells[at] = WALL if number < walls else LAVA
    if cells.count(FLOOR) < 2:
        cells[inner[0]] = cells[inner[1]] = FLOOR
    floor = np.logical_not(np.frombuffer(cells, np.uint8))
    start = int(pick(floor.nonzero()[0], rng))
    distances, floor[start] = _distances(size, start), False
    goal = _choose(floor, distances, goal_distance, rng)
    cells[start], cells[goal] = AGENT + int(4 * rng.random()), GOAL
    if LOCKED in cells:
        floor[start], floor[goal] = True, False
        floor &= _reachable(floor, start, size)
        floor[start] = False
        if floor.any():
            cells[_choose(floor, distances, key_distance, rng)] = KEY
    return _as_grid(cells, size)


def needs_key(grid: np.ndarray) -> bool:
    """Return whether there is a way to the goal, but none without opening a door."""
    if not levels.path_length(grid):
        return False
    return not levels.path_length(np.where(grid == LOCKED, np.uint8(WALL), grid))


class KeySpace(MazeSpace):
    """All levels, with a generator, edits and a design process that place every kind of cell.

    Args:
        side: Cells along a side, within the outer wall, of new levels: 2 to 199.
        walls: The most cells that are drawn to be walls.
        lava: The most cells that are drawn to be lava.
        partitions: The most walls right across a room, each with a gap or a locked door.
        edits: Cells drawn per mutation.
    """

    has_keys = True

    def __init__(self, side: int, walls: int, lava: int, partitions: int, edits: int) -> None:
        super().__init__(side, walls, vary_walls=True, edits=edits)
        self.lava, self.partitions = int(lava), int(partitions)
        self.design_length = self.walls + self.lava + self.partitions + 3

    def sample(self, rng: np.random.Generator) -> Task:
        """Draw a level from `generate`, with every argument uniform. It may be unsolvable."""
        *shares, locked_share = rng.random(4).tolist()
        most = self.walls, self.lava, self.partitions
        counts = [int(share * (top + 1)) for share, top in zip(shares, most, strict=True)]
        return levels.as_task(generate(self.side, counts, locked_share, rng))

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        """Turn a few cells into wall, floor, lava, goal, key, door or a new partition's door.

        An overwritten agent or goal moves to a random free cell, as does the key of a door.
        """
        cells, width = bytearray(level_of(task, self.side).tobytes()), task.params.shape[1]
        inner, agent = _inner(*task.params.shape), max(cells)
        for _ in range(self.edits):
            at, code = pick(inner, rng), pick(_EDITS, rng)
            if code in (GOAL, KEY) and code in cells:
                cells[cells.index(code)] = FLOOR
            if code != _PARTITION:
                cells[at] = code
            elif _is_site(at, width):
                _partition(cells, width, at, LOCKED)
        return self._completed(cells, task.params.shape, agent, rng)

    def design(self, choices: Sequence[int], rng: np.random.Generator) -> Task:
        """Build a level from chosen cells: partitions, walls, lava, then key, goal and agent.

        Every other partition is locked, from the first. A cell that is no site for one makes none.
        """
        length, size = self.design_length, self.side + 2
        require(len(choices) == length, f"a design is {length} cells, not {len(choices)}")
        cells, agent = self._draft_cells(choices[:-1]), AGENT + int(4 * rng.random())
        if cells[start := self._places(choices[-1:])[0]] not in (GOAL, KEY):
            cells[start] = agent
        return self._completed(cells, (size, size), agent, rng)

    def canvas(self, choices: Sequence[int]) -> np.ndarray:
        grid = _as_grid(self._draft_cells(choices), self.side + 2)
        return levels.ENCODING.take(grid.T, axis=0)

    def _places(self, choices: Sequence[int]) -> list[int]:
        inner, chosen = _inner(self.side + 2, self.side + 2), np.asarray(choices, int).tolist()
        in_range = not chosen or (min(chosen) >= 0 and max(chosen) < len(inner))
        require(in_range, f"a design's cells are numbered 0 to {len(inner) - 1}")
        return [inner[choice] for choice in chosen]

    def _draft_cells(self, choices: Sequence[int]) -> bytearray:
        size, places = self.side + 2, self._places(choices)
        cells = empty_room(size)
        for number, at in enumerate(places[: self.partitions]):
            if _is_site(at, size):
                _partition(cells, size, at, FLOOR if number % 2 else LOCKED)
        codes = [WALL] * self.walls + [LAVA] * self.lava + [KEY, GOAL]
        for at, code in zip(places[self.partitions :], codes, strict=False):
            if cells[at] == FLOOR or code in (KEY, GOAL):
                cells[at] = code
        return cells

    @staticmethod
    def _completed(cells: bytearray, shape: tuple[int, ...], agent: int, rng: Any) -> Task:
        wanted = (GOAL, agent, KEY) if LOCKED in cells else (GOAL, agent)
        for code in wanted:
            if code not in cells and (code != KEY or FLOOR in cells):
                _drop(cells, _inner(*shape), code, rng)
        return levels.as_task(_as_grid(cells, shape[1]))

    def columns(self, task: Task) -> dict[str, float | str]:
        """Return a maze's columns, and `lava`, `doors` and `needs_key`."""
        cells = task.params.tobytes()
        counts = {"lava": cells.count(LAVA), "doors": cells.count(LOCKED)}
        counts["needs_key"] = int(needs_key(level_of(task, self.side)))
        return {**super().columns(task), **counts}

    def features(self, task: Task) -> list[int]:
        """Return a maze's features, and the numbers of lava cells and doors."""
        cells = task.params.tobytes()
        return [*super().features(task), cells.count(LAVA), cells.count(LOCKED)]

    def _settings(self) -> dict[str, Any]:
        names = "side", "walls", "lava", "partitions", "edits"
        return {name: getattr(self, name) for name in names}
