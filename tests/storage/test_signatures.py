"""Signatures tell this user's pickles from all others."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teachbench.storage import signatures
from teachbench.storage.signatures import is_own, key_path, sign

load_uncached = signatures.load_key.__wrapped__


@given(st.binary(), st.binary(), st.data())
def test_any_change_voids_the_signature(content, context, data):
    pickled = pickle.dumps(content)
    signed = bytearray(sign(pickled, context))
    assert pickle.loads(signed) == content
    assert is_own(bytes(signed), context)
    assert not is_own(pickled, context) and not is_own(bytes(signed), context + b" ")
    signed[data.draw(st.integers(0, len(signed) - 1))] ^= 1
    assert not is_own(bytes(signed), context)


def test_jobs_that_start_at_once_agree_on_one_private_key(monkeypatch):
    path, barrier = Path("home/new/key"), Barrier(8)
    monkeypatch.setattr(signatures.os, "fsync", lambda _: barrier.wait())  # All have found no key.
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(load_uncached, [path] * 8))
    assert keys == {path.read_bytes()}
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["empty", "empty/unwritable"])
def test_without_a_stored_key_no_other_process_is_trusted(name, monkeypatch):
    Path("empty").touch()
    monkeypatch.setenv("TEACHBENCH_KEY_FILE", name)
    assert is_own(sign(b"pickle", b""), b"")
    assert load_uncached(key_path()) != load_uncached(key_path())
