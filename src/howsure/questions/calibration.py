"""Can this classifier's confidence be believed?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_level, check_missing, check_rng
from howsure.core.errors import InputError, counted
from howsure.core.interval import by_method
from howsure.core.refusals import refusing_once
from howsure.core.types import UNIT, Engine, Floats, Missing, Rng
from howsure.data.bins import BINNINGS, binned_claims, check_bins
from howsure.data.classified import LEAST_PROBABILITY, Classified, read_classified
from howsure.data.predictions import from_table
from howsure.frequentist.calibration.scores import classifier_scores
from howsure.frequentist.calibration.shares import ClaimedShares, error_intervals
from howsure.inference.engines import infer
from howsure.models.base import Joint
from howsure.models.beta_priors import is_informative
from howsure.models.calibration.bins import CalibrationBins
from howsure.models.calibration.scores import score_model
from howsure.results.outcomes import share_quantity
from howsure.results.priors import beta_prior
from howsure.results.result import Result
from howsure.results.text.calibration import describe_calibration

KINDS = ("top-label", "positive-class", "class-wise")
# Past this many items, check() and log_likelihood() work on the bins, as the rows would not fit.
_MOST_ROWS = 100_000


@refusing_once
def calibration(
    labels: Any = None,
    probabilities: Any = None,
    *,
    logits: Any = None,
    correct: Any = None,
    confidence: Any = None,
    predicted: Any = None,
    data: Any = None,
    classes: Any = None,
    kind: Literal["top-label", "positive-class", "class-wise"] | None = None,
    bins: int = 15,
    binning: Literal["equal-width", "equal-count"] = "equal-width",
    prior: Any = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """How well a classifier's probabilities match how often it is right, with intervals.

    Predictions go into bins by their probability. The expected calibration error (ECE) is the
    mean gap between a bin's accuracy and its mean probability, and the maximum calibration error
    (MCE) is the largest (Guo et al. 2017). Noise inflates both, so their confidence intervals
    reach down to zero unless a test rejects calibration, and their posterior pools the bins about
    a trend. The items count as an independent random sample.

    Parameters
    ----------
    labels : array-like, .npy file or column
        The true classes: numbered from 0, named, or one-hot.
    probabilities : array-like, .npy file or columns
        A row for each item and a column for each class, or only the probability of the positive
        class, or what `ensemble(probabilities=)` returns.
    logits : array-like, .npy file or columns, optional
        In place of `probabilities`: what goes into the softmax or the sigmoid.
    correct : array-like, .npy file or column, optional
        With `confidence`: whether each prediction was right.
    confidence : array-like, .npy file or column, optional
        The probability that the model gave to its own prediction.
    predicted : array-like, .npy file or column, optional
        With `labels` and `confidence`, in place of `correct`: the predicted classes.
    data : data frame or path, optional
        A table, in which the arguments above name columns.
    classes : list, optional
        The class of each column of probabilities; for a single one, the negative class and then
        the positive. Not needed where the labels number or name the columns.
    kind : {"top-label", "positive-class", "class-wise"}, optional
        Which probabilities are judged: the largest, the positive class's, or every class's. By
        default positive-class for one column of probabilities, and otherwise top-label.
    bins : int, default 15
        The number of bins.
    binning : {"equal-width", "equal-count"}, default "equal-width"
        Whether the bins span equal ranges or hold equal numbers of items.
    prior : {"uniform", "jeffreys"} or (a, b), default "uniform"
        The Beta prior of each bin's `accuracy`, which is not pooled.
    where : dict, optional
        Keeps the rows of a table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with items whose label or prediction is empty.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `ece`, `mce`, `brier` and `log_loss`, and the `accuracy` of each bin that holds a
        prediction. `confidence().p_value` tests calibration, and `plot()` draws the reliability
        diagram.

    Examples
    --------
    >>> import howsure as hs
    >>> result = hs.calibration(correct=[1] * 70 + [0] * 30, confidence=[0.9] * 100)
    >>> interval = result.confidence("ece")
    >>> round(interval.estimate, 2), round(interval.lower, 2), round(interval.upper, 2)
    (0.2, 0.12, 0.29)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    bins, belief = check_bins(bins), beta_prior(prior, None, notes)
    check_choice("binning", binning, BINNINGS)
    check_missing(missing)
    arguments = {
        "labels": labels,
        "probabilities": probabilities,
        "logits": logits,
        "correct": correct,
        "confidence": confidence,
        "predicted": predicted,
    }
    shared = {"where": where, "missing": missing, "ignore": ignore}
    given, rows, said = from_table(data, arguments, ("labels", "correct", "predicted"), **shared)
    notes += said
    items = read_classified(given, classes, missing, notes, rows)
    judged, outputs = _kind(kind, items), items.outputs.probabilities()
    by_class = np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs
    claims = binned_claims(items, by_class, judged, bins, binning)
    brier, log_loss = classifier_scores(items, by_class)
    notes += _score_notes(items, log_loss.values)

    hits, n, size = claims.hits, claims.n, len(items.truth)
    outcomes = claims.rows if size <= _MOST_ROWS else None
    pooled = CalibrationBins(hits, n, claims.claimed, claims.edges, claims.labels, rows=outcomes)
    means = (score_model(score, pooled.draws) for score in (brier, log_loss))
    shares = pooled.unpooled(belief)
    model = Joint((pooled, *means, shares))
    sample = infer(model, engine, generator)

    ece, mce = error_intervals(ClaimedShares(hits, n, claims.claimed), size, level)
    singles = [("ece", ece, UNIT), ("mce", mce, UNIT)]
    singles += [(score.name, score.interval(level), score.bounds) for score in (brier, log_loss)]
    quantities = [
        Quantity(name, sample[name], confidence=by_method(interval), bounds=bounds)
        for name, interval, bounds in singles
    ]
    result = Result.of(
        "calibration",
        model,
        sample,
        [*quantities, share_quantity(shares, sample, level, "higher")],
        level,
        generator,
        notes,
        better="lower",
        about={"kind": judged, "binning": binning},
    ).described(describe_calibration, pooled, size, bins)
    return result.checked() if is_informative(belief) else result


def _kind(kind: str | None, items: Classified) -> str:
    outputs = items.outputs
    if kind is None:
        flat = outputs.values.ndim == 1 and outputs.name != "confidence"
        return "positive-class" if flat else "top-label"
    if check_choice("kind", kind, KINDS) != "top-label" and outputs.name == "confidence":
        raise InputError(f"kind={kind!r} needs every class's probability, not only confidence=.")
    if kind == "positive-class" and len(items.classes) > 2:
        raise InputError(
            f"kind='positive-class' needs 2 classes, not {len(items.classes):,}. For one class "
            "against the rest, give labels == k and probabilities[:, k]."
        )
    return kind


def _score_notes(items: Classified, losses: Floats) -> list[str]:
    notes, most = [], -np.log(LEAST_PROBABILITY)
    if count := int((losses == most).sum()):
        notes.append(
            f"For {counted(count, 'item')} the true outcome has probability 0, whose log loss is "
            f"infinite. It counts as {LEAST_PROBABILITY:.1e}, a loss of {most:.0f}."
        )
    if items.outputs.name == "confidence":
        notes.append("The Brier score and log loss are those of the confidence in being right.")
    return notes
