"""The report as a reader uses it, in headless Chromium. Its console must stay empty."""

import pandas as pd
import pytest
from analysis.browser import DRIVER, Page, start_chromium
from analysis.synthetic import NASTY, write_run, write_seeds
from selenium.webdriver import ActionChains, Keys

import teachbench as tb
from teachbench.analysis.export import interval_text, number_text, p_text, ranks_text
from teachbench.storage import store

pytestmark = pytest.mark.skipif(not DRIVER, reason="chromedriver is not on the PATH")
VIEWS = ("leaderboard", "curves", "compare", "watch", "runs")
MARKUP = "<b>%{x}</b> &amp; <img src=x onerror=alert(1)>"
SCORES = {
    "random": [20, 24, 23],
    "riac": [60, 66, 61],
    "adr": [5, 9, 8],
    "plr": [21, 30, 25],
    NASTY: [50, 58, 51],
    MARKUP: [40, 41, 45],
}


@pytest.fixture(scope="module")
def driver():
    with start_chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    for shift, profile in enumerate(("baseline", NASTY, "maze")):
        options = {"profile": profile, "maze": profile == "maze", "diagnostics": True}
        for teacher, scores in SCORES.items():
            levels = ("high",) if teacher == "adr" else ("no", "low", "high")
            own = [score + shift * seed for seed, score in enumerate(scores)]
            write_seeds(root, teacher, own, levels=levels, scripts={MARKUP: 30}, **options)
    tb.explore(root, links={"riac": "box.html#riac"}).save(root / "report.html")
    return root


@pytest.fixture
def visit(driver):
    def visit(path, address="", **options):
        return Page(driver, path, address, **options)

    yield visit
    driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert driver.get_log("browser") == []  # A request that is blocked is logged too.


@pytest.fixture
def page(visit, folder):
    return visit(folder / "report.html")


def with_intervals(table, name, digits=1):
    rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    return [f"{number_text(x, digits)} {interval_text(*ends, digits)}".strip() for x, *ends in rows]


def labels(page):
    return [name.removesuffix(" [privileged]") for name in page.teachers()]


def test_the_numbers_are_those_of_overall_for_each_baseline_and_metric(page, folder):
    results = tb.load(folder)
    page.one("#more").click()
    for against, metric, title in (
        ("random", "score", "Final score"),
        ("riac", "score", "Final score"),
        (NASTY, "auc", "Mean score over training"),
    ):
        page.choose("baseline", against)
        page.choose("metric", title)
        table = results.overall(against, metric=metric)
        assert page.texts("#verdict") == [results.verdict(against=against, metric=metric)]
        assert labels(page) == list(table["label"])
        assert page.column("rank") == [
            *map(ranks_text, table["rank_low"], table["rank_high"], strict=True)
        ]
        for name in ("mean", "difference"):
            assert page.column(name) == with_intervals(table, name)
        for shown, row in zip(page.column("finding"), table.itertuples(), strict=True):
            finding = "▲" if row.difference > 0 else "▼"
            finding = finding if row.p_holm < 0.05 else "undecided"
            if row.label == against:
                assert shown == "baseline"
            else:
                assert shown.startswith(finding) and shown.endswith(p_text(row.p_holm).lstrip("<"))
        aggregates = results.aggregate(against, metric=metric)
        assert page.column("improvement") == with_intervals(aggregates, "improvement", 2)


def test_one_challenges_numbers_are_those_of_the_summary(page, folder):
    page.choose("challenge", "maze")
    page.choose("baseline", "plr")
    page.one("#more").click()
    table = tb.load(folder).filter(profile="maze").summary("plr")
    for name, digits in (("mean", 1), ("iqm", 1), ("auc", 1), ("ratio", 2), ("improvement", 2)):
        assert page.column(name) == with_intervals(table, name, digits)


def test_columns_sort_by_keyboard_and_keep_the_focus(page):
    best_first = labels(page)
    page.one("#sort-mean").send_keys(Keys.ENTER)
    assert labels(page) == best_first
    ActionChains(page.driver).send_keys(Keys.ENTER).perform()
    assert labels(page) == best_first[::-1]
    assert page.each("[aria-sort]", "[x.dataset.key, x.ariaSort]") == [["mean", "ascending"]]
    for _ in range(2):  # The baseline has no difference, and comes last either way.
        page.one("#sort-difference").click()
        assert labels(page)[-1] == "random"
    assert labels(page)[0] == "adr"


def test_teachers_filter_and_link_to_their_pages(page):
    assert page.each("#board a", "x.getAttribute('href')") == ["box.html#riac"]
    page.choose("family", "Your own")
    assert labels(page) == [NASTY, MARKUP]
    page.choose("knowledge", "High: an easy task or a guide")
    assert page.texts(".missing") == ["No teacher here passes both filters."]
    page.choose("family", "All")
    assert page.teachers() == ["adr [privileged]"]


def test_curves_turn_off_and_show_their_values_and_names_as_text_on_hover(page):
    page.go("curves")
    page.choose("challenge", "baseline")
    page.one("#show-0").send_keys(Keys.SPACE)
    (lines,) = page.each(".chart", "x.data.filter((line) => line.name).map((line) => line.y)")
    assert [line[-1] for line in lines] == [53, 42, 25.33, 22.33, 7.333]
    ActionChains(page.driver).move_to_element(page.all(".scatterlayer .point")[3]).perform()
    hover = " ".join(page.wait(lambda: page.texts(".hoverlayer text")))
    assert NASTY in hover and MARKUP in hover and "53 [42.2, 63.8]" in hover and "riac" not in hover
    assert f"best scripted policy: {MARKUP}" in page.texts(".chart text")


def test_a_score_leads_to_two_teachers_whose_tasks_move_with_the_slider(page):
    page.one("td.heat button").click()
    page.choose("second", "random")
    assert page.texts("#first :checked, #challenge :checked") == ["baseline", "riac"]

    def spans():
        values = page.each("[aria-label^='Training tasks']", "x.data.flatMap((each) => each.x)")
        return [(round(min(each), 1), round(max(each), 1)) for each in values]

    assert spans() == [(0.9, 1), (0, 1)]
    page.one("#period").send_keys(Keys.HOME, Keys.RIGHT, Keys.RIGHT)
    assert spans()[0] == (0.2, 0.3) and page.texts("output") == ["20–30% of training"]


def test_mazes_move_with_the_slider_and_are_scored_by_family(page):
    page.go("compare")
    page.choose("challenge", "maze")
    late = page.pictures(".pair .gallery canvas")
    page.one("#period").send_keys(Keys.HOME)
    assert late and not set(late) & set(page.pictures(".pair .gallery canvas"))
    assert page.texts(".families tbody td") == ["100%", "19%", "29%", "0%"]


def test_the_largest_difference_between_two_curricula_is_said_in_words(visit, tmp_path):
    write_seeds(tmp_path / "runs", "random", [10, 12])
    for run in write_seeds(tmp_path / "runs", "riac", [50, 52]):
        table = pd.read_csv(run / store.EPISODES)
        table.assign(**{"task.x1": 0.9}).to_csv(run / store.EPISODES, index=False)
    page = visit(tb.explore("runs").save("a.html"), "view=compare")
    (said,) = page.texts("#differences li")
    assert said.startswith("Mean x1: 0.9 with riac, and 0.5")
    assert said.endswith("with random. The test tasks have 0.5.")


def test_the_address_brings_back_the_view(page, visit, folder):
    page.choose("baseline", NASTY)
    page.go("compare")
    page.choose("second", MARKUP)
    address = page.driver.current_url.partition("#")[2]
    page.driver.back()
    assert page.wait(lambda: page.texts("#baseline :checked")) == [NASTY]
    assert visit(folder / "report.html", address).texts("#second :checked") == [MARKUP]


def test_every_view_fits_a_phone_and_makes_no_element_of_a_name(page):
    phone = {"width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    for view in VIEWS:
        page.go(view)
        page.choose("challenge", NASTY)
        assert page.each("html", "x.scrollWidth <= x.clientWidth") == [True], view
        assert not page.all("main :is(script, img)") and "%{x}" not in page.texts("main b")


@pytest.mark.parametrize("state", ["finished", "failed"])
def test_a_single_run_has_every_view(visit, tmp_path, state):
    write_run(tmp_path / "runs", "riac", score=0, state=state, dims=1, smoke=True)
    page = visit(tb.explore("runs").save("a.html"))
    assert page.texts("#verdict")[0].startswith("No verdict")
    for view in VIEWS:
        page.go(view)
        words = page.one("main").text
        assert words and not {"NaN", "undefined", "null", "false"} & set(words.split())


@pytest.mark.parametrize(("profile", "kind"), [("mostly-unfeasible", "walker"), ("maze", "maze")])
def test_two_students_play_the_same_task(visit, profile, kind):
    options = {"students": ["ppo"], "seeds": 1, "tier": "smoke", "workers": 1, "out": "runs"}
    results = tb.sweep(profiles=[profile], teachers=["random", "plr"], **options)
    page = visit(tb.explore(results).save("a.html"))
    assert len(page.all(f"canvas.{kind}")) == 2  # Under the leaderboard, too.
    page.go("watch")
    page.one("#step").send_keys(Keys.END, Keys.HOME)
    start = page.pictures(f"canvas.{kind}")
    assert start[0] == start[1] and page.texts("#step-play") == ["Play"]
    page.one("#step-play").send_keys(Keys.ENTER)
    page.wait(lambda: page.pictures(f"canvas.{kind}") != start)


def test_it_works_inside_a_notebooks_frame(visit, folder, tmp_path):
    (tmp_path / "notebook.html").write_text(tb.explore(tb.load(folder))._repr_html_(), "utf-8")
    page = visit(tmp_path / "notebook.html", framed=True)
    assert labels(page)[0] == "riac"
    page.go("curves")
    assert page.all(".scatterlayer .point")
