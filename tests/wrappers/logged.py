"""An environment that keeps its own record, and a teacher that keeps another."""

import gymnasium as gym
import numpy as np

import teachbench as tb

SPACE = tb.BoxSpace({"pay": (-2, 2), "length": (1, 9)})


class Ledger(gym.Env):
    """Pays `pay` and some noise for `length` steps. The task takes effect at the reset."""

    observation_space = gym.spaces.Box(-50, 50, (2,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.log, self.entry, self.coming = [], None, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.task, self.entry = self.coming, [tuple(self.coming.params), 0.0, 0]
        return self._observe(), {}

    def _observe(self):
        return np.array([self.task["pay"], self.entry[2]], np.float32)

    def step(self, action):
        reward = self.task["pay"] + self.np_random.random()
        if not self.entry[2]:
            self.log.append(self.entry)
        self.entry[1:] = self.entry[1] + reward, self.entry[2] + 1
        ended = self.entry[2] >= int(self.task["length"])
        return self._observe(), reward, ended, False, {"gained": self.entry[1] > 0}

    def finished(self, limit):
        return [tuple(each) for each in self.log if each[2] == min(int(each[0][1]), limit)]


def apply_task(env, task):
    env.unwrapped.coming = task


class Listener(tb.Teacher):
    def __init__(self, space=SPACE, seed=0, knowledge=None):
        super().__init__(space, seed, knowledge)
        self.issued, self.episodes = [], []

    def sample(self):
        self.issued.append(self.space.sample(self.rng))
        return self.issued[-1]

    def update(self, episode):
        self.episodes.append(episode)

    def heard(self):
        return [(tuple(e.task.params), e.total_reward, e.length) for e in self.episodes]
