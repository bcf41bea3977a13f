"""Finding a CSV file's header among its titles and comments, and with it the delimiter."""

import csv
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from teachbench.errors import InputError, require
from teachbench.storage.tables.columns import Columns
from teachbench.storage.tables.numbers import could_hold, is_number

_NO_DELIMITER = "\0"
"""The delimiter of a single column, in which commas and semicolons belong to the text."""

_DELIMITERS = ";\t,|"
_MOST_TITLE_ROWS = 50
_MOST_COLUMNS = 20_000
_LONGEST_LINE = 130_000


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]
    rank: tuple[int, bool, int, int]
    """A sort key: (required columns, is no comment, known columns, minus unknown columns)."""


def is_comment(text: str) -> bool:
    return text.lstrip().startswith("#")


def _cells(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text[:_LONGEST_LINE]], delimiter=delimiter, skipinitialspace=True))


def _as_header(line: int, text: str, columns: Columns) -> Header:
    readings = []
    for delimiter in [each for each in _DELIMITERS if each in text] or [_NO_DELIMITER]:
        cells = _cells(text, delimiter)
        names = [columns.known(cell) for cell in cells[:_MOST_COLUMNS] if not is_number(cell)]
        required, known = len({*names} & {*columns.required}), len({*names} - {None, ""})
        unknown = names.count(None) + len(cells) - len(names)
        rank = required, not is_comment(text), known, -unknown
        readings.append(Header(line, delimiter, cells, rank))
    return max(readings, key=lambda header: header.rank)


def _could_be_row(text: str, header: Header, columns: Columns) -> bool:
    names = [columns.known(cell) or "" for cell in header.cells]
    cells = dict(zip(names, _cells(text, header.delimiter), strict=False))
    telling = list(filter(columns.is_number, names)) if columns.has_text else columns.required
    if not telling:
        return any(map(is_number, cells.values()))
    return all(could_hold(columns, name, cells.get(name, "")) for name in telling)


def find_header(lines: Sequence[str], columns: Columns) -> Header:
    """Return the line that best names the columns. Refuse the file if that is ambiguous."""
    filled = (pair for pair in enumerate(lines, 1) if pair[1].strip().strip(_DELIMITERS))
    top = dict(islice(filled, _MOST_TITLE_ROWS))
    found = [_as_header(line, text, columns) for line, text in top.items()]
    named = [header for header in found if header.rank[0]]
    require(named, f"no row names the columns; the first should be {','.join(columns.required)}")
    best = max(named, key=lambda header: header.rank)
    above = [line for line in top if line < best.line and not is_comment(top[line])]
    for line in above:
        require(not top[line].startswith("```"), f"line {line} is a code fence; delete both")
    rows = [line for line in above if _could_be_row(top[line], best, columns)]
    # One title, such as "Problem set,3", can pass for an item and its number.
    if rows and (not columns.has_text or {best.line - 2, best.line - 1} <= set(rows)):
        raise InputError(
            f"line {rows[0]} could be a row above the header; "
            "move the header to the top, or put # before a title"
        )
    for other in named if columns.has_text else ():  # Among numbers, a wrong choice cannot pass.
        has_rows = other.line in above[:-1]
        is_quoted = '"' in top[other.line] and '"' not in top[best.line]
        is_equal = other.rank == best.rank and other.cells != best.cells and not is_quoted
        if has_rows or is_equal:
            first, second = sorted([other.line, best.line])
            raise InputError(
                f"line {first} or line {second} could be the header; "
                "put # before a title, and quotes round an item"
            )
    return best
