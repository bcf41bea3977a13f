"""How many seeds would show a difference, given the spread of some samples."""

from collections.abc import Sequence
from itertools import combinations
from math import isnan, nan, sqrt
from typing import Any

import numpy as np
from scipy.special import chdtri

from teachbench.analysis import differences
from teachbench.analysis.samples import Sample


def pooled_deviation(samples: Sequence[Sample], paired: bool) -> tuple[float, int]:
    """Return the pooled deviation of scores or paired gaps, and its degrees of freedom."""
    groups = [sample.scores for sample in samples]
    dof = sum(len(group) - 1 for group in groups)
    if paired:
        pairs = combinations([sample.score_by_seed for sample in samples], 2)
        groups = [np.array([a[seed] - b[seed] for seed in a if seed in b]) for a, b in pairs]
        dof -= max(len(sample.seeds) for sample in samples) - 1
    groups = [group for group in groups if len(group) > 1]
    if not groups:
        return nan, 0
    variances, weights = [each.var(ddof=1) for each in groups], [len(each) - 1 for each in groups]
    return sqrt(np.average(variances, weights=weights)), dof


def plan_seeds(samples: Sequence[Sample], gap: float, power: float, level: float) -> dict[str, Any]:
    samples = [each for each in samples if each.seeds and not each.control]
    paired = len(samples) > 1 and all(each.seeds_are_students for each in samples)
    paired = paired and not isnan(pooled_deviation(samples, paired=True)[0])
    deviation, dof = pooled_deviation(samples, paired)
    row = {"deviation": deviation, "test": "paired" if paired else "Welch"}
    if not deviation > 1e-9:
        return row | {"note": "it takes two seeds of a teacher that score differently"}
    seeds = differences.seeds_for_power(gap / deviation, power, paired, level)
    if isnan(seeds):
        return row | {"note": f"more than {differences.MOST_SEEDS:,} seeds"}
    highest = deviation * sqrt(dof / chdtri(dof, 0.95))
    return row | {
        "seeds": seeds,
        "power": differences.power_of_test(gap / deviation, int(seeds), paired, level),
        "seeds_high": differences.seeds_for_power(gap / highest, power, paired, level),
        "note": "",
    }
