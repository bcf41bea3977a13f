"""Farama's own DoorKey, over its size. It needs `pip install "teachbench[minigrid]"`.

teachbench sweep --profiles examples/doorkey.py:doorkey --teachers random alp-gmm --out runs/doorkey
"""

import gymnasium as gym

import teachbench as tb


def apply_task(env, task):
    grid = env.unwrapped
    grid.width = grid.height = task["size"]
    grid.max_steps = 10 * task["size"] ** 2


def doorkey():
    return tb.gym_profile(
        lambda: gym.make("minigrid:MiniGrid-DoorKey-5x5-v0"),
        apply_task,
        space=tb.BoxSpace({"size": tb.Integer(5, 8)}),
        test_tasks=[{"size": size} for size in (5, 6, 7, 8)] * 5,
        steps=200_000,
        return_range=(0, 1),
        success_threshold=0,
    )
