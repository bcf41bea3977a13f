"""A whole results folder on another test set, or on the validation tasks."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from teachbench.benchmarks.sweeps.local import check_folder
from teachbench.benchmarks.training.retesting import retest
from teachbench.errors import InputError, require
from teachbench.storage import store
from teachbench.storage.packs import POLICIES
from teachbench.storage.published import packed_runs, with_policies


def retest_all(
    source: Path, test_set: Path | None, out: Path, trust: bool
) -> tuple[list[Path], list[str]]:
    """The new folders, and a line for each reason for which runs were left out."""
    source, test_set, out = (
        source.expanduser(),
        test_set and test_set.expanduser(),
        out.expanduser(),
    )
    packed = packed_runs(source, published=True)
    require(packed or source.is_dir(), f"there is no folder {str(source)!r}")
    folders = store.run_folders(source.resolve())
    require(folders or packed, f"there are no runs in {str(source)!r}")
    packed = [x for x in packed if POLICIES in x.columns] if folders else with_policies(packed)
    require(not test_set or test_set.exists(), f"there is no test set {str(test_set)!r}")
    require(out.resolve() != source.resolve(), "the new scores need a folder of their own")
    check_folder(out)
    made, reasons = [], Counter[str]()
    hidden = False if "ipykernel" in sys.modules else None  # None hides it without a terminal.
    with TemporaryDirectory() as root:
        folders += [run.unpack(Path(root)) for run in packed]
        for folder in tqdm(folders, "evaluating", leave=False, delay=2, disable=hidden, unit="run"):
            try:
                made.append(retest(folder, test_set, out, trust))
            except InputError as error:
                reasons[str(error)] += 1
    if not made:
        raise InputError(reasons.most_common(1)[0][0])
    return made, [f"{count:,} left out: {reason}" for reason, count in reasons.items()]
