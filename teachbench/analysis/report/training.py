"""The report's view of one teacher's training: the tasks that it chose, and how they went."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from teachbench.analysis import series, summaries
from teachbench.analysis.report.mastery import task_texts
from teachbench.analysis.report.plain import Data, curve_data, missing, numbers
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample
from teachbench.analysis.series import Curve
from teachbench.storage import store

_MOST_SEEDS = 5  # Reading a run's episodes takes far longer than reading its scores.
_MOST_POINTS, _MOST_MAZES, _FEWEST_TASKS = 150, 12, 3
_MOST_PARAMETERS, _MOST_LOGGED, _MOST_TAGS, _EXAMPLES = 12, 12, 8, 4
_BYTES_PER_NUMBER = 6


def lack_text(run: StoredRun, what: str) -> str:
    """Say why a finished run has no such table or file."""
    if "evaluated_from" in run.stored(store.RUN):
        return f"These runs were made by `teachbench evaluate`, so their {what} are the originals'"
    if not run.packed:
        return f"The folders of these runs hold no {what}"
    if run.is_published and not (run.has_diagnostics or run.has_episodes):
        release = run.versions.get("teachbench", "unknown")
        return f"These runs of release {release} were published with scores only, without {what}"
    return f"These runs were packed without their {what}"


def _keeping(sample: Sample, has: Callable[[StoredRun], bool]) -> Sample:
    seeds = [seed for seed in sample.seeds if all(map(has, seed))]
    return replace(sample, seeds=seeds[:_MOST_SEEDS])


def _is_fixed(run: StoredRun, name: str) -> bool:
    """Whether the run's box gives this parameter only one value."""
    ends = zip(*(run.space.get(key, ()) for key in ("names", "low", "high")), strict=False)
    return any(each == name and low == high for each, low, high in ends)


def _axis(run: StoredRun, name: str, column: pd.Series) -> Data:
    """Describe a parameter. A box gives its range, so that every teacher's picture has the same."""
    space = run.space.get("within") or run.space
    scale = space.get("scales", {}).get(name)
    if column.dtype.kind not in "iufb" or (scale and scale["kind"] == "choice"):
        return {"name": name, "type": "category"}
    if scale:
        kind = "linear" if scale["kind"] == "integer" else "log"
        return {"name": name, "type": kind, "range": numbers([scale["low"], scale["high"]])}
    if name not in space.get("names", ()):
        return {"name": name, "type": "linear"}
    place = space["names"].index(name)
    ends = space["low"][place], space["high"][place]
    return {"name": name, "type": "linear", "range": numbers(ends)}


def _drawn_tasks(runs: Sequence[StoredRun], episodes: Sequence[pd.DataFrame], room: int) -> Data:
    """Draw tasks at random from each tenth of training, as many as fit into `room` bytes."""
    tasks = pd.concat(episodes, ignore_index=True)
    steps = (run.result["steps"] for run in runs)
    periods = np.concatenate([*map(summaries.tenths, episodes, steps, strict=True)])
    names = [x for x in tasks if x.startswith("task.") and not _is_fixed(runs[0], x[5:])]
    if is_maze := "task.grid" in names:
        size, most, names = len(str(tasks["task.grid"].iloc[0])), _MOST_MAZES, []
    else:
        names = [name for name in names if name not in ("task.item", "task.index")] or [
            name for name in names if name == "task.index"
        ]
        names = names[:_MOST_PARAMETERS]
        size, most = _BYTES_PER_NUMBER * (1 + len(names)), _MOST_POINTS
    count = int(np.clip(room // (size * summaries.PERIODS), _FEWEST_TASKS, most))
    order = np.random.default_rng(0).permutation(len(tasks))
    chosen = [order[periods[order] == period][:count] for period in range(summaries.PERIODS)]
    tasks = tasks.iloc[np.concatenate(chosen)]
    mastered = runs[0].mastered(tasks)
    data: Data = {"counts": [*map(len, chosen)], "mastered": mastered.astype(int).tolist()}
    data["axes"] = [_axis(runs[0], name.removeprefix("task."), tasks[name]) for name in names]
    for axis, name in zip(data["axes"], names, strict=True):
        is_text = axis["type"] == "category"
        axis["values"] = [*map(str, tasks[name])] if is_text else numbers(tasks[name], 3)
    if is_maze:
        data["grids"] = [*map(str, tasks["task.grid"])]
    elif "task.item" in tasks:
        texts, starts = task_texts(tasks), np.cumsum([0, *data["counts"]])
        data["examples"] = [texts[a:b][:_EXAMPLES] for a, b in pairwise(starts)]
    return data


def _trends(sample: Sample, tables: dict[StoredRun, pd.DataFrame]) -> list[Data]:
    """Follow the mean of each of the tasks' numbers through the run."""
    found = dict.fromkeys(name for table in tables.values() for name in table)
    names = [name[5:] for name in found if f"{name}.q50" in found and name != "task.index"]
    names = [name for name in names if not _is_fixed(sample.runs[0], name)][:_MOST_PARAMETERS]
    values = sample.by_seed(lambda run: series.task_means(tables[run], names))
    middles = 100 * (np.arange(summaries.PERIODS) + 0.5) / summaries.PERIODS
    trends = []
    for place, name in enumerate(names):
        curve = Curve.over_seeds(middles, values[..., place])
        mean = numbers(pd.Series(curve.mean).mean())
        trends.append(
            {"name": name, "whole": mean} | curve_data(curve, name in series.LEVEL_SHARES)
        )
    return trends


def curriculum(sample: Sample, room: int) -> Data:
    kept = _keeping(sample, lambda run: run.has_episodes)
    if not kept.seeds:
        return missing(lack_text(sample.counted[0], "training tasks"))
    tables, episodes = {}, {}
    for run in kept.counted:
        table = run.episodes()
        own = run.curriculum() if run.packed else summaries.curriculum(table, run.result["steps"])
        tables[run] = own
        if len(table := table[table["role"] == "train"]):
            episodes[run] = table
    if not episodes:
        return missing("No training episode ended in these runs")
    drawn = _drawn_tasks([*episodes], [*episodes.values()], room)
    return drawn | {"seeds": len(kept.seeds), "trends": _trends(kept, tables)}


def _shares(sample: Sample, kinds: dict[str, tuple[str, str | None]]) -> list[Data]:
    shares = 100 * series.step_shares(sample, [*kinds])
    wholes = pd.DataFrame(shares).mean()
    return [
        {"name": title, "colour": colour, "values": numbers(column, 3), "whole": numbers(whole)}
        for (title, colour), column, whole in zip(kinds.values(), shares.T, wholes, strict=True)
        if whole > 0
    ]


def diagnostics(sample: Sample) -> Data:
    kept = _keeping(sample, lambda run: run.has_diagnostics)
    if not kept.seeds:
        return missing(lack_text(sample.counted[0], "diagnostics"))
    tags = series.logged_names([kept], "tag.")[:_MOST_TAGS]
    names = [
        name
        for prefix in ("student.", "teacher.")
        for name in series.logged_names([kept], prefix)[:_MOST_LOGGED]
    ]
    values, count = series.logged_values(kept, names), summaries.DIAGNOSTIC_PERIODS
    middles = 100 * (np.arange(count) + 0.5) / count
    return {
        "seeds": len(kept.seeds),
        "x": numbers(middles),
        "outcomes": _shares(kept, {**series.OUTCOMES}),
        "tags": _shares(kept, {tag: (tag.removeprefix("tag."), None) for tag in tags}),
        "logged": [
            {"name": name} | curve_data(Curve.over_seeds(middles, values[..., place]), False)
            for place, name in enumerate(names)
        ],
    }
