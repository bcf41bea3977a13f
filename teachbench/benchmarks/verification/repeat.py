"""Repeating a finished run, or its start, under the conditions of a worker."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from threadpoolctl import threadpool_limits

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta import classroom
from teachbench.benchmarks.parts import OWNERS
from teachbench.benchmarks.sweeps.stages import lost_students
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.evaluation import Diverged
from teachbench.benchmarks.training.run import Run, describe, seeds_of
from teachbench.benchmarks.training.stored import (
    EVALUATED_FROM,
    as_it_ran,
    check_code,
    read_config,
    restored,
    stored_identity,
)
from teachbench.benchmarks.training.versions import ARITHMETIC, THREAD_VARIABLES, versions
from teachbench.benchmarks.verification.differences import ABSENT, Differs, as_stored, compare
from teachbench.benchmarks.verification.record import Record
from teachbench.errors import InputError, require
from teachbench.storage import store
from teachbench.storage.damage import reading

Progress = Callable[[int, int], None]
"""Told the steps spent so far, and those to be spent."""


@dataclass(frozen=True)
class Agreement:
    """What was repeated and found the same."""

    steps: int
    budget: int
    tests: int
    all_tests: int
    rows: dict[str, int]
    """By table, the rows that were compared."""
    present: list[str]
    """Which of evaluations.csv and policy.npz the folder has."""
    lacking: list[str]
    """Files that the run made and the folder does not have."""


@dataclass(frozen=True)
class Difference:
    where: str
    facts: dict[str, tuple[Any, Any]]
    """The versions that differ: as the run recorded each, and as it is here."""


def verify(
    folder: Path,
    steps: int | None = None,
    trust: bool = False,
    progress: Progress = lambda spent, total: None,
) -> Agreement | Difference:
    """Repeat the run, or at least `steps` of it. An InputError says why that cannot be done."""
    require(steps is None or steps >= 1, f"steps must be at least 1, not {steps}")
    config, description = read_config(folder), store.read_run(folder)
    _check_revision(description)
    check_code(config, OWNERS, trust, "verifying")
    result = store.read_object(folder / store.RESULT)
    with reading(folder / store.RUN):
        identity, theirs = stored_identity(folder), {**description["versions"]}
    try:
        # This also catches a changed setting that would leave no trace in the steps repeated.
        place, source = f"{store.RESULT}, identity", f"but {store.RUN}'s configuration has"
        compare(place, result.get("identity", ABSENT), identity, source)
        # What the run prints is no part of the verdict.
        with redirect_stdout(sys.stderr), _with_classroom(config, folder) as config:
            config = as_it_ran(config, folder)
            with _one_thread():
                saving.seed_global_generators(seeds_of(config)["global"])
                record = Record(folder, result, Run(config))
                _compare_description(description, config)
                return _repeat(record, min(steps or config.steps, config.steps), progress)
    except Differs as difference:
        ours = versions()
        pairs = {key: (theirs.get(key), ours.get(key)) for key in theirs | ours}
        return Difference(str(difference), {key: x for key, x in pairs.items() if x[0] != x[1]})


@contextmanager
def _with_classroom(config: RunConfig, folder: Path) -> Iterator[RunConfig]:
    """Train a lost classroom again. The run's digest of it then tells whether it is the same."""
    config = classroom.relocated(config, folder)
    if not lost_students(config):
        yield config
        return
    students = lost_students(restored(config, OWNERS))
    print(f"first its classroom of {len(students)} students, which is no longer there")
    with TemporaryDirectory() as root:
        with _one_thread():
            for student in students:
                saving.seed_global_generators(seeds_of(student)["global"])
                Run(student).execute(Path(root))
        yield replace(config, teacher_settings=config.teacher_settings | {"classroom": root})


def _check_revision(description: dict[str, Any]) -> None:
    if EVALUATED_FROM in description:
        raise InputError(f"`evaluate` made this run: verify {description[EVALUATED_FROM]!r:.120}")
    require(
        "arithmetic" in description,
        "this run was made before runs could be verified; one made anew in another folder can be",
    )
    require(
        description["arithmetic"] == ARITHMETIC,
        f"this run was made with revision {description['arithmetic']!r} of teachbench's "
        f"arithmetic, and this is revision {ARITHMETIC}: verify it with the release that made it",
    )


def _compare_description(stored: dict[str, Any], config: RunConfig) -> None:
    # The first three have checks of their own, and the others describe the code, not the run.
    exempt = dict.fromkeys(["config", "arithmetic", "versions", "defaults", "fingerprints"])
    compare(store.RUN, stored | exempt, as_stored(describe(config)) | exempt)


@contextmanager
def _one_thread() -> Iterator[None]:
    """For the libraries that are loaded, and for those that the run will load."""
    variables = {name: os.environ.get(name) for name in THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    if torch := sys.modules.get("torch"):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        if torch:
            torch.set_num_threads(threads)
        for name, value in variables.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _repeat(record: Record, steps: int, progress: Progress) -> Agreement:
    run, curriculum = record.run, record.run.curriculum
    run.writer = cast(store.RunWriter, record)

    def is_enough() -> bool:
        progress(curriculum.spent, steps)
        # To agree in nothing would prove nothing.
        has_compared = record.agreed_tests or any(each.agreed for each in record.tables.values())
        return bool(has_compared) and curriculum.spent >= steps and curriculum.progress < 1

    try:
        if run.train(should_stop=is_enough):
            record.compare_end(run.conclude())
        else:
            record.compare_rest()
    except Diverged as error:
        record.flush()
        raise Differs(f"the repeat diverged at step {curriculum.steps:,}: {error}") from None
    files = {store.EVALUATIONS, store.POLICY}
    return Agreement(
        steps=min(curriculum.spent, run.config.steps),
        budget=run.config.steps,
        tests=record.agreed_tests,
        all_tests=run.config.evaluations,
        rows={name: table.agreed for name, table in record.tables.items()},
        present=sorted(filter(record.has, files)),
        lacking=sorted(name for name in files | record.lacking if not record.has(name)),
    )
