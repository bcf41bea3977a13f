"""Pools: the space, its arms, its files, and runs on it."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from benchmarks.runs import small_run, train
from hypothesis import given, settings
from hypothesis import strategies as st
from teachers.pool.pupils import LINE

import teachbench as tb
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.benchmarks.training.run import Run, build_teacher
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.pools import PoolSpace
from teachbench.storage import checkpoint
from teachbench.storage.pool_files import read_pool
from teachbench.teachers.parts.tables import TaskTable, bands, cells

RNG = np.random.default_rng(0)
MASSES = tb.BoxSpace({"mass": tb.LogUniform(0.01, 10)})
TABLE = pd.DataFrame({"prompt": ["a", "b"], "answer": [1, 2]}, index=[7, 3])


def test_tasks_of_any_items_compare_by_content():
    for make in (lambda x: f"level{x}", lambda x: ("a", [1, x]), lambda x: {"k": np.full(2, x)}):
        assert tb.Task(make(1)) == tb.Task(make(1)) != tb.Task(make(2))
        assert PoolSpace([make(2), make(1)]).index(tb.Task(make(1))) == 1
    assert tb.Task(("a", 1)) != tb.Task(("a", "1"))


def test_columns_keep_items_as_text():
    pool = PoolSpace(["=1+1", "two\nlines", -3, object()], difficulties=[1, 2, 3, 4])
    rows = [pool.columns(pool.task(item, RNG)) for item in pool.items]
    assert [row["item"] for row in rows] == ["'=1+1", "two lines", "-3", "object"]
    assert rows[1] == {"item": "two lines", "index": 1, "difficulty": 2}
    assert pool.task("held out", RNG) not in pool


@pytest.mark.parametrize(
    ("items", "more", "cause"),
    [
        ([], {}, "at least one item"),
        ("levels.csv", {}, "must be a list, not a str"),
        ({"a", "b"}, {}, "must be a list, not a set"),
        (b"ab", {}, "must be a list, not a bytes"),
        ({"prompt": ["a", "b"]}, {}, "must be a list, not a dict"),
        (TABLE, {}, "not a DataFrame; give one column"),
        (["a", "b"], {"groups": TABLE}, "not a DataFrame"),
        (pd.Series(["a", None], dtype="string"), {}, "items lack a value in place 2"),
        (["a", "b"], {"groups": [np.nan, "x"]}, "groups lack a value in place 1"),
        (np.array([[0.1], [0.5]]), {"within": MASSES}, "real values or coordinates"),
        ([1, 100], {"within": MASSES}, "{'mass': 100.0} is outside"),
        (["a", "b", "a"], {}, "items 1 and 3 are the same: a"),
        ([np.eye(3), np.eye(3)], {}, "items 1 and 2 are the same$"),
        (["a", "b"], {"difficulties": [1]}, "2 items, but difficulties for 1"),
        (["a", "b"], {"difficulties": ["red", "blue"]}, "finite numbers"),
        (["a", "b"], {"features": [[1], [1, 2]]}, "finite numbers"),
        (["a", "b"], {"groups": ["x"]}, "2 items, but groups for 1"),
    ],
)
def test_a_bad_pool_is_refused(items, more, cause):
    with pytest.raises(tb.InputError, match=cause):
        PoolSpace(items, **more)


def test_ordered_collections_become_the_pool_of_their_entries():
    for items in (TABLE["prompt"], iter("ab"), dict.fromkeys("ab").keys(), np.array(["a", "b"])):
        pool = PoolSpace(items, difficulties=iter(TABLE["answer"]))
        assert (pool.items, pool.difficulties.tolist()) == (["a", "b"], [1, 2])
    assert tb.Choice(TABLE["prompt"]) == tb.Choice(iter("ab")) == tb.Choice("a", "b")
    assert np.array_equal(PoolSpace(np.eye(3)).items, np.eye(3))
    assert PoolSpace(np.array([0.1]), within=MASSES).sample(RNG)["mass"] == 0.1


def test_a_pool_of_chats_has_one_hash_in_every_process():
    chats = [[{"role": "user", "content": str(n), "name": None}] for n in range(9)]
    command = [sys.executable, "-c", f"import teachbench as t; print(t.PoolSpace({chats}).digest)"]
    for seed in "12":
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
        assert printed.decode().strip() == PoolSpace(chats).digest != PoolSpace(chats[::-1]).digest


@pytest.mark.parametrize(
    ("items", "digest"),
    [
        (["a", "é"], "3c0ee48e7e"),
        ([("a",), (), [1, [2.5, None]]], "fa5fe361ab"),
        ([{"q": "a"}, {}], "9c177d1ba5"),
        ([{3: 1, 1: 2, 8: 0}], "20d93e63dc"),
    ],
)
def test_a_pool_keeps_the_hash_that_an_earlier_release_gave_it(items, digest):
    size = len(items)
    assert PoolSpace(items, difficulties=range(size), groups=list("xyz")[:size]).digest == digest


def test_a_frozen_item_may_hold_a_list():
    @dataclass(frozen=True)
    class Problem:
        terms: list

    pool = PoolSpace([Problem([1, 2]), Problem([1, 3])])
    assert pool.index(pool.task(Problem([1, 3]), RNG)) == 1
    assert len({pool.sample(RNG) for _ in range(3)}) == 3


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=40), st.integers(1, 9))
def test_arms_share_out_the_items_and_keep_equals_together(values, count):
    values = np.array(values)
    for arms in (bands(values, count), cells(values[:, None], count)):
        assert sorted(np.concatenate(arms)) == list(range(len(values)))
        assert len(arms) <= count
        assert sum(len(set(values[arm])) for arm in arms) == len(set(values))
    assert (np.diff(values[np.concatenate([a[:1] for a in bands(values, count)])]) > 0).all()


def test_a_box_is_cut_into_a_grid_whatever_its_units():
    catalogue = TaskTable(tb.BoxSpace({"a": (0, 1), "b": (0, 1000)}), 10_000, RNG)
    for arm in catalogue.arms(16):
        assert np.ptp(np.array(catalogue.items)[arm], axis=0) == pytest.approx(
            [0.25, 250], rel=0.15
        )


@pytest.mark.parametrize(
    "data",
    [
        b"item,difficulty,feature_x,group\n007,1.5,2,a\nb c,3,4,b\n",
        b"\xef\xbb\xbfMy pool\r\n\r\nGroup;Item;Difficulty;Feature X\r\n"
        b"a;007;1,5;2\r\nb;b c;3;4\r\n;;;",
        ',item,difficulty,feature1,group,note\n0,"007",1.5,2,a,\n1,b c,3,4,b,x'.encode("utf-16"),
    ],
)
def test_a_pool_file_is_read_however_it_was_saved(data, tmp_path):
    (tmp_path / "pool.csv").write_bytes(data)
    expected = PoolSpace(["007", "b c"], difficulties=[1.5, 3], features=[2, 4], groups=["a", "b"])
    assert read_pool(tmp_path / "pool.csv").digest == expected.digest


@pytest.mark.parametrize(
    ("text", "within", "cause"),
    [
        ("item,dificulty\na,1", None, "did you mean difficulty"),
        ("item,difficulty\na,1\nb,", None, "line 3: its difficulty is empty"),
        ("item,group\n,x", None, "line 2: its item is empty"),
        ("item,feature,feature\na,1,2", None, "feature is there twice"),
        ("name\na", None, "the first should be item"),
        ("x\n0.5\n2", LINE, r"line 3: \[2.0\] is outside"),
        ("item\nmissing.txt", MazeSpace(), "line 2: cannot read"),
    ],
)
def test_a_bad_pool_file_is_refused_by_line(text, within, cause, tmp_path):
    (tmp_path / "pool.csv").write_text(text)
    with pytest.raises(tb.InputError, match=cause):
        read_pool(tmp_path / "pool.csv", within)


def on_pool(path, text, teacher, profile="toy", **options):
    path.write_text(text)
    return configure(profile, teacher, settings={"profile.pool": path}, **options)


def test_a_runs_identity_follows_the_pools_content(tmp_path):
    def identity(name, text, profile="toy"):
        return on_pool(tmp_path / name, text, "random", profile).identity

    assert identity("a.csv", "x0,x1\n0,0.5") == identity("b.csv", "x1;x0\n0,5;0")
    assert identity("a.csv", "x0,x1\n0,0.5") != identity("a.csv", "x0,x1\n0,0.25")
    found = set()
    for level in (">.G", ">..G"):
        (tmp_path / "level.txt").write_text(level)
        found.add(identity(f"{len(found)}.csv", "item\nlevel.txt", "maze"))
    (tmp_path / "level.txt").write_text(">...G")
    found.add(configure("maze", "random", settings={"profile.pool": tmp_path / "0.csv"}).identity)
    assert len(found) == 3


def test_a_pools_difficulties_are_expert_knowledge(tmp_path):
    text = "x0,x1,difficulty\n0,0,9\n1,1,2"
    for level, arms in [("low", [[0], [1]]), ("high", [[1], [0]])]:
        config = on_pool(tmp_path / "pool.csv", text, "tscl", knowledge=level)
        teacher, _ = build_teacher(config, config.make_profile())
        assert teacher.space.difficulties is None
        assert [arm.tolist() for arm in teacher.arm_items] == arms
    with pytest.raises(Refusal, match=r"needs difficulty .* knowledge high"):
        on_pool(tmp_path / "pool.csv", text, "staged", knowledge="low")
    with pytest.raises(Refusal, match="a pool is not"):
        on_pool(tmp_path / "pool.csv", text, "alp-gmm")
    assert configure("maze", "staged", settings={"teacher.difficulty": "probe"}).knowledge == "low"


def test_on_a_shuffled_space_difficulty_is_that_of_the_task_played():
    config = configure("rugged", "staged", settings={"teacher.pool_size": 500})
    teacher, permutation = build_teacher(config, config.make_profile())
    assert max(permutation.to_environment(teacher.sample())["height"] for _ in range(50)) < 1.5


@pytest.mark.parametrize("teacher", ["adarft", "staged"])
def test_probed_difficulty_runs_and_is_counted(teacher, tmp_path):
    run = small_run(
        "maze", teacher, 1500, teacher_settings={"difficulty": "probe", "pool_size": 99}
    )
    assert 0 < train(run, tmp_path).curriculum.scouting_steps <= 750


def poles():
    def apply_task(env, task):
        env.unwrapped.length = float(task.params.stem)

    return tb.gym_profile(
        lambda: gym.make("CartPole-v1"),
        apply_task,
        space=PoolSpace([Path("1.pole"), Path("2.pole")], difficulties=[2, 1]),
        test_tasks=[Path("3.pole")],
        steps=1500,
        return_range=(0, 500),
        success_threshold=5,
    )


def test_a_users_environment_trains_on_files_and_is_checkpointed(tmp_path):
    small = {"student.n_envs": 2, "student.hidden": (8,), "teacher.window": 4}
    run = Run(config := configure(poles, "staged", evaluations=1, settings=small))
    folder = run.execute(tmp_path)
    items = pd.read_csv(folder / "episodes.csv")["task.item"]
    assert set(items[:4]) == {"2.pole"}
    assert set(items) == {"1.pole", "2.pole"}
    assert tb.load(tmp_path).evaluations()["task.item"].tolist() == ["3.pole"]
    checkpoint.write(tmp_path / "saved", saving.capture(run, run.teacher))
    saving.reinstate(fresh := Run(config), fresh.teacher, checkpoint.read(tmp_path / "saved"))
    assert fresh.curriculum.player.tasks == run.curriculum.player.tasks


@pytest.mark.filterwarnings("error")
def test_the_wrapper_plays_a_pool_of_names():
    teacher = tb.make_teacher("staged", PoolSpace(["hard", "easy"], difficulties=[2, 1]), window=1)
    played = []
    env = tb.CurriculumWrapper(
        gym.make("CartPole-v1"), teacher, lambda env, task: played.append(task.params), success=1
    )
    for _ in range(10):
        env.reset()
        while not env.step(0)[2]:
            pass
    assert played[0] == "easy"
    assert "hard" in played
