"""Building each distinct part of a sweep once, so that bad input shows before any run starts."""

import importlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pickle import PicklingError
from typing import Any

import numpy as np

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.training.aids import Demonstrator, make_shaping
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.guides import student_on_cpu
from teachbench.benchmarks.training.run import build_guide, build_teacher
from teachbench.benchmarks.training.versions import versions
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch
from teachbench.own_code.annotations import dumps
from teachbench.plugins import inline_objects, is_ours
from teachbench.rollout.collector import Collector
from teachbench.students import student_class
from teachbench.tasks import Task
from teachbench.teachers import teacher_class
from teachbench.teachers.uniform import Random

_TEACHING = ("teacher", "teacher_settings", "knowledge")


def _distinct(configs: Iterable[RunConfig], *fields: str) -> Iterator[RunConfig]:
    keys = ("profile", "profile_settings", *fields)
    keyed = {json.dumps([getattr(config, key) for key in keys]): config for config in configs}
    return iter(keyed.values())


def _try_environment(config: RunConfig) -> Batch:
    """Take a step on each engine that the run uses, which compiles and caches its kernels."""
    profile = config.make_profile()
    task = profile.space.sample(np.random.default_rng(0))
    profile.space.columns(task)
    for engine in dict.fromkeys([profile.scoring_engine(config.engine), config.engine]):
        batch = profile.make_batch(1, engine)
        batch.warm_up(task)
    if profile.pool and not profile.pool.within:  # No space has checked its items.
        rng = np.random.default_rng(0)
        for item in profile.pool.items:
            batch.read_task(Task(item, 0), rng)
    return batch


def _load_teacher(config: RunConfig) -> None:
    """Import its class, and compile and cache any kernels that it declares."""
    if load_kernels := getattr(teacher_class(config.teacher), "load_kernels", None):
        profile = config.make_profile()
        load_kernels(profile.box or profile.space)


def _load_student(config: RunConfig) -> None:
    """Import its class, and compile and cache any kernels by a moment of training on the CPU."""
    cls = student_class(config.student)
    if not (is_ours(cls) and (small := getattr(cls, "warm_up_settings", None))):
        return
    profile = config.make_profile()
    batch = profile.make_batch(1, config.engine)
    student = student_on_cpu(config.student, config.student_settings | small, batch)
    player = Collector(batch, profile.success_threshold)
    curriculum = Curriculum(Random(profile.space), player, budget=2, queue=profile.queue)
    curriculum.begin()
    student.learn(curriculum)
    student.diagnostics()


def _try_aids(config: RunConfig) -> None:
    """Read their files, and compile and cache the kernel that imitates."""
    profile = config.make_profile()
    batch = profile.make_batch(1, config.engine)
    if "subgoals" in config.aids():
        make_shaping(config, profile, batch, seed=0)
    if "imitate" in config.aids():
        player = Collector(batch, profile.success_threshold, needs=["trajectories"])
        brief = config.student_settings | {"imitation_before": 1}
        student: Any = student_on_cpu(config.student, brief, batch)
        student.study(Demonstrator(config, profile, player, seed=0).play(limit=1))


@contextmanager
def _within_memory() -> Iterator[None]:
    """Sizes that are each within their limit may still be too much together."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):  # As torch says it.
            raise
        raise InputError("these settings need more memory than there is; lower a size") from None


@_within_memory()
def check_parts(configs: list[RunConfig], devices: bool = True) -> None:
    """`devices` is false where the runs will be on other machines than this one."""
    try:
        dumps(inline_objects(configs))
    except (TypeError, PicklingError) as error:
        message = f"your class uses something that a worker cannot be sent: {error}"
        raise InputError(message) from None
    spaces = {}
    for config in _distinct(configs, "engine"):
        tasks, batch = config.make_profile().test_tasks(), _try_environment(config)
        require(tasks, f"{config.profile} has no test tasks")
        for task in tasks if "test_set" in config.sources else ():
            batch.read_task(task, np.random.default_rng(0))
        key = config.profile, json.dumps(config.profile_settings)
        spaces[key] = batch.observation_space, batch.action_space
    tried = set()
    for config in _distinct(configs, "student", "student_settings"):
        settings = dict(config.student_settings)
        if not devices and "device" in settings:
            settings["device"] = "cpu"
        fitted_to = spaces[config.profile, json.dumps(config.profile_settings)]
        if (trial := repr((config.student, settings, fitted_to))) not in tried:
            tried.add(trial)
            student_class(config.student)(*fitted_to, seed=0, **settings)
            _load_student(config)
        if config.aids():
            _try_aids(config)
    for config in _distinct(configs, *_TEACHING):
        build_teacher(config, profile := config.make_profile())
        _load_teacher(config)
        if "guide" in config.requirements():
            build_guide(config, profile, profile.make_batch(1, config.engine))
    pupils = [config for config in configs if "classroom" in config.requirements()]
    # Only a student's own prior depends on its seed.
    own = [config for config in pupils if config.teacher_settings["prior"] == "own"]
    rest = [config for config in pupils if config.teacher_settings["prior"] != "own"]
    for config in [*_distinct(rest, *_TEACHING, "steps", "evaluations"), *own]:
        profile = config.make_profile()
        classroom.admit(build_teacher(config, profile)[0], config, profile, batch=None)


def preload(configs: list[RunConfig], is_stopped: Callable[[], bool]) -> None:
    """Load what every worker would otherwise load for itself.

    No learner but a compiled one is built here, since a process that has touched a GPU cannot fork.
    """
    versions()
    jobs = {_load_teacher: ["teacher"], _try_environment: ["engine"], _load_student: ["student"]}
    for load, fields in jobs.items():
        for config in _distinct(configs, *fields):
            if is_stopped():
                return
            with suppress(Exception):  # The run will meet the same error, and log it.
                load(config)
    if "torch" in sys.modules and not is_stopped():
        importlib.import_module("torch._dynamo")  # The first optimiser would, taking a second.
