"""What a score's name and values say about it: its direction, range and rounding."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from howsure.core.checks import LARGEST_SCORE, check_bounds, check_choice, check_positive
from howsure.core.errors import Fix, InputError
from howsure.core.types import POSITIVE, UNBOUNDED, UNIT, Better, Bounds, Floats, Integers

# A score within about this share of the range from a bound counts as lying on it.
_ON_BOUND = 1e-4
_COST = re.compile(
    r"\w*loss(es)?|\w*errors?|err|r?ms[l]?e|nrmse|mae|s?mape|mase|nll|ce|xent|\w*entropy|ppl"
    r"|perplexity|bp[bcd]|bits|[wct]er|eer|fid|kid|lpips|[em]ce|brier|crps|kld?|divergence"
    r"|deviance|f[pn]r|regret|cost|latency|(run)?time|duration|seconds|ms|distance|dist|[ab]ic"
    r"|toxicity|failures?|misclassifi\w+|hallucinations?"
)
_SHARE = re.compile(
    r"acc|\w*accuracy|top|f|fscore|precision|recall|\w*auc|auroc|auprc|m?ap|m?iou|dice|bleu|chrf"
    r"|rouge\w*|em|exact|pass|percent|pct|correct|sensitivity|specificity"
)

# With fewer distinct scores, their spacing cannot show their rounding.
_FEW = 20
_ANY_SCORE = re.compile(r"scores?|values?|results?|metric|mean|val|test|eval|train|[a-z]")


@dataclass(frozen=True)
class Scale:
    """What is known of a score besides its values. It goes from the data to the Result.

    Attributes
    ----------
    names : tuple of str
        Its columns, and then any metrics that a log names.
    percent : bool
        Whether it was written with a percent sign, or declared with `percent=True`.
    bounds : (float, float)
    better : {"higher", "lower"}, optional
        Where the data states it.
    """

    names: tuple[str, ...] = ()
    percent: bool = False
    bounds: Bounds = UNBOUNDED
    better: Better | None = None

    @property
    def name(self) -> str | None:
        """The name that says most."""
        return self.names[-1] if self.names else None

    def with_range(self, values: Floats, bounds: Any = None, percent: bool | None = None) -> Self:
        """Settle the range, from the options or else from the unit, the name and the values."""
        if self.percent and percent is False:
            raise InputError(
                "The scores have a percent sign, so percent=False cannot hold.", Fix(percent=None)
            )
        if self.percent and bounds is None and percent is None:
            within = values.min() >= 0 and values.max() <= 100
            return replace(self, bounds=(0.0, 100.0) if within else UNBOUNDED)
        limits = resolve_bounds(values, self.name, bounds, percent)
        return replace(self, bounds=limits, percent=self.percent or bool(percent))


def _words(name: object) -> list[str]:
    """Split 'eval/valLoss_top1' into its words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]


def is_cost(name: object) -> bool:
    """Whether a column is named like a loss, an error or another thing to keep low."""
    return any(_COST.fullmatch(word) for word in _words(name))


def is_share(name: object) -> bool:
    """Whether a column is named like an accuracy or another share of a whole."""
    return not is_cost(name) and any(_SHARE.fullmatch(word) for word in _words(name))


def _is_unnamed(name: object) -> bool:
    """Whether a column has no name, or one that says nothing of what it measures."""
    return name is None or all(_ANY_SCORE.fullmatch(word) for word in _words(name))


def resolve_better(better: Better | None, *scales: Scale) -> Better:
    """Settle `better=`: as the data states, or else "higher", unless a name suggests otherwise."""
    if better is not None:
        return check_choice("better", better, ("higher", "lower"))
    stated = {scale.better for scale in scales if scale.better}
    if len(stated) > 1:
        raise InputError("The scores disagree on which way is better. Say it with better=.")
    if stated:
        return stated.pop()
    if costs := [name for scale in scales for name in scale.names if is_cost(name)]:
        raise InputError(
            f"{costs[0]!r} is named like a loss or an error, so say which way is better: "
            "better='lower' or better='higher'.",
            Fix(better="lower"),
        )
    return "higher"


def sign_of(better: Better | None) -> int:
    """The factor that makes better scores higher."""
    return -1 if better == "lower" else 1


def best_first(scores: Floats, better: Better | None) -> Integers:
    """The scores' positions from best to worst, along the last axis. Ties keep their order."""
    return np.argsort(-sign_of(better) * scores, kind="stable")


def difference_bounds(bounds: Bounds) -> Bounds:
    """The range of a difference between two scores that lie within `bounds`."""
    return bounds[0] - bounds[1], bounds[1] - bounds[0]


def resolve_bounds(
    values: Floats, name: object, bounds: Any = None, percent: bool | None = None
) -> Bounds:
    """Settle a score's range from `bounds=` or `percent=`, or else from its name and values."""
    lowest, highest = values.min(), values.max()
    if bounds is not None or check_choice("percent", percent, (None, True, False)):
        limits = (0.0, 100.0) if bounds is None else check_bounds(bounds)
        if lowest < limits[0] or highest > limits[1]:
            stray = lowest if lowest < limits[0] else highest
            option = "percent=True" if bounds is None else "bounds="
            raise InputError(
                f"The score {stray:g} lies outside {limits[0]:g} to {limits[1]:g}, "
                f"the range that {option} sets."
            )
        return limits
    if lowest < 0:
        return UNBOUNDED
    if is_cost(name):
        return POSITIVE
    if highest <= 1 and (is_share(name) or _is_unnamed(name) or is_binary(values)):
        return UNIT
    if is_share(name) and highest <= 100 and percent is None:
        return (0.0, 100.0)
    return UNBOUNDED


def share_on_bounds(values: Floats, bounds: Bounds) -> Floats:
    """How far scores lie on both bounds of a range, from 0 to 1, along the last axis. NaN is a gap.

    It is the cube of their share, so that one perfect score among five close ones adds little.
    """
    low, high = bounds
    if not np.isfinite(high - low):
        return np.zeros(values.shape[:-1])
    distance = np.minimum(values - low, high - values) / (high - low)
    return np.nanmean(1 / (1 + (distance / _ON_BOUND) ** 2), axis=-1) ** 3


def resolve_resolution(values: Floats, resolution: float | None = None) -> float:
    """Settle the step to which scores were rounded, from `resolution=` or else from the values.

    This is the spacing of the values where several lie on an even grid, 1 / n where they are counts
    over n, and otherwise their last decimal place, assuming at least two significant digits.
    It is never zero.
    """
    if resolution is not None:
        return check_positive("resolution", resolution)
    distinct = np.unique(values)
    size = np.abs(distinct).max() or 1.0
    if size < 1 / LARGEST_SCORE:
        raise InputError(
            f"The scores are all below {1 / LARGEST_SCORE:g}. Give them in a smaller unit."
        )
    finest = size * 1e-14
    gaps = np.diff(distinct)
    gaps = gaps[gaps > finest]
    if len(gaps) >= 3 and _multiples(gaps, gaps.min()):
        return float(gaps.min())
    step = 10.0 ** (np.ceil(np.log10(size)) - 2)
    if len(distinct) < _FEW and size <= 100:
        if is_single := bool((distinct.astype(np.float32) == distinct).all()):
            # Single precision stands for the shortest decimal that gives it.
            distinct = distinct.astype(np.float32).astype(str).astype(float)
        if count := _common_denominator(distinct, is_single):
            return float(min(1 / count, step))
    while step > size * 1e-9:
        if _multiples(distinct, step) and (gaps > step / 2).all():
            return float(step)
        step /= 10
    # Scores that tie in every digit were most likely computed in single precision.
    return float(finest if len(gaps) else size * 1e-7)


def _common_denominator(values: Floats, is_single: bool) -> int | None:
    """The n of scores that are all counts over n, as 195/277 is, unless they are short decimals."""
    if _multiples(values, 1e-5):
        return None
    # Single precision pins down only a small denominator.
    largest, tolerance = (1000, 1e-7) if is_single else (100_000, 1e-15)
    fractions = [Fraction(value).limit_denominator(largest) for value in values.tolist()]
    if np.allclose(np.array(fractions, float), values, rtol=tolerance, atol=0):
        count = math.lcm(*(fraction.denominator for fraction in fractions))
        return count if count <= largest else None
    return None


def _multiples(values: Floats, step: float) -> bool:
    # Most steps fail on the first value, which is far quicker to see.
    if abs(math.remainder(values[0], step)) >= 1e-5 * step:
        return False
    steps = values / step
    return bool(np.abs(steps - steps.round()).max() < 1e-5)


def rounded_size(share: float | Floats, items: float | Floats, step: float) -> Floats:
    """The number of items that a share is worth, once rounding to `step` has blurred it."""
    # A share that rounds to 0 or 1 may still be half a step away.
    effective_n = np.maximum(12 * share * (1 - share) / step**2, 6 / step)
    return np.where(step * items > 1.5, np.minimum(effective_n, items), items)


def is_binary(values: Floats) -> bool:
    """Whether every score is 0 or 1."""
    return bool(((values == 0) | (values == 1)).all())
