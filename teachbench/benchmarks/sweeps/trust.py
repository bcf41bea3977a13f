"""Refusing a sweep that would unpickle someone else's checkpoint, before any run starts."""

from contextlib import suppress
from pathlib import Path

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.continuing import best_shorter, finished_by_stem
from teachbench.errors import located
from teachbench.plugins import is_ours
from teachbench.storage import resuming, signatures, store
from teachbench.teachers import teacher_class


def check_trust(plan: Plan) -> None:
    """Check the checkpoint that each unfinished run would start from. Workers check it again."""
    pickling = plan.of(run for run in plan.runs if not is_ours(teacher_class(run.teacher)))
    if plan.options.trust or not pickling.runs:
        return
    signatures.load_key(signatures.key_path())  # A cluster's nodes may be unable to write it.
    finished = finished_by_stem(plan.root)
    for config in pickling.unfinished().runs:
        if path := _start(config, plan.folder(config), finished[store.stem(config.name)]):
            # The worker sets a damaged one aside, and never unpickles it.
            with located(path), suppress(resuming.Unusable):
                saving.check_pickle(resuming.read_with_tables(path)[0])


def _start(config: RunConfig, folder: Path, namesakes: list[Path]) -> Path | None:
    if (folder / store.CHECKPOINT).is_file():
        return folder / store.CHECKPOINT
    shorter = best_shorter(config, namesakes)
    return shorter.folder / store.CONTINUATION if shorter and not shorter.obstacle else None
