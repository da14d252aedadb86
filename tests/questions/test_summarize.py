import json

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from saved.regression import RESULTS
from scipy import signal, stats
from support import assert_round_trips, ends, printed, public_data

import howsure as hs


def normal(*shape):
    return np.random.default_rng(0).normal(2, 1, shape)


def test_eight_schools_matches_posteriordb():
    folder = public_data("posteriordb/eight_schools")
    data = json.loads((folder / "data.json").read_text())
    reference = json.loads((folder / "reference_summary.json").read_text())["parameters"]
    with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", dims="school"), dims="school")
        pm.Normal("y", theta, np.array(data["sigma"]), observed=data["y"])
    result = hs.summarize(model, var_names=["mu", "tau", "theta"])
    assert result.diagnostics.ok
    for name, place in {"mu": ("mu",), "tau": ("tau",), "theta[1]": ("theta", "A")}.items():
        draws, known = result.draws(*place), reference[name]
        expected = pytest.approx((known["mean"], known["sd"]), abs=0.1 * known["sd"])
        assert (draws.mean(), draws.std()) == expected
        assert result.credible(*place).segments is None
    assert result.credible("tau").lower < 0.05


def test_every_form_of_input_agrees_with_arviz(tmp_path):
    draws = normal(4, 5000)
    tree = az.from_dict({"posterior": {"value": draws}})
    tree.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    array = tree["posterior"]["value"]
    frame = array.to_dataframe().reset_index().sample(frac=1, random_state=0).sort_values("chain")
    for source in [
        draws,
        {"value": draws},
        tree,
        tree["posterior"],
        tree["posterior"].to_dataset(),
        array.T,
        az.extract(tree),
        frame,
        tmp_path / "draws.nc",
    ]:
        result = hs.summarize(source)
        np.testing.assert_array_equal(result.draws("value"), draws.ravel())
        assert result.diagnostics.ess == pytest.approx(az.ess(tree)["value"].item())
    assert ends(result.credible()) == pytest.approx(az.hdi(draws.ravel(), prob=0.95))
    flat = hs.summarize(pd.Series(draws.ravel(), name="gap"))
    assert ends(flat.credible("gap", method="eti")) == pytest.approx((0.04, 3.96), abs=0.05)
    assert flat.diagnostics.ok


def test_coordinates_become_labels():
    coords = {"net": ["a", "b"], "task": [1, 2, 3]}
    draws = normal(4, 500, 2, 3) + 10 * np.arange(6).reshape(2, 3)
    result = hs.summarize(xr.DataArray(draws, coords, ["chain", "draw", *coords], "score"))
    np.testing.assert_array_equal(result.draws("score", ("b", 2)), draws[..., 1, 1].ravel())
    assert result.compare(("b", 1), ("a", 3)).verdict == "better"


@pytest.mark.parametrize(("share", "gap"), [(0.5, 6), (0.8, 8)])
def test_separate_modes_give_the_pieces_of_the_true_region(share, gap):
    rng = np.random.default_rng(0)
    result = hs.summarize(rng.normal(gap * (rng.random(40_000) > share)))
    grid = np.linspace(-6, gap + 6, 20_001)
    density = share * stats.norm.pdf(grid) + (1 - share) * stats.norm.pdf(grid, gap)
    heights = np.sort(density)[::-1]
    inside = density >= heights[np.searchsorted(np.cumsum(heights) / heights.sum(), 0.95)]
    interval = result.credible()
    assert np.ravel(interval.segments) == pytest.approx(grid[:-1][np.diff(inside)], abs=0.12)
    assert gap / 2 not in interval
    assert "lies within" in printed(result)


def test_one_mode_stays_in_one_piece():
    rng = np.random.default_rng(0)
    for n in 100, 1000, 4000:
        shapes = {
            "uniform": rng.random(n),
            "cauchy": rng.standard_cauchy(n),
            "skewed": rng.lognormal(0, 2, n),
            "correlated": signal.lfilter([1], [1, -0.9], rng.normal(size=n)),
            "counts": rng.poisson(20, n),
            "rounded": rng.normal(size=n).round(1),
            "binary": rng.random(n) < 0.4,
        }
        result = hs.summarize(shapes)
        assert [name for name in shapes if result.credible(name).segments] == []


@given(
    st.lists(st.floats(-100, 100), min_size=1, max_size=5),
    st.floats(0.3, 0.99),
    st.sampled_from([0, 1, 12]),
    st.integers(20, 2000),
)
def test_a_region_holds_its_level_in_ordered_pieces(modes, level, decimals, n):
    rng = np.random.default_rng(0)
    draws = rng.normal(rng.choice(modes, n)).round(decimals)
    interval = hs.summarize(draws, level=level).credible()
    assert np.mean([draw in interval for draw in draws]) >= level - 1 / n
    edges = np.ravel(interval.segments or ends(interval))
    assert (np.diff(edges) >= 0).all()
    assert (edges[2::2] > edges[1:-1:2]).all()


def test_bad_draws_are_reported_and_raise_nothing():
    posterior = {
        "good": normal(4, 500),
        "stuck": normal(4, 500) + 10 * np.arange(4)[:, None],
        "frozen": np.zeros((4, 500)) + np.arange(4)[:, None],
        "constant": np.ones((4, 500)),
    }
    flags = {"diverging": normal(4, 500) > 3.5, "maxdepth_reached": normal(4, 500) > 4}
    result = hs.summarize(az.from_dict({"posterior": posterior, "sample_stats": flags}))
    assert not result.diagnostics.ok
    assert result.diagnostics.divergences == flags["diverging"].sum()
    assert "(in 'stuck', 'frozen')" in result.notes[0]
    assert "tree depth" in printed(result)
    assert len(result.credible("stuck").segments) == 4
    assert "1 to 1" in printed(hs.summarize(np.ones(50)))


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (normal(4000, 3), {}, "more chains than draws"),
        (normal(5), {}, "at least 20 draws"),
        (np.append(normal(50), np.nan), {}, "1 draws of 'value' are empty"),
        (["a"] * 50, {}, "must be numbers"),
        ({}, {}, "no variables"),
        ({"a": normal(50), "b": normal(60)}, {}, "a: 1 × 50"),
        ({"a": normal(50)}, {"var_names": "b"}, "Choose from 'a'"),
        ({"chain": normal(50)}, {}, "Rename"),
        (az.from_dict({"prior": {"a": normal(1, 50)}}), {}, "no posterior group"),
        (pd.DataFrame({"a": normal(50), "chain": [0] * 20 + [1] * 30}), {}, "equally long"),
        ("absent.nc", {}, "cannot be read"),
    ],
)
def test_bad_input_names_its_cause(source, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.summarize(source, **options)


def test_round_trips(tmp_path):
    result = RESULTS["summarize"]()
    assert assert_round_trips(result, tmp_path).credible().segments == result.credible().segments
    assert_round_trips(hs.summarize({"eval/loss": normal(50)}), tmp_path)
