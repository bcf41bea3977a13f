"""Where a default run's CPU time goes, and how far its arithmetic is from the processor's limit.

    python scripts/measure/time_shares.py [PROFILE [TEACHER [STEPS]]]

The limit is the time that a part's multiplications and additions alone would take, at the rate
that this processor reaches on a large product of single-precision matrices.

Acting and stepping take turns inside one compiled call, where no timer reaches. So the run is made
twice: as usual for the total, and through Python at every decision, with the same bits, for the
parts. The rest of the loop is the difference, and carries the noise of both.
"""

import sys
import tempfile
import time
import timeit
from collections import Counter
from functools import wraps
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from teachbench.benchmarks.sweeps.preflight import preload
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.evaluation import Evaluator
from teachbench.benchmarks.training.run import Run
from teachbench.environments.maze.numba_engine import NumbaEngine
from teachbench.environments.walker import batch as walkers
from teachbench.environments.walker.lanes import engine as lanes
from teachbench.environments.walker.units import VELOCITY_ITERATIONS
from teachbench.rollout.collector import Collector
from teachbench.settings import parse_count
from teachbench.storage.store import RunWriter
from teachbench.students.ppo import student as ppo
from teachbench.students.ppo.layout import LSTM, MIN_GRU

# Operations in one pass of solve_joint_velocity, and of solve_contact_velocity for one point.
JOINT_OPERATIONS, CONTACT_OPERATIONS = 63, 38
FEET = 2
WHOLES = ("Tests", "Starting")
REST = "The rest of the loop"
seconds, stack = Counter(), []
CLOCK = min(timeit.repeat(time.process_time, timer=time.process_time, number=10_000)) / 10_000
"""What reading the clock adds to each timed call. It is no part of a usual run."""


def timed(owner, name, label):
    """Charge a function's time, less that of the timed ones in it. WHOLES keep all their own."""
    inner = getattr(owner, name)

    @wraps(inner)
    def outer(*arguments):
        if stack and stack[-1].startswith(WHOLES):
            return inner(*arguments)
        stack.append(label.format(*arguments).removesuffix(" on None"))
        started = time.process_time()
        result = inner(*arguments)
        spent = time.process_time() - started
        seconds[stack.pop()] += spent - CLOCK
        if stack:
            seconds[stack[-1]] -= spent
        return result

    setattr(owner, name, outer)


def peak_rate(size=1024):
    matrix, best = np.ones((size, size), np.float32), np.inf
    for _ in range(30):
        started = time.process_time()
        matrix @ matrix
        best = min(best, time.process_time() - started)
    return 2 * size**3 / best


def operations(run):
    """For each environment step."""
    student, layers = run.student, run.student.network.layers
    products = layers["inputs"] * layers["outputs"] / np.where(layers["kind"] == LSTM, 4, 1)
    products[layers["kind"] == MIN_GRU] = 0  # It has no weights of its own.
    forward = 2 * products / student.action_repeat
    # Going back costs one forward pass for the weights' gradients, and one for the inputs'.
    counts = {"Acting": forward.sum()}
    counts["Learning"] = student.epochs * (forward * (2 + layers["passes_back"])).sum()
    if body := getattr(run.curriculum.player.batch, "body", None):
        solver = len(body.joints) * JOINT_OPERATIONS + FEET * CONTACT_OPERATIONS
        counts["Physics"] = VELOCITY_ITERATIONS * solver
    return counts


def execute(run):
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        run.execute(Path(folder))
    return time.process_time() - started


def main(profile="baseline", teacher="alp-gmm", steps=None):
    config = configure(profile, teacher, steps=steps and parse_count(steps, "steps"))
    preload([config], lambda: False)
    start_up = time.process_time()
    total = start_up + execute(Run(config))

    run, Curriculum.can_play = Run(config), lambda *_: False
    timed(lanes, "step", "Physics")
    timed(NumbaEngine, "step", "Stepping and the view")
    for name in ("observe", "judge"):
        timed(walkers, name, "Lidar, observation and reward")
    timed(Collector, "start", "Starting episodes")
    timed(ppo.acting, "decide", "Acting")
    timed(ppo.PPO, "_collect", REST)
    timed(ppo.Soap, "step", "SOAP")
    timed(ppo.PPO, "learn", "Learning")
    timed(Evaluator, "test", "Tests on {1}")
    timed(Evaluator, "final_measures", "Tests on {1}")
    timed(Run, "_store", "The results folder")
    timed(RunWriter, "flush", "The results folder")
    for name in ("sample", "update"):
        timed(type(run.teacher), name, "The teacher")
    execute(run)
    seconds["Start-up"], seconds[REST] = start_up, 0
    seconds[REST] = total - seconds.total()

    peak, counts, steps = peak_rate(), operations(run), config.steps
    print(f"{total:.1f} CPU-seconds; the limit is {peak / 1e9:.0f} operations a nanosecond")
    for label, spent in seconds.most_common():
        line = f"{label:<38}{spent:6.1f} s{spent / total:6.0%}{1e6 * spent / steps:7.2f} µs a step"
        if label in counts:
            limit = counts[label] / peak
            line += f"; limit {1e6 * limit:.2f} µs, {spent / steps / limit:.1f}× from it"
        print(line)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
