"""Runs that 0.1.0 stored without a hash of the modules that the user's code imports."""

import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.training.files import IMPORTS, helper_files
from teachbench.benchmarks.training.lookup import find_runs
from teachbench.storage import store


def as_begun(groups: list[list[RunConfig]], root: Path) -> list[RunConfig]:
    """Join groups of runs that differ by seed, each without that hash if it was begun so in `root`.

    Dates are all that there is to go by: no module may have been touched since the runs began.
    """
    runs = [run for group in groups for run in group]
    importing = [run for run in runs if any(key.endswith(IMPORTS) for key in run.sources)]
    if not (earlier := find_runs(root, map(_unhashed, importing))):
        return runs
    anew, runs = find_runs(root, importing), []
    for group in groups:
        old = [_unhashed(run) for run in group]
        begun = [earlier[run.name] for run in old if run.name in earlier]
        if not begun or any(run.name in anew for run in group):
            runs += group
        # Unlike the time of modification, this one moves when an older file is put in its place.
        elif max(x.stat().st_ctime for x in helper_files(group[0])) > min(map(_start, begun)):
            note = f"{begun[0].name} may have had other versions of your modules, so it is not used"
            print(f"teachbench: {note}", file=sys.stderr)
            runs += group
        else:
            runs += old
    return runs


def _unhashed(config: RunConfig) -> RunConfig:
    sources = {key: value for key, value in config.sources.items() if not key.endswith(IMPORTS)}
    return replace(config, sources=sources)


def _start(folder: Path) -> float:
    """Copying a folder renews its files' dates, but not the one in its log."""
    written = min((path.stat().st_mtime for path in folder.iterdir()), default=0.0)
    with suppress(OSError, ValueError), (folder / store.LOG).open() as log:
        return min(written, time.mktime(time.strptime(log.read(19), "%Y-%m-%d %H:%M:%S")) + 1)
    return written
