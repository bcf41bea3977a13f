"""The process that starts a worker for each run. If it forks, it loads the libraries for them all.

It is a fresh interpreter, so the caller's script, notebook and threads play no part.
"""

import gc
import importlib
import multiprocessing
import os
import pickle
import random
import signal
import sys
import time
from collections import deque
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

from teachbench import plugins
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.preflight import preload
from teachbench.benchmarks.sweeps.worker import STOP_SIGNALS, Worker, mark_failed
from teachbench.storage import store

GRACE_SECONDS = 8.0
"""How long a worker gets to reach a checkpoint once it is told to stop."""


def _host_inline(pickled: bytes) -> None:
    """Give this process the classes of the caller's notebook or script."""
    vars(plugins.inline_module()).update(pickle.loads(pickled))


def _work(plan: Plan, line: Connection, inline: bytes | None) -> None:
    if inline:
        _host_inline(inline)
    Worker(plan, plan.runs[0], line)()


class _Job:
    def __init__(self, index: int, plan: Plan, start_method: str, inline: bytes | None) -> None:
        self.index, self.folder = index, plan.folder(plan.runs[index])
        context: Any = multiprocessing.get_context(start_method)
        self.line, theirs = context.Pipe(duplex=False)
        own = plan.of([plan.runs[index]])
        self.process = context.Process(target=_work, args=(own, theirs, inline))
        # The worker unblocks them once it can stop in good order, which may take seconds.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        self.process.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        theirs.close()
        self.spent, self.steps, self.moved_at = 0, 0, time.monotonic()
        self.ending: tuple[str, str] | None = None

    def listen(self) -> None:
        with suppress(EOFError):
            while self.line.poll():
                first, second = message = self.line.recv()
                if isinstance(first, str):
                    self.ending = message
                elif second != self.steps:
                    self.spent, self.steps, self.moved_at = first, second, time.monotonic()

    def kill(self, ending: tuple[str, str]) -> None:
        self.process.kill()
        self.process.join()
        self.ending = self.ending or ending

    def kill_as_hung(self, seconds: float) -> None:
        os.kill(self.process.pid or 0, signal.SIGUSR1)
        self.process.join(0.2)  # Time to write its stack to the log.
        self.kill(("failed", f"it hung: no step for {seconds:g} seconds"))

    def cause_of_death(self) -> str:
        code = self.process.exitcode or 0
        if code >= 0:
            return f"its process exited with status {code}"
        hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
        return f"its process was ended by {signal.Signals(-code).name}{hint}"


class Supervisor:
    """Tells the caller (index, steps spent) as a run goes, and then (index, state, reason)."""

    def __init__(self, caller: Connection, start_method: str) -> None:
        self.caller, self.start_method = caller, start_method
        self.stop_by: float | None = None
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, lambda *_: self._stop())
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Slurm's warning is for the caller.
        self.plan, self.inline = pickle.loads(caller.recv_bytes())
        self.queue = deque(range(len(self.plan.runs)))
        self.elsewhere: dict[int, float] = {}
        """Runs that another sweep holds, and when to look at each again."""
        self.jobs: list[_Job] = []

    def _stop(self) -> None:
        self.stop_by = self.stop_by or time.monotonic() + GRACE_SECONDS

    def _tell(self, *message: object) -> None:
        try:
            self.caller.send(message)
        except OSError:
            self._stop()

    def _load_for_forks(self) -> None:
        _host_inline(self.inline)
        self.inline = None  # A fork inherits them.
        # The libraries are never freed, so neither this process nor a worker need search them.
        gc.disable()
        preload(self.plan.runs, lambda: bool(self.stop_by or self.caller.poll()))
        if self.plan.options.wandb:
            importlib.import_module("wandb")
        gc.collect()
        gc.freeze()
        gc.enable()

    def serve(self) -> None:
        if self.start_method == "fork":
            self._load_for_forks()
        else:
            resource_tracker.ensure_running()  # The first spawn would, and unblock the signals.
        while self.jobs or (not self.stop_by and (self.queue or self.elsewhere)):
            if self.caller.poll():  # All that the caller ever says, or its death, means stop.
                self._stop()
            self._start_jobs()
            wait([job.process.sentinel for job in self.jobs], timeout=0.25)
            for job in list(self.jobs):
                self._attend(job)

    def _start_jobs(self) -> None:
        due = [index for index, when in self.elsewhere.items() if when <= time.monotonic()]
        workers = self.plan.options.workers
        while not self.stop_by and len(self.jobs) < workers and (self.queue or due):
            index = self.queue.popleft() if self.queue else due.pop()
            was_elsewhere = self.elsewhere.pop(index, None) is not None
            state, reason = store.run_state(self.plan.folder(self.plan.runs[index]))
            if state == "running":
                self._put_off(index)
            elif state == "finished" or (state == "failed" and was_elsewhere):
                self._tell(index, state, reason)
            else:
                self.jobs.append(_Job(index, self.plan, self.start_method, self.inline))
                self._tell(index, 0)

    def _put_off(self, index: int) -> None:
        # At random, so that two sweeps that both withdrew do not meet again.
        self.elsewhere[index] = time.monotonic() + random.SystemRandom().uniform(0.2, 1.5)
        config = self.plan.runs[index]
        self._tell(index, round(store.share_done(self.plan.folder(config)) * config.steps))

    def _attend(self, job: _Job) -> None:
        job.listen()
        if job.process.is_alive():
            if self.stop_by and time.monotonic() > self.stop_by:
                job.kill(("interrupted", ""))
            elif self.stop_by:
                job.process.terminate()
            elif time.monotonic() - job.moved_at > self.plan.options.hang_after:
                job.kill_as_hung(self.plan.options.hang_after)
            self._tell(job.index, job.spent)
        if job.process.is_alive():
            return
        job.listen()
        self.jobs.remove(job)
        state, reason = job.ending or ("failed", job.cause_of_death())
        job.line.close()
        job.process.close()
        if state == "running":
            self._put_off(job.index)
            return
        if state == "failed" and store.run_state(job.folder)[0] in ("interrupted", "waiting"):
            mark_failed(job.folder, reason)
        self._tell(job.index, state, reason)


if __name__ == "__main__":
    with suppress(EOFError):  # The caller went away before it said what to do.
        Supervisor(Connection(int(sys.argv[1])), sys.argv[2]).serve()
    os._exit(0)  # Unloading torch takes a noticeable time, and nothing is left to tidy.
