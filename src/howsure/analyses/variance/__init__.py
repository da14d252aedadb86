"""Where does a score's spread come from?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from howsure.analyses.variance.design import RESIDUAL, Layout
from howsure.analyses.variance.fit import VarianceStudy
from howsure.core.checks import check_choice, check_level, check_positive, check_rng
from howsure.core.errors import InputError
from howsure.core.groups import crossed, label_text, repeats
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_resolution
from howsure.core.types import Bounds, Engine, Integers, Missing, Rng
from howsure.data.columns import names_of
from howsure.data.observations import Observations, Question
from howsure.data.observe import observe
from howsure.results.result import Result

# Runs that share one of these are related, so it is a source whether or not it is listed.
_SHARED = ("model", "task", "seed", "fold")


@refusing_once
def variance(
    data: Any,
    *,
    score: Any = None,
    sources: Any = None,
    varied: Any = None,
    item: Any = None,
    step: Any = None,
    prior: Mapping[str, float] | None = None,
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
    """How much of a score's spread comes from each source, such as the data split or the seed.

    The model is score = mean + an effect for each source + residual, each Normal(0, its sd).
    Sources may be crossed or nested, balanced or not, or varied one at a time. The counterparts
    are ANOVA's estimates with modified large-sample intervals.

    Parameters
    ----------
    data : data frame or path
        A row for each run.
    score : column
        The scores.
    sources : list of columns
        Each holds the level that a run used; blank means held fixed. Write "split:init" for each
        combination of two: their interaction, or a source whose labels restart within another.
    varied : column, optional
        In place of `sources`, where each run varied one source: names that source.
    item : column, optional
        Item ids, where each run has a row for each item. Its score is then their mean.
    step : column, optional
        The step of training, where each run has a row for each. Its last score is used.
    prior : dict, optional
        For any source, the scale of a half-Cauchy prior on its sd, in the data's units.
    percent : bool, optional
        Whether scores run from 0 to 100.
    bounds : (float, float), optional
        The score's range. By default it follows from the score's name and values.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `sd` and `share` for each source and the "residual", and the `mean`. Its
        `plot(relative_to=source)` shows each sd as a fraction of that source's.

    Examples
    --------
    >>> import howsure as hs
    >>> runs = {"split": list("aabbccdd"), "acc": [71.2, 71.5, 74.0, 73.6, 69.1, 69.3, 72.4, 72.9]}
    >>> result = hs.variance(runs, score="acc", sources=["split"])
    >>> round(result.confidence("sd", "split").estimate, 2)
    1.96
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    if bool(names_of(sources)) == (varied is not None):
        raise InputError("Give sources=, the columns of what was varied, or else varied=.")
    columns = [_columns(source) for source in names_of(sources)]
    # Roles of several columns let a blank be a level, so a single column is named twice.
    roles = {f"sources[{i}]": names * (1 + (len(names) == 1)) for i, names in enumerate(columns)}
    roles = (roles or {"varied": varied}) | {"item": item, "step": step}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    question = Question("run", _SHARED if columns else ("seed", "fold"), reads_wide=False)
    found = observe(data, question, roles, score=score, bounds=bounds, percent=percent, **shared)
    notes += found.notes
    if len(found.values) < 3:
        raise InputError(f"{len(found.values)} runs cannot show where their spread comes from.")
    order = np.argsort(found.values, kind="stable")
    values = found.values[order]
    levels = _named(found, columns, notes) if columns else _one_at_a_time(found)
    floor = max(resolve_resolution(values, resolution) ** 2 / 12, 1e-14 * values.var())
    design = Layout.of(
        values, {name: _in_order(codes[order]) for name, codes in levels.items()}, floor, notes
    )
    if prior is not None and not isinstance(prior, Mapping):
        raise InputError(f"prior={prior!r} must be a dict from sources to scales.")
    scales = {
        check_choice("prior", source, design.squares.sources): check_positive("prior", scale)
        for source, scale in (prior or {}).items()
    }
    fit = VarianceStudy(values, design, label_text(found.scale.name), found.scale.bounds, scales)
    return Result.of(fit, level, engine, generator, notes, scale=found.scale)


def _columns(source: Any) -> list[Any]:
    """A source's columns. A colon joins several; a list of one keeps a colon in a name."""
    return source.split(":") if isinstance(source, str) else names_of(source)


def _named(found: Observations, columns: list[list[Any]], notes: list[str]) -> dict[str, Integers]:
    levels = {}
    for i, names in enumerate(columns):
        factor = found.labels[f"sources[{i}]"]
        name = " × ".join(map(label_text, names))
        if name in levels or name == RESIDUAL:
            raise InputError(f"sources= has {name!r} twice, counting the residual. Give it once.")
        if any(None in label for label in factor.levels):  # type: ignore[operator]
            notes.append(f"Runs with a blank {name} count as sharing one fixed value of it.")
        levels[name] = factor.codes
    for role in _SHARED:
        if found.count(role) > 1 and repeats((factor := found.labels[role]).codes):
            notes.append(f"{factor.name!r} is taken as a source too. To leave it out, use ignore=.")
            levels[factor.name] = factor.codes
    return levels


def _one_at_a_time(found: Observations) -> dict[str, Integers]:
    """Each run has a new level of the source that it varied, and the fixed level of the others."""
    varied, runs = found.labels["varied"], np.arange(1, len(found.values) + 1)
    names = sorted(enumerate(map(label_text, varied.levels)), key=lambda pair: pair[1])
    return {name: crossed(np.where(varied.codes == code, runs, 0)) for code, name in names}


def _in_order(codes: Integers) -> Integers:
    """Number the levels by first appearance, so that their labels do not matter."""
    _, first, levels = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[levels]
