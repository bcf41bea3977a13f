"""Where a wrapped environment gets its tasks and sends its episodes."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from teachbench.errors import InputError, require
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher
from teachbench.teachers.common.issuing import next_task

UNWRAPPED = "share_teacher needs each worker's environment wrapped in teachbench.CurriculumWrapper"
_CALLBACK = "train with Stable-Baselines3 and callback=teachbench.TeacherCallback(model, teacher"
_SERVICES = {
    "rival": "a second student, which only teachbench's own runs have: see teachbench.gym_profile",
    "classroom": "a classroom, which only teachbench's own runs have: see teachbench.gym_profile",
    "guide": "a guide, which only teachbench's own runs have: see teachbench.gym_profile",
    "preview": "a preview, which only teachbench's own runs have: see teachbench.gym_profile",
    "trajectories": "whole episodes, which only teachbench's own runs keep: see "
    "teachbench.gym_profile",
    "probe": f"to play tasks without learning: {_CALLBACK}, probe_env=...)",
    "values": f"a critic's estimates: {_CALLBACK})",
    "critic": f"a critic: {_CALLBACK})",
}


def check_services(teacher: Teacher, offered: tuple[str, ...]) -> None:
    for service, remedy in _SERVICES.items():
        if service in teacher.requires and service not in offered:
            raise InputError(f"{type(teacher).__name__} needs {remedy}")


def judged(episode: Episode, teacher: Teacher) -> Episode:
    """Where the wrapper has no rule for success, the threshold that the teacher knows decides."""
    threshold = teacher.knowledge.success_threshold
    if episode.success is not None or threshold is None:
        return episode
    return replace(
        episode, success=bool(episode.total_reward > threshold * (1 - episode.task.start))
    )


class Direct:
    """A teacher in this process."""

    def __init__(self, teacher: Teacher) -> None:
        require(
            isinstance(teacher, Teacher),
            f"give a teacher such as teachbench.make_teacher('alp-gmm', space), not {teacher!r}",
        )
        self.teacher = teacher
        self.has_reported = False

    def sample(self) -> Task:
        if self.teacher.services is None:
            check_services(self.teacher, offered=())
        return next_task(self.teacher, self.teacher.rng)

    def update(self, episode: Episode) -> None:
        episode = judged(episode, self.teacher)
        if not self.has_reported:
            self.has_reported = True
            self._warn_of_ignorance(episode)
        # A callback takes the episode first, to add what only the learner knows.
        getattr(self.teacher.services, "hold", self.teacher.update)(episode)

    def _warn_of_ignorance(self, episode: Episode) -> None:
        known: dict[str, Any] = vars(self.teacher.knowledge)
        missing = [name for name in self.teacher.requires if known.get(name, True) is None]
        if missing and (missing != ["success_threshold"] or episode.success is None):
            given = ", ".join(f"{name}=..." for name in missing)
            warnings.warn(
                f"{type(self.teacher).__name__} does not know this environment's scales: "
                f"make it with knowledge=teachbench.Knowledge({given})",
                stacklevel=1,
            )


class Mailbox:
    """A teacher elsewhere, who leaves each task ahead of time and collects the episodes."""

    def __init__(self) -> None:
        self.spare: Task | None = None
        self.current: Task | None = None
        self.taken = 0
        self.finished: list[tuple[int, Episode]] = []
        """Each episode, with the number of its task among those left here."""

    def sample(self) -> Task:
        """The task left here. Some wrappers reset twice in a row: they get the last one again."""
        if self.spare is not None:
            self.current, self.spare = self.spare, None
            self.taken += 1
        if self.current is None:
            raise InputError(
                "this CurriculumWrapper has no teacher: give it one, or wrap its vector "
                "environment in teachbench.share_teacher(envs, teacher)"
            )
        return self.current

    def update(self, episode: Episode) -> None:
        self.finished.append((self.taken, episode))


class Round:
    """The teacher's round of the workers' mailboxes.

    A worker that resets by itself cannot stop to ask, so each holds one task in advance.
    """

    def __init__(
        self,
        teacher: Teacher,
        workers: int,
        collect: Callable[[], Sequence[tuple[list[tuple[int, Episode]], bool]]],
        deliver: Callable[[list[Task | None]], None],
    ) -> None:
        self.link, self.collect, self.deliver = Direct(teacher), collect, deliver
        # By number. Workers send back copies, and the teacher is owed the very task.
        self.issued: list[dict[int, Task]] = [{} for _ in range(workers)]

    def make(self) -> None:
        """Pass on the finished episodes, then leave a task wherever one is wanted."""
        mail = self.collect()
        for issued, (finished, _) in zip(self.issued, mail, strict=True):
            for number, episode in finished:
                self.link.update(replace(episode, task=issued[number]))
        tasks = [self.link.sample() if wants else None for _, wants in mail]
        for issued, task in zip(self.issued, tasks, strict=True):
            if task is not None:
                number = max(issued, default=0) + 1
                issued[number] = task
                issued.pop(number - 2, None)
        if any(tasks):
            self.deliver(tasks)
