"""The models of calibration errors: of bins of claims, of a curve, and of bins of sds."""
