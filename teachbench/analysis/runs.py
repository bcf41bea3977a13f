"""One run, as its folder or its pack holds it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from teachbench.analysis import summaries
from teachbench.errors import InputError, require
from teachbench.knowledge import PRIVILEGED
from teachbench.storage import packs, store
from teachbench.storage.damage import Damaged, reading
from teachbench.storage.published import FOLDER, packed_runs

POINT = ("steps", "trained_steps", "score", "mean_return")
_OWNERS = ("profile", "teacher", "student")
_OF_EVERY_PROFILE = {"profile.validation": False}
_EPISODE_COLUMNS = ("step", "role", "return", "length")
_EVALUATION_COLUMNS = ("step", "engine", "test_task", "group", "return")
_TEXT_COLUMNS = ("role", "engine", "group", "task.item", "task.group", "name")
_PACKED = {store.EPISODES: packs.TASKS, store.EVALUATIONS: packs.TESTS}


def frozen(value: Any) -> Any:
    """A setting in a form that can be hashed and compared."""
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else value


def _flatten(config: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if key.endswith("_settings"):
            owner = key.removesuffix("_settings")
            flat |= {f"{owner}.{name}": frozen(item) for name, item in value.items()}
        elif key == "sources":
            flat |= {f"{owner}_source": frozen(item) for owner, item in value.items()}
        else:
            flat["budget" if key == "steps" else key] = frozen(value)
    # A source such as "teacher_classroom" stands for the path in that setting.
    for source in config.get("sources", {}):
        owner, _, setting = source.partition("_")
        flat.pop(f"{owner}.{setting}", None)
    if "profile.teachmyagent" in flat:  # A path too, to the original's terrain.
        flat["profile.terrain"] = "teachmyagent" if flat.pop("profile.teachmyagent") else "own"
    return flat


def _score(stored: Any) -> float:
    if not 0 <= (score := float(stored)) <= 100:
        raise ValueError(f"a score of {score} is not between 0 and 100")
    return score


def _point(stored: dict[str, Any]) -> dict[str, Any]:
    point = {name: (int if "steps" in name else float)(stored[name]) for name in POINT}
    return point | {"score": _score(stored["score"])}


@dataclass(eq=False)
class StoredRun:
    folder: Path
    name: str
    state: str = "damaged"
    reason: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    """The whole configuration, with keys such as "seed" and "teacher.fit_period"."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """The defaults of its parts' settings, which stand in for those that an older run lacks."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    """By the hash that an older run has for the same code, the hash in this one."""
    control: bool = False
    """Whether its teacher was told the test distribution."""
    levels: tuple[str, ...] = ()
    pooled_over: tuple[str, ...] = ()
    space: dict[str, Any] = field(default_factory=dict)
    threshold: float = np.nan
    versions: dict[str, str] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    scripts: dict[str, float] = field(default_factory=dict)
    """The scores of the profile's scripts on this run's test."""
    curve: list[dict[str, Any]] = field(default_factory=list)
    has_traits: bool = False
    """Whether its seed drew a student from a population, the same one for every teacher."""
    alias: str | None = None
    """What the user calls its teacher with these settings."""
    packed: packs.PackedRun | None = None
    """Its place in a pack, in which case `folder` is only a name."""

    @classmethod
    def from_pack(cls, packed: packs.PackedRun) -> StoredRun:
        return cls.read(packed.path, packed)

    @classmethod
    def read(cls, folder: Path, packed: packs.PackedRun | None = None) -> StoredRun:
        """The run's description and result. Damage is a state, since other runs are still good."""
        run = cls(folder, folder.name, packed=packed)
        try:
            run._read_description()
            state, reason = ("finished", "") if packed else store.run_state(folder)
            if state == "finished":
                run._read_result()
            run.state, run.reason = state, reason
        except Damaged as error:
            run.reason = str(error)
        return run

    @property
    def finished(self) -> bool:
        return self.state == "finished"

    @property
    def teacher(self) -> str:
        return self.settings["teacher"]

    @property
    def privileged(self) -> bool:
        return self.settings.get("knowledge") == PRIVILEGED

    @property
    def is_published(self) -> bool:
        return self.packed is not None and self.packed.pack.folder.parent == FOLDER

    @property
    def validation(self) -> bool:
        return self.settings.get("profile.validation") is True

    @property
    def has_diagnostics(self) -> bool:
        return self._has(packs.DIAGNOSTICS, store.DIAGNOSTICS)

    @property
    def has_classroom(self) -> bool:
        return "teacher_classroom_source" in self.settings

    @property
    def has_policy(self) -> bool:
        return self._has(packs.POLICIES, store.POLICY)

    @property
    def has_episodes(self) -> bool:
        """Whether it keeps its episodes or a sample of them, even if none has ended."""
        if self._has(packs.TASKS, store.EPISODES) or not self.finished:
            return True
        if self.packed or not self.has_policy or "evaluated_from" in self.stored(store.RUN):
            return False
        # A table is made with its first row, so it is missing if none ended, or if it was deleted.
        try:
            return "episode_steps" not in self.diagnostics()
        except Damaged:
            return False

    def lacks(self, table: str) -> bool:
        """Whether this table is empty because it was not kept, and not because nothing happened."""
        if table == store.SNAPSHOTS:
            return bool(self.packed) or not self.has_episodes
        if table == store.DIAGNOSTICS:
            return self.finished and not self.has_diagnostics
        return not self.has_episodes

    def _has(self, table: str, file: str) -> bool:
        return table in self.packed.columns if self.packed else (self.folder / file).exists()

    def stored(self, file: str) -> dict[str, Any]:
        """Return its run.json or result.json, as written."""
        if not self.packed:
            return store.read_object(self.folder / file)
        with reading(self.folder):
            return {
                **json.loads(self.packed.description if file == store.RUN else self.packed.result)
            }

    def _read_description(self) -> None:
        stored = store.checked_run(self.stored(store.RUN), self.folder)
        with reading(self.folder / store.RUN):
            self.levels = tuple(map(str, stored["knowledge_levels"]))
            self.pooled_over = tuple(
                key if key == "student" else f"profile.{key}" for key in stored["pooled_over"]
            )
            self.space, self.threshold = dict(stored["space"]), float(stored["success_threshold"])
            if self.space["kind"] == "box":
                bounds = np.array([self.space["low"], self.space["high"]], dtype=float)
                if bounds.shape != (2, len(self.space["names"])):
                    raise ValueError("its box does not have two bounds for each name")
            self.control = bool(stored.get("control"))
            self.versions = dict(stored.get("versions", {}))
            defaults = _OF_EVERY_PROFILE | stored["defaults"]
            defaults.pop("profile.teachmyagent", None)  # It is shown as profile.terrain.
            self.defaults = {key: frozen(value) for key, value in defaults.items()}
            self.fingerprints = {key: str(item) for key, item in stored["fingerprints"].items()}
            self.settings = _flatten(stored["config"])
        with reading(self.folder / store.LABEL):
            self.alias = self.packed.label if self.packed else store.read_label(self.folder)

    def _read_result(self) -> None:
        stored = self.stored(store.RESULT)
        with reading(self.folder / store.RESULT):
            self.curve = [_point(point) for point in stored["curve"]]
            if len(self.curve) != self.settings.get("evaluations") or not self.curve:
                raise ValueError(f"its curve has {len(self.curve)} evaluations")
            self.measures = {key: float(item) for key, item in stored.get("measures", {}).items()}
            self.scripts = {key: _score(item) for key, item in stored.get("scripts", {}).items()}
            self.has_traits = bool(stored.get("traits"))
            self.result = _point(stored) | {
                "training_engine_score": float(stored["training_engine_score"]),
                "cpu_seconds": float(stored.get("cpu_seconds", np.nan)),
            }

    def _table(self, name: str, columns: tuple[str, ...]) -> pd.DataFrame:
        path = self.folder if self.packed else store.table_path(self.folder, name)
        with reading(path):
            if self.packed and _PACKED[name] in self.packed.columns:
                table = self.packed.table(_PACKED[name])
            elif self.packed or not path.exists():  # A table is made with its first row.
                return pd.DataFrame(columns=columns)
            else:
                # Only an empty cell is missing: "NA" and "None" are names that a family may have.
                table = pd.read_csv(
                    path,
                    dtype=dict.fromkeys(_TEXT_COLUMNS, str),
                    keep_default_na=False,
                    na_values=["", "nan"],
                    low_memory=False,
                )
            for column in columns:
                numbers = table[column].dtype.kind in "iuf" and not table[column].hasnans
                if not (numbers or column in _TEXT_COLUMNS or table.empty):
                    raise ValueError(f"column {column} holds something that is no number")
            return table

    def episodes(self) -> pd.DataFrame:
        return self._table(store.EPISODES, _EPISODE_COLUMNS)

    def evaluations(self) -> pd.DataFrame:
        table = self._table(store.EVALUATIONS, _EVALUATION_COLUMNS)
        return table.assign(mastered=self.mastered(table))

    def mastered(self, episodes: pd.DataFrame) -> pd.Series:
        """Judge each row as the environment did, or else by the threshold."""
        return episodes.get("success", episodes["return"] > self.threshold) > 0

    def curriculum(self) -> pd.DataFrame:
        if self.packed and self.has_episodes:
            return self.packed.table(packs.CURRICULUM)
        return summaries.curriculum(
            self.episodes(), self.result.get("steps", self.settings["budget"])
        )

    def diagnostics(self) -> pd.DataFrame:
        if self.packed:
            kept = self.has_diagnostics
            return self.packed.table(packs.DIAGNOSTICS) if kept else pd.DataFrame(columns=["step"])
        rows = self._table(store.DIAGNOSTICS, ("step", "name"))
        with reading(self.folder / store.DIAGNOSTICS):
            values = rows.set_index(["step", "name"]).get("value", pd.Series()).astype(float)
            if rows.empty:
                return pd.DataFrame(columns=["step"])
            table = values.unstack()[rows["name"].unique()]
            return table.rename_axis(columns=None).reset_index()

    @cached_property
    def final_evaluation(self) -> pd.DataFrame:
        """The rows behind the score."""
        table = self.evaluations()
        starts = np.flatnonzero(table["test_task"] == 0)
        final = table.iloc[starts[-1] if len(starts) else 0 :].reset_index(drop=True)
        if final.empty or abs(100 * final["mastered"].mean() - self.result["score"]) > 1e-6:
            raise Damaged(f"{self.folder / store.EVALUATIONS} does not give the run's score")
        return final.copy()

    def snapshots(self) -> list[dict[str, Any]]:
        with reading(path := self.folder / store.SNAPSHOTS):
            lines = path.read_bytes().splitlines() if path.exists() else []
            return [json.loads(line) for line in lines]


def with_defaults(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Complete older runs from newer ones: with later settings, and their code's fingerprints."""
    fingerprints = {text: code for run in runs for text, code in run.fingerprints.items()}
    by_part: dict[tuple[Any, ...], dict[str, Any]] = defaultdict(dict)

    def part(run: StoredRun, owner: str) -> tuple[Any, ...]:
        code = run.settings.get(f"{owner}_source", "")
        return owner, run.settings.get(owner), fingerprints.get(code, code)

    for run in (run for run in runs if run.settings):
        parts = {owner: by_part[part(run, owner)] for owner in _OWNERS}
        for key, default in run.defaults.items():
            parts.get(key.partition(".")[0], {})[key] = default

    def filled(run: StoredRun) -> StoredRun:
        settings = {
            key: fingerprints.get(value, value) if key.endswith("_source") else value
            for key, value in run.settings.items()
        }
        lacking = {
            key: default
            for owner in _OWNERS
            for key, default in by_part[part(run, owner)].items()
            # A path is given as its hash.
            if key not in settings and f"{key.replace('.', '_')}_source" not in settings
        }
        return replace(run, settings=settings | lacking)

    return [filled(run) if run.settings else run for run in runs]


def spell_alike(runs: list[StoredRun]) -> None:
    """One name for the same code, to which commands from different folders gave different paths."""
    for owner in _OWNERS:
        sharing = defaultdict(list)
        for settings in (run.settings for run in runs if f"{owner}_source" in run.settings):
            hashes = settings[f"{owner}_source"], settings.get(f"{owner} imports_source")
            sharing[Path(settings[owner]).name, hashes].append(settings)
        for group in sharing.values():
            name = min((settings[owner] for settings in group), key=lambda x: (len(x), x))
            for settings in group:
                settings[owner] = name


def read_runs(root: Path) -> list[StoredRun]:
    """Every run in a results folder or a pack, whatever its state."""
    packed = [StoredRun.from_pack(run) for run in packed_runs(root)]
    if packed and not root.exists():
        return packed
    require(root.exists(), f"there is no folder {str(root)!r}")
    require(root.is_dir(), f"{str(root)!r} is a file, not a results folder")
    folders = store.run_folders(root.resolve())
    if not (root / store.RUN).is_file():
        # A run that has lost its description is damaged, not absent.
        results = root.resolve().glob(f"*/{store.RESULT}")
        folders = sorted({*folders, *(path.parent for path in results)})
    if not (folders or packed):
        deeper = [path.parents[1] for path in root.glob(f"*/*/{store.RUN}")]
        deeper += [path.parent for path in root.glob(f"*/{packs.RUNS}")]
        hint = f"; did you mean {str(min(deeper))!r}?" if deeper else ""
        raise InputError(f"there are no runs in {str(root)!r}{hint}")
    runs = [StoredRun.read(folder) for folder in folders] + packed
    if all(run.state == "damaged" for run in runs):
        raise InputError(runs[0].reason)
    return runs
