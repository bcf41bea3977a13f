"""Mostly against a real one-node Slurm on loopback, which .ci/slurm starts."""

import json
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
QUICK = "sweep --profiles toy --teachers random --steps 100 --slurm --out out"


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


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--gpus 1 --sbatch gres=scratch:1", "--gpus and --sbatch gres"),
        ("--time 10 --sbatch time=20", "--time and --sbatch time"),
        ("--sbatch time=1", "at least 5 minutes"),
        ("--sbatch array=0-9", "sets sbatch's option array itself"),
    ],
)
def test_an_option_that_would_be_lost_is_refused(flags, cause, command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, errors = command(f"{SWEEP} --slurm {flags} --out out")
    assert (status, cause in errors) == (2, True)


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
    queue = "squeue --noheader --name=teachbench"  # Other tests' jobs have other names.
    assert len(set(slurm(f"{queue} --format=%F").split())) == 2  # The array limit is 2.
    wait_until(lambda: list(root.glob(f"*seed0*/{store.EPISODES}")))
    job = json.loads(next(root.glob("slurm/*seed0*.json")).read_text())["job"]
    slurm(f"scancel --signal=USR2 {job}")  # The warning that the time limit is near.
    assert "Contiguous=1" in slurm(f"scontrol show job {job}")
    wait_until(lambda: "Restarts=1" in slurm(f"scontrol show job {job}"))
    wait_until(lambda: slurm(f"squeue --noheader --jobs={job} --format=%t").strip() == "PD")
    assert "interrupted" in states(root)
    assert command(f"status {root}")[0] == 0
    slurm(f"scontrol update JobId={job} StartTime=now")  # Slurm would wait two minutes.
    assert command(f"{SWEEP} --workers 3 --out local")[0] == 0
    wait_until(lambda: not slurm(queue), seconds=300)
    assert "resumed at" in next(root.glob(f"*seed0*/{store.LOG}")).read_text()
    assert outcomes(root) == outcomes(Path("local"))
    assert len(list(root.glob("slurm/*_log.out"))) == 3
    assert "0 jobs" in command(f"{SWEEP} --slurm --sbatch exclusive --out {root}")[1]


@on_test_cluster
def test_a_job_submitted_from_inside_a_job_runs(command, monkeypatch):
    outer = {"JOB_ID": "999", "ARRAY_JOB_ID": "998", "ARRAY_TASK_ID": "3", "MEM_PER_CPU": "2000"}
    for name, value in (outer | {"CPU_BIND": "quiet,mask_cpu:0xF0"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("SRUN_CPUS_PER_TASK", "64")
    assert command(f"{QUICK} --seeds 1 --memory 100M --sbatch job-name=inner")[0] == 0
    wait_until(lambda: not slurm("squeue --noheader --name=inner"), seconds=300)
    assert command("status out")[:2] == (0, "1 run: 1 finished\n")


@on_test_cluster
def test_options_reach_slurm_above_our_defaults_and_the_environment(command, monkeypatch):
    variables = {"JOB_NAME": "other", "TIMELIMIT": "7", "MEM_PER_NODE": "9M"}
    for name, value in variables.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    options = "hold job-name=mine cpus-per-task=2 time=20"
    assert command(f"{QUICK} --seeds 1 --memory 100M --sbatch {options}")[0] == 0
    shown = slurm("squeue --noheader --name=mine --format=%C,%l,%m").strip()
    slurm("scancel --name=mine")
    assert shown == "2,20:00,100M"


@on_test_cluster
def test_status_shows_a_job_that_ended_before_its_run_began(command, monkeypatch):
    monkeypatch.setenv("SQUEUE_STATES", "R")
    assert command(f"{QUICK} --seeds 3 --sbatch hold job-name=lost")[0] == 0
    assert command("status out")[:2] == (0, "3 runs: 3 waiting\n")
    monkeypatch.delenv("SQUEUE_STATES")
    slurm("scancel --name=lost")
    wait_until(lambda: not slurm("squeue --noheader --name=lost"))
    status, shown, _ = command("status out")
    assert (status, shown.count("it was cancelled")) == (1, 3)

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")  # As on a machine without Slurm.
        assert command("status out")[:2] == (0, "3 runs: 3 waiting\n")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONHOME", "absent")  # As on a node that lacks the environment.
        assert command(f"{QUICK} --seeds 1 --sbatch job-name=lost")[0] == 0
    wait_until(lambda: not slurm("squeue --noheader --name=lost"), seconds=300)
    first, second, _ = store.run_folders(Path("out"))
    errors = command(f"status {first}")[1].partition("; see ")[2].split()[0]
    assert "Fatal Python error" in Path(errors).read_text()
    (second / store.LOG).write_text("started")
    assert "1 interrupted" in command("status out")[1]
