"""How many workers there are, and how they start."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from benchmarks.support import PLUGINS, outcomes, states, wait_until

from teachbench.benchmarks.sweeps.options import make_options
from teachbench.storage import store

SELECT = """
import sys
from teachbench.benchmarks.sweeps import local
local.START_METHOD = sys.argv[1]
"""
SCRIPT = """
import multiprocessing, gymnasium, numpy as np, teachbench as tb
from gymnasium.envs.classic_control import CartPoleEnv

print("the script runs")
SHARE = 0.5

class Pole(CartPoleEnv):
    pass

gymnasium.register("OwnPole-v0", Pole, max_episode_steps=20)

class Mine(tb.Teacher):
    def sample(self):
        print("started by", multiprocessing.get_start_method())
        return tb.Task(SHARE * self.space.sample(self.rng).params)

def own_toy():
    from teachbench.benchmarks.profiles.toy import toy
    gymnasium.make("OwnPole-v0")
    return toy()

tb.sweep(profiles=[own_toy], teachers=[Mine], seeds=2, steps=50, out=sys.argv[1])
"""


@pytest.mark.parametrize(
    ("quota", "free", "expected"),
    [(None, None, 31), (2.5, None, 2), (0.5, None, 1), (8, 2.1e9, 3), (8, 1e8, 1), (99, 1e12, 64)],
)
def test_workers_fit_the_limits_on_cpu_and_memory(quota, free, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("proclimits.get_machine_memory_bytes", lambda: 16e9)
    monkeypatch.setattr("proclimits.get_cpu_limit", lambda: quota)
    budget = free and SimpleNamespace(available=free)
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: budget)
    assert make_options().workers == expected
    assert make_options(workers=100).workers == 100


def test_spawned_workers_get_a_scripts_classes_and_end_as_forked_ones_do():
    Path("script.py").write_text(SELECT + SCRIPT)
    for method in ("fork", "spawn"):
        printed = subprocess.check_output([sys.executable, "script.py", method], text=True)
        assert printed.count("the script runs") == 1
        assert f"started by {method}" in next(Path(method).glob(f"*/{store.LOG}")).read_text()
    assert outcomes(Path("spawn")) == outcomes(Path("fork"))


def test_ctrl_c_while_a_spawned_worker_starts_is_no_failure():
    Path("sitecustomize.py").write_text(
        "import pathlib, sys, time\n"
        "if '--multiprocessing-fork' in sys.argv:\n"
        "    pathlib.Path('starting').touch()\n"
        "    while not pathlib.Path('signalled').exists(): time.sleep(0.01)\n"
    )
    line = f"run --profile toy --teacher {PLUGINS}:Bandit --set teacher.pause=0.03 --out out"
    code = f"{SELECT}from teachbench.cli import main; sys.exit(main({line.split()}))"
    sweep = subprocess.Popen(
        [sys.executable, "-c", code, "spawn"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(Path("starting").exists)
    os.killpg(sweep.pid, signal.SIGINT)
    Path("signalled").touch()
    _, errors = sweep.communicate(timeout=120)
    assert (sweep.returncode, "Traceback" in errors) == (130, False)
    assert states(Path("out")) in (["interrupted"], ["waiting"])
