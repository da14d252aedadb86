"""A classifier's calibration in format version 1, which holds its bins but not its items."""

from types import SimpleNamespace

from howsure.models.base import Joint
from howsure.models.calibration.bins import CalibrationBins
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """Model the errors from the bins' counts."""
    shares = old.shares
    bins = CalibrationBins(shares.hits, shares.n, shares.claimed, old.edges, old.labels)
    result.model = Joint((bins, bins.unpooled(tuple(shares.prior))))
    result.about = {"kind": old.kind, "binning": old.binning}
    return result
