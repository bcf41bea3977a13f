"""A run rebuilt from its checkpoint file, again and again, ends as an unbroken one does."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.support import EXTENDED, PLUGINS, TINY_PPO, outcome, prefixed, rows
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from teachbench.benchmarks.profiles.base import Profile
from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.state import export, restore
from teachbench.storage import checkpoint, store

SMALL = {
    **SUITES["stumps"].tiers["smoke"].settings,
    "ppo": TINY_PPO,
    "grpo": {"n_envs": 16},
    "sac": {"n_envs": 4, "hidden": (8,), "learning_starts": 50, "batch_size": 8, "train_freq": 8},
    "sb3-ppo": {"n_envs": 4, "n_steps": 16, "batch_size": 64, "hidden": (8,), "n_epochs": 1},
    "alp-gmm": {"fit_period": 8, "max_components": 2},
}
SMALL["sb3-sac"] = SMALL["sac"] = SMALL["sac"] | {"gradient_steps": 1}


@pytest.fixture(autouse=True)
def short_episodes(monkeypatch):
    """So that a small budget holds many."""
    make_batch = Profile.make_batch

    def shortened(profile, size, engine):
        limit = {"max_steps": 80} if engine else {}
        return make_batch(replace(profile, options=profile.options | limit), size, engine)

    monkeypatch.setattr(Profile, "make_batch", shortened)


def finish(config, folder, breaks=()):
    """At each of `breaks`, a share of the budget: save, run on in vain, and resume a new Run."""
    folder.mkdir()
    saving.seed_global_generators(0)
    run, path = Run(config), folder / store.CHECKPOINT
    run.writer = store.RunWriter(folder)
    for share in breaks:
        run.train(share)
        assert run.curriculum.progress < 1
        sizes = run.writer.commit()
        checkpoint.write(path, saving.capture(run, run.teacher))
        run.train(should_stop=lambda: True)
        run, saved = Run(config), checkpoint.read(path)
        assert "attached" not in json.dumps(saved, default=lambda array: None)
        assert ("pickle" in saved) == (":" in config.teacher)
        saving.reinstate(run, run.teacher, saved)
        run.writer = store.RunWriter(folder, sizes)
    run.train()
    run.writer.finish(run.conclude(), run.student.get_policy())
    return outcome(folder)


@pytest.mark.parametrize(
    ("profile", "engine", "teacher", "student"),
    [
        ("forgetting", "lanes", "alp-gmm", "ppo"),
        ("forgetting", "lanes", "alp-gmm", "sac"),
        ("rugged", "box2d", "accel", "ppo"),
        ("baseline", "lanes", "paired", "sac"),
        ("baseline", "box2d", f"{PLUGINS}:Bandit", "sac"),
        ("forgetting", "lanes", "plr", "sb3-ppo"),
        ("forgetting", "lanes", "random", "sb3-sac"),
        ("maze", None, "accel", "ppo"),
        ("maze", None, "paired", "ppo"),
        ("maze", None, "alp-gmm", "ppo"),
        ("maze", None, "nurl", "ppo"),
        ("maze", None, "adaptive-starts", "ppo"),
        ("maze", None, "snapshot", "ppo"),
        ("baseline", "lanes", "failure-replay", "ppo"),
        ("baseline", "box2d", "assistance", "ppo"),
        ("maze", None, "procurl", "ppo"),
        ("maze", None, "ncc", "ppo"),
        ("maze", None, "traced", "ppo"),
        ("maze", None, "learning-progress", "ppo"),
        ("maze", None, "eva", "ppo"),
        ("maze", None, "webrl", "ppo"),
        ("maze", None, "reinforce-ada", "ppo"),
        ("maze", None, "annealing", "ppo"),
        ("maze", None, "sensitivity", "ppo"),
        ("maze", None, "ascent", "ppo"),
        ("maze", None, "degen", "ppo"),
        ("maze", None, "ibc", "ppo"),
        ("maze-60", None, "accel", "ppo"),
        ("maze-60", None, f"{PLUGINS}:Bandit", "ppo"),
        ("parkour-walker", "lanes", "alp-gmm", "ppo"),
        ("prompts-out-of-reach", None, "ascent", "grpo"),
        ("prompts-out-of-reach", None, "staged", "grpo"),
        ("prompts-subjects", None, "reinforce-ada", "grpo"),
    ],
    ids=lambda value: str(value).rpartition(":")[2],
)
def test_a_resumed_run_is_identical(profile, engine, teacher, student, tmp_path):
    settings = {"profile.max_steps": 30} if profile == "maze" else {}
    settings |= {"profile.walls": 0, "profile.box": ":" in teacher} if profile == "maze-60" else {}
    config = configure(profile, teacher, student, engine=engine, settings=settings, defaults=SMALL)
    config = replace(
        config,
        steps=6000 if profile == "maze-60" or (engine and teacher in ("paired", "accel")) else 2500,
        evaluations=2,
        smoke=True,
    )
    whole = finish(config, tmp_path / "whole")
    assert len(rows(tmp_path / "whole")) > 10
    assert finish(config, tmp_path / "broken", breaks=(0.2, 0.55)) == whole


@pytest.mark.parametrize(
    ("teacher", "settings"),
    [(f"{PLUGINS}:Bandit", {}), (f"{EXTENDED}:Extended", {"fit_period": 400, "max_components": 2})],
    ids=["Bandit-settings0", "Extended-settings1"],
)
def test_a_users_teacher_is_saved_with_no_code_of_its_own(teacher, settings, tmp_path):
    settings = prefixed("teacher", settings) | {"student.n_envs": 2, "profile.cubes_per_dim": 2}
    config = configure("toy", teacher, steps=2000, settings=settings)
    assert finish(config, tmp_path / "broken", (0.2, 0.7)) == finish(config, tmp_path / "whole")


def test_a_run_of_built_in_parts_ignores_a_pickle_in_its_checkpoint():
    run = Run(configure("toy", "random", steps=10))
    bomb = np.frombuffer(b"cos\nabort\n(tR.", np.uint8)
    run.curriculum.trained_steps = 7
    saved, fresh = saving.capture(run, run.teacher), Run(run.config)
    saving.reinstate(fresh, fresh.teacher, saved | {"pickle": bomb})
    assert fresh.curriculum.trained_steps == 7


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(leaves, inner),
    max_leaves=10,
)


@pytest.fixture(scope="module")
def through_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("state") / store.CHECKPOINT

    def carry(value):
        checkpoint.write(path, {"value": export(value)})
        assert zipfile.ZipFile(path).namelist() == ["arrays.bin", "state.json"]
        return restore(checkpoint.read(path)["value"])

    return carry


@given(values)
def test_containers_survive_the_file(through_file, value):
    assert repr(through_file(value)) == repr(value)


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | st.just(np.dtype([("a", "f4", (2,)), ("b", "i8")])),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    ),
    st.booleans(),
)
def test_arrays_survive_the_file_with_their_layout(through_file, array, transposed):
    array = array.T if transposed else array
    back = through_file(array)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.writeable
    assert back.flags.fnc == array.flags.fnc
