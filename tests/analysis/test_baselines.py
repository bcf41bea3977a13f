"""A user's runs beside the published ones."""

import pytest
from analysis.reading import board, data_in, students
from analysis.synthetic import write_run, write_seeds

import teachbench as tb
from teachbench import cli
from teachbench.analysis.packing import pack_runs


@pytest.fixture(autouse=True)
def published(tmp_path, monkeypatch):
    root = tmp_path / "runs"
    for module in ("storage.published", "analysis.runs"):
        monkeypatch.setattr(f"teachbench.{module}.FOLDER", tmp_path / "published")
    write_seeds(root / "stumps", "random", [20, 24])
    write_seeds(root / "stumps", "riac", [30, 36])
    write_seeds(root / "stumps", "random", [5, 7], student="sb3-ppo", student_settings={})
    write_seeds(root / "stumps", "random", [1, 2], profile="rugged")
    write_seeds(root / "controls", "random", [90, 95], steps=8000)
    for path in root.glob("*/*/episodes.csv"):
        path.unlink()
    for folder in root.iterdir():
        pack_runs([folder], tmp_path / "published" / folder.name)


@pytest.fixture
def mine(tmp_path):
    return tmp_path / "mine"


def test_only_runs_on_the_same_challenge_join(mine):
    write_seeds(mine, "my.py:Mine", [40, 48])
    write_run(mine, "my.py:Mine", profile="hexagon")
    summary = tb.load(mine, baselines=True).summary().set_index(["challenge", "label"])
    assert summary["mean"].to_dict() == {
        ("baseline · ppo", "my.py:Mine"): 44,
        ("baseline · ppo", "riac"): 33,
        ("baseline · ppo", "random"): 22,
        ("hexagon · ppo", "my.py:Mine"): 50,
    }
    assert summary["ratio"].iloc[0] == 2
    assert len(tb.load(mine).scores) == 3


def test_a_repeat_of_a_published_run_counts_once_and_as_the_users(mine):
    write_run(mine, "random", 0, 26)
    with pytest.warns(UserWarning, match="different scores"):
        scores = tb.load(mine, baselines=True).filter(teacher="random").scores
    assert scores["score"].tolist() == [26, 24]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"profile_version": 2},
            "profile_version=2, and they have profile_version=1; only a profile's latest version",
        ),
        ({"student": "sac", "student_settings": {}}, "has student=sac, and they have student="),
        ({"steps": 8000}, "has steps=8k, and they have steps=4k$"),
        ({"student_settings": {"hidden": [8]}}, r"has student.hidden=\(8,\), and they have"),
        ({"profile_settings": {"body": "spider"}}, "has body=spider, and they have body=biped$"),
        (
            {"profile_settings": {"body": "biped", "validation": True}},
            "has validation=True, and they have validation=False$",
        ),
        ({"engine": "box2d"}, "has engine=box2d, and they have engine=lanes$"),
        ({"profile": "hexagon"}, "no baselines for hexagon; there are for baseline, rugged$"),
    ],
)
def test_other_terms_are_refused_by_name(mine, change, message):
    write_run(mine, "my.py:Mine", **change)
    with pytest.raises(tb.InputError, match=message):
        tb.load(mine, baselines=True)


def test_a_setting_newer_than_the_published_runs_counts_once_it_is_changed(mine):
    later = {"later_defaults": {"student.pace": 1}}
    write_run(mine, "my.py:Mine", **later)
    assert tb.load(mine, baselines=True).challenges == ["baseline · ppo"]
    write_run(mine, "my.py:Mine", student_settings={"hidden": [64, 64], "pace": 2}, **later)
    with pytest.raises(tb.InputError, match=r"has student.pace=2, and they have student.pace=1$"):
        tb.load(mine, baselines=True)


def test_the_report_shows_them_and_a_refusal_keeps_it(mine, capsys):
    write_seeds(mine, "my.py:Mine", [40, 48])
    assert cli.main(["report", str(mine), "--baselines"]) == 0
    page = (mine / "report.html").read_text()
    assert "2 finished runs" in page
    assert "4 published runs" in page
    data = data_in(page)
    assert list(board(data, 0)) == ["my.py:Mine", "riac", "random"]
    assert "published with scores only" in students(data)["riac"]["curriculum"]["missing"]
    assert students(data)["my.py:Mine"]["curriculum"]["seeds"] == 2

    write_run(mine, "my.py:Mine", steps=8000)
    assert cli.main(["report", str(mine), "--baselines"]) == cli.BAD_INPUT
    assert "does not compare with the baselines" in capsys.readouterr().err
    assert (mine / "report.html").read_text() == page


def test_a_suites_published_runs():
    assert len(tb.published("Stumps").scores) == 8
    with pytest.raises(tb.InputError, match="no runs of maze"):
        tb.published("maze")
    with pytest.raises(tb.InputError, match="stumps"):
        tb.published("stump")
