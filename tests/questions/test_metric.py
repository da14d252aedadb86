"""`metric` against other libraries, and where the plain bootstrap fails."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from support import assert_calibrated, assert_round_trips, ends, printed

import howsure as hs
from howsure.data.metric_arrays import read_inputs
from howsure.resampling.design import Design
from howsure.resampling.metrics.catalogue import find_metric
from howsure.resampling.resampled import Resampled

quick = partial(hs.metric, resamples=1000)

RNG, N = np.random.default_rng(0), 120
SKEWED = RNG.lognormal(size=N)
NOISY = SKEWED + RNG.normal(size=N)
TRUTH = (RNG.random(N) < 0.35) * 1
SCORES = (TRUTH * 1.3 + RNG.normal(size=N)).round(1)
OTHER = SCORES + RNG.normal(size=N) / 2
FLAGS = (SCORES > 0.6) * 1
CLASSES = RNG.choice(4, N, p=[0.1, 0.2, 0.3, 0.4])
GUESSES = np.where(RNG.random(N) < 0.6, CLASSES, RNG.integers(5, size=N))
TAGS = (RNG.random((N, 5)) < [0.1, 0.2, 0.3, 0.4, 0]) * 1
TAGGED = np.where(RNG.random((N, 5)) < 0.8, TAGS, 1 - TAGS)
CLUSTERS = RNG.integers(20, size=N)

CASES = {
    "mean": ((SKEWED,), np.mean),
    "median": ((SKEWED,), np.median),
    "p87.5": ((SKEWED,), partial(np.percentile, q=87.5)),
    "std": ((SKEWED,), partial(np.std, ddof=1)),
    "accuracy": ((CLASSES, GUESSES), metrics.accuracy_score),
    "balanced_accuracy": ((GUESSES, CLASSES), metrics.balanced_accuracy_score),
    "precision": ((TRUTH, FLAGS), metrics.precision_score),
    "recall": ((TRUTH, FLAGS), metrics.recall_score),
    "f1": ((TRUTH, FLAGS), metrics.f1_score),
    "mcc": ((CLASSES, GUESSES), metrics.matthews_corrcoef),
    "auc": ((TRUTH, SCORES), metrics.roc_auc_score),
    "average_precision": ((TRUTH, SCORES), metrics.average_precision_score),
    "mae": ((SKEWED, NOISY), metrics.mean_absolute_error),
    "rmse": ((SKEWED, NOISY), metrics.root_mean_squared_error),
    "r2": ((SKEWED, NOISY), metrics.r2_score),
    "pearson": ((SKEWED, NOISY), lambda x, y: stats.pearsonr(x, y).statistic),
    "spearman": ((SKEWED, SCORES), lambda x, y: stats.spearmanr(x, y).statistic),
}


def figures(result):
    return result.table()[["estimate", "lower", "upper"]].to_numpy()


def assert_close(interval, expected, share):
    """The ends agree to within a share of the width."""
    assert ends(interval) == pytest.approx(tuple(expected), abs=share * interval.width)


@pytest.mark.parametrize("name", CASES)
def test_every_resample_is_the_reference_librarys_value(name):
    arrays, reference = CASES[name]
    result = quick(name, *arrays, cluster=CLUSTERS, rng=1)
    assert result.confidence().estimate == pytest.approx(reference(*arrays), rel=1e-12)
    assert result.confidence().estimate == quick(name, *arrays, rng=2).confidence().estimate
    found = find_metric(name)
    scored = found.scored(read_inputs(found.forms, arrays, {"cluster": CLUSTERS}, "raise"), {})
    design = Design.of(scored.inputs, None)
    statistic = Resampled.of(scored.statistic, design, np.arange(1), 100, 1, RNG).source.statistic
    scheme, counts = statistic.scheme, statistic.scheme.counts(3, np.random.default_rng(0))
    for row, value in zip(
        counts, statistic.finish(statistic.reduce(counts, None), None), strict=True
    ):
        items = scheme.items.repeat(row[scheme.unit].astype(int))
        expected = reference(*(array[items] for array in arrays))
        assert value[0] == pytest.approx(expected, rel=1e-2 if name == "std" else 1e-10)


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
@pytest.mark.parametrize("average", ["micro", "macro", "weighted", "samples"])
def test_averages_equal_scikit_learns(name, average):
    for arrays in [(TAGS, TAGGED), *[(CLASSES, GUESSES)] * (average != "samples")]:
        expected = getattr(metrics, f"{name}_score")(*arrays, average=average, zero_division=0)
        interval = quick(name, *arrays, average=average).confidence()
        assert interval.estimate == pytest.approx(expected)
        assert interval.lower < expected < interval.upper


def test_an_average_over_tiny_classes_is_noted():
    assert "fewer than 3 items" in quick("f1", np.arange(N) // 2, GUESSES, average="macro").notes[0]
    assert not quick("f1", CLASSES, GUESSES, average="macro").notes


def test_labels_of_any_kind():
    words = np.array(["no", "yes"])
    expected = figures(quick("f1", TRUTH, FLAGS))
    assert (figures(quick("f1", words[TRUTH], words[FLAGS], pos_label="yes")) == expected).all()
    assert (figures(quick("f1", TRUTH == 1, FLAGS * 1.0)) == expected).all()
    one_class = quick("recall", CLASSES, GUESSES, pos_label=2).confidence().estimate
    assert one_class == pytest.approx(metrics.recall_score(CLASSES == 2, GUESSES == 2))
    subsets = quick("accuracy", TAGS, TAGGED).confidence().estimate
    assert subsets == pytest.approx(metrics.accuracy_score(TAGS, TAGGED))


def area(truth, scores, axis=-1):
    positives = truth.sum(axis)
    ranks = (stats.rankdata(scores, axis=axis) * truth).sum(axis)
    return (ranks - positives * (positives + 1) / 2) / (positives * (truth.shape[axis] - positives))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("p87.5", partial(np.percentile, q=87.5)),
        ("std", partial(np.std, ddof=1)),
        ("auc", area),
        ("f1", lambda y, p, axis: 2 * (y * p).sum(axis) / (y + p).sum(axis)),
    ],
)
def test_the_three_bootstraps_agree_with_scipy(name, function):
    arrays, found = CASES[name][0], None
    result = hs.metric(name, *arrays, resamples=20_000)
    for method in ("percentile", "basic", "bca"):
        found = stats.bootstrap(
            arrays,
            function,
            paired=True,
            vectorized=True,
            method=method,
            n_resamples=0 if found else 20_000,
            bootstrap_result=found,
            rng=0,
        )
        assert_close(result.confidence(method=method), found.confidence_interval, 0.04)


def test_a_paired_difference_agrees_with_scipy():
    difference = hs.metric("auc", TRUTH, {"a": SCORES, "b": OTHER}).compare("a", "b")
    found = stats.bootstrap(
        (TRUTH, SCORES, OTHER), lambda y, a, b, axis: area(y, a) - area(y, b), paired=True, rng=0
    )
    assert_close(difference.confidence(method="bca"), found.confidence_interval, 0.04)
    assert difference.probability(above=0) == pytest.approx(
        np.mean(found.bootstrap_distribution > 0), abs=0.03
    )


@pytest.mark.parametrize("method", ["widened-bca", "bca", "percentile", "basic", "delong"])
def test_a_p_value_is_the_level_at_which_its_interval_reaches_zero(method):
    def interval(level):
        result = hs.metric("auc", TRUTH, {"a": SCORES, "b": OTHER}, level=level)
        return result.compare("a", "b").confidence(method=method)

    edge = interval(1 - interval(0.95).p_value)
    assert min(map(abs, ends(edge))) < 0.02 * edge.width


def test_delong_equals_its_definition():
    def placements(scores):
        wins = (np.sign(scores[TRUTH == 1, None] - scores[TRUTH == 0]) + 1) / 2
        return wins.mean(axis=1), wins.mean(axis=0)

    result = quick("auc", TRUTH, {"a": SCORES, "b": OTHER})
    single, paired = placements(SCORES), map(np.subtract, placements(SCORES), placements(OTHER))
    intervals = (
        result.confidence(label="a", method="delong"),
        result.compare("a", "b").confidence(method="DeLong"),
    )
    for interval, sides in zip(intervals, (single, paired), strict=True):
        se = np.sqrt(sum(stats.sem(side) ** 2 for side in sides))
        assert interval.width == pytest.approx(2 * stats.norm.ppf(0.975) * se)


@pytest.mark.parametrize("correct", [0, 17, 20])
def test_accuracy_matches_the_accuracy_analysis(correct):
    result = hs.metric("accuracy", [1] * 20, [1] * correct + [0] * (20 - correct))
    assert stats.kstest(result.draws(), stats.beta(correct + 1, 21 - correct).cdf).pvalue > 0.002
    assert ends(result.confidence()) == pytest.approx(ends(hs.accuracy(correct, 20).confidence()))


@pytest.mark.parametrize("cluster", [None, CLUSTERS[:40]])
def test_a_mean_has_the_posterior_that_mean_gives_it(cluster):
    errors, right = np.abs(SKEWED - NOISY)[:40], (CLASSES == GUESSES)[:40]
    run = partial(hs.metric, cluster=cluster, resamples=100)
    for result, expected in [
        (run("mean", SKEWED[:40]), hs.mean(SKEWED[:40], cluster=cluster)),
        (run("mae", SKEWED[:40], NOISY[:40]), hs.mean(errors, cluster=cluster)),
        (run("accuracy", CLASSES[:40], GUESSES[:40]), hs.accuracy(right, cluster=cluster)),
    ]:
        assert stats.ks_2samp(result.draws(), expected.draws()).pvalue > 0.002
        assert "prior mass" in printed(result)


def test_a_difference_in_means_has_the_posterior_of_the_mean_difference():
    a, b = SKEWED[:30] ** 1.3, NOISY[30:60] + 1
    difference = quick("mean", {"a": a, "b": b}).compare("a", "b")
    assert stats.ks_2samp(difference.draws(), hs.mean(a - b).draws()).pvalue > 0.002


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 100)])
def test_perfect_ratings_prove_no_more_than_right_answers(low, high):
    result = hs.metric("mean", [high] * 20, bounds=(low, high))
    shares = (result.draws() - low) / (high - low)
    assert stats.kstest(shares, stats.beta(21, 1).cdf).pvalue > 0.002
    assert result.confidence().width > 0.06 * (high - low)


def test_one_systems_mean_can_be_checked():
    assert not quick("mean", SKEWED**2).check().ok


def test_the_posterior_of_f1_is_calibrated():
    rng, ranks = np.random.default_rng(0), []
    for _ in range(100):
        jaccard = rng.random()
        hits = (rng.random(12) < jaccard) * 1
        draws = quick("f1", [1] * 12 + [0], [*hits, 0], rng=rng).draws()
        ranks.append(np.mean(draws < 2 * jaccard / (1 + jaccard)))
    assert_calibrated(ranks)


def test_the_posterior_is_the_documented_dirichlet():
    errors, rng, count = np.abs(SKEWED - NOISY)[:12], np.random.default_rng(0), 20_000
    ordered = np.sort(errors)
    below = max(ordered[0] - (ordered[4] - ordered[:4].mean()), 0)
    above = ordered[-1] + ordered[-4:].mean() - ordered[-5]
    concentration = 11 / 13 * rng.chisquare(11, (count, 1)) / 11
    weights = rng.gamma(np.hstack([concentration.repeat(12, axis=1), np.full((count, 2), 0.5)]))
    squares = np.append(errors, [below, above]) ** 2
    expected = np.sqrt(weights @ squares / weights.sum(axis=1))
    result = hs.metric("rmse", SKEWED[:12], NOISY[:12])
    assert stats.ks_2samp(result.draws(), expected).pvalue > 0.002
    assert "prior mass 1 on a value past each extreme" in printed(result)
    assert result.pymc_model is None


def test_spearmans_pseudo_items_are_ranked_with_the_others():
    statistic = quick("spearman", SKEWED[:9], NOISY[:9]).model.resampled.source.statistic
    repeats = np.array([2, 0, 1, 3])
    value = statistic.finish(statistic.reduce(np.ones((1, 9)), None), repeats[None, None] * 1.0)
    x = np.append(SKEWED[:9], np.repeat([-99, 99, -99, 99], repeats))
    y = np.append(NOISY[:9], np.repeat([-99, 99, 99, -99], repeats))
    assert value.item() == pytest.approx(stats.spearmanr(x, y).statistic)


def test_macro_f1_of_many_small_classes_is_centred_on_the_truth():
    rng, medians = np.random.default_rng(0), []
    for _ in range(20):
        truth, guesses = rng.integers(60, size=(2, 420))
        output = np.where(rng.random(420) < 0.6, truth, guesses)
        medians.append(quick("f1", truth, output, average="macro").credible().estimate)
    # The plain estimate is about 0.017 too low, and a plain Dirichlet's twice that.
    assert np.mean(medians) == pytest.approx(0.6 + 0.4 / 60, abs=0.013)


@pytest.mark.parametrize("name", ["rmse", "auc", "median"])
def test_the_posterior_depends_on_neither_the_level_nor_a_third_system(name):
    *shared, output = (array[:40] for array in CASES[name][0])
    pair = {"a": output, "b": output + OTHER[:40] / 3}
    run = partial(hs.metric, name, *shared, better="higher", cluster=np.arange(40) // 2)
    two, three = run(pair), run(pair | {"c": 50 * NOISY[::-1][:40]})
    assert (run(pair, level=0.9).draws(label="a") == two.draws(label="a")).all()
    assert stats.ks_2samp(two.draws(label="a"), three.draws(label="a")).pvalue > 0.002
    differences = (result.compare("a", "b").draws() for result in (two, three))
    assert stats.ks_2samp(*differences).pvalue > 0.002


def test_the_confidence_interval_does_not_use_the_posterior(monkeypatch):
    before = quick("auc", TRUTH, {"a": SCORES, "b": OTHER})
    monkeypatch.setattr("howsure.models.bootstrap._concentration", lambda *_: 0.1)
    after = quick("auc", TRUTH, {"a": SCORES, "b": OTHER})
    assert after.credible(label="a").width > 2 * before.credible(label="a").width
    assert after.confidence(label="a") == before.confidence(label="a")
    assert after.compare("a", "b").confidence() == before.compare("a", "b").confidence()


def test_the_widened_interval_of_normal_values_is_near_students():
    values = stats.norm.ppf((np.arange(15) + 0.5) / 15)
    result = hs.metric("mean", values)
    student = 2 * stats.t.ppf(0.975, 14) * stats.sem(values)
    assert result.confidence(method="bca").width < 0.9 * student
    assert student < result.confidence().width < 1.2 * student


def test_intervals_are_continuous_as_an_auc_leaves_one():
    truth, scores = np.repeat([0, 1], 25), np.arange(50.0)
    swapped = scores.copy()
    swapped[[24, 25]] = 25, 24
    perfect, nearly = (figures(hs.metric("auc", truth, x)) for x in (scores, swapped))
    np.testing.assert_allclose(nearly, perfect, atol=0.012)


@pytest.mark.parametrize("name", ["auc", "f1", "median", lambda y, p: np.mean(y == p)])
def test_a_result_pickles(name):
    *shared, output = CASES.get(name, CASES["f1"])[0]
    result = quick(name, *shared, {"a": output, "b": output[::-1]})
    for one in (result, result.compare("a", "b")):
        assert repr(pickle.loads(pickle.dumps(one))) == repr(one)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.compare("a", "b").rows() == result.compare("a", "b").rows()
    assert result.model.resampled is not None


def test_a_result_comes_back_from_another_process():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        result = pool.submit(quick, "r2", SKEWED, NOISY).result()
    assert result.rows() == quick("r2", SKEWED, NOISY).rows()


def test_the_hpd_interval_is_arvizs():
    from arviz_stats.base import array_stats

    result = quick("mean", SKEWED, level=0.9)
    assert ends(result.credible()) == tuple(array_stats.hdi(result.draws(), prob=0.9))


def test_the_order_statistic_interval_lies_within_a_rank_of_scipys():
    lower, upper = stats.quantile_test(SKEWED, p=0.75).confidence_interval()
    interval, ordered = quick("p75", SKEWED).confidence(), np.sort(SKEWED)
    assert lower <= interval.lower <= ordered[ordered > lower][0]
    assert ordered[ordered < upper][-1] <= interval.upper <= upper


@pytest.mark.parametrize("name", ["p10", "median", "p90"])
def test_a_percentile_in_closed_form_matches_the_weighted_one(name):
    alone = hs.metric(name, SKEWED[:30])
    beside = hs.metric(name, {"a": SKEWED[:30], "b": SKEWED[:30] + 100})
    closed, weighted = alone.model.resampled, beside.model.resampled
    replicates = closed.replicates[:, 0].round(9), weighted.replicates[:, 1].round(9)
    assert stats.ks_2samp(*replicates).pvalue > 0.002
    assert stats.ks_2samp(alone.draws(), beside.draws(label="a")).pvalue > 0.002
    assert closed.jackknife.variances[0] == pytest.approx(weighted.jackknife.variances[1])


PERFECT = [0, 1] * 7
HARD = {
    "perfect f1": ("f1", PERFECT, PERFECT),
    "perfect mcc": ("mcc", PERFECT, PERFECT),
    "no positives": ("f1", [0] * 10, [0] * 10),
    "nothing flagged": ("precision", PERFECT, [0] * 14),
    "separable": ("auc", PERFECT, PERFECT),
    "separable precision": ("average_precision", PERFECT, PERFECT),
    "one positive": ("auc", [1] + [0] * 20, np.arange(21) % 5),
    "tied scores": ("auc", PERFECT, [0.5] * 14),
    "constant mean": ("mean", [0.1] * 7),
    "constant median": ("median", [3] * 30),
    "constant std": ("std", [0.1] * 7),
    "zeros": ("p90", [0] * 50),
    "ties": ("median", [1, 2, 3, 3, 3, 3, 3, 3, 4, 5] * 30),
    "two values": ("mean", [2.0, 3.5]),
    "two values' std": ("std", [2.0, 3.5]),
    **{
        f"exact {name}": (name, SKEWED, SKEWED)
        for name in ("mae", "rmse", "r2", "pearson", "spearman")
    },
    "own accuracy": (lambda y, p: np.mean(y == p), PERFECT, PERFECT),
    "own constant": (lambda x: x.sum(), [0.0] * 9),
}


def assert_sound(result):
    for quantity in result.quantities[:1]:
        intervals = [i for method in quantity.confidence.values() for i in method]
        for interval in [
            *intervals,
            *quantity.credible(0.95, "hpd"),
            *quantity.credible(0.95, "eti"),
        ]:
            assert quantity.bounds[0] <= interval.lower < interval.upper <= quantity.bounds[1]
            assert np.isfinite([interval.estimate, interval.width]).all()
            assert interval.p_value is None or 0 <= interval.p_value <= 1
    assert "nan" not in printed(result)


@pytest.mark.parametrize("case", HARD)
def test_data_without_spread_gives_an_interval(case):
    name, *arrays = HARD[case]
    result = quick(name, *arrays)
    assert_sound(result)
    assert result.confidence().estimate in result.confidence()
    twins = quick(name, *arrays[:-1], {"a": arrays[-1], "b": arrays[-1]}).compare("a", "b")
    assert_sound(twins)
    assert (twins.confidence().p_value, twins.verdict) == (1, "unclear")


@given(
    st.sampled_from(sorted(CASES)),
    st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.integers(0, 5)), min_size=2, max_size=25),
    st.sampled_from(["", "cluster", "strata"]),
)
def test_small_data_is_sound_or_refused(name, rows, grouping):
    truth, a, b, groups = np.transpose(rows)
    shared = [truth % 2][: len(CASES[name][0]) - 1]
    options = {grouping: groups % (2 if grouping == "strata" else 6)} if grouping else {}
    try:
        result = quick(name, *shared, {"a": a % 2, "b": b * (not shared)}, **options)
    except hs.InputError:
        return
    assert_sound(result)
    assert_sound(result.compare("a", "b"))


def test_a_separable_set_has_an_auc_of_one_with_room_below():
    result = hs.metric("auc", PERFECT, np.add(PERFECT, np.linspace(0, 0.5, 14)))
    for interval in (result.confidence(), result.credible(), result.confidence(method="delong")):
        assert 0.5 < interval.lower < 0.9
        assert interval.upper == 1
    assert result.confidence().estimate == 1


def test_more_resamples_do_not_narrow_an_auc():
    few, many = (hs.metric("auc", PERFECT, OTHER[:14], resamples=n) for n in (2000, 100_000))
    assert many.confidence().width == pytest.approx(few.confidence().width, rel=0.06)
    assert many.credible().width == pytest.approx(few.credible().width, rel=0.06)


@pytest.mark.parametrize("name", ["mean", "mae", "accuracy"])
def test_one_differing_item_is_not_a_difference(name):
    base = CLASSES if name == "accuracy" else NOISY
    changed = np.append(base[:-1], base[-1] + 1)
    shared = {"mean": [], "mae": [SKEWED], "accuracy": [CLASSES]}[name]
    difference = quick(name, *shared, {"a": base, "b": changed}).compare("a", "b")
    assert difference.verdict == "unclear"
    assert difference.confidence().p_value > 0.1


def test_many_systems_are_ranked_with_adjusted_tests():
    systems = {f"noise {sd}": SKEWED + sd * (NOISY - SKEWED) for sd in (3, 1, 2)}
    result = quick("rmse", SKEWED, systems | {"rival": SKEWED + (NOISY - SKEWED)[::-1]})
    assert result.better == "lower"
    assert result.quantity().labels[2:] == ("noise 2", "noise 3")
    assert (
        ends(result.credible("rank", "rival")) == ends(result.confidence("rank", "rival")) == (1, 2)
    )
    assert ends(result.confidence("rank", "noise 3")) == (4, 4)
    difference = result.compare("noise 1", "noise 2")
    single, adjusted = difference.confidence(), difference.confidence(method="simultaneous")
    assert difference.verdict == "better"
    assert single.p_value < adjusted.p_value <= 6 * single.p_value
    assert adjusted.width > single.width


@pytest.mark.parametrize("name", [*CASES, "own"])
@pytest.mark.parametrize("grouping", [None, "cluster", "strata"])
def test_the_order_of_rows_and_systems_does_not_matter(name, grouping):
    *shared, output = CASES.get(name, CASES["f1"])[0]
    systems, groups = (
        {"a": output, "b": np.roll(output, 1) * (1 if shared else 1.1)},
        CLUSTERS % (3 if grouping == "strata" else 20),
    )
    function = (lambda y, p: (y == p).mean()) if name == "own" else name
    rows = np.random.default_rng(0).permutation(N)
    before = hs.metric(
        function, *shared, systems, resamples=100, **({grouping: groups} if grouping else {})
    )
    after = hs.metric(
        function,
        *(array[rows] for array in shared),
        {label: systems[label][rows] for label in "ba"},
        resamples=100,
        **({grouping: [f"g{7 * g % 20}" for g in groups[rows]]} if grouping else {}),
    )
    np.testing.assert_allclose(figures(after), figures(before), atol=1e-9)


@pytest.mark.parametrize("name", ["mean", "p87.5", "std", "rmse"])
def test_units_do_not_matter(name):
    arrays = CASES[name][0]
    scaled = quick(name, *(array * 1e6 for array in arrays))
    np.testing.assert_allclose(figures(scaled) / 1e6, figures(quick(name, *arrays)), rtol=1e-8)


def test_the_spelling_of_classes_does_not_matter():
    names = np.array(["z", "b", "q", "a", "m"])
    spelled = quick("f1", names[CLASSES], names[GUESSES], average="macro")
    assert (figures(spelled) == figures(quick("f1", CLASSES, GUESSES, average="macro"))).all()


@pytest.mark.parametrize("name", ["mean", "median", "f1", "auc"])
def test_copies_within_clusters_add_nothing(name):
    arrays = CASES[name][0]
    copies = [np.tile(array, 5) for array in arrays]
    once, copied = hs.metric(name, *arrays), hs.metric(name, *copies, item=np.tile(range(N), 5))
    assert copied.credible().width == pytest.approx(once.credible().width, rel=0.15)
    assert hs.metric(name, *copies).credible().width < 0.7 * once.credible().width


def test_strata_remove_the_spread_between_them():
    values = OTHER + 10 * CLASSES
    se = np.sqrt(sum(values[k == CLASSES].var() * np.sum(k == CLASSES) for k in range(4))) / N
    result = hs.metric("mean", values, strata=CLASSES)
    assert result.model.resampled.replicates.std() == pytest.approx(se, rel=0.03)
    assert result.draws().std() == pytest.approx(se, rel=0.1)


def test_blocks_keep_neighbours_together():
    series = np.repeat(OTHER[:30], 10)
    blocked = hs.metric("mean", series, block=10)
    width = 2 * stats.norm.ppf(0.975) * OTHER[:30].std() / np.sqrt(30)
    assert blocked.confidence(method="percentile").width == pytest.approx(width, rel=0.04)
    assert "300 items in 30 blocks" in printed(blocked)
    repeats = quick(lambda x: np.mean(x[1:] == x[:-1]), series, block="auto")
    assert repeats.model.resampled.replicates.min() > 0.8


def test_missing_items_are_refused_or_dropped_for_all_systems():
    systems = {"a": SCORES, "b": np.append(OTHER[:-1], np.nan)}
    with pytest.raises(hs.InputError, match=r"system 'b' has 1 empty score \(position 119\)"):
        quick("auc", TRUTH, systems)
    result = quick("auc", TRUTH, systems, missing="drop")
    assert result.confidence(label="a").estimate == pytest.approx(area(TRUTH[:-1], SCORES[:-1]))
    assert "Dropped 1" in result.notes[0]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("max", SKEWED), {}, "own extreme"),
        ((np.max, SKEWED), {}, "own extreme"),
        (("p0", SKEWED), {}, "own extreme"),
        ((lambda x: sorted(x)[-1], SKEWED), {}, "largest value"),
        ((lambda x: np.quantile(x, 0.99), SKEWED[:20]), {}, "largest value"),
        (("p99", SKEWED[:20]), {}, "82% chance of lying above all of these 20 values.* 230"),
        (("median", [1, 2, 3]), {}, "outside the range"),
        (("p90", np.repeat(SKEWED[:8], 20)), {"block": 20}, "worth 8 independent"),
        (("f11", TRUTH, FLAGS), {}, "Did you mean 'f1'"),
        ((TRUTH, FLAGS), {}, "Give the metric first"),
        (("f1", TRUTH), {}, "the truth and then the output"),
        (("f1", TRUTH, FLAGS[1:]), {}, "the truth has 120 and the output has 119"),
        (("f1", TRUTH, SCORES), {}, "not a class"),
        (("f1", CLASSES, GUESSES), {}, "Choose average="),
        (("f1", TAGS, TAGGED), {}, "multilabel"),
        (("f1", CLASSES, TAGS), {"average": "macro"}, "argmax"),
        (("f1", list("ab"), list("ab")), {}, "Name the positive class"),
        (("f1", TRUTH, FLAGS), {"pos_label": 3}, "no class 3"),
        (("f1", TRUTH, FLAGS.astype(str)), {}, "mix numbers and text"),
        (("f1", ["a", None, "b"], list("aab")), {}, "1 empty"),
        (("f1", "y", "p"), {}, "add data="),
        (("auc", [1] * 5, range(5)), {}, "only one class"),
        (("mcc", [1] * 5, [1, 0, 1, 1, 1]), {}, "only one class"),
        (("auc", CLASSES, SCORES), {}, "4 classes"),
        (("pearson", SKEWED, {"flat": [2] * N}), {}, "system 'flat' is always 2"),
        (("mean", [1]), {}, "at least 2"),
        (("mean", {}), {}, "0 systems"),
        (("mean", [1, np.inf]), {}, "infinite"),
        (("mean", SKEWED), {"average": "macro"}, "average= cannot be used with mean"),
        (("mean", SKEWED), {"resamples": 10}, "at least 100"),
        (("mean", SKEWED), {"resamples": 10**9}, "limit"),
        (("mean", SKEWED), {"n_jobs": 0}, "no worker"),
        (("mean", SKEWED), {"cluster": [0] * N}, "one cluster"),
        (("mean", SKEWED), {"block": N}, "one block"),
        (("mean", SKEWED), {"block": 5, "cluster": CLUSTERS}, "with block="),
        (("mean", SKEWED), {"strata": range(N)}, "has one item"),
        (("mean", SKEWED), {"strata": TRUTH, "cluster": CLUSTERS}, "more than one stratum"),
        ((metrics.log_loss, TRUTH, {"a": FLAGS / 2 + 0.2, "b": FLAGS / 3 + 0.2}), {}, "better="),
        ((lambda x: x[:2], SKEWED), {}, "one number"),
        ((lambda x: np.nan, SKEWED), {}, "no interval"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.metric(*arguments, **{"resamples": 1000, **options})


def test_a_result_saves_loads_and_tries_other_priors(tmp_path):
    result = quick("auc", TRUTH, {"a": SCORES, "$b$": OTHER, "c": FLAGS})
    loaded = assert_round_trips(result, tmp_path)
    assert list(result.idata["posterior"]["auc"].dims) == ["chain", "draw", "system"]
    pd.testing.assert_frame_equal(
        loaded.compare("a", "c").table(), result.compare("a", "c").table()
    )
    assert_round_trips(result.compare("a", "c"), tmp_path)
    assert_round_trips(quick("p90", SKEWED), tmp_path)
    assert hs.metric("auc", TRUTH, SCORES).sensitivity().ok
    assert not hs.metric("f1", PERFECT, PERFECT).sensitivity().ok
    with pytest.raises(hs.InputError, match="loaded result"):
        loaded.sensitivity()
