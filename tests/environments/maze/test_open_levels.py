"""Levels whose start or goal is drawn from the task's seed."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.environments.maze import levels, pictures
from teachbench.environments.maze.minigrid_engine import MinigridLevel
from teachbench.environments.maze.spaces import MazeSpace

ROOM = "s?K/.#D/.gg"


def test_every_pair_of_cells_and_every_heading_has_an_equal_share():
    grid = levels.from_text("s?g")
    drawn = Counter(levels.to_text(levels.placed(grid, seed), "/")[7:10] for seed in range(2400))
    assert set(drawn) == {
        form.replace("A", agent) for form in ("AG.", "A.G", ".AG") for agent in ">v<^"
    }
    assert 160 < min(drawn.values()) <= max(drawn.values()) < 240


@given(st.text(".#GKs?g>/", max_size=9), st.integers(0, 2**31))
def test_any_text_is_refused_or_places_only_what_is_open(text, seed):
    try:
        grid = levels.from_text(text)
    except tb.InputError:
        return
    level = levels.placed(grid, seed)
    assert levels.is_level(level) and tb.Task(grid, seed) in MazeSpace()
    allowed = {"s": ".>v<^", "g": ".G", "?": ".G>v<^"}
    for before, after in zip(levels.to_text(grid), levels.to_text(level), strict=True):
        assert after in allowed.get(before, before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s..", "no goal .* may lie"),
        ("g..", "no agent .* may start"),
        (">sG", "agent is placed, yet s"),
        (">?G", r"agent is placed, yet \?"),
        ("sgG", "goal is placed"),
        (".?.", "cannot hold both"),
    ],
)
def test_mistakes_name_their_cause(text, message):
    with pytest.raises(tb.InputError, match=message):
        levels.from_text(text)


def test_what_needs_a_start_refuses_an_open_level():
    grid = levels.from_text(ROOM)
    for function in (levels.path_length, levels.find_agent):
        with pytest.raises(tb.InputError, match=r"levels\.placed"):
            function(grid)
    assert pictures.draw(grid, 4).shape == (20, 20, 3)


@pytest.mark.parametrize(
    "make", [lambda: gym.make("teachbench/Maze-v0"), lambda: MinigridLevel(ROOM)]
)
def test_a_resets_seed_fixes_the_draw(make):
    env = make()
    seen = [env.reset(seed=n % 8, options={"task": ROOM})[0]["image"].tobytes() for n in range(16)]
    assert seen[:8] == seen[8:] and len(set(seen)) > 3


@pytest.mark.parametrize(("profile", "teacher"), [("maze", "reverse"), ("maze-keys", "accel")])
def test_a_run_stores_the_levels_that_it_played(profile, teacher, tmp_path):
    (tmp_path / "room.txt").write_text(ROOM)
    (tmp_path / "pool.csv").write_text("item\nroom.txt\n")
    settings = {"profile.pool": tmp_path / "pool.csv", "profile.test_set": tmp_path}
    settings |= {"profile.test_episodes": 12, "student.n_envs": 8}
    settings |= {"profile.cvar_levels": 0} if profile == "maze" else {"teacher.start": "random"}
    config = configure(profile, teacher, steps=3000, evaluations=1, settings=settings)
    Run(config).execute(tmp_path / "runs")
    results, grid = tb.load(tmp_path / "runs"), levels.from_text(ROOM)
    for table in (results.episodes(), results.evaluations()):
        played = [levels.to_text(levels.placed(grid, seed), "/") for seed in table["seed"]]
        assert table["task.grid"].tolist() == played and len(set(played)) > 4
    assert np.all(results.episodes()["task.index"] == 0)
