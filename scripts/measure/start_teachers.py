"""The start-state teachers, and the options of `staged` and `reverse`, each with a real student.

    python scripts/measure/start_teachers.py [PROFILE [STEPS [TEACHER ...]]]

One run each, of seed 100, tested on the validation tasks. On a track, Random's run is the guide.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits
from time_shares import seconds, timed

from teachbench.benchmarks.sweeps.preflight import preload
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.guides import Guide
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.benchmarks.training.run import Run
from teachbench.rollout.collector import Collector
from teachbench.settings import parse_count
from teachbench.storage import store

CASES = [
    *((name, {}) for name in ("random", "snapshot", "failure-replay", "adaptive-starts", "nurl")),
    ("reverse", {"per_task": True}),
    ("staged", {"review_weakest": True}),
    ("staged", {"hardest_first": 0.25}),
    ("staged", {"roll_in": 0.1}),
]
COLUMNS = ("Score", "Mean return", "Later starts", "Scouting", "CPU-seconds")
PARTS = ("Teacher", "Guide", "Starting")


def measure(config, root):
    """The run's folder, and its row of the table."""
    preload([config], lambda: False)
    run = Run(config)
    run.profile = replace(run.profile, engines=run.profile.engines[:1])  # Box2D is slow to test on.
    timed(run, "train", "Rest")
    timed(run.services, "guide_values", "Probes")
    for name in ("sample", "update"):
        timed(run.teacher, name, "Teacher")
    spent = {}
    conclude = run.conclude
    run.conclude = lambda: spent.update(seconds) or conclude()  # The test is no part of training.
    seconds.clear()
    folder = run.execute(root)
    result, total = json.loads((folder / store.RESULT).read_bytes()), sum(spent.values())
    shares = [f"{spent.get(part, 0) / total:.1%}" for part in PARTS]
    scouting = f"{run.curriculum.scouting_steps / config.steps:.1%}"
    scores = f"{result['score']:.0f}", f"{result['mean_return']:.3g}"
    episodes = pd.read_csv(folder / store.EPISODES).filter(["start", "guided_steps"])
    helped = f"{episodes.any(axis=1).mean():.0%}"
    return folder, [*scores, helped, scouting, f"{total:.1f}", *shares]


def main(profile="mostly-trivial", steps="1M", *teachers):
    timed(Guide, "take_over", "Guide")
    timed(Collector, "start", "Starting")
    print("Teacher", *COLUMNS, *PARTS, sep=" | ")
    options = {"steps": parse_count(steps, "steps"), "evaluations": 1, "seed": 100}
    with tempfile.TemporaryDirectory() as root, threadpool_limits(1):
        guide = None
        for teacher, own in CASES:
            if teachers and teacher not in ("random", *teachers):
                continue
            settings = {f"teacher.{key}": value for key, value in own.items()}
            if teacher == "snapshot" and not profile.startswith("maze"):
                settings["teacher.guide"] = guide
            settings["profile.validation"] = True
            try:
                config = configure(
                    profile, teacher, profile_version=1, settings=settings, **options
                )
            except Refusal:
                continue
            folder, row = measure(config, Path(root))
            guide = guide or folder
            label = " ".join([teacher, *(f"{key}={value}" for key, value in own.items())])
            print(label, *row, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
