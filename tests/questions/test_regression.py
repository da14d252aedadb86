import json
import subprocess
import sys
import tracemalloc

import arviz as az
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import (
    ROOT,
    assert_calibrated,
    assert_round_trips,
    assert_same_posterior,
    ends,
    printed,
    public_data,
)

import howsure as hs
from howsure.cli import main
from howsure.inference.predictive import prior_draws

COLUMNS = {"y": "eval/loss", "x": ["Model Size", "arch", "lr"]}
FLEXIBLE = {"noise": "student", "noise_x": "lr"}


def runs(n=60, seed=0, fan=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"Model Size": rng.uniform(1e6, 9e6, n), "lr": rng.normal(size=n)})
    frame["arch"] = np.resize(["vit", "cnn", "mlp"], n)
    noise = 0.1 * rng.standard_normal(n) * np.exp(fan * frame["lr"])
    frame["eval/loss"] = 3 - 2e-7 * frame["Model Size"] + 0.3 * (frame["arch"] == "vit") + noise
    return frame


def matrix(frame):
    kinds = [frame["arch"] == level for level in ("mlp", "vit")]
    return np.column_stack([np.ones(len(frame)), frame["Model Size"], *kinds, frame["lr"]])


def figures(result, kind, quantity="coefficient"):
    found = result.quantity(quantity)
    intervals = found.recommended if kind == "confidence" else found.credible(result.level, "eti")
    return np.array([(i.estimate, i.lower, i.upper, i.p_value) for i in intervals], float)


@pytest.mark.parametrize(("noise", "covariance"), [("normal", "nonrobust"), ("varying", "HC3")])
def test_least_squares_agrees_with_statsmodels(noise, covariance):
    frame, new = runs(fan=0.5), runs(7, seed=1)
    result = hs.regression(frame, **COLUMNS, noise=noise, level=0.9)
    other = sm.OLS(frame["eval/loss"].to_numpy(), matrix(frame)).fit(
        cov_type=covariance, use_t=True
    )
    assert result.quantity().labels == ("intercept", "Model Size", "arch[mlp]", "arch[vit]", "lr")
    expected = np.column_stack([other.params, other.conf_int(0.1), other.pvalues])
    np.testing.assert_allclose(figures(result, "confidence"), expected, rtol=1e-6)

    predicted, theirs = result.predict(new), other.get_prediction(matrix(new)).summary_frame(0.1)
    pairs = {"mean": "mean", "mean_lower": "mean_ci_lower", "mean_upper": "mean_ci_upper"}
    if noise == "normal":
        pairs |= {"lower": "obs_ci_lower", "upper": "obs_ci_upper"}
        assert result.confidence("r2").estimate == pytest.approx(other.rsquared)
        assert result.confidence("sd").estimate == pytest.approx(np.sqrt(other.scale))
    for name, column in pairs.items():
        np.testing.assert_allclose(predicted[f"ols_{name}"], theirs[column], rtol=1e-7)

    gap = other.t_test([0, 0, -1, 1, 0])
    with pytest.raises(hs.InputError, match="named like a loss"):
        result.compare("arch[vit]", "arch[mlp]")
    result.better = "lower"
    compared = result.compare("arch[vit]", "arch[mlp]")
    assert ends(compared.confidence()) == pytest.approx(gap.conf_int(0.1)[0])
    assert compared.verdict == "worse"


def test_normal_noise_is_close_to_the_flat_priors_closed_form():
    frame, new = runs(15), runs(4, seed=1)
    result = hs.regression(frame, **COLUMNS, noise="normal")
    credible, confidence = figures(result, "credible"), figures(result, "confidence")
    widths = confidence[:, 2:3] - confidence[:, 1:2]
    assert (np.abs(credible - confidence)[:, :3] < 0.002 * widths).all()
    sd = result.credible("sd", method="eti")
    assert ends(sd) == pytest.approx(ends(result.confidence("sd")), rel=0.002)

    found = result.predict(new)
    for name in "mean", "lower", "upper", "mean_lower", "mean_upper":
        np.testing.assert_allclose(found[name], found[f"ols_{name}"], atol=5e-4)
    # Student's t on 10 degrees of freedom has 10 / 8 of its squared scale as variance.
    scale = (found["ols_upper"] - found["ols_mean"]) / stats.t.ppf(0.975, 10)
    np.testing.assert_allclose(found["total_sd"], scale * np.sqrt(10 / 8), rtol=0.002)
    parts = np.hypot(found["epistemic_sd"], found["aleatoric_sd"])
    np.testing.assert_allclose(found["total_sd"], parts)


def test_the_default_follows_hc3_where_that_is_the_wider():
    frame = runs(3000, fan=0.5)
    result = hs.regression(frame, **COLUMNS)
    other = sm.OLS(frame["eval/loss"].to_numpy(), matrix(frame)).fit(cov_type="HC3", use_t=True)
    assert other.HC3_se[-1] > 1.3 * other.model.fit().bse[-1]
    for kind in "credible", "confidence":
        found = figures(result, kind)
        np.testing.assert_allclose((found[:, 0] - other.params) / other.bse, 0, atol=1e-3)
        ratios = (found[:, 2] - found[:, 1]) / np.ptp(other.conf_int(), 1)
        assert ratios[-1] == pytest.approx(1, abs=0.06)
        assert ((ratios > 0.98) & (ratios < 1.2)).all()


def test_even_noise_costs_the_default_little_width():
    ratios = []
    for seed in range(20):
        result = hs.regression(runs(200, seed), **COLUMNS)
        default, plain = (result.confidence(label="lr", method=m) for m in (None, "ols"))
        ratios.append(default.width / plain.width)
    assert min(ratios) >= 1
    assert np.mean(ratios) < 1.05


def test_intervals_are_continuous_as_the_noise_grows_uneven():
    results = [hs.regression(runs(fan=fan), **COLUMNS) for fan in np.linspace(0, 1.2, 61)]
    for place in ("coefficient", "lr"), ("sd", None), ("r2", None):
        assert len({result.confidence(*place).method for result in results}) == 1
        for kind in hs.Result.credible, hs.Result.confidence:
            widths = [kind(result, *place).width for result in results]
            assert np.abs(np.diff(np.log(widths))).max() < 0.08


def test_intervals_are_continuous_as_a_row_comes_to_be_fitted_exactly():
    frame, widths = runs(30), []
    for size in 1e-2, 1e-4, 1e-6, 0:
        frame["rare"] = np.append(1, size * np.cos(np.arange(29)))
        widths.append(hs.regression(frame, y="eval/loss", x="rare").credible(label="rare").width)
    np.testing.assert_allclose(widths, widths[-1], rtol=0.05)


def test_long_tails_widen_the_sd_as_its_sampling_error_needs():
    x = np.linspace(0, 1, 5000)
    noise = np.random.default_rng(0).laplace(size=(400, 5000))
    result = hs.regression({"x": x, "y": x + noise[0]}, y="y", x="x")
    needed = 2 * 1.96 * noise.std(axis=1).std()
    for interval in result.credible("sd"), result.confidence("sd"):
        assert needed < interval.width < 1.3 * needed


def test_r2_interval_agrees_with_the_noncentral_f():
    result = hs.regression(runs(fan=1.5), **COLUMNS, noise="normal")
    interval = result.confidence("r2")
    statistic = interval.estimate / (1 - interval.estimate) * 55 / 4
    shares = [stats.ncf.cdf(statistic, 4, 55, 60 * end / (1 - end)) for end in ends(interval)]
    assert shares == pytest.approx([0.975, 0.025], abs=0.005)


def test_kidiq_matches_posteriordb():
    folder = public_data("posteriordb/kidiq")
    data = json.loads((folder / "data.json").read_text())
    reference = json.loads((folder / "reference_summary.json").read_text())["parameters"]
    prior = {"intercept": (0, 1e9), "mom_iq": (0, 1e9), "sd": 2.5}
    table = {name: data[name] for name in ("kid_score", "mom_iq")}
    for given_prior in prior, None:
        result = hs.regression(table, y="kid_score", x="mom_iq", prior=given_prior)
        places = ("coefficient", "intercept"), ("coefficient", "mom_iq"), ("sd", None)
        for place, known in zip(places, reference.values(), strict=True):
            draws, slack = result.draws(*place), 0.06 * known["sd"]
            assert (draws.mean(), draws.std()) == pytest.approx(
                (known["mean"], known["sd"]), abs=slack
            )
            interval = result.credible(*place, method="eti")
            assert ends(interval) == pytest.approx((known["q2.5"], known["q97.5"]), abs=2 * slack)


def test_a_prior_is_in_the_users_units():
    frame = runs(4000)
    flat = hs.regression(frame, **COLUMNS).draws("coefficient", "Model Size")
    mean, sd = flat.mean() + 2 * flat.std(), flat.std()
    result = hs.regression(frame, **COLUMNS, prior={"Model Size": (mean, sd)})
    draws = result.draws("coefficient", "Model Size")
    assert (draws.mean() - flat.mean()) / sd == pytest.approx(1, abs=0.05)
    assert draws.std() / sd == pytest.approx(np.sqrt(0.5), abs=0.03)
    from_prior = prior_draws(result.model, "coefficient", 4000, result.generator())[:, 1]
    assert result.table()["estimate"][3] == result.credible(label="Model Size").estimate
    assert stats.kstest(from_prior, stats.norm(mean, sd).cdf).pvalue > 0.001


def test_a_prior_that_the_data_contradicts_is_reported():
    result = hs.regression(runs(), **COLUMNS, prior={"arch[vit]": (-1, 0.02)})
    assert "contradicts the prior" in result.notes[-1]
    assert not result.sensitivity().ok
    assert hs.regression(runs(), **COLUMNS).sensitivity().ok


def with_priors(fan=0.5, **options):
    frame = runs(25, fan=fan)
    frame["eval/loss"] += np.random.default_rng(3).lognormal(-3, 1.2, 25)
    prior = {"arch[vit]": (0.2, 0.05), "intercept": (3, 1), "sd": 0.2}
    return hs.regression(frame, **COLUMNS, **options, prior=prior)


@pytest.mark.parametrize(("noise", "method"), [("normal", "ols"), ("auto", "hc3-t")])
def test_importance_sampling_agrees_with_the_closed_form(noise, method):
    sampled = with_priors(1.5, noise=noise, engine="importance")
    assert sampled.diagnostics.engine == "importance"
    assert sampled.confidence(label="lr").method == method
    assert_same_posterior(with_priors(1.5, noise=noise), sampled)


def test_a_prior_and_uneven_noise_combine_as_two_normals():
    frame = runs(3000, fan=0.5)
    flat = hs.regression(frame, **COLUMNS).quantity().draws
    mean, covariance = flat.mean(axis=0), np.cov(flat.T)
    sds = np.sqrt(covariance.diagonal())
    result = hs.regression(frame, **COLUMNS, prior={"lr": (mean[-1] + 2 * sds[-1], sds[-1])})
    moved = (result.quantity().draws.mean(axis=0) - mean) / sds
    np.testing.assert_allclose(moved, np.corrcoef(flat.T)[-1], atol=0.05)


@pytest.mark.parametrize("options", [{}, FLEXIBLE, {"noise": "student"}, {"noise": "varying"}])
def test_every_quantity_is_a_function_of_the_graphs_free_variables(options):
    result = with_priors(**options)
    graph, draws = result.pymc_model, result.named_draws
    free = [variable for variable in graph.free_RVs if variable.name in draws]
    given = {v: draws[v.name][0] if v.ndim else draws[v.name][0, 0] for v in free}
    for quantity in result.quantities:
        value = graph[quantity.name].eval(given, on_unused_input="ignore", mode="FAST_COMPILE")
        np.testing.assert_allclose(value, quantity.draws[0].squeeze(), rtol=1e-9)
        if quantity.labels:
            assert graph.named_vars_to_dims[quantity.name] == (quantity.dim,)
            assert graph.coords[quantity.dim] == quantity.labels
    assert [variable.name for variable in graph.observed_RVs] == ["y"]
    assert not graph.potentials


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, FLEXIBLE])
def test_nuts_agrees_on_skewed_and_uneven_noise(options):
    sampled, fast = (with_priors(1, **options, engine=engine) for engine in ("nuts", "auto"))
    assert (sampled.diagnostics.engine, fast.diagnostics.engine != "nuts") == ("nuts", True)
    assert_same_posterior(fast, sampled)
    likelihoods = [r.log_likelihood()["log_likelihood"]["y"].sum("row") for r in (fast, sampled)]
    assert likelihoods[0].mean() == pytest.approx(likelihoods[1].mean(), abs=0.25)


def test_no_fast_route_imports_pymc():
    code = (
        "import sys, howsure as hs\n"
        "runs = {'x': range(9), 'y': [1, 3, 2, 5, 4, 7, 9, 8, 12]}\n"
        "for noise in 'auto', 'student': repr(hs.regression(runs, y='y', x='x', noise=noise))\n"
        "assert 'pymc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_varying_noise_copes_with_a_level_of_one_row():
    frame = runs()
    frame.loc[0, "arch"] = "rnn"
    result = hs.regression(frame, **COLUMNS, noise="varying")
    assert result.diagnostics.engine == "importance"
    assert 0.3 in result.credible(label="arch[rnn]")


@pytest.mark.parametrize(("noise", "repeats"), [("normal", 80), ("student", 50)])
def test_models_are_calibrated(noise, repeats):
    rng, ranks = np.random.default_rng(0), []
    x = np.linspace(0, 3, 20)
    options = {"noise": noise, "noise_x": "x" if noise == "student" else None}
    prior = {"intercept": (1, 2), "x": (-1, 0.5), "sd": 1.0}
    for _ in range(repeats):
        a, b, sd = rng.normal(1, 2), rng.normal(-1, 0.5), abs(rng.standard_cauchy())
        truths = {("coefficient", "intercept"): a, ("coefficient", "x"): b}
        errors = rng.standard_normal(20)
        if noise == "student":
            nu, slope = 2 + rng.gamma(2, 4), rng.normal() / x.std()
            errors = rng.standard_t(nu, 20) * np.exp(slope * (x - x.mean()))
            truths |= {("nu", None): nu, ("log_sd_slope", "x"): slope}
        else:
            truths["sd", None] = sd
        data = {"x": x, "y": a + b * x + sd * errors}
        result = hs.regression(data, y="y", x="x", prior=prior, rng=rng, **options)
        ranks.append([result.probability(*place, below=value) for place, value in truths.items()])
    for column in np.transpose(ranks):
        assert_calibrated(column)


def test_student_noise_resists_an_outlier_that_the_default_reports():
    clean = runs()
    frame = clean.assign(**{"eval/loss": clean["eval/loss"] + 1e4 * (clean.index == 7)})
    assert any("Row 7 " in note for note in hs.regression(frame, **COLUMNS).notes)
    robust = hs.regression(frame, **COLUMNS, noise="student")
    assert robust.diagnostics.engine == "importance"
    interval = robust.credible(label="arch[vit]")
    assert 0.3 in interval
    assert interval.width < 0.2


def test_varying_noise_is_recovered_in_predictions():
    result = hs.regression(runs(1000, fan=0.7), **COLUMNS, noise_x="lr")
    assert 0.7 in result.credible("log_sd_slope", "lr")
    found = result.predict({"Model Size": 5e6, "arch": "cnn", "lr": [-1, 1, 9]})
    sd = 0.1 * np.exp([-0.7, 0.7])
    np.testing.assert_allclose(found["aleatoric_sd"][:2], sd, rtol=0.1)
    for prefix in "", "ols_":
        widths = found[f"{prefix}upper"] - found[f"{prefix}lower"]
        np.testing.assert_allclose(widths[:2], 3.92 * sd, rtol=0.15)
    assert found["extrapolated"].to_numpy().tolist() == [False, False, True]


# The model that does not fit has rows of great influence, of which ArviZ warns.
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_loo_ranks_the_true_model_first():
    frame = runs(fan=0.8)
    models = {
        "default": hs.regression(frame, **COLUMNS),
        "even": hs.regression(frame, **COLUMNS, noise="normal"),
        "varying": hs.regression(frame, **COLUMNS, noise_x="lr"),
    }
    trees = {name: result.log_likelihood() for name, result in models.items()}
    draw = trees["even"].isel(chain=1, draw=5)
    mean = matrix(frame) @ draw["posterior"]["coefficient"].to_numpy()
    expected = stats.norm.logpdf(frame["eval/loss"], mean, draw["posterior"]["sd"].item())
    np.testing.assert_allclose(draw["log_likelihood"]["y"], expected)
    assert az.compare(trees).index[0] == "varying"
    # The default's line through these rows is that of normal noise, however wide its intervals.
    default, even = (az.loo(trees[name]) for name in ("default", "even"))
    assert default.elpd == pytest.approx(even.elpd, abs=1)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_loo_pairs_the_rows_with_those_of_seeds():
    rng = np.random.default_rng(0)
    # Each net gets the same noise in its own order, so that both models fit alike.
    noise = rng.permuted(np.tile(rng.normal(0.8, 0.01, (12, 1)), 3), axis=0)
    frame = pd.DataFrame({"net": np.tile(["c", "a", "b"], 12), "acc": noise.ravel()})
    frame["acc"] += 0.03 * (frame["net"] == "a")
    trees = {
        "regression": hs.regression(frame, y="acc", x="net").log_likelihood(),
        "seeds": hs.seeds(frame, score="acc", config="net").log_likelihood(),
    }
    np.testing.assert_array_equal(trees["regression"]["observed_data"]["y"], frame["acc"])
    pointwise = [az.loo(tree, pointwise=True).elpd_i for tree in trees.values()]
    assert np.corrcoef(pointwise)[0, 1] > 0.8
    assert az.compare(trees)["dse"].max() < 1


@pytest.mark.filterwarnings("ignore:Estimated shape parameter", "ignore::FutureWarning")
def test_arviz_plots_and_power_scaling_work():
    result = hs.regression(runs(20, fan=0.5), **COLUMNS)
    result.check(log_likelihood=True)
    assert result.idata["posterior"]["coefficient"].dims[-1] == "term"
    for plot in (
        az.plot_forest,
        az.plot_prior_posterior,
        az.plot_ppc_dist,
        az.plot_ppc_pit,
        az.plot_ppc_interval,
        az.plot_loo_pit,
    ):
        plot(result.idata, backend="none")
    assert az.psense_summary(result.idata, var_names=["coefficient"])["prior"].max() < 0.05


@pytest.mark.parametrize("options", [{}, FLEXIBLE])
def test_check_simulates_data_like_the_real(options):
    frame = runs()
    check = hs.regression(frame, **COLUMNS, **options).check({"sd": np.std, "mean": np.mean})
    assert check.ok
    assert check.table()["tail_probability"][-2:].min() > 0.3
    assert check.idata["prior_predictive"]["y"].shape[-1] == len(frame)
    assert "does not mean much" in printed(hs.regression(runs(12), **COLUMNS, **options).check())


@settings(max_examples=15)
@given(st.integers(-30, 30), st.integers(-30, 30), st.floats(-1e4, 1e4), st.integers(0, 99))
def test_units_and_row_order_change_nothing(y_power, x_power, shift, seed):
    frame = runs(20, fan=1.5 * (seed % 2))
    moved = frame.sample(frac=1, random_state=seed)
    moved["eval/loss"] = (moved["eval/loss"] + shift) * 10.0**y_power
    moved["Model Size"] *= 10.0**x_power
    before, after = (hs.regression(data, **COLUMNS) for data in (frame, moved))
    found = ends(after.credible(label="Model Size"))
    expected = np.array(ends(before.credible(label="Model Size"))) * 10.0 ** (y_power - x_power)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    np.testing.assert_allclose(after.draws("r2"), before.draws("r2"), rtol=1e-5)


def test_the_baseline_level_changes_no_prediction():
    frame = runs(12)
    other = frame.assign(arch=pd.Categorical(frame["arch"], ["unused", "vit", "mlp", "cnn"]))
    first, second = (hs.regression(data, **COLUMNS) for data in (frame, other))
    assert second.quantity().labels[2:4] == ("arch[mlp]", "arch[cnn]")
    np.testing.assert_allclose(
        first.predict(frame).to_dataarray(), second.predict(frame).to_dataarray()
    )


def test_every_form_of_input_agrees(tmp_path, capsys):
    frame = runs(30).assign(width=np.resize([128, 64, 1024, 64], 30))
    options = {"y": "eval/loss", "x": ["Model Size", "arch", "width"], "categorical": "width"}
    expected = hs.regression(frame, **options)
    assert expected.quantity().labels[-2:] == ("width[128]", "width[1024]")
    extra = pd.concat([frame, frame[:2].assign(arch=[None, " "])], ignore_index=True)
    extra.to_csv(path := tmp_path / "runs.csv", index=False)
    for data in pl.from_pandas(frame), frame.to_dict("list"), frame.convert_dtypes(), extra, path:
        result = hs.regression(data, **options, missing="drop")
        pd.testing.assert_frame_equal(result.table(), expected.table(), atol=1e-7)
        np.testing.assert_allclose(result.predict(frame)["mean"], expected.predict(frame)["mean"])
    assert "Dropped 2 rows" in result.notes[0]

    words = [
        "regression",
        str(path),
        "--y",
        "eval/loss",
        "--x",
        "lr",
        "--prior",
        "lr=5,0.001",
        "sd=1",
    ]
    assert main([*words, "--json"]) == 0
    slope = next(row for row in json.loads(capsys.readouterr().out) if row["label"] == "lr")
    assert slope["estimate"] == pytest.approx(5, abs=0.01)


def test_changing_the_frame_afterwards_changes_nothing():
    frame = runs()
    result = hs.regression(frame, **COLUMNS)
    before = repr(hs.regression(frame, **COLUMNS).check())
    frame.loc[3, ["lr", "eval/loss"]] = 50.0
    assert repr(result.check()) == before


@pytest.mark.parametrize("noise", ["normal", "student", "varying"])
def test_a_perfect_fit_keeps_the_width_of_its_rounding(noise):
    x = np.array([1, 2, 4, 5, 8, 11, 12, 15])
    result = hs.regression({"x": x, "y": 3 * x + 1}, y="y", x="x", noise=noise, resolution=1)
    for interval in result.credible(label="x"), result.confidence(label="x"):
        assert 3 in interval
        assert 0.03 < interval.width < 0.5
    assert not result.notes


def test_nearly_collinear_columns_are_not_shrunk():
    rng = np.random.default_rng(0)
    year = np.arange(1990.0, 2030)
    frame = pd.DataFrame({"year": year, "square": year**2})
    frame["y"] = 0.01 * (year - 2010) ** 2 + rng.normal(0, 0.1, 40)
    result = hs.regression(frame, y="y", x=["year", "square"])
    assert 0.01 in result.credible(label="square")
    assert "nearly determine 'year', 'square'" in result.notes[0]


def test_a_level_with_one_row_gets_the_common_variance_under_hc3():
    frame = runs()
    frame.loc[0, "arch"] = "rnn"
    result = hs.regression(frame, **COLUMNS)
    robust, plain = (result.confidence(label="arch[rnn]", method=m) for m in ("hc3", "ols"))
    assert robust.width == pytest.approx(plain.width, rel=0.1)


@pytest.mark.skipif(pd.__version__ < "3", reason="before pandas 3, the rows must be copied")
def test_a_fit_adds_less_memory_than_the_input_takes():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400_000, 11))).add_prefix("x")
    tracemalloc.start()
    repr(hs.regression(frame, y="x0", x=frame.columns[1:]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"lr": 0.1}, {}, "'lr' is 0.1 in every row"),
        ({"arch": "cnn"}, {}, "'arch' is 'cnn' in every row"),
        ({"eval/loss": 2}, {}, "nothing is left to fit"),
        ({"lr": lambda f: 3 * f["Model Size"] + 1}, {}, "'lr' is collinear with 'Model Size'"),
        ({"lr": lambda f: f["arch"] == "cnn"}, {}, r"collinear with 'arch\[mlp\]', 'arch\[vit\]'"),
        (
            {"arch": lambda f: "run " + f.index.astype(str)},
            {},
            "only 60 rows.*'arch' has 60 levels",
        ),
        ({"lr": lambda f: f["lr"].mask(f.index == 4)}, {}, r"column 'lr' \(row 4\)"),
        ({"lr": np.nan}, {"missing": "drop"}, "No row is complete"),
        ({"lr": lambda f: f["lr"].mask(f.index == 4, np.inf)}, {}, "infinite"),
        ({"lr": lambda f: f["lr"].astype(str).mask(f.index == 4, "OOM")}, {}, "'OOM' in row 4"),
        ({"lr": pd.date_range("2020", periods=60)}, {}, "plain numbers"),
        ({"lr": [[1]] * 60}, {}, "lists"),
        ({"intercept": np.arange(60)}, {"x": "intercept"}, "Rename"),
        ({}, {"x": "Model Sise"}, "Did you mean 'Model Size'"),
        ({}, {"x": []}, "names no column"),
        ({}, {"x": ["lr", "eval/loss"]}, "given twice"),
        ({}, {"y": "arch", "x": "lr"}, "not a plain number"),
        ({}, {"x": "lr", "categorical": "arch"}, "which x= does not"),
        ({}, {"noise": "cauchy"}, "student"),
        ({}, {"noise": "student", "engine": "exact"}, "closed form"),
        ({}, {"prior": (0, 1)}, "must be a dict"),
        ({}, {"prior": {"arch": (0, 1)}}, r"arch\[mlp\]"),
        ({}, {"prior": {"lr": (0, 0)}}, "above 0"),
    ],
)
def test_bad_input_names_its_cause(change, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.regression(runs().assign(**change), **COLUMNS | options)


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ({"Model Size": 1, "arch": "rnn", "lr": 0}, "'rnn', which the fitted data did not"),
        ({"Model Size": 1, "arch": "cnn"}, "'lr' is not a column"),
        ({"Model Size": [1, None], "arch": "cnn", "lr": 0}, "empty in row 1"),
        ([1, 2], "must be a table"),
    ],
)
def test_bad_rows_to_predict_name_their_cause(new, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.regression(runs(), **COLUMNS).predict(new)


def test_plots_draw_the_rows_and_keep_names_as_text():
    frame = runs().rename(columns={"lr": r"$\oops$"})
    result = hs.regression(frame, y="eval/loss", x=[r"$\oops$", "arch"])
    assert len(result.plot().axes) == len(result.plot("residuals").axes) == 2
    result.plot(x=r"$\oops$").canvas.draw()
    points = hs.regression(frame, y="eval/loss", x="Model Size").plot().axes[0].lines[-1]
    np.testing.assert_allclose(points.get_xydata(), frame[["Model Size", "eval/loss"]])


@pytest.mark.parametrize("options", [{}, FLEXIBLE])
def test_a_loaded_result_predicts_but_holds_no_rows(options, tmp_path):
    frame = runs()
    result = hs.regression(frame, **COLUMNS, **options)
    loaded = assert_round_trips(result, tmp_path)
    assert loaded.predict(frame).identical(result.predict(frame))
    assert frame["eval/loss"].to_numpy()[:1].tobytes() not in (tmp_path / "result.nc").read_bytes()
    for call in loaded.check, loaded.log_likelihood, lambda: loaded.plot("residuals"):
        with pytest.raises(hs.InputError, match="A loaded result cannot"):
            call()


def test_a_loaded_default_keeps_its_likelihood_in_sufficient_statistics(tmp_path):
    result = with_priors()
    loaded = assert_round_trips(result, tmp_path)
    assert loaded.sensitivity().plot().axes
    first, second = (r.pymc_model.compile_logp(mode="FAST_COMPILE") for r in (result, loaded))
    start, rng = result.pymc_model.initial_point(), np.random.default_rng(0)
    points = [{k: v + rng.normal(0, 0.2, v.shape) for k, v in start.items()} for _ in range(4)]
    assert np.ptp([first(point) - second(point) for point in points]) < 1e-6


@pytest.mark.parametrize(
    ("name", "new", "expected"),
    [
        ("regression", {"log size": 8, "arch": "vit"}, [1.24563, 1.27003, 1.24563]),
        ("regression-uneven", {"x": 43}, [2.83996, 16.5889, 2.8441]),
        ("regression-student", {"log size": 8, "arch": "vit"}, [1.24343, 1.27379, 1.20874]),
    ],
)
def test_files_of_version_1_predict_as_they_did(name, new, expected):
    loaded = hs.load(ROOT / "tests" / "saved" / "version-1" / f"regression-{name}.nc")
    predicted = loaded.predict(new)
    found = [predicted[end].item() for end in ("mean_lower", "upper", "ols_mean_lower")]
    np.testing.assert_allclose(found, expected, atol=0.01 * predicted["total_sd"].item())
    assert loaded.plot().axes
    assert loaded.idata["posterior"]["coefficient"].dims[-1] == "term"
