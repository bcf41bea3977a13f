"""Modules that have moved since a release stored their names."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from teachbench.names import RECORDS
from teachbench.registry import import_object

MOVED_MODULES = {
    "benchmarks.api": "api",
    "benchmarks.checkpoint": "storage.checkpoint",
    "benchmarks.checks": "benchmarks.sweeps.preflight",
    "benchmarks.claims": "storage.locks",
    "benchmarks.classroom": "benchmarks.meta.classroom",
    "benchmarks.conformance": "conformance",
    "benchmarks.conformance.checks": "conformance.checks",
    "benchmarks.conformance.trial": "conformance.teacher_trial",
    "benchmarks.curriculum": "benchmarks.training.curriculum",
    "benchmarks.damage": "storage.damage",
    "benchmarks.episodes": "rollout.collector",
    "benchmarks.estimates": "benchmarks.sweeps.costs",
    "benchmarks.evaluation": "benchmarks.training.evaluation",
    "benchmarks.guests": "plugins",
    "benchmarks.guides": "benchmarks.training.guides",
    "benchmarks.knowledge": "knowledge",
    "benchmarks.pairing": "benchmarks.training.pairing",
    "benchmarks.plan": "benchmarks.sweeps.plan",
    "benchmarks.pool_files": "storage.pool_files",
    "benchmarks.recorder": "rollout.recorder",
    "benchmarks.replay": "cli.video",
    "benchmarks.run": "benchmarks.training.run",
    "benchmarks.services": "benchmarks.training.services",
    "benchmarks.slurm": "benchmarks.sweeps.slurm",
    "benchmarks.stages": "benchmarks.sweeps.stages",
    "benchmarks.store": "storage.store",
    "benchmarks.suites": "benchmarks.profiles.suites",
    "benchmarks.supervisor": "benchmarks.sweeps.supervisor",
    "benchmarks.sweep": "benchmarks.sweeps.local",
    "benchmarks.sweep_file": "benchmarks.sweeps.sweep_file",
    "benchmarks.tensorboard": "benchmarks.sweeps.tensorboard",
    "benchmarks.test_sets": "storage.test_sets",
    "benchmarks.text_files": "storage.text_files",
    "benchmarks.worker": "benchmarks.sweeps.worker",
    "environments.compiling": "kernels.compiling",
    "environments.walker.simd": "kernels.simd",
    "speed": "cli.speed",
    "speed.mazes": "cli.speed.stepping",
    "speed.training": "cli.speed.training",
    "speed.walkers": "cli.speed.stepping",
    "students.ppo.senses": "students.ppo.preprocessing",
    "students.sac_network": "students.sac.network",
    "students.sac_replay": "students.sac.replay",
    "students.sb3_bridge": "students.sb3.bridge",
    "students.sb3_families": "students.sb3.families",
    "students.sb3_student": "students.sb3.student",
    "teachers.base": "teachers.common.base",
    "teachers.box": "teachers.common.box",
    "teachers.classroom": "teachers.common.classroom",
    "teachers.flow": "teachers.common.flow",
    "teachers.gaussian": "teachers.common.gaussian",
    "teachers.gmm": "teachers.alp_gmm",
    "teachers.history": "teachers.common.history",
    "teachers.issuing": "teachers.common.issuing",
    "teachers.lessons": "teachers.common.lessons",
    "teachers.mixture": "teachers.common.mixture",
    "teachers.perceptron": "teachers.common.perceptron",
    "teachers.pool": "teachers.common.pool",
    "teachers.pool.catalogue": "teachers.common.pool.catalogue",
    "teachers.pool.competence": "teachers.common.pool.competence",
    "teachers.pool.ladder": "teachers.common.pool.ladder",
    "teachers.pool.outcomes": "teachers.common.outcomes",
    "teachers.pool.ranking": "teachers.common.pool.ranking",
    "teachers.regret": "teachers.common.regret",
    "teachers.regret.adversary": "teachers.common.regret.adversary",
    "teachers.regret.buffer": "teachers.common.regret.buffer",
    "teachers.regret.designer": "teachers.common.regret.designer",
    "teachers.regret.drafting": "teachers.common.regret.designable",
    "teachers.regret.needs": "teachers.common.outcomes",
    "teachers.regret.replay": "teachers.common.regret.replay",
    "teachers.regret.scores": "teachers.common.regret.scores",
    "teachers.regret.vae": "teachers.common.regret.vae",
}
"""Where release 1's modules are now. Its checkpoints and users' pickles name the old places."""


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
