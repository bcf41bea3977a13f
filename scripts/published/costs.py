"""The CPU time of the published runs."""

from pages import markdown
from stored import core

from teachbench.analysis.labels import count_text


def run_times():
    scores, rows = core().scores, []
    for profile, runs in scores.groupby("profile", sort=False):
        seconds = runs.groupby("teacher")["cpu_seconds"].median()
        rows.append(
            {
                "Profile": f"`{profile}`",
                "Steps": count_text(round(runs["steps"].median(), -5)),
                "Random": f"{seconds['random']:.0f}",
                "The median teacher": f"{seconds.median():.0f}",
                "The slowest": f"{seconds.max():.0f}, `{seconds.idxmax()}`",
            }
        )
    return markdown(rows) + f"\nProcessor: {', '.join(scores['processor'].unique())}.\n"


TABLES = {"run_times": run_times}
