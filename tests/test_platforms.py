"""Where nothing can be installed or run, one line says what is needed."""

import runpy
from pathlib import Path

import pytest

obstacle = runpy.run_path(str(Path(__file__).parents[1] / "scripts/check_platform.py"))["obstacle"]


@pytest.mark.parametrize(
    ("platform", "needed"),
    [
        (((3, 14), "Linux", "x86_64", "2.28"), None),
        (((3, 14), "Linux", "aarch64", "2.36"), None),
        (((3, 14), "Darwin", "arm64", "26.0.1"), None),
        (((3, 13), "Linux", "x86_64", "2.36"), "Python 3.14"),
        (((3, 15), "Linux", "x86_64", "2.36"), "Python 3.14"),
        (((3, 14), "Linux", "x86_64", "2.17"), "glibc 2.28"),
        (((3, 14), "Linux", "x86_64", ""), "glibc 2.28"),
        (((3, 14), "Darwin", "x86_64", "15.1"), "Intel Macs"),
        (((3, 14), "Darwin", "arm64", "13.6"), "macOS 14"),
        (((3, 14), "Windows", "AMD64", ""), "WSL"),
    ],
)
def test_the_makefile_stops_where_there_are_no_wheels(platform, needed):
    found = obstacle(*platform)
    assert needed in found if needed else found is None


def test_a_sweep_on_windows_points_to_wsl(command, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    status, _, errors = command("run --profile toy --teacher random --out out")
    assert (status, "WSL" in errors, Path("out").exists()) == (2, True, False)
