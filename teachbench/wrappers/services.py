"""A teacher's services in a user's own loop."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space

from teachbench.capabilities import capabilities_of, needs_of, not_in_own_loop
from teachbench.errors import InputError, require
from teachbench.interfaces import Policy, Trajectory
from teachbench.knowledge import is_success
from teachbench.rollout.collector import Collector, probe_limit
from teachbench.rollout.services import Services
from teachbench.settings import parse_count
from teachbench.tasks import Episode, Estimates
from teachbench.teachers import Teacher
from teachbench.wrappers.learner import Learner
from teachbench.wrappers.probes import ProbeBatch
from teachbench.wrappers.view import View


def check_services(teacher: Teacher, offered: Sequence[str]) -> None:
    """Refuse a teacher that needs more of a user's own loop than is offered."""
    for name, capability in capabilities_of(teacher.requires).items():
        if (capability.runs_only or capability.learner) and name not in offered:
            raise not_in_own_loop(teacher, name)


def judged(episode: Episode, teacher: Teacher) -> Episode:
    """Set `success` by the teacher's threshold, unless the wrapper's rule has set it."""
    threshold = teacher.knowledge.success_threshold
    if episode.success is not None or threshold is None:
        return episode
    return replace(episode, success=is_success(episode.total_reward, threshold, episode.task))


def read_budget(budget: int | str | None) -> int | None:
    steps = None if budget is None else parse_count(budget, "budget")
    require(steps is None or steps >= 1, f"budget must be at least 1 step, not {budget}")
    return steps


class LearnerAgent:
    """A user's Learner, with the methods of a Student that services use."""

    action_repeat = 1

    def __init__(self, learner: Learner | None, view: View, batch: ProbeBatch | None) -> None:
        self._learner, self.view, self.batch = learner, view, batch

    @property
    def learner(self) -> Learner:
        if self._learner is None:
            raise InputError("this teacher needs the learner: give share_teacher one")
        return self._learner

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        learner, state = self.learner, None
        batch = self.batch if learner._takes_masks else None

        def act(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
            nonlocal state
            more = {"masks": batch.masks()} if batch else {}
            actions, state = learner._call("act", self.view.batch(rows), state, starts, **more)
            return actions

        return act

    def values(self, rows: Any, state: Any = None, is_first: bool = True) -> tuple[Any, Any]:
        starts = np.full(len(rows), is_first)
        values, state = self.learner._call("value", self.view.batch(rows), state, starts)
        return values.astype(float).ravel(), state

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return self.view.unscaled(self.values(observations)[0] / self.learner.reward_scale)

    def _values_along(self, episodes: list[np.ndarray]) -> list[np.ndarray]:
        """Return each episode's values. A recurrent critic replays the episodes side by side."""
        lengths = list(map(len, episodes))
        if not self.learner.recurrent:
            return np.split(self.values(np.concatenate(episodes))[0], np.cumsum(lengths)[:-1])
        table, state = np.zeros((len(episodes), max(lengths))), None
        for t in range(max(lengths)):
            rows = [each[min(t, len(each) - 1)] for each in episodes]
            table[:, t], state = self.values(rows, state, is_first=t == 0)
        return [row[:length] for row, length in zip(table, lengths, strict=True)]

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        along = self._values_along([each.observations for each in trajectories])
        estimates = []
        for values, each in zip(along, trajectories, strict=True):
            bootstraps = self.learner.bootstrap_timeouts or each.cut
            last = values[-1] if bootstraps and not each.terminated else 0
            estimates.append(self.estimates(np.append(values[:-1], last), each.rewards))
        return estimates

    def estimates(self, values: Any, rewards: Any) -> Estimates:
        learner = self.learner
        return Estimates(
            values=np.array(values, float),
            rewards=learner.reward_scale * np.array(rewards, float),
            gamma=learner.gamma,
            gae_lambda=learner.gae_lambda,
        )


class LearnerServices(Services):
    """Services in a user's loop. Its vector wrapper or callback counts steps and reports `held`."""

    least_period = 0
    """The fewest episodes between two fits of a teacher's model."""

    def __init__(
        self,
        teacher: Teacher,
        learner: Learner | None,
        view: View,
        probe_env: Any,
        budget: int | str | None,
        extra_needs: Collection[str] = (),
    ) -> None:
        require(isinstance(teacher, Teacher), f"give a teacher, not {teacher!r}")
        require(isinstance(learner, Learner | None), "learner must be a teachbench.Learner")
        offered = ["trajectories", *(["preview"] if probe_env is not None else [])]
        offered += ["critic", "values"] if learner and learner.value else []
        offered += ["probe"] if learner and learner.act and probe_env is not None else []
        check_services(teacher, offered)
        self.teacher, self.view, self.total = teacher, view, read_budget(budget)
        self.batch = None if probe_env is None else ProbeBatch(probe_env, view)
        if self.batch and learner and learner.act:
            require(
                learner._takes_masks or not self.batch.has_masks,
                "probe_env has action_masks(), which probes would ignore: give the learner's act "
                "an argument `masks`",
            )
        self.agent = LearnerAgent(learner, view, self.batch)
        super().__init__(teacher, self.agent, teacher.rng)
        self.needs = {*needs_of(teacher), *extra_needs}
        self.links: list[Any] = []
        """The links of the environment that the learner trains on."""
        self.held: list[tuple[int, Episode | None]] = []
        """Slots whose episodes have ended, each with its episode, or None if not to be reported."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as None, so that a copy of the teacher holds no learner and no workers."""
        return type(None), ()

    def count(self, name: str) -> int:
        """Return one of the counts of steps, which are kept in the teacher to be saved with it."""
        return self.teacher._step_counts.get(name, 0)

    def set_count(self, name: str, steps: int) -> None:
        self.teacher._step_counts = {**self.teacher._step_counts, name: steps}

    def add_steps(self, name: str, steps: int) -> None:
        self.set_count(name, self.count(name) + steps)

    @property
    def steps(self) -> int:
        return self.count("trained") + self.count("scouting")

    @property
    def budget(self) -> int:
        if self.total is None:
            name = type(self.teacher).__name__
            raise InputError(
                f"{name} paces itself by the total steps: give share_teacher a budget, or "
                "BatchedCurriculum if you use that"
            )
        return self.total

    def _probe_limit(self) -> int:
        return probe_limit(self.budget)

    def note_step(self, is_paused: bool) -> None:
        """Note that the learner's environment is about to be stepped, by any caller."""

    def hold(self, slot: int, episode: Episode | None) -> None:
        self.held.append((slot, episode))

    def spaces(self) -> tuple[Space, Space]:
        return self.view.row_space, self.view.action_space

    def _make_collector(self) -> Collector:
        assert self.batch
        return Collector(self.batch, math.inf, needs=self.needs)

    def _require(self, service: str) -> None:
        if service in ("probe", "preview"):
            if self.batch is None:
                raise InputError("to show or play tasks without learning, give a probe_env")
            self.batch.check_own()

    def _count_scouting(self, role: str, episodes: list[Episode], limit: int) -> None:
        self.add_steps("scouting", sum(episode.length for episode in episodes))

    def _for_teacher(self, episode: Episode) -> Episode:
        return judged(episode, self.teacher)
