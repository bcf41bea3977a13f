"""The places where progress is shown: a terminal, a notebook, or a file that takes plain lines."""

import sys
from typing import TYPE_CHECKING, Protocol, TextIO

from rich.console import Console
from rich.live import Live

from teachbench.errors import printable
from teachbench.monitor.frame import frame
from teachbench.monitor.progress import Progress

if TYPE_CHECKING:
    from teachbench.monitor.scoreboard import Scoreboard

_NOTEBOOK_SIZE = 110, 40


class Display(Protocol):
    period: float
    """The least seconds between two pictures."""

    def show(self, progress: Progress, board: Scoreboard | None) -> None: ...

    def close(self, progress: Progress, board: Scoreboard | None, keep: bool) -> None:
        """End the display. Unless told to `keep` the table, a terminal erases it."""


class Terminal:
    period = 1.0

    def __init__(self, console: Console) -> None:
        self.console = console
        self.live = Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def show(self, progress: Progress, board: Scoreboard | None) -> None:
        if not self.live.is_started:
            self.live.start()
            self.console.show_cursor()  # Or Ctrl-Z and SIGKILL would leave the shell without one.
        width, height = self.console.size
        # The spare line keeps the top from scrolling out of reach when the display ends.
        self.live.update(frame(progress, board, width, height - 1), refresh=True)

    def close(self, progress: Progress, board: Scoreboard | None, keep: bool) -> None:
        self.live.stop()
        if keep and board:
            self.console.print(frame(progress, board, self.console.width, sys.maxsize))


class Notebook:
    """Rewrites one output of the cell. Rich's own live display would need ipywidgets."""

    period = 1.0

    def __init__(self) -> None:
        from IPython.display import display

        self.output = display({"text/plain": ""}, raw=True, display_id=True)
        self.console = Console(width=_NOTEBOOK_SIZE[0], force_jupyter=False, color_system=None)

    def show(self, progress: Progress, board: Scoreboard | None) -> None:
        with self.console.capture() as captured:
            self.console.print(frame(progress, board, *_NOTEBOOK_SIZE))
        self.output.update({"text/plain": captured.get().rstrip()}, raw=True)

    def close(self, progress: Progress, board: Scoreboard | None, keep: bool) -> None:
        self.show(progress, board if keep else None)


class Lines:
    """Prints only what has changed, so that the log of a long sweep stays short."""

    period = 30.0

    def __init__(self, file: TextIO) -> None:
        self.file, self.summary = file, ""
        self.printed: set[str] = set()

    def show(self, progress: Progress, board: Scoreboard | None) -> None:
        lines = (
            [
                f"{row.name}: {row.seeds} seeds, {board.metric} {row.score} {row.interval}".rstrip()
                for row in board.rows(progress)
                if row.score
            ]
            if board
            else []
        )
        if board and not progress.is_over:  # At the end, the command lists them in full.
            lines += board.failures(progress)
        for line in lines:
            if line not in self.printed:
                print(printable(line), file=self.file)
        self.printed = set(lines)
        if progress.summary() != self.summary:
            self.summary = progress.summary()
            print(progress.status(), file=self.file)
        self.file.flush()

    def close(self, progress: Progress, board: Scoreboard | None, keep: bool) -> None:
        self.show(progress, board if keep else None)


def display_for(file: TextIO) -> Display:
    console = Console(file=file)
    if console.is_jupyter:
        return Notebook()
    # Rich alone would take a log for a terminal under FORCE_COLOR.
    return Terminal(console) if file.isatty() and console.is_interactive else Lines(file)
