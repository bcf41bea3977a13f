"""One picture of the live table, fitted to a width and a height."""

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from teachbench.errors import printable
from teachbench.monitor.progress import Progress

if TYPE_CHECKING:
    from teachbench.monitor.scoreboard import Row, Scoreboard

_MOST_FAILURES = 3
_GAP = 2
_LEAST_RUNNING, _LEAST_NAME = 16, 12
"""The widths below which these columns are not cut for each other."""


def _text(words: str, style: str = "") -> Text:
    """Make one line in which neither markup nor an escape sequence has any effect."""
    return Text(printable(words), style, no_wrap=True, overflow="ellipsis")


def _table(header: list[str], rows: list["Row"], shown: list["Row"], width: int) -> Table:
    """Lay out the `shown` rows. Only names and the running runs are cut, and never a number."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    room = width - sum(widths[1:-1]) - _GAP * (len(widths) - 1)
    widths[0] = min(widths[0], max(room - _LEAST_RUNNING, _LEAST_NAME))
    widths[-1] = min(widths[-1], room - widths[0])
    columns = [
        Column(width=widths[0]),
        Column(width=widths[1], justify="right"),
        Column(width=widths[2], justify="right"),
        Column(width=widths[3]),
        Column(width=widths[4], justify="right", style="red"),
        Column(width=widths[5], style="cyan"),
    ][: None if widths[-1] >= len(header[-1]) else -1]
    table = Table.grid(*columns, padding=(0, _GAP, 0, 0))
    table.add_row(*map(_text, header[: len(columns)]), style="bold default")
    for row in shown:
        table.add_row(*map(_text, row[: len(columns)]))
    return table


def _scores(board: "Scoreboard", progress: Progress, width: int, height: int) -> list[Table | Text]:
    """Return the table and its notes. If lines are short, it has the best and those running."""
    shown = rows = board.rows(progress)
    notes = [board.note] if board.note else []
    if len(rows) > (room := height - 1 - len(notes)):
        by_need = sorted(range(len(rows)), key=lambda n: n > 0 and not rows[n].running)
        shown = [rows[n] for n in sorted(by_need[: max(0, room - 1)])]
        notes.insert(0, f"and {len(rows) - len(shown):,} more {board.subject}s")
    if not shown:
        return []
    header = [board.subject, "seeds", board.metric, "95% interval", "failed", "running"]
    return [_table(header, rows, shown, width), *(_text(note, "dim") for note in notes)]


def frame(
    progress: Progress, board: "Scoreboard | None", width: int, height: int, is_last: bool = False
) -> RenderableType:
    """Draw the table, the latest failures and the status. The last frame lists no failure."""
    status = _text(progress.summary() if is_last else progress.status(), "bold")
    if board is None:
        return status
    count = 0 if is_last else min(_MOST_FAILURES, height // 6)
    failures = [
        _text(f"failed: {board.title(folder)}: {reason}", "red")
        for folder, reason in ([*progress.failed.items()][-count:] if count else [])
    ]
    return Group(*_scores(board, progress, width, height - 1 - len(failures)), *failures, status)
