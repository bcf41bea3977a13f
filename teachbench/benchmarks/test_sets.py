"""Test sets from CSV files."""

from collections.abc import Sequence
from pathlib import Path

from teachbench.tasks import Task


def read_test_set(path: Path, names: Sequence[str]) -> list[Task]:
    raise NotImplementedError
