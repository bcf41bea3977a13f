"""How often `overall` finds a difference between equal teachers, and `seeds_needed`'s real power.

Each trial makes runs in memory on five challenges, and goes through the methods of `Results`.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from teachbench.analysis.results import Results
from teachbench.analysis.runs import StoredRun

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
MEANS, DEVIATIONS = np.array([30, 40, 25, 50, 25]), np.array([10, 9, 8, 5, 2])
rng = np.random.default_rng(0)


def normal(teachers, seeds):
    return rng.normal(MEANS, DEVIATIONS, (teachers, seeds, 5))


def skewed(teachers, seeds):
    return rng.binomial(100, rng.beta(2, 6, (teachers, seeds, 5))).astype(float)


def stalling(teachers, seeds):
    return normal(teachers, seeds) * (rng.random((teachers, seeds, 5)) > 0.2)


def students(teachers, seeds):
    return normal(teachers, seeds) + rng.normal(0, 10, (seeds, 1))


def results_of(scores, paired):
    runs = []
    for index in product(*map(range, scores.shape)):
        teacher, seed, profile = index
        settings = {"profile": f"p{profile}", "student": "ppo", "knowledge": "no", "seed": seed}
        settings["teacher"] = f"t{teacher}" if teacher else "random"
        run = StoredRun(Path(str(index)), str(index), "finished", settings=settings)
        run.result, run.has_traits = {"score": scores[index]}, paired
        runs.append(run)
    return Results(runs)


def share_found(draw, teachers, seeds, gap=0.0):
    """The percentage of trials in which any corrected p is below 0.05."""
    found = 0
    for _ in range(TRIALS):
        scores = draw(teachers, seeds)
        scores[1:] += gap
        found += (results_of(scores, draw is students).overall()["p_holm"] < 0.05).any()
    return 100 * found / TRIALS


print(f"False alarms, % of {TRIALS} trials, at 3, 5 and 10 seeds")
for draw, teachers in ((normal, 2), (skewed, 2), (stalling, 2), (students, 2), (normal, 4)):
    shares = (f"{share_found(draw, teachers, seeds):.1f}" for seeds in (3, 5, 10))
    print(f"| {draw.__name__} | {teachers} | {' | '.join(shares)} |", flush=True)

print("Difference, seeds, and power in %: stated and found, after a pilot of 2,000 seeds")
for draw, gap in ((normal, 10), (normal, 5), (skewed, 10), (students, 5)):
    plan = results_of(draw(2, 2000), draw is students).seeds_needed(gap).iloc[-1]
    found = share_found(draw, 2, plan["seeds"], gap)
    print(
        f"| {draw.__name__} | {gap} | {plan['seeds']} | {100 * plan['power']:.1f} | {found:.1f} |"
    )
