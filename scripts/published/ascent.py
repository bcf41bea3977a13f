"""The tables of docs/teachers/ascent.md."""

from functools import cache

from pages import commands, markdown, mean_text
from stored import load
from sweeps import ASCENT, COUNTED

from teachbench.analysis import differences, statistics
from teachbench.analysis.export import estimate_text, number_text, p_text
from teachbench.benchmarks.profiles.suites import SUITES


@cache
def _tables():
    """By label, a row for each seed and a column for each profile. The toy's is its area."""
    results = load("ascent")
    scores = results.scores.copy()
    areas = scores["run"].map(results.curves.groupby("run")["score"].mean())
    scores["score"] = scores["score"].where(scores["profile"] != "toy", areas)
    return {
        label: runs.pivot_table(index="seed", columns="profile", values="score")
        for label, runs in scores.groupby("label")
    }


def _on(profiles):
    """The labels that have a seed on all of these profiles, with those seeds."""
    tables = {name: table.reindex(columns=profiles).dropna() for name, table in _tables().items()}
    return {name: table for name, table in tables.items() if len(table)}


def _against(own, rival):
    found = differences.difference(own.to_dict(), rival.to_dict(), paired=False)
    return estimate_text(found.estimate), found.p


def ascent_rivals():
    tables = _on(COUNTED)
    means = {name: table.mean(axis=1) for name, table in tables.items()}
    leads = {name: _against(means["ascent"], means[name]) for name in means if name != "ascent"}
    corrected = dict(zip(leads, statistics.holm([p for _, p in leads.values()]), strict=True))
    rows = [
        {"Teacher": f"`{name}`", "Seeds": len(means[name])}
        | {
            f"`{suite}`": number_text(tables[name].filter(SUITES[suite].profiles).mean(axis=None))
            for suite in ("stumps", "hard")
        }
        | {"Mean": mean_text(means[name])}
        | ({"ascent's lead": leads[name][0]} if name in leads else {})
        | ({"p (Holm)": p_text(corrected[name])} if name in leads else {})
        for name in sorted(means, key=lambda name: -means[name].mean())
    ]
    return markdown(rows) + commands(ASCENT["ascent_rivals"])


def ascent_parts():
    rows = {label: {"Variant": label} for label in _tables() if label.startswith("no ")}
    for profile in ("toy", "mostly-unfeasible", "maze-keys"):
        scores = {name: table[profile] for name, table in _on([profile]).items()}
        for label in rows.keys() & scores.keys():
            rows[label][f"`{profile}`"] = _against(scores[label], scores["ascent"])[0]
    return markdown(rows.values()) + commands(ASCENT["ascent_parts"])


TABLES = {table.__name__: table for table in (ascent_rivals, ascent_parts)}
