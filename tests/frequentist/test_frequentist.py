import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint
from support import assert_rate_at_least, ends

import howsure as hs
from howsure import frequentist as fq
from howsure.core.groups import Factor

counts = st.integers(1, 5000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def test_intervals_from_summary_figures():
    assert ends(fq.z_interval(estimate=5.0, se=0.5)) == pytest.approx((4.02, 5.98), abs=5e-3)
    summary = {"estimate": 75, "sd": 10, "n": 100}
    assert ends(fq.z_interval(**summary)) == pytest.approx((73.04, 76.96), abs=5e-3)
    assert ends(fq.t_interval(**summary)) == pytest.approx((73.02, 76.98), abs=5e-3)


def test_t_methods_match_scipy():
    a, b = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 12))
    assert ends(fq.t_interval(a)) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    for ours, theirs in [
        (fq.paired_t(a, b, level=0.9), stats.ttest_rel(a, b)),
        (fq.welch_t(a, b[:7], level=0.9), stats.ttest_ind(a, b[:7], equal_var=False)),
    ]:
        assert ends(ours) == pytest.approx(theirs.confidence_interval(0.9))
        assert ours.p_value == pytest.approx(theirs.pvalue)


@given(
    counts, st.sampled_from([("wilson", "wilson"), ("clopper-pearson", "beta"), ("wald", "normal")])
)
def test_proportions_match_statsmodels(count, names):
    expected = proportion_confint(*count, method=names[1])
    assert ends(fq.proportion(*count, method=names[0])) == pytest.approx(expected, abs=1e-9)


@given(counts, counts)
def test_newcombe_matches_statsmodels(a, b):
    expected = confint_proportions_2indep(*a, *b, method="newcomb")
    assert ends(fq.newcombe(*a, *b)) == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 60), st.integers(0, 60))
def test_mcnemar_matches_statsmodels_and_bonett_price_is_antisymmetric(a, b):
    assert fq.mcnemar(a, b) == pytest.approx(mcnemar([[0, a], [b, 0]]).pvalue)
    there, back = fq.bonett_price(a, b, 120), fq.bonett_price(b, a, 120)
    assert -1 <= there.lower == pytest.approx(-back.upper)


def test_cluster_standard_error_of_four_clusters():
    values, cluster = np.repeat([1, 1, 0, 0], 5), np.repeat(range(4), 5)
    assert fq.cluster_standard_error(values, cluster) == pytest.approx(0.2887, abs=5e-5)
    twice = fq.cluster_robust(np.tile(values, 2), np.tile(cluster, 2))
    assert twice.width == pytest.approx(fq.cluster_robust(values, cluster).width)


def test_equal_clusters_match_statsmodels():
    values, cluster = np.random.default_rng(0).normal(size=40), np.repeat(range(8), 5)
    fit = sm.OLS(values, np.ones(40)).fit(
        cov_type="cluster", cov_kwds={"groups": cluster}, use_t=True
    )
    assert ends(fq.cluster_robust(values, cluster)) == pytest.approx(fit.conf_int()[0])


def test_cluster_robust_covers_with_few_unequal_clusters():
    rng, cluster = np.random.default_rng(0), np.repeat(range(6), [60, 20, 8, 4, 2, 2])
    draws = (rng.normal(size=6)[cluster] + rng.normal(size=96) for _ in range(1000))
    assert_rate_at_least([0 in fq.cluster_robust(values, cluster) for values in draws], 0.95)


def test_nadeau_bengio_follows_its_formula():
    scores = np.random.default_rng(0).normal(size=30)
    margin = stats.t.ppf(0.975, 29) * np.sqrt((1 / 30 + 1 / 9) * scores.var(ddof=1))
    for options in {"folds": 10}, {"test_fraction": 0.1}:
        assert fq.nadeau_bengio(scores, **options).width == pytest.approx(2 * margin)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("holm", "holm"), ("bonferroni", "b"), ("bh", "fdr_bh")]
)
def test_adjustments_match_statsmodels(ours, theirs):
    p_values = np.random.default_rng(0).random(20) ** 3
    expected = multipletests(p_values, method=theirs)[1]
    assert fq.adjust_p_values(p_values, method=ours) == pytest.approx(expected)


def test_ties_do_not_give_zero_width():
    assert fq.t_interval([0.91] * 5).width > 0.005
    assert fq.paired_t([1.5, 2.5], [1.5, 2.5]).p_value == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fq.t_interval([1.0]), "at least 2"),
        (lambda: fq.t_interval(estimate=1, se=1), "needs n="),
        (lambda: fq.z_interval(estimate=1, se=0), "above 0"),
        (lambda: fq.z_interval([1, 2], level=95), "0.95"),
        (lambda: fq.paired_t([1, 2], [1, 2, 3]), "a has 2 and b has 3"),
        (lambda: fq.wilson(11, 10), "more than n"),
        (lambda: fq.bonett_price(6, 6, 10), "more than n"),
        (lambda: fq.proportion(1, 2, method="exactish"), "wilson"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(hs.InputError, match=cause):
        call()


@given(st.integers(1, 10**6), st.integers(1, 300), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_newcombes_p_value_is_fishers(n_a, n_b, share_a, share_b, same_size):
    n_a = n_b if same_size else n_a
    a, b = round(share_a * n_a), round(share_b * n_b)
    expected = stats.fisher_exact([[a, n_a - a], [b, n_b - b]]).pvalue
    assert fq.newcombe(a, n_a, b, n_b).p_value == pytest.approx(expected, 1e-6, 1e-250)


@pytest.mark.parametrize("n", [10**8, 10**10, 10**15])
def test_huge_counts_get_the_normal_p_value(n):
    gap = round(1.96 * (n / 2) ** 0.5)
    found = fq.newcombe(n // 2 + gap, n, n // 2, n)
    assert found.p_value == pytest.approx(0.05, abs=1e-4)


@given(st.lists(st.integers(-30, 30), min_size=2, max_size=20), st.sampled_from([1, 0.1, 0.003]))
def test_a_t_interval_allows_for_rounding_as_mean_does(steps, step):
    values = 50 + step * np.array(steps)
    assert ends(fq.t_interval(values)) == pytest.approx(
        ends(hs.mean(values, bounds=(None, None)).confidence(method="t")), rel=1e-9
    )


@given(st.lists(st.integers(-1, 9) | st.just(2**21), min_size=1, max_size=30))
def test_an_array_of_whole_labels_is_numbered_as_its_list_is(labels):
    fast, plain = Factor.of("x", np.array(labels)), Factor.of("x", labels)
    assert (fast.levels, fast.codes.tolist()) == (plain.levels, plain.codes.tolist())
