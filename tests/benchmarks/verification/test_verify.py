"""`teachbench verify` passes a run as it was stored, and names whatever was changed."""

import hashlib
import io
import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from benchmarks.support import PLUGINS, TINY_PPO, prefixed, result, rows
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import teachbench as tb
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.training.versions import ARITHMETIC
from teachbench.storage import checkpoint, store

RUN = Path("run")
FORMAT_1 = Path(__file__).parents[2] / "releases" / "format_1"
TINY_MAZE = {
    "profile.side": 5,
    "profile.walls": 4,
    "profile.max_steps": 20,
    "student.memory": 8,
    "student.n_envs": 8,
    "student.rollout_length": 16,
    "student.batch_size": 64,
}
THIN = """
from dataclasses import replace
from teachbench.benchmarks.profiles.toy import toy

def thin():
    return replace(toy(2), stored_steps=100, snapshot_bytes=5000)
"""
OWN = """
import math, os
import threadpoolctl
import teachbench as tb

class Mine(tb.Teacher):
    def __init__(self, space, seed=0, *, limit: float = math.inf, shape: tuple[int, ...] = (1,)):
        super().__init__(space, seed)
        assert isinstance(shape, tuple)
        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        print("threads:", pools, os.environ["OMP_NUM_THREADS"])

    def sample(self):
        return self.space.sample(self.rng)

open("ran", "w").close()
"""


def toy(teacher="random", steps=600, evaluations=3, **settings):
    settings = {"profile.cubes_per_dim": 2} | {f"teacher.{k}": v for k, v in settings.items()}
    return configure("toy", teacher, steps=steps, evaluations=evaluations, settings=settings)


def made(config, root="out"):
    return Run(config).execute(Path(root))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return made(
        toy("alp-gmm", fit_period=200, max_components=2), tmp_path_factory.mktemp("original")
    )


@pytest.fixture
def whole(original):
    return shutil.copytree(original, RUN)


@pytest.fixture
def published(whole):
    for name in (store.EPISODES, store.SNAPSHOTS, store.POLICY):
        (whole / name).unlink()
    edit_lines(store.EVALUATIONS, lambda lines: [lines[0], *lines[-4:]])
    return whole


def edit_lines(name, change, folder=RUN):
    path = folder / name
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


def edit_cell(name, row, column, text, folder=RUN):
    """Returns what the cell held."""
    table = [line.split(",") for line in (folder / name).read_text().splitlines()]
    old, table[row][table[0].index(column)] = table[row][table[0].index(column)], text
    (folder / name).write_text("".join(",".join(cells) + "\n" for cells in table))
    return old


def edit_json(name, keys, value, folder=RUN):
    """`...` deletes."""
    inner = data = json.loads((folder / name).read_text())
    for key in keys[:-1]:
        inner = inner[key]
    if value is ...:
        del inner[keys[-1]]
    else:
        inner[keys[-1]] = value
    store.write_json(folder / name, data, durable=False)


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}


def test_a_fresh_run_passes_and_is_left_as_it_was(whole, command):
    before = contents(whole)
    status, output, errors = command("verify run")
    assert (status, errors) == (0, "")
    for fact in ("all 600 steps", "600 rows of episodes.csv", "at 3 tests", store.POLICY):
        assert fact in output
    assert "not " not in output
    assert contents(whole) == before


def test_a_published_run_passes_and_says_what_it_lacks(published, command):
    status, output, _ = command("verify run")
    assert status == 0 and "4 rows of evaluations.csv" in output
    assert "not compared: episodes.csv, policy.npz, snapshots.jsonl" in output


def test_line_ends_and_the_time_taken_do_not_count(whole, command):
    edit_json(store.RESULT, ["cpu_seconds"], 1e6)
    for path in whole.iterdir():
        if path.name != store.POLICY:
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert command("verify run")[0] == command("verify run --steps 300")[0] == 0


@pytest.mark.parametrize("form", ["whole", "published"])
@pytest.mark.parametrize(
    ("name", "keys", "value", "named"),
    [
        (store.RESULT, ["score"], 99.0, "result.json, score: stored 99.0, repeated"),
        (store.RESULT, ["score"], ..., "score: stored nothing"),
        (store.RESULT, ["mean_return"], float("nan"), "mean_return: stored NaN"),
        (store.RESULT, ["training_engine_score"], 99, "training_engine_score"),
        (store.RESULT, ["measures", "cvar"], 1, "measures.cvar: stored 1, repeated nothing"),
        (store.RESULT, ["curve", 1, "mean_return"], 0.123, "test 2 (step 400), mean_return"),
        (store.RESULT, ["curve", 1], ..., "tests in curve: stored 2, configured 3"),
        (store.RESULT, ["policy_digests", 0], "0" * 16, "test 1 (step 200), the policy's digest"),
        (store.RESULT, ["policy_digests", 2], "0" * 16, "test 3 (step 600), the policy's digest"),
        (store.RESULT, ["policy_digests"], ..., "tests in policy_digests: stored nothing"),
        (store.RUN, ["config", "seed"], 1, "run.json's configuration"),
        (store.RUN, ["config", "smoke"], True, "run.json's configuration"),  # It moves nothing.
        (store.RUN, ["config", "teacher_settings", "fit_period"], -1, "run.json's configuration"),
        (store.RUN, ["success_threshold"], 0.5, "run.json, success_threshold: stored 0.5"),
    ],
)
def test_a_changed_value_is_named(form, name, keys, value, named, command, request):
    request.getfixturevalue(form)
    edit_json(name, keys, value)
    status, output, _ = command("verify run")
    assert status == 1 and named in output


def test_only_the_first_of_several_differences_is_named(whole, command):
    edit_cell(store.EPISODES, 500, "return", "7")
    edit_json(store.RESULT, ["curve", 1, "score"], 1)
    old = edit_cell(store.EPISODES, 399, "task.x1", "0.5")
    status, output, _ = command("verify run")
    place = "episodes.csv, row 399 (step 399), column task.x1"
    assert status == 1 and f'differs: {place}: stored "0.5", repeated "{old}"\n' in output


@pytest.mark.parametrize(
    ("form", "table"),
    [
        ("whole", store.EPISODES),
        ("whole", store.EVALUATIONS),
        ("whole", store.SNAPSHOTS),
        ("published", store.EVALUATIONS),
    ],
)
@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines[:-1],
        lambda lines: lines[:1] + lines[2:],
        lambda lines: lines + lines[-1:],
        lambda lines: [*lines[:-1], lines[-1].replace("0", "1")],
        lambda lines: [],
    ],
    ids=["last gone", "first gone", "added", "changed", "emptied"],
)
def test_changed_rows_fail(form, table, change, command, request):
    request.getfixturevalue(form)
    edit_lines(table, change)
    status, output, _ = command("verify run")
    assert status == 1 and f"differs: {table}, row" in output


def test_a_whole_folder_may_not_lack_its_earlier_tests(whole, command):
    edit_lines(store.EVALUATIONS, lambda lines: [lines[0], *lines[-4:]])
    assert command("verify run")[0] == 1


def test_a_changed_weight_is_named(whole, command):
    with np.load(whole / store.POLICY) as policy:
        values = policy["values"]
    values.flat[-1] = np.nextafter(values.flat[-1], 9)
    np.savez(whole / store.POLICY, values=values)
    status, output, _ = command("verify run")
    assert status == 1 and f"array values, {[size - 1 for size in values.shape]}" in output
    status, output, _ = command("verify run --steps 10")
    assert status == 1 and "but policy.npz gives" in output


def test_the_start_alone_says_what_it_covered(whole, command):
    edit_cell(store.EPISODES, 500, "return", "7")
    status, output, _ = command("verify run --steps 100")  # The toy's rollouts have 250 steps.
    assert status == 0
    for fact in ("first 250 of 600 steps", "250 rows of episodes.csv", "at 1 test", "2 of 3 tests"):
        assert fact in output
    assert command("verify run --steps 500")[0] == command("verify run --steps 2M")[0] == 1


def test_the_start_of_a_run_without_episodes_reaches_a_test(command):
    folder = made(toy(steps=1200))
    (folder / store.EPISODES).unlink()
    status, output, _ = command(f"verify {folder} --steps 1")
    assert status == 0 and "first 500 of 1,200 steps" in output


@pytest.mark.parametrize("form", ["whole", "published"])
def test_the_start_alone_catches_a_result_that_its_last_test_contradicts(form, command, request):
    request.getfixturevalue(form)
    edit_json(store.RESULT, ["score"], 99)
    status, output, _ = command("verify run --steps 1")
    assert status == 1 and "score: stored 99, but its curve ends with" in output
    edit_json(store.RESULT, ["curve", -1, "score"], 99)
    status, output, _ = command("verify run --steps 1")
    assert status == 1 and "test 3, score: stored 99, but evaluations.csv gives" in output


def test_a_difference_comes_with_the_facts_that_differ(whole, command):
    edit_json(store.RUN, ["versions", "processor"], "Z80\x1b[2J")
    assert command("verify run")[0] == 0
    edit_json(store.RESULT, ["score"], 99)
    output = command("verify run")[1]
    assert "processor: Z80 [2J then" in output and "docs/verify.md" in output
    assert "numpy" not in output


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (partial(edit_json, store.RUN, ["arithmetic"], ARITHMETIC + 1), "", "release that made it"),
        (partial(edit_json, store.RUN, ["config", "teacher"], 5), "", "run.json is damaged"),
        (partial(edit_json, store.RUN, ["config", "sources"], 5), "", "run.json is damaged"),
        (
            partial(edit_json, store.RUN, ["config", "teacher"], "inline:X"),
            "--trust",
            "notebook",
        ),
        (partial(edit_lines, store.RESULT, lambda lines: lines[:3]), "", "result.json is damaged"),
        (partial((RUN / store.POLICY).write_text, "no zip"), "", "policy.npz is damaged"),
        ((RUN / store.RESULT).unlink, "", "this run is waiting"),
        ((RUN / store.RUN).unlink, "", "there is no run"),
        (lambda: None, "--steps 0", "at least 1"),
        (lambda: None, "--steps some", "whole number"),
    ],
)
def test_what_cannot_be_verified_says_why(change, flags, cause, whole, command):
    change()
    status, output, errors = command(f"verify run {flags}")
    assert (status, output) == (2, "") and cause in errors


def test_runs_begun_under_release_1_are_too_early(command):
    shutil.copytree(FORMAT_1 / "interrupted", "out")
    flags = "--steps 600 --seeds 1 --evaluations 3 --set profile.cubes_per_dim=2"
    assert command(f"sweep toy --teachers riac {flags} --out out")[0] == 0
    (resumed,) = store.run_folders(Path("out"))
    assert [bool(digest) for digest in result(resumed)["policy_digests"]] == [False, True, True]
    for folder in (resumed, FORMAT_1 / "results" / resumed.name):
        status, _, errors = command(f"verify {folder}")
        assert status == 2 and "made before runs could be verified" in errors


def test_a_resumed_run_passes(command):
    run = Run(toy())
    run.write_to(folder := Path("out", run.config.name))
    run.train(0.3)
    header = {"run": folder.name, "cpu_seconds": 0, "tables": run.writer.commit()}
    checkpoint.write(folder / store.CHECKPOINT, header | saving.capture(run, run.teacher))
    run.train(0.8)
    flags = "--steps 600 --evaluations 3 --set profile.cubes_per_dim=2"
    assert command(f"run --profile toy --teacher random {flags} --out out")[0] == 0
    assert "resumed at step 250" in (folder / store.LOG).read_text()
    assert len(set(result(folder)["policy_digests"])) > 1
    assert command(f"verify {folder}")[0] == 0


def test_a_teacher_that_draws_on_global_generators_passes(command):
    tb.run("toy", f"{PLUGINS}:Bandit", steps=200, evaluations=2, out="out")
    (folder,) = store.run_folders(Path("out"))
    assert command(f"verify {folder} --trust")[0] == 0


def test_the_users_code_needs_trust_and_must_be_unchanged(command, monkeypatch):
    Path("mine.py").write_text(OWN)
    folder = made(toy("mine.py:Mine", steps=30, shape="2,3"))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with threadpool_limits(2):
        status, output, errors = command(f"verify {folder} --trust")
    assert status == 0 and "threads" not in output and errors == "threads: {1} 1\n"

    Path("ran").unlink()
    Path("mine.py").write_text(OWN.replace("shape", "form"))
    status, _, errors = command(f"verify {folder}")
    assert status == 2 and "--trust" in errors and not Path("ran").exists()
    status, _, errors = command(f"verify {folder} --trust")
    assert status == 2 and "its teacher 'mine.py:Mine' has changed" in errors


def test_a_run_from_before_a_setting_passes(command):
    config = toy("riac", steps=30, split_attempts=3)
    older = {key: value for key, value in config.teacher_settings.items() if key != "min_side"}
    assert command(f"verify {made(replace(config, teacher_settings=older))}")[0] == 0


def test_a_thinned_run_passes(command):
    Path("thin.py").write_text(THIN)
    settings = {"teacher.fit_period": 50, "teacher.max_components": 2}
    folder = made(configure("thin.py:thin", "alp-gmm", steps=400, settings=settings))
    assert 0 < len((folder / store.SNAPSHOTS).read_text().splitlines()) < 6
    assert 0 < len(rows(folder)) < 200
    assert command(f"verify {folder} --trust")[0] == 0
    edit_json(store.RUN, ["thinning", "episodes_one_in"], 1, folder)
    assert "thinning.episodes_one_in: stored 1" in command(f"verify {folder} --trust")[1]


def test_a_pool_must_be_there_and_unchanged(command):
    Path("pool.csv").write_text("x0,x1\n0.1,0.1\n0.6,0.2\n")
    folder = made(configure("toy", "random", steps=30, settings={"profile.pool": "pool.csv"}))
    assert command(f"verify {folder}")[0] == 0
    Path("pool.csv").write_text("x0,x1\n0.1,0.1\n0.6,0.3\n")
    status, _, errors = command(f"verify {folder}")
    assert status == 2 and "its pool has changed" in errors
    Path("pool.csv").unlink()
    status, _, errors = command(f"verify {folder}")
    assert status == 2 and "cannot be repeated here" in errors and "pool.csv" in errors


def test_a_lost_classroom_that_the_sweep_built_is_trained_again(command):
    line = "sweep meta --teachers again --tier smoke --steps 1000 --set profile.cubes_per_dim=4"
    assert command(f"{line} --workers 1 --out out")[0] == command("pack out --out pack")[0] == 0
    (run,) = Path("out").glob("*_again_*")
    shutil.rmtree("out")
    status, _, errors = command(f"verify pack/{run.name}")
    assert status == 0 and "first its classroom of 3 students" in errors


def test_a_classroom_is_found_beside_its_moved_run(command):
    made(toy("alp-gmm", steps=300, fit_period=100, max_components=2), "out/class")
    folder = made(toy("again", steps=300, classroom="out/class", prior="own"))
    assert command(f"verify {folder}")[0] == 0
    Path("out").rename("moved")
    assert command(f"verify moved/{folder.name}")[0] == 0


def test_mazes_with_a_test_set_a_rival_and_a_guide(command):
    Path("tests").mkdir()
    Path("tests/one.txt").write_text("#####\n#>.G#\n#####\n")

    def maze(teacher, **settings):
        settings |= TINY_MAZE | {"profile.test_set": "tests"}
        config = configure("maze", teacher, steps=900, evaluations=2, smoke=True, settings=settings)
        return made(config)

    guide = maze("paired")
    guided = maze("jump-start", **{"teacher.guide": str(guide)})
    for folder in (guide, guided):
        assert len(set(result(folder)["policy_digests"])) == 2
        assert command(f"verify {folder}")[0] == command(f"verify {folder} --steps 1")[0] == 0
    Path("tests/one.txt").write_text("#####\n#G.<#\n#####\n")
    status, _, errors = command(f"verify {guide}")
    assert status == 2 and "its test set has changed" in errors


def test_a_walker_whose_last_test_is_played_on_both_engines(command):
    settings = prefixed("student", TINY_PPO) | {"profile.validation": True}
    options = {"steps": 1200, "evaluations": 2, "smoke": True, "settings": settings}
    made(configure("mostly-unfeasible", "random", **options)).rename(RUN)
    assert command("verify run")[0] == command("verify run --steps 1")[0] == 0
    edit_json(store.RESULT, ["training_engine_score"], 99)
    assert "but evaluations.csv gives" in command("verify run --steps 1")[1]


def test_progress_is_shown_on_a_terminal(whole, command, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def at_once(**options):
        return tqdm(**options | {"delay": 0, "mininterval": 0})

    monkeypatch.setattr("teachbench.cli.verify.tqdm", at_once)
    assert command("verify run")[2] == ""
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal := Terminal())
        command("verify run")
    assert "repeating  42%" in terminal.getvalue()


def test_a_digest_depends_on_the_numbers_and_not_on_how_they_lie_in_memory():
    weights, bias = np.arange(6, dtype="<f4").reshape(2, 3), np.ones(2)
    digest = store.policy_digest({"w": weights, "b": bias})
    assert digest == store.policy_digest({"b": bias, "w": np.asfortranarray(weights.astype(">f4"))})
    for other in (weights.reshape(3, 2), weights.view("<i4"), weights + 1):
        assert digest != store.policy_digest({"w": other, "b": bias})
    # The format that docs/results-format.md gives.
    text = b'["w", "<f4", [1]]' + b"\x00\x00\x80\x3f"
    assert store.policy_digest({"w": np.ones(1, "f4")}) == hashlib.sha256(text).hexdigest()[:16]
