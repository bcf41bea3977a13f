"""BatchedCurriculum, and the teachers' array forms."""

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp

import teachbench as tb
from teachbench.teachers import alp_gmm
from teachbench.teachers.numerics.competence import Competence

BOX = tb.BoxSpace({"a": (0, 3), "b": (-1, 1)})
KNOWN = tb.Knowledge(return_range=(0, 1), success_threshold=0.5)
WITH_ARRAYS = {
    "random": {},
    "ascent": {"guard": False},  # Its random cells would make the tasks of one plan dependent.
    "alp-gmm": {"max_components": 3},
    "covar-gmm": {"max_components": 3},
    "currot": {"particles": 50},
}
WITH_TASKS = {"adr": {}, "tscl": {"pool_size": 100}, "plr": {"score": "learnability"}}


class Listener(tb.Teacher):
    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.issued, self.heard = [], []

    def sample(self):
        self.issued.append(self.space.sample(self.rng))
        return self.issued[-1]

    def update(self, episode):
        self.heard.append(episode)


def attach(name, slots=64, space=BOX, **settings):
    settings = (WITH_ARRAYS | WITH_TASKS).get(name, {}) | settings
    return tb.BatchedCurriculum(tb.make_teacher(name, space, knowledge=KNOWN, **settings), slots)


def play(curriculum, calls, drawn=None):
    """Let random halves of the slots finish, and succeed more often where `a` is low."""
    slots, rng = curriculum.num_envs, np.random.default_rng(0)
    drawn = curriculum.assign(np.arange(slots))["a"] if drawn is None else drawn.copy()
    for _ in range(calls):
        ids = rng.permutation(slots)[: slots // 2]
        curriculum.report(ids, drawn[ids] < rng.random(len(ids)), np.full(len(ids), 10))
        drawn[ids] = curriculum.assign(ids)["a"]
    return drawn


def test_each_result_reaches_the_task_that_its_environment_played():
    curriculum = attach(Listener, 4)
    teacher, params = curriculum.teacher, curriculum.assign([3, 0, 2])
    assert params["b"].tolist() == [task["b"] for task in teacher.issued]
    assert curriculum.seeds[[3, 0, 2]].tolist() == [task.seed for task in teacher.issued]
    curriculum.report([2, 3], returns=[0.9, 0.1], lengths=[7, 8])
    curriculum.report([0], returns=[0.9], lengths=[9], successes=[False])
    assert all(x.task is teacher.issued[i] for x, i in zip(teacher.heard, (2, 0, 1), strict=True))
    heard = [(each.total_reward, each.length, each.success) for each in teacher.heard]
    assert heard == [(0.9, 7, True), (0.1, 8, False), (0.9, 9, False)]
    assert curriculum.steps == teacher.services.steps == 24


def test_the_array_form_pairs_results_with_points_too():
    curriculum = attach("alp-gmm", 4)
    drawn = curriculum.assign([3, 0, 2])["a"]
    curriculum.report([2, 3], returns=[0.9, 0.1], lengths=[7, 8])
    heard = [(point[0], total) for point, total, _ in curriculum.teacher.window]
    assert heard == [(drawn[2], 0.9), (drawn[0], 0.1)]


@pytest.mark.parametrize("name", WITH_ARRAYS)
def test_the_array_form_makes_no_task_and_draws_as_sample_does(name, monkeypatch):
    curriculum = attach(name, 1000)
    with monkeypatch.context() as patch:
        for cls in tb.Task, tb.Episode:
            patch.setattr(cls, "__init__", None)
        drawn = play(curriculum, 6)
    assert drawn.min() >= 0 and drawn.max() <= 3
    assert (drawn.mean() < 1.2) == (name != "random")
    together = curriculum.assign(slice(None))["a"]
    singly = [curriculum.teacher.sample()["a"] for _ in range(1000)]
    assert ks_2samp(together, singly).pvalue > 0.001


@pytest.mark.parametrize("name", ["alp-gmm", "covar-gmm", "currot"])
def test_with_few_slots_the_array_form_learns_what_update_does(name):
    curriculum, twin = attach(name, 1), attach(name).teacher
    for _ in range(310):
        point = np.concatenate(list(curriculum.assign([0]).values()))
        twin.rng.bit_generator.state = curriculum.teacher.rng.bit_generator.state
        curriculum.report([0], [np.sin(point[0])], [1])
        twin.update(tb.Episode(task=tb.Task(point), total_reward=np.sin(point[0]), length=1))
    assert curriculum.teacher.sample() == twin.sample()


def test_a_subclass_that_changes_a_rule_is_still_obeyed():
    class Low(alp_gmm.AlpGmm):
        def sample(self):
            return self.space.task([0, 0], self.rng)

    class Corner(tb.BoxSpace):
        def sample(self, rng):
            return self.task([0], rng)

    assert not attach(Low).assign([0, 1])["a"].any()
    assert not attach("random", space=Corner({"a": (0, 1)})).assign([0, 1])["a"].any()


def test_many_slots_space_the_fits_and_bound_the_history(monkeypatch):
    monkeypatch.setattr(alp_gmm, "_BATCHED_HISTORY", 2048)
    curriculum, rng = attach("alp-gmm", 4096), np.random.default_rng(0)
    for _ in range(64):
        curriculum.assign(np.arange(128))
        curriculum.report(np.arange(128), returns := rng.random(128), np.ones(128))
    history = curriculum.teacher.history
    assert (curriculum.teacher.fits, history.count) == (8, 4096)
    assert history.returns[-128:].tolist() == returns.tolist()
    nearest = ((history.tasks[:-1] - history.tasks[-1]) ** 2).sum(axis=1).argmin()
    assert history.nearest_earlier(4095).tolist() == [nearest]


def test_adarft_does_not_run_away_on_one_round_of_easy_tasks():
    curriculum = attach("adarft", 1024, tb.PoolSpace(range(1000), difficulties=range(1000)))
    curriculum.assign(slice(None))
    curriculum.report(slice(None), np.ones(1024), np.ones(1024))
    assert 0 < curriculum.teacher.target < 40


@pytest.mark.parametrize("name", [*WITH_ARRAYS, *WITH_TASKS, Listener])
def test_a_loaded_curriculum_goes_on_with_its_episodes_in_play(name, tmp_path):
    curriculum = attach(name)
    drawn = play(curriculum, 6)
    curriculum.save(tmp_path / "saved.zip")
    loaded = tb.BatchedCurriculum.load(tmp_path / "saved.zip")
    assert type(tb.load_teacher(tmp_path / "saved.zip")) is type(curriculum.teacher)
    assert play(loaded, 6, drawn).tolist() == play(curriculum, 6, drawn).tolist()
    assert loaded.steps == curriculum.steps == 12 * 32 * 10


def test_a_teachers_own_file_is_no_curriculum(tmp_path):
    tb.make_teacher("random", BOX).save(tmp_path / "teacher.zip")
    with pytest.raises(tb.InputError, match="only a teacher"):
        tb.BatchedCurriculum.load(tmp_path / "teacher.zip")


def test_the_budget_paces_a_teacher_and_is_saved(tmp_path):
    teacher = tb.make_teacher("annealing", BOX, knowledge=tb.Knowledge(easy_start=(0, 0)))
    with pytest.raises(tb.InputError, match=r"budget.*BatchedCurriculum"):
        tb.BatchedCurriculum(teacher, 50).assign([0])
    curriculum = tb.BatchedCurriculum(teacher, 50, budget="5k")
    assert curriculum.assign(slice(None))["a"].max() < 1
    curriculum.report(slice(None), np.zeros(50), np.full(50, 100))
    curriculum.save(tmp_path / "saved.zip")
    assert tb.BatchedCurriculum.load(tmp_path / "saved.zip").assign(slice(None))["a"].max() > 2


@pytest.mark.parametrize("name", ["random", Listener])
@pytest.mark.parametrize("ids", [[], [1], np.arange(64) % 2 == 0])
def test_values_are_real_ones_of_a_steady_type(name, ids):
    scales = {"n": tb.Integer(1, 3), "rate": tb.LogUniform(10, 100), "gain": tb.Choice(1, 2.5)}
    curriculum = attach(name, space=tb.BoxSpace(scales | {"ground": tb.Choice("ice", "mud")}))
    params, count = curriculum.assign(ids), np.count_nonzero(ids)
    assert [column.dtype.kind for column in params.values()] == list("iffO")
    assert {column.shape for column in params.values()} == {(count,)}
    assert set(params["n"]) <= {1, 2, 3} and set(params["ground"]) <= {"ice", "mud"}
    assert (params["rate"] >= 10).all()
    curriculum.report(ids, np.zeros(count), np.ones(count))


@pytest.mark.parametrize(
    ("pool", "name"),
    [
        (tb.PoolSpace([0, 10, 20]), "item"),
        (tb.PoolSpace([{"size": 0}, {"size": 10}, {"size": 20}]), "size"),
        (tb.PoolSpace([[0], [10], [20]], within=tb.BoxSpace({"a": (0, 20)})), "a"),
    ],
)
def test_a_pool_gives_indices_and_items(pool, name):
    params = attach("random", space=pool).assign(slice(None))
    assert list(params) == ["index", name] and set(params["index"]) == {0, 1, 2}
    assert params[name].tolist() == (10 * params["index"]).tolist()


def test_a_pools_rows_come_as_columns():
    pool = tb.PoolSpace(["ice", "mud"], rows=[{"grip": 0.1}, {"grip": 0.6}])
    params = attach("random", space=pool).assign(torch.arange(64))
    assert (params["grip"] > 0.5).tolist() == (params["item"] == "mud").tolist()


def test_a_teachers_later_starts_come_as_a_column():
    assert (attach("reverse", patience=100).assign([0, 1])["start"] > 0).all()


def test_tensors_come_back_as_tensors():
    curriculum, ids = attach(Listener), torch.tensor([5, 1])
    drawn = curriculum.assign(ids)["a"]
    assert drawn.dtype == torch.float32 and drawn[0] == curriculum.teacher.issued[0]["a"]
    returns = torch.tensor([[0.25], [1]], dtype=torch.bfloat16, requires_grad=True)
    curriculum.report(ids, returns, torch.tensor([3, 4]), torch.tensor([True, False]))
    heard = [(each.total_reward, each.success) for each in curriculum.teacher.heard]
    assert heard == [(0.25, True), (1, False)]


def test_jax_arrays_come_back_as_jax_arrays():
    jax = pytest.importorskip("jax")
    curriculum, ids = attach(Listener), jax.numpy.array([5, 1])
    drawn = curriculum.assign(ids)["a"]
    assert isinstance(drawn, jax.Array)
    curriculum.report(ids, drawn, ids, drawn > 1)
    assert curriculum.teacher.heard[1].total_reward == pytest.approx(float(drawn[1]))
    with pytest.raises(tb.InputError, match="env_ids cannot be read"):
        jax.jit(curriculum.assign)(ids)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 4], [1, 1], [1, 1]), "from 0 to 3, not 4"),
        (([-1], [1], [1]), "from 0 to 3, not -1"),
        (([1, 1], [1, 1], [1, 1]), "has 1 twice"),
        (([0.5], [1], [1]), "whole numbers or a mask"),
        (([True], [1], [1]), "mask needs 4"),
        ((0, [1], [1]), "one dimension"),
        (([0, 3], [1, 1], [1, 1]), "environment 3 has no task"),
        (([0, 1], [1] * 4, [1, 1]), r"returns\[env_ids\]"),
        (([0, 1], [1, np.nan], [1, 1]), "environment 1 has nan"),
        (([0], ["high"], [1]), "returns must be numbers"),
        (([0], [1], [0.5]), "lengths must be whole"),
        (([0], [1], [1], [0.3]), "true or false"),
    ],
)
def test_a_bad_report_is_refused_whole(arguments, cause):
    curriculum = attach(Listener, 4)
    curriculum.assign([0, 1])
    with pytest.raises(tb.InputError, match=cause):
        curriculum.report(*arguments)
    curriculum.report([0, 1], [1, 1], [1, 1])
    assert len(curriculum.teacher.heard) == curriculum.steps == 2
    with pytest.raises(tb.InputError, match="no task to report"):
        curriculum.report([0], [1], [1])


def test_a_teacher_that_needs_the_learner_is_refused():
    with pytest.raises(tb.InputError, match=r"Accel needs .* but BatchedCurriculum has only"):
        attach("accel")


def test_a_large_batch_stops_asking_a_teacher_that_repeats_itself():
    class Stuck(Listener):
        def sample(self):
            self.issued.append(None)
            return self.space.task([0, 0], self.rng)

    teacher = Stuck(BOX)
    assert len({task["a"] for task in teacher.sample_batch(500)}) == 500
    assert len(teacher.issued) < 1600


def test_magellan_predicts_its_pool_twice_for_a_large_report(monkeypatch):
    lazy, eager = (attach("magellan", 512, pool_size=100, copy_period=4) for _ in range(2))
    for curriculum in lazy, eager:
        returns = curriculum.assign(slice(None))["a"] < 1
    for slot in range(512):
        eager.report([slot], returns[[slot]], [1])
        eager.teacher.snapshot()
    expected, calls, predict = eager.assign(slice(None))["a"], [], Competence.predict
    monkeypatch.setattr(Competence, "predict", lambda *given: calls.append(1) or predict(*given))
    lazy.report(slice(None), returns, np.ones(512))
    assert lazy.assign(slice(None))["a"].tolist() == expected.tolist()
    assert len(calls) == 2 and lazy.teacher.running_progress[-1] > 0
