"""The monitor of a folder whose runs other processes carry out, perhaps on other hosts."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from teachbench.analysis.runs import StoredRun, read_runs
from teachbench.benchmarks.sweeps import slurm_queue
from teachbench.monitor.displays import display_for
from teachbench.monitor.progress import Progress
from teachbench.monitor.scoreboard import Scoreboard
from teachbench.monitor.sweeps import CPU_SHARE
from teachbench.storage import store

_POLL_SECONDS = 1
_QUEUE_SECONDS = 60
"""Slurm's controller is shared, and should be asked seldom."""


class FolderWatch:
    """Keeps `progress` and `board` up to date with a results folder."""

    def __init__(self, root: Path) -> None:
        self.root, self.progress = root.resolve(), Progress()
        self._runs: list[StoredRun] = []
        self._unfinished: dict[Path, int | None] = {}
        """The time at which each folder had last changed, when its state was read."""
        self._queue_due = 0.0
        self._add(read_runs(self.root))
        self.poll()

    def _add(self, runs: list[StoredRun]) -> None:
        for run in runs:
            if run.finished or run.state == "damaged":
                self.progress.add(run.folder)
                state: store.State = "finished" if run.finished else "failed"
                self.progress.update(run.folder, state, reason=run.reason)
            else:
                # Steps stand for the cost, since a better estimate would import the user's code.
                share = 0 if run.state == "waiting" else store.share_done(run.folder)
                self.progress.add(run.folder, run.settings["budget"], share)
                self._unfinished[run.folder] = None
        self._runs += runs
        self._names = {run.name for run in self._runs}
        self.board = Scoreboard(self._runs)

    def poll(self) -> None:
        new = [self.root / name for name in {*os.listdir(self.root)} - self._names]  # noqa: PTH208
        if runs := [StoredRun.read(each) for each in sorted(new) if (each / store.RUN).is_file()]:
            self._add(runs)
        for folder in [*self._unfinished]:
            with suppress(FileNotFoundError):
                self._look_at(folder)
        if time.monotonic() >= self._queue_due:
            self._queue_due = time.monotonic() + _QUEUE_SECONDS
            idle = self._unfinished.keys() - self.progress.running.keys()
            for folder, reason in slurm_queue.lost_jobs(idle).items():
                self.progress.update(folder, "failed", reason=reason)

    def _look_at(self, folder: Path) -> None:
        # A run starts by adding a file, so one call shows that a waiting run still waits.
        changed = folder.stat().st_mtime_ns
        if changed == self._unfinished[folder] and folder not in self.progress.running:
            return
        self._unfinished[folder] = changed
        state, reason = store.run_state(folder)
        share = store.share_done(folder) if state == "running" else 0
        self.progress.update(folder, state, share, reason)
        if state == "finished":
            del self._unfinished[folder]


def watch_folder(root: Path) -> None:
    """Show a folder's runs on stdout, until each has finished or failed."""
    watch, display, due = FolderWatch(root), display_for(sys.stdout), 0.0
    try:
        while True:
            began = time.thread_time()
            watch.poll()
            if watch.progress.is_over:
                return
            if time.monotonic() >= due:
                due = time.monotonic() + display.period
                display.show(watch.progress, watch.board)
            time.sleep(max(_POLL_SECONDS, (time.thread_time() - began) / CPU_SHARE))
    finally:
        display.close(watch.progress, watch.board, keep=True)
