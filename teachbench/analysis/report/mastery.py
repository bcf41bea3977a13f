"""The report's view of a challenge's test tasks, and of who mastered each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis.groups import by_group
from teachbench.analysis.report.plain import Data, numbers
from teachbench.analysis.samples import Sample
from teachbench.analysis.series import LEVEL_SHARES, by_point, mastered_share, plane_of
from teachbench.errors import require

_MOST_WORDS, _LONGEST_VALUE = 6, 120


def _words(name: str, value: Any) -> str:
    text = f"{value:.3g}" if isinstance(value, float) else str(value)[:_LONGEST_VALUE]
    return text if name == "item" else f"{name.replace('_', ' ')} {text}"


def task_texts(tasks: pd.DataFrame) -> list[str]:
    """Describe each task by the parameters that vary among these."""
    table = tasks.filter(regex=r"^task\.(?!(grid|index)$)")
    table = table.loc[:, table.nunique() > 1] if len(table) > 1 else table
    names = [name.removeprefix("task.") for name in table.columns[:_MOST_WORDS]]
    return [
        ", ".join(_words(*pair) for pair in zip(names, row[1:], strict=False) if pd.notna(pair[1]))
        for row in table.itertuples(name=None)
    ]


def _test_tasks(tasks: pd.DataFrame) -> Data:
    measures = tasks.filter(regex=r"^task\.").select_dtypes(["number", "bool"]).mean()
    means = {name.removeprefix("task."): mean for name, mean in measures.items()}
    return {
        "texts": task_texts(tasks),
        "groups": tasks["group"].fillna("other").tolist() if tasks["group"].notna().any() else None,
        "grids": tasks["task.grid"].map(str).tolist() if "task.grid" in tasks else None,
        "means": [[x, numbers(means[x] * (100 if x in LEVEL_SHARES else 1))] for x in means],
    }


def mastery(samples: Sequence[Sample]) -> tuple[Data, list[Data]]:
    """Return the test tasks, and what each of these samples mastered. All must have seeds."""
    finals = [run.final_evaluation for sample in samples for run in sample.counted]
    require(len({*map(len, finals)}) == 1, "These runs have different test sets")
    tests, shares = _test_tasks(finals[0]), np.array([*map(mastered_share, samples)])
    own: list[Data] = [{"tasks": numbers(row, 3), "groups": []} for row in shares]
    if (plane := plane_of(finals[0])) is not None:
        points, means = by_point(plane, shares)
        tests["plane"] = [[name.removeprefix("task."), numbers(points[name])] for name in points]
        for data, row in zip(own, means, strict=True):
            data["plane"] = numbers(row, 3)
    by_label = {sample.label: data for sample, data in zip(samples, own, strict=True)}
    for row in by_group({"": samples}).itertuples():
        estimate = numbers([row.mean, row.mean_low, row.mean_high])
        by_label[row.label]["groups"].append([str(row.group), *estimate])
    return tests, own
