import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from studies import sequential as study
from studies.harness import measure
from support import assert_rate_at_least, assert_round_trips, ends

import howsure as hs
from howsure.cli import main
from howsure.frequentist.sequential import BettingEvidence, CountEvidence, StudentEvidence


@pytest.mark.parametrize("truth", [0.02, 0.5, 0.9])
def test_the_exact_chance_of_ever_missing_is_under_the_level(truth):
    """Follow the probability of every count that has not yet been ruled out, item by item."""
    alive = np.ones(1)
    for n in range(1, 151):
        alive = np.convolve(alive, [1 - truth, truth])
        alive *= [CountEvidence(k / n, n).against(truth) < np.log(20) for k in range(n + 1)]
    assert 0.95 <= alive.sum() < 1


def test_the_evidence_against_a_true_value_has_an_expectation_of_one():
    counts = [(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)]
    bets = [BettingEvidence.of(np.repeat([1, -1, 0], c), np.ones(12), (-1, 1)) for c in counts]
    chances = stats.multinomial.pmf(counts, 12, [0.3, 0.1, 0.6])
    assert chances @ np.exp([bet.against(0.2) for bet in bets]) == pytest.approx(1)

    def weighted(t):
        return stats.t.pdf(t, 9) * np.exp(StudentEvidence(t, 1, 9).against(0))

    assert integrate.quad(weighted, -np.inf, np.inf)[0] == pytest.approx(1, abs=1e-6)


@given(st.integers(1, 10**6), st.floats(0, 1))
def test_an_accuracys_sequence_holds_the_estimate_and_ends_where_the_evidence_does(n, share):
    correct = round(share * n)
    found = hs.accuracy(correct, n, sequential=True).confidence()
    assert found.method == "sequential" and 0 <= found.lower <= correct / n <= found.upper <= 1
    for end in set(ends(found)) - {0, 1}:
        assert CountEvidence(correct / n, n).against(end) == pytest.approx(np.log(20), abs=1e-3)


def test_it_costs_less_than_twice_the_width_and_keeps_the_other_intervals():
    a, b = study.outcomes(np.random.default_rng(0), 2000)
    for analyse, scores in ((hs.accuracy, [a]), (hs.compare, [a, b]), (hs.compare, [a * 2.5, b])):
        fixed, watched = analyse(*scores), analyse(*scores, sequential=True)
        assert 1.4 < watched.confidence().width / fixed.confidence().width < 2
        assert watched.confidence(method=fixed.confidence().method) == fixed.confidence()
        assert watched.credible() == fixed.credible()
        assert ends(analyse(*(s[::-1] for s in scores), sequential=True).confidence()) == (
            pytest.approx(ends(watched.confidence()))
        )


def test_the_verdict_waits_for_the_sequence(tmp_path):
    new, old = np.arange(100) < 56, np.arange(100) < 50
    early = hs.compare(new, old, sequential=True)
    assert (hs.compare(new, old).verdict, early.verdict) == ("better", "unclear")
    assert assert_round_trips(early, tmp_path).verdict == "unclear"
    late = hs.compare(np.tile(new, 3), np.tile(old, 3), sequential=True)
    assert late.verdict == "better" and late.confidence().p_value < 0.05
    assert hs.compare(np.tile(old, 9), np.tile(old, 9), rope=0.02, sequential=True).verdict == (
        "equivalent"
    )


def test_independent_samples_rule_out_zero_exactly_when_their_p_value_does():
    a, b = hs.accuracy(160, 200), hs.accuracy(300, 500)
    found = hs.compare(a, b, sequential=True).confidence()
    items = np.arange(200) < 160, np.arange(500) < 300
    assert hs.compare(*items, paired=False, sequential=True).confidence() == found
    edge = hs.compare(a, b, sequential=True, level=1 - found.p_value).confidence()
    assert edge.lower == pytest.approx(0, abs=1e-5)


def test_repeated_items_add_no_evidence():
    rng = np.random.default_rng(0)
    a, b = study.outcomes(rng, 100)
    once = hs.compare(a, b, sequential=True).confidence()
    tiled = np.tile(a, 5), np.tile(b, 5)
    for role in ("item", "cluster"):
        often = hs.compare(*tiled, sequential=True, **{role: np.tile(range(100), 5)})
        assert ends(often.confidence()) == pytest.approx(ends(once))
    clustered = hs.accuracy(tiled[0], cluster=np.tile(range(100), 5), sequential=True)
    assert clustered.confidence().width > 0.9 * hs.accuracy(a, sequential=True).confidence().width


def test_it_holds_at_every_look_where_a_fixed_size_does_not():
    watched, fixed = measure(study, "paired ratings that mostly tie", 12).stacks.values()
    assert_rate_at_least(watched.covered, 0.95)
    assert fixed.covered.mean() < 0.7


def test_skewed_scores_reach_further_on_their_long_side():
    rng = np.random.default_rng(0)
    found = hs.compare(rng.lognormal(size=100), rng.normal(0, 0.1, 100), sequential=True)
    interval = found.confidence()
    assert interval.upper - interval.estimate > 1.2 * (interval.estimate - interval.lower)


def test_too_few_unbounded_scores_are_refused():
    with pytest.raises(hs.InputError, match="too few for a sequential"):
        hs.compare([1.5, -2.0, 3.1], [0.2, 0.4, 7.0], sequential=True)


def test_the_command(capsys):
    assert main(["accuracy", "873", "1000", "--sequential"]) == 0
    assert "sequential" in capsys.readouterr().out
