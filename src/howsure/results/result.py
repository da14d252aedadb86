"""The one type that every analysis returns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import Contrast, check_rope
from howsure.core.checks import seed_from
from howsure.core.errors import InputError
from howsure.core.notes import Caution, Dropped
from howsure.core.scale import Scale
from howsure.core.types import Better, Label
from howsure.inference.sample import Sample
from howsure.models.base import Model
from howsure.results import exports
from howsure.results.answer import Answer
from howsure.results.check import Check, Statistics, add_log_likelihood, run_check
from howsure.results.derived import difference
from howsure.results.derived.refit import refitted
from howsure.results.gate import Gate, run_gate
from howsure.results.parts import own_part
from howsure.results.sensitivity import Sensitivity, run_sensitivity
from howsure.results.threshold import Threshold

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Result(Answer):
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

    @classmethod
    def of(
        cls,
        analysis: str,
        model: Model | None,
        sample: Sample,
        quantities: Sequence[Quantity],
        level: float,
        rng: np.random.Generator,
        notes: Sequence[str] = (),
        *,
        better: Better | None = None,
        contrast: Contrast | None = None,
        scale: Scale | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> Self:
        """How every analysis ends. The sample's variables that are not quantities are kept too."""
        dropped = dict.fromkeys(note.extent for note in notes if isinstance(note, Dropped))
        notes, diagnostics = list(notes), sample.diagnostics
        if count := diagnostics.divergences:
            notes.append(
                Caution(f"{count:,} of {diagnostics.draws:,} draws diverged; tails may be off.")
            )
        latent = sample.apart_from(quantity.name for quantity in quantities)
        return cls(
            analysis,
            quantities,
            level,
            model,
            diagnostics,
            [],
            better,
            contrast,
            latent,
            seed_from(rng),
            scale or Scale(),
            list(dropped),
            about=about or {},
        ).noting(*notes)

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
        found = self.labelled(quantity)
        i, j = found.position(a), found.position(b)
        if i == j:
            raise InputError(f"a and b are both {a!r}. Give two different labels.")
        if over is not None:
            compare_over = self._own("compare_over", "over= has a meaning only for a suite")
            if other := compare_over(self, i, j, over, check_rope(rope)):
                if quantity not in (None, "mean"):
                    raise InputError(f"over={over!r} compares mean scores, so leave out quantity=.")
                return other
        return difference.derive(self, found.name, i, j, check_rope(rope, found.bounds))

    def gate(self, margin: float, *, strict: bool = False) -> Gate:
        """Decide whether a may replace b, overall and in each slice of `by`.

        Parameters
        ----------
        margin : float
            How much worse a may be, in the data's units.
        strict : bool, default False
            By default a passes unless it is shown to be worse by more than the margin. If strict,
            it passes only when it is shown to be no worse than that.

        Returns
        -------
        Gate
            True if a passes. Print it, or use `to_markdown()` for a pull request.

        Examples
        --------
        >>> import howsure as hs
        >>> result = hs.compare([1] * 52 + [0] * 48, [1] * 50 + [0] * 50)
        >>> bool(result.gate(0.005)), bool(result.gate(0.005, strict=True))
        (True, False)
        """
        return run_gate(self, margin, strict)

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
        return self._own("means", "Only a model has means()")(self, by, fixed)

    def effects(self) -> "Result":
        """What each factor of a `model`, or config column of `seeds`, does to the score.

        Each level is set against the first, or against that of a seed study's baseline.

        Examples
        --------
        >>> import howsure as hs
        >>> runs = {"mixup": [0, 1] * 3, "acc": [0.81, 0.85, 0.80, 0.86, 0.82, 0.87]}
        >>> round(hs.model("acc ~ mixup", runs).effects().confidence(label="mixup[1]").estimate, 3)
        0.05
        """
        return self._own("effects", "Only a model or a seed study has effects()")(self)

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The draws and data for ArviZ, with named dimensions and the user's labels and units."""
        from howsure.results.idata import build_idata

        return build_idata(self)

    @cached_property
    def pymc_model(self) -> Any:
        """The `pm.Model` that defines the posterior, or None where there is none."""
        return difference.graph_of(self)

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> "Figure":
        """Draw the main quantity, another by name, or one of the analysis's own plots.

        An analysis's page lists its plots, and the `options` of any that take some. With `ax`, it
        is drawn in those axes, and any further panels share their place.

        Examples
        --------
        >>> import howsure as hs
        >>> figure = hs.accuracy(873, 1000).plot()
        >>> figure.axes[-1].get_xlabel()
        'accuracy'
        """
        from howsure.results.plots.common import plot
        from howsure.results.plots.figures import drawn

        return drawn(ax, plot, self, kind, options)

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
        check = run_check(self._checked, self._checked.idata, statistic, log_likelihood)
        # The prior's draws are of the fitted Result's quantities.
        added = set(check.idata.children) - {*self.idata.children, "prior", "deviations"}
        for group in () if self.is_migrated else added:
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
        source = self._checked
        add_log_likelihood(source, source.idata)
        if self.is_migrated:
            return source.idata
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
        """Predictions of a `regression`, `model` or `scaling_law` for new rows."""
        return self._own("predict", "Only a regression, a model or a scaling law predicts")(
            self, new
        )

    def curve(self, kind: str = "roc", label: Label = None) -> "Result":
        """A `classifier`'s curve, whose "simultaneous" interval is a band that holds all of it.

        Parameters
        ----------
        kind : {"roc", "precision_recall", "risk_coverage"}, default "roc"
            The last is the error rate among the surest answers, by the share that is answered.
        label : optional
            The class, as `auc` labels it; of two classes, the second by default. For
            "risk_coverage", the classifier, where there are two.

        Examples
        --------
        >>> import howsure as hs
        >>> result = hs.classifier([0, 0, 1, 0, 1, 1], [0.1, 0.3, 0.4, 0.6, 0.7, 0.9])
        >>> round(result.curve("roc").confidence(label=0.5).estimate, 2)
        1.0
        """
        return self._own("curve", "Only a classifier has curve()")(self, kind, label)

    def threshold(
        self, label: Label = None, *, precision: float | None = None, recall: float | None = None
    ) -> Threshold:
        """The threshold at which a `classifier` reaches a target, with the level's probability.

        Parameters
        ----------
        label : optional
            The class, as in `curve`.
        precision, recall : float, optional
            One target. The other is kept as high as it can be.

        Examples
        --------
        >>> import howsure as hs
        >>> result = hs.classifier([0] * 50 + [1] * 50, [i / 100 for i in range(100)])
        >>> result.threshold(recall=0.8).value
        0.55
        """
        find = self._own("threshold", "Only a classifier has threshold()")
        return find(self, label, precision, recall)

    def methods(self) -> str:
        """A paragraph for a paper, on the model that was fitted and the intervals that are shown.

        Examples
        --------
        >>> import howsure as hs
        >>> "Beta(1, 1) prior" in hs.accuracy(873, 1000).methods()
        True
        """
        from howsure.results.methods import methods

        return methods(self)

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

    def __getstate__(self) -> dict[str, Any]:
        """A PyMC model cannot be pickled, and is made again when it is asked for."""
        return {name: value for name, value in vars(self).items() if name != "pymc_model"}

    @cached_property
    def _checked(self) -> "Result":
        """The fit whose model is checked. Draws from a file of format 1 are made afresh."""
        fitted: Any = self.fitted
        if fitted is not self:
            return fitted._checked
        return refitted(self, self.model) if self.is_migrated and self.model else self

    def _own(self, function: str, refusal: str) -> Any:
        """A function that only some analyses have."""
        if (found := own_part("derived", self.analysis, function)) is None:
            raise InputError(f"{refusal}; this is a result of {self.analysis}.")
        return found
