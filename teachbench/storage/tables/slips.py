"""Checks for likely mistakes across rows: misspelt groups, and a row of totals."""

import math
import unicodedata

from teachbench.errors import InputError
from teachbench.storage.tables.columns import Columns, Record

_TOTALS = ("total", "totals", "grand total", "sum")


def tidy_groups(records: dict[int, Record], unit: str = "line") -> None:
    """Normalise group names, refusing two that differ only in case, form or a final dot."""
    first: dict[str, tuple[int, str]] = {}
    for line, record in records.items():
        if isinstance(written := record.get("group"), str):
            group = record["group"] = unicodedata.normalize("NFC", written.strip())
            plain = unicodedata.normalize("NFKC", group).casefold().rstrip(".")
            earlier, other = first.setdefault(plain, (line, group))
            if other != group:
                raise InputError(
                    f"{unit} {line} has the group {group!r}, and {unit} {earlier} has {other!r}; "
                    "spell them alike, or further apart"
                )


def refuse_totals(records: dict[int, Record], columns: Columns) -> None:
    line, last = next(reversed(records.items()))
    label = last.get(columns.item or "group")
    if len(records) < 3 or not isinstance(label, str) or label.lower().strip(": ") not in _TOTALS:
        return
    for name in (name for name in last if columns.is_number(name) and type(last[name]) is float):
        if math.isclose(sum(record.get(name, 0) for record in records.values()), 2 * last[name]):
            raise InputError(f"line {line} is the total of the rows above it; delete it")
