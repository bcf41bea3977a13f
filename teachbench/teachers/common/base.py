"""What a teacher is, and what it may ask of the harness."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from teachbench.capabilities import capabilities_of
from teachbench.errors import InputError, require
from teachbench.knowledge import Knowledge
from teachbench.rollout.services import Services
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.batches import Taken, read_group

_TRIES_FOR_A_NEW_TASK = 32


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
    """Fields of Knowledge that it takes where the level allows them."""
    presets: ClassVar[Mapping[str, dict[str, Any]]] = {}
    state_fields = "rng _step_counts"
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
        return self._sample_batch(int(count), Taken(self.space, self.rng))

    def _sample_batch(self, count: int, taken: Taken) -> list[Task]:
        return [taken.add(self._sample_besides(taken)) for _ in range(count)]

    def _sample_besides(self, taken: Taken) -> Task:
        for _ in range(_TRIES_FOR_A_NEW_TASK):
            drawn = self.sample()
            task = drawn if isinstance(drawn, Task) else self.space.task(drawn, self.rng)
            if task not in taken:
                return task
        return self._in_place_of(task, taken)

    def _in_place_of(self, repeat: Task, taken: Taken) -> Task:
        return taken.other()

    def update_group(
        self,
        task: Task,
        rewards: Sequence[float],
        *,
        successes: Sequence[bool] | None = None,
        lengths: Sequence[int] | None = None,
    ) -> bool:
        """Take note of several attempts at one task, and say whether to train on them.

        Only a teacher that filters, such as `balanced-filter`, ever says no. Unless a teacher has
        its own use for a group, each attempt goes to `update` as an episode.

        Args:
            task: The very task that was issued.
            rewards: The return of each attempt.
            successes: Whether each succeeded. Without them, a reward above
                `Knowledge.success_threshold` does. With neither, rewards of 0 and 1 are failures
                and successes, and a teacher that must judge other rewards refuses them.
            lengths: The steps or tokens of each. Without them, 1.
        """
        return self._update_group(read_group(task, rewards, successes, lengths, self.knowledge))

    def _update_group(self, attempts: list[Episode]) -> bool:
        for episode in attempts:
            self.update(episode)
        return True

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).pop("_step_counts", None)  # Only a teacher that was attached has stored them.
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
            except (TypeError, ValueError):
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
