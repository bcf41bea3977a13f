"""Figures of the student's losses, the teacher's logged numbers, and where the steps went."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from teachbench.analysis.captions import challenge_caption
from teachbench.analysis.colours import PALETTE, distinct
from teachbench.analysis.figures.canvas import Box, Canvas, NothingToDraw, Panels, keeping
from teachbench.analysis.figures.curves import CONTROL_LINE, line_styles
from teachbench.analysis.figures.page import fit_to_page, shown_text, top_samples
from teachbench.analysis.figures.style import LETTER, LINE, MOST_COLOURS, WIDTH, wrapped
from teachbench.analysis.results import Results
from teachbench.analysis.samples import Sample, seeds_text
from teachbench.analysis.series import OUTCOMES, Curve, logged_names, logged_values, step_shares
from teachbench.analysis.summaries import DIAGNOSTIC_PERIODS
from teachbench.errors import match_name, require
from teachbench.storage import store

_PERIODS, _COLUMNS, _MOST_PANELS = DIAGNOSTIC_PERIODS, 4, 20
_TIMES = (np.arange(_PERIODS) + 0.5) / _PERIODS


def _logged(results: Results) -> tuple[list[Sample], str]:
    samples, left_out = keeping(results, store.DIAGNOSTICS)
    return [sample for sample in samples if sample.seeds], left_out


def _key_places(titles: Sequence[str]) -> list[tuple[float, float]]:
    """Lay out a legend's titles in rows, and return the x and y of each."""
    places: list[tuple[float, float]] = []
    x, y = 0.3, 0.0
    for title in titles:
        width = 0.3 + LETTER * len(title)
        if x + width > WIDTH and places:
            x, y = 0.3, y + LINE
        places.append((x, y))
        x += width
    return places


def _draw_panel(
    canvas: Canvas, box: Box, curves: Sequence[Curve], styles: Sequence[dict[str, Any]]
) -> None:
    ends = np.concatenate([end for curve in curves for end in (curve.low, curve.high)])
    ends = ends[~np.isnan(ends)] if not np.isnan(ends).all() else np.zeros(1)
    margin = 0 if np.ptp(ends) else 0.1 * abs(ends[0]) or 1
    low, *_, high = MaxNLocator(4).tick_values(ends.min() - margin, ends.max() + margin)
    for curve, style in zip(curves, styles, strict=True):
        seen = ~np.isnan(curve.mean)
        x = box.x(curve.x[seen])
        mean, *band = box.y((np.array(curve[1:])[:, seen] - low) / (high - low))
        canvas.ax.fill_between(x, *band, color=style["color"], alpha=0.12, linewidth=0)
        canvas.ax.plot(x, mean, marker="." * (len(x) == 1), **style)
    canvas.frame(box)
    canvas.y_ticks(box, low, high)
    canvas.note(box.x(0), box.y(0) + 0.09, "start", "left")
    canvas.note(box.x(1), box.y(0) + 0.09, "end", "right")


def plot_diagnostics(
    results: Results, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Axes:
    """A panel for each number that the student and the teachers logged, with a line per teacher.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        names: Columns of `results.diagnostics`. Without it, the student's and the teachers'.
    """
    everyone, left_out = _logged(results)
    samples = top_samples(everyone, MOST_COLOURS)
    chosen = logged_names(samples, "student.", "teacher.")
    if names is not None:
        wanted = [names] if isinstance(names, str) else names
        chosen = [match_name("diagnostic", name, logged_names(samples, "")) for name in wanted]
        require(chosen, "names must name at least one diagnostic")
    if not chosen:
        raise NothingToDraw("neither the student nor a teacher logged a number")
    about = f"Mean over {seeds_text(samples)} in each twentieth of the run, with its 95% interval."
    about += shown_text(len(samples), len(everyone)) + left_out
    about += f" The first {_MOST_PANELS} of {len(chosen)} numbers." * (len(chosen) > _MOST_PANELS)
    about += " Dashed: the control." * any(sample.control for sample in samples)
    about += f" {challenge_caption(samples)}"
    chosen = chosen[:_MOST_PANELS]
    styles = [
        CONTROL_LINE if sample.control else {"color": style["color"], "lw": 1.1}
        for sample, style in zip(samples, line_styles(samples), strict=True)
    ]
    places = _key_places([sample.title for sample in samples])
    top, pitch = places[-1][1] + 0.25, (WIDTH - 0.1) / min(_COLUMNS, max(2, len(chosen)))
    canvas = Canvas(ax, top + 1.45 * -(-len(chosen) // _COLUMNS), about)
    for (x, y), sample, style in zip(places, samples, styles, strict=True):
        canvas.name(x, 0.05 + y, sample.title, style["color"])
    values = [logged_values(sample, chosen) for sample in samples]
    for index, name in enumerate(chosen):
        row, column = divmod(index, _COLUMNS)
        box = Box(0.5 + column * pitch, top + 0.3 + 1.45 * row, pitch - 0.55, 0.92)
        title = wrapped(name.replace(".", ": ", 1), pitch - 0.1)
        canvas.text(box.left, box.top - 0.03, title, 7.5, va="bottom")
        _draw_panel(canvas, box, [Curve.over_seeds(_TIMES, x[..., index]) for x in values], styles)
    return canvas.ax


@fit_to_page
def plot_step_shares(
    results: Results, ax: Axes | None = None, *, by: Literal["outcome", "tag"] = "outcome"
) -> Axes:
    """For each teacher, the share of steps that each kind of task took, from start to end.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        by: How the episode ended, or its task's `tag`, where the teacher sets that to text.
    """
    samples, left_out = _logged(results)
    kinds = OUTCOMES
    if match_name("kind of share", by, ("outcome", "tag")) == "tag":
        samples = [sample for sample in samples if logged_names([sample], "tag.")]
        if not (tags := logged_names(samples, "tag.")[:MOST_COLOURS]):
            raise NothingToDraw("no teacher tags its tasks with text")
        colours = distinct(PALETTE[1 : len(tags) + 1])
        kinds = {tag: (tag[4:], colour) for tag, colour in zip(tags, colours, strict=True)}
    shares = [step_shares(sample, [*kinds]) for sample in samples]
    used = np.nansum(shares, axis=(0, 1)) > 0
    key = [entry for entry, is_used in zip(kinds.values(), used, strict=True) if is_used]
    if not key:
        raise NothingToDraw("no episode has ended")
    places = _key_places([title for title, _ in key])
    about = f"Share of steps, mean over {seeds_text(samples)}; no interval.{left_out}"
    panels = Panels(ax, samples, height=0.95, footer=places[-1][1] + LINE, about=about)
    for box, own in zip(panels.boxes, shares, strict=True):
        seen = ~np.isnan(own[:, 0])
        edges = box.x(np.concatenate([[0], (np.flatnonzero(seen) + 1) / _PERIODS]))
        tops = box.y(np.cumsum(np.pad(own[seen][:, used], ((0, 0), (1, 0))), axis=1)).T
        for low, high, (_, colour) in zip(tops, tops[1:], key if seen.any() else (), strict=False):
            panels.ax.stairs(high, edges, baseline=low, fill=True, color=colour, linewidth=0)
        panels.frame(box)
    panels.x_axis("start", "end")
    panels.y_axis("0", "100%")
    for (x, y), (title, colour) in zip(places, key, strict=True):
        panels.name(x + 0.2, panels.height - places[-1][1] - LINE + y, title, colour)
    return panels.ax
