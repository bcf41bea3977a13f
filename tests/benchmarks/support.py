import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from teachbench.storage import store

PLUGINS = str(Path(__file__).with_name("plugins.py"))
EXTENDED = str(Path(__file__).with_name("extended.py"))
COMMAND = [sys.executable, "-m", "teachbench"]
TINY_PPO = {"n_envs": 4, "rollout_length": 16, "batch_size": 32, "hidden": (8,), "epochs": 1}


def prefixed(owner, settings):
    return {f"{owner}.{key}": value for key, value in settings.items()}


def plugin_line(marker):
    lines = Path(PLUGINS).read_text().splitlines()
    return next(number for number, line in enumerate(lines, start=1) if marker in line)


def rows(folder, table=store.EPISODES):
    with (folder / table).open(newline="") as file:
        return list(csv.DictReader(file))


def result(folder):
    return json.loads((folder / store.RESULT).read_text())


def outcome(folder):
    """All of a finished run that must not depend on how it was carried out."""
    tables = {path.name: path.read_bytes() for path in folder.glob("*.csv")}
    tables |= {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}
    with np.load(folder / store.POLICY) as policy:
        weights = {name: array.tobytes() for name, array in policy.items()}
    return tables, weights, result(folder) | {"cpu_seconds": None, "cannot_continue": None}


def outcomes(root):
    found = {folder.name: outcome(folder) for folder in store.run_folders(root)}
    assert found
    return found


def states(root):
    return sorted(store.run_state(folder)[0] for folder in store.run_folders(root))


def start(*arguments, **options):
    """The command in a process group of its own."""
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_group_alive(group):
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True
