"""Every release must open format_1/. Add fixtures for a later format, and never rewrite these."""

import shutil
from pathlib import Path

import pytest
from benchmarks.support import result, rows

import teachbench as tb
from teachbench.storage import store

FIXTURES = Path(__file__).with_name("format_1")
SWEEP = (
    "sweep toy --teachers riac --steps 600 --seeds 1 --evaluations 3 --set profile.cubes_per_dim=2"
)


def test_the_results_load_and_report(command):
    shutil.copytree(FIXTURES / "results", "out")
    results = tb.load("out")
    assert sorted(results.scores["profile"]) == ["rugged", "toy"]
    assert results.curves.query("profile == 'toy'")["steps"].tolist() == [200, 400, 600]
    assert all(len(results.episodes(run)) for run in results.scores["run"])
    assert command("report out")[0] == 0


def test_a_stored_policy_can_be_replayed(command):
    (folder,) = FIXTURES.glob("results/rugged*")
    assert command(f"replay {folder} --out a.gif")[0] == 0


def test_the_same_command_continues_from_the_checkpoint(command):
    shutil.copytree(FIXTURES / "interrupted", "out")
    assert command(f"{SWEEP} --out out")[0] == 0
    (resumed,) = store.run_folders(Path("out"))
    assert "resumed at step 250" in (resumed / store.LOG).read_text()
    whole = FIXTURES / "results" / resumed.name
    assert result(resumed)["curve"] == result(whole)["curve"]
    for ours, stored in zip(rows(resumed), rows(whole), strict=True):
        assert float(ours["task.x0"]) == pytest.approx(float(stored["task.x0"]))
