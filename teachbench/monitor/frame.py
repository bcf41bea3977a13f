"""One picture of the live table, fitted to a width and a height."""

from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from teachbench.errors import printable
from teachbench.monitor.progress import Progress

if TYPE_CHECKING:
    from teachbench.monitor.scoreboard import Row, Scoreboard

_MOST_FAILURES = 3
_GAP = 2
_LEAST_RUNNING, _LEAST_NAME = 16, 20
"""Where these widths do not both fit, the column of running runs is left out."""


def _text(words: str, style: str = "") -> Text:
    """Make one line in which neither markup nor an escape sequence has any effect."""
    return Text(printable(words), style, no_wrap=True, overflow="ellipsis")


def _shortened(name: str, width: int) -> str:
    """Cut out the middle, since variants of a teacher differ at the end."""
    if cell_len(name) <= width:
        return name
    head = max(0, width - 1) // 2
    return f"{set_cell_size(name, head)}…{set_cell_size(name[::-1], width - 1 - head)[::-1]}"


def _table(header: list[str], rows: list[Row], shown: list[Row], width: int) -> Table:
    """Lay out the `shown` rows. Only names and the running runs are cut, and never a number."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    room = width - sum(widths[1:-1]) - _GAP * (len(widths) - 1)
    has_running = room - _LEAST_RUNNING >= min(widths[0], _LEAST_NAME)
    widths[0] = max(1, min(widths[0], room - _LEAST_RUNNING if has_running else room + _GAP))
    columns = [
        Column(width=widths[0]),
        Column(width=widths[1], justify="right"),
        Column(width=widths[2], justify="right"),
        Column(width=widths[3]),
        Column(width=widths[4], justify="right", style="red"),
    ]
    if has_running:
        columns.append(Column(width=min(widths[5], room - widths[0]), style="cyan"))
    table = Table.grid(*columns, padding=(0, _GAP, 0, 0))
    table.add_row(*map(_text, header[: len(columns)]), style="bold default")
    for row in shown:
        table.add_row(*map(_text, [_shortened(row.name, widths[0]), *row[1 : len(columns)]]))
    return table


def _scores(board: Scoreboard, progress: Progress, width: int, height: int) -> list[Table | Text]:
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


def frame(progress: Progress, board: Scoreboard | None, width: int, height: int) -> Text | Group:
    """Draw the table, the latest failures and the status."""
    status = _text(progress.status(), "bold")
    if board is None:
        return status
    # Once every run has ended, the command itself lists the failures in full.
    count = 0 if progress.is_over else min(_MOST_FAILURES, height // 6)
    lines = board.failures(progress)
    failures = [_text(line, "red") for line in lines[max(0, len(lines) - count) :]]
    return Group(*_scores(board, progress, width, height - 1 - len(failures)), *failures, status)
