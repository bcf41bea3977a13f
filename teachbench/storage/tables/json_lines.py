"""Tables in JSON Lines: an object on each line, or just the item's text."""

import json
import math
from decimal import Decimal
from functools import cache
from typing import Any

from teachbench.errors import InputError, located, require
from teachbench.storage.tables.columns import FEATURE, ROW, Columns, Record
from teachbench.storage.tables.numbers import is_number


def read_json_lines(text: str, columns: Columns, most: int) -> dict[int, Record]:
    records: dict[int, Record] = {}
    names_of = cache(columns.read_header)
    for line, written in enumerate(text.split("\n"), 1):
        if written.strip() and len(records) < most:
            with located(f"line {line}"):
                row = _parse(written.lstrip("\ufeff"))  # Joined files keep each one's mark.
                row = {columns.item: row} if columns.item and isinstance(row, str) else row
                require(isinstance(row, dict), f"it must be an object with {columns.required[0]}")
                names = names_of(tuple(row))
                records[line] = typed_record(names, list(row.values()), columns)
                if columns.keeps_rows:
                    records[line][ROW] = columns.whole_row(names, row)
    return records


def _parse(written: str) -> Any:
    try:
        return json.loads(written, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise InputError(f"it is not one whole JSON value: {cause}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(str(error)[:100]) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise InputError(f"the key {max(found, key=keys.count)!r} is there twice")
    return found


def typed_record(names: list[str], values: list[Any], columns: Columns) -> Record:
    """Return the non-empty cells of the columns that are read, checking their types."""
    record: Record = {}
    for name, value in zip(names, values, strict=True):
        if not name or value is None or value == "":
            continue
        if isinstance(value, float) and math.isnan(value) and not columns.is_number(name):
            continue
        if name == columns.item and columns.is_verbatim:
            record[name] = value
        elif not columns.is_number(name) or (columns.takes_grades(name) and _is_word(value)):
            require(not isinstance(value, list | dict), f"{name} must be text or a number")
            record[name] = str(value)
        elif name.startswith(FEATURE) and name not in columns.required and type(value) is list:
            record |= {f"{name} {at:06}": _number(each, name) for at, each in enumerate(value)}
        else:
            record[name] = _number(value, name)
    return record


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and not is_number(value)


def _number(value: Any, name: str) -> float:
    number = float(str(value)) if type(value) in (int, float, Decimal) else math.nan
    if not math.isfinite(number):
        shown = json.dumps(value, default=str)[:40]
        raise InputError(f"{name} must be a finite number, not {shown}")
    return number
