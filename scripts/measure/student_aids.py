"""Compare the student with and without each aid on maze-keys, under Random, on validation tasks."""

import argparse
import json
from pathlib import Path

import numpy as np

from teachbench.analysis import statistics
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store

SEEDS = range(100, 105)
AIDS = {
    "none": {},
    "imitate": {"student.imitate": "solver"},
    "subgoals": {"student.subgoals": "solver"},
}


def result(aid, seed, steps, out):
    """Of a run that is made now, unless it is there already."""
    settings = AIDS[aid] | {"profile.validation": True}
    config = configure("maze-keys", "random", seed=seed, steps=steps, settings=settings)
    path = out / config.name / store.RESULT
    if not path.is_file():
        Run(config).execute(out)
    return json.loads(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5_000_000)
    parser.add_argument("--out", type=Path, default=Path("runs/student-aids"))
    options = parser.parse_args()
    results = {aid: [] for aid in AIDS}
    for seed in SEEDS:
        for aid, done in results.items():
            done.append(result(aid, seed, options.steps, options.out))
    scores = {aid: [each["score"] for each in done] for aid, done in results.items()}
    for aid, done in results.items():
        mean, low, high = statistics.mean(scores[aid])
        p = statistics.welch_test(scores[aid], scores["none"])
        curve = np.mean([[point["score"] for point in each["curve"]] for each in done], axis=0)
        seconds = np.median([each["cpu_seconds"] for each in done])
        print(f"{aid}: {mean:.1f} [{low:.1f}, {high:.1f}], p = {p:.2g}, {seconds:.0f} CPU-seconds")
        print("  by seed:", *np.round(scores[aid], 1))
        print("  by test:", *curve.round(1))


if __name__ == "__main__":
    main()
