"""Optuna's and opda's answers about a search. This runs in their environment."""

import numpy as np


def fanova(columns):
    """Each setting's importance, from a dict of columns whose last is the score."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    *names, score = columns
    spaces = {
        name: CategoricalDistribution(sorted(set(values)))
        if isinstance(values[0], str)
        else FloatDistribution(min(values), max(values))
        for name, values in ((name, list(columns[name])) for name in names)
    }
    study = optuna.create_study()
    for *settings, value in zip(*columns.values(), strict=True):
        params = dict(zip(names, settings, strict=True))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=spaces, value=value))
    evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
    found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return [float(found[name]) for name in names if name != score]


def opda_band(scores, budgets):
    """The 95% band of the median best of each budget, for scores from 0 to 1."""
    from opda.nonparametric import EmpiricalDistribution

    low, _, high = EmpiricalDistribution.confidence_bands(np.array(scores), 0.95, 0, 1, n_jobs=1)
    return np.transpose([high.quantile_tuning_curve(budgets), low.quantile_tuning_curve(budgets)])
