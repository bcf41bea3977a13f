"""Plain PyTorch PPO on CartPole, whose gravity and pole length are chosen by ACCEL.

Run it as `python examples/ppo_accel.py [STEPS]`. Each line about the curriculum is marked.
It needs PyTorch: `pip install ".[torch]"` in the clone.
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import teachbench as tb  # curriculum

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
WORKERS, ROLLOUT, GAMMA, LAMBDA = 8, 64, 0.98, 0.9
torch.manual_seed(0)
torch.set_num_threads(1)


def network(outputs):
    return nn.Sequential(
        nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


actor, critic = network(2), network(1)
optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=2e-3)


@torch.no_grad()
def act(observations):
    return Categorical(logits=actor(torch.as_tensor(observations))).sample().numpy()


@torch.no_grad()
def value(observations):
    return critic(torch.as_tensor(observations))[..., 0].numpy()


def apply_task(env, task):  # curriculum
    pole = env.unwrapped  # curriculum
    pole.gravity, pole.length = task["gravity"], task["length"]  # curriculum
    pole.polemass_length = pole.masspole * pole.length  # curriculum


def make_env():
    env = gym.make("CartPole-v1")
    return tb.CurriculumWrapper(env, None, apply_task)  # curriculum


def collect(envs, observations):
    """A rollout: one more row of observations than of the rest."""
    seen, rows = [observations], []
    for _ in range(ROLLOUT):
        actions = act(seen[-1])
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        seen.append(observations)
        rows.append((actions, rewards, terminated, terminated | truncated))
    return np.array(seen), *map(np.array, zip(*rows, strict=True))


def learn(seen, actions, rewards, terminated, ended, had_ended):
    values, advantages = value(seen), np.zeros(seen.shape[:2], np.float32)
    errors = rewards + GAMMA * values[1:] * ~terminated - values[:-1]
    for t in reversed(range(ROLLOUT)):
        advantages[t] = errors[t] + GAMMA * LAMBDA * advantages[t + 1] * ~ended[t]
    played = ~np.vstack([had_ended, ended[:-1]])  # The step after an end only resets.
    columns = seen[:-1], actions, advantages[:-1], (advantages + values)[:-1]
    seen, actions, advantages, returns = (torch.as_tensor(each[played]) for each in columns)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    before = Categorical(logits=actor(seen)).log_prob(actions).detach()
    for _ in range(4):
        for part in torch.randperm(len(seen)).chunk(2):
            now = Categorical(logits=actor(seen[part])).log_prob(actions[part])
            ratio, advantage = (now - before[part]).exp(), advantages[part]
            gain = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
            error = (critic(seen[part])[:, 0] - returns[part]).square()
            optimiser.zero_grad()
            (0.5 * error - gain).mean().backward()
            optimiser.step()


def first_returns(envs):
    observations, returns, playing = envs.reset()[0], np.zeros(WORKERS), np.ones(WORKERS, bool)
    while playing.any():
        observations, rewards, terminated, truncated, _ = envs.step(act(observations))
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    return returns


envs = gym.vector.SyncVectorEnv([make_env] * WORKERS)
space = tb.BoxSpace({"gravity": (1, 30), "length": (0.2, 2)})  # curriculum
teacher = tb.make_teacher("accel", space, capacity=64, batch=8)  # curriculum
learner = tb.Learner(act=act, value=value, gamma=GAMMA, gae_lambda=LAMBDA)  # curriculum
spare = [make_env() for _ in range(WORKERS)]  # curriculum
envs = tb.share_teacher(envs, teacher, learner=learner, probe_env=spare, budget=STEPS)  # curriculum

observations, had_ended = envs.reset(seed=0)[0], np.zeros(WORKERS, bool)
for _ in range(STEPS // (WORKERS * ROLLOUT)):
    seen, *_, ended = rollout = collect(envs, observations)
    learn(*rollout, had_ended)
    observations, had_ended = seen[-1], ended[-1]

with tb.paused(envs):  # curriculum
    print(f"mean test return: {first_returns(envs).mean():.0f}")
envs.close()
