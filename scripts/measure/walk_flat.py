"""Train a student on flat ground until it walks.

    python scripts/measure/walk_flat.py sac [--seed 0] [--steps 2M] [--set gamma=0.99 ...]

Flat ground is Stump Tracks with stumps of height 0. Each line reports the test policy on tasks
that it has not met before. Training stops once 90% of them are mastered.
"""

import argparse
import time

import numpy as np
import torch

from teachbench import BoxSpace, make_teacher
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.environments.walker.engine import X
from teachbench.environments.walker.stump_tracks import StumpTracks
from teachbench.rollout.collector import Collector
from teachbench.settings import parse_count, resolve_settings
from teachbench.students import student_class

FLAT = BoxSpace({"height": (0, 0), "spacing": (0, 6)})
MASTERED = 230


def set_up(name, settings, seed, steps, engine):
    """A student, and the curriculum of flat tasks that it trains on."""
    cls, sample = student_class(name), StumpTracks(1, engine=engine)
    settings = resolve_settings(cls, settings, "student")
    student = cls(sample.observation_space, sample.action_space, seed, **settings)
    curriculum = Curriculum(
        make_teacher("random", FLAT, seed),
        Collector(StumpTracks(student.n_envs, engine=engine), MASTERED),
        budget=steps,
        action_repeat=student.action_repeat,
    )
    curriculum.begin()
    return student, curriculum


def examine(student, count, engine, rng):
    """The return and the metres covered on each of `count` fresh tasks."""
    tasks = [FLAT.sample(rng) for _ in range(count)]
    batch = StumpTracks(count, engine=engine)
    batch.start(range(count), tasks)
    start = batch.engine.readings[:, X].copy()
    episodes = Collector(batch, MASTERED).play(student.policy(rng), tasks, student.action_repeat)
    returns = np.array([episode.total_reward for episode in episodes])
    return returns, batch.engine.readings[:, X] - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("student")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", default="2M", help="the budget, which schedules follow")
    parser.add_argument("--every", default="100k", help="steps between tests")
    parser.add_argument("--tasks", type=int, default=32, help="tasks in a test")
    parser.add_argument("--engine", default="lanes")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    torch.set_num_threads(1)

    steps, every = parse_count(args.steps, "steps"), parse_count(args.every, "every")
    settings = dict(pair.split("=", 1) for pair in args.set)
    student, curriculum = set_up(args.student, settings, args.seed, steps, args.engine)
    rng, seconds = np.random.default_rng([args.seed, 1]), 0.0

    def report(label, engine):
        returns, metres = examine(student, args.tasks, engine, rng)
        share = (returns > MASTERED).mean()
        print(
            f"{label}: return {returns.mean():.0f}, {metres.mean():.1f} m, "
            f"{share:.0%} above {MASTERED}",
            flush=True,
        )
        return share

    for milestone in range(every, steps + every, every):
        started = time.process_time()
        while curriculum.steps < min(milestone, steps):
            student.learn(curriculum)
        seconds += time.process_time() - started
        if report(f"{curriculum.steps:,} steps, {seconds:.0f} CPU s", args.engine) >= 0.9:
            break
    # The test that stopped training was picked for being good, so the figure to quote is this one.
    report("final test, on box2d", "box2d")


if __name__ == "__main__":
    main()
