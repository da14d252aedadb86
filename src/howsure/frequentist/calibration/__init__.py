"""Confidence intervals of calibration errors."""
