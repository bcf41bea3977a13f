"""The commands `report`, `pack`, `evaluate`, `replay`, `check` and `speed`."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from teachbench.cli import FAILED
from teachbench.cli.parser import read_pairs
from teachbench.cli.printing import counted
from teachbench.errors import require
from teachbench.settings import convert


def report(parsed: Namespace) -> None:
    from teachbench.reporting import default_path, explore

    out = Path(parsed.out).expanduser() if parsed.out else default_path(parsed.folder)
    require(out.parent.is_dir(), f"there is no folder {str(out.parent)!r}")
    require(not out.is_dir(), f"{str(out)!r} is a folder: give a file, such as report.html")
    options = {key: getattr(parsed, key) for key in ("baselines", "against", "metric")}
    print(explore(parsed.folder, **options).save(out))


def pack(parsed: Namespace) -> int:
    from teachbench.analysis.packing import pack_runs

    sources, out = [Path(x).expanduser() for x in parsed.folders], Path(parsed.out).expanduser()
    bar = partial(tqdm, desc="packing", unit="run", disable=None, leave=False, delay=2)
    done = pack_runs(sources, out, parsed.policies, bar, parsed.lessons)
    for line in done.left_out:
        print(f"teachbench: {line}", file=sys.stderr)
    size = sum(path.stat().st_size for path in out.glob("*.parquet"))
    print(
        f"{counted(done.added, 'run')} added; {parsed.out} holds {done.total:,}, "
        f"{done.policies:,} with a policy, in {size / 1e6:.2f} MB"
    )
    return FAILED if done.left_out else 0


def evaluate(parsed: Namespace) -> int:
    from teachbench.benchmarks.sweeps.retests import retest_all

    test_set = None if parsed.validation else Path(parsed.test_set)
    made, left_out = retest_all(Path(parsed.folder), test_set, Path(parsed.out), parsed.trust)
    for line in left_out:
        print(f"teachbench: {line}", file=sys.stderr)
    print(f"{counted(len(made), 'run')} evaluated; next: teachbench report {parsed.out}")
    return FAILED if left_out else 0


def replay(parsed: Namespace) -> None:
    from teachbench.cli.video import write_replay
    from teachbench.storage.published import run_folder

    place, out = Path(parsed.folder).expanduser(), parsed.out and Path(parsed.out).expanduser()
    with run_folder(place, needs_policy=True) as folder:
        path, episode = write_replay(
            folder,
            out or (place / "replay.gif" if folder == place else Path(f"{folder.name}.gif")),
            task=parsed.task,
            test_task=convert(parsed.test_task, int | None, "test-task"),
            seed=convert(parsed.seed, int, "seed"),
            trust=parsed.trust,
        )
    print(f"return {episode.total_reward:.4g} in {counted(episode.length, 'step')}: {path}")


def check(parsed: Namespace) -> int:
    from teachbench.conformance import check_student, check_teacher

    pairs = read_pairs(parsed.set, "--set")
    owner = "student." if parsed.student else "teacher."
    settings: dict[str, Any] = {key.removeprefix(owner): value for key, value in pairs.items()}
    verdict = (check_student if parsed.student else check_teacher)(parsed.teacher, **settings)
    print(verdict)
    return 0 if verdict.passed else FAILED


def speed(parsed: Namespace) -> None:
    from teachbench.cli.speed import compare

    compare(convert(parsed.seconds, float, "seconds"), parsed.only)
