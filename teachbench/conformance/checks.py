"""The checks. A docstring is the property, then what to change if it does not hold."""

import json
import tempfile
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.training import saving
from teachbench.capabilities import capabilities_of, needs_maze
from teachbench.conformance.teacher_trial import GLOBAL_SEED, HIGHEST, TeacherTrial
from teachbench.conformance.verdict import Check
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.errors import InputError, require
from teachbench.interfaces import Trajectory
from teachbench.own_code.annotations import dumps
from teachbench.state import lasting_attributes
from teachbench.storage import checkpoint
from teachbench.tasks import BoxSpace, Episode, TaskSpace
from teachbench.teachers import Teacher
from teachbench.teachers.common.issuing import next_task

_STUMPS = BoxSpace({"height": (0, 3), "spacing": (0, 6)})
_MAZE = MazeSpace(side=5, walls=5)
_STEPS = 2400  # About 800 episodes: several fits of a mixture.
_SLOTS = 8
_MOST_SECONDS_PER_EPISODE = 0.025  # About what the student spends on a walker's episode.
_SECONDS_TO_SET_UP = 8


class TeacherSubject:
    """A teacher under check, and the trials that several checks share."""

    def __init__(
        self, cls: type[Teacher], settings: Mapping[str, Any], space: TaskSpace | None
    ) -> None:
        self.cls, self.settings, self.own_space = cls, settings, space
        self.budget, self.slots = _STEPS, 1
        self.costs: list[float] = []

    def trial(self, **options: Any) -> TeacherTrial:
        in_maze = needs_maze(self.cls.requirements(self.settings))
        space = self.own_space or (_MAZE if in_maze else _STUMPS)
        usual = {"space": space, "budget": self.budget, "slots": self.slots}
        chosen: dict[str, Any] = usual | options
        return TeacherTrial(self.cls, self.settings, **chosen)

    def timed(self, trial: TeacherTrial) -> TeacherTrial:
        """Run and time a trial. If the teacher is far too slow, shorten the later trials."""
        started = time.perf_counter()
        for share in np.linspace(0, 1, 101)[1:]:
            trial.advance(share)
            seconds = time.perf_counter() - started
            episodes = max(1, len(trial.started) - trial.student.n_envs)
            if seconds > _SECONDS_TO_SET_UP + _MOST_SECONDS_PER_EPISODE * episodes:
                self.budget = _STEPS // 50
                break
        if trial.curriculum.budget == _STEPS:
            self.costs.append(seconds / episodes)
        return trial

    @cached_property
    def lockstep_error(self) -> Exception | None:
        try:
            self.timed(self.trial(slots=1))
        except Exception as error:
            return error
        return None

    @cached_property
    def reference(self) -> TeacherTrial:
        return self.timed(self.trial())

    @cached_property
    def repetition(self) -> tuple[TeacherTrial, tuple[Any, ...]]:
        """The reference again, and the global generators as it left them."""
        trial = self.timed(self.trial(budget=self.reference.curriculum.budget))
        return trial, saving.global_generators()


def declares(subject: TeacherSubject) -> None:
    """It declares its needs by known names.

    `requires` and `uses` are tuples of names, such as ("box", "success_threshold").
    """
    capabilities_of(subject.cls.requirements(subject.settings), subject.cls.uses)


def builds(subject: TeacherSubject) -> None:
    """It is built from a space and a seed.

    Define sample(). Write __init__(self, space, seed=0, ...), give every setting a default, and
    call super().__init__(space, seed) first.
    """
    subject.trial()


def stays_in_space(subject: TeacherSubject) -> None:
    """It gives tasks, and they stay in the space.

    Return self.space.task(params, self.rng) from sample(): it clips, and draws the task's seed.
    """
    if error := subject.lockstep_error:
        called = {frame.name for frame in traceback.extract_tb(error.__traceback__)}
        if "sample" in called or not called & {"update", "snapshot"}:
            raise error


def takes_episodes(subject: TeacherSubject) -> None:
    """It accepts each episode.

    update() gets returns of either sign, and success is None unless "success_threshold" is in
    `requires`. Services must be in `requires` too.
    """
    if subject.lockstep_error:
        raise subject.lockstep_error


def takes_late_episodes(subject: TeacherSubject) -> None:
    """It accepts late, out-of-order and lost episodes.

    Many tasks are in play at once. Keep what update() needs in the task's tag, and read it from
    episode.task.tag.
    """
    subject.reference = subject.timed(subject.trial(slots=_SLOTS))
    subject.slots = _SLOTS


def credits_the_task(subject: TeacherSubject) -> None:
    """It credits a return to the task that earned it.

    Read episode.task in update(). The last task that sample() gave is seldom the one that ended.
    """
    before, after = zip(*(_learn_blindly(subject, seed) for seed in (1, 1, 2)), strict=True)
    for name in after[0]:
        repeats = after[0][name] == after[1].get(name)
        if repeats and before[0].get(name) == before[2].get(name):
            cause = f"self.{name} depends on what sample() gave, yet episode.task is never read"
            require(after[0][name] == after[2].get(name), cause)


def _learn_blindly(subject: TeacherSubject, seed: int) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """Return the attributes before and after an update, or none if it read the task."""
    trial, read = subject.trial(slots=1).advance(0.02), set()

    class Watched(Episode):
        def __getattribute__(self, name: str) -> Any:
            read.add(name)
            return super().__getattribute__(name)

    teacher = trial.teacher
    teacher.rng = np.random.default_rng(seed)
    tasks = [next_task(teacher, teacher.rng) for _ in range(3)]
    teacher.rng = np.random.default_rng(0)
    before, seen = _attributes(teacher), np.zeros((2, 1))
    estimates = trial.student.appraise([Trajectory(seen, np.array([HIGHEST]), True)])[0]
    known: dict[str, Any] = {"total_reward": HIGHEST, "discounted_return": HIGHEST, "length": 1}
    known |= {"first_observation": seen[0], "estimates": estimates}
    known |= {"observations": seen, "actions": seen[1:], "positions": np.zeros(2), "fell": False}
    known["cells"] = np.array([[1, 1, 0], [1, 1, 1]])
    for task in tasks:
        teacher.update(Watched(task=task, success=True, **known))
    return ({}, {}) if read & {"task", "__dict__"} else (before, _attributes(teacher))


def _attributes(teacher: Teacher) -> dict[str, bytes]:
    found = {}
    for name, value in lasting_attributes(teacher).items():
        with suppress(Exception):  # What cannot be saved is another check's business.
            found[name] = dumps(value)
    return found


def leaves_tasks_alone(subject: TeacherSubject) -> None:
    """It leaves a task unchanged once issued.

    Give each task an array of its own, as self.space.task(params, self.rng) does.
    """
    for number, (task, params) in enumerate(subject.reference.started, 1):
        require(np.array_equal(task.params, params), f"task {number} was changed afterwards")


def _compare(found: list[Any], expected: list[Any], cause: str) -> None:
    for number, (one, other) in enumerate(zip(found, expected, strict=False), 1):
        require(one == other, f"task {number} {cause}")


def repeats(subject: TeacherSubject) -> None:
    """A seed fixes its sequence of tasks.

    Draw all randomness from self.rng, seed any library from it, and keep no state on the class.
    """
    again, _ = subject.repetition
    cause = "differs between two runs with one seed"
    _compare(again.sequence(), subject.reference.sequence(), cause)


def uses_its_seed(subject: TeacherSubject) -> None:
    """Another seed gives other tasks.

    Pass the seed on to super().__init__, and make tasks with self.space.task(params, self.rng).
    """
    one, other = (subject.trial(seed=seed).advance(0.05).sequence() for seed in (0, 1))
    require(one != other, "seeds 0 and 1 give the same tasks")


def spares_global_state(subject: TeacherSubject) -> None:
    """It leaves the global random state untouched.

    Use self.rng. With torch, pass a torch.Generator, and build networks under
    torch.random.fork_rng().
    """
    require_global_state_unused(subject.repetition[1])


def require_global_state_unused(found: tuple[Any, ...]) -> None:
    saving.seed_global_generators(GLOBAL_SEED)
    names = ("random", "numpy.random", "torch")
    for name, now, unused in zip(names, found, saving.global_generators(), strict=True):
        require(_plain(now) == _plain(unused), f"it drew on, or seeded, {name}")


def _plain(state: Any) -> list[Any]:
    parts = state if isinstance(state, tuple) else (state,)
    return [part.tolist() if hasattr(part, "tolist") else part for part in parts]


def resumes(subject: TeacherSubject) -> None:
    """Restored from a checkpoint, it continues identically.

    Keep all state in attributes, and tell tasks by their tag, not by id(). Whatever is listed in
    `transient`, or left out by a get_state() of your own, must be rebuilt.
    """
    used = subject.trial().advance(0.6)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "checkpoint"
        checkpoint.write(path, saving.capture(used, used.teacher))
        saved, done = checkpoint.read(path), len(used.started)
    expected = used.advance().sequence()[done:]
    fresh = subject.trial()
    saving.reinstate(fresh, fresh.teacher, saved)
    _compare(fresh.advance().sequence(), expected, "after the checkpoint differs once restored")


def snapshots_json(subject: TeacherSubject) -> None:
    """Its snapshots are JSON data.

    Return None or a dict of lists, numbers and text from snapshot(): call .tolist() on arrays.
    """
    for snapshot in subject.reference.snapshots:
        require(isinstance(snapshot, dict | None), f"a snapshot is a {type(snapshot).__name__}")
        json.dumps(snapshot)


def survives_flat_returns(subject: TeacherSubject) -> None:
    """It copes when every return is 0.

    A new student often earns nothing at all. Guard divisions by a sum, a range or a spread.
    """
    with np.errstate(all="ignore"):
        subject.trial(flat=True, informed=True).advance()


def is_cheap(subject: TeacherSubject) -> str:
    """It costs less per episode than a student does.

    Refit every few hundred episodes, not at each one, and on a bounded window of them.
    """
    cost = f"{1000 * min(subject.costs):.2f} ms an episode"
    limit = f"{1000 * _MOST_SECONDS_PER_EPISODE:g} ms"
    require(min(subject.costs) <= _MOST_SECONDS_PER_EPISODE, f"{cost}; the limit is {limit}")
    return cost


def fits_other_spaces(subject: TeacherSubject) -> None:
    """It teaches other spaces too, or refuses them.

    Read names and bounds from self.space, and set requires = ("box",) if it needs a box.
    """
    spaces: list[TaskSpace] = [
        BoxSpace({"x": (-0.01, 0.01)}),
        BoxSpace({"a": (-900, -100), "fixed": (2, 2), "c": (0, 1), "d": (5, 50)}),
    ]
    if not {"box", "easy_start"} & set(subject.cls.requirements(subject.settings)):
        spaces.append(_MAZE)
    for space in spaces:
        try:
            with np.errstate(all="ignore"):
                _teach_unless_refused(subject, space)
        except Exception as error:
            error.add_note(f"on {space!r}")
            raise


def _teach_unless_refused(subject: TeacherSubject, space: TaskSpace) -> None:
    try:
        trial = subject.trial(space=space, informed=True)
    except InputError:
        return
    trial.advance(0.4)


GATES: tuple[Check, ...] = (declares, builds, stays_in_space, takes_episodes)
"""If one of these fails, the later checks cannot run."""
CHECKS: tuple[Check, ...] = (
    *GATES,
    *(takes_late_episodes, credits_the_task, leaves_tasks_alone, repeats, uses_its_seed),
    *(spares_global_state, resumes, snapshots_json, survives_flat_returns, is_cheap),
    fits_other_spaces,
)
PREREQUISITES: dict[Check, tuple[Check, ...]] = {
    credits_the_task: (takes_late_episodes,),
    resumes: (repeats,),
}
ADVISORY: tuple[Check, ...] = (fits_other_spaces,)
"""A teacher may be meant for one space alone."""
