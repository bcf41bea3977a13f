"""NCC against fixed students. What it must do, Random must fail to do."""

import hashlib
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from teachers.regret.stand_ins import LINE, FixedStudents, served, teach

import teachbench as tb
from teachbench.teachers.ncc import project

EVERY_EPISODE = {"period": 512, "scouting": None}


class Discounting(FixedStudents):
    def play(self, player, task):
        episode = super().play(player, task)
        return replace(episode, discounted_return=episode.total_reward)


def test_the_odds_settle_where_the_papers_rule_puts_them():
    teacher = served("ncc", LINE, None, capacity=4, batch=0, attempts=10, **EVERY_EPISODE)
    wins, turns = dict(zip(teacher.levels, (2, 3, 4, 5), strict=True)), count()
    teacher.services.student = lambda task: next(turns) % 10 < wins[task]
    for _ in range(1000):
        teacher.update(tb.Episode(task=teacher.sample(), total_reward=0, length=512))
    assert teacher.scores == pytest.approx([0.16, 0.21, 0.24, 0.25])
    assert teacher.odds == pytest.approx([0.127, 0.228, 0.308, 0.337], abs=1e-3)


@pytest.mark.parametrize(
    ("score", "rate", "entropy"), [("learnability", 0.1, 0.05), ("exact-regret", 0.005, 0.032)]
)
def test_each_step_is_the_papers_and_a_newcomer_inherits_its_place(score, rate, entropy):
    """Where the odds settle depends on neither η nor S."""
    known, rng = tb.Knowledge(optimal_return=lambda task: 1), np.random.default_rng(0)
    settings = {"score": score, "capacity": 4, "batch": 2, "attempts": 20, **EVERY_EPISODE}
    teacher = tb.make_teacher("ncc", LINE, knowledge=known, **settings)
    teacher.services = Discounting(lambda task: rng.random() < task["x"])
    odds, squares, newcomers = np.full(4, 0.25), 0.1, 0
    for _ in range(5):
        teach(teacher, 1)
        newcomers += teacher.snapshot()["new"] * (np.ptp(odds) > 0)
        gradient = teacher.scores - entropy * (1 + np.log(odds))
        squares += gradient**2
        odds += rate * gradient * (squares + 1e-7) ** -0.4
        odds += (1 - odds.sum()) / 4
        assert teacher.odds == pytest.approx(odds, abs=1e-12)
    assert newcomers  # Some came while the odds differed.


def test_the_ascent_has_the_same_bits_on_every_processor():
    teacher = served("ncc", LINE, lambda task: 0, capacity=4000, period=512)
    teacher.scores, teacher.next_rescoring = np.arange(4000) / 16_000, 10**9
    teach(teacher, 200)
    assert hashlib.sha256(teacher.odds.tobytes()).hexdigest()[:16] == "0180f13881b27403"


def test_the_projection_is_the_nearest_point_with_no_odds_below_the_least():
    assert project(np.array([0.2, 0.3, 0.5])) == pytest.approx([0.2, 0.3, 0.5])
    assert project(np.array([-1, 1.0, 0.8])) == pytest.approx([1e-5, 0.6 - 5e-6, 0.4 - 5e-6])


@pytest.mark.parametrize("score", ["learnability", "exact-regret", None])
def test_it_draws_what_has_most_to_teach_and_random_does_not(score):
    """Below 0.5 all is solved, and above 0.7 nothing can be."""
    rng, known = np.random.default_rng(0), tb.Knowledge(optimal_return=lambda task: task["x"] < 0.7)
    name, settings = ("ncc", {"score": score, "capacity": 32}) if score else ("random", {})
    teacher = tb.make_teacher(name, LINE, knowledge=known, **settings)
    teacher.services = Discounting(lambda task: task["x"] < rng.choice([0.5, 0.7]))
    places = np.array([task["x"] for task in teach(teacher, 4000)[-400:]])
    assert (np.mean(abs(places - 0.6) < 0.1) > 0.9) == bool(score)


def test_the_best_newcomers_take_the_lowest_places_and_are_trained_on_a_period_later():
    known = tb.Knowledge(optimal_return=lambda task: task["x"])
    settings = {"score": "exact-regret", "capacity": 8, "batch": 8, "attempts": 1, "period": 9}
    teacher = tb.make_teacher("ncc", LINE, knowledge=known, **settings)
    teacher.services, first = Discounting(lambda task: 0), teacher.levels.copy()
    assert {teacher.sample() for _ in range(200)} == set(first)
    best = sorted([*first, *teacher.services.probed[1]], key=lambda task: task["x"])[8:]
    assert set(teacher.levels) == set(best) != set(first)
    teacher.update(tb.Episode(task=first[0], total_reward=0, length=9))
    assert {teacher.sample() for _ in range(200)} == set(best)


@pytest.mark.parametrize(("settings", "probed"), [({}, 0.5), (EVERY_EPISODE, 16)])
def test_rescoring_keeps_to_its_share_of_steps_or_else_to_the_period(settings, probed):
    teacher = served("ncc", LINE, lambda task: 0, capacity=6, batch=2, attempts=2, **settings)
    teach(teacher, 640)
    assert sum(map(len, teacher.services.probed)) / 640 == pytest.approx(probed)


def test_a_level_that_a_probe_does_not_reach_keeps_its_score():
    turns = count()
    teacher = served("ncc", LINE, lambda task: next(turns) % 2, capacity=3, **EVERY_EPISODE)
    teach(teacher, 1)
    teacher.services.probe = lambda tasks: []
    teach(teacher, 1)
    assert list(teacher.scores) == [0.25] * 3
