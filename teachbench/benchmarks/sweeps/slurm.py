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
from teachbench.benchmarks.sweeps import slurm_queue
from teachbench.benchmarks.sweeps.local import Supervision, prepare
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.errors import InputError, require
from teachbench.settings import parse_count
from teachbench.storage import store
from teachbench.variables import hidden_variables

WARNING_SECONDS = 90
"""How long before its time limit a job is told to save and queue again."""
MOST_REQUEUES = 1000
_USUAL_ARRAY_LIMIT = 1001
_LEAST_MINUTES = 5
_UNUSABLE = ("help", "usage", "version", "parsable", "quiet", "test-only", "wait")
_OURS = ("array", "wrap", "output", "error")
_FLAGS = {"partition": "--partition", "time": "--time", "mem": "--memory", "gres": "--gpus"}
_VARIABLES = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}
"""The SBATCH_* variables that are not named as their options are."""
_OUTER_JOB = r"(?!SLURM_(CONF|CONF_SERVER|CLUSTERS|JWT)$)(SLURMD?|SRUN|SUBMITIT)_.*"
"""The variables that describe the job in which we may be, and not how to reach the cluster."""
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


def _array_limit(settings: str) -> int:
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", settings, re.IGNORECASE)
    return max(1, min(map(int, limits), default=_USUAL_ARRAY_LIMIT))


def _request(flags: Mapping[str, object], sbatch: Mapping[str, str | bool]) -> dict[str, Any]:
    """Merge our defaults, our flags and --sbatch into one value for each option of sbatch."""
    named = {key: str(value) for key, value in flags.items() if value}
    for key in sbatch:
        require(key not in named, f"{_FLAGS.get(key)} and --sbatch {key} set one option; drop one")
        require(key not in _OURS, f"teachbench sets sbatch's option {key} itself; leave it out")
    usual = {"job-name": "teachbench", "time": "4:00:00", "requeue": True}
    if "no-requeue" in sbatch:
        del usual["requeue"]
    request = usual | named | dict(sbatch)
    return request | {"time": read_minutes(str(request["time"]))}


def _interfering(request: Mapping[str, Any]) -> str:
    """Return a pattern for the environment variables that would override the request.

    A job's srun would take an outer job's for its own, and sbatch puts SBATCH_* above a script.
    """
    names = (_VARIABLES.get(key, key.upper().replace("-", "_")) for key in (*request, *_OURS))
    return "|".join(
        [_OUTER_JOB, "SBATCH_(SIGNAL|WAIT)", *(f"SBATCH_{re.escape(x)}" for x in names)]
    )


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
    folder = root / slurm_queue.FOLDER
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
    time: str | None = None,
    memory: str | None = None,
    gpus: str = "0",
    sbatch: Mapping[str, str | bool] | None = None,
) -> list[str]:
    """Queue the runs that are neither finished nor running, and return the jobs' ids."""
    count = parse_count(gpus, "gpus")
    require(count >= 0, f"gpus must be 0 or more, not {count}")
    flags = {"partition": partition, "time": time, "mem": memory, "gres": count and f"gpu:{count}"}
    request = _request(flags, sbatch or {})
    require(find_spec("submitit"), "--slurm needs the extra slurm: `pip install 'submitit>=1.5'`")
    require(shutil.which("sbatch"), "--slurm needs Slurm's sbatch, which is not on the PATH")
    with hidden_variables(_interfering(request)):
        _try_request(request)
        return _queue(prepare(replace(plan, root=plan.root.absolute()), devices=False), request)


def _queue(plan: Plan, request: Mapping[str, Any]) -> list[str]:
    import submitit

    todo = [config for config in plan.runs if store.run_state(plan.folder(config))[0] != "running"]
    executor = submitit.SlurmExecutor(_log_folder(plan.root), max_num_timeout=MOST_REQUEUES)
    cpus = request.get("cpus-per-task")
    executor.update_parameters(
        job_name=None,  # It is in the request.
        time=request["time"],
        wckey=None,  # A cluster that checks these keys would refuse submitit's own.
        signal_delay_s=WARNING_SECONDS,
        additional_parameters=request,
        srun_args=[f"--cpus-per-task={cpus}"] if cpus else [],  # Slurm 22.05 does not pass it on.
    )
    settings = slurm_queue.cluster_settings()
    limit = _array_limit(settings)
    queue = request.get("clusters") or slurm_queue.queue_name(settings)
    ids: list[str] = []
    for start in range(0, len(todo), limit):
        configs = todo[start : start + limit]
        sizes = [slurm_queue.log_size(plan.folder(config)) for config in configs]
        try:
            jobs = executor.submit_array([Job(plan.of([config])) for config in configs])
        except submitit.core.utils.FailedJobError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ChildProcessError(f"Slurm took {len(ids)} of {len(todo)} jobs: {cause}") from None
        for config, job, size in zip(configs, jobs, sizes, strict=True):
            slurm_queue.record_job(plan.folder(config), job.job_id, queue, size)
            ids.append(job.job_id)
    return ids
