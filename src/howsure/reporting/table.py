"""Several Results side by side, as a table for a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from howsure.core.checks import check_choice
from howsure.core.errors import InputError, listing
from howsure.core.groups import label_text
from howsure.core.notes import caveat
from howsure.core.types import Label
from howsure.models.seeds.model import seed_model
from howsure.results.digits import Digits, level_text
from howsure.results.display import (
    collapse_sentence,
    digits_for,
    emphasised,
    estimate_cells,
    name_list,
    score_name,
)
from howsure.results.document import Block, Printable, Table
from howsure.results.exports import latex_table, latex_text, markdown_table, markdown_text
from howsure.results.methods import interval_text, random_units
from howsure.results.result import Result

_ARROWS = {"higher": " \N{UPWARDS ARROW}", "lower": " \N{DOWNWARDS ARROW}", None: ""}
_ABSENT = "\N{EN DASH}"


@dataclass(frozen=True, eq=False, repr=False)
class PaperTable(Printable):
    """What `table` returns. Print it, or export it.

    Attributes
    ----------
    table : Table
        The cells, as text.
    bold : frozenset of (row, column)
    caption : str
    """

    table: Table
    bold: frozenset[tuple[int, int]]
    caption: str

    def blocks(self) -> list[Block]:
        rows = [
            [f"*{cell}" if (i, j) in self.bold else cell for j, cell in enumerate(row)]
            for i, row in enumerate(self.table.rows)
        ]
        star = ["Here a star stands for bold."] * bool(self.bold)
        return [Table(self.table.header, rows, self.table.align), self.caption, *star]

    def to_latex(self) -> str:
        r"""A `table` with its caption, which needs only `booktabs`.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.table({"test": hs.accuracy(873, 1000)}).to_latex().splitlines()[0]
        '\\begin{table}'
        """
        caption = rf"\caption{{{latex_text(self.caption)}}}"
        lines = r"\begin{table}", r"\centering", caption, latex_table(self.table, self.bold)
        return "\n".join([*lines, r"\end{table}"])

    def to_markdown(self) -> str:
        """The table and its caption in Markdown.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.table({"test": hs.accuracy(873, 1000)}).to_markdown().splitlines()[2]
        '|  | 87.3% (85.1% to 89.3%) |'
        """
        return f"{markdown_table(self.table, self.bold)}\n\n{markdown_text(self.caption)}"


class _Cell(NamedTuple):
    text: str
    is_bold: bool
    runs: int | None


def table(
    results: Any,
    *,
    quantity: str | None = None,
    spread: Literal["interval", "sd"] = "interval",
) -> PaperTable:
    """Set several metrics or data sets side by side, with a row for each model.

    Parameters
    ----------
    results : dict or list of Result
        One for each column, by its heading; in a list, each goes by its score's name. Where each
        model has a Result of its own, a column is a dict of those by model.
    quantity : str, optional
        By default, the one that each analysis ranks.
    spread : {"interval", "sd"}, default "interval"
        What follows each estimate: its HPD interval, or for `seeds` the sd of the runs.

    Returns
    -------
    PaperTable
        With `to_latex` and `to_markdown`. The caption says what the cells are, and what was
        dropped. Seed studies add the number of runs, and a column for each config column.

    Examples
    --------
    >>> import howsure as hs
    >>> runs = {"config": ["new"] * 3 + ["old"] * 3, "acc": [0.91, 0.93, 0.92, 0.71, 0.73, 0.75]}
    >>> print(hs.table([hs.seeds(runs)], spread="sd").to_markdown().splitlines()[2])
    | new | 3 | **0.920 ± 0.010** |
    """
    check_choice("spread", spread, ("interval", "sd"))
    given = _by_heading(results)
    every = [one for own in given.values() for one in own.values()]
    if len(levels := {one.level for one in every}) > 1:
        raise InputError(f"The Results have different levels ({listing(levels)}). Use one.")
    columns = {name: _column(own, quantity, spread) for name, own in given.items()}
    labels = list(dict.fromkeys(label for own in columns.values() for label in own))
    header, rows = _names(every, labels, quantity)
    align, bold = "<" * len(header), set[tuple[int, int]]()

    counts = [{x.runs for own in columns.values() if (x := own.get(label))} for label in labels]
    has_runs = not any(None in one for one in counts)
    is_even = all(len(one) == 1 for one in counts)
    if has_runs and is_even:
        header.append("runs")
        rows = [[*row, f"{count:,}"] for row, (count,) in zip(rows, counts, strict=True)]
    for name, cells in columns.items():
        first = next(iter(given[name].values()))
        header.append(name + _ARROWS[_shown(first, quantity).better or first.better])
        for i, cell in enumerate(map(cells.get, labels)):
            if cell and cell.is_bold:
                bold.add((i, len(rows[i])))
            has_own = cell and cell.runs and not (has_runs and is_even)
            count = f" [{cell.runs:,}]" if cell and has_own else ""
            rows[i].append(cell.text + count if cell else _ABSENT)
    in_brackets = not (has_runs and is_even) and any(any(one) for one in counts)
    caption = _caption(given, spread, bool(bold), in_brackets)
    return PaperTable(Table(header, rows, align.ljust(len(header), ">")), frozenset(bold), caption)


def _by_heading(results: Any) -> dict[str, dict[Label, Result]]:
    """Each column's Results by model, or its one Result under None."""
    results = [results] if isinstance(results, Result) else results
    if isinstance(results, list | tuple) and all(isinstance(one, Result) for one in results):
        names = list(map(score_name, results))
        if len(set(names)) < len(names):
            raise InputError(
                f"The Results' scores are {listing(names)}. Give a dict of them by heading."
            )
        results = dict(zip(names, results, strict=True))
    named = results.items() if isinstance(results, Mapping) else ()
    given: Any = {label_text(k): dict(v) if isinstance(v, Mapping) else {None: v} for k, v in named}
    parts = [list(own.values()) for own in given.values()]
    if not parts or not all(own and all(isinstance(x, Result) for x in own) for own in parts):
        raise InputError("results must be a list of Results, or a dict of them by heading.")
    return given


def _shown(result: Result, quantity: str | None) -> Any:
    return result.quantity(quantity) if quantity else result.compared


def _column(
    results: Mapping[Label, Result], quantity: str | None, spread: str
) -> dict[Label, _Cell]:
    cells = {}
    for name, result in results.items():
        shown, runs = _shown(result, quantity), _runs(result)
        if name is not None and len(shown) > 1:
            raise InputError(f"The Result of {name!r} has several labels. Give it as a column.")
        if spread == "sd" and not (runs and shown is result.compared):
            raise InputError("spread='sd' is for the means of seeds, which have runs.")
        # A typical sd keeps two digits.
        sds = [own.std(ddof=1) for own in runs.values() if np.ptp(own)]
        digits = (
            Digits.supporting(2 * float(np.median(sds)), None) if sds else digits_for(result, shown)
        )
        texts, best = estimate_cells(result, shown), emphasised(result, shown)
        for i, label in enumerate(shown.labels or [result.about.get("model")]):
            own = runs.get(label)
            if spread == "sd" and own is not None:
                sd = f" ± {digits(own.std(ddof=1))}" if len(own) > 1 else ""
                texts[i] = digits(own.mean()) + sd
            count = None if own is None else len(own)
            cells[label if name is None else name] = _Cell(texts[i], i in best, count)
    return cells


def _runs(result: Result) -> dict[Label, np.ndarray]:
    """Each config's scores, where the Result is of a seed study."""
    if result.analysis != "seeds" or result.model is None:
        return {}
    runs = seed_model(result.model).study.runs
    return {
        label: runs.values[runs.config.codes == i] for i, label in enumerate(runs.config.levels)
    }


def _names(
    results: Sequence[Result], labels: Sequence[Label], quantity: str | None
) -> tuple[list[str], list[list[str]]]:
    """The first columns: one for each factor that all the Results have, or else one of names."""
    factors = {tuple(one.about.get("factors", ())) for one in results}
    names = list(factors.pop()) if len(factors) == 1 else []
    if len(names) > 1 and all(isinstance(x, tuple) and len(x) == len(names) for x in labels):
        return names, [list(map(label_text, label)) for label in labels]  # type: ignore[call-overload]
    heading = names[0] if len(names) == 1 else _shown(results[0], quantity).dim
    return [heading], [["" if label is None else label_text(label)] for label in labels]


def _caption(
    given: Mapping[str, Mapping[Label, Result]], spread: str, has_bold: bool, has_counts: bool
) -> str:
    every = [one for own in given.values() for one in own.values()]
    first, analyses = every[0], dict.fromkeys(one.fitted.analysis for one in every)
    cells = (
        "Means ± the sd of the runs" if spread == "sd" else f"Estimates with {interval_text(first)}"
    )
    sentences = [
        f"{cells}{', and in square brackets the number of runs' * has_counts}, from howsure's "
        f"{name_list(list(analyses))}.",
        *(sentence for one in every for sentence in random_units(one)),
    ]
    if has_bold:
        sentences.append(
            "Bold marks all that cannot be told from a column's best, at "
            f"{level_text(first.level)} for all of its comparisons at once."
        )
    for name, own in given.items():
        for one in own.values():
            limits = filter(None, [collapse_sentence(one.fitted), caveat(one.dropped)])
            sentences += [f"{name}: {limit}" for limit in limits]
    return " ".join(dict.fromkeys(filter(None, sentences)))
