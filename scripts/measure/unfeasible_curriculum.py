"""Where teachers send the student on mostly-unfeasible, and what ALP-GMM sees there.

    python scripts/measure/unfeasible_curriculum.py runs/stumps runs/controls

It needs the runs' episodes, which results/ does not keep. Only the last two thirds of each count.
"""

import sys

import numpy as np
import pandas as pd

import teachbench as tb
from teachbench.teachers.alp_gmm import ProgressHistory

HEIGHTS = [0, 1, 2, 3, 9]


def episodes_of(results, run):
    episodes = results.episodes(run)
    if episodes.empty:
        return None
    tasks, returns = episodes[["task.height", "task.spacing"]].to_numpy(), episodes["return"]
    history, parts = ProgressHistory(2), np.array_split(np.arange(len(tasks)), len(tasks) // 150)
    progress = np.concatenate([history.measure(tasks[i], returns.to_numpy()[i]) for i in parts])
    return episodes.assign(progress=progress).query("step > step.max() / 3")


def main(*folders):
    results = tb.load(*folders).filter(profile="mostly-unfeasible", teacher=["random", "alp-gmm"])
    for names, runs in results.scores.groupby(["challenge", "label"]):
        table = pd.concat([pd.DataFrame(), *(episodes_of(results, run) for run in runs["run"])])
        if table.empty:
            continue
        bands = table.groupby(pd.cut(table["task.height"], HEIGHTS, include_lowest=True))
        summary = {
            "% of episodes": 100 * bands.size() / len(table),
            "% of steps": 100 * bands["length"].sum() / table["length"].sum(),
            "mean ALP": bands["progress"].mean(),
            "% timed out": 100 * bands["length"].apply(lambda lengths: (lengths >= 2000).mean()),
        }
        print(*names, f"({len(table) // len(runs):,} episodes a run)")
        print(pd.DataFrame(summary).T.round().to_string(), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
