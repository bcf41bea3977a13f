"""Where a wrapped environment gets its tasks and sends its episodes: a teacher in this process."""

import multiprocessing
import os
from collections import deque
from collections.abc import Iterator

from teachbench.errors import InputError, require
from teachbench.introspection import is_in_evaluation, worker_frame
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher
from teachbench.teachers.common.issuing import next_task
from teachbench.wrappers.services import LearnerServices, check_services, judged

_ABANDONED_BEFORE_CHECK = 20


class LocalLink:
    """The link to a teacher in this process."""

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
        self._reported = self._abandoned = 0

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
        return next_task(self.teacher, self.teacher.rng)

    def put_back(self, task: Task) -> None:
        """Keep a task that was not played after all, to be issued next."""
        if not self.is_paused:
            self._unplayed.append(task)

    def note_step(self) -> None:
        """Called before each step."""
        if (learner := self._learner()) and self in learner.links:
            learner.note_step(self.is_paused)

    def update(self, episode: Episode | None, slot: int = 0) -> None:
        """Report the end of the slot's episode. With None, the teacher is not updated."""
        if not self._reported:  # Not at a reset, which may come before `share_teacher`.
            self._check_original()
        if episode and is_in_evaluation():
            episode = None
        if episode:
            episode = judged(episode, self.teacher)
            self._reported += 1
        learner = self._learner()
        if learner and self in learner.links:  # It adds what only the learner knows.
            learner.hold(self.first_slot + slot, episode)
        elif learner and episode:
            raise InputError(
                "this teacher serves a learner on another environment, and would not hear of these "
                "episodes: test within teachbench.paused(env), or attach it here as you did there"
            )
        elif episode:
            self.teacher.update(episode)

    def cut(self, episode: Episode | None, slot: int = 0) -> None:
        """Drop an episode that a reset has ended, and refuse if most are dropped."""
        self.update(None, slot)
        if episode is None or self.is_paused or is_in_evaluation():
            return
        self._abandoned += 1
        is_listening = type(self.teacher).update is not Teacher.update
        if (
            is_listening
            and self._abandoned == _ABANDONED_BEFORE_CHECK * self.slots > self._reported
        ):
            raise InputError(
                "most episodes are reset before they end, and the teacher never hears of them: end "
                "them with a TimeLimit or a wrapper beneath CurriculumWrapper, or play them within "
                "teachbench.paused(env)"
            )

    def _check_original(self) -> None:
        is_copy = self.teacher._process not in (None, os.getpid())
        require(
            not (is_copy and multiprocessing.current_process().daemon and worker_frame()),
            "this worker would teach from its own copy of the teacher, and the original would hear "
            "nothing: wrap the vector environment in teachbench.share_teacher(envs, teacher)",
        )
