"""Sweeps in two stages: first the classrooms that teachers ask for, then their new students."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta import classroom, members
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.seeds import MOST_RUNS
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.files import IMPORTS
from teachbench.benchmarks.training.lookup import find_runs
from teachbench.errors import require
from teachbench.teachers import teacher_class

FIRST_SEED = 1_000_000
"""A classroom's seeds count from here, so that a sweep's own students are new to it."""


def _size(config: RunConfig) -> int | None:
    """The number of students in the classroom that is to be built for this run, if one is."""
    size = config.teacher_settings.get("classroom_size")
    return size if size is not None and "classroom" in config.requirements() else None


def _students(config: RunConfig, size: int) -> list[RunConfig]:
    first = _first_run(config, size)
    return [replace(first, seed=FIRST_SEED + n) for n in range(size)]


def lost_students(config: RunConfig) -> list[RunConfig]:
    """Return the runs of the classroom that a sweep built for this run, if its folder is gone."""
    place = Path(str(config.teacher_settings.get("classroom")))
    built = re.fullmatch(r"classroom_(\d+)_[0-9a-f]{10}", place.name)
    if not built or "teacher_classroom" not in config.sources or place.exists():
        return []
    return _students(config, int(built[1]))


def _first_run(config: RunConfig, size: int) -> RunConfig:
    """Return the first run of a classroom: the same run, but for the teacher and the seed."""
    require(1 <= size <= MOST_RUNS, f"classroom_size must be from 1 to {MOST_RUNS:,}, not {size}")
    pupil: Any = teacher_class(config.teacher)
    teacher, settings = pupil.classroom_teacher(config.teacher_settings)
    model = configure("toy", teacher, settings={f"teacher.{k}": v for k, v in settings.items()})
    own = "teacher", f"teacher{IMPORTS}", "teacher_classroom"
    return replace(
        config,
        teacher=model.teacher,
        teacher_settings=model.teacher_settings,
        knowledge=model.knowledge,
        seed=FIRST_SEED,
        label=None,
        sources={owner: digest for owner, digest in config.sources.items() if owner not in own},
    )


def _classrooms(plan: Plan) -> dict[str, Plan]:
    """Return the classroom that each run asks for, by the run's name."""
    plans: dict[str, Plan] = {}
    wanted = {}
    for config in plan.runs:
        if (size := _size(config)) is not None:
            first = _first_run(config, size)
            if (name := f"classroom_{size}_{first.identity}") not in plans:
                # An earlier release may have begun it under another name.
                others = [plan.root / name, *sorted(plan.root.glob(f"classroom_{size}_*"))]
                folder = next((each for each in others if find_runs(each, [first])), others[0])
                plans[name] = Plan(_students(config, size), folder, plan.options).located()
            wanted[config.name] = plans[name]
    return wanted


def _unfinished(classrooms: dict[str, Plan]) -> dict[Path, Plan]:
    by_root = {each.root: each for each in classrooms.values()}
    return {root: each for root, each in by_root.items() if each.unfinished().runs}


def classrooms_to_build(plan: Plan) -> list[Plan]:
    """Each classroom that is asked for and not yet finished."""
    return list(_unfinished(_classrooms(plan)).values())


def folders_of(plan: Plan) -> list[Path]:
    """Return the folder of each run, in order. It depends on the run's classroom."""
    return [*map(plan.folder, with_classrooms(plan).runs)]


def with_classrooms(plan: Plan) -> Plan:
    """Return the plan as if the user had named each finished classroom."""
    if not (classrooms := _classrooms(plan)):
        return plan
    unfinished, digest = _unfinished(classrooms), cache(members.digest)

    def attach(config: RunConfig) -> RunConfig:
        own = classrooms.get(config.name)
        if own is None or own.root in unfinished:
            return config
        settings = classroom.with_folder(config.teacher_settings, plugins.tidy_path(own.root))
        sources = config.sources | {"teacher_classroom": digest(settings["classroom"])}
        return replace(config, teacher_settings=settings, sources=sources)

    return plan.of(map(attach, plan.runs)).located()
