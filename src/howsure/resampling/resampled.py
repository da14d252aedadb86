"""A statistic that has been resampled under its design."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers
from howsure.resampling.design import Design
from howsure.resampling.jackknife import ROUNDING, Jackknife
from howsure.resampling.quantile import OrderedSample, Quantile
from howsure.resampling.resampler import Resampler
from howsure.resampling.scheme import JACKKNIFE_GROUPS, kinds_of
from howsure.resampling.statistic import Statistic


@dataclass(frozen=True, eq=False)
class Resampled:
    """What both kinds of interval start from. Systems are last, and in the resampler's order.

    Attributes
    ----------
    statistic : Statistic
        As it was given, with its systems in their first order.
    source : Resampler or OrderedSample
    replicates : array
        The bootstrap's values. A resample that is undefined for any system is NaN for all.
    design_effects : array
        For each system, how many items a pseudo-item counts for.
    """

    statistic: Statistic
    design: Design
    source: Resampler | OrderedSample
    replicates: Floats
    jackknife: Jackknife
    design_effects: Floats

    @classmethod
    def of(
        cls,
        statistic: Statistic,
        design: Design,
        order: Integers,
        resamples: int,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> Self:
        """Run the jackknife and the bootstrap."""

        def resampler(of: Statistic, by: Design, runs: int = JACKKNIFE_GROUPS) -> Resampler:
            keys = [key for system in order for key in statistic.system_keys[system]]
            ready = of.on(by.scheme(kinds_of([*statistic.truth_keys, *keys]), of.merges))
            runs = 0 if of.python else JACKKNIFE_GROUPS if ready.pools else runs
            return Resampler(replace(ready, scheme=ready.scheme.sized_for(runs)), order, n_jobs)

        source: Resampler | OrderedSample
        if isinstance(statistic, Quantile) and statistic.systems == 1 and design.simple:
            source = statistic.samples[0]
        else:
            # The posterior takes about as many draws again.
            source = resampler(statistic, design, 2 * resamples)
        jackknife, effects = source.jackknife(), np.ones(statistic.systems)
        if design.clusters is not None or not (design.simple or statistic.counted):
            proxy = statistic.proxy()
            actual = jackknife if proxy is statistic else resampler(proxy, design).jackknife()
            simple = resampler(proxy, design.independent()).jackknife()
            effects = _design_effects(actual.variances, simple.variances, design, statistic.counted)
        replicates = source.bootstrap(resamples, rng)
        replicates[~np.isfinite(replicates).all(axis=1)] = np.nan
        return cls(statistic, design, source, replicates, jackknife, effects)

    @property
    def constant(self) -> np.ndarray:
        """For each system, whether every resample gives the same value."""
        lowest, highest = np.nanmin(self.replicates, axis=0), np.nanmax(self.replicates, axis=0)
        return highest - lowest <= ROUNDING * np.abs(highest)

    def undefined_notes(self, name: str) -> list[str]:
        """Refuse a statistic that most resamples leave undefined, and note one that some do."""
        share = np.isnan(self.replicates[:, 0]).mean()
        if share > 0.5:
            raise InputError(
                f"{name} is undefined in {share:.0%} of resamples, so there is no interval. "
                "If a class is rare, keep it in every resample with strata=."
            )
        if share < 0.005:
            return []
        return [f"Left out {share:.0%} of resamples, in which {name} is undefined."]


def _design_effects(actual: Floats, simple: Floats, design: Design, counted: bool) -> Floats:
    """The weight that gives a pseudo-item the same share of the variance under any design."""
    cluster_size = design.count / design.units
    # Where nothing varies, nothing shows that a cluster is worth more than one item.
    ratios = np.divide(actual, simple, out=np.full(len(simple), cluster_size), where=simple > 0)
    effects = np.clip(ratios, 1, cluster_size)
    if design.layers > 1 and not counted:
        # Strata narrow the spread, but not the pseudo-items' distance from it.
        effects *= np.sqrt(np.clip(ratios, 1e-6, 1))
    return effects
