"""Against a real one-node Slurm on loopback, which .ci/slurm starts."""

import os
import subprocess
from pathlib import Path

import pytest
from benchmarks.support import PLUGINS, outcomes, states, wait_until

from teachbench.benchmarks.sweeps.slurm import read_minutes
from teachbench.storage import store

# Never a cluster that happens to be at hand.
on_test_cluster = pytest.mark.skipif(
    not os.environ.get("TEACHBENCH_TEST_SLURM"), reason="run it as `.ci/slurm pytest ...`"
)
SWEEP = (
    f"sweep --profiles toy --teachers {PLUGINS}:Bandit --set teacher.pause=0.2 --steps 3k --seeds 3"
)


def slurm(line):
    return subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [
        ("90", 90),
        ("10:01", 11),
        ("4:00:00", 240),
        ("1-2", 1560),
        ("1-2:03", 1563),
        ("1-0:0:1", 1441),
    ],
)
def test_time_limits_are_read_as_slurm_reads_them(limit, minutes):
    assert read_minutes(limit) == minutes


@on_test_cluster
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--partition absent", "partition"),
        ("--sbatch comment exclusive", "requires an argument"),
        ("--sbatch parsable", "parsable"),
    ],
)
def test_a_request_that_slurm_refuses_leaves_nothing(flags, cause, command):
    status, _, errors = command(f"{SWEEP} --slurm {flags} --out out")
    assert (status, Path("out").exists()) == (2, False)
    assert cause in errors


@on_test_cluster
def test_a_sweep_with_a_requeued_job_equals_a_local_one(command):
    """The cluster requeues only jobs that ask for it, and the folder's name holds patterns."""
    root, flags = Path("50%jobs", "%a_%x"), "--partition main --time 10 --memory 100M"
    assert command(f"{SWEEP} --slurm {flags} --sbatch contiguous comment=a --out {root}")[0] == 0
    assert len(set(slurm("squeue --noheader --format=%F").split())) == 2  # The array limit is 2.
    wait_until(lambda: list(root.glob(f"*seed0*/{store.EPISODES}")))
    job = min(slurm("squeue --noheader --states=R --format=%i").split())
    slurm(f"scancel --signal=USR2 {job}")  # The warning that the time limit is near.
    assert "Contiguous=1" in slurm(f"scontrol show job {job}")
    wait_until(lambda: "Restarts=1" in slurm(f"scontrol show job {job}"))
    wait_until(lambda: slurm(f"squeue --noheader --jobs={job} --format=%t").strip() == "PD")
    assert "interrupted" in states(root)
    slurm(f"scontrol update JobId={job} StartTime=now")  # Slurm would wait two minutes.
    assert command(f"{SWEEP} --workers 3 --out local")[0] == 0
    wait_until(lambda: not slurm("squeue --noheader"), seconds=300)
    assert "resumed at" in next(root.glob(f"*seed0*/{store.LOG}")).read_text()
    assert outcomes(root) == outcomes(Path("local"))
    assert len(list(root.glob("slurm/*_log.out"))) == 3
    assert "0 jobs" in command(f"{SWEEP} --slurm --sbatch exclusive --out {root}")[1]
