"""Tests among the samples of one table: against a baseline, of every pair, and of ranks."""

from collections.abc import Sequence
from itertools import combinations
from math import nan

from teachbench.analysis import differences, statistics
from teachbench.analysis.differences import LEVEL, Difference, GuardedTest
from teachbench.analysis.samples import Sample, baseline_of

Pair = tuple[Sample, Sample]


def _tests(samples: Sequence[Sample], pairs: Sequence[Pair]) -> list[Difference]:
    """Test these pairs. All the samples but controls say how noisy a seed is."""
    scored = [each for each in samples if each.seeds]
    test = GuardedTest([each.scores for each in scored], [not each.control for each in scored])
    places = {sample: place for place, sample in enumerate(scored)}
    students = {each for each in scored if each.seeds_are_students}

    def compare(first: Sample, second: Sample) -> Difference:
        if not (first.seeds and second.seeds):
            return Difference()
        if {first, second} <= students:
            return differences.difference(first.score_by_seed, second.score_by_seed, paired=True)
        return test.difference(places[first], places[second])

    return [compare(*pair) for pair in pairs]


def against_baseline(
    samples: Sequence[Sample], against: str
) -> dict[Sample, tuple[Difference, float]]:
    """Test each sample against the baseline, with Holm's correction over all but controls."""
    baseline = baseline_of(samples, against)
    pairs = [(each, baseline) for each in samples if baseline and each is not baseline]
    found = {each: test for (each, _), test in zip(pairs, _tests(samples, pairs), strict=True)}
    corrected = statistics.holm([nan if each.control else found[each].p for each in found])
    return {each: (found[each], p) for each, p in zip(found, corrected, strict=True)}


def all_pairs(samples: Sequence[Sample]) -> dict[Pair, tuple[Difference, float]]:
    """Test every pair, with Holm's correction over them all."""
    found = _tests(samples, pairs := list(combinations(samples, 2)))
    corrected = statistics.holm([each.p for each in found])
    return dict(zip(pairs, zip(found, corrected, strict=True), strict=True))


def rank_ranges(samples: Sequence[Sample]) -> dict[Sample, tuple[int, int]]:
    """Return each sample's best and worst rank. All hold at once unless a significant pair errs."""
    best, worst = dict.fromkeys(samples, 1), dict.fromkeys(samples, len(samples))
    for pair, (found, p) in all_pairs(samples).items():
        if p < LEVEL:
            above, below = pair if found.estimate[0] > 0 else pair[::-1]
            best[below] += 1
            worst[above] -= 1
    return {each: (best[each], worst[each]) for each in samples}


def describe_test(*groups: Sequence[Sample]) -> str:
    kinds = {sample.seeds_are_students for group in groups for sample in group if sample.seeds}
    if len(kinds) > 1:
        return "the guarded t-test, or a paired one where each seed is a student"
    return "a t-test paired by seed" if any(kinds) else "the guarded t-test"
