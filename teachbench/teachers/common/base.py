"""What a teacher is, and what it may ask of the harness."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Protocol

import numpy as np
from gymnasium import Space

from teachbench.errors import InputError, require
from teachbench.knowledge import Knowledge
from teachbench.state import Stateful
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.batches import Taken, read_group

_TRIES_FOR_A_NEW_TASK = 32
_SERVICES = {
    "probe": "to play tasks without learning",
    "rival": "a second student",
    "preview": "its tasks' first observations",
    "guide_values": "a guide's values",
    "frozen_student": "a frozen copy of the student",
}


class Services(Protocol):
    """What the harness does for a teacher that lists it in `requires`."""

    @property
    def steps(self) -> int:
        """Environment steps so far, scouting included. Always available."""

    @property
    def budget(self) -> int:
        """The steps that the run will take. Always available."""

    def critic(self, observations: np.ndarray) -> np.ndarray:
        """The student's present estimate of each observation's value.

        Args:
            observations: One in each row, such as episodes' `first_observation`.
        """

    def preview(self, tasks: Sequence[Task]) -> np.ndarray:
        """What the student would first see of each task, a row each. It costs no steps.

        Args:
            tasks: At least one.
        """

    def spaces(self) -> tuple[Space, Space]:
        """The spaces of observations and of actions. Needs "trajectories".

        A maze's observations are a Dict. In an episode they are flat rows, the `image` first.
        """

    def probe(self, tasks: Sequence[Task]) -> list[Episode]:
        """Let the student play each task once without learning. The steps count as scouting.

        A call spends at most a tenth of the budget, and no more than is left. Episodes in play
        are then cut short, and tasks not yet begun are omitted.

        Args:
            tasks: What to play. List a task several times to have it played several times.
        """

    def guide_values(self, tasks: Sequence[Task]) -> list[np.ndarray]:
        """Let the guide play each task, and give its value before each step. Needs "guide" too.

        A solver's value is minus the steps that are left. The steps count as scouting, and are
        limited as those of `probe` are. A task that the guide has not begun has no values.

        Args:
            tasks: What to play, each once.
        """

    def freeze_student(self) -> None:
        """From now on, a copy of the student as it is plays the tasks' `guided_steps`.

        Needs "frozen_student", in place of "guide". Before the first call, the copy is untrained.
        """

    def train_rival(self, sample: Callable[[], Task]) -> list[Episode]:
        """Train a second student on tasks from `sample` until it has had the student's steps.

        Needs "rival". The steps count as scouting. Returns the episodes that ended, often none.

        Args:
            sample: Gives the second student's next task, each time that it needs one.
        """

    def probe_rival(self, tasks: Sequence[Task]) -> list[Episode]:
        """Like `probe`, played by the second student. Needs "rival".

        Args:
            tasks: What to play, each once.
        """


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

    One that sets its tasks' `start`, `guided_steps` or `step_limit` requires "start", "guide" or
    "step_limit".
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
    """Where it was made. A worker with a copy is elsewhere."""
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
        """`requires`, for a teacher whose needs depend on its settings.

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
        """The next task to train on."""

    def update(self, episode: Episode) -> None:
        """Take note of a finished episode. `episode.task` is the very task that was issued.

        Args:
            episode: The task, with its return and length. It may come late or out of order.
        """

    def sample_batch(self, count: int) -> list[Task]:
        """Several tasks, which are distinct where the space has that many.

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
        """JSON data worth keeping with the run, or None if nothing is new since the last call.

        The harness asks after every `update`.
        """
        return None


class ReportingTeacher(Teacher):
    """A teacher that leaves its next snapshot in `news`."""

    state_fields = "news"

    def __init__(self, space: TaskSpace, seed: int = 0, knowledge: Knowledge | None = None) -> None:
        super().__init__(space, seed, knowledge)
        self.news: dict[str, Any] | None = None

    def snapshot(self) -> dict[str, Any] | None:
        news, self.news = self.news, None
        return news


def services_of(teacher: Teacher) -> Services:
    """Its services, or an error that says what it is missing outside a run."""
    if teacher.services is None:
        needs = " and ".join(_SERVICES[name] for name in teacher.requires if name in _SERVICES)
        raise InputError(
            f"{type(teacher).__name__} needs {needs}: use it in a teachbench run, "
            "or set teacher.services"
        )
    return teacher.services
