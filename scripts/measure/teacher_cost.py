"""Measure what the box teachers cost, in CPU time. Prints Markdown rows.

`share` trains a default run with each. `growth` compares the cost of an episode after 20,000 and
after 200,000 synthetic ones.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run

# Every episode of the history is really drawn and reported, but between the timed windows these
# attributes make the periodic fits cheap. They have no bearing on what a teacher stores.
HURRIED: dict[str, dict[str, Any]] = {
    "random": {},
    "alp-gmm": {"counts": [4], "fit_period": 1000},
    "covar-gmm": {"counts": [4], "fit_period": 1000},
    "riac": {},
    "adr": {},
    "oracle": {},
    "spdl": {},
    "goal-gan": {"iterations": 5},
    "setter-solver": {"period": 1000},
    "currot": {"period": 1000},
}
WINDOW = 3_000


def tell(teacher: tb.Teacher, task: tb.Task, excess: float, rng: np.random.Generator) -> None:
    """Report an episode on a task that is harder by `excess` than those solved half the time."""
    total_reward = rng.normal(290 if excess < rng.normal(0, 0.3) else -40, 30)
    teacher.update(tb.Episode(task=task, total_reward=total_reward, length=1000))


def play(teacher: tb.Teacher, episodes: int, rng: np.random.Generator) -> float:
    """CPU-seconds per episode with a learner that never changes and solves the lower half."""
    started = time.process_time()
    for _ in range(episodes):
        task = teacher.sample()
        tell(teacher, task, task.params.mean() - 1.5, rng)
    return (time.process_time() - started) / episodes


def growth(name: str) -> list[str]:
    cells = []
    for dims in (2, 12):
        space = tb.BoxSpace({f"x{dim}": (0, 3) for dim in range(dims)})
        knowledge = tb.Knowledge(easy_start=(1.0,) * dims)
        teacher = tb.make_teacher(name, space, knowledge=knowledge)
        usual = {key: getattr(teacher, key) for key in HURRIED[name]}
        rng, costs = np.random.default_rng(0), []
        for gap in (20_000, 180_000 - WINDOW):
            vars(teacher).update(HURRIED[name])
            play(teacher, gap, rng)
            vars(teacher).update(usual)
            costs.append(1e6 * play(teacher, WINDOW, rng))
        cells.append(f"{costs[0]:.0f} → {costs[1]:.0f} µs ({costs[1] / costs[0]:.2f}×)")
    return cells


def share(name: str) -> list[str]:
    run = Run(configure("baseline", name, profile_version=1, knowledge="high"))
    seconds: dict[str, list[float]] = {"sample": [], "update": []}

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = method(*arguments)
            seconds[method.__name__].append(time.process_time() - started)
            return result

        return call

    # On the class, since the instance's attributes are its state.
    cls = type(run.teacher)
    cls.sample, cls.update = timed(cls.sample), timed(cls.update)
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        run.execute(Path(folder))
    whole, spent = time.process_time() - started, sum(map(sum, seconds.values()))
    return [f"{len(seconds['update'])}", f"{spent:.1f} of {whole:.0f} s", f"{spent / whole:.1%}"]


def main() -> None:
    measures = {"share": share, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--teachers", nargs="+", choices=HURRIED, default=list(HURRIED))
    arguments = parser.parse_args()
    for name in arguments.teachers:
        print(f"| `{name}` |", " | ".join(measures[arguments.measure](name)), "|", flush=True)


if __name__ == "__main__":
    main()
