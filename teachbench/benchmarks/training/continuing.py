"""Continuing a finished run to a larger budget.

The last rollout of a run is cut short, so a state from just before it is kept. If nothing up to
there followed the budget, a longer run passes through that very state, and may start from it.
"""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.lookup import Matcher
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.training.stored import stored_config
from teachbench.benchmarks.training.thinning import Thinning
from teachbench.benchmarks.training.versions import ARITHMETIC
from teachbench.errors import InputError
from teachbench.storage import checkpoint, resuming, store
from teachbench.students import Student

OBSTACLE = "cannot_continue"
"""The key in result.json."""
_TESTS = store.EVALUATIONS, store.PRETESTS


def _obstacle(run: Run) -> str | None:
    if run.profile.forget_at:
        return "the profile resets the student at shares of the budget"
    if run.profile.snapshot_bytes and not run.profile.snapshot_steps:
        return "the profile stores a share of the snapshots that follows the budget"
    if needs := {"rival", "classroom"}.intersection(run.teacher.requires):
        return f"the teacher's {min(needs)} follows the budget"
    if ":" in run.config.student and "budget_use" not in vars(type(run.student)):
        return Student.budget_use(run.student)  # A user's subclass may have added a schedule.
    return run.student.budget_use() or run.budget_use


class Checkpointer:
    """Called between rollouts, it saves the run before what may be the last one."""

    def __init__(self, run: Run, megabytes: float, cpu_seconds: Callable[[], float]) -> None:
        self.run, self.megabytes, self.cpu_seconds = run, megabytes, cpu_seconds
        self.path = run.writer.folder / store.CONTINUATION
        self.spent, self.stride = run.curriculum.spent, 0
        self.trouble: str | None = None

    def __call__(self) -> None:
        run, curriculum = self.run, self.run.curriculum
        self.stride, self.spent = max(self.stride, curriculum.spent - self.spent), curriculum.spent
        whole_step = run.student.n_envs * run.student.action_repeat
        is_due = whole_step <= curriculum.left <= 1.25 * self.stride + whole_step
        if not is_due or self.trouble or _obstacle(run):
            return
        try:
            parts = saving.capture(run, run.teacher) | run.writer.bookmark()
            checkpoint.write(self.path, parts | {"cpu_seconds": self.cpu_seconds()})
        except TypeError as error:
            self.trouble = str(error)
            return
        if (size := self.path.stat().st_size / 1e6) > self.megabytes:
            self.path.unlink()
            self.trouble = f"its state of {size:.3g} MB was over --keep-state {self.megabytes:g}"

    def verdict(self) -> dict[str, str]:
        """What result.json says of a run that cannot be continued."""
        reason = self.trouble or _obstacle(self.run) or "it was too short to keep a state"
        return {} if self.path.is_file() else {OBSTACLE: reason}


class Shorter(NamedTuple):
    """A finished run that differs from a planned one only in its budget and number of tests."""

    folder: Path
    config: RunConfig
    obstacle: str | None


def _milestones(config: RunConfig) -> list[int]:
    return [config.milestone(n + 1) for n in range(config.evaluations)]


def _misplaced_tests(short: RunConfig, long: RunConfig) -> str | None:
    if {step for step in _milestones(long) if step < short.steps} <= set(_milestones(short)):
        return None
    count, rest = divmod(short.evaluations * long.steps, short.steps)
    remedy = "a multiple of its budget" if rest else f"--evaluations {count}"
    return f"its tests fell at other steps; {remedy} would fit"


def _misplaced_episodes(short: RunConfig, long: RunConfig) -> str | None:
    """One in n episodes holds all of one in m only if n divides m."""
    profile = long.make_profile()
    own, wanted = (Thinning(profile, each.steps).one_in for each in (short, long))
    if wanted % own == 0:
        return None
    fitting = own * (profile.stored_steps or 0)
    return f"it stored another sample of its episodes; a multiple of {fitting:,} steps would fit"


def _shorter(config: RunConfig, folder: Path) -> Shorter | None:
    with suppress(InputError):
        stored = stored_config(folder)
        short = replace(config, steps=stored.steps, evaluations=stored.evaluations)
        if short.steps < config.steps and Matcher(config).is_same(short, stored):
            obstacle = store.read_object(folder / store.RESULT).get(OBSTACLE)
            if not (obstacle or (folder / store.CONTINUATION).is_file()):
                obstacle = f"it has no {store.CONTINUATION}"
            if store.read_run(folder).get("arithmetic") != ARITHMETIC:
                obstacle = "it was made by a release with other arithmetic"
            misplaced = _misplaced_episodes(short, config) or _misplaced_tests(short, config)
            return Shorter(folder, short, obstacle or misplaced)
    return None


def finished_by_stem(root: Path) -> defaultdict[str, list[Path]]:
    """Group the finished runs of a results folder by `store.stem`."""
    finished = defaultdict(list)
    for path in root.glob(f"*/{store.RESULT}"):
        finished[store.stem(path.parent.name)].append(path.parent)
    return finished


def best_shorter(config: RunConfig, folders: Iterable[Path]) -> Shorter | None:
    """The longest that can be continued, or failing that the longest."""
    found = filter(None, (_shorter(config, folder) for folder in sorted(folders)))
    return max(found, key=lambda each: (not each.obstacle, each.config.steps), default=None)


def read_kept(shorter: Shorter) -> tuple[dict[str, Any], dict[str, str]]:
    """The kept state, and the text of each table up to there."""
    saved, tables = resuming.read_with_tables(shorter.folder / store.CONTINUATION)
    return saved, {table: rows.decode() for table, rows in tables.items() if rows}


def take_over(
    run: Run, short: RunConfig, saved: dict[str, Any], tables: dict[str, str], trust: bool = False
) -> None:
    """Bring a run that has just started its folder to the shorter one's state."""
    folder, wanted = run.writer.folder, set(_milestones(run.config))
    saving.reinstate(run, run.teacher, saved, trust)
    run.curriculum.budget = run.config.steps
    run.logbook.skip_to(run.curriculum.progress)
    kept = [n for n, step in enumerate(_milestones(short)[: len(run.curve)]) if step in wanted]
    run.curve, run.digests = [run.curve[n] for n in kept], [run.digests[n] for n in kept]
    sifted = (*_TESTS, store.EPISODES) if run.thinning.one_in > 1 else _TESTS
    sizes = {x: (folder / x).write_bytes(tables[x].encode()) for x in tables if x not in sifted}
    run.writer = store.RunWriter(folder, sizes, run.writer.guard)
    steps = {str(point["steps"]) for point in run.curve}
    for table in sifted:
        for row in csv.DictReader(io.StringIO(tables.get(table, ""), newline="")):
            if table in _TESTS and row["step"] in steps:
                run.writer.add_row(table, row)
            elif table not in _TESTS and run.thinning.keeps(int(row["step"]), int(row["seed"])):
                run.writer.add_row(table, row | run.thinning.columns())
