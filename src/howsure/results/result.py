"""The one type that every analysis returns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from howsure.core.checks import check_choice, check_number
from howsure.core.errors import InputError, listing
from howsure.core.groups import label_text
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.notes import Dropped, caveat
from howsure.core.refusals import end_of_input
from howsure.core.scale import Scale
from howsure.core.types import Better, Floats, Label
from howsure.inference.diagnostics import EXACT, Diagnostics
from howsure.models.closed_forms.posterior import seed_from
from howsure.comparisons.band import chance_of_best
from howsure.results import exports
from howsure.results.check import Check, Statistics, add_log_likelihood, run_check
from howsure.results.difference import Contrast, Verdict, check_rope
from howsure.results.document import Block, Printable
from howsure.results.fit import DerivedFit, Fit
from howsure.results.label_difference import LabelDifference
from howsure.comparisons.quantity import Quantity, method_key
from howsure.results.sensitivity import Sensitivity, run_sensitivity
from howsure.models.symptoms import alarms

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

COLUMNS = ("quantity", "label", "kind", "method", "estimate", "lower", "upper", "level", "p_value")


@dataclass(eq=False, repr=False)
class Result(Printable):
    """The answer of an analysis. Print it for a summary, or ask it for figures.

    Methods that take `quantity` default to the analysis's main one. `label` picks a config, model
    or the like, where the quantity has several.

    Attributes
    ----------
    level : float
    better : {"higher", "lower"} or None
        None where nothing is ranked or judged.
    diagnostics : Diagnostics
        `engine`, `ess`, `rhat`, `divergences`, `pareto_k` and `ok`.
    notes : list of str
        What was taken, assumed or dropped.
    scale : Scale
        The score's `names`, its `bounds`, whether it is in `percent`, and any direction that its
        data states.
    dropped : list of str
        How many scores or runs never finished. The conclusions hold only for the others.

    Examples
    --------
    >>> import howsure as hs
    >>> result = hs.accuracy(873, 1000)
    >>> result.diagnostics.engine, result.level
    ('exact', 0.95)
    """

    fit: Fit
    quantities: Sequence[Quantity]
    level: float
    diagnostics: Diagnostics = EXACT
    notes: list[str] = field(default_factory=list)
    better: Better | None = None
    contrast: Contrast | None = None
    latent: Mapping[str, Floats] = field(default_factory=dict)
    seed: int = 0
    scale: Scale = field(default_factory=Scale)
    dropped: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        fit: Fit,
        level: float,
        engine: str,
        rng: np.random.Generator,
        notes: Sequence[str] = (),
        better: Better | None = None,
        contrast: Contrast | None = None,
        scale: Scale | None = None,
    ) -> Self:
        """Solve a Fit: how every analysis ends."""
        end_of_input()
        dropped = dict.fromkeys(note.extent for note in notes if isinstance(note, Dropped))
        solution = fit.solve(level, engine, rng)
        diagnostics = solution.diagnostics
        if count := diagnostics.divergences:
            notes = [
                *notes,
                f"{count:,} of {diagnostics.draws:,} draws diverged; tails may be off.",
            ]
        notes = list(dict.fromkeys(map(str, notes)))
        return cls(
            fit,
            solution.quantities,
            level,
            diagnostics,
            notes,
            better,
            contrast,
            solution.latent,
            seed_from(rng),
            scale or Scale(),
            list(dropped),
        )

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

    def compare(
        self,
        a: Label,
        b: Label,
        *,
        quantity: str | None = None,
        rope: float | None = None,
        over: str | None = None,
    ) -> "Result":
        """The difference a - b between two labels, from their joint posterior.

        With more than two labels, the verdict allows for every comparison among them.

        Parameters
        ----------
        a, b : label
        quantity : str, optional
        rope : float, optional
            Differences up to this size, in the data's units, count as practically equal.
        over : str, optional
            For a task suite, which tasks the difference is about.

        Examples
        --------
        >>> import howsure as hs
        >>> runs = {"net": list("aaabbb"), "acc": [0.912, 0.915, 0.908, 0.871, 0.868, 0.875]}
        >>> hs.seeds(runs, score="acc", config="net").compare("a", "b").verdict
        'better'
        """
        found = self._labelled(quantity)
        i, j = found.position(a), found.position(b)
        if i == j:
            raise InputError(f"a and b are both {a!r}. Give two different labels.")
        if over is not None and (
            other := self.fit.compare_over(self, i, j, over, check_rope(rope))
        ):
            if quantity not in (None, "mean"):
                raise InputError(f"over={over!r} compares mean scores, so leave out quantity=.")
            return replace(other, scale=self.scale, dropped=self.dropped)
        names = label_text(found.labels[i]), label_text(found.labels[j])
        contrast = Contrast(*names, check_rope(rope, found.bounds), len(found))
        return self.derived(
            LabelDifference(self, found.name, i, j), self.direction(found), contrast
        )

    def means(self, by: Any = None, fixed: Any = ()) -> "Result":
        """A `model`'s expected scores on the score's own scale, with their ranks.

        Each is averaged over the fitted rows' other inputs, and over new levels of the grouping
        factors.

        Parameters
        ----------
        by : column or list of columns, optional
            By default there is one mean for all rows.
        fixed : column or list of columns, optional
            Grouping factors that keep the levels that were seen.

        Examples
        --------
        >>> from importlib.resources import files
        >>> import howsure as hs
        >>> runs = files("howsure") / "examples" / "digits.csv"
        >>> fit = hs.model("accuracy ~ config + (1 | seed) + (1 | fold)", runs)
        >>> new, these = fit.means("config"), fit.means("config", fixed="fold")
        >>> these.credible(label="forest").width < new.credible(label="forest").width
        True
        """
        return self.fit.marginal_means(self, by, fixed)

    def effects(self) -> "Result":
        """What each factor of a `model` does to the score, against its first level.

        Examples
        --------
        >>> import howsure as hs
        >>> runs = {"mixup": [0, 1] * 3, "acc": [0.81, 0.85, 0.80, 0.86, 0.82, 0.87]}
        >>> round(hs.model("acc ~ mixup", runs).effects().confidence(label="mixup[1]").estimate, 3)
        0.05
        """
        return self.fit.factor_effects(self)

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
        return self.contrast.verdict(self)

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
            return self.contrast.probabilities(self)
        found = self._labelled(quantity)
        chances = chance_of_best(found.draws, self.direction(found))
        return dict(zip(found.labels, chances.tolist(), strict=True))

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The draws and data for ArviZ, with named dimensions and the user's labels and units."""
        from howsure.results.idata import build_idata

        return build_idata(self)

    @cached_property
    def pymc_model(self) -> Any:
        """The `pm.Model` that defines the posterior, or None where there is none."""
        recipe = self.fit.recipe()
        return None if recipe is None else recipe.build()

    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """Draw the main quantity, another by name, or one of the analysis's own plots.

        An analysis's page lists its plots, and the `options` of any that take some.

        Examples
        --------
        >>> import howsure as hs
        >>> figure = hs.accuracy(873, 1000).plot()
        >>> figure.axes[-1].get_xlabel()
        'accuracy'
        """
        if kind is not None:
            check_choice("kind", kind, [*self.fit.plots, *(q.name for q in self.quantities)])
        return self.fit.plot(self, kind, **options)

    def check(self, statistic: Statistics = None, *, log_likelihood: bool = False) -> Check:
        """Compare the data with data that the model simulates, which is added to `idata`.

        Parameters
        ----------
        statistic : function, or list or dict of functions, optional
            Your own statistics, beside the model's. Each takes the outcomes as an array, in the
            order of `idata.observed_data`, and returns a number.
        log_likelihood : bool, default False
            Also call `log_likelihood()`.

        Returns
        -------
        Check
            With `ok`, `table()` and `plot()`. A misfit is reported, never raised.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.accuracy(873, 1000).check().ok
        True
        """
        check = run_check(self.parent or self, statistic, log_likelihood)
        # The prior's draws are of the fitted Result's quantities.
        for group in set(check.idata.children) - {*self.idata.children, "prior", "deviations"}:
            self.idata[group] = check.idata[group].copy()
        return check

    def log_likelihood(self) -> "xr.DataTree":
        """Add pointwise log-likelihoods to `idata` and return it, for ArviZ's `loo` and `compare`.

        Examples
        --------
        >>> import howsure as hs
        >>> "log_likelihood" in hs.accuracy(873, 1000).log_likelihood().children
        True
        """
        add_log_likelihood(source := self.parent or self)
        for group in {"log_likelihood", "log_prior"} & set(source.idata.children):
            self.idata[group] = source.idata[group].copy()
        return self.idata

    def sensitivity(self) -> Sensitivity:
        """Refit under other reasonable priors, and say whether the conclusion changes.

        Returns
        -------
        Sensitivity
            With `ok`, `table()` and `plot()`, which shows prior beside posterior.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.accuracy(873, 1000).sensitivity().ok
        True
        """
        return run_sensitivity(self)

    def predict(self, new: Any) -> Any:
        """Predictions of a `regression` or a `model` for new rows. The former has an example."""
        return self.fit.predict(self, new)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file that `howsure.load` and ArviZ both open.

        A file at `path` is replaced only once the new one is whole.

        Examples
        --------
        >>> import tempfile
        >>> import howsure as hs
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     hs.accuracy(873, 1000).save(f"{folder}/accuracy.nc")
        """
        from howsure.results.files.saving import save_result

        save_result(self, path)

    to_markdown = exports.to_markdown
    to_latex = exports.to_latex
    to_csv = exports.to_csv
    to_json = exports.to_json

    # What follows serves the analyses and displays.

    @property
    def parent(self) -> "Result | None":
        """The fitted Result that this one comes from, by `compare`, `means` or `effects`."""
        if not isinstance(self.fit, DerivedFit):
            return None
        return self.fit.source.parent or self.fit.source

    def derived(
        self, fit: DerivedFit, better: Better | None, contrast: Contrast | None = None
    ) -> "Result":
        """The Result of a function of this one's draws."""
        result = Result.of(fit, self.level, "auto", self.generator(), self.notes, better, contrast)
        return replace(result, scale=self.scale, dropped=self.dropped)

    def generator(self) -> np.random.Generator:
        """A new generator for work done after the fit, so that repeating it changes nothing."""
        return np.random.default_rng(self.seed)

    def refitted(self, fit: Fit) -> "Result":
        """The same question, answered by another Fit."""
        return Result.of(fit, self.level, "auto", self.generator(), (), self.better, self.contrast)

    def checked(self) -> Self:
        """Run the model's cheap checks, and put any misfit in the notes."""
        self.notes += [found.finding for found in alarms(self.fit.symptoms(self, self.generator()))]
        return self

    def blocks(self) -> list[Block]:
        """Everything that is printed."""
        limit = [caveat(self.dropped)] if self.dropped else []
        return [*self.fit.describe(self), *limit, *(f"Note: {note}" for note in self.notes)]

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table()`, without pandas."""
        return [
            {"quantity": quantity.name, "label": label}
            | {column: getattr(interval, column) for column in COLUMNS[2:]}
            for quantity in self.quantities
            for position, label in enumerate(quantity.labels or [None])
            for interval in self.shown(quantity, position)
        ]

    def quantity(self, name: str | None = None) -> Quantity:
        """A quantity by name; by default the main one."""
        for quantity in self.quantities:
            if name is None or name == quantity.name:
                return quantity
        known = listing((quantity.name for quantity in self.quantities), 20)
        hint = " For a label, use label=." if name in self.quantities[0].labels else ""
        raise InputError(f"quantity={name!r} is not in this result, which has {known}.{hint}")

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

    def _labelled(self, name: str | None) -> Quantity:
        if len(found := self.quantity(name)) < 2:
            raise InputError(
                f"{found.name!r} has no two labels to compare. "
                "To compare two results, use howsure.compare(a, b)."
            )
        return found
