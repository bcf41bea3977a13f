"""The columns that a table should have, and the names that people give them."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from teachbench.errors import InputError, match_name, require
from teachbench.scales import Choice

Record = dict[str, Any]
FEATURE = "feature"
"""The prefix of feature columns. Listed in `optional`, it allows all that begin with it."""
ROW = "\0row"
"""The key under which a record holds its whole row, if the columns ask for that."""

_IGNORED = ("id", "index", "note", "notes", "comment", "comments", "remark", "remarks")
_LONGEST_NAME = 100


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name, as in "answer", "answer.1"."""
    found: dict[str, None] = {}
    for name in names:
        free, repeat = name, 0
        while free in found:
            repeat += 1
            free = f"{name}.{repeat}"
        found[free] = None
    return list(found)


@dataclass(frozen=True)
class Columns:
    parameters: tuple[str, ...] = ()
    """Values that every row must have: numbers, unless they are in `choices`."""
    choices: Mapping[str, Choice] = field(default_factory=dict)
    """The parameters whose options are not all numbers, and so are read as text."""
    item: str | None = None
    """A required text column, in place of `parameters`. Unknown columns are then allowed."""
    is_verbatim: bool = False
    """Whether the item is free text, kept as written, and not a file's name."""
    labels: tuple[str, ...] = ()
    """Required text columns, in place of `parameters` or `item`. Unknown ones are allowed."""
    optional: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    keeps_rows: bool = False
    """Whether each record also holds its whole row, as written, under `ROW`."""
    is_open: bool = False
    """Whether only the required columns are read, so that no other is a reason to refuse."""

    @property
    def required(self) -> tuple[str, ...]:
        return self.labels or (self.parameters if self.item is None else (self.item,))

    @property
    def has_text(self) -> bool:
        return self.item is not None or bool(self.labels)

    def is_number(self, name: str) -> bool:
        is_extra = name == "difficulty" or name.startswith(FEATURE)
        is_text = name == self.item or name in self.choices
        return not is_text and (name in self.parameters or is_extra)

    def takes_grades(self, name: str) -> bool:
        """Check whether words such as "easy" may stand in place of the column's numbers."""
        return name == "difficulty" and name not in self.required

    def known(self, written: str) -> str | None:
        """Return the column that a header cell names: "" if it is ignored, None if unknown."""
        name = written.strip()[:_LONGEST_NAME]
        if name in self.required:
            return name
        if FEATURE in self.optional and name.lower().startswith(FEATURE):
            return name.lower()
        try:
            found = self._match(name)
        except InputError:
            return None if name else ""
        if found in self.required:
            return found
        return "" if found in _IGNORED else self.aliases.get(found, found)

    def _match(self, name: str) -> str:
        valid = [*self.aliases, *_IGNORED, *self.optional, *self.required]
        return match_name("column", name.lstrip("# ").removeprefix("task."), valid)

    def read_header(self, header: Sequence[str]) -> list[str]:
        """Return the column name of each header cell, or "" for one that is not read."""
        names = [self.known(cell) for cell in header]
        if self.is_open:
            return self._only_required([cell.strip() for cell in header], names)
        absent = [name for name in (*self.required, *self.optional) if name not in names]
        for cell in (
            cell.strip() for cell, name in zip(header, names, strict=True) if name is None
        ):
            if not self.has_text:
                self._match(cell[:_LONGEST_NAME])
            meant = [name for name in absent if cell.lower().startswith(name)]
            meant += difflib.get_close_matches(cell.lower(), absent, cutoff=0.8)
            if meant:
                raise InputError(f"unknown column {cell[:40]!r}; did you mean {meant[0]}?")
        read = [name for name in names if name]
        for name in self.required:
            require(name in read, f"it lacks the column {name}")
        if len(set(read)) < len(read):
            raise InputError(f"the column {max(read, key=read.count)} is there twice")
        return [name or "" for name in names]

    def _only_required(self, header: list[str], names: list[str | None]) -> list[str]:
        read = [""] * len(header)
        for name in self.required:
            places = [at for at, cell in enumerate(header) if cell == name]
            places = places or [at for at, each in enumerate(names) if each == name]
            require(places, f"it lacks the column {name}; it has {', '.join(header)[:200]}")
            require(len(places) == 1, f"the column {name} is there twice")
            read[places[0]] = name
        return read

    def whole_row(self, names: Sequence[str], row: Record) -> Record:
        """Return the row, with the required columns spelt as they were asked for."""
        pairs = zip(names, row.items(), strict=True)
        return {name if name in self.required else key: cell for name, (key, cell) in pairs}
