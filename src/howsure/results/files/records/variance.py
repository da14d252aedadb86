"""The records of `variance`."""

RECORDS = {
    "variance model": "models.variance.VarianceModel",
    "analysis of variance": "frequentist.henderson.Anova",
    "mean squares": "frequentist.anova.MeanSquares",
}
