"""Level replay: visits, a score and a buffer, joined."""

from collections.abc import Callable, Iterable

import numpy as np

from teachbench.knowledge import Knowledge
from teachbench.settings import convert
from teachbench.tasks import Episode, Task
from teachbench.teachers.parts.buffers import Level, LevelBuffer
from teachbench.teachers.parts.measuring import Visits
from teachbench.teachers.parts.scores import Score, score_visit, with_needs

# Added at random to every score. Otherwise, where all are 0, one level would stay first for good.
_TIE_BREAK = 1e-9


class Replay(Visits):
    """Scores each level once its visit is complete, and offers it to a buffer.

    Args:
        buffer: Where the levels are kept.
        score: A score's name, or a function of one visit's episodes.
        attempts: Episodes in a visit.
        seed: Fixes the draws from the buffer, and the order of equal scores.
    """

    state_fields = "buffer rng"
    transient = ("score",)  # It may be a function.

    def __init__(self, buffer: LevelBuffer, score: Score, attempts: int = 1, seed: int = 0) -> None:
        super().__init__(attempts)
        self.buffer = buffer
        self.score = convert(score, Score, "score")
        self.rng = np.random.default_rng(seed)

    def draw(self) -> Task:
        """Draw a level from the buffer."""
        return self.buffer.draw(self.rng)

    def record(self, episodes: Iterable[Episode], knowledge: Knowledge) -> None:
        """Add episodes to their visits, and score each level whose visit is then complete."""
        for episode in episodes:
            if visit := self.add(episode.task, with_needs(self.score, episode, knowledge)):
                self._offer(visit, knowledge)

    def probe(
        self,
        play: Callable[[list[Task]], list[Episode]],
        tasks: Iterable[Task],
        knowledge: Knowledge,
    ) -> list[Episode]:
        """Visit each task with `play`, such as `services.probe`, and return the episodes.

        A visit that was cut short is scored on the episodes that it has.
        """
        episodes = play(self.repeat(tasks))
        self.record(episodes, knowledge)
        for episode in episodes:
            if visit := self.returned.pop(episode.task, None):
                self._offer(visit, knowledge)
        return episodes

    def _offer(self, visit: list[Episode], knowledge: Knowledge) -> None:
        level = self.buffer.level_of(visit[-1].task)
        score = self._score(level, visit, knowledge)
        self.buffer.offer(level, score + _TIE_BREAK * self.rng.random())

    def _score(self, level: Level, visit: list[Episode], knowledge: Knowledge) -> float:
        return score_visit(self.score, visit, knowledge, level)
