"""ProCuRL against fixed students. What it must do, Random must fail to do."""

import numpy as np
import pytest
import torch
from benchmarks.runs import small_run, train
from teachers.regret.stand_ins import LINE, FixedStudents, teach

import teachbench as tb
from teachbench.teachers.numerics import regression
from teachbench.teachers.procurl import proximal_probabilities, target_pull

KNOWN = tb.Knowledge(return_range=(0, 1), success_threshold=0)
ESTIMATES = ["regression", "rollouts", "critic"]


class Chancy(FixedStudents):
    """Succeeds with the chance that `rate` gives a place on the line, which its critic knows."""

    budget = 20 * 300 * 512

    def __init__(self, rate):
        rng = np.random.default_rng(0)
        super().__init__(lambda task: rng.random() < rate(task["x"]))
        self.rate = rate

    def preview(self, tasks):
        return np.array([task.params for task in tasks])

    def critic(self, observations):
        return self.rate(observations[:, 0])


def taught(name, rate, episodes=800, **settings):
    teacher = tb.make_teacher(name, LINE, knowledge=KNOWN, **settings)
    teacher.services = Chancy(rate)
    return teacher, np.array([task["x"] for task in teach(teacher, episodes)])


def cliff(x):
    return np.clip((0.8 - x) / 0.4, 0, 1)


def test_the_odds_are_those_worked_by_hand():
    assert proximal_probabilities(np.array([0, 0.5, 1]), 20) == pytest.approx(
        [0.0066, 0.9867, 0.0066], abs=1e-4
    )
    assert proximal_probabilities(np.full(4, 0.3), 20) == pytest.approx([0.25] * 4)
    assert proximal_probabilities(np.array([0, 0.5]), 1e6) == pytest.approx([0, 1])


@pytest.mark.parametrize("estimate", [*ESTIMATES, None])
def test_it_draws_what_is_solved_half_the_time_and_random_does_not(estimate):
    settings = {"estimate": estimate} if estimate else {}
    _, places = taught("procurl" if estimate else "random", cliff, **settings)
    assert (np.mean(abs(places[-400:] - 0.6) < 0.15) > 0.7) == bool(estimate)


@pytest.mark.parametrize(("targets", "beta"), [(0, 20), (3, 110)])
def test_the_teachers_odds_have_the_papers_beta_and_clipped_values(targets, beta):
    settings = {"estimate": "critic", "scale": "range", "pool_size": 20, "targets": targets}
    teacher, _ = taught("procurl", lambda x: 1.4 * x - 0.2, 20, **settings)
    places, goals = np.ravel(teacher.pool.items), np.ravel(teacher.target_tasks)
    own, theirs = (p * (1 - p) for p in (np.clip(1.4 * x - 0.2, 0, 1) for x in (places, goals)))
    pull = (theirs * np.exp(-abs(places[:, None] - goals))).max(axis=1) if targets else 1
    odds = np.exp(beta * own * pull)
    assert own.min() == 0 and teacher.odds == pytest.approx(odds / odds.sum())


def test_equal_chances_give_uniform_draws():
    _, places = taught("procurl", lambda x: 0 * x + 0.5, 2000, estimate="critic", scale="range")
    assert np.histogram(places, 4, (0, 1))[0] == pytest.approx([500] * 4, rel=0.2)


def test_a_task_is_pulled_by_its_best_target_alone():
    tasks, targets = np.array([[0.0, 0], [3, 4]]), np.array([[0.0, 0], [3, 4], [3, 4]])
    pull = target_pull(tasks, targets, np.array([0.5, 1, 0.001]))
    assert pull == pytest.approx([0.25, 0.25 * np.exp(-5)])


@pytest.mark.parametrize("estimate", [*ESTIMATES, None])
def test_of_equal_tasks_the_target_form_prefers_those_near_a_half_solved_target(estimate):
    settings = {"estimate": estimate, "scale": "range", "preset": "target", "target_low": (0.9,)}
    name, settings = ("procurl", settings) if estimate else ("random", {})
    _, places = taught(name, lambda x: 0 * x + 0.5, **settings)
    assert (np.mean(places[-400:] > 0.5) > 0.75) == bool(estimate)


def test_the_regression_is_fitted_at_half_a_period_and_its_pool_redrawn_every_two():
    teacher = tb.make_teacher("procurl", LINE, knowledge=KNOWN, period=10, epochs=1)
    fits, redraws = [], []
    for step in range(1, 50):
        pool = teacher.pool.seed
        teacher.update(tb.Episode(task=teacher.sample(), total_reward=0.5, length=1))
        fits += [step] * bool(teacher.snapshot())
        redraws += [step] * (teacher.pool.seed != pool)
    assert (fits, redraws) == ([5, 15, 25, 35, 45], [25, 45])


@pytest.mark.parametrize(("scouting", "probed"), [(0.5, 0.5), (None, 4)])
def test_rollouts_keep_to_their_share_of_steps_or_else_to_the_period(scouting, probed):
    settings = {"estimate": "rollouts", "pool_size": 10, "period": 10 * 512, "scouting": scouting}
    teacher, _ = taught("procurl", cliff, **settings)
    assert sum(map(len, teacher.services.probed)) / 800 == pytest.approx(probed, rel=0.05)


def test_the_regressions_gradient_is_that_of_its_error():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(9, 2)), rng.normal(size=9)
    network = regression.fit(inputs, targets, (4, 3), 1, rng)
    blocks = [torch.tensor(block, dtype=torch.float64, requires_grad=True) for block in network]
    layer = torch.tensor(inputs)
    for block in blocks:
        layer = (sums := layer @ block[:-1] + block[-1]).relu()
    (sums[:, 0] - torch.tensor(targets)).square().mean().backward()
    slopes = np.concatenate([block.grad.ravel() for block in blocks])
    assert np.count_nonzero(slopes) > 15
    assert regression.gradient(network, inputs, targets) == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("profile", ["maze", "mostly-unfeasible"])
def test_a_preview_is_the_first_observation_of_a_task_and_costs_no_steps(profile, tmp_path):
    settings = {"estimate": "critic", "pool_size": 70}
    run = train(small_run(profile, "procurl", 1500, teacher_settings=settings), tmp_path)
    assert run.curriculum.scouting_steps == 0 and np.ptp(run.teacher.odds) > 0
    player = run.curriculum.player
    tasks = [player.tasks[slot] for slot in range(8)] * 9
    assert np.array_equal(run.services.preview(tasks), np.tile(player.first_observations, (9, 1)))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"beta": -1}, "beta must be at least 0"),
        ({"hidden": (4, 0)}, "hidden must be at least 1"),
        ({"target_low": (0.5,)}, "need targets above 0"),
        ({"targets": 5, "target_high": (2,)}, "must be in order, within"),
        ({"targets": 5, "target_low": (0, 0)}, "1 finite numbers"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(tb.InputError, match=cause):
        tb.make_teacher("procurl", LINE, **settings)
