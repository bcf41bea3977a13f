"""What defines each method. Each has a test here that uniform draws would fail."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from teachers.box.learners import EASY, SPACE, WALKERS, draws, report, solves_below, teach

import teachbench as tb
from teachbench.teachers.currot import SuccessBuffer


def changing_below_one(slope):
    """Returns change with time on the lowest third of the heights, and nowhere else."""
    return lambda task, number: 300 + slope * number if task["height"] < 1 else 300


@pytest.mark.parametrize("name", ["alp-gmm", "covar-gmm", "riac"])
def test_draws_where_returns_rise(name):
    teacher = tb.make_teacher(name, SPACE)
    teach(teacher, 900, changing_below_one(+0.3))
    assert (draws(teacher)[:, 0] < 1).mean() > 0.55


def test_falling_returns_attract_alp_gmm_but_not_covar_gmm():
    def learner(task, number):
        """Forgets the lowest third quickly, and learns the rest slowly."""
        return -0.5 * number if task["height"] < 1 else 100 + 0.05 * number

    shares = {}
    for name in ("alp-gmm", "covar-gmm"):
        teacher = tb.make_teacher(name, SPACE)
        teach(teacher, 450, learner)
        shares[name] = (draws(teacher)[:, 0] < 1).mean()
    assert shares["alp-gmm"] > 0.55
    assert shares["covar-gmm"] < 0.15


@pytest.mark.parametrize("name", ["alp-gmm", "covar-gmm", "spdl", "goal-gan", "adr", "oracle"])
def test_begins_at_the_easy_start(name):
    played = draws(tb.make_teacher(name, SPACE, knowledge=EASY))
    assert np.abs((played - EASY.easy_start) / SPACE.widths).mean() < 0.12


def test_each_mixture_is_given_once_with_the_origins_of_its_window():
    teacher = tb.make_teacher("alp-gmm", SPACE, fit_period=50, max_components=3, uniform_share=0)
    snapshots, origins = [], []
    for number in range(120):
        task = teacher.sample()
        origins.append(task.tag.component if task.tag else -1)
        report(teacher, task, number)
        snapshots += filter(None, [teacher.snapshot()])
    first, second = snapshots
    assert first["window_components"] + second["window_components"] == origins[:100]
    assert min(origins[50:]) >= 0
    assert second["window_returns"] == list(range(50, 100))
    assert np.shape(second["covariances"]) == (len(second["weights"]), 3, 3)
    assert second["progress"] == [mean[2] for mean in second["means"]]


def test_alp_gmm_scales_returns_by_their_range():
    known = tb.Knowledge(return_range=(0, 200))
    scaled = tb.make_teacher("alp-gmm", SPACE, knowledge=known, scale_returns=True)
    raw = tb.make_teacher("alp-gmm", SPACE)
    np.testing.assert_allclose(
        teach(scaled, 200, lambda task, number: 100 * task["height"]),
        teach(raw, 200, lambda task, number: min(1, task["height"] / 2)),
    )


def test_riac_keeps_noisy_tasks_off_its_cuts():
    teacher = tb.make_teacher("riac", tb.BoxSpace({"height": (0, 1)}), capacity=20)
    teach(teacher, 300, lambda task, number: number * task["height"])
    cuts = [region.split[1] for region in teacher.regions if region.split]
    gaps = abs(draws(teacher, 1000) - cuts).min(axis=1)
    assert (gaps < 2e-5).sum() > 5
    assert gaps.min() > 0


def test_riac_does_not_hang_on_tasks_that_cannot_be_separated():
    teacher = tb.make_teacher("riac", SPACE, capacity=20)
    for number in range(100):
        report(teacher, tb.Task(np.array([1.0, 1.0])), number)
    assert len(teacher.regions) == 1


@pytest.mark.parametrize(
    ("return_range", "threshold", "expected"),
    [
        ((0, 500), None, (150, 330)),
        ((-150, 350), 230, (0, 180)),
        ((0, 1), 0.75, (0.296, 0.651)),
        ((0, 1), 0, (0.3, 0.66)),
    ],
)
def test_adr_derives_its_thresholds(return_range, threshold, expected):
    known = tb.Knowledge(return_range=return_range, success_threshold=threshold)
    teacher = tb.make_teacher("adr", SPACE, knowledge=known)
    assert (teacher.shrink_below, teacher.grow_above) == pytest.approx(expected, abs=1e-3)


def test_adr_grows_to_the_learners_limit_and_shrinks_with_it():
    teacher = tb.make_teacher("adr", SPACE, knowledge=EASY)
    teach(teacher, 5000, solves_below(2))
    box = teacher.snapshot()
    assert box["high"][0] == pytest.approx(2, abs=0.11)
    assert box["low"] == [0, 0]
    assert teacher.snapshot() is None
    teach(teacher, 2000, solves_below(1))
    assert teacher.snapshot()["high"][0] == pytest.approx(1, abs=0.11)
    assert draws(teacher)[:, 0].max() == pytest.approx(1, abs=0.11)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.1, 0.1, 0.1, 2, 0.001, 0]),
        ({"step": 0.02}, [0.02] * 5 + [0]),
        ({"relative_step": True}, [0.02, 0.3, 0.9, 6, 0.003, 0]),
    ],
)
def test_adr_steps_by_a_tenth_unless_that_is_out_of_scale(settings, expected):
    space = tb.BoxSpace({f"x{i}": (0, high) for i, high in enumerate([0.2, 3, 9, 60, 0.03, 0])})
    known = replace(WALKERS, easy_start=(0,) * 6)
    teacher = tb.make_teacher("adr", space, knowledge=known, **settings)
    teach(teacher, 10, lambda task, number: 300)
    assert teacher.snapshot()["high"] == pytest.approx(expected)


def test_adr_credits_late_boundary_samples_but_does_not_run_ahead_on_them():
    teacher = tb.make_teacher("adr", SPACE, knowledge=EASY)
    for task in [teacher.sample() for _ in range(100)]:
        report(teacher, task, 300)
    assert teacher.snapshot()["high"][0] == pytest.approx(0.2)


def test_oracle_slides_its_window_while_the_learner_keeps_up():
    teacher = tb.make_teacher("oracle", SPACE, knowledge=EASY)
    assert teacher.snapshot() == {"kind": "box", "low": [0, 5], "high": [0.5, 6]}
    teach(teacher, 150, solves_below(3))
    teach(teacher, 500, solves_below(0))
    assert teacher.snapshot()["low"] == pytest.approx([0.3, 4.4])
    teach(teacher, 2000, solves_below(3))
    assert draws(teacher).min(axis=0) == pytest.approx([2.5, 0], abs=0.02)


def test_spdl_reaches_its_target_in_steps_within_its_bound():
    teacher = tb.make_teacher("spdl", SPACE, knowledge=EASY, zeta=5, alpha_offset=0)
    start, steps = teacher.gaussian, []
    for _ in range(60):
        before = teacher.gaussian
        teach(teacher, 50, solves_below(4))
        steps.append(before.divergence(teacher.gaussian))
    assert 0.05 < max(steps) <= 1.5 * teacher.kl_bound
    assert start.divergence(teacher.target) > 4
    assert teacher.gaussian.divergence(teacher.target) < 0.01
    near_centre = abs(draws(teacher) / SPACE.widths - 0.5) < 0.25
    assert near_centre.mean() == pytest.approx(0.68, abs=0.07)  # Uniform draws give 0.5.


def test_spdl_follows_the_critic_and_not_the_returns():
    teacher = tb.make_teacher("spdl", SPACE, knowledge=tb.Knowledge(easy_start=(1.5, 3)), zeta=0)
    teacher.services = SimpleNamespace(steps=0, budget=10_000, critic=lambda seen: seen[:, 0] - 1.5)
    for _ in range(1000):
        task = teacher.sample()
        teacher.services.steps += 1
        report(teacher, task, 1.5 - task["height"], first_observation=task.params)
    assert teacher.updates == 7  # At 400, 500, ..., 1000: a hundredth of the budget apart.
    assert teacher.gaussian.mean[0] > 2


def test_spdl_alone_updates_on_one_step_episodes():
    teacher = tb.make_teacher("spdl", SPACE)
    for _ in range(1000):
        report(teacher, teacher.sample(), 1, length=1)
    assert teacher.updates == 2


def test_goal_gan_concentrates_on_intermediate_difficulty():
    rng = np.random.default_rng(0)

    def learner(task, number):
        chance = 1 if task["height"] < 1.8 else 0.5 if task["height"] < 2.6 else 0
        return 300 * (rng.random() < chance)

    teacher = tb.make_teacher("goal-gan", SPACE, knowledge=replace(EASY, easy_start=(1.3, 3)))
    before = draws(teacher)[:, 0]
    after = teach(teacher, 1400, learner)[-600:, 0]
    assert ((before > 1.8) & (before < 2.6)).mean() < 0.25
    assert ((after > 1.8) & (after < 2.6)).mean() > 0.42  # Uniform draws give 0.27.
    assert len(teacher.archive) > 50
    assert (teacher.archive[:, 0] < 2.6).all()


def test_goal_gan_prefers_the_reported_success_to_the_return():
    teacher = tb.make_teacher("goal-gan", SPACE, pretrain=False)
    for task in [teacher.sample() for _ in range(10)]:
        report(teacher, task, 0, success=True)
    assert len(teacher.archive) > 0


def test_setter_solver_gives_easier_tasks_when_asked_for_them():
    teacher = tb.make_teacher("setter-solver", SPACE, knowledge=WALKERS, period=20, hidden_size=16)
    teach(teacher, 6000, solves_below(1.5))
    tasks = [teacher.sample() for _ in range(1000)]
    asked = np.array([task.tag.feasibility for task in tasks])
    solved = np.array([task["height"] < 1.5 for task in tasks])
    assert solved[asked > 0.9].mean() > 0.8  # Uniform draws give 0.5.
    assert solved[asked < 0.1].mean() < 0.3


def test_currot_gathers_at_the_edge_of_what_is_solved_and_spreads_when_all_is():
    teacher = tb.make_teacher("currot", SPACE, knowledge=WALKERS, particles=100)
    teach(teacher, 600, solves_below(0.6))
    assert (abs(draws(teacher)[:, 0] - 0.6) < 0.4).mean() > 0.8  # Uniform draws give 0.27.
    teach(teacher, 1500, solves_below(4))
    # Old failures still keep particles off the former edge, so look at the rest.
    spread = draws(teacher)
    assert (spread[:, 0] > 2).mean() == pytest.approx(1 / 3, abs=0.1)
    assert np.quantile(spread[:, 1], [0.25, 0.75]) == pytest.approx([1.5, 4.5], abs=0.5)


def test_currot_keeps_the_successes_that_match_the_target():
    buffer, targets = SuccessBuffer(2, 1, required_return=1), np.array([[0.0], [9.0]])
    buffer.add(np.array([[1.0, 5], [2.0, 5]]), targets)
    rejected = buffer.add(np.array([[8.0, 2], [9.0, 0]]), targets)
    assert buffer.results.tolist() == [[8, 2], [1, 5]]
    assert rejected.tolist() == [[9, 0]]
