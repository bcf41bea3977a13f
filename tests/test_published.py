"""results/, and the tables that are made from it."""

import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import teachbench as tb
from teachbench.analysis import defaults
from teachbench.analysis.runs import read_runs
from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.sweeps.plan import make_plan
from teachbench.benchmarks.sweeps.sweep_file import open_sweep
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.cli.parser import make_parser, read_pairs
from teachbench.storage import store

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def runs():
    return [run for pack in sorted(ROOT.glob("results/*/")) for run in read_runs(pack)]


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT / "scripts/published")


def test_every_run_is_whole_and_its_tasks_give_its_score(runs):
    assert runs
    for run in runs:
        assert run.packed and run.finished, run.reason
        assert len(run.final_evaluation) == len(run.evaluations())
    assert sum(path.stat().st_size for path in (ROOT / "results").rglob("*.*")) < 30e6


def test_core_has_its_parts_runs_on_its_own_profiles(runs):
    own = [run for run in runs if run.settings["profile"] in SUITES["core"].profiles]
    names = {run.name for run in own if run.folder.parent.name in ("stumps", "hard")}
    core = tb.published("core")
    assert set(core.scores["run"]) <= names
    for teacher in ("random", "control"):
        assert set(core.filter(teacher=teacher).scores["run"]) == {
            name for name in names if f"_{teacher}_" in name
        }
    covered = {name.partition(" ")[0] for name in core.overall().attrs["challenges"]}
    assert covered == set(SUITES["core"].ranked)
    assert len(core.leaderboard()) >= 28


def test_no_run_names_a_folder_of_the_machine_that_made_it(runs):
    assert [run.name for run in runs if '"/' in run.packed.description] == []


def test_the_documented_commands_still_ask_for_these_very_runs(scripts, runs, tmp_path):
    """It fails when a default changes. Such a change needs a new profile version, and new runs."""
    from sweeps import SWEEPS

    for run in runs:  # A plan finds the runs that an earlier release named otherwise, in folders.
        (folder := tmp_path / run.folder.parent.name / run.name).mkdir(parents=True)
        (folder / store.RUN).write_text(run.packed.description, "utf-8")
    planned = set()
    for sweep in {sweep for group in SWEEPS.values() for sweep in group}:
        parsed = vars(make_parser().parse_args(shlex.split(sweep.command())[1:]))
        keys = "profiles teachers students seeds steps engine evaluations validation"
        keys += " knowledge equal profile_version"
        given = {key: parsed[key] for key in keys.split() if parsed[key]}
        given["settings"] = read_pairs(parsed["set"], "--set")
        plan = make_plan(open_sweep(parsed["source"], **given, out=tmp_path / sweep.folder))
        planned |= {(sweep.folder, plan.folder(run).name) for run in plan.runs}
    for run in runs:
        # A run that learns from a classroom is named after it, so only once that is built.
        if not run.stored(store.RUN)["config"]["teacher_settings"].get("classroom"):
            assert (run.folder.parent.name, run.name) in planned


def test_the_defaults_that_captions_read_are_todays(scripts):
    from defaults import text

    assert defaults.FILE.read_text() == text(), "run `python scripts/published`"


def test_the_tables_in_the_docs_are_those_of_the_runs(scripts):
    import pages

    tables = runpy.run_path(str(ROOT / "scripts/published/__main__.py"))["TABLES"]
    for page, text in pages.filled(tables).items():
        assert page.read_text() == text, "run `python scripts/published`"


def test_a_finding_names_a_side_only_if_its_corrected_test_passes(scripts):
    from answers import contrasts

    low, high, near = [1, 2, 3], [21, 22, 23], [4, 5, 6]
    rows = [({}, low, high), ({}, high, low), ({}, near, low), ({}, near, [4, 6, 8])]
    rows += [({}, near, [3, 5, 8]), ({}, [90], low), ({}, [], low)]

    def verdicts(rows):
        return [line.split(" | ")[-1][:-2] for line in contrasts("A", "B", rows).splitlines()[2:]]

    assert verdicts(rows) == ["B", "A", *["cannot tell"] * 4]
    assert verdicts(rows[2:3]) == ["A"]


def test_an_answer_names_a_leader_or_else_the_largest_leads_that_are_possible(scripts):
    from answers import lead, welch

    low, high, near = [1, 2, 3], [21, 22, 23], [2, 3, 4]
    assert lead("a", "b", welch(high, low)) == "**A leads b by 20.0 [17.7, 22.3] points.**\n"
    assert lead("a", "b", welch(low, high)) == "**A trails b by 20.0 [17.7, 22.3] points.**\n"
    assert lead("a", "b", welch(near, low), " here") == (
        "**We cannot tell here: a minus b is 1.0 [-1.3, 3.3] points, so the data allow a lead of "
        "up to 3.3 for the first, or 1.3 for the second.**\n"
    )
    assert lead("a", "b", welch([], low)) == "Not run yet.\n"


def test_a_family_counts_the_seeds_that_all_its_members_have(scripts):
    from answers import family

    scores = {"P": {0: 10, 1: 20, 2: 90}, "Q": {0: 30, 1: 60}, "R": {0: 100}}
    assert family(scores, ["P", "Q"]).to_dict() == {0: 20, 1: 40}
    assert family(scores, ["P", "absent"]).empty


def test_a_rank_correlation_is_over_the_teachers_that_both_sides_have(scripts):
    from answers import rank_correlation

    def side(names, means):
        return {name: pd.Series([x - 1, x + 1]) for name, x in zip(names, means, strict=True)}

    first = side([*"abcdefg", "control"], [1, 2, 3, 4, 5, 6, 7, 8])
    second = side([*"abcdef", "control"], [20, 10, 30, 40, 50, 99, 0])
    # One swap of neighbours: 1 - 6 * 2 / (6 * 35). Twelve of the 720 orders are as extreme.
    expected = {"Teachers": 6, "Spearman's ρ": "0.94 [0.38, 1.00]", "p": "0.017"}
    assert rank_correlation(first, second) == expected


def test_the_leaders_are_the_first_eight_once_core_is_whole(scripts):
    from sweeps import LEADERS

    ranked = tb.published("core").overall().query("teacher != 'control'")
    is_whole = ranked["seeds"].min() >= 5 and SUITES["core"].ranked == SUITES["core"].profiles
    assert list(LEADERS) == (list(ranked["teacher"][:8]) if is_whole else [])


def test_a_lead_over_students_is_paired_and_counts_those_that_all_have_taught(scripts):
    from meta import by_student, leads

    rows = [("again", "nearest", seed, 10 * seed + lead) for seed, lead in enumerate((2, 3, 4, 9))]
    rows += [("again", "random", seed, 10 * seed) for seed in range(3)]
    table = by_student(pd.DataFrame(rows, columns=["teacher", "teacher.prior", "seed", "score"]))
    last = leads(table).splitlines()[-1]
    assert last.startswith("| AGAIN-R, random prior | 10.0")
    assert last.endswith("| 3.0 [0.5, 5.5] | 0.035 | 3 of 3 |")


def test_a_run_is_published_once_and_can_be_verified(scripts, command, monkeypatch, tmp_path):
    script = runpy.run_path(str(ROOT / "scripts/published/__main__.py"))
    monkeypatch.chdir(tmp_path)
    folder = Run(configure("toy", "random", steps=300)).execute(Path("runs/published/hard"))
    script["publish"](["random"])
    status, output, _ = command(f"verify results/hard/{folder.name}")
    assert status == 0
    assert "100 rows of evaluations.csv, the curve and the policy's digest at 12 tests" in output
    assert "policy.npz, and the result" in output

    before = {path: path.read_bytes() for path in Path("results/hard").iterdir()}
    shutil.rmtree("runs")
    script["mark_as_done"]("hard")
    assert store.run_state(folder)[0] == "finished"
    script["publish"]()
    assert before == {path: path.read_bytes() for path in Path("results/hard").iterdir()}


def test_a_rerun_gives_the_published_curve(tmp_path):
    """This one has no sums whose rounding could depend on the processor."""
    rerun = tb.run("toy", "oracle", seed=0, out=tmp_path)
    stored = tb.published("toy").filter(run=rerun.scores["run"][0])
    assert rerun.curves["score"].tolist() == stored.curves["score"].tolist()
    assert rerun.curves["mean_return"].tolist() == pytest.approx(
        stored.curves["mean_return"].tolist()
    )
    assert stored.curves["mean_return"].iloc[-1] > 0
