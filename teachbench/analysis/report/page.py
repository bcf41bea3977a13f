"""The report's HTML, as a file or in a notebook."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from teachbench.analysis.baselines import baselines_for
from teachbench.analysis.labels import grouped
from teachbench.analysis.report.contents import contents
from teachbench.analysis.report.episodes import Recorder
from teachbench.analysis.report.plain import Data
from teachbench.analysis.results import Location, Results, samples_of
from teachbench.analysis.runs import StoredRun, read_runs
from teachbench.analysis.samples import all_samples
from teachbench.errors import writing
from teachbench.storage import store
from teachbench.version import __version__

REPORT = "report.html"
_SCRIPTS = (
    *("dom", "state", "charts", "scenes"),
    *("board", "curves", "curriculum", "mastery", "compare", "watch", "runs", "main"),
)
_MOST_UNFINISHED = 200


@dataclass(frozen=True)
class Report:
    """A report, which Jupyter shows as the result of a cell."""

    html: str = field(repr=False)
    """The whole page."""

    def save(self, path: Location) -> Path:
        """Write the page, and return its path.

        Args:
            path: The file to write.
        """
        path = Path(path).expanduser()
        with writing(path), store.replacing(path, durable=False) as file:
            file.write(self.html.encode(errors="replace"))
        return path

    def _repr_html_(self) -> str:
        # The sandbox keeps the page and the notebook from each other's scripts and styles.
        return (
            '<iframe title="teachbench report" sandbox="allow-scripts" '
            f'style="width: 100%; height: 820px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )


def _runs(results: Results) -> Data:
    """Count the runs, and list those that did not finish."""
    samples = all_samples(samples_of(results))
    runs = [run for sample in samples for run in sample.runs]
    own = [run for run in runs if run.finished and not run.is_published]
    versions = sorted({(name, str(x)) for run in runs for name, x in run.versions.items()})
    return {
        "finished": len(own),
        "published": sum(run.is_published for run in runs),
        "teachers": len({sample.label for sample in samples if not sample.control}),
        "challenges": len(samples_of(results)),
        "smoke": any(run.settings.get("smoke") for run in runs),
        "unfinished": grouped(results.unfinished.to_dict("records"), lambda row: row["state"]),
        "versions": grouped(versions, lambda pair: pair[0]),
    }


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def make_report(
    results: Results,
    title: str,
    against: str = "random",
    metric: str = "score",
    record: Recorder | None = None,
    links: Mapping[str, str] | None = None,
) -> Report:
    """Make the page. `record` plays its episodes, and `links` has the teachers' addresses."""
    data = contents(results, against, metric, record, links or {})
    folder = files("teachbench.analysis") / "templates"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    plotly = get_plotlyjs()
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("teachbench.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return Report(
        pages.get_template(REPORT).render(
            _runs(results),
            title=title,
            version=__version__,
            most_unfinished=_MOST_UNFINISHED,
            # Without a "<", no text of a user's can end the element that holds it.
            data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
            script=script,
            plotly=plotly,
            digests=[_digest(script), _digest(plotly)],
        )
    )


def report_runs(
    folder: Path,
    own: list[StoredRun],
    published: list[StoredRun],
    against: str = "random",
    metric: str = "score",
    record: Recorder | None = None,
) -> Path:
    """Write the report of a folder's own runs, with these published ones beside them."""
    report = make_report(Results(own + published), folder.resolve().name, against, metric, record)
    return report.save(folder / REPORT)


def write_report(
    folder: Path, baselines: bool = False, *, against: str = "random", metric: str = "score"
) -> Path:
    """Write report.html into a results folder, and return its path.

    It loads no student or simulator, so the page has no episodes. `teachbench.explore` plays them.

    Args:
        folder: The results folder.
        baselines: Whether the published runs of the same challenges stand beside its own.
        against: The teacher, or label, that ratios and tests compare with at first.
        metric: The one shown at first, as for `Results.summary`.
    """
    own = read_runs(folder := Path(folder).expanduser())
    return report_runs(folder, own, baselines_for(own) if baselines else [], against, metric)
