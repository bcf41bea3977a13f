"""Tables in the README and the docs, between `<!-- table NAME -->` and `<!-- end -->`."""

import re
from pathlib import Path

import pandas as pd

from teachbench.analysis import export, statistics
from teachbench.analysis.captions import settings_text
from teachbench.analysis.differences import LEVEL
from teachbench.analysis.labels import marked
from teachbench.analysis.results import samples_of
from teachbench.analysis.shared import shared_challenges

PAGES = [
    Path("README.md"),
    *(Path(f"docs/{name}.md") for name in ("leaderboard", "findings", "controls", "speed")),
    *(Path(f"docs/{name}.md") for name in ("prompts", "long")),
    *(Path(f"docs/teachers/{name}.md") for name in ("choosing", "ascent", "meta")),
]
NOT_RUN = "Not run yet.\n"
_BLOCK = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(tables):
    """Each page's text, with every table made afresh by the function of that name."""
    return {
        page: _BLOCK.sub(lambda m: f"{m[1]}\n{tables[m[2]]()}\n{m[3]}", page.read_text())
        for page in PAGES
    }


def markdown(rows, usual=None):
    """Return a table, without each column of `usual` in which every row has the usual value."""
    table = pd.DataFrame(rows).fillna(export.NOTHING)
    if table.empty:
        return NOT_RUN
    for column, value in (usual or {}).items():
        if table[column].isin([value, "", export.NOTHING]).all():
            table = table.drop(columns=column)
    lines = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def profile_of(challenge):
    return challenge.partition(" · ")[0]


def teacher_cell(row):
    return marked(f"`{row.label}`", row.privileged)


def changes(results):
    """Return a paragraph on the settings that differ from the defaults, if any do."""
    text = settings_text(shared_challenges(samples_of(results)).challenges)
    return text and f"\n{export.markdown_text(text)}\n"


def seeds_text(*samples):
    return " and ".join(map(str, dict.fromkeys(map(len, samples))))


def commands(sweeps):
    return "\n```sh\n" + "".join(f"{sweep.command()}\n" for sweep in sweeps) + "```\n"


def mark(p_holm, lead):
    """What follows a figure that is significantly above or below Random's."""
    if p_holm < LEVEL:
        return " ▲" if lead > 0 else " ▼"
    return ""


def mean_text(scores):
    return export.estimate_text(statistics.mean(scores))
