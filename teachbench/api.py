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
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    students: Any = None,
    knowledge: str | Sequence[str] | None = None,
    seeds: int | str | Sequence[int] | None = None,
    validation: bool | None = None,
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
    keep_state: float | None = None,
    tensorboard: bool = False,
) -> Results:
    """Train every combination in parallel, as `teachbench sweep` does, and load those runs.

    Classes and functions may be defined in the calling script or notebook. Calling it again
    continues it. Runs that fail are listed in the results' `unfinished`. If all do, RuntimeError is
    raised.

    Args:
        source: A suite's name, or a TOML or YAML sweep file. Other arguments win over it.
        out: The results folder.
        profiles: Names or functions, in place of the suite's.
        teachers: Names or classes. Without them, the suite's teachers or else all built-in ones.
        variants: By label, a dict of a "teacher" and its settings, with a "knowledge" level if it
            has its own. They run beside `teachers`; where that is one, "teacher" may be left out.
        students: Names or classes. Without them, the tier's students.
        knowledge: Levels among "no", "low" and "high". Without them, the least that will do.
        seeds: A number of seeds, counted from 0, a list of seeds, or text such as "100-104".
        validation: Whether to test on the profiles' validation tasks, in place of the test.
        steps: Environment steps per run, such as 2_000_000 or "2M".
        engine: What trains, in the profiles that have this engine: "lanes" or "box2d" for walkers.
        tier: Where defaults come from: "smoke", "laptop" (unless another is given) or "paper".
        evaluations: How often the student is tested.
        equal: Which steps are equal between teachers: "total", with scouting (unless the other is
            given), or "trained".
        settings: Values by keys such as "teacher.fit_period". Each goes to the parts that have it.
        grid: As `settings`, with a list of values each. Every combination is run.
        workers: Runs at once; one per core unless given. Results do not depend on it.
        checkpoint_every: Seconds between checkpoints. Unless given, 60, or more where saving would
            take over 1% of the time.
        hang_after: Seconds without a step after which a run has failed; 1,800 unless given.
        keep_state: The most megabytes that a finished run keeps, so that it can be continued to a
            larger budget; 20 unless given.
        tensorboard: Whether to write each curve to `RUN/tensorboard` too.
    """
    wanted = open_sweep(
        source,
        out=Path(out),
        profiles=profiles,
        teachers=teachers,
        variants=variants,
        students=students,
        knowledge=knowledge,
        seeds=seeds,
        validation=validation,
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
        keep_state=keep_state,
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
    """Train one student with one teacher, as `teachbench run` does.

    Args:
        profile: A name or a function.
        teacher: A name or a class.
        student: A name or a class. Without it, the tier's first student.
        out: The results folder.
        seed: Fixes everything random in the run.
        **options: Any other arguments of `sweep`.
    """
    students = [student or usual_student(profile, options.get("tier"))]
    return sweep(
        out=out, profiles=[profile], teachers=[teacher], students=students, seeds=[seed], **options
    )
