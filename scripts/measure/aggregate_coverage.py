"""How often the 95% intervals across challenges cover the truth. No interval is a miss.

python scripts/measure/aggregate_coverage.py [TRIALS]

A population is a table of seeds by challenges, from which each trial draws whole rows. The real
ones pool all teachers' seeds of a published suite. Each cell is the mean coverage over the
populations (and thresholds, or families), and in brackets the lowest.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.stats import trim_mean

import teachbench as tb
from teachbench.analysis import clustered
from teachbench.analysis.aggregates import Aggregates
from teachbench.analysis.groups import group_scores
from teachbench.analysis.results import samples_of

SEEDS = (3, 5, 10)
RESAMPLES = 400
rng = np.random.default_rng(1)


def simulated(challenges, correlation, stalling):
    """Return normal scores around levels from 25 to 75. A run that stalls scores 0."""
    shared, own = rng.normal(size=(2000, 1)), rng.normal(size=(2000, challenges))
    noise = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
    scores = (np.linspace(25, 75, challenges) + 8 * noise).clip(0, 100)
    return scores * (rng.random(scores.shape) >= stalling)


def draw(population, trials, seeds):
    return population[rng.integers(len(population), size=(trials, seeds))]


def covered(estimate, truth):
    return 100 * np.mean((estimate[1] - 1e-9 <= truth) & (truth <= estimate[2] + 1e-9), axis=0)


def bootstrap_iqm(scores):
    """Return the paper's interval: percentiles, with each challenge's seeds resampled apart."""
    _, seeds, challenges = scores.shape
    picks = rng.integers(seeds, size=(RESAMPLES, seeds, challenges))
    resampled = scores[:, picks, np.arange(challenges)].reshape(len(scores), RESAMPLES, -1)
    return np.quantile(trim_mean(resampled, 0.25, axis=-1), [0.5, 0.025, 0.975], axis=1)


def of_scores(population, trials, seeds):
    scores, iqm = draw(population, trials, seeds), trim_mean(population, 0.25, axis=None)
    yield "Mean", covered(clustered.mean(scores), population.mean())
    yield "IQM", covered(clustered.interquartile_mean(scores), iqm)
    yield "IQM, by the stratified bootstrap", covered(bootstrap_iqm(scores[:500]), iqm)
    gap = clustered.mean((60 - scores).clip(0))
    yield "Optimality gap to 60", covered(gap, (60 - population).clip(0).mean())
    for lead in (0.5, 5, 20):
        baseline = population - lead
        truth = np.mean(population[:, None] > baseline[None])
        found = clustered.probability_of_improvement(scores, draw(baseline, trials, seeds))
        yield "Probability of improvement", covered(found, truth)
    for threshold in range(10, 100, 10):
        found = clustered.share(scores > threshold)
        yield "Performance profile", covered(found, np.mean(population > threshold))


def of_curves(population, trials, seeds):
    """Yield the coverages for scores and steps, each of shape (tests, seeds, challenges)."""
    curves, steps = population
    rows = rng.integers(curves.shape[1], size=(trials, seeds))
    for truth in curves:
        yield "Sample efficiency, mean", covered(clustered.mean(truth[rows]), truth.mean())
        iqm = trim_mean(truth, 0.25, axis=None)
        yield "Sample efficiency, IQM", covered(clustered.interquartile_mean(truth[rows]), iqm)
    for threshold in (10, 25, 50, 75):
        passed = curves >= threshold
        reached = passed.any(axis=0)
        yield "Threshold reached", covered(clustered.share(reached[rows]), reached.mean())
        for costs in (steps, steps / steps[-1]):
            found = clustered.cost_until(passed[:, rows], costs[:, rows])
            truth = clustered.cost_until(passed, costs)[0]
            yield "Steps or budget to the threshold", covered(found, truth)


def of_groups(shares, trials, seeds):
    drawn = draw(shares, trials, seeds).transpose(0, 2, 1)[..., None]
    for name, found in [
        ("Score by group", clustered.share(drawn, clustered.TRIALS)),
        ("Score by group, by Student's t", clustered.mean(drawn)),
    ]:
        yield from ((name, each) for each in covered(found, shares.mean(axis=0)))


def populations():
    for challenges in (3, 9):
        for correlation, stalling in ((0, 0), (0.5, 0), (0.5, 0.2)):
            yield of_scores, simulated(challenges, correlation, stalling)
    for suite in ("stumps", "hard"):
        challenges = samples_of(tb.published(suite))
        source = Aggregates(challenges)
        yield of_scores, np.concatenate([*source.to_rliable().values()])
        keys = "score", "steps"
        yield (
            of_curves,
            [np.hstack([source.curves(x, key) for x in source.teachers]) for key in keys],
        )
        for samples in challenges.values():
            if not group_scores(samples[0]).empty:
                yield of_groups, pd.concat(map(group_scores, samples)).to_numpy()


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    found = defaultdict(lambda: defaultdict(list))
    for measure, population in populations():
        for seeds in SEEDS:
            for name, coverage in measure(population, trials, seeds):
                found[name][seeds].append(coverage)
    print("| Interval |", " | ".join(f"{seeds} seeds" for seeds in SEEDS), "|")
    print("|---" * (1 + len(SEEDS)) + "|")
    for name, columns in found.items():
        cells = (f"{np.mean(each):.0f} ({min(each):.0f})" for each in columns.values())
        print(f"| {name} |", " | ".join(cells), "|")
