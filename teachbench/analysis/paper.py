"""The table for a paper: teachers by challenges, with intervals, marks and a caption."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from math import ceil, isnan, nan
from typing import NamedTuple

import pandas as pd

from teachbench.analysis import export, statistics
from teachbench.analysis.captions import shared_caption
from teachbench.analysis.comparisons import area_and_cost
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.export import NOTHING, latex_text, markdown_text
from teachbench.analysis.labels import short_names
from teachbench.analysis.samples import Challenges, Sample, all_samples, seeds_text
from teachbench.analysis.shared import SharedChallenges, shared_challenges
from teachbench.analysis.significance import against_baseline, describe_test
from teachbench.analysis.tables import baseline_of
from teachbench.errors import require

_MOST_COLUMNS = 6  # More do not fit across a page, and continue below.
_HEADING_LETTERS = 11
_ABOVE, _BELOW = "▲", "▼"
_LATEX_MARKS = {_ABOVE: r"\uparrow", _BELOW: r"\downarrow"}
_BESIDE = {
    "AUC": "the mean height of the learning curve",
    "CPU": "a run's time, as a multiple of the baseline's on the same processor or in seconds",
}


class _Cell(NamedTuple):
    mean: str = NOTHING
    margin: str = ""
    mark: str = ""
    is_best: bool = False


def _column(samples: Sequence[Sample], against: str, digits: int) -> dict[str, _Cell]:
    tests = against_baseline(samples, against)
    means = {each: statistics.mean(each.scores) for each in samples if each.seeds}
    best = max((round(means[x].value, digits) for x in means if not x.control), default=nan)
    cells = {}
    for sample, (mean, _, high) in means.items():
        mark = ""
        if sample in tests and tests[sample][1] < LEVEL:
            mark = _ABOVE if tests[sample][0].estimate[0] > 0 else _BELOW
        margin = "" if isnan(high) else f"{high - mean:.{digits}f}"
        is_best = not sample.control and round(mean, digits) == best
        cells[sample.label] = _Cell(f"{mean:.{digits}f}", margin, mark, is_best)
    return cells


def _beside(shared: SharedChallenges, against: str, digits: int) -> dict[str, dict[str, _Cell]]:
    """Return the columns of the area under the curve and the CPU cost, where they are known."""
    rows = {sample.label: row for sample, row in area_and_cost(shared, against).items()}
    texts = {
        "AUC": [export.number_text(row["auc"], digits) for row in rows.values()],
        "CPU": [export.cpu_text(row["cpu_ratio"], row["cpu_seconds"]) for row in rows.values()],
    }
    return {
        name: dict(zip(rows, map(_Cell, column), strict=True))
        for name, column in texts.items()
        if set(column) != {NOTHING}
    }


def _caption(shared: SharedChallenges, against: str, beside: Iterable[str]) -> list[str]:
    """Return the caption's three parts. Each format puts its own marks before the second."""
    samples, first = all_samples(shared.challenges), shared.compared[0]
    seeds = seeds_text([*samples, *shared.teachers])
    baseline = baseline_of(shared.teachers, against)
    marks = (
        f"above or below {baseline.label} at p < {LEVEL} "
        f"({describe_test(samples, shared.teachers)}, two-sided, "
        "with Holm's correction within each column)."
        if baseline and baseline.seeds
        else ""
    )
    rest = ["Overall: each seed's mean over the challenges."] * (len(shared.challenges) > 1)
    rest += [f"{name}: {_BESIDE[name]}." for name in beside]
    rest += ["Bold: the highest mean, which need not differ significantly from the next."]
    rest += ["Scored on validation tasks."] * first.runs[0].validation
    rest += ["Smoke runs, whose scores mean nothing."] * bool(first.runs[0].settings.get("smoke"))
    if any(each.control and each.seeds for each in samples):
        rest.append("The control is told the test distribution, and is neither ranked nor marked.")
    rest.append(shared_caption(shared))
    meaning = first.metric.meaning
    return [f"Mean {meaning} ± the 95% t interval, over {seeds}.", marks, " ".join(rest)]


def _plain(cell: _Cell, bold: Callable[[str], str] = str) -> str:
    mean = bold(cell.mean) if cell.is_best else cell.mean
    return " ".join(filter(None, [mean, cell.margin and f"± {cell.margin}", cell.mark]))


def _latex_cell(cell: _Cell) -> str:
    """Write a cell as two columns, so that the means line up."""
    mean = latex_text(cell.mean.replace("-", "−"))
    mean = rf"\textbf{{{mean}}}" if cell.is_best else mean
    margin = cell.margin and rf"{{\scriptsize$\pm${cell.margin}}}"
    return f"{mean} & {margin}" + (cell.mark and f"$^{{{_LATEX_MARKS[cell.mark]}}}$")


def _latex_heading(name: str) -> str:
    lines = textwrap.wrap(name, _HEADING_LETTERS, break_long_words=False)
    text = r"\\".join(map(latex_text, lines))
    return rf"\multicolumn{{2}}{{c}}{{\shortstack{{{text}}}}}"


def _tabular(teachers: Sequence[Sample], columns: dict[str, dict[str, _Cell]]) -> list[str]:
    lines = [r"\begin{tabular}{l" + r"r@{\,}l" * len(columns) + "}", r"\toprule"]
    lines += [" & ".join(["Teacher", *map(_latex_heading, columns)]) + r" \\", r"\midrule"]
    for before, sample in zip([teachers[0], *teachers], teachers, strict=False):
        lines += [r"\midrule"] * (sample.control and not before.control)
        cells = (_latex_cell(cells.get(sample.label, _Cell())) for cells in columns.values())
        lines.append(" & ".join([latex_text(sample.name), *cells]) + r" \\")
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _latex(
    teachers: Sequence[Sample], columns: dict[str, dict[str, _Cell]], caption: list[str]
) -> str:
    start, marks, rest = map(latex_text, caption)
    words = " ".join(filter(None, [start, marks and rf"$\uparrow$, $\downarrow$: {marks}", rest]))
    lines = [r"% Needs \usepackage{booktabs}.", r"\begin{table*}", r"\centering"]
    lines += [rf"\caption{{{words}}}", r"\smallskip\small\setlength{\tabcolsep}{3.5pt}"]
    named = list(columns.items())
    width = ceil(len(named) / ceil(len(named) / _MOST_COLUMNS))
    for first in range(0, len(named), width):
        lines += [r"\par\medskip"] * bool(first)
        lines += _tabular(teachers, dict(named[first : first + width]))
    text = "\n".join([*lines, r"\end{table*}", ""])
    # A plain LaTeX takes these two from a Type 3 font, which publishers refuse.
    return text.replace(r"\textquotesingle{}", "{'}").replace(r"\textperiodcentered{}", r"$\cdot$")


def paper_table(challenges: Challenges, against: str, form: str) -> str:
    """Write the table. `form` is "latex", "markdown" or "csv"."""
    shared = shared_challenges(challenges)
    require(shared.compared, "no teacher has a seed that finished every shared challenge")
    groups = dict(zip(short_names([*shared.challenges]), shared.challenges.values(), strict=True))
    if len(groups) > 1:
        groups["Overall" + "′" * ("Overall" in groups)] = shared.teachers
    digits = export.digits_for(each.mean.value for each in all_samples(groups))
    columns = {name: _column(samples, against, digits) for name, samples in groups.items()}
    beside = _beside(shared, against, digits)
    columns |= {name + "′" * (name in columns): cells for name, cells in beside.items()}
    caption = _caption(shared, against, beside)
    if form == "latex":
        return _latex(shared.teachers, columns, caption)
    rows = {
        sample.name: [cells.get(sample.label, _Cell()) for cells in columns.values()]
        for sample in shared.teachers
    }
    caption[1] = caption[1] and f"{_ABOVE}, {_BELOW}: {caption[1]}"
    words = " ".join(filter(None, caption))
    if form == "csv":
        body = [[label, *map(_plain, cells)] for label, cells in rows.items()]
        frame = pd.DataFrame(body, columns=["Teacher", *columns])
        frame.attrs["caption"] = words
        return export.as_csv(frame)
    body = [[markdown_text(x), *(_plain(cell, "**{}**".format) for cell in rows[x])] for x in rows]
    table = export.markdown_rows(["Teacher", *map(markdown_text, columns)], *body)
    return f"{table}\n{markdown_text(words)}\n"
