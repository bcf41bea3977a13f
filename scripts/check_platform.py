"""Stops the Makefile before it makes .venv, where the pinned packages have no wheels."""

import platform
import sys


def _numbers(version):
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def obstacle(python, system, machine, release):
    """What is needed, or None. `release` is that of macOS, or on Linux of glibc."""
    if python != (3, 14):
        return "Python 3.14, as Box2D has no build for 3.15; name it: `make demo PYTHON=PATH`"
    if system == "Darwin":
        if machine != "arm64":
            return "Apple silicon and a Python built for it: Numba has no wheels for Intel Macs"
        return None if _numbers(release) >= (14,) else "macOS 14 or later"
    if system != "Linux":
        return "Linux or macOS; on Windows, run it inside WSL"
    if machine not in ("x86_64", "aarch64") or _numbers(release) < (2, 28):
        return "Linux on x86-64 or 64-bit Arm, with glibc 2.28 or later"
    return None


if __name__ == "__main__":
    found = platform.mac_ver()[0] or platform.libc_ver()[1]
    needed = obstacle(sys.version_info[:2], platform.system(), platform.machine(), found)
    sys.exit(needed and f"teachbench needs {needed}")
