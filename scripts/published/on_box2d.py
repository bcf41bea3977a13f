"""Play the last test of walkers on Box2D, and add the scores to results/on_box2d.csv.

python scripts/published/on_box2d.py runs/published/*/*_random_*
"""

import sys
from pathlib import Path

import pandas as pd

from teachbench.benchmarks.training.evaluation import Evaluator
from teachbench.benchmarks.training.run import seeds_of
from teachbench.benchmarks.training.stored import finished_student, read_config

STORED = Path("results/on_box2d.csv")


def score_on_box2d(folder):
    """Return None for a run that is no walker's."""
    config = read_config(folder)
    profile = config.make_profile()
    if "box2d" not in profile.engines:
        return None
    batch = profile.make_batch(1, None)
    student = finished_student(folder, config, batch)
    tester = Evaluator(profile, student, seeds_of(config)["evaluation"], smoke=False)
    return tester.summary(tester.test("box2d", batch))["score"]


def main():
    scores = pd.read_csv(STORED, index_col="run")["box2d"].to_dict() if STORED.exists() else {}
    for folder in map(Path, sys.argv[1:]):
        if folder.name not in scores:
            scores[folder.name] = score_on_box2d(folder)
    pd.Series(scores, name="box2d").dropna().sort_index().to_csv(STORED, index_label="run")


if __name__ == "__main__":
    main()
