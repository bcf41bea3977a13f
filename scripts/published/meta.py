"""The tables of docs/teachers/meta.md."""

from functools import partial

from pages import commands, markdown, mean_text
from stored import load
from sweeps import META

from teachbench.analysis import differences, statistics
from teachbench.analysis.export import estimate_text, number_text, p_text
from teachbench.benchmarks.profiles.meta import gap_track

_AGAIN = "AGAIN-R"
_NAMES = {"again": _AGAIN, "in": "IN-R", "alp-gmm": "ALP-GMM", "random": "Random"}


def by_student(scores):
    """A column for each teacher, and a row for each student that all of them have taught."""
    names = scores["teacher"].map(_NAMES)
    if "teacher.prior" in scores:
        names = names.mask(scores["teacher.prior"] == "random", f"{_AGAIN}, random prior")
    return scores.assign(name=names).pivot(index="seed", columns="name", values="score").dropna()


def lead_of_again(table, rival):
    """A seed is the same student under every teacher, so the test is paired."""
    return differences.difference(table[_AGAIN].to_dict(), table[rival].to_dict(), paired=True)


def leads(table):
    order = table.mean().sort_values(ascending=False).index
    found = {name: lead_of_again(table, name) for name in order.drop(_AGAIN)}
    corrected = statistics.holm([each.p for each in found.values()])
    cells = {
        name: {
            f"{_AGAIN}'s lead": estimate_text(each.estimate),
            "p (Holm)": p_text(p),
            "Students for whom it leads": f"{(table[_AGAIN] > table[name]).sum()} of {len(table)}",
        }
        for (name, each), p in zip(found.items(), corrected, strict=True)
    }
    return markdown(
        {"Teacher": name, "Score": mean_text(table[name])} | cells.get(name, {}) for name in order
    )


def _table(sweeps):
    return leads(by_student(load(sweeps[-1].folder).scores)) + commands(sweeps)


def by_body():
    table = by_student(load("meta-gap-track").scores)
    return markdown(
        {"Body": body, "Students": len(own)}
        | {name: number_text(own[name].mean()) for name in _NAMES.values()}
        for body, own in table.groupby(lambda seed: gap_track().traits(seed)["body"])
    )


TABLES = {name: partial(_table, sweeps) for name, sweeps in META.items()} | {"by_body": by_body}
