"""The columns that a table should have, and the names that people give them."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from teachbench.errors import InputError, match_name, require
from teachbench.scales import Choice

Record = dict[str, Any]
FEATURE = "feature"
"""The prefix of feature columns. Listed in `optional`, it allows all that begin with it."""

_IGNORED = ("id", "index", "note", "notes", "comment", "comments", "remark", "remarks")
_LONGEST_NAME = 100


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
