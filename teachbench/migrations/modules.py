"""Modules that have moved since a release stored their names."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from teachbench.names import RECORDS
from teachbench.registry import import_object

MOVED_MODULES = {
    "teachers.base": "teachers.common.base",
    "teachers.box": "teachers.common.box",
    "teachers.classroom": "teachers.common.classroom",
    "teachers.flow": "teachers.common.flow",
    "teachers.gaussian": "teachers.common.gaussian",
    "teachers.gmm": "teachers.alp_gmm",
    "teachers.history": "teachers.common.history",
    "teachers.lessons": "teachers.common.lessons",
    "teachers.mixture": "teachers.common.mixture",
    "teachers.perceptron": "teachers.common.perceptron",
    "teachers.pool": "teachers.common.pool",
    "teachers.pool.catalogue": "teachers.common.pool.catalogue",
    "teachers.pool.competence": "teachers.common.pool.competence",
    "teachers.pool.ladder": "teachers.common.pool.ladder",
    "teachers.pool.ranking": "teachers.common.pool.ranking",
    "teachers.regret": "teachers.common.regret",
    "teachers.regret.adversary": "teachers.common.regret.adversary",
    "teachers.regret.buffer": "teachers.common.regret.buffer",
    "teachers.regret.designer": "teachers.common.regret.designer",
    "teachers.regret.drafting": "teachers.common.regret.designable",
    "teachers.regret.replay": "teachers.common.regret.replay",
    "teachers.regret.vae": "teachers.common.regret.vae",
}
"""Where modules are now. Only those with a class that a pickled teacher can hold need a row."""


class _MovedModules:
    """Finds a moved module under its old name, so that even a plain `pickle.load` works."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, place = name.partition(".")
        is_moved = package == "teachbench" and place in MOVED_MODULES
        return ModuleSpec(name, self) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        place = MOVED_MODULES[module.__name__.partition(".")[2]]
        sys.modules[module.__name__] = importlib.import_module(f"teachbench.{place}")


def keep_moved_modules_importable() -> None:
    # First in line, or a module of a moved package would be loaded a second time.
    sys.meta_path.insert(0, _MovedModules())


def record_of_format_1(reference: str) -> type:
    """The class of a record that format 1 stored as `module:Name`. It may only be one of ours."""
    place = reference.rpartition(":")[0]
    is_ours = place.startswith("teachbench.") and not place.endswith(".py")
    cls = import_object(reference) if is_ours else None
    # Not any dataclass of ours: a profile, for one, names code to import.
    if not (isinstance(cls, type) and f"{cls.__module__}:{cls.__name__}" in RECORDS.values()):
        raise TypeError(f"{reference} is not one of teachbench's records")
    return cls
