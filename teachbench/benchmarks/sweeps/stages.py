"""Sweeps in two stages: first the classrooms that teachers ask for, then their new students."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from teachbench.benchmarks.config import RunConfig, configure
from teachbench.benchmarks.sweeps.plan import MOST_RUNS, Plan
from teachbench.errors import require
from teachbench.storage import store

FIRST_SEED = 1_000_000
"""A classroom's seeds count from here, so that a sweep's own students are new to it."""


def _size(config: RunConfig) -> int | None:
    """The number of students in the classroom that is to be built for this run, if one is."""
    size = config.teacher_settings.get("classroom_size")
    return size if size is not None and "classroom" in config.requirements() else None


def _classroom(config: RunConfig, size: int, root: Path) -> tuple[Path, RunConfig]:
    """Its folder and its first run: the same run, but for the teacher and the seed."""
    from teachbench.teachers.again import PAPER_ALP_GMM

    require(1 <= size <= MOST_RUNS, f"classroom_size must be from 1 to {MOST_RUNS:,}, not {size}")
    settings = PAPER_ALP_GMM | {"fit_period": config.teacher_settings["fit_period"]}
    model = configure("toy", "alp-gmm", settings={f"teacher.{k}": v for k, v in settings.items()})
    first = replace(
        config,
        teacher=model.teacher,
        teacher_settings=model.teacher_settings,
        knowledge=model.knowledge,
        seed=FIRST_SEED,
        sources={owner: digest for owner, digest in config.sources.items() if owner != "teacher"},
    )
    return root / f"classroom_{size}_{first.identity}", first


def classrooms_to_build(plan: Plan, root: Path) -> dict[Path, Plan]:
    """By folder, the runs of each classroom that is asked for and not yet finished."""
    wanted = {}
    for config in plan.runs:
        if (size := _size(config)) is not None:
            folder, first = _classroom(config, size, root)
            if folder not in wanted:
                wanted[folder] = [replace(first, seed=FIRST_SEED + n) for n in range(size)]
    return {
        folder: Plan(runs, {})
        for folder, runs in wanted.items()
        if not all((folder / run.name / store.RESULT).is_file() for run in runs)
    }


def seated(plan: Plan, root: Path) -> Plan:
    """The plan as if the user had named each finished classroom. Others are left to be built."""
    if all(_size(config) is None for config in plan.runs):
        return plan
    from teachbench.benchmarks.meta import classroom

    unfinished, digest = classrooms_to_build(plan, root), cache(classroom.digest)

    def seat(config: RunConfig) -> RunConfig:
        size = _size(config)
        if size is None or (folder := _classroom(config, size, root)[0]) in unfinished:
            return config
        settings = classroom.tidied(config.teacher_settings | {"classroom": folder})
        sources = config.sources | {"teacher_classroom": digest(settings["classroom"])}
        return replace(config, teacher_settings=settings, sources=sources)

    return Plan([seat(config) for config in plan.runs], plan.refusals)
