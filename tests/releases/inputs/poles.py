"""A user's own profile."""

import gymnasium as gym

import teachbench as tb


def apply_task(env, task):
    env.unwrapped.length = task["length"]
    env.unwrapped.polemass_length = env.unwrapped.masspole * task["length"]


def poles(longest: float = 4.0):
    return tb.gym_profile(
        lambda: gym.make("CartPole-v1"),
        apply_task,
        space=tb.BoxSpace({"length": (0.05, longest)}),
        test_tasks=[{"length": 0.5}, {"length": 2.0}],
        steps=100_000,
        return_range=(0, 500),
        success_threshold=475,
    )
