"""Which earlier student AGAIN and IN chose, and the curriculum that they inherited."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from teachbench.analysis.captions import challenge_caption
from teachbench.analysis.figures.canvas import Canvas, NothingToDraw, Panels, one_challenge
from teachbench.analysis.figures.page import fit_to_page
from teachbench.analysis.figures.style import LINE
from teachbench.analysis.figures.training_tasks import Axis, scales_in
from teachbench.analysis.results import Results
from teachbench.analysis.runs import StoredRun
from teachbench.analysis.samples import Sample
from teachbench.storage import store
from teachbench.storage.damage import Damaged

_MOST_ROWS, _MOST_PANELS = 24, 4
_CELLS = 48
_FAINTEST = 0.03
"""A cell is left blank below this share of the density in the cells that lessons visit most."""
_ORDER = Normalize(0, 1)
_COLUMNS = {
    "new student": 0.25,
    "earlier student chosen": 2.5,
    "lesson reached": 5.1,
    "ended by patience": 6.1,
}


@dataclass(frozen=True)
class _Inheritance:
    seed: int
    prior_seed: int
    traits: str
    prior_traits: str
    lessons: list[tuple[np.ndarray, ...]]
    """Means, covariances and progress."""
    causes: list[str]
    """What ended each lesson."""


def _words(traits: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in traits.items())


@lru_cache(maxsize=256)
def _read(run: StoredRun) -> _Inheritance | None:
    """Read what a run inherited, or return None if it ended before choosing."""
    try:
        snapshots = [line["snapshot"] for line in run.snapshots()]
        stored = next((each for each in snapshots if each["kind"] == "inheritance"), None)
        if stored is None:
            return None
        return _Inheritance(
            run.settings["seed"],
            stored["prior"]["seed"],
            _words(stored["traits"]),
            _words(stored["prior"]["traits"]),
            [
                tuple(np.array(lesson[key], float) for key in ("means", "covariances", "progress"))
                for lesson in stored["lessons"]
            ],
            [each["cause"] for each in snapshots if each["kind"] == "lesson"],
        )
    except KeyError, TypeError, ValueError, AttributeError:
        raise Damaged(f"the snapshots of {run.folder} are damaged") from None


def _choices(results: Results, most: int) -> dict[Sample, list[_Inheritance]]:
    found = {}
    for sample in one_challenge(results):
        runs = (run for run in sample.counted[:most] if run.has_classroom)
        if choices := [choice for choice in map(_read, runs) if choice]:
            found[sample] = choices
    if not found:
        counted = [run for sample in one_challenge(results) for run in sample.counted]
        if any(run.has_classroom and run.lacks(store.SNAPSHOTS) for run in counted):
            raise NothingToDraw("these runs keep no snapshots, which hold what they inherited")
        raise NothingToDraw("no run inherited a curriculum")
    return found


@fit_to_page
def plot_priors(results: Results, ax: Axes | None = None) -> Axes:
    """A table of each teacher's first 24 students, with the earlier one chosen for each.

    Args:
        results: Runs of one challenge, some of them of `again` or `in`.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
    """
    found = _choices(results, _MOST_ROWS)
    canvas = Canvas(
        ax,
        LINE * (1.5 + sum(len(choices) + 1.7 for choices in found.values())),
        f"A row is 1 seed; no statistic or interval. {challenge_caption([*found])}",
    )
    y = LINE
    for heading, x in _COLUMNS.items():
        canvas.note(x, y, heading, "left")
    for sample, choices in found.items():
        canvas.name(0.12, y + 0.9 * LINE, sample.title, sample.colour)
        y += 1.7 * LINE
        for choice in choices:
            y += LINE
            is_pooled = sample.runs[0].settings.get("teacher.form") == "P"
            cells = (
                f"seed {choice.seed}   {choice.traits}",
                f"seed {choice.prior_seed}   {choice.prior_traits}",
                f"{'all' if is_pooled else len(choice.causes) + 1} of {len(choice.lessons)}",
                str(choice.causes.count("patience")),
            )
            for text, x in zip(cells, _COLUMNS.values(), strict=True):
                canvas.text(x, y, text, 7)
    return canvas.ax


def _mean_lesson_position(
    choice: _Inheritance, dims: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Any:
    """Return the mean position of the lessons that sample each cell of a plane."""
    centres = (np.arange(_CELLS) + 0.5) / _CELLS
    points = low + (high - low) * np.stack(np.meshgrid(centres, centres), axis=-1)
    blur = np.diag(((high - low) / _CELLS) ** 2 / 4)  # So that none slips between the cells.
    densities = []
    for means, covariances, progress in choice.lessons:
        spreads = covariances[:, dims][:, :, dims] + blur
        offsets = points - means[:, None, None, dims]
        squares = ((offsets @ np.linalg.inv(spreads)[:, None]) * offsets).sum(axis=-1)
        heights = progress / progress.sum() / np.sqrt(np.linalg.det(spreads))
        densities.append(np.tensordot(heights, np.exp(-squares / 2), 1))
    total = np.sum(densities, axis=0)
    total[total <= _FAINTEST * np.percentile(total, 99)] = np.nan
    return np.tensordot(np.linspace(0, 1, len(densities)), densities, 1) / total


@fit_to_page
def plot_inheritance(results: Results, ax: Axes | None = None) -> Axes:
    """The curriculum that each teacher's first four students inherited, over two parameters.

    Args:
        results: Runs of one challenge, some of them of `again` or `in`.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
    """
    found = _choices(results, _MOST_PANELS)
    pairs = [(sample, choice) for sample, choices in found.items() for choice in choices]
    space = pairs[0][0].runs[0].space
    dims = np.flatnonzero(np.less(space["low"], space["high"]))[:2]
    if len(dims) < 2:
        raise NothingToDraw("these tasks have only one parameter that varies")
    low, high = np.array(space["low"])[dims], np.array(space["high"])[dims]
    titles = [
        f"{each.label}, seed {choice.seed}, from {choice.prior_seed}" for each, choice in pairs
    ]
    panels = Panels(
        ax,
        [sample for sample, _ in pairs],
        columns=_MOST_PANELS,
        titles=titles,
        about="A panel is 1 seed: the mean place of the lessons that draw there; no interval.",
    )
    for box, (_, choice) in zip(panels.boxes, pairs, strict=True):
        panels.image(box, _mean_lesson_position(choice, dims, low, high), _ORDER)
    scales = scales_in(pairs[0][0].runs[0])
    for draw, dim in zip((panels.x_axis, panels.y_axis), dims, strict=True):
        name = space["names"][dim]
        axis = Axis(space["low"][dim], space["high"][dim], scales.get(name))
        draw(axis.ticks[0], axis.ticks[-1], axis.title(name))
    panels.key("when the lessons draw here", _ORDER, {0: "first", 1: "last"})
    return panels.ax
