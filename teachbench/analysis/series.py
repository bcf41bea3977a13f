"""The numbers behind the curves and maps, which the figures and the report share."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from teachbench.analysis import statistics
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample
from teachbench.analysis.summaries import DIAGNOSTIC_PERIODS, PERIODS, diagnostics_by_period

OUTCOMES = {
    "share.mastered": ("mastered", "#0072b2"),
    "share.partial": ("partly solved", "#9ecae1"),
    "share.failed": ("failed", "#e69f00"),
    "share.probe": ("scouting", "#8a94a0"),
    "share.rival": ("a second student", "#d5dae0"),
}
"""The title and colour of each share of steps."""
LEVEL_SHARES = ("solvable", "needs_key")
"""A maze's measures that are 0 or 1, whose means are given in percent."""


class Curve(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def over_seeds(cls, x: np.ndarray, values: np.ndarray) -> Curve:
        """`values` has a row for each seed, with NaN where that seed has no value."""
        estimates = [statistics.mean(column[~np.isnan(column)]) for column in values.T]
        mean, low, high = np.reshape(estimates, (-1, 3)).T
        return cls(x, mean, np.fmin(low, mean), np.fmax(high, mean))


def learning_curve(sample: Sample, count: str = "steps") -> Curve:
    """Return the sample's metric at each test, against "steps" or "trained_steps"."""
    name = sample.metric.name
    points = sample.by_seed(lambda run: [(at[count], at[name]) for at in run.curve])
    points = points if sample.seeds else np.empty((1, 0, 2))
    return Curve.over_seeds(points[..., 0].mean(axis=0), points[..., 1])


def mastered_share(sample: Sample) -> np.ndarray:
    """Return the percentage of the sample's seeds that mastered each test task."""
    return 100 * sample.by_seed(lambda run: run.final_evaluation["mastered"].to_numpy()).mean(0)


def plane_of(tasks: pd.DataFrame) -> pd.DataFrame | None:
    """Return the test tasks' parameters, if just two vary and both are numbers."""
    parameters = tasks.filter(regex=r"^task\.")
    varying = parameters.loc[:, parameters.nunique() > 1]
    return varying if varying.shape[1] == 2 == varying.select_dtypes("number").shape[1] else None


def by_point(plane: pd.DataFrame, shares: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Average shares of shape (samples, tasks) over the layouts of each point of the plane."""
    points = plane.groupby(list(plane), sort=False, dropna=False).ngroup().to_numpy()
    return plane.drop_duplicates(), pd.DataFrame(shares.T).groupby(points).mean().to_numpy().T


def task_means(curriculum: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Return the means in a run's `curriculum`, in an array of shape (tenths, names)."""
    table, columns = curriculum.set_index("period"), [f"task.{name}" for name in names]
    means = table.reindex(index=range(PERIODS), columns=columns).to_numpy(float)
    return means * [100 if name in LEVEL_SHARES else 1 for name in names]


@lru_cache(maxsize=256)
def _diagnostics(run: StoredRun) -> pd.DataFrame:
    means = diagnostics_by_period(run.diagnostics(), run.result["steps"])
    return means.drop(columns="step").reindex(range(DIAGNOSTIC_PERIODS))


def logged_names(samples: Sequence[Sample], *prefixes: str) -> list[str]:
    found = dict.fromkeys(x for each in samples for run in each.counted for x in _diagnostics(run))
    return [name for prefix in prefixes for name in found if name.startswith(prefix)]


def logged_values(sample: Sample, names: Sequence[str]) -> np.ndarray:
    """Return the diagnostics in an array of shape (seeds, twentieths, names)."""
    return sample.by_seed(lambda run: _diagnostics(run).reindex(columns=names).to_numpy(float))


def step_shares(sample: Sample, kinds: Sequence[str]) -> np.ndarray:
    """Return the mean shares of steps, of shape (twentieths, kinds). NaN: no episode ended."""
    values = logged_values(sample, ["episode_steps", *kinds])
    seeds = (~np.isnan(values[..., :1])).sum(axis=0)
    return np.nansum(values[..., 1:], axis=0) / np.where(seeds, seeds, np.nan)
