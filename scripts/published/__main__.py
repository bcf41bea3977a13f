"""Make the runs that results/ lacks, and rewrite the tables and pictures that come from it.

    python scripts/published controls       the sweeps of docs/controls.md
    python scripts/published all --seeds 1  the first seed of every sweep
    python scripts/published                no sweep: only publish what has finished
    python scripts/published --policies accel random    and one seed's policies of these

Run it from the root of the clone. Runs are made in runs/published, and may be interrupted.
"""

import argparse
import shlex
import sys
from pathlib import Path

import ascent
import controls
import costs
import defaults
import findings
import leaderboard
import long
import meta
import needs
import pages
import standings
from sweeps import CLASSROOM, GROUPS, SWEEPS

from teachbench import cli
from teachbench.analysis.defaults import FILE as DEFAULTS
from teachbench.analysis.packing import pack_runs
from teachbench.analysis.runs import read_runs
from teachbench.names import TEACHERS
from teachbench.storage import store
from teachbench.storage.packs import Pack

RESULTS, WORK = Path("results"), Path("runs/published")
_WITH_POLICIES = ("hard", "prompts")  # A walker's takes 300 kB, and results/ stays under 30 MB.
_WRITERS = (
    *(leaderboard, standings, controls, needs),
    *(ascent, findings, meta, long, costs),
)
TABLES = {name: table for writer in _WRITERS for name, table in writer.TABLES.items()}


def mark_as_done(name):
    """A sweep skips a run whose folder holds a result."""
    for run in Pack(RESULTS / name).runs.values():
        if not (WORK / name / run.name).exists():
            run.unpack(WORK / name)


def publish(teachers=()):
    """Pack what has finished, with these teachers' policies in the packs that keep any."""
    for folder in sorted({path.parents[1] for path in WORK.glob(f"*/*/{store.RESULT}")}):
        able = {run.teacher for run in read_runs(folder) if run.finished and run.has_policy}
        policies = able.intersection(teachers if folder.name in _WITH_POLICIES else ())
        lessons = folder.name == CLASSROOM and any(folder.glob(f"*/{store.SNAPSHOTS}"))
        for line in pack_runs([folder], RESULTS / folder.name, policies, lessons=lessons).left_out:
            print(f"{folder}: {line}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=", ".join([*GROUPS, *SWEEPS]))
    parser.add_argument("--seeds", type=int, help="at most this many seeds")
    parser.add_argument(
        "--policies",
        nargs="+",
        default=[],
        choices=TEACHERS.entries,
        metavar="T",
        help="whose to keep",
    )
    options = parser.parse_args()
    names = [name for given in options.names for name in GROUPS.get(given, [given])]
    if unknown := set(names) - set(SWEEPS):
        parser.error(f"there is no sweep called {' or '.join(sorted(unknown))}")

    for sweep in dict.fromkeys(sweep for name in names for sweep in SWEEPS[name]):
        mark_as_done(sweep.folder)
        command = sweep.command(str(WORK), options.seeds)
        print(command, flush=True)
        status = cli.main(shlex.split(command)[1:])
        publish()
        if status:
            sys.exit(status)
    publish(options.policies)
    DEFAULTS.write_text(defaults.text())  # First, since the tables' captions read it.
    for page, text in pages.filled(TABLES).items():
        page.write_text(text)
    leaderboard.draw()


if __name__ == "__main__":
    main()
