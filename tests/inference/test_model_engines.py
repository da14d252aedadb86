"""Every engine of `hs.model` gives the posterior of its `pymc_model`."""

import json
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from formula_data import FORMULA, OUTCOMES, experiment, fitted, grid
from scipy import integrate, linalg, sparse, special, stats
from support import assert_calibrated, assert_same_posterior, ends, public_data, slow_but

import howsure as hs
from howsure.inference.engines import infer
from howsure.inference.mixed import engine
from howsure.models.equations import Equations
from howsure.models.links import logistic_normal_mean
from howsure.models.quantities import named

NOISY = {"normal", "student", "beta"}


@pytest.mark.parametrize("family", slow_but(OUTCOMES, "lognormal", "bernoulli"))
def test_each_family_agrees_with_nuts(family):
    options = {"noise_x": "arch"} if family in NOISY else {}
    result, reference = (fitted(family, engine=name, **options) for name in ("auto", "nuts"))
    assert result.diagnostics.engine == ("collapsed" if family == "lognormal" else "hamiltonian")
    assert_same_posterior(result, reference)


@pytest.mark.slow
def test_correlated_slopes_and_stated_priors_agree_with_nuts():
    formula = "y ~ arch + x + (x + arch | seed)"
    options = {
        "prior": {"x": (0, 0.05), "seed": 0.5, "correlation": 1.5},
        "rows": experiment(seeds=12),
    }
    result, reference = (fitted(formula=formula, engine=e, **options) for e in ("auto", "nuts"))
    assert result.diagnostics.engine == "collapsed"
    assert_same_posterior(result, reference)
    draws = reference.idata["posterior"]["coefficient"].sel(term="x")
    assert ends(reference.credible(label="x")) == pytest.approx(az.hdi(draws, prob=0.95).to_numpy())


def test_interpolation_agrees_with_the_exact_density(monkeypatch):
    rng, rows = np.random.default_rng(0), grid(seed=range(4), fold=range(15), item=range(20))
    effects = (rng.normal(0, 0.5, 20)[rows[name]] for name in rows)
    rows["y"] = rng.normal(sum(effects))
    formula = "y ~ (1 | seed) + (1 | fold) + (1 | item)"
    exact = hs.model(formula, rows)
    monkeypatch.setattr(engine, "MOST_EXACT_OPERATIONS", 0)
    interpolated = hs.model(formula, rows)
    assert (exact.diagnostics.engine, interpolated.diagnostics.engine) == (
        "collapsed",
        "interpolated",
    )
    assert_same_posterior(interpolated, exact)


@pytest.mark.parametrize(
    "shapes", [[(1, 3)], [(1, 2), (5, 1), (7, 2)], [(1, 2), (450, 1), (900, 2)]]
)
def test_the_factors_are_those_of_the_dense_matrix(shapes):
    rng, count = np.random.default_rng(0), 1500
    parts = [
        sparse.kron(
            sparse.eye_array(levels).tocsr()[rng.integers(levels, size=count)], np.ones((1, size))
        )
        for levels, size in shapes
    ]
    design = sparse.csr_array(sparse.hstack(parts))
    design.data, weights = rng.normal(size=design.nnz), rng.random(count)
    roots = [np.tril(rng.normal(size=(2, size, size))) for _, size in shapes]
    factored = Equations.of(design, weights, shapes).factored(roots, np.array([0.5, 3]))
    gradient = rng.normal(size=(2, design.shape[1]))
    solved = factored.coloured(factored.whitened(gradient))
    for i, scale in enumerate([0.5, 3]):
        root = linalg.block_diag(
            *[r[i] for r, (n, _) in zip(roots, shapes, strict=True) for _ in range(n)]
        )
        scaled = design @ root
        precision = scale * (scaled.T * weights) @ scaled + np.eye(len(gradient[i]))
        np.testing.assert_allclose(precision @ solved[i], gradient[i], atol=1e-8)
        assert 2 * factored.half_log_det[i] == pytest.approx(np.linalg.slogdet(precision)[1])


@pytest.mark.parametrize(("mean", "sd"), [(0.3, 0.2), (-2, 1), (4, 3), (-6, 12)])
def test_the_mean_over_new_levels_is_the_integral(mean, sd):
    exact = integrate.quad(lambda z: special.expit(mean + sd * z) * stats.norm.pdf(z), -9, 9)[0]
    assert logistic_normal_mean(np.array([mean]), sd**2)[0] == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(
    ("family", "repeats"), [("normal", 180), pytest.param("binomial", 20, marks=pytest.mark.slow)]
)
def test_simulation_based_calibration(family, repeats):
    """The priors are those of one data set, and stay as they are for the simulated ones."""
    rows, rng = experiment(family, seeds=5, each=3), np.random.default_rng(1)
    model, ranks = fitted(family, rows=rows, prior={"seed": 0.5}).model, []
    for _ in range(repeats):
        truth = model.prior_draws(1, rng)
        simulated = replace(model.rows, values=model.simulate(truth, rng)[0].astype(float))
        sample = infer(replace(model, rows=simulated), "auto", rng)
        values = named(model, truth)
        kinds = ("coefficient", "sd", "deviation")
        ranks.append([(sample[k].flat[:, 0] < values[k][0, 0]).mean() for k in kinds])
    for column in np.transpose(ranks):
        assert_calibrated(column)


def reference(name):
    return json.loads(public_data(f"posteriordb/{name}/data.json").read_text())


def moments(result, quantity, label):
    draws = result.draws(quantity, label)
    return draws.mean(), draws.std()


def test_posteriordb_eight_schools():
    data = reference("eight_schools")
    rows = {"y": data["y"], "sigma": data["sigma"], "school": range(8)}
    result = hs.model(
        "y ~ (1 | school)", rows, se="sigma", prior={"intercept": (0, 5), "school": 5}
    )
    assert moments(result, "coefficient", "intercept") == pytest.approx((4.41, 3.31), abs=0.15)
    assert moments(result, "sd", "school") == pytest.approx((3.60, 3.20), abs=0.2)


def test_posteriordb_kidiq():
    rows = pd.DataFrame({name: reference("kidiq")[name] for name in ("kid_score", "mom_iq")})
    prior = {"intercept": (0, 1e4), "mom_iq": (0, 1e3), "residual": 2.5}
    result = hs.model("kid_score ~ mom_iq", rows, prior=prior)
    assert moments(result, "coefficient", "intercept") == pytest.approx((25.92, 5.97), rel=0.03)
    assert moments(result, "coefficient", "mom_iq") == pytest.approx((0.6086, 0.0590), rel=0.03)
    assert moments(result, "sd", "residual") == pytest.approx((18.28, 0.62), rel=0.03)


def test_the_posterior_ignores_level_order_labels_and_units():
    rows = experiment()
    other = rows.sample(frac=1, random_state=0).replace({"resnet": "z"})
    other = other.assign(x=1000 * other["x"] + 5000, y=100 * other["y"] - 7)
    first, second = (hs.model(FORMULA, data).means("arch") for data in (rows, other))
    expected = 100 * np.array(ends(first.confidence(label="resnet"))) - 7
    assert ends(second.confidence(label="z")) == pytest.approx(expected, rel=1e-3)
    draws = 100 * first.draws(label="resnet") - 7, second.draws(label="z")
    assert stats.ks_2samp(*draws).statistic < 0.04
    np.testing.assert_array_equal(
        fitted(level=0.8).draws("sd", "seed"), fitted().draws("sd", "seed")
    )
