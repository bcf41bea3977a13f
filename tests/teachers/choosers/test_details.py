"""The choosers' arithmetic, options and limits."""

from collections import Counter
from itertools import count

import numpy as np
import pytest
from teachers.pool.pupils import LINE, Prober, ended, teach, told, xs
from teachers.pool.test_contract import SPACES, muddle

import teachbench as tb
from teachbench.teachers.sensitivity import sobol_indices

SMALL = {
    "learning-progress": {"pool_size": 200, "horizon": 300},
    "eva": {"size": 4, "plays": 2},
    "webrl": {"size": 4, "plays": 2},
    "reinforce-ada": {"attempts": 2},
    "annealing": {"horizon": 400},
    "sensitivity": {"horizon": 400, "rows": 4},
}
FITS = {
    **dict.fromkeys(["learning-progress", "reinforce-ada"], tuple(SPACES)),
    **dict.fromkeys(["eva", "webrl"], ("flat box", "point", "mazes")),
    **dict.fromkeys(["annealing", "sensitivity"], ("flat box", "point")),
}
PAIR = tb.PoolSpace(["a", "b"], groups=["a", "b"])


@pytest.mark.parametrize(("name", "space"), [(name, each) for name in FITS for each in FITS[name]])
def test_it_stands_late_and_lost_episodes_and_its_state_is_complete(name, space):
    used, fresh = (told(name, SPACES[space], seed, **SMALL[name]) for seed in (0, 1))
    if name == "webrl":
        used.services = fresh.services = Prober(lambda task: task.seed % 2)
    assert all(task in SPACES[space] for task in muddle(used, 0))
    used.update(ended(SPACES[space].sample(used.rng), 1))  # A task that it did not issue.
    fresh.set_state(used.get_state())
    assert muddle(fresh, 1) == muddle(used, 1)


@pytest.mark.parametrize("name", [name for name in SMALL if name != "webrl"])
def test_batches_are_distinct_and_groups_move_it_on(name):
    teacher, reports = told(name, LINE, **SMALL[name]), []
    for _ in range(60):
        batch = teacher.sample_batch(4)
        assert len(set(xs(batch))) == 4
        assert all(teacher.update_group(task, [1, 0, task["x"]]) for task in batch)
        reports.append(teacher.snapshot())
    assert any(reports[1:]) or name in ("reinforce-ada", "annealing")


def test_progress_follows_the_two_means_from_a_capped_baseline():
    teacher = tb.make_teacher("learning-progress", PAIR, horizon=1)
    for wins in ({"a": 4, "b": 1}, {"a": 3, "b": 4}, {"b": 4}):
        for arm, name in enumerate(PAIR.items):
            for attempt in range(4 * (name in wins)):
                teacher.update(ended(tb.Task(name, tag=arm), attempt < wins[name]))
        teacher.sample()
    assert teacher.baselines.tolist() == [0.75, 0.25]
    # The last measurement leaves a, which was not played, as it was.
    assert teacher.fast == pytest.approx([0.9, 0.19])
    assert teacher.slow == pytest.approx([0.99, 0.028])


def test_the_odds_are_the_logistic_of_standardised_progress_with_low_rates_magnified():
    teacher = tb.make_teacher("learning-progress", tb.PoolSpace(range(4)), arms=4)
    # With θ = 0.1, f takes 0.1 to 0.5, 0.25 to 0.75 and 0.5 to 0.9.
    teacher.fast, teacher.slow = np.array([[0.1, 0.25, 1, 0], [0, 0.5, 0.5, 0]])
    teacher.ever_solved[:3] = True
    progress = np.array([0.5, 0.15, 0.1])
    scores = (progress - 0.25) / progress.std()
    assert teacher.weights() == pytest.approx([*1 / (1 + np.exp(-scores)), 0])


@pytest.mark.parametrize(("attempts", "probed"), [(4, 400), (100, 1000)])
def test_fifty_measurements_are_made_unless_they_would_take_over_half(attempts, probed):
    teacher = tb.make_teacher("learning-progress", PAIR, attempts=attempts)
    teacher.services = services = Prober(lambda task: 0, budget=2000)
    trained = 0
    while services.steps < services.budget:
        teacher.sample()
        services.steps, trained = services.steps + 1, trained + 1
    assert services.steps - trained == pytest.approx(probed, abs=200 * (attempts > 4))


class Clones(tb.BoxSpace):
    def mutate(self, task, rng):
        return task


@pytest.mark.parametrize(
    ("score", "scores"),
    [
        ("range", [10, 8, 5, 1]),
        ("over-mean", [2.5, 4, 3.75, 0.5]),
        ("over-second", [0, 0, 5, 0]),
        ("mixed", [3 / 16, 0, 0, 1 / 4]),
    ],
)
def test_eva_draws_a_parent_by_its_score_less_the_lowest(score, scores):
    returns = [[-9, 1, 1, 1], [1, 1, 9, 9], [1, 1, 1, 6], [0, 0, 1, 1]]
    space, parents = Clones({"x": (0, 1)}), []
    for seed in range(600):
        teacher = tb.make_teacher(
            "eva", space, seed, score=score, variants=4, size=4, plays=4, fresh_share=0
        )
        tasks = [teacher.sample() for _ in range(16)]
        for task, outcome in zip(tasks, np.ravel(returns), strict=True):
            teacher.update(ended(task, outcome))
        parents.append(tasks.index(teacher.sample()) // 4)
    weights = np.array(scores) - min(scores)
    shares = np.bincount(parents, minlength=4) / len(parents)
    assert shares == pytest.approx(weights / weights.sum(), abs=0.05)


def test_eva_plays_one_seed_six_times_and_renews_a_fifth_of_each_set():
    teacher = tb.make_teacher("eva", LINE, preset="paper")
    assert set(Counter(teach(teacher, 690, lambda task: 0)).values()) == {6}
    teach(teacher, 3, lambda task: 0)
    assert teacher.snapshot() == {"kind": "round", "round": 2, "variants": 102}


def test_a_round_ends_even_if_half_of_all_episodes_are_lost():
    teacher, rng = tb.make_teacher("eva", LINE, preset="paper", size=8), np.random.default_rng(0)
    for _ in range(500):
        task = teacher.sample()
        if rng.random() < 0.5:
            teacher.update(ended(task, 0))
    assert teacher.snapshot()["round"] > 3


def test_webrl_probes_nothing_where_nothing_failed():
    teacher = tb.make_teacher("webrl", LINE, size=4)
    teacher.services = Prober(lambda task: 1)
    teach(teacher, 100, lambda task: 1)
    assert (teacher.services.steps, teacher.snapshot()["variants"]) == (0, 0)


def test_webrl_asks_for_probes_before_any_training():
    with pytest.raises(tb.InputError, match="needs to play tasks without learning"):
        tb.make_teacher("webrl", LINE).sample()


@pytest.mark.parametrize(("wins", "is_kept"), [(0, False), (1, True), (3, True), (4, False)])
def test_webrl_keeps_a_variant_after_one_to_three_successes(wins, is_kept):
    teacher, probes = tb.make_teacher("webrl", LINE, size=4, plays=1), count()
    teacher.services = Prober(lambda task: next(probes) % 4 < wins)
    teach(teacher, 5, lambda task: 0)
    assert teacher.snapshot() == {"kind": "round", "round": 2, "variants": 4 * is_kept}


def test_reinforce_ada_takes_a_group_as_a_round():
    teacher, rounds = tb.make_teacher("reinforce-ada", tb.PoolSpace(range(1000))), Counter()
    for _ in range(20):
        for task in teacher.sample_batch(8):
            rounds[task] += 1
            teacher.update_group(task, [[0, 0, 0], [0, 1, 1], [0, 0, 1, 1]][task.params % 3])
    early = list(rounds)[:30]
    assert {(task.params % 3, rounds[task]) for task in early} == {(0, 4), (1, 2), (2, 1)}


def test_reinforce_ada_forgets_visits_that_never_end():
    teacher = tb.make_teacher("reinforce-ada", PAIR, attempts=1)
    for _ in range(6000):
        teacher.sample()
    assert len(teacher.visits) == 5000


@pytest.mark.parametrize(
    ("end", "path"),
    [(None, [(0, 6), (1.5, 0), (3, 0), (3, 0)]), ("[1,4]", [(0, 6), (0.5, 4), (1, 4), (1, 4)])],
)
def test_the_annealed_point_moves_each_parameter_at_its_own_pace(end, path):
    space, known = tb.BoxSpace({"h": (0, 3), "s": (0, 6)}), tb.Knowledge(easy_start=(0, 6))
    settings = {"form": "point", "duration": "0.5,0.25", "end": end, "horizon": 4}
    teacher = tb.make_teacher("annealing", space, knowledge=known, **settings)
    assert [tuple(task.params) for task in teach(teacher, 4, lambda task: 0)] == path


def test_tasks_that_a_batch_discards_do_not_hasten_a_schedule():
    teacher = told("annealing", LINE, horizon=100)
    teacher.sample_batch(8)  # All begin at one point, so seven are drawn over and over.
    assert teacher.sample()["x"] == 0


def test_the_indices_are_sobols_with_an_offset_and_lost_episodes():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 50_000, 3))
    points = np.stack([a, b, *(np.where(swap, b, a) for swap in np.eye(3, dtype=bool))], axis=1)
    returns = 300 + points[..., 0] + 4 * points[..., 1] * points[..., 2]
    returns[rng.random(returns.shape) < 0.1] = np.nan
    first, total = sobol_indices(returns)
    assert first == pytest.approx([3 / 19, 0, 0], abs=0.02)
    assert total == pytest.approx([3 / 19, 16 / 19, 16 / 19], abs=0.02)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("learning-progress", {"theta": 0}, "theta must be above 0 and below 1"),
        ("learning-progress", {"scouting": 0}, "scouting must be above 0"),
        ("omni", {"boring_weight": 0}, "boring_weight must be above 0"),
        ("eva", {"plays": 1}, "plays must be at least 2"),
        ("eva", {"size": 3, "variants": 4}, "size must be at least 4"),
        ("webrl", {"attempts": 1}, "no rate of 1 attempts"),
        ("reinforce-ada", {"rounds": 0}, "rounds must be at least 1"),
        ("annealing", {"duration": (1, 1)}, "one for each of x"),
        ("annealing", {"duration": 0}, "duration must be above 0"),
        ("annealing", {"end": 1}, "end needs form=point"),
        ("annealing", {"end": 2, "form": "point"}, r"end: \[2\] is outside"),
        ("sensitivity", {"warm_up": 0.6}, "warm_up must be below duration"),
        ("sensitivity", {"horizon": 0}, "horizon must be at least 1"),
    ],
)
def test_bad_settings_are_named(name, settings, cause):
    with pytest.raises(tb.InputError, match=cause):
        told(name, LINE, **settings)


@pytest.mark.parametrize("name", ["eva", "webrl"])
def test_a_pool_cannot_evolve(name):
    with pytest.raises(tb.InputError, match="which a pool cannot give"):
        tb.make_teacher(name, PAIR)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("learning-progress", {"probe": False}),
        ("omni", {"probe": False}),
        ("eva", {"score": "mixed"}),
    ],
)
def test_other_forms_need_success_but_no_probes(name, settings):
    needs = tb.make_teacher(name, LINE, **settings).requires
    assert "success_threshold" in needs
    assert "probe" not in needs
