"""Carrying out a list of runs on this machine. Their folders are the only state."""

import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Protocol, Self, cast

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.preflight import check_parts
from teachbench.benchmarks.sweeps.stages import classrooms_to_build, with_classrooms
from teachbench.benchmarks.sweeps.trust import check_trust
from teachbench.benchmarks.training.continuing import best_shorter, finished_by_stem
from teachbench.benchmarks.training.run import describe
from teachbench.benchmarks.training.versions import THREAD_VARIABLES
from teachbench.errors import InputError, require
from teachbench.own_code.annotations import dumps
from teachbench.storage import store

_SUPERVISOR = "teachbench.benchmarks.sweeps.supervisor"
START_METHOD = "spawn" if sys.platform == "darwin" else "fork"
"""How workers start. On macOS, a fork is unsafe once torch has loaded the system's libraries."""

Failures = dict[Path, str]


class Watcher(Protocol):
    """Shows runs as they go. It is told of each running one at least every two seconds."""

    def update(self, folder: Path, state: store.State, share: float, reason: str) -> None: ...

    def stopping(self) -> None: ...


Watch = Callable[[Plan], AbstractContextManager[Watcher]]


def across_seeds[Value](
    function: Callable[[RunConfig], Value], configs: list[RunConfig]
) -> list[Value]:
    """`function` of each run, worked out once for all its seeds."""
    keys = [json.dumps(vars(config) | {"seed": 0}) for config in configs]
    one_each = dict(zip(keys, configs, strict=True))
    values = {key: function(config) for key, config in one_each.items()}
    return [values[key] for key in keys]


def check_folder(root: Path) -> None:
    try:
        nearest = next(path for path in (root, *root.absolute().parents) if path.exists())
        require(nearest.is_dir(), f"{str(nearest)!r} is a file, so results cannot go there")
        require(not (root / store.RUN).exists(), f"{str(root)!r} is the folder of a single run")
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {str(root)!r}: {error.strerror}") from None


def _lay_out(plan: Plan) -> None:
    """Give each run its folder now, so that one which never starts is still seen to be missing."""
    for config, description in zip(plan.runs, across_seeds(describe, plan.runs), strict=True):
        path = plan.folder(config) / store.RUN
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            store.write_json(path, description | {"config": config.stored()}, durable=False)


def continuation_lines(todo: Plan) -> list[str]:
    """What becomes of the runs that are longer than a finished one, and otherwise the same."""
    finished, lines = finished_by_stem(todo.root), Counter[tuple[int, str | None]]()
    for config in todo.runs if finished else ():
        is_begun = (todo.folder(config) / store.CHECKPOINT).exists()
        if not is_begun and (shorter := best_shorter(config, finished[store.stem(config.name)])):
            lines[shorter.config.steps, shorter.obstacle] += 1
    return [
        f"{count:,} run{'s' * (count > 1)}: "
        + (
            f"each starts again, and cannot continue the one of {steps:,} steps: {obstacle}"
            if obstacle
            else f"each continues the finished one of {steps:,} steps"
        ).removeprefix("each " * (count == 1))
        for (steps, obstacle), count in lines.items()
    ]


def prepare(plan: Plan, devices: bool = True) -> Plan:
    """Check everything, and only then make folders. Returns what is left to do."""
    require(platform.system() != "Windows", "runs need Linux or macOS; on Windows, use WSL")
    check_folder(plan.root)
    check_trust(plan)
    todo = plan.unfinished()
    check_parts(todo.runs, devices)
    for line in [*plan.refusal_lines(), *continuation_lines(todo)]:
        print(line, file=sys.stderr)
    _lay_out(todo)
    for config in plan.runs:  # Finished ones too, so that a label can be changed.
        if config.label:
            store.write_label(plan.folder(config), config.label)
    return todo


def carry_out(plan: Plan, watch: Watch) -> Failures:
    """Check everything, and do the runs that are not finished.

    On Ctrl-C or SIGTERM the runs are saved and stopped, and then KeyboardInterrupt is raised.
    """
    for first in classrooms_to_build(plan):
        check_folder(plan.root)
        check_trust(with_classrooms(plan))
        check_parts(plan.runs)
        print(f"first a classroom of {len(first.runs)} students, in {first.root}", file=sys.stderr)
        if failures := carry_out(first, watch):
            return failures
    todo = prepare(plan := with_classrooms(plan))
    if not todo.runs:
        return {}
    folders, ended = [*map(todo.folder, todo.runs)], 0
    failures = {}
    with watch(plan) as watcher, Supervision(todo) as supervision:
        try:
            for index, news, *reason in supervision.messages():
                if not isinstance(news, str):
                    watcher.update(folders[index], "running", news / todo.runs[index].steps, "")
                    continue
                watcher.update(folders[index], cast(store.State, news), 0, *reason)
                ended += news != "interrupted"
                if news == "failed":
                    failures[folders[index]] = reason[0]
        except KeyboardInterrupt:
            watcher.stopping()
            raise
    if ended < len(todo.runs):
        raise KeyboardInterrupt
    return failures


class Supervision:
    """A supervisor at work on some runs. Once stopped, it and all its workers have ended.

    As a context, it makes SIGTERM a KeyboardInterrupt, and stops on leaving.
    """

    def __init__(self, plan: Plan) -> None:
        self.job = dumps((plan, dumps(plugins.inline_objects(plan.runs))))
        self.line, theirs = Pipe()
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
        environment["PYTHONPATH"] = os.pathsep.join(entry or str(Path.cwd()) for entry in sys.path)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-Pm", _SUPERVISOR, str(theirs.fileno()), START_METHOD],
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
