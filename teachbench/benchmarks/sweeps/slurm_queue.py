"""A record of each run's Slurm job, which shows up a job that ended before its run began."""

import json
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from teachbench.storage import store
from teachbench.variables import hidden_variables

FOLDER = "slurm"


@hidden_variables("SQUEUE_.*")  # They filter the queue.
def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def cluster_settings() -> str:
    """Return Slurm's configuration as text, which is empty where no Slurm answers."""
    with suppress(OSError, subprocess.CalledProcessError):
        return _output("scontrol", "show", "config")
    return ""


def queue_name(settings: str) -> str:
    """Name this user's queue on this cluster. Other users' jobs may be hidden from them."""
    return "".join([f"{os.getuid()}@", *re.findall(r"^ClusterName\s*=\s*(\S+)", settings, re.M)])


def _record(run: Path) -> Path:
    return run.absolute().parent / FOLDER / f"{run.absolute().name}.json"


def log_size(run: Path) -> int:
    """Return the length of a run's log, which grows as soon as a worker takes the run."""
    return (run / store.LOG).stat().st_size if (run / store.LOG).is_file() else 0


def record_job(run: Path, job: str, queue: str, logged: int) -> None:
    """Store a run's job. `logged` is its `log_size` from before the job was submitted."""
    store.write_json(_record(run), {"job": job, "queue": queue, "logged": logged}, durable=False)


def lost_jobs(runs: Iterable[Path]) -> dict[Path, str]:
    """Explain each run whose job has left the queue and never began it."""
    records = {}
    for run in runs:
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads(_record(run).read_bytes())
            records[run] = record["job"], record["queue"], record["logged"]
    if not records:
        return {}
    try:
        queued = set(_output("squeue", "--me", "--all", "--array", "-h", "--format=%i").split())
    except OSError, subprocess.CalledProcessError:  # Then nothing is known of the jobs.
        return {}
    ours = queue_name(cluster_settings())
    return {
        run: f"Slurm job {job} ended before the run began; {_evidence(run, str(job))}"
        for run, (job, queue, logged) in records.items()
        if queue == ours and str(job) not in queued and logged == log_size(run)
    }


def _evidence(run: Path, job: str) -> str:
    errors = _record(run).with_name(f"{job}_0_log.err")
    if errors.is_file():
        return f"see {errors}"
    return "it left no log, so it was cancelled, or its node cannot write to this folder"
