import base64
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from analysis.synthetic import NASTY, write_run, write_seeds

from teachbench import InputError, published
from teachbench.analysis import report
from teachbench.analysis.report import write_report
from teachbench.storage import store


class Page(HTMLParser):
    def __init__(self, folder, **options):
        super().__init__()
        self.tags, self.text = [], ""
        path = write_report(folder, **options)
        assert path == folder / "report.html"
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())
        self.pictures = {own["alt"]: own["src"] for tag, own in self.tags if tag == "img"}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    for profile in ("baseline", NASTY, "maze"):
        options = {"profile": profile, "maze": profile == "maze", "diagnostics": profile == NASTY}
        write_seeds(root, "random", [20, 24], measures={NASTY: 7}, **options)
        write_seeds(root, NASTY, [50, 56], scouting=0.25, gap=4, levels=("high",), **options)
    write_run(root, "random", 2, state="failed")
    return Page(root)


def test_it_shows_everything(page):
    assert set(page.pictures) == {
        *("Aggregates", "Performance profiles", "Sample efficiency"),
        *("Scores by challenge", "Ratio to random with high knowledge", "Learning curves"),
        *("Overall", "Where the steps went", "Steps by tag", "Diagnostics"),
        *("By trained steps", "Test tasks mastered", "Where the student was sent"),
        *("The curriculum in motion", "Solved rate by family", "Levels over time"),
        *(f"{name} of training levels" for name in ("Walls", "Path length", "Solvable share")),
    }
    for expected in (
        "53.0[14.9, 91.1]",
        "2 of 3",
        "3k1k",
        "average 37.5 there and 35.5 on lanes",
        "largest difference in one run is 4.0",
        "random on baseline · ppo, seed 2: the loss went <b>NaN</b>",
    ):
        assert expected in page.text


def test_it_needs_no_network_and_names_stay_text(page):
    assert NASTY in page.text
    for tag, attributes in page.tags:
        assert tag != "script"
        assert all(attributes.get(key, "#").startswith(("#", "data:")) for key in ("src", "href"))
    for source in page.pictures.values():
        if "svg" in source[:20]:
            drawing = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
            assert not drawing.findall(".//{*}script")
            assert "alert" in "".join(drawing.itertext())


def test_one_run_gives_the_same_page_whatever_the_users_style(tmp_path):
    write_run(tmp_path, score=0, engine="box2d", smoke=True)
    page = Page(tmp_path)
    for said in ("One seed: no interval", "Random is at 0%: no ratio", "Smoke runs"):
        assert said in page.text
    assert "Engine gap" not in page.text and "nan" not in page.text.split()
    first = (tmp_path / "report.html").read_bytes()
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        assert write_report(tmp_path).read_bytes() == first
        assert matplotlib.rcParams["font.size"] == 30


def test_a_teacher_with_no_finished_run_keeps_its_place(tmp_path):
    for maze in (False, True):
        write_run(tmp_path, maze=maze)
        write_run(tmp_path, "riac", state="failed", maze=maze)
    write_run(tmp_path, profile="rugged", state="waiting")
    page = Page(tmp_path)
    assert "2 failed, 1 waiting" in page.text and "0 of 1" in page.text
    assert {"Levels over time", "Walls of training levels"} <= set(page.pictures)


@pytest.mark.parametrize("table", [store.EPISODES, store.EVALUATIONS])
@pytest.mark.parametrize("keep", [0, 0.7])
def test_a_damaged_table_costs_only_its_figures(tmp_path, table, keep):
    path = write_run(tmp_path, score=90, smoke=True) / table
    text = path.read_text()
    path.write_text(text[: text.rfind("\n", 0, int(keep * len(text))) + 3])
    page = Page(tmp_path)
    assert f"Not drawn: {path}" in page.text
    assert "Learning curves" in page.pictures


def test_parkour_gets_an_overall_section(tmp_path):
    for body in ("walker", "fish", "climber"):
        write_run(tmp_path, profile=f"parkour-{body}", dims=1)
    page = Page(tmp_path)
    assert "parkour overall · ppo" in page.text and "Smoke" not in page.text
    assert "its mean over profile=parkour-climber, profile=parkour-fish" in page.text


def test_another_rival_and_metric(tmp_path):
    for teacher, scores in (("random", [20, 24]), ("riac", [40, 48])):
        write_seeds(tmp_path, teacher, scores, tables=False)
    write_seeds(tmp_path, "random", [1, 2], profile="rugged", tables=False)
    page = Page(tmp_path, against="RIAC", metric="auc")
    for said in ("Ratio to riac", "Mean auc", "27.5[0.0, 59.3]", "0.50[", "No finished riac"):
        assert said in page.text
    with pytest.raises(InputError, match="unknown metric"):
        write_report(tmp_path, metric="nothing")


def test_the_readme_the_report_and_the_leaderboard_have_one_order(monkeypatch, tmp_path):
    # The tables are in question, and the figures of 300 runs take long.
    for name in ("challenge_pictures", "radar_pictures", "aggregate_pictures"):
        monkeypatch.setattr(report, name, lambda *_: [])
    root = Path(__file__).parents[2]
    for run in (root / "results/stumps").iterdir():
        (tmp_path / run.name).symlink_to(run)
    board = write_report(tmp_path).read_text("utf-8").partition("</table>")[0]
    headline = (root / "README.md").read_text("utf-8").partition("<!-- table headline -->")[2]
    in_readme = re.findall(r"^\| `(.*?)`", headline.partition("<!-- end")[0], re.MULTILINE)
    ranked = list(published("stumps").leaderboard()["label"])
    assert re.findall(r"</i>(.*?)(?: \[privileged\])?</th>", board) == ranked
    assert "oracle [privileged]</th>" in board
    on_core = list(published("core").leaderboard()["label"])
    assert in_readme == list(dict.fromkeys([*on_core[:5], "random"]))


def test_nothing_is_written_without_runs(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        write_report(tmp_path)
    assert not list(tmp_path.iterdir())
