"""`hs.model`: its frequentist side, its answers on the score's scale, and its refusals."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from formula_data import FORMULA, OUTCOMES, experiment, fitted, grid
from reading import followed, followed_command
from scipy import special, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from support import assert_round_trips, ends, printed, public_data

import howsure as hs
from howsure.cli import main
from howsure.inference.mixed.counterparts import estimates_of
from howsure.inference.mixed.likelihood import LikelihoodFit
from howsure.models.quantities import parameters_of

ROWS = experiment()


def estimates(result):
    return estimates_of(
        result.model, LikelihoodFit.of_arrays(result.about["likelihood"]), "coefficient"
    )


def sds(result):
    sd = result.quantity("sd")
    return {label: one.estimate for label, one in zip(sd.labels, sd.recommended, strict=True)}


LME4 = {
    "mixed_models/sleepstudy.csv": (
        ("Reaction ~ Days + (Days | Subject)", {}),
        {"intercept": (251.41, 6.82), "Days": (10.467, 1.546)},
        {"Subject": 24.74, "Days | Subject": 5.922, "residual": 25.59},
    ),
    "mixed_models/cbpp.csv": (
        ("incidence ~ C(period) + (1 | herd)", {"family": "binomial", "trials": "size"}),
        {"intercept": (-1.398, 0.231), "period[2]": (-0.992,), "period[4]": (-1.580,)},
        {"herd": 0.642},
    ),
    "mixed_models/VerbAgg.csv": (
        ("r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)", {"family": "bernoulli"}),
        {"Anger": (0.0574, 0.0168), "btype[shout]": (-2.105,)},
        {"id": 1.340, "item": 0.495},
    ),
    "mixed_models/InstEval.csv.gz": (
        ("y ~ service + (1 | s) + (1 | d) + (1 | dept)", {}),
        {"intercept": (3.2826, 0.0293), "service": (-0.0926, 0.0134)},
        {"s": 0.3256, "d": 0.5150, "dept": 0.0831, "residual": 1.1775},
    ),
    "variance_components/Dyestuff.csv": (
        ("Yield ~ (1 | Batch)", {}),
        {},
        {"Batch": 42.00, "residual": 49.51},
    ),
    "variance_components/Penicillin.csv": (
        ("diameter ~ (1 | plate) + (1 | sample)", {}),
        {},
        {"plate": 0.8467, "sample": 1.9316, "residual": 0.5499},
    ),
}


@pytest.mark.parametrize("file", LME4)
def test_lme4s_figures(file):
    (formula, options), coefficients, expected = LME4[file]
    result = hs.model(formula, public_data(file), **options)
    assert sds(result) == pytest.approx(expected, rel=2e-3)
    found = estimates(result)
    for label, (value, *se) in coefficients.items():
        place = result.quantity().position(label)
        assert found.values[place] == pytest.approx(value, rel=1e-3)
        assert [found.se[place]][: len(se)] == pytest.approx(se, rel=0.01)
    if "sleepstudy" in file:
        assert result.confidence("correlation").estimate == pytest.approx(0.066, abs=1e-3)
        assert found.df == pytest.approx([17, 17], rel=0.01)


def test_a_balanced_design_gives_the_paired_t_test():
    rows = experiment(each=1)
    a, b = (rows.loc[rows["arch"] == name, "y"] for name in ("vit", "resnet"))
    result, expected = hs.model("y ~ arch + (1 | seed)", rows), stats.ttest_rel(a, b)
    for interval in (
        result.confidence(label="arch[vit]"),
        result.means("arch").compare("vit", "resnet").confidence(),
        result.effects().confidence(),
    ):
        assert ends(interval) == pytest.approx(expected.confidence_interval(), rel=2e-3)
        assert interval.p_value == pytest.approx(expected.pvalue, rel=0.03)


def test_reml_matches_statsmodels_on_unbalanced_rows():
    rows = experiment(seeds=12).sample(frac=0.7, random_state=0)
    theirs, ours = smf.mixedlm("y ~ arch + x", rows, groups="seed").fit(), hs.model(FORMULA, rows)
    assert estimates(ours).values == pytest.approx(theirs.fe_params.to_numpy(), rel=1e-3)
    expected = np.sqrt([theirs.cov_re.iloc[0, 0], theirs.scale])
    assert list(sds(ours).values()) == pytest.approx(expected, rel=2e-3)


PEERS = {
    "normal": lambda rows: smf.ols("y ~ arch + x", rows).fit(),
    "bernoulli": lambda rows: smf.logit("y ~ arch + x", rows).fit(disp=0),
    "poisson": lambda rows: smf.glm("y ~ arch + x", rows, family=sm.families.Poisson()).fit(),
    "negativebinomial": lambda rows: smf.negativebinomial("y ~ arch + x", rows).fit(disp=0),
    "beta": lambda rows: BetaModel.from_formula("y ~ arch + x", rows).fit(disp=0),
    "ordinal": lambda rows: OrderedModel.from_formula("y ~ arch + x", rows, distr="logit").fit(
        method="newton", disp=0
    ),
}


@pytest.mark.parametrize("family", PEERS)
def test_without_groups_the_fit_is_statsmodels(family):
    rows = experiment(family).drop(columns="seed")
    ours, theirs = estimates(fitted(family, "y ~ arch + x", rows)), PEERS[family](rows)
    names = ["arch[T.vit]", "x"]
    assert ours.values[1:] == pytest.approx(theirs.params[names].to_numpy(), rel=2e-3)
    assert ours.se[1:] == pytest.approx(theirs.bse[names].to_numpy(), rel=0.03)


def test_an_offset_makes_a_rate():
    rows = {"failures": [3, 9, 4, 14], "hours": [100, 400, 150, 350]}
    mean = hs.model("failures ~ offset(log(hours))", rows, "poisson").means()
    assert mean.confidence().estimate == pytest.approx(30 / 1000, rel=1e-3)
    assert ends(mean.credible(method="eti")) == pytest.approx(
        stats.gamma.interval(0.95, 30, scale=1e-3), rel=0.04
    )


@pytest.mark.parametrize("family", OUTCOMES)
def test_means_are_those_of_simulated_rows(family):
    """Simulation shares nothing with the means' formulas but the linear predictor."""
    result, rng = fitted(family), np.random.default_rng(0)
    model, draws = result.model, parameters_of(result.model, result.named_draws)
    seen, new = result.means(fixed="seed").draws(), result.means().draws()
    for place in (0, 2500, 5000):
        one = draws[np.full(4000, place)]
        for expected in (seen[place], new[place]):
            outcomes = model.simulate(one, rng).mean(axis=1)
            outcomes = outcomes / model.trials(model.rows.covariates) + (family == "ordinal")
            assert outcomes.mean() == pytest.approx(expected, abs=4.5 * stats.sem(outcomes))
            one.deviation[:] = one.sd[:, :1] * rng.standard_normal(one.deviation.shape)


def test_many_rows_are_averaged_as_closely_as_few():
    rows = experiment("bernoulli", each=60)
    result = fitted("bernoulli", "y ~ arch + x", rows.drop(columns="seed"))
    intercept, arch, slope = result.quantity().draws[:50].T
    expected = special.expit((intercept + arch)[:, None] + np.outer(slope, rows["x"])).mean(axis=1)
    assert result.means("arch").draws(label="vit")[:50] == pytest.approx(expected, abs=1e-4)


def test_these_items_and_items_like_them():
    rng, rows = np.random.default_rng(0), grid(model=["a", "b"], item=range(40), i=range(8))
    rows["correct"] = rng.logistic(rng.normal(0, 2, 40)[rows["item"]] + (rows["model"] == "b")) > 0
    result = hs.model("correct ~ model + (1 | item)", rows, "bernoulli")
    these, like = result.means("model", fixed="item"), result.means("model")
    plain = rows[rows["model"] == "a"].groupby("item")["correct"].mean()
    assert these.credible(label="a").estimate == pytest.approx(plain.mean(), abs=0.01)
    assert these.credible(label="a").width < 0.5 * like.credible(label="a").width
    assert like.credible(label="a").width == pytest.approx(2 * 1.96 * stats.sem(plain), rel=0.2)
    assert like.compare("b", "a").verdict == "better"
    with pytest.raises(hs.InputError, match="not parameters"):
        these.confidence(label="a")
    by_item = result.means("item")
    medians = [by_item.credible(label=item).estimate for item in range(40)]
    assert np.corrcoef(medians, rows.groupby("item")["correct"].mean())[0, 1] > 0.99


def test_effects_are_contrasts_of_the_cells_means():
    rng, rows = np.random.default_rng(0), grid(mixup=[0, 1], ema=[0, 1], seed=range(6))
    rows["acc"] = rng.normal(
        80 + 2 * rows["mixup"] + rows["mixup"] * rows["ema"] + rows["seed"] / 4, 0.2
    )
    effects = hs.model("acc ~ mixup * ema + (1 | seed)", rows).effects()
    cells = rows.groupby(["mixup", "ema"])["acc"].mean().to_numpy()
    contrasts = {"mixup[1]": [-0.5, -0.5, 0.5, 0.5], "ema[1]": [-0.5, 0.5, -0.5, 0.5]}
    contrasts["mixup[1]:ema[1]"] = [1, -1, -1, 1]
    for label, weights in contrasts.items():
        assert effects.confidence(label=label).estimate == pytest.approx(cells @ weights, rel=1e-3)
    together = effects.quantity().simultaneous
    draws = effects.quantity().draws
    inside = [(one.lower <= x) & (x <= one.upper) for one, x in zip(together, draws.T, strict=True)]
    assert np.all(inside, axis=0).mean() == pytest.approx(0.95, abs=0.005)
    table = sm.stats.anova_lm(smf.ols("acc ~ C(mixup) * C(ema)", rows).fit())["sum_sq"][:3]
    assert effects.credible("share", "mixup").estimate == pytest.approx(
        table.iloc[0] / table.sum(), abs=0.02
    )


def test_predictions_for_seen_and_new_levels():
    rows = experiment(seeds=30, each=10)
    result = hs.model(FORMULA, rows)
    seen = result.predict(rows)
    unseen = result.predict(rows.assign(seed="new"))
    for predicted in (seen, unseen):
        held = (predicted["lower"] < rows["y"].to_numpy()) & (
            rows["y"].to_numpy() < predicted["upper"]
        )
        assert 0.92 < held.mean() < 0.985
    assert (seen["upper"] - seen["lower"]).mean() < 0.65 * (
        unseen["upper"] - unseen["lower"]
    ).mean()
    assert result.predict(rows.drop(columns="seed"))["mean"].equals(unseen["mean"])
    assert result.predict({"arch": "vit", "x": 99})["extrapolated"].item()
    with pytest.raises(hs.InputError, match="'cnn'"):
        result.predict({"arch": "cnn", "x": 1})


def test_priors_are_in_the_users_units():
    prior = {"arch[vit]": (5, 0.001), "x": (0, 10), "seed": 0.3, "residual": 2}
    result = fitted(prior=prior)
    assert result.credible(label="arch[vit]").estimate == pytest.approx(5, abs=0.002)
    assert "arch[vit] ~ Normal(5, 0.001)" in printed(result) and "HalfCauchy(0.3)" in printed(
        result
    )
    result.check()
    draws = result.idata["prior"]
    assert draws["coefficient"].sel(term="x").std() == pytest.approx(10, rel=0.1)
    assert draws["sd"].sel(source="seed").median() == pytest.approx(0.3, rel=0.15)
    assert not fitted(prior={"arch[vit]": (-1, 0.1)}).check().ok
    assert result.confidence(label="x").estimate == pytest.approx(
        fitted().confidence(label="x").estimate, rel=1e-3
    )


def test_separation_has_a_finite_posterior_and_no_confidence_interval():
    rows = {"model": list("a" * 10 + "b" * 10), "ok": [1] * 10 + [0, 1] * 5}
    result = hs.model("ok ~ model", rows, "bernoulli")
    assert "no limit" in result.notes[-1]
    means = result.means("model")
    assert 0.7 < means.credible(label="a").lower < 0.88
    assert 0.5 in means.confidence(label="b")
    with pytest.raises(hs.InputError, match="infinite"):
        means.confidence(label="a")


def test_a_count_of_zero_proves_no_more_than_under_jeffreys_prior():
    right = hs.model("y ~ 1", {"y": [1] * 20}, "bernoulli").means().credible(method="eti")
    assert stats.beta.ppf(0.025, 21, 1) < right.lower < stats.beta.ppf(0.025, 20.5, 0.5) + 0.01
    events = hs.model("y ~ 1", {"y": [0] * 20}, "poisson").means().credible(method="eti")
    assert stats.gamma.ppf(0.975, 0.5) < 20 * events.upper < stats.gamma.ppf(0.975, 1)


def test_an_sd_of_zero():
    rows = ROWS.assign(y=ROWS["y"] - ROWS.groupby("seed")["y"].transform("mean"))
    result = hs.model("y ~ arch + (1 | seed)", rows)
    for interval in (result.credible("sd", "seed"), result.confidence("sd", "seed")):
        assert interval.lower == pytest.approx(0, abs=1e-3) and 0.05 < interval.upper < 0.3


def test_means_of_an_accuracy_stay_in_its_range():
    means = hs.model("acc ~ 1", {"acc": [0.999, 0.97, 0.998]}).means()
    assert means.credible(method="eti").upper == means.confidence().upper == 1
    assert "cut off" in means.notes[-1]


def test_ordered_categories():
    rows = experiment("ordinal")
    words = pd.Categorical.from_codes(rows["y"] - 1, ["bad", "fair", "good", "best"], ordered=True)
    result = fitted("ordinal", rows=rows.assign(y=words))
    assert result.quantity("cutpoint").labels == ("bad | fair", "fair | good", "good | best")
    assert result.means().credible() == fitted("ordinal").means().credible()


@pytest.mark.parametrize(
    ("formula", "rows", "options", "cause"),
    [
        (FORMULA, ROWS.assign(seed=1), {}, "only one level"),
        (FORMULA, ROWS.assign(arch="vit"), {}, "only one level"),
        (f"{FORMULA} + w", ROWS.assign(w=2 * ROWS["x"] + 1), {}, "w follows from 'intercept', 'x'"),
        ("y ~ arch * C(seed)", ROWS[:-6], {}, r"No row has arch\[vit\]:seed\[7\]"),
        ("y ~ arch * C(seed)", ROWS[6:], {}, "combination of levels has no row"),
        (f"{FORMULA} + (1 | r)", ROWS.assign(r=range(96)), {}, "told from the residual"),
        (f"{FORMULA} + (1 | s)", ROWS.assign(s=-ROWS["seed"]), {}, "in the same way"),
        (f"{FORMULA} + (x | seed)", ROWS, {}, "twice"),
        ("y ~ C(seed) + (1 | seed)", ROWS.drop(columns="arch"), {}, "nothing to its sd"),
        (FORMULA, ROWS.assign(y=1.5), {}, "same in every row"),
        (FORMULA, ROWS.assign(y=2 * ROWS["x"]), {}, "exactly"),
        (FORMULA, ROWS.assign(x=[np.nan, *range(95)]), {}, "missing='drop'"),
        (FORMULA, ROWS, {"family": "gamma"}, "not known"),
        (FORMULA, ROWS, {"family": "beta"}, "strictly between"),
        (FORMULA, ROWS, {"family": "poisson"}, "needs counts"),
        (FORMULA, ROWS, {"family": "binomial"}, "needs trials="),
        (FORMULA, ROWS.assign(y=5), {"family": "binomial", "trials": 4}, "row 0 has 5"),
        (FORMULA, ROWS.assign(y=list("ab") * 48), {"family": "ordinal"}, "in which order"),
        (FORMULA, ROWS, {"trials": 4}, "cannot be used"),
        (FORMULA, ROWS, {"prior": {"arch": (0, 1)}}, r"'arch\[vit\]'"),
        (FORMULA, ROWS, {"prior": {"x": 1}}, r"\(mean, sd\)"),
    ],
)
def test_bad_input_names_its_cause(formula, rows, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.model(formula, rows, **options)


def test_a_column_that_relates_rows_is_not_left_out(tmp_path, capsys):
    result = followed("hs.model('y ~ x', rows)", "to the formula", rows=ROWS)
    assert result.model.rows.formula == "y ~ x + C(arch) + (1 | seed)"
    ROWS.to_csv(path := tmp_path / "runs.csv", index=False)
    assert "(1 | seed)" in followed_command(capsys, ["model", "y ~ arch", path])[0][-2]
    losses = hs.model("loss ~ arch + (1 | seed)", ROWS.rename(columns={"y": "loss"}))
    with pytest.raises(hs.InputError, match="better="):
        losses.means("arch")


def test_the_command_gives_the_functions_means(tmp_path, capsys):
    experiment("binomial").to_csv(path := tmp_path / "runs.csv", index=False)
    options = ["--family", "binomial", "--trials", "12", "--prior", "x=0,1", "seed=2"]
    assert main(["model", FORMULA, str(path), *options, "--means", "arch", "--json"]) == 0
    expected = (
        fitted("binomial", prior={"x": (0, 1), "seed": 2}).means("arch").confidence(label="vit")
    )
    row = json.loads(capsys.readouterr().out)[2]
    assert (row["lower"], row["upper"]) == pytest.approx(ends(expected))


def test_a_saved_model_answers_as_before(tmp_path):
    result = fitted("negativebinomial", "y ~ arch + ns(x, 2) + (1 | seed)")
    loaded = assert_round_trips(result, tmp_path)
    assert loaded.predict(ROWS[:3]).equals(result.predict(ROWS[:3]))
    assert repr(loaded.effects()) == repr(result.effects())
    difference = assert_round_trips(result.means("arch").compare("vit", "resnet"), tmp_path)
    assert difference.check().ok
