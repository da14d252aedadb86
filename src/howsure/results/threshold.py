"""A threshold on a class's probability, and what it gives."""

import json
from dataclasses import asdict, dataclass

from howsure.core.groups import label_text
from howsure.core.interval import Interval
from howsure.core.types import Label
from howsure.results.digits import Digits, level_text
from howsure.results.document import Block, Printable


@dataclass(frozen=True, repr=False)
class Threshold(Printable):
    """What `Result.threshold` found.

    Attributes
    ----------
    value : float
        Flag an item where the class's probability is at least this.
    label
        The class.
    quantity, target
        What was asked for: "precision" or "recall", and its least value.
    precision, recall : Interval
        Their plain values at the threshold, with HPD intervals.
    """

    value: float
    label: Label
    quantity: str
    target: float
    precision: Interval
    recall: Interval

    def to_json(self) -> str:
        """The attributes as a JSON object."""
        return json.dumps(asdict(self), indent=1)

    def blocks(self) -> list[Block]:
        level = level_text(self.precision.level)
        # Probabilities near 1 differ only in their last digits, so all are printed.
        lines: list[Block] = [
            f"Flag {label_text(self.label)} where its probability is at least {self.value!r}.",
            f"On items like these, {self.quantity} is then at least {level_text(self.target)} "
            f"with probability {level} or more.",
        ]
        for name, one in (("Precision", self.precision), ("Recall", self.recall)):
            digits = Digits.supporting(one.width, None, percent=True)
            lines.append(f"{name} {digits(one.estimate)} ({level} credible: {digits.span(one)}).")
        return lines
