import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics
from support import assert_close, assert_round_trips, ends, printed, public_data

import howsure as hs
from howsure.cli import main


def outputs(key=0, items=300, classes=4, skill=1.5):
    rng = np.random.default_rng(key)
    labels = rng.integers(classes, size=items)
    logits = rng.normal(size=(items, classes)) + skill * (labels[:, None] == np.arange(classes))
    return labels, logits.round(1)


LABELS, LOGITS = outputs()
PROBABILITIES, PREDICTED = special.softmax(LOGITS, axis=1), LOGITS.argmax(axis=1)
RESULT = hs.classifier(LABELS, PROBABILITIES)
OTHER = np.where(np.arange(300) % 5, PREDICTED, 3)


def values(result, name):
    return result.quantity(name).estimates(result.level)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(3, 7))
def test_values_are_scikit_learns(key, classes):
    labels, logits = outputs(key, 120, classes)
    p, predicted = special.softmax(logits, axis=1), logits.argmax(axis=1)
    result = hs.classifier(labels, p, k=2)
    expected = metrics.precision_recall_fscore_support(
        labels, predicted, average=None, zero_division=0
    )
    for name, own in zip(("precision", "recall", "f1"), expected, strict=False):
        assert values(result, name) == pytest.approx(own)
    matrix = metrics.confusion_matrix(labels, predicted, normalize="true")
    assert values(result, "confusion") == pytest.approx(matrix.ravel())
    assert values(result, "auc") == pytest.approx(
        metrics.roc_auc_score(labels, p, multi_class="ovr", average=None)
    )
    assert values(result, "top_k") == pytest.approx([metrics.top_k_accuracy_score(labels, p, k=2)])


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "auc"])
def test_intervals_are_those_of_metric(name):
    alone = hs.metric(
        name, LABELS, PROBABILITIES[:, 2] if name == "auc" else PREDICTED, pos_label=2
    )
    assert_close(RESULT.credible(name, 2, "eti"), ends(alone.credible(method="eti")), 0.04)
    assert_close(RESULT.confidence(name, 2), ends(alone.confidence()), 0.04)


def test_posteriors_are_betas_and_the_draws_follow_them():
    hits, size = np.sum((LABELS == 1) & (PREDICTED == 1)), np.sum(LABELS == 1)
    beta = stats.beta(hits + 1, size - hits + 1)
    assert ends(RESULT.credible("recall", 1, "eti")) == pytest.approx(beta.interval(0.95))
    assert stats.kstest(RESULT.draws("recall", 1), beta.cdf).pvalue > 0.001
    assert ends(RESULT.credible("confusion", (1, 1))) == pytest.approx(
        ends(RESULT.credible("recall", 1))
    )
    assert RESULT.credible() == hs.accuracy(LABELS == PREDICTED).credible()
    tails = np.quantile(RESULT.draws("f1", 1), [0.025, 0.975])
    assert_close(RESULT.credible("f1", 1, "eti"), tails, 0.04)


def test_a_class_that_is_never_predicted_may_have_any_precision():
    result = hs.classifier(list("aabbc"), list("aabbb"))
    assert ends(result.credible("precision", "c", "eti")) == pytest.approx((0.025, 0.975))
    assert ends(result.confidence("precision", "c")) == pytest.approx((0, 1), abs=1e-6)
    assert "Never predicted: 'c'" in printed(result)


def test_two_classifiers_are_paired_as_compare_and_metric_pair_them(tmp_path):
    result = assert_round_trips(hs.classifier(LABELS, {"a": PREDICTED, "b": OTHER}), tmp_path)
    gap, expected = result.compare("a", "b"), hs.compare(PREDICTED == LABELS, OTHER == LABELS)
    assert gap.confidence() == expected.confidence()
    assert_close(gap.credible(method="eti"), ends(expected.credible(method="eti")), 0.04)
    by_metric = hs.metric("f1", LABELS, {"a": PREDICTED, "b": OTHER}, pos_label=3).compare("a", "b")
    for interval in (result.credible("f1_difference", 3), result.confidence("f1_difference", 3)):
        assert_close(interval, ends(by_metric.credible()), 0.1)
    reverse = result.compare(("b", 3), ("a", 3), quantity="f1").confidence()
    assert reverse.upper == -result.confidence("f1_difference", 3).lower


def test_identical_classifiers_differ_by_an_interval_about_zero():
    result = hs.classifier(LABELS, {"a": PROBABILITIES, "b": PROBABILITIES})
    for name in ("recall_difference", "auc_difference"):
        for interval in (result.credible(name, 0), result.confidence(name, 0)):
            assert interval.lower < 0 < interval.upper


def test_an_item_that_one_classifier_lacks_is_dropped_for_both():
    gaps = np.where(np.arange(300) < 10, np.nan, OTHER)
    with pytest.raises(hs.InputError, match="empty"):
        hs.classifier(LABELS, {"a": PREDICTED, "b": gaps})
    result = hs.classifier(LABELS, {"a": PREDICTED, "b": gaps}, missing="drop")
    expected = hs.classifier(LABELS[10:], {"a": PREDICTED[10:], "b": OTHER[10:]})
    assert result.table().equals(expected.table()) and result.dropped


def test_every_form_of_input_gives_one_answer(tmp_path):
    names = np.array(["ant", "bee", "cat", "dog"])
    frame = pd.DataFrame(PROBABILITIES, columns=names).assign(
        y=names[LABELS], guess=names[PREDICTED]
    )
    frame.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    order = np.random.default_rng(0).permutation(300)
    for result in (
        hs.classifier(LABELS, logits=LOGITS),
        hs.classifier(LABELS[order], PREDICTED[order]),
        hs.classifier("y", list(names), data=tmp_path / "rows.csv"),
        hs.classifier("y", "guess", data=frame),
        hs.classifier(frame["y"], frame["guess"].iloc[order]),
    ):
        assert result.quantity("f1").credible(0.95, "hpd") == RESULT.quantity("f1").credible(
            0.95, "hpd"
        )
    assert values(hs.classifier(LABELS, logits=LOGITS), "auc") == pytest.approx(
        values(RESULT, "auc"), abs=1e-3
    )


def test_curves_are_scikit_learns_and_lie_within_their_bands(tmp_path):
    result, positive, scores = (
        assert_round_trips(RESULT, tmp_path),
        LABELS == 2,
        PROBABILITIES[:, 2],
    )
    roc = result.curve("roc", 2)
    false, true, _ = metrics.roc_curve(positive, scores)
    points = np.array(roc.quantity().labels)
    assert values(roc, None) == pytest.approx(np.interp(points + 1e-12, false, true), abs=1e-6)
    precision, recall, _ = metrics.precision_recall_curve(positive, scores)
    at_half = result.curve("precision_recall", 2).confidence(label=0.5).estimate
    assert at_half == pytest.approx(precision[recall >= 0.5][-1], abs=0.02)
    surest = np.argsort(-PROBABILITIES.max(axis=1))[:150]
    risk = result.curve("risk_coverage")
    assert risk.confidence(label=0.5).estimate == pytest.approx(
        (PREDICTED != LABELS)[surest].mean()
    )
    for curve in (roc.quantity(), assert_round_trips(risk, tmp_path).quantity()):
        lower, upper = np.transpose(list(map(ends, curve.simultaneous)))
        inside = ((curve.draws >= lower) & (curve.draws <= upper)).all(axis=1)
        assert inside.mean() == pytest.approx(0.955, abs=0.015)


def test_a_threshold_for_recall_is_the_order_statistic_that_assures_it():
    positives = np.sort(PROBABILITIES[LABELS == 1, 1])
    found = RESULT.threshold(1, recall=0.8)
    # The k-th lowest score lies under the 20% quantile unless fewer than k scores do.
    k = 1 + positives.searchsorted(found.value)
    assert (
        stats.binom.sf(k - 1, len(positives), 0.2) >= 0.95 > stats.binom.sf(k, len(positives), 0.2)
    )
    flagged = PROBABILITIES[:, 1] >= found.value
    assert found.precision.estimate == pytest.approx(metrics.precision_score(LABELS == 1, flagged))


def test_luck_seldom_passes_a_threshold_for_precision():
    """Precision is just under the target at every threshold."""
    rng, passed = np.random.default_rng(0), 0
    for _ in range(60):
        try:
            hs.classifier(rng.random(300) < 0.795, rng.random(300)).threshold(precision=0.8)
            passed += 1
        except hs.InputError as error:
            assert "No threshold is shown" in str(error)
    assert passed <= 6


def test_many_classes_keep_only_the_cells_that_occur():
    rows = pd.read_csv(public_data("calibration/resnext101_32x8d.csv"))
    result = hs.classifier("true_label", "pred_label", confidence="confidence", data=rows)
    assert result.confidence().estimate == pytest.approx(0.79312)
    assert len(result.quantity("confusion")) == len(rows.groupby(["true_label", "pred_label"]))
    assert "worst first" in printed(result)


@pytest.mark.parametrize("kind", [None, "roc", "precision_recall", "risk_coverage", "f1"])
def test_plots(kind):
    both = hs.classifier(
        LABELS, {"a": PROBABILITIES, "b": special.softmax(outputs(0, skill=1)[1], 1)}
    )
    assert all(result.plot(kind).axes[0].has_data() for result in (RESULT, both))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hs.classifier(LABELS), "either the predictions"),
        (lambda: hs.classifier(PROBABILITIES[:, 0], LABELS), "not a class"),
        (lambda: hs.classifier(LABELS, PREDICTED[1:]), "300 values"),
        (lambda: hs.classifier(["a", "b"], ["A", "b"]), "letter case"),
        (lambda: hs.classifier([1, 1], [1, 1]), "only one class"),
        (lambda: hs.classifier(LABELS, LOGITS), "logits="),
        (lambda: hs.classifier(LABELS, PREDICTED, k=2), "probabilities"),
        (lambda: hs.classifier(LABELS, PREDICTED, classes=[0, 1]), "must list each"),
        (lambda: hs.classifier(LABELS, dict.fromkeys("abc", PREDICTED)), "one or two"),
        (lambda: hs.classifier(LABELS, {"a": PREDICTED, "b": PROBABILITIES}), "both classifiers"),
        (lambda: hs.classifier(np.arange(10_001), np.arange(10_001)), "past the limit"),
        (lambda: hs.classifier(LABELS, PREDICTED).curve(), "probabilities"),
        (lambda: RESULT.curve("roc"), "needs a label"),
        (lambda: RESULT.threshold(0), "one target"),
        (lambda: RESULT.threshold(0, recall=0.999), "No threshold"),
        (lambda: RESULT.check(), "no likelihood"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(hs.InputError, match=message):
        call()


def test_the_command_and_the_report(tmp_path, capsys):
    path, positive = tmp_path / "rows.csv", LABELS == 1
    pd.DataFrame({"label": positive * 1, "prob": PROBABILITIES[:, 1]}).to_csv(path, index=False)
    words = ["classifier", str(path), "--labels", "label", "--predictions", "prob"]
    assert main([*words, "--recall", "0.8", "--json"]) == 0
    expected = RESULT.threshold(1, recall=0.8).value
    assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(expected)
    found = hs.report(path)
    assert found.result.analysis == "calibration"
    assert found.classifier.confidence("auc", 1).estimate == pytest.approx(values(RESULT, "auc")[1])
    classes = hs.report({"label": LABELS, "prediction": PREDICTED})
    assert values(classes.classifier, "f1") == values(RESULT, "f1")
