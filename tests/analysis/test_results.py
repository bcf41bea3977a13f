import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from analysis.synthetic import NASTY, write_run, write_seeds

import teachbench as tb
from teachbench.analysis import statistics
from teachbench.storage import store

pytestmark = pytest.mark.filterwarnings("ignore:.*Only finished runs")


def rows(results, **options):
    return results.summary(**options).set_index("label")


@pytest.fixture
def pair(tmp_path):
    write_seeds(tmp_path, "random", [20, 24, 28], tables=False)
    write_seeds(tmp_path, "alp-gmm", [44, 48, 56], levels=("no", "low"), gap=2, tables=False)
    return tmp_path


def test_scores_and_curves_have_the_promised_columns(pair):
    results = tb.load(str(pair))
    scores, curves = results.scores, results.curves
    leading = ["run", "profile", "teacher", "student", "knowledge", "seed", "steps", "score"]
    assert list(scores)[:8] == leading
    assert {"trained_steps", "budget", "engine", "profile_version", "body"} <= set(scores)
    assert list(curves) == list(scores)
    assert list(scores["score"]) == [20, 24, 28, 44, 48, 56]
    assert list(scores["training_engine_score"]) == [20, 24, 28, 42, 46, 54]
    assert list(curves["score"][:4]) == [5, 10, 15, 20]
    assert list(curves["steps"][:4]) == [1000, 2000, 3000, 4000]


def test_summary_is_over_seeds_and_against_random(pair):
    write_seeds(pair, "riac", [30, 31, 38], tables=False)
    summary = rows(tb.load(pair))
    assert list(summary.index) == ["alp-gmm", "riac", "random"]
    best = summary.loc["alp-gmm"]
    assert tuple(best[["mean", "mean_low", "mean_high"]]) == statistics.mean([44, 48, 56])
    assert best["ratio"] == pytest.approx(148 / 72)
    assert best["auc"] == pytest.approx(0.625 * best["mean"])
    assert best["p_holm"] == 2 * best["p"] == tb.load(pair).overall()["p_holm"][0]
    assert rows(tb.load(pair), against="RIAC").loc["random", "ratio"] == pytest.approx(72 / 99)


@pytest.mark.parametrize(
    ("random", "teacher", "note", "absent"),
    [
        ([20], [40], "one seed", ["mean_low", "ratio_low", "p", "improvement"]),
        ([20], [40, 50], "random has one seed", ["ratio_low", "p"]),
        ([0, 0], [40, 50], "random is at 0%", ["ratio"]),
        ([], [40, 50], "no finished random", ["ratio", "p"]),
        ([20, 30], [0, 0], "scored alike", ["mean_low"]),
        ([20, 30], [0, 5, 5, 9], "no interval for the IQM", ["iqm_low"]),
    ],
)
def test_what_cannot_be_estimated_is_said(tmp_path, random, teacher, note, absent):
    write_seeds(tmp_path, "random", random, tables=False)
    write_seeds(tmp_path, "riac", teacher, tables=False)
    row = rows(tb.load(tmp_path)).loc["riac"]
    assert note in row["note"]
    assert row[absent].isna().all()


@pytest.mark.parametrize(
    ("change", "column", "shown"),
    [
        ({"teacher_settings": {"window": 9}}, "teacher.window", "window=9"),
        ({"sources": {"teacher": "ab12"}}, "teacher_source", "ab12"),
        ({"levels": ("high",)}, "knowledge", "high knowledge"),
        ({"student_settings": {"hidden": [8]}}, "student.hidden", "student.hidden=(8,)"),
        ({"profile_settings": {"body": "spider"}}, "body", "body=spider"),
        ({"engine": "box2d"}, "engine", "engine=box2d"),
        ({"profile_version": 2}, "profile_version", "profile_version=2"),
        ({"steps": 4001}, "budget", "steps=4001"),
        ({"smoke": True}, "smoke", "smoke=True"),
        ({"added_later": 1}, "added_later", "added_later=1"),
    ],
)
def test_runs_that_differ_are_never_pooled(tmp_path, change, column, shown):
    write_run(tmp_path, "riac", 0, tables=False)
    write_run(tmp_path, "riac", 1, tables=False, **change)
    results = tb.load(tmp_path)
    summary = results.summary()
    assert list(summary["seeds"]) == [1, 1]
    assert results.scores[column].nunique(dropna=False) == 2
    assert (summary["challenge"] + summary["label"]).str.contains(shown, regex=False).sum() == 1


def test_many_differences_are_cut_to_those_that_tell_runs_apart(tmp_path):
    for a, b in ((0, 0), (0, 1), (1, 1)):
        settings = dict.fromkeys("pqrstu", a) | {"z": b}
        write_run(tmp_path, "riac", teacher_settings=settings, tables=False)
    labels = list(tb.load(tmp_path).scores["label"])
    assert labels[0] == "riac (p=0, q=0, z=0, …)"
    assert len(set(labels)) == 3


def test_a_pooled_seed_counts_once_and_only_when_whole(tmp_path):
    def write(seed, score, student, body, **options):
        write_run(
            tmp_path,
            "riac",
            seed,
            score,
            student=student,
            student_settings={student: 1},
            profile_settings={"body": body},
            pooled_over=("body", "student"),
            tables=False,
            **options,
        )

    for seed, base in enumerate((10, 20, 90)):
        write(seed, base, "ppo", "short")
        write(seed, base + 4, "sac", "spider", state="failed" if seed == 2 else "finished")
    (row,) = tb.load(tmp_path).summary().to_dict("records")
    assert (row["seeds"], row["missing"], row["mean"]) == (2, 1, 17)
    assert "1 failed; seeds without body=spider student=sac" in row["note"]
    assert rows(tb.load(tmp_path).filter(body="short")).loc["riac", "mean"] == 40


def test_parkour_has_an_overall_score_for_each_terrain(tmp_path):
    for body, score in (("walker", 30), ("fish", 60), ("climber", 0)):
        for path, scores in ((None, [score, score + 6]), ("/somewhere", [90])):
            options = {"profile": f"parkour-{body}", "profile_settings": {"teachmyagent": path}}
            write_seeds(tmp_path, "riac", scores, tables=False, **options)
    write_run(tmp_path, "adr", tables=False, **options)
    results = tb.load(tmp_path)
    assert set(results.scores["terrain"]) == {"own", "teachmyagent"}
    overall = results.summary().query("challenge.str.contains('overall')")
    assert overall[["challenge", "label", "seeds", "mean"]].to_numpy().tolist() == [
        ["parkour overall · ppo (terrain=own)", "riac", 2, 33],
        ["parkour overall · ppo (terrain=teachmyagent)", "riac", 1, 90],
    ]
    own = results.filter(challenge=results.challenges[-2])
    assert list(own.summary()["mean"]) == [33]
    assert own.merge(results).challenges == results.challenges
    assert (
        results.leaderboard()["finished"].max() == 4
    )  # Bodies count where a pool has one teacher.


def test_unfinished_runs_are_neither_counted_nor_hidden(pair):
    for seed, state in enumerate(("failed", "interrupted", "waiting"), 3):
        write_run(pair, "random", seed, state=state)
    (write_run(pair, "random", 6) / store.RESULT).write_text('{"score": 5')
    (write_run(pair, "random", 7) / store.RUN).unlink()
    with pytest.warns(UserWarning, match="11 runs: 6 finished, 2 damaged, 1 failed"):
        results = tb.load(pair)
    assert len(results.scores) == 6
    assert list(results.unfinished["state"]) == [
        "failed",
        "interrupted",
        "waiting",
        *["damaged"] * 2,
    ]
    assert "NaN" in results.unfinished["reason"][0]
    assert tuple(rows(results).loc["random", ["seeds", "missing", "mean"]]) == (3, 4, 24)
    for text in (repr(results), results._repr_html_(), results.to_markdown(), results.to_latex()):
        assert "3 of 7" in text


def test_a_folder_with_nothing_finished_loads(tmp_path):
    write_run(tmp_path, state="failed")
    results = tb.load(tmp_path)
    assert results.scores.empty and results.curves.empty
    assert "1 failed" in repr(results)
    assert results.leaderboard()["missing"].tolist() == [1]


def test_filter(pair):
    write_seeds(pair, "alp-gmm", [70, 72], levels=("high",), tables=False)
    results = tb.load(pair)
    assert list(rows(results.filter(knowledge="high")).index) == [
        "alp-gmm (high knowledge)",
        "random",
    ]
    assert list(results.filter(teacher="ALP_GMM", seed=[0, 2]).scores["score"]) == [70, 44, 56]
    assert len(results.filter(**{"student.hidden": (64, 64)}).scores) == 8
    for conditions, message in (
        ({"techer": "random"}, "did you mean teacher"),
        ({"teacher": "randon"}, "did you mean random"),
        ({"seed": 9}, "no run has seed=9"),
    ):
        with pytest.raises(tb.InputError, match=message):
            results.filter(**conditions)
    with pytest.raises(tb.InputError, match="ambiguous"):
        results.summary(against="alp-gmm")


def test_a_run_in_two_folders_is_one_seed(pair, tmp_path_factory):
    other = shutil.copytree(pair, tmp_path_factory.mktemp("other") / "copy")
    write_run(other, "random", 3, 32, tables=False)
    write_run(pair, "random", 3, state="interrupted")
    for results in (tb.load(pair, other), tb.load(pair).merge(tb.load(other))):
        assert tuple(rows(results).loc["random", ["seeds", "missing", "mean"]]) == (4, 0, 26)
    disagreeing = write_run(tmp_path_factory.mktemp("third"), "random", 0, 99, tables=False)
    with pytest.warns(UserWarning, match="different scores"):
        tb.load(other, disagreeing)


def test_leaderboard_is_not_won_by_skipping_or_by_smoke_runs(tmp_path):
    for teacher, easy, hard in (("random", 70, 2), ("riac", 90, 10), ("adr", 80, None)):
        write_run(tmp_path, teacher, score=easy, tables=False)
        write_run(tmp_path, teacher, score=100 - easy, smoke=True, tables=False)
        if hard:
            write_run(tmp_path, teacher, score=hard, profile="rugged", tables=False)
    board = tb.load(tmp_path).leaderboard()
    assert list(board["label"]) == ["riac", "adr", "random"]
    assert list(board["win_rate"]) == [100, 50, 0]
    np.testing.assert_array_equal(board["mean"], [90, 80, 70])  # On the challenge that all ran.


def test_the_tables_of_one_run(tmp_path):
    folder = write_run(tmp_path, score=30, maze=True)
    (folder / store.SNAPSHOTS).write_text('{"step": 5, "snapshot": {"kind": "box"}}\n')
    results = tb.load(folder)
    assert len(results.episodes()) == 200
    evaluations = results.evaluations(folder.name)
    assert evaluations["mastered"][100:].sum() == 30
    assert set(evaluations["group"]) == {"rooms", "NA"}
    assert results.snapshots() == [{"step": 5, "snapshot": {"kind": "box"}}]
    with pytest.raises(tb.InputError, match="no run 'x'"):
        results.episodes("x")
    (folder / store.EPISODES).write_text("step,role,return,length\n1,train,oops,3\n")
    with pytest.raises(tb.InputError, match=r"episodes\.csv is damaged"):
        results.episodes()


def refusal(*folders):
    with pytest.raises(tb.InputError) as caught:
        tb.load(*folders)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_bad_folders_get_one_line(tmp_path):
    assert "needs a results folder" in refusal()
    assert "not a list" in refusal([tmp_path])
    assert "no folder" in refusal(tmp_path / "absent")
    assert "no runs" in refusal(tmp_path)
    folder = write_run(tmp_path / "demo")
    assert "did you mean" in refusal(tmp_path)
    assert "is a file" in refusal(folder / store.RUN)
    write_run(tmp_path / "demo", seed=1)
    (folder / store.RUN).write_text('{"format_version": 2}')
    assert "format 2" in refusal(tmp_path / "demo")


@pytest.mark.parametrize("name", [store.RUN, store.RESULT])
def test_no_damage_gives_a_traceback(tmp_path, name):
    path = write_run(tmp_path, tables=False) / name
    whole = json.loads(path.read_text())
    needed = [key for key in whole if key not in ("measures", "cpu_seconds")]
    broken = [{other: item for other, item in whole.items() if other != key} for key in needed]
    broken += [whole | {key: None} for key in needed]
    for text in (
        b"",
        b"\xff\x00{",
        b"[]",
        b"[" * 100_000,
        *(json.dumps(x).encode() for x in broken),
    ):
        path.write_bytes(text)
        assert f"{name} is damaged" in refusal(tmp_path)


def test_names_stay_text_in_every_export(tmp_path):
    write_run(tmp_path, NASTY, tables=False, teacher_settings={"shift": -1})
    results = tb.load(tmp_path)
    for table in ("summary", "scores", "curves", "leaderboard"):
        row = next(csv.DictReader(io.StringIO(results.to_csv(table=table))))
        assert row["teacher"] == f"'{NASTY}"
    assert "<script>" not in results._repr_html_() + results.to_markdown()
    assert r"\$\\frac\_a\$ &amp; b\|c" in results.to_markdown()
    latex = results.to_latex(tmp_path / "table.tex")
    assert r"\$\textbackslash{}frac\_a\$ \& b\textbar{}c" in latex
    assert latex.isascii() and (tmp_path / "table.tex").read_text() == latex
    with pytest.raises(tb.InputError, match="cannot write"):
        results.to_csv(tmp_path / "absent" / "table.csv")


def test_a_report_loads_no_learner_engine_or_pyplot(tmp_path):
    write_run(tmp_path, maze=True)
    code = (
        "import sys; from teachbench.analysis.report import write_report;"
        "write_report(sys.argv[1]);"
        "print({'torch', 'Box2D', 'numba', 'minigrid', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "set()\n"
