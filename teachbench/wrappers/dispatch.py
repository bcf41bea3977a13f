"""Tasks and episodes between a teacher and the workers of a vector environment."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from teachbench.errors import InputError, require
from teachbench.own_code.annotations import dumps
from teachbench.tasks import Episode, Task
from teachbench.teachers import Teacher
from teachbench.wrappers.links import LocalLink

UNWRAPPED = "share_teacher needs each worker's environment wrapped in teachbench.CurriculumWrapper"
_MOST_UNCOLLECTED = 20
_REMEMBERED_TICKETS = 3


@dataclass(frozen=True)
class TaskMessage:
    """A numbered task for a worker. Without a task, it withdraws the one that is queued."""

    ticket: int
    task: Task | None

    def __reduce__(self) -> tuple[Any, ...]:
        """Use cloudpickle, since a tag's class may be a notebook's, which no worker can import."""
        try:
            return _unpickled, (self.ticket, dumps(self.task))
        except TypeError, pickle.PicklingError:
            return TaskMessage, (self.ticket, self.task and replace(self.task, tag=None))


def _unpickled(ticket: int, pickled: bytes) -> TaskMessage:
    return TaskMessage(ticket, pickle.loads(pickled))


class EpisodeMessage(NamedTuple):
    ticket: int
    episode: Episode
    """It has no task: the dispatcher keeps that, and finds it by the ticket."""
    is_cut: bool


Reply = tuple[list[EpisodeMessage], bool]
"""A worker's episodes, and whether it wants a task."""


class TaskQueue:
    """A worker's link to a shared teacher: its next task, and its episodes not yet collected."""

    is_paused = False  # The dispatcher handles pauses.

    def __init__(self) -> None:
        self.spare: TaskMessage | None = None
        self.current: TaskMessage | None = None
        self.previous: TaskMessage | None = None
        self.reports: list[EpisodeMessage] = []

    def sample(self) -> Task:
        """Take the queued task. A wrapper that resets twice in a row gets the last one again."""
        self.previous = self.current
        if self.spare and self.spare.task:
            self.current, self.spare = self.spare, None
        if not (self.current and self.current.task):
            raise InputError(
                "this CurriculumWrapper has no teacher: give it one, or use the vector "
                "environment that teachbench.share_teacher(envs, teacher) returns"
            )
        return self.current.task

    def put_back(self, task: Task) -> None:
        if self.current is not self.previous:
            self.spare, self.current = self.current, self.previous

    def note_step(self) -> None:
        pass

    def update(self, episode: Episode | None, is_cut: bool = False) -> None:
        assert self.current and episode
        self.reports.append(
            EpisodeMessage(self.current.ticket, replace(episode, task=Task(None)), is_cut)
        )
        require(
            len(self.reports) < _MOST_UNCOLLECTED,
            "a wrapper outside CurriculumWrapper hides the ends of episodes from the vector "
            "environment, so one task is played again and again: put it beneath",
        )

    def cut(self, episode: Episode | None) -> None:
        self.update(episode, is_cut=True)

    def collect(self) -> Reply:
        reports, self.reports = self.reports, []
        return reports, not (self.spare and self.spare.task)


class Dispatcher:
    """Collects finished episodes from the workers, and sends each a new task.

    A worker that resets within a step cannot stop to ask. With `ahead`, therefore, each
    worker holds one task in advance.
    """

    def __init__(
        self,
        teacher: Teacher,
        workers: int,
        collect: Callable[[list[int]], Iterable[tuple[int, Reply]]],
        deliver: Callable[[list[TaskMessage | None]], None],
        ahead: bool,
    ) -> None:
        self.link, self.ahead = LocalLink(teacher, workers), ahead
        self._collect, self._deliver = collect, deliver
        self._issued: list[dict[int, Task]] = [{} for _ in range(workers)]
        """Each worker's training tasks by ticket, so that an episode carries the very object."""
        self._tickets = 0
        self._wanting = np.ones(workers, bool)
        self._ended = np.zeros(workers, bool)
        """Where the vector environment has seen an end that the worker has not yet reported."""

    def collect(self, due: np.ndarray | bool = True) -> None:
        """Collect episodes from at least these workers. Each costs a trip between processes."""
        slots = np.full(len(self._issued), due).nonzero()[0].tolist()
        for slot, (reports, wants) in self._collect(slots):
            self._wanting[slot] = wants
            for ticket, bare, is_cut in reports:
                task = self._issued[slot].get(ticket)
                episode = replace(bare, task=task) if task else None
                # What a wrapper outside has ended looks cut short from within.
                is_lost = is_cut and not self._ended[slot]
                (self.link.cut if is_lost else self.link.update)(episode, slot)
                self._ended[slot] = False

    def deliver(self, due: np.ndarray | bool = True) -> None:
        """Queue a task for each of these workers that has none."""
        messages: list[TaskMessage | None] = [None] * len(self._issued)
        for slot in (self._wanting & due).nonzero()[0].tolist():
            task, issued = self.link.sample(), self._issued[slot]
            self._tickets += 1
            messages[slot], self._wanting[slot] = TaskMessage(self._tickets, task), False
            if not self.link.is_paused:
                issued[self._tickets] = task
            if len(issued) > _REMEMBERED_TICKETS:
                del issued[min(issued)]
        if any(messages):
            self._deliver(messages)

    def before_reset(self, mask: np.ndarray | bool = True) -> None:
        self.collect()
        self.deliver(mask)

    def after_reset(self, mask: np.ndarray | bool = True) -> None:
        self._settle(restarted=mask, due=True)

    def after_step(self, ended: np.ndarray, restarted: np.ndarray | bool) -> None:
        self._ended |= ended
        if self.link.is_paused or self._ended.any():
            self._settle(restarted, due=self._ended | self.link.is_paused)

    def _settle(self, restarted: np.ndarray | bool, due: np.ndarray | bool) -> None:
        if self.link.is_paused:  # Training episodes in play are now spoiled.
            self._issued = [{} for _ in self._issued]
        self.collect(due)
        self._ended &= np.logical_not(restarted)
        if self.ahead:
            self.deliver()

    def _pause(self, tests: Iterator[Task] | None) -> None:
        """Switch to test tasks, or back with None. Queued training tasks are kept for later."""
        self.collect()
        for slot in (~self._wanting).nonzero()[0]:
            if not self.link.is_paused and self._issued[slot]:
                self.link.put_back(self._issued[slot].popitem()[1])
        self._deliver([TaskMessage(0, None)] * len(self._issued))
        self._wanting[:], self.link.tests = True, tests
        if self.ahead and self._tickets:
            self.deliver()
