import inspect
import random
import threading
import time

import numpy as np
import pytest

import teachbench as tb
from teachbench.conformance import check_teacher, checks, run_checks
from teachbench.names import TEACHERS
from teachbench.settings import resolve_settings
from teachbench.teachers import teacher_class


@pytest.fixture(autouse=True)
def short_trials_with_no_time_limit(monkeypatch):
    """A busy computer must not fail a test."""
    monkeypatch.setattr(checks, "_STEPS", 600)
    monkeypatch.setattr(checks, "_MOST_SECONDS_PER_EPISODE", 60)


def statuses(cls, **settings):
    findings = run_checks(
        checks.TeacherSubject(cls, resolve_settings(cls, settings, "teacher"), None)
    )
    return {each.check: each for each in findings if each.status != "ok"}


@pytest.mark.parametrize("name", TEACHERS.entries)
def test_built_in_teachers_pass(name, monkeypatch):
    monkeypatch.setattr(checks, "_STEPS", 1200)
    assert not statuses(teacher_class(name))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("learning-progress", {"probe": False}),
        ("omni", {"probe": False}),
        ("eva", {"score": "mixed", "size": 8}),
        ("webrl", {"size": 8}),
        ("annealing", {"form": "point"}),
    ],
)
def test_other_forms_of_the_task_choosers_pass(name, settings, monkeypatch):
    monkeypatch.setattr(checks, "_STEPS", 1200)
    assert not statuses(teacher_class(name), **settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("procurl", {"estimate": "rollouts", "pool_size": 8, "attempts": 2}),
        ("procurl", {"estimate": "critic", "pool_size": 20, "targets": 10}),
        ("ncc", {"score": "exact-regret", "capacity": 4, "batch": 2, "period": 20}),
        ("accel", {"score": "exact-regret"}),
        ("traced", {"cycle": 30, "alpha": 0, "capacity": 16, "batch": 4}),
    ],
    ids=["rollouts", "critic and targets", "ncc-reg", "exact regret", "co-learnability"],
)
def test_their_other_forms_pass(name, settings):
    assert not statuses(teacher_class(name), **settings)


class Sound(tb.Teacher):
    """Replays tasks near those that went half well."""

    requires = ("box",)

    def __init__(self, space, seed=0, *, share: float = 0.5):
        super().__init__(space, seed)
        self.share, self.good = share, []

    def sample(self):
        if self.good and self.rng.random() < self.share:
            return self.space.mutate(self.good[self.rng.integers(len(self.good))], self.rng)
        return self.space.sample(self.rng)

    def update(self, episode):
        if episode.total_reward > 0:
            self.good = [*self.good[-19:], episode.task]


class Stages(Sound):
    """It has no use for episode.task, and that is no fault."""

    level = 0.1

    def sample(self):
        self.last = self.space.low + self.level * self.space.widths * self.rng.random()
        return self.last

    def update(self, episode):
        self.level = min(1, self.level + 0.001 * (episode.total_reward > 0))
        self.updated_at = time.perf_counter()


class Misspelt(Sound):
    requires = ("critics",)


class SkipsSuper(Sound):
    def __init__(self, space, seed=0):
        self.space = space


class Strays(Sound):
    def sample(self):
        return tb.Task(self.rng.normal(1.5, 1, 2), int(self.rng.integers(999)))


class AssumesSuccess(Sound):
    def update(self, episode):
        self.share = 0.9 * self.share + 0.1 * episode.success


class AssumesOrder(Sound):
    def sample(self):
        self.last = self.space.sample(self.rng)
        return self.last

    def update(self, episode):
        assert episode.task is self.last


class CreditsTheLatest(AssumesOrder):
    def update(self, episode):
        self.good = [*self.good[-19:], (self.last, episode.total_reward)]


class ReusesAnArray(Sound):
    def sample(self):
        array = vars(self).setdefault("array", self.space.low.copy())
        array[:] = self.space.sample(self.rng).params
        return tb.Task(array, int(self.rng.integers(999)))


class Unseeded(Sound):
    def sample(self):
        return self.space.sample(np.random.default_rng())


class IgnoresItsSeed(Sound):
    def __init__(self, space, seed=0):
        super().__init__(space, 0)


class UsesNumpysGlobal(Sound):
    def sample(self):
        return np.random.uniform(self.space.low, self.space.high)  # noqa: NPY002


class SeedsPythonsGlobal(Sound):
    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        random.seed(seed)


class LosesState(Sound):
    transient = ("good",)


class CannotBeSaved(Sound):
    def update(self, episode):
        self.lock = threading.Lock()


class SnapshotsAnArray(Sound):
    def snapshot(self):
        return {"low": self.space.low}


class DividesByZero(Sound):
    def update(self, episode):
        self.share = min(0.5, 1 / abs(episode.total_reward))


BROKEN = {
    Misspelt: "declares",
    SkipsSuper: "builds",
    Strays: "stays_in_space",
    AssumesSuccess: "takes_episodes",
    AssumesOrder: "takes_late_episodes",
    CreditsTheLatest: "credits_the_task",
    ReusesAnArray: "leaves_tasks_alone",
    Unseeded: "repeats",
    IgnoresItsSeed: "uses_its_seed",
    UsesNumpysGlobal: "spares_global_state",
    SeedsPythonsGlobal: "spares_global_state",
    LosesState: "resumes",
    CannotBeSaved: "resumes",
    SnapshotsAnArray: "snapshots_json",
    DividesByZero: "survives_flat_returns",
}


@pytest.mark.parametrize("cls", BROKEN)
def test_a_broken_teacher_fails_the_right_check_alone(cls):
    verdict = check_teacher(cls)
    assert verdict.failures == [BROKEN[cls]]
    assert not verdict.passed


def test_a_slow_teacher_fails_on_cost(monkeypatch):
    class Slow(Sound):
        def update(self, episode):
            clock[0] += 100

    clock = [0.0]
    monkeypatch.setattr(checks.time, "perf_counter", lambda: clock[0])
    assert check_teacher(Slow).failures == ["is_cheap"]


def test_a_teacher_that_ignores_tasks_is_not_blamed():
    assert not statuses(Stages)


def test_a_teacher_of_one_space_gets_a_note_or_is_checked_on_that_space():
    class Tall(Sound):
        def sample(self):
            return self.space.task({"height": 3, "spacing": self.rng.random()}, self.rng)

    verdict = check_teacher(Tall)
    assert verdict.passed
    assert "note  It teaches other spaces" in str(verdict)
    assert "No toy score: " in verdict.toy
    assert check_teacher(Tall, space=tb.BoxSpace({"x": (0, 1)})).failures == ["stays_in_space"]


def test_an_exception_points_at_the_users_line():
    line = inspect.getsourcelines(AssumesSuccess.update)[1] + 1
    assert f"test_check_teacher.py, line {line})" in " ".join(
        str(check_teacher(AssumesSuccess)).split()
    )


def test_a_verdict_has_a_toy_score_and_leaves_global_state_alone():
    before = random.getstate()
    verdict = check_teacher(Sound, share=0.9)
    assert verdict.passed
    assert "% mastered, against Random's" in str(verdict)
    assert random.getstate() == before
    assert "simulated learner cannot" in check_teacher("sfl").toy


def test_a_users_text_stays_text_in_a_notebook():
    class Rude(Sound):
        def sample(self):
            raise RuntimeError("<script>")

    assert "&lt;script&gt;" in check_teacher(Rude)._repr_html_()


@pytest.mark.parametrize(
    ("teacher", "settings", "message"),
    [
        ("alp-gm", {}, "did you mean alp-gmm"),
        (Sound, {"shar": 1}, "did you mean share"),
        ("alp-gmm", {"fit_period": 0}, "fit_period"),
        (Sound(tb.BoxSpace({"x": (0, 1)})), {}, "the class"),
    ],
)
def test_bad_input_is_refused(teacher, settings, message):
    with pytest.raises(tb.InputError, match=message):
        check_teacher(teacher, **settings)
