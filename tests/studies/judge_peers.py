"""Prediction-powered inference by other packages, in their own environment."""

import numpy as np


def ppi(labels, judge):
    from ppi_py import ppi_mean_ci

    labels, judge = np.array(labels, float), np.array(judge, float)
    known = ~np.isnan(labels)
    return [
        float(np.ravel(x)[0])
        for x in ppi_mean_ci(labels[known], judge[known], judge[~known], alpha=0.05)
    ]


def glide(labels, judge):
    from glide.estimators import PPIMeanEstimator

    try:
        found = PPIMeanEstimator().estimate(np.array(labels, float), np.array(judge, float))
    except ValueError:
        # It refuses labels that are all alike, which counts as a miss.
        return None
    interval = found.confidence_interval
    return [float(interval.lower_bound), float(interval.upper_bound)]
