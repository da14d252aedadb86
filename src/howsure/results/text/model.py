"""What the Result of a formula model prints."""

import numpy as np

from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.core.notes import Caution
from howsure.data.names import names_role
from howsure.models.mixed import MixedModel
from howsure.models.priors import NU_SHAPE
from howsure.results.answer import Answer
from howsure.results.display import clear_terms, label_table, name_list, with_interval
from howsure.results.document import Block, Description

# With fewer levels than this, an sd is mostly its prior above what the data rules out.
_FEW_LEVELS = 5
_MOST_LISTED = 6


def describe_model(result: Answer, model: MixedModel) -> Description:
    """The model, its coefficients and sds, and its priors."""
    design, names = model.design, [quantity.name for quantity in result.quantities]
    levels = dict.fromkeys(
        f"{counted(len(g.cells), 'level')} of {g.name}" for g in design.groupings
    )
    extent = ", ".join([counted(model.rows.covariates.size, "row"), *levels])
    summary: list[Block] = [
        " ".join(model.rows.formula.split()),
        f"A model of the {'estimates' if design.se else 'rows'}: {model.family.text}, on {extent}.",
        *label_table(result, result.quantity("coefficient"), "term"),
    ]
    blocks: list[Block] = []
    for name, heading in (
        ("sd", "source"),
        ("correlation", "pair"),
        ("log_sd_slope", "noise term"),
        ("cutpoint", "boundary"),
    ):
        if name in names:
            blocks += [*label_table(result, result.quantity(name), heading), ""]
    if "share" in names:
        share = result.quantity("share")
        parts = (
            f"{label} {value:.0%}"
            for label, value in zip(share.labels, share.draws.mean(axis=0), strict=True)
        )
        blocks.append(f"Of the variance that the coefficients leave: {', '.join(parts)}.")
    for name, subject in (
        ("r2", "R² of the coefficients"),
        ("dispersion", "The dispersion"),
        ("nu", "nu"),
    ):
        if name in names:
            blocks.append(f"{subject} is {with_interval(result, result.quantity(name))}.")
    if scale := _scale(model):
        summary.append(
            f"Coefficients and sds are on the {scale} scale; means() is on the score's own."
        )
    random = name_list(
        [
            "rows",
            *(f"levels of {name}" for name in dict.fromkeys(g.name for g in design.groupings)),
        ],
        20,
    )
    return Description(
        clear_terms(result, result.quantity("coefficient"), label_text(model.rows.outcome)),
        summary,
        f"The {random} are treated as a random sample.",
        [*blocks, *_priors(model)],
    )


def findings(result: Answer, model: MixedModel) -> list[str]:
    """Say where the prior, and not the data, limits an answer."""
    notes, coefficient = [], result.quantity("coefficient")
    infinite = [
        str(name)
        for name, one in zip(coefficient.labels, coefficient.recommended, strict=True)
        if one is None
    ]
    if result.about["likelihood"] is None:
        notes.append("The likelihood has no clear maximum, so there are no confidence intervals.")
    elif infinite:
        notes.append(
            f"The data puts no limit on one side of {name_list(infinite)}, as when a level's "
            "answers are all right or all wrong. That end of the credible interval is the prior's."
        )
    few = dict.fromkeys(g.name for g in model.design.groupings if len(g.cells) < _FEW_LEVELS)
    if few:
        notes.append(
            f"With so few levels of {name_list(list(few))}, the upper end of the sd depends on its "
            "prior: see sensitivity()."
        )
    if folds := [name for name in model.design.factors if names_role(name, "fold")]:
        notes.append(
            Caution(
                f"The levels of {folds[0]} count as independent. Folds of one cross-validation "
                "share training data, which only howsure.seeds allows for."
            )
        )
    if model.family_name == "normal" and np.isin(model.rows.values, (0, 1)).all():
        notes.append(Caution("The outcome is only 0 or 1, for which family='bernoulli' is made."))
    return notes


def _scale(model: MixedModel) -> str:
    link = "log" if model.family_name == "lognormal" else model.family.link
    return "" if link == "identity" else link


def _priors(model: MixedModel) -> list[Block]:
    priors, labels = model.priors, model.labels
    lines = []
    for prior, names in (
        (priors.coefficients, labels["coefficient"]),
        (priors.noise_slopes, [f"noise: {name}" for name in labels["log_sd_slope"]]),
    ):
        if prior is None:
            continue
        shown = sorted({*range(min(len(names), _MOST_LISTED)), *prior.set})
        means = np.where(np.abs(prior.mean) < 1e-6 * prior.sds, 0, prior.mean)
        lines += [f"{names[i]} ~ Normal({means[i]:.3g}, {prior.sds[i]:.3g})" for i in shown]
        lines += [f"and {len(names) - len(shown):,} more like these"] * (len(shown) < len(names))
    lines += [
        f"sd of {source} ~ {prior}" for source, prior in zip(model.sources, priors.sds, strict=True)
    ]
    if priors.noise is not None:
        name = "residual sd" if model.family.noise == "residual" else "dispersion"
        lines.append(f"{name} ~ {priors.noise}")
    lines += [f"correlations ~ LKJ({priors.correlation:g})"] * bool(labels["correlation"])
    lines += [
        f"nu − 2 ~ Gamma({NU_SHAPE:g}, {NU_SHAPE / (priors.nu - 2):.3g})"
    ] * model.space.has_nu
    lines += [f"gaps between cutpoints ~ {priors.cutpoint}"] * bool(model.space.gaps)
    return [
        "Priors (those of coefficients are correlated, unless set):",
        *(f"  {line}" for line in lines),
    ]
