"""Testing the student. It draws on no randomness of training, and changes nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from teachbench.benchmarks.profiles.base import Profile, Script
from teachbench.errors import require
from teachbench.interfaces import Batch
from teachbench.rollout.collector import Collector
from teachbench.students import Student
from teachbench.tasks import Episode, Task, TaskSpace

SMOKE_TASKS = 4
_SLOTS = 128
_SLOTS_BY_ENGINE = {"box2d": 16}  # More of its worlds do not fit in the cache.


class Diverged(ArithmeticError):
    """A run's numbers have become NaN or infinite."""


class Evaluation(NamedTuple):
    """One test: a return and a length for each test task."""

    engine: str | None
    returns: np.ndarray
    lengths: list[int]
    successes: list[bool] | None = None
    """Given only if the environment, and not the threshold, decides success."""


def task_columns(space: TaskSpace, task: Task, prefix: str = "task") -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in space.columns(task).items()}


class Evaluator:
    def __init__(
        self, profile: Profile, student: Student, seed: int, smoke: bool, explore: bool = False
    ) -> None:
        self.profile, self.student, self.seed, self.explore = profile, student, seed, explore
        self.tasks = profile.test_tasks()
        require(self.tasks, "the profile has no test tasks")
        self.interim_tasks = self.tasks[: len(self.tasks) // profile.layouts]
        if smoke and not profile.measure:
            stride = -(-len(self.interim_tasks) // SMOKE_TASKS)
            self.tasks = self.interim_tasks = self.interim_tasks[::stride]

    def tasks_of(self, is_interim: bool) -> list[Task]:
        """Return the test tasks. A test before the last plays only the first layout of each."""
        return self.interim_tasks if is_interim else self.tasks

    def _play(
        self, tasks: Sequence[Task], engine: str | None, rng: np.random.Generator
    ) -> list[Episode]:
        slots = min(len(tasks), _SLOTS_BY_ENGINE.get(engine or "", _SLOTS))
        batch = self.profile.make_test_batch(slots, engine)
        collector = Collector(batch, self.profile.success_threshold)
        policy = self.student.policy(rng, self.explore)
        return collector.play(policy, tasks, self.student.action_repeat)

    def test(
        self, engine: str | None, training_batch: Batch, is_interim: bool = False
    ) -> Evaluation:
        for name, array in self.student.get_policy().items():
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise Diverged(f"the student's {name} holds NaN or infinity")
        if self.profile.measure:
            # In the precision of the stored rows, so that they give the very same mean.
            measured = np.asarray(self.profile.measure(training_batch), float)
            return Evaluation(engine, measured, [1] * len(self.tasks))
        episodes = self._play(self.tasks_of(is_interim), engine, np.random.default_rng(self.seed))
        returns = np.array([episode.total_reward for episode in episodes])
        if not np.isfinite(returns).all():
            raise Diverged("a test episode's return is NaN or infinite")
        successes = [bool(each.success) for each in episodes] if self.profile.judges else None
        return Evaluation(engine, returns, [episode.length for episode in episodes], successes)

    def final_measures(self, engine: str | None) -> dict[str, float]:
        if not self.profile.final_measures:
            return {}
        rng = np.random.default_rng([self.seed, 1])
        return self.profile.final_measures(lambda tasks: self._play(tasks, engine, rng))

    def summary(self, evaluation: Evaluation) -> dict[str, float]:
        mastered = int(
            np.sum(evaluation.successes or evaluation.returns > self.profile.success_threshold)
        )
        return {
            "score": 100 * mastered / len(evaluation.returns),
            "mean_return": float(evaluation.returns.mean()),
        }

    def rows(self, evaluation: Evaluation, step: int) -> list[dict[str, Any]]:
        return [
            {
                "step": step,
                "engine": evaluation.engine,
                "test_task": index,
                "group": task.tag,
                "return": float(evaluation.returns[index]),
                "length": evaluation.lengths[index],
                **({"success": int(evaluation.successes[index])} if evaluation.successes else {}),
                "seed": task.seed,
                **task_columns(self.profile.space, task),
            }
            for index, task in enumerate(self.tasks[: len(evaluation.returns)])
        ]


def _script_score(profile: Profile, script: Script) -> float:
    """Score it on the default engine with one layout and seed: cheap, and alike in every run."""
    tasks = profile.test_tasks()
    tasks = tasks[: len(tasks) // profile.layouts]
    batch = profile.make_test_batch(min(len(tasks), _SLOTS), next(iter(profile.engines), None))
    policy = script(batch, np.random.default_rng(0))
    episodes = Collector(batch, profile.success_threshold).play(policy, tasks, action_repeat=1)
    return 100 * sum(bool(episode.success) for episode in episodes) / len(tasks)


def script_scores(profile: Profile) -> dict[str, float]:
    """Score the profile's scripted policies. Runs store them, since analysis plays nothing."""
    return {name: _script_score(profile, script) for name, script in profile.scripts.items()}
