import warnings

import arviz as az
import numpy as np
import pytest
from simulated import COLUMNS, seed_study
from studies.checks import ALARMS, FAILURES
from support import assert_rate_at_least, printed

import howsure as hs

RUNS = seed_study(np.random.default_rng(0), 3, 12, seed=1)[0]


@pytest.mark.parametrize("name", ["seeds, 5 × 5", "seeds, 1 × 20"])
def test_false_alarms_are_rare(name):
    rng = np.random.default_rng(0)
    assert_rate_at_least([not ALARMS[name](rng) for _ in range(40)], 0.9)


@pytest.mark.parametrize("name", ["a collapsed run, 5 × 5", "modes 6 sd apart, 1 × 20"])
def test_failures_are_caught(name):
    rng = np.random.default_rng(0)
    assert_rate_at_least([FAILURES[name](rng) for _ in range(25)], 0.9)


def test_check_fills_idata_and_takes_a_users_statistic():
    result = hs.seeds(RUNS, **COLUMNS)
    check = result.check({"range": np.ptp, "seen": lambda scores: scores[0] in set(RUNS["score"])})
    table = check.table().set_index("statistic")
    assert table.loc["range", "observed"] == np.ptp(RUNS["score"])
    assert table["ok"].to_dict() == {
        "diverged run": True,
        "bimodal seeds": True,
        "range": True,
        "seen": False,
    }
    assert "does not reproduce seen" in printed(check)
    for group in "prior_predictive", "posterior_predictive":
        assert result.idata[group]["score"].dims == ("chain", "draw", "row")
    for kind in "posterior", "prior", "statistics":
        check.plot(kind).canvas.draw()
    with pytest.raises(hs.InputError, match="one finite number"):
        result.check(np.sort)


def test_a_pass_on_little_data_says_so():
    assert "does not mean much" in printed(hs.seeds([0.91, 0.93, 0.92]).check())
    assert "does not mean much" not in printed(hs.seeds(RUNS, **COLUMNS).check())


def test_loo_matches_the_exact_leave_one_out_density():
    from scipy import stats

    scores = np.random.default_rng(0).normal(size=25)
    others = np.array([np.delete(scores, i) for i in range(25)])
    scale = others.std(axis=1, ddof=1) * np.sqrt(1 + 1 / 24)
    exact = stats.t.logpdf(scores, 23, others.mean(axis=1), scale).sum()
    assert az.loo(hs.seeds(scores).log_likelihood()).elpd == pytest.approx(exact, abs=0.2)


def test_arviz_compare_prefers_the_model_with_the_real_source():
    runs = seed_study(np.random.default_rng(0), 1, 10, 10, fold=2)[0]
    models = {
        source: hs.variance(runs, score="score", sources=source, ignore=other).log_likelihood()
        for source, other in (("seed", "fold"), ("fold", "seed"))
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        assert az.compare(models).index[0] == "fold"


def test_sensitivity_reports_a_verdict_that_the_prior_decides():
    a, b = np.repeat([1, 0, 1], [4, 0, 20]), np.repeat([0, 1, 1], [4, 0, 20])
    found = hs.compare(a, b).sensitivity()
    assert not found.ok
    assert "verdict becomes" in printed(found)
    assert set(found.table()["prior"]) == set(found.results)
    assert hs.compare(np.tile(a, 10), np.tile(b, 10)).sensitivity().ok


def test_sensitivity_of_a_study_and_of_a_difference_within_it():
    result = hs.seeds(RUNS.assign(score=RUNS["score"] + 5 * RUNS["config"]), **COLUMNS)
    for found in result.sensitivity(), result.compare(2, 0).sensitivity():
        assert found.ok
        assert "posterior" in {text.get_text() for text in found.plot().axes[0].get_legend().texts}
    assert result.compare(2, 0).check().ok


def test_right_and_wrong_rows_are_plotted_as_their_count():
    (ax,) = hs.accuracy(np.arange(100) < 83).check().plot().axes
    assert ax.get_xlabel() == "rows with correct = 1"
    assert ax.lines[0].get_xdata()[0] == 83
