import json

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import write_run, write_seeds
from matplotlib.figure import Figure
from scipy.stats import trim_mean

import teachbench as tb
from teachbench.analysis import clustered, figures
from teachbench.storage import store

SCORES = {
    "random": [[10, 20], [20, 40], [30, 60]],
    "riac": [[20, 80], [40, 100], [60, 60]],
}


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two challenges, of which one pools two bodies and is tested twice as often."""
    root = tmp_path_factory.mktemp("aggregates")
    for teacher, rows in SCORES.items():
        for seed, (first, second) in enumerate(rows):
            for body, score in (("biped", first - 5), ("spider", first + 5)):
                pooled = {"pooled_over": ["body"], "profile_settings": {"body": body}}
                write_run(root, teacher, seed, score, evaluations=8, tables=False, **pooled)
            write_run(root, teacher, seed, second, profile="rugged", steps=8000, tables=False)
    write_run(root, "riac", 3, 0, profile="rugged", steps=8000, tables=False)  # Half a seed.
    return tb.load(root)


def test_the_matrix_has_the_seeds_and_challenges_of_the_overall_score(results):
    matrices, overall = results.to_rliable(), results.overall()
    assert {label: scores.tolist() for label, scores in matrices.items()} == SCORES
    assert matrices.challenges == overall.attrs["challenges"]
    columns = ["label", "seeds", "mean", "mean_low", "mean_high"]
    pd.testing.assert_frame_equal(results.aggregate()[columns], overall[columns])


def test_aggregates_match_a_calculation_by_hand(results):
    riac = results.aggregate(threshold=50).iloc[0]
    assert riac["iqm"] == (40 + 60 + 60 + 80) / 4
    assert riac["optimality_gap"] == pytest.approx((30 + 10) / 6)
    assert riac["improvement"] == pytest.approx((7.5 / 9 + 8.5 / 9) / 2)
    assert results.aggregate()["optimality_gap"].tolist() == [40, 70]
    profile = results.performance_profile().query("label == 'riac'").set_index("threshold")
    np.testing.assert_allclose(profile["above"][[0, 59, 60, 100]], [100, 400 / 6, 200 / 6, 0])


def test_curves_of_unlike_budgets_meet_at_shares_of_the_budget(results):
    riac = results.sample_efficiency().query("label == 'riac'")
    expected = [[25, 1500, 15], [50, 3000, 30], [75, 4500, 45], [100, 6000, 60]]
    np.testing.assert_allclose(riac[["budget", "steps", "mean"]], expected)
    line = figures.plot_sample_efficiency(results, Figure().add_subplot(), statistic="iqm").lines[0]
    np.testing.assert_allclose(line.get_xydata(), riac[["steps", "iqm"]])


def test_a_run_that_never_reaches_the_threshold_counts_with_its_whole_budget(results):
    riac = results.steps_to_threshold(30).iloc[0]
    assert riac["reached"] == pytest.approx(500 / 6)
    assert riac["budget"] == pytest.approx((100 + 75 + 50 + 3 * 50) / 6)
    assert riac["steps"] == pytest.approx((4000 + 3000 + 2000 + 3 * 4000) / 6)
    assert 0 < riac["steps_low"] < riac["steps"] < riac["steps_high"] < 6000
    assert results.steps_to_threshold()["reached"].tolist() == pytest.approx([100, 400 / 6])


def test_cpu_times_are_compared_only_within_a_processor(tmp_path):
    runs = [("random", "slow", 100), ("random", "fast", 10), ("riac", "fast", 20)]
    for seed, (teacher, processor, seconds) in enumerate([*runs, ("adr", "other", 5)]):
        folder = write_run(tmp_path, teacher, seed, tables=False)
        edit(folder / store.RUN, versions={"processor": processor})
        edit(folder / store.RESULT, cpu_seconds=seconds)
    results = tb.load(tmp_path)
    assert set(results.scores["processor"]) == {"slow", "fast", "other"}
    ax = figures.plot_sample_efficiency(results, Figure().add_subplot(), x="cpu_ratio")
    assert {line.get_label(): line.get_xdata()[-1] for line in ax.lines} == {"random": 1, "riac": 2}
    assert "release: adr" in " ".join(ax.texts[-1].get_text().split())


def test_a_caption_says_which_runs_the_cpu_ratio_leaves_out(tmp_path):
    for teacher, profile, processor, seconds in [
        ("random", "baseline", "fast", 10),
        ("random", "rugged", "slow", 100),
        ("riac", "baseline", "fast", 30),
        ("riac", "rugged", "fast", 10),
    ]:
        folder = write_run(tmp_path, teacher, profile=profile, tables=False)
        edit(folder / store.RUN, versions={"processor": processor})
        edit(folder / store.RESULT, cpu_seconds=seconds)
    results = tb.load(tmp_path)
    for table in results.overall(), results.leaderboard(), results.sample_efficiency():
        assert table.query("label == 'riac'")["cpu_ratio"].max() == 3
        assert table["cpu_seconds"].isna().all()
        assert "3 of 4 runs; for some teachers, none on rugged." in table.attrs["caption"]
    assert "CPU" not in results.pairwise().attrs["caption"]


def test_scores_by_group_skip_challenges_without_groups(tmp_path):
    write_seeds(tmp_path, "riac", [10, 40, 70], maze=True)
    write_seeds(tmp_path, "riac", [10, 40, 70])
    table = tb.load(tmp_path).by_group()
    assert table[["challenge", "group", "tasks"]].to_numpy().tolist() == [
        ["maze · ppo", "rooms", 50],
        ["maze · ppo", "NA", 50],
    ]
    np.testing.assert_allclose(table["mean"], [200 / 3, 40 / 3])
    assert ((table["mean_low"] > 0) & (table["mean_high"] < 100)).all()


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_intervals_cover_when_challenges_correlate_by_seed(seeds):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2, 2000, seeds, 1)) + rng.normal(size=(2, 2000, seeds, 9))
    scores, others = np.linspace(0, 4, 9) + noise
    for (_, low, high), truth in [
        (clustered.mean(scores), 2),
        (clustered.interquartile_mean(scores), 2),
        (clustered.share(scores > 2), 0.5),
        (clustered.probability_of_improvement(scores, others), 0.5),
    ]:
        assert 0.93 < np.mean((low <= truth) & (truth <= high)) < 0.998


def test_the_iqms_interval_allows_for_quarters_that_are_rounded_down():
    scores = np.random.default_rng(0).normal([0, 5, 60], 1, (2000, 5, 3))
    _, low, high = clustered.interquartile_mean(scores)
    truth = trim_mean(scores, 0.25, axis=None)
    assert np.mean((low <= truth) & (truth <= high)) > 0.93


def test_one_seed_gives_estimates_without_intervals(results):
    one = results.filter(seed=0)
    for table in one.aggregate(), one.performance_profile(), one.steps_to_threshold():
        assert table.filter(regex="_(low|high)$").isna().all(axis=None)
    assert one.aggregate()["iqm"].tolist() == [50, 15]


def test_what_cannot_be_aggregated_is_refused_with_its_cause(results):
    for request, message in [
        (lambda: results.performance_profile(metric="mean_return"), "one scale"),
        (lambda: results.sample_efficiency(metric="auc"), "has no curve"),
        (lambda: results.filter(teacher="riac").steps_to_threshold(), "give a threshold"),
        (lambda: results.steps_to_threshold("high"), "threshold must be"),
        (lambda: results.aggregate("nobody"), "unknown teacher"),
    ]:
        with pytest.raises(tb.InputError, match=message):
            request()


def test_estimates_equal_rliables():
    metrics = pytest.importorskip("rliable.metrics", reason="needs rliable: run `make peers`")
    for suite in ("stumps", "hard"):
        results = tb.published(suite)
        matrices = results.to_rliable()
        for row in results.aggregate(threshold=40).itertuples():
            scores = matrices[row.label]
            assert row.mean == pytest.approx(metrics.aggregate_mean(scores))
            assert row.iqm == pytest.approx(metrics.aggregate_iqm(scores))
            assert row.optimality_gap == pytest.approx(metrics.aggregate_optimality_gap(scores, 40))
            if row.label != "random":
                theirs = metrics.probability_of_improvement(scores, matrices["random"])
                assert row.improvement == pytest.approx(theirs)
