"""A benchmark suite for automatic curriculum learning."""

from typing import TYPE_CHECKING, Any

from teachbench.environments import register_environments
from teachbench.errors import InputError
from teachbench.registry import import_object
from teachbench.tasks import BoxSpace, Episode, Task, TaskSpace
from teachbench.teachers import Knowledge, Teacher, make_teacher

if TYPE_CHECKING:
    from teachbench.analysis.results import load

__version__ = "0.1.0"
__all__ = [
    "BoxSpace",
    "Episode",
    "InputError",
    "Knowledge",
    "Task",
    "TaskSpace",
    "Teacher",
    "load",
    "make_teacher",
]

# Imported on first use, so that `import teachbench` loads no heavy library.
_LAZY = {"load": "teachbench.analysis.results:load"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'teachbench' has no attribute {name!r}")
    return import_object(_LAZY[name])


def __dir__() -> list[str]:
    return __all__


register_environments()
