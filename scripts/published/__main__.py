"""Make the runs that results/ lacks, and rewrite the tables and pictures that come from it.

    python scripts/published controls       the sweeps of docs/controls.md
    python scripts/published all --seeds 1  the first seed of every sweep
    python scripts/published                no sweep: only publish what has finished

Run it from the root of the clone. Runs are made in runs/published, and may be interrupted.
"""

import argparse
import gzip
import json
import shlex
import shutil
import sys
from pathlib import Path

import ascent
import challenges
import controls
import costs
import findings
import leaderboard
import meta
import needs
import pages
import standings
from sweeps import GROUPS, SWEEPS

from teachbench import cli
from teachbench.benchmarks.training.lookup import find_runs
from teachbench.benchmarks.training.stored import stored_config
from teachbench.storage import store

RESULTS, WORK = Path("results"), Path("runs/published")
_WRITERS = leaderboard, standings, controls, challenges, needs, ascent, findings, meta, costs
TABLES = {name: table for writer in _WRITERS for name, table in writer.TABLES.items()}


def finished(root):
    return sorted(path.parent for path in root.glob(f"*/*/{store.RESULT}"))


def mark_as_done():
    """A sweep skips a run whose folder holds a result."""
    for folder in finished(RESULTS):
        if not (copy := WORK / folder.relative_to(RESULTS)).exists():
            shutil.copytree(folder, copy)


def last_test(table):
    """The header and the rows from the last test's first task on."""
    header, *rows = table.splitlines(keepends=True)
    column = header.split(",").index("test_task")
    start = max(index for index, row in enumerate(rows) if row.split(",")[column] == "0")
    return "".join([header, *rows[start:]])


def publish():
    for folder in finished(WORK):
        target = RESULTS / folder.relative_to(WORK)
        twins = find_runs(target.parent, [stored_config(folder)]).values()
        if any((each / store.RESULT).exists() for each in (target, *twins)):
            continue
        target.mkdir(parents=True, exist_ok=True)
        test = last_test((folder / store.EVALUATIONS).read_text()).encode()
        (target / f"{store.EVALUATIONS}.gz").write_bytes(gzip.compress(test, mtime=0))
        if (folder / store.LABEL).exists():
            shutil.copy(folder / store.LABEL, target)
        for name in (store.RUN, store.RESULT):  # Without indentation they are a quarter smaller.
            record = json.loads((folder / name).read_bytes())
            (target / name).write_text(json.dumps(record, separators=(",", ":")) + "\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=", ".join([*GROUPS, *SWEEPS]))
    parser.add_argument("--seeds", type=int, help="at most this many seeds")
    options = parser.parse_args()
    names = [name for given in options.names for name in GROUPS.get(given, [given])]
    if unknown := set(names) - set(SWEEPS):
        parser.error(f"there is no sweep called {' or '.join(sorted(unknown))}")

    mark_as_done()
    for sweep in dict.fromkeys(sweep for name in names for sweep in SWEEPS[name]):
        command = sweep.command(str(WORK), options.seeds)
        print(command, flush=True)
        status = cli.main(shlex.split(command)[1:])
        publish()
        if status:
            sys.exit(status)
    publish()
    for page, text in pages.filled(TABLES).items():
        page.write_text(text)
    leaderboard.draw()


if __name__ == "__main__":
    main()
