"""Numbers in a table's cells, with a decimal point or a decimal comma."""

import math
import re

from teachbench.errors import InputError
from teachbench.grades import is_grade
from teachbench.storage.tables.columns import Columns, Record

_NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)(e[+−-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_HUNDREDS = re.compile(r"[+−-]?[1-9]\d\d")
_USUAL_MARKS = {",": ".", ";": ","}

Cell = tuple[int, str, str]
"""A cell's line number, column name and text."""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def could_hold(columns: Columns, name: str, cell: str) -> bool:
    """Check whether the cell is of the kind that the column holds."""
    if name in columns.choices:
        return columns.choices[name]._place(cell.strip()) is not None
    if columns.is_number(name):
        return is_number(cell) or (columns.takes_grades(name) and is_grade(cell))
    return bool(cell.strip())


def convert_numbers(records: dict[int, Record], columns: Columns, delimiter: str) -> None:
    """Convert the numeric cells to floats in place, refusing ambiguous decimal marks."""
    numeric = set(filter(columns.is_number, set().union(*records.values())))
    for name in list(filter(columns.takes_grades, numeric)):
        if not any(is_number(record.get(name, "")) for record in records.values()):
            numeric.remove(name)
    cells = [
        (line, name, cell)
        for line, record in records.items()
        for name, cell in record.items()
        if name in numeric
    ]
    for line, name, cell in cells:
        number = float(cell.replace(",", ".").replace("−", "-")) if is_number(cell) else math.nan
        if not math.isfinite(number):
            raise InputError(f"line {line}: {name} must be a finite number, not {cell[:40]!r}")
        records[line][name] = number
    commas, points = ([each for each in cells if mark in each[2]] for mark in ",.")
    if commas and points:
        first, second = sorted([commas[0], points[0]])
        raise InputError(
            f"line {second[0]} has {second[2]}, but line {first[0]} has {first[2]}; "
            "use one decimal mark, and none for thousands"
        )
    _check_thousands(commas or points, cells, delimiter)


def _check_thousands(marked: list[Cell], cells: list[Cell], delimiter: str) -> None:
    """Refuse numbers such as 1,234 if the mark could separate either thousands or decimals.

    A number such as 0.5 settles it. So does the delimiter's usual mark, unless the column also
    holds a three-digit number such as 950.
    """
    if not marked or not all(_THOUSANDS.fullmatch(cell) for _, _, cell in marked):
        return
    line, _, cell = marked[0]
    names = {name for _, name, _ in marked}
    has_hundreds = any(name in names and _HUNDREDS.fullmatch(text) for _, name, text in cells)
    if has_hundreds or cell[-4] != _USUAL_MARKS.get(delimiter):
        raise InputError(
            f"line {line}: {cell} may be thousands or a fraction; "
            f"write {cell[:-4]}{cell[-3:]} or {cell}0"
        )
