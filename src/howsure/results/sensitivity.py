"""Whether another reasonable prior or rope would change a conclusion."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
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
_ROPES = {"half the rope": 0.5, "twice the rope": 2}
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

    def plot(self, label: Label = None, *, ax: Any = None) -> "Figure":
        """Prior beside posterior, over each prior's interval, for the label that moves most."""
        from howsure.results.plots.common import plot_priors
        from howsure.results.plots.figures import drawn

        position = self._most_moved() if label is None else self._fitted.quantity().position(label)
        priors = {name: one for name, one in self.results.items() if name not in _ROPES}
        return drawn(ax, plot_priors, priors, position)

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
        heading = "prior or rope" if _ROPES.keys() & self.results.keys() else "prior"
        table = Table([heading, f"{subject}\n{level_text(self._fitted.level)} HPD", ""], rows)
        if not (changed := [name for name in self.results if self._change(name)]):
            return [table, f"No other {heading} here changes the conclusion."]
        causes = name_list(list(dict.fromkeys("rope" if x in _ROPES else "prior" for x in changed)))
        return [
            table,
            f"The conclusion depends on the {causes}: see {name_list(list(map(repr, changed)))}. "
            f"Report the {causes} with the result, or collect more data.",
        ]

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
    """Refit under each of the model's other priors, and judge a difference by other ropes."""
    model, contrast = result.fitted.model, result.contrast
    priors = model.other_priors() if model else {}
    first = refitted(result, model) if model and priors and result.is_migrated else result
    results = {AS_FITTED: first} | {name: refitted(result, one) for name, one in priors.items()}
    if contrast and contrast.rope:
        for name, factor in _ROPES.items():
            results[name] = replace(first, contrast=replace(contrast, rope=factor * contrast.rope))
    if len(results) == 1:
        raise InputError(f"This result of {result.fitted.analysis} has no prior to vary.")
    return Sensitivity(results)


def _verdicts(result: Answer) -> Any:
    """The verdict of a difference, or which labels can't be told from the best."""
    if result.contrast:
        return result.verdict
    ranks = [quantity for quantity in result.quantities if quantity.is_rank]
    return [interval.lower == 1 for quantity in ranks for interval in quantity.simultaneous]
