"""OMNI's table: whether a group of tasks is still interesting once another is done well."""

import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from teachbench.errors import located, match_name, require
from teachbench.settings import convert
from teachbench.spreadsheets import escape_formula
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import Columns
from teachbench.storage.test_sets import filled

MOST_BYTES = 100_000_000
MOST_ROWS = 1_000_000
_COLUMNS = Columns(labels=("mastered", "task", "interesting"))


def as_cell(group: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula.

    A name that looks like the result gets one too, so that no two groups share a spelling.
    """
    return escape_formula(group, ignored="'")


def read_boring_pairs(path: Path, groups: Iterable[str]) -> list[tuple[str, str]]:
    """Return the sorted (mastered, boring) pairs of groups, spelled as in `groups`."""
    records = read_table(path, _COLUMNS, MOST_BYTES, MOST_ROWS)
    known = {_plain(group): group for group in groups}
    known |= {as_cell(name): group for name, group in known.items() if as_cell(name) != name}
    answers: dict[tuple[str, str], tuple[int, bool]] = {}
    for line, record in records.items():
        with located(f"{path}: line {line}"):
            mastered, task, interesting = (filled(record, name) for name in _COLUMNS.labels)
            pair = _group(mastered, known), _group(task, known)
            answer = convert(interesting, bool, "interesting")
            earlier, other = answers.setdefault(pair, (line, answer))
            require(answer == other, f"it contradicts line {earlier}")
    return sorted(pair for pair, (_, is_interesting) in answers.items() if not is_interesting)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _group(written: str, known: Mapping[str, str]) -> str:
    name = _plain(written)
    return known[name if name in known else match_name("group", name, known)]
