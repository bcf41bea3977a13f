"""Where each teacher sent the student."""

import io
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import PowerNorm
from PIL import Image

from teachbench.analysis.figures import canvas
from teachbench.analysis.figures.canvas import Box, NothingToDraw, Panels
from teachbench.analysis.figures.page import fit_to_page
from teachbench.analysis.figures.style import LETTER
from teachbench.analysis.figures.training_tasks import (
    Axis,
    Ranges,
    parameter,
    parameter_ranges,
    training_tasks,
    training_tasks_by_sample,
)
from teachbench.analysis.results import Location, Results
from teachbench.analysis.samples import Sample, seeds_text
from teachbench.errors import require, writing
from teachbench.storage import store

_DENSITY = PowerNorm(0.5, 0, 9, clip=True)
_DENSITY_TICKS = {0.0: "0", 1.0: "1×", 4.0: "4×", 9.0: "≥9×"}
_DENSITY_MEANING = "training episodes, against an even spread"
_FRAME_MILLISECONDS = 250
_FINE_ROWS = 120


def _training(results: Results) -> tuple[list[Sample], list[pd.DataFrame], str]:
    """Return the samples that keep episodes, the training tasks of each, and a caption."""
    samples, left_out = canvas.keeping(results, store.EPISODES)
    about = f"Counts pooled over {seeds_text(samples)}; no interval."
    if sizes := [len(training_tasks(run)) for x in samples for run in x.counted if run.packed]:
        about += f" A packed run keeps a sample of up to {max(sizes)} tasks."
    return samples, training_tasks_by_sample(samples), about + left_out


def _bins(episodes: float, most: int) -> int:
    """Choose a number of bins that leaves several episodes in each cell."""
    return int(np.clip(np.sqrt(episodes / 8), 4, most))


def _relative(counts: np.ndarray, axis: int | None = None) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # No episodes give NaN, which is drawn grey.
        return counts / counts.mean(axis=axis, keepdims=True)


def _bands(table: pd.DataFrame, ranges: Ranges, most_rows: int) -> np.ndarray:
    """A histogram over time for each parameter, stacked with the first on top."""
    rows, columns = _bins(len(table), most_rows), _bins(len(table), 40)
    height = _FINE_ROWS if any(axis.levels for axis in ranges.values()) else rows
    bands, time = [], table["time"].to_numpy()
    for name, axis in reversed(ranges.items()):
        bins, bounds = (axis.levels or rows, columns), (axis[:2], (0, 1))
        counts = np.histogram2d(
            parameter(table, name), time, bins, bounds, weights=table["weight"]
        )[0]
        bands.append(_relative(counts, axis=0)[np.arange(height) * len(counts) // height])
    return np.vstack(bands)


def _y_ticks(panels: Panels, box: Box, axis: Axis) -> None:
    """Label the y axis, with every option of a Choice where there is room."""
    ticks = axis.ticks
    if len(ticks) != axis.levels or box.height / len(ticks) < 0.1:
        panels.y_ticks(box, ticks[0], ticks[-1])
        return
    for place, text in enumerate(ticks):
        panels.note(box.left - 0.04, box.y((place + 0.5) / len(ticks)), str(text), "right")


def _tick_room(*axes: Axis) -> float:
    """Return the extra width that options' names need as tick labels."""
    longest = max(len(tick) if isinstance(tick, str) else 0 for axis in axes for tick in axis.ticks)
    return LETTER * max(0, longest - 2)


@fit_to_page
def plot_curriculum(
    results: Results, ax: Axes | None = None, *, dimensions: Sequence[str] | None = None
) -> Axes:
    """For each teacher, a band per task parameter that shows its values from start to end.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        dimensions: The names of the task parameters to show, of any number. Without it, all.
    """
    samples, tables, about = _training(results)
    ranges = parameter_ranges(samples, tables, dimensions)
    roomy = len(ranges) <= 4
    most_ticks = min(8, max(len(axis.ticks) for axis in ranges.values()))
    band = max(0.3, 1.2 / len(ranges), 0.13 * most_ticks) if roomy else 0.17
    titles = {name: axis.title(name) for name, axis in ranges.items()}
    room = _tick_room(*ranges.values()) if roomy else 0
    margin = min(2.5, 0.45 + LETTER * max(map(len, titles.values()))) + room
    panels = Panels(ax, samples, height=band * len(ranges), margin=margin, about=about)
    for box, table in zip(panels.boxes, tables, strict=True):
        panels.image(box, _bands(table, ranges, 20 if roomy else 8), _DENSITY)
        edges = box.top + band * np.arange(1, len(ranges))
        panels.ax.hlines(edges, box.x(0), box.x(1), "white", linewidth=2.5 * panels.scale)
    for box, (row, name) in product(panels.leftmost, enumerate(ranges)):
        strip = Box(box.left, box.top + row * band + 0.02, box.width, band - 0.04)
        panels.note(margin - (0.3 + room if roomy else 0.05), strip.y(0.5), titles[name], "right")
        if roomy:
            _y_ticks(panels, strip, ranges[name])
    panels.x_axis("start", "end")
    panels.key(_DENSITY_MEANING, _DENSITY, _DENSITY_TICKS)
    return panels.ax


class _TaskSpace:
    """Two task parameters for each teacher, with a window of time that can move."""

    def __init__(
        self, results: Results, ax: Axes | None, dimensions: Sequence[str] | None, span: float
    ) -> None:
        samples, self.tables, about = _training(results)
        self.span = span
        ranges = parameter_ranges(samples, self.tables, dimensions)
        require(dimensions is None or len(ranges) == 2, "dimensions must name two task parameters")
        if len(ranges) < 2:
            raise NothingToDraw("these tasks have only one numeric parameter that varies")
        self.x, self.y, *_ = ranges
        self.axes = up, across = ranges[self.y], ranges[self.x]
        room = _tick_room(up)
        self.panels = panels = Panels(ax, samples, margin=0.5 + room, about=about)
        self.images = [panels.image(box, np.zeros((1, 1)), _DENSITY) for box in panels.boxes]
        panels.x_axis(across.ticks[0], across.ticks[-1], across.title(self.x))
        for box in panels.leftmost:
            _y_ticks(panels, box, up)
            panels.note(box.left - 0.18 - room, box.y(0.5), up.title(self.y), "right", rotation=90)
        panels.key(_DENSITY_MEANING, _DENSITY, _DENSITY_TICKS)
        self.clock = panels.text(panels.boxes[0].left, panels.height - 0.25, "")

    def show(self, start: float) -> None:
        for image, table in zip(self.images, self.tables, strict=True):
            seen = table[table["time"].between(start, start + self.span + 1e-9)]
            x, y = parameter(seen, self.x), parameter(seen, self.y)
            bins = [axis.levels or _bins(3 * len(table) * self.span, 20) for axis in self.axes]
            bounds = [axis[:2] for axis in self.axes]
            counts, *_ = np.histogram2d(y, x, bins, bounds, weights=seen["weight"])
            image.set_data(_relative(counts))
        self.clock.set_text(f"{100 * start:.0f}–{start + self.span:.0%} of training")


@fit_to_page
def plot_task_space(
    results: Results,
    ax: Axes | None = None,
    *,
    dimensions: Sequence[str] | None = None,
    window: tuple[float, float] = (0, 1),
) -> Axes:
    """Training tasks over two parameters, in a share of the run.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        dimensions: The names of two task parameters. Without it, the first two.
        window: The start and end of that share: (0.5, 1) is the second half.
    """
    require(
        np.shape(window) == (2,) and 0 <= window[0] < window[1] <= 1,
        f"window must be a start and a later end between 0 and 1, not {window}",
    )
    space = _TaskSpace(results, ax, dimensions, window[1] - window[0])
    space.show(window[0])
    return space.panels.ax


def _gif(results: Results, dimensions: Sequence[str] | None = None, frames: int = 20) -> bytes:
    span = max(0.1, 1 / frames)
    figure = canvas.FittedFigure(dpi=110)
    renderer = FigureCanvasAgg(figure)
    space = _TaskSpace(results, figure.add_subplot(), dimensions, span)
    renderer.draw()
    background = renderer.copy_from_bbox(figure.bbox)
    pictures = []
    for start in np.linspace(0, 1 - span, frames):
        space.show(start)
        renderer.restore_region(background)
        for artist in (*space.images, space.clock):
            figure.draw_artist(artist)
        pictures.append(Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB"))
    first, *rest = (picture.quantize(255, Image.Quantize.FASTOCTREE) for picture in pictures)
    durations = [*[_FRAME_MILLISECONDS] * len(rest), 5 * _FRAME_MILLISECONDS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def animate_curriculum(
    results: Results, path: Location, *, dimensions: Sequence[str] | None = None, frames: int = 20
) -> Path:
    """Write a GIF of each teacher's tasks moving over two parameters, and return its path.

    Args:
        results: Runs of one challenge.
        path: The file to write, whose name ends in .gif.
        dimensions: The names of two task parameters. Without it, the first two.
        frames: The number of pictures, from 2 to 200.
    """
    path = Path(path)
    is_gif = path.suffix.lower() == ".gif"
    require(is_gif, f"the animation's name must end in .gif, not {path.name}")
    require(
        isinstance(frames, int) and 2 <= frames <= 200, f"frames must be 2 to 200, not {frames}"
    )
    gif = _gif(results, dimensions, frames)
    with writing(path):
        path.write_bytes(gif)
    return path
