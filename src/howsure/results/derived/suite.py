"""A suite's quantities, and what follows from them: profiles and comparisons of two models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.quantity import POOLED, Quantity, method_key
from howsure.comparisons.verdicts import Contrast
from howsure.core.checks import check_choice
from howsure.core.groups import label_text
from howsure.core.interval import by_method
from howsure.core.scale import difference_bounds
from howsure.core.types import POSITIVE, Better, Floats
from howsure.frequentist.new_task import TaskGaps
from howsure.frequentist.suite import Counterparts, counterparts_of, percentile_difference
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.suite import AGGREGATES, SuiteBootstrap, posterior_draws
from howsure.models.task_differences import TaskDifferences
from howsure.resampling.within_tasks import Series
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.text.suite import (
    TITLES,
    describe_new_task,
    improvement_remarks,
    these_tasks,
)

IMPROVEMENT = "probability_of_improvement"
OVER = ("these_tasks", "new_task")
_OWN_DIRECTIONS: dict[str, Better] = {"optimality_gap": "lower", "profile": "higher"}


def suite_model(result: Answer) -> SuiteBootstrap:
    """The model of a result of `hs.suite`."""
    assert isinstance(result.model, SuiteBootstrap)
    return result.model


def quantities_of(
    model: SuiteBootstrap,
    series: Mapping[str, Series],
    sample: Sample,
    about: Mapping[str, Any],
    level: float,
    rng: np.random.Generator,
) -> list[Quantity]:
    """Each series' posterior beside its confidence intervals."""
    counterparts = counterparts_of(list(series.values()), about["resamples"], rng)
    return [
        _quantity(model, name, sample, counterpart, about["method"], level)
        for name, counterpart in zip(series, counterparts, strict=True)
    ]


def profile(result: Answer, thresholds: Floats) -> Quantity:
    """The share of each model's runs that beat each of these thresholds."""
    model = replace(suite_model(result), thresholds=tuple(thresholds.tolist()))
    return _further(result, model, "profile", model.profile())


def improvement(result: Answer, a: int, b: int) -> Quantity:
    """The chance that a run of a is better than a run of b, on one of these tasks."""
    model = suite_model(result)
    return _further(result, model, IMPROVEMENT, model.improvement(a, b))


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """The percentile interval of a difference, and the probability of improvement."""
    if quantity.name not in AGGREGATES or quantity.pairs is None:
        return Counterpart(f"in {quantity.name} on these tasks")
    model, level = suite_model(result), result.level
    bounds = difference_bounds(quantity.bounds)
    corrected = [one.within(bounds) for one in quantity.pairs.intervals(a, b, level)]
    series, resamples = model.series[quantity.name], result.about["resamples"]
    percentile = percentile_difference(series, a, b, resamples, level, result.generator())
    is_corrected = result.about["method"] == "corrected"
    intervals = [*corrected, percentile] if is_corrected else [percentile, *corrected]
    chance = improvement(result, a, b)
    first, second = (label_text(quantity.labels[i]) for i in (a, b))
    return Counterpart(
        f"in {TITLES[quantity.name]} on {these_tasks(model.data)}" + ", paired" * model.data.paired,
        by_method(*intervals),
        [chance],
        improvement_remarks(result, chance, first, second),
    )


def compare_over(result: Any, a: int, b: int, over: str, rope: float) -> Any:
    """The Result for the difference on a new task; None where it is about these tasks."""
    if check_choice("over", method_key(over).replace("-", "_"), OVER) == "these_tasks":
        return None
    suite, rng = suite_model(result), result.generator()
    gaps = TaskGaps.of(suite.data, a, b, suite.bounds, suite.resolution)
    has_folds = bool(suite.data.runs[a].folds.any() or suite.data.runs[b].folds.any())
    model = TaskDifferences.of(gaps, suite.bounds[1] - suite.bounds[0], by_task=has_folds)
    sample, bounds = infer(model, "auto", rng), (-model.reach, model.reach)
    confidence = by_method(gaps.prediction_interval(result.level).within(bounds))
    quantities = [
        Quantity("difference", sample["difference"], confidence=confidence, bounds=bounds),
        Quantity("typical_difference", sample["typical_difference"], bounds=bounds),
        Quantity("task_spread", sample["task_spread"], bounds=POSITIVE),
    ]
    if has_folds:
        pooled, reason = sample["shrunk_difference"], POOLED
        quantities.append(
            Quantity("shrunk_difference", pooled, gaps.tasks, "task", {}, reason, bounds=bounds)
        )
    first, second = (label_text(suite.data.models[i]) for i in (a, b))
    new_task = result.of(
        "compare",
        model,
        sample,
        quantities,
        result.level,
        rng,
        result.notes,
        better=suite.better,
        contrast=Contrast(first, second, rope),
    )
    new_task.dropped = result.dropped
    return new_task.described(describe_new_task, len(gaps.tasks))


def _further(result: Answer, model: SuiteBootstrap, name: str, series: Series) -> Quantity:
    """A quantity that is computed only when it is asked for."""
    rng = result.generator()
    sample = Sample.of(posterior_draws({name: series}, rng))
    return quantities_of(model, {name: series}, sample, result.about, result.level, rng)[0]


def _quantity(
    model: SuiteBootstrap,
    name: str,
    sample: Sample,
    counterparts: Counterparts,
    method: str,
    level: float,
) -> Quantity:
    confidence = counterparts.intervals(level)
    quantity = Quantity(
        name,
        sample[name],
        confidence={method: confidence[method]} | confidence,
        bounds=counterparts.series.bounds,
        better=_OWN_DIRECTIONS.get(name),
    )
    models = model.data.models
    if name in AGGREGATES:
        return replace(quantity, labels=models, dim="model", pairs=counterparts.pairs())
    if name == "profile":
        labels = tuple((one, threshold) for one in models for threshold in model.thresholds)
        quantity = replace(quantity, labels=labels, dim="model_threshold")
    return replace(quantity, percent=True)
