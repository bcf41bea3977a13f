import pytest

from teachbench.teachers.common.regret import vae


@pytest.fixture(autouse=True)
def vae_cache(tmp_path, monkeypatch):
    """An empty cache for CLUTR alone: compiled kernels stay where they are."""
    folder = tmp_path / "cache"
    folder.mkdir()
    monkeypatch.setattr(vae, "cache_root", lambda: folder)
    return folder
