from pathlib import Path

import pytest
from benchmarks.support import PLUGINS

import teachbench as tb
from teachbench.benchmarks.profiles.suites import SUITES, TIERS
from teachbench.benchmarks.sweeps.costs import cpu_seconds
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan, shard_of, usual_student
from teachbench.benchmarks.training.configure import configure
from teachbench.names import TEACHERS


def plan(**fields):
    return make_plan(Sweep(**{"seeds": 1} | fields))


def test_a_configuration_that_is_the_same_at_two_levels_runs_once():
    teachers = ["random", "alp-gmm", "adr", "setter-solver"]
    made = plan(profiles="toy", teachers=teachers, knowledge=["no", "low", "high"])
    assert [(run.teacher, run.levels()) for run in made.runs] == [
        ("random", ["no", "low", "high"]),
        ("alp-gmm", ["no", "low"]),
        ("alp-gmm", ["high"]),
        ("adr", ["low"]),
        ("adr", ["high"]),
        ("setter-solver", ["low", "high"]),
    ]
    assert [reason.split()[0] for reason in made.refusals] == ["adr", "setter-solver"]


def test_pairings_that_cannot_run_are_listed_with_the_reason():
    made = plan(profiles=["baseline", "maze"], teachers=["random", "plr"], students=["sac"])
    assert [(run.profile, run.teacher) for run in made.runs] == [("baseline", "random")]
    assert made.refusals == {
        "plr needs an on-policy critic's advantages, which sac cannot supply": ["baseline"],
        "sac cannot take discrete actions": ["maze"],
    }


def test_a_setting_goes_to_the_teachers_that_have_it():
    made = plan(
        profiles="toy",
        teachers=["random", "ALP_GMM", "riac"],
        settings={"teacher.Fit-Period": "1k"},
        grid={"teacher.capacity": [50, "50", 60]},
    )
    seen = [
        (run.teacher, *map(run.teacher_settings.get, ["fit_period", "capacity"]))
        for run in made.runs
    ]
    assert seen == [
        ("random", None, None),
        ("alp-gmm", 1000, None),
        ("riac", None, 50),
        ("riac", None, 60),
    ]


def test_teachmyagents_names_and_every_spelling_of_a_count_work():
    made = plan(profiles="toy", teachers=["Self-Paced", "GoalGAN", "ALP-GMM", "alp_gmm"])
    assert [run.teacher for run in made.runs] == ["spdl", "goal-gan", "alp-gmm"]
    for steps in ("2M", "2e6", "2_000_000", 2e6):
        assert plan(profiles="toy", teachers="random", steps=steps).runs[0].steps == 2_000_000


def test_diverse_pools_bodies_and_at_the_paper_tier_students():
    def variants(**fields):
        runs = plan(profiles="diverse", teachers="random", **fields).runs
        return {(run.profile_settings["body"], run.student) for run in runs}

    bodies = ("small_bipedal", "spider")
    assert variants(students="sb3-ppo") == {(body, "sb3-ppo") for body in bodies}
    assert variants(tier="paper") == {(body, name) for body in bodies for name in ("sac", "ppo")}


def test_the_paper_tier_is_the_published_protocol():
    runs = make_plan(
        Sweep(suite="stumps", tier="paper", profiles="forgetting", teachers="riac")
    ).runs
    assert [run.seed for run in runs] == list(range(16))
    run = runs[0]
    assert (run.steps, run.evaluations, run.engine, run.student) == (20_000_000, 40, "box2d", "sac")
    assert run.student_settings["hidden"] == (400, 300)
    maze = plan(suite="maze", tier="paper", teachers="random").runs[0]
    assert maze.student_settings["memory"] == 256


def test_a_named_preset_replaces_the_profiles():
    usual = configure("maze", "random").student_settings
    named = configure("maze", "random", settings={"student.preset": "paper"}).student_settings
    assert usual["memory"] > 0 == named["memory"]


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("suite", SUITES)
def test_every_suite_can_be_planned_and_only_smoke_runs_are_marked(suite, tier):
    runs = plan(suite=suite, tier=tier).runs
    assert {run.profile for run in runs} == set(SUITES[suite].profiles)
    assert {run.smoke for run in runs} == {tier == "smoke"}


def test_core_gives_each_teacher_every_profile_with_the_same_settings_and_seeds():
    assert not plan(suite="core").refusals
    runs = plan(suite="core", teachers="accel", seeds=None).runs
    assert len(runs) == 5 * 12
    assert all(run.teacher_settings == runs[0].teacher_settings for run in runs)


def test_shards_cover_every_run_once():
    runs = plan(profiles="toy", teachers=["random", "riac"], seeds=5).runs
    shards = [shard_of(runs, f"{index}/3") for index in (1, 2, 3)]
    assert sorted(run.name for shard in shards for run in shard) == sorted(run.name for run in runs)


def test_ten_thousand_runs_each_get_a_folder_of_their_own():
    grid = {"teacher.capacity": range(20, 520)}
    names = {run.name for run in plan(profiles="toy", teachers="riac", seeds=20, grid=grid).runs}
    assert len(names) == 10_000


def test_an_edited_teacher_is_another_run_and_another_spelling_of_its_path_is_not():
    file = Path("my.py")
    file.write_text(Path(PLUGINS).read_text())
    before = configure("toy", "my.py:Bandit").name
    assert configure("toy", f"{file.absolute()}:Bandit").name == before
    assert configure("toy", "./my.py:Bandit").name == before
    file.write_text(file.read_text().replace("< 0.3", "< 0.4"))
    assert configure("toy", "my.py:Bandit").name != before


CELL = """
SCALE = 0.5
def shrink(params): return params * SCALE
class Mine(tb.Teacher):
    def sample(self): return shrink(self.space.sample(self.rng).params)
"""


def test_a_notebooks_teacher_is_known_by_its_code_and_what_that_uses():
    def name(source):
        cell = {"tb": tb, "__name__": "__main__"}
        exec(source, cell)
        return configure("toy", cell["Mine"]).name

    assert name(CELL) == name(f"# A comment.\nunrelated = 1\n{CELL}")
    edits = [("0.5", "0.6"), ("params * SCALE", "params ** SCALE"), ("shrink(self", "abs(self")]
    assert len({name(CELL), *(name(CELL.replace(*edit)) for edit in edits)}) == 4


def test_a_designer_is_refused_a_pool_and_the_rest_run():
    Path("pool.csv").write_text("height,spacing\n0,6\n1,3\n")
    designers = ["minimax", "paired", "repaired", "clutr"]
    made = plan(
        profiles="baseline", teachers=["random", *designers], settings={"profile.pool": "pool.csv"}
    )
    assert [run.teacher for run in made.runs] == ["random"]
    assert [reason.partition(" designs")[0] for reason in made.refusals] == designers


def test_the_stumps_suite_runs_or_refuses_every_teacher_of_release_1():
    made = plan(suite="stumps", tier="smoke", profiles="baseline")
    running = {run.teacher for run in made.runs}
    assert set(list(TEACHERS.entries)[:28]) ^ running == {"again", "in", "jump-start"}
    assert {"again", "in", "jump-start"} <= {reason.split()[0] for reason in made.refusals}


@pytest.mark.parametrize(("tier", "student"), [(None, "ppo"), ("smoke", "ppo"), ("paper", "sac")])
def test_a_single_run_has_one_student(tier, student):
    assert usual_student("Baseline", tier) == student


def test_the_estimated_time_counts_a_designer_by_its_size_and_share():
    def seconds(**settings):
        settings = {f"teacher.{key}": value for key, value in settings.items()}
        return cpu_seconds(configure("maze-60", "degen", settings=settings))

    plain = cpu_seconds(configure("maze-60", "random"))
    assert plain < seconds(design_share=0.1) < seconds() < seconds(size="paper")
