"""One run: a pure function of its configuration, on one thread, with one folder."""

import platform
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks import store
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.curriculum import Curriculum
from teachbench.benchmarks.episodes import Player
from teachbench.benchmarks.knowledge import granted
from teachbench.benchmarks.services import RunServices
from teachbench.students import student_class
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers import make_teacher

_LIBRARIES = (
    *("teachbench", "box2d", "box2d-py", "gymnasium", "numba", "numpy"),
    *("scikit-learn", "scipy", "stable-baselines3", "torch"),
)
# Each part has a random stream of its own, so that changing one leaves the others alone.
_STREAMS = ("teacher", "student", "curriculum", "services", "disguise", "evaluation")
_TEST_SLOTS = 128


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "machine": platform.machine()}
    for library in _LIBRARIES:
        for found in metadata.distributions(name=library):
            versions[library] = found.version
    return versions


def folder_of(config: RunConfig, root: Path) -> Path:
    return root / store.run_name(
        config.profile, config.teacher, config.student, config.seed, config.identity
    )


def _task_columns(space: TaskSpace, task: Task, prefix: str = "task") -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in space.columns(task).items()}


class Run:
    """The parts of a run, put together. Building one checks them and writes nothing."""

    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.profile = profile = config.make_profile()
        streams = np.random.SeedSequence(config.seed).generate_state(len(_STREAMS)).tolist()
        self.seeds = dict(zip(_STREAMS, streams, strict=True))

        knowledge = granted(profile.knowledge, config.knowledge, config.declarations())
        self.disguise = None
        if profile.disguise:
            self.disguise = profile.disguise(np.random.default_rng(self.seeds["disguise"]))
            if knowledge.easy_start:
                easy_start = self.disguise.to_teacher(knowledge.easy_start)
                knowledge = replace(knowledge, easy_start=easy_start)
        self.space = (profile.box if "box" in config.requirements() else None) or profile.space
        self.teacher = make_teacher(
            config.teacher,
            self.space,
            self.seeds["teacher"],
            knowledge=knowledge,
            **config.teacher_settings,
        )

        sample = profile.make_batch(1, config.engine)
        make_student = partial(
            student_class(config.student),
            sample.observation_space,
            sample.action_space,
            **config.student_settings,
        )
        self.student = make_student(seed=self.seeds["student"])
        self.curriculum = Curriculum(
            self.teacher,
            self._training_player(self.student.n_envs),
            budget=config.steps,
            action_repeat=self.student.action_repeat,
            seed=self.seeds["curriculum"],
            on_episode=partial(self._record, "train"),
            on_step=self._evaluate_if_due,
        )
        self.teacher.services = RunServices(
            config.requirements(),
            self.curriculum,
            self.student,
            make_student,
            self._training_player,
            partial(self._record, "probe"),
            self.seeds["services"],
        )
        self.test_tasks = profile.test_tasks()
        self.curve: list[dict[str, Any]] = []
        self.resets_done = 0

    def _training_player(self, size: int) -> Player:
        batch = self.profile.make_batch(size, self.config.engine)
        disguise = self.disguise.to_environment if self.disguise else None
        return Player(batch, self.profile.success_threshold, disguise)

    def execute(self, root: Path, on_progress: Callable[[int], None] = lambda steps: None) -> Path:
        """Train, evaluate and write the run's folder under `root`."""
        config, started = self.config, time.process_time()
        self.writer = store.RunWriter(folder_of(config, root), self._description())
        self.curriculum.begin()
        while self.curriculum.progress < 1:
            self.student.learn(self.curriculum)
            due = sum(share <= self.curriculum.progress for share in self.profile.forget_at)
            if self.resets_done < due:
                self.student.reset()
                self.resets_done = due
            self.writer.flush()
            on_progress(self.curriculum.steps)
        self.writer.finish(
            self._final_result() | {"cpu_seconds": time.process_time() - started},
            self.student.get_policy(),
        )
        return self.writer.folder

    def _description(self) -> dict[str, Any]:
        return {
            "config": asdict(self.config),
            "knowledge_levels": self.config.levels(),
            "space": self.space.describe(),
            "success_threshold": self.profile.success_threshold,
            "pooled_over": sorted({key for variant in self.profile.variants for key in variant}),
            "versions": _versions(),
        }

    def _record(self, role: str, episode: Episode) -> None:
        task = episode.task
        row = {
            "step": self.curriculum.steps,
            "role": role,
            "return": episode.total_reward,
            "length": episode.length,
            "seed": task.seed,
            **_task_columns(self.space, self.curriculum.player.played(task)),
            **(_task_columns(self.space, task, "teacher") if self.disguise else {}),
        }
        self.writer.add_row(store.EPISODES, row)
        if role == "train" and (snapshot := self.teacher.snapshot()) is not None:
            self.writer.add_snapshot({"step": self.curriculum.steps, "snapshot": snapshot})

    def _evaluate_if_due(self) -> None:
        """Test the policy that is acting as a milestone passes: all seeds share the milestones."""
        while (number := len(self.curve) + 1) < self.config.evaluations:
            milestone = self.config.steps * number // self.config.evaluations
            if self.curriculum.steps < milestone:
                return
            trained = self.curriculum.trained_steps * milestone // self.curriculum.steps
            self.curve.append(self._evaluate(milestone, trained, self.config.engine))

    def _final_result(self) -> dict[str, Any]:
        counts = self.curriculum.steps, self.curriculum.trained_steps
        final = trained_on = self._evaluate(*counts, self.config.engine)
        if self.profile.engines and self.config.engine != self.profile.engines[-1]:
            final = self._evaluate(*counts, self.profile.engines[-1])
        return {
            **final,
            "training_engine_score": trained_on["score"],
            "curve": [*self.curve, final],
        }

    def _evaluate(self, steps: int, trained_steps: int, engine: str | None) -> dict[str, Any]:
        profile, tasks = self.profile, self.test_tasks
        if profile.measure:
            returns = profile.measure(self.curriculum.player.batch)
            lengths = [1] * len(tasks)
        else:
            batch = profile.make_batch(min(len(tasks), _TEST_SLOTS), engine)
            policy = self.student.policy(np.random.default_rng(self.seeds["evaluation"]))
            player = Player(batch, profile.success_threshold)
            episodes = player.play(policy, tasks, self.student.action_repeat)
            returns = np.array([episode.total_reward for episode in episodes])
            lengths = [episode.length for episode in episodes]
        for index, task in enumerate(tasks):
            row = {
                "step": steps,
                "engine": engine,
                "test_task": index,
                "group": task.tag,
                "return": float(returns[index]),
                "length": lengths[index],
                "seed": task.seed,
                **_task_columns(profile.space, task),
            }
            self.writer.add_row(store.EVALUATIONS, row)
        return {
            "steps": steps,
            "trained_steps": trained_steps,
            "score": 100 * int((returns > profile.success_threshold).sum()) / len(tasks),
            "mean_return": float(returns.mean()),
        }
