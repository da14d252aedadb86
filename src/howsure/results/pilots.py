"""What a pilot's Result says about the noise of a larger experiment."""

from typing import Any

import numpy as np
from scipy import special

from howsure.analyses.accuracy.fits import ClusteredAccuracy, CountedAccuracy
from howsure.analyses.compare.fits import IndependentOutcomes, MeanDifference, PairedOutcomes
from howsure.core.errors import InputError
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.power import Design, Means, PairedProportions, Pilot, Proportions
from howsure.results.result import Result

# The noise that a pilot leaves plausible runs between these quantiles of its posterior.
PLAUSIBLE = np.array([0.1, 0.9])


def read_pilot(result: Any, systems: int, paired: bool | None) -> Pilot:
    """The design that continues a pilot. A pilot that is a comparison plans for a difference."""
    if not isinstance(result, Result):
        raise InputError(
            f"pilot must be a Result, but is a {type(result).__name__}. Analyse the pilot's scores "
            "first, or give figures by name, such as n= or accuracy=."
        )
    source = result.parent or result
    fit = source.fit
    if fit.analysis == "seeds":
        return _of_seeds(result, source, systems, paired)
    if isinstance(fit, CountedAccuracy | ClusteredAccuracy):
        return _of_accuracy(result, systems, paired)
    if fit.analysis in ("compare", "leaderboard"):
        pilot, was_paired = _of_comparison(result, source)
        if paired not in (None, was_paired):
            raise InputError(
                f"The pilot was {'' if was_paired else 'not '}paired, so it cannot plan for "
                f"paired={paired}. Leave that out."
            )
        return pilot
    if (estimate := fit.estimate()) is None or not np.isfinite(estimate.df):
        raise InputError(
            f"This result of {fit.analysis} does not show how single scores vary. Use a result of "
            "accuracy, mean, compare, leaderboard or seeds, or give sd=."
        )
    _refuse_pairing(paired and systems == 2)
    unit = "item" if result.confidence().method == "t" else "independent unit"
    design = Means(estimate.se * np.sqrt(estimate.df + 1), systems, paired=False)
    return Pilot(design, _variance_factors(estimate.df), unit)


def _of_accuracy(result: Result, systems: int, paired: bool | None) -> Pilot:
    draws = result.draws()
    centre, spreads = float(draws.mean()), draws * (1 - draws)
    if isinstance(fit := result.fit, ClusteredAccuracy):
        _refuse_pairing(paired)
        worth = centre * (1 - centre) / draws.var()
        design: Design = Proportions(centre, systems, max(fit.clusters.sizes.sum() / worth, 1))
        unit = "attempt" if "attempts" in fit.extent else "item"
        return Pilot(design, tuple(np.quantile(spreads, PLAUSIBLE) / spreads.mean()), unit)
    assert isinstance(fit, CountedAccuracy)
    centre = (fit.correct + fit.prior[0]) / (fit.n + sum(fit.prior))
    shared = systems == 2 and paired is not False
    design = PairedProportions(centre, None) if shared else Proportions(centre, systems)
    return Pilot(design, tuple(np.quantile(spreads, PLAUSIBLE) / (centre * (1 - centre))))


def _of_comparison(result: Result, source: Result) -> tuple[Pilot, bool]:
    """The pilot, and whether it was paired. Of a leaderboard, its first two models by default."""
    fit: Any = source.fit
    percent = source.quantity().percent
    if isinstance(fit, PairedOutcomes):
        return _of_disagreements(sum(fit.counts[:2]), sum(fit.counts)), True
    if isinstance(fit, IndependentOutcomes):
        right, n = fit.a.correct + fit.b.correct, fit.a.n + fit.b.n
        shares = special.betaincinv(right + 1, n - right + 1, np.linspace(0.005, 0.995, 100))
        centre = (right + 1) / (n + 2)
        factors = np.quantile(shares * (1 - shares), PLAUSIBLE) / (centre * (1 - centre))
        return Pilot(Proportions(centre, 2), tuple(factors)), False
    if isinstance(fit, MeanDifference):
        return _of_means(fit.model.estimates, fit.items, percent), len(fit.items) == 1
    if fit.analysis == "leaderboard" and fit.board.items:
        a, b = _pair(result, "score")
        if (only := fit.board.only) is not None:
            return _of_disagreements(only[a, b] + only[b, a], fit.board.items), True
        return _of_means((fit.board.overall.gap(a, b),), (fit.board.items,), percent), True
    raise InputError("This pilot holds no per-item scores. Give accuracy= or sd= in its place.")


def _of_disagreements(count: int, n: int) -> Pilot:
    """As in `compare`, one more disagreement each way keeps a small pilot from promising none."""
    rate = (count + 2) / (n + 3)
    factors = special.betaincinv(count + 2, n - count + 1, PLAUSIBLE) / rate
    return Pilot(PairedProportions(0.5, rate), tuple(factors))


def _of_means(estimates: tuple[Estimate, ...], items: tuple[int, ...], percent: bool) -> Pilot:
    sd = np.sqrt(np.mean([one.se**2 * n for one, n in zip(estimates, items, strict=True)]))
    df = sum(one.df for one in estimates)
    per_unit = max(sum(items) / (df + len(items)), 1)
    return Pilot(Means(float(sd), 2, len(items) == 1, per_unit, percent), _variance_factors(df))


def _of_seeds(result: Result, source: Result, systems: int, paired: bool | None) -> Pilot:
    """The sd between seeds, of the two configs compared or else of all together."""
    _refuse_pairing(paired)
    variances = source.quantity("seed_sd").draws ** 2
    if result.parent:
        variances, systems = variances[:, _pair(result, "mean")], 2
    typical = float(np.median(variances, axis=0).mean())
    pooled = variances.mean(axis=1)
    factors = np.quantile(pooled, PLAUSIBLE) / np.median(pooled)
    return Pilot(Means(np.sqrt(typical), systems, paired=False), tuple(factors), "seed")


def _pair(result: Result, quantity: str) -> list[int]:
    if not result.parent:
        return [0, 1]
    difference: Any = result.fit
    if difference.quantity != quantity:
        raise InputError(f"A pilot must compare {quantity!r}, not {difference.quantity!r}.")
    return [difference.a, difference.b]


def _refuse_pairing(paired: bool | None) -> None:
    if paired:
        raise InputError(
            "This pilot does not show how paired scores differ. Use a paired result of compare, or "
            "give the differences' sd=."
        )


def _variance_factors(df: float) -> tuple[float, ...]:
    return tuple(df / special.chdtri(df, PLAUSIBLE))
