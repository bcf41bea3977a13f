"""Where stored values, rows and weights first differ from what they should be."""

import csv
import gzip
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.storage import store
from teachbench.storage.damage import reading

ABSENT: Any = object()
"""In place of a key, an item or a row that one side lacks."""
_LONGEST_CELL = 2**31 - 1
_MOST_SHOWN = 200


class Differs(Exception):
    """The first difference, in one line."""


def _shown(value: Any) -> str:
    text = "nothing" if value is ABSENT else json.dumps(value)
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."


def as_stored(value: Any) -> Any:
    """What a JSON file would give back."""
    return json.loads(json.dumps(value, default=store.jsonable))


def compare(
    place: str, stored: Any, expected: Any, source: str = "repeated", key: str = ""
) -> None:
    """Raise `Differs` at the first unequal leaf of two JSON values. `source` gave the second."""
    if isinstance(stored, dict) and isinstance(expected, dict):
        for name in expected | stored:
            pair = stored.get(name, ABSENT), expected.get(name, ABSENT)
            compare(place, *pair, source, f"{key}.{name}" if key else name)
    elif isinstance(stored, list) and isinstance(expected, list):
        for index, pair in enumerate(zip_longest(stored, expected, fillvalue=ABSENT)):
            compare(place, *pair, source, f"{key}[{index}]")
    elif stored != expected and (stored == stored or expected == expected):  # NaN repeats NaN.
        where = f"{place}, {key}" if key else place
        raise Differs(f"{where}: stored {_shown(stored)}, {source} {_shown(expected)}")


def read_rows(path: Path) -> Iterator[Any]:
    """A table's rows with text for cells, or its lines of JSON, whatever ends its lines."""
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with reading(path), opener(path, "rt", encoding="utf-8", errors="replace") as file:
        if path.name == store.SNAPSHOTS:
            yield from map(json.loads, file)
        else:
            csv.field_size_limit(_LONGEST_CELL)
            yield from csv.DictReader(file, restkey="beyond the last")


def as_cells(row: Mapping[str, Any]) -> dict[str, str]:
    """What `read_rows` would give back."""
    texts = {column: "" if cell is None else str(cell) for column, cell in row.items()}
    return {_unix(column): _unix(text) for column, text in texts.items()}


def spelled_as(row: dict[str, str], stored: Any) -> dict[str, str]:
    """Take the stored spelling of each equal number, since a pack has 1.0 for 1, and no "nan"."""
    spelled = dict(row)
    for column in row.keys() & (() if stored is ABSENT else stored):
        with suppress(TypeError, ArithmeticError):
            is_missing = (row[column], stored[column]) == ("nan", "")
            if is_missing or Decimal(row[column]) == Decimal(stored[column]):
                spelled[column] = stored[column]
    return spelled


def _unix(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text) if "\r" in text else text


class StoredTable:
    """A table that is read one row at a time, as the repeat makes each."""

    def __init__(self, path: Path) -> None:
        self.name, self.rows, self.agreed = path.name, read_rows(path), 0
        self.upcoming = next(self.rows, ABSENT)

    def expect(self, row: Any) -> None:
        """The next row must be this one. `ABSENT` stands for the end."""
        if row != self.upcoming:
            place = f"{self.name}, row {self.agreed + 1:,}"
            if row is ABSENT or self.upcoming is ABSENT:
                compare(place, self.upcoming, row)
            place += f" (step {int(row['step']):,})"
            if self.name == store.SNAPSHOTS:
                compare(place, self.upcoming, row)
            else:
                for column in row | self.upcoming:
                    pair = self.upcoming.get(column, ABSENT), row.get(column, ABSENT)
                    compare(f"{place}, column {column}", *pair)
        if row is not ABSENT:
            self.agreed, self.upcoming = self.agreed + 1, next(self.rows, ABSENT)


def compare_policies(stored: Mapping[str, np.ndarray], repeated: Mapping[str, np.ndarray]) -> None:
    """Raise `Differs` at the first array whose bits differ, with its first such number."""
    compare(f"{store.POLICY}, names of arrays", sorted(stored), sorted(repeated))
    for name in repeated:
        old, new, place = stored[name], np.asarray(repeated[name]), f"{store.POLICY}, array {name}"
        if store.policy_digest({name: old}) != store.policy_digest({name: new}):
            compare(place, f"{old.dtype.name} {old.shape}", f"{new.dtype.name} {new.shape}")
            for index in np.ndindex(new.shape):
                compare(place, str(old[index]), str(new[index]), key=str(list(index)))
            raise Differs(f"{place}: the same numbers in other bits")
