"""The tables of docs/long.md: the papers' tests, with DCD's figures beside ours."""

from functools import partial
from pathlib import Path

import pandas as pd
from pages import markdown, mean_text

import teachbench as tb

PACK = Path("results/long")
SCORES = PACK / "papers.csv"
"""Give papers.py this as --out. It needs the runs' folders, since a pack keeps few policies."""
_WALKER_TESTS = ("Standard", "Hardcore", "Stairs", "PitGap", "Stump", "Roughness")
# Means over the result files of DCD's repository, at 20,000 updates.
_DCD = {
    "maze-60-long": {
        name: {"Solved": solved}
        for name, solved in {"Random": 62, "Robust PLR": 71, "ACCEL": 88}.items()
    },
    "hardcore-long": {
        name: dict(zip(_WALKER_TESTS, returns, strict=True))
        for name, returns in {
            "Random": (267, 14, 19, 12, -10, 52),
            "Robust PLR": (305, 85, 51, 43, 7, 130),
            "ACCEL": (318, 211, 92, 112, 166, 253),
        }.items()
    },
}


def _ours(profile):
    if not SCORES.exists():
        return []
    runs = tb.load(PACK).scores.query("profile == @profile").set_index("run")
    tests = pd.read_csv(SCORES, index_col="run").loc[runs.index].dropna(axis=1)
    if profile == "maze-60-long":
        tests = tests.mean(axis=1).to_frame("Solved")
    return [
        {"Teacher": f"`{label}`"} | {test: mean_text(own[test]) for test in own}
        for label, own in tests.groupby(runs["label"])
    ]


def beside_dcd(profile):
    theirs = [{"Teacher": f"DCD's {name}"} | row for name, row in _DCD[profile].items()]
    return markdown(theirs + _ours(profile))


TABLES = {profile: partial(beside_dcd, profile) for profile in _DCD}
