"""A whole results folder on another test set, or on the validation tasks."""

from collections import Counter
from pathlib import Path

from teachbench.benchmarks.sweeps.local import check_folder, progress_bar
from teachbench.benchmarks.training.retesting import retest
from teachbench.errors import InputError, require
from teachbench.storage import store


def retest_all(
    source: Path, test_set: Path | None, out: Path, trust: bool
) -> tuple[list[Path], list[str]]:
    """The new folders, and a line for each reason for which runs were left out."""
    source, test_set, out = (
        source.expanduser(),
        test_set and test_set.expanduser(),
        out.expanduser(),
    )
    require(source.is_dir(), f"there is no folder {str(source)!r}")
    folders = store.run_folders(source.resolve())
    require(folders, f"there are no runs in {str(source)!r}")
    require(not test_set or test_set.exists(), f"there is no test set {str(test_set)!r}")
    require(out.resolve() != source.resolve(), "the new scores need a folder of their own")
    check_folder(out)
    made, reasons = [], Counter[str]()
    with progress_bar("evaluating", len(folders), delay=2) as bar:
        for folder in folders:
            try:
                made.append(retest(folder, test_set, out, trust))
            except InputError as error:
                reasons[str(error)] += 1
            bar.update()
    if not made:
        raise InputError(reasons.most_common(1)[0][0])
    return made, [f"{count:,} left out: {reason}" for reason, count in reasons.items()]
