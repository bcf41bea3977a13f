"""Teachers, a student and a profile as users might write them, faults included."""

import ctypes
import os
import random
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np

import teachbench as tb
from teachbench.benchmarks.profiles.toy import toy
from teachbench.students.simulated import Simulated


class Arm:
    def __init__(self, centre):
        self.centre, self.value = centre, 0.0


class Bandit(tb.Teacher):
    """Awkward to save: objects of its own as tags, shared references, a lambda, global draws."""

    def __init__(self, space, seed=0, *, arms: int = 5, pause: float = 0.0):
        super().__init__(space, seed)
        self.arms = [Arm(space.sample(self.rng).params) for _ in range(arms)]
        self.best, self.pause, self.asked = self.arms[0], pause, 0
        self.plays = defaultdict(lambda: 0)

    def sample(self):
        self.asked += 1
        if self.asked % 100 == 0:
            time.sleep(self.pause)
        arm = self.best if random.random() < 0.3 else self.arms[self.rng.integers(len(self.arms))]
        jitter = self.rng.normal(0, 0.1 + 0.01 * (self.plays[arm] % 7), self.space.dims)
        return self.space.task(arm.centre + jitter, self.rng, tag=arm)

    def update(self, episode):
        arm = episode.task.tag
        self.plays[arm] += 1
        arm.value += 0.1 * (episode.total_reward - arm.value)
        if arm.value > self.best.value:
            self.best = arm


class Faulty(tb.Teacher):
    """Goes wrong at its 300th task, unless a file named `mended` exists."""

    def __init__(self, space, seed=0, *, fault: str = "raise"):
        super().__init__(space, seed)
        self.fault, self.asked = fault, 0

    def sample(self):
        self.asked += 1
        if self.asked == 300 and not Path("mended").exists():
            if self.fault == "raise":
                return 1 / 0  # The user's line.
            if self.fault == "crash":
                ctypes.string_at(0)
            if self.fault == "exit":
                os._exit(3)
            if self.fault == "hang":
                time.sleep(600)
            if self.fault == "nan":
                return [np.nan] * self.space.dims
        return self.space.sample(self.rng)


class Stillborn(tb.Teacher):
    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.first = [][0]  # The constructor's line.

    def sample(self):
        return self.first


class Diverging(Simulated):
    def learn(self, loop):
        super().learn(loop)
        self.values[0] = np.nan


def small_toy(cubes: int = 3):
    return replace(toy(cubes), steps=600)


class Sluggish(gymnasium.Env):
    """Its test task lies outside the space, and takes five seconds."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)
    pause = 0.0

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        time.sleep(self.pause)
        return np.zeros(1, np.float32), 0.0, False, False, {}


def slow_to_test():
    profile = tb.gym_profile(
        Sluggish,
        space=tb.BoxSpace({"pause": (0, 1e-9)}),
        apply_task=lambda env, task: setattr(env.unwrapped, "pause", task["pause"]),
        test_tasks=[[0.05]],
        max_steps=100,
        steps=64,
        return_range=(0, 1),
        success_threshold=0.5,
    )
    return replace(profile, evaluations=1)
