"""One run: a pure function of its configuration, on one thread, with one folder."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.parts import OWNERS
from teachbench.benchmarks.profiles.base import Profile, TaskPermutation
from teachbench.benchmarks.profiles.tested import Tested
from teachbench.benchmarks.training.aids import Demonstrator, make_shaping
from teachbench.benchmarks.training.evaluation import (
    Diverged,
    Evaluation,
    Evaluator,
    script_scores,
    task_columns,
)
from teachbench.benchmarks.training.guides import Guide, make_guide
from teachbench.benchmarks.training.loop import Training
from teachbench.benchmarks.training.metrics import MetricsLogger
from teachbench.benchmarks.training.thinning import Thinning
from teachbench.benchmarks.training.versions import ARITHMETIC, versions
from teachbench.interfaces import Batch, Shaping
from teachbench.knowledge import granted
from teachbench.pools import PoolSpace
from teachbench.rollout.collector import Collector, probe_limit
from teachbench.state import export
from teachbench.storage import store
from teachbench.students import student_class
from teachbench.tasks import Episode, TaskSpace
from teachbench.teachers import Teacher, teacher_with

# Each part has a random stream of its own, so that changing one leaves the others alone.
_STREAMS = "teacher student curriculum services permutation evaluation global guide aids"


def seeds_of(config: RunConfig) -> dict[str, int]:
    names = _STREAMS.split()
    streams = np.random.SeedSequence(config.seed).generate_state(len(names)).tolist()
    return dict(zip(names, streams, strict=True))


def _teachers_space(config: RunConfig, profile: Profile) -> TaskSpace:
    if config.is_control() and profile.control_tasks:
        return Tested(profile.control_tasks, profile.space)
    return (profile.box if "box" in config.requirements() else profile.pool) or profile.space


def describe(config: RunConfig) -> dict[str, Any]:
    """A run's run.json, less what it records on starting. Only "config" depends on the seed."""
    profile = config.make_profile()
    return {
        "format_version": store.FORMAT_VERSION,
        "config": config.stored(),
        "defaults": {
            f"{x}.{key}": item for x in OWNERS for key, item in config.defaults(x).items()
        },
        "fingerprints": config.fingerprints(),
        "knowledge_levels": config.levels(),
        "control": config.is_control(),
        "space": _teachers_space(config, profile).describe(),
        "success_threshold": profile.success_threshold,
        "pooled_over": sorted({key for variant in profile.variants for key in variant}),
        **Thinning(profile, config.steps).describe(),
    }


def build_teacher(config: RunConfig, profile: Profile) -> tuple[Teacher, TaskPermutation | None]:
    """Build the teacher with the knowledge that its level allows, and any task permutation."""
    seeds = seeds_of(config)
    knowledge = granted(profile.knowledge, config.knowledge, config.declarations())
    permutation = None
    if profile.permutation and not config.is_control():  # A control sees the true tasks.
        permutation = profile.permutation(np.random.default_rng(seeds["permutation"]))
        true_task = permutation.to_environment
        if knowledge.easy_start:
            knowledge = replace(knowledge, easy_start=permutation.to_teacher(knowledge.easy_start))
        if difficulty := knowledge.difficulty:
            knowledge = replace(knowledge, difficulty=lambda task: difficulty(true_task(task)))
        if optimum := knowledge.optimal_return:
            knowledge = replace(knowledge, optimal_return=lambda task: optimum(true_task(task)))
    space = _teachers_space(config, profile)
    shown = space.unrated() if isinstance(space, PoolSpace) else space
    seed, settings = seeds["teacher"], config.teacher_settings
    return teacher_with(config.teacher, shown, seed, knowledge, settings), permutation


def build_guide(config: RunConfig, profile: Profile, batch: Batch) -> Guide | None:
    if "guide" not in config.requirements():
        return None
    place, seed = config.teacher_settings.get("guide"), seeds_of(config)["guide"]
    needs_values = "guide_values" in config.requirements()
    return make_guide(place, profile, config.student, batch, seed, needs_values)


class Run(Training):
    """Training on a profile, with its tests and its folder. Building one writes nothing."""

    state_fields = "curve digests resets_done earlier_scouting logbook budget_use"
    transient = (
        "config",
        "profile",
        "permutation",
        "space",
        "evaluator",
        "pretester",
        "writer",
        "thinning",
    )
    writer: store.RunWriter

    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.profile = profile = config.make_profile()
        self.thinning = Thinning(profile, config.steps)
        self.space, seeds = _teachers_space(config, profile), seeds_of(config)
        teacher, self.permutation = build_teacher(config, profile)
        sample = profile.make_batch(1, config.engine)
        spaces = sample.observation_space, sample.action_space
        make_student = partial(student_class(config.student), *spaces, **config.student_settings)
        self.logbook = MetricsLogger(profile)
        self.budget_use: str | None = None
        """How the teacher's choices have come to depend on the budget, if they have."""
        super().__init__(
            teacher, make_student, seeds, config.steps, config.count_scouting, profile.queue
        )
        seed = seeds["evaluation"]
        self.evaluator = Evaluator(profile, self.student, seed, config.smoke)
        self.pretester = None
        if pretest := classroom.pretest_profile(config, profile):
            explore = profile.pretest_explores
            self.pretester = Evaluator(pretest, self.student, seed, smoke=False, explore=explore)
        if "classroom" in teacher.requires:
            classroom.admit(teacher, config, profile, self.curriculum.player.batch)
        self.curve: list[dict[str, Any]] = []
        self.digests: list[str | None] = []
        self.resets_done = self.earlier_scouting = 0

    def set_state(self, state: dict[str, Any]) -> None:
        lacking_in_release_1 = {
            "digests": [None] * len(state.get("curve", ())),
            "logbook": export(self.logbook),
            "budget_use": "an earlier release began it",
        }
        super().set_state(lacking_in_release_1 | state)

    def write_to(self, folder: Path, guard: Callable[[], None] = lambda: None) -> None:
        """Start the run's folder afresh."""
        folder.mkdir(parents=True, exist_ok=True)
        started = {"arithmetic": ARITHMETIC, "versions": versions()}
        description = describe(self.config) | started
        if folder.name != self.config.name and (folder / store.RUN).is_file():
            # An earlier release planned it, and the folder's name is the hash of that form.
            planned = store.read_run(folder, migrate=False)
            description |= {x: planned[x] for x in ("config", "later_defaults") if x in planned}
        store.write_json(folder / store.RUN, description)
        self.writer = store.RunWriter(folder, guard=guard)

    def execute(self, root: Path) -> Path:
        """Do the whole run in this process, with no checkpoints. Return its folder in `root`."""
        started = time.process_time()
        self.write_to(root / self.config.name)
        self.train()
        result = self.conclude() | {"cpu_seconds": time.process_time() - started}
        self.writer.finish(result, self.student.get_policy())
        return self.writer.folder

    def _make_collector(self, size: int, needs: Collection[str]) -> Collector:
        batch = self.profile.make_batch(size, self.config.engine)
        batch.patience = self.student.give_up_after
        permutation = self.permutation.to_environment if self.permutation else None
        return Collector(batch, self.profile.success_threshold, permutation, needs)

    def _make_guide(self, batch: Batch) -> Guide | None:
        return build_guide(self.config, self.profile, batch)

    def _make_shaping(self, batch: Batch) -> Shaping | None:
        if "subgoals" not in self.config.aids():
            return None
        return make_shaping(self.config, self.profile, batch, seeds_of(self.config)["aids"])

    def _log(self, numbers: Mapping[str, float]) -> None:
        self.logbook.note(numbers)

    def _note_budget_use(self, how: str) -> None:
        self.budget_use = how

    def _begin(self) -> None:
        if "imitate" in self.config.aids():
            self._demonstrate()
        super()._begin()

    def _demonstrate(self) -> None:
        seed, limit = seeds_of(self.config)["aids"], probe_limit(self.curriculum.budget)
        collector = self._make_collector(1, ["trajectories"])
        episodes = Demonstrator(self.config, self.profile, collector, seed).play(limit)
        for episode in episodes:
            self.curriculum.scouting_steps += episode.length
            self._record("demonstration", episode)
        if self.curriculum.scouting_steps == limit:
            self.budget_use = "the budget limited the demonstrations"
        self._after_step()  # A test that fell due meanwhile is of a student that has seen none.
        for student, _ in self.services.learners():
            cast(Any, student).study(episodes)

    def _after_rollout(self) -> None:
        progress = self.curriculum.progress
        for row in self.logbook.rows(self.curriculum.steps, progress, self.student):
            self.writer.add_row(store.DIAGNOSTICS, row)
        due = sum(share <= progress for share in self.profile.forget_at)
        if self.resets_done < due and progress < 1:
            self.student.reset()
            self.resets_done = due
        self.writer.flush()

    def _record(self, role: str, episode: Episode) -> None:
        if not math.isfinite(episode.total_reward):
            raise Diverged(f"an episode's return is {episode.total_reward}")
        self.logbook.count(role, episode)
        if self.thinning.keeps(self.curriculum.steps, episode.task.seed):
            self._store(role, episode)
        if role == "train" and (snapshot := self.teacher.snapshot()) is not None:
            room = self.thinning.snapshot_room(self.curriculum.spent)
            self.writer.add_snapshot({"step": self.curriculum.steps, "snapshot": snapshot}, room)

    def _store(self, role: str, episode: Episode) -> None:
        task = episode.task
        row = {
            "step": self.curriculum.steps,
            "role": role,
            "return": episode.total_reward,
            "length": episode.length,
            "seed": task.seed,
            **task_columns(self.space, self.curriculum.player.played(task)),
            **(task_columns(self.space, task, "teacher") if self.permutation else {}),
        }
        if self.profile.judges:
            row["success"] = int(bool(episode.success))
        if self.curriculum.guide or "start" in self.teacher.requires:
            row |= {"start": task.start, "guided_steps": min(task.guided_steps, episode.length)}
        if "assistance" in self.teacher.requires:
            row["assistance"] = task.assistance
        self.writer.add_row(store.EPISODES, row | self.thinning.columns())

    def _after_step(self) -> None:
        """Test the policy that is acting as a milestone passes: all seeds share the milestones."""
        config, curriculum, evaluation = self.config, self.curriculum, None
        while len(self.curve) + 1 < config.evaluations:
            milestone = self._next_milestone()
            if curriculum.spent < milestone:
                break
            # Within a step of the loop, training comes before scouting.
            if config.count_scouting:
                counts = milestone, min(curriculum.trained_steps, milestone - self.earlier_scouting)
            else:
                counts = milestone + self.earlier_scouting, milestone
            evaluation = evaluation or self.evaluator.test(
                config.engine, curriculum.player.batch, True
            )
            self.curve.append(self._report(evaluation, counts[0], max(0, counts[1])))
            self.digests.append(store.policy_digest(self.student.get_policy()))
            self._pretest(counts[0])
        self.earlier_scouting = curriculum.scouting_steps

    def _next_milestone(self) -> int:
        return self.config.milestone(len(self.curve) + 1)

    def _pretest(self, steps: int) -> None:
        """Store what a later student's pre-test is compared with, if this run joins a classroom."""
        if self.pretester:
            evaluation = self.pretester.test(self.config.engine, self.curriculum.player.batch)
            for row in self.pretester.rows(evaluation, steps):
                self.writer.add_row(store.PRETESTS, row)

    def _report(self, evaluation: Evaluation, steps: int, trained_steps: int) -> dict[str, Any]:
        for row in self.evaluator.rows(evaluation, steps):
            self.writer.add_row(store.EVALUATIONS, row)
        return {
            "steps": steps,
            "trained_steps": trained_steps,
            **self.evaluator.summary(evaluation),
        }

    def conclude(self) -> dict[str, Any]:
        """Test a last time, on the profile's scoring engine, and return the run's result."""
        self._after_step()
        engine, batch = self.config.engine, self.curriculum.player.batch
        counts = self.curriculum.steps, self.curriculum.trained_steps
        self._pretest(counts[0])
        final = trained_on = self._report(self.evaluator.test(engine, batch), *counts)
        if (scoring := self.profile.scoring_engine(engine)) != engine:
            final = self._report(self.evaluator.test(scoring, batch), *counts)
        return {
            **final,
            "training_engine_score": trained_on["score"],
            "measures": {} if self.config.smoke else self.evaluator.final_measures(engine),
            "scripts": {} if self.config.smoke else script_scores(self.profile),
            "traits": self.profile.traits(self.config.seed),
            "curve": [*self.curve, final],
            "policy_digests": [*self.digests, store.policy_digest(self.student.get_policy())],
            "identity": self.config.identity,
        }
