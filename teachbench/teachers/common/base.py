"""What a teacher is, and what it may ask of the harness."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from teachbench.capabilities import capabilities_of
from teachbench.errors import InputError, require
from teachbench.knowledge import Knowledge
from teachbench.pools import PoolSpace
from teachbench.rollout.services import Services
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.batches import Taken, read_group

_TRIES_FOR_A_NEW_TASK = 32
_MOST_UNREPORTED = 16_384


class Teacher(Stateful, ABC):
    """Chooses the tasks that a student trains on.

    Many tasks are in play at once, so episodes come back late and out of order, and some never
    do. Settings are the constructor's keyword arguments. All randomness comes from `self.rng`.

    Args:
        space: The tasks to choose from.
        seed: Seeds `self.rng`, and so fixes every draw.
        knowledge: What an expert tells the teacher. `make_teacher` passes it to a constructor that
            names it, and otherwise sets `self.knowledge` afterwards.
    """

    requires: tuple[str, ...] = ()
    """What it cannot run without: "box", fields of Knowledge, and Services.

    One that sets its tasks' `start`, `guided_steps`, `step_limit` or `assistance` requires "start",
    "guide", "step_limit" or "assistance".
    """
    uses: ClassVar[tuple[str, ...]] = ()
    """Fields of Knowledge that it takes where the level allows them.

    With "observations", episodes have theirs wherever each is a vector of whole numbers.
    """
    presets: ClassVar[Mapping[str, dict[str, Any]]] = {}
    state_fields = "rng _step_counts _unreported"
    transient: ClassVar[tuple[str, ...]] = (
        "space",
        "knowledge",
        "services",
        "requires",
        "_made_with",
        "_process",
    )
    _made_with: dict[str, Any] | None = None
    """The seed and the settings that `make_teacher` gave it."""
    _process: int | None = None
    """The id of the process that made it, by which a copy in a worker is recognised."""
    _step_counts: Mapping[str, int] = {}
    """How far training has come in a user's own loop. A run keeps its own count."""
    _unreported: Mapping[int, Task] = {}
    """A pool's tasks that `sample_batch` issued and `update_group` has not seen, by index."""
    _least_attempts: ClassVar[int] = 1
    """The fewest attempts in a group that the teacher can use."""
    _counts_issued_only: ClassVar[bool] = False
    """Whether its tags record when a task was issued, so that no new task can stand for one."""

    def __init__(self, space: TaskSpace, seed: int = 0, knowledge: Knowledge | None = None) -> None:
        self.space: Any = space
        self._process = os.getpid()
        self.rng = np.random.default_rng(seed)
        self.knowledge = knowledge or Knowledge()
        self.services: Services | None = None  # The harness sets it before the first `sample`.

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        """Return `requires`. Override it if the needs depend on the settings.

        Args:
            settings: The teacher's settings, by name.
        """
        return cls.requires

    @classmethod
    def _requirements_in(cls, space: TaskSpace, settings: Mapping[str, Any]) -> tuple[str, ...]:
        """Return `requirements`, less the knowledge that goes unused in this space."""
        return cls.requirements(settings)

    @abstractmethod
    def sample(self) -> Task:
        """Return the next task to train on."""

    def update(self, episode: Episode) -> None:
        """Take note of a finished episode. `episode.task` is the very task that was issued.

        Args:
            episode: The task, with its return and length. It may come late or out of order.
        """

    def sample_batch(self, count: int) -> list[Task]:
        """Return several tasks, which are distinct where the space has that many.

        A task that repeats is drawn again. Once the teacher offers nothing new, untagged draws from
        the space fill the batch.

        Args:
            count: How many.
        """
        is_count = isinstance(count, Integral) and count >= 0
        require(is_count, f"a batch is a whole number of tasks, not {count!r}")
        tasks = self._sample_batch(int(count), Taken(self.space, self.rng))
        if isinstance(self.space, PoolSpace):
            self._remember(tasks)
        return tasks

    def _remember(self, tasks: list[Task]) -> None:
        """Keep the latest tasks, so that an index can stand for a task with its tag and seed."""
        unreported = vars(self).setdefault("_unreported", {})
        for task in tasks:
            unreported.pop(index := self.space.index(task), None)
            unreported[index] = task
        for index in list(islice(unreported, max(0, len(unreported) - _MOST_UNREPORTED))):
            del unreported[index]

    def _sample_batch(self, count: int, taken: Taken) -> list[Task]:
        return [taken.add(self._sample_besides(taken)) for _ in range(count)]

    def _sample_besides(self, taken: Taken) -> Task:
        def draw() -> Task:
            drawn = self.sample()
            return drawn if isinstance(drawn, Task) else self.space.task(drawn, self.rng)

        task = taken.seek(draw, _TRIES_FOR_A_NEW_TASK)
        return self._in_place_of(task, taken) if task in taken else task

    def _in_place_of(self, repeat: Task, taken: Taken) -> Task:
        return taken.other()

    def update_group(
        self,
        task: Task | int,
        rewards: Sequence[float | None],
        *,
        successes: Sequence[bool] | None = None,
        lengths: Sequence[int] | None = None,
    ) -> bool:
        """Take note of several attempts at one task, and say whether to train on them.

        Only a teacher that filters, such as `balanced-filter`, says no to a group with rewards.
        Unless a teacher has its own use for a group, each attempt goes to `update` as an episode.

        Args:
            task: The very task that was issued, or its row's index in the pool. An index stands
                for the task that `sample_batch` last issued for that row, or else for a new one.
            rewards: The return of each attempt. An attempt with None or NaN is skipped.
            successes: Whether each succeeded. Without them, a reward above
                `Knowledge.success_threshold` does. With neither, rewards of 0 and 1 are failures
                and successes, and a teacher that must judge other rewards refuses them.
            lengths: The steps or tokens of each. Without them, 1.
        """
        if not isinstance(task, Task):
            task = self._task_at(task)
        attempts = read_group(task, rewards, successes, lengths, self.knowledge)
        if self._unreported and self._unreported.get(index := self.space.index(task)) == task:
            del vars(self)["_unreported"][index]
        if len(attempts) < min(len(rewards), self._least_attempts):
            return False
        return self._update_group(attempts)

    def _task_at(self, given: Any) -> Task:
        index = given.tolist() if hasattr(given, "tolist") else given
        require(
            type(index) is int and isinstance(self.space, PoolSpace),
            f"give update_group the issued Task, or its index in a pool, not {given!r:.60}",
        )
        size = len(self.space)
        require(0 <= index < size, f"the pool's rows are 0 to {size - 1}, so it has no row {index}")
        if index in self._unreported:
            return self._unreported[index]
        require(
            not self._counts_issued_only,
            f"{type(self).__name__} learns only from tasks that it issued, and sample_batch has no "
            f"task open for row {index}; draw with sample_batch, or give update_group the Task",
        )
        return self.space.task(self.space.items[index], self.rng, self._tag_of(index))

    def _tag_of(self, index: int) -> Any:
        """Return the tag for an item of the pool that the caller chose."""
        return None

    def _update_group(self, attempts: list[Episode]) -> bool:
        for episode in attempts:
            self.update(episode)
        return True

    def _spaced(self, period: int) -> int:
        """Return the episodes between refits, which a large batched simulator lengthens."""
        return max(period, getattr(self.services, "least_period", 0))

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).pop("_step_counts", None)  # Only a teacher that was attached has stored them.
        vars(self).pop("_unreported", None)
        super().set_state(state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the teacher for `load_teacher`: with its space, but with no learner or environment.

        Args:
            path: The file, such as "teacher.zip". One that is there is replaced.
        """
        from teachbench.teachers.common.files import write_teacher

        write_teacher(self, path)

    def log(self, **numbers: float) -> None:
        """Keep numbers for `results.diagnostics` and the report. Outside a run it does nothing.

        Each is stored as its mean over every hundredth of the run, so call it as often as you like.

        Args:
            **numbers: By name, as in `self.log(buffer=len(self.buffer))`. NaN is skipped.
        """
        for name, number in numbers.items():
            try:
                numbers[name] = float(number)
            except TypeError, ValueError:
                raise InputError(f"log takes numbers, and {name} is {number!r:.40}") from None
        if note := getattr(self.services, "note", None):
            note(numbers)

    def snapshot(self) -> dict[str, Any] | None:
        """Return JSON data to store with the run, or None if nothing is new since the last call.

        The harness asks after every `update`.
        """
        return None


class ReportingTeacher(Teacher):
    """A teacher that keeps its pending snapshot in `news`."""

    state_fields = "news"

    def __init__(self, space: TaskSpace, seed: int = 0, knowledge: Knowledge | None = None) -> None:
        super().__init__(space, seed, knowledge)
        self.news: dict[str, Any] | None = None

    def snapshot(self) -> dict[str, Any] | None:
        news, self.news = self.news, None
        return news


def services_of(teacher: Teacher) -> Services:
    """Return the teacher's services, or raise an error that says what it lacks outside a run."""
    if teacher.services is None:
        required = capabilities_of(teacher.requires).values()
        needs = " and ".join(each.meaning for each in required if each.is_called)
        raise InputError(
            f"{type(teacher).__name__} needs {needs}: use it in a teachbench run, "
            "or set teacher.services"
        )
    return teacher.services
