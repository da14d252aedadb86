"""`metric` with a user's function, and on several workers."""

import os
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from support import ends

import howsure as hs
from howsure.frequentist import cluster_standard_error

RNG = np.random.default_rng(0)
TRUTH = (RNG.random(200) < 0.4) * 1
SCORES = TRUTH + RNG.normal(size=200)


def weighted_mean(values, sample_weight=None):
    return np.average(values, weights=sample_weight)


@pytest.mark.parametrize("function", [weighted_mean, lambda x: x.sum() / len(x)])
@pytest.mark.parametrize("cluster", [None, np.arange(200) ** 2 % 83])
def test_a_function_agrees_with_the_named_metric(function, cluster):
    own, named = (hs.metric(f, SCORES, cluster=cluster, resamples=4000) for f in (function, "mean"))
    assert own.confidence().estimate == function(SCORES)
    for method in ("bca", "percentile"):
        expected = named.confidence(method=method)
        assert ends(own.confidence(method=method)) == pytest.approx(
            ends(expected), abs=expected.width / 15
        )
    error = cluster_standard_error(SCORES, np.arange(200) if cluster is None else cluster)
    assert own.draws().std() == pytest.approx(error, rel=0.07)


@pytest.mark.parametrize("function", [weighted_mean, lambda x: x.sum() / len(x)])
def test_turned_weights_are_distributed_like_fresh_ones(function, monkeypatch):
    skewed = np.exp(SCORES)
    turned = hs.metric(function, skewed, resamples=3000)
    monkeypatch.setattr("howsure.resampling.function._MOST_TURNS", 1)
    fresh = hs.metric(function, skewed, resamples=3000)
    replicates = [result.model.resampled.replicates.ravel() for result in (turned, fresh)]
    assert len(np.unique(replicates[0])) == 3000
    assert stats.ks_2samp(*replicates).pvalue > 0.002
    assert stats.ks_2samp(turned.draws(), fresh.draws()).pvalue > 0.002


def test_a_function_always_gets_as_many_rows_as_there_are():
    result = hs.metric(lambda x: x.sum(), 1000 + SCORES[:60], resamples=1000)
    assert result.credible().width < 6 * np.sqrt(60) * SCORES[:60].std()


def test_library_functions_take_the_named_route_under_their_own_name():
    flags = SCORES > 0.5
    for function, name, output, options in [
        (metrics.roc_auc_score, "auc", SCORES, {}),
        (partial(metrics.f1_score, average="macro"), "f1", flags, {"average": "macro"}),
    ]:
        result = hs.metric(function, TRUTH, output)
        assert (result.draws() == hs.metric(name, TRUTH, output, **options).draws()).all()
        assert result.confidence().estimate == function(TRUTH, output)
    assert result.quantity().name == "f1_score"
    assert hs.metric(metrics.f1_score, TRUTH, flags, average="macro").rows() == result.rows()


def test_another_function_of_scikit_learn():
    chances = 1 / (1 + np.exp(0.5 - SCORES))
    result = hs.metric(metrics.brier_score_loss, TRUTH, chances, resamples=200)
    expected = hs.metric("mean", (TRUTH - chances) ** 2).credible(method="eti")
    assert result.better == "lower"
    assert ends(result.credible(method="eti")) == pytest.approx(
        ends(expected), abs=expected.width / 5
    )


def test_frames_and_lists_reach_the_function_as_they_are():
    frame = pd.DataFrame({"y": TRUTH[:40], "s": SCORES[:40]})
    result = hs.metric(lambda rows: (rows.s - rows.y).mean(), frame, resamples=100)
    assert result.confidence().estimate == (frame.s - frame.y).mean()
    tokens = [["a"] * k for k in range(1, 21)]
    result = hs.metric(lambda rows: rows.count(["a"]) + len(max(rows)) / 2, tokens, resamples=100)
    assert result.confidence().estimate == 11


def test_resamples_that_a_function_refuses_are_counted():
    def recall(truth, flags):
        return int(flags[truth == 1].sum()) / int(truth.sum())

    result = hs.metric(recall, [1, 1] + [0] * 20, [1, 0] + [0] * 20, resamples=1000)
    assert "in which recall is undefined" in result.notes[0]
    assert result.credible().width > 0.7


def test_a_bug_in_a_function_is_not_hidden():
    with pytest.raises(IndexError):
        hs.metric(lambda x: np.unique(x)[199], SCORES)


def test_workers_do_not_change_the_result(tmp_path):
    from distributed import Client

    def spread(values):
        (tmp_path / str(os.getpid())).touch()
        return np.abs(values - values.mean()).mean()

    run = partial(hs.metric, spread, SCORES[:50], resamples=300)
    alone = run().table()
    pd.testing.assert_frame_equal(run(n_jobs=2).table(), alone, check_exact=True)
    assert len(list(tmp_path.iterdir())) > 1
    cluster = {"processes": False, "n_workers": 2, "threads_per_worker": 1}
    with Client(dashboard_address=None, **cluster) as client, joblib.parallel_config("dask"):
        pd.testing.assert_frame_equal(run(n_jobs=-1).table(), alone, check_exact=True)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_long_run_shows_progress(monkeypatch, capsys):

    monkeypatch.setattr("howsure.core.progress.DELAY_SECONDS", 0.01)
    hs.metric(lambda x: time.sleep(0.0003) or x.mean(), SCORES[:10], resamples=1000)
    assert "Bootstrap:" in capsys.readouterr().err
