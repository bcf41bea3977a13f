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
    "teachers.classroom": "teachers.common.lessons",
    "teachers.common.classroom": "teachers.common.lessons",
    "teachers.common.flow": "teachers.numerics.flow",
    "teachers.common.gaussian": "teachers.numerics.gaussian",
    "teachers.common.history": "teachers.numerics.history",
    "teachers.common.kernel_regression": "teachers.numerics.kernel_regression",
    "teachers.common.mixture": "teachers.numerics.mixture",
    "teachers.common.neighbours": "teachers.numerics.neighbours",
    "teachers.common.perceptron": "teachers.numerics.perceptron",
    "teachers.common.pool": "teachers.bases",
    "teachers.common.pool.catalogue": "teachers.parts.tables",
    "teachers.common.pool.competence": "teachers.numerics.competence",
    "teachers.common.pool.ladder": "teachers.parts.stages",
    "teachers.common.pool.mastery": "teachers.bases.mastery",
    "teachers.common.pool.syllabus": "teachers.bases.syllabus",
    "teachers.common.regret.buffer": "teachers.parts.buffers",
    "teachers.common.regret.replay": "teachers.parts.replay",
    "teachers.common.survey": "teachers.parts.measuring",
    "teachers.flow": "teachers.numerics.flow",
    "teachers.gaussian": "teachers.numerics.gaussian",
    "teachers.gmm": "teachers.alp_gmm",
    "teachers.history": "teachers.numerics.history",
    "teachers.lessons": "teachers.common.lessons",
    "teachers.mixture": "teachers.numerics.mixture",
    "teachers.perceptron": "teachers.numerics.perceptron",
    "teachers.pool": "teachers.bases",
    "teachers.pool.catalogue": "teachers.parts.tables",
    "teachers.pool.competence": "teachers.numerics.competence",
    "teachers.pool.ladder": "teachers.parts.stages",
    "teachers.pool.ranking": "teachers.bases.ranking",
    "teachers.regret": "teachers.common.regret",
    "teachers.regret.adversary": "teachers.common.regret.adversary",
    "teachers.regret.buffer": "teachers.parts.buffers",
    "teachers.regret.designer": "teachers.common.regret.designer",
    "teachers.regret.drafting": "teachers.common.regret.designable",
    "teachers.regret.replay": "teachers.parts.replay",
    "teachers.regret.vae": "teachers.common.regret.vae",
}
"""Where modules are now. Only those with a class that a pickled teacher can hold need a row."""
RENAMED_CLASSES = {
    "teachers.parts.measuring": {"Survey": "EvaluationRound"},
    "teachers.parts.stages": {"Ladder": "StageSchedule"},
    "teachers.parts.tables": {"Catalogue": "TaskTable"},
}
"""By the module that they are in now."""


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
        moved = sys.modules[module.__name__] = importlib.import_module(f"teachbench.{place}")
        for old, new in RENAMED_CLASSES.get(place, {}).items():
            setattr(moved, old, getattr(moved, new))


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
