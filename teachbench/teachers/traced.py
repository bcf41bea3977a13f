"""TRACED (Cho et al., ICLR 2026; arXiv 2506.19997)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, cast

from teachbench.declare import Count, NonNegative, Positive, Smoke, configurable
from teachbench.extras import TORCH
from teachbench.knowledge import Knowledge
from teachbench.migrations.defaults import pinned
from teachbench.tasks import Episode, Task
from teachbench.teachers.bases.replay_settings import ACCEL_PRESETS, EditSettings
from teachbench.teachers.common.base import services_of
from teachbench.teachers.parts import Level, Replay

if TYPE_CHECKING:
    from teachbench.teachers.common.regret.transitions import TransitionModel

_PAPER_MODEL = {"size": "paper", "learning_rate": 1e-4, "model_batch": 1}
_PRESETS = {
    "paper": ACCEL_PRESETS["paper"] | _PAPER_MODEL | {"batch": 16, "cycle": 4096},
    "paper-walker": ACCEL_PRESETS["paper-walker"]
    | _PAPER_MODEL
    | {"alpha": 1.5, "beta": 0.6, "cycle": 32_768},
    "laptop": ACCEL_PRESETS["laptop"],
}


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
        """Add co-learnability, this cycle's mean fall, to the scores of the last cycle's levels."""
        if not self.falls:
            return
        self.buffer.add_to_scores(self.previous, beta * sum(self.falls.values()) / len(self.falls))
        self.previous, self.falls = list(self.falls), {}
        if len(self.difficulties) > 2 * len(self.buffer):
            kept = (level.task for level in self.buffer.levels)
            self.difficulties = {task: self.difficulties[task] for task in kept}


@configurable
class Traced(EditSettings):
    """ACCEL that also prizes levels which are hard to predict, or after which others get easier.

    Args:
        alpha: α, the weight of the transition model's error. At 0 there is no model.
        beta: β, the weight of co-learnability.
        cycle: Trained steps in a cycle, over which co-learnability is measured.
        size: The model: `small` has an LSTM of 32, and `paper` one of 128, with convolutions for
            a maze's image.
        learning_rate: The model's, for AdamW.
        model_batch: Episodes that are measured together, and give one step of the model.
    """

    presets: ClassVar = pinned("traced", _PRESETS)
    state_fields = "model unmeasured trained"
    replay: Difficulties

    score = "mna-or-pvl"  # type: ignore[assignment]
    start = "random"
    temperature = 1.17
    replay_probability = 0.906
    capacity = 398
    staleness = 0.119
    edit_probability = 0.191
    alpha: NonNegative = 1.35
    beta: NonNegative = 1.0
    cycle: Annotated[Count, Smoke(256)] = 8192
    size: Literal["small", "paper"] = "small"
    learning_rate: Positive = 1e-3
    model_batch: Annotated[Count, Smoke(2)] = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.replay = Difficulties(self.replay)
        self.model: TransitionModel | None = None
        if self.alpha:
            from teachbench.teachers.common.regret import transitions  # Torch is slow to load.

            # The teacher's own seed: a draw would shift the stream that it shares with ACCEL.
            seed = cast(Any, self.rng.bit_generator.seed_seq).entropy
            self.model = transitions.TransitionModel(self.size, self.learning_rate, seed)
        else:
            self.model_batch = 1
        self.unmeasured: list[Episode] = []
        self.trained = 0

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        if settings.get("alpha", 1):
            TORCH.require("traced")
        needs = super().requirements(settings)
        return (*needs, "trajectories") if settings.get("alpha", 1) else needs

    def sample(self) -> Task:
        while self.is_warming_up:
            self._probe(self.new_levels())
        return self.replay.issue(self.replay.draw)

    def update(self, episode: Episode) -> None:
        self.unmeasured.append(episode)
        if len(self.unmeasured) < self.model_batch:
            return
        episodes, self.unmeasured = self.unmeasured, []
        self._measure(episodes)
        for each in episodes:
            self.replay.record([each], self.knowledge)
            self.scouting.update(each, lambda: self._probe(self.new_levels()))
            # The editor keeps its parents' episodes, and a checkpoint need not hold all they saw.
            parent = replace(each, observations=None, actions=None)
            self.editor.update(parent, self._probe, self.space, self.rng)
            self.trained += each.length
        if self.trained >= self.cycle:
            self.trained %= self.cycle
            self.replay.end_cycle(self.beta)

    def _probe(self, tasks: list[Task]) -> list[Episode]:
        def play(visits: list[Task]) -> list[Episode]:
            self._measure(episodes := services_of(self).probe(visits))
            return episodes

        return self.replay.probe(play, tasks, self.knowledge)

    def _measure(self, episodes: Sequence[Episode]) -> None:
        """Note each episode's prediction error. Like lengths go together, to save padding."""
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
