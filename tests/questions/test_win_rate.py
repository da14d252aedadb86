import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import (
    assert_calibrated,
    assert_round_trips,
    assert_same_posterior,
    ends,
)

import howsure as hs
from howsure.cli import main


def test_without_ties_it_is_an_accuracy():
    result, accuracy = hs.win_rate(7, 3), hs.accuracy(7, 10)
    assert result.credible() == accuracy.credible()
    assert ends(result.confidence()) == ends(accuracy.confidence())
    assert result.confidence().p_value == pytest.approx(stats.binomtest(7, 10).pvalue)


def test_a_tie_is_half_a_win():
    result = hs.win_rate(12, 5, 9)
    shares = np.random.default_rng(0).dirichlet([13, 6, 9.1], 400_000)
    expected = np.quantile(shares @ [1, 0, 0.5], [0.025, 0.975])
    assert ends(result.credible(method="eti")) == pytest.approx(expected, abs=0.002)
    assert result.confidence().estimate == pytest.approx(16.5 / 26)
    assert result.credible("decisive_win_rate") == hs.accuracy(12, 17).credible()


@given(*[st.integers(0, 10**6) | st.integers(0, 3)] * 3)
def test_swapping_sides_mirrors_the_intervals(wins, losses, ties):
    one, other = hs.win_rate(wins + 1, losses, ties), hs.win_rate(losses, wins + 1, ties)
    for find in (lambda result: result.credible(method="eti"), hs.Result.confidence):
        assert 0 <= find(one).lower < find(one).upper <= 1
        assert find(one).lower == pytest.approx(1 - find(other).upper, abs=find(one).width / 100)


def test_only_ties():
    result = hs.win_rate(0, 0, 20)
    assert 0.5 in result.credible() and result.confidence().width > 0.05
    with pytest.raises(hs.InputError, match="every vote is a tie"):
        result.confidence("decisive_win_rate")


@pytest.mark.parametrize("counts", [(0, 0), (-1, 3), (2.5, 3), (3, 2, "x"), (3, None)])
def test_bad_counts(counts):
    with pytest.raises(hs.InputError):
        hs.win_rate(*counts)


@pytest.mark.slow
@pytest.mark.parametrize("counts", [(12, 5, 0), (14, 0, 1)])
def test_the_pymc_model_agrees(counts):
    assert_same_posterior(hs.win_rate(*counts, engine="nuts"), hs.win_rate(*counts))


def test_the_graph_has_a_proper_prior_and_an_observed_variable():
    graph = hs.win_rate(12, 5, 9).pymc_model
    assert [one.name for one in graph.observed_RVs] == ["votes"] and not graph.potentials
    assert graph.coords["outcome"] == ("win", "loss", "tie")


def test_calibrated():
    rng, ranks = np.random.default_rng(0), []
    for decisive, ties in zip(rng.random(100), rng.random(100), strict=True):
        shares = [(1 - ties) * decisive, (1 - ties) * (1 - decisive), ties]
        result = hs.win_rate(*rng.multinomial(40, shares))
        ranks.append(result.probability(below=shares[0] + ties / 2))
    assert_calibrated(ranks)


def test_checks_and_saving(tmp_path):
    result = hs.win_rate(60, 30, 10)
    assert result.check().ok and result.sensitivity().ok
    assert not hs.win_rate(60, 5, 10, prior=(50, 50)).check().ok
    first = result.log_likelihood()["log_likelihood"]["votes"].to_numpy()[0, 0].sum()
    expected = stats.multinomial.logpmf([60, 30, 10], 100, result.latent["shares"][0])
    assert first == pytest.approx(expected)
    assert_round_trips(result, tmp_path)


@pytest.mark.parametrize("words", ["60 30 10", "60 30 --ties 10"])
def test_command(words, capsys):
    assert main(["win-rate", *words.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == hs.win_rate(60, 30, 10).rows()
    assert main(["win-rate", "60", "30", "10", "--ties", "3"]) == 2
