"""`Result.effects`: what each factor does to the score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.interval import Interval, by_methods
from howsure.core.types import UNIT, Better, Floats
from howsure.models.base import Model
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    label_table,
    name_list,
    row_digits,
    span_cells,
    verdicts_against_zero,
)
from howsure.results.document import Block, Description
from howsure.results.parts import own_part


@dataclass(frozen=True)
class FactorEffects:
    """What an analysis's `factor_effects` finds. Draws are shaped (chain, draw, ...).

    `variances` has each part of the variance that is named by `whole`. `basis` is a sentence on
    what the effects are averaged over. `model` is any further one that gives the variances.
    """

    score: str
    labels: Sequence[str]
    draws: Floats
    intervals: Sequence[Interval | None]
    variances: Mapping[str, Floats]
    basis: str
    no_confidence: str = ""
    whole: str = "among the factors' means"
    percent: bool = False
    uses_median: bool = False
    model: Model | None = None


def derive[R: Answer](source: R, terms: tuple[tuple[str, ...], ...], better: Better) -> R:
    """Contrasts of the means, for each of these sets of columns."""
    found: FactorEffects = own_part("derived", source.analysis, "factor_effects")(source, terms)
    effect = Quantity(
        "effect",
        Draws(found.draws),
        tuple(found.labels),
        "term",
        by_methods(found.intervals),
        found.no_confidence,
        percent=found.percent,
        uses_median=found.uses_median,
    )
    if len(effect) > 1:
        effect = replace(effect, simultaneous=Comparisons(effect, source.level).together())
    variances = np.stack(list(found.variances.values()), axis=2)
    share = Quantity(
        "share",
        Draws(variances / variances.sum(axis=2, keepdims=True)),
        tuple(found.variances),
        "factor",
        bounds=UNIT,
        percent=True,
        better="higher",
    )
    quantities = [effect, share] if len(share) > 1 else [effect]
    result = source.derived("effects", (terms, better), quantities, better)
    result.model = found.model
    return result.described(_describe, found)


def _describe(result: Answer, found: FactorEffects) -> Description:
    effect, extra = result.quantity(), {}
    if effect.simultaneous:
        spans = span_cells(row_digits(result, effect), effect.simultaneous)
        extra[f"{level_text(result.level)} credible\nall at once"] = spans
    extra["verdict"] = verdicts_against_zero(result, effect)
    first = "first level" if result.fitted.quantity().baseline is None else "level in the baseline"
    summary: list[Block] = [
        f"Effects on {found.score}, against each factor's {first} ({result.better} is better)",
        *label_table(result, effect, "term", extra),
        found.basis,
    ]
    further: list[Block] = []
    if len(found.variances) > 1:
        shares = label_table(result, result.quantity("share"), "factor")
        further = [f"Of the variance {found.whole}:", *shares]
    verdicts, findings = dict(zip(found.labels, extra["verdict"], strict=True)), []
    for verdict in ("better", "worse"):
        if terms := [term for term, own in verdicts.items() if own == verdict]:
            findings.append(f"{verdict} with {name_list(terms)}")
    conclusion = f"{found.score} is {', and '.join(findings)}."
    if not findings:
        conclusion = f"No effect on {found.score} is established."
    return Description(conclusion, summary, result.random, further)
