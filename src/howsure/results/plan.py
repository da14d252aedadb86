"""What `plan` returns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.errors import counted
from howsure.frequentist.pairs import level_for_pairs
from howsure.frequentist.power import Design
from howsure.results.digits import level_text
from howsure.results.document import Block, Printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SIMULATIONS = 20_000
_COLUMNS = ("n", "unit", "width", "difference", "power", "simulated_power", "level", "models")


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Printable):
    """The size of an experiment, and what it can show. Print it for the answer in words.

    Attributes
    ----------
    n : int
        The number of items or seeds for each system.
    unit : str
        What `n` counts, such as "item" or "seed".
    width : float
        The expected width of the confidence interval, from end to end.
    difference, power : float or None
        A true difference, and the chance of detecting it. None where only a width was planned.
    solved : str
        Which of "n", "difference" and "power" was asked for.
    plausible : (float, float) or None
        That answer at the least and greatest noise that a pilot leaves plausible.
    level : float
    models : int
    notes : list of str

    Examples
    --------
    >>> import howsure as hs
    >>> found = hs.plan(difference=0.02, disagreement=0.1)
    >>> found.n, round(found.power, 2)
    (2043, 0.8)
    """

    n: int
    unit: str
    width: float
    difference: float | None
    power: float | None
    solved: str
    plausible: tuple[float, float] | None
    level: float
    models: int
    design: Design
    seed: int
    notes: Sequence[str] = field(default_factory=list)

    @cached_property
    def simulated_power(self) -> float | None:
        """The share of simulated experiments that detect `difference`, if there is one.

        Examples
        --------
        >>> import howsure as hs
        >>> round(hs.plan(difference=0.02, disagreement=0.1).simulated_power, 1)
        0.8
        """
        if self.difference is None:
            return None
        level, rng = level_for_pairs(self.level, self.models), np.random.default_rng(self.seed)
        return float(
            self.design.detections(self.n, self.difference, level, SIMULATIONS, rng).mean()
        )

    def rows(self) -> list[dict[str, Any]]:
        """The one row of `table()`, without pandas."""
        return [{name: getattr(self, name) for name in _COLUMNS}]

    def table(self) -> "pd.DataFrame":
        """The plan's figures, as a frame of one row.

        Examples
        --------
        >>> import howsure as hs
        >>> int(hs.plan(width=0.1).table()["n"][0])
        381
        """
        import pandas as pd

        return pd.DataFrame(self.rows())

    def to_json(self) -> str:
        """The row of `table()`, in a JSON array.

        Examples
        --------
        >>> import json
        >>> import howsure as hs
        >>> json.loads(hs.plan(width=0.1).to_json())[0]["n"]
        381
        """
        return json.dumps(self.rows(), indent=1)

    def plot(self, *, ax: Any = None) -> "Figure":
        """The power, or else the width, against the size of the experiment.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.plan(width=0.1).plot().axes[0].get_xlabel()
        'items'
        """
        from howsure.results.plots.figures import drawn

        return drawn(ax, self._draw)

    def _draw(self) -> "Figure":
        from matplotlib.ticker import PercentFormatter

        from howsure.results.plots.common import COLOURS
        from howsure.results.plots.figures import new_figure

        design, level = self.design, level_for_pairs(self.level, self.models)
        sizes = np.unique(np.linspace(max(self.n / 8, design.fewest()), 3 * self.n, 40).astype(int))
        if self.difference is None or self.power is None:
            curve, reached = [design.width(n, level) for n in sizes], self.width
            title = f"width of the {level_text(self.level)} interval"
        else:
            curve, reached = [design.power(n, self.difference, level) for n in sizes], self.power
            title = f"chance of detecting {self._amount(self.difference)}"
        figure, ax = new_figure(3.4)
        ax.plot(sizes, curve, color=COLOURS["credible"])
        ax.plot(self.n, reached, "o", color=COLOURS["confidence"], label=counted(self.n, self.unit))
        ax.set(xlabel=f"{self.unit}s", ylabel=title, xlim=(0, None), ylim=(0, None))
        if design.percent or self.difference is not None:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(alpha=0.3)
        ax.legend(frameon=False)
        return figure

    def blocks(self) -> list[Block]:
        size, level = counted(self.n, self.unit), level_text(self.level)
        interval = (
            f"a {level} interval about {self._amount(self.width)} wide "
            f"(± {self._amount(self.width / 2)})"
        )
        if self.difference is None or self.power is None:
            owner = "the difference" if self.models > 1 else "a score"
            lines = [f"{size} give {owner} {interval}."]
        else:
            lines = [
                f"{size} for each system detect a true difference of "
                f"{self._amount(self.difference)} in {self.power:.0%} of experiments, "
                f"with {interval}.",
                f"Of {SIMULATIONS:,} simulated experiments, {self.simulated_power:.1%} did so.",
            ]
        lines.append(f"This assumes {self.design.words()}.")
        if self.models > 2:
            lines.append(
                f"It allows for all comparisons among {self.models:,} models (Bonferroni)."
            )
        if self.plausible:
            low, high = map(self._answer, self.plausible)
            lines.append(
                f"The pilot leaves the noise uncertain: {self.solved} could be {low} to {high} "
                "(80% credible)."
            )
        return [*lines, *(f"Note: {note}" for note in self.notes)]

    def _amount(self, value: float) -> str:
        return f"{100 * value:.3g}%" if self.design.percent else f"{value:.3g}"

    def _answer(self, value: float) -> str:
        if not np.isfinite(value):
            return "out of reach"
        if self.solved == "difference":
            return self._amount(value)
        return f"{value:,.0f}" if self.solved == "n" else f"{value:.0%}"
