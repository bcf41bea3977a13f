"""A pool's difficulties, groups and features, from the columns of a table."""

import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from teachbench.errors import InputError, located, match_name, require
from teachbench.grades import read_grades
from teachbench.storage.tables.columns import FEATURE, Columns, Record
from teachbench.storage.tables.json_lines import typed_record
from teachbench.storage.tables.numbers import convert_numbers
from teachbench.storage.tables.slips import refuse_totals, tidy_groups
from teachbench.storage.test_sets import filled

ROLES = ("difficulty", "group", FEATURE)
_COLUMNS = Columns(item="item", optional=ROLES)


def pool_arguments(records: dict[int, Record], names: set[str], unit: str) -> dict[str, Any]:
    """Return PoolSpace's arguments for these columns, which every record must fill."""
    cells: dict[str, list[Any]] = {name: [] for name in sorted(names)}
    for number, record in records.items() if names else ():
        with located(f"{unit} {number}"):
            for name, column in cells.items():
                column.append(filled(record, name))
    found: dict[str, Any] = {}
    if "difficulty" in cells:
        found["difficulties"] = _difficulties(cells["difficulty"])
    if "group" in cells:
        found["groups"] = cells["group"]
    if features := sorted((name for name in cells if name.startswith(FEATURE)), key=_by_number):
        found["features"] = np.transpose([cells[name] for name in features])
    return found


def _by_number(name: str) -> tuple[str, str]:
    """Return a sort key that puts feature2 before feature10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name


def _difficulties(cells: list[Any]) -> list[float]:
    words = [cell for cell in cells if isinstance(cell, str)]
    if 0 < len(words) < len(cells):
        raise InputError(f"difficulty holds both numbers and words, such as {words[0][:40]!r}")
    return read_grades(words) if words else cells


class Rows(NamedTuple):
    """The rows of a dataset, whose columns were not named for teachbench."""

    rows: dict[int, Record]
    unit: str
    """What the keys of `rows` count: "line" or "row"."""
    delimiter: str | None
    """Set for CSV, whose cells are all text."""
    required: tuple[str, ...]
    """The columns that hold the items."""

    def pool_arguments(self, named: Mapping[str, str | None]) -> dict[str, Any]:
        """Read the named columns, and any with a role's own name that is fit for that role."""
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        usual = {each: _COLUMNS.known(each) or "" for each in columns if each not in self.required}
        found: dict[str, Any] = {}
        for role in ROLES:
            if (column := named.get(role)) is not None:
                with located(f"{role}={column!r}"):
                    found |= self._read({self._path(column, columns): role})
            elif fit := [each for each, name in usual.items() if name.startswith(role)]:
                try:
                    found |= self._read({(each,): usual[each] for each in fit})
                except InputError as error:
                    message = f"the pool has no {role}, though its rows keep that column: {error}"
                    warnings.warn(message, stacklevel=4)
        return found

    @staticmethod
    def _path(column: str, columns: list[str]) -> tuple[str, ...]:
        """Return the keys that lead to a column, or to a field such as "extra_info.level"."""
        if column in columns:
            return (column,)
        first, *rest = str(column).split(".")
        return (first, *rest) if first in columns else (match_name("column", column, columns),)

    def _read(self, names: dict[tuple[str, ...], str]) -> dict[str, Any]:
        require(len({*names.values()}) == len(names), "two columns have its name")
        records = {}
        for number, row in self.rows.items():
            cells = {name: _at(row, path) for path, name in names.items()}
            if self.delimiter:
                records[number] = {name: x.strip() for name, x in cells.items() if x and x.strip()}
            else:
                with located(f"{self.unit} {number}"):
                    records[number] = typed_record(list(cells), list(cells.values()), _COLUMNS)
        if self.delimiter:
            convert_numbers(records, _COLUMNS, self.delimiter)
            last = next(reversed(records))
            label = {"item": self.rows[last].get(self.required[0])}
            refuse_totals(records | {last: records[last] | label}, _COLUMNS)
        tidy_groups(records, self.unit)
        filled_names = set().union(*records.values())
        require(filled_names, "no row has a value there")
        return pool_arguments(records, filled_names, self.unit)


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
