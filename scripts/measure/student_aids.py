"""Compare the student with and without each aid on maze-keys, under Random, on validation tasks."""

import argparse
import json
from pathlib import Path

import numpy as np

from teachbench.analysis import statistics
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store

FIRST_SEED = 100
AIDS = {
    "none": {},
    "imitate": {"student.imitate": "solver"},
    "subgoals": {"student.subgoals": "solver"},
}


def result(aid, seed, steps, out):
    """Of a run that is made now, unless it is there already."""
    settings = AIDS[aid] | {"profile.validation": True}
    config = configure(
        "maze-keys", "random", profile_version=1, seed=seed, steps=steps, settings=settings
    )
    path = out / config.name / store.RESULT
    if not path.is_file():
        Run(config).execute(out)
    return json.loads(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=5_000_000)
    parser.add_argument("--out", type=Path, default=Path("runs/student-aids"))
    options = parser.parse_args()
    results = {aid: [] for aid in AIDS}
    for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
        for aid, done in results.items():
            done.append(result(aid, seed, options.steps, options.out))
    scores = {aid: [each["score"] for each in done] for aid, done in results.items()}
    print("| Aid | % solved | By seed | p, against none | CPU-seconds |\n|---|---|---|---|---|")
    for aid, done in results.items():
        mean, low, high = statistics.mean(scores[aid])
        by_seed = ", ".join(f"{score:.1f}" for score in scores[aid])
        p = f"{statistics.welch_test(scores[aid], scores['none']):.2g}" if AIDS[aid] else ""
        seconds = np.median([each["cpu_seconds"] for each in done])
        print(f"| {aid} | {mean:.1f} [{low:.1f}, {high:.1f}] | {by_seed} | {p} | {seconds:.0f} |")
    for aid, done in results.items():
        curve = np.mean([[point["score"] for point in each["curve"]] for each in done], axis=0)
        print(f"{aid}, by test:", *curve.round(1))


if __name__ == "__main__":
    main()
