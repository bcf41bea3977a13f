"""Tables in CSV, with any usual delimiter. What could be read in two ways is refused."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, compress, islice, repeat
from typing import NamedTuple

from teachbench.errors import InputError, located, require
from teachbench.storage.tables.columns import ROW, Columns, Record, distinct
from teachbench.storage.tables.header import Header, find_header, is_comment
from teachbench.storage.tables.numbers import convert_numbers, could_hold

_SPREADSHEET_ERROR = re.compile(r"#[^\W\d][\w/]*[!?]|#N/?[A-Z]")  # #DIV/0!, #NAME?, #N/A.


class _Row(NamedTuple):
    line: int
    cells: list[str]
    written: str

    def is_quoted(self, cell: str) -> bool:
        return '"' + cell.replace('"', '""') + '"' in self.written


def read_delimited(text: str, columns: Columns, most: int) -> tuple[dict[int, Record], str]:
    """Return the records by line, and the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # One prompt may fill the file.
    lines = io.StringIO(text, newline="").readlines()
    header = find_header(lines, columns)
    with located(f"line {header.line}"):
        names = columns.read_header(header.cells)
    table = _Table(header, names, columns, lines)
    rows = list(islice((row for row in table.rows() if not table.repeats_header(row)), most))
    plain = {row.line: table.record(row) for row in rows if not is_comment(row.written)}
    filled: set[str] = set().union(*plain.values())
    records = {
        row.line: plain[row.line] if row.line in plain else table.record(row)
        for row in rows
        if row.line in plain or table.is_data(row, filled)
    }
    convert_numbers(records, columns, header.delimiter)
    for row in rows if columns.keeps_rows else ():
        if row.line in records:
            records[row.line][ROW] = table.whole_row(row)
    return records, header.delimiter


class _Table:
    def __init__(self, header: Header, names: list[str], columns: Columns, lines: list[str]):
        self.header, self.names, self.columns, self.lines = header, names, columns, lines
        self.titles = [cell.strip() for cell in header.cells]
        self.keys = distinct(self.titles)
        self.top = lines[header.line - 1].rstrip("\r\n")
        mark = re.escape(header.delimiter)
        self.is_padded = bool(re.search(rf"(^|{mark})[ \xa0]|[ \xa0]($|{mark})", self.top))
        """Whether the header's cells are padded with spaces, so that items' may be stripped."""

    def rows(self) -> Iterator[_Row]:
        """Yield the non-empty rows below the header."""
        skipped = start = self.header.line
        reader = csv.reader(
            (line if '"' not in line else self._unpadded(line) for line in self.lines[skipped:]),
            delimiter=self.header.delimiter,
            skipinitialspace=self.is_padded or not self.columns.is_verbatim,
            strict=True,
        )
        try:
            for cells in reader:
                end = skipped + reader.line_num
                row = _Row(start + 1, cells, "".join(self.lines[start:end]))
                if any(cell.strip() or (cell and row.is_quoted(cell)) for cell in cells):
                    yield row
                start = end
        except csv.Error as error:
            raise InputError(f"line {start + 1}: {_explain(error)}") from None

    def _unpadded(self, line: str) -> str:
        """Strip the spaces after closing quotes, unless the table holds verbatim text."""
        if self.columns.is_verbatim:
            return line
        return re.sub(rf'" +(?={re.escape(self.header.delimiter)}|[\r\n]|$)', '"', line)

    def repeats_header(self, row: _Row) -> bool:
        """Return whether the row repeats the header, as in concatenated files."""
        if [cell.strip(" \t\xa0\ufeff") for cell in row.cells] != self.titles:
            return False
        if sum(map(bool, self.titles)) > 1 or not self.columns.is_verbatim:
            return True
        is_item = '"' in row.written and '"' not in self.top
        require(
            is_item,
            f"line {row.line} could be an item or the header again; "
            "delete it, or put quotes round it and none round the header",
        )
        return False

    def record(self, row: _Row) -> Record:
        record = {}
        for at, cell in enumerate(row.cells):
            name = self.names[at] if at < len(self.names) else ""
            is_text = self.columns.is_verbatim and name == self.columns.item
            if not is_text or (self.is_padded and not row.is_quoted(cell)):
                cell = cell.strip()
            if cell and name:
                record[name] = cell
            # A first column with no name is a data frame's index.
            elif cell and at and not any(self.titles[at : at + 1]):
                raise InputError(
                    f"line {row.line} has more values than there are columns; "
                    "put quotes round text or a number that holds the delimiter"
                )
        return record

    def whole_row(self, row: _Row) -> Record:
        """Return the text of every column that has a title, with "" for an empty cell."""
        cells = [x.strip() if self.is_padded and not row.is_quoted(x) else x for x in row.cells]
        whole = self.columns.whole_row(
            self.names, dict(zip(self.keys, chain(cells, repeat("")), strict=False))
        )
        return dict(compress(whole.items(), self.titles))

    def is_data(self, row: _Row, filled: set[str]) -> bool:
        """Return whether a line that begins with # is a row and not a comment.

        `filled` holds the columns that the other rows fill.
        """
        first, rest = self.names[0], row.cells[1:]
        is_item = first == self.columns.item and self.columns.is_verbatim
        is_text = is_item or first in ("group", *self.columns.labels, *self.columns.choices)
        # In a sentence, a space follows each comma.
        is_tight = any(rest) and not any(cell.startswith(" ") for cell in rest)
        if is_text and is_tight and len(row.cells) == len(self.names):
            return True
        if _SPREADSHEET_ERROR.fullmatch(row.cells[0].strip()):
            return True
        cells = dict(zip(self.names, row.cells, strict=False))
        could_be = (is_text or not first) and all(
            could_hold(self.columns, name, cells.get(name, ""))
            for name in {*filled, *self.columns.required}
        )
        if could_be and not first and not filled:  # Every row has a label such as #1.
            return True
        require(
            not could_be and len(row.written.splitlines()) == 1,
            f"line {row.line} begins with #, so it could be a comment or a row; "
            "put quotes round its first value, or move a comment above the header",
        )
        return False


def _explain(error: csv.Error) -> str:
    cause = "is never closed" if "end of data" in str(error) else "ends before its value does"
    return f'a quote {cause}; text that begins with " goes in quotes, with each of its own doubled'
