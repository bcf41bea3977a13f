"""The published rules that are options of `staged` and `reverse`."""

import pickle
from collections import Counter

import numpy as np
import pytest
from teachers.pool.pupils import LINE, teach, told

from teachbench import InputError, make_teacher
from teachbench.conformance import checks, run_checks
from teachbench.pools import PoolSpace
from teachbench.settings import resolve_settings
from teachbench.teachers import teacher_class

VARIANTS = [
    ("staged", {"review_weakest": True}),
    ("staged", {"hardest_first": 0.5}),
    ("staged", {"roll_in": 0.3}),
    ("reverse", {"per_task": True, "per_task_pool": 4}),
]


def shares(teacher, rates, episodes=6000):
    """Of each item, after the first thousand draws. An item's successes are evenly spread."""
    plays = Counter()

    def outcome(task):
        plays[task.params] += 1
        return plays[task.params] * rates[task.params] % 1 < rates[task.params]

    items = [task.params for task in teach(teacher, episodes, outcome)[1000:]]
    return np.bincount(items, minlength=len(rates)) / len(items)


def test_the_weakest_are_reviewed_in_proportion_to_one_over_their_mean():
    pool, rates = PoolSpace(range(4), difficulties=[1, 1, 2, 3]), [1, 0.25, 0, 0]
    settings = {"review": 0.75, "patience": 10}
    weakest = shares(make_teacher("staged", pool, review_weakest=True, **settings), rates)
    assert weakest == pytest.approx([0.05, 0.2, 0.5, 0.25], abs=0.02)  # 1 : 4 : 10, the floor.
    assert shares(make_teacher("staged", pool, **settings), rates)[0] > 0.15


def test_hardest_first_goes_by_the_exponential_of_failure():
    pool, rates = PoolSpace(range(3), difficulties=range(3)), [1, 0, 0.5]
    odds = np.exp([-1, 1, 0])
    drawn = shares(make_teacher("staged", pool, hardest_first=0.5), rates)
    assert drawn == pytest.approx(odds / odds.sum(), abs=0.02)


class Freezer:
    steps, budget = 0, 1000

    def __init__(self, teacher):
        self.teacher, self.stages = teacher, []

    def freeze_student(self):
        self.stages.append(self.teacher.ladder.stage)


def test_roll_in_freezes_the_student_at_each_stage_and_lets_it_lead_a_share():
    teacher = make_teacher(
        "staged", PoolSpace(range(4), difficulties=range(4)), roll_in=0.3, window=10
    )
    teacher.services = services = Freezer(teacher)
    # It passes the third stage only with help, which does not count.
    tasks = teach(teacher, 4000, lambda task: task.params < 2 or task.guided_steps > 0)
    assert services.stages == [1, 2]
    assert not any(task.guided_steps for task in tasks if task.params == 0)
    led = [task for task in tasks[200:] if task.guided_steps]
    assert {(task.params, task.tag) for task in led} == {(2, None)}
    assert len(led) / 3800 == pytest.approx(0.3, abs=0.02)
    assert np.mean([task.guided_steps for task in led]) == pytest.approx(100, abs=10)


def test_what_was_solved_with_help_is_still_reviewed_as_weak():
    settings = {"roll_in": 0.5, "review_weakest": True, "review": 0.5, "patience": 200}
    teacher = make_teacher("staged", PoolSpace(range(3), difficulties=range(3)), **settings)
    teacher.services = Freezer(teacher)
    tasks = teach(teacher, 5000, lambda task: task.params == 0 or task.guided_steps > 0)
    plays = Counter(task.params for task in tasks[1000:])
    assert plays[1] / plays[0] == pytest.approx(10, rel=0.25)


def test_each_task_moves_its_own_start_back():
    teacher = make_teacher("reverse", PoolSpace([0, 0.5, 1]), per_task=True, stages=4)
    tasks = teach(teacher, 300, lambda task: task.start >= task.params)
    assert {(task.params, task.start) for task in tasks[-50:]} == {(0, 0), (0.5, 0.25), (1, 0.75)}
    # The running success is 1 − 0.75^n, which passes 0.7 at the fifth.
    assert [task.start for task in tasks if task.params == 0][:6] == [0.75] * 5 + [0.5]
    batch = teacher.sample_batch(3)
    assert {(task.params, task.start) for task in batch} == {(0, 0), (0.5, 0.25), (1, 0.75)}


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_it_passes_the_conformance_checks(name, settings):
    cls = teacher_class(name)
    subject = checks.TeacherSubject(
        cls, resolve_settings(cls, settings | {"window": 4}, "teacher"), None
    )
    subject.budget = 400
    subject.costs = [0.0]  # Trials this short are not timed.
    assert [each for each in run_checks(subject) if each.status != "ok"] == []


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("staged", {"hardest_first": 0}, "hardest_first must be above 0"),
        ("staged", {"review_weakest": True, "lessons": [{}]}, "give only one of"),
        ("staged", {"roll_in": 1}, "roll_in must be at least 0 and below 1"),
        ("staged", {"roll_in": 0.1, "hardest_first": 1}, "no stages to roll in from"),
        ("staged", {"roll_in": 0.1}, "needs a frozen copy of the student"),
        ("reverse", {"per_task": True, "mixed": True}, "not both"),
        ("reverse", {"per_task": True, "pass_rate": 1}, "needs a pass_rate below 1"),
        ("reverse", {"per_task_pool": 0}, "per_task_pool must be at least 1"),
    ],
)
def test_what_is_wrong_is_named(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        told(name, LINE, **settings).sample()


def test_lessons_that_were_pickled_before_they_had_until_go_on():
    (name,), lessons = LINE.names, [{"threshold": 1}, {}]
    teacher = make_teacher("staged", LINE, lessons=[row | {name: 0.5} for row in lessons])
    for lesson in teacher.lessons:
        del lesson.until
    assert pickle.loads(pickle.dumps(teacher)).sample()[name] == 0.5
