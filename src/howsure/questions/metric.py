"""How sure is this metric?"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import (
    check_count,
    check_level,
    check_missing,
    check_rng,
    check_unused,
)
from howsure.core.errors import InputError
from howsure.core.groups import Factor, label_text
from howsure.core.interval import Interval
from howsure.core.notes import Caution
from howsure.core.parallel import check_jobs
from howsure.core.refusals import end_of_input, refusing_once
from howsure.core.scale import Scale, best_first, is_cost, resolve_better, share_on_bounds
from howsure.core.types import Better, Bounds, Integers, Label, Missing, Rng
from howsure.data.metric_arrays import Form, Inputs, read_inputs
from howsure.frequentist.bootstrap import Replicates, with_width
from howsure.frequentist.metrics import exact_intervals
from howsure.inference.engines import infer
from howsure.models.base import Model
from howsure.models.bootstrap import BayesianBootstrap, draw_count
from howsure.models.means.units import Units
from howsure.resampling.design import Design
from howsure.resampling.metrics.catalogue import Metric, Scored, find_metric
from howsure.resampling.metrics.functions import name_of, named_twin, of_function, settled, takes
from howsure.resampling.quantile import Quantile, reach_notes
from howsure.resampling.resampled import Resampled
from howsure.resampling.statistic import Summed
from howsure.results.result import Result
from howsure.results.slices import Part, Slicing, with_slices
from howsure.results.text.metric import describe_metric

FEWEST_RESAMPLES = 100
# Of resamples × systems. Their values are the one thing that grows with their number.
MOST_VALUES = 20_000_000


@refusing_once
def metric(
    name: str | Callable[..., Any],
    /,
    *arrays: Any,
    data: Any = None,
    average: str | None = None,
    pos_label: Any = None,
    options: Mapping[str, Any] | None = None,
    item: Any = None,
    cluster: Any = None,
    strata: Any = None,
    by: Any = None,
    block: int | str | None = None,
    better: Better | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    resamples: int = 10_000,
    n_jobs: int | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Result:
    """Intervals for any metric, for one system or for several on the same items.

    The credible intervals come from the Bayesian bootstrap, with a little prior weight on items
    that the sample may have missed. The confidence interval is the bootstrap's BCa, widened for
    small samples; a percentile has order statistics instead, and a proportion Wilson's interval.
    The items count as a random sample; the noise of retraining is not included (see `seeds`).

    Parameters
    ----------
    name : str or function
        Of values: "mean", "median", "std", or a percentile such as "p90". Of a classifier:
        "accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc", "auc" or
        "average_precision". Of a regression: "mae", "rmse", "r2", "pearson" or "spearman". Of
        text: "bleu", "chrf", "rouge1", "rouge2", "rougeL" or "meteor". Or any function that
        takes the arrays and returns a number.
    arrays : array-like
        The truth first, as in scikit-learn. The last may be a dict of systems. Text may be the
        path of a file, and the truth a list of several sets of references.
    data : data frame or path, optional
        A table, whose columns the arrays then name. A list in last place names several systems.
    average : {"binary", "micro", "macro", "weighted", "samples"}, optional
        For precision, recall and f1. It must be given for more than two classes.
    pos_label : optional
        The positive class, where that is not 1.
    options : dict, optional
        For a text metric, its library's options, such as sacreBLEU's tokenize, lowercase and
        word_order, or rouge-score's use_stemmer.
    item : column, list of columns or array-like, optional
        Item ids. Rows with one id are resampled together.
    cluster : column, array-like, function or pattern, optional
        Groups related items, which are resampled together. A function or a regular expression
        is applied to each item id.
    strata : column or array-like, optional
        Groups whose sizes were fixed in advance. Each is resampled on its own.
    by : column, list of columns or array-like, optional
        Slices of the items, such as their task or a field of a log. Several columns are crossed.
        With two systems, a slice's value is the first less the second.
    block : int or "auto", optional
        For serial data, resample runs of this many consecutive items.
    better : {"higher", "lower"}, optional
        A named metric knows its own. Otherwise higher, but it must be stated for a loss.
    bounds : (float, float), optional
        The range of a mean, a percentile or a function's value.
    resolution : float, optional
        The step to which values were rounded. By default, their last digit.
    resamples : int, default 10000
        The number of bootstrap resamples.
    n_jobs : int, optional
        The number of joblib's workers for a function or for scoring text, and of threads for
        other large jobs. It never changes the result.
    where : dict, optional
        Keeps the rows of the table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with an item that has an empty value. It is dropped for all systems.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    rng : int or numpy.random.Generator, default 0
        The seed of the resamples.

    Returns
    -------
    Result
        With a quantity named after the metric, and for several systems their `rank`.
        `confidence(method=)` also takes "percentile", "basic", "bca" and, for an AUC, "delong".

    Examples
    --------
    >>> import howsure as hs
    >>> truth = [1] * 30 + [0] * 70
    >>> new, old = [1] * 27 + [0] * 70 + [1] * 3, [1] * 15 + [0] * 75 + [1] * 10
    >>> result = hs.metric("f1", truth, {"new": new, "old": old})
    >>> round(result.confidence(label="new").estimate, 2)
    0.9
    >>> result.compare("new", "old").verdict
    'better'
    """
    level, generator = check_level(level), check_rng(rng)
    resamples = check_count("resamples", resamples, minimum=FEWEST_RESAMPLES)
    check_missing(missing)
    n_jobs = check_jobs(n_jobs)
    if data is None:
        check_unused("without data=", where=where, ignore=ignore)
    groups = {"item": item, "cluster": cluster, "strata": strata, "by": by}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    read = cache(partial(_read, arrays=arrays, data=data, groups=groups, shared=shared))
    settings = {"average": average, "pos_label": pos_label, "options": options}
    settings |= {"bounds": bounds, "resolution": resolution}
    if by is not None:
        check_unused("with by=", block=block)

    def score(rows: Integers | None = None, asked: Any = name) -> Scored:
        def inputs(found: Metric) -> Inputs:
            return read(found.name, found.forms).of_rows(rows)

        if callable(asked):
            return _of_function(asked, len(arrays), inputs, settings, serial=block is not None)
        found = find_metric(asked)
        return found.scored(inputs(found), settings, n_jobs)

    scored = score()
    if by is not None and len(scored.inputs.labels) > 2:
        raise InputError("by= takes one system, or the two to compare.")
    if resamples > (most := MOST_VALUES // scored.statistic.systems):
        raise InputError(f"resamples={resamples:,} is past the limit of {most:,}.")

    better, design = _direction(better, scored), Design.of(scored.inputs, block)
    end_of_input()
    order = best_first(scored.estimates, better)
    resampled = Resampled.of(scored.statistic, design, order, resamples, n_jobs, generator)
    resampled = _checked(resampled, scored, level)

    name, inputs, notes = scored.metric.name, scored.inputs, scored.inputs.notes
    labels = tuple(inputs.labels[i] for i in order) if inputs.labels else ()
    model = _model(name, resampled, order, labels)
    sample = infer(model, "auto", generator)
    replicates = Replicates.of(resampled, scored.estimates[order], order)
    scores = Quantity(
        name,
        sample[name],
        labels,
        "system" if labels else "",
        _confidence(resampled, replicates, order, level),
        bounds=replicates.bounds,
        percent=name in ("accuracy", "balanced_accuracy"),
        pairs=replicates if len(labels) > 1 else None,
    )
    quantities = [scores]
    if len(labels) > 1:
        quantities.append(Comparisons(scores, level).ranks(better or "higher"))

    noun = "segment" if scored.metric.forms[-1] == "text" else "item"
    about = {
        "title": name if average in (None, "binary") else f"{average} {name}",
        "extent": design.extent(noun),
    }
    result = Result.of(
        "metric", model, sample, quantities, level, generator, notes, better=better, about=about
    )
    unit = noun if design.clusters is None else design.unit
    result.described(describe_metric, unit, resamples)
    if (slices := inputs.groups.get("by")) is None:
        return result
    whole = scores
    if len(labels) == 2:
        pair = order.tolist()
        whole = Comparisons(scores, level).difference(*pair)
        result.about = {**about, "sliced_pair": pair}
        first, second = map(label_text, inputs.labels)
        result.summary += ["", f"Each slice's value is {first} \N{MINUS SIGN} {second}."]
    return with_slices(result, _slicing(slices, score, resamples, n_jobs, generator), whole)


def _slicing(
    slices: Factor,
    score: Callable[[Integers], Scored],
    resamples: int,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Slicing:
    """The metric of each slice's items, or two systems' difference in it."""

    def scored(i: int) -> Scored:
        return score(np.flatnonzero(slices.codes == i))

    def part(i: int) -> Part:
        if (own := scored(i)).statistic.count < 2:
            raise InputError("One item shows no spread.")
        name, order = own.metric.name, np.arange(len(own.estimates))
        design = Design.of(own.inputs, None)
        resampled = Resampled.of(own.statistic, design, order, resamples, n_jobs, rng)
        resampled = settled(resampled, name, own.estimates)
        replicates = Replicates.of(resampled, own.estimates, order)

        def intervals(level: float) -> list[Interval]:
            if len(order) == 2:
                return list(with_width(replicates.by_method(level, 0, 1)).values())
            return [one for (one,) in _confidence(resampled, replicates, order, level).values()]

        return Part(_model(name, resampled, order, own.inputs.labels), name, intervals)

    def value(i: int) -> float:
        first, *other = scored(i).estimates.tolist()
        return float(first - sum(other))

    return Slicing(slices.name, slices.levels, slices.counts().astype(float), part, value)


def _checked(resampled: Resampled, scored: Scored, level: float) -> Resampled:
    """Refuse what the data cannot support, and note what it barely does."""
    name, statistic, notes = scored.metric.name, scored.statistic, scored.inputs.notes
    if isinstance(statistic, Quantile):
        effect = resampled.design_effects.max()
        notes += reach_notes(name, statistic.samples[0].share, statistic.count, effect, level)
    notes += resampled.undefined_notes(name)
    if resampled.constant.any() and not statistic.counted:
        notes.append(
            Caution(
                "The items show no variation in this metric, so its interval is only the least "
                "that their number or rounding allows."
            )
        )
    return settled(resampled, name, scored.estimates)


def _model(name: str, resampled: Resampled, order: Integers, labels: tuple[Label, ...]) -> Model:
    """A plain mean has the model that `mean` gives it. Anything else has the general one."""
    statistic, design = resampled.statistic, resampled.design
    if not isinstance(statistic, Summed) or statistic.scores is None or design.layers > 1:
        return BayesianBootstrap.of(name, resampled)
    scores, bounds = statistic.scores[order], statistic.bounds
    clusters = np.arange(design.count) if design.clusters is None else design.clusters
    sizes = np.bincount(clusters).astype(float)
    means = np.array([np.bincount(clusters, row) for row in scores]) / sizes
    on_bounds = share_on_bounds(scores, bounds)
    units = Units(means, sizes / design.count, sizes, on_bounds, bounds, statistic.resolution)
    dim = "system" if labels else ""
    sample = units.sample(design.unit, float(scores.var())) if len(scores) == 1 else None
    return units.model(name, labels=labels, dim=dim, draws=draw_count(resampled), sample=sample)


def _confidence(
    resampled: Resampled, replicates: Replicates, order: Integers, level: float
) -> dict[str, list[Interval]]:
    """Each method's interval for each system, led by any that needs no resampling."""
    exact = exact_intervals(resampled.statistic, level) if resampled.design.simple else []
    each = []
    for place, system in enumerate(order):
        intervals = replicates.by_method(level, place)
        if exact:
            first = replace(exact[system], estimate=replicates.values[place])
            intervals = {first.method: first, **intervals}
        each.append(with_width(intervals))
    return {method: [found[method] for found in each] for method in each[0]}


def _of_function(
    function: Callable[..., Any],
    arrays: int,
    read: Callable[[Metric], Inputs],
    settings: Mapping[str, Any],
    serial: bool,
) -> Scored:
    """Score with a function, or with the named metric that gives the same values."""
    passed = {key: settings[key] for key in ("average", "pos_label") if takes(function, key)}
    if passed := {key: value for key, value in passed.items() if value is not None}:
        function = partial(function, **passed)
    settings = {**settings, **dict.fromkeys(passed)}
    twin, options = named_twin(function)
    named = find_metric(twin) if twin else None
    build = partial(of_function, function=function, serial=serial)
    form: tuple[Form, ...] = ("any",)
    own = Metric(name_of(function), form * max(arrays, 1), build, None)
    scored = own.scored(read(own), settings)
    # The named metric may refuse what the function accepts, such as an AUC of several classes.
    with suppress(InputError):
        if named:
            same = replace(named, name=own.name).scored(read(named), {**settings, **options})
            if np.allclose(same.estimates, scored.estimates, rtol=1e-6, atol=1e-14):
                return replace(same, estimates=scored.estimates)
    return scored


def _read(
    name: str,
    forms: tuple[Form, ...],
    arrays: Sequence[Any],
    data: Any,
    groups: Mapping[str, Any],
    shared: Mapping[str, Any],
) -> Inputs:
    if len(arrays) != len(forms):
        wanted = "one array" if len(forms) == 1 else "the truth and then the output"
        raise InputError(
            f"{name} takes {wanted}, but got {len(arrays)}. "
            "For several systems, give a dict of them in last place."
        )
    notes: list[str] = []
    if data is not None:
        from howsure.data.metric_table import from_table

        arrays, groups, notes = from_table(data, forms, arrays, groups, **shared)
    inputs = read_inputs(forms, arrays, groups, shared["missing"])
    inputs.notes[:0] = notes
    return inputs


def _direction(better: Better | None, scored: Scored) -> Better | None:
    """A single system is not judged, so its direction need not be stated."""
    known, names = scored.metric.better, (scored.metric.name, scored.inputs.name)
    if better is not None or (len(scored.inputs.labels) > 1 and not known):
        return resolve_better(better, Scale(tuple(map(str, names))))
    return known or ("lower" if any(map(is_cost, names)) else None)
