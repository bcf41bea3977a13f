"""Fixed students, and the services that they would give a teacher."""

import numpy as np

import teachbench as tb
from teachbench.tasks import Estimates

LINE = tb.BoxSpace({"x": (0, 1)})


def episode_of(task, reward, value=0.0):
    """One decision, so its advantage is `reward - value`."""
    estimates = Estimates(
        values=np.array([value, 0.0]), rewards=np.array([reward]), gamma=0.9, gae_lambda=0.5
    )
    return tb.Episode(
        task=task, total_reward=reward, length=512, success=reward > 0, estimates=estimates
    )


class FixedStudents:
    """`student` and `rival` map a task to a return."""

    budget = 10**9

    def __init__(self, student, rival=None):
        self.student, self.rival = student, rival
        self.steps = 0
        self.probed, self.rival_tasks = [], []

    def play(self, player, task):
        self.steps += 512
        return episode_of(task, float(player(task)))

    def probe(self, tasks):
        self.probed.append(list(tasks))
        return [self.play(self.student, task) for task in tasks]

    def probe_rival(self, tasks):
        return [self.play(self.rival, task) for task in tasks]

    def train_rival(self, sample):
        self.rival_tasks.append(sample())
        return [self.play(self.rival, self.rival_tasks[-1])]


def served(name, space, student, rival=None, **settings):
    teacher = tb.make_teacher(name, space, **settings)
    teacher.services = FixedStudents(student, rival)
    return teacher


def teach(teacher, episodes):
    """The tasks issued, each reported before the next."""
    tasks = []
    for _ in range(episodes):
        tasks.append(teacher.sample())
        teacher.update(teacher.services.play(teacher.services.student, tasks[-1]))
    return tasks
