"""Tables as text. In every format a name stays text, whatever characters it holds."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial
from math import isinf, isnan
from typing import Any

import pandas as pd

from teachbench.analysis.labels import PRIVILEGE_COLUMNS, count_text, marked
from teachbench.spreadsheets import escape_formula

NOTHING = "–"


def _greek_name(letter: str) -> str:
    """Return LaTeX's name of a Greek letter, which pdfLaTeX has only in formulas."""
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.title() if letter.isupper() else name.lower()


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # After \\ they would be arguments.
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "·": r"\textperiodcentered{}",
        "…": r"\dots{}",
        "–": "--",
        "∞": r"$\infty$",
        "′": "$'$",
        "−": "$-$",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
    }
    | {letter: f"$\\{_greek_name(letter)}$" for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
)


def number_text(value: float, digits: int = 1) -> str:
    if isnan(value):
        return NOTHING
    return "∞" if isinf(value) else f"{value:.{digits}f}"


def interval_text(low: float, high: float, digits: int = 1) -> str:
    return "" if isnan(low) else f"[{number_text(low, digits)}, {number_text(high, digits)}]"


def estimate_text(estimate: Sequence[float], digits: int = 1) -> str:
    value, low, high = estimate
    return f"{number_text(value, digits)} {interval_text(low, high, digits)}".strip()


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else number_text(p, 3)


def ranks_text(best: Any, worst: Any) -> str:
    if pd.isna(best):
        return NOTHING
    return f"{best}" if best == worst else f"{best}–{worst}"


def cpu_text(ratio: float, seconds: float) -> str:
    """Give the cost over the baseline's or, where that is unknown, a run's seconds."""
    if isnan(ratio):
        return NOTHING if isnan(seconds) else f"{seconds:,.0f} s"
    return f"{ratio:.1f}×"


def digits_for(values: Iterable[float]) -> int:
    """Choose the number of decimals: one, or three if all the values are below 2."""
    largest = max((abs(value) for value in values if not isnan(value)), default=0)
    return 1 if largest >= 2 or largest == 0 else 3


def _with_interval(table: pd.DataFrame, name: str, digits: int) -> list[str]:
    return [
        estimate_text(estimate, digits)
        for estimate in table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    ]


def _filled(columns: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    return table.loc[:, ~table.isin(["", NOTHING]).all()] if len(table) else table


def readable_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary for people: each interval beside its estimate, and no empty column."""
    with_interval, digits = partial(_with_interval, summary), digits_for(summary["mean"])
    columns = {
        "challenge": summary["challenge"],
        "teacher": summary["label"],
        "seeds": [
            f"{seeds} of {seeds + missing}" if missing else str(seeds)
            for seeds, missing in zip(summary["seeds"], summary["missing"], strict=True)
        ],
        "mean": with_interval("mean", digits),
        "IQM": with_interval("iqm", digits),
        "AUC": with_interval("auc", digits),
        "CPU": [*map(cpu_text, summary["cpu_ratio"], summary["cpu_seconds"], strict=True)],
        "ratio": with_interval("ratio", 2),
        "P(better)": with_interval("improvement", 2),
        "p (Holm)": summary["p_holm"].map(p_text),
    }
    if (summary["trained_steps"] < summary["steps"]).any():
        scouting = summary["steps"] - summary["trained_steps"]
        for name, steps in (("trained", summary["trained_steps"]), ("scouting", scouting)):
            columns[name] = steps.map(count_text)
    return _filled(columns | {"note": summary["note"]})


def _own_note(note: str) -> str:
    """Drop the challenges that were left out, which every row repeats and the caption names."""
    return "; ".join(part for part in note.split("; ") if not part.startswith("left out, "))


def _test_columns(table: pd.DataFrame, digits: int) -> dict[str, Any]:
    return {
        "difference": _with_interval(table, "difference", digits),
        "p (Holm)": table["p_holm"].map(p_text),
        "p (FDR)": table["p_fdr"].map(p_text) if "p_fdr" in table else "",
        "note": table["note"].map(_own_note),
    }


def readable_overall(table: pd.DataFrame) -> pd.DataFrame:
    digits = digits_for(table["mean"])
    columns = {"teacher": table["label"], "seeds": table["seeds"]}
    columns["mean"] = _with_interval(table, "mean", digits)
    columns["rank"] = [*map(ranks_text, table["rank_low"], table["rank_high"], strict=True)]
    columns["AUC"] = [number_text(area, digits) for area in table["auc"]]
    columns["CPU"] = [*map(cpu_text, table["cpu_ratio"], table["cpu_seconds"], strict=True)]
    return _filled(columns | _test_columns(table, digits))


def readable_pairwise(table: pd.DataFrame) -> pd.DataFrame:
    names = {name: table[name] for name in ("first", "second")}
    return _filled(names | _test_columns(table, digits_for(table["difference"])))


def readable_estimates(table: pd.DataFrame) -> pd.DataFrame:
    """Put each interval beside its estimate, in any table with columns such as `iqm_low`."""
    columns: dict[str, Any] = {}
    for name in table.columns.drop("teacher"):
        if name == "steps" and "steps_low" in table:
            rows = table[["steps", "steps_low", "steps_high"]].map(count_text).to_numpy()
            columns[name] = [
                f"{x} [{low}, {high}]".removesuffix(" [–, –]") for x, low, high in rows
            ]
        elif f"{name}_low" in table:
            columns[name] = _with_interval(table, name, digits_for(table[name]))
        elif name.endswith("steps"):
            columns[name] = table[name].map(count_text)
        elif name == "budget" or name.startswith("cpu_"):
            columns[name] = [number_text(value, 1 + (name == "cpu_ratio")) for value in table[name]]
        elif not name.endswith(("_low", "_high")):
            columns[name] = table[name]
    return _filled(columns).rename(columns={"label": "teacher"})


def readable_leaderboard(table: pd.DataFrame) -> pd.DataFrame:
    digits = digits_for(table["mean"])
    shown = table.drop(columns=["teacher", "cpu_seconds"]).rename(columns={"label": "teacher"})
    for name in shown.select_dtypes(float):
        shown[name] = [number_text(x, 1 if name == "win_rate" else digits) for x in table[name]]
    shown["cpu_ratio"] = [*map(cpu_text, table["cpu_ratio"], table["cpu_seconds"], strict=True)]
    return shown.rename(columns={"cpu_ratio": "CPU"})


def readable(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Lay out a captioned table for people, with privileged teachers marked in their names."""
    pairs = {name: flag for name, flag in PRIVILEGE_COLUMNS.items() if flag in table}
    names = {
        name: [*map(marked, table[name], table[flag], strict=True)] for name, flag in pairs.items()
    }
    shown = table.assign(**names).drop(columns=[*pairs.values(), "settings"], errors="ignore")
    shown = READABLE.get(kind, readable_estimates)(shown)
    shown.attrs = table.attrs
    return shown


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and isnan(value)):
        return NOTHING
    return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())


def _rows(table: pd.DataFrame) -> list[list[str]]:
    rows = [table.columns, *table.itertuples(index=False)]
    return [[_cell(value) for value in row] for row in rows]


def _no_formula(value: Any) -> Any:
    return escape_formula(value) if isinstance(value, str) else value


def as_csv(table: pd.DataFrame) -> str:
    """Write CSV, with an apostrophe before text that a spreadsheet would run as a formula.

    A table's caption becomes the first cell of a last column.
    """
    if caption := table.attrs.get("caption"):
        table = table.assign(caption=[caption * (row == 0) for row in range(len(table))])
    safe = table.astype(object).map(_no_formula).rename(columns=_no_formula)
    return safe.to_csv(index=False, lineterminator="\n")


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*_|$~]|(?<=\])\(", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;")


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text).translate(_LATEX)  # Two hyphens would join into a dash.


def markdown_rows(header: list[str], *body: list[str]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


def as_markdown(table: pd.DataFrame) -> str:
    rows = markdown_rows(*([markdown_text(cell) for cell in row] for row in _rows(table)))
    caption = table.attrs.get("caption")
    return f"{rows}\n{markdown_text(caption)}\n" if caption else rows


def as_latex(table: pd.DataFrame) -> str:
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in _rows(table))
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    lines.append(r"\bottomrule")
    if caption := table.attrs.get("caption"):  # Inside, so that the user's own float can hold it.
        cell = rf"{{p{{0.9\linewidth}}}}{{\footnotesize {latex_text(caption)}}}"
        lines.append(rf"\multicolumn{{{table.shape[1]}}}{cell} \\")
    return "\n".join([*lines, r"\end{tabular}", ""])


READABLE = {
    "summary": readable_summary,
    "overall": readable_overall,
    "pairwise": readable_pairwise,
    "leaderboard": readable_leaderboard,
}
WRITERS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}
