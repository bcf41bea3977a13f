"""A user's teacher that release 2 saved under Python 3.11, with that Python's bytecode in it."""

import importlib
import re
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from releases.stored import HERE

import teachbench as tb
from teachbench.migrations.teachers import read_first_format
from teachbench.storage import checkpoint


@pytest.fixture(autouse=True)
def saved(monkeypatch):
    with tarfile.open(HERE / "2" / "own_teacher.tar.xz") as archive:
        archive.extractall()
    monkeypatch.syspath_prepend(HERE / "inputs")
    for name in [name for name in sys.modules if name.startswith("own_teacher")]:
        monkeypatch.delitem(sys.modules, name)


def goes_on(stem):
    teach = importlib.import_module("own_loop").teach
    tb.load_teacher(f"{stem}.zip", trust=True).save("again.zip")
    expected = np.load(f"{stem}.npy")
    return teach(tb.load_teacher("again.zip"), len(expected)) == expected.tolist()


def test_a_scripts_teacher_goes_on_where_the_script_defines_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", script := type(sys)("__main__"))
    exec(Path("own_teacher.py").read_text().partition("if __name__")[0], vars(script))
    assert goes_on("script")


def test_a_files_teacher_goes_on_once_the_file_is_loaded():
    tb.make_teacher("own_teacher.py:Climbing", importlib.import_module("own_loop").SPACE)
    assert goes_on("file")


def test_a_file_that_is_where_it_was_is_read():
    contents, _ = read_first_format(Path("file.zip"))
    here = re.sub(
        rb"/tmp/[\w/.]+/own_teacher\.py",
        lambda found: b"." + b"own_teacher.py".rjust(len(found[0]) - 1, b"/"),
        contents["pickle"].tobytes(),
    )
    checkpoint.write(Path("file.zip"), contents | {"pickle": np.frombuffer(here, np.uint8)})
    assert goes_on("file")


@pytest.mark.parametrize("stem", ["script", "file"])
def test_without_its_source_it_is_refused(stem):
    with pytest.raises(tb.InputError, match="Climbing was saved under another version of Python"):
        tb.load_teacher(f"{stem}.zip", trust=True)
