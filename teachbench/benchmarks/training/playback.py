"""A finished run's student, played step by step so that it can be drawn."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.training.stored import finished_student, restored
from teachbench.rollout.collector import Collector
from teachbench.tasks import Episode, Task


class Playback:
    """Plays on the engine that gave the run's score. It loads the run's code: see `check_code`."""

    def __init__(self, folder: Path, config: RunConfig, slots: int, seed: int) -> None:
        config = restored(config, ["profile"])
        self.profile, self.rng = config.make_profile(), np.random.default_rng(seed)
        self.batch = self.profile.make_test_batch(slots, self.profile.scoring_engine(config.engine))
        self.student = finished_student(folder, config, self.batch)
        self.episodes: dict[int, Episode] = {}

    def play(self, tasks: Sequence[Task], stride: int) -> Iterator[int]:
        """Play a task in each slot. Yield a slot at its start, every `stride` steps and its end."""
        collector = Collector(self.batch, self.profile.success_threshold)
        policy, playing = self.student.policy(self.rng), np.ones(self.batch.size, int)
        collector.start(slots := list(range(self.batch.size)), tasks)
        yield from slots
        steps = 0
        while playing.any():
            if steps % self.student.action_repeat == 0:
                actions = policy(self.batch.observations, collector.lengths == 0)
            _, ended = collector.step(actions, playing)
            steps += 1
            yield from ended if steps % stride else playing.nonzero()[0].tolist()
            self.episodes |= ended
            playing[list(ended)] = 0
