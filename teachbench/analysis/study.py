"""What a tuning study found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from teachbench.analysis.results import Results, load
from teachbench.errors import require
from teachbench.storage.damage import Damaged


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `teachbench.tune` returns.

    Args:
        best: The best trial's tuned settings, as `sweep` takes them in `settings` or a variant.
        command: The sweep that reports them, on the test and with the usual seeds.
        trials: A row for each: `trial`, `value`, the tuned settings, and any `problem`.
        results: The runs of the trials that finished.
    """

    best: dict[str, Any]
    command: str
    trials: pd.DataFrame
    results: Results

    def __repr__(self) -> str:
        ranked = self.trials.sort_values("value", ascending=False, kind="stable")
        return f"{ranked.to_string(index=False, max_rows=30)}\nnext: {self.command}"


def trial_value(folders: Sequence[Path], metric: str) -> float:
    """The overall mean of these runs."""
    results = load(*folders)
    for run in results.unfinished.itertuples():
        raise Damaged(f"{run.reason}; delete that run's folder, and it is made again")
    means = results.overall(metric=metric)["mean"]
    require(means.notna().all(), f"{folders[0]} and its trial have no {metric}")
    return float(means.mean())
