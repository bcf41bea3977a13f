"""What a profile is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np

from teachbench.errors import require
from teachbench.interfaces import Batch, Policy
from teachbench.knowledge import Knowledge
from teachbench.pools import PoolSpace, difficulty_scale
from teachbench.registry import import_object
from teachbench.tasks import BoxSpace, Episode, Task, TaskSpace

Play = Callable[[Sequence[Task]], list[Episode]]
"""Plays each task once with the student's test policy, with fresh randomness at every call."""

Script = Callable[[Batch, np.random.Generator], Policy]
"""Makes a policy that never learns, for this batch. It acts at every step."""


class TaskPermutation(Protocol):
    """A map between the teacher's coordinates and the environment's."""

    def to_environment(self, task: Task) -> Task: ...

    def to_teacher(self, params: Sequence[float]) -> tuple[float, ...]: ...


@dataclass(frozen=True, kw_only=True)
class Profile:
    """An environment, a training space, a test set and a budget.

    Any change that moves scores needs a new `version`. Making a profile is cheap: it imports no
    environment and builds no test set.
    """

    version: int = 1
    earlier: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """By version, the fields that differed. Stored runs resume, verify and compare under them."""
    environment: str
    """`module:Class` of a Batch."""
    options: Mapping[str, Any] = field(default_factory=dict)
    engines: tuple[str, ...] = ()
    """The first trains by default. The last is the reference, which the others must agree with."""
    scores_on_reference: bool = True
    """Whether the last test is played again on the reference engine, to give the score."""
    actions: Literal["continuous", "discrete", "multi-discrete"] = "continuous"
    step_cost: float = 5e-6
    """Rough CPU-seconds per step on the default engine, for estimates of time."""
    space: TaskSpace
    box: BoxSpace | None = None
    """For teachers that need a box, where `space` is none."""
    pool: PoolSpace | None = None
    """The user's own training tasks, which teachers see in place of `space`."""
    honours_start: bool = False
    """Whether the environment can begin part of the way to the goal, as `Task.start` asks."""
    has_positions: bool = False
    """Whether the environment can say how far along a track each step was, and if it fell."""
    solver: Callable[[Task], Sequence[int]] | None = None
    """The actions that solve a task, for a guide to play."""
    has_subgoals: bool = False
    """Whether the environment is the maze of `maze-keys`, whose objects can serve as subgoals."""
    optimal_return: Callable[[Task], float] | None = None
    """The highest `Episode.discounted_return` that a task allows, for exact regret."""
    test_tasks: Callable[[], list[Task]]
    layouts: int = 1
    """The last test plays each task with this many seeds, and earlier tests with the first."""
    patience: int = 0
    """The `Batch.patience` of tests, which saves playing on with a walker that is stuck."""
    time_share: float = 1.0
    """The `Batch.time_share` of tests, which makes them harder for a student that wanders."""
    validation_tasks: Callable[[], list[Task]] | None = None
    """Like the test, with none of its tasks or seeds. `profile.validation` tests on these."""
    control_tasks: Callable[[np.random.Generator], Task] | None = None
    """Draws a fresh task from the test's distribution, and never a test task itself."""
    scripts: Mapping[str, Script] = field(default_factory=dict)
    """By name: what a few lines achieve without learning."""
    steps: int
    evaluations: int = 12
    """How often the student is tested, at equal intervals. The last test is the score."""
    queue: int = 0
    """The most tasks that the teacher is asked for ahead, to take short episodes in batches."""
    return_range: tuple[float, float]
    success_threshold: float
    """An episode succeeds, and a test task is mastered, when the return is above this."""
    judges: bool = False
    """Whether the environment says what succeeds, in the threshold's place."""
    easy_start: tuple[float, ...] | None = None
    student: str | None = None
    """The only student that fits, where the environment simulates its own learner."""
    measure: Callable[[Any], np.ndarray] | None = None
    """Reads each test task's return off the training batch, in place of playing it."""
    final_measures: Callable[[Play], dict[str, float]] | None = None
    """Further figures for the trained student, stored beside its score."""
    measure_names: tuple[str, ...] = ()
    """The keys of those figures, so that a metric can be checked before anything trains."""
    student_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By student: defaults that replace its own in this environment."""
    forget_at: tuple[float, ...] = ()
    """Shares of the budget at which the student is reset."""
    permutation: Callable[[np.random.Generator], TaskPermutation] | None = None
    variants: tuple[Mapping[str, Any], ...] = ()
    """Settings to run in turn, whose scores are pooled. The key "student" names a student."""
    population: Callable[[int], Mapping[str, Any]] | None = None
    """Where each seed is another student: its traits, which join the environment's options."""
    pretest_tasks: Callable[[], list[Task]] | None = None
    """Apart from the test set. ALP-GMM's runs store their returns on it, to be a classroom."""
    stored_steps: int | None = None
    """A run with n times this budget stores one episode in n. None stores them all."""
    snapshot_bytes: int | None = None
    """The room for a teacher's snapshots by `snapshot_steps`. None stores them all."""
    snapshot_steps: int | None = None
    """Beyond these, that room grows with the square root of the steps. None is the budget."""

    def at(self, version: int) -> "Profile":
        """The profile as it was in this version."""
        known = ", ".join(map(str, [*self.earlier, self.version]))
        require(
            version in (*self.earlier, self.version),
            f"the profile has no version {version}, only {known}",
        )
        if version == self.version:
            return self
        return replace(self, version=version, **self.earlier[version])

    def scoring_engine(self, trained_on: str | None) -> str | None:
        return self.engines[-1] if self.engines and self.scores_on_reference else trained_on

    def traits(self, seed: int) -> dict[str, Any]:
        return dict(self.population(seed)) if self.population else {}

    @property
    def groups(self) -> Sequence[str]:
        """The group of each training task, where those are a pool with groups."""
        return getattr(self.pool or self.space, "groups", None) or ()

    @property
    def knowledge(self) -> Knowledge:
        """All that an expert knows. A run's level decides how much of it the teacher sees."""
        return Knowledge(
            return_range=self.return_range,
            success_threshold=self.success_threshold,
            easy_start=self.easy_start,
            difficulty=difficulty_scale(self.pool or self.space, self.easy_start),
            optimal_return=self.optimal_return,
        )

    def make_batch(self, size: int, engine: str | None) -> Batch:
        chosen = {"engine": engine} if engine else {}
        return import_object(self.environment)(size, **self.options, **chosen)

    def make_test_batch(self, size: int, engine: str | None) -> Batch:
        batch = self.make_batch(size, engine)
        batch.patience, batch.time_share = self.patience, self.time_share
        return batch
