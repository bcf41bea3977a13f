"""The life of the process that does one run: lock it, resume it, save it, and say how it ended."""

import faulthandler
import os
import resource
import signal
import sys
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.training import continuing, saving
from teachbench.benchmarks.training.files import present_sources
from teachbench.benchmarks.training.run import Run, seeds_of
from teachbench.benchmarks.training.versions import versions
from teachbench.errors import InputError, located, require
from teachbench.rollout.collector import PLAYED
from teachbench.state import check_fields
from teachbench.storage import checkpoint, resuming, store
from teachbench.storage.locks import RENEW_SECONDS, Lock, LockLost

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CHECKPOINT_SECONDS = 60
_CHECKPOINT_SHARE = 0.01
_REPORT_SECONDS = 0.25


def mark_failed(folder: Path, reason: str) -> None:
    with suppress(OSError):  # On a full disk the run stays interrupted.
        store.write_json(folder / store.FAILURE, {"reason": reason})


def _log(message: str) -> None:
    with suppress(OSError):
        print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}", flush=True)


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


class Worker:
    """Sends the supervisor pairs: steps spent and a sign of life, and at last state and reason."""

    def __init__(self, plan: Plan, config: RunConfig, line: Connection) -> None:
        self.config, self.options, self.line = config, plan.options, line
        self.folder = plan.folder(config)
        self.lock = Lock(self.folder)
        self.run: Run | None = None
        self.earlier_seconds = 0.0
        self.stopping, self.done = False, threading.Event()

    def __call__(self) -> None:
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
                signal.signal(number, lambda *_: setattr(self, "stopping", True))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        ending = self._lock_and_work()
        with suppress(OSError):
            self.line.send(ending)

    def _lock_and_work(self) -> tuple[store.State, str]:
        try:
            if not self.lock.acquire():
                return "running", ""
        except OSError as error:
            return "failed", plugins.explain(error)
        watcher = threading.Thread(target=self._watch, args=(os.getppid(),), daemon=True)
        watcher.start()
        try:
            with ExitStack() as cleanup:
                is_finished = (self.folder / store.RESULT).is_file() or self._work(cleanup)
            return ("finished" if is_finished else "interrupted"), ""
        except LockLost:
            return "running", ""
        except BaseException as error:  # A user's sys.exit() is a failure too.
            with suppress(OSError):
                traceback.print_exc()
            reason = plugins.explain(error)
            mark_failed(self.folder, reason)
            return "failed", reason
        finally:
            self.done.set()
            watcher.join()
            self.lock.release()

    def _watch(self, supervisor: int) -> None:
        renewed = time.monotonic()
        while not self.done.wait(_REPORT_SECONDS):
            self.stopping |= os.getppid() != supervisor
            with suppress(OSError, LockLost):
                if time.monotonic() - renewed > RENEW_SECONDS:
                    self.lock.renew()
                    renewed = time.monotonic()
                if self.run:
                    curriculum = self.run.curriculum
                    self.line.send((curriculum.spent, curriculum.steps + PLAYED.decisions))

    def _work(self, cleanup: ExitStack) -> bool:
        self._open_log()
        (self.folder / store.FAILURE).unlink(missing_ok=True)
        config = self.config
        now = present_sources(config)
        edited = [owner for owner, digest in config.sources.items() if now.get(owner) != digest]
        require(not edited, f"the {' and '.join(edited)} changed after the sweep began")
        # Before the seeding, so that the library's own random draws change no result.
        wandb = cleanup.enter_context(self._wandb()) if self.options.wandb else None
        saving.seed_global_generators(seeds_of(config)["global"])
        run = Run(config)
        if not self._resume(run):
            run.write_to(self.folder, self.lock.renew)
            self._continue(run)
        self.run = run
        curve_logs = [log for log in (self._tensorboard(), wandb) if log]
        keep = continuing.Checkpointer(run, self.options.keep_state, self._cpu_seconds)
        due = time.monotonic() + (self.options.checkpoint_every or _CHECKPOINT_SECONDS)

        def between_rollouts() -> bool:
            nonlocal due
            for log in curve_logs:
                log(run.curve)
            keep()
            stopping = self.stopping  # Read once: a signal during a save is for the next rollout.
            if stopping or time.monotonic() >= due:
                usual = max(_CHECKPOINT_SECONDS, self._save(run) / _CHECKPOINT_SHARE)
                due = time.monotonic() + (self.options.checkpoint_every or usual)
            return stopping

        if not run.train(should_stop=between_rollouts):
            return False
        result = run.conclude() | keep.verdict() | {"cpu_seconds": self._cpu_seconds()}
        result["identity"] = self.folder.name.rpartition("_")[2]
        for log in curve_logs:
            log(result["curve"])
        if wandb:
            wandb.conclude(result)
        run.writer.finish(result, run.student.get_policy())
        _log(f"finished, with at most {_peak_megabytes():.0f} MB of memory")
        return True

    def _cpu_seconds(self) -> float:
        return self.earlier_seconds + time.process_time()

    def _open_log(self) -> None:
        with (self.folder / store.LOG).open("ab") as log:
            for descriptor in (1, 2):
                os.dup2(log.fileno(), descriptor)
        faulthandler.enable()
        faulthandler.register(signal.SIGUSR1)  # The supervisor asks where a run hangs.
        _log("started")

    def _tensorboard(self) -> Any:
        if not self.options.tensorboard:
            return None
        from teachbench.benchmarks.sweeps.tensorboard import CurveLog

        return CurveLog(self.folder)

    def _wandb(self) -> Any:
        from teachbench.benchmarks.sweeps.wandb import WandbLog

        return WandbLog(self.folder, self.config)

    def _save(self, run: Run) -> float:
        """Write a checkpoint, and return the seconds that it took."""
        started = time.monotonic()
        try:
            header = {"run": self.folder.name, "cpu_seconds": self._cpu_seconds()}
            parts = saving.capture(run, run.teacher) | run.writer.bookmark()
            checkpoint.write(self.folder / store.CHECKPOINT, header | parts)
        except TypeError as error:
            _log(f"no checkpoint, so an interrupted run starts again: {error}")
            return time.monotonic() - started
        cost = time.monotonic() - started
        _log(f"checkpoint at step {run.curriculum.steps} in {cost:.3f} s")
        return cost

    def _continue(self, run: Run) -> None:
        """Start from a finished run with a smaller budget, if one allows it."""
        namesakes = self.folder.parent.glob(f"{store.stem(self.folder.name)}_*")
        if not (shorter := continuing.best_shorter(self.config, namesakes)):
            return
        obstacle = shorter.obstacle
        try:
            kept = None if obstacle else continuing.read_kept(shorter)
        except InputError as error:
            kept, obstacle = None, f"its files are damaged ({error})"
        if kept is None:
            _log(f"starts again, and does not continue {shorter.folder.name}: {obstacle}")
            return
        with located(shorter.folder / store.CONTINUATION):
            continuing.take_over(run, shorter.config, *kept, self.options.trust)
        self.earlier_seconds = kept[0]["cpu_seconds"]
        _log(f"continues {shorter.folder.name} from step {run.curriculum.steps}")

    def _resume(self, run: Run) -> bool:
        path = self.folder / store.CHECKPOINT
        if not path.is_file():
            return False
        try:
            saved, tables = resuming.read_with_tables(path)
            needed = "run", "cpu_seconds", "tables", "state"
            check_fields(Run, saved, needed, known=["pickle", "checksums"])
            if saved["run"] != self.folder.name:
                raise resuming.Unusable(path, "is another run's")
        except resuming.Unusable as damage:
            _log(f"{damage}, so the run starts again; it is kept as *{resuming.SUFFIX}")
            resuming.set_aside(path, damage.path)
            return False
        with located(path):
            saving.reinstate(run, run.teacher, saved, self.options.trust)
        resuming.put_back(self.folder, tables)
        run.writer = store.RunWriter(self.folder, saved["tables"], self.lock.renew)
        self.earlier_seconds = saved["cpu_seconds"]
        _log(f"resumed at step {run.curriculum.steps} with {versions()}")
        return True
