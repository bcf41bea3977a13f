"""Reading a checkpoint, with the rows that it counts on. Their content is checked."""

import zlib
from pathlib import Path
from typing import Any

from teachbench.errors import InputError
from teachbench.storage import checkpoint, store
from teachbench.storage.damage import Damaged

SUFFIX = ".damaged"


class Unusable(Damaged):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path.name} {cause}")
        self.path = path


def read_with_tables(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A checkpoint, and each table beside it as it was then. Nothing is written."""
    try:
        saved = checkpoint.read(path)
        sizes, checksums = dict(saved["tables"]), dict(saved.get("checksums", {}))
    except InputError:  # It is whole, and from a later release.
        raise
    except Exception as error:  # A flipped bit in a zip can raise nearly anything.
        raise Unusable(path, f"cannot be read ({type(error).__name__}: {error!s:.80})") from None
    return saved, {
        table: _rows(path.with_name(table), sizes[table], checksums.get(table))
        for table in store.TABLES
        if table in sizes
    }


def _rows(path: Path, size: int, checksum: int | None) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Unusable(path, f"cannot be read ({error.strerror})") from None
    if data[: data.find(b"\n") + 1].endswith(b"\r\n"):  # As git or an editor may leave it.
        data = data.replace(b"\r\n", b"\n")
    rows = data[:size]
    if checksum is None:  # Release 1 kept only the size.
        is_same = (rows.endswith(b"\n") or not rows) and b"\0" not in rows
    else:
        is_same = zlib.crc32(rows) == checksum
    if len(rows) < size or not is_same:
        raise Unusable(path, "has changed since the checkpoint")
    return rows


def put_back(folder: Path, tables: dict[str, bytes]) -> None:
    """Give the tables their own line ends again."""
    for table, rows in tables.items():
        with (folder / table).open("rb") as file:
            is_same = file.read(len(rows)) == rows
        if not is_same:
            with store.replacing(folder / table) as file:
                file.write(rows)


def set_aside(*paths: Path) -> None:
    for path in paths:
        if path.exists():
            path.replace(path.with_name(path.name + SUFFIX))
