import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import (
    assert_calibrated,
    assert_round_trips,
    assert_same_draws,
    ends,
    printed,
    public_data,
)

import howsure as hs
from howsure.inference.engines import infer


def clustered(seed=0, clusters=30, size=5):
    rng = np.random.default_rng(seed)
    outcomes = rng.random((clusters, size)) < rng.beta(3, 1, (clusters, 1))
    return outcomes.ravel(), np.repeat(np.arange(clusters), size)


@pytest.mark.parametrize(
    ("correct", "n", "kind", "method", "expected"),
    [
        (873, 1000, "credible", "hpd", (0.8514, 0.8927)),
        (873, 1000, "credible", "eti", (0.8509, 0.8922)),
        (873, 1000, "confidence", None, (0.8509, 0.8922)),
        (873, 1000, "confidence", "jeffreys", (0.8513, 0.8926)),
        (873, 1000, "confidence", "Clopper_Pearson", (0.8508, 0.8930)),
        (7, 10, "credible", "eti", (0.3903, 0.8907)),
        (7, 10, "credible", "hpd", (0.4120, 0.9066)),
        (0, 25, "credible", "hpd", (0, 0.1088)),
        (0, 25, "confidence", "wilson", (0, 0.1332)),
    ],
)
def test_known_values(correct, n, kind, method, expected):
    interval = getattr(hs.accuracy(correct, n), kind)(method=method)
    assert ends(interval) == pytest.approx(expected, abs=5.1e-5)


@given(st.integers(1, 10**7), st.floats(0, 1), st.floats(0.5, 0.999))
def test_hpd_holds_its_level_and_is_no_wider_than_equal_tails(n, share, level):
    correct = round(share * n)
    result = hs.accuracy(correct, n, level=level)
    hpd, posterior = result.credible(), stats.beta(correct + 1, n - correct + 1)
    assert posterior.cdf(hpd.upper) - posterior.cdf(hpd.lower) == pytest.approx(level, abs=1e-7)
    assert 0 < hpd.width <= result.credible(method="eti").width * (1 + 1e-9)
    assert correct / n in hpd


def test_every_form_of_input_agrees(tmp_path):
    outcomes = [True] * 873 + [False] * 127
    frame = pd.DataFrame({"ok": outcomes, "note": "x"})
    frame.to_csv(tmp_path / "items.csv", index=False)
    forms = [
        hs.accuracy(outcomes),
        hs.accuracy(np.int64(873), 1000.0),
        hs.accuracy(frame["ok"]),
        hs.accuracy(frame["ok"].astype("boolean")),
        hs.accuracy(pl.Series(outcomes)),
        hs.accuracy(pl.DataFrame({"ok": outcomes})),
        hs.accuracy(tmp_path / "items.csv", score="OK"),
        hs.accuracy(outcomes, cluster=range(1000)),
        hs.accuracy(score=0.873, n=1000),
        hs.accuracy(score=87.3, n=1000),
        hs.accuracy(score=87.3, n=1000, percent=True),
    ]
    for result in forms:
        pd.testing.assert_frame_equal(result.table(), hs.accuracy(873, 1000).table())


def test_a_coarsely_rounded_score_cannot_be_more_precise_than_its_rounding():
    result = hs.accuracy(score=0.87, n=10**7)
    assert result.credible().width > 0.01
    assert "rounded" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "shapes"),
    [
        ({"prior": "jeffreys"}, (7.5, 3.5)),
        ({"prior": (2, 5)}, (9, 8)),
        ({"prior": hs.accuracy(80, 100)}, (88, 24)),
        ({"prior": hs.accuracy(80, 100), "discount": 0.25}, (28, 9)),
    ],
)
def test_priors(options, shapes):
    interval = hs.accuracy(7, 10, **options).credible(method="eti")
    assert ends(interval) == pytest.approx(stats.beta(*shapes).interval(0.95))


def test_published_intervals_of_language_models():
    path = next(public_data("llm_items").glob("langchain*"))
    known = {20: (0.838902, 0.998795), 12: (0.384354, 0.781803), 0: (0.001205, 0.161098)}
    totals = pd.read_csv(path).select_dtypes(["number", "bool"]).sum()
    for total, expected in known.items():
        result = hs.accuracy(path, score=totals.index[totals == total][0])
        assert ends(result.credible(method="eti")) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_the_grid_agrees_with_nuts():
    model = hs.accuracy(clustered()[0], cluster=clustered()[1]).model.parts[1]
    grid, nuts = (infer(model, engine, np.random.default_rng(0)) for engine in ("auto", "nuts"))
    for name in ("typical", "correlation"):
        assert_same_draws(grid[name].flat, nuts[name].flat)


def test_a_prior_that_the_data_contradicts_is_named_and_sets_the_estimate():
    result = hs.accuracy(9, 10, prior=(500, 500))
    assert "accuracy 50.4%" in printed(result)
    assert "contradicts the prior" in result.notes[0]
    assert result.confidence().estimate == 0.9


def test_a_few_failing_clusters_count_by_their_spread():
    cluster = np.repeat(np.arange(300), 20)
    rates = np.where(cluster < 45, 0.1, 0.95)
    outcomes = np.random.default_rng(0).random(len(cluster)) < rates
    sem = stats.sem(outcomes.reshape(300, 20).mean(axis=1))
    assert hs.accuracy(outcomes, cluster=cluster).draws().std() == pytest.approx(sem, rel=0.08)


def test_counted_model_is_calibrated():
    rng = np.random.default_rng(0)
    fits = ((hs.accuracy(rng.binomial(12, x), 12, prior=(2, 5)), x) for x in rng.beta(2, 5, 200))
    assert_calibrated([fit.probability(below=truth) for fit, truth in fits])


def test_clustered_model_is_calibrated():
    rng, ranks = np.random.default_rng(0), []
    cluster = np.repeat(np.arange(12), 7)
    for _ in range(60):
        typical, correlation = rng.random(), rng.beta(0.5, 0.5)
        size = (1 - correlation) / correlation
        rates = rng.beta(typical * size, (1 - typical) * size, (12, 1))
        result = hs.accuracy((rng.random((12, 7)) < rates).ravel(), cluster=cluster, rng=rng)
        # All-or-nothing clusters are reduced to one item each, which says nothing of correlation.
        if result.model.parts[1].clusters.independent_sizes().max() > 1:
            ranks.append(np.mean(result.latent["typical"] < typical))
    assert_calibrated(ranks)


@pytest.mark.parametrize(
    "data", [clustered(), (np.repeat([1, 1, 0, 0], 5), np.repeat(range(4), 5))]
)
def test_duplicating_rows_within_clusters_adds_nothing(data):
    outcomes, cluster = data
    once = hs.accuracy(outcomes, cluster=cluster)
    twice = hs.accuracy(np.tile(outcomes, 2), cluster=np.tile(cluster, 2))
    assert twice.credible().width >= 0.98 * once.credible().width
    assert twice.confidence().width >= 0.98 * once.confidence().width


def test_both_kinds_are_for_the_item_weighted_score_when_size_predicts_score():
    rng = np.random.default_rng(0)
    sizes = np.repeat([40, 3], [30, 90])
    outcomes = rng.random(sizes.sum()) < np.repeat(np.where(sizes > 3, 0.8, 0.2), sizes)
    cluster = np.repeat(np.arange(120), sizes)
    by_cluster = pd.Series(outcomes).groupby(cluster).mean().mean()
    for weight, expected in [("item", outcomes.mean()), ("cluster", by_cluster)]:
        result = hs.accuracy(outcomes, cluster=cluster, weight=weight)
        assert result.confidence().estimate == pytest.approx(expected)
        assert result.credible().estimate == pytest.approx(expected, abs=0.01)


def test_attempts_are_averaged_and_every_spelling_of_clusters_agrees():
    outcomes, cluster = clustered()
    frame = pd.DataFrame({"ok": outcomes, "passage": cluster})
    frame["id"] = [f"p{c}.q{i}" for i, c in enumerate(cluster)]
    expected = hs.accuracy(outcomes, cluster=cluster).table()
    shuffled = frame.sample(frac=1, random_state=0)
    for result in [
        hs.accuracy(shuffled, score="ok", cluster="passage"),
        hs.accuracy(shuffled, score="ok", item="passage"),
        hs.accuracy(shuffled, score="ok", item="id", cluster=lambda name: name.split(".")[0]),
        hs.accuracy(shuffled, score="ok", item="id", cluster=r"^(p\d+)"),
        hs.accuracy(shuffled["ok"], cluster=frame["passage"]),
        hs.accuracy(shuffled.set_index("passage")["ok"], item="passage"),
        hs.accuracy(shuffled.set_index("passage")["ok"].rename_axis("question")),
        hs.accuracy(shuffled.rename(columns={"passage": "item"}), score="ok"),
    ]:
        pd.testing.assert_frame_equal(result.table(), expected)
    uneven = hs.accuracy([1, 1, 1, 1, 0, 0], item=list("aaaabc"))
    assert uneven.confidence().estimate == pytest.approx(1 / 3)


def test_dropped_outcomes_are_counted():
    result = hs.accuracy([1, 0, None, 1, np.nan], missing="drop")
    assert result.confidence().estimate == pytest.approx(2 / 3)
    assert "2 empty scores" in result.notes[0]


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((873, 800), {}, "more than n=800"),
        ((87.3, 1000), {}, "use score=87.3"),
        ((-1, 10), {}, "at least 0"),
        ((0, 0), {}, "n=0"),
        ((873,), {}, "and n"),
        ((873, 1000), {"level": 95}, "Use 0.95"),
        ((873, 1000), {"prior": "flat"}, "jeffreys"),
        ((873, 1000), {"prior": (0, 1)}, "above 0"),
        ((873, 1000), {"discount": 0.5}, "earlier Result"),
        ((873, 1000), {"cluster": [1, 2]}, "cluster="),
        ((873, 1000), {"engine": "fast"}, "nuts"),
        ((873, 1000), {"rng": "x"}, "seed"),
        ((), {"score": 187.3, "n": 10}, "above 100"),
        (([],), {}, "empty"),
        (([1, np.nan],), {}, "position 1"),
        (([1, np.inf],), {}, "infinite"),
        (([1, 0.5],), {}, "0.5"),
        (([1, 0, 1],), {"cluster": [1, 2]}, "correct has 3 and cluster has 2"),
        (([1, 0, 1],), {"cluster": [1, 1, 1]}, "one cluster"),
        (([1, 0, 1],), {"cluster": [1, None, 2]}, "empty at position 1"),
        (([1, 0, 1],), {"item": [1, 1, 2], "cluster": [1, 2, 2]}, "more than one cluster"),
        (({"ok": [1, 0]},), {"score": "okay"}, "Did you mean 'ok'"),
        (({"ok": [1, 0], "model": ["a", "b"]},), {"score": "ok"}, "several values"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.accuracy(*arguments, **options)


def test_round_trips(tmp_path):
    outcomes, cluster = clustered()
    for result in hs.accuracy(873, 1000), hs.accuracy(outcomes, cluster=cluster):
        loaded = assert_round_trips(result, tmp_path)
        assert repr(loaded.check()) == repr(result.check())
        assert repr(loaded.sensitivity()) == repr(result.sensitivity())


def test_a_score_that_rounds_to_one_may_hide_half_a_step():
    assert 0.996 in hs.accuracy(score=1.0, n=10**6, resolution=0.01).credible()
