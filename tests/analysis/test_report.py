"""What the report holds. test_report_in_browser.py tests what a reader can do with it."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from analysis.reading import board, data_in, report_data, students
from analysis.synthetic import NASTY, write_run, write_seeds

import teachbench as tb
from teachbench.analysis.packing import pack_runs
from teachbench.analysis.report import contents, episodes, write_report
from teachbench.names import TEACHERS
from teachbench.storage import store

ROOT = Path(__file__).parents[2]


def test_a_challenges_table_is_the_summary(tmp_path):
    write_seeds(tmp_path, "random", [20, 24])
    write_seeds(tmp_path, "riac", [50, 56], scouting=0.25, gap=4, measures={"reach": 7})
    write_run(tmp_path, "random", 2, state="failed")
    data = data_in(page := write_report(tmp_path).read_text("utf-8"))
    riac, random = board(data, 0).values()
    assert (riac["mean"], riac["scouting"], random["seeds"]) == (
        "53.0 [14.9, 91.1]",
        "25%",
        "2 of 3",
    )
    assert [each["name"] for each in data["metrics"]] == [
        *("score", "auc", "mean_return", "measure.reach")
    ]
    about = " ".join(data["challenges"][0]["about"])
    assert "average 37.5 there and 35.5 on lanes" in about and "one run is 4.0 points" in about
    assert "random on baseline · ppo, seed 2: the loss went &lt;b&gt;NaN" in page


def test_the_curriculum_has_training_tasks_only_and_follows_them_through_time(tmp_path):
    write_seeds(tmp_path, "riac", [50, 56], scouting=0.25, diagnostics=True)
    views = students(report_data(tmp_path))["riac"]
    curriculum = views["curriculum"]
    periods = np.repeat(np.arange(10), curriculum["counts"])
    # Its tasks climb the first parameter evenly, and its probes lie at the top.
    assert np.abs(np.array(curriculum["axes"][0]["values"]) - (periods + 0.5) / 10).max() < 0.051
    assert curriculum["trends"][0]["mean"] == pytest.approx(np.arange(0.05, 1, 0.1), abs=0.02)
    shares = {each["name"]: each["whole"] for each in views["diagnostics"]["outcomes"]}
    assert shares == {"mastered": 25, "failed": 75}
    assert views["mastery"]["tasks"] == [100] * 50 + [50] * 6 + [0] * 44


def test_a_users_text_ends_no_element_and_the_same_runs_give_the_same_file(tmp_path):
    write_seeds(tmp_path, NASTY, [50, 56], profile="</script><!--", measures={NASTY: 7})
    page = write_report(tmp_path).read_text("utf-8")
    assert page.count("</script>") == 3 and "<!--" not in page
    assert data_in(page)["teachers"][0]["label"] == NASTY
    assert write_report(tmp_path).read_text("utf-8") == page


@pytest.mark.parametrize(
    ("table", "view"), [(store.EPISODES, "curriculum"), (store.EVALUATIONS, "mastery")]
)
@pytest.mark.parametrize("keep", [0, 0.7])
def test_a_damaged_table_costs_only_its_view(tmp_path, table, view, keep):
    path = write_run(tmp_path, score=90, diagnostics=True) / table
    text = path.read_text()
    path.write_text(text[: text.rfind("\n", 0, int(keep * len(text))) + 3])
    views = students(report_data(tmp_path))["random"]
    assert str(path) in views[view]["missing"]
    assert {name for name in views if "missing" in views[name]} == {view, "episodes"}


def test_a_view_without_data_gives_the_true_reason(tmp_path):
    (write_run(tmp_path / "runs") / store.EPISODES).unlink()
    pack_runs([tmp_path / "runs"], tmp_path / "pack")
    for folder, words in (
        ("runs", "folders of these runs hold no"),
        ("pack", "packed without their"),
    ):
        views = students(report_data(tmp_path / folder))["random"]
        assert f"{words} training tasks" in views["curriculum"]["missing"]
        assert f"{words} diagnostics" in views["diagnostics"]["missing"]
        assert f"{words} policies" in views["episodes"]["missing"]


def test_parkour_is_also_pooled(tmp_path):
    for body in ("walker", "fish", "climber"):
        write_run(tmp_path, profile=f"parkour-{body}", dims=1)
    data = report_data(tmp_path)
    pooled = data["challenges"][-1]
    assert pooled["name"] == "parkour overall" and "several challenges" in pooled["missing"]
    assert data["metrics"][0]["overall"]["challenges"] == [3]


def test_the_baseline_and_metric_asked_for_come_first_however_few_are_offered(
    tmp_path, monkeypatch
):
    for score, teacher in enumerate(("riac", "random", "adr", "spdl")):
        write_seeds(tmp_path, teacher, [score, score + 8], tables=False)
    monkeypatch.setattr(contents, "_MOST_TESTS", 1)
    data = report_data(tmp_path, against="RIAC", metric="auc")
    assert (data["baselines"], data["metrics"][0]["name"]) == (["riac", "random", "spdl"], "auc")
    with pytest.raises(tb.InputError, match="unknown metric"):
        write_report(tmp_path, metric="nothing")


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkers")
    options = {"students": ["ppo"], "seeds": 1, "tier": "smoke", "workers": 1, "out": folder}
    tb.sweep(profiles=["mostly-unfeasible"], teachers=["random", "riac"], **options)
    return folder


def test_an_episode_is_the_one_that_was_scored_and_a_pack_plays_it_too(walkers, tmp_path):
    played = students(data_in(tb.explore(walkers).html))
    results = tb.load(walkers).filter(teacher="riac")
    tests, own = results.evaluations(), played["riac"]["episodes"]
    tests = tests.drop_duplicates("test_task", keep="last").set_index("test_task").loc[own["tasks"]]
    assert own["tasks"] == played["random"]["episodes"]["tasks"]
    assert [film["return"] for film in own["films"]] == pytest.approx([*tests["return"]], abs=1e-3)
    for film in own["films"]:
        assert len(film["frames"]) == 1 + -(-film["length"] // film["stride"])
    pack_runs([walkers], tmp_path / "pack", ["riac", "random"])
    assert students(data_in(tb.explore(tmp_path / "pack").html))["riac"]["episodes"] == own


def test_students_beyond_the_limit_or_with_a_damaged_policy_say_so(walkers, tmp_path, monkeypatch):
    shutil.copytree(walkers, tmp_path / "runs")
    for path in (tmp_path / "runs").glob(f"*/{store.POLICY}"):
        path.write_bytes(b"PK")
    monkeypatch.setattr(episodes, "_MOST_STUDENTS", 1)
    first, second = students(data_in(tb.explore("runs").html)).values()
    reasons = first["episodes"]["missing"] + second["episodes"]["missing"]
    assert "is missing or damaged" in reasons and "To stay small" in reasons


def test_no_code_that_a_run_names_is_run_to_play_it(tmp_path):
    Path("mine.py").write_text("open('ran', 'w')")
    (write_run(tmp_path / "runs", profile="mine.py:Own") / store.POLICY).touch()
    reason = students(data_in(tb.explore("runs").html))["random"]["episodes"]["missing"]
    assert "needs your own code" in reason and not Path("ran").exists()


def test_a_suites_name_serves_as_the_folder_unless_one_of_that_name_has_runs(command):
    assert command("report maze")[:2] == (0, "maze.html\n")
    assert list(board(data_in(Path("maze.html").read_text("utf-8")), 0)) == list(
        tb.published("maze").overall()["label"]
    )
    write_run(Path("maze"), "adr")
    assert command("report maze --out mine.html")[:2] == (0, "mine.html\n")
    assert list(board(data_in(Path("mine.html").read_text("utf-8")), 0)) == ["adr"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [(".", "no runs"), ("core --out absent/a.html", "no folder"), ("core --out .", "is a folder")],
)
def test_bad_input_is_refused_and_nothing_is_written(command, tmp_path, flags, message):
    status, _, errors = command(f"report {flags}")
    assert status == 2 and message in errors and not list(tmp_path.iterdir())


def test_the_readme_and_the_leaderboard_have_one_order():
    headline = (ROOT / "README.md").read_text("utf-8").partition("<!-- table headline -->")[2]
    in_readme = re.findall(r"^\| `(.*?)`", headline.partition("<!-- end")[0], re.MULTILINE)
    on_core = list(tb.published("core").leaderboard()["label"])
    assert in_readme == list(dict.fromkeys([*on_core[:5], "random"]))


def test_the_site_has_a_page_for_every_teacher():
    links = runpy.run_path(str(ROOT / "scripts/generate/docs_hook.py"))["teacher_pages"]()
    assert links.keys() >= TEACHERS.entries.keys()
    assert links["goal-gan"] == "teachers/box.html#goalgan"
