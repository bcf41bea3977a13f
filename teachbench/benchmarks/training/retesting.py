"""Finished policies on another test set, or on the validation tasks.

Tests change nothing in training. So each result is stored as the run that has the other test set
and one evaluation, though without its episodes.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.parts import added_switches, factory, settable
from teachbench.benchmarks.training.evaluation import Diverged, Evaluator, script_scores
from teachbench.benchmarks.training.files import present_sources
from teachbench.benchmarks.training.run import seeds_of
from teachbench.benchmarks.training.stored import (
    EVALUATED_FROM,
    check_code,
    finished_student,
    read_config,
    restored,
)
from teachbench.benchmarks.training.versions import versions
from teachbench.errors import InputError, located, require
from teachbench.migrations.runs import with_fingerprints
from teachbench.storage import store
from teachbench.storage.damage import reading
from teachbench.storage.locks import locked


def _with_test_set(config: RunConfig, test_set: Path | None) -> RunConfig:
    """The teacher's code is neither needed nor loaded."""
    name, part = config.profile, factory("profile", config.profile)
    settings = dict(config.profile_settings)
    if test_set is None:
        require(not settings.get("test_set"), "it has a test set of its own")
        settings["validation"] = True
    else:
        require("test_set" in settable("profile", name), f"{name} cannot be given a test set")
        settings["test_set"] = str(test_set)
        if "validation" in added_switches("profile", part):
            settings.pop("validation", None)
        elif "validation" in settings:
            settings["validation"] = False
    config = restored(replace(config, profile_settings=settings, evaluations=1), ["profile"])
    # Tests are unaided, so the aids' files need no longer be there.
    unaided = replace(
        config, student_settings=config.student_settings | dict.fromkeys(config.aids())
    )
    now = present_sources(unaided, ("profile", "student"))
    stored = with_fingerprints(config.sources, config.fingerprints(("profile", "student")))
    for source in now.keys() & stored.keys() - {"test_set"}:
        is_same = now[source] == stored[source]
        require(is_same, f"its {source.replace('_', ' ')} has changed since it was made")
    tested = {"test_set": now["test_set"]} if test_set else {}
    return replace(config, sources=config.sources | tested)


def _as_written(config: RunConfig, original: dict[str, Any]) -> RunConfig:
    """Put the new test into the run's own unmigrated form, so that any release names it alike."""
    changed = {
        key: value
        for key, value in config.profile_settings.items()
        if key in original["profile_settings"] or (key in ("validation", "test_set") and value)
    }
    tested = {key: digest for key, digest in config.sources.items() if key == "test_set"}
    sources = original["sources"] | tested
    return replace(RunConfig(**original), profile_settings=changed, evaluations=1, sources=sources)


def _is_done(target: Path, digest: str) -> bool:
    """Return whether `target` has this policy's scores. Refuse it if it holds other work."""
    if (target / store.RESULT).is_file():
        is_same = store.read_object(target / store.RESULT).get("policy_digests") == [digest]
        require(is_same, f"{target} holds another policy with the same settings")
        return True
    require(
        not (target / store.LOG).exists(),
        f"{target} holds an unfinished run with the same settings: give another --out",
    )
    return False


def retest(folder: Path, test_set: Path | None, root: Path, trust: bool) -> Path:
    """Play one run's policy, unless that is done already. Returns its new folder under `root`.

    With no test set, it plays the profile's validation tasks.
    """
    config = read_config(folder)
    check_code(config, ("profile", "student"), trust, "evaluating")
    config = _with_test_set(config, test_set)
    description = store.read_run(folder, migrate=False)
    written = _as_written(config, description["config"])
    profile, target = config.make_profile(), root / written.name
    batch = profile.make_batch(1, config.engine)
    student = finished_student(folder, config, batch)
    digest = store.policy_digest(policy := student.get_policy())
    if _is_done(target, digest):
        return target
    old = store.read_object(folder / store.RESULT)
    with reading(folder / store.RESULT):
        counts = {key: int(old[key]) for key in ("steps", "trained_steps")}

    evaluator = Evaluator(profile, student, seeds_of(config)["evaluation"], config.smoke)
    with located(test_set or config.profile):
        for task in evaluator.tasks:
            batch.read_task(task, np.random.default_rng(0))
    engines = dict.fromkeys([config.engine, profile.scoring_engine(config.engine)])
    try:
        tests = [evaluator.test(engine, batch) for engine in engines]
    except Diverged as error:
        raise InputError(str(error)) from None
    final = counts | evaluator.summary(tests[-1])
    result: dict[str, Any] = {
        **final,
        **{key: old[key] for key in ("measures", "traits", "cpu_seconds") if key in old},
        "training_engine_score": evaluator.summary(tests[0])["score"],
        "scripts": {} if config.smoke else script_scores(profile),
        "curve": [final],
        "policy_digests": [digest],
        "identity": written.identity,
    }

    news = {"config": written.stored(), "versions": versions(), EVALUATED_FROM: folder.name}
    with locked(target) as lock:
        if _is_done(target, digest):  # By another command, while this one played.
            return target
        store.write_json(target / store.RUN, description | news)
        if label := store.read_label(folder):
            store.write_label(target, label)
        writer = store.RunWriter(target, guard=lock.renew)
        for row in (row for marks in tests for row in evaluator.rows(marks, counts["steps"])):
            writer.add_row(store.EVALUATIONS, row)
        writer.finish(result, policy)
    return target
