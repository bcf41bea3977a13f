"""Stable-Baselines3's PPO under PLR, on a space with a range, a whole number, a scale and a choice.

Run it as `python examples/sb3_mixed_space.py [STEPS]`, after `pip install ".[sb3]"` in the clone.
"""

import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import teachbench as tb

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 40_000
CHUNKS = 2
GRAVITY = {"moon": 1.6, "mars": 3.7, "earth": 9.8}
SPACE = tb.BoxSpace(
    {
        "length": (0.25, 1),
        "motors": tb.Integer(1, 4),
        "mass": tb.LogUniform(0.01, 1),
        "planet": tb.Choice(*GRAVITY),
    }
)
TESTS = [{"length": 0.5, "motors": 2, "mass": 0.1, "planet": planet} for planet in GRAVITY]
torch.set_num_threads(1)


def apply_task(env, task):
    pole = env.unwrapped
    pole.length, pole.masspole = task["length"], task["mass"]
    pole.force_mag, pole.gravity = 5.0 * task["motors"], GRAVITY[task["planet"]]
    # CartPole works these out only when it is made.
    pole.total_mass = pole.masspole + pole.masscart
    pole.polemass_length = pole.masspole * pole.length


def make_env():
    return tb.CurriculumWrapper(gym.make("CartPole-v1"), None, apply_task)


teacher = tb.make_teacher("plr", SPACE, capacity=64)
envs = tb.share_teacher(make_vec_env(make_env, n_envs=8), teacher)
model = PPO("MlpPolicy", envs, n_steps=64, batch_size=256, learning_rate=1e-3, seed=0)
callback = tb.TeacherCallback(model, teacher, budget=STEPS)
for _ in range(CHUNKS):
    model.learn(STEPS // CHUNKS, callback=callback)
    with tb.paused(envs, tasks=TESTS):
        mean, _ = evaluate_policy(model, envs, n_eval_episodes=8)
    print(f"after {teacher.services.steps:,} steps, mean test return: {mean:.0f}")

with tempfile.TemporaryDirectory() as folder:
    teacher.save(Path(folder) / "teacher.zip")
    loaded = tb.load_teacher(Path(folder) / "teacher.zip")
print("the saved teacher's next task:", SPACE.values(loaded.sample()))
