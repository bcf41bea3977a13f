"""Damages an interrupted run at random, resumes it, and compares it with the unbroken run.

python scripts/measure/corruptions.py OUT [TRIALS]

One trial in twenty damages the cache of compiled code, since compiling again is slow.
"""

import gc
import json
import multiprocessing
import os
import random
import shutil
import sys
from collections import Counter
from pathlib import Path

import numba

from teachbench.benchmarks.sweeps.plan import make_plan
from teachbench.benchmarks.sweeps.preflight import preload
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.sweeps.worker import Worker
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store

FORK = multiprocessing.get_context("fork")
STEPS = 120
DAMAGES = {
    "flipped bit": lambda data, at, rng: (
        data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    ),
    "cut short": lambda data, at, rng: data[:at],
    "zeroed block": lambda data, at, rng: (
        data[:at] + bytes(len(data[at:][:512])) + data[at + 512 :]
    ),
    "lost bytes": lambda data, at, rng: data[:at] + data[at + rng.randint(1, 99) :],
    "added bytes": lambda data, at, rng: data[:at] + rng.randbytes(9) + data[at:],
    "Windows line ends": lambda data, at, rng: data.replace(b"\n", b"\r\n"),
}


def work(plan, stop_at=None):
    """The run in a real worker. Returns its state and the reason for it."""
    ours, theirs = FORK.Pipe(duplex=False)
    worker = Worker(plan, plan.runs[0], theirs)

    def target():
        def after_rollout(run, usual=Run._after_rollout):
            usual(run)
            worker.stopping = bool(stop_at) and run.curriculum.steps >= stop_at

        Run._after_rollout = after_rollout
        worker()

    (process := FORK.Process(target=target)).start()
    process.join()
    ending = "crashed", ""
    while ours.poll():
        ending = message if isinstance((message := ours.recv())[0], str) else ending
    return ending


def outcome(folder):
    files = {
        name: (folder / name).read_bytes() for name in store.TABLES if (folder / name).exists()
    }
    return files, json.loads((folder / store.RESULT).read_bytes()) | {"cpu_seconds": None}


def main(out, trials):
    out.mkdir(parents=True)
    os.environ["TEACHBENCH_CACHE"] = str(cache := out / "cache")
    numba.njit(lambda: 0)()  # So that no worker has to start the compiler.
    parts = {"profiles": "toy", "teachers": "alp-gmm", "settings": {"teacher.fit_period": 40}}
    # Planning leaves the kernels unloaded, so that each worker reads the cache.
    plan = make_plan(open_sweep(**parts, seeds=1, steps=STEPS, evaluations=3, out=out))
    folder, interrupted = plan.folder(plan.runs[0]), out / "interrupted"
    folder.mkdir()
    assert work(plan)[0] == "finished"
    unbroken = outcome(folder)
    shutil.rmtree(folder)
    folder.mkdir()
    assert work(plan, stop_at=STEPS // 2)[0] == "interrupted"
    folder.rename(interrupted)

    rng, counts = random.Random(0), Counter()
    for trial in range(trials):
        if trial == trials // 20:
            preload(plan.runs, lambda: False)
            gc.freeze()
        shutil.copytree(interrupted, folder)
        if trial < trials // 20:
            kind, files = "cache", sorted(cache.rglob("*.nb?"))
        elif trial % 2:
            kind, files = "checkpoint", [folder / store.CHECKPOINT]
        else:
            kind, files = "table", [folder / x for x in store.TABLES if (folder / x).exists()]
        data = (file := rng.choice(files)).read_bytes()
        damage = rng.choice(list(DAMAGES.values()))
        file.write_bytes(damage(data, rng.randrange(len(data)), rng))
        state, reason = work(plan)
        if state != "finished":
            verdict = f"{state.upper()}: {reason}"
        elif outcome(folder) != unbroken:
            verdict = "WRONG"
        else:
            is_resumed = "resumed at" in (folder / store.LOG).read_text()
            verdict = f"same result, {'resumed' if is_resumed else 'started again'}"
        counts[kind, verdict] += 1
        shutil.rmtree(folder)
    for (kind, verdict), count in sorted(counts.items()):
        print(f"{count:5} {kind}: {verdict}")
    return any(not verdict.startswith("same") for _, verdict in counts)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000))
