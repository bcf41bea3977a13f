"""The Profile dataclass, which defines a challenge."""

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
"""A function that plays each task once with the test policy, with fresh randomness each time."""

Script = Callable[[Batch, np.random.Generator], Policy]
"""A function that makes a scripted policy for a batch. The policy acts at every step."""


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
    """The fields that differed in each earlier version, for its stored runs."""
    environment: str
    """The `module:Class` of a Batch."""
    options: Mapping[str, Any] = field(default_factory=dict)
    engines: tuple[str, ...] = ()
    """The engines' names. The first is the default, and the last is the reference."""
    scores_on_reference: bool = True
    """Whether the last test is played again on the reference engine, to give the score."""
    actions: Literal["continuous", "discrete", "multi-discrete"] = "continuous"
    step_cost: float = 5e-6
    """Rough CPU-seconds per step on the default engine, for estimates of time."""
    space: TaskSpace
    box: BoxSpace | None = None
    """The space for teachers that need a box, if `space` is not one."""
    pool: PoolSpace | None = None
    """The user's own training tasks, which teachers see in place of `space`."""
    honours_start: bool = False
    """Whether the environment can begin part of the way to the goal, as `Task.start` asks."""
    honours_assistance: bool = False
    """Whether the environment can hold a walker up, as `Task.assistance` asks."""
    has_positions: bool = False
    """Whether the environment can say how far along a track each step was, and if it fell."""
    has_cells: bool = False
    """Whether the environment is a maze, which can say where the agent stands."""
    solver: Callable[[Task], Sequence[int]] | None = None
    """A function that returns the actions that solve a task, for a guide to play."""
    has_subgoals: bool = False
    """Whether the environment is the maze of `maze-keys`, whose objects can serve as subgoals."""
    optimal_return: Callable[[Task], float] | None = None
    """The highest `Episode.discounted_return` that a task allows, for exact regret."""
    test_tasks: Callable[[], list[Task]]
    layouts: int = 1
    """The number of seeds per task in the last test. Earlier tests use the first seed."""
    patience: int = 0
    """The `Batch.patience` of tests, which ends a stuck walker's episode early."""
    time_share: float = 1.0
    """The `Batch.time_share` of tests, which makes them harder for a student that wanders."""
    validation_tasks: Callable[[], list[Task]] | None = None
    """Tasks like the test's, sharing no task or seed with it, for `profile.validation`."""
    control_tasks: Callable[[np.random.Generator], Task] | None = None
    """A function that draws a fresh task from the test's distribution, never a test task."""
    scripts: Mapping[str, Script] = field(default_factory=dict)
    """Scripted policies by name, as baselines that do not learn."""
    steps: int
    evaluations: int = 12
    """How often the student is tested, at equal intervals. The last test is the score."""
    queue: int = 0
    """The most tasks requested from the teacher in advance, to batch short episodes."""
    return_range: tuple[float, float]
    success_threshold: float
    """The return above which an episode succeeds, and a test task is mastered."""
    judges: bool = False
    """Whether the environment decides success, in place of `success_threshold`."""
    easy_start: tuple[float, ...] | None = None
    student: str | None = None
    """The only student that fits, such as the toy's simulated learner."""
    measure: Callable[[Any], np.ndarray] | None = None
    """A function that reads each test task's return from the training batch, without playing."""
    final_measures: Callable[[Play], dict[str, float]] | None = None
    """Further figures for the trained student, stored beside its score."""
    measure_names: tuple[str, ...] = ()
    """The keys of those figures, so that a metric can be checked before anything trains."""
    student_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Defaults for each student that replace its own in this environment."""
    forget_at: tuple[float, ...] = ()
    """Shares of the budget at which the student is reset."""
    permutation: Callable[[np.random.Generator], TaskPermutation] | None = None
    variants: tuple[Mapping[str, Any], ...] = ()
    """Settings to run in turn, whose scores are pooled. The key "student" names a student."""
    population: Callable[[int], Mapping[str, Any]] | None = None
    """A function from a seed to that student's traits, which join the environment's options."""
    pretest_tasks: Callable[[], list[Task]] | None = None
    """Tasks apart from the test set, on which ALP-GMM's runs are scored for a classroom."""
    pretest_explores: bool = False
    """Whether they are played by the training policy, and not by the test's."""
    classroom: str | None = None
    """The published pack of earlier students, for a teacher that is given no classroom."""
    stored_steps: int | None = None
    """The budget up to which all episodes are stored (None: any). At n times it, 1 in n is."""
    snapshot_bytes: int | None = None
    """The bytes allowed for a teacher's snapshots up to `snapshot_steps`. None is no limit."""
    snapshot_steps: int | None = None
    """The steps beyond which that allowance grows as their square root. None is the budget."""

    def at(self, version: int) -> Profile:
        """Return the profile as it was in this version."""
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
        """All the expert knowledge. A run's level decides how much of it the teacher sees."""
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
