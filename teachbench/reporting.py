"""The report with its episodes. `analysis` makes the page, and `benchmarks` plays them."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from teachbench.analysis import report
from teachbench.analysis.baselines import SUITES, baselines_for
from teachbench.analysis.report.page import REPORT, Report, make_report
from teachbench.analysis.results import Location, Results, published
from teachbench.analysis.runs import read_runs
from teachbench.errors import require
from teachbench.storage import store
from teachbench.storage.packs import is_pack
from teachbench.storage.published import CORE


def _record(folder: Path, places: Sequence[int]) -> list[dict[str, Any]]:
    from teachbench.benchmarks.training.recording import record  # Only if there is a policy.

    return record(folder, places)


report_runs = partial(report.report_runs, record=_record)


def _is_suite(place: Path) -> bool:
    """Whether this names a published suite, and no folder of that name holds runs."""
    return str(place) in (CORE, *SUITES) and not (is_pack(place) or store.run_folders(place))


def default_path(source: Location) -> Path:
    """Return where a report goes: into its results folder, or else into the present folder."""
    place = Path(source).expanduser()
    return place / REPORT if place.is_dir() and not _is_suite(place) else Path(f"{place.name}.html")


def explore(
    source: Results | Location,
    *,
    baselines: bool = False,
    against: str = "random",
    metric: str = "score",
    links: Mapping[str, str] | None = None,
) -> Report:
    """The report of `teachbench report`. Jupyter shows it, and `.save(path)` writes it.

    Args:
        source: Loaded results, a results folder or pack, or the name of a published suite.
        baselines: Whether the published runs of the same challenges stand beside a folder's.
        against: The teacher, or label, that ratios and tests compare with at first.
        metric: The one shown at first, as for `Results.summary`.
        links: Addresses by teacher, to which the leaderboard links their names.
    """
    if isinstance(source, Results):
        require(not baselines, "for loaded results, give baselines=True to teachbench.load")
        return make_report(source, "Results", against, metric, _record, links)
    kind = type(source).__name__
    require(
        isinstance(source, str | os.PathLike), f"explore takes results or a folder, not a {kind}"
    )
    if _is_suite(place := Path(source).expanduser()):
        return make_report(published(place.name), place.name, against, metric, _record, links)
    own = read_runs(place)
    results = Results(own + baselines_for(own) if baselines else own)
    return make_report(results, place.resolve().name, against, metric, _record, links)
