"""What `prior=` may say of a seed study."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_numbers, check_positive
from howsure.core.errors import InputError, listing
from howsure.core.groups import label_text
from howsure.core.types import Floats
from howsure.models.informed import normal_like
from howsure.models.seeds.priors import PriorChoices
from howsure.results.answer import Answer

_KEYS = ("mean", "difference", "seed_sd", "pooling", "noise")
# A known sd counts as measured with these degrees of freedom, which is to 5%.
_KNOWN_DF = 200.0

# Rows of weights on the means, and what each such sum should be, both over its prior sd.
type Terms = tuple[Floats, Floats]


@dataclass(frozen=True)
class SeedBeliefs:
    """`earlier` is an sd over seeds with its degrees of freedom. The others are as given."""

    choices: PriorChoices
    earlier: tuple[float, float] | None = None
    mean: Any = None
    difference: Any = None

    @classmethod
    def of(cls, prior: Any) -> Self:
        """An earlier Result stands for its means, and for its sd over seeds if it has one."""
        if isinstance(prior, Answer):
            has_sd = prior.has("seed_sd")
            prior = {"mean": prior} | ({"seed_sd": prior} if has_sd else {})
        prior = {} if prior is None else prior
        if not isinstance(prior, Mapping) or set(prior) - set(_KEYS):
            raise InputError(
                f"prior={prior!r} must be a Result, or a dict with any of {listing(_KEYS)}."
            )
        noise = check_positive("the prior's noise", prior["noise"]) if "noise" in prior else None
        earlier = _earlier_sd(prior["seed_sd"]) if "seed_sd" in prior else None
        pooling = "light" if not earlier else "complete" if earlier[1] == _KNOWN_DF else "strong"
        if "pooling" in prior:
            pooling = check_choice("pooling", prior["pooling"], ("weak", "light", "strong"))
        return cls(
            PriorChoices(pooling, noise), earlier, prior.get("mean"), prior.get("difference")
        )

    def terms(self, means: Quantity, notes: list[str]) -> Terms | None:
        """The prior on the means, if there is one."""
        found = [] if self.mean is None else _of_means(self.mean, means, notes)
        if self.difference is not None:
            found += _of_differences(self.difference, means)
        if not found:
            return None
        weights, targets = zip(*found, strict=True)
        return np.vstack(weights), np.concatenate(targets)


def _earlier_sd(given: Any) -> tuple[float, float]:
    if isinstance(given, Answer):
        logs = np.log(np.median(given.quantity("seed_sd").draws, axis=1))
        # The log of an sd has a variance of 1 / (2 df).
        (centre,), ((variance,),) = normal_like(logs[:, None])
        return float(np.exp(centre)), float(np.clip(0.5 / variance, 1, _KNOWN_DF - 1))
    if not np.ndim(given):
        return check_positive("the prior's seed_sd", given), _KNOWN_DF
    sd, runs = check_numbers("the prior's seed_sd", given, 2, "(sd, number of runs)")
    if runs < 2:
        raise InputError(f"The prior's seed_sd needs at least 2 runs behind it, not {runs:g}.")
    return check_positive("the prior's seed_sd", sd), min(runs - 1, _KNOWN_DF)


def _normal(name: str, weights: Floats, given: Any) -> Terms:
    centre, sd = check_numbers(f"the prior's {name}", given, 2, "(mean, sd)")
    sd = check_positive(f"the sd of the prior's {name}", sd)
    return weights / sd, np.full(len(weights), centre / sd)


def _of_means(given: Any, means: Quantity, notes: list[str]) -> list[Terms]:
    each = np.eye(len(means))
    if isinstance(given, Mapping):
        return [_normal("mean", each[[means.position(k)]], one) for k, one in given.items()]
    if not isinstance(given, Answer):
        return [_normal("mean", each, given)]

    earlier, names = given.quantity(), list(map(label_text, means.labels))
    known = names if len(earlier) == len(means) == 1 else list(map(label_text, earlier.labels))
    if not (shared := [name for name in names if name in known]):
        raise InputError(
            f"The earlier Result has none of the configs {listing(names)}. To use only its noise, "
            "give prior={'seed_sd': result}."
        )
    centres, covariance = normal_like(earlier.draws[:, [known.index(name) for name in shared]])
    covariance += np.diag(1e-12 * covariance.diagonal())
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    notes.append(
        f"The earlier Result is the prior of {listing(shared)}. That needs runs other than these, "
        "and any error of its test set or folds counts as independent of this one's."
    )
    return [(whitening @ each[[names.index(name) for name in shared]], whitening @ centres)]


def _of_differences(given: Any, means: Quantity) -> list[Terms]:
    each = np.eye(len(means))
    if len(means) < 2:
        raise InputError("A prior on a difference needs two configs.")
    if isinstance(given, Mapping):
        if strays := [pair for pair in given if not isinstance(pair, tuple) or len(pair) != 2]:
            raise InputError(f"The prior's difference has {strays[0]!r} where a pair (a, b) goes.")
        return [
            _normal("difference", each[[means.position(a)]] - each[means.position(b)], one)
            for (a, b), one in given.items()
        ]
    if means.baseline is not None:
        return [
            _normal("difference", np.delete(each - each[means.baseline], means.baseline, 0), given)
        ]
    # With these weights, every pair's difference has the given sd.
    weights, targets = _normal("difference", np.sqrt(2) * (each - 1 / len(each)), given)
    if targets.any():
        raise InputError(
            "A difference whose prior is not about zero needs a direction. Give baseline=, or "
            "prior={'difference': {(a, b): (mean, sd)}}."
        )
    return [(weights, targets)]
