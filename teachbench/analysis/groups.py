"""Scores by group of test tasks, such as each family of mazes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import clustered
from teachbench.analysis.captions import caption, with_caption
from teachbench.analysis.samples import Challenges, Sample
from teachbench.analysis.tables import estimate_columns

_COLUMNS = ("challenge", "group", "label", "teacher", "seeds", "tasks")


def group_scores(sample: Sample) -> pd.DataFrame:
    """Return the share of each group's tasks that was mastered, with a row for each seed.

    `attrs["tasks"]` counts each group's tasks in one run's test.
    """
    seeds = []
    sizes: dict[str, int] = {}
    for runs in sample.seeds:
        shares = []
        for tasks in (run.final_evaluation for run in runs):
            if tasks["group"].notna().any():
                groups = tasks["mastered"].groupby(tasks["group"].fillna("other"), sort=False)
                shares.append(groups.mean())
                sizes |= groups.size().to_dict()
        if not shares:  # The other seeds have the same test, and need not be read.
            break
        seeds.append(pd.DataFrame(shares).mean())
    table = pd.DataFrame(seeds)
    table.attrs["tasks"] = sizes
    return table


def _rows(challenge: str, sample: Sample) -> Iterator[dict[str, Any]]:
    scores = group_scores(sample)
    for group, tasks in scores.attrs["tasks"].items():
        shares = scores[group].dropna().to_numpy()[:, None]
        estimate = 100 * clustered.share(shares, min(tasks, clustered.TRIALS))
        values = challenge, group, sample.label, sample.teacher, len(shares), tasks
        yield dict(zip(_COLUMNS, values, strict=True)) | estimate_columns("mean", estimate)


def by_group(challenges: Challenges) -> pd.DataFrame:
    """Tabulate each teacher on each group. A challenge whose tasks have no groups has no rows."""
    rows: list[dict[str, Any]] = []
    shown = {}
    for name, samples in challenges.items():
        for sample in (each for each in samples if each.seeds):
            if not (own := [*_rows(name, sample)]):
                break
            rows += own
            shown[name] = samples
    table = pd.DataFrame(rows, columns=[*_COLUMNS, *estimate_columns("mean", np.zeros(3))])
    return with_caption(table, shown, f"% of each group's test tasks mastered. {caption(shown)}")
