"""Carrying out a list of runs on this machine. Their folders are the only state."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing import Pipe
from pathlib import Path
from pickle import PicklingError
from typing import Any, Self, TypeVar

import cloudpickle
from tqdm import tqdm

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.costs import cpu_seconds
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.sweeps.stages import classrooms_to_build, seated
from teachbench.benchmarks.sweeps.worker import Options
from teachbench.benchmarks.training.run import describe
from teachbench.errors import InputError, require
from teachbench.settings import resolve_settings
from teachbench.storage import store

MOST_WORKERS = 1024
_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)
_SUPERVISOR = "teachbench.benchmarks.sweeps.supervisor"
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"

Failures = dict[Path, str]
Value = TypeVar("Value")


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def across_seeds(function: Callable[[RunConfig], Value], configs: list[RunConfig]) -> list[Value]:
    """`function` of each run, worked out once for all its seeds."""
    keys = [json.dumps(vars(config) | {"seed": 0}) for config in configs]
    values = {
        key: function(config) for key, config in dict(zip(keys, configs, strict=True)).items()
    }
    return [values[key] for key in keys]


def unfinished(configs: list[RunConfig], root: Path) -> list[RunConfig]:
    return [config for config in configs if not (root / config.name / store.RESULT).is_file()]


def make_options(**given: Any) -> Options:
    """Options from text or numbers, checked."""
    options = Options(**resolve_settings(Options, given, "sweep", {"workers": usable_cores()}))
    require(
        1 <= options.workers <= MOST_WORKERS,
        f"workers must be from 1 to {MOST_WORKERS}, not {options.workers}",
    )
    require(options.hang_after > 0, "hang-after must be above 0 seconds")
    every = options.checkpoint_every
    require(every is None or every > 0, "checkpoint-every must be above 0 seconds")
    require(
        not options.tensorboard or find_spec("tensorboard"),
        "logging for TensorBoard needs `pip install tensorboard`",
    )
    return options


def _check_folder(root: Path) -> None:
    try:
        nearest = next(path for path in (root, *root.absolute().parents) if path.exists())
        require(nearest.is_dir(), f"{str(nearest)!r} is a file, so results cannot go there")
        require(not (root / store.RUN).exists(), f"{str(root)!r} is the folder of a single run")
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {str(root)!r}: {error.strerror}") from None


def _lay_out(configs: list[RunConfig], root: Path) -> None:
    """Give each run its folder now, so that one which never starts is still seen to be missing."""
    for config, description in zip(configs, across_seeds(describe, configs), strict=True):
        path = root / config.name / store.RUN
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            store.write_json(path, description | {"config": vars(config)}, durable=False)


def prepare(plan: Plan, root: Path, devices: bool = True) -> list[RunConfig]:
    """Check everything, and only then make folders. Returns the runs that are left to do."""
    _check_folder(root)
    todo = unfinished(plan.runs, root)
    check_parts(todo, devices)
    try:
        cloudpickle.dumps(plugins.inline_objects(todo))
    except (TypeError, PicklingError) as error:
        raise InputError(
            f"your class uses something that a worker cannot be sent: {error}"
        ) from None
    for line in plan.refusal_lines():
        print(line, file=sys.stderr)
    _lay_out(todo, root)
    return todo


def carry_out(plan: Plan, root: Path, options: Options) -> Failures:
    """Check everything, and do the runs that are not finished.

    On Ctrl-C or SIGTERM the runs are saved and stopped, and then KeyboardInterrupt is raised.
    """
    for folder, first in classrooms_to_build(plan, root).items():
        _check_folder(root)
        check_parts(plan.runs)
        print(f"first a classroom of {len(first.runs)} students, in {folder}", file=sys.stderr)
        if failures := carry_out(first, folder, options):
            return failures
    todo = prepare(plan := seated(plan, root), root)
    if not todo:
        return {}
    progress = _Progress(todo, len(plan.runs), root)
    with progress.bar, Supervision(todo, root, options) as supervision:
        for message in supervision.messages():
            progress.hear(*message)
    if progress.ended < len(todo):
        raise KeyboardInterrupt
    return progress.failures


class _Progress:
    def __init__(self, todo: list[RunConfig], total: int, root: Path) -> None:
        self.todo, self.total, self.root = todo, total, root
        self.weights = [round(1000 * each) for each in across_seeds(cpu_seconds, todo)]
        self.counted = [0] * len(todo)
        self.ended = 0
        self.failures: Failures = {}
        in_notebook = "ipykernel" in sys.modules
        self.bar = tqdm(
            desc=self._label(),
            total=sum(self.weights),
            bar_format=_BAR,
            file=sys.stdout if in_notebook else sys.stderr,  # Jupyter paints stderr red.
            smoothing=0,
            miniters=0,
            mininterval=0.25 if in_notebook or sys.stderr.isatty() else 30,
        )

    def _label(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        return f"{self.total - len(self.todo) + self.ended}/{self.total} runs{failed}"

    def hear(self, index: int, news: Any, reason: str = "") -> None:
        config = self.todo[index]
        if news == "interrupted":
            return
        if news == "failed":
            self.failures[self.root / config.name] = reason
        if news in ("finished", "failed"):
            self.ended, share = self.ended + 1, 1.0
            self.bar.set_description_str(self._label(), refresh=False)
        else:
            share = min(0.99, news / config.steps)
        count = round(self.weights[index] * share)
        self.bar.update(count - self.counted[index])
        self.counted[index] = count


class Supervision:
    """A supervisor at work on some runs. Once stopped, it and all its workers have ended.

    As a context, it makes SIGTERM a KeyboardInterrupt, and stops on leaving.
    """

    def __init__(self, configs: list[RunConfig], root: Path, options: Options) -> None:
        self.job = cloudpickle.dumps((configs, root, options, plugins.inline_objects(configs)))
        self.line, theirs = Pipe()
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, "1")
        environment["PYTHONPATH"] = os.pathsep.join(entry or str(Path.cwd()) for entry in sys.path)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-Pm", _SUPERVISOR, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=[theirs.fileno()],
            )

    def messages(self) -> Iterator[Any]:
        with suppress(EOFError, ConnectionError):
            self.line.send_bytes(self.job)
            while True:
                yield self.line.recv()
        if (status := self.process.wait()) not in (0, -signal.SIGINT, -signal.SIGTERM):
            raise ChildProcessError(f"the sweep's supervisor died with status {status}")

    def stop(self) -> None:
        self.line.close()
        self.process.terminate()
        while self.process.poll() is None:
            with suppress(KeyboardInterrupt):  # It stops within seconds in any case.
                self.process.wait()

    def __enter__(self) -> Self:
        self.usual_handler = None
        if threading.current_thread() is threading.main_thread():
            self.usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self.usual_handler is not None:
            signal.signal(signal.SIGTERM, self.usual_handler)
