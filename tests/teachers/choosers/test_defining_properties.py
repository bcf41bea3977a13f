"""What sets each method apart, on a scripted student. Random fails every one of these."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from teachers.pool.pupils import LINE, Prober, ended, teach, xs

import teachbench as tb


class Rates:
    """Services whose probes give each item exactly its success rate at the time."""

    budget = 5000

    def __init__(self, rate):
        self.rate, self.steps = rate, 0

    def probe(self, tasks):
        totals, seen, episodes = Counter(task.params for task in tasks), Counter(), []
        for task in tasks:
            wins = round(self.rate(task.params, self.steps / self.budget) * totals[task.params])
            episodes.append(ended(task, seen[task.params] < wins))
            seen[task.params] += 1
        return episodes


def late_shares(make, names, rate):
    """Each group's share of the second half of the draws."""
    teacher, drawn = make(tb.PoolSpace(names, groups=names)), []
    teacher.services = services = Rates(rate)
    for services.steps in range(Rates.budget):
        drawn.append(teacher.sample().params)
    return [drawn[2500:].count(name) / 2500 for name in names]


def draws_the_rising_arm_and_never_the_unsolved_one(make):
    def rate(name, time):
        return {"rising": time, "never": 0}.get(name, 0.5)

    shares = late_shares(make, ["rising", "steady", "steady too", "never"], rate)
    return shares == pytest.approx([0.55, 0.225, 0.225, 0], abs=0.03) and not shares[-1]


def does_so_online_beside_a_quarter_of_uniform_draws(make):
    names = ["rising", "steady", "steady too", "never"]
    teacher, rng = make(tb.PoolSpace(names, groups=names)), np.random.default_rng(0)
    clock = iter(np.linspace(0, 1, 10_000))

    def outcome(task):
        return rng.random() < {"rising": next(clock), "never": 0}.get(task.params, 1)

    drawn = [task.params for task in teach(teacher, 10_000, outcome)[5000:]]
    expected = 0.75 * np.array([0.55, 0.225, 0.225, 0]) + 0.25 / 4
    return [drawn.count(name) / 5000 for name in names] == pytest.approx(expected, abs=0.02)


COPIES = [f"copy {number}" for number in range(5)]


def gives_a_distinct_skill_as_much_as_five_copies(make):
    shares = late_shares(make, ["distinct", *COPIES], lambda name, time: time)
    return shares[0] == pytest.approx(0.5, abs=0.03)


def moves_to_where_returns_vary(make):
    rng = np.random.default_rng(0)
    tasks = teach(make(LINE), 6 * 690, lambda task: 1 + rng.normal() * (task["x"] < 0.2))
    return np.mean(xs(tasks[5 * 692 :]) < 0.2) > 0.5


class Pedigree(tb.BoxSpace):
    def __init__(self):
        super().__init__({"x": (0, 1)})
        self.parents = {}

    def mutate(self, task, rng):
        variant = super().mutate(task, rng)
        self.parents[variant] = task
        return variant


def keeps_only_uncertain_variants_of_failures(make):
    space, rng, failed = Pedigree(), np.random.default_rng(0), set()

    def outcome(task):
        return task["x"] < 0.4 or (task["x"] < 0.6 and rng.random() < 0.5)

    def noted(task):
        if not (won := outcome(task)):
            failed.add(task)
        return won

    teacher = make(space)
    teacher.services = Prober(outcome)
    variants = {task for task in teach(teacher, 3000, noted) if task in space.parents}
    have_failed_parents = all(parent in failed for parent in space.parents.values())
    are_uncertain = all(0.4 <= task["x"] < 0.6 for task in variants)
    return len(variants) > 50 and have_failed_parents and are_uncertain


def episodes_a_visit(make):
    rng = np.random.default_rng(0)
    tasks = teach(make(tb.PoolSpace([0, 0.5, 1])), 30_000, lambda task: rng.random() < task.params)
    visits = Counter(tasks)
    del visits[tasks[-1]]  # It may be unfinished.
    return [np.mean([visits[task] for task in visits if task.params == p]) for p in (0, 0.5, 1)]


def plays_until_outcomes_differ(make):
    return episodes_a_visit(make) == [32, pytest.approx(8.6, abs=0.3), 32]


def plays_until_a_success(make):
    return episodes_a_visit(make) == [32, pytest.approx(8, abs=0.1), 8]


def keeps_to_the_schedule_whatever_the_returns(make):
    runs = []
    for outcome in (0, 1):
        teacher = make(LINE, knowledge=tb.Knowledge(easy_start=(0.25,)))
        teacher.services = services = Prober(None, budget=1000)
        runs.append([])
        for services.steps in range(1000):
            runs[-1] += teach(teacher, 1, lambda task, outcome=outcome: outcome)
    moved, x = np.minimum(np.arange(1000) / 500, 1), xs(runs[0])
    is_within = (0.25 * (1 - moved) <= x) & (x <= 0.25 + 0.75 * moved)
    return runs[0] == runs[1] and is_within.all() and np.ptp(x[500:]) > 0.95


def opens_the_parameter_that_acts_alone_first(make):
    # x0 is listed last, so that the listed order cannot pass.
    space = tb.BoxSpace(dict.fromkeys(["x1", "x2", "x0"], (-1, 1)))
    teacher = make(space, knowledge=tb.Knowledge(easy_start=(0, 0, 0)))
    tasks = teach(teacher, 6000, lambda task: task["x0"] + 4 * task["x1"] * task["x2"])
    is_open = np.array([task.params for task in tasks]) != 0
    return (is_open[1400:3000] == [False, False, True]).all() and is_open[5000:].all()


CASES = [
    (draws_the_rising_arm_and_never_the_unsolved_one, "learning-progress", {"attempts": 100}),
    (does_so_online_beside_a_quarter_of_uniform_draws, "learning-progress", {"probe": False}),
    (gives_a_distinct_skill_as_much_as_five_copies, "omni", {"table": "table.csv"}),
    (moves_to_where_returns_vary, "eva", {}),
    (moves_to_where_returns_vary, "eva", {"score": "over-mean"}),
    (moves_to_where_returns_vary, "eva", {"score": "over-second"}),
    (moves_to_where_returns_vary, "eva", {"score": "mixed"}),
    (keeps_only_uncertain_variants_of_failures, "webrl", {}),
    (plays_until_outcomes_differ, "reinforce-ada", {}),
    (plays_until_a_success, "reinforce-ada", {"rule": "positive"}),
    (keeps_to_the_schedule_whatever_the_returns, "annealing", {}),
    (opens_the_parameter_that_acts_alone_first, "sensitivity", {"horizon": 10_000}),
]


def maker(name, **settings):
    return lambda space, **known: tb.make_teacher(name, space, **known, **settings)


@pytest.mark.parametrize(("holds", "name", "settings"), CASES)
def test_the_method_has_its_property(holds, name, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{one},{other},no\n" for one, other in permutations(COPIES, 2)]
    (tmp_path / "table.csv").write_text("mastered,task,interesting\n" + "".join(rows))
    assert holds(maker(name, **settings))


@pytest.mark.parametrize("holds", list(dict.fromkeys(case[0] for case in CASES)))
def test_random_lacks_it(holds):
    assert not holds(maker("random"))


def test_learning_progress_alone_gives_the_distinct_skill_a_sixth():
    shares = late_shares(maker("learning-progress"), ["distinct", *COPIES], lambda _, time: time)
    assert shares[0] == pytest.approx(1 / 6, abs=0.03)
