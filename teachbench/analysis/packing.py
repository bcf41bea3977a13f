"""Choosing what a pack keeps of each run."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from teachbench.analysis import summaries
from teachbench.analysis.labels import grouped, signature
from teachbench.analysis.runs import StoredRun, read_runs, with_defaults
from teachbench.errors import InputError, match_name, require, writing
from teachbench.storage import packs, store
from teachbench.storage.locks import locked


class Packed(NamedTuple):
    added: int
    total: int
    policies: int
    left_out: list[str]
    """A line for each reason for which runs were left out."""


def _tables(run: StoredRun, wants_policy: bool, wants_lessons: bool) -> list[str]:
    """Name the tables that a pack can keep of this run."""
    kept = [packs.TESTS] + [packs.DIAGNOSTICS] * run.has_diagnostics
    kept += [packs.CURRICULUM, packs.TASKS] * run.has_episodes
    return kept + [packs.POLICIES] * wants_policy + [packs.LESSONS] * wants_lessons


def _lessons(run: StoredRun) -> pd.DataFrame:
    """The files of an earlier student, whole, so that the classroom keeps its digest."""
    run.snapshots()  # It refuses damaged ones.
    files = [name for name in store.LESSON_TABLES if (run.folder / name).exists()]
    return pd.DataFrame({"file": files, "bytes": [(run.folder / x).read_bytes() for x in files]})


def _last_test(run: StoredRun) -> pd.DataFrame:
    """Read the last test's floats again as text, since pandas 2 may change a last digit."""
    table = run.final_evaluation.drop(columns="mastered")
    floats, path = table.select_dtypes("float"), store.table_path(run.folder, store.EVALUATIONS)
    texts = pd.read_csv(path, dtype=object).tail(len(table))
    return table.assign(**{name: texts[name].to_numpy(float) for name in floats})


def _contents(run: StoredRun, names: Sequence[str]) -> dict[str, pd.DataFrame]:
    if run.packed:
        _ = run.final_evaluation  # It refuses a test that does not give the score.
        return {name: run.packed.table(name) for name in names}
    tables, steps = {packs.TESTS: _last_test(run)}, run.result["steps"]
    if packs.DIAGNOSTICS in names:
        by_period = summaries.diagnostics_by_period(run.diagnostics(), steps)
        tables[packs.DIAGNOSTICS] = summaries.significant(by_period)
    if packs.TASKS in names:
        episodes = run.episodes()
        # Rounding would spoil a parameter's options, and the small end of a log scale.
        scaled = [
            f"task.{name}" for name in (run.space.get("within") or run.space).get("scales", ())
        ]
        summary = summaries.curriculum(episodes, steps)
        of_scaled = [name for name in summary if name.startswith(tuple(scaled))]
        tables[packs.CURRICULUM] = summaries.rounded(summary, of_scaled)
        sample = summaries.task_sample(episodes, steps)
        tables[packs.TASKS] = summaries.rounded(sample, [*scaled, "weight"])
    if packs.POLICIES in names:
        store.read_policy(run.folder)  # It refuses a damaged one.
        tables[packs.POLICIES] = pd.DataFrame({"npz": [(run.folder / store.POLICY).read_bytes()]})
    if packs.LESSONS in names:
        tables[packs.LESSONS] = _lessons(run)
    return {name: tables[name] for name in names}


def _first_seeds(
    runs: list[StoredRun], held: list[StoredRun], names: Iterable[str]
) -> set[StoredRun]:
    """Choose one seed of these teachers on each challenge, where the pack has no policy yet."""

    def apart_from_seed(run: StoredRun) -> Any:
        return signature(run.settings | {"seed": None})

    chosen, valid = [], dict.fromkeys(x for run in runs for x in (run.teacher, run.alias) if x)
    for name in (match_name("teacher", given, valid) for given in names):
        own = [run for run in runs if name in (run.teacher, run.alias) and run.has_policy]
        require(own, f"no run of {name} has its {store.POLICY}")
        chosen += own
    served = {apart_from_seed(run) for run in held if run.has_policy}
    groups = grouped(chosen, apart_from_seed)
    return {
        min(groups[key], key=lambda run: run.settings["seed"]) for key in groups.keys() - served
    }


def _is_graduate(run: StoredRun) -> bool:
    if run.packed:
        return packs.LESSONS in run.packed.columns
    return run.teacher == "alp-gmm" and (run.folder / store.SNAPSHOTS).exists()


def _outcome(run: StoredRun) -> dict[str, Any]:
    result = run.stored(store.RESULT)
    return {key: result.get(key) for key in ("curve", "policy_digests")}


def pack_runs(
    sources: Sequence[Path],
    out: Path,
    policies: Iterable[str] = (),
    progress: Callable[[list[StoredRun]], Iterable[StoredRun]] = iter,
    lessons: bool = False,
) -> Packed:
    """Add the finished runs of these folders or packs to the pack `out`, which loses nothing.

    With `lessons`, ALP-GMM's runs keep what makes them a classroom.
    """
    found = [run for source in sources for run in read_runs(source)]
    reasons = Counter(f"{x.state}: {x.reason}".rstrip(": ") for x in found if not x.finished)
    finished = [run for run in found if run.finished]
    require(finished, "none of these runs has finished")
    graduates = {run.name for run in finished if (lessons or run.packed) and _is_graduate(run)}
    require(graduates or not lessons, "lessons come from whole runs of alp-gmm")
    with writing(out), locked(out) as lock:
        pack = packs.Pack(out)
        both = with_defaults([*map(StoredRun.from_pack, pack.runs.values()), *finished])
        held, runs = both[: len(pack.runs)], both[len(pack.runs) :]
        with_policy = _first_seeds(runs, held, policies)
        with_policy |= {run for run in runs if run.packed and run.has_policy}
        # Two releases may give one run different names.
        known = {key: run for run in held for key in (run.name, signature(run.settings))}
        entries: dict[str, packs.Entry] = {}
        for run in progress(runs):
            lock.renew()
            twin = known.get(signature(run.settings)) or known.get(run.name) or run
            try:
                require(
                    twin.settings == run.settings
                    and (twin is run or _outcome(twin) == _outcome(run)),
                    "the pack has the same run with another result, or another run of that name",
                )
                had = pack.runs[twin.name].columns if twin.name in pack.runs else {}
                kept = _tables(run, run in with_policy, run.name in graduates)
                if names := [x for x in kept if x not in had]:
                    stored = twin.stored(store.RUN), twin.stored(store.RESULT)
                    earlier = entries[twin.name].tables if twin.name in entries else {}
                    tables = {**_contents(run, names), **earlier}
                    entries[twin.name] = packs.Entry(twin.alias, *stored, tables)
                known |= dict.fromkeys((twin.name, signature(twin.settings)), twin)
            except InputError as error:
                reasons[str(error)] += 1
        if entries:
            packs.add(pack, entries)
    now = packs.Pack(out).runs.values()
    return Packed(
        added=len(now) - len(held),
        total=len(now),
        policies=sum(packs.POLICIES in run.columns for run in now),
        left_out=[f"{count:,} left out: {reason}" for reason, count in reasons.items()],
    )
