import pickle

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, special, stats
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss

import howsure as hs
from howsure import recalibrate

rng = np.random.default_rng(0)
LOGITS = 5 * rng.standard_normal((2, 4000, 3))
LABELS = (LOGITS / 2.5 + rng.gumbel(size=LOGITS.shape)).argmax(axis=-1)
P = special.softmax(LOGITS, axis=-1)
MEAN, SD = rng.normal(size=(2, 3000)), rng.lognormal(0, 0.4, (2, 3000))
NORMAL = MEAN + 3 * SD * rng.standard_normal((2, 3000))
SKEWED = MEAN + 20 * SD * rng.exponential(size=(2, 3000))


def test_temperature_minimises_the_log_loss():
    best = optimize.minimize_scalar(
        lambda t: log_loss(LABELS[0], special.softmax(LOGITS[0] / t, axis=1)), bounds=(1, 9)
    )
    found = recalibrate.temperature(LABELS[0], logits=LOGITS[0])
    assert found.temperature == pytest.approx(best.x, rel=1e-4) == pytest.approx(2.5, rel=0.1)
    assert recalibrate.temperature(LABELS[0], P[0]).temperature == pytest.approx(best.x, rel=1e-4)
    np.testing.assert_array_equal(found.apply(P[1]).argmax(axis=1), P[1].argmax(axis=1))


def test_isotonic_matches_scikit_learn_but_is_never_certain():
    p, truth = P[0, :, 0].round(2), LABELS[0] == 0
    found = recalibrate.isotonic(truth, p)
    expected = IsotonicRegression(out_of_bounds="clip").fit(p, truth).predict(P[1, :, 0])
    np.testing.assert_allclose(found.apply(P[1, :, 0]), expected, atol=1 / 8000)
    assert 0 < recalibrate.isotonic([0, 1], [0.2, 0.8]).apply([0.0])[0] < 0.5


@pytest.mark.parametrize("method", [recalibrate.temperature, recalibrate.isotonic])
def test_a_classifier_improves_on_new_items(method):
    new = method(LABELS[0], logits=LOGITS[0]).apply(logits=LOGITS[1])
    before, after = (hs.calibration(LABELS[1], p).confidence() for p in (P[1], new))
    assert after.upper < before.lower / 2


@pytest.mark.parametrize("method", [recalibrate.temperature, recalibrate.isotonic])
def test_one_column_and_two_agree(method):
    truth, z = LABELS[0] == 0, special.logit(P[0, :, 0]).clip(-15, 15)
    p = special.expit(np.column_stack([-z, z]))
    expected = method(truth, p).apply(p)[:, 1]
    np.testing.assert_allclose(method(truth, logits=z).apply(logits=z), expected, atol=1e-7)
    np.testing.assert_allclose(method(truth, p[:, 1]).apply(p)[:, 1], expected, atol=1e-7)


def test_sd_scale_minimises_the_nll():
    best = optimize.minimize_scalar(
        lambda s: -stats.norm.logpdf(NORMAL[0], MEAN[0], s * SD[0]).sum(), bounds=(1, 9)
    )
    assert recalibrate.sd_scale(NORMAL[0], MEAN[0], SD[0]).factor == pytest.approx(best.x, rel=1e-4)


def test_isotonic_quantiles_are_kuleshovs():
    y = (NORMAL[0] + 2 * MEAN[0]) / 3 + SD[0] / 2
    levels = stats.norm.cdf(y, MEAN[0], SD[0])
    curve = IsotonicRegression().fit(levels, stats.rankdata(levels) / 3001)
    new = recalibrate.isotonic_quantiles(y, MEAN[0], SD[0]).apply([0.0], [1.0])
    found = curve.predict(stats.norm.cdf(new["quantiles"][:, 0]))
    np.testing.assert_allclose(found, new["probability"], atol=1e-4)


@pytest.mark.parametrize(
    ("method", "y"),
    [
        (recalibrate.sd_scale, NORMAL),
        (recalibrate.isotonic_quantiles, SKEWED),
        (recalibrate.conformal, SKEWED),
    ],
)
def test_a_regression_improves_on_new_items(method, y):
    new = method(y[0], MEAN[0], SD[0]).apply(MEAN[1], SD[1], level=0.9)
    inside = ((new["lower"] <= y[1]) & (y[1] <= new["upper"])).mean().item()
    found = hs.regression_calibration(y[1], new)
    assert inside == pytest.approx(0.9, abs=0.025)
    assert found.confidence("coverage", 0.9).estimate == pytest.approx(inside, abs=0.005)
    assert found.confidence().upper < 0.04 and found.confidence("ence").lower < 0.03


def test_conformal_covers_its_level_exactly_with_few_items():
    """Of 10 exchangeable items, each left out in turn, 8 fall in an 80% interval from the rest."""
    y, hits = SKEWED[0, :10], 0
    for i in range(10):
        new = recalibrate.conformal(np.delete(y, i), np.zeros(9)).apply([0.0], level=0.8)
        hits += new["lower"].item() <= y[i] <= new["upper"].item()
    assert hits == 8


def test_ensembles_and_draws_go_in_and_labels_come_out():
    members = xr.DataArray(MEAN[:, :50], {"site": np.arange(50) + 7}, ("member", "site"))
    together = hs.ensemble(members, sd=SD[:, :50])
    fitted = recalibrate.sd_scale(NORMAL[0, :50], together)
    xr.testing.assert_allclose(
        fitted.apply(together)["total_sd"], fitted.factor * together["total_sd"]
    )
    draws = np.random.default_rng(1).normal(MEAN[0], SD[0], (200, 3000))
    from_draws = recalibrate.sd_scale(NORMAL[0], draws=draws)
    assert from_draws.factor == pytest.approx(3, rel=0.05)
    assert from_draws.apply(draws=draws[:, :7])["mean"].shape == (7,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recalibrate.temperature([0, 1], [0.2, 0.9]), "Every prediction is right"),
        (lambda: recalibrate.temperature([1, 0], [0.2, 0.9]), "no better than chance"),
        (lambda: recalibrate.temperature([1, 0]), "either probabilities or logits"),
        (lambda: recalibrate.isotonic([1, 0], [0.2, np.nan]), "Correct or remove"),
        (lambda: recalibrate.isotonic(LABELS[0], P[0]).apply([0.5]), "the fit had 3"),
        (lambda: recalibrate.sd_scale([1, 2], [1, 2], 1), "exact"),
        (lambda: recalibrate.conformal([1, 2], [0, 0]).apply([0]), "at least 19 items"),
        (lambda: recalibrate.conformal([1, 2], [0, 0]).apply([0], [1]), "had no sds"),
        (lambda: recalibrate.isotonic_quantiles([1, 2], [0, 0], 1).apply([0], 1), "39 items"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(hs.InputError, match=message):
        call()


def test_quantiles_behave_as_an_array_does(tmp_path):
    mean, sd = np.arange(6.0).reshape(2, 3), np.arange(1.0, 7).reshape(2, 3)
    new = recalibrate.isotonic_quantiles(np.arange(99), np.zeros(99), 1).apply(mean, sd)
    expected = mean + np.arange(99)[:, None, None] * sd
    mean += 1
    for key in (3, (slice(2, 50, 7), 1), (0, 1, 2), ([5, 1], 0)):
        np.testing.assert_allclose(new["quantiles"][key], expected[key], atol=1e-9)
    new.to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    for same in (xr.load_dataset(tmp_path / "new.nc"), pickle.loads(pickle.dumps(new))):
        np.testing.assert_allclose(same["quantiles"], expected, atol=1e-9)
    new["quantiles"][0] = -1
    assert new["quantiles"].values.min() == -1


@pytest.mark.parametrize("scale", [1e-5, 0.01, 1, 300, 1e5])
def test_temperature_follows_the_scale_of_the_logits(scale):
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((500, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    found, plain = (recalibrate.temperature(labels, logits=s * logits) for s in (scale, 1))
    assert found.temperature == pytest.approx(scale * plain.temperature, rel=1e-8)
