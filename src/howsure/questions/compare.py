"""Is a better than b?"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import Contrast, check_rope
from howsure.core.checks import check_choice, check_level, check_rng, check_unused
from howsure.core.errors import Fix, InputError
from howsure.core.groups import label_text
from howsure.core.interval import by_method
from howsure.core.refusals import end_of_input, refusing_once
from howsure.core.scale import is_binary, resolve_better, resolve_resolution
from howsure.core.types import UNIT, Better, Bounds, Engine, Missing, Rng, Weight
from howsure.data.items import is_table
from howsure.data.pairing import pair
from howsure.data.two_systems import read_sides, read_table_of_two, runs_of_both
from howsure.frequentist.proportions import difference_of_intervals
from howsure.inference.engines import ENGINES, infer
from howsure.inference.sample import Sample
from howsure.models.binomial import BetaBinomial
from howsure.models.closed_forms.quadrature import difference
from howsure.models.difference import Difference, Side
from howsure.results.result import Result
from howsure.results.sequential import sequence_of_items, sequence_of_results, with_sequence
from howsure.results.slices import fallen_tasks, with_slices
from howsure.results.text.difference import describe_difference
from howsure.results.two_systems import (
    Design,
    counts_interval,
    independent_design,
    paired_design,
    slicing_of,
)


@refusing_once
def compare(
    a: Any,
    b: Any = None,
    *,
    paired: bool | None = None,
    score: Any = None,
    model: Any = None,
    item: Any = None,
    cluster: Any = None,
    by: Any = None,
    weight: Weight = "item",
    rope: float | None = None,
    better: Better | None = None,
    names: Sequence[str] | None = None,
    prior: Any = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    sequential: bool = False,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """The difference a - b between two systems, with a verdict.

    Right and wrong answers on shared items get a Dirichlet posterior beside the Bonett-Price
    interval and McNemar's test. Graded scores get the posterior of `mean` for their differences,
    beside the t interval.
    The items count as a random sample. Where the tables have seeds, so do those, as in `seeds`.

    Parameters
    ----------
    a, b : array-like, data frame, path or Result
        Each system's per-item scores, or its Result. Leave out b for one table that has both,
        as two score columns or by a column of models.
    paired : bool, optional
        Whether both were scored on the same items. By default scores are paired and Results are
        not. Items are matched by `item`, else by a pandas index, else by position.
    score : column or two columns, optional
        The column of scores in the tables.
    model : column or list of columns, optional
        In one table of both systems, what tells them apart. They are taken in the order of
        `names`, or else of the alphabet.
    item : column, list of columns or array-like, optional
        Item ids. Scores with one id are attempts at one item, and are averaged.
    cluster : column, array-like, function or pattern, optional
        Groups related items. A function or a regular expression is applied to each item id.
        Unpaired arrays take a tuple of two arrays.
    by : column, list of columns or array-like, optional
        Slices of the items, such as their task or a field of a log. Several columns are crossed.
    weight : {"item", "cluster"}, default "item"
        Whether items or clusters count equally.
    rope : float, optional
        Differences up to this size, in the data's units, count as practically equal.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    names : (str, str), optional
        What to call the two systems.
    prior : optional
        For graded or clustered scores, the (mean, sd) of a Normal prior on the difference. For
        paired outcomes, four Dirichlet counts: only a right, only b, both, neither. For unpaired
        ones, a prior of `accuracy`.
    percent : bool, optional
        Whether graded scores run from 0 to 100.
    bounds : (float, float), optional
        The range of a graded score.
    resolution : float, optional
        The step to which graded scores were rounded. By default, their last digit.
    sequential : bool, default False
        Give a confidence interval and a verdict that stay valid however often you look as items
        come in, and whenever you stop. They need more items than a size fixed in advance.
    where : dict, optional
        Keeps the rows of the tables that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores, and with items that only one side has.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level, which the verdict also uses.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantity `difference`, a `verdict`, `probabilities()` and `gate()`.
        `by` adds each slice's difference, as `slice` and `shrunk_slice`.

    Examples
    --------
    >>> import howsure as hs
    >>> new, old = [1] * 56 + [0] * 44, [1] * 50 + [0] * 50
    >>> result = hs.compare(new, old)
    >>> result.verdict, round(result.confidence().p_value, 5)
    ('better', 0.03125)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("paired", paired, (None, True, False))
    if check_choice("sequential", sequential, (False, True)):
        check_unused("with sequential=True", by=by)
    if names is not None and (isinstance(names, str) or len(names) != 2):
        raise InputError(f"names={names!r} must be two names, such as ('new', 'old').")
    given = None if names is None else (label_text(names[0]), label_text(names[1]))
    if b is not None:
        check_unused("with both a and b", model=model)
    sequence, slicing, size, named = None, None, None, {}
    if isinstance(a, Result) or isinstance(b, Result):
        if paired or not (isinstance(a, Result) and isinstance(b, Result)):
            raise InputError(
                "Results hold no items to pair. Give two Results, or two sets of scores."
            )
        check_unused("with Results", score=score, item=item, cluster=cluster, where=where)
        check_unused("with Results", prior=prior, percent=percent, bounds=bounds)
        check_unused("with Results", resolution=resolution, ignore=ignore, by=by)
        called, better = _distinct(given), _direction_of_results(a, b, better)
        design, scale = (
            _of_results(a, b, level, notes),
            replace(a.scale, bounds=a.quantity().bounds),
        )
        sequence = sequence_of_results(a, b, level) if sequential else None
        for name, side in zip(called, (a, b), strict=True):
            notes += [f"{name}: {note}" for note in side.notes]
        dropped = [
            f"{extent} in {x}" for x, s in zip(called, (a, b), strict=True) for extent in s.dropped
        ]
    else:
        options = {"paired": paired, "score": score, "weight": weight}
        options |= {"where": where, "missing": missing, "ignore": ignore}
        if b is not None:
            first, second = read_sides(a, b, item=item, cluster=cluster, by=by, **options)
        elif is_table(a):
            roles = {"model": model, "item": item, "cluster": cluster, "by": by}
            first, second = read_table_of_two(a, roles=roles, **options)
            first, second = (
                (second, first) if given == (second.model, first.model) else (first, second)
            )
        else:
            raise InputError("Give both a and b, or one table with score=[column_a, column_b].")
        called = _distinct(given, (first.model, second.model), (_name(a), _name(b)))
        if runs := runs_of_both(first, second, called, paired is not False):
            if sequential or weight != "item" or by is not None:
                raise InputError("With seeds, none of sequential=, weight= and by= can be used.")
            from howsure.results.seed_study import SeedBeliefs, SeedOptions, seed_study

            settings = SeedOptions(
                better=resolve_better(better, first.scale, second.scale),
                level=level,
                engine=engine,
                beliefs=SeedBeliefs.of(None if prior is None else {"difference": {called: prior}}),
                resolution=resolution,
                missing=missing,
            )
            runs = replace(runs, scale=first.scale.with_range(runs.parts.values, bounds, percent))  # type: ignore[union-attr]
            return seed_study(runs, settings, generator).compare(*called, rope=rope)
        both = pair(first, second, paired, missing)
        first, second, notes, dropped = both.a, both.b, list(both.notes), []
        better = resolve_better(better, first.scale, second.scale)
        raw = np.concatenate([first.raw, second.raw])
        scale, step = (
            first.scale.with_range(raw, bounds, percent),
            resolve_resolution(raw, resolution),
        )
        if first.scale.names != second.scale.names:
            # Each side is then named after its system, and not after the score.
            named = {"score": "accuracy" if is_binary(raw) else "score"}
        choose = paired_design if both.paired else independent_design
        design = choose(first, second, weight, prior, scale.bounds, step, level)
        slicing, size = slicing_of(both, weight, scale.bounds, step), len(first)
        if sequential:
            sequence = sequence_of_items(
                first, second, both.paired, weight, scale.bounds, step, level
            )
    contrast = Contrast(*called, check_rope(rope, scale.bounds))
    if design.model is not None:
        sample = infer(design.model, engine, generator)
    else:
        sample = _already_fitted(a, b, engine, generator)
    limits = -design.reach, design.reach
    quantity = Quantity(
        "difference",
        sample["difference"],
        confidence=by_method(design.interval.within(limits)) if design.interval else {},
        no_confidence="both results need one of their own, at this level",
        bounds=limits,
        percent=design.percent,
        uses_median=design.informative,
    )
    result = Result.of(
        "compare",
        design.model,
        sample,
        [quantity],
        level,
        generator,
        notes,
        better=better,
        contrast=contrast,
        scale=scale,
        about={**design.about, **named, "size": size},
    )
    result.dropped = [*result.dropped, *dropped]
    result = with_sequence(result, sequence) if sequence else result
    result.with_prior_checked().described(describe_difference, design.basis, _random(a))
    if slicing and by is not None:
        return with_slices(result, slicing)
    if slicing and not sequential:
        result.conclusion = " ".join([result.conclusion, *fallen_tasks(result, slicing)])
    return result


def _random(a: Any) -> str:
    if isinstance(a, Result):
        return "Each result keeps what it treated as random."
    return "The items, or any clusters of them, are treated as a random sample."


def _of_results(a: Result, b: Result, level: float, notes: list[str]) -> Design:
    """The main quantities of two Results."""
    first, second = a.quantity(), b.quantity()
    if len(first) > 1 or len(second) > 1:
        raise InputError("A Result with several labels compares them itself: result.compare(a, b).")
    if first.name != second.name:
        raise InputError(
            f"a estimates {first.name!r} and b {second.name!r}. Compare like with like."
        )
    for signed, plain in ((a, b), (b, a)):
        main = plain.quantity()
        is_fraction = main.bounds == UNIT or (
            main.bounds[1] > 100 and 0 <= main.estimates(level)[0] <= 1
        )
        if signed.scale.percent and not plain.scale.percent and is_fraction:
            raise InputError("One Result is in percent and the other from 0 to 1. Use one unit.")
    notes.append("If both used the same items, pair their per-item scores for a sharper answer.")

    model, interval = None, None
    sides: Any = [one.model for one in (a, b) if one.analysis in ("accuracy", "mean")]
    if len(sides) == 2 and all(isinstance(side, Side.__value__) for side in sides):
        model = Difference.of(*sides)
    if model and all(isinstance(side, BetaBinomial) for side in sides):
        interval = counts_interval(sides[0], sides[1], level)
    elif (one := a.about.get("estimate")) and (other := b.about.get("estimate")):
        interval = (one - other).interval(level, "welch", test=True)
    elif a.level == b.level == level and first.recommended[0] and second.recommended[0]:
        interval = difference_of_intervals(a.confidence(), b.confidence())
    reach = max(first.bounds[1] - second.bounds[0], second.bounds[1] - first.bounds[0])
    informative = first.uses_median or second.uses_median
    return Design(model, "as independent results", interval, reach, first.percent, informative)


def _already_fitted(a: Result, b: Result, engine: str, rng: np.random.Generator) -> Sample:
    if check_choice("engine", engine, ENGINES) not in ("auto", "exact"):
        raise InputError(f"These Results are already fitted. Give engine={engine!r} to each.")
    end_of_input()
    posterior = difference(a.quantity().posterior, b.quantity().posterior, rng)
    return Sample({"difference": posterior}, a.diagnostics.weakest(b.diagnostics))


def _direction_of_results(a: Result, b: Result, better: Better | None) -> Better:
    """As the Results have it, or as their scores' names and logs suggest."""
    if better is None and len({a.better, b.better} - {None}) > 1:
        raise InputError("a and b disagree on which way is better. State better=.")
    if (better := better or a.better or b.better) is None and a.about.get("undirected"):
        raise InputError(
            "A rate may count failures or successes, so say which way is better: better='lower' "
            "or better='higher'.",
            Fix(better="lower"),
        )
    return resolve_better(better, a.scale, b.scale)


def _distinct(*choices: tuple[str, str] | None) -> tuple[str, str]:
    """The first of these pairs of names that tells the two systems apart."""
    usable = (names for names in choices if names and all(names) and names[0] != names[1])
    return next(usable, ("a", "b"))


def _name(data: Any) -> str:
    """A file's stem or a Series's name; empty for anything else."""
    if isinstance(data, str | os.PathLike):
        return label_text(Path(data).stem)
    name = None if is_table(data) else getattr(data, "name", None)
    return "" if name is None else label_text(name)
