"""Controls, scripts and validation runs are shown, and enter no ranking."""

import json

import numpy as np
import pytest
from analysis.reading import board, report_data
from analysis.synthetic import NASTY, write_run, write_seeds
from matplotlib.figure import Figure

import teachbench as tb
from teachbench.analysis import figures
from teachbench.analysis.colours import CONTROL, PALETTE
from teachbench.storage import store

SCRIPTS = {"still": 0, NASTY: 62}
VALIDATION = {"profile_settings": {"body": "biped", "validation": True}}


def write_challenge(root, profile="baseline", scripts=SCRIPTS):
    shared = {"profile": profile, "scripts": scripts, "tables": False}
    write_seeds(root, "random", [10, 14, 12], **shared)
    write_seeds(root, "riac", [20, 24, 28], **shared)
    write_seeds(root, "a.py:Told", [40, 44, 48], control=True, **shared)


def test_a_control_is_compared_with_random_but_moves_no_teachers_figures(tmp_path):
    write_challenge(tmp_path)
    results = tb.load(tmp_path)
    without = results.filter(teacher=["random", "riac"])
    summary = results.summary()
    assert summary.iloc[:2].equals(without.summary())
    assert results.leaderboard().equals(without.leaderboard())
    last = summary.iloc[2]
    assert (last["label"], last["mean"]) == ("a.py:Told", 44)
    assert last["p"] < 0.01 and np.isnan(last["p_holm"]) and "not ranked" in last["note"]


def test_curves_show_the_control_and_each_script(tmp_path):
    write_challenge(tmp_path)
    ax = figures.plot_curves(tb.load(tmp_path), Figure().add_subplot())
    ends = {line.get_label(): line.get_ydata()[-1] for line in ax.lines}
    assert ends == {"random": 12, "riac": 24, "a.py:Told": 44, **SCRIPTS}
    assert ax.get_ylim()[1] >= 62
    ax = figures.plot_curves(tb.load(tmp_path), Figure().add_subplot(), panels=True)
    assert sum(line.get_linestyle() == ":" for line in ax.lines) == 3 * len(SCRIPTS)


def test_diagnostics_tell_the_control_from_random_by_dashes(tmp_path):
    write_seeds(tmp_path, "random", [10, 14, 12], diagnostics=True)
    write_seeds(tmp_path, "a.py:Told", [40, 44, 48], control=True, diagnostics=True)
    ax = figures.plot_diagnostics(tb.load(tmp_path), Figure().add_subplot())
    looks = {(line.get_color(), line.is_dashed()) for line in ax.lines if len(line.get_xdata()) > 2}
    assert looks == {(PALETTE[0], False), (CONTROL, True)}


def test_the_references_stand_under_the_leaderboard_and_off_the_radar(tmp_path):
    write_challenge(tmp_path)
    for profile in ("forgetting", "rugged"):
        write_challenge(tmp_path, profile, scripts=None)
    results = tb.load(tmp_path)
    ax = figures.plot_leaderboard(results, Figure().add_subplot())
    drawn = np.concatenate([image.get_array().filled(np.nan) for image in ax.images[:-1]])
    np.testing.assert_equal(drawn, [[24] * 3, [12] * 3, [44] * 3, [62, np.nan, np.nan]])
    legend = figures.plot_radar(results, Figure().add_subplot()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["riac"]


def test_the_report_shows_them_without_a_rank_or_a_finding(tmp_path):
    write_challenge(tmp_path)
    data = report_data(tmp_path)
    shown = data["metrics"][0]["boards"][0]
    assert [row["rank"] for row in board(data, 0).values()] == ["1", "2", "–"]
    assert [row[0] for row in shown["against"][0]["rows"]] == ["better", "", ""]
    assert shown["scripts"] == [[NASTY, "62.0"], ["still", "0.0"]]
    assert data["baselines"] == ["random", "riac"]


def test_controls_alone_are_reported(tmp_path):
    for profile in ("baseline", "rugged"):
        write_run(tmp_path, "control", profile=profile, control=True, tables=False)
    assert tb.load(tmp_path).leaderboard().empty
    data = report_data(tmp_path)
    assert data["metrics"][0]["overall"] is None and board(data, 1)["control"]["mean"] == "50.0"


def test_a_scripts_score_off_the_scale_is_damage(tmp_path):
    write_run(tmp_path)
    path = write_run(tmp_path, seed=1) / store.RESULT
    path.write_text(json.dumps(json.loads(path.read_text()) | {"scripts": {"still": 101}}))
    with pytest.warns(UserWarning, match="1 damaged"):
        tb.load(tmp_path)


def test_validation_runs_are_another_challenge_which_is_ranked_only_alone(tmp_path):
    for teacher, test, validation in (("random", 10, 90), ("riac", 20, 80)):
        write_run(tmp_path, teacher, 0, test)
        write_run(tmp_path, teacher, 0, validation, **VALIDATION)
    results = tb.load(tmp_path)
    assert results.challenges == [f"baseline · ppo (validation={each})" for each in (False, True)]
    assert results.leaderboard()[["label", "mean"]].values.tolist() == [
        ["riac", 20],
        ["random", 10],
    ]
    assert results.filter(validation=False).scores["score"].tolist() == [10, 20]
    alone = results.filter(validation=True)
    assert alone.leaderboard()["mean"].tolist() == [90, 80]
    assert alone.summary()["note"].str.contains("scored on validation tasks").all()
