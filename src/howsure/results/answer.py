"""The plain data of a Result, and the figures that are read straight from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from howsure.comparisons.band import chance_of_best
from howsure.comparisons.quantity import Quantity, method_key
from howsure.comparisons.verdicts import Contrast, Verdict
from howsure.core.checks import check_choice, check_number
from howsure.core.errors import InputError, listing
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.notes import Caution, caveat
from howsure.core.scale import Scale, sign_of
from howsure.core.types import Better, Floats, Label
from howsure.inference.diagnostics import EXACT, Diagnostics
from howsure.models.base import Model
from howsure.models.symptoms import alarms
from howsure.results.document import Block, Description, Document, Printable, Table

if TYPE_CHECKING:
    import pandas as pd

# Longer tables are cut when a Result is printed.
PRINTED_ROWS = 25
COLUMNS = ("quantity", "label", "kind", "method", "estimate", "lower", "upper", "level", "p_value")


@dataclass(frozen=True, eq=False)
class Origin:
    """The result that another comes from, and the step and arguments that made it."""

    source: "Answer"
    step: str
    arguments: tuple[Any, ...]


@dataclass(eq=False, repr=False)
class Answer(Printable):
    """All that a Result holds. `Result` adds the methods that do further work.

    Attributes
    ----------
    analysis : str
        The function or step that made it, by which its own plots and contrasts are found.
    model : Model, optional
    latent : mapping of str to array
        Draws of the model's other variables, as (draw, label).
    conclusion, random : str
        The answer in words, and what was treated as random.
    summary, further : list of Block
        What is printed between those two, and what `details` adds.
    notes, warnings : list of str
        What was taken or assumed; and those notes that say why the answer may be wrong.
    about : mapping
        Plain facts for plots and contrasts.
    is_migrated : bool
        Whether the draws are from a file of format 1, and so not those of `model`.
    """

    analysis: str
    quantities: Sequence[Quantity]
    level: float
    model: Model | None = None
    diagnostics: Diagnostics = EXACT
    notes: list[str] = field(default_factory=list)
    better: Better | None = None
    contrast: Contrast | None = None
    latent: Mapping[str, Floats] = field(default_factory=dict)
    seed: int = 0
    scale: Scale = field(default_factory=Scale)
    dropped: Sequence[str] = ()
    summary: list[Block] = field(default_factory=list)
    about: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin | None = None
    is_migrated: bool = False
    conclusion: str = ""
    random: str = ""
    further: list[Block] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def credible(
        self, quantity: str | None = None, label: Label = None, method: str | None = None
    ) -> Interval:
        """A credible interval, whose estimate is the posterior median.

        Parameters
        ----------
        quantity, label : optional
        method : {"hpd", "eti", "simultaneous"}, optional
            By default "hpd", the shortest interval; "eti" has equal tails. Ranks, and differences
            among more than two labels, also have a "simultaneous" one, the default for ranks.

        Examples
        --------
        >>> import howsure as hs
        >>> round(hs.accuracy(7, 10).credible(method="eti").lower, 4)
        0.3903
        """
        found = self.quantity(quantity)
        if method is None:
            method = SIMULTANEOUS if found.is_rank else "hpd"
        choices = ["hpd", "eti", *[SIMULTANEOUS] * bool(found.simultaneous)]
        method = check_choice("method", method_key(method), choices)
        return found.credible(self.level, method)[found.position(label)]

    def confidence(
        self, quantity: str | None = None, label: Label = None, method: str | None = None
    ) -> Interval:
        """The frequentist counterpart, whose estimate is the plain sample value.

        Parameters
        ----------
        quantity, label : optional
        method : str, optional
            By default the recommended one.

        Examples
        --------
        >>> import howsure as hs
        >>> round(hs.accuracy(873, 1000).confidence(method="clopper-pearson").upper, 4)
        0.893
        """
        found = self.quantity(quantity)
        position, interval = found.position(label), None
        if methods := found.confidence:
            method = found.recommended_method if method is None else method_key(method)
            interval = methods[check_choice("method", method, methods)][position]
        if interval is None:
            raise InputError(
                f"There is no confidence interval for {found.name!r} here, because "
                f"{found.no_confidence}. Use credible()."
            )
        return interval

    def table(self) -> "pd.DataFrame":
        """Every quantity's intervals as a tidy frame, at full precision.

        Each row has its quantity's one estimate, which is also the one printed and plotted: the
        plain sample value, or the posterior median where there is none or the prior is informative.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.accuracy(873, 1000).table()[["kind", "method", "lower", "upper"]].round(4)
                 kind  method   lower   upper
        0    credible     hpd  0.8514  0.8927
        1    credible     eti  0.8509  0.8922
        2  confidence  wilson  0.8509  0.8922
        """
        import pandas as pd

        rows = self.rows()
        frame = pd.DataFrame(rows, columns=list(COLUMNS)).astype({"p_value": float})
        return frame.assign(label=pd.Series([row["label"] for row in rows], dtype=object))

    def draws(self, quantity: str | None = None, label: Label = None) -> Floats:
        """Posterior draws, as a flat array. Draws of one Result line up across labels.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.accuracy(873, 1000).draws().shape
        (8000,)
        """
        found = self.quantity(quantity)
        return found.draws[:, found.position(label)].copy()

    def probability(
        self,
        quantity: str | None = None,
        label: Label = None,
        *,
        above: float | None = None,
        below: float | None = None,
    ) -> float:
        """The posterior probability of lying above a value, below one, or between two.

        Examples
        --------
        >>> import howsure as hs
        >>> round(hs.accuracy(873, 1000).probability(above=0.85), 2)
        0.98
        """
        if above is None and below is None:
            raise InputError("Give above=, below= or both, such as probability(above=0.85).")
        lower = -np.inf if above is None else check_number("above", above)
        upper = np.inf if below is None else check_number("below", below)
        if lower >= upper:
            raise InputError(f"above={above} must be less than below={below}.")
        found = self.quantity(quantity)
        return float(found.posterior.between(lower, upper)[found.position(label)])

    @property
    def verdict(self) -> Verdict:
        """For a difference: "better", "worse", "equivalent" or "unclear", said of a against b.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.compare(hs.accuracy(873, 1000), hs.accuracy(881, 1000)).verdict
        'unclear'
        """
        if self.contrast is None:
            raise InputError("Only a difference has a verdict. Use compare(a, b) first.")
        return self.contrast.verdict(self.quantity(), self.better, self.level)

    @property
    def slice_verdicts(self) -> dict[Label, str]:
        """With `by=`, each slice's "better", "worse" or "unclear", allowing for their number.

        A difference's slices are judged against zero, and others against the value of all items.
        Where neither way is better, the words are "higher" and "lower".

        Examples
        --------
        >>> import howsure as hs
        >>> right = [1] * 90 + [0] * 10 + [1] * 40 + [0] * 60
        >>> hs.accuracy(right, by=["law"] * 100 + ["maths"] * 100).slice_verdicts
        {'maths': 'lower', 'law': 'higher'}
        """
        if not self.has("slice"):
            raise InputError("This result has no slices. Give by= to the analysis.")
        below, above = ("worse", "better") if self.better else ("lower", "higher")
        words, sides = {-1: below, 0: "unclear", 1: above}, self.about["slice_sides"]
        pairs = zip(self.quantity("slice").labels, sign_of(self.better) * sides, strict=True)
        return {label: words[int(side)] for label, side in pairs}

    def probabilities(self, quantity: str | None = None) -> dict[Any, float]:
        """For a difference, the probabilities of "better", "equivalent" and "worse".

        For several labels, each one's chance of being best, unadjusted for their number.

        Examples
        --------
        >>> import howsure as hs
        >>> result = hs.compare(hs.accuracy(873, 1000), hs.accuracy(881, 1000), rope=0.01)
        >>> {name: round(p, 2) for name, p in result.probabilities().items()}
        {'better': 0.11, 'equivalent': 0.44, 'worse': 0.45}
        """
        if self.contrast is not None:
            return self.contrast.probabilities(self.quantity(), self.better)
        found = self.labelled(quantity)
        chances = chance_of_best(found.draws, self.direction(found))
        return dict(zip(found.labels, chances.tolist(), strict=True))

    def details(self) -> Document:
        """Everything that there is to print: what the Result shows, its further tables and rows.

        Examples
        --------
        >>> import howsure as hs
        >>> "a new run" in str(hs.seeds([0.81, 0.83, 0.82]).details())
        True
        """
        further = ["", *self.further, ""] if self.further else []
        return Document([*self._opening(), *self.summary, *further, *self._closing()])

    # What follows serves the analyses and displays.

    @property
    def fitted(self) -> "Answer":
        """The fit that this comes from by `compare`, `means` or `effects`; else itself."""
        return self if self.origin is None else self.origin.source.fitted

    @property
    def compared(self) -> Quantity:
        """What is ranked and compared: the main quantity, unless the analysis names another."""
        return self.quantity(self.about.get("compared"))

    @property
    def named_draws(self) -> dict[str, Floats]:
        """The draws of every quantity and latent variable, as (draw, label)."""
        return {quantity.name: quantity.draws for quantity in self.quantities} | dict(self.latent)

    def described(self, describe: Callable[..., Description], *arguments: Any) -> Self:
        """Keep what a function of this result and these arguments has to say, for printing."""
        self.conclusion, summary, self.random, further = describe(self, *arguments)
        self.summary, self.further = list(summary), list(further)
        return self

    def derived(
        self,
        step: str,
        arguments: tuple[Any, ...],
        quantities: Sequence[Quantity],
        better: Better | None,
        contrast: Contrast | None = None,
    ) -> Self:
        """A function of this result's draws, which `results.derived.<step>.derive` computes."""
        return replace(
            self,
            analysis=step,
            quantities=quantities,
            model=None,
            notes=list(self.notes),
            better=better,
            contrast=contrast,
            latent={},
            summary=[],
            further=[],
            warnings=list(self.warnings),
            about={},
            origin=Origin(self, step, arguments),
        )

    def noting(self, *notes: str) -> Self:
        """Add those notes that are new. A `Caution` is also one of the `warnings`."""
        for note in notes:
            if note not in self.notes:
                self.notes.append(str(note))
                self.warnings += [str(note)] * isinstance(note, Caution)
        return self

    def generator(self) -> np.random.Generator:
        """A new generator for work done after the fit, so that repeating it changes nothing."""
        return np.random.default_rng(self.seed)

    def checked(self) -> Self:
        """Run the model's cheap checks, and put any misfit in the notes."""
        assert self.model is not None
        symptoms = self.model.symptoms(self.named_draws, self.generator())
        return self.noting(*(Caution(symptom.finding) for symptom in alarms(symptoms)))

    def with_prior_checked(self) -> Self:
        """Under an informative prior, note if the data contradicts it."""
        if self.model is not None and any(quantity.uses_median for quantity in self.quantities):
            symptoms = self.model.symptoms(self.named_draws, self.generator())
            conflicts = [one for one in symptoms if one.is_of_prior]
            self.noting(*(Caution(one.finding) for one in alarms(conflicts)))
        return self

    def blocks(self) -> list[Block]:
        """What is printed: the conclusion, any warnings, the main table and what was assumed."""
        summary = [one.cut(PRINTED_ROWS) if isinstance(one, Table) else one for one in self.summary]
        has_more = bool(self.further) or summary != self.summary
        hint = ["details() or --details has more."] * has_more
        return [*self._opening(), *summary, *self._closing(), *hint]

    @property
    def headline(self) -> str:
        """The conclusion, with what limits it if some scores never came."""
        return " ".join(filter(None, [self.conclusion, caveat(self.dropped)]))

    def _opening(self) -> list[Block]:
        warnings = [Caution(f"WARNING: {one}") for one in self.warnings]
        return [*filter(None, [self.headline]), *warnings, ""]

    def _closing(self) -> list[Block]:
        notes = (f"Note: {note}" for note in self.notes if note not in self.warnings)
        return [*filter(None, [self.random]), *notes]

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table()`, without pandas."""
        rows = []
        for quantity in self.quantities:
            estimates = quantity.estimates(self.level)
            for position, label in enumerate(quantity.labels or [None]):
                for interval in self.shown(quantity, position):
                    row = {"quantity": quantity.name, "label": label}
                    row |= {column: getattr(interval, column) for column in COLUMNS[2:]}
                    rows.append(row if quantity.stated else row | {"estimate": estimates[position]})
        return rows

    def quantity(self, name: str | None = None) -> Quantity:
        """A quantity by name; by default the main one."""
        for quantity in self.quantities:
            if name is None or name == quantity.name:
                return quantity
        known = listing((quantity.name for quantity in self.quantities), 20)
        hint = " For a label, use label=." if name in self.quantities[0].labels else ""
        raise InputError(f"quantity={name!r} is not in this result, which has {known}.{hint}")

    def has(self, name: str) -> bool:
        """Whether there is a quantity of this name."""
        return any(quantity.name == name for quantity in self.quantities)

    def shown(self, quantity: Quantity, position: int) -> list[Interval]:
        """The intervals that tables list for one label: the credible, then the recommended."""
        methods = ["hpd", "eti"]
        if quantity.simultaneous:
            methods.insert(0 if quantity.is_rank else 2, SIMULTANEOUS)
        confidence = [
            intervals[position]
            for i, (method, intervals) in enumerate(quantity.confidence.items())
            if i == 0 or method == SIMULTANEOUS
        ]
        credible = [quantity.credible(self.level, method)[position] for method in methods]
        return [*credible, *filter(None, confidence)]

    def direction(self, quantity: Quantity) -> Better:
        """Which way is better for a quantity: its own way if it has one, else the score's."""
        return quantity.better or self.better or "higher"

    def labelled(self, name: str | None) -> Quantity:
        """A quantity that has several labels."""
        if len(found := self.quantity(name) if name else self.compared) < 2:
            raise InputError(
                f"{found.name!r} has no two labels to compare. "
                "To compare two results, use howsure.compare(a, b)."
            )
        return found
