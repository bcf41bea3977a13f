"""The commands `run` and `sweep`."""

import json
import re
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.costs import cpu_seconds, spell_duration
from teachbench.benchmarks.sweeps.local import across_seeds, carry_out, make_options, unfinished
from teachbench.benchmarks.sweeps.plan import Plan, Sweep, make_plan, shard_of, usual_student
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.sweeps.stages import classrooms_to_build, seated
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.sweeps.worker import Options
from teachbench.cli import FAILED
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import counted, print_table
from teachbench.errors import require
from teachbench.storage import store

_SHARED = ("tier", "steps", "evaluations", "engine", "equal")
_SLURM = ("partition", "time", "memory", "gpus", "sbatch")


def _given(parsed: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(parsed, name) for name in names if getattr(parsed, name) is not None}


def run(parsed: Namespace) -> int:
    wanted = Sweep(
        profiles=parsed.profile,
        teachers=parsed.teacher,
        students=parsed.student or usual_student(parsed.profile, parsed.tier),
        knowledge=parsed.knowledge,
        seeds=[parsed.seed],
        settings=read_pairs(parsed.set, "--set"),
        **_given(parsed, *_SHARED),
    )
    plan = make_plan(wanted)
    status = _carry_out(plan, parsed)
    plan = seated(plan, Path(parsed.out or ".").expanduser())
    for folder in (Path(parsed.out, config.name) for config in plan.runs if not parsed.dry_run):
        if (folder / store.RESULT).is_file():
            print(f"score {json.loads((folder / store.RESULT).read_bytes())['score']:g}: {folder}")
    return status


def sweep(parsed: Namespace) -> int:
    grid = {key: _split(text) for key, text in read_pairs(parsed.grid, "--grid").items()}
    given = _given(parsed, "profiles", "teachers", "students", "knowledge", "seeds", *_SHARED)
    slurm = _given(parsed, *_SLURM)
    require(parsed.slurm or not slurm, f"--{next(iter(slurm), '')} needs --slurm")
    plan = make_plan(open_sweep(parsed.source, read_pairs(parsed.set, "--set"), grid, **given))
    if parsed.shard:
        plan = Plan(shard_of(plan.runs, parsed.shard), plan.refusals)
    if parsed.slurm and not parsed.dry_run:
        return _submit(
            plan, parsed, slurm | {"sbatch": read_pairs(parsed.sbatch or [], "--sbatch")}
        )
    status = _carry_out(plan, parsed)
    if not parsed.dry_run and not status:
        print(f"{counted(len(plan.runs), 'run')} finished; next: teachbench report {parsed.out}")
    return status


def _split(values: str) -> list[str]:
    """At the commas outside brackets, so that [64,64],[128,128] is two values."""
    return [value.strip() for value in re.findall(r"(?:\[.*?\]|\(.*?\)|[^,])+", values)]


def _options(parsed: Namespace) -> Options:
    require(parsed.out or parsed.dry_run, "--out DIR is needed, to say where the results go")
    return make_options(
        **_given(parsed, "workers", "checkpoint_every", "hang_after", "tensorboard")
    )


def _carry_out(plan: Plan, parsed: Namespace) -> int:
    options = _options(parsed)
    if parsed.dry_run:
        _show_plan(plan, parsed, options.workers)
        return 0
    failures = carry_out(plan, Path(parsed.out).expanduser(), options)
    for folder, reason in failures.items():
        print(f"teachbench: failed: {reason}; see {folder / store.LOG}", file=sys.stderr)
    if failures and len(plan.runs) > 1:
        print(f"{len(failures)} of {len(plan.runs)} runs failed", file=sys.stderr)
    return FAILED if failures else 0


def _submit(plan: Plan, parsed: Namespace, slurm: dict[str, Any]) -> int:
    from teachbench.benchmarks.sweeps.slurm import submit

    options, root = _options(parsed), Path(parsed.out).expanduser()
    if classrooms := classrooms_to_build(plan, root):
        check_parts(plan.runs, devices=False)
        for folder, first in classrooms.items():
            submit(first, folder, options, **slurm)
            print(
                f"classroom submitted; see `teachbench status {folder}`, then repeat this command"
            )
        return 0
    jobs = submit(seated(plan, root), root, options, **slurm)
    print(f"{counted(len(jobs), 'job')} submitted; next: teachbench status {parsed.out}")
    return 0


def _show_plan(plan: Plan, parsed: Namespace, workers: int) -> None:
    root = Path(parsed.out or ".").expanduser()
    stages = classrooms_to_build(plan, root) | {root: seated(plan, root)}
    plan = Plan([run for stage in stages.values() for run in stage.runs], plan.refusals)
    left = [run for folder, stage in stages.items() for run in unfinished(stage.runs, folder)]
    todo = left if parsed.out else plan.runs
    check_parts(todo, devices=not getattr(parsed, "slurm", False))
    seconds = across_seeds(cpu_seconds, todo)
    seeds: Counter[tuple[Any, ...]] = Counter()
    varied = _varied_settings(todo)
    for config, each in zip(todo, seconds, strict=True):
        notes = [f"{key}={value}" for key, value in _settings(config).items() if key in varied]
        names = config.profile, config.teacher, config.student, config.knowledge
        extras = config.engine or "-", f"{config.steps:,}", spell_duration(each), " ".join(notes)
        seeds[*names, *extras] += 1
    header = "profile", "teacher", "student", "knowledge", "engine", "steps", "each", "seeds", ""
    print_table([header, *((*row[:-1], count, row[-1]) for row, count in seeds.items())])
    for line in plan.refusal_lines():
        print(line)
    done = len(plan.runs) - len(todo)
    summary = counted(len(todo), "run") + (f" to do, {done:,} finished" if done else "")
    wall = max([sum(seconds) / workers, *seconds])
    print(f"{summary}: about {spell_duration(wall)} with {counted(workers, 'worker')}")


def _settings(config: RunConfig) -> dict[str, Any]:
    return {
        f"{getattr(config, owner)}.{key}": value
        for owner in ("profile", "teacher", "student")
        for key, value in getattr(config, f"{owner}_settings").items()
    }


def _varied_settings(configs: list[RunConfig]) -> set[str]:
    pairs = {(key, repr(value)) for config in configs for key, value in _settings(config).items()}
    return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}
