"""Which settings of a search matter, and what would its winner score again?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.quantity import POOLED, Quantity
from howsure.core.checks import check_choice, check_level, check_rng
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import Factor, label_text
from howsure.core.interval import by_methods
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_better, resolve_resolution, sign_of
from howsure.core.types import UNIT, Better, Bounds, Engine, Missing, Rng
from howsure.data.columns import factor_of, find_column, names_of
from howsure.data.observations import Observations, Question
from howsure.data.observe import observe
from howsure.data.trials import Trials
from howsure.frequentist.searches import best_of_interval, order_trend
from howsure.inference.engines import infer
from howsure.models.additive import AdditiveModel
from howsure.models.base import Joint
from howsure.models.best_of import BestOf
from howsure.results.result import Result
from howsure.results.text.sweep import describe_sweep
from howsure.results.trial_noise import TrialNoise, pooled_trials

_QUESTION = Question("trial", ("model", "seed", "truth"))
_FEWEST_FOR_BEST_OF = 4


@refusing_once
def sweep(
    data: Any,
    *,
    score: Any = None,
    settings: Any = None,
    method: Any = None,
    seed: Any = None,
    step: Any = None,
    n: int | None = None,
    adaptive: bool = False,
    better: Better | None = None,
    prior: Any = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Which settings of a random or grid search matter, and what its winner is worth.

    Settings may be numbers on any scale, labels, or absent from some trials. A trial that failed
    counts as the worst in the best of n trials, as it used some of the budget.

    Parameters
    ----------
    data : data frame or path
        A row for each run, or for each of its steps. Runs with the same settings are repeats.
    score : column, optional
        The scores.
    settings : list of columns, optional
        What was searched over. By default, what a tracker lists as settings.
    method : column, optional
        Tells apart several searches, which are compared at equal budgets.
    seed, step : column, optional
        As for `seeds`.
    n : int, optional
        The validation set's size, for a score that is a share of its items.
    adaptive : bool, default False
        Whether later trials were chosen from earlier scores. There is then no `best_of`.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    prior : dict or Result, optional
        seed_sd= is the sd of one trial over seeds, as for `seeds`; or an earlier seed study.
    percent : bool, optional
        Whether scores run from 0 to 100.
    bounds : (float, float), optional
        The score's range. By default it follows from the score's name and values.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        With "drop", trials that failed are left out of the best of n too.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "nuts"}, default "auto"
        How to compute the posterior of the settings' effects.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With each setting's `importance`, its `effect` at each (setting, value), `best_of` for each
        n or (method, n), and the `shrunk_score` of each trial, which is named by its row.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> rate, dropout, luck = np.random.default_rng(0).random((3, 60))
    >>> trials = {"rate": rate, "dropout": dropout, "acc": 0.9 - (rate - 0.5) ** 2 + luck / 50}
    >>> search = hs.sweep(trials, score="acc", settings=["rate", "dropout"])
    >>> search.credible("importance", "rate").lower > 0.9
    True
    """
    level, generator = check_level(level), check_rng(rng)
    check_choice("adaptive", adaptive, (False, True))
    named = [*names_of(method), *names_of(settings)] if settings is not None else None
    roles = {"settings": named, "seed": seed, "step": step}
    found = observe(
        data,
        _QUESTION,
        roles,
        score=score,
        columns={"searches": method} if settings is None else {},
        where=where,
        missing=missing,
        ignore=ignore,
        bounds=bounds,
        percent=percent,
    )
    methods = [find_column(found.frame, "method", name) for name in names_of(method)]
    columns = list(dict.fromkeys([*methods, *found.columns.get("model", [])]))
    if not columns:
        raise InputError(
            f"Name what was searched over with settings=, from {listing(found.frame.columns, 20)}."
        )
    found = replace(found, labels={**found.labels, "model": factor_of(found.frame, columns)})
    notes, better, limits = (
        list(found.notes),
        resolve_better(better, found.scale),
        found.scale.bounds,
    )
    finished = found.take(~np.isnan(found.values))
    if failed := len(found) - len(finished):
        notes.append(
            f"{counted(failed, 'run')} failed. Such runs count as the worst in the best of n, and "
            "the settings' effects are those among the others."
        )
    rounding = resolve_resolution(finished.values, resolution)
    trials = Trials.of(finished, columns, better)
    notes += [note for setting in trials.settings for note in setting.notes]
    if not np.ptp(trials.scores):
        raise InputError("Every trial has the same score, so there is nothing to explain.")
    noise = TrialNoise.given(prior, n, trials, limits)

    additive = AdditiveModel(trials)
    sample = infer(additive, engine, generator)
    noise = noise or TrialNoise.of_residuals(additive, sample.draws, better)
    count = len(sample["importance"].flat)
    parts: list[Any] = [pooled_trials(trials, noise, rounding, limits, count)]
    if not adaptive:
        parts.append(replace(_best_of(found, methods, better, rounding), draws=count))
        notes += order_trend(finished.values, better)
    for part in parts:
        sample = sample.beside(infer(part, "auto", generator), generator)

    reason = "it is a share of a model's variance, which no exact interval covers"
    quantities = [
        Quantity(
            "importance",
            sample["importance"],
            additive.sources,
            "setting",
            {},
            reason,
            bounds=UNIT,
            percent=True,
            better="higher",
        ),
        Quantity("effect", sample["effect"], additive.shown[0], "setting_value"),
        Quantity(
            "shrunk_score",
            sample["shrunk_score"],
            trials.labels,
            "trial",
            {},
            POOLED,
            bounds=limits,
            group="trials",
        ),
    ]
    if not adaptive:
        best = parts[1]
        intervals = [
            best_of_interval(scores, budget, level, rounding, limits, best.sign)
            for scores, budgets in zip(best.scores, best.budgets, strict=True)
            for budget in budgets
        ]
        reason = "so few trials cannot bound the best of so many"
        quantities.insert(
            1,
            Quantity(
                "best_of",
                sample["best_of"],
                best.labels,
                best.dim,
                by_methods(intervals),
                reason,
                bounds=limits,
                uses_median=True,
            ),
        )
    about = {"score": label_text(found.scale.name)}
    facts: dict[str, Any] = {"better": better, "scale": found.scale, "about": about}
    result = Result.of(
        "sweep", Joint((additive, *parts)), sample, quantities, level, generator, notes, **facts
    )
    return result.described(describe_sweep, trials, noise.source, parts[0].apart).checked()


def _best_of(found: Observations, methods: list[Any], better: Better, rounding: float) -> BestOf:
    """Each run is one draw of its search. Budgets double, up to the number of runs."""
    sign = sign_of(better)
    signed = np.nan_to_num(sign * found.values, nan=np.nanmin(sign * found.values))
    search = (
        factor_of(found.frame, methods) if methods else Factor.of("", np.zeros(len(found), int))
    )
    scores, budgets, labels = [], [], list[Any]()
    for code in np.argsort(list(map(label_text, search.levels))):
        own = np.sort(signed[search.codes == code])
        if len(own) < _FEWEST_FOR_BEST_OF:
            raise InputError(
                f"The method {search.levels[code]!r} has {counted(len(own), 'trial')}, and needs "
                f"at least {_FEWEST_FOR_BEST_OF}. Leave it out with where=."
            )
        scores.append(sign * own)
        budgets.append(2 ** np.arange(len(own).bit_length()))
        labels += [(search.levels[code], n) if methods else n for n in budgets[-1].tolist()]
    dim = "method_n" if methods else "n"
    return BestOf(
        tuple(scores), tuple(budgets), tuple(labels), dim, sign, rounding, found.scale.bounds
    )
