import pandas as pd
import pytest
from benchmarks.runs import small_run, train

from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.teachers import teacher_class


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


@pytest.mark.parametrize(
    "teacher", ["plr", "robust-plr", "accel", "sfl", "paired", "repaired", "clutr", "ncc"]
)
def test_only_the_hard_suite_gives_regret_teachers_their_laptop_preset(teacher):
    def has_preset(profile):
        (run,) = make_plan(Sweep(profiles=profile, teachers=teacher, seeds=1)).runs
        return teacher_class(teacher).presets["laptop"].items() <= run.teacher_settings.items()

    assert has_preset("maze-60") and has_preset("obstacle-course")
    assert not has_preset("maze")
