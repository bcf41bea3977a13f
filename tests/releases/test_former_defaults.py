"""What was stored before a teacher's defaults changed keeps its behaviour, and says so."""

import json
import pickle

import pytest
from analysis.synthetic import FIXED_SCORES

import teachbench as tb
from teachbench.analysis.defaults import changed_settings, teacher_changes
from teachbench.migrations.defaults import FORMER_DEFAULTS
from teachbench.storage import store
from teachbench.teachers import teacher_class

TERMS = {"steps": 50, "evaluations": 1}


@pytest.fixture
def former_capacity(monkeypatch):
    """Pretend that RIAC's capacity is a new setting, and was fixed at 7."""
    monkeypatch.setitem(FORMER_DEFAULTS, "riac", {"capacity": 7})


def test_an_older_run_is_labelled_and_neither_pooled_with_a_new_one_nor_taken_for_it(
    tmp_path, former_capacity
):
    older = {"settings": {"teacher.capacity": 7}, "out": tmp_path, **TERMS}
    tb.run("toy", "riac", **older)
    (path,) = tmp_path.glob(f"*/{store.RUN}")
    stored = store.read_object(path)
    del stored["config"]["teacher_settings"]["capacity"], stored["defaults"]["teacher.capacity"]
    path.write_text(json.dumps(stored))
    assert tb.load(tmp_path).scores["label"].tolist() == ["riac, 0.2.0"]

    tb.run("toy", "riac", out=tmp_path, **TERMS)
    table = tb.load(tmp_path).overall("riac").set_index("label")
    assert table["settings"].to_dict() == {"riac, 0.2.0": "capacity=7", "riac": ""}
    assert "capacity=7 (riac, 0.2.0)" in table.attrs["caption"]

    tb.run("toy", "riac", **older | {"settings": {"teacher.capacity": 9}})
    labels = set(tb.load(tmp_path).scores["label"])
    assert len(labels) == 3 and {"riac (capacity=7)", "riac (capacity=9)"} < labels


def test_a_teacher_saved_or_pickled_without_a_setting_gets_its_former_value(
    tmp_path, former_capacity
):
    teacher = tb.make_teacher("riac", tb.BoxSpace({"x": (0, 1)}), capacity=7)
    del teacher._made_with["settings"]["capacity"]
    teacher.save(tmp_path / "riac.zip")
    assert tb.load_teacher(tmp_path / "riac.zip")._made_with["settings"]["capacity"] == 7
    del teacher.capacity
    assert pickle.loads(pickle.dumps(teacher)).capacity == 7


@pytest.mark.parametrize("name", FORMER_DEFAULTS)
def test_no_preset_moves_with_the_defaults(name):
    presets = teacher_class(name).presets
    assert presets["0.2.0"] == FORMER_DEFAULTS[name]
    assert all(preset.keys() >= FORMER_DEFAULTS[name].keys() for preset in presets.values())


def test_the_labels_of_earlier_runs_are_true():
    """This fails if a default or a preset changes, and `FORMER_DEFAULTS` does not say so."""
    results = tb.load(FIXED_SCORES)
    for label, run in {label: run for run, label in results._label.items()}.items():
        variant = label.partition(", ")[2]
        if variant == "laptop":
            named = {k: x for k, x in changed_settings(run).items() if k.startswith("teacher.")}
            assert named == {"teacher.preset": variant}, label
        else:
            assert bool(teacher_changes(run.settings)) == (variant == "0.2.0"), label
