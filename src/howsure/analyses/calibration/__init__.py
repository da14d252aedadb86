"""Can this classifier's confidence be believed?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.models.beta_priors import BetaPrior, beta_prior
from howsure.analyses.calibration.binning import BINNINGS, check_bins
from howsure.analyses.calibration.fit import BinnedCalibration
from howsure.analyses.calibration.pooling import WIDENED
from howsure.analyses.calibration.scores import MeanScore
from howsure.analyses.calibration.shares import ClaimedShares
from howsure.core.checks import check_choice, check_level, check_rng
from howsure.core.errors import InputError, counted
from howsure.core.refusals import refusing_once
from howsure.core.types import POSITIVE, Engine, Floats, Label, Missing, Rng
from howsure.data.classified import (
    LEAST_PROBABILITY,
    Classified,
    Outputs,
    read_classified,
)
from howsure.data.predictions import from_table
from howsure.results.result import Result

KINDS = ("top-label", "positive-class", "class-wise")
MOST_CLASS_BINS = 50_000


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
    (MCE) is the largest (Guo et al. 2017). Noise inflates both, so their intervals reach down to
    zero unless a test rejects calibration. The items count as an independent random sample.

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
        The Beta prior of each bin's accuracy.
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
    check_choice("missing", missing, ("raise", "drop"))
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
    fit = _binned(items, _kind(kind, items), bins, binning, belief, notes)
    notes.append(WIDENED.format("ECE and MCE"))
    return Result.of(fit, level, engine, generator, notes, "lower")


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


def _binned(
    items: Classified, kind: str, bins: int, binning: str, prior: BetaPrior, notes: list[str]
) -> BinnedCalibration:
    p, truth = items.outputs.probabilities(), items.truth
    if p.ndim == 1:
        p = np.column_stack([1 - p, p])
    if kind == "class-wise":
        if p.shape[1] * bins > MOST_CLASS_BINS:
            raise InputError(
                f"{p.shape[1]:,} classes × {bins:,} bins is past the limit of "
                f"{MOST_CLASS_BINS:,}. Use fewer bins, or kind='top-label'."
            )
        claims = ((np.ascontiguousarray(p[:, k]), truth == k) for k in range(p.shape[1]))
    elif kind == "positive-class" or items.outputs.name == "confidence":
        claims = ((p[:, k], truth == k) for k in [1])
    else:
        claims = ((p[np.arange(len(p)), k], truth == k) for k in [p.argmax(axis=1)])

    cells = np.stack([_totals(claim, hit, bins, binning) for claim, hit in claims])
    owners, numbers = np.nonzero(cells[..., 0])
    n, hits, claimed, *edges = cells[owners, numbers].T
    labels: list[Label] = list(numbers.tolist())
    if kind == "class-wise":
        labels = [(items.classes[k], number) for k, number in zip(owners, labels, strict=True)]
    shares = ClaimedShares(hits, n, np.minimum(claimed / n, 1), prior)
    scores = _scores(items, p, notes)
    return BinnedCalibration(
        shares, tuple(labels), np.column_stack(edges), len(truth), kind, bins, binning, scores
    )


def _totals(claim: Floats, hit: np.ndarray, bins: int, binning: str) -> Floats:
    """A row for each bin: its size, its hits, the sum of its claims, and its edges."""
    codes, edges = BINNINGS[binning](claim, bins)
    sums = [np.bincount(codes, weights, bins) for weights in (None, hit, claim)]
    return np.column_stack([*sums, edges[:-1], edges[1:]])


def _scores(items: Classified, p: Floats, notes: list[str]) -> tuple[MeanScore, MeanScore]:
    """The Brier score, which for two classes is that of the positive one, and the log loss."""
    rows, worst = np.arange(len(p)), 1.0 if p.shape[1] == 2 else 2.0
    given = p[rows, items.truth]
    brier = np.maximum(np.einsum("ij,ij->i", p, p) - given**2, 0) + (1 - given) ** 2
    floor = -np.log(LEAST_PROBABILITY)
    loss = -np.log(np.maximum(given, LEAST_PROBABILITY))
    if items.outputs.name == "logits":
        tiny = np.flatnonzero(given < LEAST_PROBABILITY)
        logs = Outputs("logits", items.outputs.values[tiny]).logits()
        true = logs[np.arange(len(tiny)), items.truth[tiny]]
        loss[tiny] = np.where(true == -floor, floor, np.log(np.exp(logs).sum(axis=1)) - true)
    if count := int((loss == floor).sum()):
        notes.append(
            f"For {counted(count, 'item')} the true outcome has probability 0, whose log loss is "
            f"infinite. It counts as {LEAST_PROBABILITY:.1e}, a loss of {floor:.0f}."
        )
    if items.outputs.name == "confidence":
        notes.append("The Brier score and log loss are those of the confidence in being right.")
    return (
        MeanScore.of("brier", brier * worst / 2, (0.0, worst), worst),
        # An outcome too rare to have been seen has a probability of about 1 / n.
        MeanScore.of("log_loss", loss, POSITIVE, np.log(len(p))),
    )
