"""The results folder. docs/results-format.md describes it."""

import csv
import hashlib
import io
import json
import math
import os
import re
import secrets
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal, get_args

import numpy as np

from teachbench.errors import InputError, require
from teachbench.migrations.runs import migrated
from teachbench.storage.damage import Damaged, reading
from teachbench.storage.locks import is_locked

FORMAT_VERSION = 1
RUN = "run.json"
RESULT = "result.json"
FAILURE = "failure.json"
EPISODES = "episodes.csv"
EVALUATIONS = "evaluations.csv"
PRETESTS = "probes.csv"
SNAPSHOTS = "snapshots.jsonl"
DIAGNOSTICS = "diagnostics.csv"
TABLES = EPISODES, EVALUATIONS, PRETESTS, SNAPSHOTS, DIAGNOSTICS
LESSON_TABLES = SNAPSHOTS, PRETESTS, EVALUATIONS
"""Those by which a run serves in a classroom, in the order of its digest."""
POLICY = "policy.npz"
CONTINUATION = "continuation.zip"
CHECKPOINT = "checkpoint.zip"
LOG = "log.txt"
LABEL = "label.txt"

_CONFIG_TYPES = {
    **dict.fromkeys(("profile", "teacher", "student", "knowledge"), str),
    **dict.fromkeys(("profile_settings", "teacher_settings", "student_settings", "sources"), dict),
    **dict.fromkeys(("seed", "steps", "evaluations"), int),
}

State = Literal["finished", "running", "failed", "interrupted", "waiting"]
STATES = get_args(State)


def run_name(profile: str, teacher: str, student: str, seed: int, identity: str) -> str:
    names = (name.rpartition(":")[2] for name in (profile, teacher, student))
    safe = (re.sub(r"[^A-Za-z0-9]+", "-", name)[:40] for name in names)
    return "_".join([*safe, f"seed{seed}", identity])


def stem(name: str) -> str:
    """Return what the names of runs with the same parts and seed share."""
    return name.rpartition("_")[0]


def read_object(path: Path) -> dict[str, Any]:
    with reading(path):
        return {**json.loads(path.read_bytes())}


def read_run(folder: Path, migrate: bool = True) -> dict[str, Any]:
    """Read and check a run's run.json. Hashes of it need it as written, without `migrate`."""
    run = read_object(folder / RUN)
    return checked_run(run, folder, migrate)


def checked_run(run: dict[str, Any], folder: Path, migrate: bool = True) -> dict[str, Any]:
    with reading(folder / RUN):
        require(
            run["format_version"] <= FORMAT_VERSION,
            f"{folder} has results format {run['format_version']}, and this teachbench "
            f"reads up to {FORMAT_VERSION}: upgrade teachbench",
        )
        for key, kind in _CONFIG_TYPES.items():
            if not isinstance(run["config"][key], kind):
                raise ValueError(f"its {key} is not of type {kind.__name__}")
        return migrated(run) if migrate else run


def run_folders(root: Path) -> list[Path]:
    """Every run under `root`, finished or not. `root` may be a run's own folder."""
    if (root / RUN).is_file():
        return [root]
    return sorted(path.parent for path in root.glob(f"*/{RUN}"))


def table_path(folder: Path, name: str) -> Path:
    """Where a run's table is. The published runs of 0.2.0 keep it compressed."""
    packed = folder / f"{name}.gz"
    return packed if packed.is_file() else folder / name


def run_state(folder: Path) -> tuple[State, str]:
    """Where a run stands and, if it failed, one line that says why."""
    if (folder / RESULT).is_file():
        return "finished", ""
    if is_locked(folder):
        return "running", ""
    try:
        return "failed", str(json.loads((folder / FAILURE).read_bytes())["reason"])
    except FileNotFoundError:
        return ("interrupted" if (folder / LOG).is_file() else "waiting"), ""
    except ValueError, KeyError, TypeError:
        return "failed", f"its {FAILURE} is damaged"


def share_done(folder: Path) -> float:
    """How much of its budget an unfinished run had used by its latest episode."""
    try:
        budget = read_run(folder)["config"]["steps"]
        with (folder / EPISODES).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 2**16))
            steps = re.findall(rb"\n(\d+),", file.read())
        return min(1.0, int(steps[-1]) / budget)
    except OSError, InputError, IndexError:
        return 0.0


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole, and otherwise vanishes."""
    # Not named by the process id, which threads, containers and hosts may have in common.
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def jsonable(value: Any) -> Any:
    """The `default` of json.dumps, for NumPy's numbers and arrays."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")


def write_json(path: Path, data: Any, durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.write(json.dumps(data, indent=1, default=jsonable).encode() + b"\n")


def read_label(folder: Path) -> str | None:
    try:
        return tidy_label((folder / LABEL).read_text("utf-8-sig", errors="replace"))
    except FileNotFoundError:
        return None


def tidy_label(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text[:200]).split())


def write_label(folder: Path, label: str) -> None:
    if read_label(folder) != label:
        with replacing(folder / LABEL, durable=False) as file:
            file.write(f"{label}\n".encode())


def read_policy(folder: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(folder / POLICY, allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
        raise Damaged(f"{folder / POLICY} is damaged") from None


def policy_digest(policy: Mapping[str, np.ndarray]) -> str:
    """A short hash of the arrays, whatever their order, layout in memory and byte order."""
    digest = hashlib.sha256()
    for name in sorted(policy):
        array = np.asarray(policy[name])
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode() + array.tobytes())
    return digest.hexdigest()[:16]


class SnapshotLines:
    """Decides which snapshots are stored, from the bytes that their file holds so far."""

    def __init__(self, size: int = 0) -> None:
        self.size = size

    def admit(self, snapshot: dict[str, Any], room: float) -> str | None:
        """Its line, unless the file would near `room` bytes. Large ones leave space for small."""
        line = json.dumps(snapshot, default=jsonable) + "\n"
        if self.size + 2 * len(line) > room:
            return None
        self.size += len(line)
        return line


class RunWriter:
    """Appends to one run's tables. The run is finished once `finish` has written its result.

    `sizes` come from `commit`: whatever was written after that is cut off. `guard` is called before
    each write, and raises if the folder is no longer this process's.
    """

    def __init__(
        self,
        folder: Path,
        sizes: Mapping[str, int] | None = None,
        guard: Callable[[], None] = lambda: None,
    ) -> None:
        self.folder, self.guard = folder, guard
        self._pending: dict[str, list[Any]] = {table: [] for table in TABLES}
        self._checksums: dict[str, int] = {}
        for table in self._pending:
            if sizes and table in sizes:
                os.truncate(folder / table, sizes[table])
                self._checksums[table] = zlib.crc32((folder / table).read_bytes())
            else:
                (folder / table).unlink(missing_ok=True)
        self._snapshots = SnapshotLines((sizes or {}).get(SNAPSHOTS, 0))
        for partial in folder.glob(".*.zip.*.partial"):
            partial.unlink(missing_ok=True)

    def add_row(self, table: str, row: dict[str, Any]) -> None:
        self._pending[table].append(row)

    def add_snapshot(self, snapshot: dict[str, Any], room: float = math.inf) -> None:
        if line := self._snapshots.admit(snapshot, room):
            self._pending[SNAPSHOTS].append(line)

    def flush(self) -> None:
        for table, rows in self._pending.items():
            if rows:
                self.guard()
                self._append(table, rows)
                rows.clear()

    def _append(self, table: str, rows: list[Any]) -> None:
        with (self.folder / table).open("ab", buffering=0) as file:
            size = file.tell()
            text = "".join(rows) if table == SNAPSHOTS else _as_csv(rows, header=size == 0)
            data = memoryview(text.encode())
            checksum = zlib.crc32(data, self._checksums.get(table, 0))
            try:
                while data:
                    data = data[file.write(data) :]
            except OSError:
                file.truncate(size)  # A full disk leaves no half row.
                raise
        self._checksums[table] = checksum

    def commit(self) -> dict[str, int]:
        """Put every row so far on the disk itself, and return the size of each table."""
        self.flush()
        self.guard()
        sizes = {}
        for table in self._pending:
            if (self.folder / table).exists():
                with (self.folder / table).open("ab") as file:
                    os.fsync(file.fileno())
                    sizes[table] = file.tell()
        return sizes

    def bookmark(self) -> dict[str, Any]:
        """Commit, and return what a checkpoint needs to know the tables again."""
        return {"tables": self.commit(), "checksums": dict(self._checksums)}

    def finish(self, result: Mapping[str, Any], policy: Mapping[str, np.ndarray]) -> None:
        self.commit()
        with replacing(self.folder / POLICY) as file:
            np.savez(file, allow_pickle=False, **policy)
        write_json(self.folder / RESULT, result)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)


def _as_csv(rows: list[dict[str, Any]], header: bool, quoting: Any = csv.QUOTE_MINIMAL) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n", quoting=quoting)
    if header:
        writer.writeheader()
    writer.writerows(rows)
    if quoting == csv.QUOTE_MINIMAL and "\r" in text.getvalue():  # It would end a row unquoted.
        return _as_csv(rows, header, csv.QUOTE_NONNUMERIC)
    return text.getvalue()
