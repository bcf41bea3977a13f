"""Where a default run's CPU time goes, and how far its arithmetic is from the processor's limit.

    python scripts/measure/time_shares.py [TEACHER]

The limit is the time that a part's multiplications and additions alone would take, at the rate
that this processor reaches on a large product of single-precision matrices.
"""

import sys
import tempfile
import time
from collections import Counter
from functools import wraps
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.evaluation import Evaluator
from teachbench.benchmarks.training.run import Run
from teachbench.environments.walker.batch import Walkers
from teachbench.environments.walker.lanes.engine import LanesEngine
from teachbench.environments.walker.units import VELOCITY_ITERATIONS
from teachbench.students.ppo import PPO

# Operations in one pass of solve_joint_velocity, and of solve_contact_velocity for one point.
JOINT_OPERATIONS, CONTACT_OPERATIONS = 63, 38
FEET = 2
seconds, stack = Counter(), []


def timed(owner, method, label):
    """Charge a method's time, less that of the timed methods in it. A test keeps all its own."""
    inner = getattr(owner, method)

    @wraps(inner)
    def outer(self, *arguments):
        if stack and stack[-1].startswith("Tests"):
            return inner(self, *arguments)
        stack.append(label.format(*arguments))
        started = time.process_time()
        result = inner(self, *arguments)
        spent = time.process_time() - started
        seconds[stack.pop()] += spent
        if stack:
            seconds[stack[-1]] -= spent
        return result

    setattr(owner, method, outer)


def peak_rate(size=1024):
    matrix, best = np.ones((size, size), np.float32), np.inf
    for _ in range(30):
        started = time.process_time()
        matrix @ matrix
        best = min(best, time.process_time() - started)
    return 2 * size**3 / best


def operations(run):
    """For each environment step."""
    student, body = run.student, run.curriculum.player.batch.body
    actor, critic = (
        sum(2 * weights.numel() for weights in part.parameters()) / student.action_repeat
        for part in (student.network.actor, student.network.critic)
    )
    solver = len(body.joints) * JOINT_OPERATIONS + FEET * CONTACT_OPERATIONS
    return {
        "Physics": VELOCITY_ITERATIONS * solver,
        "Acting": actor,
        # A backward pass costs two forward ones. The critic's extra pass is for the advantages.
        "Learning": 3 * student.epochs * (actor + critic) + critic,
    }


def main(teacher="alp-gmm"):
    run = Run(configure("baseline", teacher))
    run.curriculum.player.batch.start([0], run.evaluator.tasks[:1])  # Loads the compiled code.
    seconds["Start-up: imports and compiled code"] = time.process_time()
    timed(LanesEngine, "step", "Physics")
    timed(Walkers, "step", "Lidar, observation and reward")
    timed(Walkers, "start", "Building terrain")
    timed(Curriculum, "step", "Bookkeeping and the results folder")
    timed(PPO, "_collect", "Acting")
    timed(PPO, "learn", "Learning")
    timed(Evaluator, "test", "Tests on {}")
    for method in ("sample", "update"):
        timed(type(run.teacher), method, "The teacher")
    with tempfile.TemporaryDirectory() as folder:
        run.execute(Path(folder))
    total, steps, peak, counts = time.process_time(), run.config.steps, peak_rate(), operations(run)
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
