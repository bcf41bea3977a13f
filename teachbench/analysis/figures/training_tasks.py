"""The tasks that students trained on."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from teachbench.analysis.figures.canvas import NothingToDraw
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample
from teachbench.errors import match_name, require
from teachbench.scales import Choice, Integer, LogUniform, Scale, described_scale, label

_MOST_EPISODES = 10_000
_MOST_LEVELS = 24
_LONGEST_TICK = 12


class Axis(NamedTuple):
    """A task parameter as it is drawn: from `low` to `high`, in the coordinates of its box."""

    low: float
    high: float
    scale: Scale | None = None

    @property
    def levels(self) -> int | None:
        """How many whole numbers or options it has, if they are few enough for a cell each."""
        count = round(self.high - self.low)
        return count if isinstance(self.scale, Integer | Choice) and count <= _MOST_LEVELS else None

    @property
    def ticks(self) -> list[str | float]:
        """Real values: those of its two ends, or every option."""
        if isinstance(self.scale, Choice):
            return [label(option)[:_LONGEST_TICK] for option in self.scale.options]
        if isinstance(self.scale, Integer):
            return [str(self.scale.low), str(self.scale.high)]
        return [self.scale.low, self.scale.high] if self.scale else [self.low, self.high]

    def title(self, name: str) -> str:
        return f"{name} (log)" if isinstance(self.scale, LogUniform) else name


Ranges = dict[str, Axis]


def scales_in(run: StoredRun) -> dict[str, Scale]:
    described = (run.space.get("within") or run.space).get("scales", {})
    return {name: described_scale(each) for name, each in described.items()}


def in_coordinates(table: pd.DataFrame, run: StoredRun) -> pd.DataFrame:
    """Convert a table's task columns from real values to coordinates of the box."""
    for name, scale in scales_in(run).items():
        if (key := f"task.{name}") in table:
            places = {value: scale._coordinate(value) for value in table[key].unique()}
            table = table.assign(**{key: table[key].map(places).astype(float)})
    return table


@lru_cache(maxsize=256)  # Several figures in a row read the same runs.
def training_tasks(run: StoredRun) -> pd.DataFrame:
    """Task columns of training episodes, their "weight", and "time", the share of the run gone."""
    episodes = run.episodes()
    episodes = episodes[episodes["role"] == "train"]
    if len(episodes) > _MOST_EPISODES:
        episodes = episodes.sample(_MOST_EPISODES, random_state=0).sort_index()
    time = episodes["step"].to_numpy(float) / max(1, run.result["steps"])
    # A pack has equally many from each period, however many ended in it.
    weight = episodes["weight"] / episodes["weight"].mean() if "weight" in episodes else 1.0
    return in_coordinates(episodes.filter(regex=r"^task\."), run).assign(time=time, weight=weight)


def training_tasks_by_sample(samples: Sequence[Sample]) -> list[pd.DataFrame]:
    """A table for each sample, with all of its seeds."""
    tables = []
    for sample in samples:
        found = [table for table in map(training_tasks, sample.counted) if len(table)]
        tables.append(
            pd.concat(found) if found else pd.DataFrame(columns=["time", "weight"], dtype=float)
        )
    if all(table.empty for table in tables):
        raise NothingToDraw("no training episode has ended")
    return tables


def parameter(table: pd.DataFrame, name: str) -> np.ndarray:
    """Return a task parameter's column as numbers, or NaN if the table lacks it."""
    if f"task.{name}" not in table:
        return np.full(len(table), np.nan)
    return pd.to_numeric(table[f"task.{name}"], errors="coerce").to_numpy(float)


def parameter_ranges(
    samples: Sequence[Sample], tables: Sequence[pd.DataFrame], chosen: Sequence[str] | None
) -> Ranges:
    """The box's own bounds, or where there is no box, the range of each numeric parameter."""
    spaces = [sample.runs[0].space for sample in samples]
    if all(space.get("kind") == "box" for space in spaces):
        bounds = zip(spaces[0]["low"], spaces[0]["high"], strict=True)
        ranges = dict(zip(spaces[0]["names"], bounds, strict=True))
    else:
        numbers = pd.concat(tables).drop(columns=["time", "weight"]).select_dtypes("number")
        ranges = {key[5:]: (column.min(), column.max()) for key, column in numbers.items()}
    scales = scales_in(samples[0].runs[0])
    ranges |= {name: scale._bounds() for name, scale in scales.items()}
    axes = {name: Axis(low, high, scales.get(name)) for name, (low, high) in ranges.items()}
    axes = {name: axis for name, axis in axes.items() if axis.low < axis.high}
    if not axes:
        raise NothingToDraw("these tasks have no numeric parameter that varies")
    if chosen is None:
        return axes
    names = [chosen] if isinstance(chosen, str) else chosen
    names = [match_name("task parameter", name, axes) for name in names]
    require(names, "dimensions must name at least one task parameter")
    return {name: axes[name] for name in names}
