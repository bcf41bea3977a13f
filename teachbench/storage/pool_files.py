"""Pools from CSV files, as people and spreadsheets save them."""

import csv
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.errors import located, require
from teachbench.pools import PoolSpace
from teachbench.storage.test_sets import check_decimal_marks, read_number, read_records
from teachbench.storage.text_files import read_text
from teachbench.tasks import BoxSpace, Task, TaskSpace

MOST_BYTES = 100_000_000
MOST_ITEMS = 1_000_000
_OPTIONAL = ("difficulty", "group", "feature")
_MOST_REMEMBERED = 8

_remembered: dict[tuple[Path, str], tuple[list[Path], list[Any], PoolSpace]] = {}


def read_pool(path: str | os.PathLike[str], within: TaskSpace | None = None) -> PoolSpace:
    """A pool from a CSV file, with an item per row and at most a million items.

    The columns `difficulty`, `group` and any that begin with `feature` are optional, but then
    filled in every row.

    Args:
        path: The file. It may have any usual delimiter, encoding and decimal mark, title rows, and
            `#` before a comment.
        within: The space that the items belong to. For a box, a row holds its parameters, which
            must lie inside it. Otherwise a row has an `item`: text, or for mazes a level file,
            relative to the pool's own.
    """
    return _read(Path(path).expanduser(), within)[0]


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


def _read(path: Path, within: TaskSpace | None) -> tuple[PoolSpace, list[Path]]:
    """The pool, and the files that it came from."""
    text, files = read_text(path, MOST_BYTES), [path]

    def read_item(record: dict[str, str]) -> Any:
        if isinstance(within, BoxSpace):
            params = np.array([read_number(record, name) for name in within.names])
            require(Task(params) in within, f"{params.tolist()} is outside {within!r}")
            return params
        item = _text(record, "item")
        if within is None or within.read_file is None:
            return item
        files.append(path.parent / item.replace("\\", "/"))
        return within.read_file(files[-1])

    with located(path, csv.Error):
        return _parse(text, within, read_item), files


def _text(record: dict[str, str], name: str) -> str:
    require(record.get(name), f"its {name} is empty")
    return record[name]


def _parse(
    text: str, within: TaskSpace | None, read_item: Callable[[dict[str, str]], Any]
) -> PoolSpace:
    parameters = within.names if isinstance(within, BoxSpace) else ()
    delimiter, records = read_records(text, parameters or ("item",), _OPTIONAL, MOST_ITEMS)
    filled = {name for record in records.values() for name, cell in record.items() if cell}
    extras = filled - set(parameters)
    features = sorted(name for name in extras if name.startswith("feature"))
    rated = ["difficulty"] if "difficulty" in extras else []
    items, numbers, groups = [], [], []
    for line, record in records.items():
        with located(f"line {line}"):
            items.append(read_item(record))
            numbers.append([read_number(record, name) for name in (*rated, *features)])
            groups += [_text(record, "group")] if "group" in extras else []
    numeric = (*parameters, *rated, *features)
    check_decimal_marks([each[name] for each in records.values() for name in numeric], delimiter)
    table = np.array(numbers)
    return PoolSpace(
        items,
        difficulties=table[:, 0] if rated else None,
        features=table[:, len(rated) :] if features else None,
        groups=groups or None,
        within=within,
    )
