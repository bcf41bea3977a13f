"""A run is found again when a later release adds a setting, and follows what its files hold."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pytest
from benchmarks.runs import small_run

import teachbench as tb
from teachbench.benchmarks.parts import factory
from teachbench.benchmarks.sweeps.plan import Sweep, make_plan
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.lookup import find_runs
from teachbench.benchmarks.training.run import Run, describe
from teachbench.settings import File
from teachbench.storage import store

TEACHER = """
import teachbench as tb
from helper import PLACE

class Note:
    pass

class Mine(tb.Teacher):
    def sample(self):
        self.note = Note()
        return self.space.task([PLACE, 0.5], self.rng)
"""
RESTYLED = TEACHER.replace("    pass", '    "A note."').replace("[PLACE, ", "[  # x\n PLACE,")


def plan_as_before(config, root=Path("out"), **description):
    """Give the run its folder, as a release that had this configuration did."""
    (root / config.name).mkdir(parents=True)
    whole = describe(config) | {"defaults": {}, "fingerprints": {}} | description
    store.write_json(root / config.name / store.RUN, whole)
    return root / config.name


def without(config, owner, setting):
    older = {key: value for key, value in config.settings(owner).items() if key != setting}
    return replace(config, **{f"{owner}_settings": older})


def found(config):
    return find_runs(Path("out"), [config]).get(config.name)


@pytest.mark.parametrize("key", ["teacher.max_components", "student.epochs", "profile.body"])
def test_a_run_from_before_a_setting_had_its_default(key):
    def made(**changes):
        return configure("baseline", "alp-gmm", profile_version=1, **changes)

    owner, _, setting = key.partition(".")
    default = made().defaults(owner)[setting]
    config = made(settings={key: default})
    folder = plan_as_before(without(config, owner, setting))
    assert folder.name != config.name and found(config) == folder
    assert found(made(settings={key: "spider" if owner == "profile" else default + 1})) is None
    assert found(made(settings={key: default}, seed=1)) is None


def test_the_default_that_a_run_recorded_wins_over_todays():
    config = configure("toy", "riac", settings={"teacher.capacity": 77})
    older = without(config, "teacher", "capacity")
    folder = plan_as_before(older, later_defaults={"teacher.capacity": 77})
    assert (found(config), found(configure("toy", "riac"))) == (folder, None)


def test_a_finished_copy_wins_and_a_damaged_namesake_is_passed_over():
    config = configure("toy", "riac")
    plan_as_before(config)
    (plan_as_before(without(config, "teacher", "min_side")) / store.RUN).write_text("[")
    (finished := plan_as_before(without(config, "teacher", "capacity")) / store.RESULT).touch()
    assert found(config) == finished.parent


def test_a_run_that_was_planned_before_keeps_its_folder_and_verifies(command):
    folder = plan_as_before(without(configure("toy", "riac", steps=60), "teacher", "capacity"))
    assert command("sweep --profiles toy --teachers riac --steps 60 --seeds 2 --out out")[0] == 0
    assert len(store.run_folders(Path("out"))) == 2
    assert folder.name.endswith(json.loads((folder / store.RESULT).read_text())["identity"])
    assert command(f"verify {folder}")[0] == 0
    assert tb.load("out").summary()["seeds"].tolist() == [2]


def test_a_score_that_asked_for_needless_knowledge_gives_the_same_run():
    config = configure("baseline", "plr", settings={"teacher.score": "mna-or-pvl"})
    folder = plan_as_before(replace(config, knowledge="low"), knowledge_levels=["low", "high"])
    assert config.knowledge == "no" and found(config) == folder
    run = store.read_run(folder)
    assert (run["config"]["knowledge"], run["knowledge_levels"]) == ("no", config.levels())


def test_a_run_that_was_told_more_is_another():
    plan_as_before(told := configure("baseline", "alp-gmm", knowledge="high"))
    assert told.knowledge == "high" and found(configure("baseline", "alp-gmm")) is None


def mine(teacher=TEACHER, helper="PLACE = 0.25"):
    Path("helper.py").write_text(helper)
    Path("my.py").write_text(teacher)
    return configure("toy", "my.py:Mine", steps=20)


def test_comments_docstrings_and_layout_make_no_new_run():
    name = mine().name
    assert mine(RESTYLED, '"""Help."""\n\nPLACE=(.25)  # Here.').name == name
    assert mine(TEACHER.replace("0.5", "0.0")).name != name
    assert mine(helper="PLACE = 0.5").name != name


def test_a_class_keeps_its_module_in_pickles_when_a_comment_is_edited():
    before, after = (factory("teacher", mine(text).teacher) for text in (TEACHER, RESTYLED))
    assert before is not after and before.__module__ == after.__module__


def name_in_notebook(body, before=""):
    source = f"{before}\nclass Mine(tb.Teacher):\n def sample(self):\n{body}"
    exec(source, cell := {"tb": tb, "__name__": "__main__"})
    return configure("toy", cell["Mine"]).name


def test_a_notebooks_class_keeps_its_runs_when_its_docstrings_and_layout_change():
    first = name_in_notebook("  if self.rng: return 1")
    assert name_in_notebook("  'Draw.'\n  pass\n  if self.rng:\n   return 1") == first
    assert name_in_notebook("  if self.rng: return 2") != first


def test_moving_a_statement_into_a_notebooks_try_makes_a_new_run():
    handler = "\n  except ValueError: self.c()"
    outside = name_in_notebook("  self.a()\n  try: self.b()" + handler)
    assert name_in_notebook("  self.a()\n  try:\n   pass\n   self.b()" + handler) == outside
    assert name_in_notebook("  try:\n   self.a()\n   self.b()" + handler) != outside


def test_editing_the_function_in_a_notebooks_partial_makes_a_new_run():
    def name(value, k=1):
        score = f"from functools import partial\ndef score(visit, k): return {value}"
        return name_in_notebook(f"  pass\n def rank(self, by=partial(score, k={k})): pass", score)

    assert name("k") == name("(k)") and len({name("k"), name("-k"), name("k", 2)}) == 3


def test_a_run_with_hashes_of_exact_text_is_found_and_pooled():
    config = mine()
    exact = {code: text for text, code in config.fingerprints().items()}
    older = replace(config, sources={key: exact[code] for key, code in config.sources.items()})
    folder = Run(older).execute(Path("out"))
    store.write_json(folder / store.RUN, store.read_run(folder, False) | {"fingerprints": {}})
    plan = make_plan(Sweep(profiles="toy", teachers="my.py:Mine", steps=20, seeds=2, out="out"))
    (new,) = plan.unfinished().runs
    assert plan.folder(plan.runs[0]) == folder and new.seed == 1
    Run(new).execute(Path("out"))
    assert tb.load("out").summary()["seeds"].tolist() == [2]
    assert found(mine(helper="PLACE = 0.5")) is None


def test_a_file_is_known_by_its_type_whatever_the_setting_is_called(tmp_path):
    class Led(tb.Teacher):
        def __init__(self, space, seed=0, leader: Annotated[str | None, File("guide")] = None):
            super().__init__(space, seed)

        def sample(self):
            return self.space.sample(self.rng)

    def made(place):
        return configure("toy", Led, settings={"teacher.leader": place})

    first, other = (small_run("maze", "random", 8, seed=n).execute(tmp_path) for n in (0, 1))
    config = made(first)
    assert config.teacher_settings["leader"] == first.name
    assert made(first.rename(Path("moved"))).name == config.name != made(other).name


def test_a_profiles_own_pool_setting_is_hashed_and_left_as_written():
    def pooled(pool: str = ""):
        made = factory("profile", "toy")()
        return replace(made, pool=tb.read_pool(pool, made.space))

    def made(rows):
        Path("pool.csv").write_text(f"x0,x1\n{rows}")
        return configure(pooled, "random", settings={"profile.pool": "./pool.csv"})

    assert made("0,0").profile_settings["pool"] == "./pool.csv"
    assert made("0,0").name != made("0,1").name


def test_a_default_path_is_expanded_like_a_given_one(monkeypatch, tmp_path):
    def original(teachmyagent: str = "~/checkout"):
        return factory("profile", "toy")()

    monkeypatch.setenv("HOME", str(tmp_path))
    settings = configure(original, "random").profile_settings
    assert settings["teachmyagent"] == str(tmp_path / "checkout")
