"""The command that repeats a finished run, and the wording of its verdict."""

import sys
from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from teachbench.benchmarks.verification.repeat import Agreement, Difference, verify
from teachbench.cli import FAILED, INTERRUPTED
from teachbench.cli.printing import counted, print_table
from teachbench.errors import InputError
from teachbench.settings import convert
from teachbench.storage import store
from teachbench.storage.published import run_folder

_BAR = "repeating {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"


def check_run(parsed: Namespace) -> int:
    steps = convert(parsed.steps, int | None, "steps")
    bar = tqdm(bar_format=_BAR, disable=None, leave=False, delay=1, smoothing=0)

    def show(spent: int, total: int) -> None:
        bar.total = max(spent, total)
        bar.update(spent - bar.n)

    try:
        with bar, run_folder(Path(parsed.folder).expanduser()) as folder:
            verdict = verify(folder, steps, parsed.trust, show)
    except OSError as error:  # Elsewhere its status is 1, which here means a difference.
        raise InputError(f"cannot verify this run: {error}") from None
    except KeyboardInterrupt:
        print("teachbench: stopped, with no verdict", file=sys.stderr)
        return INTERRUPTED
    lines = _agreement(verdict) if isinstance(verdict, Agreement) else _difference(verdict)
    print_table([[line] for line in lines])
    return 0 if isinstance(verdict, Agreement) else FAILED


def _agreement(found: Agreement) -> list[str]:
    same = [f"{counted(count, 'row')} of {table}" for table, count in found.rows.items() if count]
    if found.tests:
        same.append(f"the curve and the policy's digest at {counted(found.tests, 'test')}")
    if found.tests == found.all_tests:
        same += [name for name in (store.POLICY,) if name in found.present]
        lines = [
            f"verified: all {counted(found.budget, 'step')} repeat exactly",
            f"  the same: {', '.join(same)}, and the result",
        ]
    else:
        lines = [
            f"verified in part: the first {found.steps:,} of {found.budget:,} steps repeat exactly",
            f"  the same: {', '.join(same)}",
            f"  not repeated: the later steps, {found.all_tests - found.tests} of "
            f"{counted(found.all_tests, 'test')}, the final policy, the score and the measures",
            f"  {store.RESULT} is consistent with {', '.join(['its curve', *found.present])}",
        ]
    if found.lacking:
        lines.append(f"  not stored, so not compared: {', '.join(found.lacking)}")
    return lines


def _difference(found: Difference) -> list[str]:
    lines = [f"differs: {found.where}"]
    if not found.facts:
        return lines
    lines.append("The run recorded another processor or other software than this:")
    for name, (theirs, ours) in found.facts.items():
        lines.append(f"  {name}: {theirs or 'none'} then, {ours or 'none'} here")
    return [*lines, "docs/verify.md says which runs repeat on another processor."]
