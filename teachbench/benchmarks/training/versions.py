"""What a run records of the software and the processor, which decide its rounding."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from threadpoolctl import threadpool_info

from teachbench.version import __version__

ARITHMETIC = 1
"""The revision of our own rounding. Raise it when a released run would no longer repeat exactly."""

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)
"""A run has each at 1, since the number of threads decides the order of a sum."""

_LIBRARIES = (
    *("box2d", "box2d-py", "ufal.pybox2d", "gymnasium", "minigrid", "numba", "numpy"),
    *("scipy", "stable-baselines3", "torch"),
)


def _processor() -> str:
    """With its widest vectors, which decide the rounding, and its family, which hints at its speed.

    Virtual machines hide the model.
    """
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    name = facts.get("model name") or platform.processor() or platform.machine()
    if family := facts.get("cpu family"):
        name += f" (family {family})"
    flags = facts.get("flags", "").split()
    if "avx512f" in flags:
        return f"{name} with AVX-512"
    return f"{name} with AVX2" if "avx2" in flags else name


@cache
def versions() -> dict[str, str]:
    found = {
        "python": platform.python_version(),
        "machine": platform.machine(),
        "processor": _processor(),
    }
    # They decide the rounding too, and two processors of one name may be given different ones.
    pools = [pool for pool in threadpool_info() if pool["internal_api"] == "openblas"]
    if kernels := sorted({pool["architecture"] for pool in pools if pool["architecture"]}):
        found["openblas kernels"] = " and ".join(kernels)
    found["teachbench"] = __version__  # A clone's metadata is that of the day it was installed.
    for library in _LIBRARIES:
        for distribution in metadata.distributions(name=library):
            found.setdefault(library, distribution.version)
    return found
