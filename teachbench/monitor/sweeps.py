"""The monitor of a sweep that this process carries out."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from teachbench.benchmarks.sweeps.costs import cpu_seconds
from teachbench.benchmarks.sweeps.local import across_seeds
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.stages import folders_of
from teachbench.monitor.displays import Display, display_for
from teachbench.monitor.progress import Progress
from teachbench.storage import store

if TYPE_CHECKING:
    from teachbench.monitor.scoreboard import Scoreboard

CPU_SHARE = 0.005
"""The most of one core that drawing may take. A large table is drawn less often."""


class Monitor:
    """Takes every report of a run, and draws when a picture is due."""

    def __init__(self, progress: Progress, board: Scoreboard | None, display: Display) -> None:
        self.progress, self.board, self.display = progress, board, display
        self.due = 0.0

    def update(self, folder: Path, state: store.State, share: float, reason: str) -> None:
        self.progress.update(folder, state, share, reason)
        # Not when a run ends, since the next is about to take its place.
        if state == "running" and time.monotonic() >= self.due:
            self._draw()

    def stopping(self) -> None:
        self.progress.is_stopping = True
        self._draw()

    def _draw(self) -> None:
        began = time.thread_time()
        with suppress(OSError):  # The sweep goes on if its terminal has gone.
            self.display.show(self.progress, self.board)
        cost = time.thread_time() - began
        self.due = time.monotonic() + max(self.display.period, cost / CPU_SHARE)


def _progress(plan: Plan, folders: list[Path], later: float) -> Progress:
    """`later` is the work that follows the plan, as a multiple of it."""
    costs = across_seeds(cpu_seconds, plan.runs)
    progress = Progress(later * sum(costs))
    for folder, cost in zip(folders, costs, strict=True):
        if (folder / store.RESULT).is_file():
            progress.add(folder)
            progress.update(folder, "finished")
        else:
            is_saved = (folder / store.CHECKPOINT).is_file()
            progress.add(folder, cost, store.share_done(folder) if is_saved else 0)
    return progress


def _scoreboard(folders: list[Path], metric: str, trials: Mapping[Path, str]) -> Scoreboard:
    # A single run has no table, and so need not load pandas and SciPy.
    from teachbench.analysis.runs import StoredRun
    from teachbench.monitor.scoreboard import Scoreboard

    return Scoreboard(map(StoredRun.read, folders), metric, trials)


@contextmanager
def watch_sweep(
    plan: Plan, trials: Mapping[str, Plan] | None = None, later: float = 0, metric: str = "score"
) -> Iterator[Monitor]:
    """Show a plan's runs on stderr. The table stays if they are stopped, or a sweep's run fails.

    Args:
        plan: All the runs, with those that are finished already.
        trials: In a study, each trial so far by its name. The plan is that of the latest batch.
        later: How many more such plans will follow.
        metric: What is shown as the score.
    """
    folders = [*map(plan.folder, plan.runs)]
    names = {folder: name for name, own in (trials or {}).items() for folder in folders_of(own)}
    if folders[0] not in names:  # It is no study, or it is the study's classroom.
        names, later = {}, 0
    progress = _progress(plan, folders, later)
    for folder in sorted(names.keys() - folders):
        state, reason = store.run_state(folder)
        progress.add(folder)
        progress.update(folder, "finished" if state == "finished" else "failed", reason=reason)
    shown = [*names] or folders
    board = _scoreboard(shown, metric, names) if len(shown) > 1 else None
    monitor = Monitor(progress, board, display_for(sys.stderr))
    try:
        yield monitor
    finally:
        progress.running.clear()
        progress.is_stopping = False
        keep = not progress.is_over or bool(progress.failed and not names)
        with suppress(OSError):
            monitor.display.close(progress, board, keep)
