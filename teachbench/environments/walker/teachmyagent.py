"""Reads the terrain network and the test sets of a user's TeachMyAgent checkout."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.environments.walker.cppn import LAYERS, Weights
from teachbench.errors import InputError, require

_WEIGHTS = "environments/envs/PCGAgents/CPPN/weights/same_ground_ceiling_cppn/.data-00000-of-00001"
_TEST_SET = "teachers/test_sets/{}_test_set_v1.pkl"
_LARGEST_FILE = 2**20


def _find(checkout: str | Path, relative: str) -> Path:
    root = Path(checkout).expanduser()
    for path in (root / "TeachMyAgent" / relative, root / relative):
        if path.is_file():
            require(path.stat().st_size <= _LARGEST_FILE, f"{path} is too large to be the original")
            return path
    raise InputError(f"{root} is not a TeachMyAgent checkout: it lacks TeachMyAgent/{relative}")


def read_weights(checkout: str | Path) -> Weights:
    """Read the five matrices from the checkpoint's data file, without TensorFlow."""
    path = _find(checkout, _WEIGHTS)
    sizes = [rows * columns for rows, columns in LAYERS]
    numbers = np.fromfile(path, "<f4")
    intact = len(numbers) == sum(sizes) and np.isfinite(numbers).all()
    require(intact, f"{path} does not hold the terrain network's {sum(sizes):,} weights")
    matrices = np.split(numbers, np.cumsum(sizes)[:-1])
    return [matrix.reshape(shape) for matrix, shape in zip(matrices, LAYERS, strict=True)]


class _Recorded:
    """A stub for an array or a dtype, which only records its pickled arguments and state."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArrayUnpickler(pickle.Unpickler):
    """An unpickler that accepts only NumPy arrays, and runs nothing that the file names."""

    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] != "numpy" or name not in ("_reconstruct", "ndarray", "dtype"):
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return _Recorded


def read_test_set(checkout: str | Path, name: str) -> np.ndarray:
    """Read the "walking", "swimming" or "climbing" tasks, of shape (tasks, 8)."""
    path = _find(checkout, _TEST_SET.format(name))
    try:
        with path.open("rb") as file:
            _, shape, dtype, by_column, data = _ArrayUnpickler(file).load().state
        kind = {"f4": "f4", "f8": "f8"}[dtype.arguments[0]]
        tasks: np.ndarray = np.frombuffer(data, dtype.state[1] + kind)
        tasks = tasks.reshape(shape, order="F" if by_column else "C")
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{path} is not a plain NumPy array of numbers: {error}") from None
    is_table = tasks.ndim == 2 and len(tasks) and tasks.shape[1] == 8 and np.isfinite(tasks).all()
    require(is_table, f"{path} does not hold tasks of 8 finite numbers")
    return tasks.astype(float)
