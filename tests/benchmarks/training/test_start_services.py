"""Step limits, positions, a guide's values and the frozen student, in real runs."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import small_run, train, writing

import teachbench as tb
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.environments.maze import levels
from teachbench.storage import checkpoint

HOOK = levels.as_task(levels.from_text(">../##./G.."))
WALLED = levels.as_task(levels.from_text(">#G"))
ROLLING = {"roll_in": 0.5, "stages": 8, "pool_size": 50, "patience": 10}


class Limiting(tb.Teacher):
    requires = ("step_limit", "values")

    def sample(self):
        return replace(WALLED, step_limit=5)


def same_policy(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    run = small_run("mostly-unfeasible", "random", 500)
    run.evaluator.tasks = run.evaluator.tasks[-1:]
    return run.execute(tmp_path_factory.mktemp("walker"))


@pytest.mark.parametrize(("limit", "length"), [(5, 5), (None, 20), (20, 20)])
def test_the_maze_student_bootstraps_at_a_step_limit_but_not_at_a_time_out(limit, length, tmp_path):
    run = writing(small_run("maze", "snapshot", 1000), tmp_path)
    run.teacher.sample = lambda: replace(WALLED, step_limit=limit)
    run.student.rollout_length = 21
    run.curriculum.begin()
    rollout = run.student._collect(run.curriculum)
    assert rollout.ended[:, 0].argmax() + 1 == length
    assert (rollout.final_values[length - 1] != 0).all() == (limit == 5)


@pytest.mark.parametrize(("limit", "length"), [(5, 5), (None, 20), (20, 20)])
def test_the_teacher_gets_the_value_that_the_student_bootstraps_from(limit, length, tmp_path):
    run = writing(small_run("maze", Limiting, 1000), tmp_path)
    run.teacher.sample = lambda: replace(WALLED, step_limit=limit)
    run.student.rollout_length = length
    run.curriculum.begin()
    rollout, recorder = run.student._collect(run.curriculum), run.curriculum.player.recorder
    recorder.set_state(recorder.get_state())
    last = [each.estimates.values[-1] for each in recorder.release(run.student.appraise).values()]
    assert last == pytest.approx(rollout.final_values[-1], abs=1e-6)
    assert all(last) == (limit == 5)


@pytest.mark.parametrize(("limit", "length"), [(5, 5), (None, 20)])
def test_a_student_is_told_which_episodes_were_cut(limit, length, tmp_path):
    run = writing(small_run("maze", Limiting, 1000), tmp_path)
    run.teacher.sample = lambda: replace(WALLED, step_limit=limit)
    (loop := run.curriculum).begin()
    for step in range(1, length + 2):
        transition = loop.step(np.zeros(run.student.n_envs, int))
        assert (transition.truncated == (step == length)).all()
        assert loop.cut.tolist() == [step == limit] * run.student.n_envs
    told = []
    loop.player.recorder.release(lambda episodes: told.extend(episodes) or episodes)
    assert [each.cut for each in told] == [limit == 5] * run.student.n_envs


def test_a_probe_that_the_budget_cuts_is_not_terminal(tmp_path):
    run = writing(small_run("maze", "robust-plr", 250), tmp_path)
    (timed_out,), cut = run.services.probe([WALLED]), run.services.probe([WALLED] * 5)
    assert (timed_out.length, timed_out.estimates.values[-1]) == (20, 0)
    assert [(each.length, each.estimates.values[-1] != 0) for each in cut] == [(5, True)] * 5


def test_the_solvers_values_count_down_its_steps_which_are_scouting():
    run = small_run("maze", "snapshot", 120)
    values = run.services.guide_values([HOOK, WALLED, HOOK, HOOK])
    assert [each.tolist() for each in values] == [[*range(-8, 0)], [], [*range(-8, -4)], []]
    assert run.curriculum.scouting_steps == 12  # A tenth of the budget.


def test_a_stored_guide_replays_the_very_episode_that_it_valued(walker, tmp_path):
    run = small_run("mostly-unfeasible", "snapshot", 30_000, teacher_settings={"guide": walker})
    task, guide = run.space.sample(run.teacher.rng), run.curriculum.guide
    (values,) = run.services.guide_values([task])
    assert run.curriculum.scouting_steps == len(values) > 40
    run.teacher.sample = lambda: replace(task, guided_steps=40)
    writing(run, tmp_path).curriculum.begin()
    for _ in range(10):
        run.curriculum.step(np.ones((8, 4), np.float32))
    reached = guide.student.critic(run.curriculum.observations) * guide.student.rewards.scale
    assert reached == pytest.approx([values[40]] * 8, abs=1e-6)
    assert values[40] != pytest.approx(values[36], abs=1e-5)


def test_a_guide_without_a_critic_is_refused(tmp_path):
    run = small_run("mostly-unfeasible", "random", 50, "sac")
    run.evaluator.tasks = run.evaluator.tasks[-1:]
    settings = {"guide": run.execute(tmp_path)}
    with pytest.raises(tb.InputError, match="needs the guide's critic"):
        small_run("mostly-unfeasible", "snapshot", 100, teacher_settings=settings)


@pytest.mark.parametrize("engine", ["lanes", "box2d"])
def test_positions_follow_the_walker_from_its_start_to_its_fall(engine):
    run = small_run("mostly-unfeasible", "failure-replay", 100, engine=engine)
    player, flat = run.curriculum.player, run.space.task([0, 6], run.teacher.rng)
    tasks = [flat, replace(flat, start=0.5), replace(flat, start=0.9999)]

    def lunge(observations, starts):
        return np.tile(np.float32([-1, 0, -1, 0]), (8, 1))

    *fallen, arrived = player.play(lunge, tasks, action_repeat=4, limit=3000)
    for episode in fallen:
        assert episode.fell and len(episode.positions) == episode.length + 1
        assert episode.positions[0] == pytest.approx(episode.task.start, abs=0.002)
        assert 0.002 < abs(episode.positions[-1] - episode.task.start) < 0.1
    assert arrived.positions[-1] > 1 and not arrived.fell
    assert not player.play(lunge, [flat], action_repeat=4, limit=8)[0].fell


def test_the_frozen_student_is_the_one_of_the_last_stage(tmp_path):
    run = writing(small_run("maze", "staged", 2000, teacher_settings=ROLLING), tmp_path)
    freeze, moments = run.services.freeze_student, []
    run.services.freeze_student = lambda: (freeze(), moments.append(run.student.get_policy()))
    run.train()
    frozen = run.curriculum.guide.student.get_policy()
    assert len(moments) > 2 and same_policy(frozen, moments[-1])
    assert not same_policy(frozen, moments[0]) and not same_policy(frozen, run.student.get_policy())
    led = pd.read_csv(tmp_path / "episodes.csv").guided_steps.sum()
    assert 0 < led <= run.curriculum.scouting_steps


def test_rolling_in_needs_no_expert_but_episodes_of_several_steps():
    settings = ROLLING | {"difficulty": "probe"}
    assert small_run("maze", "staged", 100, teacher_settings=settings).config.knowledge == "low"
    with pytest.raises(Refusal, match="an episode is one step"):
        small_run("toy", "staged", 100, teacher_settings=ROLLING)


@pytest.mark.parametrize(
    ("profile", "teacher", "settings", "student"),
    [
        ("mostly-unfeasible", "snapshot", {"share": 0.8, "step_limit": 20, "episodes": 2}, "ppo"),
        ("mostly-unfeasible", "failure-replay", {"begin_at": 0, "lead": 10}, "ppo"),
        ("mostly-unfeasible", "assistance", {"stages": 2}, "ppo"),
        ("maze", "snapshot", {"share": 0.5, "step_limit": 5, "period": 2}, "ppo"),
        ("maze", "jump-start", {"stages": 2, "window": 4, "patience": 20}, "ppo"),
        ("maze", "staged", ROLLING, "ppo"),
        ("maze", "staged", ROLLING, "sb3-ppo"),
        ("maze", "staged", {"review_weakest": True, "pool_size": 50}, "ppo"),
        ("maze", "staged", {"hardest_first": 0.2, "pool_size": 50}, "ppo"),
        ("maze", "reverse", {"per_task": True, "per_task_pool": 4}, "ppo"),
    ],
)
def test_it_resumes_exactly_and_compiled_code_changes_nothing(
    profile, teacher, settings, student, walker, tmp_path, monkeypatch
):
    if (profile, teacher) == ("mostly-unfeasible", "snapshot"):
        settings = settings | {"guide": walker}
    steps = 2000 if profile == "maze" else 5000
    used, fresh, stepped = (
        writing(small_run(profile, teacher, steps, student, settings), tmp_path / name)
        for name in "abc"
    )
    assert used.train(0.3)
    checkpoint.write(tmp_path / "saved", saving.capture(used, used.teacher))
    assert used.train()
    saving.reinstate(fresh, fresh.teacher, checkpoint.read(tmp_path / "saved"))
    assert fresh.train()
    monkeypatch.setattr(Curriculum, "can_play", lambda *_: False)
    train(stepped, tmp_path / "c")
    for other in (fresh, stepped):
        assert same_policy(used.student.get_policy(), other.student.get_policy())
        assert used.teacher.rng.bit_generator.state == (other.teacher.rng.bit_generator.state)


@pytest.mark.parametrize(
    ("name", "settings", "need"),
    [
        ("snapshot", {}, "a guide"),
        ("failure-replay", {}, "positions along a track"),
        ("staged", {"roll_in": 0.1}, "a frozen copy of the student"),
    ],
)
def test_a_users_own_loop_is_told_what_it_lacks(name, settings, need):
    known = tb.Knowledge(easy_start=(0,))
    teacher = tb.make_teacher(name, tb.BoxSpace({"x": (0, 1)}), knowledge=known, **settings)
    env = tb.CurriculumWrapper(gym.make("CartPole-v1"), teacher, apply_task=lambda env, task: None)
    with pytest.raises(tb.InputError, match=f"needs {need}, which only teachbench's own runs"):
        env.reset()
