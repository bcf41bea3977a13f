"""The tasks that students trained on."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from teachbench.analysis.figures.canvas import NothingToDraw
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample
from teachbench.errors import match_name, require

Ranges = dict[str, tuple[float, float]]
_MOST_EPISODES = 10_000


@lru_cache(maxsize=256)  # Several figures in a row read the same runs.
def run_visits(run: StoredRun) -> pd.DataFrame:
    """Task columns of training episodes, and "time", the share of the run gone when each ended."""
    episodes = run.episodes()
    episodes = episodes[episodes["role"] == "train"]
    if len(episodes) > _MOST_EPISODES:
        episodes = episodes.sample(_MOST_EPISODES, random_state=0).sort_index()
    time = episodes["step"].to_numpy(float) / max(1, run.result["steps"])
    return episodes.filter(regex=r"^task\.").assign(time=time)


def visits_of(samples: Sequence[Sample]) -> list[pd.DataFrame]:
    """A table for each sample, with all of its seeds."""
    tables = []
    for sample in samples:
        found = [table for table in map(run_visits, sample.counted) if len(table)]
        tables.append(pd.concat(found) if found else pd.DataFrame({"time": np.empty(0)}))
    if all(table.empty for table in tables):
        raise NothingToDraw("no training episode has ended")
    return tables


def parameter(table: pd.DataFrame, name: str) -> np.ndarray:
    """NaN where a table lacks it, as a maze's generator settings may be lacking."""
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
        numbers = pd.concat(tables).drop(columns="time").select_dtypes("number")
        ranges = {key[5:]: (column.min(), column.max()) for key, column in numbers.items()}
    ranges = {name: (low, high) for name, (low, high) in ranges.items() if low < high}
    if not ranges:
        raise NothingToDraw("these tasks have no numeric parameter that varies")
    if chosen is None:
        return ranges
    names = [chosen] if isinstance(chosen, str) else chosen
    names = [match_name("task parameter", name, ranges) for name in names]
    require(names, "dimensions must name at least one task parameter")
    return {name: ranges[name] for name in names}
