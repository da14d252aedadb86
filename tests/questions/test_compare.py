import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulated import clustered_outcomes
from support import assert_calibrated, assert_close, assert_round_trips, ends, printed

import howsure as hs

NEW, OLD = np.arange(100) < 56, np.arange(100) < 50
U, V = np.random.default_rng(0).normal([[0.0], [0.3]], [[1], [2]], (2, 15))
CLUSTER = np.arange(100) // 4
DESIGNS = {
    "paired outcomes": ((NEW, OLD), {}),
    "independent outcomes": ((NEW, OLD[:80]), {"paired": False}),
    "paired scores": ((U, V), {}),
    "paired scores with a prior": ((U, V), {"prior": (1, 0.3)}),
    "independent scores": ((U, V[:6]), {"paired": False}),
    "clustered outcomes": ((NEW, np.roll(OLD, 13)), {"cluster": CLUSTER}),
}


def test_six_disagreements_one_way():
    result = hs.compare(NEW, OLD)
    assert result.confidence().p_value == pytest.approx(0.03125)
    assert (result.confidence().method, result.verdict) == ("bonett-price", "better")
    assert "paired on 100 items" in printed(result)
    assert hs.compare(NEW, OLD, paired=False).verdict == "unclear"


def test_two_results_are_independent():
    result = hs.compare(hs.accuracy(873, 1000), hs.accuracy(881, 1000))
    assert (result.verdict, result.confidence().method) == ("unclear", "newcombe")
    assert "independent" in printed(result)
    assert "these data can't tell" in printed(result)


@pytest.mark.parametrize(("scores", "options"), [(NEW, {}), (U, {}), (NEW, {"cluster": CLUSTER})])
def test_a_system_against_itself(scores, options):
    result = hs.compare(scores, scores, **options)
    assert result.confidence().p_value == 1
    assert result.probability(above=0) == pytest.approx(0.5, abs=0.02)
    assert result.credible().width > 0


@given(st.lists(st.integers(0, 3000), min_size=4, max_size=4).filter(sum))
def test_paired_posterior_matches_dirichlet_draws(counts):
    a, b = np.repeat([1, 0, 1, 0], counts), np.repeat([0, 1, 1, 0], counts)
    shares = np.random.default_rng(0).dirichlet(np.add(counts, 0.5), 100_000)
    below = [
        np.mean(shares[:, 0] - shares[:, 1] < x)
        for x in ends(hs.compare(a, b).credible(method="eti"))
    ]
    assert below == pytest.approx([0.025, 0.975], abs=0.003)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 500))
def test_the_chance_of_being_better_has_its_closed_form(only_a, only_b, both):
    a, b = (np.repeat(side, [only_a, only_b, both]) for side in ([1, 0, 1], [0, 1, 1]))
    result, expected = hs.compare(a, b), stats.beta.sf(0.5, only_a + 0.5, only_b + 0.5)
    assert result.probability(above=0) == pytest.approx(expected, abs=1e-5)


def test_graded_scores_match_scipy():
    paired, welch = hs.compare(U, V), hs.compare(U, V, paired=False)
    expected = stats.ttest_rel(U, V).confidence_interval()
    assert ends(paired.confidence()) == pytest.approx(expected)
    assert_close(paired.credible(), expected, 0.08)
    expected = stats.ttest_ind(U, V, equal_var=False).confidence_interval()
    assert ends(welch.confidence()) == pytest.approx(expected)


def test_equal_systems_are_unclear_however_right_and_wrong_are_written():
    scores = (np.arange(50) % 3 > 0) * 1.0
    expected = np.array(ends(hs.compare(scores, scores).credible()))
    in_percent = hs.compare(100 * scores, 100 * scores, percent=True, rope=1)
    assert ends(in_percent.credible()) == pytest.approx(100 * expected)
    scores[0] = 0.5
    with_a_half = hs.compare(scores, scores, rope=0.01)
    assert_close(with_a_half.credible(), expected, 0.1)
    assert in_percent.verdict == with_a_half.verdict == "unclear"


@pytest.mark.parametrize("paired", [True, False])
def test_outcome_models_are_calibrated(paired):
    rng, ranks = np.random.default_rng(0), []
    for _ in range(150):
        if paired:
            shares = rng.dirichlet([0.5] * 4)
            cells, truth = rng.choice(4, 20, p=shares), shares[0] - shares[1]
            a, b = cells % 2 == 0, (cells == 1) | (cells == 2)
        else:
            rates = rng.random((2, 1))
            (a, b), truth = rng.random((2, 20)) < rates, (rates[0] - rates[1]).item()
        ranks.append(hs.compare(a, b, paired=paired).probability(below=truth))
    assert_calibrated(ranks)


def test_normal_model_is_calibrated_under_its_prior():
    rng = np.random.default_rng(0)
    truths = rng.normal(1, 0.5, 200)
    scores = truths[:, None] + rng.normal(size=(200, 5)) * np.exp(rng.uniform(-4, 4, (200, 1)))
    options = {"prior": (1, 0.5), "bounds": (None, None)}
    fits = (hs.compare(row, np.zeros(5), **options) for row in scores)
    assert_calibrated([fit.probability(below=x) for fit, x in zip(fits, truths, strict=True)])


@pytest.mark.parametrize(
    ("shift", "better", "verdict"),
    [
        (1, None, "better"),
        (1, "lower", "worse"),
        (-1, "lower", "better"),
        (0, None, "equivalent"),
        (0.3, None, "unclear"),
    ],
)
def test_verdicts_under_a_rope(shift, better, verdict):
    result = hs.compare(U + shift + 0.1 * (V - V.mean()), U, rope=0.3, better=better)
    assert result.verdict == verdict
    assert result.credible().estimate == pytest.approx(shift, abs=0.01)
    chances = result.probabilities()
    assert sum(chances.values()) == pytest.approx(1)
    assert chances["equivalent"] == pytest.approx(result.probability(above=-0.3, below=0.3))


def test_items_align_by_index_or_id(tmp_path):
    ids = [f"q{i}" for i in range(15)]
    a, b = pd.Series(U, ids, name="score"), pd.Series(V, ids, name="score")[::-1]
    for name, side in {"new": a, "old": b}.items():
        side.rename_axis("id").to_csv(tmp_path / f"{name}.csv")
    files = tmp_path / "new.csv", tmp_path / "old.csv"
    for result in [
        hs.compare(a, b),
        hs.compare(a.to_frame(), b.to_frame()),
        hs.compare(*files, score="score", item="id"),
        hs.compare({"x": U, "y": V}, score=["x", "y"]),
    ]:
        pd.testing.assert_frame_equal(result.table(), hs.compare(U, V).table())
    assert "new − old" in repr(hs.compare(*files, item="id"))
    with pytest.raises(hs.InputError, match="item='key'"):
        hs.compare(*({"key": side.index.tolist(), "score": side.tolist()} for side in (a, b)))
    with pytest.raises(hs.InputError, match=r"2 items only in a .* 1 item only in b"):
        hs.compare(a[1:], b[2:])
    dropped = hs.compare(a[1:], b[2:], missing="drop")
    assert dropped.confidence().estimate == pytest.approx((U - V)[1:-2].mean())
    assert "2 items only in a" in dropped.notes[0]


def test_an_empty_score_drops_its_pair():
    result = hs.compare([np.nan, *U[1:]], [*V[:-1], np.nan], missing="drop")
    assert ends(result.confidence()) == pytest.approx(
        ends(hs.compare(U[1:-1], V[1:-1]).confidence())
    )


def test_repeated_rows_add_nothing():
    rng = np.random.default_rng(0)
    (a, cluster), (b, _) = (clustered_outcomes(rng, [5] * 20, 0.6, 0.4) for _ in "ab")
    once = hs.compare(a, b, cluster=cluster)
    twice = hs.compare(np.tile(a, 2), np.tile(b, 2), cluster=np.tile(cluster, 2))
    assert twice.credible().width == pytest.approx(once.credible().width, rel=0.02)
    attempts = hs.compare(np.tile(a, 3), np.tile(b, 3), item=np.tile(np.arange(100), 3))
    pd.testing.assert_frame_equal(attempts.table(), hs.compare(a, b).table())


@pytest.mark.parametrize(
    ("sides", "options", "cause"),
    [
        ((U, V[:3]), {}, "a has 15 scores and b has 3"),
        ((U, [np.inf] * 15), {}, "infinite"),
        (([1.5], [2.5]), {}, "at least 2"),
        ((U, V), {"rope": -1}, "at least 0"),
        ((U, V), {"better": "up"}, "lower"),
        ((U, V), {"prior": "uniform"}, "mean, sd"),
        ((U,), {}, "both a and b"),
        ((pd.Series(U, name="val_loss"), pd.Series(V, name="val_loss")), {}, "better='lower'"),
        ((hs.accuracy(1, 2), NEW), {}, "two Results"),
        ((hs.accuracy(1, 2), hs.accuracy(1, 2)), {"paired": True}, "no items to pair"),
    ],
)
def test_bad_input_names_its_cause(sides, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.compare(*sides, **options)


@pytest.mark.parametrize("design", DESIGNS)
def test_round_trips_and_checks(design, tmp_path):
    sides, options = DESIGNS[design]
    result = hs.compare(*sides, **options, rope=0.01)
    loaded = assert_round_trips(result, tmp_path)
    assert (loaded.verdict, loaded.probabilities()) == (result.verdict, result.probabilities())
    assert repr(loaded.sensitivity()) == repr(result.sensitivity())
    groups = set(result.check(log_likelihood=True).idata.children)
    assert groups >= {"prior_predictive", "posterior_predictive", "log_likelihood"}


def test_check_sees_an_outlier_among_the_differences():
    assert hs.compare(U, V).check().ok
    assert not hs.compare([*U[:-1], 40], V).check().ok
