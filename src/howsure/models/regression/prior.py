"""A regression's prior, which follows the data's scale except where the user gives one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.checks import check_numbers, check_positive
from howsure.core.errors import InputError, listing
from howsure.core.groups import label_text
from howsure.core.types import Floats, Label
from howsure.frequentist.least_squares import LeastSquares
from howsure.models.sd_prior import SdPrior

# The noise's sd is log-uniform between these multiples of the outcome's sd, with soft ends.
SD_RANGE = (1e-4, 100.0)
# A prior this many times narrower or wider than the default is as good as fixed or flat.
# Past that, the algebra would lose its digits.
_MOST_RATIO = 1e9


@dataclass(frozen=True)
class RegressionPrior:
    """The prior as the user knows it.

    Attributes
    ----------
    given : tuple
        (position, mean, sd) for each coefficient with a Normal prior of the user's.
    sd : float or None
        The scale of a half-Cauchy prior on the noise's sd, in place of the default.
    width : float
        The prior sd of the other effects, in sds of the outcome.
    slope_sd : float
        The prior sd of all the inputs' effects together on the log of the noise's scale.
    tail_rate : float
        The rate of the Gamma(2) prior on nu - 2.
    """

    given: tuple[tuple[int, float, float], ...] = ()
    sd: float | None = None
    width: float = 10.0
    slope_sd: float = 1.0
    tail_rate: float = 0.25

    @classmethod
    def of(cls, prior: Any, labels: Sequence[Label]) -> Self:
        """Read `prior=`."""
        if prior is None:
            return cls()
        if not isinstance(prior, Mapping):
            raise InputError(
                f"prior={prior!r} must be a dict, such as {{{labels[-1]!r}: (0, 1), 'sd': 2.5}}."
            )
        texts, given, sd = list(map(label_text, labels)), [], None
        for key, value in prior.items():
            if label_text(key) in texts:
                form = "(mean, sd), in the data's units"
                mean, spread = check_numbers(f"prior[{key!r}]", value, 2, form)
                spread = check_positive(f"the sd of prior[{key!r}]", spread)
                given.append((texts.index(label_text(key)), mean, spread))
            elif key in ("sd", "residual"):
                sd = check_positive(f"prior[{key!r}]", value)
            else:
                known = listing([*labels, "sd"], 20)
                raise InputError(f"prior= names {key!r}, which is not among {known}.")
        return cls(tuple(sorted(given)), sd)

    @property
    def is_given(self) -> bool:
        """Whether the user set any part of it."""
        return bool(self.given or self.sd)

    def others(self, scale: float) -> dict[str, Self]:
        """Other reasonable priors on the coefficients and the sd, for an outcome of this sd."""
        others = {}
        if self.is_given:
            others["the default"] = replace(self, given=(), sd=None)
            for name, factor in ("yours, half as wide", 0.5), ("yours, twice as wide", 2):
                given = tuple((j, mean, sd * factor) for j, mean, sd in self.given)
                others[name] = replace(self, given=given, sd=self.sd and self.sd * factor)
        others["narrower effects"] = replace(self, width=self.width / 4)
        others["wider effects"] = replace(self, width=self.width * 10)
        if self.sd is None:
            others["half-Cauchy sd"] = replace(self, sd=scale)
        return others

    def of_basis(self, to_units: Floats, offset: Floats) -> "BasisPrior":
        """The prior of theta, where the coefficients are offset + to_units @ theta.

        Directions that the user's priors do not bear on keep the default, so these may be given
        for any of the coefficients.
        """
        size = len(offset)
        axes, mean, sd = np.eye(size), np.zeros(size), np.full(size, self.width)
        if self.given:
            positions = [j for j, _, _ in self.given]
            _, means, sds = np.array(self.given).T
            reach = np.hypot.reduce(to_units[positions], axis=1)
            sds = np.clip(sds, reach / _MOST_RATIO, reach * _MOST_RATIO)
            left, roots, right = np.linalg.svd(to_units[positions] / sds[:, None])
            axes, sd[: len(roots)] = right.T, 1 / np.maximum(roots, 1e-3 / _MOST_RATIO)
            mean[: len(roots)] = (means - offset[positions]) / sds @ left * sd[: len(roots)]
        return BasisPrior(axes, mean, sd)

    def of_noise(self, fit: LeastSquares) -> SdPrior:
        """The prior of the noise's scale, in the outcome's units."""
        ends = np.full(2, self.sd) if self.sd else fit.scale * np.maximum(SD_RANGE, fit.floor)
        return SdPrior(*ends)


@dataclass(frozen=True, eq=False)
class BasisPrior:
    """theta @ axes ~ Normal(mean, sd)."""

    axes: Floats
    mean: Floats
    sd: Floats
