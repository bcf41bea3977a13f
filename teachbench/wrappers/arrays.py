"""Conversions between NumPy and the arrays of PyTorch or JAX, neither of which is imported."""

import sys
from typing import Any

import numpy as np

from teachbench.errors import InputError


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def to_numpy(values: Any, name: str) -> np.ndarray:
    """Return a list or any library's array as a NumPy array, which may share its memory."""
    if _is_tensor(values):
        values = values.detach().cpu()
        values = (values.double() if values.is_floating_point() else values).numpy()  # bfloat16
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:  # Also JAX's, for the tracer of a jitted function.
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as an array: {cause}") from None


def like(example: Any, array: np.ndarray) -> Any:
    """Move numbers to the example's library and device, in that library's default precision."""
    if array.dtype.kind not in "biuf":
        return array
    if _is_tensor(example):
        torch = sys.modules["torch"]
        dtype = torch.get_default_dtype() if array.dtype.kind == "f" else None
        return torch.as_tensor(array, dtype=dtype, device=example.device)
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(example, jax.Array):
        return jax.device_put(array, example.device if len(example.devices()) == 1 else None)
    return array
