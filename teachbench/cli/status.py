"""The command `status`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from teachbench.benchmarks.sweeps.slurm_queue import lost_jobs
from teachbench.cli import FAILED, INTERRUPTED
from teachbench.cli.printing import counted, print_table
from teachbench.errors import require
from teachbench.storage import store
from teachbench.storage.packs import Pack


def status(parsed: Namespace) -> int:
    root = Path(parsed.folder).expanduser()
    require(root.is_dir(), f"there is no folder {parsed.folder!r}")
    if parsed.watch:
        from teachbench.monitor.folders import watch_folder  # It loads pandas and SciPy.

        try:
            watch_folder(root)
        except KeyboardInterrupt:  # Only the watching stops, so there is nothing to say.
            return INTERRUPTED
    states = {folder: store.run_state(folder) for folder in store.run_folders(root)}
    states |= {run.path: ("finished", "") for run in Pack(root).runs.values()}
    require(states, f"there are no runs in {parsed.folder!r}")
    idle = [folder for folder, (state, _) in states.items() if state not in ("finished", "running")]
    states |= {folder: ("failed", reason) for folder, reason in lost_jobs(idle).items()}
    print_table(
        [
            (state, folder.name, reason or f"at {store.share_done(folder):.0%}")
            for folder, (state, reason) in sorted(states.items(), key=lambda item: item[1][0])
            if state not in ("finished", "waiting")
        ]
    )
    counts = Counter(state for state, _ in states.values())
    shown = (f"{counts[state]:,} {state}" for state in store.STATES if counts[state])
    print(f"{counted(len(states), 'run')}: {', '.join(shown)}")
    return FAILED if counts["failed"] else 0
