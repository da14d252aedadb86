"""What `coverage` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.checks import check_count
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import Clusters, label_text
from howsure.core.types import Floats, Label
from howsure.frequentist.clustered import clustered_wilson
from howsure.frequentist.proportions import wilson_for_size
from howsure.results.coverage.judging import Stack
from howsure.results.digits import level_text
from howsure.results.display import name_list
from howsure.results.document import Block, Printable, Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Coverage may fall this share of the miss rate below its claim: to 93% for a 95% interval.
TOLERATED = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Printable):
    """How often intervals held the truth. Print it for the findings in words.

    Attributes
    ----------
    repeats : int
        The number of data sets, or of enumerated outcomes.
    level : float
    notes : list of str

    Examples
    --------
    >>> import howsure as hs
    >>> from scipy import stats
    >>> hs.coverage(stats.binom(50, 0.8), lambda correct: hs.accuracy(correct, 50), truth=0.8)
    interval       claims   covers   too low   too high   mean width
    HPD               95%    95.1%      3.1%       1.8%        0.213
    equal-tailed      95%    95.1%      3.1%       1.8%        0.215
    confidence        95%    95.1%      3.1%       1.8%        0.215
    Exact, from 35 outcomes and their probabilities.
    """

    stacks: Mapping[Label, Stack]
    repeats: int
    probabilities: Floats | None
    level: float
    notes: Sequence[str]

    @property
    def exact(self) -> bool:
        """Whether the outcomes were enumerated, so that the figures have no simulation error."""
        return self.probabilities is not None

    @property
    def ok(self) -> bool:
        """Whether no 95% interval is shown to cover under 93%, and likewise at other levels."""
        return all(row["ok"] for row in self.rows())

    def table(self) -> "pd.DataFrame":
        """A row for each name, at full precision.

        `coverage`, `too_low`, `too_high` and `failed` are shares of the data sets; an interval
        is too low when it lies wholly below the truth. `lower` and `upper` are the interval for
        the coverage, and `width` is the mean width. Where a data set has several intervals of one
        name, `all_at_once` is the share of data sets in which they all held.

        Examples
        --------
        >>> import howsure as hs
        >>> found = hs.coverage(lambda rng: rng.normal(), lambda x: (x - 2, x + 2), truth=0)
        >>> found.table()[["claimed", "width"]].to_numpy().round(9).tolist()
        [[0.95, 4.0]]
        """
        import pandas as pd

        return pd.DataFrame(self.rows())

    def intervals(self) -> "pd.DataFrame":
        """Every interval with its truth, and its data set's number and probability.

        Examples
        --------
        >>> import howsure as hs
        >>> found = hs.coverage({0: 0.9, 5: 0.1}, lambda x: (x - 2, x + 2), truth=0)
        >>> found.intervals()[["probability", "lower", "upper", "covered"]]
           probability  lower  upper  covered
        0          0.9   -2.0    2.0     True
        1          0.1    3.0    7.0    False
        """
        import pandas as pd

        frames = [
            pd.DataFrame(
                {
                    "interval": [name] * len(stack.data_set),
                    "data_set": stack.data_set,
                    "probability": self.weights()[stack.data_set],
                }
                | {c: getattr(stack, c) for c in ("truth", "estimate", "lower", "upper", "covered")}
            )
            for name, stack in self.stacks.items()
        ]
        return pd.concat(frames, ignore_index=True)

    def plot(self, *names: Label, count: int = 100, ax: Any = None) -> "Figure":
        """Stack `count` intervals against the truth, in a panel for each name, by default all.

        These are the first simulated ones, or outcomes in proportion to their probabilities.

        Examples
        --------
        >>> import howsure as hs
        >>> found = hs.coverage(lambda rng: rng.normal(size=5), hs.mean, truth=0, repeats=50)
        >>> len(found.plot("HPD", "confidence").axes)
        2
        """
        from howsure.results.coverage.plots import plot_stacks
        from howsure.results.plots.figures import drawn

        if unknown := [name for name in names if name not in self.stacks]:
            raise InputError(
                f"No interval is named {listing(unknown)}. Choose from {listing(self.stacks)}."
            )
        stacks = {name: self.stacks[name] for name in names or self.stacks}
        shares = {row["interval"]: row["coverage"] for row in self.rows()}
        weights = self.weights() if self.exact else None
        return drawn(
            ax, plot_stacks, stacks, shares, weights, check_count("count", count, minimum=1)
        )

    def weights(self) -> Floats:
        """The probability of each data set."""
        even = np.full(self.repeats, 1 / self.repeats)
        return even if self.probabilities is None else self.probabilities

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table()`, without pandas."""
        return [{"interval": name} | self._summary(stack) for name, stack in self.stacks.items()]

    def blocks(self) -> list[Block]:
        rows = self.rows()

        def shares(key: str) -> list[str]:
            return [f"{row[key]:.1%}" for row in rows]

        columns = {
            "interval": [label_text(row["interval"]) for row in rows],
            "claims": [level_text(row["claimed"]) for row in rows],
            "covers": shares("coverage"),
        }
        if not self.exact:
            spans = zip(shares("lower"), shares("upper"), strict=True)
            columns[f"{level_text(self.level)} interval"] = [f"{a} to {b}" for a, b in spans]
        columns |= {"too low": shares("too_low"), "too high": shares("too_high")}
        if any(row["failed"] for row in rows):
            columns["failed"] = shares("failed")
        columns["mean width"] = [f"{row['width']:.3g}" for row in rows]
        if any((np.diff(stack.data_set) == 0).any() for stack in self.stacks.values()):
            columns["all at once"] = shares("all_at_once")
        cells = list(zip(*columns.values(), strict=True))
        blocks: list[Block] = [
            Table(list(columns), cells, "<" + ">" * (len(columns) - 1)),
            f"Exact, from {counted(self.repeats, 'outcome')} and their probabilities."
            if self.exact
            else f"From {counted(self.repeats, 'simulated data set')}.",
        ]
        if short := [label_text(row["interval"]) for row in rows if not row["ok"]]:
            blocks.append(f"Covers clearly less than it claims: {name_list(short)}.")
        return [*blocks, *(f"Note: {note}" for note in self.notes)]

    def _summary(self, stack: Stack) -> dict[str, Any]:
        """Data sets count by their probability, and the intervals within one count equally."""
        used, within, sizes = np.unique(stack.data_set, return_inverse=True, return_counts=True)
        chances = self.weights()[used] / self.weights()[used].sum()
        weights = (chances / sizes)[within]
        held: Floats = np.bincount(within, stack.covered) / sizes.astype(float)
        share = lower = upper = min(float(chances @ held), 1.0)
        if not self.exact:
            if len(used) > 1 and held.std() > 0 and sizes.max() > 1:
                interval = clustered_wilson(
                    Clusters(held, sizes.astype(float), chances), self.level
                )
            else:
                interval = wilson_for_size(share, len(used), self.level, "wilson")
            lower, upper = interval.lower, interval.upper
        failed = np.isnan(stack.lower)
        measured = ~failed & (weights > 0)
        widths = stack.upper[measured] - stack.lower[measured]
        return {
            "claimed": stack.claimed,
            "coverage": share,
            "lower": lower,
            "upper": upper,
            "too_low": float(weights @ (stack.upper < stack.truth)),
            "too_high": float(weights @ (stack.lower > stack.truth)),
            "failed": float(weights @ failed),
            "width": float(
                np.average(widths, weights=weights[measured]) if widths.size else np.nan
            ),
            "all_at_once": min(float(chances @ (held == 1)), 1.0),
            "data_sets": len(used),
            "ok": upper >= stack.claimed - TOLERATED * (1 - stack.claimed) - 1e-12,
        }
