"""Test sets from users' tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from teachbench.errors import InputError, located, require
from teachbench.settings import parse_count
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import Columns, Record
from teachbench.tasks import Task

MOST_BYTES = 5_000_000
MOST_TASKS = 10_000
_TEACHMYAGENT = {"stump_height": "height", "obstacle_spacing": "spacing"}


def read_test_set(path: Path, names: Sequence[str]) -> list[Task]:
    """A task per row. Beside the parameters there may be a `seed` and a `group` column."""
    columns = box_columns(names, optional=("seed", "group"))
    records = read_table(path, columns, MOST_BYTES, MOST_TASKS)
    has_seeds = any("seed" in record for record in records.values())
    tasks: list[Task] = []
    for line, record in records.items():
        with located(f"{path}: line {line}"):
            require("seed" in record or not has_seeds, "its seed is empty")
            tasks.append(_task(record, columns.parameters, len(tasks)))
    return tasks


def box_columns(names: Sequence[str], optional: tuple[str, ...]) -> Columns:
    aliases = {alias: name for alias, name in _TEACHMYAGENT.items() if name in names}
    return Columns(parameters=tuple(names), optional=optional, aliases=aliases)


def numbers_in(record: Record, names: Sequence[str]) -> list[float]:
    try:
        return [record[name] for name in names]
    except KeyError as error:
        raise InputError(f"{error.args[0]} must be a finite number, and is empty") from None


def _task(record: Record, names: tuple[str, ...], place: int) -> Task:
    params = numbers_in(record, names)
    seed = parse_count(record.get("seed", place), "seed")
    require(0 <= seed < 2**63, f"seed must be from 0 to 2^63, not {seed}")
    group = record.get("group", "")
    require(not group.startswith(tuple("=+-@")), "a group must not start as a formula does")
    return Task(np.array(params), seed, group or None, names)
