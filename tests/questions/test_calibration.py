import json

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from support import (
    assert_calibrated,
    assert_round_trips,
    assert_same_posterior,
    ends,
    printed,
    public_data,
)

import howsure as hs
from howsure.cli import main
from howsure.models.calibration.bins import CalibrationBins

rng = np.random.default_rng(0)
LOGITS = 3 * rng.standard_normal((600, 4))
P = special.softmax(LOGITS, axis=1)
LABELS = (LOGITS / 2 + rng.gumbel(size=LOGITS.shape)).argmax(axis=1)
NAMES = np.array(["dog", "ant", "cat", "bee"])


@pytest.fixture(scope="module")
def result():
    return hs.calibration(LABELS, P)


def plain(result, *names):
    return [result.confidence(name).estimate for name in names or ("ece", "mce")]


def bins_of(result):
    return result.model.parts[0]


def test_published_figures():
    path = public_data("calibration/resnext101_32x8d.csv")
    columns = {"labels": "true_label", "predicted": "pred_label", "confidence": "confidence"}
    found = hs.calibration(data=path, bins=20, **columns)
    assert plain(found) == pytest.approx([0.0807363, 0.191947], abs=6e-7)
    assert bins_of(found).hits.sum() / 50_000 == 0.79312
    assert "overconfident" in printed(found)


def test_published_arrays_match_scikit_learn():
    labels, p = (public_data(f"calibration/cifar10_{name}.npy") for name in ("labels", "probs"))
    found, labels, p = hs.calibration(labels, p), np.load(labels)[:, 0], np.load(p)
    expected = metrics.brier_score_loss(labels, p), -np.log(p[np.arange(len(p)), labels]).mean()
    assert plain(found, "brier", "log_loss") == pytest.approx(expected, rel=1e-5)


def test_a_confidence_of_one_is_in_the_last_bin():
    found = hs.calibration(correct=[1, 0], confidence=[0.95, 1.0], bins=10)
    assert found.confidence().estimate == pytest.approx(0.475)
    assert np.isfinite(found.table()[["lower", "upper"]]).all(axis=None)
    assert "probability 0" in found.notes[0]


def test_logits_keep_a_loss_that_a_probability_would_round_away():
    found = hs.calibration([0, 1, 0], logits=[[0, 900], [0, 900], [0, -np.inf]])
    assert plain(found, "log_loss") == [300]


def test_float32_rounding_moves_nothing_across_an_edge():
    tenths = np.arange(11) / 10
    found = hs.calibration(tenths > 0.45, tenths.astype(np.float32), bins=10)
    assert bins_of(found).n.tolist() == [2] + [1] * 9
    assert plain(hs.calibration([1, 0], [1 + 1e-7, -1e-9])) == [0, 0]


@pytest.mark.parametrize(
    ("binning", "strategy"), [("equal-width", "uniform"), ("equal-count", "quantile")]
)
def test_bins_and_scores_match_scikit_learn(binning, strategy):
    truth, p = LABELS == 0, P[:, 0]
    found = hs.calibration(truth, p, bins=10, binning=binning)
    seen, claimed = calibration_curve(truth, p, n_bins=10, strategy=strategy)
    assert [i.estimate for i in found.quantity("accuracy").confidence["wilson"]] == list(seen)
    np.testing.assert_allclose(found.idata["constant_data"]["confidence"], claimed)
    expected = metrics.brier_score_loss(truth, p), metrics.log_loss(truth, p)
    assert plain(found, "brier", "log_loss") == pytest.approx(expected)
    assert "Positive-class" in repr(found)


def test_each_bin_has_a_beta_and_a_wilson_interval(result):
    last = P.max(axis=1) > 14 / 15
    k, n = int((P.argmax(axis=1) == LABELS)[last].sum()), int(last.sum())
    assert ends(result.credible("accuracy", 14, "eti")) == pytest.approx(
        stats.beta.interval(0.95, k + 1, n - k + 1)
    )
    assert ends(result.confidence("accuracy", 14)) == pytest.approx(
        tuple(stats.binomtest(k, n).proportion_ci(method="wilson"))
    )


def test_one_bin_gives_the_likelihood_ratio_interval():
    found = hs.calibration(correct=np.arange(1000) < 700, confidence=np.full(1000, 0.9))

    def excess(p):
        return 2 * (stats.binom.logpmf(700, 1000, [0.7, p]) @ [1, -1]) - stats.chi2.ppf(0.95, 1)

    expected = [0.9 - optimize.brentq(excess, 0.7, end) for end in (0.9, 0.5)]
    assert ends(found.confidence()) == pytest.approx(expected, abs=1e-4)


def test_in_large_bins_the_test_is_the_g_test():
    n, hits, claimed = 1000, np.array([215, 480, 830]), np.array([0.2, 0.5, 0.8])
    found = hs.calibration((np.arange(n) < hits[:, None]).ravel(), np.repeat(claimed, n))
    seen, expected = np.append(hits, n - hits), n * np.append(claimed, 1 - claimed)
    reference = stats.power_divergence(seen, expected, ddof=2, lambda_="log-likelihood")
    assert found.confidence().p_value == pytest.approx(reference.pvalue)


def test_class_wise_is_the_mean_over_classes():
    found = hs.calibration(NAMES[LABELS], P, classes=NAMES, kind="class-wise")
    each = np.array([plain(hs.calibration(k == LABELS, P[:, k])) for k in range(4)])
    assert plain(found) == pytest.approx([each[:, 0].mean(), each[:, 1].max()])
    assert found.confidence("accuracy", ("cat", 0)).estimate < 0.2
    assert [ax.get_title() for ax in found.plot().axes[:4]] == list(NAMES)


def test_many_classes_share_one_panel(tmp_path):
    p = np.random.default_rng(1).dirichlet(np.full(40, 0.1), 300)
    found = hs.calibration(p.argmax(axis=1), p, kind="class-wise", bins=3)
    assert len(found.plot().axes) == 2
    assert found.diagnostics.ok and found.draws().shape == found.draws("accuracy", (0, 0)).shape


ORDER, SORTED = rng.permutation(600), np.argsort(NAMES)
FORMS = {
    "logits": {"labels": LABELS, "logits": LOGITS + 1000},
    "column of labels": {"labels": LABELS[:, None], "probabilities": P.tolist()},
    "one-hot": {"labels": np.eye(4)[LABELS], "probabilities": P},
    "shuffled": {"labels": LABELS[ORDER], "probabilities": P[ORDER]},
    "from one": {"labels": LABELS + 1, "probabilities": P},
    "sorted names": {"labels": list(NAMES[LABELS]), "probabilities": P[:, SORTED]},
    "named columns": {"labels": NAMES[LABELS], "probabilities": pd.DataFrame(P, columns=NAMES)},
    "images": {"labels": LABELS.reshape(6, 10, 10), "probabilities": P.reshape(6, 10, 10, 4)},
    "ensemble": {"labels": LABELS, "probabilities": hs.ensemble(probabilities=[P, P])},
    "correct": {"correct": P.argmax(axis=1) == LABELS, "confidence": P.max(axis=1)},
    "predicted": {
        "labels": NAMES[LABELS],
        "predicted": NAMES[P.argmax(axis=1)],
        "confidence": P.max(axis=1),
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(form, result):
    found = hs.calibration(**FORMS[form])
    for name in ("ece", "mce") if "confidence" in FORMS[form] else ("ece", "brier", "log_loss"):
        assert ends(found.confidence(name)) == pytest.approx(ends(result.confidence(name)))
        assert ends(found.credible(name)) == pytest.approx(ends(result.credible(name)))


def test_empty_entries_are_refused_or_counted():
    labels, p = ["no", None, "yes", "no", float("nan")], [0.2, 0.4, 0.9, np.nan, 0.5]
    with pytest.raises(hs.InputError, match="position 1, 4"):
        hs.calibration(labels, p)
    found = hs.calibration(labels, p, missing="drop")
    assert bins_of(found).n.sum() == 2 and sum("Dropped" in note for note in found.notes) == 2


@pytest.mark.parametrize(
    ("truth", "words"),
    [
        (lambda p: p, "no miscalibration"),
        (lambda p: 0.25 + p / 2, "overconfident"),
        (lambda p: special.expit(3 * special.logit(p)), "underconfident"),
        (lambda p: p**2, "mean probability is"),
    ],
)
def test_the_direction_is_named(truth, words):
    p, chance = np.random.default_rng(2).random((2, 3000))
    assert words in printed(hs.calibration(chance < truth(p), p))


def test_the_posterior_of_a_calibrated_model_sheds_the_plain_values_bias():
    found = [hs.calibration(u < p, p) for p, u in np.random.default_rng(3).random((15, 2, 1000))]
    assert np.median([r.credible().estimate / r.confidence().estimate for r in found]) < 0.5


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=2, max_size=40),
    st.sampled_from(["equal-width", "equal-count"]),
    st.integers(1, 20),
)
def test_intervals_hold_together(rows, binning, bins):
    found = hs.calibration(*zip(*rows, strict=True), bins=bins, binning=binning)
    for name in ("ece", "mce", "brier", "log_loss"):
        credible, confidence = found.credible(name), found.confidence(name)
        assert 0 <= confidence.lower <= confidence.estimate <= confidence.upper < np.inf
        assert credible.width > 0 and confidence.width > 0
    ece, draws = found.confidence(), found.draws()
    assert (ece.lower == 0) == (ece.p_value >= 0.05)
    assert np.mean((found.credible().lower <= draws) & (draws <= found.credible().upper)) > 0.949


def test_simulation_based_calibration():
    generator, claimed, ranks = np.random.default_rng(4), np.array([0.3, 0.6, 0.9]), []
    for _ in range(100):
        intercept, tilt = generator.standard_normal(2) ** 3 * [1, 0.5]
        trend = special.expit(intercept + (1 + tilt) * special.logit(claimed))
        concentration = min(generator.random() ** -6 - 1, 1e9) * (generator.random(3) > 0.5 / 7)
        truth = generator.beta(1 + concentration * trend, 1 + concentration * (1 - trend))
        labels = generator.random((40, 3)) < truth
        found = hs.calibration(labels.ravel(), np.tile(claimed, 40), rng=generator)
        ranks.append(found.probability("mce", below=np.abs(truth - claimed).max()))
    assert_calibrated(ranks)


@pytest.mark.slow
def test_nuts_agrees_on_skewed_claims_with_a_bad_bin():
    u, chance = np.random.default_rng(6).random((2, 1500))
    p = 1 - 0.9 * u**3
    labels = chance < p - 0.3 * ((p > 0.5) & (p <= 0.625))
    found, sampled = (hs.calibration(labels, p, bins=8, engine=e) for e in ("exact", "nuts"))
    assert sampled.diagnostics.engine == "nuts"
    assert_same_posterior(found, sampled)


def test_the_grid_finds_a_narrow_posterior_far_from_calibration():
    n, claimed = np.full(9, 1e7), special.expit(np.linspace(-7, -3, 9))
    truth = special.expit(1 + special.logit(claimed) / 2)
    hits = np.random.default_rng(7).binomial(n.astype(int), truth).astype(float)
    model = CalibrationBins(hits, n, claimed, np.zeros((9, 2)), tuple(range(9)))
    draws = model.closed_form(np.random.default_rng(0))
    assert np.quantile(draws["tilt"], [0.05, 0.95]) == pytest.approx([-0.5, -0.5], abs=2e-3)
    assert np.median(draws["ece"]) == pytest.approx(np.mean(truth - claimed), abs=2e-4)


def test_each_interval_is_what_it_is_called(result):
    other = hs.calibration(LABELS, P, rng=1)
    for name in ("ece", "mce", "brier", "log_loss"):
        assert name in result.pymc_model.named_vars
        assert ends(result.credible(name)) == pytest.approx(az.hdi(result.draws(name), prob=0.95))
        assert other.confidence(name) == result.confidence(name)
        assert ends(result.confidence(name)) != ends(result.credible(name, method="eti"))
    assert "widened" not in printed(result) + result.to_markdown()
    np.testing.assert_array_equal(hs.calibration(LABELS, P, level=0.5).draws(), result.draws())


def test_scores_allow_for_a_mistake_that_was_not_seen():
    found = hs.calibration(correct=[1] * 30, confidence=[0.99] * 30)
    for interval in (found.credible("brier"), found.confidence("brier")):
        assert 0.05 < interval.upper < 0.15


def test_an_informative_prior_moves_only_the_bins(result):
    found = hs.calibration(LABELS, P, prior=(500, 500))
    np.testing.assert_array_equal(found.draws(), result.draws())
    assert found.quantity("accuracy").estimates(0.95)[-1] < 0.6
    assert any("contradicts the prior" in note for note in found.notes)


def test_checks_and_files(tmp_path):
    found = hs.calibration(LABELS, P)
    assert found.sensitivity().ok and len(found.sensitivity().plot().axes) == 2
    loaded = assert_round_trips(found, tmp_path)
    assert (tmp_path / "result.nc").stat().st_size < 1_500_000
    assert found.check().ok and loaded.check(log_likelihood=True).ok
    assert loaded.idata["log_likelihood"]["hits"].shape == (4, 1000, len(bins_of(found).n))


@pytest.mark.filterwarnings("ignore")
def test_arviz_works_on_the_items_in_their_order():
    labels, p = LABELS[:80] == 0, P[:80, 0]
    found = hs.calibration(labels, p, bins=3)
    idata = found.check(log_likelihood=True).idata
    np.testing.assert_array_equal(idata["observed_data"]["hits"], labels)
    loo = az.loo(idata, pointwise=True)
    assert loo.n_data_points == 80 and loo.pareto_k.max() < 0.7
    az.psense_summary(idata, var_names=["ece"])
    for plot in (az.plot_ppc_pava, az.plot_loo_pit, az.plot_prior_posterior, az.plot_forest):
        plot(idata)
        plt.close("all")


def test_a_lone_bad_bin_is_not_pooled_with_the_others():
    p, chance = np.random.default_rng(5).random((2, 20_000))
    found = hs.calibration(chance < p - 0.3 * (np.abs(p - 0.51) < 0.01), p, bins=50)
    assert found.credible("mce").estimate == pytest.approx(plain(found, "mce")[0], abs=0.005)
    assert found.credible().upper < found.confidence().estimate


def test_check_finds_a_pattern_that_the_trend_lacks():
    p, chance = np.random.default_rng(5).random((2, 20_000))
    truth = p + 0.3 * p * (1 - p) * np.sin(6 * np.pi * p)
    assert not hs.calibration(chance < truth, p, bins=40).check().ok


def test_the_diagram_shows_bins_intervals_and_counts(result):
    top, bottom = result.plot().axes
    assert [bar.get_height() for bar in bottom.patches] == bins_of(result).n.tolist()
    assert [len(bars.get_segments()) for bars in top.collections] == [len(bottom.patches)] * 2
    assert result.plot("ece").axes[-1].get_xlabel() == "ece (lower is better)"


def test_command(tmp_path, capsys, result):
    table, labels, logits = (str(tmp_path / name) for name in ("t.csv", "y.npy", "z.npy"))
    pd.DataFrame(P, columns=NAMES).assign(truth=NAMES[LABELS]).to_csv(table, index=False)
    np.save(labels, LABELS)
    np.save(logits, LOGITS)
    for words in (
        [table, "--labels", "truth", "--probabilities", *NAMES],
        [labels, "--logits", logits, "--classes", "0", "1", "2", "3"],
    ):
        assert main(["calibration", *words, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)[2]["upper"] == pytest.approx(
            result.confidence().upper
        )
    for words, message in (([table], "'truth'"), ([table, labels], "one table")):
        assert main(["calibration", *words]) == 2
        assert message in capsys.readouterr().err


def test_array_files_are_never_unpickled_and_damage_is_named(tmp_path):
    path = tmp_path / "labels.npy"
    np.save(path, LABELS)
    whole = path.read_bytes()
    np.save(path, LABELS.astype(object))
    for content in (path.read_bytes(), *(whole[:cut] for cut in (0, 5, 9, 40, 200))):
        path.write_bytes(content)
        with pytest.raises(hs.InputError, match="cannot be read"):
            hs.calibration(path, P)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"probabilities": None}, "Give labels with"),
        ({"logits": LOGITS}, "Give labels with"),
        ({"probabilities": LOGITS}, "logits="),
        ({"probabilities": P / 2}, "sum to 1"),
        ({"probabilities": P.T}, "last axis"),
        ({"probabilities": P[:, 0]}, "4 different values"),
        ({"labels": LABELS[1:] > 1, "probabilities": P[:, 0]}, "lengths differ"),
        ({"labels": P > 0.1}, "not one-hot"),
        ({"labels": "labels.csv"}, "data="),
        ({"classes": list("abcd")}, "not in classes"),
        ({"classes": "ab"}, "4 different classes"),
        ({"kind": "positive-class"}, "2 classes"),
        ({"bins": 0}, "at least 1"),
        ({"bins": 10**6}, "past the limit"),
        ({"where": {"split": "test"}}, "without data="),
        ({"labels": [1], "probabilities": [0.5]}, "At least 2"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(hs.InputError, match=message):
        hs.calibration(**{"labels": LABELS, "probabilities": P, **arguments})


def test_a_full_bin_keeps_its_digits_beside_sparse_ones():
    confidence = np.r_[np.linspace(0.3, 0.9, 60), np.full(20_000, 0.99)]
    correct = np.r_[np.arange(60) % 2, np.arange(20_000) < 19_400]
    low, high = stats.binomtest(19_400, 20_000).proportion_ci(method="wilson")
    result = hs.calibration(correct=correct, confidence=confidence)
    assert f"{low:.2%} to {high:.2%}" in repr(result.details())
