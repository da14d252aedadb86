"""Refusing rows and terms from which a formula model could learn nothing sound."""

from itertools import combinations

import numpy as np
from scipy import sparse

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import crossed, varies_within
from howsure.core.types import Floats
from howsure.data.expressions import columns_in
from howsure.data.formula_rows import FormulaRows
from howsure.data.linear_design import INTERCEPT
from howsure.data.model_matrix import Grouping
from howsure.models.families import FAMILIES
from howsure.models.mixed import MixedModel

# All effects; those outside the largest grouping, whose matrix is dense; and those of one level.
MOST_EFFECTS, MOST_DENSE_EFFECTS, MOST_EFFECTS_OF_A_LEVEL = 50_000, 6000, 12
MOST_CATEGORIES = 30
_MOST_ITERATIONS = 60


def require_sound(rows: FormulaRows, family: str) -> None:
    """Check the outcome against the family, and that the sources can be told apart."""
    _check_outcome(rows, family)
    design = rows.design
    _check_size(rows)
    for group in design.groupings:
        _check_grouping(
            rows, group, has_residual=FAMILIES[family].noise == "residual" and design.se is None
        )
    sources = [source for group in design.groupings for source in group.sources]
    if twice := [name for i, name in enumerate(sources) if name in [*sources[:i], "residual"]]:
        raise InputError(f"The formula has the source {twice[0]!r} twice, counting the residual.")
    for first, second in combinations(design.groupings, 2):
        cells = crossed(first.index(rows.covariates), second.index(rows.covariates))
        is_same = cells.max() + 1 == len(first.cells) == len(second.cells)
        if is_same and set(first.effects.names) & set(second.effects.names):
            raise InputError(
                f"{first.name} and {second.name} group the rows in the same way, so their effects "
                "cannot be told apart. Keep one of them."
            )


def require_noise(model: MixedModel) -> None:
    """Refuse terms that leave no residual at all, whose sd would have no lower limit."""
    if not model.has_noise or model.family.is_discrete:
        return
    design, rough = model.matrix, model.rough_predictor
    if design.shape[1] >= len(rough):
        return
    norms = np.sqrt(np.asarray((design**2).sum(axis=0))).clip(1e-300)
    scaled = design @ sparse.diags_array(1 / norms)
    left = sparse.linalg.lsqr(scaled, rough, atol=1e-12, btol=1e-12, iter_lim=_MOST_ITERATIONS)[3]
    if left < 1e-8 * np.linalg.norm(rough - rough.mean()):
        raise InputError(
            f"The formula's terms give {model.rows.outcome!r} exactly, so nothing shows its noise. "
            "Is one of them made from the outcome, or are rows repeated?"
        )


def _check_outcome(rows: FormulaRows, family: str) -> None:
    kind, values, covariates = FAMILIES[family](), rows.values, rows.covariates
    trials: Floats | int = 1
    if isinstance(rows.design.trials, str):
        trials = covariates.numbers(rows.design.trials)
        _require(
            rows, (trials % 1 == 0) & (trials >= 1), trials, "trials= must be whole numbers from 1"
        )
    elif rows.design.trials is not None:
        trials = rows.design.trials
    if rows.design.se is not None:
        errors = covariates.numbers(rows.design.se)
        _require(rows, errors > 0, errors, "se= must be above 0")
    advice = {
        "beta": ". Write a percentage as I(score / 100); for counts, use binomial",
        "binomial": ". For a share, write the count that it stands for",
    }
    need = f"family={family!r} needs {kind.needs} in {rows.outcome!r}"
    _require(rows, kind.allows(values, trials), values, need, advice.get(family, ""))
    distinct = len(np.unique(values))
    if distinct == 1 and rows.design.se is None and (family == "ordinal" or not kind.is_discrete):
        raise InputError(
            f"{rows.outcome!r} is the same in every row, so there is nothing to model."
        )
    if family == "ordinal" and distinct > MOST_CATEGORIES:
        raise InputError(
            f"{rows.outcome!r} has {distinct:,} different values, past the limit of "
            f"{MOST_CATEGORIES} for family='ordinal'.",
            Fix(family="normal"),
        )
    if family == "betabinomial" and np.max(trials) == 1:
        raise InputError(
            "One trial in each row cannot show any dispersion.", Fix(family="binomial")
        )
    if kind.noise and rows.design.se is None and len(values) <= len(rows.design.fixed.names):
        raise InputError(
            f"{counted(len(values), 'row')} cannot show the noise about "
            f"{counted(len(rows.design.fixed.names), 'coefficient')}. Add rows, or leave terms out."
        )


def _require(
    rows: FormulaRows, fine: np.ndarray, values: Floats, need: str, advice: str = ""
) -> None:
    if not fine.all():
        first = int(np.argmin(fine))
        raise InputError(f"{need}, but row {rows.numbers[first]} has {values[first]:g}{advice}.")


def _check_size(rows: FormulaRows) -> None:
    groupings = rows.design.groupings
    sizes = [len(rows.design.fixed.names), *(g.shape[0] * g.shape[1] for g in groupings)]
    if sum(sizes) > MOST_EFFECTS or sum(sizes[:-1]) > MOST_DENSE_EFFECTS:
        raise InputError(
            f"The model has {sum(sizes):,} effects. The limits are {MOST_EFFECTS:,} in all, and "
            f"{MOST_DENSE_EFFECTS:,} outside the largest grouping."
        )
    if wide := [group.name for group in groupings if group.shape[1] > MOST_EFFECTS_OF_A_LEVEL]:
        raise InputError(
            f"Each level of {wide[0]} has more effects than the limit of "
            f"{MOST_EFFECTS_OF_A_LEVEL}. For a factor f, write (1 | g) + (1 | g:f)."
        )


def _check_grouping(rows: FormulaRows, group: Grouping, has_residual: bool) -> None:
    levels, size = group.shape
    covariates, index = rows.covariates, group.index(rows.covariates)
    if levels == 1:
        raise InputError(
            f"{group.name} has only one level, which cannot show how levels vary. Take its term "
            "out of the formula."
        )
    if has_residual and levels * size >= covariates.size:
        raise InputError(
            f"{group.name} has {levels * size:,} effects for {covariates.size:,} rows, so they "
            "cannot be told from the residual. Take that term out, or simplify it."
        )
    if not (columns := group.effects.matrix(covariates).toarray()).any(axis=0).all():
        raise InputError(
            f"No row has {group.sources[np.argmin(columns.any(axis=0))]}. Leave it out."
        )
    for one in rows.design.fixed.products:
        names = [columns_in(variable)[0] for variable in one.factors]
        if INTERCEPT not in group.effects.names or not names or one.factors != one.variables:
            continue
        cells = crossed(*(covariates.columns[name].astype(np.intp) for name in names))
        if not varies_within(cells, index):
            raise InputError(
                f"The coefficients of {listing(names)} already give each level of {group.name} "
                "its own mean, which leaves nothing to its sd. Keep only one of the two terms."
            )
