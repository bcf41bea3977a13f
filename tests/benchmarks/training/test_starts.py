"""Later starts and guides, in the environments and in real runs."""

import inspect
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import small_run, train, writing

from teachbench import InputError, Task
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.environments.maze import levels, routes
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.rollout.collector import Collector
from teachbench.storage import checkpoint

HOOK = levels.from_text(">../##./G..")
LOCKED = levels.from_text("K.>D.G/L.####")


@pytest.mark.parametrize(
    ("grid", "share", "expected"),
    [
        (HOOK, 0.5, ".../##v/G.."),
        (HOOK, 0.99, ".../##./G<."),
        (LOCKED, 0.15, "K<.D.G/L.####"),
        (LOCKED, 0.5, "..>..G/L.####"),
        (levels.from_text(">#G"), 0.5, ">#G"),
    ],
)
def test_a_maze_begins_along_its_shortest_path(grid, share, expected):
    batch = Mazes(1)
    batch.start([0], [replace(levels.as_task(grid), start=share)])
    assert levels.to_text(batch.engine.scene(0)[0]) == levels.to_text(levels.from_text(expected))


def test_the_solver_reaches_the_goal_in_the_fewest_moves():
    rng, batch = np.random.default_rng(0), Mazes(1)
    for grid in [LOCKED, *(MazeSpace(7, 20).sample(rng).params for _ in range(100))]:
        batch.start([0], [levels.as_task(grid)])
        actions = routes.solution(grid)
        reward = sum(batch.step(np.array([each]), np.ones(1, int)).rewards[0] for each in actions)
        assert (reward > 0) == (levels.path_length(grid) is not None)
        assert grid is LOCKED or actions.count(2) == (levels.path_length(grid) or 0)


def test_part_of_a_track_needs_that_part_of_the_threshold():
    for start, success in [(0, False), (0.5, False), (0.75, True)]:
        player = Collector(Mazes(1), success_threshold=230)
        player.tasks[0], player.returns[0] = Task(HOOK, start=start), 100
        assert player._finish(0, terminated=True, is_cut=False).success is success


def test_reverse_records_its_starts_and_is_tested_from_the_true_one(tmp_path):
    run = small_run("maze", "reverse", 1500, teacher_settings={"stages": 2})
    episodes = pd.read_csv(run.execute(tmp_path) / "episodes.csv")
    assert (episodes.start[0], set(episodes.start), set(episodes.guided_steps)) == (
        0.5,
        {0, 0.5},
        {0},
    )
    assert not any(task.start or task.guided_steps for task in run.evaluator.tasks)
    assert run.config.levels() == ["high"]


def test_a_guides_steps_are_seen_but_not_learnable_and_count_as_scouting(tmp_path):
    run = writing(small_run("maze", "jump-start", 1000), tmp_path)
    run.teacher.sample = lambda: replace(levels.as_task(HOOK), guided_steps=3)
    run.curriculum.begin()
    steps = [run.curriculum.step(np.full(8, 6)) for _ in range(5)]  # The student does nothing.
    assert [step.learnable.sum() for step in steps] == [0, 0, 0, 8, 8]
    assert [step.next_observations[0, -1] for step in steps] == [0, 0, 1, 1, 1]
    assert (run.curriculum.trained_steps, run.curriculum.scouting_steps) == (16, 24)


@pytest.mark.parametrize("student", ["ppo", "sb3-ppo"])
def test_a_student_learns_nothing_while_the_guide_plays(student, tmp_path):
    run = small_run("maze", "jump-start", 600, student)
    run.teacher.sample = lambda: replace(levels.as_task(HOOK), guided_steps=99)
    before = run.student.get_policy()
    after = train(run, tmp_path).student.get_policy()
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    # Noise follows the clock, and Stable-Baselines3 normalises by all that it sees.
    assert {name.rpartition(".")[2] for name in changed} <= {"log_std", "mean", "variance"}
    episodes = pd.read_csv(tmp_path / "episodes.csv")
    assert set(episodes.guided_steps) == set(episodes.length) == {8}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return small_run("maze", "random", 1000).execute(tmp_path_factory.mktemp("earlier"))


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_guided_run_resumes_exactly(is_stored, earlier, tmp_path):
    settings = {"guide": earlier if is_stored else None, "schedule": "random", "horizon": 20}
    used, fresh = (
        writing(small_run("maze", "jump-start", 1000, teacher_settings=settings), tmp_path / name)
        for name in "ab"
    )
    used.train(should_stop=iter([False, False, True]).__next__)
    checkpoint.write(tmp_path / "saved", saving.capture(used, used.teacher))
    saving.reinstate(fresh, fresh.teacher, checkpoint.read(tmp_path / "saved"))
    if is_stored:  # Sampled actions could agree by luck, so compare the memory itself.
        one, other = (run.curriculum.guide for run in (used, fresh))
        player = used.curriculum.player
        going = [
            at for at, task in player.tasks.items() if 0 < player.lengths[at] < task.guided_steps
        ]
        assert going
        assert np.array_equal(memory_of(one.policy)[:, going], memory_of(other.policy)[:, going])
    assert used.train() and fresh.train()
    one, other = (run.student.get_policy() for run in (used, fresh))
    assert all(np.array_equal(one[name], other[name]) for name in one)


def memory_of(policy):
    return inspect.getclosurevars(policy).nonlocals["memory"]


def test_a_guide_counts_by_its_content(earlier, tmp_path):
    def identity(folder):
        return configure("maze", "jump-start", settings={"teacher.guide": folder}).identity

    copy = shutil.copytree(earlier, tmp_path / "copy")
    assert identity(copy) == identity(earlier) == identity(earlier.parent) != identity(None)
    arrays = dict(np.load(copy / "policy.npz"))
    np.savez(copy / "policy.npz", **{name: array + 1 for name, array in arrays.items()})
    assert identity(copy) != identity(earlier)
    (copy / "policy.npz").write_text("cut")
    with pytest.raises(InputError, match="damaged"):
        identity(copy)
    with pytest.raises(InputError, match="there is no run"):
        identity(tmp_path / "nothing")


def test_a_guide_from_another_environment_is_refused(earlier):
    with pytest.raises(InputError, match="does not fit this profile"):
        small_run("mostly-unfeasible", "jump-start", 100, teacher_settings={"guide": earlier})


def test_a_stored_guide_leads_a_walker(tmp_path):
    guide = small_run("mostly-unfeasible", "random", 500)
    guide.evaluator.tasks = guide.evaluator.tasks[-1:]
    settings = {"guide": guide.execute(tmp_path), "schedule": "random", "horizon": 30}
    run = small_run("mostly-unfeasible", "jump-start", 2000, teacher_settings=settings)
    curriculum = train(run, tmp_path / "new").curriculum
    assert curriculum.steps == 2000
    assert 0 < curriculum.scouting_steps < 1000


@pytest.mark.parametrize("teacher", ["reverse", "jump-start"])
def test_showing_the_way_is_expert_knowledge(teacher):
    with pytest.raises(Refusal, match="knowledge high"):
        configure("maze", teacher, knowledge="low")
