"""Synthetic learners for the box teachers."""

from dataclasses import replace

import numpy as np

import teachbench as tb

SPACE = tb.BoxSpace({"height": (0, 3), "spacing": (0, 6)})
WALKERS = tb.Knowledge(return_range=(-150, 350), success_threshold=230)
EASY = replace(WALKERS, easy_start=(0, 6))


def report(teacher, task, total_reward, length=1000, **fields):
    teacher.update(tb.Episode(task=task, total_reward=total_reward, length=length, **fields))


def teach(teacher, episodes, learner):
    """Play one episode at a time. `learner(task, number)` gives the return."""
    played = []
    for number in range(episodes):
        task = teacher.sample()
        report(teacher, task, learner(task, number))
        played.append(task.params)
    return np.array(played)


def draws(teacher, count=500):
    return np.array([teacher.sample().params for _ in range(count)])


def solves_below(height):
    return lambda task, number: 300 if task["height"] < height else -100
