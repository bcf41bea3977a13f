"""What a run gives a student that asks for aid: demonstrations, and rewards for subgoals."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.config import RunConfig, short_hash
from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.training.guides import StudentGuide, make_guide
from teachbench.errors import InputError, require
from teachbench.interfaces import Policy, Shaping
from teachbench.knowledge import SOLVER
from teachbench.rollout.collector import Collector
from teachbench.tasks import Episode, Task, params_key

_MOST_DRAWS = 1000


class Demonstrator:
    """Plays uniform draws from the training space, one at a time, and never a test task.

    Its collector has one slot, and needs "trajectories".
    """

    def __init__(
        self, config: RunConfig, profile: Profile, collector: Collector, seed: int
    ) -> None:
        settings, self.profile, self.collector = config.student_settings, profile, collector
        self.rng, self.tests = np.random.default_rng(seed), set(profile.test_tasks())
        self.wanted, self.action_repeat = settings["imitation_buffer"], settings["action_repeat"]
        place = None if settings["imitate"] == SOLVER else settings["imitate"]
        self.guide = make_guide(place, profile, config.student, collector.batch, seed + 1)
        held = self.guide.action_repeat
        require(held == self.action_repeat, f"imitating this guide needs action_repeat={held}")

    def _draw(self) -> tuple[Task, Policy, int]:
        """Draw a task, and return it with its policy and its most steps."""
        for _ in range(_MOST_DRAWS):
            task = (self.profile.pool or self.profile.space).sample(self.rng)
            if (played := self.collector.played(task)) in self.tests:
                continue
            if isinstance(self.guide, StudentGuide):
                return task, self.guide.policy, sys.maxsize
            assert self.profile.solver
            if plan := self.profile.solver(played):
                return task, _following(list(plan)), len(plan)
        raise InputError(
            f"there is nothing to demonstrate: of {_MOST_DRAWS:,} training tasks, "
            "each was a test task or had no solution"
        )

    def play(self, limit: int) -> list[Episode]:
        """Play whole episodes until the student's buffer is full, or `limit` steps are spent."""
        episodes: list[Episode] = []
        decisions = 0
        while decisions < self.wanted and limit > 0:
            task, policy, most = self._draw()
            episodes += self.collector.play(policy, [task], self.action_repeat, min(most, limit))
            decisions += -(-episodes[-1].length // self.action_repeat)
            limit -= episodes[-1].length
        return episodes


def _following(plan: list[int]) -> Policy:
    return lambda observations, starts: np.array([plan.pop(0)])


def subgoals_digest(place: str) -> str:
    from teachbench.environments.maze.subgoal_files import read_subgoals

    return short_hash(sorted(map(repr, read_subgoals(Path(place)).items())))


def _stored_plans(place: str, profile: Profile) -> Callable[[Task, np.ndarray], list[int]]:
    from teachbench.environments.maze.subgoal_files import read_subgoals

    assert profile.pool
    table = read_subgoals(Path(place))
    lacking = [n for n, item in enumerate(profile.pool.items, 1) if params_key(item) not in table]
    if lacking:
        raise InputError(
            f"{place} lacks {len(lacking):,} of the pool's {len(profile.pool):,} levels, "
            f"such as item {lacking[0]}"
        )
    # The control's levels are not the pool's. They get none, and never the solver's.
    return lambda task, grid: table.get(params_key(task.params), [])


def make_shaping(config: RunConfig, profile: Profile, batch: Any, seed: int) -> Shaping:
    from teachbench.environments.maze.subgoals import SubgoalRewards, corrupted  # Loads Numba.

    settings = config.student_settings
    if settings["subgoals"] == SOLVER:
        solve = partial(corrupted, accuracy=settings["subgoal_accuracy"], seed=seed)
        return SubgoalRewards(batch, lambda task, grid: solve(grid), settings["subgoal_reward"])
    plans = _stored_plans(settings["subgoals"], profile)
    return SubgoalRewards(batch, plans, settings["subgoal_reward"])
