"""The light stand-ins for scipy.stats and scipy.interpolate give SciPy's values."""

import numpy as np
import pytest
from scipy import interpolate, stats

from howsure.frequentist import mcnemar, proportion
from howsure.models.closed_forms.curves import MonotoneCurve, family_cdf, family_quantile


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("beta", (0.5, 300.0)),
        ("beta", (np.array([2.0, 9.0]), 3.0, 0, 100)),
        ("gamma", (3.5, 0, 0.2)),
        ("norm", (1.0, 2.0)),
        ("t", (1.5, -3.0, 0.1)),
        ("t", (np.inf, 0.0, 1.0)),
    ],
)
def test_families(family, parameters):
    known = getattr(stats, family)(*parameters)
    p = np.array([0, 1e-9, 0.025, 0.5, 0.975, 1])[:, None]
    x = np.array([-np.inf, -3, 0, 0.001, 0.7, 50, np.inf])[:, None]
    np.testing.assert_allclose(family_quantile(family, p, parameters), known.ppf(p), rtol=1e-9)
    np.testing.assert_allclose(family_cdf(family, x, parameters), known.cdf(x), rtol=1e-9)


@pytest.mark.parametrize("size", [2, 3, 40])
def test_monotone_curve(size):
    x, y = np.random.default_rng(size).exponential(size=(2, size)).cumsum(axis=1)
    points = np.linspace(x[0], x[-1], 200)
    expected = interpolate.PchipInterpolator(x, y)(points)
    np.testing.assert_allclose(MonotoneCurve(x, y)(points), expected)


@pytest.mark.parametrize(("k", "n"), [(0, 1), (0, 25), (3, 7), (9, 9), (873, 1000)])
def test_binomial_intervals_and_test(k, n):
    known = stats.binomtest(k, n)
    assert mcnemar(k, n - k) == pytest.approx(known.pvalue, rel=1e-9)
    for method, name in (("wilson", "wilson"), ("clopper-pearson", "exact")):
        found = proportion(k, n, method=method)
        assert (found.lower, found.upper) == pytest.approx(known.proportion_ci(method=name))


def test_chain_diagnostics_are_arvizs():
    from arviz_stats.base import array_stats

    from howsure.inference.diagnostics import Diagnostics

    draws = np.random.default_rng(0).normal(size=(4, 301, 5)).cumsum(axis=1).round(1)
    found, chains = Diagnostics.of_chains("nuts", [draws]), np.moveaxis(draws, 2, 0)
    assert found.ess == pytest.approx(array_stats.ess(chains).min())
    assert found.rhat == pytest.approx(array_stats.rhat(chains).max())
