"""Each fault is caused for real, in real processes."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from benchmarks.support import (
    PLUGINS,
    is_group_alive,
    outcomes,
    plugin_line,
    start,
    states,
    wait_until,
)

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.cli import main
from teachbench.storage import locks, store

TOY = f"sweep --profiles toy --teachers {PLUGINS}:Bandit --set student.n_envs=2 teacher.pause=0.03"
SLOW = f"{TOY} --steps 4k --seeds 2 --workers 2"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    root = tmp_path_factory.mktemp("unbroken")
    assert main([*SLOW.split(), "--out", str(root)]) == 0
    return outcomes(root)


def logs(root="out"):
    return "".join(path.read_text() for path in Path(root).glob(f"*/{store.LOG}"))


def has_episodes():
    return len(list(Path("out").glob(f"*/{store.EPISODES}"))) == 2


def test_the_number_of_workers_changes_nothing(command, unbroken):
    assert command(f"{SLOW} --workers 1 --out out")[0] == 0
    assert outcomes(Path("out")) == unbroken
    assert len({tables[store.EPISODES] for tables, *_ in unbroken.values()}) == 2


def test_a_sweep_killed_at_random_moments_ends_as_an_unbroken_one(command, unbroken):
    rng, line = random.Random(0), f"{SLOW} --checkpoint-every 0.01 --out out"
    for _ in range(4):
        before = logs().count("checkpoint at")
        with start(*line.split()) as sweep:
            wait_until(lambda: logs().count("checkpoint at") > before)  # noqa: B023
            time.sleep(rng.uniform(0, 0.2))
            os.killpg(sweep.pid, signal.SIGKILL)
    assert command(line)[0] == 0
    assert "resumed at" in logs()
    assert outcomes(Path("out")) == unbroken


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "SIGTERM", "only the command is killed"],
)
def test_a_signal_saves_and_stops_and_a_moved_folder_carries_on(command, unbroken, send, number):
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    sweep = start(*SLOW.split(), "--out", "out", preexec_fn=heed)
    wait_until(has_episodes)
    assert states(Path("out")) == ["running"] * 2
    send(sweep.pid, number)
    output, _ = sweep.communicate(timeout=10)
    if number != signal.SIGKILL:
        assert (sweep.returncode, is_group_alive(sweep.pid)) == (130, False)
    assert "Traceback" not in output
    assert states(Path("out")) == ["interrupted"] * 2
    shutil.move("out", "moved")
    assert "2 interrupted" in command("status moved")[1]
    assert command(f"{SLOW} --out moved")[0] == 0
    assert logs("moved").count("resumed at") == 2
    assert outcomes(Path("moved")) == unbroken


def test_runs_that_raise_crash_hang_or_go_nan_fail_alone_and_are_retried(command):
    line = (
        f"sweep --profiles toy --teachers {PLUGINS}:Faulty random --steps 600 --seeds 1 --out out "
        "--grid teacher.fault=raise,crash,exit,hang,nan --hang-after 3"
    )
    status, _, errors = command(line)
    assert status == 1
    assert states(Path("out")) == ["failed"] * 5 + ["finished"]
    place = f"plugins.py, line {plugin_line('The user')})"
    reasons = [place, "ZeroDivisionError", "SIGSEGV", "status 3", "it hung", "finite numbers"]
    shown = command("status out")
    assert shown[0] == 1
    assert all(reason in errors and reason in shown[1] for reason in reasons)
    assert logs().count("in sample") >= 3  # The traceback, and where it crashed and hung.
    with pytest.warns(UserWarning, match="5"):
        assert tb.load("out").scores["teacher"].tolist() == ["random"]
    Path("mended").touch()
    assert command(line)[0] == 0
    assert states(Path("out")) == ["finished"] * 6
    assert not list(Path("out").glob(f"*/{store.FAILURE}"))


def test_a_student_that_goes_nan_has_failed(command):
    Path("my.py").write_text(
        "from dataclasses import replace\n"
        "from teachbench.benchmarks.profiles.toy import toy\n"
        f"def mine(): return replace(toy(), student='{PLUGINS}:Diverging')"
    )
    status, _, errors = command("run --profile my.py:mine --teacher random --steps 600 --out out")
    assert (status, states(Path("out"))) == (1, ["failed"])
    assert "NaN" in errors


def test_two_sweeps_on_one_folder_share_the_runs(unbroken):
    sweeps = [start(*SLOW.split(), "--out", "out") for _ in range(2)]
    for sweep in sweeps:
        sweep.communicate(timeout=120)
    assert [sweep.returncode for sweep in sweeps] == [0, 0]
    assert logs().count("started") == 2
    assert outcomes(Path("out")) == unbroken


def test_another_hosts_lock_holds_until_it_goes_stale():
    folder = Path("out", configure("toy", "random", steps=100).name)
    folder.mkdir(parents=True)
    lock = folder / "claim.another-host.1.0"
    lock.touch()
    with start(
        *["run", "--profile", "toy", "--teacher", "random", "--steps", "100", "--out", "out"]
    ) as run:
        wait_until((folder / store.RUN).exists)
        time.sleep(3)
        assert (run.poll(), logs()) == (None, "")
        assert not locks.Lock(folder).acquire()
        os.utime(lock, (0, time.time() - locks.EXPIRY_SECONDS - 1))
        assert run.wait(60) == 0
    assert not list(folder.glob("claim.*"))


def test_a_process_that_was_taken_for_dead_writes_no_more(tmp_path, monkeypatch):
    ours = locks.Lock(tmp_path)
    assert ours.acquire()
    writer = store.RunWriter(tmp_path, guard=ours.renew)
    os.utime(ours.path, (0, 0))
    assert not locks.Lock(tmp_path).acquire()  # On its own host, its lock shows that it lives.
    monkeypatch.setattr("socket.gethostname", lambda: "another-host")
    assert locks.Lock(tmp_path).acquire()
    writer.add_row(store.EPISODES, {"step": 1})
    with pytest.raises(locks.LockLost):
        writer.flush()
    assert not (tmp_path / store.EPISODES).exists()


def assert_nothing_is_lost(root):
    folders = store.run_folders(root)
    assert "finished" not in states(root)
    assert any((folder / store.CHECKPOINT).exists() for folder in folders)
    for table in root.glob(f"*/{store.EPISODES}"):
        assert table.read_bytes()[-1:] in (b"\n", b"")


def test_a_write_that_fails_halfway_loses_nothing(command, unbroken):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))  # noqa: E731
    sweep = start(*f"{SLOW} --checkpoint-every 0.01 --out out".split(), preexec_fn=limit)
    assert "File too large" in sweep.communicate(timeout=120)[0]
    assert_nothing_is_lost(Path("out"))
    assert command(f"{SLOW} --out out")[0] == 0
    assert logs().count("resumed at") == 2
    assert outcomes(Path("out")) == unbroken


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_full_disk_loses_nothing(command, unbroken, small_disk):
    status, _, errors = command(f"{SLOW} --checkpoint-every 0.01 --out {small_disk}")
    assert status == 1
    assert "No space left" in errors
    assert_nothing_is_lost(small_disk)
    shutil.copytree(small_disk, "out")
    assert command(f"{SLOW} --out out")[0] == 0
    assert outcomes(Path("out")) == unbroken


def test_a_damaged_checkpoint_starts_the_run_again(command, unbroken):
    with start(*SLOW.split(), "--out", "out") as sweep:
        wait_until(has_episodes)
        sweep.terminate()
    first, second = store.run_folders(Path("out"))
    os.truncate(first / store.CHECKPOINT, 1000)
    os.truncate(second / store.EPISODES, 1000)
    assert command(f"{SLOW} --out out")[0] == 0
    assert logs().count("starts again") == 2
    assert outcomes(Path("out")) == unbroken
    kept = first / "checkpoint.zip.damaged", second / "episodes.csv.damaged"
    assert [path.stat().st_size for path in kept] == [1000, 1000]


def test_tables_with_windows_line_ends_resume(command, unbroken):
    with start(*SLOW.split(), "--out", "out") as sweep:
        wait_until(has_episodes)
        sweep.terminate()
    for table in Path("out").glob("*/*.csv"):
        table.write_bytes(table.read_bytes().replace(b"\n", b"\r\n"))
    assert command(f"{SLOW} --out out")[0] == 0
    assert logs().count("resumed at") == 2
    assert outcomes(Path("out")) == unbroken


def test_a_long_test_is_no_hang(command):
    line = f"run --profile {PLUGINS}:slow_to_test --teacher random --hang-after 3 --out out"
    assert command(line)[0] == 0


def test_a_repeated_command_adds_what_is_new_and_leaves_the_rest(command):
    line = "sweep --profiles toy --teachers random --out out"
    command(f"{line} --steps 100 --seeds 1")
    (first,) = store.run_folders(Path("out"))
    written = {path: path.stat().st_mtime_ns for path in first.iterdir()}
    command(f"{line} --steps 100 --seeds 2")
    command(f"{line} --steps 200 --seeds 1")
    assert states(Path("out")) == ["finished"] * 3
    assert written == {path: path.stat().st_mtime_ns for path in first.iterdir()}
