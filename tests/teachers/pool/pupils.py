"""Stand-ins for a student and for the harness."""

from dataclasses import replace

import numpy as np

from teachbench import BoxSpace, Episode, Knowledge, PoolSpace, make_teacher

LINE = BoxSpace({"x": (0, 1)})
POOL_TEACHERS = ("dump", "adarft", "balanced-filter", "tscl", "magellan", "staged")
TEACHERS = (*POOL_TEACHERS, "reverse", "jump-start", "adaptive-starts", "nurl")


def told(name, space, seed=0, **settings):
    """A teacher that knows what `ended` counts as a success, and that the low corner is easy."""
    known = Knowledge(return_range=(0, 1), success_threshold=0.5)
    if isinstance(space, BoxSpace):
        corner = space.task(space.low, np.random.default_rng(0))
        known = replace(known, easy_start=space.values(corner))
    elif isinstance(space, PoolSpace) and space.difficulties is None:
        known = replace(known, difficulty=lambda task: 0)
    return make_teacher(name, space, seed, knowledge=known, **settings)


def ended(task, outcome, length=1, **more):
    """An episode whose return is `outcome`, and which succeeds above one half."""
    reward = float(outcome)
    return Episode(task=task, total_reward=reward, length=length, success=reward > 0.5, **more)


def teach(teacher, episodes, outcome):
    """The tasks issued, each answered at once."""
    tasks = []
    for _ in range(episodes):
        tasks.append(teacher.sample())
        teacher.update(ended(tasks[-1], outcome(tasks[-1])))
    return tasks


def xs(tasks):
    return np.array([task["x"] for task in tasks])


class Prober:
    def __init__(self, outcome, budget=10**6):
        self.outcome, self.budget, self.steps = outcome, budget, 0

    def probe(self, tasks):
        self.steps += len(tasks)
        return [ended(task, self.outcome(task)) for task in tasks]
