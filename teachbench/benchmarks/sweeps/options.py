"""How a sweep's runs are carried out. None of it changes a result."""

import math
import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import proclimits

from teachbench.errors import require
from teachbench.extras import WANDB
from teachbench.settings import resolve_settings

MOST_WORKERS = 1024
_PROCESS_BYTES = 500_000_000
"""The memory to allow for a worker, or for the supervisor."""


@dataclass(frozen=True, kw_only=True)
class Options:
    workers: int = 1
    checkpoint_every: float | None = None
    """Seconds. None is a minute, or longer where saving would take over 1% of the time."""
    hang_after: float = 1800.0
    """Seconds without a step after which a run has failed."""
    tensorboard: bool = False
    wandb: bool = False
    keep_state: float = 20.0
    """The most megabytes that a finished run keeps, so that it can be continued."""
    trust: bool = False
    """Whether to unpickle checkpoints that this user did not sign."""


def default_workers() -> int:
    """Count the workers that fit the cores and the memory, within a container's or job's limits."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    budget = proclimits.get_memory_budget()
    memory = budget.available if budget else proclimits.get_machine_memory_bytes() or math.inf
    room = memory / _PROCESS_BYTES - 1
    return max(1, int(min(cores, proclimits.get_cpu_limit() or cores, room, MOST_WORKERS)))


def make_options(**given: Any) -> Options:
    """Options from text or numbers, checked."""
    options = Options(**resolve_settings(Options, given, "sweep", {"workers": default_workers()}))
    count, every = options.workers, options.checkpoint_every
    require(1 <= count <= MOST_WORKERS, f"workers must be from 1 to {MOST_WORKERS}, not {count}")
    require(options.hang_after > 0, "hang-after must be above 0 seconds")
    require(every is None or every > 0, "checkpoint-every must be above 0 seconds")
    require(options.keep_state >= 0, "keep-state must be 0 or more megabytes")
    can_log = not options.tensorboard or find_spec("tensorboard")
    require(can_log, "logging for TensorBoard needs `pip install tensorboard`")
    if options.wandb:
        WANDB.require("--wandb")
    return options
