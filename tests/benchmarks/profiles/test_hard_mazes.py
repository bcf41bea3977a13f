import pandas as pd
import pytest
from benchmarks.runs import small_run, train


@pytest.mark.parametrize(
    "teacher", ["alp-gmm", "accel", "paired", "reverse", "jump-start", "control"]
)
def test_each_way_of_making_levels_trains_on_keys(teacher, tmp_path):
    settings = {"capacity": 8, "batch": 4} if teacher == "accel" else {}
    run = train(small_run("maze-keys", teacher, 1500, teacher_settings=settings), tmp_path)
    episodes = pd.read_csv(tmp_path / "episodes.csv")
    assert run.curriculum.steps == 1500
    assert episodes["task.grid"].str.contains("K").any()
    assert episodes.length.max() == 20
