"""The records of calibration."""

RECORDS = {
    "calibration bins model": "models.calibration.bins.CalibrationBins",
    "calibration curve model": "models.calibration.curve.CalibrationCurve",
    "calibration ratios model": "models.calibration.ratios.CalibrationRatios",
    "error ratios": "frequentist.calibration.ratios.ErrorRatios",
}
