"""Small results of the calibration analyses, for the test that old files still load."""

import numpy as np

import howsure as hs


def _classifier():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, 200)
    return hs.calibration(correct=rng.random(200) < confidence**2, confidence=confidence, bins=4)


def _regression():
    rng = np.random.default_rng(0)
    sd = rng.uniform(1, 2, 100)
    return hs.regression_calibration(rng.normal(0, 1.5 * sd), np.zeros(100), sd, levels=[0.9])


def _classes():
    rng = np.random.default_rng(0)
    scores = rng.random((2, 12))
    return hs.classifier(rng.random(12) < scores[0], dict(zip("ab", scores, strict=True)))


RESULTS = {
    "calibration": _classifier,
    "regression_calibration": _regression,
    "classifier": _classes,
    "roc": lambda: _classes().curve("roc", ("a", 1)),
}
