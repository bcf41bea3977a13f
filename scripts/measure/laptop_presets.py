"""Try each teacher's two candidates for the preset `laptop`, on validation tasks."""

import argparse

import pandas as pd

import teachbench as tb
from teachbench.benchmarks.training.configure import configure

STEPS, SEED = 8_000_000, 100
_FLAT = {"temperature": 1.0, "replay_probability": 0.8}
_MNA = _FLAT | {"score": "mna"}
_FEW_EDITS = {"replay_probability": 0.9, "edit_probability": 0.25, "start": "random"}
_WIDE = {"candidates": 4096, "kept_share": 0.25}
_DESIGNERS = [{"entropy": 0.05}, {"entropy": 0.05, "flexible": True, "level_steps": 128}]
CANDIDATES = {
    "plr": [_FLAT, _MNA],
    "robust-plr": [_FLAT, _MNA],
    "accel": [_FLAT | _FEW_EDITS, _MNA | _FEW_EDITS],
    "sfl": [
        _WIDE | {"period": 2_000_000, "search_steps": 500_000},
        _WIDE | {"period": 1_000_000, "attempts": 2},
    ],
    "paired": _DESIGNERS,
    "repaired": [_FLAT | {"entropy": 0.05}, _MNA | {"entropy": 0.05}],
    "clutr": _DESIGNERS,
    "alp-gmm": [{}, {"fit_period": 500}],
    "covar-gmm": [{}, {"fit_period": 500}],
    "riac": [{}, {"capacity": 500}],
    "procurl": [{}, {"period": 100_000}],
    "ncc": [{}, {"capacity": 512, "batch": 256, "attempts": 2}],
    "balanced-filter": [{}, {"repeats": 64}],
    "traced": [_FLAT | _FEW_EDITS, _MNA | _FEW_EDITS],
}


def trial(teacher, settings, profile, out):
    defaults = configure(profile, teacher).teacher_settings  # The tier would bring the preset.
    given = {f"teacher.{key}": value for key, value in (defaults | settings).items()}
    given["profile.validation"] = True
    terms = {"profile_version": 1, "seed": SEED, "steps": STEPS, "evaluations": 1}
    run = tb.run(profile, teacher, **terms, settings=given, out=out)
    return run.scores["score"].item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teachers", nargs="*", default=list(CANDIDATES))
    parser.add_argument("--profiles", nargs="+", default=["maze-60", "obstacle-course"])
    parser.add_argument("--out", default="runs/laptop-presets")
    options = parser.parse_args()
    rows = [
        {"teacher": teacher, "settings": settings}
        | {profile: trial(teacher, settings, profile, options.out) for profile in options.profiles}
        for teacher in options.teachers
        for settings in CANDIDATES[teacher]
    ]
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
