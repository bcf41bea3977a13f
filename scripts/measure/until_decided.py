"""False alarms of `--until-decided`, and the runs that it saves.

    python scripts/measure/until_decided.py [TRIALS]

The first teacher is the baseline, and the noisy one where one is noisy.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from false_alarms import NOISES, SEEDS, TEACHERS, against_first, draw, guarded, row, signs

import teachbench as tb
from teachbench.analysis.differences import guarded_noise, noise_of_gap
from teachbench.analysis.sequential import (
    MAX_SEEDS,
    SMALL_GAP,
    Outcome,
    SequentialTest,
    looks_between,
)


def decide(scores, first):
    """Return the finished test, and the seeds that each teacher took in each trial."""
    trials, teachers, most = scores.shape
    test = SequentialTest((trials, teachers - 1), looks_between(first, most), SMALL_GAP)
    counts, means, variances = np.zeros((3, trials, teachers))
    for seeds in test.looks:
        runs = np.c_[test.open.any(1), test.open]
        so_far = scores[runs, :seeds]
        counts[runs], means[runs], variances[runs] = seeds, so_far.mean(1), so_far.var(1, ddof=1)
        noise = guarded_noise(variances, counts)
        noise = noise_of_gap(*map(noise.at, against_first(teachers)))
        test.look(seeds, means[:, 1:] - means[:, :1], noise)
    return test, counts


def false_alarms(rng, noise, teachers, first, trials):
    test, _ = decide(draw(rng, noise, np.zeros(teachers), trials, MAX_SEEDS), first)
    return (abs(test.outcomes) == 1).any(1).mean()


def saving(rng, gaps, most):
    """Return the power, the mean seeds, those of a fixed sweep of that power, and the share saved.

    Power is the share of the gaps above the small one that are found, with the right sign.
    """
    scores = draw(rng, "normal", np.c_[np.zeros(len(gaps)), gaps], len(gaps), most)

    def power(found):
        return (found == np.sign(gaps))[abs(gaps) > SMALL_GAP].mean()

    test, counts = decide(scores, 5)
    seeds, pairs = range(3, most + 1), against_first(scores.shape[1])
    fixed = [power(signs(guarded, scores[..., :count], *pairs)) for count in seeds]
    equal = np.interp(power(test.outcomes), np.maximum.accumulate(fixed), seeds)
    return power(test.outcomes), counts.mean(), equal, 1 - counts.mean() / equal


def wrongly_small(rng, noise, trials):
    """Return how often a gap that is just not small is called small."""
    test, _ = decide(draw(rng, noise, [0, SMALL_GAP], trials, MAX_SEEDS), 5)
    return (test.outcomes == Outcome.SMALL).mean()


def main(rng, trials):
    print(f"Any false alarm, in %, from 3, 5 and 10 seeds to {MAX_SEEDS}")
    for noise, teachers in product(NOISES, TEACHERS):
        count = trials * {2: 10, 14: 2, 47: 1}[teachers]
        row(noise, teachers, *(false_alarms(rng, noise, teachers, n, count) for n in SEEDS))
    print("A gap at the limit is called small, in %")
    for noise in NOISES:
        row(noise, wrongly_small(rng, noise, 5 * trials))
    print("With the gaps of `stumps`: teachers, most seeds, power, seeds, fixed seeds, % saved")
    real = tb.load(Path(__file__).parents[2] / "tests/analysis/fixed_scores")
    published = real.overall()["difference"].dropna().to_numpy()
    for most, teachers in product((MAX_SEEDS, 20), TEACHERS):
        gaps = rng.choice(published, (10 * trials // (teachers - 1), teachers - 1))
        power, seeds, fixed, saved = saving(rng, gaps, most)
        row(teachers, most, power, f"{seeds:.1f}", f"{fixed:.1f}", saved)


if __name__ == "__main__":
    main(np.random.default_rng(0), int(sys.argv[1]) if sys.argv[1:] else 2000)
