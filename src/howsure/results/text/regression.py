"""What a regression prints."""

from howsure.comparisons.quantity import Quantity
from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.models.regression.linear import Regression
from howsure.results.answer import Answer
from howsure.results.digits import level_text, p_value_text
from howsure.results.display import clear_terms, column_table, digits_for, name_list
from howsure.results.document import Block, Description


def describe_regression(result: Answer, model: Regression) -> Description:
    """The coefficients, then the noise, then what they mean."""
    likelihood, target = model.likelihood, label_text(model.target)
    noise = f"{'Student-t' if likelihood.heavy else 'normal'} noise"
    if likelihood.varying:
        inputs = [label_text(predictor.name) for predictor in likelihood.noise.predictors]
        noise += f" that varies with {name_list(inputs)}"
    coefficient, *others = result.quantities
    titles = {"sd": "residual sd", "r2": "R²", "nu": "Student-t df"}
    names = [
        titles.get(quantity.name) or f"log sd on {label_text(label)}"
        for quantity in others
        for label in quantity.labels or [None]
    ]
    baselines = [
        f"{label_text(p.name)} = {label_text(p.levels[0])}"
        for p in likelihood.design.predictors
        if p.levels
    ]
    priors = "your priors" if model.prior.is_given else "weak priors"
    allowances = []
    if model.least_squares.excess is not None and not likelihood.heavy:
        allowances.append("The intervals allow for uneven noise and long tails, by degrees.")
    return Description(
        clear_terms(result, coefficient, target),
        [
            f"{target} in {counted(model.least_squares.n, 'row')}, with {noise}",
            *_table(
                result, "coefficient", list(map(label_text, coefficient.labels)), [coefficient]
            ),
            f"A coefficient is the change in {target} for one unit of its column, the others fixed."
            + (f" Levels are measured from {name_list(baselines)}." if baselines else ""),
        ],
        f"The rows are treated as a random sample. The model has {priors}.",
        [*_table(result, "fit", names, others), *allowances],
    )


def _table(
    result: Answer, heading: str, names: list[str], quantities: list[Quantity]
) -> list[Block]:
    """A row for each label, rounded to suit its own interval."""
    level, method = level_text(result.level), quantities[0].recommended_method
    tested = quantities[0] is result.quantity()
    header = ["estimate", f"{level} credible\nHPD"]
    if method:
        header.append(f"{level} confidence" + f"\n{method.upper()}" * tested)
    rows = []
    for quantity in quantities:
        estimates = quantity.estimates(result.level)
        for position, hpd in enumerate(quantity.credible(result.level, "hpd")):
            digits = digits_for(result, quantity, position)
            rows.append([digits(estimates[position]), digits.span(hpd)])
            if classical := quantity.recommended[position]:
                rows[-1].append(digits.span(classical))
                rows[-1] += [p_value_text(classical.p_value or 0)] * tested
    columns = zip([*header, *[""] * tested], zip(*rows, strict=True), strict=True)
    return column_table(heading, names, dict(columns))
