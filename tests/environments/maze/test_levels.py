import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teachbench import InputError
from teachbench.environments.maze import levels
from teachbench.environments.maze.spaces import MazeBox, MazeSpace, generate, level_of

TEXT = "#######\n#>K#.G#\n#..D.L#\n#######"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#####\n#>.G#\n####\n#####", "line 3: ragged"),
        ("\n####\n#>.G#\n#####", "line 2: ragged"),
        ("#####\n#>..#\n#####", "lines 1-3: no goal"),
        ("#####\n#G..#\n#####", "lines 1-3: no agent"),
        ("\r\n\r\n#####\r\n#>.G#\r\n#.v.#\r\n#####", "line 5: a second agent; .* line 4"),
        ("#####\n#>GG#\n#####", "line 2: a second goal"),
        ("#####\n#>éG#\n#####", "line 2: unknown character 'é' in column 3"),
        ("#####\n#> G#\n#####", "line 2: unknown character ' '"),
        ("#####\n#>/G#\n#####", "line 2: unknown character '/'"),
        ("#####\n\n#>.G#\n#####", "line 2: a blank line"),
        (" \n", "line 1: there is no grid"),
        (">G" + "." * 200, "line 1: too large"),
        (">G\n" + "..\n" * 300, "line 202: too large"),
    ],
)
def test_malformed_files_are_refused_with_file_line_and_cause(tmp_path, text, message):
    path = tmp_path / "bad.txt"
    path.write_bytes(text.encode())
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}, {message}"):
        levels.from_folder(tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "  \t\n").encode(),
        ("\n \n" + TEXT + "\n\n").encode("utf-8-sig"),
        TEXT.replace("\n", "/").encode(),
        b">K#.G\n..D.L",
    ],
)
def test_ways_of_saving_change_nothing(tmp_path, data):
    (tmp_path / "maze.txt").write_bytes(data)
    assert levels.to_text(levels.read_level(tmp_path / "maze.txt")) == TEXT


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(InputError, match="limit of 1,000,000 bytes"):
        levels.from_file(tmp_path / "huge.txt")


@given(st.text(".#GLKD>v<^/\n x", max_size=14))
def test_any_text_is_a_level_or_an_input_error(text):
    try:
        grid = levels.from_text(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert levels.is_level(grid)


def test_equal_levels_are_equal_tasks():
    space = MazeSpace()
    forms = [TEXT, TEXT.split(), levels.from_text(TEXT).tolist()]
    assert len({space.task(form) for form in forms}) == 1
    assert hash(space.task(TEXT)) != hash(space.task(TEXT.replace(">", "v")))


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        (">G", 1),
        (">#G", None),
        (">LG", None),
        (">DG", None),
        (">KG", 2),
        (">DKG", None),
        ("K>DDG", 3),
        ("K..>DG", 6),
        ("K>DG/#...", 2),
        ("K...>DG/####...", 4),
    ],
)
def test_path_length_by_hand(text, moves):
    assert levels.path_length(levels.from_text(text)) == moves


def plain_search(grid):
    x, y, _ = levels.find_agent(grid)
    reached = {(y, x, False)}
    for moves in range(2 * grid.size):
        if any(grid[y, x] == levels.GOAL for y, x, _ in reached):
            return moves
        before = set(reached)
        for y, x, has_key in before:
            around = [(y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)]
            holds = has_key or any(grid[cell] == levels.KEY for cell in around)
            barred = [levels.WALL, levels.LAVA] + [levels.LOCKED] * (not holds)
            reached |= {(*cell, holds) for cell in around if grid[cell] not in barred}
        if reached == before:
            break
    return None


def test_path_length_equals_a_plain_search():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        grid = generate(6, 8, rng)
        floor = rng.permutation(np.flatnonzero(grid == levels.FLOOR))
        grid.flat[floor[:8]] = [levels.KEY, levels.LAVA] + [levels.LOCKED] * 6
        found.append(levels.path_length(grid))
        assert found[-1] == plain_search(grid)
    assert 30 < found.count(None) < 270


@pytest.mark.parametrize(("draws", "expected"), [(25, 23.3), (60, 50.6)])
def test_wall_counts_are_the_papers(draws, expected):
    rng, space = np.random.default_rng(0), MazeSpace(walls=draws)
    walls = [levels.count_walls(space.sample(rng).params) for _ in range(2000)]
    assert np.mean(walls) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("goal_distance", [lambda rng: None, lambda rng: rng.random()])
def test_agent_heading_and_goal_are_uniform(goal_distance):
    rng = np.random.default_rng(0)
    drawn = [generate(2, 0, rng, goal_distance(rng)).tobytes() for _ in range(4800)]
    counts = [drawn.count(level) for level in set(drawn)]
    assert len(counts) == 4 * 4 * 3
    assert 60 < min(counts) <= max(counts) < 140


def test_goal_distance_spans_the_room():
    rng, box = np.random.default_rng(0), MazeBox()
    for _ in range(20):
        assert box.columns(box.task([0, 0], rng))["path_length"] == 1
        assert box.columns(box.task([0, 1], rng))["path_length"] >= 12


@given(st.integers(2, 6), st.integers(0, 300), st.integers(0, 999))
def test_every_way_of_making_a_level_makes_one(side, walls, seed):
    rng, space = np.random.default_rng(seed), MazeSpace(side, walls)
    task = space.sample(rng)
    made = [task, space.design(rng.integers(space.design_cells, size=space.design_length), rng)]
    made += [task := space.mutate(task, rng) for _ in range(5)]
    assert all(each in space for each in made)
    assert levels.is_level(level_of(MazeBox(side, walls).sample(rng), side))


def test_mutation_edits_a_few_cells_of_a_copy():
    rng, space = np.random.default_rng(0), MazeSpace()
    parent = space.simplest(rng)
    children = [space.mutate(parent, rng).params for _ in range(600)]
    assert levels.count_walls(parent.params) == 0
    assert max((child != parent.params).sum() for child in children) <= 5 + 2
    assert np.mean(list(map(levels.count_walls, children))) == pytest.approx(5 / 3, abs=0.15)


def test_design_lays_walls_then_goal_then_agent():
    rng, space = np.random.default_rng(0), MazeSpace(side=3, walls=4)
    text = levels.to_text(space.design([1, 1, 2, 6, 2, 6], rng).params[1:-1, 1:-1], "/")
    assert re.fullmatch(r"\.#G/\.\.\./[>v<^]\.\.", text)
    assert space.design([4, 4], rng).params[2, 2] == levels.GOAL
    assert space.canvas([1])[2, 1].tolist() == [2, 5, 0]
    assert space.canvas([1, 1, 2, 6, 2])[3, 1].tolist() == [8, 1, 0]
    with pytest.raises(InputError, match="0 to 8"):
        space.design([9, 0], rng)
