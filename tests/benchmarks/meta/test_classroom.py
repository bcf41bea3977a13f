"""Classrooms as results folders, and the suite that builds one."""

import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
from benchmarks.support import prefixed

import teachbench as tb
from teachbench.analysis import figures
from teachbench.analysis.figures.canvas import FittedFigure
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.meta.members import digest, members_of
from teachbench.benchmarks.profiles.meta import classroom_toy
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.sweeps.stages import FIRST_SEED, classrooms_to_build
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.benchmarks.training.run import Run
from teachbench.errors import InputError
from teachbench.storage import store

SMALL = {"profile.types": "corners", "profile.cubes_per_dim": 4}
TRAITS = classroom_toy("corners").traits
# The first seed from 100 of each type.
SEEDS = {TRAITS(seed)["corner"]: seed for seed in range(130, 99, -1)}


def config(teacher, profile="classroom-toy", *, seed=0, steps=1500, of_profile=SMALL, **settings):
    settings = of_profile | {f"teacher.{key}": value for key, value in settings.items()}
    return configure(profile, teacher, seed=seed, steps=steps, evaluations=5, settings=settings)


def inheritance(folder):
    snapshots = (line["snapshot"] for line in tb.load(folder).snapshots())
    return next(each for each in snapshots if each["kind"] == "inheritance")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("classroom")
    for seed in SEEDS.values():
        Run(config("alp-gmm", seed=seed, fit_period=100, max_components=5)).execute(root)
    return root


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")


@pytest.fixture(scope="module")
def taught(built, tmp_path_factory):
    root = tmp_path_factory.mktemp("taught")
    for seed in range(3):
        Run(config("again", seed=seed, classroom=built, neighbours=1)).execute(root)
    Run(config("random")).execute(root)
    return root


def test_the_pretest_finds_the_student_of_the_same_type(taught):
    for seed, folder in enumerate(sorted(taught.glob("*_again_*"))):
        choice = inheritance(folder)
        assert choice["traits"] == choice["prior"]["traits"] == TRAITS(seed)
        assert choice["prior"]["seed"] == SEEDS[TRAITS(seed)["corner"]]


def test_the_pretest_ends_at_the_classrooms_milestone_within_the_budget(built, tmp_path):
    results = tb.load(Run(config("in", classroom=built, steps=700)).execute(tmp_path))
    steps = {line["snapshot"]["kind"]: line["step"] for line in results.snapshots()}
    assert steps["inheritance"] == 601  # Reported with the first episode that it drew.
    assert len(results.episodes()) == results.scores["steps"].item() == 700


def test_the_figures_name_the_chosen_student_and_draw_its_curriculum(taught):
    results = tb.load(taught)
    assert len(results.challenges) == 1
    table = figures.plot_priors(results, FittedFigure().add_subplot())
    corner = TRAITS(0)["corner"]
    assert f"seed {SEEDS[corner]}   corner={corner}" in [text.get_text() for text in table.texts]

    drawn = figures.plot_inheritance(results, FittedFigure().add_subplot())
    for seed, image in enumerate(drawn.images[:3]):
        times = image.get_array()
        rows, columns = (np.nonzero(times.filled(1) < np.ma.median(times))[i] for i in (0, 1))
        early = f"{'upper' if rows.mean() > 24 else 'lower'} "
        early += "right" if columns.mean() > 24 else "left"
        assert early == TRAITS(seed)["corner"]


def test_identity_follows_the_classrooms_content_and_not_its_path(built, copy):
    def identity(folder):
        return config("again", classroom=folder).identity

    seen = {identity(built)}
    assert identity(copy) in seen
    Run(config("random")).execute(copy)
    assert identity(copy) in seen

    first, second, *_ = sorted(copy.glob("*_alp-gmm_*"))
    shutil.rmtree(first)
    seen.add(identity(copy))
    lines = (second / store.SNAPSHOTS).read_text().splitlines(keepends=True)
    (second / store.SNAPSHOTS).write_text("".join(lines[:-1]))
    assert len(seen | {identity(copy)}) == 3


def test_runs_from_a_moved_classroom_are_one_sample(taught, copy, tmp_path):
    Run(config("again", seed=3, classroom=copy, neighbours=1)).execute(tmp_path / "more")
    summary = tb.load(taught, tmp_path / "more").summary()
    assert dict(zip(summary["label"], summary["seeds"], strict=True)) == {"random": 1, "again": 4}


def test_a_pack_with_lessons_is_the_same_classroom_as_its_folder(built, taught, command, tmp_path):
    pack = tmp_path / "pack"
    assert command(f"pack {built} --out {pack}")[0] == 0
    assert "has no lessons: pack runs of alp-gmm with --lessons" in refusal(classroom=pack)
    assert command(f"pack {built} --out {pack} --lessons")[0] == 0
    assert command(f"pack {pack} --out {tmp_path / 'copy'}")[0] == 0

    folder = Run(config("again", classroom=tmp_path / "copy", neighbours=1)).execute(tmp_path)
    for table in (store.EPISODES, store.SNAPSHOTS):
        assert (folder / table).read_bytes() == (taught / folder.name / table).read_bytes()


def test_lessons_need_runs_of_alp_gmm(taught, command, tmp_path):
    status, _, errors = command(f"pack {taught} --out {tmp_path / 'pack'} --lessons")
    assert status == 2 and "whole runs of alp-gmm" in errors
    assert not (tmp_path / "pack").exists()


def test_the_gap_track_has_a_published_classroom_unless_another_is_asked_for():
    published = configure("gap-track", "again", settings={"teacher.pretest": 1})
    check_parts([published])
    students = members_of(published.teacher_settings["classroom"])
    assert len(students) >= 64
    assert {student.traits["body"] for student in students} == {"walker", "climber"}
    assert min(student.config["seed"] for student in students) == FIRST_SEED

    own = configure("gap-track", "again", settings={"teacher.classroom_size": 2}).teacher_settings
    assert (own["classroom"], own["classroom_size"]) == (None, 2)


def refusal(*arguments, **settings):
    with pytest.raises(InputError) as caught:
        check_parts([config("again", *arguments, **settings)])
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_missing_or_empty_classroom_is_named(tmp_path):
    with pytest.raises(Refusal, match=r"again needs teacher\.classroom"):
        config("again")
    assert "is not there" in refusal(classroom=tmp_path / "absent")
    assert "is empty" in refusal(classroom=tmp_path)
    Run(config("random", steps=10)).execute(tmp_path)
    assert "holds no runs of alp-gmm" in refusal(classroom=tmp_path)


def test_an_unfinished_classroom_is_named(copy):
    run = store.run_folders(copy)[0]
    (run / store.RESULT).unlink()
    (run / store.LOG).touch()
    assert f"unfinished in 1 of its 4 runs: {run.name} is interrupted" in refusal(classroom=copy)


@pytest.mark.parametrize("name", [store.RUN, store.RESULT, store.EVALUATIONS, store.SNAPSHOTS])
@pytest.mark.parametrize("student", [0, -1])
def test_a_damaged_classroom_is_named(copy, name, student):
    (store.run_folders(copy)[student] / name).write_text("{}\n")
    assert f"{name} is damaged" in refusal(classroom=copy)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"profile": "toy", "of_profile": {"profile.irrelevant_dims": 1}}, "another task space"),
        ({"of_profile": {}}, "no scores on this profile's pre-test tasks"),
        ({"steps": 600}, "pre-test ends at step 600"),
        ({"pretest": 6}, "beyond the classroom's 5 evaluations"),
        ({"min_progress": 1}, "above min_progress=1"),
        ({"prior": "own"}, "a run of the same student, seed 0"),
        ({"profile": "toy", "of_profile": {}, "prior": "true"}, "students that differ"),
    ],
)
def test_a_classroom_that_does_not_fit_is_named(built, settings, words):
    assert words in refusal(classroom=built, **settings)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"profile": "baseline", "of_profile": {}}, "baseline has no pre-test tasks"),
        ({"prior": "own"}, "the student's first run"),
        ({"pretest": 5}, "takes up all 5 evaluations"),
    ],
)
def test_a_classroom_that_could_not_be_used_is_not_built(settings, words):
    assert words in refusal(classroom_size=2, **settings)


def test_a_classroom_of_mixed_budgets_is_named(copy):
    Run(config("alp-gmm", steps=50)).execute(copy)
    assert "mixes budgets" in refusal(classroom=copy)


def test_the_two_run_form_inherits_from_the_same_seed_at_once(built, tmp_path):
    seed = max(SEEDS.values())
    run = Run(config("again", seed=seed, steps=20, classroom=built, prior="own"))
    (line,) = tb.load(run.execute(tmp_path)).snapshots()[:1]
    assert (line["step"], line["snapshot"]["prior"]["seed"]) == (1, seed)


def on_gap_track(teacher, seed, steps=20_000, version=None, student=(), **own):
    small = {"n_envs": 4, "rollout_length": 32, "batch_size": 64, "hidden": (16,), "epochs": 1}
    settings = prefixed("student", small | dict(student)) | prefixed("teacher", own)
    fields = {"seed": seed, "steps": steps, "evaluations": 2, "smoke": True}
    return configure("gap-track", teacher, profile_version=version, settings=settings, **fields)


def test_a_student_that_sits_the_pretest_twice_gets_the_same_returns(tmp_path):
    """Neither the noise of exploring nor the patience of training may enter the comparison."""
    frozen = {"learning_rate": 1e-30, "normalise_observations": False}
    walker = partial(on_gap_track, seed=1, steps=200_000, student=frozen)
    earlier = Run(walker("alp-gmm", fit_period=10)).execute(tmp_path / "class")
    new = Run(walker("in", classroom=earlier.parent, pretest=1, min_progress=0)).execute(tmp_path)
    stored = pd.read_csv(earlier / store.PRETESTS).query("step == 100_000").sort_values("seed")
    played = tb.load(new).episodes().query("role == 'probe'").sort_values("seed")
    assert list(played["length"]) == list(stored["length"])
    assert list(played["return"]) == pytest.approx(list(stored["return"]), abs=1e-3)


def test_a_walkers_classroom_keeps_its_digest_in_a_pack(command, tmp_path):
    Run(on_gap_track("alp-gmm", 1, steps=8000, fit_period=2)).execute(tmp_path / "runs")
    assert command(f"pack {tmp_path / 'runs'} --out {tmp_path / 'pack'} --lessons")[0] == 0
    assert digest(str(tmp_path / "pack")) == digest(str(tmp_path / "runs"))


def test_damaged_lessons_are_left_out_and_named(copy, command, tmp_path):
    (store.run_folders(copy)[0] / store.SNAPSHOTS).write_text('{"step": 1')
    status, _, errors = command(f"pack {copy} --out {tmp_path / 'pack'} --lessons")
    assert status == 1 and "snapshots.jsonl is damaged" in errors
    assert len(members_of(str(tmp_path / "pack"))) == len(SEEDS) - 1


def test_a_classroom_that_sat_another_versions_pretest_is_named(tmp_path):
    Run(on_gap_track("alp-gmm", 1, steps=2000, version=1, fit_period=2)).execute(tmp_path)
    with pytest.raises(InputError, match="version 1, and this run has version 2"):
        check_parts([on_gap_track("again", 0, classroom=tmp_path, pretest=1)])


def test_on_walkers_the_pretest_plays_the_probe_set_and_pays_for_it(tmp_path):
    def execute(teacher, seed, **own):
        return Run(on_gap_track(teacher, seed, **own)).execute(tmp_path / teacher)

    earlier = execute("alp-gmm", 1, fit_period=4)
    probes = pd.read_csv(earlier / store.PRETESTS)
    assert probes.groupby("step").size().to_dict() == {10_000: 36, 20_000: 36}
    assert tb.load(earlier).scores["trained_steps"].item() == 20_000

    new = execute("again", 0, classroom=earlier.parent, pretest=1, min_progress=0)
    episodes, score = tb.load(new).episodes(), tb.load(new).scores.iloc[0]
    played = episodes[episodes["role"] == "probe"]
    assert set(played["seed"]) <= set(probes["seed"])
    assert played["length"].sum() == score["steps"] - score["trained_steps"] > 0
    assert score["steps"] == 20_000
    assert max(max(lesson["progress"]) for lesson in inheritance(new)["lessons"]) <= 1
    assert not (new / store.PRETESTS).exists()


@pytest.mark.parametrize("tier", ["smoke", "laptop", "paper"])
@pytest.mark.parametrize("profile", ["classroom-toy", "gap-track"])
def test_the_suites_classroom_is_its_own_alp_gmm_on_other_students(tier, profile, tmp_path):
    plan = make_plan(Sweep(suite="meta", tier=tier, profiles=profile, out=tmp_path))
    assert {run.teacher for run in plan.runs} == {"again", "in", "alp-gmm", "random"}
    rival = next(run for run in plan.runs if run.teacher == "alp-gmm")
    if (profile, tier) == ("gap-track", "laptop"):
        assert not classrooms_to_build(plan)
        for student in members_of("gap-track-classroom"):
            assert RunConfig(**student.config | {"seed": rival.seed}).name == rival.name
        return
    (classroom,) = classrooms_to_build(plan)
    assert all(vars(run) | {"seed": rival.seed} == vars(rival) for run in classroom.runs)
    assert not {run.seed for run in classroom.runs} & {run.seed for run in plan.runs}


def test_the_suite_is_one_command_that_can_be_interrupted_and_repeated(command, tmp_path):
    line = "sweep meta --tier smoke --steps 1000 --set profile.cubes_per_dim=4 --workers 1"
    line += f" --out {tmp_path}"
    with subprocess.Popen([sys.executable, "-m", "teachbench", *line.split()]) as sweep:
        while not (done := list(tmp_path.glob(f"*/*/{store.RESULT}"))):
            assert sweep.poll() is None
            time.sleep(0.01)
        sweep.send_signal(signal.SIGTERM)
    assert sweep.returncode != 0
    written = done[0].stat().st_mtime_ns

    assert command(line)[0] == 0
    assert done[0].stat().st_mtime_ns == written
    assert sorted(tb.load(tmp_path).scores["teacher"]) == ["again", "alp-gmm", "in", "random"]
    (folder,) = tmp_path.glob("*_again_*")
    stored = json.loads((folder / store.RUN).read_text())["config"]
    assert stored["teacher_settings"]["classroom"] == done[0].parents[1].name


def test_a_class_that_no_worker_can_be_sent_is_refused_before_the_classroom_trains(tmp_path):
    class Mine(tb.Teacher):
        tasks = (task for task in ())

        def sample(self):
            return self.space.sample(self.rng)

    options = {"settings": {"teacher.classroom_size": 1}, "steps": 600, "seeds": 1, "out": "out"}
    with pytest.raises(tb.InputError, match="a worker cannot be sent"):
        tb.sweep(profiles="toy", teachers=["again", Mine], **options)
    assert not (tmp_path / "out").exists()
