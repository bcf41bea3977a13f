"""Time `sac` beside `sb3-sac`, with the former's default settings given to both.

    python scripts/measure/sac_speed.py

They train on flat ground in turns, on one thread. Times are CPU time, environment included.
"""

import argparse
import time

import numpy as np
import torch
from walk_flat import set_up

from teachbench.settings import declared_settings, resolve_settings
from teachbench.students import student_class


def cost(student, curriculum, calls):
    """CPU microseconds per environment step."""
    steps, started = curriculum.steps, time.process_time()
    for _ in range(calls):
        student.learn(curriculum)
    return 1e6 * (time.process_time() - started) / (curriculum.steps - steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", default="lanes")
    parser.add_argument("--turns", type=int, default=9)
    args = parser.parse_args()
    torch.set_num_threads(1)

    defaults = resolve_settings(student_class("sac"), {}, "student")
    pairs = {}
    for name in ("sac", "sb3-sac"):
        known = declared_settings(student_class(name))
        settings = {key: value for key, value in defaults.items() if key in known}
        pairs[name] = set_up(name, settings, seed=0, steps=10**9, engine=args.engine)
        cost(*pairs[name], calls=20)  # Past the random actions, and into the updates.
    costs = np.array([[cost(*pair, calls=8) for pair in pairs.values()] for _ in range(args.turns)])
    for name, median in zip(pairs, np.median(costs, axis=0), strict=True):
        print(f"{name}: {median:.0f} µs a step")
    ratios = costs[:, 1] / costs[:, 0]
    print(f"sac is {np.median(ratios):.2f}x as fast ({ratios.min():.2f} to {ratios.max():.2f})")


if __name__ == "__main__":
    main()
