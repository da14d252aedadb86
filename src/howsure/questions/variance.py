"""Where does a score's spread come from?"""

from collections.abc import Mapping
from typing import Any

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_level, check_positive, check_rng
from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import by_method, by_methods
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_resolution
from howsure.core.types import POSITIVE, UNIT, Bounds, Engine, Missing, Rng
from howsure.data.sources import read_sources
from howsure.frequentist.anova import widened
from howsure.frequentist.henderson import RESIDUAL, Anova
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.variance import VarianceModel
from howsure.results.result import Result
from howsure.results.text.variance import describe_variance


@refusing_once
def variance(
    data: Any,
    *,
    score: Any = None,
    sources: Any = None,
    varied: Any = None,
    item: Any = None,
    step: Any = None,
    prior: Mapping[str, float] | None = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """How much of a score's spread comes from each source, such as the data split or the seed.

    The model is score = mean + an effect for each source + residual, each Normal(0, its sd).
    Sources may be crossed or nested, balanced or not, or varied one at a time. The counterparts
    are ANOVA's estimates with modified large-sample intervals.

    Parameters
    ----------
    data : data frame or path
        A row for each run.
    score : column
        The scores.
    sources : list of columns
        Each holds the level that a run used; blank means held fixed. Write "split:init" for each
        combination of two: their interaction, or a source whose labels restart within another.
    varied : column, optional
        In place of `sources`, where each run varied one source: names that source.
    item : column, optional
        Item ids, where each run has a row for each item. Its score is then their mean.
    step : column, optional
        The step of training, where each run has a row for each. Its last score is used.
    prior : dict, optional
        For any source, the scale of a half-Cauchy prior on its sd, in the data's units.
    percent : bool, optional
        Whether scores run from 0 to 100.
    bounds : (float, float), optional
        The score's range. By default it follows from the score's name and values.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `sd` and `share` for each source and the "residual", and the `mean`. Its
        `plot(relative_to=source)` shows each sd as a fraction of that source's.

    Examples
    --------
    >>> import howsure as hs
    >>> runs = {"split": list("aabbccdd"), "acc": [71.2, 71.5, 74.0, 73.6, 69.1, 69.3, 72.4, 72.9]}
    >>> result = hs.variance(runs, score="acc", sources=["split"])
    >>> round(result.confidence("sd", "split").estimate, 2)
    1.96
    """
    level, generator = check_level(level), check_rng(rng)
    reading = {"score": score, "bounds": bounds, "percent": percent}
    choosing = {"where": where, "missing": missing, "ignore": ignore}
    runs, factors, notes = read_sources(data, sources, varied, item, step, **reading, **choosing)
    rounding = resolve_resolution(runs.values, resolution) ** 2 / 12
    anova = Anova.of(runs.values, factors, rounding)
    names = anova.squares.sources
    if names[-1] != RESIDUAL:
        holder = repr(names[-1]) if anova.has_residual else "the sources"
        notes.append(f"No run is repeated, so other noise cannot be told from {holder}.")

    model = VarianceModel(runs.values, anova, runs.scale.bounds, _scales(prior, names))
    sample = infer(model, engine, generator)
    quantities = _quantities(model, sample, level)
    result = Result.of(
        "variance", model, sample, quantities, level, generator, notes, scale=runs.scale
    )
    return result.described(describe_variance, label_text(runs.scale.name), len(runs.values))


def _scales(prior: Any, sources: tuple[str, ...]) -> dict[str, float]:
    if prior is not None and not isinstance(prior, Mapping):
        raise InputError(f"prior={prior!r} must be a dict from sources to scales.")
    return {
        check_choice("prior", source, sources): check_positive("prior", scale)
        for source, scale in (prior or {}).items()
    }


def _quantities(model: VarianceModel, sample: Sample, level: float) -> list[Quantity]:
    anova, sources = model.anova, model.anova.squares.sources
    normal_theory = anova.squares.sd_intervals(level)
    confidence = by_methods(widened(normal_theory, model.tail_spreads), normal_theory)
    sd = Quantity(
        "sd",
        sample["sd"],
        sources,
        "source",
        confidence,
        bounds=POSITIVE,
        better="lower",
        uses_median=bool(model.prior),
    )
    t_interval = anova.mean_estimate.interval(level, "t").within(model.bounds)
    mean = Quantity("mean", sample["mean"], confidence=by_method(t_interval), bounds=model.bounds)
    if len(sources) == 1:
        return [sd, mean]
    share = Quantity("share", sample["share"], sources, "source", bounds=UNIT, percent=True)
    return [sd, share, mean]
