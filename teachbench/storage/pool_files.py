"""Pools from users' tables and datasets."""

import json
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from teachbench.errors import InputError, located, require
from teachbench.pools import PoolSpace
from teachbench.storage.pool_columns import ROLES, Rows, pool_arguments
from teachbench.storage.tables import read_with_delimiter
from teachbench.storage.tables.columns import ROW, Columns, Record
from teachbench.storage.tables.json_lines import typed_record
from teachbench.storage.tables.typed import is_parquet, typed_rows
from teachbench.storage.test_sets import box_columns, filled, point_in
from teachbench.tasks import BoxSpace, Task, TaskSpace, params_key

MOST_BYTES = 100_000_000
MOST_ITEMS = 1_000_000
_MOST_CACHED = 8

_cached: dict[tuple[Path, str], tuple[list[Path], list[Any], PoolSpace]] = {}


def read_pool(
    source: Any,
    within: TaskSpace | None = None,
    *,
    item: str | None = None,
    difficulty: str | None = None,
    group: str | None = None,
    merge_repeats: bool = False,
) -> PoolSpace:
    """Read a pool from a file, a pandas DataFrame or a `datasets.Dataset`, an item per row.

    Rows stay whole: `task["answer"]` gives any column, and `task.params` the item. Columns called
    `difficulty`, `group` or `feature...` serve as such if every row fills them. Text arrives as it
    was written, and a file that could be read in two ways is refused.

    Args:
        source: The table. A file is Parquet if it ends in `.parquet`, JSON Lines if in `.jsonl`,
            and otherwise CSV, with any usual delimiter and decimal mark, and perhaps title rows.
        within: The space that the items belong to. For a box, a row holds its parameters' real
            values, which must lie inside it. For mazes, an item is a level file, relative to the
            pool's own.
        item: The column that holds the items, such as "question". By default it is "item".
        difficulty: The column of difficulties: numbers, or grades such as "easy" or "Level 3". A
            dot leads into a nested column, as in "extra_info.level".
        group: The column that names each item's group, which may be nested too.
        merge_repeats: Keep the first of the rows that have the same item. If false, they are
            refused.
    """
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
    return _read(source, within, merge_repeats, item=item, difficulty=difficulty, group=group)[0]


def remembered_pool(path: Path, within: TaskSpace | None) -> PoolSpace:
    """Call `read_pool`, cached until its files change, since a sweep asks for every run."""
    key = path.absolute(), json.dumps(within and within.describe())
    if key not in _cached or _stamps(_cached[key][0]) != _cached[key][1]:
        if len(_cached) >= _MOST_CACHED:
            _cached.clear()
        pool, files = _read(path, within)
        pool.rows = None  # A run's identity does not cover the other columns.
        _cached[key] = files, _stamps(files), pool
    return _cached[key][2]


def _stamps(files: list[Path]) -> list[Any]:
    try:
        return [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, files)]
    except OSError:
        return []


def _read(
    source: Any, within: TaskSpace | None, merges: bool = False, **named: str | None
) -> tuple[PoolSpace, list[Path]]:
    """Return the pool and the files that it was read from."""
    files = [source] if isinstance(source, Path) else []
    is_text = bool(files) and not is_parquet(source)
    read_file = within.read_file if within else None
    item = str(named.get("item") or "item")
    if isinstance(within, BoxSpace):
        columns = box_columns(within.names, ROLES)
    else:
        columns = Columns(item=item, is_verbatim=read_file is None, optional=ROLES)
    # A text file read with no names was written for us, so its misspelt columns are mistakes.
    columns = replace(columns, keeps_rows=True, is_open=any(named.values()) or not is_text)

    def read_item(record: Record) -> Any:
        if isinstance(within, BoxSpace):
            params = point_in(record, within.names)
            if Task(params) not in within:
                raise InputError(f"{[record[name] for name in within.names]} is outside {within!r}")
            return params
        if read_file is None:
            return filled(record, item)
        folder = source.parent if isinstance(source, Path) else Path()
        files.append(folder / filled(record, item).replace("\\", "/"))
        return read_file(files[-1])

    numbered: Iterable[tuple[int, Record]]
    if is_text:
        records, delimiter = read_with_delimiter(source, columns, MOST_BYTES, MOST_ITEMS)
        numbered, unit = records.items(), "line"
    else:
        numbered, unit, delimiter = _typed_records(source, columns), "row", None
    with located(source if files else f"the {type(source).__name__}"):
        items, records = _distinct(numbered, read_item, unit, merges)
        rows = {number: record.pop(ROW) for number, record in records.items()}
        if columns.is_open:
            given = Rows(rows, unit, delimiter, columns.required).pool_arguments(named)
        else:
            given = pool_arguments(
                records, set().union(*records.values()) - {*columns.required}, unit
            )
        return PoolSpace(items, rows=rows.values(), within=within, **given), files


def _typed_records(source: Any, columns: Columns) -> Iterator[tuple[int, Record]]:
    names_of = cache(columns.read_header)
    for number, row in enumerate(typed_rows(source)):
        names = names_of(tuple(row))
        with located(f"row {number}"):
            record = typed_record(names, list(row.values()), columns)
        yield number, record | {ROW: columns.whole_row(names, row)}


def _distinct(
    numbered: Iterable[tuple[int, Record]],
    read_item: Callable[[Record], Any],
    unit: str,
    merges: bool,
) -> tuple[list[Any], dict[int, Record]]:
    """Return the distinct items, and the first record of each. Repeats are not held in memory."""
    items: list[Any] = []
    records: dict[int, Record] = {}
    first_with: dict[Hashable, int] = {}
    differing: set[str] = set()
    for number, record in numbered:
        with located(f"{unit} {number}"):
            item = read_item(record)
        if (first := first_with.setdefault(params_key(item), number)) == number:
            items.append(item)
            records[number] = record
            continue
        require(
            merges,
            f"the items of {unit}s {first} and {number} are the same; "
            "remove one, or give read_pool merge_repeats=True",
        )
        kept, row = records[first][ROW], record[ROW]
        differing |= {name for name in kept | row if repr(kept.get(name)) != repr(row.get(name))}
    require(items, "it has no rows")
    if differing:
        message = f"merged rows differ in {', '.join(sorted(differing))}; the first of each is kept"
        warnings.warn(message, stacklevel=4)
    return items, records
