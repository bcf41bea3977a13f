"""Running a search. `study.json` holds the points, and the runs hold their values.

Proposals depend on those alone. So a killed search resumes exactly, and two searches that share a
folder propose the same points and share their runs.
"""

import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import TqdmWarning

from teachbench.benchmarks.config import without_places
from teachbench.benchmarks.sweeps.local import Watcher, carry_out, check_folder
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.stages import folders_of, with_classrooms
from teachbench.benchmarks.tuning.search import Point, Search
from teachbench.benchmarks.tuning.spelling import assignments
from teachbench.errors import require
from teachbench.storage import store
from teachbench.storage.damage import reading
from teachbench.storage.locks import locked

STUDY = "study.json"
_TERM_NAMES = {"sources": "code or files", "seed": "seeds", "count_scouting": "kind of steps"}
_MIGRATED = ("profile_settings", "teacher_settings", "student_settings", "sources", "knowledge")

Measure = Callable[[Sequence[Path]], float]
"""A function that computes a trial's value from the folders of its runs."""
StudyWatch = Callable[[Plan, Mapping[str, Plan], float], AbstractContextManager[Watcher]]
"""Takes a batch's plan, that of each trial so far by name, and the number of batches to come."""


class NothingFinished(RuntimeError):
    """Every trial so far has failed."""


class Trial(NamedTuple):
    point: Point
    folders: list[Path]
    value: float = math.nan
    problem: str = ""
    plan: Plan | None = None
    """None if its settings were refused."""


def _terms(search: Search, plan: Plan) -> dict[str, Any]:
    """Return the search space and configuration, which must not change between trials."""
    forms = [without_places(config.stored()) for config in plan.runs]
    shared = {
        key: sorted({json.dumps(form[key], sort_keys=True) for form in forms}) for key in forms[0]
    }
    return {"space": {key: span._asdict() for key, span in search.space.items()}} | shared


def _differences(stored: dict[str, Any], search: Search, terms: dict[str, Any]) -> list[str]:
    """Return the terms that differ, unless an earlier release only wrote them in another form."""
    keys = [key for key, value in stored["terms"].items() if value != terms.get(key)]
    if keys and all(x in _MIGRATED and len(stored["terms"][x]) == len(terms[x]) for x in keys):
        plans = (with_classrooms(search.plan(x)) for x in stored["trials"] if not search.refusal(x))
        if any(all(plan.folder(run).is_dir() for run in plan.runs) for plan in plans):
            return []
    return keys


def _stored_points(path: Path, search: Search, terms: dict[str, Any]) -> list[Point]:
    if not path.exists():
        return []
    with reading(path):
        stored = json.loads(path.read_bytes())
        for key in _differences(stored, search, terms):
            states = {store.run_state(folder)[0] for folder in store.run_folders(path.parent)}
            require(
                not states & {"finished", "running"},
                f"{str(path.parent)!r} holds a study that differs in its "
                f"{_TERM_NAMES.get(key, key.replace('_', ' '))}: give this one another folder",
            )
            return []  # Nothing came of it, as when the teacher had a fault.
        points = [{key: point[key] for key in search.space} for point in stored["trials"]]
        for point in points:
            if not all(span.holds(point[key]) for key, span in search.space.items()):
                raise ValueError(f"{point} lies outside the space")
        return points


def _evaluate(point: Point, plan: Plan, measure: Measure) -> Trial:
    folders = folders_of(plan)
    for folder in folders:
        state, reason = store.run_state(folder)
        if state != "finished":
            problem = f"{reason}; see {folder / store.LOG}" if reason else "its classroom failed"
            return Trial(point, [], problem=problem, plan=plan)
    return Trial(point, folders, measure(folders), plan=plan)


def _name(number: int, point: Point) -> str:
    short = {key.partition(".")[2]: value for key, value in point.items()}
    short = {key: float(f"{x:.3g}") if isinstance(x, float) else x for key, x in short.items()}
    return f"{number}: {' '.join(assignments(short if len(short) == len(point) else point))}"


def _run(
    search: Search, earlier: list[Trial], points: list[Point], measure: Measure, watch: StudyWatch
) -> Iterator[Trial]:
    refusals = [search.refusal(point) for point in points]
    plans = {n: search.plan(point) for n, point in enumerate(points) if not refusals[n]}
    runs = {config.name: config for plan in plans.values() for config in plan.runs}
    named = {_name(n, each.point): each.plan for n, each in enumerate(earlier, 1) if each.plan}
    named |= {_name(len(earlier) + n + 1, points[n]): plan for n, plan in plans.items()}
    later = max(0, search.trials - len(earlier) - len(points)) / max(1, len(plans))
    batch = Plan(list(runs.values()), Path(search.sweep.out).expanduser(), search.sweep.options)
    carry_out(batch.located(), lambda plan: watch(plan, named, later))
    for n, point in enumerate(points):
        refused = Trial(point, [], problem=refusals[n])
        yield _evaluate(point, plans[n], measure) if n in plans else refused


def run_trials(search: Search, measure: Measure, watch: StudyWatch) -> Iterator[Trial]:
    """Yield every trial in order, as its batch ends. Finished runs are not trained again."""
    require(find_spec("optuna"), "tuning needs Optuna: `pip install 'optuna>=5.1'`")
    with warnings.catch_warnings():  # In a notebook, Optuna would ask for widgets it does not use.
        warnings.simplefilter("ignore", TqdmWarning)
        from teachbench.benchmarks.tuning.proposals import propose

    shared = search.plan(search.corner())
    for line in shared.refusal_lines():
        print(line, file=sys.stderr)
    check_folder(shared.root)
    path, terms = shared.root / STUDY, _terms(search, shared)
    trials: list[Trial] = []
    while True:
        points, values = [each.point for each in trials], [each.value for each in trials]
        with locked(shared.root):  # Or two commands could each store a batch of their own.
            if not (batch := _stored_points(path, search, terms)[len(trials) :]):
                count = min(search.batch, search.trials - len(trials))
                if trials and all(each.problem for each in trials):
                    raise NothingFinished(trials[0].problem)
                if not (batch := propose(search.space, points, values, count)):
                    return
                store.write_json(path, {"terms": terms, "trials": points + batch})
        for trial in _run(search, trials.copy(), batch, measure, watch):
            trials.append(trial)
            yield trial
