"""An actor-critic learns 4,096 CartPoles at once, while a teacher sets each one's pole and motor.

    python examples/batched_cartpole.py [UPDATES]

The simulator is Gymnasium's NumPy CartPole, which steps all its environments as arrays.
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import teachbench as tb

ENVS, ROLLOUT, GAMMA = 4096, 8, 0.97
UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 150

envs = gym.make_vec("CartPole-v1", ENVS, vectorization_mode="vector_entry_point")
physics = envs.unwrapped
physics.length, physics.force_mag = np.zeros((2, ENVS))

space = tb.BoxSpace({"length": (0.1, 2), "force": tb.LogUniform(1, 20)})
curriculum = tb.BatchedCurriculum(tb.make_teacher("alp-gmm", space), ENVS)


def set_tasks(env_ids):
    params = curriculum.assign(env_ids)
    physics.length[env_ids], physics.force_mag[env_ids] = params["length"], params["force"]
    physics.polemass_length = physics.masspole * physics.length


torch.manual_seed(0)
torch.set_num_threads(1)
network = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))  # A logit and a value.
optimiser = torch.optim.Adam(network.parameters(), 0.03)

set_tasks(np.arange(ENVS))
observations, _ = envs.reset(seed=0)
returns, lengths, finished = np.zeros(ENVS), np.zeros(ENVS, int), []
ended = np.zeros(ENVS, bool)
for update in range(1, UPDATES + 1):
    rollout = []
    for _ in range(ROLLOUT):
        logits, values = network(torch.from_numpy(observations)).T
        policy = torch.distributions.Bernoulli(logits=logits, validate_args=False)
        actions = policy.sample()
        is_playing = ~ended  # Gymnasium spends the step after an episode's end on its reset.
        observations, rewards, fell, timed_out, _ = envs.step(actions.long().numpy())
        returns += rewards
        lengths += is_playing
        ended = fell | timed_out
        rollout.append((policy.log_prob(actions), values, *map(torch.tensor, (fell, is_playing))))

        curriculum.report(ended, returns=returns[ended], lengths=lengths[ended])
        set_tasks(ended)
        finished += returns[ended].tolist()
        returns[ended] = lengths[ended] = 0

    # The learner's reward is -1 for a fall, and 0 for any other step.
    target, loss = network(torch.from_numpy(observations))[:, 1].detach(), 0
    for log_probability, values, fell, is_playing in reversed(rollout):
        target = torch.where(is_playing, torch.where(fell, -1, GAMMA * target), values.detach())
        advantage = target - values
        loss += (advantage**2 - 4 * advantage.detach() * log_probability).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if update % 25 == 0:
        pole = physics.length.mean()
        print(f"{curriculum.steps:>9,} steps, return: {np.mean(finished):.0f}, pole: {pole:.2f}")
        finished = []
