"""Stand-ins for a student and for the harness."""

import numpy as np

from teachbench import BoxSpace, Episode

LINE = BoxSpace({"x": (0, 1)})
POOL_TEACHERS = ("dump", "adarft", "balanced-filter", "tscl", "magellan", "staged")
TEACHERS = (*POOL_TEACHERS, "reverse", "jump-start", "adaptive-starts", "nurl")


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
