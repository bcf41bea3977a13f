"""The table and the verdict with which `sweep` and `rank` end."""

from collections.abc import Collection

import pandas as pd

from teachbench.analysis.captions import conditions_text
from teachbench.analysis.export import interval_text, number_text, readable
from teachbench.analysis.labels import short_names
from teachbench.analysis.results import Results, samples_of
from teachbench.analysis.shared import shared_challenges
from teachbench.cli.printing import counted, print_table

_OUTCOMES = {"small": "small gap", "undecided": "undecided, stopped"}


def _with_decisions(shown: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """Put the sequential test in place of the columns that assume a fixed number of seeds."""
    gaps = decisions[["difference", "difference_low", "difference_high"]].to_numpy()
    outcomes = [
        f"{_OUTCOMES.get(outcome, outcome)} at {seeds:.0f} seeds" if pd.notna(seeds) else ""
        for outcome, seeds in zip(decisions["outcome"], decisions["seeds"], strict=True)
    ]
    return shown.drop(columns=["rank", "difference", "p (Holm)"], errors="ignore").assign(
        difference=[f"{number_text(gap)} {interval_text(low, high)}" for gap, low, high in gaps],
        outcome=outcomes,
    )


def print_standing(results: Results, against: str, own: Collection[str] = ()) -> None:
    """Print the overall table, and a verdict on each of one's `own` labels or else on the best."""
    table = results.overall(against)
    names, left_out = table.attrs["challenges"], table.attrs["left_out"]
    print(f"Mean score on {counted(len(names), 'challenge')}: {', '.join(short_names(names))}")
    shown = readable(table, "overall").drop(columns="note", errors="ignore")
    if results.decisions is not None:
        shown = _with_decisions(shown, results.decisions.set_index("label").reindex(table["label"]))
    shown = shown.rename(columns={"difference": f"minus {against}"})
    if own:
        shown.insert(0, "", [">" * (label in own) for label in table["label"]])
    print_table([[*shown], *shown.itertuples(index=False)])
    for name, why in zip(short_names([*left_out]), left_out.values(), strict=True):
        print(f"Left out, {why}: {name}")
    if conditions := conditions_text(shared_challenges(samples_of(results)).challenges):
        print_table([[conditions]])
    for label in [label for label in table["label"] if label in own] or [None]:
        print_table([[results.verdict(label, against)]])
