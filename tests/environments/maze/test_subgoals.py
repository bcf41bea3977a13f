"""A level's subgoals, the bonuses that they pay, and their files."""

from dataclasses import replace

import numpy as np
import pytest

from teachbench import InputError
from teachbench.benchmarks.profiles.hard_mazes import maze_keys
from teachbench.environments.maze import levels, routes, subgoals
from teachbench.environments.maze.box_batch import BoxMazes
from teachbench.environments.maze.subgoal_files import from_text, read_subgoals, to_text
from teachbench.tasks import params_key

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE = range(6)
LOCKED = levels.from_text("K.>D.G/L.####")
LIMIT = 50


def play(grid, actions, plan=None, start=0.0):
    """The bonus of each step that has one, counting steps from 1, and the raw return."""
    batch = BoxMazes(1, maze_keys().box, max_steps=LIMIT)
    planned = subgoals.solved(grid) if plan is None else from_text(plan, grid)
    shaping = subgoals.SubgoalRewards(batch, lambda task, grid: planned, reward=0.2)
    batch.start([0], tasks := [replace(levels.as_task(grid), start=start)])
    shaping.start([0], tasks)
    paid, raw = {}, 0
    for step, action in enumerate(actions, 1):
        raw += batch.step(np.array([action]), np.ones(1, int)).rewards[0]
        if bonus := shaping.bonuses()[0]:
            paid[step] = bonus
    return paid, raw


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("K.>D.G/L.####", "x1y1 x4y1 x6y1"),
        ("GD.D>K/###D##/###.##", "x6y1 x4y1 x2y1 x1y1"),  # Not the door that leads nowhere.
        ("K>.G/.D..", "x4y1"),
        (">D.KG", "x5y1"),  # It cannot be solved.
    ],
)
def test_the_solver_lists_what_the_shortest_way_needs(text, expected):
    grid = levels.from_text(text)
    assert to_text(subgoals.solved(grid), grid) == expected


def test_the_solvers_path_earns_each_bonus_once_and_in_order():
    paid, raw = play(LOCKED, routes.solution(LOCKED))
    waits = {4: 4, 10: 6, 13: 3}
    assert paid == pytest.approx({step: 0.2 * (1 - wait / LIMIT) for step, wait in waits.items()})
    assert raw == pytest.approx(1 - 0.9 * 13 / LIMIT)


def test_it_does_so_on_drawn_levels():
    space, rng, counts = maze_keys().space, np.random.default_rng(0), set()
    for grid in (space.sample(rng).params for _ in range(200)):
        if 0 < len(actions := routes.solution(grid)) < LIMIT:
            counts.add(count := len(play(grid, actions)[0]))
            assert count == len(subgoals.solved(grid))
    assert {1, 3} <= counts


def test_picking_the_key_up_again_earns_nothing():
    actions = [LEFT, LEFT, FORWARD, PICK_UP, DROP, PICK_UP, DROP, PICK_UP]
    assert list(play(LOCKED, actions)[0]) == [4]


def test_staying_on_a_cell_is_not_entering_it():
    assert not play(LOCKED, [LEFT] * 4, "x3y1")[0]
    actions = [LEFT, LEFT, FORWARD, LEFT, LEFT, FORWARD, LEFT, LEFT, FORWARD]
    assert list(play(LOCKED, actions, "x2y1 x2y1 x2y1")[0]) == [3, 9]


def test_only_the_current_subgoal_pays():
    assert list(play(LOCKED, routes.solution(LOCKED), "x4y1 x1y1 x6y1")[0]) == [10]
    assert not play(LOCKED, routes.solution(LOCKED), "")[0]


def test_a_later_start_skips_the_subgoals_behind_it():
    actions = routes.solution(routes.begun_at(LOCKED, 0.5))
    assert list(play(LOCKED, actions, start=0.5)[0]) == [len(actions)]


@pytest.mark.parametrize("accuracy", [0, 0.6, 1])
def test_accuracy_is_the_share_of_subgoals_that_are_kept(accuracy):
    lists = np.array([subgoals.corrupted(LOCKED, accuracy, seed) for seed in range(300)])
    assert (lists == subgoals.solved(LOCKED)).mean() == pytest.approx(accuracy, abs=0.05)
    assert set(lists.flat) == set(subgoals.objects(LOCKED))
    assert subgoals.corrupted(LOCKED, accuracy, 0) == lists[0].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "level,subgoals\nK.>D.G/L.####,x1y1 x4y1\n>G,\n",
        "\ufeffSubgoals;Level;notes\r\nX1Y1, X4Y1;K.>D.G/L.####;a\r\n;>G;b\r\n\r\n",
        "level,subgoals\n########/#K.>D.G#/#L.#####/########,x1y1 x4y1\n####/#>G#/####,none\n",
    ],
)
def test_a_file_gives_each_level_its_subgoals(text, tmp_path):
    (path := tmp_path / "subgoals.csv").write_text(text, "utf-8", newline="")
    empty = levels.from_text(">G")
    assert read_subgoals(path) == {params_key(LOCKED): [9, 12], params_key(empty): []}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("level,subgoals\n>G,key", "line 2: a subgoal is a cell such as x3y1, not 'key'"),
        ("level,subgoals\n>G,x9y1", "line 2: x9y1 is outside"),
        ("level,subgoals\n>G,x2y1\n>G,x1y1", "line 3: an earlier line"),
        ("level,subgoals\n>X,x2y1", "line 2: .*unknown character"),
        ("level,subgoals\n,x2y1", "line 2: its level is empty"),
        ("level,plan\n>G,x2y1", "subgoals"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, message, tmp_path):
    (path := tmp_path / "subgoals.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_subgoals(path)
