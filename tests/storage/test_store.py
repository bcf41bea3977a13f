"""Files that several writers replace at once."""

from pathlib import Path

from teachbench.storage import store


def test_writers_with_one_process_id_do_not_mix_their_files():
    path = Path("report.html")
    with store.replacing(path) as first:
        first.write(b"first")
        with store.replacing(path) as second:
            second.write(b"the second")
        assert path.read_bytes() == b"the second"
    assert path.read_bytes() == b"first" and list(Path().iterdir()) == [path]
