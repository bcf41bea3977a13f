"""Products of single-precision matrices.

Each entry's terms are added in the order of the inner index, one fused step each. Vectors run along
a row of the result, so their width changes no bit.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.codegen import get_host_cpu_features

from teachbench.kernels.compiling import compiled, inlined, viewing
from teachbench.kernels.rows import add_multiple, load, store, unchecked
from teachbench.kernels.simd import WIDTH, in_lane, lanes

ROWS_AT_ONCE = 6
_FEATURES = numba.config.CPU_FEATURES or get_host_cpu_features()
# Six rows of this many floats fill three quarters of the processor's registers.
_PANEL = 4 * WIDTH if "+avx512f" in _FEATURES else WIDTH
_DEPTH = 128  # So many rows of a panel stay in the nearest cache.


def _for_panels(
    name: str, read: Callable[..., Any], write: Callable[..., Any]
) -> Callable[..., None]:
    def add_panel(c: np.ndarray, base: np.ndarray, a: np.ndarray, b: np.ndarray, j: int) -> None:
        last, own = len(c) - 1, len(base) > 1
        for i0 in range(0, len(c), ROWS_AT_ONCE):
            # Past the end, the last row is worked out again.
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
            a0, a1, a2, a3, a4, a5 = a[i0], a[i1], a[i2], a[i3], a[i4], a[i5]
            c0, c1, c2 = read(base, own * i0, j), read(base, own * i1, j), read(base, own * i2, j)
            c3, c4, c5 = read(base, own * i3, j), read(base, own * i4, j), read(base, own * i5, j)
            for k in range(np.uint64(len(b))):  # Unsigned is quicker.
                row = read(b, k, j)
                c0, c1 = add_multiple(c0, a0[k], row), add_multiple(c1, a1[k], row)
                c2, c3 = add_multiple(c2, a2[k], row), add_multiple(c3, a3[k], row)
                c4, c5 = add_multiple(c4, a4[k], row), add_multiple(c5, a5[k], row)
            for i, sums in (i0, c0), (i1, c1), (i2, c2), (i3, c3), (i4, c4), (i5, c5):
                write(c, i, j, sums)

    add_panel.__qualname__ = name  # Its symbol, which must differ between the two.
    return compiled(add_panel)


_add_whole_panel = _for_panels("add_whole_panel", *unchecked(_PANEL))
_add_narrow_panel = _for_panels("add_narrow_panel", load, store)


@viewing
def matrix_in(vector: np.ndarray, start: int, rows: int, columns: int) -> np.ndarray:
    """View part of a vector as a matrix. The last slice gives it the type of other views."""
    return vector[start : start + rows * columns].reshape(rows, columns)[:, :columns]


@compiled
def affine(c: np.ndarray, base: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """c = base + a @ b, where `base` may be `c` or one row. Only `a` may be a transposed view."""
    whole = c.shape[1] - c.shape[1] % _PANEL
    for k in range(0, len(b), _DEPTH):
        so_far, left, right = c if k else base, a[:, k : k + _DEPTH], b[k : k + _DEPTH]
        for j in range(0, whole, _PANEL):
            _add_whole_panel(c, so_far, left, right, j)
        for j in range(whole, c.shape[1], WIDTH):
            _add_narrow_panel(c, so_far, left, right, j)


@inlined
def add_product(c: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    affine(c, c, a, b)


@inlined
def dot(a: np.ndarray, i: int, b: np.ndarray, k: int) -> float:
    """Return the dot product of row i of `a` and row k of `b`."""
    sums, total = lanes(0), 0.0
    for j in range(0, a.shape[1], WIDTH):
        sums += load(a, i, j) * load(b, k, j)
    for lane in range(WIDTH):
        total += in_lane(sums, lane)
    return total
