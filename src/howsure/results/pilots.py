"""What a pilot's Result says about the noise of a larger experiment."""

from typing import Any

import numpy as np
from scipy import special

from howsure.core.errors import InputError
from howsure.core.types import UNIT
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.power import Design, Judged, Means, PairedProportions, Pilot, Proportions
from howsure.models.binomial import BetaBinomial
from howsure.models.difference import Difference
from howsure.models.means.outcomes import clusters_in
from howsure.models.paired import PairedOutcomes
from howsure.results.answer import Answer

# The noise that a pilot leaves plausible runs between these quantiles of its posterior.
PLAUSIBLE = np.array([0.1, 0.9])


def read_pilot(result: Any, systems: int, paired: bool | None) -> Pilot:
    """The design that continues a pilot. A pilot that is a comparison plans for a difference."""
    if not isinstance(result, Answer):
        raise InputError(
            f"pilot must be a Result, but is a {type(result).__name__}. Analyse the pilot's scores "
            "first, or give figures by name, such as n= or accuracy=."
        )
    source = result.fitted
    if source.analysis == "seeds":
        return _of_seeds(result, source, systems, paired)
    if source.analysis == "judged":
        return _of_judge(result, source, systems)
    is_counted = isinstance(source.model, BetaBinomial) or clusters_in(source.model) is not None
    if source.analysis in ("accuracy", "mean") and is_counted and source.quantity().bounds == UNIT:
        return _of_accuracy(result, systems, paired)
    if source.analysis in ("compare", "leaderboard"):
        pilot, was_paired = _of_comparison(result, source)
        if paired not in (None, was_paired):
            raise InputError(
                f"The pilot was {'' if was_paired else 'not '}paired, so it cannot plan for "
                f"paired={paired}. Leave that out."
            )
        return pilot
    if (estimate := source.about.get("estimate")) is None or not np.isfinite(estimate.df):
        raise InputError(
            f"This result of {source.analysis} does not show how single scores vary. Use a "
            "result of accuracy, mean, compare, leaderboard or seeds, or give sd=."
        )
    _refuse_pairing(paired and systems == 2)
    unit = "item" if result.confidence().method == "t" else "independent unit"
    design = Means(estimate.se * np.sqrt(estimate.df + 1), systems, paired=False)
    return Pilot(design, _variance_factors(estimate.df), unit)


def _of_accuracy(result: Answer, systems: int, paired: bool | None) -> Pilot:
    draws = result.draws()
    centre, spreads = float(draws.mean()), draws * (1 - draws)
    if (clusters := clusters_in(result.model)) is not None:
        _refuse_pairing(paired)
        effective_n = centre * (1 - centre) / draws.var()
        design: Design = Proportions(centre, systems, max(clusters.sizes.sum() / effective_n, 1))
        factors = tuple(np.quantile(spreads, PLAUSIBLE) / spreads.mean())
        return Pilot(design, factors, result.about.get("unit", "item"))
    model = result.model
    assert isinstance(model, BetaBinomial)
    centre = (model.correct[0] + model.prior[0]) / (model.n[0] + sum(model.prior))
    shared = systems == 2 and paired is not False
    design = PairedProportions(centre, None) if shared else Proportions(centre, systems)
    return Pilot(design, tuple(np.quantile(spreads, PLAUSIBLE) / (centre * (1 - centre))))


def _of_comparison(result: Answer, source: Answer) -> tuple[Pilot, bool]:
    """The pilot, and whether it was paired. Of a leaderboard, its first two models by default."""
    model, about, percent = source.model, source.about, source.quantity().percent
    if isinstance(model, PairedOutcomes) and model.reach == 1:
        return _of_disagreements(int(model.counts[:2].sum()), int(model.counts.sum())), True
    sides: Any = [model.a, model.b] if isinstance(model, Difference) else [None]
    if percent and all(isinstance(side, BetaBinomial) for side in sides):
        right, n = sum(side.correct[0] for side in sides), sum(side.n[0] for side in sides)
        shares = special.betaincinv(right + 1, n - right + 1, np.linspace(0.005, 0.995, 100))
        centre = (right + 1) / (n + 2)
        factors = np.quantile(shares * (1 - shares), PLAUSIBLE) / (centre * (1 - centre))
        return Pilot(Proportions(centre, 2), tuple(factors)), False
    if "estimates" in about:
        return _of_means(about["estimates"], about["items"], percent), len(about["items"]) == 1
    if source.analysis == "leaderboard" and (items := about["items"]):
        a, b = _pair(result, "score")
        pairs: Any = source.quantity().pairs
        if (only := getattr(pairs, "only", None)) is not None:
            return _of_disagreements(only[a, b] + only[b, a], items), True
        return _of_means((pairs.gap(a, b),), (items,), percent), True
    raise InputError("This pilot holds no per-item scores. Give accuracy= or sd= in its place.")


def _of_disagreements(count: int, n: int) -> Pilot:
    """One more disagreement each way keeps a small pilot from promising none."""
    rate = (count + 2) / (n + 3)
    factors = special.betaincinv(count + 2, n - count + 1, PLAUSIBLE) / rate
    return Pilot(PairedProportions(0.5, rate), tuple(factors))


def _of_means(estimates: tuple[Estimate, ...], items: tuple[int, ...], percent: bool) -> Pilot:
    sd = np.sqrt(np.mean([one.se**2 * n for one, n in zip(estimates, items, strict=True)]))
    df = sum(one.df for one in estimates)
    per_unit = max(sum(items) / (df + len(items)), 1)
    return Pilot(Means(float(sd), 2, len(items) == 1, per_unit, percent), _variance_factors(df))


def _of_seeds(result: Answer, source: Answer, systems: int, paired: bool | None) -> Pilot:
    """The sd between seeds, of the two configs compared or else of all together."""
    _refuse_pairing(paired)
    variances = source.quantity("seed_sd").draws ** 2
    if result.origin:
        variances, systems = variances[:, _pair(result, source.quantity().name)], 2
    typical = float(np.median(variances, axis=0).mean())
    pooled = variances.mean(axis=1)
    factors = np.quantile(pooled, PLAUSIBLE) / np.median(pooled)
    return Pilot(Means(np.sqrt(typical), systems, paired=False), tuple(factors), "seed")


def _of_judge(result: Answer, source: Answer, systems: int) -> Pilot:
    """Human labels, beside as many judged items as the pilot had."""
    about = source.about
    of_labels, of_items = about["label_covariance"], about["item_covariance"]
    weights = np.zeros(len(of_labels))
    if result.origin:
        weights[_pair(result, "score")] = 1, -1
    elif systems == 2:
        raise InputError("To plan a difference, give the pilot's compare(a, b). Else give width=.")
    else:
        weights[np.argmax(of_labels.diagonal())] = 1
    sd, floor = (np.sqrt(max(weights @ x @ weights, 0)) for x in (of_labels, of_items))
    design = Judged(
        sd, systems, True, percent=source.quantity().percent, floor=floor, items=about["items"]
    )
    return Pilot(design, _variance_factors(about["df"]), "human label")


def _pair(result: Answer, quantity: str) -> list[int]:
    if result.origin is None:
        return [0, 1]
    compared, a, b, _ = result.origin.arguments
    if compared != quantity:
        raise InputError(f"A pilot must compare {quantity!r}, not {compared!r}.")
    return [a, b]


def _refuse_pairing(paired: bool | None) -> None:
    if paired:
        raise InputError(
            "This pilot does not show how paired scores differ. Use a paired result of compare, or "
            "give the differences' sd=."
        )


def _variance_factors(df: float) -> tuple[float, ...]:
    return tuple(df / special.chdtri(df, PLAUSIBLE))
