"""How often each 95% interval covers the truth, on synthetic scores. No interval is a miss.

python scripts/measure/interval_coverage.py [TRIALS]
"""

import sys

import numpy as np
from scipy.stats import mannwhitneyu, trim_mean

from teachbench.analysis import statistics

SEEDS = ((3, 3), (5, 5), (10, 10), (3, 10), (10, 3))
"""Of the teacher, and of the baseline."""


def normal(mean, spread):
    return lambda rng, size: rng.normal(mean, spread, size).clip(0, 100)


def mastered(a, b):
    """Whole test tasks out of 100, for students whose skill varies with the seed."""
    return lambda rng, size: rng.binomial(100, rng.beta(a, b, size)).astype(float)


def stalling(draw):
    return lambda rng, size: draw(rng, size) * (rng.random(size) > 0.2)


SCORES = {
    "normal": (normal(50, 12), normal(30, 5)),
    "skewed": (mastered(3, 7), mastered(2, 10)),
    "a fifth stall": (stalling(normal(50, 8)), stalling(normal(30, 5))),
}


def coverage(kind, seeds, trials):
    """By statistic, in percent."""
    rng = np.random.default_rng(0)
    first, second = (draw(rng, 400_000) for draw in SCORES[kind])
    truth = {
        "mean": first.mean(),
        "IQM": trim_mean(first, 0.25),
        "ratio": first.mean() / second.mean(),
        "improvement": mannwhitneyu(first, second).statistic / len(first) / len(second),
    }
    hits = dict.fromkeys(truth, 0)
    draws = (draw(rng, (trials, count)) for draw, count in zip(SCORES[kind], seeds, strict=True))
    for scores, baseline in zip(*draws, strict=True):
        estimates = (
            statistics.mean(scores),
            statistics.interquartile_mean(scores),
            statistics.ratio(scores, baseline),
            statistics.probability_of_improvement(scores, baseline),
        )
        for name, estimate in zip(truth, estimates, strict=True):
            hits[name] += estimate.low <= truth[name] <= estimate.high
    return {name: 100 * count / trials for name, count in hits.items()}


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 10_000
    print("| Scores | Interval |", " | ".join(f"{m} and {n}" for m, n in SEEDS), "|")
    for kind in SCORES:
        columns = [coverage(kind, seeds, trials) for seeds in SEEDS]
        for name in columns[0]:
            print(f"| {kind} | {name} |", " | ".join(f"{each[name]:.1f}" for each in columns), "|")
