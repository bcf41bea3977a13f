"""The error that a user can fix, and the way names are matched and suggested."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


def _squash(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def match_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """Return the valid name that matches `name`, ignoring case, dashes and underscores."""
    known = {_squash(option): option for option in valid}
    wanted = _squash(str(name))
    if wanted in known:
        return known[wanted]
    nearest = [known[key] for key in difflib.get_close_matches(wanted, known, cutoff=0.6)]
    if nearest:
        raise InputError(f"unknown {kind} {name!r}; did you mean {' or '.join(nearest)}?")
    choices = f"choose from {', '.join(known.values())}" if known else "there are none"
    raise InputError(f"unknown {kind} {name!r}; {choices}")


def require(condition: object, message: str) -> None:
    """Raise an InputError with this message unless the condition holds."""
    if not condition:
        raise InputError(message)


def printable(text: object) -> str:
    """Blank out control characters, so that stored text cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def checked_label(label: object) -> str:
    """Check and strip the label that a user gives a teacher for tables and figures."""
    if not (isinstance(label, str) and label.strip() and label.isprintable() and len(label) <= 200):
        raise InputError(f"a label is one line of 1 to 200 characters, not {label!r:.60}")
    return label.strip()


@contextmanager
def located(place: object, *others: type[Exception]) -> Iterator[None]:
    """Prefix `place` to the message of an InputError or of `others`, and raise an InputError."""
    caught: tuple[type[Exception], ...] = (InputError, *others)
    try:
        yield
    except caught as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Report a failure to write this file as an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
