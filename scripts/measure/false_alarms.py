"""False alarms, power and coverage of ranks, for the guarded t-test and three rivals.

    python scripts/measure/false_alarms.py [TRIALS]

A simulated score is one seed's mean over the challenges. Arrays have a row for each trial.
"""

import sys
from itertools import product

import numpy as np
from scipy.special import digamma, ndtri, polygamma, stdtr

from teachbench.analysis import differences, statistics
from teachbench.analysis.differences import LEVEL, Noise, guarded_noise, noise_of_gap

MEAN, DEVIATION = 35, 3.3
"""Near Random's overall score, and the deviation between seeds, in the published `stumps` runs."""
NOISES = ("normal", "skewed", "one noisy", "stalling")
TEACHERS, SEEDS = (2, 14, 47), (3, 5, 10)
_MOST_TESTS = 2_200_000
"""For one figure. Among all pairs of 47 teachers, that is 2,000 trials."""


def draw(rng, noise, gaps, trials, seeds):
    """Draw scores of shape (trials, teachers, seeds), whose true means lie `gaps` apart."""
    shape = trials, np.shape(gaps)[-1], seeds
    errors = (rng.gamma(4, size=shape) - 4) / 2 if noise == "skewed" else rng.normal(size=shape)
    if noise == "one noisy":
        errors[:, 0] *= 3
    scores = MEAN + DEVIATION * errors
    if noise == "stalling":  # A fifth of the seeds learn next to nothing.
        scores = np.where(rng.random(shape) < 0.2, scores / 10, scores)
    return scores + np.expand_dims(gaps, -1)


def welch(variances, seeds, first, second):
    u, v = variances[:, first] / seeds, variances[:, second] / seeds
    return Noise(u + v, (seeds - 1) * (u + v) ** 2 / (u**2 + v**2))


def pooled(variances, seeds, first, second):
    return Noise(2 * variances.mean(1, keepdims=True) / seeds, variances.shape[1] * (seeds - 1))


def moderated(variances, seeds, first, second):
    """Smyth's (2004) test, which fits the pool's weight to the data, never lowering a variance."""
    dof, grid = seeds - 1, np.geomspace(1e6, 1e-2, 500)
    logs = np.log(variances) - digamma(dof / 2) + np.log(dof / 2)
    excess = logs.var(1, ddof=1, keepdims=True) - polygamma(1, dof / 2)
    prior = np.interp(excess, polygamma(1, grid / 2), grid)
    pool = np.exp(logs.mean(1, keepdims=True) + digamma(prior / 2) - np.log(prior / 2))
    raised = np.maximum(variances, (prior * pool + dof * variances) / (prior + dof))
    total = np.minimum(prior + 2 * dof, variances.shape[1] * dof)
    return Noise((raised[:, first] + raised[:, second]) / seeds, total)


def guarded(variances, seeds, first, second):
    noise = guarded_noise(variances, np.full(variances.shape[1], seeds))
    return noise_of_gap(noise.at(first), noise.at(second))


def signs(test, scores, first, second):
    """Return 1 or -1 for each pair that `test` tells apart under Holm's correction, or else 0."""
    means = scores.mean(2)
    error, dof = test(scores.var(2, ddof=1), scores.shape[2], first, second)
    t, dof = np.broadcast_arrays((means[:, first] - means[:, second]) / np.sqrt(error), dof)
    p, large = np.ones_like(t), abs(t) > ndtri(1 - LEVEL / 2)  # Only these can be significant.
    p[large] = 2 * stdtr(dof[large], -abs(t[large]))
    p[p.min(1) * p.shape[1] >= LEVEL] = 1
    for trial in np.flatnonzero(p.min(1) < 1):
        p[trial] = statistics.holm(p[trial])
    return np.sign(t) * (p < LEVEL)


def all_pairs(teachers):
    return np.triu_indices(teachers, 1)


def against_first(teachers):
    return np.arange(1, teachers), np.zeros(teachers - 1, int)


def false_alarms(test, scores):
    """Return the share of trials with any alarm: among all pairs, and against the first teacher."""
    families = all_pairs(scores.shape[1]), against_first(scores.shape[1])
    return [
        signs(test, scores[: _MOST_TESTS // len(first)], first, second).any(1).mean()
        for first, second in families
    ]


def rank_coverage(found, gaps):
    """Return the share of trials in which every range holds every true rank, tied ones too."""
    count = len(gaps)
    beats = np.zeros((len(found), count, count), np.int8)
    beats[:, *all_pairs(count)] = found
    beats -= beats.swapaxes(1, 2).copy()
    truth = np.subtract.outer(gaps, gaps)
    holds = ((beats < 0).sum(2) <= (truth < 0).sum(1)) & ((beats > 0).sum(2) <= (truth > 0).sum(1))
    return holds.all(1).mean()


def fields(teachers):
    """Return true gaps: spread over six deviations, in two tied halves, and all equal."""
    spread = np.linspace(0, 6 * DEVIATION, teachers)
    return spread, 4 * DEVIATION * (np.arange(teachers) % 2), np.zeros(teachers)


def row(*cells):
    texts = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def choose_test(rng, trials):
    tests, alarms = (welch, pooled, moderated, guarded), {}
    for case in product(NOISES, TEACHERS, SEEDS):
        noise, teachers, seeds = case
        scores = draw(rng, noise, np.zeros(teachers), trials, seeds)
        alarms[case] = [max(false_alarms(test, scores)) for test in tests]
    print("Any false alarm of the guarded test, in % at 3, 5 and 10 seeds")
    for noise, teachers in product(NOISES, TEACHERS):
        row(noise, teachers, *(alarms[noise, teachers, seeds][-1] for seeds in SEEDS))
    print("The most false alarms, and pairs told apart among 14 and 47 teachers at 5 seeds")
    spread = [draw(rng, "normal", fields(teachers)[0], trials // 40, 5) for teachers in (14, 47)]
    for place, test in enumerate(tests):
        worst = max(alarms, key=lambda case: alarms[case][place])
        power = (abs(signs(test, each, *all_pairs(each.shape[1]))).mean() for each in spread)
        row(test.__name__, alarms[worst][place], worst, *power)
    print("Lowest joint coverage of the ranges of ranks, in % at 3, 5 and 10 seeds")
    for teachers in TEACHERS:
        row(teachers, *(lowest_coverage(rng, teachers, seeds, trials) for seeds in SEEDS))


def lowest_coverage(rng, teachers, seeds, trials):
    trials = trials // {2: 2, 14: 5, 47: 20}[teachers]
    return min(
        rank_coverage(
            signs(guarded, draw(rng, noise, gaps, trials, seeds), *all_pairs(teachers)), gaps
        )
        for noise, gaps in product(NOISES, fields(teachers))
    )


def planned_power(rng, trials):
    print("A gap, the seeds that `seeds_needed` gives, and the power in %: stated and found")
    for noise, gap in product(NOISES[:2], (3, 5, 10)):
        seeds = int(differences.seeds_for_power(gap / DEVIATION, 0.8, paired=False))
        found = signs(guarded, draw(rng, noise, [0, gap], trials, seeds), *against_first(2))
        stated = differences.power_of_test(gap / DEVIATION, seeds, paired=False)
        row(noise, gap, seeds, stated, found.mean())


if __name__ == "__main__":
    count, generator = int(sys.argv[1]) if sys.argv[1:] else 20_000, np.random.default_rng(0)
    choose_test(generator, count)
    planned_power(generator, count)
