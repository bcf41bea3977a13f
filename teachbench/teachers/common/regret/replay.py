"""One student's visits to levels: issued, scored and kept."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.outcomes import estimates_of, succeeded
from teachbench.teachers.common.regret import scores
from teachbench.teachers.common.regret.buffer import Level, LevelBuffer

# Added at random to every score. Otherwise, where all are 0, one level would stay first for good.
_TIE_BREAK = 1e-9


class Replay(Stateful):
    """A visit is `attempts` episodes on one level, which is scored once they are all back."""

    state_fields = "buffer score attempts rng to_issue returned"

    def __init__(self, buffer: LevelBuffer, score: scores.Score, attempts: int, seed: int) -> None:
        self.buffer, self.score, self.attempts = buffer, score, attempts
        self.rng = np.random.default_rng(seed)
        self.to_issue: list[Task] = []
        self.returned: dict[Task, list[Episode]] = {}

    def draw(self) -> Task:
        return self.buffer.draw(self.rng)

    def issue(self, choose: Callable[[], Task]) -> Task:
        """The next attempt of this visit, or the first on a newly chosen level."""
        if not self.to_issue:
            self.to_issue = [choose()] * self.attempts
        return self.to_issue.pop()

    def visits(self, tasks: Iterable[Task]) -> list[Task]:
        return [task for task in tasks for _ in range(self.attempts)]

    def note(self, episodes: Iterable[Episode], knowledge: Knowledge) -> None:
        for episode in episodes:
            self._check(episode, knowledge)
            visit = self.returned.setdefault(episode.task, [])
            visit.append(episode)
            if len(visit) == self.attempts:
                self._close(episode.task, knowledge)

    def note_probes(self, episodes: Sequence[Episode], knowledge: Knowledge) -> None:
        """Like `note`, but no more will come of these visits: a probe may have been cut short."""
        self.note(episodes, knowledge)
        for episode in episodes:
            if episode.task in self.returned:
                self._close(episode.task, knowledge)

    def _check(self, episode: Episode, knowledge: Knowledge) -> None:
        if "values" in scores.NEEDS[self.score]:
            estimates_of(episode)
        if "success_threshold" in scores.NEEDS[self.score]:
            succeeded(episode, knowledge)

    def _close(self, task: Task, knowledge: Knowledge) -> None:
        level = self.buffer.level_of(task)
        score = self._score(level, self.returned.pop(task), knowledge)
        require(math.isfinite(score), f"a level's {self.score} score is {score}: check the critic")
        self.buffer.offer(level, score + _TIE_BREAK * self.rng.random())

    def _score(self, level: Level, visit: list[Episode], knowledge: Knowledge) -> float:
        if self.score == "exact-regret":
            return scores.exact_regret(visit, knowledge)
        if self.score == "learnability":
            return scores.learnability([succeeded(episode, knowledge) for episode in visit])
        played = [estimates_of(episode) for episode in visit]
        if self.score == "maxmc":
            returns = [float(estimates.rewards.sum()) for estimates in played]
            level.best_return = max(level.best_return, *returns)
            each = [scores.max_monte_carlo(estimates, level.best_return) for estimates in played]
        elif self.score == "mna":
            level.solved |= any(succeeded(episode, knowledge) for episode in visit)
            each = list(map(scores.maximised_negative_advantage, played)) if level.solved else []
        else:
            loss = scores.l1_value_loss if self.score == "l1" else scores.positive_value_loss
            each = list(map(loss, played))
        return sum(each) / len(visit)
