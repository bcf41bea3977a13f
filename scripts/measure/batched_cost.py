"""Measure each teacher's CPU time per episode under BatchedCurriculum. Prints Markdown rows.

    python scripts/measure/batched_cost.py box       4,096 slots on a box of 5 parameters
    python scripts/measure/batched_cost.py pool      4,096 slots on a pool of a million
    python scripts/measure/batched_cost.py growth    the box, early and late in a long run

The learner is synthetic, and its time is not counted. Teachers that the space or
BatchedCurriculum refuses are listed last.
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

import teachbench as tb
from teachbench.names import TEACHERS

SLOTS, DIMS, ITEMS, LENGTH = 4096, 5, 1_000_000, 100
SETTINGS = {
    "plr": {"score": "learnability"},
    "dump": {"advantage": "return"},
    "balanced-filter": {"probe": False},
    "goal-gan": {"pretrain": False},
}


class Simulator:
    """Its slots finish in turn, and succeed on the easier half of the tasks."""

    def __init__(self, name, space):
        self.is_box = isinstance(space, tb.BoxSpace)
        easy = (0.5,) * DIMS if self.is_box else None
        known = tb.Knowledge(return_range=(-150, 350), success_threshold=230, easy_start=easy)
        teacher = tb.make_teacher(name, space, knowledge=known, **SETTINGS.get(name, {}))
        self.curriculum = tb.BatchedCurriculum(teacher, SLOTS, budget=10**6 * LENGTH)
        self.rng, self.difficulties, self.episodes = np.random.default_rng(0), np.zeros(SLOTS), 0
        self.note(np.arange(SLOTS), self.curriculum.assign(np.arange(SLOTS)))

    def note(self, ids, params):
        if self.is_box:
            self.difficulties[ids] = np.mean([params[f"x{dim}"] for dim in range(DIMS)], axis=0) / 3
        else:
            self.difficulties[ids] = params["index"] / ITEMS

    def play(self, episodes, at_once, seconds=np.inf):
        """Return the CPU-µs per episode. It stops early once it has taken `seconds`."""
        spent, first, lengths = 0.0, self.episodes, np.full(at_once, LENGTH)
        while self.episodes < first + episodes and spent < seconds:
            ids = (self.episodes + np.arange(at_once)) % SLOTS
            is_solved = self.difficulties[ids] < self.rng.normal(0.5, 0.1, at_once)
            returns = self.rng.normal(np.where(is_solved, 290, -40), 30)
            started = time.process_time()
            self.curriculum.report(ids, returns, lengths)
            params = self.curriculum.assign(ids)
            spent += time.process_time() - started
            self.note(ids, params)
            self.episodes += at_once
        return 1e6 * spent / (self.episodes - first)


def box(simulator, options):
    simulator.play(2 * SLOTS, 1024, options.seconds / 4)  # The first fit loads compiled code.
    return [simulator.play(options.episodes, size, options.seconds) for size in (SLOTS, 64)]


def pool(simulator, options):
    return [simulator.play(options.episodes, SLOTS, options.seconds)]


def growth(simulator, options):
    """Time the second and the last tenth of the run."""
    return [simulator.play(options.episodes // 10, 1024) for _ in range(10)][1::8]


def make_space(is_pool):
    if not is_pool:
        return tb.BoxSpace({f"x{dim}": (0, 3) for dim in range(DIMS)})
    features = np.random.default_rng(0).random((ITEMS, 8))
    features[:, 0] = np.arange(ITEMS) / ITEMS
    return tb.PoolSpace(range(ITEMS), difficulties=features[:, 0], features=features)


def main():
    measures = {"box": box, "pool": pool, "growth": growth}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--teachers", nargs="+", default=list(TEACHERS.entries))
    parser.add_argument("--episodes", type=int, default=10 * SLOTS)
    parser.add_argument("--seconds", type=float, default=0.5, help="the most for a cell")
    options = parser.parse_args()
    space, refused = make_space(options.measure == "pool"), []
    for name in options.teachers:
        try:
            started = time.process_time()
            simulator = Simulator(name, space)
        except tb.InputError:
            refused.append(name)
            continue
        cells = [f"{time.process_time() - started:.1f} s"] * (options.measure == "pool")
        cells += [
            f"{cost:,.{int(cost < 10)}f}" for cost in measures[options.measure](simulator, options)
        ]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    print("Refused:", *refused)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
