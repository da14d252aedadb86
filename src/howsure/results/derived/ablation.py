"""The effects of a seed study's config columns, as contrasts of the configs' means.

A factor is coded against its first level, and centred. So in a full grid, least squares gives each
effect averaged over the other factors, and each interaction as a difference of differences.
"""

from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import linalg

from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.types import Floats
from howsure.frequentist.seeds.intervals import SeedEstimates
from howsure.models.effect_sizes import EffectSizes
from howsure.models.seeds.model import seed_model
from howsure.results.answer import Answer
from howsure.results.derived.effects import FactorEffects, derive

type Term = tuple[str, ...]


def effects[R: Answer](source: R) -> R:
    """Each factor's effects, and those of all pairs of factors if the configs tell them apart."""
    coded = _coded(source)
    mains, pairs = [(name,) for name in coded], list(combinations(coded, 2))
    if not coded:
        raise InputError("effects() needs several configs, named by the columns in config=.")
    if not _is_estimable(coded, mains):
        raise InputError(
            "Some config columns only change together, so their effects cannot be told apart. "
            "Compare the configs themselves, or run more of the combinations."
        )
    terms = mains + pairs if _is_estimable(coded, mains + pairs) else mains
    return derive(source, tuple(terms), source.direction(source.quantity()))


def factor_effects(source: Answer, terms: tuple[Term, ...]) -> FactorEffects:
    """The effects of these terms, and how the variance of one run divides among them."""
    coded, means, study = _coded(source), source.quantity(), seed_model(source.model).study
    blocks = [_block(coded, term) for term in terms]
    weights = np.linalg.pinv(np.column_stack([np.ones(len(means)), *blocks]))[1:]
    values = means.posterior.values
    draws = values @ weights.T
    labels = [":".join(x) for term in terms for x in product(*(coded[name][0] for name in term))]
    intervals = [None] * len(labels)
    if isinstance(estimates := means.pairs, SeedEstimates):
        intervals = [
            one and one.interval(source.level, estimates.method, test=True)  # type: ignore[misc]
            for one in map(estimates.contrast, weights)
        ]

    sizes = _sizes(terms, blocks, weights, means.draws)
    shape, drawn = values.shape[:2], sizes.closed_form(source.generator())["effect_variance"]
    variances = {name: one.reshape(shape) for name, one in zip(sizes.labels, drawn.T, strict=True)}
    noise = (source.quantity("sd").draws ** 2).sum(axis=1).reshape(shape)
    variances["seed noise" if study.runs.level == "seed" else "noise of runs"] = noise

    basis = "Each is averaged over the other factors, and paired on what the configs share."
    if len(coded) > 1 and len(terms) == len(coded):
        basis = "These configs cannot show interactions, so the factors are assumed to add up."
    found = FactorEffects(source.about["score"], labels, draws, intervals, variances, basis)
    return replace(
        found,
        no_confidence=means.no_confidence,
        whole="between runs",
        model=sizes,
        uses_median=means.uses_median,
    )


def _sizes(
    terms: tuple[Term, ...], blocks: list[Floats], weights: Floats, means: Floats
) -> EffectSizes:
    """The model of each term's variance over the configs, and of what they all leave."""
    count, labels = means.shape[1], list(map(":".join, terms))
    each = np.split(weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    contrasts = [
        np.linalg.qr(block - block.mean(axis=0), mode="r") @ own
        for block, own in zip(blocks, each, strict=True)
    ]
    if count > 1 + len(weights):
        contrasts.append(linalg.null_space(np.vstack([np.ones(count), weights])).T)
        labels.append("other interactions")
    return EffectSizes.of(labels, [means @ one.T / np.sqrt(count) for one in contrasts])


def _coded(source: Answer) -> dict[str, tuple[list[str], Floats]]:
    """For each factor that varies, the names and the centred indicators of its later levels."""
    means, names, coded = source.quantity(), source.about.get("factors", []), {}
    settings: list[Any] = [x if len(names) > 1 else (x,) for x in means.labels]
    for i, name in enumerate(names):
        column = [setting[i] for setting in settings]
        levels = sorted(set(column), key=lambda x: (x is not None, isinstance(x, str), x or 0))
        first = levels[0] if means.baseline is None else column[means.baseline]
        if later := [level for level in levels if level != first]:
            indicators = np.array([[value == level for level in later] for value in column])
            words = [f"{name}[{label_text(level)}]" for level in later]
            coded[name] = words, indicators - 1 / len(levels)
    return coded


def _block(coded: dict[str, tuple[list[str], Floats]], term: Term) -> Floats:
    columns = product(*(coded[name][1].T for name in term))
    return np.column_stack([np.prod(some, axis=0) for some in columns])


def _is_estimable(coded: dict[str, tuple[list[str], Floats]], terms: list[Any]) -> bool:
    count = len(next(iter(coded.values()))[1])
    if 1 + sum(np.prod([len(coded[name][0]) for name in term]) for term in terms) > count:
        return False
    design = np.column_stack([np.ones(count), *(_block(coded, term) for term in terms)])
    return np.linalg.matrix_rank(design) == design.shape[1]
