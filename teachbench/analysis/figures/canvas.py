"""Many small panels in one axes.

A grid of real axes would be no single axes to take and return, and draws ten times as slowly.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from teachbench.analysis.captions import challenge_caption
from teachbench.analysis.figures.style import (
    FAINT,
    HEAT,
    INK,
    PAGE_WIDTH,
    RULE,
    WIDTH,
    height_of,
    wrapped,
)
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.samples import Sample
from teachbench.errors import InputError, require
from teachbench.settings import convert

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
End = str | float
"""What is written at one end of a panel's axis."""


class NothingToDraw(InputError):
    """The results are sound, but lack what this figure shows."""


class FittedFigure(Figure):
    """A figure outside pyplot, which takes the size that its drawing asks for."""


def checked_width(width: float | None) -> float:
    inches = PAGE_WIDTH if width is None else convert(width, float, "width")
    require(2.5 <= inches <= 20, f"width must be from 2.5 to 20 inches, not {inches:g}")
    return inches


def sized_axes(ax: Axes | None, height: float, *, bare: bool, width: float = PAGE_WIDTH) -> Axes:
    """Return the caller's axes unchanged, or ours at this size. Bare ones fill their figure."""
    # Publishers refuse Matplotlib's Type 3 fonts. It reads these on saving, and has no such
    # setting for one figure.
    rcParams.update({"pdf.fonttype": 42, "ps.fonttype": 42})
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure().add_subplot()
    else:
        require(isinstance(ax, Axes), f"ax must be Matplotlib axes, not a {type(ax).__name__}")
        if not isinstance(ax.figure, FittedFigure):
            return ax
    assert isinstance(ax.figure, Figure)
    ax.figure.set_size_inches(width, height)
    ax.figure.set_layout_engine("none" if bare else "constrained")
    if bare:
        ax.set_position((0, 0, 1, 1))
    return ax


def add_legend(ax: Axes, lines: Sequence[Any], titles: Sequence[str], **place: Any) -> None:
    # Matplotlib would leave out a label that starts with an underscore.
    stand_ins = ["?"] * len(lines)
    legend = ax.legend(lines, stand_ins, frameon=False, fontsize=8, labelcolor=INK, **place)
    for text, title in zip(legend.get_texts(), titles, strict=True):
        text.set(text=title, **AS_TEXT)


def add_caption(ax: Axes, text: str) -> None:
    """Add a caption under the x label, or at the foot of a figure that has only these axes."""
    figure = ax.figure
    is_alone = (
        isinstance(figure, Figure) and figure.get_constrained_layout() and figure.axes == [ax]
    )
    text = wrapped(
        " ".join(text.split()), 1.1 * (figure if is_alone else ax).bbox.width / figure.dpi
    )
    look: dict[str, Any] = {"size": 7, "color": FAINT, "ha": "center", **AS_TEXT}
    if is_alone and not figure.get_supxlabel():
        figure.supxlabel(text, **look)
    else:
        ax.annotate(text, (0.5, 0), (0, -4), ax.xaxis.label, "offset points", va="top", **look)


def plain_frame(ax: Axes, grid: Literal["x", "y"]) -> None:
    ax.grid(axis=grid, color=RULE, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(FAINT)
    ax.tick_params(colors=FAINT, labelsize=8, left=False)


def one_challenge(results: Results, metric: str = "score") -> list[Sample]:
    """The samples to draw. One with no finished seed keeps its place, and its title says so."""
    challenges = samples_of(results, metric)
    require(
        len(challenges) == 1,
        f"this figure shows one challenge, and there are {len(challenges)}: choose with "
        "results.filter(challenge=...) from results.challenges",
    )
    (samples,) = challenges.values()
    if not any(sample.seeds for sample in samples):
        raise NothingToDraw("no seed has finished")
    return list(samples)


def keeping(results: Results, table: str) -> tuple[list[Sample], str]:
    """Return the samples of the runs that keep this table, and a caption's words on the others."""
    runs = [run for sample in one_challenge(results) for run in sample.runs]
    kept, what = [run for run in runs if not run.lacks(table)], Path(table).stem
    if not any(run.finished for run in kept):
        raise NothingToDraw(f"these runs were stored without their {what}")
    if len(kept) == len(runs):
        return one_challenge(results), ""
    words = f" Left out: {len(runs) - len(kept)} of {len(runs)} runs, stored without their {what}."
    return one_challenge(results.filter(run=[run.name for run in kept])), words


def _tick_text(end: End) -> str:
    return end if isinstance(end, str) else f"{end:.3g}"


class Box(NamedTuple):
    """A rectangle, in inches from the top left."""

    left: float
    top: float
    width: float
    height: float

    def x(self, share: Any) -> Any:
        return self.left + self.width * share

    def y(self, share: Any) -> Any:
        """Return the y of a fraction of the height, counted from the bottom."""
        return self.top + self.height * (1 - share)


class Canvas:
    """Axes as a sheet of paper, with text that shrinks if the caller's axes are small."""

    def __init__(self, ax: Axes | None, height: float, about: str = "") -> None:
        """`about` is a caption, which goes below `height`."""
        self.height, about = height, wrapped(about, 1.1 * WIDTH)
        height += (height_of(about) + 0.06) * bool(about)
        self.ax = sized_axes(ax, height * PAGE_WIDTH / WIDTH, bare=True)
        self.ax.set(xlim=(0, WIDTH), ylim=(height, 0), aspect="equal", autoscale_on=False)
        self.ax.set_axis_off()
        inches = np.array(self.ax.bbox.size) / self.ax.figure.dpi
        self.scale = float(min(inches[0] / WIDTH, inches[1] / height))
        if about:
            self.note(WIDTH / 2, self.height + 0.03, about, va="top")

    def text(self, x: float, y: float, text: str, size: float = 8, **style: Any) -> Any:
        style = {"color": INK, "va": "center"} | style
        return self.ax.text(x, y, text, size=size * self.scale, **AS_TEXT, **style)

    def note(self, x: float, y: float, text: str, ha: str = "center", **style: Any) -> Any:
        return self.text(x, y, text, 7, color=FAINT, ha=ha, **style)

    def rectangle(self, box: Box, **style: Any) -> None:
        self.ax.add_artist(Rectangle(box[:2], *box[2:], **style))

    def name(self, x: float, y: float, text: str, colour: str) -> None:
        """A teacher's name beside its colour. `y` is the top of the first line."""
        self.rectangle(Box(x, y + 0.015, 0.09, 0.09), color=colour, linewidth=0)
        self.text(x + 0.13, y, text, va="top")

    def frame(self, box: Box) -> None:
        self.rectangle(box, fill=False, edgecolor=RULE, linewidth=0.6, zorder=1)

    def image(self, box: Box, values: np.ndarray, norm: Normalize | None = None) -> AxesImage:
        """Draw a heat map, with row 0 at the bottom."""
        extent = box.x(0), box.x(1), box.y(0), box.y(1)
        style: dict[str, Any] = {"interpolation": "none", "origin": "lower", "aspect": "equal"}
        return self.ax.imshow(values, HEAT, norm, extent=extent, **style)

    def y_ticks(self, box: Box, low: End, high: End, name: str = "") -> None:
        x = box.left - 0.04
        self.note(x, box.y(0), _tick_text(low), "right", va="bottom")
        self.note(x, box.y(1), _tick_text(high), "right", va="top")
        if name:
            self.note(x - 0.14, box.y(0.5), name, "right", rotation=90)

    def key(self, meaning: str, norm: Normalize, ticks: Mapping[float, str]) -> None:
        """Draw a colour bar along the bottom edge."""
        bar = Box(WIDTH - 2.4, self.height - 0.3, 2.1, 0.09)
        self.image(bar, np.linspace(0, 1, 64)[None], Normalize(0, 1))
        self.note(bar.left - 0.1, bar.y(0.5), meaning, "right")
        for value, text in ticks.items():
            self.note(bar.x(float(norm(value))), bar.y(0) + 0.1, text)


class Panels(Canvas):
    """A titled panel for each sample, in rows. Panels are square unless given a height."""

    def __init__(
        self,
        ax: Axes | None,
        samples: Sequence[Sample],
        *,
        height: float | None = None,
        columns: int | None = None,
        margin: float = 0.5,
        footer: float = 0.4,
        titles: Sequence[str] | None = None,
        about: str = "",
        context: str | None = None,
    ) -> None:
        """`context` ends the caption. Without it, the samples are described as one challenge."""
        about = f"{about} {context or challenge_caption(samples)}"
        count, gap = len(samples), 0.16
        if not columns and count < 3:
            columns = count if height else 2
        columns = columns or (
            3 if count in (3, 5, 6, 9) else 4 if count <= 16 else 5 + (count > 25)
        )
        width = (WIDTH - margin) / columns - gap
        height = height or width
        titles = titles or [sample.title for sample in samples]
        titles = [wrapped(title, width - 0.1) for title in titles]
        self.boxes, top = [], 0.05
        for start in range(0, count, columns):
            row = titles[start : start + columns]
            top += height_of(*row) + 0.03
            self.boxes += [
                Box(margin + column * (width + gap), top, width, height)
                for column in range(len(row))
            ]
            top += height + 0.22
        super().__init__(ax, top + footer, about)
        for box, title, sample in zip(self.boxes, titles, samples, strict=True):
            self.name(box.left, box.top - height_of(title) - 0.03, title, sample.colour)
        self.leftmost, self.lowest = self.boxes[::columns], self.boxes[-columns:]

    def x_axis(self, low: End, high: End, name: str = "") -> None:
        for box in self.lowest:
            y = box.y(0) + 0.09
            self.note(box.x(0), y, _tick_text(low), "left")
            self.note(box.x(1), y, _tick_text(high), "right")
            if name:
                self.note(box.x(0.5), y, name)

    def y_axis(self, low: End, high: End, name: str = "") -> None:
        for box in self.leftmost:
            self.y_ticks(box, low, high, name)
