"""`evaluate` gives what training with that test set would have given."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from benchmarks.support import TINY_PPO, outcome, prefixed

import teachbench as tb
from teachbench.benchmarks.training import retesting
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import store
from teachbench.storage.locks import is_locked

MAZE = {"profile.side": 5, "profile.walls": 4, "profile.max_steps": 20, "student.memory": 8}
TINY = prefixed("student", TINY_PPO)
OWN = """
import teachbench as tb

class Mine(tb.Teacher):
    def sample(self):
        return self.space.sample(self.rng)
"""


@pytest.fixture(autouse=True)
def test_sets():
    Path("tasks.csv").write_text("height;spacing\n0,5;3\n2,5;1\n")
    Path("mazes").mkdir()
    Path("mazes/near.txt").write_text("#####\n#>.G#\n#####\n")


def trained(root, profile, teacher="random", evaluations=2, seed=3, **settings):
    settings = TINY | (MAZE if profile == "maze" else {}) | prefixed("profile", settings)
    sizes = {"steps": 400, "evaluations": evaluations, "smoke": True}
    config = configure(profile, teacher, seed=seed, settings=settings, **sizes)
    return Run(config).execute(Path(root))


def assert_is_the_same_run(made, direct):
    (tables, *rest), (direct_tables, *direct_rest) = outcome(made), outcome(direct)
    assert rest == direct_rest and tables == {store.EVALUATIONS: direct_tables[store.EVALUATIONS]}


@pytest.mark.parametrize(("profile", "file"), [("baseline", "tasks.csv"), ("maze", "mazes")])
def test_it_equals_a_run_that_had_the_test_set_all_along(profile, file):
    source = trained("runs", profile, validation=True)
    before = outcome(source)
    store.write_label(source, "Ours")
    results = tb.evaluate("runs", file, out="new")
    direct = trained("direct", profile, evaluations=1, test_set=file)
    assert_is_the_same_run("new" / Path(direct.name), direct)
    assert list(results.scores["label"]) == ["Ours"] and outcome(source) == before


@pytest.mark.parametrize("profile", ["forgetting", "maze", "maze-60", "obstacle-course"])
def test_it_equals_a_run_that_was_on_validation_tasks_all_along(profile, command):
    trained("runs", profile)
    assert command("evaluate runs --validation --out new")[0] == 0
    direct = trained("direct", profile, evaluations=1, validation=True)
    assert_is_the_same_run("new" / Path(direct.name), direct)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({}, "either test_set or validation"),
        ({"test_set": "mazes", "validation": True}, "either test_set or validation"),
        ({"validation": True}, "has a test set of its own"),
    ],
)
def test_it_plays_one_set_of_tasks(given, reason):
    trained("runs", "maze", test_set="mazes")
    with pytest.raises(tb.InputError, match=reason):
        tb.evaluate("runs", out="new", **given)


def test_what_cannot_be_played_is_named_and_the_rest_goes_on(command):
    Path("own.py").write_text(OWN)
    good = trained("runs", "maze", "own.py:Mine")
    Path("own.py").unlink()
    (trained("runs", "maze") / store.POLICY).write_text("lost")
    (trained("runs", "maze", seed=4) / store.RESULT).unlink()
    Run(configure("toy", "random", steps=50)).execute(Path("runs"))
    status, said, errors = command("evaluate runs --test-set mazes --out new")
    assert status == 1 and "1 run evaluated" in said
    for reason in ("policy.npz is missing or damaged", "is waiting", "toy cannot be given a test"):
        assert reason in errors
    (made,) = store.run_folders(Path("new"))
    stamp = (made / store.RESULT).stat().st_mtime_ns
    assert command(f"evaluate {good} --test-set mazes --out new")[0] == 0
    assert (made / store.RESULT).stat().st_mtime_ns == stamp
    assert good.name in command(f"verify {made}")[2]
    assert command("report new")[0] == 0

    shutil.copy(trained("other", "maze", seed=5) / store.POLICY, good)
    for words, reason in {
        "--test-set mazes --out new": "holds another policy",
        "--test-set nowhere --out none": "there is no test set",
        "--test-set tasks.csv --out none": "tasks.csv",
        f"--test-set mazes --out {good}": "a folder of their own",
    }.items():
        status, _, errors = command(f"evaluate {good} {words}")
        assert status == 2 and reason in errors and not Path("none").exists()


def test_of_two_commands_at_once_one_writes_under_a_lock(monkeypatch):
    source, barrier, writes = trained("runs", "maze"), Barrier(2, timeout=120), []
    alone = retesting.retest(source, Path("mazes"), Path("alone"), trust=False)
    versions, writer = retesting.versions(), store.RunWriter

    def once_both_have_played():
        barrier.wait()
        return versions

    def noted(folder, **options):
        writes.append(is_locked(folder))
        return writer(folder, **options)

    monkeypatch.setattr(retesting, "versions", once_both_have_played)
    monkeypatch.setattr(store, "RunWriter", noted)
    with ThreadPoolExecutor(2) as pool:
        both = [
            pool.submit(retesting.retest, source, Path("mazes"), Path("new"), False) for _ in "ab"
        ]
    assert [outcome(each.result()) for each in both] == [outcome(alone)] * 2
    assert writes == [True]


def test_an_unfinished_run_of_the_same_name_is_not_overwritten():
    trained("runs", "maze")
    unfinished = trained("new", "maze", evaluations=1, test_set="mazes")
    (unfinished / store.RESULT).rename(unfinished / store.LOG)
    with pytest.raises(tb.InputError, match="holds an unfinished run"):
        tb.evaluate("runs", "mazes", out="new")
    assert (unfinished / store.EPISODES).exists()


def test_a_folder_chooses_no_code_to_run():
    path = trained("runs", "maze") / store.RUN
    path.write_text(path.read_text().replace('"student": "ppo"', '"student": "own.py:Mine"'))
    with pytest.raises(tb.InputError, match="allow it with --trust"):
        tb.evaluate("runs", "mazes", out="new")
