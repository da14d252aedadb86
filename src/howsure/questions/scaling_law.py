"""How does the loss fall with size, and what would a larger run score?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_level, check_positive, check_rng
from howsure.core.errors import InputError
from howsure.core.interval import Interval, by_methods
from howsure.core.refusals import refusing_once
from howsure.core.types import POSITIVE, UNIT, Engine, Missing, Rng
from howsure.data.scaling_rows import ScalingRows
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.power_law import PowerLawFit
from howsure.inference.engines import infer
from howsure.models.scaling import ScalingLaw
from howsure.results.result import Result
from howsure.results.text.scaling_law import describe_law

_METHOD = "least-squares"


@refusing_once
def scaling_law(
    data: Any,
    *,
    y: Any,
    x: Any,
    run: Any = None,
    shared_exponent: bool = False,
    budget: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """A floor plus a power law in each column: y = floor + Σ coefficient × x^−exponent.

    The law is taken as only roughly true, so a prediction's doubt grows with its distance from
    the data. Non-linear least squares stands beside the posterior.

    Parameters
    ----------
    data : data frame or path
        A row for each run or checkpoint.
    y : column
        A loss or an error.
    x : column or list of columns
        Sizes, such as parameters and tokens.
    run : column or list of columns, optional
        Tells which rows are checkpoints of one run.
    shared_exponent : bool, default False
        Whether all columns have one exponent.
    budget : float, optional
        For two columns, a product of them to split. For parameters and tokens, FLOPs over 6.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with rows that have an empty cell.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With each column's `exponent` and `coefficient`, the `floor`, and `predict(new)`. For two
        columns, `split_exponent` is how each should grow with the budget, and `best_split` its
        size at `budget`. `check()` back-tests the law on the largest rows.

    Examples
    --------
    >>> import howsure as hs
    >>> runs = {"size": [1e6, 4e6, 2e7, 6e7, 3e8, 1e9], "loss": [5.17, 4.08, 3.29, 2.93, 2.57, 2.4]}
    >>> law = hs.scaling_law(runs, y="loss", x="size")
    >>> round(law.confidence().estimate, 1), round(law.predict([1e10])["mean"].item(), 1)
    (0.3, 2.2)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("shared_exponent", shared_exponent, (False, True))
    shared = {"where": where, "missing": missing, "ignore": ignore}
    rows = ScalingRows.read(data, y, x, run, shared, notes)
    if (
        budget is not None
        and (budget := check_positive("budget", budget))
        and len(rows.columns) != 2
    ):
        raise InputError("budget= is split between two columns, so x= must name two.")
    fit = PowerLawFit.of(rows, shared_exponent)
    model = ScalingLaw(rows, fit, shared_exponent, budget)
    sample = infer(model, engine, generator)

    def by_column(name: str, intervals: Any = (), **options: Any) -> Quantity:
        options = {"bounds": POSITIVE, "uses_median": True, **options}
        return Quantity(name, sample[name], rows.columns, "input", by_methods(intervals), **options)

    columns = range(len(rows.columns))
    exponents = [fit.exponent(i).interval(level, _METHOD).within(POSITIVE) for i in columns]
    floor = by_methods([fit.floor().interval(level, _METHOD).within(POSITIVE)])
    quantities = [
        by_column("exponent", exponents),
        by_column(
            "coefficient", [_of_log(fit.log_coefficient(i), level) for i in columns], own_units=True
        ),
        Quantity("floor", sample["floor"], confidence=floor, bounds=POSITIVE, uses_median=True),
    ]
    quantities += [by_column("split_exponent", bounds=UNIT)] if "split_exponent" in sample else []
    quantities += [by_column("best_split", own_units=True)] if "best_split" in sample else []
    result = Result.of("scaling_law", model, sample, quantities, level, generator, notes)
    return result.described(describe_law, model)


def _of_log(estimate: Estimate | None, level: float) -> Interval | None:
    if estimate is None:
        return None
    logs = estimate.interval(level, _METHOD)
    middle, lower, upper = np.exp(np.minimum([logs.estimate, logs.lower, logs.upper], 600))
    return replace(logs, estimate=middle, lower=lower, upper=upper)
