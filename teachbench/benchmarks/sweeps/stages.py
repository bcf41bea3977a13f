"""Sweeps in two stages: first the classrooms that teachers ask for, then their new students."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.seeds import MOST_RUNS
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.files import IMPORTS
from teachbench.errors import require
from teachbench.teachers import teacher_class

FIRST_SEED = 1_000_000
"""A classroom's seeds count from here, so that a sweep's own students are new to it."""


def _size(config: RunConfig) -> int | None:
    """The number of students in the classroom that is to be built for this run, if one is."""
    size = config.teacher_settings.get("classroom_size")
    return size if size is not None and "classroom" in config.requirements() else None


def _classroom(config: RunConfig, size: int, root: Path) -> tuple[Path, RunConfig]:
    """Its folder and its first run: the same run, but for the teacher and the seed."""
    require(1 <= size <= MOST_RUNS, f"classroom_size must be from 1 to {MOST_RUNS:,}, not {size}")
    pupil: Any = teacher_class(config.teacher)
    teacher, settings = pupil.classroom_teacher(config.teacher_settings)
    model = configure("toy", teacher, settings={f"teacher.{k}": v for k, v in settings.items()})
    own = "teacher", f"teacher{IMPORTS}"
    first = replace(
        config,
        teacher=model.teacher,
        teacher_settings=model.teacher_settings,
        knowledge=model.knowledge,
        seed=FIRST_SEED,
        label=None,
        sources={owner: digest for owner, digest in config.sources.items() if owner not in own},
        unstated=config.unstated | {"teacher": model.unstated["teacher"]},
    )
    return root / f"classroom_{size}_{first.identity}", first


def classrooms_to_build(plan: Plan) -> list[Plan]:
    """Each classroom that is asked for and not yet finished."""
    wanted = {}
    for config in plan.runs:
        if (size := _size(config)) is not None:
            folder, first = _classroom(config, size, plan.root)
            if folder not in wanted:
                runs = [replace(first, seed=FIRST_SEED + n) for n in range(size)]
                wanted[folder] = Plan(runs, folder, plan.options)
    return [each for each in wanted.values() if each.unfinished().runs]


def seated(plan: Plan) -> Plan:
    """The plan as if the user had named each finished classroom. Others are left to be built."""
    unfinished, digest = [each.root for each in classrooms_to_build(plan)], cache(classroom.digest)

    def seat(config: RunConfig) -> RunConfig:
        size = _size(config)
        if size is None or (folder := _classroom(config, size, plan.root)[0]) in unfinished:
            return config
        settings = classroom.seat(config.teacher_settings, plugins.tidy_path(folder))
        sources = config.sources | {"teacher_classroom": digest(settings["classroom"])}
        return replace(config, teacher_settings=settings, sources=sources)

    return plan.of(map(seat, plan.runs))
