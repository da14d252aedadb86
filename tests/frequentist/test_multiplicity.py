import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from support import assert_rate_at_least, ends

import howsure as hs
from howsure.frequentist import false_coverage_intervals, simultaneous_intervals

ESTIMATES, ERRORS = np.array([4.0, -2.9, 2.6, 0.3, 1.0]), np.array([1.0, 1.0, 1.1, 2.0, 0.9])


@pytest.mark.parametrize("method", ["holm", "bonferroni"])
def test_simultaneous_intervals_are_bonferronis(method):
    found = simultaneous_intervals(ESTIMATES, ERRORS, df=12, method=method)
    expected = stats.t.interval(0.99, 12, ESTIMATES, ERRORS)
    np.testing.assert_allclose(np.transpose(list(map(ends, found))), expected)
    adjusted = multipletests(2 * stats.t.sf(abs(ESTIMATES) / ERRORS, 12), method=method)[1]
    np.testing.assert_allclose([interval.p_value for interval in found], adjusted)


def test_false_coverage_intervals_exclude_zero_for_the_findings_only():
    rejected = multipletests(2 * stats.norm.sf(abs(ESTIMATES) / ERRORS), method="fdr_bh")[0]
    found = false_coverage_intervals(ESTIMATES, ERRORS)
    assert [0 not in interval for interval in found] == rejected.tolist()
    assert ends(found[0]) == pytest.approx(stats.norm.interval(1 - 0.05 * 3 / 5, 4))


def test_simulated_error_rates():
    rng, truth = np.random.default_rng(0), np.repeat([0.0, 2.5], [12, 8])
    together, missed = [], []
    for estimates in rng.normal(truth, size=(400, 20)):
        wide, narrow = (
            list(zip(method(estimates, np.ones(20)), truth, strict=True))
            for method in (simultaneous_intervals, false_coverage_intervals)
        )
        together.append(all(value in interval for interval, value in wide))
        misses = [value not in interval for interval, value in narrow if 0 not in interval]
        missed.append(np.mean(misses or [0]))
    assert_rate_at_least(together, 0.95)
    assert stats.ttest_1samp(missed, 0.05, alternative="greater").pvalue > 0.005


@pytest.mark.parametrize(
    ("se", "options", "message"),
    [([1], {}, "lengths differ"), ([1, 0], {}, "se must be"), ([1, 1], {"method": "bh"}, "known")],
)
def test_bad_input_is_named(se, options, message):
    with pytest.raises(hs.InputError, match=message):
        simultaneous_intervals([1, 2], se, **options)
