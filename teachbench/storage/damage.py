"""Files of a results folder that cannot be read."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teachbench.errors import InputError

_MALFORMED = ValueError, TypeError, AttributeError, IndexError, RecursionError, EOFError, zlib.error


class Damaged(InputError):
    """A file that does not hold what the results format says."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong with this file into one line that names it."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise Damaged(f"cannot read {path}: {error.strerror or error}") from None
    except KeyError as error:
        raise Damaged(f"{path} is damaged: it lacks {error}") from None
    except _MALFORMED as error:
        raise Damaged(f"{path} is damaged: {' '.join(str(error).split())[:120]}") from None
