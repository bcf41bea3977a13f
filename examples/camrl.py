"""A walker student after CAMRL (Huang et al., 2022; arXiv 2211.03352).

Six networks each learn one band of stump heights. In some rounds they train in a chosen order, and
a transfer loss brings learned mixes of the earlier networks closer to the later ones. The plain
alternative trains the same networks separately. The program has its own loop, since teachbench's
does not tell a student its task.

Departures:

- The tasks are bands of stump heights, on one body. Each slot keeps its height and spacing.
- The learner is PPO, and a task's loss is its mean loss in its last round.
- Gaps are averaged over the weights. Summed, and so divided by a far larger variance, they would
  give almost no gradient.
- Similarity is the cosine between two networks' weights.
- Losses are standardised over each task's own history.
- All networks start from the same weights, so that their units correspond.
- The transfer matrix keeps its diagonal of ones, and ranks are smoothed by a logistic function.

Run it as `python examples/camrl.py [ROUNDS] [SEEDS]`.
"""

import sys
from itertools import pairwise, product

import gymnasium as gym
import numpy as np
import torch

import teachbench as tb
from teachbench.analysis.statistics import mean
from teachbench.interfaces import Transition

BANDS = 6
SLOTS = 32  # For each band.
ROLLOUT = 32  # Decisions in a round.
HELD = 4  # Steps for which an action is held.
GAMMA, LAMBDA, NOISE = 0.98, 0.8, 0.5
WARM_UP = 10  # Rounds before any transfer.
MOST_TRANSFER = 0.05


class Bands:
    """A loop on Stump Tracks, whose slots are shared evenly between the bands, the lowest first."""

    def __init__(self, rng, max_steps):
        options = {"max_steps": max_steps, "autoreset_mode": "SameStep"}
        self.envs = gym.make_vec("teachbench/StumpTracks-v0", BANDS * SLOTS, **options)
        heights = (np.arange(BANDS).repeat(SLOTS) + rng.random(BANDS * SLOTS)) * 3 / BANDS
        tasks = [{"height": height, "spacing": rng.uniform(0, 6)} for height in heights]
        seed = int(rng.integers(2**31))
        self.observations, _ = self.envs.reset(seed=seed, options={"tasks": tasks})

    def step(self, actions):
        """Hold the actions. What a slot earns after its episode has ended is left out."""
        rewards, reached = np.zeros(len(actions)), self.observations.copy()
        terminated, truncated = np.zeros((2, len(actions)), bool)
        for _ in range(HELD):
            self.observations, reward, fell, timed_out, info = self.envs.step(actions)
            live = ~(terminated | truncated)
            rewards += reward * live
            reached[live] = self.observations[live]
            for slot in (live & (fell | timed_out)).nonzero()[0]:
                reached[slot] = info["final_obs"][slot]
                terminated[slot], truncated[slot] = fell[slot], timed_out[slot]
        return Transition(rewards, terminated, truncated, reached, np.ones(len(actions), bool))

    def play(self, policy):
        """Return each band's mean return over the first episode of each of its slots."""
        returns, live = np.zeros(BANDS * SLOTS), np.ones(BANDS * SLOTS, bool)
        while live.any():
            step = self.step(policy(self.observations, None))
            returns += step.rewards * live
            live &= ~(step.terminated | step.truncated)
        return returns.reshape(BANDS, SLOTS).mean(axis=1)


def rank_penalty(row, scores):
    """Return how far the row's smoothed ranks are from the ranks of the scores."""
    ranks = torch.sigmoid((row[:, None] - row) * 10 / MOST_TRANSFER).sum(dim=1) - 0.5
    return (ranks - scores.argsort().argsort()).square().sum()


class Camrl(tb.Student):
    actions = ("continuous",)
    n_envs, action_repeat = BANDS * SLOTS, HELD

    def __init__(self, observation_space, action_space, seed=0, transfers: bool = True):
        super().__init__(observation_space, action_space, seed)
        self.transfers = transfers
        # A network gives the mean actions, then the value. A layer's last row is its bias.
        widths = observation_space.shape[0], 64, 64, action_space.shape[0] + 1
        self.shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]
        self.reset()

    def reset(self):
        layers = [self.rng.normal(0, shape[0] ** -0.5, shape).ravel() for shape in self.shapes]
        first = torch.tensor(np.r_[*layers[:-1], 0.01 * layers[-1]], dtype=torch.float32)
        self.weights = [first.clone().requires_grad_() for _ in range(BANDS)]
        self.optimisers = [torch.optim.Adam([each], 2e-3) for each in self.weights]
        self.transfer = torch.eye(BANDS)  # Row t: the share of network t in each other's mix.
        self.losses, self.past_terms = [], []

    def forward(self, weights, x):
        layers = weights.split([rows * columns for rows, columns in self.shapes], dim=-1)
        for depth, (layer, shape) in enumerate(zip(layers, self.shapes, strict=True)):
            layer = layer.unflatten(-1, shape)
            x = (x.relu() if depth else x) @ layer[..., :-1, :] + layer[..., -1:, :]
        return x[..., :-1], x[..., -1]

    @torch.no_grad()
    def forward_all(self, observations):
        """Return the mean actions and the values of all slots, each by its band's network."""
        by_band = torch.from_numpy(observations).unflatten(0, (BANDS, -1))
        outputs = self.forward(torch.stack(self.weights), by_band)
        return [each.flatten(0, 1).numpy() for each in outputs]

    def collect(self, loop):
        """Return a rollout for each band: observations, actions, means, advantages and returns."""
        rows, errors = [], []
        for _ in range(ROLLOUT):
            seen = loop.observations.copy()
            means, values = self.forward_all(seen)
            step = loop.step(actions := self.rng.normal(means, NOISE))
            later = self.forward_all(step.next_observations)[1] * ~step.terminated
            error = 0.1 * step.rewards.clip(-30) + GAMMA * later - values
            errors.append((error, step.terminated | step.truncated))
            rows.append([seen, actions, means, values])
        advantage = 0
        for row, (error, ended) in zip(rows[::-1], errors[::-1], strict=True):
            advantage = error + GAMMA * LAMBDA * ~ended * advantage
            row[3:] = advantage, advantage + row[3]
        by_slot = [torch.tensor(np.stack(part, axis=1)).float() for part in zip(*rows, strict=True)]
        return [[part.chunk(BANDS)[t].flatten(0, 1) for part in by_slot] for t in range(BANDS)]

    def train_band(self, t, rollout, penalty=lambda: 0):
        """Take PPO's steps on network t, and return its mean loss."""
        losses, epochs = [], [self.rng.permutation(SLOTS * ROLLOUT) for _ in range(3)]
        for batch in np.reshape(epochs, (-1, 256)):
            seen, actions, old, advantages, returns = (part[batch] for part in rollout)
            means, values = self.forward(self.weights[t], seen)
            ratio = (((actions - old) ** 2 - (actions - means) ** 2).sum(1) / (2 * NOISE**2)).exp()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            gain = torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
            loss = (0.5 * (values - returns) ** 2 - gain).mean()
            self.optimisers[t].zero_grad()
            (loss + penalty()).backward()
            torch.nn.utils.clip_grad_norm_(self.weights[t], 0.5)
            self.optimisers[t].step()
            losses.append(loss.item())
        return np.mean(losses)

    def chance_of_transfer(self):
        """Return a probability that falls with time, and rises with outlying or falling losses."""
        if not self.transfers or len(self.losses) < WARM_UP:
            return 0
        z = (self.losses[-1] - np.mean(self.losses, axis=0)) / np.std(self.losses, axis=0)
        return (np.mean(abs(z) > 2) + np.exp(-len(self.losses) / 1000) + np.exp(-z.mean() / 40)) / 3

    def gaps(self, t, row, taken):
        """Return the squared distance of the remaining networks from their mixes of those taken."""
        weights = torch.stack(self.weights).detach()
        rest = [s for s in range(BANDS) if s not in (*taken, t)]
        earlier = self.transfer[taken][:, rest].T @ weights[taken]
        gaps = weights[rest] - earlier - row[rest, None] * self.weights[t]
        return gaps.square().mean(dim=1).sum()

    def terms(self, t, row, taken):
        """Return the four terms of the cost of training t next, with this row of the matrix."""
        others, weights = torch.arange(BANDS) != t, torch.stack(self.weights).detach()
        losses = torch.tensor(self.losses[-1], dtype=torch.float32)
        own = (1 + 0.01 * row[others].sum()) * losses[t]
        likeness = torch.cosine_similarity(weights[t], weights)
        ranks = [rank_penalty(row[others], scores[others]) for scores in (losses, likeness)]
        return torch.stack([own, self.gaps(t, row, taken), *ranks])

    def choose(self, taken):
        """Choose the next task and fit its row. Return it, with its transfer loss as a function."""
        rest = [t for t in range(BANDS) if t not in taken]
        terms = torch.stack([self.terms(t, self.transfer[t], taken) for t in rest]).detach()
        self.past_terms.append(terms)
        scales = 1 / (torch.cat(self.past_terms).var(dim=0) + 1e-8)
        t = rest[(terms @ scales).argmin()]
        row = self.transfer[t].clone().requires_grad_()
        for k in range(10):  # Frank-Wolfe: move toward the best corner of the box.
            [gradient] = torch.autograd.grad(self.terms(t, row, taken) @ scales, row)
            row = row.lerp(MOST_TRANSFER * (gradient < 0), 2 / (k + 2)).detach().requires_grad_()
        self.transfer[t], self.transfer[t, t] = row.detach(), 1
        return t, lambda: 0.1 * scales[1] * self.gaps(t, self.transfer[t], taken)

    def learn(self, loop):
        rollouts, losses, taken = self.collect(loop), np.zeros(BANDS), []
        is_transfer = self.rng.random() < self.chance_of_transfer()
        for turn in range(BANDS):
            t, penalty = self.choose(taken) if is_transfer else (turn, lambda: 0)
            losses[t] = self.train_band(t, rollouts[t], penalty)
            taken.append(t)
        self.losses.append(losses)

    def policy(self, rng, explore=False):
        return lambda seen, starts: rng.normal(self.forward_all(seen)[0], NOISE * explore)

    def get_policy(self):
        return {"weights": torch.stack(self.weights).detach().numpy()}

    def set_policy(self, arrays):
        for weights, array in zip(self.weights, arrays["weights"], strict=True):
            weights.detach().copy_(torch.tensor(array))


def train(transfers, seed, rounds):
    loop = Bands(np.random.default_rng([seed, 1]), max_steps=600)
    spaces = loop.envs.single_observation_space, loop.envs.single_action_space
    student = Camrl(*spaces, seed, transfers)
    for _ in range(rounds):
        student.learn(loop)
    return student


def score(student):
    """Return the student's mean return in each band, on tasks that no training has drawn."""
    rng = np.random.default_rng(0)
    return Bands(rng, max_steps=2000).play(student.policy(rng))


def main(rounds=120, seeds=5):
    torch.set_num_threads(1)
    returns = {"camrl": [], "separate": []}
    for seed, arm in product(range(100, 100 + seeds), returns):
        by_band = score(train(arm == "camrl", seed, rounds))
        returns[arm].append(by_band.mean())
        print(f"{arm}, seed {seed}: mean return by band {by_band.round()}", flush=True)
    returns["difference"] = np.subtract(*returns.values())  # The arms share their seeds.
    for name, values in returns.items():
        print(name, "{:.1f} [{:.1f}, {:.1f}]".format(*mean(values)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
