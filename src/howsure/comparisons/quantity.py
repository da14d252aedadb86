"""One quantity of a Result: its posterior, its labels and its confidence intervals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from howsure.comparisons.band import Band
from howsure.core.errors import InputError, listing, plain
from howsure.core.groups import label_text
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import UNBOUNDED, Better, Bounds, Floats, Label
from howsure.frequentist.pairs import AdjustedPairs
from howsure.inference.intervals import equal_tailed, highest_density
from howsure.inference.regions import in_pieces
from howsure.models.closed_forms.posterior import Draws, Posterior

# The `no_confidence` of a partially pooled value.
POOLED = "pooling has no frequentist counterpart"


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something that an analysis estimates, once or for each of several labels.

    Attributes
    ----------
    name : str
    posterior : Draws, Exact or Tabulated
    labels : tuple
        Empty for a single number.
    dim : str
        What the labels are, such as "config"; the dimension's name in `idata`.
    confidence : mapping of str to sequence
        For each method, an interval for each label, or None where that label has none. The first
        method is the recommended one.
    no_confidence : str
        Why a confidence interval is absent, to end the sentence "There is none, because ...".
    simultaneous : sequence of Interval
        Credible intervals that allow for the number of comparisons, one for each label.
    bounds : (float, float)
    percent : bool
        Whether to print the value, a fraction, as a percentage.
    better : {"higher", "lower"}, optional
        Only where it does not follow the score, as for an sd or a rank.
    least_critical : float
        The fewest posterior sds that a simultaneous interval among over two labels spans each way.
    baseline : int, optional
        The position of the one label with which the others are compared.
    own_units : bool
        Whether each label has its own unit, as coefficients do, and so its own rounding.
    group : str
        Its group in `idata`. Very many labels go apart, as ArviZ plots all of "posterior".
    pairs : AdjustedPairs, optional
        The frequentist side of the differences between its labels.
    uses_median : bool
        Whether its estimate is the posterior median, as under an informative prior.
    any_shape : bool
        Whether its highest-density region may be several intervals.
    stated : mapping of str to sequence
        Its "hpd" and "eti" intervals as a file of format 1 has them.
    """

    name: str
    posterior: Posterior
    labels: tuple[Label, ...] = ()
    dim: str = ""
    confidence: Mapping[str, Sequence[Interval | None]] = field(default_factory=dict)
    no_confidence: str = "it has no frequentist counterpart"
    simultaneous: Sequence[Interval] = ()
    bounds: Bounds = UNBOUNDED
    percent: bool = False
    better: Better | None = None
    least_critical: float = 0.0
    baseline: int | None = None
    own_units: bool = False
    group: str = "posterior"
    pairs: AdjustedPairs | None = None
    uses_median: bool = False
    any_shape: bool = False
    stated: Mapping[str, Sequence[Interval]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels) or 1

    @property
    def is_rank(self) -> bool:
        """Ranks are whole numbers, and their headline interval is the simultaneous one."""
        return isinstance(self.posterior, Draws) and self.name == "rank" and bool(self.simultaneous)

    @property
    def draws(self) -> Floats:
        """The draws, shaped (draw, label)."""
        return self.posterior.flat

    @property
    def recommended_method(self) -> str:
        """The name of the recommended confidence interval; empty where there is none."""
        return next(iter(self.confidence), "")

    @property
    def recommended(self) -> Sequence[Interval | None]:
        """Each label's recommended confidence interval."""
        return self.confidence.get(self.recommended_method, [None] * len(self))

    def estimates(self, level: float) -> list[float]:
        """Each label's one estimate: its plain value if it has one, else its posterior median."""
        plain = [None] * len(self) if self.uses_median else self.recommended
        if all(plain):
            return [one.estimate for one in plain if one]
        medians = self.credible(level, SIMULTANEOUS if self.is_rank else "hpd")
        return [(one or median).estimate for one, median in zip(plain, medians, strict=True)]

    def position(self, label: Any) -> int:
        """Where a label is. Labels read from a file are text, so 42 also finds "42"."""
        if label is None and len(self) == 1:
            return 0
        if not self.labels:
            raise InputError(f"{self.name!r} has no labels, so leave out label={label!r}.")
        label = tuple(map(plain, label)) if isinstance(label, list | tuple) else plain(label)
        if label in self.labels:
            return self.labels.index(label)
        texts = [label_text(known) for known in self.labels]
        if label is not None and texts.count(label_text(label)) == 1:
            return texts.index(label_text(label))
        problem = "needs a label" if label is None else f"has no label {label!r}"
        raise InputError(f"{self.name!r} {problem}. Choose from {listing(self.labels)}.")

    def credible(self, level: float, method: str) -> Sequence[Interval]:
        """The "hpd", "eti" or "simultaneous" interval of each label."""
        if method == SIMULTANEOUS:
            return self.simultaneous
        if method in self.stated and self.stated[method][0].level == level:
            return self.stated[method]
        if (level, method) not in self._cache:
            self._cache[level, method] = self._credible(level, method)
        return self._cache[level, method]

    def deciding(self, level: float) -> Sequence[Interval]:
        """The intervals that verdicts follow: any simultaneous ones, else the equal-tailed."""
        return self.simultaneous or self.credible(level, "eti")

    def typical_width(self, level: float) -> float:
        """The median width of the labels' HPD intervals."""
        if (level, "width") not in self._cache:
            widths = [one.width for one in self.credible(level, "hpd")]
            self._cache[level, "width"] = float(np.median(widths))
        return self._cache[level, "width"]

    def band(self, level: float) -> Band:
        """Simultaneous intervals for the differences between the labels."""
        if (level, "band") not in self._cache:
            self._cache[level, "band"] = Band.of(
                self.draws, level, self.least_critical, self.baseline
            )
        return self._cache[level, "band"]

    @cached_property
    def _cache(self) -> dict[tuple[float, str], Any]:
        return {}

    def _credible(self, level: float, method: str) -> Sequence[Interval]:
        if method == "eti":
            lower, upper = equal_tailed(self.posterior, level)
        else:
            bounds = UNBOUNDED if self.is_rank else self.bounds
            lower, upper = highest_density(self.posterior, level, bounds)
        name = f"{method}, unadjusted" if self.is_rank else method
        rows = zip(self.posterior.quantile(0.5), lower, upper, strict=True)
        intervals = [Interval(*row, level, "credible", name) for row in rows]
        if method == "hpd" and self.any_shape:
            return list(map(in_pieces, intervals, self.draws.T))
        return intervals


def method_key(method: object) -> str:
    """The form in which method names are compared: "Clopper_Pearson" is "clopper-pearson"."""
    return re.sub(r"[\s_\N{EN DASH}]", "-", str(method).lower())
