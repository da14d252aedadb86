"""What holds for every analysis."""

import pickle
import re
import warnings

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytensor
import pytest
from awkward import CALLS, WITH_GRAPHS, answer, heavy, line, long_table, runs, skewed
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_close, assert_round_trips, ends, printed, slow_but

import howsure as hs
from howsure.results.display import estimate_text

SEEDS = st.integers(0, 10**6)
few = settings(max_examples=5, deadline=None)
# Between two sets of draws, an HPD interval's ends differ by up to about this share of its width.
NOISE = 0.08


def board(scores, **options):
    return hs.leaderboard(long_table(np.asarray(scores), "model", "item"), **options)


def tails(result, label=None):
    return result.credible(label=label, method="eti")


# NUTS takes minutes on a calibration's models side by side, so their own tests sample each alone.
SAMPLED = [name for name in WITH_GRAPHS if "calibration" not in name]


@pytest.mark.parametrize("name", slow_but(SAMPLED, "accuracy", "mean", "rate", "regression"))
def test_sampling_the_pymc_model_gives_the_printed_intervals(name):
    result = answer(name)
    with warnings.catch_warnings(action="ignore"):
        options = {"nuts_sampler": "nutpie", "target_accept": 0.95, "quiet": True}
        trace = pm.sample(
            2500, tune=600, chains=4, model=result.pymc_model, random_seed=0, **options
        )
    for quantity in result.quantities:
        if quantity.is_rank:
            continue
        draws = trace["posterior"][quantity.name]
        assert draws.dims[2:] == result.idata[quantity.group][quantity.name].dims[2:]
        if quantity.labels:
            labels = result.idata[quantity.group][quantity.dim]
            assert list(draws[quantity.dim]) == list(labels)
        sampled = az.hdi(draws, prob=0.95).to_numpy().reshape(-1, 2)
        for shown, expected in zip(quantity.credible(0.95, "hpd"), sampled, strict=True):
            assert ends(shown) == pytest.approx(expected, abs=0.15 * shown.width), quantity.name


@pytest.mark.parametrize("name", CALLS)
def test_the_posterior_does_not_depend_on_the_level(name):
    low, high = answer(name, level=0.6), answer(name, level=0.99)
    for quantity in low.quantities:
        np.testing.assert_array_equal(quantity.draws, high.quantity(quantity.name).draws)


@few
@given(SEEDS)
def test_a_hopeless_third_model_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.lognormal(0, 1.3, 30), rng.normal(3.8, 1, 30), rng.normal(-50, 5, 30)
    two, three = board([a, b]), board([a, b, c])
    assert three.probabilities()[0] == pytest.approx(two.probabilities()[0], abs=0.03)
    assert_close(tails(three.compare(0, 1)), ends(tails(two.compare(0, 1))), NOISE)
    systems = {"a": a, "b": b, "c": c}
    two, three = (hs.metric("median", dict(list(systems.items())[:k])) for k in (2, 3))
    assert_close(tails(three, "b"), ends(tails(two, "b")), 2 * NOISE)


def in_each_unit(unit, outcomes):
    options, (a, b) = {"bounds": (0, unit)}, unit * outcomes
    yield hs.mean(a, **options)
    yield hs.mean(a, cluster=np.arange(len(a)) // 4, **options)
    yield hs.compare(a, b, **options)
    yield hs.compare(a, b, paired=False, **options)
    yield hs.compare(a, b, cluster=np.arange(len(a)) // 4, **options)
    yield board([a, b], **options)
    yield hs.metric("mean", a, **options)
    yield hs.suite({"a": a.reshape(8, -1), "b": b.reshape(8, -1)}, resamples=1000, **options)


@few
@given(SEEDS, st.floats(0.5, 1))
def test_outcomes_may_be_0_and_1_or_0_and_100(seed, accuracy):
    outcomes = (np.random.default_rng(seed).random((2, 24)) < accuracy) * 1.0
    for shares, percent in zip(in_each_unit(1, outcomes), in_each_unit(100, outcomes), strict=True):
        label = next(iter(shares.quantity().labels), None)
        assert_close(tails(percent, label), 100 * np.array(ends(tails(shares, label))), NOISE)


def moving(values, place, step):
    values = np.array(values, float)
    values.flat[place] += step
    return values


_rng = np.random.default_rng(0)
VALUES, LINE, RUNS, GRID = skewed(_rng, 20), line(_rng), runs(_rng), heavy(_rng, 3, 20)
# Each gives the analysis of data that a step from 0 to 1 takes from plain to awkward.
PATHS = {
    "mean": lambda t: hs.mean(moving(VALUES, 0, 15 * t)),
    "mean, through zero": lambda t: hs.mean(np.r_[VALUES / VALUES.max(), (t - 0.5) * 1e-5]),
    "compare": lambda t: hs.compare(moving(VALUES, 0, 15 * t), GRID[0]),
    "rate": lambda t: hs.rate([10**8, 10**8 + round(30_000 * t)], [1, 1]),
    "leaderboard": lambda t: board(moving(GRID, 0, 20 * t)),
    "regression": lambda t: hs.regression(
        LINE.assign(y=LINE["x"] + (1 + 2 * t * LINE["x"]) * np.cos(np.arange(40))), y="y", x="x"
    ),
    "seeds": lambda t: hs.seeds(RUNS.assign(score=moving(RUNS["score"], 0, 6 * t))),
    "variance": lambda t: hs.variance(
        RUNS.assign(score=moving(RUNS["score"], 0, 6 * t)), sources=["config", "seed"]
    ),
    "metric": lambda t: hs.metric("std", moving(VALUES, 0, 5 * t), resamples=4000),
}


@pytest.mark.parametrize("name", PATHS)
def test_intervals_are_continuous_in_the_data(name):
    def log_widths(step):
        result = PATHS[name](step)
        labels = sorted(result.quantity().labels) or [None]
        both = [(tails(result, one), result.confidence(label=one)) for one in labels]
        return np.log([interval.width for pair in both for interval in pair])

    # Close in on the steepest step. A slope flattens out there, and a jump does not.
    steps = np.linspace(0, 1, 16)
    for _ in range(3):
        changes = np.abs(np.diff([log_widths(step) for step in steps], axis=0)).max(axis=1)
        steps = np.linspace(*steps[changes.argmax() :][:2], 4)
    assert changes.max() < np.log(1.15)


@few
@given(SEEDS, st.sampled_from([skewed, heavy]), st.integers(8, 300))
def test_a_difference_has_one_answer(seed, noise, n):
    rng = np.random.default_rng(seed)
    b = 10 * rng.normal(size=n)
    a = b + noise(rng, n)
    expected = hs.mean(a - b, bounds=(None, None))
    for result in hs.compare(a, b), board([a, b]).compare(0, 1):
        assert_close(tails(result), ends(tails(expected)), NOISE)
        assert result.confidence().estimate == pytest.approx(expected.confidence().estimate)


@few
@given(SEEDS, st.integers(20, 400))
def test_a_difference_of_accuracies_has_one_answer(seed, n):
    a, b = np.random.default_rng(seed).random((2, n)) < 0.85
    ranked = board([a, b])
    assert_close(tails(ranked.compare(0, 1)), ends(tails(hs.compare(a, b))), NOISE)
    assert_close(tails(ranked, 0), ends(tails(hs.accuracy(a))), NOISE)
    assert ranked.compare(0, 1).confidence() == hs.compare(a, b).confidence()


def test_a_mean_has_one_answer():
    values = np.random.default_rng(3).lognormal(1, 1.3, 30)
    expected = tails(hs.mean(values))
    for found in (
        tails(hs.compare(values, np.zeros(30))),
        tails(board([values, np.zeros(30)]), 0),
        tails(hs.metric("mean", values)),
        hs.suite({"a": values[:, None]}).credible("mean", method="eti"),
        tails(hs.seeds(values)),
    ):
        assert_close(found, ends(expected), NOISE)
        assert found.estimate == pytest.approx(expected.estimate, abs=0.03 * expected.width)


@pytest.mark.parametrize("name", [*CALLS, "a strong prior"])
def test_the_estimate_is_the_same_everywhere(name):
    result = answer(name) if name in CALLS else hs.accuracy(9, 10, prior=(500, 500))
    main, table = result.compared, result.table()
    rows = table[table["quantity"] == main.name]
    estimates = rows.groupby(rows["label"].map(str), sort=False)["estimate"]
    assert (estimates.nunique() == 1).all()

    text = estimate_text(result, main)
    assert float(text.rstrip("%").replace(",", "")) == pytest.approx(
        estimates.first().iloc[0] * (100 if main.percent else 1),
        abs=0.2 * 100**main.percent * rows["upper"].sub(rows["lower"]).max(),
    )
    assert re.search(rf"(?<![\d.]){re.escape(text)}(?!\d)", printed(result))
    assert text.replace("%", r"\%").replace("-", "$-$") in result.to_latex(main.name)
    figure = result.plot(main.name)
    marked = [
        x
        for ax in figure.axes
        for one in ax.lines
        if one.get_marker() in "os"
        for x in one.get_xdata()
    ]
    assert set(marked) == set(estimates.first())
    plt.close(figure)


WITH_LIKELIHOODS = [name for name in WITH_GRAPHS if name != "classifier"]
ARVIZ = ("loo", "plot_ppc_dist", "plot_ppc_pit", "plot_ppc_interval", "plot_loo_pit")
ARVIZ += ("plot_forest", "plot_prior_posterior", "psense_summary")


@pytest.mark.parametrize(
    "name", slow_but(WITH_LIKELIHOODS, "accuracy", "mean", "rate", "arena", "seeds")
)
def test_arviz_works_with_no_further_arguments(name):
    result = answer(name)
    result.check(log_likelihood=True)
    # A tenth of the draws keeps the plots quick.
    idata = result.idata.isel(draw=slice(200), missing_dims="ignore")
    with warnings.catch_warnings(action="ignore"):
        # The Bayesian bootstrap's working likelihood has no prior to scale.
        for function in ARVIZ[: -1 if result.model.kind == "bootstrap" else None]:
            getattr(az, function)(idata)
            plt.close("all")
        assert len(az.compare({"one": idata, "other": idata})) == 2


@pytest.mark.parametrize("name", CALLS)
def test_results_are_saved_whole(name, tmp_path):
    assert_round_trips(answer(name), tmp_path)


@pytest.mark.parametrize("name", CALLS)
def test_results_pickle_and_leave_the_users_pymc_alone(name):
    expected = answer(name).table()
    with pytensor.config.change_flags(floatX="float32"), pm.Model() as own:
        result = answer(name)
        graph = result.pymc_model
    assert not own.named_vars
    assert graph is None or {one.dtype for one in graph.continuous_value_vars} == {"float64"}
    assert pickle.loads(pickle.dumps(result)).table().equals(expected)
