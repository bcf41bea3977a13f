"""Sweeps as Slurm job arrays, a job for each run."""

import math
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import short_hash
from teachbench.benchmarks.sweeps.local import Supervision, prepare
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.errors import InputError, require
from teachbench.settings import parse_count
from teachbench.storage import store

WARNING_SECONDS = 90
"""How long before its time limit a job is told to save and queue again."""
MOST_REQUEUES = 1000
_USUAL_ARRAY_LIMIT = 1001
_LEAST_MINUTES = 5
_UNUSABLE = ("help", "usage", "version", "parsable", "quiet", "test-only", "wait")
_SPECIAL = re.compile(r"[%\\\n]")
_TIME = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?")


class Job:
    """One run. submitit calls `checkpoint` near the time limit, and requeues what it returns."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.inline = plan, plugins.inline_objects(plan.runs)
        self.search_path = list(sys.path)
        self.supervision: Supervision | None = None

    def __call__(self) -> None:
        sys.path.extend(entry for entry in self.search_path if entry not in sys.path)
        vars(plugins.inline_module()).update(self.inline)
        self.supervision = Supervision(self.plan)
        with self.supervision:
            for _ in self.supervision.messages():
                pass
        state, reason = store.run_state(self.plan.folder(*self.plan.runs))
        if state != "finished":
            raise RuntimeError(reason or f"the run is {state}")

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        if self.supervision:
            self.supervision.stop()
        self.supervision = None
        return DelayedSubmission(self)


def read_minutes(limit: str) -> int:
    """A time limit in any of Slurm's forms, rounded up to minutes."""
    found = _TIME.fullmatch(limit.strip())
    if not found:
        raise InputError(f"a time limit is minutes, H:MM:SS or D-H:MM:SS, not {limit!r}")
    days, *parts = found.groups()
    units = (60, 1, 1 / 60) if days or parts[2] else (1, 1 / 60, 0)
    minutes = sum(int(part or 0) * unit for part, unit in zip(parts, units, strict=True))
    total = int(days or 0) * 1440 + math.ceil(minutes)
    require(
        total >= _LEAST_MINUTES,
        f"a job needs at least {_LEAST_MINUTES} minutes, and Slurm reads {limit!r} as {total}",
    )
    return total


def _array_limit() -> int:
    shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", shown, re.IGNORECASE)
    return max(1, min(map(int, limits), default=_USUAL_ARRAY_LIMIT))


def _try_request(request: Mapping[str, str | bool]) -> None:
    """Have Slurm judge a job like ours, without queueing it."""
    for key, value in request.items():
        is_plain = re.fullmatch(r"[a-z][a-z-]*", key) and str(value).isprintable()
        require(is_plain, f"{key!r} with the value {value!r} is not an option for sbatch")
        require(key not in _UNUSABLE, f"sbatch's option {key} would hide whether jobs were queued")
    flags = [f"--{key}={value}" for key, value in request.items() if value is not True]
    # Each goes last, or one that does need a value would take the next for it.
    for switch in (f"--{key}" for key, value in request.items() if value is True):
        command = ["sbatch", "--test-only", "--wrap=true", *flags, switch]
        trial = subprocess.run(command, capture_output=True, text=True)
        cause = " ".join(trial.stderr.split())
        require(trial.returncode == 0, f"Slurm refuses these jobs: {cause}")


def _log_folder(root: Path) -> Path:
    """Slurm and submitit read patterns in a path, so they reach such a folder through a link."""
    folder = root / "slurm"
    plain = next(path for path in (folder, *folder.parents) if not _SPECIAL.search(str(path)))
    if plain == folder:
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    link = plain / f".teachbench-slurm-{short_hash(str(folder))}"
    try:
        link.symlink_to(folder)
    except OSError as error:
        message = f"Slurm misreads the path {root}, and {plain} cannot hold a link to it"
        require(link.is_symlink(), f"{message}: {error.strerror}")
    return link


def submit(
    plan: Plan,
    *,
    partition: str | None = None,
    time: str = "4:00:00",
    memory: str | None = None,
    gpus: str = "0",
    sbatch: Mapping[str, str | bool] | None = None,
) -> list[str]:
    """Queue the runs that are neither finished nor running, and return the jobs' ids."""
    minutes, count = read_minutes(time), parse_count(gpus, "gpus")
    require(count >= 0, f"gpus must be 0 or more, not {count}")
    require(find_spec("submitit"), "--slurm needs `pip install 'teachbench[slurm]'`")
    require(shutil.which("sbatch"), "--slurm needs Slurm's sbatch, which is not on the PATH")
    named = {"partition": partition, "mem": memory, "gres": count and f"gpu:{count}"}
    request = {key: str(value) for key, value in named.items() if value} | dict(sbatch or {})
    if "no-requeue" not in request:  # Whatever the cluster's default.
        request["requeue"] = True
    _try_request(request | {"time": str(minutes)})

    import submitit

    plan = prepare(replace(plan, root=plan.root.absolute()), devices=False)
    todo = [config for config in plan.runs if store.run_state(plan.folder(config))[0] != "running"]
    executor = submitit.SlurmExecutor(_log_folder(plan.root), max_num_timeout=MOST_REQUEUES)
    executor.update_parameters(
        job_name="teachbench",
        time=minutes,
        cpus_per_task=1,
        wckey=None,  # A cluster that checks these keys would refuse submitit's own.
        signal_delay_s=WARNING_SECONDS,
        additional_parameters=request,
    )
    limit = _array_limit()
    ids: list[str] = []
    for start in range(0, len(todo), limit):
        jobs = [Job(plan.of([config])) for config in todo[start : start + limit]]
        try:
            ids += [job.job_id for job in executor.submit_array(jobs)]
        except submitit.core.utils.FailedJobError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ChildProcessError(f"Slurm took {len(ids)} of {len(todo)} jobs: {cause}") from None
    return ids
