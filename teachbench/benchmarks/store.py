"""The results folder. docs/results-format.md describes it."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

FORMAT_VERSION = 1
RUN = "run.json"
RESULT = "result.json"
EPISODES = "episodes.csv"
EVALUATIONS = "evaluations.csv"
SNAPSHOTS = "snapshots.jsonl"
POLICY = "policy.npz"


def run_name(profile: str, teacher: str, student: str, seed: int, identity: str) -> str:
    names = (name.rpartition(":")[2] for name in (profile, teacher, student))
    safe = (re.sub(r"[^A-Za-z0-9]+", "-", name)[:40] for name in names)
    return "_".join([*safe, f"seed{seed}", identity])


def run_folders(root: Path) -> list[Path]:
    """Every run under `root`, finished or not. `root` may be a run's own folder."""
    if (root / RUN).is_file():
        return [root]
    return sorted(path.parent for path in root.glob(f"*/{RUN}"))


def write_json(path: Path, data: Any) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(data, indent=1) + "\n", encoding="utf-8")
    partial.replace(path)


class RunWriter:
    """Writes one run's folder. The run is finished once `finish` has written its result."""

    def __init__(self, folder: Path, description: Mapping[str, Any]) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        for name in (EPISODES, EVALUATIONS, SNAPSHOTS):
            (folder / name).unlink(missing_ok=True)
        write_json(folder / RUN, {"format_version": FORMAT_VERSION, **description})
        self._pending: dict[str, list[dict[str, Any]]] = {EPISODES: [], EVALUATIONS: []}

    def add_row(self, table: str, row: dict[str, Any]) -> None:
        self._pending[table].append(row)

    def add_snapshot(self, snapshot: dict[str, Any]) -> None:
        with (self.folder / SNAPSHOTS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(snapshot) + "\n")

    def flush(self) -> None:
        for table, rows in self._pending.items():
            if not rows:
                continue
            with (self.folder / table).open("a", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
                if file.tell() == 0:
                    writer.writeheader()
                writer.writerows(rows)
            rows.clear()

    def finish(self, result: Mapping[str, Any], policy: Mapping[str, np.ndarray]) -> None:
        self.flush()
        np.savez(self.folder / POLICY, allow_pickle=False, **policy)
        write_json(self.folder / RESULT, result)
