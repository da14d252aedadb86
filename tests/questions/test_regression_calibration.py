import json

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats
from support import (
    assert_calibrated,
    assert_round_trips,
    assert_same_posterior,
    ends,
    printed,
)

import howsure as hs
from howsure.cli import main
from howsure.inference.engines import infer
from howsure.models.calibration.curve import CalibrationCurve
from howsure.models.calibration.ratios import CalibrationRatios

rng = np.random.default_rng(0)
MEAN, SD = rng.normal(size=1000), rng.lognormal(0, 0.4, 1000)
NOISE = SD * rng.standard_normal(1000)
Y = MEAN + 1.4 * NOISE
NAMES = ("miscalibration_area", "ence", "sharpness", "crps", "nll", "cv")


@pytest.fixture(scope="module")
def result():
    return hs.regression_calibration(Y, mean=MEAN, sd=SD)


def plain(result, *names):
    return [result.confidence(name).estimate for name in names or NAMES]


def crps_by_integration(y, cdf):
    grid = np.linspace(-25, 25, 50_001)[:, None]
    return integrate.trapezoid((cdf(grid) - (grid >= y)) ** 2, grid, axis=0).mean()


def test_values_match_their_definitions(result):
    levels, order = np.linspace(0, 1, 1001)[:, None], np.argsort(SD).reshape(10, -1)
    inside = (np.abs(Y - MEAN) <= SD * stats.norm.ppf((1 + levels) / 2)).mean(axis=1)
    rmse, rmv = (np.sqrt((v[order] ** 2).mean(axis=1)) for v in (Y - MEAN, SD))
    assert plain(result, NAMES[0]) == pytest.approx([np.abs(inside - levels.T).mean()], abs=5e-4)
    assert plain(result, "ence", "sharpness", "nll", "cv") == pytest.approx(
        [
            np.mean(np.abs(rmv - rmse) / rmv),
            np.sqrt(np.mean(SD**2)),
            -stats.norm.logpdf(Y, MEAN, SD).mean(),
            stats.variation(SD, ddof=1),
        ]
    )
    wilson = stats.binomtest(round(inside[900] * 1000), 1000).proportion_ci(method="wilson")
    assert ends(result.confidence("coverage", 0.9)) == pytest.approx(tuple(wilson))


@pytest.mark.parametrize(("curve", "share"), [("interval", 1), ("quantile", 0.5)])
def test_area_of_a_known_curve(curve, share):
    """With errors twice the claimed size, the curves' areas follow from an arctangent."""
    y = 2 * special.ndtri((np.arange(4000) + 0.5) / 4000)
    found = hs.regression_calibration(y, np.zeros(4000), 1, curve=curve)
    expected = share * (0.5 - 2 / np.pi * np.arctan(0.5))
    assert found.confidence().estimate == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("members", "tolerance"), [(2, 1e-4), (5, 1e-4), (120, 2e-3)])
def test_an_ensemble_is_judged_as_its_mixture(members, tolerance):
    generator = np.random.default_rng(members)
    means, sds = generator.normal(0, 2, (members, 1, 3)), generator.uniform(0.2, 1, (members, 1, 3))
    y, together = Y[:3], hs.ensemble(means[:, 0], sd=sds[:, 0])
    crps = crps_by_integration(
        y,
        lambda x: sum(special.ndtr((x - m) / s) for m, s in zip(means, sds, strict=True)) / members,
    )
    nll = -np.log(stats.norm.pdf(y, means, sds).mean(axis=0)).mean()
    found = hs.regression_calibration(y, together)
    assert plain(found, "crps", "nll") == pytest.approx([crps, nll], rel=max(tolerance, 5e-4))


def test_normal_crps_and_a_dataset_without_members():
    dataset = xr.Dataset({"mean": ("row", MEAN[:5]), "total_sd": ("row", SD[:5])})
    expected = crps_by_integration(Y[:5], stats.norm(MEAN[:5], SD[:5]).cdf)
    found = hs.regression_calibration(Y[:5], dataset)
    assert plain(found, "crps") == pytest.approx([expected], rel=1e-3)


def test_draws_agree_with_the_normal_that_they_came_from(result):
    draws = np.random.default_rng(1).normal(MEAN, SD, (2, 400, 1000))
    found = hs.regression_calibration(Y, draws=draws)
    assert plain(found, *NAMES[:4], "cv") == pytest.approx(
        plain(result, *NAMES[:4], "cv"), rel=0.05
    )
    labelled = xr.DataArray(draws, dims=("chain", "draw", "row")).transpose("row", ...)
    for form in (draws.reshape(800, -1).T, labelled):
        assert plain(hs.regression_calibration(Y, draws=form)) == pytest.approx(plain(found))


def test_crps_of_draws_is_their_energy_score():
    draws = np.random.default_rng(2).poisson(3, (30, 8)).astype(float)
    expected = np.abs(draws - Y[:8]).mean() - np.abs(draws - draws[:, None]).mean() / 2
    found = hs.regression_calibration(Y[:8], draws=draws)
    assert plain(found, "crps") == pytest.approx([expected])
    assert found.quantity("coverage").labels[-1] == 0.9 and "93.5%" in found.notes[0]


def test_draws_need_not_be_normal():
    values = np.random.default_rng(3).lognormal(0, 1, (201, 2000))
    y, draws = values[0], values[1:]
    assert hs.regression_calibration(y, draws=draws).confidence().lower == 0
    assert hs.regression_calibration(y, draws.mean(0), draws.std(0)).confidence().lower > 0.1


@pytest.mark.parametrize(
    ("y", "sd", "words"),
    [
        (MEAN + NOISE, SD, "no miscalibration"),
        (Y, SD, "overconfident"),
        (MEAN + NOISE / 2, SD, "underconfident"),
        (MEAN + NOISE + SD / 2, SD, "too low"),
        (MEAN + NOISE, 1.1, "hardly vary"),
    ],
)
def test_findings_are_in_words(y, sd, words):
    assert words in printed(hs.regression_calibration(y, MEAN, sd))


def test_ence_exposes_sds_that_a_good_curve_hides():
    generator = np.random.default_rng(4)
    sd = generator.uniform(0.7, 1.3, 1000)
    found = hs.regression_calibration(generator.standard_normal(1000), np.zeros(1000), sd)
    assert found.confidence().lower == 0 and found.confidence("ence").lower > 0.05


def test_order_and_units_change_nothing(result):
    order = np.random.default_rng(5).permutation(1000)
    found = hs.regression_calibration(1e-6 * Y[order] + 1, 1e-6 * MEAN[order] + 1, 1e-6 * SD[order])
    for name, factor in zip(NAMES, (1, 1, 1e6, 1e6, None, 1), strict=True):
        got = np.array([ends(found.confidence(name)), ends(found.credible(name))])
        expected = [ends(result.confidence(name)), ends(result.credible(name))]
        got = got + np.log(1e6) if factor is None else got * factor
        np.testing.assert_allclose(got, expected, rtol=1e-5)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(1e-6, 1e6)), min_size=2, max_size=50))
def test_intervals_hold_together(rows):
    y, sd = np.array(rows).T
    found = hs.regression_calibration(y, np.zeros(len(y)), sd, bins=2)
    for name in NAMES:
        confidence = found.confidence(name)
        assert confidence.lower <= confidence.estimate <= confidence.upper < np.inf
        assert 0 < found.credible(name).width < np.inf


def test_simulation_based_calibration_of_the_curve():
    generator, ranks = np.random.default_rng(6), []
    for roughness in generator.random(60):
        chances = np.ones(1)
        for stiffness in (1 / 64, 1, 4, 16, 64, 256, 1024):
            shape = 0.25 + stiffness * (1 / roughness**2 - 1) / 2
            lower = chances * generator.beta(shape, shape, len(chances))
            chances = np.column_stack([lower, chances - lower]).ravel()
        draws = CalibrationCurve(generator.multinomial(100, chances)).closed_form(generator)
        area = np.abs(chances.cumsum() - np.arange(1, 129) / 128).mean()
        ranks.append(np.mean(draws["miscalibration_area"] < area))
    assert_calibrated(ranks)


def test_simulation_based_calibration_of_the_ratios():
    generator, errors, ranks = np.random.default_rng(7), np.array([0.3, 0.1, 0.3]), []
    for _ in range(150):
        intercept, tilt = generator.standard_normal(2) ** 3 * [1, 0.5]
        trend = intercept + tilt * np.array([-1, 0, 1])
        logs = generator.normal(trend, abs(generator.normal(0, 0.5)))
        model = CalibrationRatios(generator.normal(logs, errors), errors, np.exp([-1, 0, 1]))
        ranks.append(np.mean(model.closed_form(generator)["ence"] < np.abs(np.expm1(logs)).mean()))
    assert_calibrated(ranks)


@pytest.mark.slow
def test_nuts_agrees_on_skewed_errors():
    y = SD[:150] * (np.random.default_rng(8).exponential(1.3, 150) - 1)
    found, sampled = (
        hs.regression_calibration(y, np.zeros(150), SD[:150], engine=e) for e in ("exact", "nuts")
    )
    assert_same_posterior(found, sampled)
    # The engine is that of the curve, so the ratios are sampled on their own.
    ence = infer(found.model.parts[1], "nuts", np.random.default_rng(0))["ence"]
    for share in (0.025, 0.5, 0.975):
        below = found.probability("ence", below=ence.quantile(share).item())
        assert below == pytest.approx(share, abs=0.15 * np.sqrt(share * (1 - share)))


def test_each_interval_is_what_it_is_called(result):
    other = hs.regression_calibration(Y, MEAN, SD, rng=1)
    for name in NAMES:
        assert name in result.pymc_model.named_vars
        assert ends(result.credible(name)) == pytest.approx(az.hdi(result.draws(name), prob=0.95))
        assert other.confidence(name) == result.confidence(name)
        assert ends(result.confidence(name)) != ends(result.credible(name, method="eti"))


def test_checks_plots_and_files(tmp_path):
    found = hs.regression_calibration(Y[:200], MEAN[:200], SD[:200])
    loaded = assert_round_trips(found, tmp_path)
    assert (tmp_path / "result.nc").stat().st_size < 800_000
    assert found.check().ok and found.sensitivity().ok and loaded.check().ok
    assert len(loaded.plot().axes) == 2
    points, ratios = found.plot("errors").axes[0].lines[-1].get_xydata(), found.about["ratios"]
    np.testing.assert_array_equal(points.T, [ratios.rmv, ratios.rmse])


def test_a_calibrated_models_credible_intervals_come_near_zero():
    y = special.ndtri(np.random.default_rng(10).permutation(1000) / 1000 + 0.0005)
    found = hs.regression_calibration(SD * y, np.zeros(1000), SD)
    assert found.credible().lower < 0.001 and found.credible("ence").lower < 0.01


def test_check_finds_a_sharp_bend():
    y = np.where(np.arange(1000) % 10, MEAN + NOISE, MEAN + 0.5 * SD)
    assert not hs.regression_calibration(y, MEAN, SD).check().ok


@pytest.mark.filterwarnings("ignore")
def test_arviz_works_on_the_items_in_their_order():
    found = hs.regression_calibration(Y[:80], MEAN[:80], SD[:80], curve="quantile", levels=[0.5])
    idata = found.check(log_likelihood=True).idata
    steps = np.floor(128 * stats.norm.cdf(Y, MEAN, SD)[:80])
    np.testing.assert_array_equal(idata["observed_data"]["step"], steps)
    loo = az.loo(idata, pointwise=True)
    assert loo.n_data_points == 80 and loo.pareto_k.max() < 0.7
    az.psense_summary(idata, var_names=["miscalibration_area"])
    assert not {"level", "sample", "column"} & set(idata["posterior"].dims)
    plots = az.plot_ppc_dist, az.plot_ppc_pit, az.plot_ppc_interval, az.plot_loo_pit
    for plot in (*plots, az.plot_prior_posterior, az.plot_forest):
        plot(idata)
        plt.close("all")


def test_outcomes_that_are_judged_by_draws_can_be_checked():
    values = np.random.default_rng(9).poisson(3, (31, 100))
    found = hs.regression_calibration(values[0], draws=values[1:])
    assert found.check(log_likelihood=True).ok
    assert np.isfinite(found.idata["log_likelihood"]["step"]).all()


def test_command(tmp_path, capsys, result):
    frame = pd.DataFrame({"truth": Y, "mu": MEAN, "sigma": SD, "split": "test"})
    other = frame.assign(split="train", sigma=1)
    pd.concat([frame, other, frame[:1].assign(mu=np.nan)]).to_csv(path := tmp_path / "t.csv")
    words = f"regression-calibration {path} --y truth --mean mu --sd sigma --where split=test"
    assert main(words.split()) == 2
    assert "row 2002" in capsys.readouterr().err
    assert main([*words.split(), "--missing", "drop", "--levels", "0.5", "0.68", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows[2]["lower"] == pytest.approx(result.confidence().lower)
    assert {row["label"] for row in rows} == {None, 0.5, 0.68}


DRAWS = rng.normal(size=(10, 1000))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mean": MEAN}, "Give mean= with sd="),
        ({"mean": MEAN, "sd": SD, "draws": DRAWS}, "Give mean= with sd="),
        ({"mean": MEAN[1:], "sd": 1}, "y has shape"),
        ({"mean": DRAWS, "sd": 1}, "through ensemble"),
        ({"mean": MEAN, "sd": SD[1:]}, "sd has shape"),
        ({"mean": MEAN, "sd": 0}, "above 0"),
        ({"mean": MEAN, "sd": np.inf}, "inf"),
        ({"mean": MEAN, "sd": 1e-70}, "Check the units"),
        ({"mean": MEAN, "sd": SD, "levels": [95]}, "between 0 and 1"),
        ({"mean": hs.ensemble(probabilities=special.expit(DRAWS))}, "use calibration"),
        ({"draws": DRAWS[:3]}, "at least 4"),
        ({"draws": DRAWS[:, 1:]}, "y has shape"),
        ({"draws": 0 * DRAWS}, "must differ"),
        ({"draws": DRAWS, "levels": [0.95]}, "more draws"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(hs.InputError, match=message):
        hs.regression_calibration(Y, **arguments)


def test_a_regressions_predictions_go_straight_in():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1200)
    y = 2 * x + rng.normal(size=1200)
    predicted = hs.regression({"x": x[:400], "y": y[:400]}, y="y", x="x").predict({"x": x[400:]})
    assert 0 in hs.regression_calibration(y[400:], predicted).confidence()
    assert (
        0 not in hs.regression_calibration(y[400:] + rng.normal(0, 2, 800), predicted).confidence()
    )
