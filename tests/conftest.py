import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Importing the libraries makes much for the garbage collector to walk, and little to free."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    gc.unfreeze()  # Else PyTorch's Triton buries the summary under a list of leaks.


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left with one when the rest are done."""
    items.sort(key=lambda item: item.path.name not in ("test_engines_agree.py", "test_slurm.py"))


@pytest.fixture(scope="session")
def reference():
    """The folder of recordings of the original software, which the project does not ship."""
    folder = os.environ.get("TEACHBENCH_REFERENCE")
    if not folder:
        pytest.skip("TEACHBENCH_REFERENCE does not name a folder of reference data")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Only compiled code, which takes half a minute to make, is kept in the user's cache."""
    from teachbench.cache import cache_root  # Once the threads are limited.

    compiled, folder = cache_root().absolute() / "compiled", tmp_path_factory.mktemp("cache")
    compiled.mkdir(exist_ok=True)
    (folder / "compiled").symlink_to(compiled)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEACHBENCH_CACHE", str(folder))
        patch.setenv("TEACHBENCH_KEY_FILE", str(folder / "signing.key"))
        yield


@pytest.fixture(scope="module", autouse=True)
def frozen_libraries():
    """Else every full collection, and every search for a TimeLimit, walks all that is imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def command(capsys):
    """Runs a command line in this process, and returns its status, output and errors."""
    from teachbench.cli import main  # Once the threads are limited.

    def run(line):
        capsys.readouterr()
        return main(line.split()), *capsys.readouterr()

    return run
