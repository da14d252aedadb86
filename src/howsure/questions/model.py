"""A hierarchical model from a formula."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_count, check_level, check_rng, check_unused
from howsure.core.errors import Fix, InputError, Placeholder
from howsure.core.refusals import end_of_input, refusing_once
from howsure.core.scale import Scale
from howsure.core.types import POSITIVE, UNBOUNDED, UNIT, Better, Missing, Rng
from howsure.data.formula_rows import read_formula_rows
from howsure.inference.engines import infer
from howsure.inference.mixed.counterparts import confidence_of
from howsure.inference.mixed.engine import with_few_threads
from howsure.inference.mixed.likelihood import LikelihoodFit, fit_likelihood
from howsure.inference.mixed.mode import posterior_mode
from howsure.inference.sample import Sample
from howsure.models.closed_forms.posterior import Posterior
from howsure.models.families import FAMILIES
from howsure.models.formula import FormulaModel
from howsure.models.mixed_soundness import require_noise, require_sound
from howsure.models.quantities import DIMS, named
from howsure.results.result import Result
from howsure.results.text.model import describe_model, findings

_BOUNDS = {"sd": POSITIVE, "dispersion": POSITIVE, "nu": (2.0, np.inf), "correlation": (-1.0, 1.0)}
_BOUNDS |= {"share": UNIT, "r2": UNIT}


@refusing_once
def model(
    formula: str,
    data: Any,
    family: str = "normal",
    *,
    trials: Any = None,
    noise_x: Any = None,
    se: Any = None,
    prior: Mapping[str, Any] | None = None,
    better: Better | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Literal["auto", "nuts"] = "auto",
    rng: Rng = 0,
) -> Result:
    """A hierarchical model from a formula, with REML or the Laplace fit beside its posterior.

    Parameters
    ----------
    formula : str
        As in lme4, such as "acc ~ arch * mixup + log(lr) + (1 | seed)".
    data : path or data frame
        A row for each observation.
    family : str, default "normal"
        Or student, lognormal, beta, bernoulli, binomial, betabinomial, poisson, negativebinomial
        or ordinal.
    trials : int or column, optional
        For binomial and betabinomial, what each row's count is out of.
    noise_x : column or list of columns, optional
        What the noise's size depends on. After a ~, the terms of a formula.
    se : column, optional
        Where each row is an estimate, its known standard error. That is then the noise's sd.
    prior : dict, optional
        For a coefficient, the (mean, sd) of a normal. For a source of variation or "residual", the
        scale of a half-Cauchy on its sd. All are in the units of the printed quantities.
    better : {"higher", "lower"}, optional
        For `means` and `effects`. An outcome that is named like a loss must have it stated.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with rows that have an empty cell in a column that is used.
    ignore : column or list of columns, optional
        Columns such as a `seed` that the formula may leave out.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "nuts"}, default "auto"
        "nuts" samples `pymc_model`, which first compiles.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    Result
        With `coefficient` by term, `sd` and `share` by source, `deviation` by (source, level),
        `correlation` and `r2`. Its `means`, `effects` and `predict` are on the score's own scale.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import howsure as hs
    >>> runs = files("howsure") / "examples" / "digits.csv"
    >>> fit = hs.model("accuracy ~ config + (1 | seed) + (1 | fold) + (1 | config:fold)", runs)
    >>> fit.means("config").compare("mlp-64", "mlp-8").verdict
    'better'
    """
    level, generator = check_level(level), check_rng(rng)
    check_choice("engine", engine, ("auto", "nuts"))
    check_choice("better", better, (None, "higher", "lower"))
    trials = _check_family_options(check_choice("family", family, FAMILIES), trials, noise_x, se)
    choosing = {"where": where, "missing": missing, "ignore": ignore}
    rows, notes = read_formula_rows(
        formula,
        data,
        ordered=family == "ordinal",
        noise_x=noise_x,
        trials=trials,
        se=se,
        **choosing,
    )
    require_sound(rows, family)
    mixed = FormulaModel.of(rows, family, prior)
    require_noise(mixed)
    end_of_input()

    start, likelihood = _maximised(mixed, level)
    sample = infer(mixed, engine, generator, start)
    names = named(mixed, mixed.prior_draws(1, np.random.default_rng(0)))
    quantities = [_quantity(mixed, name, sample[name], likelihood, level) for name in names]
    sample = Sample({name: sample[name] for name in names}, sample.diagnostics)
    result = Result.of(
        "model",
        mixed,
        sample,
        quantities,
        level,
        generator,
        notes,
        scale=Scale((rows.outcome,), better=better),
        about={"likelihood": likelihood and likelihood.arrays()},
    )
    result.noting(*findings(result, mixed))
    return result.described(describe_model, mixed)


def _maximised(mixed: FormulaModel, level: float) -> tuple[Any, LikelihoodFit | None]:
    """The posterior's mode, and the likelihood's maximum as found from there, where they exist."""
    try:
        with np.errstate(all="ignore"), with_few_threads(mixed):
            start = posterior_mode(mixed)
            return start, fit_likelihood(*start, level)
    except (FloatingPointError, np.linalg.LinAlgError):
        return None, None


def _quantity(
    mixed: FormulaModel,
    name: str,
    posterior: Posterior,
    likelihood: LikelihoodFit | None,
    level: float,
) -> Quantity:
    return Quantity(
        name,
        posterior,
        mixed.labels.get(name, ()),
        DIMS.get(name, ""),
        *confidence_of(mixed, likelihood, name, level),
        bounds=_BOUNDS.get(name, UNBOUNDED),
        percent=name == "share",
        better="lower" if name in ("sd", "share") else None,
        own_units=name in ("coefficient", "sd", "log_sd_slope"),
        group="deviations" if name == "deviation" else "posterior",
        uses_median=name == "coefficient" and bool(mixed.priors.coefficients.set),
    )


def _check_family_options(family: str, trials: Any, noise_x: Any, se: Any) -> Any:
    kind, reason = FAMILIES[family], f"with family={family!r}"
    if kind.has_trials and trials is None:
        raise InputError(
            f"family={family!r} needs trials=: the column or the number that each count is out of.",
            Fix(trials=Placeholder(1000)),
        )
    check_unused(
        reason,
        trials=None if kind.has_trials else trials,
        noise_x=None if kind.noise else noise_x,
        se=None if family in ("normal", "student") else se,
    )
    if se is not None:
        check_unused("together with se=", noise_x=noise_x)
        if not isinstance(se, str):
            raise InputError("se= must name the column of standard errors.")
    if np.ndim(trials):
        raise InputError("trials= must be one number, or the name of one column.")
    if trials is None or (isinstance(trials, str) and not trials.isdecimal()):
        return trials
    return check_count("trials", int(trials) if isinstance(trials, str) else trials, minimum=1)
