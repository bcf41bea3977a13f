"""The command `rank`: from a teacher to its place among the published ones."""

from argparse import Namespace
from pathlib import Path

from teachbench.analysis.baselines import PROFILE_VERSION, SUITES
from teachbench.analysis.export import interval_text, number_text, p_text
from teachbench.analysis.report import write_report
from teachbench.analysis.results import load
from teachbench.benchmarks.parts import split_key
from teachbench.benchmarks.profiles import suites
from teachbench.benchmarks.sweeps.stages import seated
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import print_table
from teachbench.cli.training import finish, plan_of, show_plan
from teachbench.errors import match_name, require


def rank(parsed: Namespace) -> int:
    suite = match_name("published suite", parsed.suite, SUITES)
    for key in read_pairs(parsed.set, "--set"):
        is_own = split_key(key)[0] == "teacher"
        require(is_own, f"with {key} set, the runs would not compare with the published ones")
    profiles = suites.SUITES[suite].ranked or None
    terms = {"source": suite, "profiles": profiles, "profile_version": PROFILE_VERSION}
    plan = plan_of(parsed, **terms, teachers=parsed.teachers, seeds=parsed.seeds)
    if parsed.dry_run:
        return show_plan(plan, parsed)
    if status := finish(plan):
        return status
    _print_standing([plan.folder(run) for run in seated(plan).runs])
    print(write_report(plan.root, baselines=True))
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
