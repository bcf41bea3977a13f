"""Named variants, seeds by list or range, and validation."""

from pathlib import Path

import pytest

import teachbench as tb
from teachbench.benchmarks.sweeps.plan import make_plan
from teachbench.benchmarks.sweeps.seeds import read_seeds
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.storage import store

TOY = {"profiles": ["toy"], "steps": 60, "evaluations": 1, "seeds": 1}
FILES = {
    "a.toml": """teachers = ["riac"]
        seeds = "7-8"
        validation = true
        [variants."few α"]
        teacher = "alp-gmm"
        fit-period = 20
        [variants.told]
        teacher.capacity = 9""",
    "a.yaml": """
        teachers: riac
        seeds: 7,8
        validation: yes
        variants:
          few α: {teacher: alp-gmm, teacher.fit_period: 20}
          told: {capacity: 9}""",
}


def planned(source=None, **arguments):
    return make_plan(open_sweep(source, **arguments)).runs


@pytest.mark.parametrize(
    ("written", "seeds"),
    [
        ("3", [0, 1, 2]),
        ("100,101", [100, 101]),
        ("100-102", [100, 101, 102]),
        ("7-7", [7]),
        ("7,", [7]),
        ("5, 1-2, 2", [5, 1, 2]),
        ([4, "8-9"], [4, 8, 9]),
    ],
)
def test_seeds(written, seeds):
    assert list(read_seeds(written)) == seeds


@pytest.mark.parametrize(
    ("written", "message"),
    [("9-3", "goes upward"), ("1,,2", "whole number"), ("0-9999999999", "limit"), ("1,-2", "0 or")],
)
def test_bad_seeds(written, message):
    with pytest.raises(tb.InputError, match=message):
        read_seeds(written)


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_very_runs_that_settings_do(name):
    Path(name).write_text(FILES[name], encoding="utf-8")
    runs = planned(name, profiles=["toy"])
    assert [run.label for run in runs] == [None, "few α", "told"] * 2
    settings = {"teacher.fit_period": 20, "profile.validation": True}
    plain = planned(profiles=["toy"], teachers=["alp-gmm"], seeds=[7, 8], settings=settings)
    assert [run.name for run in runs[1::3]] == [run.name for run in plain]
    assert runs[2].teacher_settings["capacity"] == 9


def test_a_variant_wins_over_the_sweeps_settings():
    variants = {"a": {"teacher": "alp-gmm"}, "b": {"teacher": "alp-gmm", "FIT-PERIOD": 30}}
    variants["c"] = {"teacher": "alp-gmm", "knowledge": "high"}
    runs = planned(**TOY, variants=variants, settings={"teacher.fit_period": 50})
    found = [(run.teacher_settings["fit_period"], run.knowledge) for run in runs]
    assert found == [(50, "no"), (30, "no"), (50, "high")]


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ({"a": {"fit_period": 9}}, "variant 'a': it needs the key `teacher`"),
        ({"a": {"teacher": "alp-gmm", "fit_perod": 9}}, "did you mean fit_period"),
        ({"a": {"teacher": "riac", "student.epochs": 9}}, "another challenge"),
        ({"a": {"teacher": "riac"}, "b": {"teacher": "RIAC"}}, "'a' and 'b' are the same run"),
        ({"a\nb": {"teacher": "riac"}}, "one line"),
        ({"a": "riac"}, "must hold a teacher and settings"),
        (["riac"], "must be a dict"),
    ],
)
def test_bad_variants(variants, message):
    with pytest.raises(tb.InputError, match=message):
        planned(**TOY, variants=variants)


def test_labels_are_stored_beside_runs_and_change_without_training(command):
    def sweep(label, **settings):
        return tb.sweep(**TOY, variants={label: {"teacher": "riac", **settings}}, out="runs")

    (name,) = sweep("First").scores["run"]
    written = Path("runs", name, store.RESULT).stat().st_mtime_ns
    assert sweep("Ours").scores[["run", "label"]].values.tolist() == [[name, "Ours"]]
    assert Path("runs", name, store.RESULT).stat().st_mtime_ns == written
    assert command(f"verify runs/{name}")[0] == 0
    sweep("Ours", capacity=9)
    labels = {"Ours (capacity=9)", "Ours (capacity=150)"}
    assert set(tb.load("runs").scores["label"]) == labels


def test_validation_runs_never_pool_with_test_runs(command):
    line = "sweep --profiles toy --teachers random --steps 60 --evaluations 1 --out runs --seeds"
    assert command(f"{line} 100,101 --validation")[0] == command(f"{line} 100-100")[0] == 0
    results = tb.load("runs")
    assert list(results.summary()["seeds"]) == [1, 2] and list(results.overall()["seeds"]) == [1]
