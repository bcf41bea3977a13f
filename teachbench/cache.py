"""The folder that caches compiled code and other results that can be computed again."""

import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    """Return TEACHBENCH_CACHE or the user's cache folder, or a temporary one if unwritable."""
    folder = os.environ.get("TEACHBENCH_CACHE") or platformdirs.user_cache_dir("teachbench")
    return _writable(folder)


@cache
def _writable(folder: str) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        print(f"teachbench: cannot write to {folder}; set TEACHBENCH_CACHE", file=sys.stderr)
        return Path(tempfile.mkdtemp(prefix="teachbench-"))
    return Path(folder)
