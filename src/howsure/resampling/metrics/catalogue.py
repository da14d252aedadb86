"""The metrics that have names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from howsure.core.checks import check_unused
from howsure.core.errors import InputError, listing
from howsure.core.types import Better, Floats
from howsure.data.metric_arrays import Form, Inputs
from howsure.resampling.metrics import classes, text, values
from howsure.resampling.metrics.functions import takes
from howsure.resampling.statistic import Statistic


@dataclass(frozen=True)
class Metric:
    """A metric's name, the form of each array, and what builds its statistic from them.

    `build` takes the `Inputs`. Its other parameters are the options that the metric accepts.
    """

    name: str
    forms: tuple[Form, ...]
    build: Callable[..., Statistic]
    better: Better | None = "higher"

    def scored(
        self, inputs: Inputs, options: Mapping[str, Any], n_jobs: int | None = None
    ) -> "Scored":
        """Build the statistic, refusing options that it would ignore, and find its values."""
        taken = {key: value for key, value in options.items() if takes(self.build, key)}
        check_unused(f"with {self.name}", **{**options, **dict.fromkeys(taken)})
        if takes(self.build, "n_jobs"):
            taken["n_jobs"] = n_jobs
        statistic = self.build(inputs, **taken)
        estimates = statistic.estimates()
        for system in np.flatnonzero(~np.isfinite(estimates)).tolist():
            raise InputError(
                f"{self.name} is {estimates[system]} for {inputs.called(system)}, "
                "so it has no interval."
            )
        if statistic.smooth:
            # Rounding can take a perfect score just past its bound.
            estimates = np.clip(estimates, *statistic.bounds)
        return Scored(self, inputs, statistic, estimates)


@dataclass(frozen=True, eq=False)
class Scored:
    """A metric on its data, with each system's plain value."""

    metric: Metric
    inputs: Inputs
    statistic: Statistic
    estimates: Floats


_VALUES: tuple[Form, ...] = ("numbers",)
_PAIRS: tuple[Form, ...] = ("numbers", "numbers")
_LABELS: tuple[Form, ...] = ("labels", "labels")
_TEXT: tuple[Form, ...] = ("references", "text")


def _family(forms: tuple[Form, ...], build: Callable[..., Statistic], *names: str) -> list[Metric]:
    return [Metric(name, forms, partial(build, name=name)) for name in names]


METRICS = {
    metric.name.lower(): metric
    for metric in [
        Metric("mean", _VALUES, values.mean, None),
        Metric("median", _VALUES, partial(values.percentile, fraction=0.5), None),
        Metric("std", _VALUES, values.std, "lower"),
        Metric("accuracy", _LABELS, classes.accuracy),
        *_family(_LABELS, classes.overall, "balanced_accuracy", "mcc"),
        *_family(_LABELS, classes.retrieval, "precision", "recall", "f1"),
        *_family(("labels", "numbers"), classes.ranking, "auc", "average_precision"),
        Metric("mae", _PAIRS, partial(values.error, power=1), "lower"),
        Metric("rmse", _PAIRS, partial(values.error, power=2), "lower"),
        Metric("r2", _PAIRS, values.r2),
        Metric("pearson", _PAIRS, values.pearson),
        Metric("spearman", _PAIRS, values.spearman),
        Metric("bleu", _TEXT, text.bleu),
        Metric("chrf", _TEXT, text.chrf),
        *_family(_TEXT, text.rouge, "rouge1", "rouge2", "rougeL"),
        Metric("meteor", _TEXT, text.meteor),
    ]
}


def find_metric(name: object) -> Metric:
    """The metric of this name, in any letter case."""
    if not isinstance(name, str):
        raise InputError(
            "Give the metric first, as a name or a function: metric('f1', truth, predictions)."
        )
    key = name.strip().lower().replace("-", "_")
    if key in METRICS:
        return METRICS[key]
    if key in ("max", "maximum", "min", "minimum") or re.fullmatch(r"p(0+|100)(\.0*)?", key):
        raise InputError(
            f"{name!r} has no interval: a sample cannot show how far the population goes past its "
            "own extreme, and no resample does. Use a percentile, such as 'p95' or 'p5'."
        )
    if re.fullmatch(r"p\d{1,2}(\.\d+)?", key):
        return Metric(key, _VALUES, partial(values.percentile, fraction=float(key[1:]) / 100), None)
    known = [metric.name for metric in METRICS.values()]
    guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(key, known, 1))
    raise InputError(
        f"{name!r} is not a metric.{guess} Choose from {listing(known, 40)}, a percentile such as "
        "'p90', or give a function."
    )
