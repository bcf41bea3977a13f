"""TRACED (Cho et al., ICLR 2026; arXiv 2506.19997)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from teachbench.extras import TORCH
from teachbench.knowledge import Knowledge
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.accel import Accel
from teachbench.teachers.common.base import services_of
from teachbench.teachers.common.ranges import require_at_least, require_positive
from teachbench.teachers.common.regret.buffer import Level
from teachbench.teachers.common.regret.replay import Replay

if TYPE_CHECKING:
    from teachbench.teachers.common.regret.transitions import TransitionModel

_PAPER_MODEL = {"size": "paper", "learning_rate": 1e-4, "model_batch": 1}


class Difficulties(Replay):
    """Scores a level by its difficulty d, and remembers how d has changed in this cycle."""

    state_fields = "errors difficulties falls previous"

    def __init__(self, plain: Replay) -> None:
        super().__init__(plain.buffer, plain.score, plain.attempts, seed=0)
        self.rng = plain.rng
        self.errors: dict[Task, list[float]] = {}
        """α·E of each episode that has yet to be scored, in their order."""
        self.difficulties: dict[Task, float] = {}
        self.falls: dict[Task, float] = {}
        """For each level scored in this cycle, its old d less its new."""
        self.previous: list[Task] = []

    def _score(self, level: Level, visit: list[Episode], knowledge: Knowledge) -> float:
        task = level.task
        errors = self.errors.pop(task)
        if later := errors[len(visit) :]:
            self.errors[task] = later
        new = super()._score(level, visit, knowledge) + sum(errors[: len(visit)]) / len(visit)
        self.falls[task] = self.falls.get(task, 0) + self.difficulties.get(task, new) - new
        self.difficulties[task] = new
        return new

    def end_cycle(self, beta: float) -> None:
        """Co-learnability: the last cycle's levels are credited with this one's mean fall."""
        if not self.falls:
            return
        self.buffer.add_to_scores(self.previous, beta * sum(self.falls.values()) / len(self.falls))
        self.previous, self.falls = list(self.falls), {}
        if len(self.difficulties) > 2 * len(self.buffer):
            kept = (level.task for level in self.buffer.levels)
            self.difficulties = {task: self.difficulties[task] for task in kept}


class Traced(Accel):
    """ACCEL that also prizes levels which are hard to predict, or after which others get easier.

    Args:
        alpha: α, the weight of the transition model's error. At 0 there is no model.
        beta: β, the weight of co-learnability.
        cycle: Trained steps in a cycle, over which co-learnability is measured.
        size: The model: `small` has an LSTM of 32, and `paper` one of 128, with convolutions for
            a maze's image.
        learning_rate: The model's, for AdamW.
        model_batch: Episodes that are measured together, and give one step of the model.
        **settings: Those of `Accel`.
    """

    presets: ClassVar = {
        "paper": Accel.presets["paper"] | _PAPER_MODEL | {"batch": 16, "cycle": 4096},
        "paper-walker": Accel.presets["paper-walker"]
        | _PAPER_MODEL
        | {"alpha": 1.5, "beta": 0.6, "cycle": 32_768},
        "laptop": Accel.presets["laptop"],
    }
    state_fields = "alpha beta cycle model model_batch unmeasured trained"
    replay: Difficulties

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        alpha: float = 1.0,
        beta: float = 1.0,
        cycle: int = 8192,
        size: Literal["small", "paper"] = "small",
        learning_rate: float = 1e-3,
        model_batch: int = 16,
        **settings: Any,
    ) -> None:
        super().__init__(space, seed, **settings)
        require_at_least(0, alpha=alpha, beta=beta)
        require_positive(cycle=cycle, learning_rate=learning_rate, model_batch=model_batch)
        self.alpha, self.beta, self.cycle = alpha, beta, cycle
        self.replay = Difficulties(self.replay)
        self.model: TransitionModel | None = None
        if alpha:
            from teachbench.teachers.common.regret import transitions  # Torch is slow to load.

            self.model = transitions.TransitionModel(size, learning_rate, seed)
        self.model_batch = model_batch if alpha else 1
        self.unmeasured: list[Episode] = []
        self.trained = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        if settings.get("alpha", 1):
            TORCH.require("traced")
        needs = super().requirements(settings)
        return (*needs, "trajectories") if settings.get("alpha", 1) else needs

    def update(self, episode: Episode) -> None:
        self.unmeasured.append(episode)
        if len(self.unmeasured) < self.model_batch:
            return
        episodes, self.unmeasured = self.unmeasured, []
        self._measure(episodes)
        for each in episodes:
            # ACCEL keeps its parents' episodes, and a checkpoint need not hold all that they saw.
            super().update(replace(each, observations=None, actions=None))
            self.trained += each.length
        if self.trained >= self.cycle:
            self.trained %= self.cycle
            self.replay.end_cycle(self.beta)

    def _probe(self, tasks: Sequence[Task]) -> list[Episode]:
        episodes = services_of(self).probe(self.replay.visits(tasks))
        self._measure(episodes)
        self.replay.note_probes(episodes, self.knowledge)
        return episodes

    def _measure(self, episodes: Sequence[Episode]) -> None:
        """Episodes of like length go to the model together, which saves padding."""
        errors = dict.fromkeys(episodes, 0.0)
        if self.model:
            if self.model.layout is None:
                self.model.build(*services_of(self).spaces())
            ordered = sorted(episodes, key=lambda each: each.length if self.model_batch > 1 else 0)
            for first in range(0, len(ordered), self.model_batch):
                some = ordered[first : first + self.model_batch]
                errors.update(zip(some, self.model.measure_and_learn(some), strict=True))
        for each in episodes:
            self.replay.errors.setdefault(each.task, []).append(self.alpha * errors[each])
