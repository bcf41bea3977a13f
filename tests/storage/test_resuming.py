"""What a checkpoint and its tables give back is what was saved, or else they are refused."""

from pathlib import Path

import numpy as np
import pytest

from teachbench.errors import InputError
from teachbench.storage import checkpoint, store
from teachbench.storage.resuming import Unusable, put_back, read_with_tables

PATH, TABLE = Path(store.CHECKPOINT), Path(store.EPISODES)
ROWS = b'step,item\n1,plain\n2,"two\nlines"\n'


def save(with_checksums=True):
    writer = store.RunWriter(Path())
    writer.add_row(store.EPISODES, {"step": 1, "item": "plain"})
    writer = store.RunWriter(Path(), writer.commit())  # The checksum survives a resumption.
    writer.add_row(store.EPISODES, {"step": 2, "item": "two\nlines"})
    mark = writer.bookmark() if with_checksums else {"tables": writer.commit()}
    checkpoint.write(PATH, mark | {"state": np.arange(3)})
    writer.add_row(store.EPISODES, {"step": 3, "item": "later"})
    writer.flush()


@pytest.mark.parametrize("path", [PATH, TABLE], ids=str)
def test_no_flipped_bit_changes_what_is_read(path):
    save()
    whole, refused = path.read_bytes(), 0
    for bit in range(8 * len(whole)):
        data = bytearray(whole)
        data[bit // 8] ^= 1 << bit % 8
        path.write_bytes(data)
        try:
            saved, tables = read_with_tables(PATH)
        except Unusable as damage:
            assert damage.path == path
            refused += 1
        else:
            assert (saved["state"].tolist(), tables) == ([0, 1, 2], {store.EPISODES: ROWS})
    assert refused >= 8 * len(ROWS)


@pytest.mark.parametrize("with_checksums", [True, False], ids=["now", "release 1"])
def test_windows_line_ends_are_undone_and_half_a_row_is_refused(with_checksums):
    save(with_checksums)
    TABLE.write_bytes(TABLE.read_bytes().replace(b"\n", b"\r\n"))
    put_back(Path(), read_with_tables(PATH)[1])
    assert TABLE.read_bytes() == ROWS
    TABLE.write_bytes(b"\xef\xbb\xbf" + ROWS)
    with pytest.raises(Unusable, match=r"episodes\.csv has changed"):
        read_with_tables(PATH)


def test_a_later_format_is_not_taken_for_damage():
    checkpoint.write(PATH, {"format_version": 99})
    with pytest.raises(InputError, match="later teachbench") as caught:
        read_with_tables(PATH)
    assert not isinstance(caught.value, Unusable)
