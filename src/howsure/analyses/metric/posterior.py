"""Corrections to Bayesian bootstrap draws. Each fades as the sample grows.

Weights on the observed items treat the sample's spread as known, which makes a small sample's
posterior too narrow, and can say nothing where the sample shows no spread at all.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from howsure.analyses.metric.design import Design
from howsure.analyses.metric.values import CORRELATION
from howsure.core.types import Floats
from howsure.models.closed_forms.posterior import reflected
from howsure.resampling.function import ROUNDING_VARIANCE, Function
from howsure.resampling.intervals import Jackknife
from howsure.resampling.quantile import Quantile
from howsure.resampling.statistic import Statistic

type Curve = Callable[[Floats], Floats]

# A percentile's shortest interval settles on chance clumps of values, which costs it 1.5 points of
# coverage. This much more width wins most of that back.
_CLUMPING = 1.03


def corrected(
    draws: Floats,
    statistic: Statistic,
    design: Design,
    estimates: Floats,
    replicates: Floats,
    jackknife: Jackknife,
    rng: np.random.Generator,
) -> Floats:
    """The posterior, from draws shaped (draw, system)."""
    lower, upper = statistic.bounds
    draws = np.clip(_defined(draws, rng), lower, upper)
    if statistic.biased:
        # The estimate has this bias, and reweighting adds up to as much again.
        bias = np.nanmean(replicates, axis=0) - estimates
        again = np.clip(draws.mean(axis=0) - estimates, np.minimum(bias, 0), np.maximum(bias, 0))
        draws = np.clip(draws - bias - again, lower, upper)
    # Weights never leave out a small class, as resamples do, and so can vary less than those.
    spreads = draws.var(axis=0) if statistic.biased else np.nanvar(replicates, axis=0)
    scales = _stretches(statistic, design, spreads, jackknife, len(draws), rng)
    if (scales != 1).any():
        onto, back = _link(statistic)
        linked = onto(draws)
        centres = np.median(linked, axis=0)
        linked = centres + (linked - centres) * scales[:, None]
        if statistic.bounds == CORRELATION and statistic.curved and not statistic.counted:
            linked += _to_flat_prior(linked, centres)
        draws = np.clip(back(linked), lower, upper)

    noise = np.zeros_like(draws)
    if statistic.systems > 1 and not statistic.own_prior:
        # Counted metrics have no stretch, so there this noise must stand in for it.
        weight = 1 if statistic.counted else 0.5
        noise += _disagreements(jackknife, weight, statistic.floor, len(draws), rng)
    if (flat := shows_no_spread(draws, statistic, jackknife)).any():
        noise += flat * rng.normal(0, statistic.floor, draws.shape)
    return reflected(draws + noise, statistic.bounds)


def shows_no_spread(draws: Floats, statistic: Statistic, jackknife: Jackknife) -> np.ndarray:
    """For each system, whether neither its items nor its pseudo-items move it."""
    return ~jackknife.pulls.any(axis=0) & (np.nanstd(draws, axis=0) < statistic.floor / 10)


def _defined(draws: Floats, rng: np.random.Generator) -> Floats:
    """Condition on the metric being defined, by redrawing from the draws in which it is."""
    good = np.isfinite(draws).all(axis=1)
    draws[~good] = draws[rng.choice(np.flatnonzero(good), np.count_nonzero(~good))]
    return draws


def _stretches(
    statistic: Statistic,
    design: Design,
    spreads: Floats,
    jackknife: Jackknife,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """A factor for each draw, which all systems share so that their differences have it too.

    For a mean, it turns the Bayesian bootstrap's nearly normal posterior into Student's.
    """
    variance = _CLUMPING**2 if isinstance(statistic, Quantile) else 1.0
    if isinstance(statistic, Function) and not statistic.weighted:
        variance /= 1 + ROUNDING_VARIANCE
    if statistic.counted and design.clusters is None and design.layers <= 2:
        return np.full(count, np.sqrt(variance))
    df, size = design.df, design.units / design.layers
    if design.layers == 1:
        size = df + 1
    shortfall = size / (size - 1)
    if statistic.smooth:
        varied = jackknife.pulls.any(axis=0) & (spreads > 0)
        if varied.any() and (jackknife.copies.sum() == design.units or statistic.biased):
            ratio = np.mean(jackknife.variances[varied] / spreads[varied])
            shortfall = float(np.clip(ratio, shortfall, 2 * shortfall))
    variance *= shortfall * (size + 1) / size
    return np.sqrt(variance * df / rng.chisquare(df, count))


def _link(statistic: Statistic) -> tuple[Curve, Curve]:
    """To a scale on which the spread does not depend on the value, and back."""
    lower, upper = statistic.bounds
    if not statistic.curved:
        return np.asarray, np.asarray
    if np.isfinite(reach := upper - lower):
        return (
            lambda x: special.logit(np.clip((x - lower) / reach, 1e-15, 1 - 1e-15)),
            lambda y: lower + reach * special.expit(y),
        )
    edge, side = (lower, 1) if np.isfinite(lower) else (upper, -1)
    return (
        lambda x: np.log(np.maximum(side * (x - edge), 1e-300)),
        lambda y: edge + side * np.exp(np.minimum(y, np.median(y, axis=0) + 20)),
    )


def _to_flat_prior(logits: Floats, centres: Floats) -> Floats:
    """The shift that turns a prior that is flat in the logits into one flat in the metric.

    Without it, the shortest interval of a correlation crowds the nearer bound.
    """
    sds = np.subtract(*np.quantile(logits, special.ndtr([1, -1]), axis=0)) / 2
    return (1 - 2 * special.expit(centres)) * sds * np.minimum(sds, 1)


def _disagreements(
    jackknife: Jackknife, weight: float, floor: float, count: int, rng: np.random.Generator
) -> Floats:
    """Noise from pseudo-items on which a system and the one most like it disagree, either way.

    Without it, two systems that differ on one item would be certain to differ. It is as large as
    the disagreements seen, and vanishes where those are spread over all the items.
    """
    pulls, copies = jackknife.pulls, jackknife.copies
    noise = np.empty((count, pulls.shape[1]))
    for system, own in enumerate(pulls.T):
        others = np.abs(np.delete(pulls, system, axis=1) - own[:, None])
        gaps = others[:, np.argmin(copies @ others)]
        sizes: Floats | float = floor
        if gaps.max() > 1e-9 * np.abs(own).max():
            sparseness = max(1 - 3 / (jackknife.moment(gaps, 4) * copies.sum()), 0)
            sizes = rng.choice(gaps, count, p=copies * gaps / (copies @ gaps)) * np.sqrt(sparseness)
        noise[:, system] = sizes * np.subtract(*rng.standard_gamma(weight, (2, count)))
    return noise
