"""The collapsed likelihood, against dense linear algebra and against NUTS."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, stats
from simulated import COLUMNS, seed_study
from support import assert_calibrated, assert_same_posterior

import howsure as hs
from howsure.analyses.seeds import checks
from howsure.analyses.seeds.runs import Runs
from howsure.analyses.seeds.study import SeedPrior
from howsure.analyses.shrinkage import by_quadrature
from howsure.core.progress import progress_bar
from howsure.inference.batched import BatchedModel
from howsure.inference.engines import sample
from howsure.inference.nuts import Effort, sample_nuts


def dense_covariance(runs, sds):
    *effects, noise = checks.effects(runs, sds)
    covariance = np.diag(noise.sd[0, noise.codes] ** 2)
    for effect in effects:
        sd = np.broadcast_to(effect.sd[0], effect.codes.max() + 1)[effect.codes]
        covariance += np.equal.outer(effect.codes, effect.codes) * np.outer(sd, sd)
    return covariance


@pytest.mark.parametrize(("folds", "dropped"), [(0, []), (0, [0, 6, 7, 13]), (3, [])])
def test_likelihood_and_means_match_the_full_covariance_matrix(folds, dropped):
    rng = np.random.default_rng(0)
    frame = seed_study(rng, 4, 5, folds, seed=1)[0].drop(dropped)
    fit = hs.seeds(frame, **COLUMNS, fold="fold" if folds else None).fit
    study, runs, recipe = fit.study, fit.study.runs, fit.recipe()
    scores, design = (
        (runs.values - runs.means[runs.config.codes]) / study.unit,
        np.eye(4)[runs.config.codes],
    )
    contrasts = linalg.null_space(design.T)
    model, batched = recipe.build(), BatchedModel(recipe)
    observed = sum(p for p in model.potentials if p.name.startswith("observed"))
    likelihood = model.compile_fn(
        model.replace_rvs_by_values([observed])[0],
        inputs=[model.rvs_to_values[model["log_sd"]]],
        mode="FAST_COMPILE",
    )
    gaps = []
    for point in rng.normal(size=(3, batched.size)):
        noise = rng.standard_normal((20_000, batched.noise_size))
        drawn = batched.variables(np.tile(point, (20_000, 1)), noise, recipe)
        covariance = dense_covariance(
            runs, {t: drawn[f"{t}_sd"][:1].reshape(1, -1) for t in study.terms}
        )
        reduced = stats.multivariate_normal(cov=contrasts.T @ covariance @ contrasts)
        gaps.append(reduced.logpdf(scores @ contrasts) - likelihood({"log_sd": point}))

        weighted = np.linalg.solve(covariance, design)
        expected = np.linalg.inv(design.T @ weighted)
        means = expected @ weighted.T @ scores
        if folds:
            # Nadeau and Bengio: the variance of a fold's mean, over the number of other folds.
            cell = (runs.fold.places == 0) & ((runs.seed.places == 0) | (not study.reshuffled))
            average = design * cell[:, None] / (cell.sum() / 4)
            extra = average.T @ covariance @ average
            if study.reshuffled or folds:
                same_seed = dense_covariance(
                    runs,
                    {
                        t: drawn[f"{t}_sd"][:1].reshape(1, -1) * (t in ("seed", "own_seed"))
                        for t in study.terms
                    },
                )
                extra -= average.T @ same_seed @ average
            expected = expected + extra / (folds - 1)
        scale = np.sqrt(np.diag(expected))
        assert (drawn["mean"].mean(axis=0) - means) / scale == pytest.approx(0, abs=0.04)
        assert (np.cov(drawn["mean"].T) - expected) / np.outer(scale, scale) == pytest.approx(
            0, abs=0.05
        )
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize(("folds", "dropped"), [(0, [0, 6]), (4, [])])
def test_importance_agrees_with_nuts(folds, dropped):
    frame = seed_study(np.random.default_rng(0), 3, 4, folds, seed=1, noise=[1, 1, 4])[0]
    frame, options = frame.drop(dropped), COLUMNS | {"fold": "fold" if folds else None}
    fast, slow = hs.seeds(frame, **options), hs.seeds(frame, **options, engine="nuts")
    assert (fast.diagnostics.engine, slow.diagnostics.engine) == ("importance", "nuts")
    assert slow.diagnostics.divergences == 0
    assert_same_posterior(fast, slow)


def test_a_config_with_one_run_makes_no_spurious_mode():
    for key in range(8):
        frame = seed_study(np.random.default_rng(key), 3, 4)[0].query("config < 2 or seed < 1")
        assert hs.seeds(frame, **COLUMNS).diagnostics.engine == "importance"


def test_the_model_is_calibrated_under_a_fixed_prior():
    """Default priors follow the data, so one data set's priors are held for all."""
    rng = np.random.default_rng(0)
    fit = hs.seeds(seed_study(rng, 3, 5, seed=1)[0], **COLUMNS).fit
    study, prior = fit.study, SeedPrior("strong", noise=1.0)
    recipe, sds = study.recipe(prior, False), checks.prior_sds(study, prior, 100, rng)
    ranks = {"mean": [], "noise": [], "seed": []}
    for i, values in enumerate(checks.simulate(study.runs, np.zeros(3), sds, np.inf, rng)):
        runs = Runs(values, study.runs.config, study.runs.seed, study.runs.fold)
        statistics = replace(study, runs=runs).strata["seed"].statistics(study.unit)
        data = recipe.data | {f"seed_{name}": value for name, value in statistics.items()}
        drawn = sample(replace(recipe, data=data), "auto", rng)
        ranks["mean"].append(np.mean(runs.means[0] + drawn["mean"][..., 0] * study.unit < 0))
        for term in "noise", "seed":
            ranks[term].append(
                np.mean(np.atleast_3d(drawn[f"{term}_sd"])[..., 0] * study.unit < sds[term][i, 0])
            )
    for values in ranks.values():
        assert_calibrated(values)


def test_heavy_tails_discount_a_collapsed_run():
    frame, means = seed_study(np.random.default_rng(0), 3, 6)
    clean = hs.seeds(frame, **COLUMNS)
    frame.loc[0, "score"] = -50
    normal, student = hs.seeds(frame, **COLUMNS), hs.seeds(frame, **COLUMNS, noise="student")
    assert "may have diverged" in normal.notes[0]
    assert normal.credible(label=0).width > 20 * clean.credible(label=0).width
    assert student.credible(label=0).width < 3 * clean.credible(label=0).width
    assert means[0] in student.credible(label=0)
    for result in normal, student:
        for config in 1, 2:
            assert result.credible(label=config).width == pytest.approx(
                clean.credible(label=config).width, rel=0.35
            )
    assert np.isfinite(student.log_likelihood()["log_likelihood"]["score"]).all()


def test_the_heavy_tailed_model_is_calibrated_under_a_fixed_prior():
    rng = np.random.default_rng(0)
    study = hs.seeds(seed_study(rng, 3, 6)[0], **COLUMNS).fit.study
    prior, ranks = SeedPrior("strong", noise=1.0), []
    recipe, sds = study.recipe(prior, True), checks.prior_sds(study, prior, 30, rng)
    studies = checks.simulate(study.runs, np.zeros(3), sds, 2.0, rng) / study.unit
    for i, values in enumerate(studies):
        data = recipe.data | {"scores": values, "centre": np.median(values.reshape(3, 6), axis=1)}
        # Ranks need far fewer draws than intervals do, so the least effort serves.
        with progress_bar("Fitting") as bar:
            drawn = sample_nuts(replace(recipe, data=data), Effort(300, 200, 0.9), rng, bar)
        noise = drawn["noise_sd"][..., 0] * study.unit
        ranks.append([np.mean(drawn["mean"][..., 0] < 0), np.mean(noise < sds["noise"][i, 0])])
    for column in np.transpose(ranks):
        assert_calibrated(column)


def test_partial_pooling_is_calibrated():
    rng, error, ranks = np.random.default_rng(0), np.array([0.2, 0.5, 1, 1, 2, 4]), []
    for _ in range(300):
        truth = rng.normal(3, abs(rng.standard_cauchy()), 6)
        drawn = by_quadrature(rng.normal(truth, np.sqrt(error)), error, 500, rng)
        ranks.append((drawn < truth).mean(axis=0)[[0, -1]])
    for column in np.transpose(ranks):
        assert_calibrated(column)
