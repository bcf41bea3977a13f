"""Users' annotations may name what only a type checker imports."""

import pickle
from pathlib import Path

import pytest

import teachbench as tb
from teachbench.introspection import names_in_class
from teachbench.own_code.annotations import dumps
from teachbench.plugins import code_hashes

SOURCE = """
from dataclasses import dataclass
import teachbench as tb
from teachbench.declare import Count, configurable

@dataclass
class Note:
    worth: Absent | None = None

class Plain(tb.Teacher):
    best: Absent
    def __init__(self, space: Absent, seed=0, scale: Absent | None = 0.1, count: Count = 3):
        super().__init__(space, seed)
        self.scale, self.note = scale, Note(count)
    def sample(self) -> Absent:
        return self.space.sample(self.rng)

@configurable
class Declared(tb.Teacher):
    best: Absent
    scale: Absent = 0.1
    count: Count = 3
    def sample(self) -> Absent:
        return self.space.sample(self.rng)
"""
SPACE = tb.BoxSpace({"x": (0, 1)})


def in_a_cell(name):
    exec(SOURCE, names := {"__name__": "__main__"})
    return names[name]


def in_a_file(name):
    Path("typed.py").write_text(SOURCE)
    return f"typed.py:{name}"


@pytest.mark.parametrize("name", ["Plain", "Declared"])
@pytest.mark.parametrize("place", [in_a_cell, in_a_file])
def test_such_a_teacher_is_made_checked_and_saved(place, name):
    teacher = tb.make_teacher(place(name), SPACE, scale=0.5)
    teacher.save("teacher.zip")
    loaded = tb.load_teacher("teacher.zip")
    assert (loaded.scale, loaded.sample()) == (0.5, teacher.sample())
    with pytest.raises(tb.InputError, match="count"):
        tb.make_teacher(place(name), SPACE, count=0)


def test_such_a_teacher_reaches_a_sweeps_workers():
    teachers = [in_a_cell("Plain"), in_a_cell("Declared")]
    results = tb.sweep(profiles="toy", teachers=teachers, seeds=1, steps=100, out="out")
    assert len(results.scores) == 2


def test_a_class_keeps_its_hash_on_the_way_to_a_worker():
    sent = in_a_cell("Plain")
    before = code_hashes("inline:Plain", sent)
    pickled = dumps(sent)
    del sent.__annotate_func__  # As cloudpickle leaves it in another process.
    assert code_hashes("inline:Plain", pickle.loads(pickled)) == before


def test_an_attribute_that_is_only_annotated_is_not_read():
    assert "best" not in names_in_class(in_a_cell("Plain"))
