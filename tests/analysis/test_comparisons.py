"""Teachers compared across challenges."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from analysis.synthetic import FIXED_SCORES, NASTY, write_run, write_seeds
from scipy import stats

import teachbench as tb
from teachbench.analysis import differences, statistics
from teachbench.analysis.results import Results
from teachbench.analysis.runs import read_runs

pytestmark = pytest.mark.filterwarnings("ignore:.*Only finished runs")
QUICK = {"tables": False}


@pytest.fixture(scope="module")
def stumps():
    """Release 1's ten teachers."""
    first = "random covar-gmm riac adr spdl goal-gan setter-solver robust-plr accel"
    return tb.load(FIXED_SCORES).filter(label=[*first.split(), "alp-gmm, 0.2.0"])


@pytest.fixture
def two(tmp_path):
    for profile, shift in (("baseline", 0), ("rugged", 20)):
        for teacher, scores in (("random", [10, 14, 12]), ("my.py:Mine", [30, 31, 38])):
            write_seeds(tmp_path, teacher, np.add(scores, shift).tolist(), profile=profile, **QUICK)
    return tmp_path


@pytest.mark.parametrize("metric", ["score", "mean_return"])
def test_overall_agrees_with_the_formula_on_the_table_of_scores(stumps, metric):
    scores = stumps.scores.query("profile != 'baseline'")
    cells = scores.groupby(["label", "seed", "challenge"])[metric].mean()
    units = cells.groupby(["label", "seed"]).mean().unstack()
    means, own = units.mean(axis=1), units.var(axis=1)
    errors = np.maximum(own, (own + own.mean()) / 2) / 5  # Among ten, the pool weighs 1.
    table = stumps.overall(metric=metric).set_index("label").drop("random")
    u, v, gaps = errors[table.index], errors["random"], means[table.index] - means["random"]
    t = stats.t(8 * (u + v) ** 2 / (u**2 + v**2), scale=np.sqrt(u + v))
    np.testing.assert_allclose(table["mean"], means[table.index])
    np.testing.assert_allclose(table["p"], 2 * t.sf(abs(gaps)))
    np.testing.assert_allclose(table["difference_low"], gaps - t.ppf(0.975))
    ordered = table.sort_values("p")
    holm = np.maximum.accumulate(ordered["p"] * np.arange(9, 0, -1)).clip(upper=1)
    np.testing.assert_allclose(ordered["p_holm"], holm)


def test_two_teachers_with_as_many_seeds_get_welchs_test(two):
    expected = stats.ttest_ind([30, 31, 38], [10, 14, 12], equal_var=False).pvalue
    assert tb.load(two).overall()["p"][0] == pytest.approx(expected)


@pytest.mark.parametrize("counts", [[3, 10], [3, 10, 5] * 5])
@pytest.mark.parametrize("stalls", [False, True])
def test_equal_teachers_with_unequal_seeds_raise_few_false_alarms(counts, stalls):
    rng, counts = np.random.default_rng(0), np.array(counts)
    noise = rng.normal(size=(4000, len(counts), counts.max()))
    noise[:, 0] *= 1 if stalls else 3
    scores = (50 + 5 * noise) * (rng.random(noise.shape) > 0.2 * stalls)
    scores = np.ma.array(
        scores, mask=np.broadcast_to(np.arange(counts.max()) >= counts[:, None], noise.shape)
    )
    means = scores.mean(axis=2).data
    noise = differences.guarded_noise(scores.var(axis=2, ddof=1).data, counts)
    error, dof = differences.noise_of_gap(noise.at([0]), noise.at(np.arange(1, len(counts))))
    p = 2 * stats.t.sf(abs(means[:, 1:] - means[:, :1]) / np.sqrt(error + 1e-12), dof)
    assert (p < 0.05 / p.shape[1]).any(axis=1).mean() <= 0.06


def test_real_teachers_are_ranked_on_every_challenge_that_all_ran(stumps):
    overall, board = stumps.overall(), stumps.leaderboard()
    assert list(board["label"][:2]) == ["covar-gmm", "alp-gmm, 0.2.0"]
    assert board[["label", "mean", "auc"]].equals(overall[["label", "mean", "auc"]])
    assert board["mean"].notna().all() and board["win_rate"].mean() == pytest.approx(50)
    assert list(overall.attrs["left_out"]) == ["baseline · ppo", "baseline · sb3-ppo"]
    assert set(overall["challenges"]) == {5}
    assert "not every teacher finished" in overall.attrs["left_out"]["baseline · sb3-ppo"]
    assert "baseline · sb3-ppo" in overall["note"][0]
    areas = stumps.overall(metric="auc").set_index("label")["mean"]
    np.testing.assert_allclose(overall["auc"], areas[overall["label"]])
    pairs = stumps.pairwise()
    np.testing.assert_allclose(pairs["p_fdr"], stats.false_discovery_control(pairs["p"]))


def test_five_seeds_tell_many_real_pairs_apart():
    results = tb.load(FIXED_SCORES)
    pairs, table = results.pairwise(), results.overall().set_index("label")
    assert (pairs["p_holm"] < 0.05).mean() >= 0.25 and (pairs["p_fdr"] < 0.05).mean() >= 0.55
    scores = results.scores.query("profile != 'baseline'")
    means = scores.pivot_table("score", "label", "profile").mean(axis=1)
    np.testing.assert_allclose(table["mean"], means[table.index])


@pytest.mark.parametrize("change", [{}, {"test_set": "harder.csv"}, {"body": "spider"}])
def test_every_challenge_counts_whatever_its_profile_and_test_set(tmp_path, change):
    scores = {"rugged": 10, "mostly-unfeasible": 20, "diverse": 60}
    for profile, score in scores.items():
        terms = {"profile": profile, "profile_settings": change, "steps": 6_000_000}
        for teacher in ("random", "riac"):
            write_seeds(tmp_path, teacher, [score - 1, score + 1], **terms, **QUICK)
    results = tb.load(tmp_path)
    for table in (results.overall(), results.leaderboard()):
        assert list(table["mean"]) == pytest.approx([30, 30]) and not table.attrs["left_out"]


def test_ranks_range_over_the_teachers_that_cannot_be_told_apart(tmp_path):
    for teacher, score in {"adr": 80, "riac": 51, "plr": 50, "random": 10}.items():
        write_seeds(tmp_path, teacher, [score - 2, score, score + 2], **QUICK)
    write_seeds(tmp_path, "control", [90, 92], control=True, **QUICK)
    table = tb.load(tmp_path).overall()
    assert table[["rank_low", "rank_high"]][:4].to_numpy().tolist() == [
        [1, 1],
        [2, 3],
        [2, 3],
        [4, 4],
    ]
    assert table["rank_low"].isna()[4]
    write_run(tmp_path, "sfl", 0, 99, **QUICK)  # One seed places it nowhere.
    table = tb.load(tmp_path).overall()
    assert table[["rank_low", "rank_high"]][:2].to_numpy().tolist() == [[1, 5], [1, 2]]


def test_a_control_alone_has_its_mean(tmp_path):
    write_seeds(tmp_path, "control", [90, 92], control=True, **QUICK)
    table = tb.load(tmp_path).overall()
    assert table[["seeds", "mean"]].to_numpy().tolist() == [[2, 91]]
    assert not table.attrs["left_out"]


def test_the_verdict_says_which_way_by_how_much_and_what_would_settle_it(two):
    for profile, shift in (("baseline", 0), ("rugged", 20)):
        write_seeds(two, "riac", [shift + score for score in (7, 11, 12)], profile=profile, **QUICK)
    results = tb.load(two)
    assert results.verdict().startswith("my.py:Mine is better than random, by 21.0 points [1")
    assert results.verdict("riac", "Mine").startswith("riac is worse than my.py:Mine, by 23.0")
    undecided = results.verdict("riac")
    seeds = results.filter(teacher=["riac", "random"]).seeds_needed(2, rivals=2)["seeds"][2]
    assert undecided.startswith("Undecided: riac trails random by 2.0 points [-")
    assert "on 2 challenges" in undecided and f"about {seeds} seeds of each" in undecided
    assert "better than riac" in results.filter(teacher=["riac", "my.py:Mine"]).verdict()
    assert "needs two seeds" in results.filter(seed=0).verdict()
    assert results.filter(teacher="riac").verdict().startswith("No verdict")


def test_signal_is_the_spread_of_teachers_beyond_what_seeds_explain(tmp_path):
    for teacher, score in {"adr": 40, "riac": 30, "random": 20}.items():
        write_seeds(tmp_path, teacher, [score - 3, score, score + 3], **QUICK)
        write_seeds(tmp_path, teacher, [1, 2, 6], profile="rugged", **QUICK)
    write_seeds(tmp_path, "control", [90, 99], control=True, **QUICK)
    assert list(tb.load(tmp_path).signal()["signal"]) == pytest.approx([97**0.5 / 3, 0])


def test_a_cost_is_never_compared_across_processors_or_releases(tmp_path):
    made = {
        "random": ("fast", "0.1.0", 80),
        "adr": ("fast", "0.1.0", 120),
        "plr": ("slow", "0.1.0", 300),
        "riac": ("fast", "0.2.0", 60),
    }
    for teacher in made:
        write_run(tmp_path, teacher, **QUICK)
    for run in (runs := read_runs(tmp_path)):
        processor, release, run.result["cpu_seconds"] = made[run.teacher]
        run.versions = {"processor": processor, "teachbench": release}
    table = Results(runs).overall().set_index("label")
    assert table["cpu_ratio"].dropna().to_dict() == {"random": 1, "adr": 1.5}
    assert table["cpu_seconds"].isna().all()
    assert Results(runs).filter(teacher="plr").overall()["cpu_seconds"][0] == 300
    assert tb.published("hard").overall()["cpu_ratio"].notna().all()


@pytest.mark.parametrize("late", ["parkour-fish", "parkour-climber"])
def test_parkour_counts_once_and_never_across_versions_of_a_body(tmp_path, late):
    def write(body, version, score):
        steps = 12_000 if body == "parkour-climber" else 4000 * version
        terms = {"profile": body, "profile_version": version, "steps": steps}
        terms["student_settings"] = {"preset": body if version > 1 else None}
        for teacher in ("random", "riac"):
            write_seeds(tmp_path, teacher, [score], **terms, **QUICK)

    write("rugged", 2, 10)
    write("parkour-walker", 2, 30)
    (early,) = {"parkour-fish", "parkour-climber"} - {late}
    write(early, 2, 0)
    write(late, 1, 99)
    assert tb.load(tmp_path).overall()["challenges"][0] == 4
    write(late, 2, 60)
    results = tb.load(tmp_path)
    table = results.filter(run=list(results.scores.query("score != 99")["run"])).overall()
    assert list(table["mean"]) == pytest.approx([20, 20]) and not table.attrs["left_out"]
    assert table.attrs["challenges"] == ["rugged · ppo", "parkour overall · ppo"]


def test_seeds_that_are_students_are_paired():
    results = tb.published("meta")
    scores = results.scores.pivot(index="seed", columns="label", values="score")
    pairs = results.pairwise()
    assert len(pairs) == 6 and (pairs["difference"] > 0).all()
    for pair in pairs.itertuples():
        test = stats.ttest_rel(scores[pair.first], scores[pair.second])
        assert pair.p == pytest.approx(test.pvalue) and "paired over 16" in pair.note
        assert pair.difference_low == pytest.approx(test.confidence_interval().low)
    np.testing.assert_allclose(pairs["p_holm"], statistics.holm(pairs["p"]))
    assert set(results.seeds_needed()["test"]) == {"paired"}


def test_a_seed_that_lacks_a_challenge_is_left_out_and_said(two):
    write_run(two, "random", 3, 90, **QUICK)
    write_run(two, "riac", 0, state="failed")
    rows = tb.load(two).overall().set_index("label")
    assert (rows.loc["random", "seeds"], rows.loc["random", "mean"]) == (3, 22)
    assert "lack a run: 1" in rows.loc["random", "note"]
    assert "not compared" in rows.loc["riac", "note"] and set(rows["challenges"]) == {2}
    assert "not compared: riac" in tb.load(two).pairwise()["note"][0]


def test_with_no_challenge_in_common_the_most_teachers_that_meet_are_compared(two):
    write_seeds(two, "riac", [98, 99], profile="maze", **QUICK)
    table = tb.load(two).overall()
    assert list(table["label"]) == ["my.py:Mine", "random", "riac"]
    assert list(table["seeds"]) == [3, 3, 0] and list(table.attrs["left_out"]) == ["maze · ppo"]


def test_a_control_and_validation_runs_change_no_teachers_test(two):
    before = tb.load(two).overall()
    write_seeds(two, "riac", [1, 2], profile_settings={"validation": True}, **QUICK)
    write_seeds(two, "control", [70, 72, 77], control=True, **QUICK)
    assert list(tb.load(two).overall()["seeds"]) == [3, 3, 0]
    write_seeds(two, "control", [70, 72, 77], control=True, profile="rugged", **QUICK)
    after, numbers = tb.load(two).overall(), ["mean", "p", "p_holm"]
    assert after[numbers][:2].equals(before[numbers]) and len(tb.load(two).pairwise()) == 1
    assert after["p"][2] < 0.01 and np.isnan(after["p_holm"][2])


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("effect", [0, 1.5])
def test_the_stated_chance_to_find_a_difference_is_the_tests_own(seeds, paired, effect):
    first, second = np.random.default_rng(seeds).normal(size=(2, 2000, seeds)) / 2 ** (paired / 2)
    found = [
        differences.difference(dict(enumerate(a + effect)), dict(enumerate(b)), paired).p < 0.05
        for a, b in zip(first, second, strict=True)
    ]
    stated = differences.power_of_test(effect, seeds, paired) * (1 if effect else 2)
    assert np.mean(found) == pytest.approx(stated, abs=3 * np.sqrt(stated * (1 - stated) / 2000))
    assert effect or 0.03 < stated < 0.0501


def test_seeds_needed_is_the_fewest_that_give_the_power(two):
    results = tb.load(two)
    plan = results.seeds_needed(difference=5)
    assert list(plan["challenge"]) == ["baseline · ppo", "rugged · ppo", "overall"]
    row = plan.iloc[-1]
    assert row["deviation"] == pytest.approx(np.sqrt((4 + 19) / 2))
    fewer = differences.power_of_test(5 / row["deviation"], row["seeds"] - 1, paired=False)
    assert fewer < 0.8 <= row["power"] and row["seeds"] < row["seeds_high"]
    assert results.seeds_needed(5, rivals=9)["seeds"][2] > row["seeds"]
    assert results.seeds_needed(1e6)["seeds"][2] == 2
    assert "more than" in results.seeds_needed(1e-6)["note"][2]
    assert results.filter(seed=0).seeds_needed()["seeds"].isna().all()


def test_any_metric_serves_where_a_score_does(tmp_path):
    for teacher, score, sign in (("random", 40, 1), ("riac", 20, -1)):
        for seed in range(3):
            measures = {"cost": -sign * (200 + seed)}
            write_run(tmp_path, teacher, seed, score + seed, measures=measures, **QUICK)
        write_run(tmp_path, teacher, 0, score, profile="rugged", **QUICK)
    results = tb.load(tmp_path)
    summary = results.summary(metric="measure.cost")
    assert list(summary["mean"]) == [201, -201] and summary["ratio"].isna().all()
    assert "below 0" in summary["note"][0]
    assert list(results.leaderboard(metric="measure.cost")["label"]) == ["riac", "random"]
    assert results.pairwise(metric="measure.cost")["difference"][0] == 402
    assert results.summary(metric="AUC")["mean"].equals(results.summary()["auc"])
    assert "402.0" in results.to_markdown(table="overall", metric="measure.cost")
    assert r"$-$201.0" in results.to_latex(table="paper", metric="measure.cost")


def test_rename_changes_names_and_nothing_else(two):
    write_seeds(two, "my.py:Mine", [1, 2], teacher_settings={"k": 2}, **QUICK)
    results = tb.load(two)
    renamed = results.rename({"Mine": "Ours", "random": "DR", "rugged · ppo": "Rugged"})
    assert set(renamed.scores["label"]) == {"DR", "Ours (k=unset)", "Ours (k=2)"}
    assert renamed.challenges == ["baseline · ppo", "Rugged"]
    assert renamed.scores[["run", "score"]].equals(results.scores[["run", "score"]])
    assert renamed.overall()["p"].equals(results.overall()["p"])
    again = renamed.rename({"Ours (k=2)": "Ablated"}).merge(results.filter(seed=0))
    assert set(again.scores["label"]) == {"DR", "Ours", "Ablated"}
    assert "random" in set(results.scores["label"])


def test_bad_requests_name_their_cause(two):
    results = tb.load(two)
    for request, message in (
        (lambda: results.overall(against="randon"), "did you mean random"),
        (lambda: results.overall(metric="mean_retrun"), "did you mean mean_return"),
        (lambda: results.to_csv(table="scores", against="nobody"), "unknown teacher"),
        (lambda: results.seeds_needed(0), "above 0"),
        (lambda: results.seeds_needed("x"), "must be a finite number"),
        (lambda: results.seeds_needed(power=80), "such as 0.8"),
        (lambda: results.rename({"my.py:Mine": "random"}), "cannot both be called random"),
        (lambda: results.rename({"nobody": "x"}), "unknown teacher"),
        (lambda: results.rename({"random": ""}), "one line"),
        (lambda: results.rename("random"), "takes a dict"),
        (lambda: statistics.holm("x"), "numbers from 0 to 1"),
        (lambda: statistics.holm([0.1, 2]), "numbers from 0 to 1"),
    ):
        with pytest.raises(tb.InputError, match=message):
            request()


def test_the_papers_table_marks_against_the_chosen_rival(two):
    results = tb.load(two)
    lines = results.to_markdown(table="paper", against="Mine").splitlines()
    assert lines[0] == "| Teacher | baseline | rugged | Overall | AUC | CPU |"
    mine, random = (f" {area:.1f} | 1.0× |" for area in results.overall()["auc"])
    assert lines[2] == "| my.py:Mine | **33.0** ± 10.8 | **53.0** ± 10.8 | **43.0** ± 10.8 |" + mine
    assert lines[3] == "| random | 12.0 ± 5.0 ▼ | 32.0 ± 5.0 ▼ | 22.0 ± 5.0 ▼ |" + random
    latex = results.to_latex(table="paper")
    assert latex.count(r"\textbf") == latex.count(r"^{\uparrow}") == 3
    caption = re.search(r"\\caption.*", latex)[0]
    assert all(word in caption for word in ("95", "3 seeds", "guarded", "Holm", "below random"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_the_tables_and_they_fit_the_page(stumps, tmp_path):
    results = stumps.rename({"random": "[x] λ=1 --é #~^{%", "riac": "*", "adr": NASTY[:20]})
    results.to_latex(tmp_path / "paper.tex", table="paper")
    results.rename({"*": NASTY}).to_latex(tmp_path / "other.tex", table="paper", against=NASTY)
    stumps.to_latex(tmp_path / "plain.tex", table="paper")
    logs = {}
    for name in ("other", "paper", "plain"):
        (tmp_path / "main.tex").write_text(
            r"\documentclass[twocolumn]{article}\usepackage{booktabs}"
            rf"\begin{{document}}Text.\input{{{name}}}\end{{document}}"
        )
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout
        logs[name] = done.stdout.replace("\n", "")
    assert "Overfull" not in logs["paper"] + logs["plain"]
    assert "pk>" not in logs["plain"] and ".pfb>" in logs["plain"]  # No bitmap font.
