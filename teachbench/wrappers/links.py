"""Where a wrapped environment gets its tasks and sends its episodes: a teacher in this process."""

import multiprocessing
import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from teachbench.environments.resetting import warn
from teachbench.errors import require
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher
from teachbench.teachers.common.issuing import next_task
from teachbench.wrappers.callers import is_in_evaluation
from teachbench.wrappers.services import LearnerServices, check_services, judged

_ABANDONED_BEFORE_WARNING = 20


class Direct:
    """A teacher in this process."""

    def __init__(self, teacher: Teacher, slots: int = 1) -> None:
        require(
            isinstance(teacher, Teacher),
            f"give a teacher such as teachbench.make_teacher('alp-gmm', space), not {teacher!r}",
        )
        self.teacher, self.slots = teacher, slots
        self.first_slot = 0
        """Where its slots begin among the learner's."""
        self.tests: Iterator[Task] | None = None
        """What is played while the teacher is paused."""
        self._unplayed: deque[Task] = deque()
        self._sampled = self._reported = self._abandoned = self._strays = 0

    @property
    def is_paused(self) -> bool:
        return self.tests is not None

    def _learner(self) -> LearnerServices | None:
        services = self.teacher.services
        return services if isinstance(services, LearnerServices) else None

    def sample(self) -> Task:
        if self.tests is not None:
            return next(self.tests)
        if self._unplayed:
            return self._unplayed.popleft()
        if self.teacher.services is None:
            check_services(self.teacher, offered=())
        if not self._sampled:
            self._warn_of_copy()
        self._sampled += 1
        return next_task(self.teacher, self.teacher.rng)

    def put_back(self, task: Task) -> None:
        """The task was not played after all, and is the next to be."""
        if not self.is_paused:
            self._unplayed.append(task)

    def note_step(self) -> None:
        """Called before each step."""
        if (learner := self._learner()) and self in learner.links:
            learner.note_step(self.is_paused)

    def update(self, episode: Episode | None, slot: int = 0) -> None:
        """The slot's episode is over. None stands for one that the teacher is not to hear of."""
        if episode and is_in_evaluation():
            episode = None
        if episode:
            episode = judged(episode, self.teacher)
            if not self._reported:
                self._warn_of_ignorance(episode)
            self._reported += 1
        learner = self._learner()
        if learner and self in learner.links:  # It adds what only the learner knows.
            learner.hold(self.first_slot + slot, episode)
        elif learner and episode:
            self._warn_of_stray()
        elif episode:
            self.teacher.update(episode)

    def cut(self, episode: Episode | None, slot: int = 0) -> None:
        """A reset has come before the episode's end."""
        self.update(None, slot)
        if episode is None or self.is_paused or is_in_evaluation():
            return
        self._abandoned += 1
        if self._abandoned == _ABANDONED_BEFORE_WARNING * self.slots > self._reported:
            warn(
                "episodes are being reset before they end, and the teacher never hears of them: "
                "put whatever ends them beneath CurriculumWrapper"
            )

    def _warn_of_stray(self) -> None:
        self._strays += 1
        if self._strays == 1:
            warn(
                "this teacher serves a learner on another environment, and does not hear of these "
                "episodes: test within teachbench.paused, or give it this learner too"
            )

    def _warn_of_copy(self) -> None:
        is_copy = self.teacher._process not in (None, os.getpid())
        if is_copy and multiprocessing.current_process().daemon:
            warn(
                "this worker teaches from its own copy of the teacher, and the original hears "
                "nothing: wrap the vector environment in teachbench.share_teacher(envs, teacher)"
            )

    def _warn_of_ignorance(self, episode: Episode) -> None:
        known: dict[str, Any] = vars(self.teacher.knowledge)
        missing = [name for name in self.teacher.requires if known.get(name, True) is None]
        if missing and (missing != ["success_threshold"] or episode.success is None):
            given = ", ".join(f"{name}=..." for name in missing)
            warn(
                f"{type(self.teacher).__name__} does not know this environment's scales: "
                f"make it with knowledge=teachbench.Knowledge({given})"
            )
