"""Tables of subgoals: a `level` on one line, and its `subgoals` in order, such as x3y1 x4y2."""

import re
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np

from teachbench.environments.maze import levels
from teachbench.errors import InputError, located, require
from teachbench.storage.pool_files import MOST_BYTES, MOST_ITEMS
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import Columns
from teachbench.tasks import params_key

_COLUMNS = Columns(labels=("level", "subgoals"))
_NONE = "none"
_CELL = re.compile(r"x([0-9]{1,3})y([0-9]{1,3})")


def to_text(subgoals: Iterable[int], grid: np.ndarray) -> str:
    """Format subgoals as x3y1, which no spreadsheet takes for a number or a time."""
    return " ".join(f"x{at % grid.shape[1]}y{at // grid.shape[1]}" for at in subgoals) or _NONE


def from_text(text: str, grid: np.ndarray) -> list[int]:
    if text.lower() == _NONE:
        return []
    (height, width), subgoals = grid.shape, []
    for word in text.replace(",", " ").split():
        if not (found := _CELL.fullmatch(word.lower())):
            raise InputError(f"a subgoal is a cell such as x3y1, not {word[:40]!r}")
        x, y = map(int, found.groups())
        require(x < width and y < height, f"{word} is outside its level of {width} x {height}")
        subgoals.append(y * width + x)
    return subgoals


def read_subgoals(path: Path) -> dict[Hashable, list[int]]:
    """Read each level's subgoals, keyed by its `params_key`."""
    records = read_table(path, _COLUMNS, MOST_BYTES, MOST_ITEMS)
    table: dict[Hashable, list[int]] = {}
    for line, record in records.items():
        with located(f"{path}: line {line}"):
            require("level" in record, "its level is empty")
            grid = levels.from_text(str(record["level"]), "its level")
            subgoals = from_text(record.get("subgoals", ""), grid)
            is_first = table.setdefault(params_key(grid), subgoals) == subgoals
            require(is_first, "an earlier line gives this level other subgoals")
    return table
