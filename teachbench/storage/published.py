"""Where the published packs lie, and which packed runs a user's path names."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from teachbench.errors import InputError, require
from teachbench.storage import store
from teachbench.storage.packs import POLICIES, Pack, PackedRun, is_pack

_PACKAGE = Path(__file__).parents[1]
# A clone has the folder beside the package, and an installation has it inside.
FOLDER = _PACKAGE / "results" if (_PACKAGE / "results").is_dir() else _PACKAGE.parent / "results"
CORE, _PARTS = "core", ("stumps", "hard")
"""The suite that has no pack of its own, since its runs are those of its parts."""

_MOST_NAMED = 3


def suite_runs(suite: str) -> list[PackedRun]:
    parts = _PARTS if suite == CORE else [suite]
    return [run for part in parts for run in Pack(FOLDER / part).runs.values()]


def _runs_in(place: Path, published: bool) -> list[PackedRun]:
    if published and len(place.parts) == 1 and not is_pack(place) and not store.run_folders(place):
        return suite_runs(place.name)
    return list(Pack(place.resolve()).runs.values())


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more


def packed_runs(place: Path, published: bool = False) -> list[PackedRun]:
    """Return the runs of PACK, or the one run of PACK/RUN, whose hash may be left out.

    If `published`, a suite's name serves as PACK, unless a folder of that name holds runs.
    """
    if place.exists():
        return _runs_in(place, published=False)
    if runs := _runs_in(place, published):
        return runs
    if not (runs := _runs_in(place.parent, published)):
        return []
    found = [run for run in runs if place.name in (run.name, store.stem(run.name))]
    if not found:
        stems = dict.fromkeys(store.stem(run.name) or run.name for run in runs)
        (nearest,) = difflib.get_close_matches(place.name, stems, n=1, cutoff=0)
        raise InputError(f"{place.parent} has no run {place.name!r}; the nearest is {nearest}")
    names = [run.name for run in found]
    require(len(found) == 1, f"{len(found)} runs are called {place.name}: {_listed(names)}")
    return found


def with_policies(runs: list[PackedRun]) -> list[PackedRun]:
    """Return those that keep their policy, or refuse if none does."""
    if kept := [run for run in runs if POLICIES in run.columns]:
        return kept
    pack, profile = runs[0].pack, runs[0].name.partition("_")[0]
    others = [name for name, run in pack.runs.items() if POLICIES in run.columns]
    others.sort(key=lambda name: not name.startswith(f"{profile}_"))
    subject = f"{runs[0].name} was" if len(runs) == 1 else "these runs were"
    hint = f"the pack has that of {_listed(others)}" if others else "the pack has none"
    raise InputError(f"{subject} packed without a policy; {hint}")


@contextmanager
def run_folder(place: Path, needs_policy: bool = False) -> Iterator[Path]:
    """Give the folder of the run at `place`, which is a temporary one if the run is packed."""
    if not (runs := packed_runs(place, published=True)):
        yield place
        return
    runs = with_policies(runs) if needs_policy else runs
    require(len(runs) == 1, f"name one run, such as {place / runs[0].name}")
    with TemporaryDirectory() as root:
        yield runs[0].unpack(Path(root))
