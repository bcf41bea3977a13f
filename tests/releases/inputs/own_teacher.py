"""A user's own teacher, which `teacher.save` stores together with its code.

As a script, it saves the class that it defines, and the same class named as `file.py:Class`.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np
from own_loop import SPACE, teach

import teachbench as tb


class Mood(Enum):
    BOLD = 0.3
    SHY = 0.05


@dataclass
class Best:
    params: np.ndarray
    reward: float = -1.0


def halved(value):
    return value / 2


class Climbing(tb.Teacher):
    def __init__(self, space, seed=0, hope=0.5):
        super().__init__(space, seed)
        self.best, self.mood, self.shrink = Best(space.high / 2), Mood.BOLD, halved
        self.seen = defaultdict(lambda: hope)

    def sample(self):
        steps = [self.rng.normal(0, self.mood.value) for _ in self.best.params]
        params = self.best.params + self.shrink(np.array(steps)) * self.seen[len(self.seen)]
        return self.space.task(np.clip(params, self.space.low, self.space.high), self.rng)

    def update(self, episode):
        is_better = episode.total_reward > self.best.reward
        self.mood = Mood.SHY if is_better else Mood.BOLD
        if is_better:
            self.best = Best(episode.task.params, episode.total_reward)


if __name__ == "__main__":
    for stem, name in {"script": Climbing, "file": "own_teacher.py:Climbing"}.items():
        teacher = tb.make_teacher(name, SPACE, seed=3)
        teach(teacher, 5)
        teacher.save(Path(f"{stem}.zip"))
        np.save(f"{stem}.npy", teach(teacher, 20))
