import numpy as np
import pytest
from benchmarks.support import TINY_PPO, prefixed, rows
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench.benchmarks.profiles import stumps
from teachbench.benchmarks.profiles.shuffle import Shuffle
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run, build_teacher
from teachbench.storage import store
from teachbench.storage.test_sets import read_test_set

BASE = tb.BoxSpace({"height": (0, 3), "spacing": (0, 6)})
seeds = st.integers(0, 10**6)
points = st.tuples(st.floats(0, 3), st.floats(0, 6))


def forward(shuffle, point):
    return shuffle.to_environment(tb.Task(np.array(point))).params


def test_the_shuffle_moves_whole_intervals_and_a_cut_goes_with_the_lower_one():
    shuffle = Shuffle(BASE, np.random.default_rng(0))
    shuffle.orders = np.array([[2, 0, 3, 1], [3, 2, 1, 0]])
    assert forward(shuffle, (0.25, 0.5)) == pytest.approx([1.75, 5.0])
    assert forward(shuffle, (0.75, 6.0)) == pytest.approx([2.25, 1.5])
    assert forward(shuffle, (0.76, 3.1)) == pytest.approx([0.01, 1.6])


@given(seeds, points | st.sampled_from([(0, 6), (0.75, 3), (3, 0)]))
def test_a_point_mapped_back_maps_forward_to_itself(seed, point):
    shuffle = Shuffle(BASE, np.random.default_rng(seed))
    hidden = shuffle.to_teacher(point)
    assert tb.Task(np.array(hidden)) in BASE
    assert forward(shuffle, np.float32(hidden)) == pytest.approx(point, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_adr_starts_on_the_easy_task_of_the_rugged_space(seed):
    config = configure("rugged", "adr", knowledge="high", seed=seed)
    teacher, permutation = build_teacher(config, config.make_profile())
    assert permutation.to_environment(teacher.sample()).params == pytest.approx([0, 6], abs=1e-4)


def test_every_challenge_is_tested_on_the_published_grid(reference):
    published = read_test_set(reference / "walkers_testset_stumps.csv", BASE.names)
    expected = sorted(task.params.round(9).tolist() for task in published)
    for name in (
        "baseline",
        "mostly_unfeasible",
        "mostly_trivial",
        "forgetting",
        "rugged",
        "diverse",
    ):
        tasks = getattr(stumps, name)().test_tasks()
        assert sorted(task.params.round(9).tolist() for task in tasks) == expected


def test_the_hexagon_test_set_is_fixed():
    profile = stumps.hexagon()
    tasks = profile.test_tasks()
    assert len(tasks) == 100
    assert all(task in profile.space for task in tasks)
    assert tasks[0]["dx0"] == pytest.approx(2.547847)


def test_further_parameters_reach_the_track():
    profile = stumps.baseline(width=(2, 3), rotation=(0, 0.1), roughness=(0, 1))
    assert profile.space.names == ("height", "spacing", "width", "rotation", "roughness")
    assert profile.easy_start == (0, 6, 2, 0, 0)
    wide, plain = profile.test_tasks()[55], stumps.baseline().test_tasks()[55]
    assert wide.params[:2].tolist() == plain.params.tolist()
    assert 2 <= wide["width"] <= 3
    batch, sequences = profile.make_batch(3, "box2d"), stumps.baseline(sequence=(1, 2))
    batch.start([0, 1, 2], [wide, plain, sequences.test_tasks()[55]])
    assert len({shapes.tobytes() for shapes in batch.scenery.shapes}) == 3


@pytest.mark.parametrize(("version", "engines"), [(1, {"lanes", "box2d"}), (2, {"lanes"})])
def test_forgetting_resets_the_student_just_after_an_evaluation(version, engines, tmp_path):
    settings = prefixed("student", TINY_PPO)
    run = Run(
        configure("forgetting", "random", profile_version=version, steps=6000, settings=settings)
    )
    run.evaluator.tasks = run.evaluator.interim_tasks = run.evaluator.tasks[:1]
    events = []
    run.profile.options["max_steps"] = 20
    reset = run.student.reset
    vars(run.student)["reset"] = lambda: (events.append(run.curve[-1]["steps"]), reset())
    folder = run.execute(tmp_path)
    assert events == [2100, 4200]
    assert {row["engine"] for row in rows(folder, store.EVALUATIONS)} == engines


class Curious(tb.Teacher):
    uses = ("return_range", "success_threshold", "easy_start")

    def sample(self):
        return self.space.sample(self.rng)

    def update(self, episode):
        self.success = episode.success


class Incurious(Curious):
    uses = ()


@pytest.mark.parametrize(
    ("teacher", "level", "shown"),
    [(Curious, "no", 0), (Curious, "low", 2), (Curious, "high", 3), (Incurious, "high", 0)],
)
def test_a_teacher_sees_only_what_it_declares_and_its_level_allows(teacher, level, shown, tmp_path):
    run = Run(configure("toy", teacher, knowledge=level, steps=5))
    run.execute(tmp_path)
    known = [(0, 1), 0.75, (0, 0)]
    assert list(vars(run.teacher.knowledge).values()) == known[:shown] + [None] * (5 - shown)
    assert run.teacher.success is (False if shown else None)
