import pickle
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from simulated import seed_study, skewed
from support import assert_calibrated, assert_round_trips, assert_same_posterior, ends, public_data

import howsure as hs
from howsure.frequentist.henderson import Anova
from howsure.inference.engines import infer
from howsure.inference.predictive import Predictive

RUNS = seed_study(np.random.default_rng(0), 2, 6, 8, means=[0, 0], seed=1, fold=2)[0]
# Two equal configs make two replicates.
RUNS = RUNS.rename(columns={"config": "copy"})
OPTIONS = {"score": "score", "sources": ["seed", "fold"]}
UNBALANCED = RUNS.sample(frac=0.5, random_state=0)


def one_at_a_time(each=8):
    sds = np.repeat([3, 1, 0.3], each)
    varied = np.repeat(["split", "init", "order"], each)
    return pd.DataFrame({"varied": varied, "score": np.random.default_rng(0).normal(0, sds)})


DESIGNS = {
    "balanced": (RUNS, OPTIONS),
    "nested": (RUNS, {"sources": ["fold", "fold:seed"], "ignore": "seed"}),
    "unbalanced": (UNBALANCED, OPTIONS),
    "unbalanced interaction": (UNBALANCED, {"sources": ["seed", "fold", "fold:seed"]}),
    "one at a time": (one_at_a_time(), {"varied": "varied"}),
}


def fitted(design, **options):
    runs, layout = DESIGNS[design]
    return hs.variance(runs, **{"score": "score"} | layout | options)


@pytest.mark.parametrize(
    ("name", "score", "sds"),
    [
        ("Dyestuff", "Yield", {"Batch": 42.00, "residual": 49.51}),
        ("Penicillin", "diameter", {"plate": 0.8467, "sample": 1.9316, "residual": 0.5499}),
    ],
)
def test_published_reml_figures(name, score, sds):
    path = public_data(f"variance_components/{name}.csv")
    result = hs.variance(path, score=score, sources=list(sds)[:-1])
    medians = np.median(result.quantity("sd").draws, axis=0)
    assert medians == pytest.approx(list(sds.values()), rel=0.15)
    for source, sd in sds.items():
        assert result.confidence("sd", source).estimate == pytest.approx(sd, rel=2e-4)
        assert sd in result.credible("sd", source)


def test_heavy_tails_widen_an_sd_by_its_large_sample_error():
    """The sd of n Laplace values has a relative variance of (2 + 3) / 4n."""
    rng = np.random.default_rng(0)
    runs = {"seed": np.arange(40_000) % 4, "score": rng.laplace(size=40_000)}
    result = hs.variance(runs, score="score", sources=["seed"])
    width = 2 * 1.96 * np.sqrt(2) * np.sqrt(5 / 160_000)
    assert result.credible("sd", "residual").width == pytest.approx(width, rel=0.07)
    assert result.confidence("sd", "residual").width == pytest.approx(width, rel=0.07)


def test_residual_has_its_chi_square_interval_and_shares_add_up():
    result = hs.variance(RUNS, **OPTIONS)
    fit = smf.ols("score ~ C(seed) + C(fold)", RUNS).fit()
    expected = np.sqrt(fit.ssr / stats.chi2.ppf([0.975, 0.025], fit.df_resid))
    assert ends(result.confidence("sd", "residual", "anova")) == pytest.approx(expected)
    widened = ends(result.confidence("sd", "residual"))
    assert widened[0] < expected[0] and expected[1] < widened[1]
    assert ends(result.credible("sd", "residual", "eti")) == pytest.approx(widened, rel=0.02)
    assert result.idata["posterior"]["share"].sum("source").to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("sources", [["fold"], ["fold", "seed"], ["fold", "fold:seed"]])
def test_unbalanced_designs_are_close_to_reml(sources):
    runs = RUNS.sample(frac=0.7, random_state=0).assign(everything=0)
    unused = [name for name in ("fold", "seed") if name not in sources]
    result = hs.variance(runs, score="score", sources=sources, ignore=unused)
    formulas = {
        str(i): "0 + " + ":".join(f"C({c})" for c in s.split(":")) for i, s in enumerate(sources)
    }
    runs["cell"] = runs["fold"] * 10 + runs["seed"]
    formulas = {
        key: formula.replace("C(fold):C(seed)", "C(cell)") for key, formula in formulas.items()
    }
    fit = smf.mixedlm("score ~ 1", runs, groups="everything", vc_formula=formulas).fit()
    ours = [interval.estimate for interval in result.quantity("sd").confidence["anova"]]
    assert ours == pytest.approx(np.sqrt([*fit.vcomp, fit.scale]), rel=0.1)
    assert result.confidence("mean").estimate == pytest.approx(fit.params.iloc[0], abs=0.01)


def test_one_source_at_a_time_in_both_spellings():
    rng, sds = np.random.default_rng(0), {"split": 3.0, "init": 1.0, "order": 0.3}
    parts = [
        pd.DataFrame({"varied": name, name: range(50), "score": rng.normal(0, sd, 50)})
        for name, sd in sds.items()
    ]
    runs = pd.concat(parts, ignore_index=True)
    named = hs.variance(runs, score="score", varied="varied")
    blank = hs.variance(runs, score="score", sources=list(sds))
    for source, part in zip(sds, parts, strict=True):
        for result in named, blank:
            assert result.confidence("sd", source).estimate == pytest.approx(
                part["score"].std(), rel=0.03
            )
    assert "cannot be told" in named.notes[0]
    ax = named.plot(relative_to="split").axes[0]
    assert ax.lines[0].get_xdata() == pytest.approx([1 / 3, 0.1, 1], rel=0.35)


def test_sources_that_cannot_be_told_apart_are_named():
    runs = RUNS.assign(order=RUNS["seed"] + 100, run=RUNS.index)
    result = hs.variance(runs, score="score", sources=["seed", "order", "fold", "run"])
    assert result.quantity("sd").labels == ("seed + order", "fold", "run")
    assert "'seed' and 'order' always change together" in result.notes[0]
    assert "'run'" in result.notes[1]


def test_row_order_labels_and_units_do_not_matter():
    other = RUNS.sample(frac=1, random_state=0).assign(
        seed=-RUNS["seed"], score=RUNS["score"] * 1e-6
    )
    before, after = hs.variance(RUNS, **OPTIONS), hs.variance(other, **OPTIONS)
    assert after.draws("sd", "seed") * 1e6 == pytest.approx(before.draws("sd", "seed"), rel=1e-4)


def test_unbalanced_squares_are_each_adjusted_for_the_other_source():
    table = sm.stats.anova_lm(smf.ols("score ~ C(seed) + C(fold)", UNBALANCED).fit(), typ=2)
    squares = fitted("unbalanced").model.anova.squares.squares
    assert squares == pytest.approx(table["sum_sq"] / table["df"])


def test_a_youden_square_is_not_taken_for_balanced():
    fold = np.arange(7).repeat(3)
    runs = {"fold": fold, "seed": (fold + np.tile([0, 1, 3], 7)) % 7, "score": RUNS["score"][:21]}
    assert not hs.variance(runs, **OPTIONS).model.anova.is_balanced


def covariance(model, sds):
    """Of the runs, about the mean."""
    shared = [effect.codes[:, None] == effect.codes for effect in model.anova.effects]
    identity = np.eye(len(model.values))
    parts = [sd**2 * one for sd, one in zip(sds, [*shared, identity], strict=False)]
    return sum(parts) + model.anova.squares.floor[0] * identity


@pytest.mark.parametrize("design", DESIGNS)
def test_the_marginal_is_that_of_the_runs_covariance(design):
    result = fitted(design)
    model, sds = result.model, result.quantity("sd").draws[:5]
    prior_variance, centred = model._mean_prior_sd**2, model.values - model.anova.mean
    expected = []
    for one in sds:
        normal = stats.multivariate_normal(cov=covariance(model, one) + prior_variance)
        weights = np.linalg.inv(covariance(model, one)).sum(axis=0)
        precision = weights.sum() + 1 / prior_variance
        centre = model.anova.mean + weights @ centred / precision
        expected.append([normal.logpdf(centred), centre, -np.log(precision) / 2])
    assert model.anova.is_balanced == (design in ("balanced", "nested"))
    for marginal in [model.effects.marginal, model.anova_marginal][: 1 + model.anova.is_balanced]:
        errors = marginal(sds) - expected
        assert errors - [errors[0, 0], 0, 0] == pytest.approx(0, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("design", ["unbalanced", "one at a time"])
def test_unbalanced_designs_agree_with_nuts(design):
    result = fitted(design)
    assert result.diagnostics.engine == "interpolated"
    assert_same_posterior(result, fitted(design, engine="nuts"))


@pytest.mark.slow
def test_skewed_rounded_scores_near_a_bound_agree_with_nuts():
    runs = seed_study(np.random.default_rng(1), 1, 4, 5, means=[0], errors=skewed, seed=1)[0]
    runs["score"] = (runs["score"] - runs["score"].min()).round()
    options = {"sources": ["seed"], "bounds": (0, 100), "ignore": "fold", "prior": {"seed": 2}}
    result, reference = (
        hs.variance(runs, score="score", engine=engine, **options) for engine in ("auto", "nuts")
    )
    assert result.diagnostics.engine == "importance"
    assert_same_posterior(result, reference)


def test_the_model_is_calibrated_under_a_fixed_prior():
    """The priors are those of one data set, and stay as they are for the simulated ones."""
    rng, model = np.random.default_rng(0), fitted("balanced", prior={"seed": 1}).model
    truths, studies = Predictive(model, model.observed()).from_prior(["sd"], 100, rng)
    ranks = []
    for sds, values in zip(truths["sd"], studies, strict=True):
        anova = Anova.of(values, model.anova.effects, 1e-20)
        other = replace(model, values=values, anova=anova)
        vars(other).update(sd_prior=model.sd_prior, tail_spreads=model.tail_spreads)
        ranks.append((infer(other, "auto", rng)["sd"].flat < sds).mean(axis=0))
    for column in np.transpose(ranks):
        assert_calibrated(column)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("design", ["unbalanced", "one at a time"])
def test_the_likelihood_is_of_the_rows_in_their_order(design):
    result, scores = fitted(design), DESIGNS[design][0]["score"]
    idata = result.check(log_likelihood=True).idata
    assert idata["observed_data"]["score"].to_numpy() == pytest.approx(scores)
    assert az.loo(idata).n_data_points == len(scores)
    residuals = idata["posterior_predictive"]["score"] - scores.to_numpy()
    standardised = residuals.mean(("chain", "draw")) / residuals.std(("chain", "draw"))
    assert 0.6 < float(standardised.std()) < 1.1
    assert pickle.loads(pickle.dumps(result)).table().equals(result.table())


def test_draws_that_share_a_factoring_give_the_same_effects(monkeypatch):
    result, rng = fitted("unbalanced"), np.random.default_rng(0)
    draws, model = result.named_draws, result.model
    exact = model.latent(draws, rng)["fold_z"]
    operations = model.effects.equations.operations / 20
    monkeypatch.setattr("howsure.models.variance_effects.MOST_EXACT_OPERATIONS", operations)
    shared = model.latent(draws, rng)["fold_z"]
    assert shared.mean(axis=0) == pytest.approx(exact.mean(axis=0), abs=0.03)
    assert shared.std(axis=0) == pytest.approx(exact.std(axis=0), rel=0.05)


@pytest.mark.parametrize("runs", [RUNS, UNBALANCED], ids=["balanced", "unbalanced"])
def test_tied_scores_keep_their_rounding_error(runs):
    tied = runs.assign(score=0.873)
    moved = tied.assign(score=tied["score"].where(np.arange(len(runs)) > 0, 0.874))
    before, after = (
        hs.variance(one, **OPTIONS).credible("sd", "residual") for one in (tied, moved)
    )
    assert before.lower >= 0.001 / np.sqrt(12) * 0.999 and before.width > 0
    assert after.upper == pytest.approx(before.upper, rel=0.1)


@pytest.mark.parametrize("runs", [RUNS, UNBALANCED], ids=["balanced", "unbalanced"])
def test_scores_without_noise_have_next_to_no_residual(runs):
    exact = runs.assign(score=np.sqrt(runs["seed"] + 2) + np.log(runs["fold"] + 2))
    result = hs.variance(exact, **OPTIONS)
    assert result.credible("sd", "residual").upper < 1e-4
    assert np.sqrt(np.arange(2, 8)).std(ddof=1) in result.credible("sd", "seed")


def test_the_posterior_ignores_the_level():
    draws = (fitted("unbalanced", level=level).draws("sd", "seed") for level in (0.8, 0.95))
    np.testing.assert_array_equal(*draws)


def test_a_prior_in_the_datas_units_pulls_a_weakly_known_sd():
    runs = RUNS.query("seed < 2")
    default, pulled = (hs.variance(runs, **OPTIONS, prior=p) for p in (None, {"seed": 0.05}))
    assert pulled.credible("sd", "seed").upper < default.credible("sd", "seed").upper


@pytest.mark.parametrize(
    ("runs", "options", "cause"),
    [
        (RUNS, {"sources": None}, "Give sources="),
        (RUNS, {"sources": ["sed"]}, "Did you mean 'seed'"),
        (RUNS, {"sources": ["seed", "seed"]}, "twice"),
        (RUNS, {"prior": {"init": 1}}, "'residual'"),
        (RUNS.query("seed == 0"), {}, "'seed' never changes"),
        (RUNS[:2], {}, "2 runs"),
        (
            {"score": [1, 2, 4], "a": [0, 0, 1], "b": [0, 1, 0], "c": [1, 0, 0]},
            {"sources": list("abc")},
            "cannot tell",
        ),
    ],
)
def test_bad_input_names_its_cause(runs, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.variance(runs, **OPTIONS | options)


def test_round_trips_and_checks(tmp_path):
    loaded = assert_round_trips(hs.variance(RUNS, **OPTIONS), tmp_path)
    assert loaded.check(log_likelihood=True).ok
    assert loaded.sensitivity().ok
    assert loaded.compare("fold", "residual").probability(above=0) > 0.9
    wild = RUNS.assign(score=RUNS["score"].where(RUNS.index > 0, 15))
    assert not hs.variance(wild, **OPTIONS).check().ok
