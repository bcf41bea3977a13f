"""The commands `run`, `sweep` and `resume`."""

import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.costs import cpu_seconds, spell_duration
from teachbench.benchmarks.sweeps.local import across_seeds, carry_out, continuation_lines
from teachbench.benchmarks.sweeps.options import make_options
from teachbench.benchmarks.sweeps.plan import Plan, Sweep, make_plan, usual_student
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.sweeps.resuming import plans_to_resume
from teachbench.benchmarks.sweeps.slurm import submit
from teachbench.benchmarks.sweeps.stages import classrooms_to_build, folders_of, with_classrooms
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.sweeps.trust import check_trust
from teachbench.cli import BAD_INPUT, FAILED
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import counted, print_table
from teachbench.errors import printable, require
from teachbench.monitor.sweeps import watch_sweep
from teachbench.settings import parse_count, split_values
from teachbench.storage import store

_OPTIONS = "workers checkpoint_every hang_after tensorboard wandb keep_state trust"
_SHARED = f"knowledge tier profile_version steps evaluations engine equal validation out {_OPTIONS}"
_SLURM = "partition time memory gpus sbatch"


def _given(parsed: Namespace, names: str) -> dict[str, Any]:
    values = vars(parsed)
    return {name: values[name] for name in names.split() if values.get(name) is not None}


def sweep_of(parsed: Namespace, **own: Any) -> Sweep:
    return open_sweep(settings=read_pairs(parsed.set, "--set"), **_given(parsed, _SHARED), **own)


def plan_of(parsed: Namespace, wanted: Sweep) -> Plan:
    plan = make_plan(wanted)
    require(parsed.out or parsed.dry_run, "--out DIR is needed, to say where the results go")
    return plan


def run(parsed: Namespace) -> int:
    student = parsed.student or usual_student(parsed.profile, parsed.tier)
    parts = {"profiles": parsed.profile, "teachers": parsed.teacher, "students": student}
    plan = plan_of(parsed, sweep_of(parsed, seeds=[parse_count(parsed.seed, "a seed")], **parts))
    if parsed.dry_run:
        return show_plan(plan, parsed)
    status = finish(plan)
    for folder in folders_of(plan):
        if (folder / store.RESULT).is_file():
            print(f"score {json.loads((folder / store.RESULT).read_bytes())['score']:g}: {folder}")
    return status


def sweep(parsed: Namespace) -> int:
    from teachbench.cli.comparing import Comparison  # `run` has no need of the statistics.
    from teachbench.cli.standing import print_standing

    grid = {key: split_values(text) for key, text in read_pairs(parsed.grid, "--grid").items()}
    slurm = _given(parsed, _SLURM)
    require(parsed.slurm or not slurm, f"--{next(iter(slurm), '')} needs --slurm")
    own = _given(parsed, "source profiles teachers students seeds shard")
    plan = plan_of(parsed, wanted := sweep_of(parsed, grid=grid, **own))
    message = "--until-decided waits for its runs, so it takes no --slurm: run it inside one job"
    require(not (parsed.slurm and parsed.until_decided), message)
    comparison = Comparison(parsed, wanted, plan, published=False)
    if parsed.dry_run:
        return show_plan(comparison.first, parsed)
    if parsed.slurm:
        options = [option.removeprefix("--") for option in parsed.sbatch or []]
        switches = {option: True for option in options if "=" not in option}
        slurm["sbatch"] = switches | read_pairs([x for x in options if "=" in x], "--sbatch")
        return _submit(plan, parsed.out, slurm)
    if status := next(filter(None, map(finish, comparison.plans)), 0):
        return status
    count = len(plan.runs)
    if not parsed.shard:  # A part of a sweep compares nothing.
        print_standing(results := comparison.results(), comparison.against)
        count = len(results.scores)
    print(f"{counted(count, 'run')} finished; next: teachbench report {parsed.out}")
    return 0


def resume(parsed: Namespace) -> int:
    options = make_options(**_given(parsed, _OPTIONS))
    root = Path(parsed.folder).expanduser()
    plans, refused = plans_to_resume(root, options)
    for reason, count in Counter(refused.values()).items():
        first = next(folder.name for folder in refused if refused[folder] == reason)
        others = f" and {count - 1:,} more" if count > 1 else ""
        print(f"teachbench: cannot resume {first}{others}: {reason}", file=sys.stderr)
    status = max([BAD_INPUT if refused else 0, *map(finish, plans)])
    if not (status or store.run_folders(root)):
        print("the classroom is finished; repeat the sweep's command to start its own runs")
    elif not status:
        count = sum(len(plan.runs) for plan in plans)
        done = f"{counted(count, 'run')} finished" if count else "every run was finished already"
        print(f"{done}; next: teachbench report {parsed.folder}")
    return status


def finish(plan: Plan) -> int:
    failures = carry_out(plan, watch_sweep)
    for folder, reason in failures.items():
        print(printable(f"teachbench: failed: {reason}; see {folder / store.LOG}"), file=sys.stderr)
    if failures and len(plan.runs) > 1:
        print(f"{len(failures)} of {len(plan.runs)} runs failed", file=sys.stderr)
    return FAILED if failures else 0


def _submit(plan: Plan, out: str, slurm: dict[str, Any]) -> int:
    if classrooms := classrooms_to_build(plan):
        check_trust(with_classrooms(plan))
        check_parts(plan.runs, devices=False)
        for first in classrooms:
            submit(first, **slurm)
            see = f"`teachbench status {first.root}`"
            print(f"classroom submitted; see {see}, then repeat this command")
        return 0
    jobs = submit(with_classrooms(plan), **slurm)
    print(f"{counted(len(jobs), 'job')} submitted; next: teachbench status {out}")
    return 0


def show_plan(plan: Plan, parsed: Namespace) -> int:
    stages, workers = [*classrooms_to_build(plan), with_classrooms(plan)], plan.options.workers
    todo = [run for stage in stages for run in (stage.unfinished() if parsed.out else stage).runs]
    if parsed.out:
        check_trust(stages[-1])
    check_parts(todo, devices=not getattr(parsed, "slurm", False))
    seconds = across_seeds(cpu_seconds, todo)
    seeds: Counter[tuple[Any, ...]] = Counter()
    varied = _varied_settings(todo)
    for config, each in zip(todo, seconds, strict=True):
        notes = [f"{key}={value}" for key, value in _settings(config).items() if key in varied]
        teacher = config.label or config.teacher
        names = config.profile, teacher, config.student, config.shown_knowledge()
        extras = config.engine or "-", f"{config.steps:,}", spell_duration(each), " ".join(notes)
        seeds[*names, *extras] += 1
    header = "profile", "teacher", "student", "knowledge", "engine", "steps", "each", "seeds", ""
    print_table([header, *((*row[:-1], count, row[-1]) for row, count in seeds.items())])
    for line in [*plan.refusal_lines(), *continuation_lines(plan.of(todo if parsed.out else []))]:
        print(line)
    done = sum(len(stage.runs) for stage in stages) - len(todo)
    summary = counted(len(todo), "run") + (f" to do, {done:,} finished" if done else "")
    wall = max([sum(seconds) / workers, *seconds])
    print(f"{summary}: about {spell_duration(wall)} with {counted(workers, 'worker')}")
    return 0


def _settings(config: RunConfig) -> dict[str, Any]:
    return {
        f"{getattr(config, owner)}.{key}": value
        for owner in ("profile", "teacher", "student")
        for key, value in config.settings(owner).items()
    }


def _varied_settings(configs: list[RunConfig]) -> set[str]:
    pairs = {(key, repr(value)) for config in configs for key, value in _settings(config).items()}
    return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}
