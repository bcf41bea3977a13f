"""`run` and `sweep` for scripts and notebooks. They mirror the commands."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from teachbench.analysis.results import Results, load
from teachbench.benchmarks.sweeps.local import carry_out
from teachbench.benchmarks.sweeps.plan import make_plan, usual_student
from teachbench.benchmarks.sweeps.stages import seated
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.storage import store


def sweep(
    source: str | Path | None = None,
    *,
    out: str | os.PathLike[str],
    profiles: Any = None,
    teachers: Any = None,
    students: Any = None,
    knowledge: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    steps: int | str | None = None,
    engine: str | None = None,
    tier: str | None = None,
    evaluations: int | None = None,
    equal: str | None = None,
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    workers: int | None = None,
    checkpoint_every: float | None = None,
    hang_after: float | None = None,
    tensorboard: bool = False,
) -> Results:
    """Train every combination in parallel, as `teachbench sweep` does, and load those runs.

    `source` is a suite's name or a sweep file. A teacher or a student is a name or a class, and a
    profile is a name or a function; they may be defined in the calling script or notebook.
    `settings` and `grid` have keys such as "teacher.fit_period". Calling it again continues it.

    Runs that fail are listed in the results' `unfinished`. If all do, RuntimeError is raised.
    """
    wanted = open_sweep(
        source,
        out=Path(out),
        profiles=profiles,
        teachers=teachers,
        students=students,
        knowledge=knowledge,
        seeds=seeds,
        steps=steps,
        engine=engine,
        tier=tier,
        evaluations=evaluations,
        equal=equal,
        settings=settings,
        grid=grid,
        workers=workers,
        checkpoint_every=checkpoint_every,
        hang_after=hang_after,
        tensorboard=tensorboard,
    )
    failures = carry_out(plan := make_plan(wanted))
    folders = [plan.folder(config) for config in seated(plan).runs]
    if failures and not any((folder / store.RESULT).is_file() for folder in folders):
        folder, reason = next(iter(failures.items()))
        raise RuntimeError(f"{reason}; see {folder / store.LOG}")
    return load(*(folder for folder in folders if folder.exists()))


def run(
    profile: Any,
    teacher: Any,
    student: Any = None,
    *,
    out: str | os.PathLike[str],
    seed: int = 0,
    **options: Any,
) -> Results:
    """Train one student with one teacher, as `teachbench run` does. `options` are `sweep`'s."""
    students = [student or usual_student(profile, options.get("tier"))]
    return sweep(
        out=out, profiles=[profile], teachers=[teacher], students=students, seeds=[seed], **options
    )
