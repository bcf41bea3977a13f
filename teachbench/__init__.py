"""A benchmark suite for automatic curriculum learning."""

from typing import TYPE_CHECKING, Any

from teachbench.environments import register_environments
from teachbench.errors import InputError
from teachbench.extras import SB3
from teachbench.knowledge import Knowledge
from teachbench.migrations.modules import keep_moved_modules_importable
from teachbench.pools import PoolSpace
from teachbench.registry import import_object
from teachbench.scales import Choice, Integer, LogUniform
from teachbench.tasks import BoxSpace, Episode, Estimates, Task, TaskSpace
from teachbench.teachers import Teacher, load_teacher, make_teacher
from teachbench.version import __version__ as __version__

if TYPE_CHECKING:
    from teachbench.analysis.results import load, published
    from teachbench.api import evaluate, run, sweep, tune
    from teachbench.benchmarks.profiles.own import gym_profile
    from teachbench.conformance import check_student, check_teacher
    from teachbench.reporting import explore
    from teachbench.storage.pool_files import read_pool
    from teachbench.students import Student
    from teachbench.wrappers.batched import BatchedCurriculum
    from teachbench.wrappers.learner import Learner
    from teachbench.wrappers.pausing import paused
    from teachbench.wrappers.sb3 import TeacherCallback
    from teachbench.wrappers.single import CurriculumWrapper
    from teachbench.wrappers.vector import share_teacher

__all__ = [
    "BatchedCurriculum",
    "BoxSpace",
    "Choice",
    "CurriculumWrapper",
    "Episode",
    "Estimates",
    "InputError",
    "Integer",
    "Knowledge",
    "Learner",
    "LogUniform",
    "PoolSpace",
    "Student",
    "Task",
    "TaskSpace",
    "Teacher",
    "TeacherCallback",
    "check_student",
    "check_teacher",
    "evaluate",
    "explore",
    "gym_profile",
    "load",
    "load_teacher",
    "make_teacher",
    "paused",
    "published",
    "read_pool",
    "run",
    "share_teacher",
    "sweep",
    "tune",
]

# Imported on first use, so that `import teachbench` loads no heavy library.
_LAZY = {
    "load": "teachbench.analysis.results",
    "published": "teachbench.analysis.results",
    "run": "teachbench.api",
    "sweep": "teachbench.api",
    "tune": "teachbench.api",
    "evaluate": "teachbench.api",
    "explore": "teachbench.reporting",
    "check_teacher": "teachbench.conformance",
    "check_student": "teachbench.conformance",
    "Student": "teachbench.students",
    "read_pool": "teachbench.storage.pool_files",
    "gym_profile": "teachbench.benchmarks.profiles.own",
    "BatchedCurriculum": "teachbench.wrappers.batched",
    "CurriculumWrapper": "teachbench.wrappers.single",
    "share_teacher": "teachbench.wrappers.vector",
    "Learner": "teachbench.wrappers.learner",
    "paused": "teachbench.wrappers.pausing",
    "TeacherCallback": "teachbench.wrappers.sb3",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'teachbench' has no attribute {name!r}")
    if name == "TeacherCallback" and not SB3.is_installed:
        return SB3.placeholder(name)
    return import_object(f"{_LAZY[name]}:{name}")


def __dir__() -> list[str]:
    return __all__


keep_moved_modules_importable()
register_environments()
