"""The command `tune`."""

import sys
from argparse import Namespace
from typing import Any

from teachbench import api
from teachbench.analysis.metrics import check_metric
from teachbench.benchmarks.sweeps.costs import cpu_seconds, spell_duration
from teachbench.benchmarks.tuning.search import SWEEP_OPTIONS, open_search
from teachbench.benchmarks.tuning.trials import NothingFinished
from teachbench.cli import FAILED
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import counted
from teachbench.errors import printable, require


def tune(parsed: Namespace) -> int:
    require(parsed.out or parsed.dry_run, "--out DIR is needed, to say where the study goes")
    given: dict[str, Any] = vars(parsed) | {"settings": read_pairs(parsed.set, "--set")}
    given["out"] = parsed.out or "."
    options = {key: given[key] for key in (*SWEEP_OPTIONS, "out", "trials", "seeds", "batch")}
    parts = parsed.profiles, parsed.teacher, read_pairs(parsed.space, "--space")
    if parsed.dry_run:
        search = open_search(*parts, **options)
        check_metric(parsed.metric, search.measures())
        runs = search.plan({}).runs
        at_once = min(search.sweep.options.workers, search.batch * len(runs))
        time = spell_duration(search.trials * sum(map(cpu_seconds, runs)) / at_once)
        size = f"{counted(search.trials, 'trial')} of {counted(len(runs), 'run')}"
        print(f"{size}: about {time} with {counted(at_once, 'worker')}")
        return 0
    try:
        study = api.tune(*parts, metric=parsed.metric, **options)
    except NothingFinished as error:
        print(f"teachbench: failed: {printable(error)}", file=sys.stderr)
        return FAILED
    print(f"next, on the test:\n{study.command}")
    return 0
