"""What sharing a teacher adds to the CPU time of stock Stable-Baselines3 PPO on CartPole.

The set-ups take turns, a rollout each, so that they meet the same load on the machine. Workers'
time is included. These are a run's first steps, where episodes are shortest and cost the most.
The figure is the median over the turns, with its quartiles.
"""

import argparse
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import teachbench as tb

SPACE = tb.BoxSpace({"gravity": (9, 11)})
ROLLOUT = 2048


def apply_task(env, task):
    env.unwrapped.gravity = task["gravity"]


def plain():
    return gym.make("CartPole-v1")


def wrapped():
    return tb.CurriculumWrapper(plain(), None, apply_task)


def cpu_seconds(envs):
    """Linux tells each worker's time in nanoseconds."""
    workers = getattr(envs, "processes", ())
    theirs = (Path(f"/proc/{each.pid}/schedstat").read_text().split()[0] for each in workers)
    return time.process_time() + sum(map(int, theirs)) / 1e9


def set_up(name, workers, in_processes):
    makers = [wrapped if name else plain] * workers
    envs = SubprocVecEnv(makers, "fork") if in_processes else DummyVecEnv(makers)
    if name:
        envs = tb.share_teacher(envs, teacher := tb.make_teacher(name, SPACE))
    model = PPO("MlpPolicy", envs, n_steps=ROLLOUT // workers, seed=0, device="cpu")
    return envs, model, tb.TeacherCallback(model, teacher) if name == "plr" else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=8)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--processes", action="store_true", help="use SubprocVecEnv")
    options = parser.parse_args()
    torch.set_num_threads(1)
    PPO("MlpPolicy", plain(), n_steps=64).learn(64)  # Whatever is loaded on first use.
    names = None, "random", "plr"
    runs = {name: set_up(name, options.workers, options.processes) for name in names}
    seconds = {name: [] for name in names}
    for _ in range(options.rollouts):
        for name, (envs, model, callback) in runs.items():
            started = cpu_seconds(envs)
            model.learn(ROLLOUT, callback=callback, reset_num_timesteps=False)
            seconds[name].append(cpu_seconds(envs) - started)
    for name, (envs, *_) in runs.items():
        envs.close()
        low, added, high = np.percentile(np.divide(seconds[name], seconds[None]) - 1, [25, 50, 75])
        total = f"{name or 'no teacher'}: {sum(seconds[name]):.2f} s"
        print(f"{total}, {added:+.1%} ({low:+.1%} to {high:+.1%})")


if __name__ == "__main__":
    main()
