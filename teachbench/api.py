"""`run`, `sweep`, `tune` and `evaluate` for scripts and notebooks. They mirror the commands."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from teachbench.analysis.metrics import check_metric
from teachbench.analysis.results import Results, load
from teachbench.analysis.study import Study, trial_value
from teachbench.benchmarks.sweeps.local import Failures, carry_out
from teachbench.benchmarks.sweeps.plan import make_plan, usual_student
from teachbench.benchmarks.sweeps.retests import retest_all
from teachbench.benchmarks.sweeps.stages import folders_of
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.tuning.search import open_search
from teachbench.benchmarks.tuning.spelling import assignments, sweep_command
from teachbench.benchmarks.tuning.trials import run_trials
from teachbench.deciding import UntilDecided
from teachbench.errors import printable, require
from teachbench.monitor.sweeps import watch_sweep
from teachbench.storage import store


def sweep(
    source: str | Path | None = None,
    *,
    out: str | os.PathLike[str],
    profiles: Any = None,
    profile_version: int | None = None,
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
    until_decided: bool = False,
    against: Any = None,
    max_seeds: int | None = None,
    small_gap: float | None = None,
    workers: int | None = None,
    checkpoint_every: float | None = None,
    hang_after: float | None = None,
    keep_state: float | None = None,
    tensorboard: bool = False,
    wandb: bool = False,
    trust: bool = False,
) -> Results:
    """Train every combination in parallel, as `teachbench sweep` does, and load those runs.

    Classes and functions may be defined in the calling script or notebook. Calling it again
    continues it. Runs that fail are listed in the results' `unfinished`. If all do, RuntimeError is
    raised.

    Args:
        source: A suite's name, or a TOML or YAML sweep file. Other arguments win over it.
        out: The results folder.
        profiles: Names or functions, in place of the suite's.
        profile_version: An earlier version of every profile, with its test, budget and student.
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
        until_decided: Whether to add seeds wherever a teacher's comparison with the baseline is
            open. The results' `decisions` has the outcomes. Any failed run raises RuntimeError.
        against: That baseline: a teacher or a label; "random" unless given.
        max_seeds: The most seeds that it gives a teacher; 30 unless given.
        small_gap: It also stops at a gap shown to be under this many points; 3 unless given.
        workers: Runs at once; by default one per core, if memory allows. It changes no result.
        checkpoint_every: Seconds between checkpoints. Unless given, 60, or more where saving would
            take over 1% of the time.
        hang_after: Seconds without a step after which a run has failed; 1,800 unless given.
        keep_state: The most megabytes that a finished run keeps, so that it can be continued to a
            larger budget; 20 unless given.
        tensorboard: Whether to write each curve to `RUN/tensorboard` too.
        wandb: Whether to log each curve and configuration to Weights & Biases too.
        trust: Whether to go on from checkpoints in `out` that hold pickled code which you did not
            save. Unpickling runs that code.
    """
    wanted = open_sweep(
        source,
        out=Path(out),
        profiles=profiles,
        profile_version=profile_version,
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
        wandb=wandb,
        trust=trust,
    )
    rule = {"against": against, "max_seeds": max_seeds, "small_gap": small_gap}
    rule = {name: value for name, value in rule.items() if value is not None}
    require(until_decided or not rule, f"{next(iter(rule), '')} needs until_decided=True")
    if until_decided:
        deciding = UntilDecided(wanted, **rule)
        for plan in deciding.plans():
            _raise_first(carry_out(plan, watch_sweep))
        return deciding.results
    failures = carry_out(plan := make_plan(wanted), watch_sweep)
    folders = folders_of(plan)
    if not any((folder / store.RESULT).is_file() for folder in folders):
        _raise_first(failures)
    return load(*(folder for folder in folders if folder.exists()))


def _raise_first(failures: Failures) -> None:
    for folder, reason in failures.items():
        raise RuntimeError(f"{reason}; see {folder / store.LOG}")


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


def tune(
    profiles: Any,
    teacher: Any,
    space: Mapping[str, Any],
    *,
    out: str | os.PathLike[str],
    trials: int = 20,
    seeds: int | str | Sequence[int] = 2,
    metric: str = "score",
    batch: int = 4,
    **options: Any,
) -> Study:
    """Search for a teacher's best settings on validation tasks, as `teachbench tune` does.

    It needs the extra `tune`. Calling it again continues it, also to more `trials`. If every trial
    of the first batch fails, RuntimeError is raised.

    Args:
        profiles: Names or functions. A trial's value is its mean over them and over the seeds.
        teacher: A name or a class.
        space: By keys such as "teacher.fit_period": a pair `(low, high)`, a `LogUniform`, an
            `Integer`, a list of choices, or text as the command takes it.
        out: The study's folder, which is a results folder too.
        trials: How many settings to try, in all.
        seeds: For each trial: a number of seeds, counted from 10,000, or seeds from 100 up.
        metric: What to maximise, as for `Results.summary`.
        batch: How many trials are proposed and run together.
        **options: The arguments of `sweep` that say how a run is made, such as `steps`, `settings`
            and `workers`.
    """
    search = open_search(
        profiles, teacher, space, out=out, trials=trials, seeds=seeds, batch=batch, **options
    )
    metric = check_metric(metric, search.measures())
    tried, rows = [], list[dict[str, Any]]()
    measure, watch = partial(trial_value, metric=metric), partial(watch_sweep, metric=metric)
    for number, trial in enumerate(run_trials(search, measure, watch), 1):
        outcome = f"failed: {trial.problem}" if trial.problem else f"{metric} {trial.value:.4g}"
        line = f"trial {number}: {' '.join(assignments(trial.point))}: {outcome}"
        print(printable(line), flush=True)
        rows.append(
            {"trial": number, "value": trial.value, **trial.point, "problem": trial.problem}
        )
        tried.append(trial)
    if len(tried) < search.trials:
        print("no untried setting is left")
    table = pd.DataFrame(rows)
    best = tried[place := int(table["value"].argmax())]
    print(f"the best is trial {place + 1}, with {metric} {best.value:.4g} on validation tasks")
    if table["value"].count() > 1 and table["value"].nunique() == 1:
        print("but all did equally well: try more steps, or another metric such as mean_return")
    runs = [folder for trial in tried if not trial.problem for folder in trial.folders]
    return Study(best.point, sweep_command(search, best.point), table, load(*runs))


def evaluate(
    folder: str | os.PathLike[str],
    test_set: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    validation: bool = False,
    trust: bool = False,
) -> Results:
    """Play finished policies on another test set, as `teachbench evaluate` does, and load them.

    A warning says which runs had to be left out. Calling it again continues it.

    Args:
        folder: A results folder, one run's, a pack or a published suite. It is only read. Of
            packed runs, those that keep a policy are played.
        test_set: A table of tasks, or a folder of mazes, as for `profile.test_set`.
        out: The new results folder.
        validation: Whether to play each profile's validation tasks, in place of a test set.
        trust: Whether to execute the profiles and students of your own that the runs name.
    """
    require((test_set is None) == validation, "give either test_set or validation=True")
    tasks = None if test_set is None else Path(test_set)
    made, left_out = retest_all(Path(folder), tasks, Path(out), trust)
    if left_out:
        warnings.warn("; ".join(left_out), stacklevel=2)
    return load(*made)
