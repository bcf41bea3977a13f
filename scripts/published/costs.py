"""The CPU time of the published runs."""

import pandas as pd
from pages import commands, markdown
from sweeps import TIMING

from teachbench.analysis.baselines import published_runs
from teachbench.analysis.labels import count_text
from teachbench.storage import store


def _times(*folders):
    runs = [run for folder in folders for run in published_runs(folder)]
    return pd.DataFrame(
        {
            **{key: run.settings[key] for key in ("profile", "teacher", "student", "budget")},
            "processor": run.versions["processor"].replace("(R)", ""),
            "arithmetic": run.stored(store.RUN).get("arithmetic", 0),
            "release": run.versions["teachbench"],
            "seconds": run.result["cpu_seconds"],
        }
        for run in runs
    )


def run_times():
    times = _times("timing", "hard", "references").query("teacher == 'random' and arithmetic > 0")
    rows = [
        {"Profile": f"`{profile}`", "Steps": count_text(runs["budget"].iloc[0])}
        | {
            ", ".join(made_by): f"{seconds.median():.0f} s ({len(seconds)})"
            for made_by, seconds in runs.groupby(["processor", "release"])["seconds"]
        }
        for profile, runs in times.groupby("profile")
    ]
    return markdown(rows) + commands(TIMING["timing"])


TABLES = {"run_times": run_times}
