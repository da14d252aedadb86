"""Draws that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import Interval
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.regions import separate_pieces
from howsure.results.digits import level_text
from howsure.results.display import column_table, digits_for, interval_table, statement
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result


@dataclass(frozen=True, eq=False)
class GivenVariable(Quantity):
    """A quantity whose posterior may have any shape, so that its HPD may come in pieces."""

    def _credible(self, level: float, method: str) -> Sequence[Interval]:
        intervals = super()._credible(level, method)
        if method != "hpd":
            return intervals
        found = (separate_pieces(draws, level) for draws in self.draws.T)
        return [
            replace(one, lower=pieces[0][0], upper=pieces[-1][1], segments=pieces)
            if pieces
            else one
            for one, pieces in zip(intervals, found, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class GivenPosterior(Fit):
    """The user's variables, and how well they were sampled."""

    analysis: ClassVar[str] = "summarize"

    variables: tuple[GivenVariable, ...]
    diagnostics: Diagnostics

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        return Solution(self.variables, self.diagnostics)

    def describe(self, result: Result) -> list[Block]:
        found, main = self.diagnostics, result.quantity()
        chains, draws = main.posterior.values.shape[:2]
        health = f"From {chains * draws:,} draws in {chains:,} chain{'s' * (chains > 1)}"
        if found.ess is not None:
            health += f": at least {found.ess:,.0f} effective, R-hat at most {found.rhat:.3f}"
        if len(result.quantities) > 1 or main.labels:
            return [*self._table(result), f"{health}."]
        name, median = label_text(main.name), digits_for(result, main)(result.credible().estimate)
        return [
            interval_table(result, main, f"{name} {median} (median)"),
            statement(result, main, "your model and data", name),
            f"{health}.",
        ]

    def _table(self, result: Result) -> list[Block]:
        names, rows, level = [], [], level_text(result.level)
        for quantity in result.quantities:
            hpd, eti = (quantity.credible(result.level, method) for method in ("hpd", "eti"))
            for i, label in enumerate(quantity.labels or [None]):
                digits = digits_for(result, quantity, i)
                names.append(quantity.name + f"[{label_text(label)}]" * bool(quantity.labels))
                rows.append([digits(hpd[i].estimate), digits.span(hpd[i]), digits.span(eti[i])])
        header = "median", f"{level} credible\nHPD", f"{level} credible\nequal-tailed"
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        return column_table("variable", names, columns)

    def _no_likelihood(self) -> InputError:
        return InputError(
            "A summary holds only draws, not your model's likelihood. Check the model with "
            "pymc.sample_posterior_predictive and ArviZ's plot_ppc_dist."
        )
