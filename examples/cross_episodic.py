"""A maze student after the cross-episodic curriculum (Shi et al., 2023; arXiv 2310.08549).

It clones four ever better attempts at each level, and keeps its memory across them. At test it has
four attempts too, and the last one counts. Two plain alternatives learn from the same episodes:
one shuffles each level's attempts, and one clears its memory between them. The program has
its own loop, since teachbench's neither demonstrates nor repeats a level.

Departures:

- An LSTM replaces the Transformer.
- The attempts come from a solver with ever fewer random actions, not from a learner's checkpoints.
- The tasks are our own small mazes.

Run it as `python examples/cross_episodic.py [ROUNDS] [SEEDS]`.
"""

import sys
from itertools import product

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

import teachbench as tb
from teachbench.analysis.statistics import mean
from teachbench.environments.maze import levels
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.interfaces import Transition

NOISE = (0.9, 0.6, 0.3, 0.0)  # The share of random actions in each attempt.
ATTEMPTS, STEP_LIMIT, SPACE = len(NOISE), 30, MazeSpace(side=7, walls=15)
ARMS = ("ordered", "shuffled", "cleared")
SEEN = levels.ENCODING[[levels.WALL, levels.GOAL], 0]
NO_ACTION = -100  # Cross-entropy skips it.


def solver(grid):
    """Return the first action of a shortest path, by pose (x, y, heading), and each move's pose."""
    moves = {}
    for (y, x), heading in product(np.argwhere(grid != levels.WALL).tolist(), range(4)):
        dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[heading]
        ahead = (x, y) if grid[y + dy, x + dx] == levels.WALL else (x + dx, y + dy)
        left, right = (x, y, (heading - 1) % 4), (x, y, (heading + 1) % 4)
        moves[x, y, heading] = left, right, (*ahead, heading)
    best = {pose: 0 for pose in moves if grid[pose[1], pose[0]] == levels.GOAL}
    while nearer := {
        pose: action
        for pose in moves.keys() - best.keys()
        for action, reached in enumerate(moves[pose])
        if reached in best
    }:
        best |= nearer
    return best, moves


class Attempts:
    """A loop in which each slot plays one solvable level again and again."""

    def __init__(self, slots, rng):
        options = {"max_steps": STEP_LIMIT, "actions": 3, "autoreset_mode": "SameStep"}
        self.envs, self.slots = gym.make_vec("teachbench/Maze-v0", slots, **options), slots
        self.rng = rng

    def new_levels(self):
        drawn = iter(lambda: SPACE.sample(self.rng), None)
        solvable = (task for task in drawn if levels.path_length(task.params))
        self.tasks = [next(solvable) for _ in range(self.slots)]
        self.observations = self.features(self.envs.reset(options={"tasks": self.tasks})[0], True)
        self.attempt = np.zeros(self.slots, int)

    def features(self, seen, starts):
        """Return rows of the walls and goal in view, the heading, and whether an attempt begins."""
        view = (seen["image"][..., :1] == SEEN).reshape(self.slots, -1)
        return np.c_[view, np.eye(4)[seen["direction"]], np.ones(self.slots) * starts].astype("f4")

    def step(self, actions):
        seen, rewards, terminated, truncated, _ = self.envs.step(actions)
        counts = self.attempt < ATTEMPTS
        self.observations = self.features(seen, terminated | truncated)
        self.attempt += terminated | truncated
        return Transition(rewards, terminated, truncated, self.observations, counts)

    def demonstrate(self):
        """Return, for each of some new levels, the noisy solver's attempts as (inputs, actions)."""
        self.new_levels()
        best, moves = zip(*(solver(task.params) for task in self.tasks), strict=True)
        firsts = poses = [levels.find_agent(task.params) for task in self.tasks]
        steps = []
        while self.attempt.min() < ATTEMPTS:
            is_random = self.rng.random(self.slots) < np.take(NOISE, self.attempt, mode="clip")
            actions = [plan[pose] for plan, pose in zip(best, poses, strict=True)]
            actions = np.where(is_random, self.rng.integers(3, size=self.slots), actions)
            steps.append((self.observations, actions, self.attempt.copy()))
            step = self.step(actions)
            poses = [
                firsts[slot] if ended else moves[slot][poses[slot]][actions[slot]]
                for slot, ended in enumerate(step.terminated | step.truncated)
            ]
        columns = (np.stack(column, axis=1) for column in zip(*steps, strict=True))
        return [
            [(inputs[attempt == k], actions[attempt == k]) for k in range(ATTEMPTS)]
            for inputs, actions, attempt in zip(*columns, strict=True)
        ]

    def play(self, policy):
        """Return whether each attempt at some new levels succeeds, as (levels, attempts)."""
        self.new_levels()
        solved = np.zeros((self.slots, ATTEMPTS), bool)
        while self.attempt.min() < ATTEMPTS:
            step = self.step(policy(self.observations, self.observations[:, -1] > 0))
            slots = step.terminated & step.learnable
            solved[slots, self.attempt[slots] - 1] = True
        return solved


class CrossEpisodic(tb.Student):
    actions = ("discrete",)

    def __init__(self, observation_space, action_space, seed=0, arm: str = "ordered"):
        super().__init__(observation_space, action_space, seed)
        self.arm = arm
        self.reset()

    def reset(self):
        torch.manual_seed(self.rng.integers(2**31))
        encoder = nn.Sequential(nn.Linear(self.observation_space.shape[0], 64), nn.ReLU())
        memory, head = nn.LSTM(64, 64), nn.Linear(64, self.action_space.n)
        self.network = nn.ModuleList([encoder, memory, head])
        self.optimiser = torch.optim.Adam(self.network.parameters(), 5e-3)
        self.data = []

    def logits(self, inputs, state=None):
        encoder, memory, head = self.network
        hidden, state = memory(encoder(inputs), state)
        return head(hidden), state

    def sequences(self, attempts):
        """Arrange one level's attempts as sequences, each of which begins with a blank memory."""
        if self.arm == "shuffled":
            attempts = [attempts[k] for k in self.rng.permutation(ATTEMPTS)]
        groups = [[each] for each in attempts] if self.arm == "cleared" else [attempts]
        return [
            [torch.from_numpy(np.concatenate(part)) for part in zip(*group, strict=True)]
            for group in groups
        ]

    def learn(self, loop):
        self.data += map(self.sequences, loop.demonstrate())
        for picks in self.rng.integers(len(self.data), size=(20, 32)):
            inputs, actions = zip(*(each for i in picks for each in self.data[i]), strict=True)
            logits, _ = self.logits(pad_sequence(inputs))
            targets = pad_sequence(actions, padding_value=NO_ACTION)
            self.optimiser.zero_grad()
            nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
            self.optimiser.step()

    def policy(self, rng, explore=False):
        state, begun = None, 0

        @torch.no_grad()
        def act(observations, starts):
            nonlocal state, begun
            blank = starts & ((begun % ATTEMPTS == 0) | (self.arm == "cleared"))
            state = state and [part * torch.from_numpy(~blank[:, None]) for part in state]
            begun = begun + starts
            [logits], state = self.logits(torch.from_numpy(observations)[None], state)
            return (logits.numpy() + explore * rng.gumbel(size=logits.shape)).argmax(axis=1)

        return act

    def get_policy(self):
        return {name: part.numpy().copy() for name, part in self.network.state_dict().items()}

    def set_policy(self, arrays):
        self.network.load_state_dict({name: torch.tensor(part) for name, part in arrays.items()})


def train(arm, seed, rounds):
    loop = Attempts(128, np.random.default_rng([seed, 1]))
    loop.new_levels()
    inputs = gym.spaces.Box(0, 1, loop.observations.shape[1:])
    student = CrossEpisodic(inputs, loop.envs.single_action_space, seed, arm)
    for _ in range(rounds):
        student.learn(loop)
    return student


def solved(student, explore):
    """Return the percentage of 1,000 fresh levels that the student solves, at each attempt."""
    policy = student.policy(np.random.default_rng(1), explore)
    return 100 * Attempts(1000, np.random.default_rng(0)).play(policy).mean(axis=0)


def main(rounds=15, seeds=5):
    torch.set_num_threads(1)
    last = {actions: {arm: [] for arm in ARMS} for actions in ("sampled", "likeliest")}
    for seed, arm in product(range(100, 100 + seeds), ARMS):
        student = train(arm, seed, rounds)
        for actions, scores in last.items():
            by_attempt = solved(student, explore=actions == "sampled")
            scores[arm].append(by_attempt[-1])
            print(f"{arm}, seed {seed}, {actions}: % by attempt {by_attempt.round(1)}", flush=True)
    for actions, scores in last.items():
        for arm in ARMS[1:]:  # The arms share their seeds.
            scores[f"ordered - {arm}"] = np.subtract(scores["ordered"], scores[arm])
        for name, values in scores.items():
            print(f"{actions}: {name}", "{:.1f} [{:.1f}, {:.1f}]".format(*mean(values)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
