"""Outside a run, a teacher does what is right with what it was told, or says what it lacks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from teachers.pool.pupils import LINE, Prober, ended, teach, told, xs

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.teachers.common.outcomes import succeeded

RATED = tb.PoolSpace(range(200), difficulties=range(200))
DOORS = tb.BoxSpace({"doors": tb.Integer(1, 3)})
SCALE = {"return_range": (0, 1)}


def earn(teacher, total_reward):
    teacher.update(tb.Episode(task=teacher.sample(), total_reward=total_reward, length=1))


@pytest.mark.parametrize(
    ("known", "total_reward", "verdict"),
    [
        ({}, 1, True),
        ({}, 0, False),
        ({"return_range": (-1000, 0)}, 0, True),
        ({"return_range": (-1000, 0)}, -1000, False),
        ({"success_threshold": 0}, 0.1, True),
        ({"success_threshold": 475}, 1, False),
    ],
)
def test_success_is_judged_only_where_it_is_certain(known, total_reward, verdict):
    episode = tb.Episode(task=tb.Task(0), total_reward=total_reward, length=1)
    assert succeeded(episode, tb.Knowledge(**known)) is verdict


@pytest.mark.parametrize(
    ("name", "space", "known", "remedy"),
    [
        ("adr", LINE, {}, "return_range=.*shrink_below and grow_above"),
        ("adr", LINE, {"success_threshold": 0.5}, "return_range="),
        ("currot", LINE, {}, "return_range=.*required_return"),
        ("oracle", LINE, SCALE, "easy_start=.*step"),
        ("annealing", LINE, {}, "easy_start="),
        ("sensitivity", LINE, {}, "easy_start="),
        ("staged", LINE, {}, "easy_start="),
        ("adarft", tb.PoolSpace(["abc"]), {}, "give a pool difficulties"),
        ("annealing", LINE, {"easy_start": (0,)}, "horizon.*budget="),
        ("sensitivity", LINE, {"easy_start": (0,)}, "horizon.*budget="),
        ("procurl", LINE, SCALE, "period.*budget="),
        ("magellan", LINE, SCALE, r"return of 0\.3 is a success.*success_threshold="),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(name, space, known, remedy):
    with pytest.raises(tb.InputError, match=remedy):
        earn(tb.make_teacher(name, space, knowledge=tb.Knowledge(**known)), 0.3)


def test_settings_serve_in_place_of_knowledge():
    adr = tb.make_teacher("adr", LINE, shrink_below=0.2, grow_above=0.7)
    oracle = tb.make_teacher("oracle", LINE, advance_above=0.5, step=(0.1,))
    for teacher in adr, oracle:  # Ten returns of 0.7 sum to a hair under 7.
        assert np.ptp(xs(teach(teacher, 1000, lambda task: 0.7))) > 0.9


def test_spdl_widens_as_costs_fall():
    known = tb.Knowledge(easy_start=(0,))
    teacher = tb.make_teacher("spdl", LINE, knowledge=known, use_critic=False, period=50, zeta=5)
    earn(teacher, -1000)
    assert xs(teach(teacher, 3000, lambda task: -100 - 10 * task["x"])[-300:]).mean() > 0.4


def test_adarft_goes_by_successes_and_not_by_a_bonus():
    teacher = tb.make_teacher("adarft", RATED)
    for task in teacher.sample_batch(8):
        teacher.update_group(task, [1.0] * 4, successes=[False] * 4)
    assert teacher.target == 0
    for task in teacher.sample_batch(8):
        teacher.update_group(task, [0.75] * 4)  # Partial credit.
    assert teacher.target == pytest.approx(10 * np.tanh(0.5))
    with pytest.raises(tb.InputError, match=r"return of 1\.1"):
        teacher.update_group(teacher.sample(), [0.1, 1.1])


@pytest.mark.parametrize(("wrong", "right"), [(0.1, 1.1), (-1, 1), (0, 2), (-1000, 0)])
def test_the_filter_needs_no_scale_for_two_rewards_and_refuses_a_third(wrong, right):
    teacher = tb.make_teacher("balanced-filter", RATED)
    groups = [[wrong] * solved + [right] * (8 - solved) for solved in (8, 0, 1, 2, 4, 7)]
    kept = list(map(teacher.update_group, teacher.sample_batch(6), groups, strict=True))
    assert kept == [False, False, False, True, True, False]
    with pytest.raises(tb.InputError, match="successes="):
        teacher.update_group(teacher.sample(), [wrong, 0.5])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("balanced-filter", {"repeats": 1}),
        ("balanced-filter", {"repeats": 1, "order": "listed"}),
        ("random", {"order": "shuffled"}),
        ("random", {"order": "listed"}),
    ],
)
@given(size=st.integers(1, 30), batch=st.integers(1, 40))
def test_a_pass_has_every_item_once(name, settings, size, batch):
    teacher, issued = tb.make_teacher(name, tb.PoolSpace(range(size)), **settings), []
    while len(issued) < 3 * size:
        tasks = teacher.sample_batch(batch)
        assert len({task.params for task in tasks}) == min(size, batch)
        for task in tasks:
            issued.append(task.params)
            teacher.update_group(task, [0, 1, 1, 0])
    for first in range(0, 3 * size, size):
        one_pass = issued[first : first + size]
        is_listed = settings.get("order") == "listed"
        assert (one_pass if is_listed else sorted(one_pass)) == list(range(size))


def test_a_saved_pass_goes_on_and_a_box_has_none(tmp_path):
    teacher = tb.make_teacher("random", RATED, order="shuffled")
    first = teacher.sample_batch(150)
    teacher.save(tmp_path / "teacher.zip")
    rest = tb.load_teacher(tmp_path / "teacher.zip").sample_batch(50)
    assert sorted(task.params for task in first + rest) == list(range(200))
    with pytest.raises(tb.InputError, match="order=listed needs a pool"):
        tb.make_teacher("random", LINE, order="listed")


@pytest.mark.parametrize("settings", [{}, {"patience": 100}, {"pass_rate": None}])
def test_no_stage_opens_before_results_are_back(settings):
    teacher = told("staged", LINE, **settings)
    tasks = [teacher.sample() for _ in range(4096)]
    assert xs(tasks).max() < 0.15
    for task in tasks:
        teacher.update(ended(task, 0))
    teacher.sample_batch(50)
    assert teacher.ladder.stage == 1


@given(st.floats(-1000, 1000), st.booleans())
def test_a_threshold_that_is_met_exactly_is_passed(bar, is_met):
    teacher = tb.make_teacher("staged", DOORS, lessons=[{"doors": 1, "threshold": bar}, {}])
    for _ in range(32):
        earn(teacher, bar if is_met else bar - 1e-6)
    assert teacher.ladder.stage == is_met


@pytest.mark.parametrize(
    ("ends", "settings", "changes"),
    [
        ([{}, {}], {"pass_rate": None}, (100, 200)),
        ([{"until": 0.1}, {"until": 0.5, "threshold": 9}], {}, (30, 150)),
    ],
)
def test_lessons_end_at_shares_of_the_budget(ends, settings, changes):
    lessons = [{"doors": doors, **end} for doors, end in enumerate([*ends, {}], 1)]
    teacher = tb.make_teacher("staged", DOORS, lessons=lessons, **settings)
    with pytest.raises(tb.InputError, match="budget="):
        teacher.sample()
    teacher.services = services = Prober(None, budget=300)
    doors = [teacher.sample()["doors"] for services.steps in range(300)]
    assert (doors.index(2), doors.index(3)) == changes


@pytest.mark.parametrize(("ends", "cause"), [((0.5, 0.2), "must rise"), ((0.5, 50), "a share")])
def test_ends_that_make_no_sense_are_refused(ends, cause):
    with pytest.raises(tb.InputError, match=cause):
        tb.make_teacher("staged", DOORS, lessons=[{"until": end} for end in ends])


@pytest.mark.parametrize(
    ("profile", "levels"),
    [("obstacle-course", ["no", "low", "high"]), ("maze-60", ["low", "high"])],
)
def test_mna_or_pvl_asks_for_success_only_where_it_is_mna(profile, levels):
    config = configure(profile, "plr", settings={"teacher.score": "mna-or-pvl"})
    assert (config.knowledge, config.levels()) == (levels[0], levels)
