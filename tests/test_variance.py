import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from simulated import seed_study
from support import assert_calibrated, assert_round_trips, assert_same_posterior, ends, public_data

import howsure as hs
from howsure.analyses.components import MeanSquares
from howsure.analyses.scales import Scales
from howsure.inference.engines import sample

RUNS = seed_study(np.random.default_rng(0), 2, 6, 8, means=[0, 0], seed=1, fold=2)[0]
# Two equal configs make two replicates.
RUNS = RUNS.rename(columns={"config": "copy"})
OPTIONS = {"score": "score", "sources": ["seed", "fold"]}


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
    assert np.median(result.latent["sd"], axis=0) == pytest.approx(list(sds.values()), rel=0.1)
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
    assert ours == pytest.approx(np.sqrt([*fit.vcomp, fit.scale]), rel=0.05)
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


def test_importance_agrees_with_nuts():
    options = {"score": "score", "sources": ["fold"]}
    assert_same_posterior(hs.variance(RUNS, **options), hs.variance(RUNS, **options, engine="nuts"))


def test_the_model_is_calibrated_under_a_fixed_prior():
    rng, df, expected = (
        np.random.default_rng(0),
        np.array([4.0, 10.0]),
        np.array([[3.0, 1], [0, 1]]),
    )
    prior, ranks = Scales(*np.array([[1.0, 1], [0.5, 0.2], [3, 3]])), []
    for sds in prior.draw(150, rng):
        squares = MeanSquares(
            ("a", "b"), expected @ sds**2 * rng.chisquare(df) / df, df, expected, np.full(2, 1e-20)
        )
        recipe = squares.recipe(Scales(*(part / squares.unit for part in vars(prior).values())))
        ranks.append((sample(recipe, "auto", rng)["sd"] * squares.unit < sds).mean(axis=(0, 1)))
    for column in np.transpose(ranks):
        assert_calibrated(column)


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
