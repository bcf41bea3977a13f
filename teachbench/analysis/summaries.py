"""Summaries of a run's long tables, which are small enough to publish."""

from collections.abc import Collection

import numpy as np
import pandas as pd

DIAGNOSTIC_PERIODS, PERIODS = 20, 10
# Tasks kept for each period. A maze takes four times the bytes of a point.
_POINTS, _MAZES = 12, 6
_QUARTILES = {"q25": 0.25, "q50": 0.5, "q75": 0.75}


def diagnostics_by_period(table: pd.DataFrame, steps: int) -> pd.DataFrame:
    """Average diagnostics over each twentieth of the run, weighting shares by their steps."""
    periods = np.ceil(table["step"].to_numpy(float) / steps * DIAGNOSTIC_PERIODS) - 1
    means = table.replace([np.inf, -np.inf], np.nan).groupby(periods).mean()
    means["step"] = table["step"].groupby(periods).max()
    if "episode_steps" in table:
        shares, lengths = table.filter(regex=r"^(share|tag)\."), table["episode_steps"]
        means["episode_steps"] = lengths.groupby(periods).sum(min_count=1)
        sums = shares.mul(lengths, axis=0).groupby(periods).sum()
        means[shares.columns] = sums.div(means["episode_steps"], axis=0)
    return means


def tenths(episodes: pd.DataFrame, steps: int) -> np.ndarray:
    """Return the tenth of the run, from 0 to 9, in which each episode ended."""
    periods = (episodes["step"].to_numpy(float) / max(1, steps) * PERIODS).astype(int)
    return periods.clip(max=PERIODS - 1)


def _training(episodes: pd.DataFrame, steps: int) -> list[tuple[int, pd.DataFrame]]:
    """Split the training episodes by the tenth of the run in which they ended."""
    table = episodes[episodes["role"] == "train"]
    table = table.assign(weight=table.get("weight", 1))
    return list(table.groupby(tenths(table, steps)))


def curriculum(episodes: pd.DataFrame, steps: int) -> pd.DataFrame:
    """Summarise the training episodes of each tenth of the run, as `Results.curriculum` says."""
    names = episodes.filter(regex=r"^task\.").select_dtypes(["number", "bool"]).columns
    rows = []
    for period, own in _training(episodes, steps):
        row = {"period": period, "episodes": own["weight"].sum()}
        row |= {name: own[name].mean() for name in ("return", "length")}
        for name in names:
            known = own[name].notna()
            if name == "task.path_length" and "task.solvable" in own:
                known &= own["task.solvable"] > 0
            if known.any():
                values, lengths = own[name].to_numpy(float)[known], own["length"].to_numpy()[known]
                found = np.quantile(
                    values, [*_QUARTILES.values()], weights=lengths.clip(1), method="inverted_cdf"
                )
                row[name] = values.mean()
                row |= {f"{name}.{key}": x for key, x in zip(_QUARTILES, found, strict=True)}
        rows.append(row)
    return pd.DataFrame(rows, columns=None if rows else ["period"])


def task_sample(episodes: pd.DataFrame, steps: int) -> pd.DataFrame:
    """Draw equally many training episodes from each tenth of the run, and weight them."""
    count, rng = _MAZES if "task.grid" in episodes else _POINTS, np.random.default_rng(0)
    drawn = []
    for _, own in _training(episodes, steps):
        chosen = own.sample(min(count, len(own)), random_state=rng).sort_index()
        drawn.append(chosen.assign(weight=own["weight"].sum() / len(chosen)))
    sample = pd.concat(drawn, ignore_index=True) if drawn else episodes[:0]
    return sample.filter(regex=r"^(step|role|return|length|success|weight|task\..*)$")


def rounded(table: pd.DataFrame, exact: Collection[str] = ()) -> pd.DataFrame:
    """Round each column of floats to at most a hundredth of its range, so that it compresses."""
    columns = {}
    for name, column in table.select_dtypes("float").items():
        low, high = column.min(), column.max()
        if name not in exact and 0 < high - low < np.inf:
            digits = 2 - int(np.floor(np.log10(high - low)))
            columns[name] = column.round(digits)
    return table.assign(**columns)


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """Round floats to three significant digits, for numbers that span orders of magnitude."""
    return table.assign(**table.select_dtypes("float").map(lambda value: float(f"{value:.3g}")))
