"""Files of a results folder that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teachbench.errors import InputError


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
        raise Damaged(f"cannot read {path}: {error.strerror}") from None
    except KeyError as error:
        raise Damaged(f"{path} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise Damaged(f"{path} is damaged: {' '.join(str(error).split())[:120]}") from None
