"""Pools from users' tables."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.errors import InputError, located
from teachbench.grades import read_grades
from teachbench.pools import PoolSpace
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import FEATURE, Columns, Record
from teachbench.storage.test_sets import box_columns, filled, point_in
from teachbench.tasks import BoxSpace, Task, TaskSpace

MOST_BYTES = 100_000_000
MOST_ITEMS = 1_000_000
_OPTIONAL = ("difficulty", "group", FEATURE)
_MOST_CACHED = 8

_cached: dict[tuple[Path, str], tuple[list[Path], list[Any], PoolSpace]] = {}


def read_pool(
    path: str | os.PathLike[str], within: TaskSpace | None = None, *, item: str = "item"
) -> PoolSpace:
    """Read a pool from a CSV or JSON Lines file: an item per row, and at most a million.

    The columns `difficulty`, `group` and any that begin with `feature` are optional, but then
    filled in every row. An item's text arrives as it was written, and a file that could be read in
    two ways is refused.

    Args:
        path: The file. One that ends in `.jsonl` has an object on each line. Any other is CSV,
            with any usual delimiter and decimal mark, and perhaps title rows. Both are in UTF-8
            or UTF-16.
        within: The space that the items belong to. For a box, a row holds its parameters' real
            values, which must lie inside it. Otherwise a row has an item: text, or for mazes a
            level file, relative to the pool's own.
        item: The column or key that holds the items, such as "prompt".
    """
    return _read(Path(path).expanduser(), within, item)[0]


def remembered_pool(path: Path, within: TaskSpace | None) -> PoolSpace:
    """Call `read_pool`, cached until its files change, since a sweep asks for every run."""
    key = path.absolute(), json.dumps(within and within.describe())
    if key not in _cached or _stamps(_cached[key][0]) != _cached[key][1]:
        if len(_cached) >= _MOST_CACHED:
            _cached.clear()
        pool, files = _read(path, within)
        _cached[key] = files, _stamps(files), pool
    return _cached[key][2]


def _stamps(files: list[Path]) -> list[Any]:
    try:
        return [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, files)]
    except OSError:
        return []


def _read(path: Path, within: TaskSpace | None, item: str = "item") -> tuple[PoolSpace, list[Path]]:
    """Return the pool and the files that it was read from."""
    read_file, files = within.read_file if within else None, [path]
    if isinstance(within, BoxSpace):
        columns = box_columns(within.names, _OPTIONAL)
    else:
        columns = Columns(item=item, is_verbatim=read_file is None, optional=_OPTIONAL)
    records = read_table(path, columns, MOST_BYTES, MOST_ITEMS)

    def read_item(record: Record) -> Any:
        if isinstance(within, BoxSpace):
            params = point_in(record, within.names)
            if Task(params) not in within:
                raise InputError(f"{[record[name] for name in within.names]} is outside {within!r}")
            return params
        if read_file is None:
            return filled(record, item)
        files.append(path.parent / filled(record, item).replace("\\", "/"))
        return read_file(files[-1])

    extras = set().union(*records.values()) - set(columns.required)
    features = sorted((name for name in extras if name.startswith(FEATURE)), key=_by_number)
    items = []
    cells: dict[str, list[Any]] = {name: [] for name in sorted(extras)}
    with located(path):
        for line, record in records.items():
            with located(f"line {line}"):
                items.append(read_item(record))
                for name, column in cells.items():
                    column.append(filled(record, name))
        pool = PoolSpace(
            items,
            difficulties=_difficulties(cells["difficulty"]) if "difficulty" in cells else None,
            features=np.transpose([cells[name] for name in features]) if features else None,
            groups=cells.get("group"),
            within=within,
        )
    return pool, files


def _by_number(name: str) -> tuple[str, str]:
    """Return a sort key that puts feature2 before feature10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name


def _difficulties(cells: list[Any]) -> list[float]:
    words = [cell for cell in cells if isinstance(cell, str)]
    if 0 < len(words) < len(cells):
        raise InputError(f"difficulty holds both numbers and words, such as {words[0][:40]!r}")
    return read_grades(words) if words else cells
