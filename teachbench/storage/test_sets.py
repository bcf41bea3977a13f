"""Test sets from CSV files, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from teachbench.errors import InputError, located, match_name, require
from teachbench.settings import parse_count
from teachbench.storage.text_files import read_text
from teachbench.tasks import Task

MOST_BYTES = 5_000_000
MOST_TASKS = 10_000
_DELIMITERS = ";\t,|"
_MOST_TITLE_ROWS = 50
_OPTIONAL = ("seed", "group")
_IGNORED = ("id", "index", "note", "notes", "comment", "comments", "remark", "remarks")
_TEACHMYAGENT = {"stump_height": "height", "obstacle_spacing": "spacing"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]


def read_test_set(path: Path, names: Sequence[str]) -> list[Task]:
    """A task per row. Beside the parameters there may be a `seed` and a `group` column."""
    text = read_text(path, MOST_BYTES)
    with located(path, csv.Error):
        return _tasks(text, tuple(names))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip().replace("−", "-") for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _column(cell: str, names: tuple[str, ...], optional: tuple[str, ...] = ()) -> str:
    if "feature" in optional and cell.lower().startswith("feature") and cell not in names:
        return cell.lower()
    aliases = {alias: name for alias, name in _TEACHMYAGENT.items() if name in names}
    valid = [*aliases, *_IGNORED, *optional, *names]
    found = match_name("column", cell.lstrip("# ").removeprefix("task."), valid)
    return found if found in names else aliases.get(found, found)


def _count_parameters(cells: list[str], names: tuple[str, ...]) -> int:
    found = set()
    for cell in cells[: 2 * len(names) + _MOST_TITLE_ROWS]:
        try:
            found.add(_column(cell[:100], names))
        except InputError:
            continue
    return len(found & set(names))


def _find_header(text: str, names: tuple[str, ...]) -> tuple[str, Row]:
    """The delimiter and the row that name the most parameters."""
    candidates = [
        (_count_parameters(row[1], names), delimiter, row)
        for delimiter in _DELIMITERS
        for _, row in zip(range(_MOST_TITLE_ROWS), _rows(text, delimiter), strict=False)
    ]
    count, delimiter, row = max(candidates, key=lambda each: each[0], default=(0, "", (0, [])))
    require(count, f"no row names the columns; the first should be {','.join(names)}")
    return delimiter, row


def read_records(
    text: str, names: tuple[str, ...], optional: tuple[str, ...], most: int
) -> tuple[str, dict[int, dict[str, str]]]:
    """The delimiter, and each row below the header by its line. "feature" stands for a prefix."""
    delimiter, (first_line, header) = _find_header(text, names)
    columns = [cell and _column(cell, names, optional) for cell in header]
    for name in (*names, *(name for name in columns if name not in ("", *_IGNORED))):
        require(columns.count(name) <= 1, f"the column {name} is there twice")
        require(name in columns or name not in names, f"it lacks the column {name}")
    records: dict[int, dict[str, str]] = {}
    for line, cells in _rows(text, delimiter):
        if line < first_line:
            is_data = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(names)
            require(not is_data, f"line {line} holds numbers above the header")
        elif cells != header and not (cells[0].startswith("#") and not any(cells[1:])):
            # A first column with no name is a data frame's index.
            stray = [cell for at, cell in enumerate(cells) if at and not any(columns[at : at + 1])]
            require(
                not any(stray),
                f"line {line} has more values than there are columns; "
                "with decimal commas, separate the columns with semicolons",
            )
            records[line] = dict(zip(columns, cells, strict=False))
            require(len(records) <= most, f"it has more than the limit of {most:,} tasks")
    require(records, "it has no tasks")
    return delimiter, records


def check_decimal_marks(cells: list[str], delimiter: str) -> None:
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if commas and points:
        raise InputError(f"it mixes {commas[0]} with {points[0]}; use one decimal mark")
    if commas and delimiter != ";" and all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(f"{commas[0]} may be thousands or a fraction; write a decimal point")


def read_number(record: dict[str, str], name: str) -> float:
    cell = record.get(name, "")
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
    require(math.isfinite(number), f"{name} must be a finite number, not {cell[:40]!r}")
    return number


def _task(record: dict[str, str], names: tuple[str, ...], place: int) -> Task:
    params = [read_number(record, name) for name in names]
    seed = parse_count(record.get("seed", place), "seed")
    require(0 <= seed < 2**63, f"seed must be from 0 to 2^63, not {seed}")
    group = record.get("group", "")
    require(not group.startswith(tuple("=+-@")), "a group must not start as a formula does")
    return Task(np.array(params), seed, group or None, names)


def _tasks(text: str, names: tuple[str, ...]) -> list[Task]:
    delimiter, records = read_records(text, names, _OPTIONAL, MOST_TASKS)
    tasks: list[Task] = []
    for line, record in records.items():
        with located(f"line {line}"):
            tasks.append(_task(record, names, len(tasks)))
    check_decimal_marks([record[name] for record in records.values() for name in names], delimiter)
    return tasks
