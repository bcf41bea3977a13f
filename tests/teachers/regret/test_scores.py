from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from teachers.regret.stand_ins import LINE, episode_of

import teachbench as tb
from teachbench.tasks import Estimates
from teachbench.teachers.parts import scores
from teachbench.teachers.parts.buffers import Level

# δ = (0.5·4 − 1, 0.5·2 − 4, 3 − 2) = (1, −3, 1), and with γλ = 0.25, A = (0.3125, −2.75, 1).
WORKED = Estimates(
    values=np.array([1.0, 4, 2, 0]), rewards=np.array([0.0, 0, 3]), gamma=0.5, gae_lambda=0.5
)
VISIT = [tb.Episode(task=tb.Task(1), total_reward=3, length=3, success=True, estimates=WORKED)]


def mna(estimates):
    visit = [replace(VISIT[0], estimates=estimates)]
    return scores.maximised_negative_advantage(visit, Level(tb.Task(1)))


def test_value_scores_worked_by_hand():
    assert scores.l1_value_loss(VISIT) == pytest.approx(4.0625 / 3)
    assert scores.positive_value_loss(VISIT) == pytest.approx(1.3125 / 3)
    assert scores.max_monte_carlo(VISIT, Level(tb.Task(1))) == pytest.approx(3 - 7 / 3)
    # D is (0, −1.5, −1.25) from t = 0, (−3, −2.5) from t = 1, and (0) from t = 2.
    first, second = 0.25 * 1.5 + 0.25 * 1.25, 0.5 * 3 + 0.5 * 2.5
    assert mna(WORKED) == pytest.approx((first + second) / 3)


@given(st.integers(1, 60), st.sampled_from([0, 0.3, 0.95, 1]), st.integers(0, 99))
def test_mna_equals_its_recursion(length, decay, seed):
    rng = np.random.default_rng(seed)
    values, rewards = rng.normal(size=length + 1), rng.normal(size=length)
    estimates = Estimates(values=values, rewards=rewards, gamma=0.9, gae_lambda=decay)
    total, errors = 0.0, estimates.errors
    for start in range(length):
        shortfall = 0.0
        for n, error in enumerate(errors[start:]):
            shortfall = min(0, shortfall + 0.9**n * error)
            total -= shortfall * decay**n * (1 if start + n == length - 1 else 1 - decay)
    assert mna(estimates) == pytest.approx(total / length)


def test_learnability_peaks_at_even_odds():
    visits = [[episode_of(TASK, turn < wins) for turn in range(4)] for wins in range(5)]
    assert list(map(scores.learnability, visits)) == [0, 0.1875, 0.25, 0.1875, 0]


def test_regret_is_the_antagonists_best_less_the_protagonists_mean():
    assert scores.regret(antagonist=[1, 9], protagonist=[2, 4]) == 6
    assert scores.regret(antagonist=[2, 4], protagonist=[1, 9]) == 0
    assert scores.regret(antagonist=[-50, -90], protagonist=[-100, -80]) == 40
    assert scores.flexible_regret([2, 4], [1, 9]) == scores.flexible_regret([1, 9], [2, 4]) == 6


def scores_after(score, episodes, **settings):
    teacher, seen = tb.make_teacher("plr", LINE, score=score, **settings), []
    for episode in episodes:
        teacher.update(episode)
        seen.append(teacher.replay.buffer.scores[0])
    return pytest.approx(seen, abs=1e-8)


TASK = LINE.sample(np.random.default_rng(0))


def test_maxmc_remembers_a_best_return_that_is_negative():
    episodes = [episode_of(TASK, reward, value=-90) for reward in (-80, -100, -30)]
    assert scores_after("maxmc", episodes) == [10, 10, 60]


def test_maxmc_takes_returns_in_the_critics_units():
    assert scores_after("maxmc", [replace(episode_of(TASK, 3, value=1), total_reward=300)]) == [2]


def test_mna_is_zero_until_the_level_has_been_solved_once():
    episodes = [episode_of(TASK, reward, value=2) for reward in (0, 0.5, 0)]
    assert scores_after("mna", episodes) == [0, 1.5, 2]


def test_a_visit_scores_the_mean_of_its_episodes():
    episodes = [episode_of(TASK, reward) for reward in (-1, 3, 5, 5)]
    assert scores_after("l1", episodes, attempts=2) == [0, 2, 2, 5]
    assert scores_after("pvl", episodes, attempts=2) == [0, 1.5, 1.5, 5]
    assert scores_after("learnability", episodes) == [0, 0, 0, 0.1875]


@pytest.mark.parametrize(("score", "expected"), [("maxmc", 3 - 2), ("mna", 2 - 0)])
def test_a_level_that_loses_its_place_while_in_play_keeps_its_record(score, expected):
    teacher = tb.make_teacher("plr", LINE, score=score, capacity=1)
    buffer, other = teacher.replay.buffer, LINE.sample(np.random.default_rng(1))
    teacher.update(episode_of(TASK, 3, value=3))
    buffer.offer(Level(other), 0.5)
    assert buffer.levels[0].task == other
    teacher.update(episode_of(TASK, 0, value=2))
    assert (buffer.levels[0].task, buffer.scores[0]) == (TASK, pytest.approx(expected))
