"""The records of format version 2, and the type that holds each in memory.

A file has only the records' names. docs/file-format.md lists their fields, and a test holds the two
together, so a type may move or be renamed but its saved fields may not change.
"""

from importlib import import_module

from howsure.core.errors import InputError

# Each type is a path within howsure, so that a file imports only the models that it holds.
RECORDS = {
    # Results and their parts
    "quantity": "comparisons.quantity.Quantity",
    "contrast": "comparisons.verdicts.Contrast",
    "clusters": "core.groups.Clusters",
    "labels": "core.groups.Factor",
    "interval": "core.interval.Interval",
    "scale": "core.scale.Scale",
    "diagnostics": "inference.diagnostics.Diagnostics",
    "result": "results.answer.Answer",
    "origin": "results.answer.Origin",
    "table": "results.document.Table",
    # Posteriors
    "draws with margins": "models.closed_forms.mixture.JointDraws",
    "normal mixture": "models.closed_forms.mixture.NormalMixture",
    "draws": "models.closed_forms.posterior.Draws",
    "distribution": "models.closed_forms.posterior.Exact",
    "distribution function": "models.closed_forms.posterior.Tabulated",
    # Models and their priors
    "additive model": "models.additive.AdditiveModel",
    "confusion model": "models.confusion.ConfusionModel",
    "operating curve model": "models.operating_curve.OperatingCurve",
    "best of n model": "models.best_of.BestOf",
    "mean curves model": "models.curves.MeanCurves",
    "errors of a curve": "models.curves.StepErrors",
    "scaling law model": "models.scaling.ScalingLaw",
    "slices model": "models.slices.Slices",
    "judged sums": "frequentist.prediction_powered.JudgedSums",
    "judged model": "models.judged.JudgedScores",
    "joint model": "models.base.Joint",
    "submodel": "models.base.Submodel",
    "beta-binomial model": "models.binomial.BetaBinomial",
    "bayesian bootstrap": "models.bootstrap.BayesianBootstrap",
    "estimated ratings model": "models.bradley_terry.clustered.EstimatedRatings",
    "davidson model": "models.bradley_terry.davidson.Davidson",
    "calibration bins model": "models.calibration.bins.CalibrationBins",
    "calibration curve model": "models.calibration.curve.CalibrationCurve",
    "calibration ratios model": "models.calibration.ratios.CalibrationRatios",
    "cluster correlation model": "models.means.cluster_correlation.ClusterCorrelation",
    "difference model": "models.difference.Difference",
    "paired means model": "models.difference.PairedMeans",
    "effect sizes model": "models.effect_sizes.EffectSizes",
    "formula model": "models.formula.FormulaModel",
    "breakdown model": "models.leaderboard.Breakdown",
    "pooled scores model": "models.leaderboard.PooledScores",
    "published means model": "models.leaderboard.PublishedMeans",
    "published shares model": "models.leaderboard.PublishedShares",
    "dirichlet means model": "models.means.dirichlet.DirichletMeans",
    "student means model": "models.means.student.StudentMeans",
    "negative binomial model": "models.negative_binomial.NegativeBinomialRate",
    "paired outcomes model": "models.paired.PairedOutcomes",
    "gamma-poisson model": "models.poisson.GammaPoisson",
    "informed means model": "models.informed.InformedMeans",
    "partial pooling model": "models.pooling.PartialPooling",
    "half-student prior": "models.priors.HalfStudent",
    "formula priors": "models.priors.ModelPriors",
    "normal prior": "models.priors.NormalPrior",
    "flexible regression model": "models.regression.flexible_noise.FlexibleRegression",
    "regression likelihood": "models.regression.likelihood.RegressionLikelihood",
    "normal regression model": "models.regression.normal_noise.NormalRegression",
    "regression prior": "models.regression.prior.RegressionPrior",
    "seeds model": "models.seeds.model.SeedModel",
    "seeds prior": "models.seeds.priors.PriorChoices",
    "suite bootstrap": "models.suite.SuiteBootstrap",
    "task differences model": "models.task_differences.TaskDifferences",
    "variance model": "models.variance.VarianceModel",
    "vote shares model": "models.votes.VoteShares",
    # Reduced data
    "covariates": "data.covariates.Covariates",
    "formula design": "data.formula_rows.FormulaDesign",
    "formula rows": "data.formula_rows.FormulaRows",
    "linear design": "data.linear_design.LinearDesign",
    "predictor": "data.linear_design.Predictor",
    "matches": "data.matches.Matches",
    "coded product": "data.model_matrix.CodedProduct",
    "grouping": "data.model_matrix.Grouping",
    "model matrix": "data.model_matrix.ModelMatrix",
    "scaling rows": "data.scaling_rows.ScalingRows",
    "score bins": "data.score_bins.ScoreBins",
    "setting": "data.trials.Setting",
    "trials": "data.trials.Trials",
    "axis of runs": "data.seed_runs.Axis",
    "runs": "data.seed_runs.Runs",
    "suite runs": "data.task_runs.SuiteRuns",
    "task runs": "data.task_runs.TaskRuns",
    # The frequentist side
    "mean squares": "frequentist.anova.MeanSquares",
    "outcome pairs": "frequentist.board_pairs.OutcomePairs",
    "published pairs": "frequentist.board_pairs.PublishedPairs",
    "bootstrap replicates": "frequentist.bootstrap.Replicates",
    "error ratios": "frequentist.calibration.ratios.ErrorRatios",
    "estimate": "frequentist.estimate.Estimate",
    "analysis of variance": "frequentist.henderson.Anova",
    "least squares": "frequentist.least_squares.LeastSquares",
    "task gaps": "frequentist.new_task.TaskGaps",
    "power law fit": "frequentist.power_law.PowerLawFit",
    "t pairs": "frequentist.pairs.Pairs",
    "crossed factor": "frequentist.seeds.crossed.CrossedFactor",
    "seed estimates": "frequentist.seeds.intervals.SeedEstimates",
    "seed study": "frequentist.seeds.study.Study",
    "jackknife": "resampling.jackknife.Jackknife",
}
_NAMES = {path: name for name, path in RECORDS.items()}


def record_name(kind: type) -> str:
    """The name under which a type is saved."""
    path = f"{kind.__module__.removeprefix('howsure.')}.{kind.__name__}"
    if path not in _NAMES:
        raise TypeError(f"{path} is not a record of the file format.")
    return _NAMES[path]


def record_type(name: str) -> type:
    """The type that holds a record."""
    if name not in RECORDS:
        raise InputError(f"The file holds a {name!r}, which is unknown. Upgrade howsure.")
    module, _, kind = RECORDS[name].rpartition(".")
    return getattr(import_module(f"howsure.{module}"), kind)
