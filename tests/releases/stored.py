"""What each release wrote, in the folders that scripts/generate/release_fixtures.py fills."""

import json
import tarfile
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(
    (path for path in HERE.iterdir() if path.name.isdecimal()), key=lambda path: int(path.name)
)


def unpack_runs(release, folder):
    """Fill `folder` as the release's user left it, and return the flags of each of their sweeps."""
    with tarfile.open(release / "runs.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "sweeps.json").read_bytes())
