"""Kills a sweep at 20 random moments, and compares it with an unbroken one.

python scripts/measure/kill_and_resume.py OUT
"""

import os
import pickle
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from teachbench.benchmarks.sweeps.local import Supervision, prepare
from teachbench.benchmarks.sweeps.options import Options, make_options
from teachbench.benchmarks.sweeps.plan import Plan, Sweep, make_plan
from teachbench.storage import store

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from benchmarks.support import PLUGINS, outcomes

KILLS = 20
TEACHERS = ["alp-gmm", "accel", "paired", f"{PLUGINS}:Bandit"]


def plan(root: Path) -> Plan:
    shared = {"tier": "smoke", "students": ["ppo", "sac"], "steps": 10_000}
    mazes = shared | {"steps": 200_000}  # Or they would end before the kill.
    sweeps = [
        Sweep(profiles="baseline", teachers=TEACHERS, engine="lanes", **shared),
        Sweep(profiles="baseline", teachers=TEACHERS, engine="box2d", **shared),
        Sweep(profiles="maze", teachers=TEACHERS[:3], **mazes),
        Sweep(profiles="maze", teachers=TEACHERS[3], settings={"profile.box": True}, **mazes),
    ]
    return Plan([run for sweep in sweeps for run in make_plan(sweep).runs], root, Options())


def start(root: Path, checkpoint_every: float) -> subprocess.Popen:
    command = [sys.executable, __file__, str(root), str(checkpoint_every)]
    return subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)


def count(phrase: str, root: Path) -> int:
    return sum(log.read_text().count(phrase) for log in root.glob(f"*/{store.LOG}"))


def main(out: Path) -> None:
    whole, broken, rng = out / "whole", out / "broken", random.Random(0)
    for root in (whole, broken):
        todo = prepare(plan(root)).runs
    (out / "runs.pickle").write_bytes(pickle.dumps(todo))  # Planning anew would double the time.
    assert start(whole, 1000).wait() == 0
    runs = len(store.run_folders(whole))
    for kill in range(KILLS):
        # Spread over the sweep: some time after a checkpoint of the next run in turn.
        with start(broken, 0.05) as victim:
            turn = kill * runs // KILLS
            while victim.poll() is None and count("finished", broken) < turn:
                time.sleep(0.1)
            saved = count("checkpoint at", broken)
            while victim.poll() is None and count("checkpoint at", broken) == saved:
                time.sleep(0.1)
            time.sleep(rng.uniform(0, 0.2))
            assert victim.poll() is None, "the sweep ended before it was killed"
            os.killpg(victim.pid, signal.SIGKILL)
    assert start(broken, 0.05).wait() == 0
    expected, found = outcomes(whole), outcomes(broken)
    same = sum(found[name] == expected[name] for name in expected)
    print(f"{KILLS} kills, {count('resumed at', broken)} resumptions: {same} of {runs} identical")
    sys.exit(same != runs)


def sweep(root: Path, checkpoint_every: str) -> None:
    runs = pickle.loads((root.parent / "runs.pickle").read_bytes())
    options = make_options(workers=1, checkpoint_every=checkpoint_every)
    with Supervision(Plan(runs, root, options)) as supervision:
        sys.exit(sum(news == "failed" for _, news, *_ in supervision.messages()))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]))
    else:
        sweep(Path(sys.argv[1]), sys.argv[2])
