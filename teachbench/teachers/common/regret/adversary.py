"""What the teachers with a designer share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from teachbench.tasks import Episode, Task, TaskSpace, draw_seed
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.outcomes import return_of
from teachbench.teachers.common.ranges import require_at_least, require_positive
from teachbench.teachers.common.regret.designable import designable
from teachbench.teachers.common.regret.designer import Designer, StepwiseDesigner

PAPER_DESIGNER = {"size": "paper", "learning_rate": 1e-4, "epochs": 5, "batch": 32}
PAPER_ROUNDS = PAPER_DESIGNER | {"level_steps": 256}
STUDENT, RIVAL = 0, 1
# Shorter episodes count as this long, or a round would take thousands where each is one step.
_SHORTEST_EPISODE = 16


class Designing(ReportingTeacher):
    """A teacher whose new levels come from a designer that learns.

    Args:
        size: The designer's network. `small` has 64 units on the plain grid. `paper` is 128 filters
            and then 256 units, an LSTM in PAIRED. In CLUTR it is the VAE: its embedding, encoder,
            decoder and latent sizes are 32, 32, 64 and 16, or the paper's 300, 600, 800 and 64.
        learning_rate: That of the designer's PPO.
        entropy: The weight of the designer's entropy bonus.
        epochs: PPO epochs in each of the designer's updates.
    """

    designs: ClassVar[bool] = True
    """Tells the harness that a pool of ready tasks will not do."""
    paper_has_memory: ClassVar[bool] = False
    state_fields = "designer"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        size: Literal["small", "paper"] = "small",
        learning_rate: float = 5e-3,
        entropy: float = 0.0,
        epochs: int = 4,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, **settings)
        require_positive(learning_rate=learning_rate)
        require_at_least(0, entropy=entropy)
        require_at_least(1, epochs=epochs)
        self.designer = self._make_designer(
            size, draw_seed(self.rng), learning_rate=learning_rate, entropy=entropy, epochs=epochs
        )

    def _make_designer(self, size: str, seed: int, **learning: Any) -> Designer:
        recurrent = size == "paper" and self.paper_has_memory
        return StepwiseDesigner(designable(self.space), size, recurrent, seed, **learning)

    def _reward_designer(self, rewards: Mapping[int, float]) -> None:
        if rewards:
            self.designer.learn(rewards)
            self.news = {"kind": "designer", "mean_reward": sum(rewards.values()) / len(rewards)}


class Adversary(Designing):
    """In each round the students take turns through a batch of levels, and the designer learns.

    A round lasts until each has finished every level, and has had `level_steps` steps a level.

    Args:
        batch: The number of levels designed in each round.
        level_steps: Steps that each student plays a level, on average, before the designer is
            updated. An episode counts as at least 16.
        **settings: Those of `Designing`.
    """

    students: ClassVar[int] = 1
    state_fields = "batch level_steps round levels turns steps returns"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        batch: int = 64,
        level_steps: int = 512,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, **settings)
        require_at_least(2, batch=batch)
        require_at_least(1, level_steps=level_steps)
        self.batch, self.level_steps = batch, level_steps
        self.round = 0
        self._clear()

    def sample(self) -> Task:
        return self._next_level(STUDENT)

    def update(self, episode: Episode) -> None:
        self._note(STUDENT, episode)
        if self._is_round_over():
            by_level = enumerate(zip(*self.returns, strict=True))
            self._reward_designer({level: self._reward(*returns) for level, returns in by_level})
            self.round += 1
            self._clear()

    @abstractmethod
    def _reward(self, *returns: Sequence[float]) -> float:
        """The designer's reward for a level, from each student's returns on it."""

    def _clear(self) -> None:
        self.levels: list[Task] = []
        self.turns, self.steps = [0] * self.students, [0] * self.students
        self.returns: list[list[list[float]]] = [
            [[] for _ in range(self.batch)] for _ in range(self.students)
        ]

    def _next_level(self, student: int) -> Task:
        if not self.levels:
            designs = enumerate(self.designer.propose(self.batch))
            self.levels = [replace(task, tag=(self.round, level)) for level, task in designs]
        self.turns[student] += 1
        return self.levels[(self.turns[student] - 1) % self.batch]

    def _note(self, student: int, episode: Episode) -> None:
        return_of(episode)  # Refuses a return that is not finite.
        match episode.task.tag:
            case (self.round, int(level)):  # The designer has moved on from earlier rounds.
                self.returns[student][level].append(episode.total_reward)
                self.steps[student] += max(episode.length, _SHORTEST_EPISODE)

    def _is_round_over(self) -> bool:
        return min(self.steps) >= self.batch * self.level_steps and all(map(all, self.returns))
