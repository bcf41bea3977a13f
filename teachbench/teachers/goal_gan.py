"""GoalGAN (Florensa et al., 2018): a GAN learns to generate tasks of intermediate difficulty."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from teachbench.declare import Count, Limit, Range, Share, Smoke, configurable
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.box import INITIAL_SPREAD, BoxTeacher
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.numerics.perceptron import Perceptron

_BATCH = 64
_PRETRAINING_TASKS = 1_000
_PRETRAINING_ITERATIONS = 500
_HARDEST, _EASIEST = 0.25, 0.75
_ARCHIVE_SPACING = 0.01
_ARCHIVE_SIZE = 10_000
_OPEN_TRIALS = 10_000


@configurable
class GoalGan(BoxTeacher):
    """A GAN learns to propose tasks at which the student succeeds only sometimes.

    Both networks see a task as its unit coordinates less ½.

    Args:
        noise: The standard deviation of the noise added to every task, as a share of each range.
        tasks_per_update: Labelled tasks between trainings of the GAN.
        replay_share: The chance of an archived task in place of a new one.
        plays_per_task: Plays behind each label, each with a fresh seed.
        iterations: Steps in each training.
        pretrain: First train for 500 steps on the initial Gaussian.
    """

    requires = ("box", "success_threshold")
    uses = ("easy_start",)
    presets: ClassVar = {"teachdeeprl": {"replay_share": 0.2, "pretrain": False}}
    state_fields = """dims generator discriminator pretrain_at trials repeats outcomes labelled
        archive"""

    noise: Share = 0.1
    tasks_per_update: Annotated[Count, Limit(10**6), Smoke(10)] = 100
    replay_share: Share = 0.1
    plays_per_task: Annotated[int, Range(2), Limit(10_000)] = 2
    iterations: Annotated[Count, Smoke(10)] = 250
    pretrain: Annotated[bool, Smoke(False)] = True

    def __post_init__(self) -> None:
        self.dims = self.count_free_dims()
        self.generator = Perceptron((self.dims, 256, 256, self.dims), 0.0, self.rng)
        self.discriminator = Perceptron((self.dims, 128, 128, 1), 0.1, self.rng)
        self.pretrain_at = self.to_unit(self.initial_mean()) if self.pretrain else None
        self.trials = 0
        self.repeats: list[Task] = []
        self.outcomes: dict[int, list[bool]] = {}
        self.labelled: list[tuple[np.ndarray, bool]] = []
        self.archive = np.zeros((0, self.space.dims))

    def sample(self) -> Task:
        if self.pretrain_at is not None:  # Put off until now, so that making a teacher is quick.
            easy = self.rng.normal(
                self.pretrain_at, INITIAL_SPREAD, (_PRETRAINING_TASKS, self.dims)
            )
            self.train(easy.clip(0, 1), np.ones(len(easy), bool), _PRETRAINING_ITERATIONS)
            self.pretrain_at = None
        if self.repeats:
            return self.repeats.pop()
        noise = self.rng.normal(0, self.noise, self.dims)
        if len(self.archive) and self.rng.random() < self.replay_share:
            return self.unit_task(self.to_unit(self.rng.choice(self.archive)) + noise)
        output = self.generator.forward(self.rng.standard_normal((1, self.dims)))[-1][0]
        unit = 0.5 + np.tanh(output) + noise
        self.trials += 1
        self.repeats = [
            self.unit_task(unit, Trial(self.trials)) for _ in range(self.plays_per_task)
        ]
        return self.repeats.pop()

    def update(self, episode: Episode) -> None:
        params, _ = self.read(episode)
        if not isinstance(trial := episode.task.tag, Trial):
            return
        outcomes = self.outcomes.setdefault(trial.number, [])
        outcomes.append(succeeded(episode, self.knowledge))
        if len(outcomes) == self.plays_per_task:
            del self.outcomes[trial.number]
            self._label(params, sum(outcomes) / len(outcomes))
        elif len(self.outcomes) > _OPEN_TRIALS:  # The oldest was abandoned.
            del self.outcomes[next(iter(self.outcomes))]

    def _label(self, params: np.ndarray, success_rate: float) -> None:
        if success_rate > _EASIEST:
            self._archive(params)
        self.labelled.append((self.to_unit(params), _HARDEST <= success_rate <= _EASIEST))
        plays = self.plays_per_task
        if len(self.labelled) * plays >= self._spaced(self.tasks_per_update * plays):
            units, labels = map(np.array, zip(*self.labelled, strict=True))
            self.labelled = []
            if labels.any():
                self.train(units, labels, self.iterations)

    def _archive(self, params: np.ndarray) -> None:
        spacing = _ARCHIVE_SPACING * np.linalg.norm(self.space.widths)
        if (cdist(params[None], self.archive) <= spacing).any():
            return
        if len(self.archive) < _ARCHIVE_SIZE:
            self.archive = np.vstack([self.archive, params])
        else:
            self.archive[self.rng.integers(_ARCHIVE_SIZE)] = params

    def train(self, units: np.ndarray, labels: np.ndarray, iterations: int) -> None:
        """Train the least-squares GAN. D's target is 1 on tasks labelled true, and else -1."""
        generator, discriminator = self.generator, self.discriminator
        for iteration in range(iterations):
            batch = (iteration * _BATCH + np.arange(_BATCH)) % len(units)
            generated = generator.forward(self.rng.standard_normal((_BATCH, self.dims)))
            fakes = np.tanh(generated[-1])

            activations = discriminator.forward(np.concatenate([units[batch] - 0.5, fakes]))
            targets = np.concatenate([2.0 * labels[batch] - 1, np.full(_BATCH, -1)])[:, None]
            discriminator.descend(activations, 2 * (activations[-1] - targets) / len(targets))

            activations = discriminator.forward(fakes)
            d_fakes = discriminator.backward(activations, 2 * (activations[-1] - 1) / _BATCH)[0]
            generator.descend(generated, d_fakes * (1 - fakes**2))


@record("goal trial")
@dataclass(frozen=True)
class Trial:
    """The tag that all plays of one generated task share."""

    number: int
