from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.tasks import Task
from teachbench.teachers.parts.buffers import Level, LevelBuffer


def level(number):
    return Level(Task(np.array([number])))  # All share a seed, so only their parameters differ.


def filled(scores, capacity=None, temperature=0.5, staleness=0.25):
    buffer = LevelBuffer(capacity or len(scores), temperature, staleness)
    for number, score in enumerate(scores):
        buffer.offer(level(number), score)
    return buffer


def held(buffer):
    return [int(each.task.params[0]) for each in buffer.levels]


# Ranks 3, 1, 2 weigh 1/9, 1, 1/4, or 4, 36, 9 of 49. Ages are 2, 1, 0 of 3.
SCORES = [0.2, 0.9, 0.5]
BY_HAND = [0.75 * 4 / 49 + 0.25 * 2 / 3, 0.75 * 36 / 49 + 0.25 * 1 / 3, 0.75 * 9 / 49]


def test_probabilities_worked_by_hand():
    assert filled(SCORES, capacity=10).probabilities() == pytest.approx(BY_HAND)


def test_replay_frequencies_match_the_formula():
    buffer, rng, draws = filled(SCORES), np.random.default_rng(0), Counter()
    for _ in range(20_000):
        buffer.clock, buffer.times[:] = 3, [1, 2, 3]
        draws[int(buffer.draw(rng).params[0])] += 1
    assert [draws[number] / 20_000 for number in range(3)] == pytest.approx(BY_HAND, abs=0.01)


def test_a_draw_makes_its_level_fresh_and_the_others_older():
    buffer = filled(SCORES, staleness=1)
    drawn = int(buffer.draw(np.random.default_rng(0)).params[0])
    ages = np.array([3, 2, 1])
    ages[drawn] = 0
    assert buffer.probabilities() == pytest.approx(ages / ages.sum())


@pytest.mark.parametrize(("temperature", "share"), [(0.1, 0.999), (0.3, 0.872)])
def test_the_first_rank_holds_its_known_share(temperature, share):
    buffer = filled(np.arange(300), temperature=temperature, staleness=0)
    assert buffer.probabilities()[-1] == pytest.approx(share, abs=0.001)


def test_a_lone_level_is_certain():
    assert filled([1.0]).probabilities() == pytest.approx([1])


def test_a_newcomer_meets_the_least_likely_level_and_not_the_lowest_score():
    buffer = filled(SCORES, staleness=0.5)
    buffer.offer(level(7), 0.4)
    assert held(buffer) == [0, 1, 2]
    buffer.offer(level(8), 0.6)
    assert held(buffer) == [0, 1, 8]


def test_a_known_level_is_rescored_in_place():
    buffer = filled(SCORES, capacity=10)
    buffer.offer(level(1), 0.0)
    assert held(buffer) == [0, 1, 2]
    assert buffer.scores[:3].tolist() == [0.2, 0.0, 0.5]


def test_only_the_latest_evicted_levels_are_remembered(monkeypatch):
    monkeypatch.setattr("teachbench.teachers.parts.buffers._REMEMBERED", 2)
    buffer = filled(range(6), capacity=1)
    assert [int(task.params[0]) for task in buffer.evicted] == [3, 4]


def test_equal_scores_are_ranked_by_place_on_every_processor():
    buffer = LevelBuffer(300, temperature=1, staleness=0)
    for seed in range(300):
        buffer.offer(Level(Task(np.zeros(1), seed)), score=seed % 2)
    chances = buffer.probabilities()
    assert (np.diff([*chances[1::2], *chances[::2]]) < 0).all()


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=20), st.integers(0, 20))
def test_the_batch_forms_do_what_single_calls_do(scores, count):
    single, batched = filled(scores, capacity=5), LevelBuffer(5, 0.5, 0.25)
    batched.offer_batch([level(number).task for number in range(len(scores))], np.array(scores))
    rng = np.random.default_rng(0)
    drawn = batched.draw_batch(count, np.random.default_rng(0))
    assert drawn == [single.draw(rng) for _ in range(count)]
    assert batched.probabilities().tolist() == single.probabilities().tolist()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: LevelBuffer(0), "capacity"),
        (lambda: LevelBuffer(1).draw(np.random.default_rng(0)), "empty"),
        (lambda: LevelBuffer(1).offer(level(0), np.nan), "finite"),
        (lambda: LevelBuffer(1).offer_batch([level(0)], [1, 2]), "1 levels have 2 scores"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(tb.InputError, match=cause):
        misuse()
