"""The behaviour that defines each start-state teacher, and that Random lacks."""

from collections import Counter

import numpy as np
import pytest
from teachers.pool.pupils import LINE, ended, teach

from teachbench import InputError, make_teacher
from teachbench.pools import PoolSpace


def has_it_and_random_lacks_it(name, behaviour, **settings):
    assert behaviour(make_teacher(name, LINE, **settings))
    assert not behaviour(make_teacher("random", LINE))


class Demonstrator:
    """Nine in ten of the snapshots have the value 0, and the others 1 to 5."""

    steps, budget, calls = 0, 1000, 0
    values = np.r_[np.zeros(90), np.arange(1, 6).repeat(2)].repeat(10)

    def guide_values(self, tasks):
        self.calls += 1
        return [self.values for _ in tasks]


def test_snapshot_draws_its_clusters_alike_until_the_switch():
    def behaviour(teacher):
        teacher.services = guide = Demonstrator()
        guide.steps = 99
        values = [int(guide.values[teacher.sample().guided_steps]) for _ in range(3000)]
        guide.steps = 100
        later = {(task.guided_steps, task.step_limit) for task in teach(teacher, 99, lambda _: 0)}
        shares = np.bincount(values, minlength=6) / 3000
        return shares == pytest.approx([1 / 6] * 6, abs=0.025) and later == {(0, None)}

    has_it_and_random_lacks_it("snapshot", behaviour, guide="a run")


def test_snapshot_has_its_guide_play_once_and_leaves_the_student_100_steps():
    teacher = make_teacher("snapshot", LINE, guide="a run")
    teacher.services = guide = Demonstrator()
    tasks = [teacher.sample() for _ in range(300)]
    assert {(task.guided_steps % 10, task.step_limit - task.guided_steps) for task in tasks} == {
        (0, 100)
    }
    assert (len({task.seed for task in tasks}), guide.calls) == (10, 1)
    news = teacher.snapshot()
    assert sorted(zip(news["values"], news["sizes"], strict=True))[:2] == [(0, 900), (1, 20)]


@pytest.mark.parametrize(("path", "starts"), [(40, {0, 0.25, 0.5, 0.75}), (0, {0})])
def test_with_the_solver_a_snapshot_is_a_start(path, starts):
    teacher = make_teacher("snapshot", LINE)
    teacher.services = guide = Demonstrator()
    guide.values = np.arange(-path, 0.0)
    drawn = [teacher.sample() for _ in range(100)]
    assert {task.start for task in drawn} == starts
    assert {(task.guided_steps, task.step_limit) for task in drawn} == {(0, 100 if path else None)}


def walk(teacher, episodes, until=0.6, fell=True):
    """A step covers a thousandth of the track."""
    tasks = []
    for _ in range(episodes):
        tasks.append(task := teacher.sample())
        positions = np.arange(round(1000 * task.start), round(1000 * until) + 1) / 1000
        teacher.update(ended(task, 0, len(positions) - 1, positions=positions, fell=fell))
    return tasks


def test_failure_replay_starts_three_in_four_just_before_the_fall():
    def behaviour(teacher):
        starts = Counter(task.start for task in walk(teacher, 2100)[100:])
        return set(starts) == {0, 0.525} and starts[0.525] / 2000 == pytest.approx(0.75, abs=0.03)

    has_it_and_random_lacks_it("failure-replay", behaviour)


@pytest.mark.parametrize("student", [{"until": 0.09}, {"fell": False}])
def test_nothing_is_replayed_for_a_walker_that_cannot_walk_or_does_not_fall(student):
    tasks = walk(make_teacher("failure-replay", LINE), 300, **student)
    assert len({task.seed for task in tasks}) == 300


def test_a_fall_is_replayed_ten_times_on_its_own_task_and_replays_add_none():
    teacher = make_teacher("failure-replay", LINE, begin_at=0, replay_probability=1)
    first, *replays, last = walk(teacher, 12)
    assert {(task.seed, task["x"], task.start) for task in replays} == {
        (first.seed, first["x"], 0.525)
    }
    assert (last.start, last.seed == first.seed) == (0, False)


def test_batches_waste_no_replays():
    teacher = make_teacher("failure-replay", LINE, begin_at=0, replay_probability=1)
    (first,) = walk(teacher, 1)
    batches = [[task.seed for task in teacher.sample_batch(4)] for _ in range(11)]
    assert [batch.count(first.seed) for batch in batches] == [1] * 10 + [0]


def test_an_early_fall_is_replayed_from_the_true_start():
    teacher = make_teacher("failure-replay", LINE, begin_at=0, replay_probability=1)
    task = teacher.sample()
    teacher.update(ended(task, 0, 30, positions=np.linspace(0.001, 0.02, 31), fell=True))
    assert teacher.sample() == task


def test_only_the_latest_falls_are_kept():
    teacher = make_teacher("failure-replay", LINE, begin_at=0, replay_probability=0)
    latest = {task.seed for task in walk(teacher, 50)[-20:]}
    teacher.replay_probability = 1
    assert {teacher.sample().seed for _ in range(200)} == latest


def test_adaptive_starts_gives_over_half_to_the_start_that_always_fails():
    def behaviour(teacher):
        tasks = teach(teacher, 6500, lambda task: task.start != 5 / 16)[500:]
        return 0.5 < np.mean([task.start == 5 / 16 for task in tasks]) < 0.56

    has_it_and_random_lacks_it("adaptive-starts", behaviour)


def test_adaptive_starts_formula():
    teacher = make_teacher("adaptive-starts", LINE, starts=2, alpha=1)
    task = teacher.sample()
    for outcome in (1, 0, 0):
        teacher.update(ended(task, outcome))
    # r = 1/8 against 0, and 1 / (1 + exp(10/8)) = 0.223.
    share = np.mean([teacher.sample().start == task.start for _ in range(5000)])
    assert share == pytest.approx(0.223, abs=0.02)


def test_nurl_hints_in_three_of_eight_episodes_of_the_tasks_never_solved():
    def behaviour(teacher):
        tasks = teach(teacher, 1000, lambda task: task["x"] < 0.5)
        plays, hints = (
            Counter(each["x"] for each in tasks if each.start >= at) for at in (0, 1e-9)
        )
        finished = list(plays)[:-1]
        seen = {(x < 0.5, plays[x], hints[x]) for x in finished}
        return seen == {(True, 4, 0), (False, 8, 3)}

    has_it_and_random_lacks_it("nurl", behaviour)


@pytest.mark.parametrize("solved", range(4))
def test_one_success_in_any_place_withholds_the_hint(solved):
    teacher = make_teacher("nurl", LINE)
    for at, task in enumerate([teacher.sample() for _ in range(4)]):
        teacher.update(ended(task, at == solved))
    assert not any(teacher.sample().start for _ in range(20))


def test_nurl_waits_for_late_episodes_and_outlives_lost_ones():
    teacher = make_teacher("nurl", LINE)
    lost, *tasks = (teacher.sample() for _ in range(12))
    for task in reversed(tasks):
        teacher.update(ended(task, 0))
    more = [(task.seed, task.start > 0) for task in (teacher.sample() for _ in range(9))]
    assert more[:8] == [
        (tasks[at].seed, hint) for at in (7, 3) for hint in (True, True, True, False)
    ]
    assert more[8][0] not in {task.seed for task in (lost, *tasks)}


@pytest.mark.parametrize(("size", "solved", "failed"), [(1, 4, 8), (2, 2, 5), (4, 1, 3), (8, 1, 3)])
def test_each_attempt_of_a_group_is_one_of_nurls_plays(size, solved, failed):
    teacher, visits = make_teacher("nurl", LINE), Counter()
    for _ in range(200):
        visits[(task := teacher.sample())["x"]] += 1
        teacher.update_group(task, [task["x"] < 0.5] * size)
    assert {(x < 0.5, visits[x]) for x in list(visits)[:-1]} == {(True, solved), (False, failed)}


def test_nurl_in_batches_of_groups():
    teacher, hinted = make_teacher("nurl", PoolSpace(range(6))), set()
    for _ in range(40):
        batch = teacher.sample_batch(3)
        assert len({task.params for task in batch}) == 3
        hinted |= {task.params for task in batch if task.start}
        for task in batch:
            teacher.update_group(task, [0, 0, 0, 0, task.params % 2])
    assert hinted == {0, 2, 4}


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("snapshot", {"step_limit": 0}, "step_limit must be at least 1"),
        ("snapshot", {"share": 10}, "share must be from 0 to 1"),
        ("snapshot", {}, "needs a guide's values: use it in a teachbench run"),
        ("failure-replay", {"capacity": 0}, "capacity must be at least 1"),
        ("failure-replay", {}, "needs Episode.positions"),
        ("adaptive-starts", {"alpha": -1}, "alpha must be from 0 to 1"),
        ("nurl", {"attempts": 1}, "attempts must be at least 2"),
    ],
)
def test_what_is_wrong_is_named(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        teach(make_teacher(name, LINE, **settings), 1, lambda task: 0)
