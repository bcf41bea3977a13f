"""The tables of docs/controls.md."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
from pages import commands, markdown, mean_text, seeds_text
from scipy import optimize
from standings import profile_of, ranked
from sweeps import CONTROLS

import teachbench as tb
from teachbench.analysis import statistics
from teachbench.analysis.baselines import SUITES
from teachbench.analysis.differences import power_of_test
from teachbench.analysis.export import estimate_text, p_text
from teachbench.analysis.labels import count_text

_USUAL = {
    "student": "ppo",
    "budget": 6_000_000,
    "engine": "lanes",
    "student.n_envs": 64,
    "teacher.scale_returns": False,
}
_POWER, _LEVEL = 0.8, 0.05


@cache
def load(*folders):
    return tb.load(*(path for name in folders if (path := Path("results", name)).is_dir()))


def _scores(*folders):
    return load(*folders).scores


def runs_of(profile, teacher, **changes):
    """By seed: this teacher's runs at the laptop tier, but for these changes."""
    table = _scores("stumps", "controls", "findings")
    table = table[(table["profile"] == profile) & table["teacher"].str.endswith(teacher)]
    for column, value in (_USUAL | changes).items():
        if column in table:
            table = table[(table[column] == value) | table[column].isna()]
        elif column in changes:
            return table[:0]
    if table["label"].nunique() > 1:
        raise LookupError(f"{teacher} on {profile} is ambiguous: {set(table['label'])}")
    return table.sort_values("seed")


def _against(scores, rival):
    return {
        "Difference": f"{np.mean(scores) - np.mean(rival):+.1f}",
        "p": p_text(statistics.welch_test(scores, rival)),
    }


def positive():
    random = runs_of("mostly-unfeasible", "random")["score"].to_numpy()
    confined = runs_of("mostly-unfeasible", "Confined")["score"].to_numpy()
    rows = [{"Teacher": "Random, seeds 0 to 4", "Score": mean_text(random[:5])}]
    for name, scores in ("Confined, seeds 0 to 4", confined), ("Random, seeds 5 to 9", random[5:]):
        rows.append({"Teacher": name, "Score": mean_text(scores), **_against(scores, random[:5])})
    halves = [[0, *rest] for rest in combinations(range(1, len(random)), len(random) // 2 - 1)]
    alarms = sum(statistics.welch_test(random[h], np.delete(random, h)) < _LEVEL for h in halves)
    note = (
        f"\nOf the {len(halves)} ways to halve Random's seeds, {alarms} differ at p < {_LEVEL}.\n"
    )
    return markdown(rows) + note + commands(CONTROLS["positive"])


def budget():
    rows = [
        {
            "Teacher": f"`{teacher}`",
            "Steps": count_text(steps),
            "Score": mean_text(runs["score"]),
        }
        for teacher, steps in (("random", 6e6), ("random", 30e6), ("covar-gmm", 48e6))
        if len(runs := runs_of("baseline", teacher, budget=steps))
    ]
    return markdown(rows) + commands(CONTROLS["budget"])


def engine_gap():
    table = _scores(*SUITES, "controls").query("engine == 'lanes'")
    rows = []
    for name, runs in [*table.groupby("profile", sort=False), (None, table)]:
        gaps = runs["score"] - runs["training_engine_score"]
        rows.append(
            {
                "Profile": f"`{name}`" if name else f"All {len(runs):,} runs",
                "Box2D minus `lanes`": mean_text(gaps),
            }
        )
    return markdown(rows)


def engines():
    lanes, box2d = (
        runs_of("baseline", "random", budget=2_000_000, engine=engine)
        for engine in ("lanes", "box2d")
    )
    rows = [
        {
            "Trained on": f"`{runs['engine'].iloc[0]}`",
            "Score": mean_text(runs["score"]),
            **(_against(runs["score"], box2d["score"]) if runs is lanes and len(box2d) else {}),
        }
        for runs in (box2d, lanes)
        if len(runs)
    ]
    return markdown(rows) + commands(CONTROLS["engines"])


def signal():
    rows = []
    for results in map(ranked, ("stumps", "hard")):
        areas = results.signal(metric="auc")["signal"]
        for row, area in zip(results.signal().itertuples(), areas, strict=True):
            rows.append(
                {"Challenge": f"`{profile_of(row.challenge)}`", "Teachers": row.teachers}
                | {"Signal": f"{row.signal:.1f}", "Signal of the area": f"{area:.1f}"}
                | {"Deviation": f"{row.within:.1f}"}
                | {f"{n} seeds": f"{row.within * _detectable(n):.0f}" for n in (5, 10, 16)}
            )
    return markdown(rows)


def _detectable(seeds):
    """In standard deviations: what a test of two teachers with this many seeds usually finds."""
    return optimize.brentq(lambda x: power_of_test(x, seeds, paired=False) - _POWER, 0, 10)


def replication():
    cases = {
        "The defaults": {},
        "Scaled returns": {"teacher.scale_returns": True},
        "16 environments": {"student.n_envs": 16},
        "20M steps": {"budget": 20_000_000},
        "`sac`, 2M steps": {"student": "sac", "budget": 2_000_000, "student.n_envs": 32},
    }
    rows = []
    for name, changes in cases.items():
        random, taught = (
            runs_of("mostly-unfeasible", teacher, **changes).query("seed < 5")["score"]
            for teacher in ("random", "alp-gmm")
        )
        if len(random) and len(taught):
            rows.append(
                {
                    "Setting": name,
                    "Seeds": seeds_text(random, taught),
                    "Random": f"{random.mean():.1f}",
                    "ALP-GMM": f"{taught.mean():.1f}",
                    "Ratio": estimate_text(statistics.ratio(taught, random), 2),
                    "p": p_text(statistics.welch_test(taught, random)),
                }
            )
    return markdown(rows) + commands(CONTROLS["replication"])


TABLES = {
    table.__name__: table for table in (positive, budget, engine_gap, engines, signal, replication)
}
