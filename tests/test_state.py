"""Stored state is declared: what does not fit the declaration is refused by name."""

import importlib
import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from benchmarks.runs import small_run, space_for, writing

import teachbench as tb
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.conformance.teacher_trial import TeacherTrial
from teachbench.migrations.modules import MOVED_MODULES
from teachbench.names import RECORDS, TEACHERS
from teachbench.registry import import_object
from teachbench.settings import resolve_settings
from teachbench.state import export, restore
from teachbench.storage import checkpoint
from teachbench.teachers.riac import Riac

SPACE = tb.BoxSpace({"x": (0, 1), "y": (0, 1)})
KNOWN = tb.Knowledge(return_range=(0, 1), success_threshold=0.5, easy_start=(0, 0))


@pytest.mark.parametrize("name", [name for name in TEACHERS.entries if name != "clutr"])
def test_a_missing_or_unknown_field_is_named(name):
    teacher = tb.make_teacher(name, space_for(name, SPACE), knowledge=KNOWN)
    state = teacher.get_state()
    for field in state.keys() - teacher.setting_types:
        with pytest.raises(tb.InputError, match=f"lacks field '{field}'"):
            teacher.set_state({key: item for key, item in state.items() if key != field})
    with pytest.raises(tb.InputError, match="unknown field 'sample'"):
        teacher.set_state(state | {"sample": 1})
    assert callable(teacher.sample)


@pytest.mark.parametrize("name", [name for name in TEACHERS.entries if name != "clutr"])
def test_a_teacher_declares_every_attribute_that_it_comes_to_have(name):
    cls = TEACHERS.load(name)
    trial = TeacherTrial(
        cls,
        resolve_settings(cls, {}, "teacher"),
        space=space_for(name, SPACE),
        budget=60,
        informed=True,
    )
    assert "attached" not in json.dumps(trial.advance().get_state(), default=np.shape)


def test_what_a_user_attaches_to_our_teacher_is_listed_and_kept():
    used, fresh = (tb.make_teacher("random", SPACE) for _ in range(2))
    used.note = [1]
    assert used.get_state()["attached by the user"] == ["note"]
    fresh.set_state(used.get_state())
    assert (fresh.note, vars(fresh).keys()) == ([1], vars(used).keys())


@pytest.mark.parametrize("is_listed", [True, False], ids=["format 2", "format 1"])
def test_a_users_teacher_may_attach_things_to_one_of_ours_that_it_holds(is_listed):
    class Holder(Riac):
        def __init__(self, space, seed=0):
            super().__init__(space, seed)
            self.inner = tb.make_teacher("random", space)
            self.inner.seen = 0

    used, fresh = Holder(SPACE), Holder(SPACE)
    used.inner.seen = 5
    saved = saving.capture(used, used)
    if not is_listed:
        assert saved["state"]["inner"]["state"].pop()[0] == "attached by the user"
    saving.reinstate(fresh, fresh, saved, trust=not is_listed)
    assert fresh.inner.seen == 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda saved: saved.pop("cpu_seconds"), "lacks field 'cpu_seconds'"),
        (lambda saved: saved.update(weather=1), "has the unknown field 'weather'"),
        (lambda saved: saved["state"].pop("curve"), "Run lacks field 'curve'"),
        (lambda saved: saved["state"].update(curve={"kind": "spline"}), "unknown kind 'spline'"),
    ],
)
def test_a_checkpoint_that_does_not_fit_fails_in_one_line_and_is_kept(change, cause, command):
    run = Run(configure("toy", "random", steps=600))
    run.write_to(folder := Path("out", run.config.name))
    run.train(0.3)
    saved = {"run": folder.name, "cpu_seconds": 0, "tables": run.writer.commit()}
    change(saved := saved | saving.capture(run, run.teacher))
    checkpoint.write(path := folder / "checkpoint.zip", saved)
    written = path.read_bytes()
    status, _, errors = command("run --profile toy --teacher random --steps 600 --out out")
    assert status == 1 and cause in errors
    assert path.read_bytes() == written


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
        (lambda data: data["state"].pop(5), "Task lacks field 'guided_steps'"),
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


def test_each_record_is_listed_where_it_is_defined():
    classes = map(import_object, RECORDS.values())
    assert [f"{cls.__module__}:{cls.__name__}" for cls in classes] == [*RECORDS.values()]


def test_a_dataclass_that_is_no_record_has_no_plain_form():
    @dataclass
    class Note:
        text: str

    with pytest.raises(TypeError, match="a Note cannot be saved"):
        export(Note("a"))


@pytest.mark.parametrize(
    "named",
    [
        "os:stat_result",
        "teachbench.x.py:Task",
        "teachbench.api:run",
        "teachbench.benchmarks.profiles.base:Profile",
    ],
)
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
