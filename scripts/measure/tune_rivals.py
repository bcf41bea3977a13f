"""Tune the leading teachers with equal budgets, and try each best setting again on fresh seeds."""

import argparse
from pathlib import Path

import teachbench as tb

PROFILES = ["mostly-unfeasible", "maze-keys"]
TERMS = {"steps": 2_000_000, "evaluations": 1}
TRIALS, SEARCH_SEEDS, FRESH_SEEDS = 12, [100], [101, 102]

_REPLAY = {
    "temperature": "0.2:3:log",
    "replay_probability": "0.5:0.97",
    "capacity": "128:2048:log",
    "staleness": "0.1:0.7",
}
_EDITS = _REPLAY | {"edit_probability": "0.05:1:log"}
_MIXTURE = {"fit_period": "50:1000:log", "uniform_share": "0.02:0.5:log", "max_components": "3:15"}
SPACES = {
    "traced": _EDITS | {"alpha": "0.3:5:log"},
    "covar-gmm": _MIXTURE,
    "alp-gmm": _MIXTURE,
    "plr": _REPLAY,
    "robust-plr": _REPLAY,
    "accel": _EDITS,
    "procurl": {"beta": "5:100:log", "period": "20000:400000:log", "pool_size": "250:4000:log"},
    "riac": {"capacity": "40:1000:log", "min_side": "0.03:0.3:log"},
    "dump": {"temperature": "0.01:1:log", "arms": "4:64:log", "window": "30:1000:log"},
    "eva": {"plays": "2:8", "variants": "2:8", "fresh_share": "0.05:0.6", "size": "32:512:log"},
}
# What each search starts from and has to beat: the settings that release 0.2.0 ranked it with.
_FLAT = {"score": "mna-or-pvl", "temperature": 1.0, "replay_probability": 0.8}
_FLAT |= {"capacity": 512, "staleness": 0.3}
_FEW_EDITS = _FLAT | {"replay_probability": 0.9, "edit_probability": 0.25, "start": "random"}
BEFORE = {
    "traced": _FEW_EDITS | {"alpha": 1.0},
    "covar-gmm": {"fit_period": 150, "uniform_share": 0.1, "max_components": 14},
    "alp-gmm": {"fit_period": 150, "uniform_share": 0.05, "max_components": 9},
    "plr": _FLAT,
    "robust-plr": _FLAT,
    "accel": _FEW_EDITS,
    "procurl": {"beta": None, "period": None, "pool_size": None},
    "riac": {"capacity": 150, "min_side": 0.1},
    "dump": {"temperature": 0.1, "arms": 16, "window": 300},
    "eva": {"plays": 6, "variants": 4, "fresh_share": 0.2, "size": 128},
}


def keyed(settings):
    return {f"teacher.{name}": value for name, value in settings.items()}


def tune(teacher, out, workers):
    before, space = keyed(BEFORE[teacher]), keyed(SPACES[teacher])
    fixed = {key: value for key, value in before.items() if key not in space}
    terms = TERMS | {"workers": workers}
    search = {"trials": TRIALS, "seeds": SEARCH_SEEDS, "settings": fixed}
    best = tb.tune(PROFILES, teacher, space, out=out / "search" / teacher, **search, **terms).best
    for name, settings in ("before", before), ("tuned", fixed | best):
        runs = tb.sweep(
            profiles=PROFILES,
            teachers=[teacher],
            seeds=FRESH_SEEDS,
            validation=True,
            settings=settings,
            out=out / name / teacher,
            **terms,
        )
        scores = runs.scores.groupby("profile")["score"].mean().round(1).to_dict()
        print(f"{teacher}, {name}: {scores} {settings}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teachers", nargs="*", default=list(SPACES))
    parser.add_argument("--out", type=Path, default="runs/tuning")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for teacher in arguments.teachers:
        tune(teacher, arguments.out, arguments.workers)


if __name__ == "__main__":
    main()
