"""Pools from users' tables."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.errors import InputError, located, require
from teachbench.pools import PoolSpace
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import FEATURE, Columns, Record
from teachbench.storage.test_sets import box_columns, numbers_in
from teachbench.tasks import BoxSpace, Task, TaskSpace

MOST_BYTES = 100_000_000
MOST_ITEMS = 1_000_000
_OPTIONAL = ("difficulty", "group", FEATURE)
_MOST_REMEMBERED = 8

_remembered: dict[tuple[Path, str], tuple[list[Path], list[Any], PoolSpace]] = {}


def read_pool(
    path: str | os.PathLike[str], within: TaskSpace | None = None, *, item: str = "item"
) -> PoolSpace:
    """A pool from a CSV or JSON Lines file, with an item per row and at most a million items.

    The columns `difficulty`, `group` and any that begin with `feature` are optional, but then
    filled in every row. An item's text arrives as it was written, and a file that could be read in
    two ways is refused.

    Args:
        path: The file. One that ends in `.jsonl` has an object on each line. Any other is CSV,
            with any usual delimiter, encoding and decimal mark, and perhaps title rows.
        within: The space that the items belong to. For a box, a row holds its parameters, which
            must lie inside it. Otherwise a row has an item: text, or for mazes a level file,
            relative to the pool's own.
        item: The column or key that holds the items, such as "prompt".
    """
    return _read(Path(path).expanduser(), within, item)[0]


def remembered_pool(path: Path, within: TaskSpace | None) -> PoolSpace:
    """`read_pool`, once for as long as its files stay as they are: a sweep asks for every run."""
    key = path.absolute(), json.dumps(within and within.describe())
    if key not in _remembered or _stamps(_remembered[key][0]) != _remembered[key][1]:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        pool, files = _read(path, within)
        _remembered[key] = files, _stamps(files), pool
    return _remembered[key][2]


def _stamps(files: list[Path]) -> list[Any]:
    try:
        return [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, files)]
    except OSError:
        return []


def _read(path: Path, within: TaskSpace | None, item: str = "item") -> tuple[PoolSpace, list[Path]]:
    """The pool, and the files that it came from."""
    read_file, files = within.read_file if within else None, [path]
    if isinstance(within, BoxSpace):
        columns = box_columns(within.names, _OPTIONAL)
    else:
        columns = Columns(item=item, is_verbatim=read_file is None, optional=_OPTIONAL)
    records = read_table(path, columns, MOST_BYTES, MOST_ITEMS)

    def read_item(record: Record) -> Any:
        if isinstance(within, BoxSpace):
            params = np.array(numbers_in(record, within.names))
            if Task(params) not in within:
                raise InputError(f"{params.tolist()} is outside {within!r}")
            return params
        if read_file is None:
            return _filled(record, item)
        files.append(path.parent / _filled(record, item).replace("\\", "/"))
        return read_file(files[-1])

    extras = set().union(*records.values()) - set(columns.required)
    features = sorted(name for name in extras if name.startswith(FEATURE))
    rated = ["difficulty"] if "difficulty" in extras else []
    items, numbers, groups = [], [], []
    with located(path):
        for line, record in records.items():
            with located(f"line {line}"):
                items.append(read_item(record))
                numbers.append(numbers_in(record, [*rated, *features]))
                groups += [_filled(record, "group")] if "group" in extras else []
        table = np.array(numbers)
        pool = PoolSpace(
            items,
            difficulties=table[:, 0] if rated else None,
            features=table[:, len(rated) :] if features else None,
            groups=groups or None,
            within=within,
        )
    return pool, files


def _filled(record: Record, name: str) -> Any:
    require(name in record, f"its {name} is empty")
    return record[name]
