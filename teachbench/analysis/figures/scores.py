"""Final scores: by test task, by family of test tasks, and by challenge."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from teachbench.analysis.captions import challenge_caption, shared_caption
from teachbench.analysis.colours import CONTROL, SCRIPT
from teachbench.analysis.export import digits_for, number_text
from teachbench.analysis.figures.canvas import Box, Canvas, NothingToDraw, Panels, one_challenge
from teachbench.analysis.figures.page import fit_to_page
from teachbench.analysis.figures.style import HEAT, INK, LETTER, RULE, WIDTH, height_of, wrapped
from teachbench.analysis.groups import by_group
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.samples import Sample, all_samples, script_scores, seeds_text
from teachbench.analysis.series import by_point, mastered_share, plane_of
from teachbench.analysis.shared import rankable, shared_challenges

_MASTERED = "seeds that mastered the task"
_PERCENT, _PERCENT_TICKS = Normalize(0, 100), {0.0: "0", 50.0: "50", 100.0: "100%"}


def _mastery(samples: Sequence[Sample]) -> tuple[pd.DataFrame, np.ndarray]:
    """The test tasks, and for each sample the percentage of seeds that mastered each of them."""
    runs = [run for sample in samples for run in sample.counted]
    finals = [run.final_evaluation for run in runs]
    if len({(run.settings["profile"], len(run.final_evaluation)) for run in runs}) > 1:
        raise NothingToDraw("these runs have different test sets")
    shares = np.full((len(samples), len(finals[0])), np.nan)
    for row, sample in zip(shares, samples, strict=True):
        if sample.seeds:
            row[:] = mastered_share(sample)
    return finals[0], shares


def _about(samples: Sequence[Sample]) -> str:
    return f"Mean over {seeds_text(samples)}; no interval."


def _draw_table(
    ax: Axes | None,
    names: Sequence[tuple[str, str]],
    headings: Sequence[str],
    values: np.ndarray,
    meaning: str,
    samples: Sequence[Sample],
    context: str | None = None,
) -> Axes:
    """Values as colours: a row for each name and colour. With headings, as numbers too.

    A rule sets off the rows of controls and scripts, which come last.
    """
    titles = [wrapped(name, 2.1) for name, _ in names]
    left = 0.35 + LETTER * max(len(line) for title in titles for line in title.split("\n"))
    room = WIDTH - left - 0.1
    cell = min(1.0, room / len(headings)) if headings else room / values.shape[1]
    longest = max((len(text.split("-")[0]) for text in headings), default=0)
    upright = cell >= max(0.55, LETTER * min(longest + 1, 12))  # So that no short word is broken.
    headings = [wrapped(text, cell if upright else 2.6) for text in headings]
    top = 0.1
    if headings:
        top += height_of(*headings) if upright else LETTER * min(38, max(map(len, headings)))
    heights = [0.06 + height_of(title) for title in titles]
    competing = sum(colour not in (CONTROL, SCRIPT) for _, colour in names)
    gap = 0.12 * (0 < competing < len(names))
    about = f"{_about(samples)} {context or challenge_caption(samples)}"
    canvas = Canvas(ax, top + sum(heights) + gap + 0.5, about)
    norm, ticks, digits = _PERCENT, _PERCENT_TICKS, 0
    if not samples[0].metric.is_percentage:
        low, high = np.nanmin(values), np.nanmax(values)
        norm, digits = Normalize(low, high if high > low else low + 1), digits_for(values.flat) - 1
        ticks = {end: number_text(end, digits) for end in (low, high)}
    for column, heading in enumerate(headings):
        x, turn = left + (column + 0.5) * cell, 0 if upright else 90
        canvas.note(x, top - 0.05, heading, va="bottom", rotation=turn)
    for index, (title, row, height) in enumerate(zip(titles, values, heights, strict=True)):
        if gap and index == competing:
            y, top = top + gap / 2 - 0.01, top + gap
            canvas.ax.plot([0.1, left + cell * len(row)], [y, y], color=INK, lw=0.6)
        canvas.name(0.1, top + 0.03, title, names[index][1])
        box = Box(left, top, cell * len(row), height - 0.02)
        canvas.image(box, row[None], norm)
        for column, value in enumerate(row if headings and cell > 0.16 else ()):
            ink = "white" if norm(value) > 0.55 else INK
            x = left + (column + 0.5) * cell
            canvas.text(x, box.y(0.47), number_text(value, digits), 7, color=ink, ha="center")
        top += height
    canvas.key(meaning, norm, ticks)
    return canvas.ax


def _names(samples: Sequence[Sample]) -> list[tuple[str, str]]:
    return [(sample.title, sample.colour) for sample in samples]


def _draw_plane(
    ax: Axes | None, samples: Sequence[Sample], tasks: pd.DataFrame, shares: np.ndarray
) -> Axes:
    panels = Panels(ax, samples, about=_about(samples))
    tasks, shares = by_point(tasks, shares)
    (xs, column), (ys, row) = (np.unique(tasks[key], return_inverse=True) for key in tasks)
    on_grid = len(xs) * len(ys) == len(tasks)
    x, y = (0.04 + 0.92 * (tasks - tasks.min()) / (tasks.max() - tasks.min())).to_numpy().T
    for box, mastered in zip(panels.boxes, shares, strict=True):
        if on_grid:
            grid = np.empty((len(ys), len(xs)))
            grid[row, column] = mastered
            panels.image(box, grid, _PERCENT)
        else:
            size = (14 * box.width * panels.scale) ** 2 / np.sqrt(5 * len(tasks))
            colours = HEAT(mastered / 100)
            panels.ax.scatter(box.x(x), box.y(y), size, colours, edgecolors=RULE, linewidths=0.4)
        panels.frame(box)
    panels.x_axis(xs[0], xs[-1], tasks.columns[0].removeprefix("task."))
    panels.y_axis(ys[0], ys[-1], tasks.columns[1].removeprefix("task."))
    panels.key(_MASTERED, _PERCENT, _PERCENT_TICKS)
    return panels.ax


@fit_to_page
def plot_mastery(results: Results, ax: Axes | None = None) -> Axes:
    """Which test tasks were mastered: a map if they vary in two parameters, or else a row each.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
    """
    samples = one_challenge(results)
    tasks, shares = _mastery(samples)
    if (plane := plane_of(tasks)) is not None:
        return _draw_plane(ax, samples, plane, shares)
    order = np.argsort(-np.nanmean(shares, axis=0), kind="stable")
    meaning = f"{len(tasks)} test tasks, the most mastered first. Colour: {_MASTERED}"
    return _draw_table(ax, _names(samples), [], shares[:, order], meaning, samples)


@fit_to_page
def plot_families(results: Results, ax: Axes | None = None) -> Axes:
    """The solved rate in each family of test tasks, such as each kind of maze.

    Args:
        results: Runs of one challenge.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
    """
    samples = one_challenge(results)
    if (table := by_group({"": samples})).empty:
        raise NothingToDraw("these test tasks have no families")
    groups, labels = list(table["group"].unique()), [sample.label for sample in samples]
    rates = table.pivot(index="label", columns="group", values="mean").reindex(labels)[groups]
    return _draw_table(ax, _names(samples), groups, rates.to_numpy(), "test tasks solved", samples)


def _references(samples: Sequence[Sample]) -> dict[tuple[str, str], float]:
    """One challenge's controls and best script, by name and colour."""
    controls = (sample for sample in samples if sample.control and sample.seeds)
    found = {(f"{each.label} (told the test)", CONTROL): each.scores.mean() for each in controls}
    scripts = script_scores(samples)
    return found | ({("best script", SCRIPT): max(scripts.values())} if scripts else {})


def plot_leaderboard(results: Results, ax: Axes | None = None, *, metric: str = "score") -> Axes:
    """Each teacher's mean score on each challenge, in the leaderboard's order, over the references.

    Args:
        results: Runs of any number of challenges.
        ax: Where to draw. Without it, a pyplot figure of a fitting size is made.
        metric: As for `Results.summary`.
    """
    challenges = rankable(samples_of(results, metric))
    samples = all_samples(challenges)
    by_label = {sample.label: sample for sample in samples}
    board = results.leaderboard(metric=metric)
    if not board["finished"].any():
        raise NothingToDraw("no seed has finished" + " but a control's" * (not len(board)))
    names = [
        (by_label[label].name + f" [{missing} unfinished]" * bool(missing), by_label[label].colour)
        for label, missing in zip(board["label"], board["missing"], strict=True)
    ]
    references = [_references(samples) for samples in challenges.values()]
    below = sorted({name for each in references for name in each}, key=lambda name: name[::-1])
    scores = [[each.get(name, np.nan) for each in references] for name in below]
    names, values = names + below, np.array([*board[list(challenges)].to_numpy(float), *scores])
    context = (
        f"Ordered by the overall mean. {shared_caption(shared_challenges(challenges), challenges)}"
    )
    return _draw_table(
        ax, names, list(challenges), values, samples[0].metric.meaning, samples, context
    )
