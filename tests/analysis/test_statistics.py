import runpy
from math import inf, isnan
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import mstats

from teachbench import InputError
from teachbench.analysis import statistics

A, B = [52, 61, 47, 58, 66, 40, 55, 71, 49], [30, 34, 41, 28, 52]
SCORES = st.lists(st.integers(0, 100), max_size=12)


def test_mean_is_students_interval():
    expected = stats.ttest_1samp(A, 0).confidence_interval()
    assert statistics.mean(A) == pytest.approx((np.mean(A), *expected))


def test_interquartile_mean_is_yuens_interval():
    value, low, high = statistics.interquartile_mean(A)
    assert value == pytest.approx(stats.trim_mean(A, 0.25))
    squares = len(A) * mstats.winsorize(np.array(A, float), (0.25, 0.25)).var()
    margin = stats.t.ppf(0.975, 4) * np.sqrt(squares / (5 * 4))
    assert (low, high) == pytest.approx((value - margin, value + margin))


def test_welch_agrees_with_scipy():
    expected = stats.ttest_ind(A, B, equal_var=False).pvalue
    assert statistics.welch_test(A, B) == pytest.approx(expected)


def test_holm_by_hand():
    adjusted = statistics.holm([0.04, np.nan, 0.01, 0.03, 0.9])
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


def test_ratio_ends_solve_fiellers_equation():
    value, *ends = statistics.ratio(A, B)
    assert value == pytest.approx(np.mean(A) / np.mean(B))
    top, bottom = (stats.t.ppf(0.975, len(x) - 1) * stats.sem(x) for x in (A, B))
    for end in ends:
        assert abs(np.mean(A) - end * np.mean(B)) == pytest.approx(np.hypot(top, end * bottom))


def test_ratio_has_no_upper_end_when_the_baseline_may_be_zero():
    value, low, high = statistics.ratio([50, 52, 54], [0, 1, 8])
    assert 0 < low < value < high == inf


def test_improvement_counts_ties_as_half():
    assert statistics.probability_of_improvement([1, 2], [2, 0]).value == 2.5 / 4
    expected = stats.mannwhitneyu(A, B).statistic / 45
    assert statistics.probability_of_improvement(A, B).value == pytest.approx(expected)


def test_area_weighs_by_steps():
    assert statistics.area_under_curve([1, 2, 5], [0, 40, 40]) == (20 + 120) / 4
    assert statistics.area_under_curve([7], [12]) == 12


def test_nothing_is_invented():
    for scores in ([40], [0, 0, 0], [100 / 3] * 7):
        assert isnan(statistics.mean(scores).low)
        assert isnan(statistics.interquartile_mean(scores).high)
    assert isnan(statistics.ratio(A, [0, 0]).value)
    assert statistics.ratio([40], [20, 20]).value == 2
    assert isnan(statistics.ratio([40], B).low)
    assert isnan(statistics.welch_test([40], B))
    assert isnan(statistics.welch_test([4, 4], [0, 0]))
    assert isnan(statistics.probability_of_improvement([40], B).value)


@given(SCORES, SCORES)
def test_an_interval_holds_its_estimate(first, second):
    improvement = statistics.probability_of_improvement(first, second)
    for value, low, high in (
        statistics.mean(first),
        statistics.interquartile_mean(first),
        statistics.ratio(first, second),
        improvement,
    ):
        assert (isnan(low) and isnan(high)) or (low <= value <= high and low < high)
    assert not (improvement.low < 0 or improvement.high > 1)


@pytest.mark.parametrize("scores", [[1, np.nan], [[1, 2]], ["a"], 3])
def test_bad_scores_are_refused(scores):
    with pytest.raises(InputError, match="scores must be"):
        statistics.mean(scores)


@pytest.mark.parametrize("kind", ["normal", "skewed"])
def test_intervals_cover_the_truth(kind):
    script = runpy.run_path(Path(__file__).parents[2] / "scripts/measure/interval_coverage.py")
    for seeds in script["SEEDS"]:
        covered = script["coverage"](kind, seeds, 2500)
        assert min(covered.values()) >= 92, (seeds, covered)
