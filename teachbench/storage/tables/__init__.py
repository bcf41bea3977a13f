"""The one reader of users' tables: CSV as people and spreadsheets save it, and JSON Lines."""

from pathlib import Path

from teachbench.errors import located, require
from teachbench.storage.tables.columns import Columns, Record
from teachbench.storage.tables.delimited import read_delimited
from teachbench.storage.tables.json_lines import read_json_lines
from teachbench.storage.tables.slips import refuse_totals, tidy_groups
from teachbench.storage.text_files import read_text


def read_table(path: Path, columns: Columns, most_bytes: int, most_rows: int) -> dict[int, Record]:
    """Read each row's non-empty cells, keyed by line number. Numeric cells become floats."""
    return read_with_delimiter(path, columns, most_bytes, most_rows)[0]


def read_with_delimiter(
    path: Path, columns: Columns, most_bytes: int, most_rows: int
) -> tuple[dict[int, Record], str | None]:
    """Return what `read_table` does, and the delimiter if the file is CSV."""
    text, delimiter = read_text(path, most_bytes), None
    with located(path):
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            records = read_json_lines(text, columns, most_rows + 1)
        else:
            records, delimiter = read_delimited(text, columns, most_rows + 1)
        require(records, "it has no tasks")
        require(len(records) <= most_rows, f"it has more than the limit of {most_rows:,} tasks")
        if not columns.is_open:
            tidy_groups(records)
            refuse_totals(records, columns)
    return records, delimiter
