"""What the harness itself costs.

python scripts/measure/sweep_costs.py workers|memory|planning OUT
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.storage import store

DEFAULT_RUNS = "sweep --profiles baseline --profile-version 1 --teachers alp-gmm"


def seconds_of(line: str, out: Path) -> float:
    """The command's wall time, with no thread variable set."""
    plain = {key: value for key, value in os.environ.items() if not key.endswith("_THREADS")}
    command = [sys.executable, "-m", "teachbench", *line.split(), "--out", str(out)]
    started = time.monotonic()
    subprocess.run(command, env=plain, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def workers(out: Path) -> None:
    """It needs two idle cores, and a folder without these runs."""
    seconds_of(f"{DEFAULT_RUNS} --tier smoke", out / "compiled")
    one, two = (seconds_of(f"{DEFAULT_RUNS} --seeds 2 --workers {n}", out / str(n)) for n in (1, 2))
    print(f"two default runs: {one:.0f} s with one worker, {two:.0f} s with two: {one / two:.2f}x")


def memory(out: Path) -> None:
    for steps in ("6M", "60M"):
        total = seconds_of(f"{DEFAULT_RUNS} --seeds 1 --steps {steps}", out / steps)
        (folder,) = store.run_folders(out / steps)
        log = (folder / store.LOG).read_text()
        costs = [float(cost) for cost in re.findall(r"checkpoint at .* in (\S+) s", log)]
        peak = re.findall(r"at most (\d+) MB", log)[-1]
        print(
            f"{steps}: {peak} MB, {total:.0f} s; "
            f"{len(costs)} checkpoints took {sum(costs):.2f} s, or {sum(costs) / total:.2%}",
            flush=True,
        )


def planning(out: Path) -> None:
    teachers = ["random", "alp-gmm", "covar-gmm", "riac", "adr"]
    names = {
        run.name
        for run in make_plan(
            Sweep(suite="stumps", teachers=teachers, seeds=250, profile_version=1)
        ).runs
    }
    print(f"{len(names):,} runs planned in {time.process_time():.1f} CPU-seconds, imports included")
    options = "--profile-version 1 --dry-run"
    seconds_of(f"sweep stumps --teachers {' '.join(teachers)} --seeds 250 {options}", out)
    print(f"their dry run, which also builds each part: {sum(os.times()[2:4]):.1f} CPU-seconds")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (workers, memory, planning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.out)
