"""`hs.model` with PyMC and ArviZ, and its checks."""

import warnings

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from formula_data import FORMULA, OUTCOMES, experiment, fitted, grid
from studies.checks import alarmed
from support import assert_rate_at_least, assert_round_trips

import howsure as hs
from howsure.models.quantities import parameters_of

PLOTS = ["ppc_dist", "ppc_pit", "ppc_interval", "loo_pit", "forest", "prior_posterior"]


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_arviz_needs_no_further_arguments(family):
    rows = experiment(family, seeds=50, each=1)
    result = fitted(family, rows=rows)
    result.check()
    idata = result.log_likelihood()
    np.testing.assert_array_equal(idata["observed_data"]["y"], rows["y"])
    np.testing.assert_array_equal(idata["constant_data"]["arch"], rows["arch"])
    assert idata["deviations"]["deviation"].sizes["effect"] == 50
    with warnings.catch_warnings():
        # ArviZ has advice on Pareto k, and on plots for counts.
        warnings.simplefilter("ignore", UserWarning)
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz|xarray")
        for name in PLOTS:
            assert getattr(az, f"plot_{name}")(idata).viz["figure"].item().axes
            plt.close("all")
        assert "coefficient[x]" in az.psense_summary(idata).index
        without = fitted(family, "y ~ arch + (1 | seed)", rows).log_likelihood()
        assert az.compare({"without x": without, "with x": idata}).index[0] == "with x"


@pytest.mark.parametrize("family", OUTCOMES)
def test_the_log_likelihood_is_pymcs(family):
    result = fitted(family, rows=experiment(family, seeds=4, each=3))
    graph, draws = result.pymc_model, parameters_of(result.model, result.named_draws)[:1]
    point = {"coefficient": draws.coefficient[0], "sd": result.quantity("sd").draws[0]}
    point["seed_z"] = draws.deviation[0] / draws.sd[0]
    point |= {
        "dispersion": draws.noise.sum(),
        "nu_less_2": draws.nu.sum() - 2,
        "gap": draws.gaps[0],
    }
    values = {rv: point[rv.name] for rv in graph.free_RVs}
    theirs = pm.logp(graph["y"], result.model.outcomes).eval(values, mode="FAST_COMPILE")
    ours = result.log_likelihood()["log_likelihood"]["y"][0, 0]
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_the_pymc_model_is_readable_and_can_be_extended():
    with pm.Model() as outer:
        graph = fitted().pymc_model
    assert not outer.named_vars and not graph.potentials
    assert [rv.name for rv in graph.observed_RVs] == ["y"]
    assert graph.coords["term"] == ("intercept", "arch[vit]", "x")
    assert "y[y" in pm.model_to_mermaid(graph).replace("(", "")
    with graph.copy() as extended:
        pm.Normal("published", extended["coefficient"][2], 0.1, observed=0.3)
    assert len(extended.observed_RVs) == 2 and len(graph.observed_RVs) == 1


@pytest.mark.filterwarnings("ignore:PyTensor could not link")
def test_prior_simulations_are_those_of_the_pymc_model():
    result = fitted("ordinal", "y ~ arch + (x | seed)")
    result.check()
    ours = result.idata["prior_predictive"]["y"].to_numpy()
    theirs = pm.draw(result.pymc_model["y"], 1000, random_seed=0, mode="FAST_COMPILE")
    shares = [np.bincount(np.ravel(y)) / y.size for y in (ours, theirs)]
    np.testing.assert_allclose(*shares, atol=0.04)


def test_checks_are_kept_in_a_saved_file(tmp_path):
    result = fitted(rows=experiment(seeds=4, each=2))
    result.check(log_likelihood=True)
    assert set(assert_round_trips(result, tmp_path).idata.children) == set(result.idata.children)


def misfits(result):
    return set(result.check().table().query("not ok")["statistic"])


def test_checks_look_within_groups():
    rng, rows = np.random.default_rng(1), experiment(each=10)
    noise, seed, vit = rng.normal(size=len(rows)), rows["seed"], rows["arch"] == "vit"
    cases = {
        "unequal spread by arch": 2 * noise * vit,
        "interaction of arch and seed": vit * rng.normal(0, 1, 8)[seed],
        "slope of x by seed": rows["x"] * rng.normal(0, 0.3, 8)[seed],
        "slope of x by arch": 0.3 * vit * (rows["x"] - 3),
        "curvature in x": 0.15 * (rows["x"] - 3) ** 2,
    }
    for name, extra in cases.items():
        assert name in misfits(hs.model(FORMULA, rows.assign(y=rows["y"] + extra)))
    assert "overdispersion" in misfits(fitted("poisson", rows=experiment("negativebinomial")))
    wide = grid(seed=range(40), i=range(3))
    wide["y"] = rng.normal(rng.normal(size=40)[wide["seed"]] + 15 * (wide["seed"] == 0))
    assert "outlying level of seed" in misfits(hs.model("y ~ (1 | seed)", wide))


def test_checks_seldom_raise_a_false_alarm():
    assert_rate_at_least([not alarmed(fitted(rows=experiment(key=key))) for key in range(25)], 0.95)


def test_sensitivity_shows_what_three_levels_leave_to_the_prior():
    assert fitted(rows=experiment(seeds=30)).means("arch").sensitivity().ok
    few = fitted(rows=experiment(seeds=2))
    assert "few levels of seed" in few.notes[-1] and not few.sensitivity().ok
