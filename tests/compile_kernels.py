"""Fills Numba's cache, so that tests which run side by side do not each compile the same code."""

import gymnasium

import teachbench
from teachbench.teachers.alp_gmm import AlpGmm

for name, options in [("Parkour-v0", {"body": "fish", "engine": "lanes"}), ("Maze-v0", {})]:
    env = gymnasium.make(f"teachbench/{name}", **options)
    env.reset(seed=0)
    env.step(env.action_space.sample())
AlpGmm.load_kernels(teachbench.BoxSpace(dict.fromkeys("abcdefghijkl", (0, 1))))
