"""With its profiles' version, a command of release 1 still finds the runs that it made then."""

import json
import re
import sys
from pathlib import Path

import pytest
from releases.stored import HERE, unpack_runs

NAMES = json.loads((HERE / "1" / "names.json").read_bytes())


def test_every_run_keeps_its_folder_name(command):
    unpack_runs(HERE / "1", Path.cwd())
    for number, (flags, names) in enumerate(NAMES["sweeps"].items()):
        for name in names:
            Path(f"out{number}", name).mkdir(parents=True)
            Path(f"out{number}", name, "result.json").touch()
        status, plan, errors = command(
            f"sweep {flags} --profile-version 1 --dry-run --out out{number}"
        )
        assert status == 0, f"{flags}\n{errors}"
        found = re.findall(r"to do, ([\d,]+) finished", plan)
        assert found == [f"{len(names):,}"], f"{flags}\nwould start these anew:\n{plan}"


@pytest.mark.skipif(
    list(sys.version_info[:2]) != NAMES["notebook"]["python"],
    reason="each version of Python has its own bytecode",
)
def test_a_run_of_a_notebooks_class_keeps_its_folder_name():
    exec(NAMES["notebook"]["cell"], {"__name__": "__main__"})
    assert [run.name for run in Path("out").iterdir()] == [NAMES["notebook"]["name"]]
