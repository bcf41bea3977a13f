"""The command `rank`: from a teacher to its place among the published ones."""

from argparse import Namespace
from pathlib import Path

from teachbench.analysis.baselines import PROFILE_VERSION, SUITES, baselines_for
from teachbench.analysis.export import interval_text, number_text, p_text
from teachbench.analysis.report import report_runs
from teachbench.analysis.results import load
from teachbench.analysis.runs import StoredRun, read_runs
from teachbench.benchmarks.parts import split_key
from teachbench.benchmarks.profiles import suites
from teachbench.benchmarks.sweeps.stages import with_classrooms
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import print_table
from teachbench.cli.training import finish, plan_of, show_plan
from teachbench.errors import match_name, require
from teachbench.storage import store


def rank(parsed: Namespace) -> int:
    suite = match_name("published suite", parsed.suite, SUITES)
    for key in read_pairs(parsed.set, "--set"):
        is_own = split_key(key)[0] == "teacher"
        require(is_own, f"with {key} set, the runs would not compare with the published ones")
    profiles = suites.SUITES[suite].ranked or None
    terms = {"source": suite, "profiles": profiles, "profile_version": PROFILE_VERSION}
    plan = plan_of(parsed, **terms, teachers=parsed.teachers, seeds=parsed.seeds)
    for folder in store.run_folders(plan.root) if parsed.out else ():
        StoredRun.read(folder)  # It refuses a later release's run now, as the report would.
    if parsed.dry_run:
        return show_plan(plan, parsed)
    if status := finish(plan):
        return status
    _print_standing([plan.folder(run) for run in with_classrooms(plan).runs])
    own = read_runs(plan.root)  # Any that were run on other terms are challenges of their own.
    print(report_runs(plan.root, own, baselines_for(own, strict=False)))
    return 0


def _print_standing(folders: list[Path]) -> None:
    results = load(*folders, baselines=True)
    table, own = results.overall(), [folder.name for folder in folders]
    labels = set(results.filter(run=own).scores["label"])
    rows = [
        (
            ">" * (row.label in labels),
            row.label,
            row.seeds,
            number_text(row.mean),
            interval_text(row.mean_low, row.mean_high, 1),
            p_text(row.p_holm),
        )
        for row in table.itertuples()
    ]
    print(f"Mean score on {', '.join(table.attrs['challenges'])}")
    print_table([("", "teacher", "seeds", "mean", "95% interval", "p against random"), *rows])
