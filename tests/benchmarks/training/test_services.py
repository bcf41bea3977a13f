import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import small_run, train, writing

import teachbench as tb
from teachbench.interfaces import Outcome
from teachbench.rollout.collector import Collector
from teachbench.rollout.recorder import Recorder
from teachbench.storage import checkpoint


class Scout(tb.Teacher):
    requires = ("probe", "rival", "values")

    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.episodes = []

    def sample(self):
        return self.space.sample(self.rng)

    def update(self, episode):
        self.episodes.append(episode)


def weights(student):
    return np.concatenate([array.ravel() for array in student.get_policy().values()])


def levels(run, count):
    return [run.teacher.sample() for _ in range(count)]


def new_levels_trained_on(teacher, folder, monkeypatch):
    """How many tasks entered the student's own slots unplayed, and how many entered in all."""
    run = small_run("maze", teacher, 6000, teacher_settings={"capacity": 16})
    played, trained, start = set(), [], Collector.start

    def watch(player, slots, tasks):
        if player is run.curriculum.player:
            trained.extend(task not in played for task in tasks)
        played.update(tasks)
        start(player, slots, tasks)

    monkeypatch.setattr(Collector, "start", watch)
    train(run, folder)
    return sum(trained), len(trained)


@pytest.mark.parametrize("teacher", ["robust-plr", "accel", "repaired"])
def test_a_robust_student_is_never_given_a_new_level(teacher, tmp_path, monkeypatch):
    new, total = new_levels_trained_on(teacher, tmp_path, monkeypatch)
    assert new == 0 < total - 50


def test_plain_plrs_student_is(tmp_path, monkeypatch):
    new, total = new_levels_trained_on("plr", tmp_path, monkeypatch)
    assert new > total / 3


@pytest.mark.parametrize("profile", ["maze", "mostly-unfeasible"])
def test_probes_leave_no_trace_in_what_the_student_learns(profile, tmp_path):
    """With the test above, the proof that Robust PLR never updates on a new level."""

    class Prober(Scout):
        def sample(self):
            self.services.probe([task := super().sample()])
            return task

    quiet, busy = (
        train(small_run(profile, cls, 2000, count_scouting=False), tmp_path / cls.__name__)
        for cls in (Scout, Prober)
    )
    assert busy.curriculum.scouting_steps > 200
    assert np.array_equal(weights(quiet.student), weights(busy.student))
    assert not np.array_equal(weights(busy.student), weights(small_run(profile, Scout, 1).student))


def test_every_episode_comes_with_estimates_of_its_own_decisions(tmp_path):
    run = train(small_run("maze", Scout, 3000, count_scouting=False), tmp_path)
    episodes = run.teacher.episodes + run.services.probe(levels(run, 10))
    assert len(episodes) > 100
    assert any(episode.total_reward > 0 for episode in episodes)
    for episode in episodes:
        assert len(episode.estimates.values) == episode.length + 1
        assert not episode.estimates.rewards[:-1].any()
        assert episode.estimates.rewards[-1] == pytest.approx(episode.total_reward)


def test_the_recorder_keeps_idle_slots_and_tells_a_time_out_from_an_end():
    recorder, done = Recorder(np.zeros(2)), np.zeros(2, bool)
    recorder.start([0, 1], np.array([10.0, 20]))
    for now, steps in enumerate([(1, 1), (1, 0), (1, 3), (1, 0), (1, 0)], start=1):
        steps = np.array(steps)
        recorder.add(Outcome(now * (steps > 0), done, done, steps), np.array([10.0, 20]) + now, now)
    for slot in (0, 1):
        recorder.finish(slot, tb.Episode(task=None, total_reward=0, length=0), slot == 0)
    first, second = (each.estimates for each in recorder.release(list).values())
    assert (first.observations.tolist(), first.terminated) == ([10, 11, 12, 13, 14, 15], True)
    assert (second.observations.tolist(), second.rewards.tolist()) == ([20, 21, 23], [1, 3])
    assert not second.terminated


def test_a_probe_keeps_its_order_and_stops_at_a_tenth_of_the_budget(tmp_path):
    run = writing(small_run("maze", Scout, 20_001), tmp_path)
    tasks = levels(run, 300)
    assert [episode.task for episode in run.services.probe(tasks[:80])] == tasks[:80]
    before, cut = run.services.steps, run.services.probe(tasks)
    assert sum(episode.length for episode in cut) == run.services.steps - before == 2000
    assert 64 < len(cut) < 300
    while run.services.probe(tasks):
        pass
    assert (run.services.steps, run.curriculum.trained_steps) == (20_001, 0)


def test_the_rival_is_another_student_whose_steps_are_scouting(tmp_path):
    run = small_run("maze", "paired", 4000, teacher_settings={"batch": 8, "level_steps": 40})
    rival = run.services._rival
    before = weights(rival)
    assert not np.array_equal(before, weights(run.student))
    train(run, tmp_path)
    assert not np.array_equal(before, weights(rival))
    assert run.curriculum.trained_steps == pytest.approx(2000, abs=128)
    by_role = pd.read_csv(tmp_path / "episodes.csv").groupby("role").seed.agg(set)
    assert len(by_role["rival"] & by_role["train"]) >= 8 * run.teacher.round > 16


def test_a_service_must_be_declared():
    with pytest.raises(tb.InputError, match="add 'rival'"):
        small_run("maze", "sfl", 1000).services.probe_rival([])


REPLAY, ROUNDS = {"capacity": 16, "batch": 4}, {"batch": 4, "level_steps": 20}


@pytest.mark.parametrize(
    ("profile", "teacher", "settings"),
    [
        ("maze", "plr", {"capacity": 16, "score": "maxmc", "attempts": 3}),
        ("maze", "accel", REPLAY),
        ("maze", "sfl", {"period": 700, "candidates": 8}),
        ("maze", "paired", ROUNDS),
        ("maze", "repaired", REPLAY),
        ("maze", "clutr", ROUNDS | {"vae_iterations": 5}),
        ("mostly-unfeasible", "accel", REPLAY),
        ("mostly-unfeasible", "paired", ROUNDS),
    ],
)
def test_a_restored_run_continues_identically(profile, teacher, settings, tmp_path):
    steps = 4000 if profile == "maze" else 32_000  # Enough for long episodes to end.
    whole, resumed = (small_run(profile, teacher, steps, teacher_settings=settings) for _ in "12")
    writing(whole, tmp_path / "before").train(0.5)
    checkpoint.write(tmp_path / "saved", whole.get_state())
    resumed.set_state(checkpoint.read(tmp_path / "saved"))
    for name, run in {"whole": whole, "resumed": resumed}.items():
        train(run, tmp_path / name)
    tables = [(tmp_path / name / "episodes.csv").read_text() for name in ("whole", "resumed")]
    assert tables[0] == tables[1]
    assert np.array_equal(weights(whole.student), weights(resumed.student))
