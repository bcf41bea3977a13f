"""The mixture teachers' fit and draws, against scikit-learn and LAPACK."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.mixture import GaussianMixture

from teachbench.errors import InputError
from teachbench.teachers.numerics.k_means import _first_centres, _moved, k_means
from teachbench.teachers.numerics.mixture import Mixture
from teachbench.teachers.numerics.mixture_fitting import fit_components, fit_mixture

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SEEDS = st.integers(0, 2**32 - 1)


def window(seed, dims, scale, spread=0.4):
    """Clipped tasks, which coincide more as `spread` grows, and progress that is often 0."""
    rng = np.random.default_rng(seed)
    tasks = (0.3 + spread * rng.uniform(-2, 2, (150, dims))).clip(0, 1)
    return np.column_stack([tasks, scale * rng.random(150) * (tasks[:, 0] < 0.4)])


WINDOWS = st.builds(
    window, SEEDS, st.integers(1, 12), st.sampled_from([1, 300, 1e7]), st.sampled_from([0.4, 5])
)


def assert_same(mixture, fit, rows):
    spreads = rows.std(axis=0)
    areas = np.outer(spreads, spreads)
    np.testing.assert_allclose(mixture.weights, fit.weights_, atol=1e-7)
    np.testing.assert_allclose(mixture.means / spreads, fit.means_ / spreads, atol=1e-7)
    np.testing.assert_allclose(mixture.covariances / areas, fit.covariances_ / areas, atol=1e-7)


def meets_a_tie(rows, count, seed):
    """Are two starts, or two first centres for some row, equally good? Then rounding decides."""
    ours = _first_centres(rows, count, np.random.RandomState(seed))
    theirs = rows[kmeans_plusplus(rows - rows.mean(axis=0), count, random_state=seed)[1]]
    distances = [cdist(centres, rows, "sqeuclidean") for centres in (ours, theirs)]
    if (differs := (ours != theirs).any(axis=1)).any():
        first, second = (each[: differs.argmax() + 1].min(axis=0).sum() for each in distances)
        assert first == pytest.approx(second, rel=1e-9)
        return True
    return (distances[0] == distances[0].min(axis=0)).sum() > len(rows)


@settings(max_examples=60)
@given(WINDOWS, st.integers(1, 14), SEEDS)
def test_a_fit_is_scikit_learns(rows, count, seed):
    assume(not meets_a_tie(rows, count, seed))
    mixture, criterion = fit_components(rows, count, seed, 1e-6)
    fit = GaussianMixture(count, random_state=seed).fit(rows)
    assert_same(mixture, fit, rows)
    assert criterion == pytest.approx(fit.aic(rows), rel=1e-6)


@pytest.mark.parametrize(("dims", "scale"), [(2, 1), (2, 300), (12, 300)])
def test_the_mixture_of_lowest_aic_is_chosen(dims, scale):
    rows = window(0, dims, scale)
    fits = [GaussianMixture(count, random_state=3).fit(rows) for count in range(2, 10)]
    assert_same(fit_mixture(rows, range(2, 10), 3), min(fits, key=lambda fit: fit.aic(rows)), rows)


@settings(max_examples=30)
@given(st.integers(1, 5), st.integers(5, 9), SEEDS)
def test_spare_components_get_no_weight_when_rows_coincide(distinct, count, seed):
    points = np.random.default_rng(seed).random((distinct, 3))
    rows = points.repeat(20, axis=0)
    mixture, criterion = fit_components(rows, count, seed, 1e-6)
    assert np.sort(mixture.weights)[-distinct:] == pytest.approx(1 / distinct)
    fit = GaussianMixture(count, random_state=seed).fit(rows)
    assert criterion == pytest.approx(fit.aic(rows), rel=1e-6)


def test_an_empty_cluster_takes_the_most_distant_row():
    rows, centres = np.array([[0.0], [1], [2], [7]]), np.array([[1.0], [100]])
    expected = KMeans(2, init=centres, n_init=1, max_iter=1).fit(rows).cluster_centers_
    np.testing.assert_allclose(_moved(centres, rows), expected)
    assert len(set(k_means(rows, 4, seed=0))) == 4


@settings(max_examples=20)
@given(SEEDS, st.sampled_from([1e4, 1e9, 1e30]))
def test_huge_columns_in_proportion_still_give_tasks(seed, scale):
    rng = np.random.default_rng(seed)
    rows = scale * rng.random((40, 1)) * [1, 2, 3]
    mixture = fit_mixture(rows, range(2, 6), seed)
    np.testing.assert_allclose(mixture.weights @ mixture.means, rows.mean(axis=0))
    first, second = mixture.draw(mixture.weights.argmax(), 2, rng)
    assert second == pytest.approx(2 * first, abs=1e-4 * scale)


def test_returns_whose_squares_overflow_are_refused():
    with pytest.raises(InputError, match="of size 1e\\+200"):
        fit_mixture(np.array([[0, 1e200], [1, 0]]), [1], 0)


@given(st.integers(1, 12), SEEDS)
def test_a_draw_is_the_mean_plus_the_cholesky_factor_times_noise(dims, seed):
    points = np.random.default_rng(seed).random((dims + 1, 40))
    mean, covariance = points.mean(axis=1), np.cov(points)
    mixture = Mixture(np.ones(1), mean[None], covariance[None])
    noise = np.random.default_rng(seed).standard_normal(dims)
    expected = mean[:dims] + np.linalg.cholesky(covariance[:dims, :dims]) @ noise
    drawn = mixture.draw(0, dims, np.random.default_rng(seed))
    np.testing.assert_allclose(drawn, expected, atol=1e-12)


def test_a_fit_has_the_same_bits_on_every_processor():
    mixture = fit_mixture(window(0, 12, 300), range(2, 10), 3)
    bits = b"".join(array.tobytes() for array in vars(mixture).values())
    assert hashlib.sha256(bits).hexdigest()[:16] == "cb5b67a5f50c83c2"


_PRELOAD = """
import sys

from teachbench.benchmarks.sweeps.preflight import preload
from teachbench.benchmarks.training.configure import configure
from teachbench.teachers.numerics import arithmetic, mixture_fitting

preload([configure("toy", "alp-gmm", settings={"profile.irrelevant_dims": 9})], lambda: False)
names = vars(arithmetic) | vars(mixture_fitting)
kernels = "_add_squares _add_product cholesky _maximise _log_densities _share_out"
assert [len(names[name].signatures) for name in kernels.split()] == [1] * 6
assert "sklearn" not in sys.modules
"""


def test_a_sweep_loads_the_kernels_before_it_forks():
    subprocess.run([sys.executable, "-c", _PRELOAD], check=True)
