"""A regression's calibration in format version 1, which holds its curve and its bins."""

from types import SimpleNamespace

from howsure.frequentist.calibration.ratios import ErrorRatios
from howsure.models.base import Joint
from howsure.models.calibration.curve import CalibrationCurve
from howsure.models.calibration.ratios import CalibrationRatios
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """Model the area and ENCE from those."""
    ratios = ErrorRatios(old.ratios.n, old.ratios.rmse, old.ratios.rmv, old.ratios.shape)
    result.model = Joint((CalibrationCurve.of(old.counts), CalibrationRatios.of(ratios)))
    prior = tuple(old.shares.prior)
    result.about = {"curve": old.curve, "counts": old.counts, "ratios": ratios, "prior": prior}
    return result
