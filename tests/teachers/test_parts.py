"""Scores that users pass as functions, and teachers as recipes of parts."""

import pickle
from collections import deque

import numpy as np
import pytest
from teachers.regret.stand_ins import LINE, episode_of, served, teach

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.names import TEACHERS
from teachbench.teachers import parts
from teachbench.teachers.plr import Plr

BUFFER = {"capacity": 16, "batch": 8}
SCORED = {
    "plr": {"capacity": 16, "replay_probability": 0.8},
    "robust-plr": BUFFER,
    "accel": BUFFER,
    "traced": BUFFER | {"alpha": 0, "beta": 0},
    "repaired": BUFFER,
    "ncc": BUFFER | {"period": 512, "scouting": None, "attempts": 1},
    "eva": {"size": 8, "plays": 2},
}


def flat(task):
    return 0.5


def rightmost(episodes):
    return episodes[0].task["x"]


@pytest.mark.parametrize("name", SCORED)
def test_a_teacher_follows_a_users_score(name):
    def drawn(score):
        teacher = served(name, LINE, flat, flat, score=score, **SCORED[name])
        return np.mean([task["x"] for task in teach(teacher, 150)[75:]])

    assert drawn(rightmost) > drawn(lambda episodes: -rightmost(episodes)) + 0.3


@pytest.mark.parametrize("name", ["plr", "eva"])
def test_a_teacher_with_a_function_goes_on_from_its_file_and_from_its_state(name, tmp_path):
    def play(teacher, episodes):
        tasks = [teacher.sample() for _ in range(episodes)]
        for task in tasks:
            teacher.update(episode_of(task, 1.0))
        return tasks

    settings = SCORED[name] | {"score": lambda episodes: episodes[0].task["x"]}
    used, fresh = (tb.make_teacher(name, LINE, **settings) for _ in range(2))
    play(used, 13)
    used.save(tmp_path / "teacher.zip")
    fresh.set_state(used.get_state())
    loaded = tb.load_teacher(tmp_path / "teacher.zip")
    first, *others = ([play(each, 9) for _ in range(9)] for each in (used, fresh, loaded))
    assert others == [first, first]


def test_a_teacher_requires_what_its_score_needs_and_judges_success_for_it():
    seen = []

    @parts.needs("success_threshold", "level")
    def score(episodes, level):
        seen.append((episodes[0].success, level.task))
        return 0

    teacher = tb.make_teacher("plr", LINE, score=score, knowledge=tb.Knowledge(success_threshold=2))
    teacher.update(tb.Episode(task=(task := teacher.sample()), total_reward=3, length=1))
    assert (teacher.requires, seen) == (("success_threshold",), [(True, task)])
    assert tb.make_teacher("accel", LINE, score=rightmost).requires == ("probe",)


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        ("pvll", "did you mean pvl"),
        (3, "unknown teacher setting score"),
        (lambda episodes: None, "score is None"),
        (lambda episodes: np.nan, "score is nan"),
        (lambda episodes: episodes[0].estimates.values[0], r"parts\.needs"),
        (lambda episodes: parts.learnability(episodes), r"parts\.needs"),
    ],
)
def test_a_bad_score_is_named(score, cause):
    with pytest.raises(tb.InputError, match=cause):
        teacher = tb.make_teacher("plr", LINE, score=score)
        teacher.update(tb.Episode(task=teacher.sample(), total_reward=3, length=1))


def test_a_run_refuses_a_function_and_takes_the_subclass_that_it_suggests():
    with pytest.raises(tb.InputError, match="default of a subclass"):
        configure("toy", "plr", settings={"teacher.score": rightmost})

    def subclass(function):
        class Mine(Plr):
            def __init__(self, space, seed=0, *, score: parts.Score = function, **settings):
                super().__init__(space, seed, score=score, **settings)

        return Mine

    assert configure("toy", subclass(rightmost)).requirements() == ()
    with pytest.raises(Refusal, match="critic"):
        configure("toy", subclass(parts.positive_value_loss))


def test_no_method_with_a_buffer_or_arms_extends_another():
    classes = {TEACHERS.load(name) for name in (*SCORED, "webrl", "learning-progress", "omni")}
    assert not any(classes & set(cls.__mro__[1:]) for cls in classes)


def test_an_accel_that_was_pickled_before_it_had_parts_goes_on():
    settings = BUFFER | {"attempts": 2, "parents": 3, "edit_probability": 0.3}
    old, new = (served("accel", LINE, flat, **settings) for _ in range(2))
    assert teach(old, 37) == teach(new, 37)
    editor, old.owed = vars(old).pop("editor"), vars(old).pop("scouting").owed
    old.replayed, old.owed_to_mutants = deque(editor.replayed, 16), editor.budget.owed
    assert teach(pickle.loads(pickle.dumps(old)), 99) == teach(new, 99)
