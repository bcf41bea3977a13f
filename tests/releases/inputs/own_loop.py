"""A user's own training loop, which stores built-in teachers between sittings."""

import pickle
from pathlib import Path

import numpy as np

import teachbench as tb

SPACE = tb.BoxSpace({"x": (0, 1), "y": (0, 2)})
KNOWLEDGE = tb.Knowledge(return_range=(0, 1), success_threshold=0.5, easy_start=(0, 0))
POOL = {"pool_size": 100}
# Every teacher that can do without the services of a run.
TEACHERS = {
    "random": {},
    "alp-gmm": {"fit_period": 40, "max_components": 3},
    "covar-gmm": {"fit_period": 40, "max_components": 3},
    "riac": {"capacity": 30},
    "adr": {"queue_length": 3},
    "spdl": {"use_critic": False, "period": 20, "first_update": 20},
    "goal-gan": {"tasks_per_update": 20, "iterations": 3, "pretrain": False},
    "setter-solver": {"period": 40, "hidden_size": 8},
    "oracle": {"block": 10},
    "currot": {"particles": 20, "period": 20},
    "plr": {"score": "learnability", "capacity": 16},
    "dump": POOL | {"advantage": "return"},
    "adarft": POOL | {"batch": 8},
    "balanced-filter": {"probe": False, "batch": 4},
    "tscl": POOL,
    "magellan": POOL | {"hidden": 8, "batch": 16, "copy_period": 2},
    "staged": POOL | {"window": 8},
    "reverse": {"window": 8},
    "jump-start": {"window": 8},
}


def make(name):
    return tb.make_teacher(name, SPACE, seed=3, knowledge=KNOWLEDGE, **TEACHERS[name])


def teach(teacher, episodes):
    """Returns what was asked of the student, a row per episode."""
    asked = []
    for _ in range(episodes):
        task = teacher.sample()
        reward = float(np.clip(1.1 - task["x"] - task["y"] / 4, 0, 1))
        teacher.update(tb.Episode(task=task, total_reward=reward, length=50, success=reward > 0.5))
        asked.append([*task.params.tolist(), task.start, task.guided_steps, task.seed])
    return asked


def store(name, folder):
    teacher = make(name)
    teach(teacher, 130)
    (folder / f"{name}.state").write_bytes(pickle.dumps(teacher.get_state()))
    (folder / f"{name}.teacher").write_bytes(pickle.dumps(teacher))
    np.save(folder / f"{name}.npy", teach(teacher, 50))


if __name__ == "__main__":
    Path("stored").mkdir()
    for name in TEACHERS:
        store(name, Path("stored"))
