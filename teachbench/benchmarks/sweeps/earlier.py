"""Runs that release 1 named without the modules that the user's code imports."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.training.files import IMPORTS, helper_files
from teachbench.storage import store


def as_begun(config: RunConfig, seeds: Sequence[int], root: Path) -> RunConfig:
    """Under its old name, if `root` has such runs and no helper has been touched since they began.

    Those runs hold no hash of the helpers, so dates are all that there is to go by.
    """
    sources = {key: value for key, value in config.sources.items() if not key.endswith(IMPORTS)}
    if sources == config.sources:
        return config
    old = replace(config, sources=sources)
    begun, begun_anew = (
        [path for seed in seeds if (path := root / replace(each, seed=seed).name).is_dir()]
        for each in (old, config)
    )
    if begun_anew or not begun:
        return config
    # Unlike the time of modification, this one moves when an older file is put in its place.
    if max(file.stat().st_ctime for file in helper_files(config)) > min(map(_start, begun)):
        note = f"{begun[0].name} may have had other versions of your modules, so it is not used"
        print(f"teachbench: {note}", file=sys.stderr)
        return config
    return old


def _start(folder: Path) -> float:
    """Copying a folder renews its files' dates, but not the one in its log."""
    written = min((path.stat().st_mtime for path in folder.iterdir()), default=0.0)
    with suppress(OSError, ValueError), (folder / store.LOG).open() as log:
        return min(written, time.mktime(time.strptime(log.read(19), "%Y-%m-%d %H:%M:%S")) + 1)
    return written
