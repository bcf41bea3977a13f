"""Guides, who play a task's first `guided_steps` in the student's place."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch
from teachbench.rollout.collector import Collector, ration
from teachbench.settings import resolve_settings
from teachbench.state import Stateful, restore
from teachbench.storage import store
from teachbench.storage.damage import Damaged
from teachbench.students import Student, student_class
from teachbench.tasks import Task
from teachbench.teachers.common.outcomes import estimates_of


class Guide(Stateful, ABC):
    action_repeat = 1

    def take_over(self, collector: Collector, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Replace the student's actions in guided slots. Return the actions and that mask."""
        limits = [collector.tasks[slot].guided_steps for slot in range(collector.batch.size)]
        actions, guided = np.array(actions), collector.lengths < limits
        self._act(collector, actions, guided)
        return actions, guided

    @abstractmethod
    def _act(self, collector: Collector, actions: np.ndarray, guided: np.ndarray) -> None:
        """Overwrite the guided slots' actions, and unmark a slot that the guide cannot help."""

    @abstractmethod
    def values(
        self, collector: Collector, tasks: Sequence[Task], hold: int, limit: int, rng: Generator
    ) -> list[np.ndarray]:
        """`Services.guide_values`, within `limit` steps. The student holds actions for `hold`."""


class Solver(Guide):
    """Follows the actions that solve the task."""

    state_fields = "plans"
    transient = ("solve",)

    def __init__(self, solve: Callable[[Task], Sequence[int]]) -> None:
        self.solve = solve
        self.plans: dict[int, list[int]] = {}

    def _act(self, collector: Collector, actions: np.ndarray, guided: np.ndarray) -> None:
        lengths = collector.lengths.tolist()
        for slot in guided.nonzero()[0].tolist():
            if lengths[slot] == 0:
                self.plans[slot] = list(self.solve(collector.played(collector.tasks[slot])))
            if lengths[slot] < len(self.plans[slot]):
                actions[slot] = self.plans[slot][lengths[slot]]
            else:
                guided[slot] = False

    def values(
        self, collector: Collector, tasks: Sequence[Task], hold: int, limit: int, rng: Generator
    ) -> list[np.ndarray]:
        """Return minus the number of steps that are left, before each step."""
        lengths = np.array([len(self.solve(collector.played(task))) for task in tasks], int)
        pairs = zip(lengths, ration(lengths, limit), strict=True)
        return [np.arange(played, dtype=float) - length for length, played in pairs]


class StudentGuide(Guide):
    """An earlier run's student, acting as it did when tested.

    A recurrent policy hides its memory, so the observations are stored, and replayed on resuming.
    """

    state_fields = "action_repeat rng seen decisions"
    transient = ("student", "policy")

    def __init__(self, student: Student, slots: int, seed: int) -> None:
        self.student, self.action_repeat = student, student.action_repeat
        self.rng = np.random.default_rng(seed)
        self.policy = student.policy(self.rng)
        self.seen: list[tuple[np.ndarray, np.ndarray]] = []
        self.decisions = np.zeros(slots, int)

    def _act(self, collector: Collector, actions: np.ndarray, guided: np.ndarray) -> None:
        if not guided.any():
            return
        starts = collector.lengths == 0
        self.decisions = np.where(starts, 1, self.decisions + 1)
        self.seen.append((collector.batch.observations.copy(), starts))
        del self.seen[: -self.decisions[guided].max()]
        actions[guided] = self.policy(*self.seen[-1])[guided]

    def values(
        self, collector: Collector, tasks: Sequence[Task], hold: int, limit: int, rng: Generator
    ) -> list[np.ndarray]:
        hold = min(hold, self.action_repeat)  # As when it guides, so that it takes the same way.
        episodes = collector.play(self.student.policy(rng), tasks, hold, limit)
        played = [
            estimates_of(episode).values.repeat(hold)[: episode.length]
            for episode in collector.with_estimates(episodes, self.student.appraise)
        ]
        return played + [np.empty(0)] * (len(tasks) - len(played))

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._recall()
        restore(state["rng"], self.rng)  # Replaying drew on the generator.

    def _recall(self) -> None:
        self.policy = self.student.policy(self.rng)
        for observations, starts in self.seen:
            self.policy(observations, starts)


class Frozen(StudentGuide):
    """A copy of the run's own student, as it was when the teacher last froze it."""

    state_fields = "arrays"

    def __init__(self, student: Student, slots: int, seed: int) -> None:
        super().__init__(student, slots, seed)
        self.arrays = student.get_policy()

    def become(self, arrays: dict[str, np.ndarray]) -> None:
        self.arrays = arrays
        self.student.set_policy(arrays)
        self._recall()  # Its memory must be that of the new weights, as it is after resuming.

    def set_state(self, state: dict[str, Any]) -> None:
        self.student.set_policy(restore(state["arrays"]))
        super().set_state(state)


def _read(place: str) -> tuple[str, dict[str, Any], dict[str, np.ndarray]]:
    """Read the name, settings and policy of the student of the one run in this folder."""
    root = Path(place).expanduser()
    runs = store.run_folders(root) if root.is_dir() else []
    require(runs, f"a guide must be a run's folder, and there is no run in {place!r}")
    require(len(runs) == 1, f"a guide must be one run's own folder, such as {runs[0]}")
    state = store.run_state(runs[0])[0]
    require(state == "finished", f"the guide's run in {place!r} is {state}, not finished")
    try:
        config = store.read_run(runs[0], migrate=False)["config"]  # The digest covers it.
        return config["student"], config["student_settings"], store.read_policy(runs[0])
    except Damaged:
        raise InputError(f"the guide's run in {place!r} is damaged") from None


def digest(place: str) -> str:
    """Hash all that the guide's actions depend on."""
    student, settings, arrays = _read(place)
    content = hashlib.sha256(json.dumps([student, settings], sort_keys=True).encode())
    for name in sorted(arrays):
        content.update(name.encode() + arrays[name].tobytes())
    return content.hexdigest()[:10]


def student_on_cpu(name: str, settings: dict[str, Any], batch: Batch) -> Student:
    """Make a run's student on the CPU, whatever device that run trains on."""
    cls, on_cpu = student_class(name), {"device": "cpu"} if "device" in settings else {}
    resolved = resolve_settings(cls, settings | on_cpu, "student")
    return cls(batch.observation_space, batch.action_space, seed=0, **resolved)


def make_guide(
    place: str | None,
    profile: Profile,
    pupil: str,
    batch: Batch,
    seed: int,
    needs_values: bool = False,
) -> Guide:
    """Load the student in `place`, or else use the solver. `pupil` names the run's student."""
    if not place:
        assert profile.solver
        return Solver(profile.solver)
    name, settings, arrays = _read(place)
    # A results folder is data: it may not choose code to run.
    is_safe = ":" not in name or name == pupil
    require(is_safe, f"the guide's student is {name!r}, which must then be this run's student too")
    try:
        student = student_on_cpu(name, settings, batch)
        student.set_policy(arrays)
    except (ValueError, KeyError) as error:
        raise InputError(f"the guide in {place!r} does not fit this profile: {error}") from None
    has_values = "values" in student.offers  # An off-policy student stores only its actor.
    lack = f"this teacher needs the guide's critic, as `ppo` stores it, but its student is {name!r}"
    require(has_values or not needs_values, lack)
    return StudentGuide(student, batch.size, seed)
