"""The imitation warm start and subgoal rewards, in real runs."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import writing
from benchmarks.support import outcome, prefixed, result
from gymnasium.spaces import Box

import teachbench as tb
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.aids import Demonstrator
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.benchmarks.training.run import Run
from teachbench.environments.maze import levels, routes
from teachbench.names import STUDENTS, TEACHERS
from teachbench.rollout.collector import Collector
from teachbench.storage import checkpoint
from teachbench.teachers import teacher_class

LONG_MAZE = Path(__file__).parents[3] / "scripts/measure/long-maze"
SMALL = {"n_envs": 8, "rollout_length": 16, "batch_size": 64, "epochs": 1, "memory": 8}
IMITATE = {"imitate": "solver", "imitation_buffer": 60, "imitation_before": 5}
IMITATE |= {"imitation_during": 1, "imitation_batch": 32}
SUBGOALS = {"subgoals": "solver"}
LEVELS = "K>D.G", "G.D<K"


def small(aids, teacher="random", profile="maze-keys", steps=1500, settings=(), **options):
    settings = prefixed("student", SMALL | aids) | dict(settings)
    if profile == "maze-keys":
        settings["profile.max_steps"] = 20
    options = {"evaluations": 1, "smoke": True, **options}
    return configure(profile, teacher, steps=steps, settings=settings, **options)


def weights(config, folder):
    run = writing(Run(config), folder)
    run.train()
    return run.student.weights


def episodes_of(folder, role):
    return pd.read_csv(folder / "episodes.csv").query("role == @role")


@pytest.fixture
def pool(tmp_path):
    (folder := tmp_path / "levels").mkdir()
    for number, text in enumerate(LEVELS):
        (folder / f"{number}.txt").write_text(text)
    (folder / "pool.csv").write_text("item\n0.txt\n1.txt\n")
    return {"profile.pool": folder / "pool.csv"}


def subgoal_file(path, *plans):
    rows = (f"{level},{plan}\n" for level, plan in zip(LEVELS, plans, strict=False))
    path.write_text("level,subgoals\n" + "".join(rows))
    return {"subgoals": path}


@pytest.mark.parametrize("is_aided", [True, False])
def test_before_any_update_the_student_solves_a_long_maze_only_if_shown(is_aided, tmp_path):
    aids = {"imitate": "solver", "imitation_buffer": 1, "imitation_before": 400}
    aids |= {"imitation_rate": 3e-3, "imitation_batch": 1}
    settings = (
        {"profile.pool": LONG_MAZE / "pool.csv"} | prefixed("student", aids) if is_aided else {}
    )
    run = writing(Run(configure("maze-60", "random", settings=settings)), tmp_path)
    run.train(until=0)
    tasks = [levels.as_task(levels.from_file(LONG_MAZE / "long.txt"))] * 20
    player = Collector(run.profile.make_batch(20, None), success_threshold=0)
    played = player.play(run.student.policy(np.random.default_rng(0)), tasks, action_repeat=1)
    solved = sum(episode.success for episode in played)
    assert run.curriculum.trained_steps == 0
    assert solved >= 15 if is_aided else solved == 0


def test_demonstrations_are_stored_and_count_as_scouting(tmp_path):
    folder = Run(small(IMITATE)).execute(tmp_path)
    shown, ended = episodes_of(folder, "demonstration"), result(folder)
    assert 60 <= shown.length.sum() == ended["steps"] - ended["trained_steps"] < 80
    assert ended["steps"] == 1500
    assert (shown["return"] > 0).any()
    assert len(tb.load(folder).scores) == 1


def test_demonstrations_take_at_most_a_tenth_of_the_budget(tmp_path):
    folder = Run(small(IMITATE | {"imitation_buffer": 10_000})).execute(tmp_path)
    assert result(folder)["trained_steps"] == 1350


def test_no_test_task_is_demonstrated(pool):
    config = small(IMITATE, settings=pool)
    tasks = [levels.as_task(levels.from_text(text)) for text in LEVELS]

    def demonstrated(tests):
        profile = replace(config.make_profile(), test_tasks=lambda: tests)
        player = Collector(profile.make_batch(1, None), 0, needs=["trajectories"])
        return {each.task for each in Demonstrator(config, profile, player, seed=0).play(1000)}

    assert demonstrated([]) == set(tasks)
    assert demonstrated(tasks[:1]) == {tasks[1]}
    with pytest.raises(tb.InputError, match="nothing to demonstrate"):
        demonstrated(tasks)


@pytest.mark.parametrize(
    ("aids", "change"),
    [
        (IMITATE, {"imitation_before": 0}),
        (IMITATE, {"imitation_during": 0}),
        (SUBGOALS, {"subgoal_reward": 0.5}),
        (SUBGOALS, {"subgoal_accuracy": 0}),
    ],
)
def test_each_setting_reaches_the_weights(aids, change, pool, tmp_path):
    one, other = (weights(small(each, settings=pool), tmp_path) for each in (aids, aids | change))
    assert not np.array_equal(one, other)


def test_a_student_that_is_reset_imitates_again(tmp_path):
    def after_reset(before):
        run = writing(Run(small(IMITATE | {"imitation_before": before})), tmp_path)
        run.train(until=0)
        run.student.reset()
        return run.student.get_policy()["actor.2.bias"]

    assert after_reset(5).any() and not after_reset(0).any()


def test_a_walker_imitates_an_earlier_run_which_counts_by_its_content(tmp_path):
    def walker(aids, **options):
        aids = {"memory": 0, "hidden": (8,)} | aids
        run = Run(small(aids, profile="mostly-unfeasible", steps=1000, **options))
        run.evaluator.tasks = run.evaluator.tasks[-1:]
        return run

    guide = walker({}).execute(tmp_path / "guide")
    copy = shutil.copytree(guide, tmp_path / "copy")
    run = writing(walker(IMITATE | {"imitate": guide}), tmp_path / "pupil")
    assert run.config.identity == walker(IMITATE | {"imitate": copy}).config.identity
    assert run.train() and run.curriculum.scouting_steps == 100
    other = walker({}, seed=1).execute(tmp_path / "guide")
    assert run.config.identity != walker(IMITATE | {"imitate": other}).config.identity
    with pytest.raises(tb.InputError, match="needs action_repeat="):
        check_parts([walker(IMITATE | {"imitate": guide, "action_repeat": 1}).config])


def test_only_the_student_sees_the_bonuses(tmp_path):
    run, heard = writing(Run(small(SUBGOALS)), tmp_path), []
    grid = levels.from_text(LEVELS[0])
    run.teacher.sample, run.teacher.update = lambda: levels.as_task(grid), heard.append
    run.curriculum.begin()
    actions = run.profile.solver(levels.as_task(grid))
    seen = sum(run.curriculum.step(np.full(8, action)).rewards[0] for action in actions)
    run.writer.commit()
    raw = 1 - 0.9 * len(routes.solution(grid)) / 20
    assert seen == pytest.approx(raw + 0.2 * (3 - len(actions) / 20))
    assert [episode.total_reward for episode in heard] == pytest.approx([raw] * 8)
    assert episodes_of(tmp_path, "train")["return"].tolist() == pytest.approx([raw] * 8, abs=1e-3)


def test_tests_are_unaided(pool, tmp_path):
    aided = Run(small(SUBGOALS | IMITATE, settings={"profile.test_set": tmp_path / "levels"}))
    ended = result(aided.execute(tmp_path / "runs"))
    plain = Run(small({}, settings={"profile.test_set": tmp_path / "levels"}))
    plain.student.set_policy(aided.student.get_policy())
    marks = plain.evaluator.summary(plain.evaluator.test(None, plain.curriculum.player.batch))
    assert marks.items() <= ended.items()


def test_a_files_subgoals_are_used_as_they_stand(pool, tmp_path):
    def trained(aids):
        return weights(small(aids, settings=pool), tmp_path).tobytes()

    right = subgoal_file(tmp_path / "right.csv", "x1y1 x3y1 x5y1", "x5y1 x3y1 x1y1")
    empty = subgoal_file(tmp_path / "empty.csv", "", "")
    assert trained(right) == trained(SUBGOALS) != trained(empty) == trained({})
    with pytest.raises(tb.InputError, match="lacks 1 of the pool's 2 levels, such as item 2"):
        check_parts([small(subgoal_file(tmp_path / "short.csv", "x1y1"), settings=pool)])


def test_a_file_counts_by_its_subgoals_and_evaluating_needs_none(pool, tmp_path):
    plans = {"a": "x1y1", "b": "X1Y1", "c": "x3y1"}
    a, b, c = (small(subgoal_file(tmp_path / x, plans[x], ""), settings=pool) for x in plans)
    assert a.identity == b.identity != c.identity
    folder = Run(a).execute(tmp_path / "runs")
    (tmp_path / "a").unlink()
    assert len(tb.evaluate(folder, tmp_path / "levels", out=tmp_path / "again").scores) == 1


def test_a_file_may_be_called_solver(pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subgoal_file(tmp_path / "solver", "", "")
    assert "student_subgoals" in small({"subgoals": "./solver"}, settings=pool).sources
    assert "student_subgoals" not in small(SUBGOALS, settings=pool).sources


@pytest.mark.parametrize("teacher", TEACHERS.entries)
def test_the_aids_combine_with_any_teacher(teacher, pool, tmp_path):
    settings = {}
    if "classroom" in teacher_class(teacher).requires:
        earlier = small({}, "alp-gmm", settings={"teacher.fit_period": 20}, seed=1)
        own = {"classroom": Run(earlier).execute(tmp_path).parent, "prior": "random", "pretest": 0}
        settings = prefixed("teacher", own | {"min_progress": 0})
    if "table" in teacher_class(teacher).requires:
        (tmp_path / "table.csv").write_text("mastered,task,interesting\neast,west,no\n")
        pool["profile.pool"].write_text("item,group\n0.txt,east\n1.txt,west\n")
        settings = pool | {"teacher.table": tmp_path / "table.csv"}
    try:
        small({}, teacher, settings=settings)
    except Refusal:
        pytest.skip("it cannot teach this profile unaided either")
    run = writing(Run(small(IMITATE | SUBGOALS, teacher, steps=800, settings=settings)), tmp_path)
    assert run.train() and run.config.levels() == ["high"]
    run.writer.commit()
    assert run.curriculum.steps == 800 and run.curriculum.trained_steps
    assert episodes_of(tmp_path, "demonstration").length.sum() >= 60
    assert pd.read_csv(tmp_path / "episodes.csv")["return"].max() < 1


@pytest.mark.parametrize("teacher", ["random", "plr", "reverse", "jump-start", "paired"])
def test_an_aided_run_resumes_exactly(teacher, tmp_path):
    config = small(IMITATE | SUBGOALS | {"subgoal_accuracy": 0.8}, teacher)
    used, fresh = (writing(Run(config), tmp_path / name) for name in "ab")
    assert not used.train(should_stop=iter([False, False, True]).__next__)
    checkpoint.write(tmp_path / "saved", saving.capture(used, used.teacher))
    saving.reinstate(fresh, fresh.teacher, checkpoint.read(tmp_path / "saved"))
    assert used.train() and fresh.train()
    for (one, loop), (other, _) in zip(
        *(x.services.learners() for x in (used, fresh)), strict=True
    ):
        assert loop.shaping and loop.trained_steps
        assert np.array_equal(one.weights, other.weights)
    assert used.curriculum.scouting_steps == fresh.curriculum.scouting_steps


def test_a_report_keeps_aided_runs_apart(tmp_path):
    for aids in ({}, IMITATE, SUBGOALS):
        Run(small(aids, steps=200)).execute(tmp_path)
    results = tb.load(tmp_path)
    assert len(set(results.challenges)) == 3
    assert sorted(results.scores.knowledge) == ["high", "high", "no"]


def test_a_sweep_gives_what_one_process_does(tmp_path):
    settings = prefixed("student", SMALL | IMITATE | SUBGOALS) | {"profile.max_steps": 20}
    tb.run(
        "maze-keys",
        "random",
        tier="smoke",
        steps=1500,
        evaluations=1,
        settings=settings,
        out=tmp_path / "swept",
    )
    folder = Run(small(IMITATE | SUBGOALS)).execute(tmp_path)
    assert outcome(folder)[:2] == outcome(tmp_path / "swept" / folder.name)[:2]


def test_an_unaided_run_stores_nothing_of_the_aids():
    run = Run(small({}))
    stored = repr([run.student.get_state(), list(run.curriculum.get_state())])
    assert not any(word in stored for word in ("imitat", "subgoal", "shaping"))
    assert run.config.knowledge == "no"


@pytest.mark.parametrize(
    ("name", "setting", "stored", "present"),
    [
        ("ppo", "imitate", "/old/guide", "/new/guide"),
        ("ppo", "subgoals", "/old/plans.csv", "/new/plans.csv"),
        ("ppo", "device", "cpu:0", "cpu"),
        ("sac", "device", "cpu:0", "cpu"),
    ],
)
def test_a_resumed_student_keeps_its_own_paths_and_device(name, setting, stored, present):
    cls, space = STUDENTS.load(name), Box(-1, 1, (2,))
    used, fresh = (cls(space, space, **{setting: value}) for value in (stored, present))
    fresh.set_state(used.get_state())
    assert getattr(fresh, setting) == present


@pytest.mark.parametrize("aids", [IMITATE, SUBGOALS])
def test_an_aid_is_expert_knowledge(aids):
    assert (small(aids).knowledge, small(aids).levels()) == ("high", ["high"])
    with pytest.raises(tb.InputError, match="counts as knowledge high"):
        small(aids, knowledge="low")


@pytest.mark.parametrize(
    ("profile", "aids", "message"),
    [
        ("baseline", IMITATE, "has no solver"),
        ("maze-keys", {"imitate": "solvr"}, "there is no run in"),
        ("maze-keys", IMITATE | {"action_repeat": 2}, "needs action_repeat=1"),
        ("maze-keys", IMITATE | {"imitation_batch": 0}, "imitation_batch must be at least 1"),
        ("maze-60", SUBGOALS, "needs the keys and doors of maze-keys"),
        ("maze-keys", {"subgoals": "some.csv"}, "levels of a profile.pool"),
        ("maze-keys", SUBGOALS | {"action_repeat": 2}, "needs student.action_repeat=1"),
        ("maze-keys", SUBGOALS | {"subgoal_accuracy": 2}, "from 0 to 1"),
    ],
)
def test_an_aid_that_cannot_be_given_is_refused_before_training(profile, aids, message):
    with pytest.raises(tb.InputError, match=message):
        check_parts([small(aids, profile=profile)])
