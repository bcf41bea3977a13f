"""A teacher alone in a file."""

import inspect
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from benchmarks.runs import space_for

import teachbench as tb
from teachbench.conformance.teacher_trial import TeacherTrial
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.names import TEACHERS
from teachbench.storage import checkpoint

SPACE = tb.BoxSpace({"x": (0, 1), "mass": tb.LogUniform(0.1, 9), "floor": tb.Choice("a", "b")})


def go_on(teacher, episodes=40):
    tasks = []
    for _ in range(episodes):
        tasks.append(task := teacher.sample())
        teacher.update(tb.Episode(task=task, total_reward=task.seed % 300, length=3))
    return tasks


@pytest.mark.parametrize("name", TEACHERS.entries)
def test_every_teacher_continues_identically(name, tmp_path):
    space = space_for(name, SPACE)
    kept, swapped = (
        TeacherTrial(TEACHERS.load(name), {}, space=space, budget=200, informed=True).advance(0.5)
        for _ in range(2)
    )
    swapped.teacher.save(tmp_path / "teacher.zip")
    loaded = tb.load_teacher(tmp_path / "teacher.zip")
    assert loaded.services is None
    loaded.services = swapped.services
    swapped.teacher = swapped.curriculum.teacher = loaded
    assert swapped.advance().sequence() == kept.advance().sequence()


POOL = tb.PoolSpace([{"size": n} for n in range(30)], difficulties=range(30))


@pytest.mark.parametrize(
    ("name", "space", "is_plain"),
    [
        ("adr", SPACE, True),
        ("staged", SPACE, True),
        ("adarft", POOL, True),
        ("random", MazeSpace(), False),
    ],
)
def test_only_what_has_no_plain_form_is_pickled(name, space, is_plain, tmp_path):
    start = (0, 0.5, "b") if space is SPACE else None
    known = tb.Knowledge(return_range=(0, 300), success_threshold=100, easy_start=start)
    teacher = tb.make_teacher(name, space, 3, knowledge=known)
    go_on(teacher)
    teacher.save(path := tmp_path / "new/teacher.zip")
    assert (checkpoint.read(path)["pickle"] is None) == is_plain
    assert go_on(tb.load_teacher(path)) == go_on(teacher)


MINE = """
import teachbench as tb

class Mine(tb.Teacher):
    def sample(self):
        return self.space.sample(self.rng)
"""


def test_a_users_teacher_opens_in_another_process_without_its_file(tmp_path):
    (source := tmp_path / "mine.py").write_text(MINE)
    teacher = tb.make_teacher(f"{source}:Mine", SPACE)
    teacher.services = threading.Lock()
    teacher.save(path := tmp_path / "teacher.zip")
    source.unlink()
    code = f"import teachbench as tb; print(tb.load_teacher({str(path)!r}).sample().seed)"
    assert int(subprocess.check_output([sys.executable, "-c", code])) == teacher.sample().seed


class Locked(tb.Teacher):
    transient = ("lock",)

    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.lock, self.seen = threading.Lock(), np.zeros(2)

    def sample(self):
        self.seen += 1
        return self.space.sample(self.rng)


def test_what_is_transient_is_made_anew_and_a_failure_keeps_the_old_file(tmp_path):
    teacher, path = tb.make_teacher(Locked, SPACE), tmp_path / "teacher.zip"
    teacher.sample()
    teacher.save(path)
    with pytest.raises(tb.InputError, match="Locked cannot be saved"):
        Locked(SPACE).save(path)
    loaded = tb.load_teacher(path)
    assert (loaded.sample(), loaded.seen[0]) == (teacher.sample(), 2)


def test_bad_files_are_named(tmp_path):
    tb.make_teacher("random", SPACE).save(path := tmp_path / "teacher.zip")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(tb.InputError, match="is damaged"):
        tb.load_teacher(path)
    with pytest.raises(tb.InputError, match="cannot read"):
        tb.load_teacher(tmp_path / "none.zip")
    with pytest.raises(tb.InputError, match="cannot write"):
        tb.make_teacher("random", SPACE).save(tmp_path)


def test_a_later_format_and_a_runs_checkpoint_are_refused():
    checkpoint.write(Path("later.zip"), {"format_version": 99})
    with pytest.raises(tb.InputError, match=r"later\.zip has format 99"):
        tb.load_teacher("later.zip")
    checkpoint.write(Path("run.zip"), {"state": {}})
    with pytest.raises(tb.InputError, match="was not written by teacher"):
        tb.load_teacher("run.zip")


class Named(tb.Teacher):
    def __init__(self, space, seed=0, name="first"):
        super().__init__(space, seed)
        self.called = name

    def sample(self):
        return self.space.sample(self.rng)


def test_a_setting_may_be_called_name(tmp_path):
    tb.make_teacher(Named, tb.BoxSpace({"x": (0, 1)})).save(tmp_path / "teacher")
    assert tb.load_teacher(tmp_path / "teacher").called == "first"
    (tmp_path / "my.py").write_text(f"import teachbench as tb\n{inspect.getsource(Named)}")
    teacher, settings = f"{tmp_path}/my.py:Named", {"teacher.name": "second"}
    results = tb.run("toy", teacher, steps=100, settings=settings, out=tmp_path / "runs")
    assert len(results.scores) == 1


class Marker:
    def __reduce__(self):
        return os.makedirs, ("unpickled", 0o777, True)


def test_only_a_colleagues_code_needs_trust(monkeypatch):
    teacher = tb.make_teacher("random", SPACE)
    teacher.save("plain.zip")
    teacher.marker = Marker()
    teacher.save("code.zip")
    monkeypatch.setenv("TEACHBENCH_KEY_FILE", "other.key")
    assert tb.load_teacher("plain.zip").sample() == teacher.sample()
    with pytest.raises(tb.InputError, match=r"code\.zip holds pickled code.*trust=True"):
        tb.load_teacher("code.zip")
    assert not Path("unpickled").exists()
    tb.load_teacher("code.zip", trust=True).save("adopted.zip")
    assert Path("unpickled").exists()
    tb.load_teacher("adopted.zip")


@pytest.mark.parametrize(("space", "cause"), [(SPACE, "executes"), (MazeSpace(), "did not sign")])
def test_an_edited_file_cannot_name_code_to_import(space, cause, tmp_path):
    (tmp_path / "named.py").write_text(f"open('ran', 'w')\n{MINE}")
    tb.make_teacher("random", space).save("teacher.zip")
    with zipfile.ZipFile("teacher.zip") as old, zipfile.ZipFile("edited.zip", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"random"', b'"named.py:Mine"'))
    with pytest.raises(tb.InputError, match=f"{cause}.*trust=True"):
        tb.load_teacher("edited.zip")
    assert not (tmp_path / "ran").exists()
