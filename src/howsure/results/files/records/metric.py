"""The records of a metric."""

RECORDS = {
    "bayesian bootstrap": "models.bootstrap.BayesianBootstrap",
    "bootstrap replicates": "frequentist.bootstrap.Replicates",
    "jackknife": "resampling.jackknife.Jackknife",
}
