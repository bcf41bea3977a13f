"""Teachers that release 2 saved go on with the very tasks that they would have issued."""

import importlib
import tarfile

import numpy as np
import pytest
from releases.stored import HERE

import teachbench as tb

ARCHIVE = HERE / "2" / "teachers.tar.xz"
NEURAL_TEACHERS = ("goal-gan", "setter-solver", "magellan", "procurl")
with tarfile.open(ARCHIVE) as archive:
    SAVED = [name[2:-4] for name in archive.getnames() if name.endswith(".zip")]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("saved"), filter="data")
    return folder


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_teacher_goes_on_and_can_be_saved_again(name, saved, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HERE / "inputs")
    teach = importlib.import_module("own_loop").teach
    teacher = tb.load_teacher(saved / f"{name}.zip")
    assert (teacher.knowledge == tb.Knowledge()) == name.endswith("-untold")
    teacher.save(tmp_path / "again.zip")
    expected = np.load(saved / f"{name}.npy")
    asked = teach(tb.load_teacher(tmp_path / "again.zip"), len(expected))
    compared = 5 if name in NEURAL_TEACHERS else len(expected)  # Before they learn again.
    np.testing.assert_allclose(asked[:compared], expected[:compared], 0, 1e-4)
