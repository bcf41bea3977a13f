"""Test sets from users' tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.errors import InputError, located, require
from teachbench.pools import HeldOut
from teachbench.scales import Choice, scales_of, to_coordinate
from teachbench.settings import parse_count
from teachbench.storage.tables import read_table
from teachbench.storage.tables.columns import Columns, Record
from teachbench.tasks import Task

MOST_BYTES = 5_000_000
MOST_TASKS = 10_000
_TEACHMYAGENT = {"stump_height": "height", "obstacle_spacing": "spacing"}


def read_test_set(
    path: Path, names: tuple[str, ...], validation: Iterable[Task] = ()
) -> list[Task]:
    """Read a task per row. Beside the parameters there may be a `seed` and a `group` column."""
    columns = box_columns(names, optional=("seed", "group"))
    records = read_table(path, columns, MOST_BYTES, MOST_TASKS)
    has_seeds = any("seed" in record for record in records.values())
    tasks: list[Task] = []
    tuned_on = HeldOut(validation)
    for line, record in records.items():
        with located(f"{path}: line {line}"):
            require("seed" in record or not has_seeds, "its seed is empty")
            tasks.append(_task(record, names, len(tasks)))
            require(
                not tuned_on.has(tasks[-1], has_seeds),
                "it is one of the profile's validation tasks, which tuning sees; leave it out or, "
                "where another seed makes another task, add a seed column with unused seeds",
            )
    return tasks


def box_columns(names: Sequence[str], optional: tuple[str, ...]) -> Columns:
    aliases = {alias: name for alias, name in _TEACHMYAGENT.items() if name in names}
    choices = {
        name: scale
        for name, scale in scales_of(names).items()
        if isinstance(scale, Choice) and not {*map(type, scale.options)} <= {int, float}
    }
    return Columns(parameters=tuple(names), choices=choices, optional=optional, aliases=aliases)


def filled(record: Record, name: str) -> Any:
    if name not in record:
        raise InputError(f"its {name} is empty")
    return record[name]


def point_in(record: Record, names: Sequence[str]) -> np.ndarray:
    """Convert a row's real values to a point of the box."""
    return np.array([to_coordinate(names, name, filled(record, name)) for name in names])


def _task(record: Record, names: tuple[str, ...], place: int) -> Task:
    params = point_in(record, names)
    seed = parse_count(record.get("seed", place), "seed")
    require(0 <= seed < 2**63, f"seed must be from 0 to 2^63, not {seed}")
    group = "" if "group" in names else record.get("group", "")
    require(not group.startswith(tuple("=+-@")), "a group must not start as a formula does")
    return Task(params, seed, group or None, names)
