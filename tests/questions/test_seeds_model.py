"""The seeds model's engines, against dense linear algebra, each other and NUTS."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, stats
from simulated import COLUMNS, seed_study, skewed
from support import assert_calibrated, assert_same_posterior

import howsure as hs
from howsure.core.groups import first_rows
from howsure.frequentist.seeds.study import OWN_TERMS
from howsure.inference import nuts
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.engines import infer
from howsure.inference.seeds import sample_seeds
from howsure.models.seeds.marginal import CompleteTable
from howsure.models.seeds.model import seed_model
from howsure.models.seeds.priors import PriorChoices


def fit(runs, **options):
    return hs.seeds(runs, **COLUMNS, fold="fold" if "fold" in runs else None, **options)


def study(*shape, **design):
    return seed_study(np.random.default_rng(0), *shape, **design)[0]


def near_one(configs, seeds):
    runs = study(configs, seeds, seed=0.005, noise=0.01, means=[0.99] * configs, errors=skewed)
    return runs.assign(score=runs["score"].clip(upper=1))


SIBLINGS = study(6, 8).eval("score = score + 6 * sin((1 + config // 3) * seed)")


def dense_parts(runs, variances):
    """Each term's matrix from its levels to the runs, and the variance of each level."""
    for term, variance in variances.items():
        codes = np.arange(len(runs.values)) if term == "noise" else runs.codes(term)
        owners = runs.config.codes[first_rows(codes)] * (term in OWN_TERMS)
        yield np.eye(codes.max() + 1)[codes], variance[owners]


def dense_covariance(runs, variances):
    return sum(design * variance @ design.T for design, variance in dense_parts(runs, variances))


@pytest.mark.parametrize("shape", [(4, 5), (4, 1, 5), (3, 4, 3)])
def test_the_marginal_density_is_that_of_the_full_covariance_matrix(shape):
    model, rng = seed_model(fit(study(*shape, seed=1)).model), np.random.default_rng(0)
    runs, priors, table = model.study.runs, model.priors, CompleteTable(model.study, model.priors)
    contrasts = linalg.null_space(np.eye(len(runs.means))[runs.config.codes].T)
    points = rng.normal(0, 0.7, (4, table.size))
    sds = table.means_and_sds(points, rng)[1]
    noise, odds = priors.noise, sds["odds"].T
    kinds = stats.invgamma(noise.df / 2, scale=noise.squares(sds["typical"].T) / 2)
    of_logs = (noise.weights(odds) * kinds.pdf(sds["noise"].T ** 2)).sum(axis=0) * sds[
        "noise"
    ].T ** 2
    expected = (
        np.log(of_logs).sum(axis=0)
        + stats.logistic.logpdf(np.log(odds[0]))
        - points[:, -1] ** 2 / 2
    )
    expected += sum(prior.log_density(sds[name]) for name, prior in priors.sds.items())
    for i in range(len(points)):
        covariance = dense_covariance(runs, {t: sds[t][i] ** 2 for t in model.study.terms})
        reduced = stats.multivariate_normal(cov=contrasts.T @ covariance @ contrasts)
        expected[i] += reduced.logpdf(runs.values @ contrasts)
    assert np.ptp(table.log_density(points) - expected) < 1e-6


def test_latent_effects_have_their_exact_conditional():
    model, rng = seed_model(fit(study(3, 3, 4, seed=1)).model), np.random.default_rng(0)
    runs, count = model.study.runs, 20_000
    variances = {t: rng.uniform(0.3, 2, 3 if t in OWN_TERMS else 1) for t in model.study.terms}
    means = runs.means + rng.normal(size=3)
    repeated = {term: np.tile(variance, (count, 1)) for term, variance in variances.items()}
    table = CompleteTable(model.study, model.priors)
    effects = table.effects(np.tile(means, (count, 1)), repeated, rng)
    inverse = np.linalg.inv(dense_covariance(runs, variances))
    for draws, (design, variance) in zip(
        effects.values(), dense_parts(runs, variances), strict=False
    ):
        gain = (design * variance).T @ inverse
        expected = gain @ (runs.values - means[runs.config.codes])
        assert draws.mean(axis=0) == pytest.approx(expected, abs=0.04)
        assert np.cov(draws.T) == pytest.approx(
            np.diag(variance) - gain @ design * variance, abs=0.06
        )


@pytest.mark.parametrize(
    ("runs", "prior"),
    [
        (study(1, 4), None),
        (study(2, 8, seed=3), None),
        (near_one(3, 3), None),
        (study(3, 3, 4, seed=1, fold=2, config_fold=1), None),
        (study(3, 5, seed=1), {"seed_sd": 1.5}),
    ],
    ids=["one config", "a close pair", "near a bound", "folds", "a known sd"],
)
def test_gibbs_agrees_with_importance(runs, prior):
    result = fit(runs, prior=prior)
    sample = sample_seeds(seed_model(result.model), np.random.default_rng(0))
    quantities = [
        replace(q, posterior=sample[q.name]) for q in result.quantities if q.name in sample
    ]
    assert (result.diagnostics.engine, sample.diagnostics.ok) == ("importance", True)
    assert_same_posterior(
        replace(result, quantities=quantities, diagnostics=sample.diagnostics), result
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "options", "engine"),
    [
        (near_one(3, 12).round(2), {"n": 2000}, "importance"),
        (study(4, 4, 4, seed=0.3, fold=0.3, errors=skewed).drop([1, 21]), {}, "gibbs"),
        (study(3, 6, noise=[1, 0.05, 3]).drop(0), {"noise": "student"}, "gibbs"),
        (SIBLINGS, {}, "gibbs"),
        (study(3, 5, seed=1), {"prior": {"seed_sd": (1.5, 8), "mean": (51, 1)}}, "importance"),
        (study(3, 5, seed=1).drop(0), {"prior": {"seed_sd": 1.5}}, "gibbs"),
        (study(2, 8, 25, fold=1, config_fold=1).rename(columns={"fold": "item"}), {}, "importance"),
    ],
    ids=["near a bound", "uneven folds", "student", "families", "priors", "a known sd", "items"],
)
def test_the_fast_engines_agree_with_nuts_on_the_graph(runs, options, engine, monkeypatch):
    # One run serves, as the comparison allows for its few effective draws.
    monkeypatch.setattr(nuts, "EFFORTS", (nuts.Effort(1500, 1500, 0.95),))
    monkeypatch.setattr(Diagnostics, "ok", property(lambda self: True))
    slow = fit(runs, **options, engine="nuts")
    monkeypatch.undo()
    fast = fit(runs, **options)
    assert (fast.diagnostics.engine, slow.diagnostics.engine) == (engine, "nuts")
    assert slow.diagnostics.ess > 50
    assert_same_posterior(fast, slow)


@pytest.mark.parametrize("dropped", [[], [4, 20]])
def test_the_graph_has_every_quantity_and_the_rows_in_the_inputs_order(dropped):
    runs = study(3, 3, 3, fold=3).drop(dropped).sample(frac=1, random_state=0)
    runs.loc[runs.index[7], "score"] += 4
    result = fit(runs)
    graph = result.pymc_model
    for quantity in (one for one in result.quantities if not one.is_rank):
        assert graph.named_vars_to_dims[quantity.name] == (quantity.dim,)
        assert graph.coords[quantity.dim] == quantity.labels
    assert not graph.potentials
    np.testing.assert_array_equal(graph.rvs_to_values[graph["score"]].data, runs["score"])
    idata = result.check(log_likelihood=True).idata
    np.testing.assert_array_equal(idata["observed_data"]["score"], runs["score"])
    np.testing.assert_array_equal(idata["constant_data"]["run_fold"], runs["fold"])
    assert idata["log_likelihood"]["score"].mean(["chain", "draw"]).argmin("row") == 7
    simulated = idata["posterior_predictive"]["score"].median(["chain", "draw"])
    assert np.corrcoef(simulated, runs["score"])[0, 1] > 0.8


@pytest.mark.parametrize(
    ("student", "repeats"), [(False, 100), pytest.param(True, 30, marks=pytest.mark.slow)]
)
def test_the_model_is_calibrated_under_a_fixed_prior(student, repeats):
    """Default priors follow the data, so one data set's priors are held for all."""
    rng, first = np.random.default_rng(0), seed_model(fit(study(3, 5, seed=1)).model)
    first = replace(first, student=student, choices=PriorChoices("strong", noise=1.0))
    runs, priors, ranks = first.study.runs, first.priors, []
    for _ in range(repeats):
        ends = priors.sds["seed"]
        scale = np.exp(rng.uniform(np.log(ends.lower), np.log(ends.upper)))
        seed_sd, typical = scale * abs(rng.standard_cauchy()), abs(rng.standard_cauchy())
        chances = priors.noise.weights(np.exp(rng.logistic()))[..., 0].T
        kinds = [rng.choice(3, p=one) for one in chances], range(3), 0
        noise = np.sqrt(
            priors.noise.squares(typical)[kinds] / rng.chisquare(priors.noise.df[kinds])
        )
        means = rng.uniform(priors.lowest, priors.highest)
        errors = rng.standard_t(2, 15) if student else rng.standard_normal(15)
        scores = means[runs.config.codes] + noise[runs.config.codes] * errors
        scores += seed_sd * rng.standard_normal(5)[runs.seed.places]
        # Real scores lie within the range of their means, which the sampler's proposals rely on.
        # A choice made on the scores alone keeps the ranks uniform.
        if np.ptp(scores) > 1000 * np.min(priors.highest - priors.lowest):
            continue

        model = replace(first, study=replace(first.study, runs=replace(runs, values=scores)))
        vars(model.study).update(participation=np.ones(3), families={}, skew_spread=np.zeros(3))
        vars(model)["priors"] = replace(priors, rough=replace(model).priors.rough)
        draws = infer(model, "auto", rng).draws
        truths = {"mean": means[0], "noise": noise[0], "seed_effect_sd": seed_sd}
        ranks.append([np.mean(draws[name][:, 0] < truth) for name, truth in truths.items()])
    for column in np.transpose(ranks):
        assert_calibrated(column)


def test_a_config_with_one_run_needs_no_nuts():
    for key in range(4):
        frame = seed_study(np.random.default_rng(key), 3, 4)[0].query("config < 2 or seed < 1")
        assert fit(frame).diagnostics.engine == "gibbs"


def test_heavy_tails_discount_a_collapsed_run():
    frame, means = seed_study(np.random.default_rng(0), 3, 6)
    clean = fit(frame)
    frame.loc[0, "score"] = -50
    normal, student = fit(frame), fit(frame, noise="student")
    assert normal.about["collapses"] == {0: (1, 6)}
    assert normal.credible(label=0).width > 20 * clean.credible(label=0).width
    assert student.credible(label=0).width < 3 * clean.credible(label=0).width
    assert means[0] in student.credible(label=0)
    for result in normal, student:
        for config in 1, 2:
            assert result.credible(label=config).width == pytest.approx(
                clean.credible(label=config).width, rel=0.35
            )
    assert np.isfinite(student.log_likelihood()["log_likelihood"]["score"]).all()
