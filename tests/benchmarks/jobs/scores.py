"""One score, two scores, plans and `coverage`."""

import json
from dataclasses import replace
from operator import itemgetter

import numpy as np

from benchmarks.job import POSTERIOR, START_UP, Job, Peer, as_csv, faster, labels, package, sizes

# Enough for the ends of an interval to within a hundredth of its width.
DRAWS = 20_000
CLOSED_FORM = "Checking the input and printing the Result take longer than the arithmetic."


def intervals_of(posterior):
    """A frozen distribution's median, HPD and equal-tailed intervals, as a SciPy user gets them."""
    from scipy import optimize

    def width(tail):
        return np.diff(posterior.ppf([tail, tail + 0.95]))[0]

    tail = optimize.minimize_scalar(width, bounds=(0, 0.05)).x
    return {"credible": posterior.ppf([0.5, tail, tail + 0.95]), "eti": posterior.interval(0.95)}


def counts(rng, n):
    return int(rng.binomial(n, 0.81)), n


def accuracy_by_scipy(data):
    from scipy import stats

    correct, n = data
    wilson = stats.binomtest(correct, n).proportion_ci(method="wilson")
    posterior = stats.beta(correct + 1, n - correct + 1)
    _, *hpd = intervals_of(posterior)["credible"]
    return {"credible": [correct / n, *hpd], "confidence": [correct / n, *wilson]}


def accuracy_by_errorbars(data):
    from errorbars.stats import wilson_ci

    found = wilson_ci(*data)
    return {"confidence": [found.mean, found.ci_low, found.ci_high]}


def clustered(rng, clusters, size):
    cluster = rng.integers(clusters, size=clusters * size)
    return (rng.random(len(cluster)) < rng.beta(7, 3, clusters)[cluster]).astype(int), cluster


def clustered_by_errorbars(data):
    from errorbars.stats import cluster_robust_se, t_for_confidence

    half = cluster_robust_se(*data) * t_for_confidence(0.95, len(np.unique(data[1])) - 1)
    return {"confidence": data[0].mean() + np.array([0, -half, half])}


def outcomes(rng, n):
    """Two systems that mostly find the same items hard."""
    return (rng.normal(size=n) + rng.normal([[0.8], [0.7]], 0.5, (2, n)) > 0).astype(float)


def graded(rng, n):
    return rng.gamma(4, 10, n) + rng.normal([[1], [0]], 5, (2, n))


def compare_by_scipy(data):
    from scipy import stats

    a, b = data
    cells = np.bincount((2 * a + b).astype(int), minlength=4)
    stats.binomtest(cells[2], cells[1] + cells[2])
    draws = stats.dirichlet.rvs(np.add(cells, [0.5, 1, 1, 0.5]), DRAWS) @ [0, -1, 1, 0]
    return {
        "credible": np.quantile(draws, [0.5, 0.025, 0.975]),
        "confidence": [np.mean(a - b), *stats.ttest_rel(a, b).confidence_interval()],
    }


def compare_by_errorbars(data):
    from errorbars.compare import paired_compare

    found = paired_compare(*data)
    return {"confidence": [found.mean_diff, found.ci_low, found.ci_high]}


def errorbars_interval(estimate):
    """Reads the JSON that its command prints."""
    return lambda text: {"confidence": itemgetter(estimate, "ci_low", "ci_high")(json.loads(text))}


def mean_by_scipy(values):
    from scipy import stats

    posterior, test = stats.bayes_mvs(values, 0.95)[0], stats.ttest_1samp(values, 0)
    return {
        "credible": [posterior.statistic, *posterior.minmax],
        "confidence": [np.mean(values), *test.confidence_interval()],
    }


def latencies(rng, n):
    return rng.normal(120, 15, n)


def per_item(make):
    """A table that both howsure and errorbars read."""

    def table(rng, n):
        items = labels("item", np.arange(n))
        return {"question_id": items, "model": "new", "score": make(rng, n)}

    return as_csv(table)


def rate_by_scipy(data):
    from scipy import stats

    events, exposure = data
    exact = stats.gamma.ppf([0.025, 0.975], [events, events + 1]) / exposure
    posterior = stats.gamma(events + 0.5, scale=1 / exposure)
    return intervals_of(posterior) | {"confidence": [events / exposure, *exact]}


def win_rate_by_scipy(data):
    from scipy import stats

    scores = [1, 0, 0.5]
    draws = stats.dirichlet.rvs(np.add(data, 0.5), DRAWS) @ scores
    votes = np.repeat(scores, data)
    return {
        "credible": np.quantile(draws, [0.5, 0.025, 0.975]),
        "confidence": [votes.mean(), *stats.ttest_1samp(votes, 0.5).confidence_interval()],
    }


def plan_by_statsmodels(difference):
    from statsmodels.stats.power import tt_solve_power

    return {"n": np.ceil(tt_solve_power(difference / 0.3, alpha=0.05, power=0.8))}


def detectable(_, n):
    """The difference that about n items detect."""
    return 0.84 / n**0.5


def five_runs(rng):
    return rng.normal(0.8, 0.02, 5), 0.8


def t_by_scipy(values):
    from scipy import stats

    return tuple(stats.ttest_1samp(values, 0).confidence_interval())


def coverage_by_howsure(repeats):
    found = package().coverage(five_runs, t_by_scipy, repeats=repeats)
    repr(found)
    return lambda: {"coverage": found.table()["coverage"][0]}


def coverage_by_loop(repeats):
    from scipy import stats

    rng = np.random.default_rng(0)
    ends = np.array([t_by_scipy(five_runs(rng)[0]) for _ in range(repeats)])
    test = stats.binomtest(int(np.sum((ends[:, 0] <= 0.8) & (ends[:, 1] >= 0.8))), repeats)
    return {"coverage": test.statistic, "interval": test.proportion_ci(method="wilson")}


def as_given(_, *size):
    return size


def import_scipy(_):
    import scipy.stats  # noqa: F401


ITEMS = sizes(40, 2500, 25_000)
ERRORBARS_SUMMARY = Peer(
    "errorbars",
    "errorbars",
    "errorbars summarize data.csv --json",
    errorbars_interval("mean"),
    POSTERIOR,
    0.1,
)
ACCURACY = Job(
    "accuracy",
    "items",
    ITEMS,
    counts,
    lambda data: package().accuracy(*data),
    [
        Peer("SciPy", "scipy", accuracy_by_scipy),
        Peer("errorbars", "errorbars", accuracy_by_errorbars, lacks=POSTERIOR),
    ],
    pick=("accuracy", None),
    limit=CLOSED_FORM,
)
PAIRED = Peer("errorbars", "errorbars", compare_by_errorbars, lacks=POSTERIOR, tolerance=0.25)
COMPARE = Job(
    "compare",
    "items",
    ITEMS,
    outcomes,
    lambda data: package().compare(*data),
    [Peer("SciPy", "scipy", compare_by_scipy, tolerance=0.25), PAIRED],
    pick=("difference", None),
    limit=CLOSED_FORM,
)
MEAN = Job(
    "mean",
    "values",
    sizes(12, 2500, 25_000),
    latencies,
    lambda values: package().mean(values),
    [Peer("SciPy", "scipy", mean_by_scipy, tolerance=0.15)],
    pick=("mean", None),
    limit=CLOSED_FORM,
)
RATE = Job(
    "rate",
    "events × hours",
    [(4, 900), (70, 15_000), (700, 150_000)],
    as_given,
    lambda data: package().rate(*data),
    [Peer("SciPy", "scipy", rate_by_scipy, tolerance=0.12)],
    pick=("rate", None),
    limit=CLOSED_FORM,
)
WIN_RATE = Job(
    "win_rate",
    "wins × losses × ties",
    [(19, 12, 5), (430, 290, 85), (4300, 2900, 850)],
    as_given,
    lambda data: package().win_rate(*data),
    [Peer("SciPy", "scipy", win_rate_by_scipy, tolerance=0.1)],
    pick=("win_rate", None),
    limit=CLOSED_FORM,
)
SIMULATION = "simulating the power"


def plan_by_howsure(difference):
    found = package().plan(difference=difference, sd=0.3)
    repr(found)
    return {"n": found.n}


def of_counts(job, words):
    return job.command(words, make=as_given, prepare=tuple)


JOBS = [
    ACCURACY,
    Job(
        "accuracy: clustered",
        "clusters × items",
        [(15, 4), (300, 6), (3000, 6)],
        clustered,
        lambda data: package().accuracy(data[0], cluster=data[1]),
        [Peer("errorbars", "errorbars", clustered_by_errorbars, lacks=POSTERIOR, tolerance=0.2)],
        pick=("accuracy", None),
    ),
    ACCURACY.command(
        "accuracy data.csv --score score",
        make=per_item(lambda rng, n: outcomes(rng, n)[0].astype(int)),
        peers=[replace(ERRORBARS_SUMMARY, run="errorbars summarize data.csv --ci wilson --json")],
    ),
    Job(
        "howsure accuracy: 873 1000",
        "",
        [(873, 1000)],
        as_given,
        "accuracy {} {}",
        [Peer("`import scipy.stats`", "scipy", import_scipy)],
        targets=[faster("`import scipy.stats`", 0.67, "first")],
        limit=START_UP,
    ),
    COMPARE,
    replace(COMPARE, name="compare: graded", make=graded, peers=[PAIRED]),
    MEAN,
    MEAN.command(
        "mean data.csv --score score", make=per_item(latencies), peers=[ERRORBARS_SUMMARY]
    ),
    RATE,
    of_counts(RATE, "rate {} {}"),
    WIN_RATE,
    of_counts(WIN_RATE, "win-rate {} {} {}"),
    Job(
        "plan",
        "items needed",
        ITEMS,
        detectable,
        plan_by_howsure,
        [Peer("statsmodels", "scipy", plan_by_statsmodels, lacks=SIMULATION)],
    ),
    Job(
        "howsure plan",
        "items",
        ITEMS,
        as_given,
        "plan --n {} --sd 0.3",
        [
            Peer(
                "errorbars",
                "errorbars",
                "errorbars power --n {} --variance 0.045 --json",
                lambda text: {"difference": json.loads(text)["mde"]},
                SIMULATION,
                0.05,
            )
        ],
    ),
    Job(
        "coverage",
        "data sets",
        sizes(100, 400, 4000),
        lambda _, repeats: repeats,
        coverage_by_howsure,
        [Peer("a plain loop", "scipy", coverage_by_loop, tolerance=0.1, once=True)],
        limit="Both sides spend their time in the user's own analysis.",
    ),
]
