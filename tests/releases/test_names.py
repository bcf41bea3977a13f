"""With its profiles' version, a command of release 1 still finds the runs that it stored."""

import json
import re
import sys
import tarfile
from pathlib import Path

import pytest
from releases.stored import HERE, unpack_runs


def unpack_planned(folder):
    with tarfile.open(HERE / "1" / "planned.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "index.json").read_bytes())


def test_every_run_is_found(command, former_defaults):
    unpack_runs(HERE / "1", Path.cwd())
    for out, flags in unpack_planned(Path("planned"))["sweeps"].items():
        for run in (runs := list(Path(out).iterdir())):
            (run / "result.json").touch()
        status, plan, errors = command(f"sweep {flags} --profile-version 1 --dry-run --out {out}")
        assert status == 0, f"{flags}\n{errors}"
        found = re.findall(r"to do, ([\d,]+) finished", plan)
        assert found == [f"{len(runs):,}"], f"{flags}\nwould start these anew:\n{plan}"


def test_a_run_of_a_notebooks_class_is_found():
    index = unpack_planned(Path.cwd())
    if list(sys.version_info[:2]) != index["python"]:
        pytest.skip("each version of Python has its own bytecode")
    (stored,) = Path("out").iterdir()
    exec(index["cell"], {"__name__": "__main__"})
    assert list(Path("out").iterdir()) == [stored]
