"""Teachers compared across challenges."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from analysis.synthetic import NASTY, write_run, write_seeds
from scipy import stats

import teachbench as tb
from teachbench.analysis import differences, statistics

pytestmark = pytest.mark.filterwarnings("ignore:.*Only finished runs")
QUICK = {"tables": False}


@pytest.fixture(scope="module")
def stumps():
    """Release 1's ten teachers."""
    first = "random alp-gmm covar-gmm riac adr spdl goal-gan setter-solver robust-plr accel"
    return tb.published("stumps").filter(label=first.split())


@pytest.fixture
def two(tmp_path):
    for profile, shift in (("baseline", 0), ("rugged", 20)):
        for teacher, scores in (("random", [10, 14, 12]), ("my.py:Mine", [30, 31, 38])):
            write_seeds(tmp_path, teacher, np.add(scores, shift).tolist(), profile=profile, **QUICK)
    return tmp_path


@pytest.mark.parametrize("metric", ["score", "mean_return"])
def test_overall_agrees_with_scipy_on_the_table_of_scores(stumps, metric):
    scores = stumps.scores.query("profile in ('mostly-unfeasible', 'mostly-trivial')")
    cells = scores.groupby(["label", "seed", "challenge"])[metric].mean()
    units = cells.groupby(["label", "seed"]).mean()
    table = stumps.overall(metric=metric).set_index("label").drop("random")
    tests = [stats.ttest_ind(units[x], units["random"], equal_var=False) for x in table.index]
    np.testing.assert_allclose(table["p"], [test.pvalue for test in tests])
    intervals = [test.confidence_interval() for test in tests]
    np.testing.assert_allclose(table[["difference_low", "difference_high"]], intervals)
    np.testing.assert_allclose(table["mean"], [units[label].mean() for label in table.index])
    ordered = table.sort_values("p")
    holm = np.maximum.accumulate(ordered["p"] * np.arange(9, 0, -1)).clip(upper=1)
    np.testing.assert_allclose(ordered["p_holm"], holm)


def test_the_published_teachers_are_ranked_on_the_sound_challenges_that_all_ran(stumps):
    overall, board = stumps.overall(), stumps.leaderboard()
    assert list(board["label"][:2]) == ["covar-gmm", "alp-gmm"]
    assert board[["label", "mean"]].equals(overall[["label", "mean"]])
    assert board["mean"].notna().all() and board["win_rate"].mean() == pytest.approx(50)
    assert overall["p_holm"][0] == pytest.approx(0.0682, abs=1e-4)
    failing = ["forgetting · ppo", "rugged · ppo", "diverse · ppo"]
    assert list(overall.attrs["left_out"]) == ["baseline · ppo", "baseline · sb3-ppo", *failing]
    assert set(overall.attrs["challenges"]) == {"mostly-unfeasible · ppo", "mostly-trivial · ppo"}
    assert "four tests" in overall.attrs["left_out"]["rugged · ppo"]
    assert "not every teacher finished" in overall.attrs["left_out"]["baseline · sb3-ppo"]
    assert "baseline · sb3-ppo" in overall["note"][0]
    assert "rugged · ppo" in board and "| rugged |" in stumps.to_markdown(table="paper")


@pytest.mark.parametrize(
    ("profiles", "steps", "mean"),
    [
        (("rugged", "mine"), 6_000_000, 30),
        (("rugged", "mine"), 9_000_000, 20),  # Nothing is known of this budget.
        (("rugged", "diverse"), 6_000_000, 20),  # There is nothing better.
        (("mostly-trivial", "mine"), 6_000_000, 30),
        (("mostly-trivial", "mostly-unfeasible", "rugged"), 6_000_000, 20),
    ],
)
def test_a_profile_that_fails_the_four_tests_stays_out(profiles, steps, mean, tmp_path):
    for profile, score in zip(profiles, (10, 30, 50), strict=False):
        write_seeds(tmp_path, "random", [score], profile=profile, steps=steps, **QUICK)
    assert tb.load(tmp_path).overall()["mean"].tolist() == [mean]


def test_such_a_profile_is_marked_in_the_report_and_the_list(tmp_path, command):
    write_seeds(tmp_path, "random", [10], profile="rugged", steps=6_000_000, **QUICK)
    command(f"report {tmp_path}")
    assert "tests of a challenge: headroom, power." in (tmp_path / "report.html").read_text()
    listed = command("list")[1]
    marked = re.findall(r"^  (\S+) .*\*$", listed, re.MULTILINE)
    assert "rugged" in marked and "maze-60" not in marked
    assert "version 1 fails: headroom, power." in command("list rugged")[1]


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
    assert lines[0] == "| Teacher | baseline | rugged | Overall |"
    assert lines[2] == "| my.py:Mine | **33.0** ± 10.8 | **53.0** ± 10.8 | **43.0** ± 10.8 |"
    assert lines[3] == "| random | 12.0 ± 5.0 ▼ | 32.0 ± 5.0 ▼ | 22.0 ± 5.0 ▼ |"
    latex = results.to_latex(table="paper")
    assert latex.count(r"\textbf") == latex.count(r"^{\uparrow}") == 3
    caption = re.search(r"\\caption.*", latex)[0]
    assert all(word in caption for word in ("95", "3 seeds", "Welch", "Holm", "below random"))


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
