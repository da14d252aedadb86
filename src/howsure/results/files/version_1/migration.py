"""Reading format version 1, whose structure names the classes and fields of howsure 0.2.0.

The saved draws and intervals are kept as they are. Each analysis's module here turns the old
reduced data into today's model, by which the result plots, compares and is checked.
"""

from collections import defaultdict
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import xarray as xr

from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import Contrast
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.inference.diagnostics import Diagnostics
from howsure.models.closed_forms.mixture import JointDraws, NormalMixture
from howsure.models.closed_forms.posterior import Draws, Exact, Tabulated
from howsure.results.answer import Answer, Origin
from howsure.results.display import describe_any
from howsure.results.files.encoding import Decoder
from howsure.results.text.difference import describe_difference

# For each kind of fit: its analysis, and the module here that upgrades it.
_FITS = {
    "CountedAccuracy": ("accuracy", "means"),
    "ClusteredAccuracy": ("accuracy", "means"),
    "EstimatedMean": ("mean", "means"),
    "MeanOfValues": ("mean", "means"),
    "MeanOfSeries": ("mean", "means"),
    "SkewedMean": ("mean", "means"),
    "MeanOfOutcomes": ("mean", "means"),
    "MeanOfClusteredOutcomes": ("mean", "means"),
    "PairedOutcomes": ("compare", "means"),
    "IndependentOutcomes": ("compare", "means"),
    "MeanDifference": ("compare", "means"),
    "IndependentResults": ("compare", None),
    "PoissonRate": ("rate", "rate"),
    "WinRate": ("win_rate", "win_rate"),
    "SeedStudy": ("seeds", "seeds"),
    "VarianceStudy": ("variance", "variance"),
    "NormalRegression": ("regression", "regression"),
    "FlexibleRegression": ("regression", "regression"),
    "ResampledMetric": ("metric", "metric"),
    "Leaderboard": ("leaderboard", "leaderboard"),
    "SuiteAggregates": ("suite", "suite"),
    "NewTask": ("compare", "suite"),
    "ArenaRatings": ("arena", "arena"),
    "BinnedCalibration": ("calibration", "calibration"),
    "ForecastCalibration": ("regression_calibration", "regression_calibration"),
    "GivenPosterior": ("summarize", None),
    "LabelDifference": ("difference", None),
}
# The types whose fields are the same today. Any other becomes a namespace with its `type`.
_UNCHANGED = (Contrast, Diagnostics, Draws, Exact, Interval, JointDraws, NormalMixture, Tabulated)
_QUANTITIES = ("Quantity", "CalibrationError", "GivenVariable")


def migrated[R: Answer](structure: Any, tree: xr.DataTree, result_type: type[R]) -> R:
    """The result that a file of version 1 holds."""
    result = _OldDecoder(tree, result_type).decoded(structure)
    rows = tree["table"].to_dataset().to_dataframe()
    result.quantities = [_as_stated(quantity, rows) for quantity in result.quantities]
    result.described(describe_any)
    if result.contrast:
        further = result.summary if len(result.quantities) > 1 else []
        result.described(describe_difference, "as it was saved", "").further = further
    return result


class _OldDecoder(Decoder):
    def decoded(self, value: Any) -> Any:
        match value:
            case {"array": name}:
                return self.tree["howsure"][name].to_numpy()
            case {"type": name, "fields": saved}:
                return self._built(name, {key: self.decoded(part) for key, part in saved.items()})
        return super().decoded(value)

    def _built(self, name: str, saved: dict[str, Any]) -> Any:
        if name == "Result":
            return self._result(saved.pop("fit"), saved)
        if name in _QUANTITIES:
            return Quantity(**saved, any_shape=name == "GivenVariable")
        for kind in _UNCHANGED:
            if kind.__name__ == name:
                return kind(**saved)
        return SimpleNamespace(**saved, type=name)

    def _result(self, fit: SimpleNamespace, saved: dict[str, Any]) -> Answer:
        if fit.type not in _FITS:
            raise InputError(f"The file holds a {fit.type!r}, which is unknown.")
        analysis, module = _FITS[fit.type]
        result = self.result_type(analysis, **saved, is_migrated=True)
        if fit.type == "LabelDifference":
            arguments = fit.quantity, fit.a, fit.b, saved["contrast"].rope
            result.origin = Origin(fit.source, "difference", arguments)
        if module is None:
            return result
        return import_module(f"{__package__}.{module}").upgrade(fit, result)


def _as_stated(quantity: Quantity, rows: Any) -> Quantity:
    """The quantity with the credible intervals of the file's table, to the last digit."""
    own = rows[(rows["quantity"] == quantity.name) & (rows["kind"] == "credible")]
    stated = defaultdict(list)
    for row in own.itertuples():
        interval = Interval(row.estimate, row.lower, row.upper, row.level, "credible", row.method)
        stated[row.method.partition(",")[0]].append(interval)
    if quantity.any_shape:
        # The table has only the span of a region that comes in pieces.
        found = quantity.credible(stated["hpd"][0].level, "hpd")
        pairs = zip(stated["hpd"], found, strict=True)
        stated["hpd"] = [replace(one, segments=again.segments) for one, again in pairs]
    return replace(quantity, stated={method: stated[method] for method in ("hpd", "eti")})
