"""AGAIN and IN on classrooms that are written by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

import teachbench as tb
from teachbench.errors import InputError
from teachbench.knowledge import Knowledge
from teachbench.teachers.again import Inherited
from teachbench.teachers.alp_gmm import Origin
from teachbench.teachers.common.lessons import Classroom, Fit, Graduate, distil
from teachbench.teachers.numerics.mixture import Mixture

SPACE = tb.BoxSpace({"x": (0, 10), "y": (0, 1)})


def fit(progress_at, returns=(0.5,) * 20, components=None):
    """Narrow components, given as {x: progress}."""
    means = np.array([[x, 0.5, progress] for x, progress in progress_at.items()])
    covariances = np.tile(1e-6 * np.eye(3), (len(means), 1, 1))
    mixture = Mixture(np.ones(len(means)) / len(means), means, covariances)
    components = np.zeros(len(returns), int) if components is None else np.array(components)
    return Fit(mixture, means[:, -1], np.array(returns), components)


THREE_LESSONS = [fit({2: 0.5}), fit({5: 0.5}), fit({8: 0.5})]


def graduate(fits=THREE_LESSONS, run="only", pretest=(0, 0), final=0.0, **traits):
    return Graduate(
        run=run,
        seed=0,
        read_fits=lambda: fits,
        pretest_scores=np.array(pretest, float),
        final_score=final,
        traits=traits,
    )


def make(name, graduates=None, *, pretest_steps=0, scores=(0, 0), traits=(), seed=0, **settings):
    teacher = tb.make_teacher(
        name, SPACE, seed, knowledge=Knowledge(return_range=(-100, 100)), **settings
    )
    teacher.services = SimpleNamespace(steps=0)
    teacher.join(
        Classroom(
            graduates=graduates or [graduate()],
            pretest_steps=pretest_steps,
            pretest=lambda: np.array(scores, float),
            traits=dict(traits),
        )
    )
    return teacher


def report(teacher, task, scaled):
    teacher.services.steps += 1
    teacher.update(tb.Episode(task=task, total_reward=200 * scaled - 100, length=1))


def play(teacher, returns):
    """The tasks on which the student got these scaled returns."""
    tasks = []
    for scaled in returns:
        tasks.append(teacher.sample())
        report(teacher, tasks[-1], scaled)
    return tasks


def places(tasks):
    return [round(task["x"]) for task in tasks]


def chosen(teacher):
    teacher.sample()
    return teacher.snapshot()["prior"]["run"]


def shares(teacher, draws=4000):
    tags = [teacher.sample().tag for _ in range(draws)]
    return {tag: tags.count(tag) / draws for tag in set(tags)}


def test_distilling_gives_the_lessons_worked_by_hand():
    fits = [
        fit({1: 0.3, 2: 0.2, 3: 0.6}),
        fit({4: 0.1}, returns=[0.2, 1.0, 0.6, 0.9], components=[0, 1, 2, -1]),
        fit({5: 0.4}),
        fit({6: 0.4}, returns=[1.0] * 10 + [0.2] * 25 + [0.4] * 25),
    ]
    first, second, _ = distil(fits, 0.2)
    assert first.mixture.means[:, 0].tolist() == [1, 3]
    assert first.progress.tolist() == [0.3, 0.6]
    assert first.threshold == pytest.approx((0.2 + 0.6) / 2)
    assert second.mixture.means[:, 0].tolist() == [5]
    assert second.threshold == pytest.approx(0.3)  # Of the last 50 alone.
    assert distil(fits, 0.2, any_origin=True)[0].threshold == pytest.approx(2.7 / 4)


def test_a_lesson_that_drew_no_episode_still_has_a_threshold():
    fits = [fit({1: 0.3, 2: 0.0}), fit({4: 0.5}, returns=[0.2, 0.4], components=[1, -1])]
    assert distil(fits, 0.2)[0].threshold == pytest.approx(0.3)


@pytest.mark.parametrize(("neighbours", "wanted"), [(1, "a"), (2, "b"), (3, "c"), (9, "d")])
def test_the_best_of_the_nearest_is_chosen(neighbours, wanted):
    graduates = [
        graduate(run="d", pretest=(1, 1), final=4),
        graduate(run="c", pretest=(0.5, 0), final=3),  # 0.5, and nearer than b by city blocks.
        graduate(run="b", pretest=(0.3, 0.3), final=2),  # 0.42
        graduate(run="a", pretest=(0, 0.1), final=1),
        graduate([fit({1: 0.2})], run="nothing to teach", final=9),
    ]
    assert chosen(make("again", graduates, neighbours=neighbours)) == wanted


def test_a_pretest_task_that_was_not_played_is_left_out_of_the_comparison():
    graduates = [graduate(run="far", pretest=(0.5, 0)), graduate(run="near", pretest=(0.9, 1))]
    assert chosen(make("in", graduates, scores=(1, np.nan), neighbours=1)) == "near"


def test_the_true_prior_is_of_the_same_kind_and_ignores_the_pretest():
    graduates = [
        graduate(run="climber", final=9, body="climber", limb_scale=0.6),
        graduate(run="long", final=3, body="walker", limb_scale=1.0),
        graduate(run="middling", pretest=(1, 1), final=2, body="walker", limb_scale=0.7),
        graduate(run="short", pretest=(1, 1), final=1, body="walker", limb_scale=0.55),
    ]
    walker = {"body": "walker", "limb_scale": 0.6}
    assert [
        chosen(make("in", graduates, prior="true", traits=walker, neighbours=count))
        for count in (1, 2, 4)
    ] == ["short", "middling", "long"]
    assert chosen(make("in", graduates[:1], prior="true", traits=walker)) == "climber"


def test_a_random_prior_ignores_nearness_and_merit():
    graduates = [graduate(run=str(n), pretest=(n, n), final=-n) for n in range(3)]
    runs = [chosen(make("in", graduates, prior="random", seed=seed)) for seed in range(150)]
    assert all(35 <= runs.count(run) <= 65 for run in "012")


@pytest.mark.parametrize("name", ["again", "in"])
def test_the_pretest_is_the_classrooms_alp_gmm(name):
    teacher = make(name, pretest_steps=60, fit_period=20)
    settings = {"fit_period": 20, "max_components": 10, "uniform_share": 0.1}
    twin = tb.make_teacher(
        "alp-gmm", SPACE, knowledge=teacher.knowledge, scale_returns=True, **settings
    )
    twin.services = SimpleNamespace(steps=0)
    returns = np.random.default_rng(0).random(60)
    assert play(teacher, returns) == play(twin, returns)
    teacher.sample()
    assert teacher.snapshot()["kind"] == "inheritance"


def test_r_moves_on_when_a_full_window_reaches_the_threshold():
    returns = [0.0, 0.5, 0.5, 0.5] + [1.0, 1.0, 1.0] + [1.0] * 5
    assert places(play(make("in", return_window=3), returns)) == [2] * 4 + [5] * 3 + [8] * 5


def test_tolerance_scales_the_threshold():
    teacher = make("in", return_window=1, tolerance=0.5)
    assert places(play(teacher, [0.24, 0.25, 0])) == [2, 2, 5]


def test_an_unreachable_threshold_stalls_r_only_without_patience():
    teacher = make("in")
    assert places(play(teacher, [0] * 1010)) == [2] * 500 + [5] * 500 + [8] * 10
    assert [teacher.snapshot().get("cause") for _ in range(3)] == [None, "patience", "patience"]
    assert set(places(play(make("in", patience=None), [0] * 1010))) == {2}


def test_late_episodes_of_an_earlier_lesson_or_the_pretest_do_not_advance_r():
    teacher = make("in", pretest_steps=1, return_window=2)
    early = [teacher.sample() for _ in range(5)]
    report(teacher, early.pop(), 0)
    first_lesson = [teacher.sample() for _ in range(10)]
    for task in early + first_lesson[::-1]:
        report(teacher, task, 1)
    assert places([teacher.sample()]) == [5]


def test_t_keeps_the_earlier_students_pace_from_the_end_of_the_pretest():
    tasks = play(make("in", form="T", pretest_steps=30), [1] * 100)
    assert places(tasks[30:]) == [2] * 20 + [5] * 20 + [8] * 30


def test_p_draws_from_all_lessons_in_proportion_to_progress_for_ever():
    teacher = make("in", [graduate([fit({2: 0.3, 3: 0.1}), fit({5: 0.3, 8: 0.6})])], form="P")
    drawn = places(play(teacher, [1] * 3000))
    assert {x: drawn.count(x) / 3000 for x in set(drawn)} == pytest.approx(
        {2: 0.25, 5: 0.25, 8: 0.5}, abs=0.025
    )
    assert teacher.fits == 0


def test_again_draws_from_the_union_in_proportion_to_progress():
    teacher = make("again", [graduate([fit({2: 0.6})])])
    assert shares(teacher) == pytest.approx({None: 0.02, Inherited(0, 0): 0.98}, abs=0.01)
    live = fit({5: 0.1, 8: 0.3})
    teacher.mixture, teacher.progress = live.mixture, live.progress
    wanted = {None: 0.02, Inherited(0, 0): 0.588, Origin(0, 0): 0.098, Origin(0, 1): 0.294}
    assert shares(teacher) == pytest.approx(wanted, abs=0.02)


def test_again_advances_on_the_lessons_own_tasks_alone_and_keeps_fitting():
    teacher = make("again", fit_period=20, uniform_share=0.5)
    for _ in range(100):
        task = teacher.sample()
        report(teacher, task, 0 if isinstance(task.tag, Inherited) else 1)
    assert (teacher.syllabus.index, teacher.fits) == (0, 5)


@pytest.mark.parametrize("fit_period", [50, 70, 250])
def test_the_last_lesson_goes_live_with_each_episodes_own_progress(fit_period):
    teacher = make("again", [graduate([fit({2: 0.9, 5: 0.9, 8: 0.9})])], fit_period=fit_period)
    teacher.sample()

    def at(x, tag=None):
        return SPACE.task([x, 0.5], teacher.rng, tag)

    for x in (2.01, 5.01, 9, 9, 9, 9):
        report(teacher, at(x), 0.5)
    for number in range(1, 51):  # Each task's nearest is the one before, at the same component.
        assert teacher.syllabus.progress.tolist() == [0.9] * 3
        report(teacher, at(2 - number / 100, Inherited(0, 0)), 0.5 + 0.3 * (number % 2))
        report(teacher, at(9), number % 2)
        report(teacher, at(5 - number / 100, Inherited(0, 1)), 0.5 - 0.1 * (number % 2))
    assert teacher.syllabus.progress == pytest.approx([0.3, 0.1, 0])


def test_the_two_run_form_is_strict_and_ends_as_plain_alp_gmm():
    fits = [fit({2: 0.15}), fit({5: 0.15}, returns=[0.0, 1.0] * 10, components=[0, -1] * 10)]
    teacher = make("again", [graduate(fits)], prior="own", return_window=1, uniform_share=0)
    assert places(play(teacher, [0.5, 0.5, 0.51] + [0] * 20)) == [2] * 3 + [5] * 20
    play(teacher, np.random.default_rng(0).random(230))
    drawn = shares(teacher)
    assert drawn.pop(None) == pytest.approx(0.1, abs=0.02)
    assert all(isinstance(tag, Origin) for tag in drawn)


@pytest.mark.parametrize("name", ["again", "in"])
@pytest.mark.parametrize("form", ["R", "T", "P"])
@pytest.mark.parametrize("pause", [10, 190])
def test_a_restored_teacher_continues_alike_under_late_and_lost_episodes(name, form, pause):
    def drive(teacher, in_play, rng, count):
        drawn = []
        for _ in range(count):
            in_play.append(task := teacher.sample())
            drawn.append((task, task.tag, teacher.snapshot()))
            assert task in SPACE
            if len(in_play) > 8:
                ended = in_play.pop(rng.integers(len(in_play)))
                if rng.random() < 0.9:
                    report(teacher, ended, rng.random())
        return drawn

    settings = {"form": form, "pretest_steps": 15, "fit_period": 60}
    used, fresh, in_play = make(name, **settings), make(name, seed=1, **settings), []
    drive(used, in_play, np.random.default_rng(0), pause)
    fresh.set_state(used.get_state())
    fresh.services.steps = used.services.steps
    futures = [drive(each, list(in_play), np.random.default_rng(1), 150) for each in (used, fresh)]
    assert futures[0] == futures[1]
    assert used.syllabus.on_last_lesson


@pytest.mark.parametrize(
    "settings",
    [
        {"form": "Q"},
        {"pretest": 0},
        {"pretest": -1},
        {"neighbours": 0},
        {"return_window": 0},
        {"patience": 0},
        {"min_progress": 2},
        {"tolerance": -1},
        {"uniform_share": 1.5},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        tb.make_teacher("again", SPACE, **settings)


def test_a_teacher_with_nothing_to_inherit_says_why():
    with pytest.raises(InputError, match=r"above min_progress=0\.2"):
        make("again", [graduate([fit({1: 0.1})]), graduate([])])
    with pytest.raises(InputError, match="given its classroom by"):
        tb.make_teacher("in", SPACE).sample()
