"""The command `rank`: from a teacher to its place among the published ones."""

from argparse import Namespace

from teachbench.analysis.baselines import SUITES, baselines_for
from teachbench.analysis.results import Results
from teachbench.analysis.runs import StoredRun, read_runs
from teachbench.benchmarks.parts import split_key
from teachbench.benchmarks.profiles import suites
from teachbench.benchmarks.sweeps.stages import folders_of
from teachbench.cli.comparing import Comparison
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import counted
from teachbench.cli.standing import print_standing
from teachbench.cli.training import finish, plan_of, show_plan, sweep_of
from teachbench.errors import match_name, require
from teachbench.reporting import report_runs
from teachbench.storage import store


def rank(parsed: Namespace) -> int:
    suite = match_name("published suite", parsed.suite, dict.fromkeys(["core", *SUITES]))
    for key in read_pairs(parsed.set, "--set"):
        is_own = split_key(key)[0] == "teacher"
        require(is_own, f"with {key} set, the runs would not compare with the published ones")
    terms = {"source": suite, "profiles": suites.SUITES[suite].ranked or None}
    wanted = sweep_of(parsed, **terms, teachers=parsed.teachers, seeds=parsed.seeds)
    plan = plan_of(parsed, wanted)
    for folder in store.run_folders(plan.root) if parsed.out else ():
        StoredRun.read(folder)  # It refuses a later release's run now, as the report would.
    print(_terms(suite))
    comparison = Comparison(parsed, wanted, plan, published=True)
    if parsed.dry_run:
        return show_plan(plan, parsed)
    if status := next(filter(None, map(finish, comparison.plans)), 0):
        return status
    folders, everyone = folders_of(plan), comparison.results()
    labels = set(everyone.filter(run=[folder.name for folder in folders]).scores["label"])
    compared = _on_equal_terms(everyone, labels)
    # The control is not ranked, so the report shows it wherever it has run.
    if lacking := set(everyone.scores["label"]) - {*compared.scores["label"], "control"}:
        print(f"Left out, for lack of a challenge: {counted(len(lacking), 'published teacher')}")
    compared.decisions = everyone.decisions
    print_standing(compared, comparison.against, labels)
    absent = set(everyone.scores.query("label in @lacking")["run"])
    own = read_runs(plan.root)  # Any that were run on other terms are challenges of their own.
    published = [run for run in baselines_for(own, strict=False) if run.name not in absent]
    print(report_runs(plan.root, own, published))
    return 0


def _terms(name: str) -> str:
    suite = suites.SUITES[name]
    text = f"Comparing with the published runs of {name}."
    if others := [each for each in suite.profiles if suite.ranked and each not in suite.ranked]:
        text += f" Too few are published to rank on {', '.join(others)}."
    return text


def _on_equal_terms(results: Results, own: set[str]) -> Results:
    """Keep the challenges that all one's own teachers have, and the teachers that have them all."""
    played = results.scores.groupby("label")["challenge"].agg(set)
    common = set.intersection(*played[list(own)])
    return results.filter(label=[label for label, names in played.items() if names >= common])
