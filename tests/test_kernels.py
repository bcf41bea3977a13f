"""The arithmetic that all compiled code shares."""

import math
import os
import platform
import subprocess
import sys
from fractions import Fraction

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding

from teachbench.kernels import compiling, processor
from teachbench.kernels.elementary import exp, exp_lanes, log, power, tanh_lanes
from teachbench.kernels.matrices import add_product, affine
from teachbench.kernels.rows import load, store
from teachbench.own_code.loading import import_file

compiled = numba.njit(_nrt=False)
# One signature, since NumPy takes a single row or column for contiguous.
product = numba.njit("(f4[:, :], f4[:, :], f4[:, :])", _nrt=False)(
    lambda c, a, b: add_product(c, a, b)
)
from_row = numba.njit("(f4[:, :], f4[:, :], f4[:, :], f4[:, :])", _nrt=False)(
    lambda c, row, a, b: affine(c, row, a, b)
)
scalars = compiled(lambda x, n: (exp(x), log(abs(x) + 1e-300), power(x, n)))


@compiled
def vectors(x, y):
    for j in range(0, x.shape[1], 16):
        a, b = load(x, 0, j), load(x, 1, j)
        store(y, 0, j, exp_lanes(a))
        store(y, 1, j, tanh_lanes(a))
        store(y, 2, j, a * a - a * b)


@given(st.floats(-700, 700), st.integers(0, 40))
def test_doubles_agree_with_the_library(x, n):
    expected = math.exp(x), math.log(abs(x) + 1e-300), x**n
    assert scalars(x, n) == pytest.approx(expected, rel=1e-14, abs=1e-300)


def test_lanes_agree_with_the_library_and_keep_nan():
    x = np.tile(np.r_[np.linspace(-60, 60, 999), np.nan].astype(np.float32), (2, 1))
    y = np.zeros((3, 1000), np.float32)
    vectors(x, y)
    np.testing.assert_allclose(y[0], np.exp(x[0], dtype=float), rtol=3e-7)
    np.testing.assert_allclose(y[1], np.tanh(x[0], dtype=float), atol=2e-7)
    assert np.isnan(scalars(np.nan, 1)).all()


def test_of_two_products_the_right_one_is_fused():
    x, y = np.random.default_rng(0).random((2, 50), np.float32), np.zeros((3, 50), np.float32)
    vectors(x, y)
    exact = [Fraction(float(a * a)) - Fraction(float(a)) * Fraction(float(b)) for a, b in x.T]
    assert y[2].tolist() == np.array(exact, float).astype(np.float32).tolist()
    assert (y[2] != x[0] * x[0] - x[0] * x[1]).any()


@given(st.integers(1, 14), st.sampled_from([1, 7, 128, 300]), st.integers(1, 150))
def test_a_product_adds_its_terms_in_order_and_stays_within_its_matrix(rows, inner, columns):
    rng = np.random.default_rng(0)
    # Products of so few digits are exact, so fusing makes no difference, but order does.
    a, b = (
        np.float32(rng.integers(-999, 999, shape) * 2.0 ** rng.integers(-9, 9, shape))
        for shape in ((inner + 1, rows + 1), (inner + 1, columns + 1))
    )
    a, b, c = a[:-1, :-1].T, b[:-1, :-1], np.ones((rows + 2, columns + 2), np.float32)
    expected = c.copy()
    for k in range(inner):
        expected[1:-1, 1:-1] += a[:, k, None] * b[k]
    product(c[1:-1, 1:-1], a, b)
    np.testing.assert_array_equal(c, expected)
    c[1:-1, 1:-1] = np.nan
    from_row(c[1:-1, 1:-1], c[:1, 1:-1], a, b)
    np.testing.assert_array_equal(c, expected)


@pytest.fixture
def double(monkeypatch, tmp_path):
    """A function to make kernels of, with an empty cache."""
    monkeypatch.setenv("TEACHBENCH_CACHE", str(tmp_path))
    (tmp_path / "tiny.py").write_text("def double(x):\n    return 2 * x")
    monkeypatch.setattr(compiling, "_digest", lambda name: "tiny")
    return import_file(tmp_path / "tiny.py").double


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:100], lambda data: b"", lambda data: data[:-99] + b"?" + data[-98:]],
    ids=["cut", "empty", "changed"],
)
def test_a_damaged_cache_file_is_compiled_again(suffix, damage, double, tmp_path):
    def is_cached():
        kernel = compiling.kernel(double)
        assert kernel(21) == 42
        return bool(kernel.stats.cache_hits)

    assert [is_cached(), is_cached()] == [False, True]
    (file,) = tmp_path.rglob(f"*{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_cached(), is_cached()] == [False, True]


def test_each_processor_and_version_has_its_own_cache(double, monkeypatch):
    triple, name, features = processor.target()
    changes = [
        (compiling, "target", processor.target),
        (compiling, "target", lambda: (triple, "other", features)),
        (compiling, "target", lambda: (triple, name, f"{features},-avx2")),
        (numba, "__version__", "0.1.0"),
        (sys, "version_info", (*sys.version_info[:2], 99)),
    ]
    folders = set()
    for change in changes:
        with monkeypatch.context() as patch:
            patch.setattr(*change)
            folders.add(compiling.kernel(double).stats.cache_path)
    assert len(folders) == len(changes)


def test_two_signatures_that_are_saved_at_once_are_not_mixed_up(double, tmp_path):
    compiling.kernel(double)(21)
    (index,) = tmp_path.rglob("*.nbi")
    for_integers = index.read_bytes()
    index.unlink()  # The other process has not seen it, and so chooses the same file for its code.
    compiling.kernel(double)(0.25)
    index.write_bytes(for_integers)
    for hits in (0, 1):
        kernel = compiling.kernel(double)
        assert (repr(kernel(21)), len(kernel.stats.cache_hits)) == ("42", hits)


@pytest.mark.parametrize(
    ("triple", "name", "features", "expected"),
    [
        ("x86_64-unknown-linux-gnu", "haswell", "", True),
        ("x86_64-unknown-linux-gnu", "x86-64", "+avx2,+fma", True),
        ("x86_64-unknown-linux-gnu", "haswell", "-fma", False),
        ("x86_64-unknown-linux-gnu", "sandybridge", "+avx", False),
        ("aarch64-unknown-linux-gnu", "generic", "", True),
        ("arm64-apple-darwin", "apple-m1", "", True),
    ],
)
def test_fma_is_found_where_it_is_an_instruction(triple, name, features, expected):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        binding.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip("this build of LLVM lacks the architecture")
    assert processor.has_fma(triple, name, features) is expected


@pytest.mark.skipif(platform.machine() != "x86_64", reason="every Arm processor has FMA")
def test_without_fma_a_run_stops_before_it_makes_a_folder(tmp_path):
    line = "-m teachbench run --profile baseline --teacher random --out out"
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "TEACHBENCH_CACHE": "cache"}
    done = subprocess.run([sys.executable, *line.split()], env=variables, capture_output=True)
    assert (done.returncode, (tmp_path / "out").exists()) == (2, False)
    assert b"no fused multiply-add" in done.stderr.splitlines()[-1]
