"""Levels as data: a small grid of cell codes, indexed [y, x], with a wall all round.

A level has one agent and one goal, at most one key, and any number of lava cells and locked doors.
An open level has marks in place of its agent or goal, and `placed` makes a level of it.
"""

import os
import re
import zlib
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.environments.maze import marks
from teachbench.errors import InputError, require
from teachbench.storage.text_files import read_text
from teachbench.tasks import Task

# An agent's cell is AGENT plus its heading. Doors are closed or open only during play.
FLOOR, WALL, GOAL, LAVA, KEY, LOCKED, AGENT = range(7)
CLOSED, OPEN = 10, 11
CHARACTERS = ".#GLKD>v<^"
ENCODING = np.array(
    [(1, 0, 0), (2, 5, 0), (8, 1, 0), (9, 0, 0), (5, 4, 0), (4, 4, 2)]
    + [(10, 0, heading) for heading in range(4)]
    + [(4, 4, 1), (4, 4, 0)],
    np.uint8,
)
"""MiniGrid's (object, colour, state) for each code."""
LARGEST_SIDE = 201

_LARGEST_TEXT = 1_000_000
_KNOWN, _CODES = CHARACTERS + marks.CHARACTERS, bytes(range(len(CHARACTERS))) + marks.CODES
_TO_TEXT = bytes.maketrans(_CODES, _KNOWN.encode())
_TO_CODES = bytes.maketrans(_KNOWN.encode(), _CODES)
_UNLIMITED = bytes([FLOOR, WALL, LAVA, LOCKED])
_AGENTS = range(AGENT, AGENT + 4)
_VALID_OBJECTS = {
    bytes(order)
    for agent in _AGENTS
    for objects in ((agent, GOAL), (agent, GOAL, KEY))
    for order in permutations(objects)
}
_SINGLE = {"agent": ">v<^", "goal": "G", "key": "K"}
_LEGEND = "# wall, . floor, G goal, L lava, K key, D locked door, > v < ^ agent, or a mark: s g ?"
_OPEN = "this level leaves its start or goal open: use levels.placed(grid, seed)"
_TOO_LARGE = f"a maze is at most {LARGEST_SIDE} x {LARGEST_SIDE} cells, with its outer wall"


def is_level(grid: Any) -> bool:
    """Return whether this is a valid level already. It is far quicker than `read_level`.

    Args:
        grid: Any object. A level is a 2-D array of `uint8` codes.
    """
    if not (isinstance(grid, np.ndarray) and grid.dtype == np.uint8 and grid.ndim == 2):
        return False
    is_complete = grid.tobytes().translate(None, _UNLIMITED) in _VALID_OBJECTS
    return is_complete and max(grid.shape) <= LARGEST_SIDE and _is_walled(grid)


def _is_walled(grid: np.ndarray) -> bool:
    cells, width = grid.tobytes(), grid.shape[1]
    rim = cells[:width] + cells[-width:] + cells[::width] + cells[width - 1 :: width]
    return rim.count(WALL) == len(rim)


def as_task(grid: np.ndarray, tag: Any = None) -> Task:
    """Make the task of a level.

    The seed is its hash, so equal levels are equal tasks.

    Args:
        grid: A level, which becomes read-only.
        tag: A note that comes back with the episode.
    """
    grid.setflags(write=False)
    return Task(grid, zlib.crc32(grid.tobytes(), grid.shape[1]) >> 1, tag)


def placed(grid: np.ndarray, seed: int) -> np.ndarray:
    """Draw an open level's start and goal from its marks, which become floor.

    Args:
        grid: A level, open or not.
        seed: Fixes the draw, and an open start's heading.
    """
    if not marks.is_open(grid):
        return grid
    cells = grid.flatten()

    def holding(*codes: int) -> list[int]:
        return np.isin(cells, codes).nonzero()[0].tolist()

    agents = holding(*_AGENTS)
    starts = agents or holding(marks.START, marks.EITHER)
    goals = holding(GOAL) or holding(marks.GOAL, marks.EITHER)
    start, goal, heading = marks.draw(starts, goals, seed)
    cells[holding(*marks.CODES)] = FLOOR
    cells[start], cells[goal] = cells[start] if agents else AGENT + heading, GOAL
    return cells.reshape(grid.shape)


def to_text(grid: np.ndarray, separator: str = "\n") -> str:
    """Format a level as text, which `from_text` reads.

    Args:
        grid: A level.
        separator: What joins the rows: a line end, or "/" for one line.
    """
    text, width = grid.tobytes().translate(_TO_TEXT).decode(), grid.shape[1]
    return separator.join([text[at : at + width] for at in range(0, len(text), width)])


def from_text(text: str, source: str = "the maze") -> np.ndarray:
    """Parse a level from text, of at most 201 × 201 cells.

    A missing outer wall is added. Line endings, a byte-order mark, spaces around a row and blank
    lines around the grid change nothing. Anything else is refused with its line and cause.

    Args:
        text: Rows as lines, or one line joined by "/". `#` is a wall, `.` floor, `G` the goal, `L`
            lava, `K` the key, `D` a locked door, and `>`, `v`, `<` or `^` the agent with its
            heading. To leave a place open, mark floor where the agent may start (`s`), where the
            goal may lie (`g`), or either (`?`).
        source: What to call the text in an error.
    """
    require(len(text) <= _LARGEST_TEXT, f"{source} is too large: {_TOO_LARGE}")
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.lstrip("\ufeff"))]
    if sum(map(bool, lines)) == 1:
        lines = [row for line in lines for row in line.split("/")]
    filled = [number for number, line in enumerate(lines, 1) if line]
    require(filled, f"{source}, line 1: there is no grid")
    first, last = filled[0], filled[-1]
    rows = lines[first - 1 : last]
    for number, row in enumerate(rows, first):
        if fault := _fault_in_row(row, number - first, rows):
            raise InputError(f"{source}, line {number}: {fault}")
    for name, signs in _SINGLE.items():
        found = [number for number, row in enumerate(rows, first) for at in row if at in signs]
        if len(found) > 1:
            cause = f"a second {name}; the first is on line {found[0]}"
            raise InputError(f"{source}, line {found[1]}: {cause}")
    joined = "".join(rows)
    if fault := marks.fault(joined, any(each in joined for each in ">v<^"), "G" in joined):
        raise InputError(f"{source}, lines {first}-{last}: {fault}")
    cells = joined.encode().translate(_TO_CODES)
    grid = np.frombuffer(cells, np.uint8).reshape(len(rows), -1)
    grid = grid.copy() if _is_walled(grid) else np.pad(grid, 1, constant_values=WALL)
    require(max(grid.shape) <= LARGEST_SIDE, f"{source} is too large: {_TOO_LARGE}")
    return grid


def _fault_in_row(row: str, index: int, rows: list[str]) -> str | None:
    if max(len(row), index + 1) > LARGEST_SIDE:
        return f"too large: {_TOO_LARGE}"
    if not row:
        return "a blank line inside the grid"
    if unknown := row.lstrip(_KNOWN):
        column = len(row) - len(unknown) + 1
        return f"unknown character {unknown[0]!r} in column {column}; use {_LEGEND}"
    # Where the first row is the odd one, blame it and not its neighbour.
    width = len(rows[1] if len(rows) > 2 and len(rows[1]) == len(rows[2]) else rows[0])
    if width and len(row) != width:
        return f"ragged grid: this row has {len(row)} cells, not {width}"
    return None


def from_file(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a level from a text file.

    Args:
        path: A file of at most 1 MB, in UTF-8 or UTF-16, as `from_text` reads it.
    """
    return from_text(read_text(Path(path).expanduser(), _LARGEST_TEXT), str(path))


def from_folder(path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Read the level in each .txt file, keyed by the file's name.

    Args:
        path: The folder. Files whose names begin with a dot are left out.
    """
    folder = Path(path).expanduser()
    require(folder.is_dir(), f"there is no folder {str(path)!r}")
    files = [file for file in folder.iterdir() if file.suffix.lower() == ".txt"]
    files = sorted((file for file in files if file.name[0] != "."), key=lambda file: file.name)
    require(files, f"{path} holds no mazes (.txt files)")
    return {file.stem: from_file(file) for file in files}


def read_level(value: Any) -> np.ndarray:
    """Convert any form of a level to a new, checked array.

    Args:
        value: Text, a list of rows, a Path or an array of codes.
    """
    if is_level(value):
        return value.copy()
    if isinstance(value, os.PathLike):
        return from_file(value)
    if isinstance(value, list | tuple) and all(isinstance(row, str) for row in value):
        value = "\n".join(row.rstrip() for row in value)
    if isinstance(value, str):
        return from_text(value)
    try:
        grid = np.asarray(value)
    except ValueError:
        raise InputError("the maze is a ragged grid: its rows differ in length") from None
    is_grid = grid.ndim == 2 and grid.size and grid.dtype.kind in "fiu"
    require(is_grid, f"a maze is a text grid or a 2-D array of codes, not {type(value).__name__}")
    require(max(grid.shape) <= LARGEST_SIDE, _TOO_LARGE)
    require(np.isin(grid, list(_CODES)).all(), "a maze's codes are 0 to 9, or marks 12 to 14")
    return from_text(to_text(grid.astype(np.uint8)))


def find_agent(grid: np.ndarray) -> tuple[int, int, int]:
    """Return the agent's x, y and heading.

    Args:
        grid: A level.
    """
    y, x = divmod(int(grid.argmax()), grid.shape[1])
    require(grid.item(y, x) < marks.START, _OPEN)
    return x, y, grid.item(y, x) - AGENT


def step_limit(grid: np.ndarray) -> int:
    """Return the step limit: the papers' 250 up to 15 x 15 cells, and two a cell beyond.

    Args:
        grid: A level.
    """
    return 250 if grid.size <= 225 else 2 * grid.size


def count_walls(grid: np.ndarray) -> int:
    """Count the walls inside the outer one.

    Args:
        grid: A level.
    """
    return grid.tobytes().count(WALL) - 2 * sum(grid.shape) + 4


def _selector(*codes: int) -> bytes:
    return bytes(ord("1") if code in codes else ord("0") for code in range(256))


_FREE, _DOORS = _selector(FLOOR, GOAL, *_AGENTS), _selector(LOCKED)


def path_length(grid: np.ndarray) -> int | None:
    """Count the fewest moves to the goal, fetching the key if that helps. None if unsolvable.

    Turns do not count. A breadth-first search in which a set of cells is an integer, a bit per
    cell.

    Args:
        grid: A level.
    """
    require(not marks.is_open(grid), _OPEN)
    cells, width = grid.tobytes(), grid.shape[1]

    def only(place: int) -> int:
        return 1 << len(cells) - 1 - place if place >= 0 else 0

    def spread(area: int) -> int:
        return area | area << 1 | area >> 1 | area << width | area >> width

    start, goal, key = only(int(grid.argmax())), only(cells.find(GOAL)), only(cells.find(KEY))
    free = int(cells.translate(_FREE), 2)
    if key:
        beside_key, free_with_key = spread(key), free | key | int(cells.translate(_DOORS), 2)
    without_key, with_key, moves = start, 0, 0
    while not (without_key | with_key) & goal:
        before = without_key, with_key
        if key:
            with_key = spread(with_key | without_key & beside_key) & free_with_key
        without_key = spread(without_key) & free
        if (without_key, with_key) == before:
            return None
        moves += 1
    return moves
