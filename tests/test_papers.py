"""The UED papers' tests, as scripts/published/papers.py plays them."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import teachbench as tb
from teachbench.analysis.packing import pack_runs
from teachbench.environments.maze import levels
from teachbench.storage import store

SCRIPTS = Path(__file__).parents[1] / "scripts/published"


@pytest.fixture
def papers(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    import papers

    return papers


def test_the_mazes_have_the_papers_layouts_headings_and_limits(papers, reference):
    folder = reference / "mazes"
    tests = {test.name: test for test in papers.maze_tests(folder)}
    limits = dict.fromkeys([*papers.FIXED_MAZES, "SmallCorridor"], 450)
    limits |= {"SimpleCrossing": 484, "FourRooms": 100, "LargeCorridor": 882, "PerfectMaze": 882}
    assert {name: test.batch.max_steps for name, test in tests.items()} == limits
    hidden = {name for name, test in tests.items() if not test.batch.see_through}
    assert hidden == {"SimpleCrossing", "FourRooms"}
    for name, test in tests.items():
        headings = {int(task.params.max()) - levels.AGENT for task in test.tasks}
        assert headings == ({0, 1, 2, 3} if name == "FourRooms" else {0})
        if (file := folder / f"{name}.txt").exists():
            walls = levels.from_file(file) == levels.WALL
            assert all(np.array_equal(task.params == levels.WALL, walls) for task in test.tasks)
    assert len({task.params.tobytes() for task in tests["SmallCorridor"].tasks}) == 10


def test_runs_of_long_are_scored_and_set_beside_dcds(papers, monkeypatch, tmp_path):
    import long

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(papers, "EPISODES", 2)
    Path("mazes").mkdir()
    for name in papers.FIXED_MAZES:
        Path(f"mazes/{name}.txt").write_text("####\n#>G#\n####")
    tb.sweep("long", tier="smoke", teachers="random", steps=2000, workers=1, out="runs")
    pack_runs([Path("runs")], long.PACK)

    monkeypatch.setattr(sys, "argv", ["", "runs", "--out", str(long.SCORES)])
    with pytest.raises(SystemExit):
        papers.main()  # It lacks the mazes.
    sys.argv += ["--mazes", "mazes"]
    (second := sorted(Path("runs").glob("*_seed0*"))[1]).rename("later")
    papers.main()
    shutil.rmtree("runs")
    Path("runs").mkdir()
    Path("later").rename(second)
    papers.main()  # The first run is gone, and keeps its scores.
    (second / store.POLICY).unlink()
    papers.main()
    walker, maze = (row.dropna() for _, row in pd.read_csv(long.SCORES, index_col=0).iterrows())
    assert (len(walker), len(maze)) == (6, 12)
    assert (walker < 50).all() and (maze[list(papers.FIXED_MAZES)] > 0).all()
    assert f"| `random` | {maze.mean():.1f}" in long.beside_dcd("maze-60-long")
    assert f"| {walker['Hardcore']:.1f}" in long.beside_dcd("hardcore-long").splitlines()[-1]
