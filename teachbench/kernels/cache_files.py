"""Numba's cache files, each ending in a hash of the rest, so that a damaged one is made again.

Numba itself would raise on a truncated file, and would run machine code with a flipped bit.
"""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import IO, Any

from numba.core.caching import IndexDataCacheFile

_SEAL_BYTES = hashlib.sha256().digest_size


def _is_whole(path: str) -> bool:
    try:
        data = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(data[:-_SEAL_BYTES]).digest() == data[-_SEAL_BYTES:]


class _SealedFiles(IndexDataCacheFile):
    """Cache files with a trailing hash, which unpickling ignores."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        """Load the code if its key matches: processes that save at once choose the same file."""
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> dict[Any, str]:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[IO[bytes]]:
        yield (content := io.BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(content.getvalue() + hashlib.sha256(content.getvalue()).digest())


def seal_cache(dispatcher: Any) -> None:
    """Make a kernel's cache use sealed files. Numba has no public way to do so."""
    if not isinstance(dispatcher, FunctionType):  # As it is under NUMBA_DISABLE_JIT.
        dispatcher._cache._cache_file.__class__ = _SealedFiles
