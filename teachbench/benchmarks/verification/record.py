"""What a finished run's folder holds, set against a repeat of the run and against itself."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.training.continuing import OBSTACLE
from teachbench.benchmarks.training.evaluation import Evaluation
from teachbench.benchmarks.training.run import Run
from teachbench.benchmarks.verification.differences import (
    ABSENT,
    Differs,
    StoredTable,
    as_cells,
    as_stored,
    compare,
    compare_policies,
    read_rows,
    spelled_as,
)
from teachbench.storage import store
from teachbench.storage.damage import reading

TABLES = (store.EPISODES, store.EVALUATIONS, store.PRETESTS, store.SNAPSHOTS)


def _read_tests(path: Path) -> list[list[dict[str, str]]]:
    tests: list[list[dict[str, str]]] = []
    for row in read_rows(path) if path.is_file() else ():
        if not tests or row.get("test_task") == "0":
            tests.append([])
        tests[-1].append(row)
    return tests


class Record:
    """Takes the place of a run's writer, and compares whatever that would have written.

    Rows wait for `flush`, so that `Differs` is never raised through a teacher's or student's code.
    """

    def __init__(self, folder: Path, result: dict[str, Any], run: Run) -> None:
        self.folder, self.result, self.run = folder, result, run
        for key in ("curve", "policy_digests"):
            items = result.get(key)
            count = len(items) if isinstance(items, list) else ABSENT
            compare(f"{store.RESULT}, tests in {key}", count, run.config.evaluations, "configured")
        self.tables = {name: StoredTable(self._path(name)) for name in TABLES if self.has(name)}
        self.published: StoredTable | None = None
        """The last test, where the folder was cut down to that for publishing."""
        if not self.has(store.EPISODES) and len(_read_tests(self._path(store.EVALUATIONS))) == 1:
            self.published = self.tables.pop(store.EVALUATIONS)
        self.agreed_tests = 0
        self.lacking: set[str] = set()
        """Tables to which the repeat has added rows, and which the folder does not have."""
        self._waiting: list[tuple[int, str, Any]] = []
        self._snapshots = store.SnapshotLines()
        self._latest_test: list[dict[str, str]] = []

    def has(self, file: str) -> bool:
        return self._path(file).is_file()

    def _path(self, file: str) -> Path:
        return store.table_path(self.folder, file)

    def add_row(self, table: str, row: dict[str, Any]) -> None:
        self._waiting.append((len(self.run.curve), table, as_cells(row)))

    def add_snapshot(self, snapshot: dict[str, Any], room: float) -> None:
        if line := self._snapshots.admit(snapshot, room):
            self._waiting.append((len(self.run.curve), store.SNAPSHOTS, json.loads(line)))

    def flush(self) -> None:
        """Compare all that has happened since, in the order in which it happened."""
        waiting, self._waiting = self._waiting, []
        for earlier_tests, table, row in waiting:
            self._compare_tests(earlier_tests)
            if table in self.tables:
                self.tables[table].expect(row)
            elif table == store.EVALUATIONS and self.published:
                if row["test_task"] == "0":
                    self._latest_test.clear()
                self._latest_test.append(row)
            elif table != store.DIAGNOSTICS:  # Its rounding is not fixed, and no result needs it.
                self.lacking.add(table)
        self._compare_tests(len(self.run.curve))

    def _compare_tests(self, count: int) -> None:
        for index in range(self.agreed_tests, count):
            self._compare_test(index, as_stored(self.run.curve[index]), self.run.digests[index])

    def _compare_test(self, index: int, point: dict[str, Any], digest: str | None) -> None:
        place = f"{store.RESULT}, test {index + 1} (step {point['steps']:,})"
        compare(f"{place}, the policy's digest", self.result["policy_digests"][index], digest)
        compare(place, self.result["curve"][index], point)
        self.agreed_tests += 1

    def compare_end(self, result: dict[str, Any]) -> None:
        """Compare what is left, once the whole run has been repeated."""
        self.flush()
        if self.published:
            for row in self._latest_test:
                self.published.expect(spelled_as(row, self.published.upcoming))
            self.tables[store.EVALUATIONS] = self.published
        for table in self.tables.values():
            table.expect(ABSENT)
        if self.has(store.POLICY):
            compare_policies(store.read_policy(self.folder), self.run.student.get_policy())
        result = as_stored(result)
        self._compare_test(self.agreed_tests, result["curve"][-1], result["policy_digests"][-1])
        # The identity is checked first of all.
        exempt = dict.fromkeys(["cpu_seconds", "identity", OBSTACLE])
        compare(store.RESULT, self.result | exempt, result | exempt)

    def compare_rest(self) -> None:
        """Where only the start was repeated: what is stored beyond must agree with itself."""
        if (episodes := self.tables.get(store.EPISODES)) and episodes.upcoming is not ABSENT:
            with reading(self.folder / store.EPISODES):
                if int(episodes.upcoming["step"]) <= self.run.curriculum.steps:
                    episodes.expect(ABSENT)
        with reading(self.folder / store.RESULT):
            curve = [{**point} for point in self.result["curve"]]
        _compare_figures(store.RESULT, self.result, curve[-1], "but its curve ends with")
        if self.has(store.EVALUATIONS):
            self._compare_scores(curve)
        if self.has(store.POLICY):
            digest = store.policy_digest(store.read_policy(self.folder))
            place, stored = f"{store.RESULT}, the last digest", self.result["policy_digests"][-1]
            compare(place, stored, digest, f"but {store.POLICY} gives")

    def _compare_scores(self, curve: list[dict[str, Any]]) -> None:
        """The stored rows of each test must give the figures that the result has for it."""
        engine = self.run.config.engine
        is_played_twice = engine != self.run.profile.scoring_engine(engine)
        with reading(path := self._path(store.EVALUATIONS)):
            stored = _read_tests(path)
            interim = 0 if self.published else len(curve) - 1
            tests = [self._figures(rows, n < interim) for n, rows in enumerate(stored)]
        expected = 1 if self.published else len(curve) + is_played_twice
        compare(f"{store.EVALUATIONS}, tests", len(tests), expected, "configured")
        source = f"but {store.EVALUATIONS} gives"
        if not (self.published and is_played_twice):
            trained_on = tests.pop(-2) if is_played_twice else tests[-1]
            figures = {"training_engine_score": trained_on["score"]}
            _compare_figures(store.RESULT, self.result, figures, source)
        for index, figures in enumerate(tests, start=len(curve) - len(tests)):
            _compare_figures(f"{store.RESULT}, test {index + 1}", curve[index], figures, source)

    def _figures(self, rows: list[dict[str, str]], is_interim: bool) -> dict[str, Any]:
        evaluator, step = self.run.evaluator, int(rows[0]["step"])
        if len(rows) != (count := len(evaluator.tasks_of(is_interim))):
            raise Differs(
                f"{store.EVALUATIONS}, the test at step {step:,}: stored {len(rows):,} rows, "
                f"but there are {count:,} test tasks"
            )
        returns = np.array([float(row["return"]) for row in rows])
        successes = [row["success"] == "1" for row in rows if "success" in row]
        return {"steps": step, **evaluator.summary(Evaluation(None, returns, [], successes))}


def _compare_figures(
    place: str, stored: dict[str, Any], figures: dict[str, Any], source: str
) -> None:
    """Only the keys that `figures` has."""
    compare(place, {key: stored.get(key, ABSENT) for key in figures}, figures, source)
