"""A user's own teachers and student, each of which keeps its state in another way."""

from collections import Counter, deque
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Discrete

import teachbench as tb
from teachbench.students import Student

LINE = tb.BoxSpace({"x": (0, 1)})
AlpGmm = type(tb.make_teacher("alp-gmm", LINE))


@dataclass
class Note:
    is_delegated: bool


class Delegating(tb.Teacher):
    """Is pickled, with the built-in teachers, tasks and episodes that it holds."""

    requires = ("box",)

    def __init__(self, space, seed=0, *, share: float = 0.7):
        super().__init__(space, seed)
        self.share, self.episodes, self.notes = share, deque(maxlen=10), {}
        self.inner = [
            tb.make_teacher("alp-gmm", space, seed, fit_period=40, max_components=3),
            tb.make_teacher("riac", space, seed, capacity=40),
        ]

    def sample(self):
        note = Note(not self.episodes or self.rng.random() < self.share)
        if note.is_delegated:
            task = self.inner[self.rng.integers(2)].sample()
        else:
            best = max(self.episodes, key=lambda episode: episode.total_reward)
            task = self.space.mutate(best.task, self.rng)
        self.notes[task] = note
        return task

    def update(self, episode):
        if self.notes.pop(episode.task).is_delegated:
            self.episodes.append(episode)
        for teacher in self.inner:
            teacher.update(episode)


class Extended(AlpGmm):
    """Adds attributes to a built-in teacher, some of which have no form as plain data."""

    def __init__(self, space, seed=0, *, repeat_every: int = 7, **settings):
        super().__init__(space, seed, **settings)
        self.repeat_every, self.best, self.best_return = repeat_every, None, -np.inf
        self.tally, self.note = Counter(), Note(False)

    def sample(self):
        self.tally["issued"] += 1
        if self.best and self.tally["issued"] % self.repeat_every == 0:
            return self.space.mutate(self.best, self.rng)
        return super().sample()

    def update(self, episode):
        super().update(episode)
        if episode.total_reward > self.best_return:
            self.best, self.best_return = episode.task, episode.total_reward


class SelfSaving(tb.Teacher):
    """Says itself what its state is, and asks a built-in teacher for its own."""

    requires = ("box",)

    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.inner = tb.make_teacher("covar-gmm", space, seed, fit_period=40, max_components=3)
        self.issued = 0

    def sample(self):
        self.issued += 1
        return self.inner.sample() if self.issued % 7 else self.space.sample(self.rng)

    def update(self, episode):
        self.inner.update(episode)

    def get_state(self):
        rng = self.rng.bit_generator.state
        return {"issued": self.issued, "rng": rng, "inner": self.inner.get_state()}

    def set_state(self, state):
        self.issued, self.rng.bit_generator.state = state["issued"], state["rng"]
        self.inner.set_state(state["inner"])


class Climber(Student):
    """Keeps a change to its linear policy if that brought more reward than the one before."""

    n_envs = 4

    def __init__(self, observation_space, action_space, seed=0, *, spread: float = 0.5):
        super().__init__(observation_space, action_space, seed)
        self.spread = spread
        self.reset()

    def reset(self):
        space = self.action_space
        outputs = space.n if isinstance(space, Discrete) else space.shape[0]
        self.weights = np.zeros((np.prod(self.observation_space.shape), outputs))
        self.rewards = deque([-1e9], maxlen=3)

    def act(self, weights, observations):
        outputs = observations.reshape(len(observations), -1) @ weights
        if isinstance(self.action_space, Discrete):
            return outputs.argmax(axis=1)
        return np.tanh(outputs).astype(np.float32)

    def learn(self, loop):
        trial, reward = self.rng.normal(self.weights, self.spread), 0.0
        for _ in range(25):
            if loop.progress < 1:
                reward += float(loop.step(self.act(trial, loop.observations)).rewards.sum())
        if reward >= self.rewards[-1]:
            self.weights = trial
        self.rewards.append(reward)

    def policy(self, rng, explore=False):
        return lambda observations, starts: self.act(self.weights, observations)

    def get_policy(self):
        return {"weights": self.weights.copy()}

    def set_policy(self, arrays):
        self.weights = np.array(arrays["weights"])
