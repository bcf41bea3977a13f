"""A classroom's members: the finished ALP-GMM runs of a results folder, or of a pack."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.benchmarks.profiles.base import Profile
from teachbench.errors import InputError, require
from teachbench.names import TEACHERS
from teachbench.storage import store
from teachbench.storage.damage import reading
from teachbench.tasks import Task
from teachbench.teachers.common.lessons import Fit
from teachbench.teachers.numerics.mixture import Mixture


@dataclass(frozen=True)
class Member:
    """A finished ALP-GMM run."""

    folder: Path
    description: dict[str, Any]
    milestones: list[int]
    traits: dict[str, Any]
    packed: Mapping[str, bytes] | None = None
    """Its files by name, if it lies in a pack."""

    @classmethod
    def of(
        cls,
        folder: Path,
        description: dict[str, Any],
        result: str | bytes,
        packed: Mapping[str, bytes] | None = None,
    ) -> Member:
        stored = json.loads(result)
        milestones = [int(point["steps"]) for point in stored["curve"]]
        return cls(folder, description, milestones, dict(stored.get("traits", {})), packed)

    @property
    def config(self) -> dict[str, Any]:
        return self.description["config"]

    def read(self, name: str) -> bytes:
        """Return a file's bytes, which are none if the run did not make it."""
        if self.packed is not None:
            return self.packed.get(name, b"")
        return path.read_bytes() if (path := self.folder / name).exists() else b""

    def digest(self, name: str) -> bytes:
        if self.packed is not None:
            return hashlib.sha256(self.packed[name]).digest() if name in self.packed else b""
        if not (path := self.folder.absolute() / name).exists():
            return b""
        with reading(path):
            return _file_digest(path, path.stat().st_size, path.stat().st_ctime_ns)

    def fits(self, return_range: tuple[float, float]) -> list[Fit]:
        with reading(self.folder / store.SNAPSHOTS):
            low, high = return_range
            unit = 1 if self.config["teacher_settings"]["scale_returns"] else high - low
            lines = self.read(store.SNAPSHOTS).splitlines()
            return [
                Fit(
                    Mixture(*(np.array(fit[key]) for key in ("weights", "means", "covariances"))),
                    np.array(fit["progress"]) / unit,
                    np.interp(fit["window_returns"], return_range, (0, 1)),
                    np.array(fit["window_components"]),
                )
                for fit in (json.loads(line)["snapshot"] for line in lines)
            ]

    def scores(self, profile: Profile, tasks: list[Task]) -> np.ndarray:
        """Read its scaled returns, with shape (evaluations, pre-test tasks)."""
        path = self.folder / (store.EVALUATIONS if profile.measure else store.PRETESTS)
        mismatch = (
            f"the classroom's run {self.folder.name} has no scores on this profile's pre-test "
            "tasks: build the classroom with the same profile and settings"
        )
        with reading(path):
            require(text := self.read(path.name).decode(), mismatch)
            file = io.StringIO(text, newline=None)
            header = file.readline().rstrip().split(",")
            names = ["return", "test_task", *(f"task.{name}" for name in tasks[0].names)]
            columns = [header.index(name) for name in names]
            table = np.loadtxt(file, delimiter=",", quotechar='"', usecols=columns, ndmin=2)
            asked = table[: int(table[:, 1].max()) + 1, 2:]
            require(np.array_equal(asked, [task.params for task in tasks]), mismatch)
            returns = table[:, 0].reshape(len(self.milestones), len(tasks))
        return np.interp(returns, profile.return_range, (0, 1))


def joins_classrooms(teacher: str) -> bool:
    """Return whether its runs may be in a classroom. A name from a folder loads no user code."""
    cls = TEACHERS.load(teacher) if teacher in TEACHERS.entries else None
    return getattr(cls, "joins_classrooms", False)


def members_of(place: str) -> list[Member]:
    """Return the students of a folder, of a pack, or of the published pack of that name."""
    from teachbench.storage import packs, published  # Few runs need PyArrow.

    root, named = Path(place), f"the classroom {place!r}"
    if not root.exists() and packs.is_pack(published.FOLDER / place):
        root = published.FOLDER / place
    if packs.is_pack(root):
        members = _in_pack(root.absolute(), (root / packs.RUNS).stat().st_ctime_ns)
        require(members, f"{named} has no lessons: pack runs of alp-gmm with --lessons")
    else:
        members = _in_folder(root, named)
    return sorted(members, key=lambda member: json.dumps(member.config, sort_keys=True))


@lru_cache(maxsize=4)
def _in_pack(root: Path, changed: int) -> list[Member]:
    from teachbench.storage import packs

    members = []
    for run in packs.Pack(root).runs.values():
        if packs.LESSONS in run.columns:
            with reading(run.path):
                files = dict(run.table(packs.LESSONS).itertuples(index=False))
                members.append(Member.of(run.path, json.loads(run.description), run.result, files))
    return members


def _in_folder(root: Path, named: str) -> list[Member]:
    require(root.is_dir(), f"{named} is not a folder" if root.exists() else f"{named} is not there")
    folders = store.run_folders(root)
    require(folders, f"{named} is empty: fill it with `teachbench sweep --teachers alp-gmm`")
    members, unfinished = [], []
    for folder in folders:
        description = store.read_run(folder, migrate=False)  # The digest covers it.
        if not joins_classrooms(description["config"]["teacher"]):
            continue
        if (state := store.run_state(folder)[0]) != "finished":
            unfinished.append(f"{folder.name} is {state}")
            continue
        with reading(folder / store.RESULT):
            members.append(Member.of(folder, description, (folder / store.RESULT).read_bytes()))
    if unfinished:
        counts = f"{len(unfinished)} of its {len(unfinished) + len(members)} runs"
        raise InputError(f"{named} is unfinished in {counts}: {unfinished[0]}")
    require(members, f"{named} holds no runs of alp-gmm")
    return members


@lru_cache(maxsize=4096)
def _file_digest(path: Path, size: int, changed: int) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def digest(place: str) -> str:
    """Hash all that a teacher is shown of the classroom, wherever it lies."""
    whole = hashlib.sha256()
    for member in members_of(place):
        whole.update(json.dumps(member.config, sort_keys=True).encode())
        for table in store.LESSON_TABLES:
            whole.update(member.digest(table))
    return whole.hexdigest()[:10]
