"""The records of regressions."""

RECORDS = {
    "normal regression model": "models.regression.normal_noise.NormalRegression",
    "flexible regression model": "models.regression.flexible_noise.FlexibleRegression",
    "regression likelihood": "models.regression.likelihood.RegressionLikelihood",
    "regression prior": "models.regression.prior.RegressionPrior",
    "least squares": "frequentist.least_squares.LeastSquares",
    "linear design": "data.linear_design.LinearDesign",
    "predictor": "data.linear_design.Predictor",
}
