"""Packs: many finished runs in a few Parquet files. docs/results-format.md describes them."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from teachbench.errors import require
from teachbench.storage import store
from teachbench.storage.damage import reading

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RUNS = "runs.parquet"
TESTS = "tests.parquet"
DIAGNOSTICS = "diagnostics.parquet"
CURRICULUM = "curriculum.parquet"
TASKS = "tasks.parquet"
POLICIES = "policies.parquet"
LESSONS = "lessons.parquet"
TABLES = TESTS, DIAGNOSTICS, CURRICULUM, TASKS, POLICIES, LESSONS

_VERSION_KEY = b"teachbench_pack_version"
_RUNS_SCHEMA = pa.schema(
    dict.fromkeys(("run", "label", "description", "result", "columns"), pa.string())
)
# Exact returns and rising steps seldom repeat, so a dictionary would only add to them.
_ENCODINGS = {TESTS: {"return": "BYTE_STREAM_SPLIT"}, TASKS: {"step": "DELTA_BINARY_PACKED"}}


class Entry(NamedTuple):
    """What is to be stored of one run."""

    label: str | None
    description: dict[str, Any]
    result: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class PackedRun:
    """A row of runs.parquet. All but the name and the label is JSON text."""

    pack: Pack
    name: str
    label: str | None
    description: str
    result: str
    columns: dict[str, dict[str, str]]
    """For each table that has rows of this run: its columns' own names, by their stored names."""

    @property
    def path(self) -> Path:
        """The path by which users name it, though there is no such file."""
        return self.pack.folder / self.name

    def table(self, name: str) -> pd.DataFrame:
        with reading(self.pack.folder / name):
            return self.pack.rows(name, self)

    def unpack(self, root: Path) -> Path:
        """Write it as a run's folder in `root`, with its last test and any policy."""
        (folder := root / self.name).mkdir(parents=True)
        self.table(TESTS).to_csv(folder / store.EVALUATIONS, index=False, lineterminator="\r\n")
        if POLICIES in self.columns:
            with reading(self.pack.folder / POLICIES):
                (folder / store.POLICY).write_bytes(self.table(POLICIES)["npz"].item())
        if self.label:
            store.write_label(folder, self.label)
        (folder / store.RUN).write_text(self.description, "utf-8")
        (folder / store.RESULT).write_text(self.result, "utf-8")
        return folder


def is_pack(folder: Path) -> bool:
    return (folder / RUNS).is_file()


class Pack:
    """The runs in a pack, or none if there is no pack yet. Other tables are read on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: dict[str, PackedRun] = {}
        self._loaded: dict[tuple[str, str], tuple[pd.DataFrame, slice]] = {}
        if is_pack(folder):
            with reading(folder / RUNS):
                self._read_runs()

    def _read_runs(self) -> None:
        table = _read(self.folder / RUNS)
        version = int((table.schema.metadata or {})[_VERSION_KEY])
        require(
            version <= FORMAT_VERSION,
            f"{self.folder} has pack format {version}, and this teachbench reads up to "
            f"{FORMAT_VERSION}: upgrade teachbench",
        )
        columns = table.select(_RUNS_SCHEMA.names).cast(_RUNS_SCHEMA).to_pydict()
        layouts = {text: {**json.loads(text)} for text in set(columns["columns"])}
        for name, label, description, result, layout in zip(*columns.values(), strict=True):
            if name in ("", "..") or Path(name).name != name:  # It is unpacked under that name.
                raise ValueError(f"{name!r} is not the name of a run")
            label = label and store.tidy_label(label)
            self.runs[name] = PackedRun(self, name, label, description, result, layouts[layout])

    def rows(self, table: str, run: PackedRun) -> pd.DataFrame:
        """Return a run's rows. All runs with its columns are read at once, which is far faster."""
        if (table, run.name) not in self._loaded:
            columns = run.columns[table]
            alike = [name for name, x in self.runs.items() if x.columns.get(table) == columns]
            found = _read(self.folder / table, [*columns, "run"], [("run", "in", alike)])
            frame = found.rename_columns([*columns.values(), "run"]).to_pandas()
            places = frame.groupby("run").indices
            frame = frame.drop(columns="run")
            for name in alike:
                own = slice(places[name][0], places[name][-1] + 1) if name in places else slice(0)
                self._loaded[table, name] = frame, own
        frame, own = self._loaded[table, run.name]
        return frame.iloc[own][list(run.columns[table].values())].reset_index(drop=True)


def _read(path: Path, columns: list[str] | None = None, filters: Any = None) -> pa.Table:
    with path.open("rb") as file:  # One open file stays whole, even if the pack grows meanwhile.
        return pq.read_table(
            file, columns=columns, filters=filters, page_checksum_verification=True
        )


def _write(path: Path, table: pa.Table) -> None:
    table = table.sort_by("run").replace_schema_metadata({_VERSION_KEY: str(FORMAT_VERSION)})
    encodings = {
        x: how for x, how in _ENCODINGS.get(path.name, {}).items() if x in table.schema.names
    }
    with store.replacing(path) as file:
        pq.write_table(
            table,
            file,
            compression="zstd",
            compression_level=15,
            use_dictionary=[name for name in table.schema.names if name not in encodings],
            column_encoding=encodings,
            write_statistics=["run"],
            write_page_checksum=True,
        )


def _extend(path: Path, frames: Mapping[str, pd.DataFrame]) -> dict[str, dict[str, str]]:
    """Add each run's rows to a table, and return each run's columns by their stored names."""
    parts, columns = [], {}
    if path.exists():
        with reading(path):  # An interrupted command may have left rows of these very runs.
            parts.append(_read(path, filters=[("run", "not in", list(frames))]))
    types = {field.name: field.type for part in parts for field in part.schema}
    for run, frame in frames.items():
        part = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        # A parameter may be a number in one profile, and text in another.
        names = [
            name if types.setdefault(name, kind) == kind else f"{name} ({kind})"
            for name, kind in zip(part.schema.names, part.schema.types, strict=True)
        ]
        columns[run] = dict(zip(names, part.schema.names, strict=True))
        parts.append(part.rename_columns(names).add_column(0, "run", pa.repeat(run, len(part))))
    _write(path, pa.concat_tables(parts, promote_options="default"))
    return columns


def add(pack: Pack, entries: Mapping[str, Entry]) -> None:
    """Add runs to a pack, or further tables to runs that it has. The caller holds its lock.

    runs.parquet is replaced last, so an interrupted command leaves the pack's runs as they were.
    """
    rows = {x.name: (x.label, x.description, x.result) for x in pack.runs.values()}
    columns = defaultdict(dict, {name: dict(run.columns) for name, run in pack.runs.items()})
    for name, entry in entries.items():
        rows.setdefault(name, (entry.label, _json(entry.description), _json(entry.result)))
    for table in TABLES:
        if frames := {name: x.tables[table] for name, x in entries.items() if table in x.tables}:
            for name, own in _extend(pack.folder / table, frames).items():
                columns[name][table] = own
    cells = [(name, *row, _json(columns[name])) for name, row in rows.items()]
    _write(pack.folder / RUNS, pa.table([*zip(*cells, strict=True)], schema=_RUNS_SCHEMA))


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
