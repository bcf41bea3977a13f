"""Stored state is declared: what does not fit the declaration is refused by name."""

import importlib
import json
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from benchmarks.runs import small_run, writing

import teachbench as tb
from teachbench.benchmarks.training import saving
from teachbench.migrations.modules import MOVED_MODULES
from teachbench.names import TEACHERS
from teachbench.state import export, restore
from teachbench.storage import checkpoint
from teachbench.teachers.riac import Riac

SPACE = tb.BoxSpace({"x": (0, 1), "y": (0, 1)})
KNOWN = tb.Knowledge(return_range=(0, 1), success_threshold=0.5, easy_start=(0, 0))


@pytest.mark.parametrize("name", [name for name in TEACHERS.entries if name != "clutr"])
def test_a_missing_or_unknown_field_is_named(name):
    teacher = tb.make_teacher(name, SPACE, knowledge=KNOWN)
    state = teacher.get_state()
    for field in state:
        with pytest.raises(tb.InputError, match=f"lacks field '{field}'"):
            teacher.set_state({key: item for key, item in state.items() if key != field})
    with pytest.raises(tb.InputError, match="unknown field 'sample'"):
        teacher.set_state(state | {"sample": 1})
    assert callable(teacher.sample)


def test_an_undeclared_attribute_of_ours_is_reported_and_not_stored():
    teacher = tb.make_teacher("random", SPACE)
    teacher.note = 1
    with pytest.warns(UserWarning, match=r"Random\.note is not a state field"):
        assert list(teacher.get_state()) == ["rng"]


def test_a_users_subclass_declares_nothing_and_still_needs_our_fields():
    class Mine(Riac):
        pass

    used, fresh = (tb.make_teacher(Mine, SPACE) for _ in range(2))
    used.made_later = [1, 2]
    fresh.set_state(state := used.get_state())
    assert fresh.made_later == [1, 2]
    del state["regions"]
    with pytest.raises(tb.InputError, match="Mine lacks field 'regions'"):
        fresh.set_state(state)


def test_a_user_who_chooses_the_fields_may_store_fewer():
    class Brief(Riac):
        def get_state(self):
            return {"capacity": 7}

    teacher = tb.make_teacher(Brief, SPACE)
    teacher.set_state(teacher.get_state())
    assert teacher.capacity == 7


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data["state"].pop(), "Task lacks field 'guided_steps'"),
        (lambda data: data["state"].append(["colour", 1]), "Task has the unknown field 'colour'"),
        (lambda data: data.update(name="errand"), "unknown record 'errand'"),
    ],
)
def test_a_record_must_fit_too(change, cause):
    data = export(task := tb.Task((1.0,), seed=3))
    assert restore(data) == task
    change(data)
    with pytest.raises(tb.InputError, match=cause):
        restore(data)


def test_a_dataclass_that_is_no_record_has_no_plain_form():
    @dataclass
    class Note:
        text: str

    with pytest.raises(TypeError, match="a Note cannot be saved"):
        export(Note("a"))


@pytest.mark.parametrize("named", ["os:stat_result", "teachbench.x.py:Task", "teachbench.api:run"])
def test_format_1_may_name_only_our_records(named, tmp_path):
    (tmp_path / "teachbench.x.py").write_text("open('ran', 'w')")
    with pytest.raises(TypeError, match="not one of teachbench's records"):
        restore({"kind": "dataclass", "class": named, "state": []})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("teacher", ["accel", "adr", "alp-gmm", "riac"])
def test_a_checkpoint_of_built_in_parts_names_no_module(teacher, tmp_path):
    run = writing(small_run("maze", teacher, 2000), tmp_path)
    run.train(0.5)
    checkpoint.write(tmp_path / "saved", saving.capture(run, run.teacher))
    saved = checkpoint.read(tmp_path / "saved")
    text = json.dumps(saved, default=np.shape)
    assert '"kind": "record"' in text
    assert "teachbench" not in text and "pickle" not in saved


@pytest.mark.parametrize("old", MOVED_MODULES)
def test_a_moved_module_is_the_same_module_under_its_old_name(old):
    module = importlib.import_module(f"teachbench.{old}")
    assert module is importlib.import_module(f"teachbench.{MOVED_MODULES[old]}")
    assert module.__spec__.name == module.__name__


def test_a_plain_pickle_finds_a_class_that_moved():
    assert pickle.loads(b"cteachbench.teachers.base\nTeacher\n.") is tb.Teacher
