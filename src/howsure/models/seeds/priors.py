"""The priors of a seed study, whose scales follow the data so that no unit matters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from howsure.core.types import Bounds, Floats
from howsure.frequentist.seeds.study import OWN_TERMS, Study
from howsure.models.sd_prior import NOISE_UPPER, SdPrior

# How steeply the log prior of a config's log noise sd falls, below and above the typical one.
# Each unit of the second acts as a degree of freedom; past 0.8, a noisy config is under-covered.
POOLING = {"weak": (0.5, 0.2), "light": (2.0, 0.7), "strong": (4.0, 2.0)}
# The width of the bend between those slopes, in log sds.
_BEND = 0.15
# Seeds usually have little shared effect, so the lower end of an effect's prior is this share of
# the sd that the noise would hide. A flatter prior widens every interval and covers 98%.
_EFFECT_LOWER = 0.2
# A mean's uniform prior reaches this many sds of one run each way, which holds 99.7% of the
# posterior from two runs.
_MEAN_REACH = 200.0


@dataclass(frozen=True)
class PriorChoices:
    """What can be varied.

    Attributes
    ----------
    pooling : str
        A key of `POOLING`.
    noise : float, optional
        The scale of a half-Cauchy prior on the typical noise sd, in the data's units.
    effect_upper : float
        The upper end of an effect's `SdPrior`, in sds of one config's runs.
    """

    pooling: str = "light"
    noise: float | None = None
    effect_upper: float = 2.4


@dataclass(frozen=True, eq=False)
class SeedPriors:
    """The priors of one study. Arrays have one entry for each config, or just one.

    Attributes
    ----------
    lowest, highest : array
        The ends of each mean's uniform prior.
    sds : dict
        The prior of the "typical" noise sd, and of each effect's sds.
    below, above : array
        The slopes of each config's `log_f` prior.
    participation : array
        The weight of the typical sd in the centre of that prior. The rest is on the config's own.
    rough : dict
        A rough value of each sd, the noise's included. Samplers start there.
    """

    lowest: Floats
    highest: Floats
    sds: dict[str, SdPrior]
    below: Floats
    above: Floats
    participation: Floats
    rough: dict[str, Floats]

    @classmethod
    def of(cls, study: Study, choices: PriorChoices, bounds: Bounds) -> Self:
        """Scale the priors to a study."""
        noise, typical = _rough_noise(study)
        rough = {"typical": np.sqrt([typical]), "noise": np.sqrt(noise)}
        ends = np.sqrt([study.floor.min(), NOISE_UPPER**2 * study.total_variance.max()])
        if choices.noise is not None:
            ends = np.full(2, choices.noise)
        sds = {"typical": SdPrior(ends[:1], ends[1:])}
        for term in study.terms[:-1]:
            variance, hidden, total = _rough_effect(study, term, noise)
            lower = _EFFECT_LOWER * np.sqrt(hidden)
            sds[term] = SdPrior(lower, np.maximum(choices.effect_upper * np.sqrt(total), 2 * lower))
            rough[term] = np.sqrt(variance)

        # A config with no repeats of its own has only the prior to go on, so it is held closer.
        has_repeats = study.strata[study.home("noise")].df[:, None] > 0
        below, above = np.where(has_repeats, POOLING[choices.pooling], POOLING["strong"]).T
        reach = _MEAN_REACH * np.sqrt(study.total_variance + noise)
        lowest = np.maximum(study.runs.means - reach, bounds[0])
        highest = np.minimum(study.runs.means + reach, bounds[1])
        return cls(lowest, highest, sds, below, above, study.participation, rough)

    @property
    def is_pooled(self) -> bool:
        """Whether there are several configs. A lone one's noise sd is the typical one."""
        return len(self.below) > 1

    def noise_centre(self, log_typical: Any) -> Any:
        """The log sd near which each config's lies, along the last axis."""
        own = (1 - self.participation) * np.log(self.rough["noise"])
        return own + self.participation * log_typical


def log_f(gap: Any, below: Any, above: Any, math: Any = np) -> Any:
    """The log-density of a log-F variable (Prentice 1975), up to a constant.

    Its sides are straight lines, so one odd config pulls on the others with bounded force, and the
    gentle upper one lets a noisy config stay noisy.
    """
    softplus = math.maximum(gap, 0) + _BEND * math.log1p(math.exp(abs(gap) / -_BEND))
    return below * gap - (below + above) * softplus


def define_log_f(pm: Any, name: str, below: Floats, above: Floats, **options: Any) -> Any:
    """Add log-F variables to the open PyMC model."""
    log_normaliser = np.log(_BEND) + special.betaln(_BEND * below, _BEND * above)

    def logp(gap: Any, below: Any, above: Any) -> Any:
        return log_f(gap, below, above, pm.math) - log_normaliser

    def random(below: Floats, above: Floats, rng: Any = None, size: Any = None) -> Floats:
        first, second = (rng.gamma(_BEND * slope, size=size) for slope in (below, above))
        return _BEND * (np.log(first) - np.log(second))

    return pm.CustomDist(name, below, above, logp=logp, random=random, **options)


def _rough_noise(study: Study) -> tuple[Floats, float]:
    """A rough noise variance for each config, and the typical one."""
    variance = study.strata[study.home("noise")].own_variance
    usable = ~np.isnan(variance) & (study.participation > 0)
    typical = max(np.median(variance[usable]) if usable.any() else 0, study.floor.min())
    noise = np.maximum(np.where(np.isnan(variance), typical, variance), study.floor)
    # A variance from few runs can be tiny by chance, where the posterior will not be.
    least = noise ** (1 - study.participation) * (typical / 4) ** study.participation
    return np.maximum(noise, least), typical


def _rough_effect(study: Study, term: str, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """An effect's rough variance, the variance that noise would hide, and that of a whole run."""
    level = study.home(term)
    stratum, total = study.strata[level], study.total_variance
    from_noise = noise * study.multiples[level].own["noise"]
    own = np.nan_to_num(stratum.own_variance)
    fit, sharing = stratum.fit, stratum.loadings > 0
    # The variance with which a shared effect is estimated.
    shared_error = np.zeros(1)
    if stratum.is_shared:
        shared_error += np.median(np.maximum(own, from_noise)[sharing]) / max(fit.configs, 1)
    if term in OWN_TERMS:
        hidden = from_noise + stratum.loadings**2 * shared_error
        return np.maximum(own - from_noise, hidden), hidden, total
    total = np.maximum(np.median(total[sharing]), shared_error)
    variance = fit.squares / fit.df / fit.configs - shared_error
    return np.clip(variance, shared_error, total), shared_error, total
