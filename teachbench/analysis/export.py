"""Tables as text. In every format a name stays text, whatever characters it holds."""

import re
from math import isinf, isnan
from typing import Any

import pandas as pd

from teachbench.analysis.labels import count_text

NOTHING = "–"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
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
    }
)


def number_text(value: float, digits: int = 1) -> str:
    if isnan(value):
        return NOTHING
    return "∞" if isinf(value) else f"{value:.{digits}f}"


def interval_text(low: float, high: float, digits: int = 1) -> str:
    return "" if isnan(low) else f"[{number_text(low, digits)}, {number_text(high, digits)}]"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else number_text(p, 3)


def readable_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary for people: each interval beside its estimate, and no empty column."""

    def with_interval(name: str, digits: int) -> list[str]:
        return [
            f"{number_text(value, digits)} {interval_text(low, high, digits)}".strip()
            for value, low, high in summary[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]

    columns = {
        "challenge": summary["challenge"],
        "teacher": summary["label"],
        "seeds": [
            f"{seeds} of {seeds + missing}" if missing else str(seeds)
            for seeds, missing in zip(summary["seeds"], summary["missing"], strict=True)
        ],
        "mean": with_interval("mean", 1),
        "IQM": with_interval("iqm", 1),
        "AUC": with_interval("auc", 1),
        "ratio": with_interval("ratio", 2),
        "P(better)": with_interval("improvement", 2),
        "p (Holm)": summary["p_holm"].map(p_text),
    }
    if (summary["trained_steps"] < summary["steps"]).any():
        scouting = summary["steps"] - summary["trained_steps"]
        for name, steps in (("trained", summary["trained_steps"]), ("scouting", scouting)):
            columns[name] = steps.map(count_text)
    table = pd.DataFrame(columns | {"note": summary["note"]})
    return table.loc[:, ~table.isin(["", NOTHING]).all()]


def _cell(value: Any) -> str:
    if value is None:
        return NOTHING
    if isinstance(value, float):
        return NOTHING if isnan(value) else f"{value:.6g}"
    return " ".join(str(value).split())


def _rows(table: pd.DataFrame) -> list[list[str]]:
    rows = [table.columns, *table.itertuples(index=False)]
    return [[_cell(value) for value in row] for row in rows]


def _no_formula(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def as_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe."""
    safe = table.astype(object).map(_no_formula).rename(columns=_no_formula)
    return safe.to_csv(index=False, lineterminator="\n")


def as_markdown(table: pd.DataFrame) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*_|$~]|(?<=\])\(", r"\\\g<0>", text)
        return text.replace("&", "&amp;").replace("<", "&lt;")

    header, *body = ([escaped(cell) for cell in row] for row in _rows(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


def as_latex(table: pd.DataFrame) -> str:
    header, *body = (
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in _rows(table)
    )
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
