"""How our Numba code is compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from teachbench.cache import cache_root
from teachbench.kernels.cache_files import seal_cache
from teachbench.kernels.processor import target

# Without reference counting, passing arrays and records around is free, but nothing can allocate.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_INTERNAL = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return numba.njit(forceinline=False, **_INTERNAL)(function)  # Else it inherits the caller's.


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile and inline a function for an inner loop of other compiled functions."""
    return numba.njit(forceinline=True, **_INTERNAL)(function)


def viewing[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile and inline a function that returns views of arrays."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache it in the user's cache folder."""
    folder = cache_root() / "compiled" / _platform() / _digest(function.__module__)
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual
    seal_cache(dispatcher)
    _Announcer.kernels.add(dispatcher)
    return dispatcher


def _platform() -> str:
    """Hash all but the source that decides the code, since machines may share a home folder."""
    facts = target(), numba.__version__, sys.version_info[:3]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def _digest(module: str) -> str:
    """Hash a module and those that it imports names from, in its own part or in `kernels`.

    Numba itself would notice a change in a kernel's own file only.
    """
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    followed = f"from teachbench.{module.split('.')[1]}.", "from teachbench.kernels."
    for line in source.splitlines():
        if line.startswith(followed):
            digest.update(_digest(line.split()[1]).encode())
    return digest.hexdigest()[:16]


class _Announcer(event.Listener):
    """Prints a notice when the first kernel starts to compile."""

    kernels: set[Any] = set()  # noqa: RUF012
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"] in self.kernels:
            self.announced = True
            message = "compiling for this processor; it takes up to a minute and is then cached"
            print(f"teachbench: {message}", file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
