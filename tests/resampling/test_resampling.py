"""The weights, the two sets of inner loops, and the cost of a large job."""

import importlib
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import ends

import howsure as hs
from howsure.data.metric_arrays import Inputs
from howsure.resampling import loops
from howsure.resampling.design import Design
from howsure.resampling.metrics.values import mean
from howsure.resampling.resampled import Resampled
from howsure.resampling.scheme import Scheme, kinds_of, resampled_copies

RNG = np.random.default_rng(0)
STRATA = np.repeat([0, 1, 2], [300, 60, 40])


@pytest.mark.parametrize(("merge", "large"), [(False, False), (True, False), (False, True)])
def test_weights_are_multinomial_and_dirichlet_within_strata(merge, large):
    kinds = np.arange(400) % 4
    scheme, rng = Scheme.of(kinds, None, STRATA, merge=merge), np.random.default_rng(0)
    scheme = replace(scheme, large=large)
    assert scheme.merged == merge
    smallest = STRATA[scheme.items] == 2
    chosen = smallest & (kinds[scheme.items] == 0)
    counts, weights = scheme.counts(3000, rng), scheme.dirichlet(3000, rng)
    assert (counts[:, smallest].sum(axis=1) == 40).all()
    drawn = counts[:, chosen].sum(axis=1)
    assert (drawn.mean(), drawn.var()) == pytest.approx((10, 7.5), rel=0.07)
    np.testing.assert_allclose(weights[:, smallest].sum(axis=1) / weights.sum(axis=1), 0.1)
    shares = weights[:, chosen].sum(axis=1) / weights[:, smallest].sum(axis=1)
    assert stats.kstest(shares, stats.beta(10, 30).cdf).pvalue > 0.002


@pytest.mark.parametrize("concentration", [0.4, np.full(3000, 0.4)])
def test_weights_have_their_concentration(concentration):
    weights = Scheme.as_given(50).dirichlet(3000, np.random.default_rng(0), concentration)
    shares = weights[:, :5].sum(axis=1) / weights.sum(axis=1)
    assert stats.kstest(shares, stats.beta(2, 18).cdf).pvalue > 0.002


def test_topped_up_poisson_counts_are_multinomial():
    copies = np.array([400, 90, *range(1, 29)])
    total, shares = copies.sum(), copies / copies.sum()
    counts = resampled_copies(copies, 100_000, np.random.default_rng(0))
    assert (counts.sum(axis=1) == total).all()
    covariance = stats.multinomial(total, shares).cov()
    sds = np.sqrt(np.diag(covariance))
    assert (counts.mean(axis=0) - copies) / sds == pytest.approx(0, abs=0.015)
    assert (np.cov(counts.T) - covariance) / np.outer(sds, sds) == pytest.approx(0, abs=0.025)
    assert np.mean(counts[:, 2] == 0) == pytest.approx(
        stats.binom.pmf(0, total, shares[2]), abs=0.006
    )


def test_kinds_number_rows_in_sorted_order():
    rows = RNG.integers(3, size=(50, 3))
    assert (kinds_of(rows.T) == np.unique(rows, axis=0, return_inverse=True)[1]).all()


@pytest.mark.parametrize("strata", [None, STRATA])
def test_compiled_loops_equal_numpys(strata):
    plain = Scheme.of(np.arange(400), None, strata)
    large = replace(plain, large=True)
    bits = RNG.integers(2**32, size=(5, 400), dtype=np.uint32)
    weights = loops.tally(bits, *plain._ranges)
    assert (large.loops.tally(bits, *plain._ranges) == weights).all()
    order, below = RNG.permutation(400), RNG.integers(290, size=100)
    assert (large.loops.running(weights, order) == loops.running(weights, order)).all()
    arguments = weights, order[:100], order[100:], below, below + 3
    np.testing.assert_allclose(
        large.loops.ordered_pairs(*arguments), loops.ordered_pairs(*arguments)
    )


def test_the_compiled_generator_is_split_mix_64():
    from howsure.resampling.compiled import _split_mix

    # The published first outputs for a seed of 1234567 follow the word at position 0.
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert _split_mix(np.uint64(1234567), 4)[1:].tolist() == expected


def test_loops_compile_where_no_cache_can_be_written(monkeypatch):
    # This is what Numba is left with when it can write to none of its folders.
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    module = importlib.util.module_from_spec(
        importlib.util.find_spec("howsure.resampling.compiled")
    )
    module.__spec__.loader.exec_module(module)
    assert module.look_up.stats.cache_path is None
    assert module.look_up(np.array([[1, 0]], np.uint16), np.array([5.0, 7.0])).tolist() == [[7, 5]]


def test_one_system_of_usual_size_loads_no_compiler():
    code = (
        "import sys, howsure as hs; hs.metric('auc', [0, 1] * 5000, range(10_000)); "
        "assert not {'numba', 'pymc', 'sklearn', 'sacrebleu'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["std", "pearson", "auc", "balanced_accuracy"])
def test_pooled_resamples_are_distributed_like_whole_ones(name, monkeypatch):
    rng = np.random.default_rng(0)
    classes, guesses = rng.integers(6, size=(2, 300))
    scores = ((classes < 2) + rng.normal(size=300)).round(1)
    arrays = {
        "std": [np.exp(scores) + rng.random(300)],
        "pearson": [scores, scores + rng.normal(size=300)],
        "auc": [classes < 2, scores],
        "balanced_accuracy": [classes, np.where(scores > -0.5, classes, guesses)],
    }[name]
    pooled = hs.metric(name, *arrays)
    monkeypatch.setattr("howsure.resampling.scheme.FEWEST_UNITS", np.inf)
    whole = hs.metric(name, *arrays)
    first, second = (result.model.resampled.replicates.ravel() for result in (pooled, whole))
    assert (first != second).any()
    assert stats.ks_2samp(first, second).pvalue > 0.002
    assert stats.ks_2samp(pooled.draws(), whole.draws()).pvalue > 0.002


def test_pooled_resamples_have_the_monte_carlo_error_of_independent_ones():
    values = np.random.default_rng(0).normal(size=150)
    results = (hs.metric("mean", values, rng=seed) for seed in range(60))
    found = np.array([ends(result.confidence(method="percentile")) for result in results])
    expected = stats.sem(values) * np.sqrt(0.025 * 0.975 / 10_000) / stats.norm.pdf(1.96)
    assert np.sqrt(found.var(axis=0, ddof=1).mean()) == pytest.approx(expected, rel=0.2)


def test_the_grouped_jackknife_finds_the_variance_and_acceleration():
    values = RNG.lognormal(size=5000)
    inputs = Inputs([], [values], ())
    jackknife = Resampled.of(
        mean(inputs), Design.of(inputs, None), np.arange(1), 100, None, RNG
    ).jackknife
    assert len(jackknife.influence) == 1000
    assert jackknife.variances[0] == pytest.approx(stats.sem(values) ** 2, rel=0.15)
    skewness = stats.skew(values) / np.sqrt(5000)
    assert jackknife.moment(jackknife.influence[:, 0], 3) == pytest.approx(skewness, abs=0.015)


def test_a_large_job_has_bounded_memory_and_ignores_the_number_of_threads():
    truth = RNG.random(20_000) < 0.1
    scores = truth + RNG.normal(size=20_000)
    options = {"strata": truth, "resamples": 2000}
    alone = hs.metric("auc", truth, scores, **options, n_jobs=1)
    tracemalloc.start()
    shared = hs.metric("auc", truth, scores, **options, n_jobs=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6, "all the weights together would take 320 MB"
    assert alone.rows() == shared.rows()
    delong = alone.confidence(method="delong")
    assert alone.confidence(method="bca").width == pytest.approx(delong.width, rel=0.08)
    assert alone.credible().width == pytest.approx(delong.width, rel=0.08)
