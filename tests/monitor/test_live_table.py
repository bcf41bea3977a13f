"""The live table on made-up results, and then on a pseudo-terminal with real runs."""

import io
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from benchmarks.support import COMMAND, PLUGINS
from rich.cells import cell_len
from rich.console import Console

import teachbench as tb
from teachbench.analysis.runs import StoredRun
from teachbench.benchmarks.sweeps.local import prepare
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.monitor import displays, folders, scoreboard, sweeps
from teachbench.monitor.frame import frame
from teachbench.monitor.progress import Progress
from teachbench.monitor.sweeps import watch_sweep
from teachbench.storage import store
from teachbench.storage.locks import locked

CUBES = {"profile.cubes_per_dim": [3, 4]}


def laid_out(**options):
    usual = {"profiles": "toy", "teachers": ["random", "riac"], "seeds": 3, "out": "out"}
    plan = make_plan(Sweep(**usual | options))
    prepare(plan)
    return plan


def finish(plan, config, score, monitor=None):
    point = {"steps": 1, "trained_steps": 1, "score": score, "mean_return": -score}
    result = point | {"training_engine_score": 0, "curve": [point] * config.evaluations}
    store.write_json(plan.folder(config) / store.RESULT, result, durable=False)
    if monitor:
        monitor.update(plan.folder(config), "finished", 0, "")


def drawn(monitor, width=100, height=30):
    console = Console(file=io.StringIO(), width=width)
    console.print(frame(monitor.progress, monitor.board, width, height))
    return console.file.getvalue().splitlines()


def words(lines):
    return [" ".join(line.split()) for line in lines]


def test_scores_are_those_of_the_overall_table_at_every_moment():
    plan = laid_out(grid=CUBES)
    finish(plan, plan.runs[0], 7)  # By an earlier command.
    with watch_sweep(plan) as monitor:
        for n, config in enumerate(plan.runs[1:-1], 2):
            finish(plan, config, 40 + n * 5 % 7 + 20 * (config.teacher == "riac"), monitor)
            with pytest.warns(UserWarning, match="waiting"):
                table = tb.load("out").overall()
            rows = monitor.board.rows(monitor.progress)
            assert [(row.name, row.score, row.interval) for row in rows] == [
                (x.label, f"{x.mean:.1f}", f"[{x.mean_low:.1f}, {x.mean_high:.1f}]" * (x.seeds > 1))
                for x in table.itertuples()
            ]
            assert ("Scores so far are on 1 of 2 challenges." in drawn(monitor)) == (n < 4)
    assert [(row.name, row.seeds) for row in rows] == [("riac", "2/3"), ("random", "3/3")]


def test_reports_of_steps_read_no_file_compute_nothing_and_are_not_each_drawn(monkeypatch):
    plan, calls = laid_out(), []

    def spy(owner, name):
        usual = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or usual(*given))

    with watch_sweep(plan) as monitor:
        monkeypatch.setattr(sweeps, "time", SimpleNamespace(monotonic=int, thread_time=int))
        for place in (StoredRun, "read"), (scoreboard, "measured"), (monitor.display, "show"):
            spy(*place)
        finish(plan, plan.runs[0], 5, monitor)
        for share in range(100):
            monitor.update(plan.folder(plan.runs[1]), "running", share / 100, "")
        assert "99% of seed 0" in "".join(drawn(monitor))
        assert calls == ["show", "read", "measured"]


@pytest.mark.parametrize(("width", "height"), [(80, 12), (140, 23), (50, 8)])
def test_many_teachers_fit_with_the_best_and_the_running_one(width, height):
    variants = {f"{'長い name ' * 9}{n}": {"capacity": 50 + n} for n in range(30)}
    plan = laid_out(teachers=["riac"], variants=variants, seeds=2)
    with watch_sweep(plan) as monitor:
        for config in plan.runs[:31]:
            finish(plan, config, config.teacher_settings["capacity"] % 100, monitor)
        worst = next(run for run in plan.runs[31:] if run.teacher_settings["capacity"] == 50)
        monitor.update(plan.folder(worst), "running", 0.5, "")
        monitor.update(plan.folder(plan.runs[-1]), "failed", 0, "why " * 50)
        lines = drawn(monitor, width, height)
    assert len(lines) == height and max(map(cell_len, lines)) <= width
    assert "name 29 1/2 79.0" in words(lines)[1] and "name 0 1/2 50.0" in words(lines)[-4]
    assert ("50% of seed 1" in lines[-4]) == (width >= 80)
    assert lines[-3] == f"and {31 - (height - 4)} more teachers"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_markup_and_escapes_stay_text(monkeypatch, is_terminal):
    plan = laid_out(teachers=None, variants={"[red]x[/] :smile:": {"teacher": "riac"}})
    monkeypatch.setattr(sys, "stderr", file := io.StringIO())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    file.isatty = lambda: is_terminal
    with watch_sweep(plan) as monitor:
        finish(plan, plan.runs[0], 5, monitor)
        monitor.update(plan.folder(plan.runs[1]), "failed", 0, "[/b]\x1b]0;title\x07\nnext")
        monitor.update(plan.folder(plan.runs[2]), "running", 0, "")
    assert "failed: [red]x[/] :smile:: [/b] ]0;title  next" in file.getvalue()
    assert ("\x1b" in file.getvalue()) == is_terminal


def test_plain_lines_say_only_what_has_changed(capsys):
    plan = laid_out(seeds=2)
    with watch_sweep(plan) as monitor:
        for config, score in zip(plan.runs[:3], (10, 30, 11), strict=True):
            finish(plan, config, score, monitor)
            for _ in range(2):
                monitor.display.show(monitor.progress, monitor.board)
    assert [line.partition(";")[0] for line in capsys.readouterr().err.splitlines()] == [
        *("random: 1/2 seeds, score 10.0", "1/4 runs finished"),
        *("riac: 1/2 seeds, score 30.0", "2/4 runs finished"),
        *("random: 2/2 seeds, score 10.5 [4.1, 16.9]", "3/4 runs finished"),
    ]


def test_a_sweep_outlives_its_terminal(command, monkeypatch):
    def gone(*_):
        raise OSError("Input/output error")

    monkeypatch.setattr(displays.Lines, "show", gone)
    assert command("run --profile toy --teacher random --steps 100 --out out")[0] == 0


def test_a_notebook_has_one_output_that_is_rewritten(monkeypatch):
    pytest.importorskip("IPython")
    shown = []
    handle = SimpleNamespace(update=lambda data, raw: shown.append(data["text/plain"]))
    kernel = type("ZMQInteractiveShell", (), {})  # Jupyter is known by this name.
    monkeypatch.setattr("builtins.get_ipython", kernel, raising=False)
    monkeypatch.setattr("IPython.display.display", lambda *_, **__: handle)
    tb.sweep("toy", teachers=["random", "riac"], seeds=1, steps=100, out="out")
    assert "random 0/1 0% of seed 0" in words(shown[0].splitlines())
    assert shown[-1] == "2/2 runs finished"


def test_a_study_has_a_row_for_each_trial_in_its_own_metric():
    trials = {
        f"{n}: n_envs": laid_out(teachers="riac", settings={"student.n_envs": n}) for n in (1, 2)
    }
    for n, plan in enumerate(trials.values(), 1):
        finish(plan, plan.runs[0], n)
    with watch_sweep(plan, trials, metric="mean_return") as monitor:
        assert words(drawn(monitor))[:3] == [
            "trial seeds mean_return 95% interval failed running",
            "1: n_envs 1/3 -1.00 2",
            "2: n_envs 1/3 -2.00",
        ]


def test_the_time_left_counts_neither_earlier_work_nor_failed_runs():
    now = [0]
    progress = Progress(later=100, clock=lambda: now[0])
    for name, share in {"resumed": 0.5, "failed": 0, "waiting": 0}.items():
        progress.add(name, 100, share)
    progress.update("resumed", "running", 0)  # Before it has read its checkpoint.
    progress.update("failed", "failed")
    now[0] = 10
    assert progress.seconds_left() is None
    progress.update("resumed", "running", 0.7)
    assert progress.seconds_left() == pytest.approx((30 + 100 + 100) / 2)


def test_the_time_left_is_at_least_that_of_the_longest_run():
    progress = Progress(clock=iter([0, 10]).__next__)
    for name, cost in {"short": 20, "long": 1000}.items():
        progress.add(name, cost)
        progress.update(name, "running", 10 / cost)
    assert progress.seconds_left() == pytest.approx(990)


def test_status_follows_a_folder_until_every_run_has_ended(command, monkeypatch):
    plan = laid_out(teachers="random", seeds=2)

    def elsewhere():
        with locked(plan.folder(plan.runs[0])):
            yield
        finish(plan, plan.runs[0], 10)
        later = laid_out(teachers="riac", seeds=1)
        yield
        finish(later, later.runs[0], 30)
        store.write_json(plan.folder(plan.runs[1]) / store.FAILURE, {"reason": "it broke"})
        yield

    steps = elsewhere()
    monkeypatch.setattr(folders.time, "sleep", lambda _: next(steps))
    monkeypatch.setattr(displays.Lines, "period", 0)
    status, output, _ = command("status out --watch")
    assert status == 1
    for line in ("0/2 runs finished, 1 running", "1/3 runs", "riac: 1/1 seeds, score 30.0"):
        assert line in output
    assert output.endswith("it broke\n3 runs: 2 finished, 1 failed\n")


def test_a_terminal_shows_a_failure_and_keeps_the_table_after_ctrl_c():
    line = f"sweep --profiles toy --teachers {PLUGINS}:Faulty {PLUGINS}:Bandit --seeds 1 --out out"
    ours, theirs = pty.openpty()
    sweep = subprocess.Popen(
        [*COMMAND, *line.split(), "--steps", "60k", "--set", "teacher.pause=0.1"],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "200", "LINES": "24"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    output, is_stopped = b"", False
    with sweep, os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
        while chunk := screen.read(4096):
            output += chunk
            if b"ZeroDivisionError" in output and not is_stopped:
                sweep.send_signal(signal.SIGINT)
                is_stopped = True
    assert sweep.returncode == 130 and b"saving and stopping" in output
    after_erasing = output.decode().rpartition("\x1b[2K")[2]
    last = words(re.sub(r"\x1b\[[\d;?]*\w", "", after_erasing).strip().splitlines())
    assert last[0] == "teacher seeds score 95% interval failed running"
    assert last[1].endswith("Faulty 0/1 1") and "ZeroDivisionError" in last[3]
    assert last[-1].startswith("teachbench: stopped")
    assert list(Path("out").glob(f"*Bandit*/{store.LOG}"))
