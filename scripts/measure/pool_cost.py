"""CPU time per episode of each pool teacher on a pool of 100,000 items, set-up included."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from teachbench import Episode, make_teacher
from teachbench.pools import PoolSpace
from teachbench.tasks import Estimates
from teachbench.teachers import teacher_class
from teachbench.teachers.common.issuing import next_task

ITEMS, FEATURES, EPISODES, DECISIONS = 100_000, 8, 10_000, 100
TEACHERS = ("random", "dump", "adarft", "balanced-filter", "tscl", "magellan", "staged")


class Pupil:
    """Succeeds on ever harder items. As the teacher's services, it also plays the probes."""

    budget = EPISODES

    def __init__(self, pool):
        self.pool, self.rng, self.steps = pool, np.random.default_rng(0), 0

    def play(self, task):
        success = self.pool.difficulty(task) < self.steps / EPISODES + self.rng.normal(0, 0.2)
        values, rewards = self.rng.random(DECISIONS + 1), np.zeros(DECISIONS)
        estimates = Estimates(values=values, rewards=rewards, gamma=0.99, gae_lambda=0.95)
        return Episode(
            task=task, total_reward=float(success), length=1, success=success, estimates=estimates
        )

    def probe(self, tasks):
        return [self.play(task) for task in tasks]


def milliseconds(name, pool):
    teacher_class(name)  # Importing is no part of the cost.
    started = time.process_time()
    teacher = make_teacher(name, pool)
    teacher.services = pupil = Pupil(pool)
    for pupil.steps in range(EPISODES):
        teacher.update(pupil.play(next_task(teacher, pupil.rng)))
        teacher.snapshot()
    return 1000 * (time.process_time() - started) / EPISODES


def main():
    features = np.random.default_rng(0).random((ITEMS, FEATURES))
    items = [f"problem-{number}" for number in range(ITEMS)]
    pool = PoolSpace(items, difficulties=features[:, 0], features=features)
    with threadpool_limits(1):
        for name in TEACHERS:
            print(f"{name:16} {milliseconds(name, pool):.3f} ms", flush=True)


if __name__ == "__main__":
    main()
