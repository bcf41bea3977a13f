"""Claims, which keep two processes from working on one run, also across hosts.

A claimant puts a file of its own in the run's folder, and then looks for others. If one of those
is alive it withdraws, so two may both withdraw but never both stay. On its own host a claim lives
as long as its file is locked. From elsewhere it lives as long as its file keeps being touched,
since shared file systems often keep locks to one host.
"""

import os
import re
import secrets
import socket
import time
from pathlib import Path

RENEW_SECONDS = 10
EXPIRY_SECONDS = 180
_PREFIX = "claim."


class ClaimLost(Exception):
    """Another process took this one for dead, and owns the run now."""


def _host() -> str:
    return re.sub(r"[^A-Za-z0-9-]", "-", socket.gethostname())


def _lock(descriptor: int, exclusive: bool) -> bool | None:
    """Whether the lock was free, or None where there are no locks."""
    try:
        import fcntl

        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except (ImportError, OSError):
        return None
    return True


def _is_alive(claim: Path, now: float) -> bool:
    try:
        with claim.open("rb") as file:
            is_local = claim.name.split(".")[1] == _host()
            free = _lock(file.fileno(), exclusive=False) if is_local else None
            if free is None:
                return now - os.fstat(file.fileno()).st_mtime < EXPIRY_SECONDS
            return not free
    except FileNotFoundError:
        return False


def is_claimed(folder: Path) -> bool:
    return any(_is_alive(claim, time.time()) for claim in folder.glob(f"{_PREFIX}*"))


class Claim:
    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{_PREFIX}{_host()}.{os.getpid()}.{secrets.token_hex(4)}"

    def acquire(self) -> bool:
        unlocked = self.path.with_name(f".{self.path.name}")
        self._descriptor = os.open(unlocked, os.O_CREAT | os.O_RDWR, 0o666)
        _lock(self._descriptor, exclusive=True)
        unlocked.rename(self.path)
        now = self.path.stat().st_mtime  # The file server's clock, which every host shares.
        others = set(self.path.parent.glob(f"{_PREFIX}*")) - {self.path}
        if any(_is_alive(other, now) for other in others):
            self.release()
            return False
        for other in others:
            other.unlink(missing_ok=True)
        return True

    def renew(self) -> None:
        try:
            os.utime(self.path)
        except FileNotFoundError:
            raise ClaimLost from None

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self._descriptor)
