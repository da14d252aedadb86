"""The priors of a seed study, whose scales follow the data so that no unit matters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.core.types import Bounds, Floats
from howsure.frequentist.seeds.study import OWN_TERMS, Study
from howsure.models.sd_prior import NOISE_UPPER, SdPrior
from howsure.models.seeds.noise import NoisePrior

# Seeds usually have little shared effect, so the lower end of an effect's prior is this share of
# the sd that the noise would hide. A flatter prior widens every interval and covers 98%.
_EFFECT_LOWER = 0.2
# Pooled noise is centred on at least this share of the typical sample sd. Below that, one config
# would only stand in for a shared effect, in a funnel that samplers are slow to leave.
_LOWEST_CENTRE = 0.3
# A mean's uniform prior reaches this many sds of one run each way, which holds 99.7% of the
# posterior from two runs.
_MEAN_REACH = 200.0


@dataclass(frozen=True)
class PriorChoices:
    """What can be varied.

    Attributes
    ----------
    pooling : str
        A key of `noise.POOLING`.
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
    noise : NoisePrior
        Of each config's noise.
    added : dict
        What is added to the variance of each term that has an sd for each config. Pooled noise has
        that in its prior.
    rough : dict
        A rough value of each sd, the noise's included, and of the `odds` of an exception.
        Samplers start there.
    earlier : (float, float), optional
        As in `Study`.
    """

    lowest: Floats
    highest: Floats
    sds: dict[str, SdPrior]
    noise: NoisePrior
    added: dict[str, Floats]
    rough: dict[str, Floats]
    earlier: tuple[float, float] | None

    @classmethod
    def of(cls, study: Study, choices: PriorChoices, bounds: Bounds) -> Self:
        """Scale the priors to a study."""
        noise, typical = _rough_noise(study)
        rough = {"typical": np.sqrt([typical]), "noise": np.sqrt(noise), "odds": np.ones(1)}
        lowest_centre = _LOWEST_CENTRE**2 * typical * (len(noise) > 1)
        ends = np.sqrt(
            [study.floor.min() + lowest_centre, NOISE_UPPER**2 * study.total_variance.max()]
        )
        if choices.noise is not None:
            ends = np.full(2, choices.noise)
        sds = {"typical": SdPrior(ends[:1], ends[1:])}
        for term in study.effects:
            variance, hidden, total = _rough_effect(study, term, noise)
            lower = _EFFECT_LOWER * np.sqrt(hidden)
            sds[term] = SdPrior(lower, np.maximum(choices.effect_upper * np.sqrt(total), 2 * lower))
            rough[term] = np.sqrt(variance)

        df = study.strata[study.home("noise")].df
        added = {term: study.least_variance(term) for term in OWN_TERMS}
        pooling = NoisePrior.of(
            choices.pooling, df, added["noise"], study.participation, noise, lowest_centre
        )
        if len(df) > 1:
            added["noise"] = np.zeros(len(df))
        reach = _MEAN_REACH * np.sqrt(study.total_variance + noise)
        lowest = np.maximum(study.runs.means - reach, bounds[0])
        highest = np.minimum(study.runs.means + reach, bounds[1])
        return cls(lowest, highest, sds, pooling, added, rough, study.earlier)

    @property
    def is_pooled(self) -> bool:
        """Whether there are several configs. A lone one's noise sd is the typical one."""
        return len(self.lowest) > 1

    def log_earlier(self, variance: Any) -> Any:
        """The χ² log-likelihood of the earlier sd, given the typical variance of a whole run."""
        if self.earlier is None:
            return 0.0
        sd, df = self.earlier
        return -df / 2 * (np.log(variance) + sd**2 / variance)


def _own_variance(study: Study, term: str) -> Floats:
    """What each config has to itself in the stratum of one of its own terms; NaN if unknown."""
    variance = study.strata[study.home(term)].own_variance
    for name, families in study.families.items():
        if study.own_term(name) == term:
            # Outside the families, most of it is the effect of a family of one.
            within = np.nan_to_num(families.within, nan=np.nanmedian(families.within))
            variance = np.minimum(variance, within)
    return variance


def _rough_noise(study: Study) -> tuple[Floats, float]:
    """A rough noise variance for each config, and the typical one."""
    variance = _own_variance(study, "noise")
    usable = ~np.isnan(variance) & (study.participation > 0)
    typical = float(np.median(variance[usable])) if usable.any() else 0.0
    typical = max(study.earlier[0] ** 2 if study.earlier else typical, study.floor.min())
    noise = np.maximum(np.where(np.isnan(variance), typical, variance), study.floor)
    # A variance from few runs can be tiny by chance, where the posterior will not be.
    least = noise ** (1 - study.participation) * (typical / 4) ** study.participation
    return np.maximum(noise, least), typical


def _rough_effect(study: Study, term: str, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """An effect's rough variance, the variance that noise would hide, and that of a whole run."""
    level = study.home(term)
    stratum, total = study.strata[level], study.total_variance
    from_noise = noise * study.multiples[level].own["noise"]
    own = np.nan_to_num(_own_variance(study, term) if term in OWN_TERMS else stratum.own_variance)
    fit, sharing = stratum.fit, stratum.loadings > 0
    # The variance with which a shared effect is estimated.
    shared_error = np.zeros(1)
    if stratum.is_shared:
        shared_error += np.median(np.maximum(own, from_noise)[sharing]) / max(fit.configs, 1)
    if term in OWN_TERMS:
        hidden = from_noise + stratum.loadings**2 * shared_error
        return np.maximum(own - from_noise, hidden), hidden, total
    if term in study.families:
        owners = study.owners(term)
        variance, total = (
            np.array([np.median(x[owners == i]) for i in range(owners.max() + 1)])
            for x in (own, total)
        )
        hidden = np.full(len(total), shared_error[0])
        return np.maximum(variance, hidden), hidden, np.maximum(total, hidden)
    total = np.maximum(np.median(total[sharing]), shared_error)
    variance = fit.squares / fit.df / fit.configs - shared_error
    return np.clip(variance, shared_error, total), shared_error, total
