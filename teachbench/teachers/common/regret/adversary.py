"""What the teachers with a designer share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from teachbench.declare import Count, Limit, NonNegative, Positive, Range, Smoke, configurable
from teachbench.tasks import Episode, Task, draw_seed
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.outcomes import return_of
from teachbench.teachers.common.regret.designable import designable
from teachbench.teachers.common.regret.designer import Designer, StepwiseDesigner

PAPER_DESIGNER = {"size": "paper", "learning_rate": 1e-4, "epochs": 5, "batch": 32}
PAPER_ROUNDS = PAPER_DESIGNER | {"level_steps": 256}
STUDENT, RIVAL = 0, 1
# Shorter episodes count as this long, or a round would take thousands where each is one step.
_SHORTEST_EPISODE = 16


@configurable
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

    size: Literal["small", "paper"] = "small"
    learning_rate: Positive = 5e-3
    entropy: NonNegative = 0.0
    epochs: Count = 4

    def __post_init__(self) -> None:
        learning = {name: getattr(self, name) for name in ("learning_rate", "entropy", "epochs")}
        self.designer = self._make_designer(self.size, draw_seed(self.rng), **learning)

    def _make_designer(self, size: str, seed: int, **learning: Any) -> Designer:
        recurrent = size == "paper" and self.paper_has_memory
        return StepwiseDesigner(designable(self.space), size, recurrent, seed, **learning)

    def _reward_designer(self, rewards: Mapping[int, float]) -> None:
        if rewards:
            self.designer.learn(rewards)
            self.news = {"kind": "designer", "mean_reward": sum(rewards.values()) / len(rewards)}


@configurable
class Adversary(Designing):
    """In each round the students take turns through a batch of levels, and the designer learns.

    A round lasts until each has finished every level, and has had `level_steps` steps a level.

    Args:
        batch: The number of levels designed in each round.
        level_steps: Steps that each student plays a level, on average, before the designer is
            updated. An episode counts as at least 16.
    """

    students: ClassVar[int] = 1
    state_fields = "round levels turns steps returns"

    batch: Annotated[int, Range(2), Limit(10**6), Smoke(4)] = 64
    level_steps: Annotated[Count, Smoke(64)] = 512

    def __post_init__(self) -> None:
        super().__post_init__()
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
