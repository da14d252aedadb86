import numpy as np
import pytest
from support import assert_rate_at_least

from howsure.core.types import POSITIVE, UNBOUNDED, UNIT
from howsure.inference.engines import infer
from howsure.models.pooling import PartialPooling


def pooling(estimates, covariance, df=np.inf, bounds=UNBOUNDED, draws=8000):
    labels = tuple(range(len(estimates)))
    figures = np.array(estimates, float), np.array(covariance, float)
    return PartialPooling.of("pooled", "label", labels, *figures, df, bounds, draws)


def pooled(*figures, rng=0, **options):
    return pooling(*figures, **options).closed_form(np.random.default_rng(rng))["pooled"]


def winners(truths, repeats):
    """The best of five-run means: its plain error, its pooled error, and whether it is covered."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(repeats):
        runs = rng.normal(truths, 1, (5, len(truths)))
        means, variances = runs.mean(axis=0), runs.var(axis=0, ddof=1) / 5
        best = means.argmax()
        errors = pooled(means, variances, df=4, draws=1000, rng=rng)[:, best] - truths[best]
        low, middle, high = np.quantile(errors, [0.025, 0.5, 0.975])
        rows.append((means[best] - truths[best], middle, low < 0 < high))
    return np.array(rows).T


def test_a_true_leader_keeps_its_lead():
    _, errors, covered = winners(np.array([2.5] + [0] * 9), 120)
    assert_rate_at_least(covered > 0, 0.88)
    assert abs(errors.mean()) < 0.3


def test_the_luckiest_of_equals_is_pulled_in():
    plain, errors, covered = winners(np.zeros(10), 120)
    assert_rate_at_least(covered > 0, 0.93)
    assert errors.mean() < plain.mean() / 3


@pytest.mark.parametrize(("share", "lowest"), [(0.95, 0.94), (1, 0.995)])
def test_equal_shares_pool_to_that_share(share, lowest):
    median = np.median(pooled([share] * 30, [0.0475 / 20] * 30, bounds=UNIT))
    assert lowest < median <= share + 0.005


def test_an_error_that_all_share_is_not_pooled_away():
    own = np.full(20, 0.01)
    assert pooled(np.zeros(20), own).std() < 0.06
    assert pooled(np.zeros(20), np.diag(own) + 1).std() == pytest.approx(1, abs=0.03)


def test_a_wild_label_leaves_the_others_alone_and_in_range():
    draws = pooled([0.30, 0.32, 2e7], [1e-5, 1e-5, 4e14], df=4, bounds=POSITIVE)
    np.testing.assert_allclose(np.median(draws[:, :2], axis=0), [0.30, 0.32], atol=0.002)
    assert draws.min() >= 0 and np.quantile(draws[:, 2], 0.975) > 2e7


@pytest.mark.parametrize("bounds", [UNBOUNDED, UNIT, POSITIVE, (-np.inf, 1)])
def test_it_follows_the_units(bounds):
    estimates, variances = np.array([1, 0.9, 0.85, 0.4]), np.array([1, 4, 5, 9]) * 1e-3
    small = pooled(estimates, variances, bounds=bounds)
    large = pooled(100 * estimates, 1e4 * variances, bounds=(100 * bounds[0], 100 * bounds[1]))
    np.testing.assert_allclose(large, 100 * small, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        pooling([0.99, 0.8, 0.78, 0.75, 0.74], np.diag([1, 8, 9, 9, 30]) / 1e4 + 1e-4, 9, UNIT),
        pooling([3e6, 1e6], [1e11, 4e11]),
    ],
    ids=["a leader near the bound", "two labels"],
)
def test_the_closed_form_agrees_with_nuts(model):
    exact, sampled = (
        infer(model, engine, np.random.default_rng(0))["pooled"].flat for engine in ("auto", "nuts")
    )
    ends, others = (np.quantile(draws, [0.05, 0.5, 0.95], axis=0) for draws in (exact, sampled))
    assert (np.abs(ends - others) < 0.06 * np.ptp(ends, axis=0)).all()
