"""Quick forms of the simulations of false alarms in scripts/measure."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from analysis.synthetic import write_seeds

import teachbench as tb
from teachbench.analysis.sequential import Outcome, looks_between, nominal_levels

NOISES = ("normal", "one noisy", "stalling")


def script(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "scripts/measure")
        return importlib.import_module(name)


fixed, sequential = script("false_alarms"), script("until_decided")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("teachers", "seeds"), [(2, 3), (2, 10), (14, 3), (14, 5), (47, 3)])
def test_equal_teachers_raise_few_false_alarms(rng, noise, teachers, seeds):
    scores = fixed.draw(rng, noise, np.zeros(teachers), 8000, seeds)
    assert max(fixed.false_alarms(fixed.guarded, scores)) <= 0.06


def test_the_simulation_catches_the_tests_that_were_rejected(rng):
    scores = fixed.draw(rng, "stalling", np.zeros(47), 300, 3)
    assert max(fixed.false_alarms(fixed.welch, scores)) > 0.1
    assert max(fixed.false_alarms(fixed.moderated, scores)) > 0.1


def test_the_simulation_finds_what_the_tables_find(rng, tmp_path):
    gaps = fixed.fields(14)[0]
    scores = fixed.draw(rng, "normal", gaps, 1, 5)
    for place, own in enumerate(scores[0]):
        write_seeds(tmp_path, f"t{place}", own.tolist(), tables=False)
    table = tb.load(tmp_path).overall().set_index("label").loc[[f"t{x}" for x in range(14)]]
    first, second = fixed.all_pairs(14)
    found = fixed.signs(fixed.guarded, scores, first, second)[0]
    above, below = (np.r_[first[found == side], second[found == -side]] for side in (1, -1))
    assert 10 < len(above) < 80
    assert list(table["rank_low"]) == list(1 + np.bincount(below, minlength=14))
    assert list(table["rank_high"]) == list(14 - np.bincount(above, minlength=14))


def test_the_ranges_of_ranks_hold_together(rng):
    assert fixed.lowest_coverage(rng, 14, 5, 8000) >= 0.94
    one_wrong = np.array([[-1], [0], [1]])
    assert fixed.rank_coverage(one_wrong, np.array([0, 1])) == 2 / 3


def test_the_looks_spend_the_level_as_planned(rng):
    assert looks_between(5, 30) == (5, 7, 10, 14, 19, 26, 30) and looks_between(5, 5) == (5,)
    assert nominal_levels((5,), 0.05) == pytest.approx([0.05], rel=1e-3)
    looks = np.array(looks_between(3, 20))
    sums = (rng.normal(size=(200_000, len(looks))) * np.sqrt(np.diff(looks, prepend=0))).cumsum(1)
    limits = -fixed.ndtri(nominal_levels(tuple(looks), 0.05) / 2) * np.sqrt(looks)
    crossed = np.logical_or.accumulate(abs(sums) > limits, axis=1).mean(0)
    np.testing.assert_allclose(crossed, 0.05 * (looks / 20) ** 2, atol=0.0015)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("teachers", "trials"), [(2, 6000), (14, 500)])
def test_repeated_looks_raise_few_false_alarms(rng, noise, teachers, trials):
    assert sequential.false_alarms(rng, noise, teachers, 3, trials) <= 0.06


def test_a_gap_is_seldom_called_small_unless_it_is(rng):
    assert sequential.wrongly_small(rng, "normal", 2000) <= 0.04
    test, counts = sequential.decide(fixed.draw(rng, "normal", [0, 0], 200, 30) / 2, 5)
    assert (test.outcomes == Outcome.SMALL).mean() > 0.9 and counts.mean() < 20


def test_deciding_takes_a_third_fewer_runs_than_a_fixed_sweep_of_its_power(rng):
    power, *_, saved = sequential.saving(rng, rng.uniform(-12, 12, (200, 13)), 30)
    assert power > 0.95 and saved > 1 / 3
