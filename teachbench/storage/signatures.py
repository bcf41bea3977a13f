"""Signatures on pickles, which tell those that this user saved from everyone else's.

Ownership cannot tell them apart, since a downloaded file belongs to whoever downloaded it. So a
pickle ends in an HMAC under a key that only its user can read. Unpickling ignores what follows a
pickle, so earlier releases read it too.
"""

import hashlib
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

_SIZE = 32  # Of the key and of a signature, in bytes.


def key_path() -> Path:
    """Return the key's file. It is not in the cache, which users may delete or share."""
    usual = platformdirs.user_data_path("teachbench") / "signing.key"
    return Path(os.environ.get("TEACHBENCH_KEY_FILE") or usual).expanduser().absolute()


@cache
def load_key(path: Path) -> bytes:
    """Read the key, making it if needed. If none can be stored, it lasts only for this process."""
    fresh = secrets.token_bytes(_SIZE)
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:  # Mode 600.
                draft.write(fresh)
                os.fsync(draft.fileno())
                # A link appears whole and never replaces, so jobs that start at once agree.
                os.link(draft.name, path)
    with suppress(OSError):
        if len(stored := path.read_bytes()) >= _SIZE:  # Anyone could sign with an emptied key.
            return stored
    return fresh


def _signature(pickled: bytes, context: bytes) -> bytes:
    digests = (hashlib.sha256(part).digest() for part in (pickled, context))
    return hmac.digest(load_key(key_path()), b"".join(digests), "sha256")


def sign(pickled: bytes, context: bytes) -> bytes:
    """Append this user's signature to a pickle.

    It also covers `context`, the data that says where the pickle's objects go, so that nobody can
    put them to another use.
    """
    return pickled + _signature(pickled, context)


def is_own(pickled: bytes, context: bytes) -> bool:
    """Return whether this user signed the pickle with this context, and both are unchanged."""
    return hmac.compare_digest(pickled[-_SIZE:], _signature(pickled[:-_SIZE], context))
