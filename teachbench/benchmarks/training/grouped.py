"""The curriculum of a student that makes several attempts at each task, as GRPO does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.errors import require
from teachbench.interfaces import Groups, Policy
from teachbench.rollout.collector import ration
from teachbench.tasks import Episode


class GroupedCurriculum(Curriculum):
    """Meets the teacher as a user's own loop would: by `sample_batch` and `update_group`.

    The steps of a group that the teacher rejects are scouting.
    """

    transient = ("on_rejected",)

    def __init__(self, *args: Any, on_rejected: Callable[[Episode], None], **options: Any) -> None:
        super().__init__(*args, **options)
        self.on_rejected = on_rejected

    def begin(self) -> None:
        """No episode is in play between two calls of `generate`."""

    def generate(self, policy: Policy, group_size: int) -> Groups:
        slots = self.player.batch.size
        tasks = self.teacher.sample_batch(slots // group_size)
        name, space = type(self.teacher).__name__, self.teacher.space
        require(all(map(space.contains, tasks)), f"{name} gave a task that is outside {space!r}")
        self.player.start(list(range(slots)), [task for task in tasks for _ in range(group_size)])

        is_open = np.ones(slots, int)
        record: list[tuple[np.ndarray, ...]] = []
        episodes: dict[int, Episode] = {}
        while not record or (is_open.any() and self.left > 0):
            contexts = self.observations.copy()
            actions = policy(contexts, self.player.lengths == 0)
            outcome, ended = self.player.step(actions, ration(is_open, max(0, self.left)))
            record.append((contexts, actions, outcome.steps > 0))
            self._count(int(outcome.steps.sum()))
            is_open[list(ended)] = 0
            episodes |= ended

        groups = np.arange(slots).reshape(-1, group_size)
        is_kept = [
            not is_open[group].any() and self._keeps([episodes[slot] for slot in group.tolist()])
            for group in groups
        ]
        self.on_step()
        contexts, actions, is_written = map(np.array, zip(*record, strict=True))
        return Groups(contexts, actions, is_written, self.player.returns[groups], np.array(is_kept))

    def _keeps(self, attempts: list[Episode]) -> bool:
        rewards, lengths = [x.total_reward for x in attempts], [x.length for x in attempts]
        is_kept = self.teacher.update_group(attempts[0].task, rewards, lengths=lengths)
        if not is_kept:
            self.trained_steps -= sum(lengths)
            self.scouting_steps += sum(lengths)
        for episode in attempts:
            (self.on_episode if is_kept else self.on_rejected)(episode)
        return is_kept
