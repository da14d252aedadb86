"""Assertions and data that several test files use."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import howsure as hs
from howsure.results.document import as_text

ROOT = Path(__file__).parents[1]


def public_data(relative):
    """A path among the published results kept beside the checkout. Skips where they are absent."""
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"the public data {relative} is not beside this checkout")
    return path


def slow_but(names, *quick):
    """Test parameters, all of which are marked as slow except the `quick` ones."""
    return [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


def printed(shown):
    """All that something prints, with its details, and with each sentence on one line."""
    whole = shown.details() if hasattr(shown, "details") else shown
    return as_text(whole.blocks(), width=10_000)


def ends(interval):
    return interval.lower, interval.upper


def assert_rate_at_least(hits, rate):
    """Fail if a binomial test rejects that the share of true values is at least `rate`."""
    hits = np.asarray(hits, dtype=bool)
    test = stats.binomtest(int(hits.sum()), hits.size, rate, alternative="less")
    assert test.pvalue > 0.005, f"{hits.mean():.1%} of {hits.size}, where {rate:.0%} is needed"


def assert_same_posterior(result, reference):
    """Every quantity's quantiles agree within Monte Carlo error, on the probability scale."""
    noise = sum(1 / (r.diagnostics.ess or np.inf) for r in (result, reference))
    for quantity in result.quantities:
        if quantity.is_rank:
            continue
        other = reference.quantity(quantity.name).posterior
        for share in (0.025, 0.25, 0.5, 0.75, 0.975):
            points = quantity.posterior.quantile(share)
            below = np.array([other.between(-np.inf, x)[i] for i, x in enumerate(points)])
            above = np.array([other.between(x, np.inf)[i] for i, x in enumerate(points)])
            slack = 5 * np.sqrt(share * (1 - share) * noise) + 1e-6
            assert (below < share + slack).all(), (quantity.name, share, below)
            assert (above < 1 - share + slack).all(), (quantity.name, share, 1 - above)


def assert_same_draws(draws, reference, effective=1500):
    """Two sets of draws, as (draw, label), agree at five quantiles within Monte Carlo error."""
    for share in (0.025, 0.25, 0.5, 0.75, 0.975):
        points, slack = (
            np.quantile(draws, share, axis=0),
            5 * np.sqrt(share * (1 - share) / effective),
        )
        assert ((reference < points).mean(axis=0) < share + slack).all(), share
        assert ((reference > points).mean(axis=0) < 1 - share + slack).all(), share


def assert_close(interval, expected, share):
    """Each end is within this share of the expected interval's width."""
    lower, upper = expected
    assert ends(interval) == pytest.approx((lower, upper), abs=share * (upper - lower))


def assert_calibrated(ranks):
    """Simulation-based calibration: the posterior's share below a drawn truth is uniform."""
    assert stats.kstest(ranks, "uniform").pvalue > 0.002


def assert_round_trips(result, folder):
    """Save and load a Result, require the same answers, and return the loaded one."""
    path = folder / "result.nc"
    result.save(path)
    loaded = hs.load(path)
    pd.testing.assert_frame_equal(loaded.table(), result.table())
    assert repr(loaded) == repr(result)
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        xr.testing.assert_equal(
            tree["posterior"].to_dataset(), result.idata["posterior"].to_dataset()
        )
    assert len(loaded.plot().axes) == len(result.plot().axes)
    return loaded
