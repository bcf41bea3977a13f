"""Hiding environment variables from a library that would read them unasked."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden_variables(pattern: str) -> Iterator[None]:
    """Unset, for a while, each environment variable whose whole name matches the pattern."""
    hidden = {name: os.environ.pop(name) for name in os.environ if re.fullmatch(pattern, name)}
    try:
        yield
    finally:
        os.environ.update(hidden)
