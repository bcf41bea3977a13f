"""A short run of a teacher in the real loop, with a stand-in environment and student."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box

from teachbench.benchmarks.meta.stand_in import stand_in_classroom
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.guides import Solver
from teachbench.benchmarks.training.loop import Training
from teachbench.benchmarks.training.saving import seed_global_generators
from teachbench.capabilities import KNOWLEDGE, needs_maze
from teachbench.environments.maze.batch import Mazes
from teachbench.interfaces import Batch, Loop, Outcome, Policy, Trajectory
from teachbench.knowledge import Knowledge, granted, sufficient_levels
from teachbench.pools import difficulty_scale
from teachbench.rollout.collector import Collector
from teachbench.scales import scales_of
from teachbench.students import Student
from teachbench.tasks import BoxSpace, Episode, Estimates, Point, Task, TaskSpace
from teachbench.teachers import Teacher, teacher_with

LOWEST, HIGHEST, THRESHOLD = -150.0, 350.0, 230.0
GLOBAL_SEED = 8191
_SPACE = Box(-np.inf, np.inf, (1,))
_LONGEST_EPISODE = 5
_LOSS_PERIOD = 25


def _payoff(margin: np.ndarray) -> np.ndarray:
    return LOWEST + (HIGHEST - LOWEST) / (1 + np.exp(-10 * margin))


def _length(task: Task) -> int:
    return 1 + task.seed % _LONGEST_EPISODE


class Hurdles(Batch):
    """A task's height is observed. The return, paid at the end, grows as the action clears it."""

    state_fields = "size flat observations left lengths reached"
    transient = ("space", "started")
    observation_space = action_space = _SPACE

    def __init__(self, size: int, space: TaskSpace, started: list[Any], flat: bool) -> None:
        self.size, self.space, self.started, self.flat = size, space, started, flat
        self.observations, self.left = np.zeros((size, 1)), np.zeros(size, int)
        self.lengths, self.reached = np.zeros(size, int), np.zeros(size)

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            self.started.append((task, np.array(task.params)))
            height = task.seed % 101 / 100
            if isinstance(self.space, BoxSpace):
                place = (task.params - self.space.low).sum() / (self.space.widths.sum() or 1)
                height = 0.9 * place + 0.1 * height
            self.observations[slot], self.left[slot] = height, _length(task)
            self.lengths[slot] = 0

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        steps = np.minimum(repeats, self.left)
        self.left -= steps
        ended = (steps > 0) & (self.left == 0)
        rewards = _payoff(actions - self.observations)[:, 0] * (ended & (not self.flat))
        self.lengths, self.reached = self.lengths + steps, rewards / THRESHOLD
        return Outcome(rewards, ended, np.zeros(self.size, bool), steps)

    def positions(self, slot: int) -> np.ndarray:
        """Move steadily, to a share of the track that is the return over the threshold."""
        return np.linspace(0, max(0, self.reached[slot]), self.lengths[slot] + 1)


class Jumper(Student):
    """A stand-in student, whose action is a skill that grows with the progress of training."""

    state_fields = "n_envs skill"

    def __init__(self, n_envs: int, seed: int) -> None:
        super().__init__(_SPACE, _SPACE, seed)
        self.n_envs = n_envs
        self.reset()

    def learn(self, loop: Loop) -> None:
        self.skill = 0.4 + 0.5 * loop.progress
        loop.step(self.policy(self.rng)(loop.observations, np.empty(0)))

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        return lambda observations, starts: rng.normal(self.skill, 0.05, observations.shape)

    def reset(self) -> None:
        self.skill = 0.4

    def get_policy(self) -> dict[str, np.ndarray]:
        return {"skill": np.array(self.skill)}

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.skill = float(arrays["skill"])

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return _payoff(self.skill - np.asarray(observations))[:, 0]

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        return [
            Estimates(
                values=np.append(self.critic(seen[:-1]), 0 if ended else self.critic(seen[-1:])),
                rewards=rewards,
                gamma=0.99,
                gae_lambda=0.95,
            )
            for seen, rewards, ended in trajectories
        ]


class Wanderer(Jumper):
    """A stand-in student for mazes, which mostly goes forward and values what it sees."""

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        return lambda observations, starts: rng.integers(4, size=len(observations)).clip(max=2)

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return self.skill * np.mean(observations, axis=1)


class _Mazes(Mazes):
    """Real mazes with a short step limit."""

    transient = ("started", "flat")

    def __init__(self, size: int, started: list[Any], flat: bool) -> None:
        super().__init__(size, max_steps=_LONGEST_EPISODE)
        self.started, self.flat = started, flat

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        self.started += [(task, np.array(task.params)) for task in tasks]
        super().start(slots, tasks)

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        outcome = super().step(actions, repeats)
        return outcome._replace(rewards=outcome.rewards * (not self.flat))


class _Lossy(Curriculum):
    """With several slots, an episode now and then goes unreported."""

    heard = 0
    state_fields = "heard"

    def _reports(self, episode: Episode) -> Iterable[Episode]:
        for report in super()._reports(episode):
            self.heard += 1
            if self.player.batch.size == 1 or self.heard % _LOSS_PERIOD:
                yield report


def _corner(space: BoxSpace) -> tuple[float, ...]:
    return Point(space.low) if scales_of(space.names) else tuple(space.low)


class TeacherTrial(Training):
    """A short run. The teacher has least knowledge unless `informed`. `flat` makes returns 0."""

    transient = ("space", "flat", "started", "snapshots", "in_maze")
    curriculum_class = _Lossy

    def __init__(
        self,
        cls: type[Teacher],
        settings: Mapping[str, Any],
        *,
        space: TaskSpace,
        budget: int,
        slots: int = 1,
        seed: int = 0,
        flat: bool = False,
        informed: bool = False,
    ) -> None:
        required = cls.requirements(settings)
        easy_start = _corner(space) if isinstance(space, BoxSpace) else None
        self.in_maze = needs_maze(required)
        known = Knowledge(
            return_range=(0, 1) if self.in_maze else (LOWEST, HIGHEST),
            success_threshold=0 if self.in_maze else THRESHOLD,
            easy_start=easy_start,
            difficulty=difficulty_scale(space, easy_start),
            optimal_return=lambda task: HIGHEST,
        )
        least = sufficient_levels(set(required) & set(KNOWLEDGE))[0]
        knowledge = granted(known, "high" if informed else least, (*required, *cls.uses))
        seed_global_generators(GLOBAL_SEED)  # As a run does.
        teacher = teacher_with(cls, space, seed, knowledge, settings)
        self.space, self.flat = space, flat
        self.started: list[tuple[Task, np.ndarray]] = []
        """Every task played, probes included, with a copy of its parameters at the time."""
        self.snapshots: list[Any] = []
        seeds = {"student": 0, "curriculum": seed, "services": 0}
        student = partial(Wanderer if self.in_maze else Jumper, slots)
        super().__init__(teacher, student, seeds, budget, count_scouting=False)
        if "classroom" in required:
            cast(Any, teacher).join(stand_in_classroom(teacher.space, budget // 4))
        if "table" in required and not settings.get("table"):
            cast(Any, teacher).consult([(0, -1)])  # The first arm makes the last one boring.

    def _make_collector(self, size: int, needs: Collection[str]) -> Collector:
        if self.in_maze:
            threshold = 1 if self.flat else 0  # So that no draft succeeds either.
            return Collector(_Mazes(size, self.started, self.flat), threshold, needs=needs)
        return Collector(Hurdles(size, self.space, self.started, self.flat), THRESHOLD, needs=needs)

    def _make_guide(self, batch: Batch) -> Solver | None:
        is_needed = {"guide", "guide_values"} <= set(self.teacher.requires)
        return Solver(lambda task: [1] * _length(task)) if is_needed else None

    def _record(self, role: str, episode: Episode) -> None:
        if role == "train":
            self.snapshots.append(self.teacher.snapshot())

    def advance(self, until: float = 1.0) -> TeacherTrial:
        self.train(until)
        return self

    def sequence(self) -> list[tuple[int, bytes]]:
        return [(task.seed, params.tobytes()) for task, params in self.started]
