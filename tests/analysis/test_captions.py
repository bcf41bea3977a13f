import csv
import io
import json

import pandas as pd
import pytest
from analysis.synthetic import FIXED_SCORES, write_run, write_seeds

import teachbench as tb
from teachbench.analysis import defaults
from teachbench.cli.standing import print_standing
from teachbench.storage import store

ACROSS = "paper overall pairwise leaderboard aggregate performance_profile steps_to_threshold"


@pytest.fixture(scope="module")
def unequal(tmp_path_factory):
    """Runs as 0.2.0 stored them: one teacher privileged, one tuned, and one challenge unshared."""
    root = tmp_path_factory.mktemp("unequal")
    for profile in ("baseline", "rugged", "forgetting"):
        terms = {"profile": profile, "tables": False}
        write_seeds(root, "random", [10, 20], **terms)
        write_seeds(root, "oracle", [50, 60], levels=("high",), **terms)
        if profile != "forgetting":
            write_seeds(root, "adr", [30, 40], teacher_settings={"boundary_share": 0.125}, **terms)
    return tb.load(root)


@pytest.mark.parametrize("table", ["summary", "sample_efficiency", *ACROSS.split()])
@pytest.mark.parametrize("form", ["csv", "markdown", "latex"])
def test_every_export_says_what_it_covers_what_was_changed_and_who_is_privileged(
    unequal, table, form
):
    text = getattr(unequal, f"to_{form}")(table=table)
    if form == "csv" and table != "paper":
        rows = pd.read_csv(io.StringIO(text))
        names, marks = (
            ("first", "first_privileged") if table == "pairwise" else ("label", "privileged")
        )
        assert (rows[marks] == (rows[names] == "oracle")).all()
    text = text.translate(dict.fromkeys(map(ord, "\\{}")))
    assert "oracle [privileged]" in text or (form == "csv" and table != "paper")
    assert "adr [privileged]" not in text
    assert "share=0.125 (adr)" in text and "steps=4k" in text
    assert table == "summary" or ("On baseline, rugged," in text and "finished: forgetting" in text)


def test_the_leaderboard_counts_the_challenges_in_its_mean(unequal):
    assert set(unequal.leaderboard()["challenges"]) == {2}


def test_tables_for_people_are_rounded_and_name_an_omission_once(unequal):
    assert unequal.to_markdown(table="overall").count("forgetting") == 1
    assert "| oracle [privileged] | 100.0 | 55.0 |" in unequal.to_markdown(table="leaderboard")


def test_a_run_names_its_preset_and_only_what_differs_from_its_profiles_settings(tmp_path):
    terms = {"steps": 50, "evaluations": 1, "out": tmp_path}
    tb.run(
        "toy", "riac", settings={"teacher.preset": "teachdeeprl", "teacher.capacity": 7}, **terms
    )
    tb.run("toy", "random", **terms)
    rows = csv.DictReader(io.StringIO(tb.load(tmp_path).to_csv(table="scores")))
    assert {row["teacher"]: row["settings"] for row in rows} == {
        "random": "steps=50, evaluations=1",
        "riac": "preset=teachdeeprl, capacity=7, steps=50, evaluations=1",
    }


def test_the_table_that_ends_a_sweep_marks_privileges_and_changes(unequal, capsys):
    print_standing(unequal, "random")
    words = " ".join(capsys.readouterr().out.split())
    assert words.count("oracle [privileged]") == 2  # In its row, and in the verdict.
    assert "share=0.125 (adr)" in words


def test_privileged_teachers_can_be_filtered_out(unequal):
    assert set(unequal.filter(privileged=False).scores["label"]) == {"random", "adr"}


def test_a_run_from_before_a_default_changed_shows_its_value_and_is_not_pooled(tmp_path):
    today = json.loads(defaults.FILE.read_bytes())["teacher riac"]["teacher.capacity"]
    for seed, capacity in enumerate((7, today)):
        path = (
            write_run(tmp_path, "riac", seed, teacher_settings={"capacity": capacity}) / store.RUN
        )
        then = {"defaults": {"teacher.capacity": capacity}}
        path.write_text(json.dumps(json.loads(path.read_bytes()) | then))
    table = tb.load(tmp_path).overall()
    assert dict(zip(table["label"], table["settings"], strict=True)) == {
        "riac (capacity=7)": "capacity=7",
        f"riac (capacity={today})": "",
    }
    assert "capacity=7 (riac)" in tb.load(next(tmp_path.glob("*seed0*"))).overall().attrs["caption"]


def test_a_users_teacher_is_held_against_the_defaults_that_its_run_recorded(tmp_path):
    folder = write_run(tmp_path, "my.py:Mine", teacher_settings={"rate": 2, "size": 5})
    recorded = {"defaults": {"teacher.rate": 1, "teacher.size": 5}}
    (folder / store.RUN).write_text(json.dumps(store.read_object(folder / store.RUN) | recorded))
    assert tb.load(tmp_path).overall()["settings"].tolist() == ["rate=2"]


def test_a_file_is_named_by_its_hash(tmp_path):
    write_run(tmp_path, profile_settings={"pool": "a.csv"}, sources={"profile_pool": "0123456789"})
    assert "pool=file 0123456789" in tb.load(tmp_path).summary().attrs["caption"]


def test_tables_name_their_presets_and_an_earlier_version():
    about = tb.published("hard").filter(teacher=["random", "plr"]).overall().attrs["caption"]
    assert "preset=laptop (plr)" in about and "profile_version" not in about
    assert "profile_version=1" in tb.load(FIXED_SCORES).overall().attrs["caption"]
