"""Each method's formulas against values worked by hand, and the behaviour that defines it."""

from collections import Counter
from itertools import count

import numpy as np
import pytest
from teachers.pool.pupils import LINE, Prober, ended, teach, told, xs

from teachbench import Episode, Knowledge, Task, make_teacher
from teachbench.environments.maze.levels import path_length
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.pools import PoolSpace
from teachbench.tasks import Estimates
from teachbench.teachers.dump import arm_probabilities
from teachbench.teachers.jump_start import WHOLE_EPISODE
from teachbench.teachers.magellan import draw_recent
from teachbench.teachers.numerics.competence import Competence

THREE = PoolSpace(["a", "b", "c"], difficulties=range(3))
UNIT = Knowledge(return_range=(0, 1))


def tell(teacher, arm, *returns):
    for value in returns:
        teacher.update(ended(Task("abc"[arm], tag=arm), value))


def test_dump_formula():
    # U = 0.5 + sqrt(2 ln 11 / 8) = 1.27426 and 0.2 + sqrt(2 ln 11 / 4) = 1.29496.
    found = arm_probabilities(np.array([0.5, 0.2]), np.array([7, 3]), 0.1)
    assert found == pytest.approx([0.4484, 0.5516], abs=1e-4)


def test_dump_forgets_advantages_beyond_its_window_but_not_counts():
    teacher = make_teacher("dump", THREE, window=2)
    for reward in (9, -2, 4):
        estimates = Estimates(values=np.zeros(2), rewards=np.array([reward]), gamma=1, gae_lambda=1)
        teacher.update(ended(Task("b", tag=1), 0, estimates=estimates))
    assert teacher.sizes.tolist() == [0, 3, 0]
    assert teacher.counts.tolist() == [0, 3, 0]


@pytest.mark.parametrize("scale", [0.01, 100])
def test_dump_draws_where_advantages_are_large_in_any_units(scale):
    teacher, drawn = make_teacher("dump", LINE, arms=4), []
    for _ in range(1500):
        task = teacher.sample()
        rewards = scale * np.array([-1 if task["x"] > 0.75 else 0.2])
        estimates = Estimates(values=np.zeros(2), rewards=rewards, gamma=1, gae_lambda=1)
        teacher.update(ended(task, 0, estimates=estimates))
        drawn.append(task)
    assert (xs(drawn[-500:]) > 0.73).mean() > 0.9


def test_dump_without_a_critic_draws_where_outcomes_vary():
    rng = np.random.default_rng(0)
    teacher = make_teacher("dump", THREE, advantage="return")
    tasks = teach(teacher, 600, lambda task: {"a": 1, "b": rng.integers(2), "c": 0}[task.params])
    assert sum(task.params == "b" for task in tasks[-200:]) > 180


def test_adarft_formula():
    teacher = make_teacher("adarft", THREE, preset="paper", batch=4)
    # 50 tanh(1) = 38.080 and 50 tanh(0.5) = 23.106.
    for successes, target in [(0, 0), (4, 38.080), (1, 14.974), (2, 14.974), (3, 38.080)]:
        tell(teacher, 0, *[1] * successes, *[0] * (4 - successes))
        assert teacher.target == pytest.approx(target, abs=1e-3)
    tell(teacher, 0, *[1] * 8)
    assert teacher.target == 100


def test_adarft_takes_the_nearest_batch_and_breaks_ties_at_random():
    difficulties = [0] * 20 + [49, 52] + [55] * 5 + [100] * 20
    teacher = make_teacher("adarft", PoolSpace(range(47), difficulties=difficulties), batch=3)
    teacher.target = 50
    batches = [sorted(teacher.sample().params for _ in range(3)) for _ in range(50)]
    assert all(batch[:2] == [20, 21] for batch in batches)
    assert {batch[2] for batch in batches} == set(range(22, 27))


def test_adarft_settles_where_half_of_the_episodes_succeed():
    rng = np.random.default_rng(0)
    teacher = make_teacher("adarft", LINE, knowledge=Knowledge(easy_start=(1,)))
    tasks = teach(teacher, 3000, lambda task: task["x"] > rng.normal(0.3, 0.1))
    assert xs(tasks[:64]).min() > 0.98
    assert abs(xs(tasks[-1000:]) - 0.3).max() < 0.1


@pytest.mark.parametrize("name", ["adarft", "staged"])
def test_probing_finds_the_easy_end_without_an_expert(name):
    teacher = make_teacher(name, LINE, difficulty="probe", probes=2)
    teacher.services = prober = Prober(lambda task: -abs(task["x"] - 0.7), budget=1000)
    assert "difficulty" not in teacher.requires
    assert abs(xs([teacher.sample() for _ in range(50)]) - 0.7).max() < 0.15
    assert prober.steps == 64
    prober.steps = 500
    teacher.sample(), teacher.sample()
    assert prober.steps == 564


@pytest.mark.parametrize(("band", "passing"), [(0, [4]), (0.2, [3, 4, 5]), (0.25, [2, 3, 4, 5, 6])])
def test_the_band_is_symmetric_and_closed(band, passing):
    teacher = make_teacher("balanced-filter", LINE, attempts=8, band=band)
    assert [n for n in range(9) if teacher.passes([True] * n + [False] * (8 - n))] == passing


def coin_in_the_middle(rng):
    return lambda task: rng.integers(2) if 0.3 < task["x"] < 0.7 else task["x"] < 0.5


def test_balanced_filter_trains_only_on_mixed_outcomes():
    teacher = make_teacher("balanced-filter", LINE, rounds=10)
    teacher.services = Prober(outcome := coin_in_the_middle(np.random.default_rng(0)))
    assert abs(xs(teach(teacher, 600, outcome)) - 0.5).max() < 0.2


def test_balanced_filter_gives_up_and_fills_the_batch_unfiltered():
    teacher = make_teacher("balanced-filter", LINE, batch=5, rounds=3, repeats=2)
    teacher.services = prober = Prober(lambda task: 0)
    assert list(Counter(teacher.sample() for _ in range(10)).values()) == [2] * 5
    assert prober.steps == 3 * 5 * 4
    assert teacher.snapshot() == {"kind": "filter", "candidates": 15, "passed": 0}


def test_balanced_filter_without_probes_repeats_what_passed_in_training():
    outcome = coin_in_the_middle(np.random.default_rng(0))
    counts = Counter(teach(make_teacher("balanced-filter", LINE), 2000, outcome))
    repeated = [task for task, times in counts.items() if times > 4]
    assert len(repeated) > 30
    assert abs(xs(repeated) - 0.5).max() < 0.2


@pytest.mark.parametrize(
    ("form", "payoffs"),
    [
        # Changes 0.2 and -0.1: 0.02, then 0.02 + 0.1 (-0.1 - 0.02).
        ("online", [0.008, 0, 0]),
        # Scores 0.1, 0.3, 0.2 on rounds 0, 1, 2: a slope of 0.05, smoothed.
        ("naive", [0.005, 0, 0]),
        # The same at times 0, 1, 3: (1/10) / (14/3). Arms with under two scores have 1.
        ("window", [0.3 / 14, 1, 1]),
    ],
)
def test_tscl_formulas(form, payoffs):
    teacher = make_teacher("tscl", THREE, knowledge=UNIT, form=form, window=3)
    tell(teacher, 0, 0.1, 0.3)
    tell(teacher, 1, 0.9)
    tell(teacher, 0, 0.2)
    assert teacher.payoffs() == pytest.approx(payoffs)


def test_tscl_sampling_draws_among_the_last_changes():
    known = Knowledge(return_range=(0, 10))
    teacher = make_teacher(
        "tscl", THREE, knowledge=known, form="sampling", window=2, absolute=False
    )
    tell(teacher, 0, 0, 5, 7, 6)
    assert {tuple(teacher.payoffs()) for _ in range(40)} == {(0.2, 1, 1), (-0.1, 1, 1)}


@pytest.mark.parametrize("choice", ["greedy", "softmax"])
@pytest.mark.parametrize("form", ["online", "naive", "window", "sampling"])
@pytest.mark.parametrize("direction", [1, -1])
def test_tscl_follows_learning_and_forgetting(form, choice, direction):
    teacher = make_teacher(
        "tscl", THREE, knowledge=UNIT, form=form, choice=choice, temperature=1e-4
    )
    practice = count()

    def outcome(task):
        return 0.5 + direction * next(practice) / 1000 if task.params == "b" else 0.9

    assert sum(task.params == "b" for task in teach(teacher, 500, outcome)[-250:]) > 200


def test_magellan_weighs_its_queue_by_position():
    shares = np.bincount(draw_recent(4, 100_000, np.random.default_rng(0))) / 100_000
    assert shares == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.005)


def test_magellan_formulas():
    teacher = make_teacher("magellan", THREE, copies=3)
    assert teacher.exploration == 1
    teacher.competence.steps = 320
    assert teacher.exploration == pytest.approx(0.2 + 0.8 / np.e)
    for predicted in ([0.3, 0.5, 0.9], [0, 0, 0], [0.6, 0.505, 0.8]):
        teacher.competence.predict = lambda features, predicted=predicted: np.array(predicted)
        teacher.predictions.append(teacher.competence.weights)
        teacher.sample()
    assert teacher.running_progress == pytest.approx([0.3, 0.3, 0.4])


def test_jump_starts_horizon_is_not_set_by_the_episodes_that_end_first():
    teacher = make_teacher("jump-start", THREE, window=4)
    tasks = [teacher.sample() for _ in range(12)]
    for length, batch in ((2, tasks[4:]), (40, tasks[:4])):
        for task in batch:
            teacher.update(Episode(task=task, total_reward=1.0, length=length))
    assert teacher._horizon() == 40


def test_magellans_network_learns_as_torch_would():
    import torch

    rng = np.random.default_rng(0)
    network = Competence(3, 8, 0.01, rng)
    weights = [torch.tensor(array, requires_grad=True) for array in network.weights]
    adam = torch.optim.Adam(weights, lr=0.01)
    for _ in range(5):
        features = rng.standard_normal((16, 3), np.float32)
        successes = rng.integers(2, size=16).astype(np.float32)
        network.learn(features, successes)
        logits = (torch.tensor(features) @ weights[0] + weights[1]).tanh() @ weights[2] + weights[3]
        adam.zero_grad()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(successes))
        loss.backward()
        adam.step()
    for ours, theirs in zip(network.weights, weights, strict=True):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=1e-4)


def test_magellan_follows_a_moving_frontier_to_tasks_it_never_played():
    clock = count()
    teacher = make_teacher("magellan", LINE, period=4, learning_rate=0.01, capacity=1000)
    tasks = teach(teacher, 5000, lambda task: task["x"] < 0.2 + next(clock) / 10_000)
    played = set(xs(tasks[:-500]))
    new = np.array([x for x in xs(tasks[-500:]) if x not in played])
    assert len(new) > 100
    assert (abs(new - 0.63) < 0.1).mean() > 0.45  # A uniform teacher has 0.2.


def test_staged_waits_at_the_first_band_that_the_student_fails():
    teacher = told("staged", LINE, stages=4, window=10)
    drawn = xs(teach(teacher, 1000, lambda task: task["x"] < 0.5))
    assert drawn[:9].max() < 0.27
    assert np.histogram(drawn[-800:], 4, (0, 1))[0] / 800 == pytest.approx(
        [1 / 3, 1 / 3, 1 / 3, 0], abs=0.05
    )


def test_staged_goes_by_the_clock_when_it_is_not_passed():
    teacher = make_teacher("staged", THREE, review=0, pass_rate=None, patience=2)
    assert "".join(task.params for task in teach(teacher, 8, lambda task: 1)) == "aabbcccc"
    teacher = make_teacher("staged", THREE, review=0)
    teacher.services = services = Prober(None, budget=300)
    for services.steps, item in [(99, "a"), (100, "b"), (199, "b"), (200, "c")]:
        assert teacher.sample().params == item
    assert teacher.snapshot() == {"kind": "stage", "stage": 2, "cause": "time"}


def test_quick_successes_do_not_pass_a_stage_while_the_failures_are_in_play():
    teacher = make_teacher("staged", THREE, window=10)
    tasks = [teacher.sample() for _ in range(100)]
    for task in tasks[::2]:
        teacher.update(ended(task, 1))
    for task in tasks[1::2]:
        teacher.update(ended(task, 0))
    assert teacher.ladder.stage == 0


def test_staged_orders_mazes_by_path_length_with_the_unsolvable_last():
    teacher = make_teacher("staged", MazeSpace(7, 25), pool_size=400, review=0, patience=40)
    lengths = [path_length(task.params) for task in teach(teacher, 400, lambda task: 0)]
    assert set(lengths[:40]) == {1, 2}
    assert all(length is None or length > 8 for length in lengths[-40:])


def test_reverse_moves_back_while_the_student_succeeds():
    teacher = make_teacher("reverse", LINE, stages=4, window=2, review=0)
    starts = [task.start for task in teach(teacher, 9, lambda task: task.start >= 0.5)]
    assert starts == [0.75, 0.75, 0.5, 0.5] + [0.25] * 5


def test_reverse_can_mix_all_of_its_starts():
    teacher = make_teacher("reverse", LINE, stages=4, mixed=True)
    assert {teacher.sample().start for _ in range(50)} == {0, 0.25, 0.5, 0.75}


def guided(teacher, returns):
    steps = []
    for value in returns:
        task = teacher.sample()
        teacher.update(ended(task, value, length=40))
        steps.append(task.guided_steps)
    return steps


@pytest.mark.parametrize(
    ("returns", "steps"),
    [
        # The bar is 8 after the guide's 10, and 16 after a 20.
        ([10, 7.9, 8, 20, 15, 16, 0], [WHOLE_EPISODE, 30, 30, 20, 10, 10, 0]),
        ([-10, -13, -12, 0], [WHOLE_EPISODE, 30, 30, 20]),
    ],
)
def test_jump_start_withdraws_while_the_return_stays_near_its_best(returns, steps):
    assert guided(make_teacher("jump-start", LINE, stages=4, window=1), returns) == steps


def test_jump_starts_random_form_draws_below_the_horizon():
    teacher = make_teacher("jump-start", LINE, schedule="random", window=1)
    assert set(guided(teacher, [1] * 500)) == {WHOLE_EPISODE, *range(40)}
