import io
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import FIXED_SCORES, NASTY, write_run, write_seeds
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import teachbench as tb
from teachbench.analysis import figures, statistics
from teachbench.analysis.colours import PALETTE, distance, distinct, teacher_colours
from teachbench.analysis.figures.canvas import FittedFigure
from teachbench.names import TEACHERS

PROFILES = ("baseline", "forgetting", "rugged")
NEED_A_CLASSROOM = {"plot_inheritance", "plot_priors"}
PLOTS = sorted({name for name in figures.__all__ if name.startswith("plot_")} - NEED_A_CLASSROOM)


def axes():
    return Figure().add_subplot()


def arrays(ax):
    """The images, without the colour key."""
    return [image.get_array().filled(np.nan) for image in ax.images[:-1]]


def drawn_texts(ax):
    FigureCanvasAgg(ax.figure).draw()
    return [*ax.texts, *(ax.get_legend().get_texts() if ax.get_legend() else [])]


def choose(results, plot):
    if re.search("radar|leaderboard|overall|aggregate|profile|efficiency", plot):
        return results
    return results.filter(profile="maze" if "level" in plot or "families" in plot else "baseline")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("figures")
    for teacher, scores in (("random", [20, 22, 24]), ("riac", [60, 66, 72]), (f"_{NASTY}", [11])):
        for profile in PROFILES:
            scouting = 0.5 * (teacher == "riac")
            write_seeds(root, teacher, scores, profile=profile, scouting=scouting, diagnostics=True)
        write_seeds(root, teacher, scores, maze=True)
    return tb.load(root)


@pytest.fixture(scope="module")
def unequal(tmp_path_factory):
    root = tmp_path_factory.mktemp("unequal")
    for teacher, level in (("random", "no"), ("oracle", "high")):
        for profile in (*PROFILES[:2], "maze"):
            terms = {"profile": profile, "maze": profile == "maze", "diagnostics": True}
            write_run(root, teacher, levels=(level,), **terms)
    return tb.load(root)


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    root = tmp_path_factory.mktemp("crowd")
    names = [*list(TEACHERS.entries)[:23], *(f"my_teachers.py:Variant{n}" for n in range(7))]
    for index, teacher in enumerate(names):
        for profile in (*PROFILES[:2], "maze"):
            write_run(
                root,
                teacher,
                0,
                20 + 2 * index,
                profile=profile,
                maze=profile == "maze",
                diagnostics=True,
            )
    return tb.load(root)


@pytest.mark.parametrize("plot", PLOTS)
def test_a_figure_draws_in_the_given_axes_and_names_stay_text(results, plot):
    ax = axes()
    size = tuple(ax.figure.get_size_inches())
    assert getattr(figures, plot)(choose(results, plot), ax) is ax
    assert ax.figure.axes == [ax] and tuple(ax.figure.get_size_inches()) == size
    written = ["".join(text.get_text().split()) for text in drawn_texts(ax)]
    assert "".join(f"_{NASTY}".split()) in written


@pytest.mark.parametrize("plot", PLOTS)
def test_no_text_overlaps_or_is_cut_off_with_30_teachers(crowd, plot):
    ax = getattr(figures, plot)(choose(crowd, plot), FittedFigure().add_subplot())
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in drawn_texts(ax)]
    assert sum("Variant" in name.replace("\n", "") for name, _ in boxes) == 7
    for (first, one), (second, other) in combinations(boxes, 2):
        assert not one.overlaps(other), (first, second)
    for name, box in boxes:
        assert ax.figure.bbox.count_contains(box.corners()) == 4, name


def words_in(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


@pytest.mark.parametrize("plot", PLOTS)
def test_a_saved_figure_fits_a_page_says_what_it_shows_and_has_no_type_3_font(crowd, plot):
    with pyplot.rc_context({"pdf.fonttype": 3}):
        figure, file = getattr(figures, plot)(choose(crowd, plot)).figure, io.BytesIO()
        figure.savefig(file, format="pdf")
    pyplot.close("all")
    assert b"/Type3" not in file.getvalue() and b"/FontFile2" in file.getvalue()
    assert figure.get_figwidth() <= 6.75 and figure.get_figheight() <= 9
    words = words_in(figure)
    assert "1 seed" in words and "interval" in words
    assert plot != "plot_levels" or re.search(r"Shown: \d of 30 teachers", words)


@pytest.mark.parametrize("plot", ["plot_curves", "plot_overall"])
def test_a_figure_for_one_column_keeps_its_text_inside(results, plot):
    chosen = choose(results, plot).filter(teacher=["random", "riac"])
    ax = FittedFigure().add_subplot()
    getattr(figures, plot)(chosen, ax, width=3.25, against="riac", metric="mean_return")
    assert ax.figure.get_figwidth() == 3.25
    assert "Mean over 3 seeds" in words_in(ax.figure) and "95%" in words_in(ax.figure)
    for text in [*drawn_texts(ax), *ax.figure.texts]:
        assert ax.figure.bbox.count_contains(text.get_window_extent().corners()) == 4, text


def test_one_panel_shows_ten_of_30_teachers_in_colours_that_lie_apart(crowd):
    ax = figures.plot_curves(crowd.filter(profile="baseline"), axes(), panels=False)
    assert len(ax.lines) == 10 and ax.lines[0].get_label() == "random"
    assert "Shown: 10 of 30" in words_in(ax.figure)
    rng = np.random.default_rng(0)
    drawn = [distinct(rng.choice(PALETTE, 10).tolist()) for _ in range(20)]
    for colours in ([line.get_color() for line in ax.lines], *drawn):
        assert min(distance(a, [b]) for a, b in combinations(colours, 2)) >= 25


def test_a_published_variant_does_not_crowd_out_the_best_teachers(monkeypatch):
    monkeypatch.setattr("teachbench.analysis.runs.FOLDER", FIXED_SCORES.parent)
    published = tb.load(FIXED_SCORES).filter(profile="rugged", privileged=False)
    order = [*published.overall().query("label != 'random'")["label"]]
    assert any("laptop" in label for label in order[9:])
    drawn = {
        line.get_label() for line in figures.plot_curves(published, axes(), panels=False).lines
    }
    assert drawn.intersection(order) == set(order[:9])


def test_the_overall_figure_shows_the_overall_table(results):
    ax, table = figures.plot_overall(results, axes(), against="riac"), results.overall("riac")
    means = {line.get_label(): line.get_xdata()[0] for line in ax.lines if line.get_marker() == "D"}
    assert means == dict(zip(table["label"], table["mean"], strict=True))
    assert f"{table['p_holm'][1]:.3f}" in words_in(ax.figure)
    assert "guarded t-test against riac" in words_in(ax.figure)


def test_shares_of_steps_are_stacked(results):
    ax = figures.plot_step_shares(results.filter(profile="baseline", teacher="riac"), axes())
    steps = [each.get_data() for each in ax.patches if hasattr(each, "get_data")]
    heights = np.array([each.baseline - each.values for each in steps])
    np.testing.assert_allclose(heights / heights.sum(axis=0), [[0.25] * 4, [0.75] * 4])


def test_each_teacher_has_one_colour_of_its_own():
    names = [*list(TEACHERS.entries)[:22], "a.py:A", "b.py:B", "c.py:C", "d.py:D"]
    colours = teacher_colours(names)
    assert len(set(colours.values())) == len(names)
    assert teacher_colours(["riac", "a.py:A"]).items() <= colours.items()
    assert len(set(teacher_colours(TEACHERS.entries).values())) == len(TEACHERS.entries)


def test_a_new_built_in_teacher_gets_a_colour_of_its_own(monkeypatch):
    monkeypatch.setitem(TEACHERS.entries, "new", "teachbench.teachers.new:New")
    assert len(set(teacher_colours(TEACHERS.entries).values())) == len(TEACHERS.entries)


def test_curves_show_the_mean_and_its_interval(results):
    riac = results.filter(profile="baseline", teacher="riac")
    ax = figures.plot_curves(riac, axes())
    np.testing.assert_allclose(ax.lines[0].get_xydata()[[0, -1]], [[1000, 16.5], [4000, 66]])
    band = ax.collections[0].get_paths()[0].vertices
    end = band[band[:, 0] == 4000, 1]
    assert (end.min(), end.max()) == pytest.approx(statistics.mean([60, 66, 72])[1:])
    assert figures.plot_curves(riac, axes(), x="trained_steps").lines[0].get_xdata()[-1] == 2000


@pytest.mark.parametrize("panels", [False, True])
def test_a_wide_band_is_drawn_whole(tmp_path, panels):
    write_seeds(tmp_path, "riac", [10, 16], tables=False)
    ax = figures.plot_curves(results := tb.load(tmp_path), axes(), panels=panels)
    band, line = ax.collections[0].get_paths()[0].vertices[:, 1], ax.lines[0].get_ydata()
    high = results.summary()["mean_high"][0]
    assert np.ptp(band) / np.ptp(line) == pytest.approx(high / (13 - 13 / 4))
    assert panels or ax.get_ylim()[1] >= high


@pytest.mark.parametrize("plot", ["plot_performance_profile", "plot_sample_efficiency"])
def test_panels_across_challenges_fit_a_page(crowd, plot):
    figure = getattr(figures, plot)(crowd, panels=True).figure
    assert figure.get_figheight() <= 9 and "Shown: 20 of" in words_in(figure)
    pyplot.close(figure)


def test_any_number_of_a_maze_can_be_drawn(tmp_path):
    path = write_run(tmp_path, maze=True) / "episodes.csv"
    pd.read_csv(path).assign(**{"task.needs_key": 1, "task.doors": 2}).to_csv(path, index=False)
    for measure, value in (("needs_key", 100), ("doors", 2)):
        ax = figures.plot_level_measure(tb.load(tmp_path), axes(), measure=measure)
        assert set(ax.lines[0].get_ydata()) == {value}


@pytest.mark.parametrize("plot", PLOTS)
def test_a_figure_says_what_it_covers_what_was_changed_and_who_is_privileged(unequal, plot):
    words = words_in(getattr(figures, plot)(choose(unequal, plot), axes()).figure)
    assert re.search("On (baseline|maze)", words) and "oracle [privileged]" in words
    assert "steps=4k" in words and "Privileged: " in words


def test_curriculum_shows_training_and_not_scouting(results):
    riac = results.filter(profile="baseline", teacher="riac")
    (image,) = arrays(figures.plot_curriculum(riac, axes(), dimensions=["x0"]))
    assert list(image.argmax(axis=0)) == list(range(len(image)))
    assert image[-1, 0] == 0
    (late,) = arrays(figures.plot_task_space(riac, axes(), window=(0.8, 1)))
    assert not late[:, 0].any() and late[:, -1].all()


@pytest.mark.parametrize("dims", [1, 12])
def test_any_number_of_dimensions(tmp_path, dims):
    write_seeds(tmp_path, "riac", [30, 50], dims=dims)
    results = tb.load(tmp_path)
    written = {text.get_text() for text in figures.plot_curriculum(results, axes()).texts}
    assert {f"x{index}" for index in range(dims)} <= written
    (row,) = arrays(figures.plot_mastery(results, axes()))
    assert list(row[0]) == [100] * 30 + [50] * 20 + [0] * 50


def test_mastery_maps_the_last_evaluation(tmp_path):
    write_run(tmp_path, score=25, gap=10)
    (grid,) = arrays(figures.plot_mastery(tb.load(tmp_path), axes()))
    assert list(grid.mean(axis=0)[:4]) == [100, 100, 50, 0]
    assert list(grid[:, 2]) == [100] * 5 + [0] * 5


def test_maze_figures(results):
    riac = results.filter(profile="maze", teacher="riac")
    np.testing.assert_allclose(arrays(figures.plot_families(riac, axes()))[0], [[100, 32]])
    solvable, path = (
        figures.plot_level_measure(riac, axes(), measure=measure).lines[0].get_ydata()
        for measure in ("solvable", "path_length")
    )
    assert (solvable[0], solvable[-1]) == (100, 0)
    assert path[0] == 3 and np.isnan(path[-1])
    first, *_, last = figures.plot_levels(riac, axes()).images
    assert last.get_array().mean() < first.get_array().mean()  # More walls.


def test_radar_stars_only_what_is_significant(results):
    ax = figures.plot_radar(results, axes(), knowledge="low")
    (stars,) = (line for line in ax.lines if line.get_marker() == "*")
    assert stars.get_color() == teacher_colours(["riac"])["riac"]
    assert len(stars.get_xdata()) == 4


def test_animation_moves(results, tmp_path):
    path = figures.animate_curriculum(
        results.filter(profile="baseline"), tmp_path / "a.gif", frames=3
    )
    with Image.open(path) as gif:
        first = np.array(gif.convert("RGB"))
        gif.seek(2)
        assert gif.n_frames == 3
        assert (first != np.array(gif.convert("RGB"))).mean() > 0.05


def test_requests_that_cannot_be_drawn(results, tmp_path):
    one = results.filter(profile="baseline")
    for request, message in (
        (lambda: figures.plot_curves(results, axes()), "one challenge, and there are 4"),
        (lambda: figures.plot_curves(results.scores, axes()), "takes the results"),
        (lambda: figures.plot_curves(one, Figure()), "must be Matplotlib axes"),
        (lambda: figures.plot_curriculum(one, axes(), dimensions=["y"]), "unknown task parameter"),
        (lambda: figures.plot_task_space(one, axes(), dimensions=["x0"]), "two task parameters"),
        (lambda: figures.plot_task_space(one, axes(), window=(1, 0)), "window must be"),
        (lambda: figures.plot_curves(one, axes(), metric="auc"), "auc has no curve"),
        (lambda: figures.plot_curves(one, axes(), width=0), "width must be"),
        (lambda: figures.plot_diagnostics(one, axes(), names=["x"]), "unknown diagnostic"),
        (lambda: figures.plot_diagnostics(results.filter(profile="maze")), "their diagnostics"),
        (lambda: figures.plot_levels(one, axes()), "not mazes"),
        (lambda: figures.plot_families(one, axes()), "no families"),
        (lambda: figures.plot_radar(results.filter(teacher="riac"), axes()), "and has 0"),
        (lambda: figures.animate_curriculum(one, tmp_path / "a.mp4"), "must end in .gif"),
    ):
        with pytest.raises(tb.InputError, match=message):
            request()
    assert not list(tmp_path.iterdir())
