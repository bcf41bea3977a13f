"""Locks, which keep two processes from working on one run, also across hosts.

A process puts a lock file of its own in the run's folder, and then looks for others. If one of
those is alive it withdraws, so two may both withdraw but never both stay. On its own host a lock
lives as long as `flock` holds its file. From elsewhere it lives as long as its file keeps being
touched, since shared file systems often keep `flock` to one host. `filelock` has each of these
two kinds of lock but not both in one, and earlier releases would not see its files.
"""

import os
import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RENEW_SECONDS = 10
EXPIRY_SECONDS = 180
_PREFIX = "claim."  # Every release must see the locks of the others.


class LockLost(Exception):
    """Another process took this one for dead, and owns the run now."""


def _host() -> str:
    return re.sub(r"[^A-Za-z0-9-]", "-", socket.gethostname())


def _flock(descriptor: int, exclusive: bool) -> bool | None:
    """Whether the lock was free, or None where there are no locks."""
    try:
        import fcntl

        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except ImportError, OSError:
        return None
    return True


def _is_alive(lock: Path, now: float) -> bool:
    try:
        with lock.open("rb") as file:
            is_local = lock.name.split(".")[1] == _host()
            free = _flock(file.fileno(), exclusive=False) if is_local else None
            if free is None:
                return now - os.fstat(file.fileno()).st_mtime < EXPIRY_SECONDS
            return not free
    except FileNotFoundError:
        return False


def is_locked(folder: Path) -> bool:
    return any(_is_alive(lock, time.time()) for lock in folder.glob(f"{_PREFIX}*"))


class Lock:
    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{_PREFIX}{_host()}.{os.getpid()}.{secrets.token_hex(4)}"

    def acquire(self) -> bool:
        unlocked = self.path.with_name(f".{self.path.name}")
        self._descriptor = os.open(unlocked, os.O_CREAT | os.O_RDWR, 0o666)
        _flock(self._descriptor, exclusive=True)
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
            raise LockLost from None

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self._descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[Lock]:
    """Make the folder, wait for its lock and hold it. Work that takes minutes must renew it."""
    folder.mkdir(parents=True, exist_ok=True)
    while not (lock := Lock(folder)).acquire():
        # At random, so that two that both withdrew do not meet again.
        time.sleep(secrets.SystemRandom().uniform(0.02, 0.2))
    try:
        yield lock
    finally:
        lock.release()
