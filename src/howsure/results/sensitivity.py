"""Whether another reasonable prior would change a conclusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.types import Label
from howsure.results.answer import Answer
from howsure.results.derived.refit import refitted
from howsure.results.digits import level_text
from howsure.results.display import digits_for, name_list
from howsure.results.document import Block, Printable, Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

AS_FITTED = "as fitted"
# An interval has changed when an end moves by this share of its width.
LARGEST_SHIFT = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Printable):
    """What `Result.sensitivity` found. Print it for the findings in words.

    Attributes
    ----------
    results : mapping of str to Result
        The analysis under each prior, starting with the one "as fitted".

    Examples
    --------
    >>> import howsure as hs
    >>> hs.accuracy(873, 1000).sensitivity().ok
    True
    >>> hs.accuracy(7, 10, prior=(90, 10)).sensitivity().ok
    False
    """

    results: Mapping[str, Answer]

    @property
    def ok(self) -> bool:
        """Whether the verdicts stay, and no interval's end moves by a quarter of its width."""
        return not any(map(self._change, self.results))

    def table(self) -> "pd.DataFrame":
        """The main quantity's HPD interval under each prior, and how far its ends moved."""
        import pandas as pd

        labels = self._fitted.quantity().labels or [None]
        rows = [
            (
                name,
                label,
                interval.estimate,
                interval.lower,
                interval.upper,
                shift,
                not self._change(name),
            )
            for name, result in self.results.items()
            for label, shift in zip(labels, self._shifts(name), strict=True)
            for interval in [result.credible(label=label, method="hpd")]
        ]
        return pd.DataFrame(
            rows, columns=["prior", "label", "estimate", "lower", "upper", "shift", "ok"]
        )

    def plot(self, label: Label = None) -> "Figure":
        """Prior beside posterior, over each prior's interval, for the label that moves most."""
        from howsure.results.plots.common import plot_priors

        position = self._most_moved() if label is None else self._fitted.quantity().position(label)
        return plot_priors(self.results, position)

    def blocks(self) -> list[Block]:
        quantity, position = self._fitted.quantity(), self._most_moved()
        digits = digits_for(self._fitted, quantity, position)
        subject = quantity.name
        if len(quantity) > 1:
            subject += f" of {label_text(quantity.labels[position])}, which moves most"
        rows = [
            [
                name,
                digits.span(result.quantity().credible(result.level, "hpd")[position]),
                self._change(name),
            ]
            for name, result in self.results.items()
        ]
        table = Table(["prior", f"{subject}\n{level_text(self._fitted.level)} HPD", ""], rows)
        if self.ok:
            return [table, "None of these priors changes the conclusion."]
        changed = name_list([repr(name) for name in self.results if self._change(name)])
        advice = "Report the prior with the result, or collect more data."
        return [table, f"The conclusion depends on the prior: see {changed}. {advice}"]

    @property
    def _fitted(self) -> Answer:
        return self.results[AS_FITTED]

    def _shifts(self, name: str) -> np.ndarray:
        """For each label, how far an end moved. Equal tails have the least Monte Carlo error."""
        before, after = (
            np.array([(i.lower, i.upper) for i in result.quantity().credible(result.level, "eti")])
            for result in (self._fitted, self.results[name])
        )
        return np.abs(after - before).max(axis=1) / np.maximum(np.ptp(before, axis=1), 1e-300)

    def _most_moved(self) -> int:
        return int(np.max([self._shifts(name) for name in self.results], axis=0).argmax())

    def _change(self, name: str) -> str:
        """What this prior changes, in words; empty for nothing."""
        result = self.results[name]
        if not np.array_equal(_verdicts(result), _verdicts(self._fitted)):
            return (
                f"verdict becomes {result.verdict}"
                if result.contrast
                else "other differences are real"
            )
        shift = self._shifts(name).max()
        return f"an end moves by {shift:.0%} of the width" if shift > LARGEST_SHIFT else ""


def run_sensitivity(result: Answer) -> Sensitivity:
    """Refit under each of the model's other priors."""
    model = result.fitted.model
    if model is None or not (others := model.other_priors()):
        raise InputError(f"This result of {result.fitted.analysis} has no prior to vary.")
    first = refitted(result, model) if result.is_migrated else result
    return Sensitivity({AS_FITTED: first} | {n: refitted(result, m) for n, m in others.items()})


def _verdicts(result: Answer) -> Any:
    """The verdict of a difference, or which labels can't be told from the best."""
    if result.contrast:
        return result.verdict
    ranks = [quantity for quantity in result.quantities if quantity.is_rank]
    return [interval.lower == 1 for quantity in ranks for interval in quantity.simultaneous]
