"""What is treated as random: items, clusters or blocks, within any strata."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.checks import check_count, check_unused
from howsure.core.errors import InputError, counted
from howsure.core.groups import Factor, crossed, first_rows, require_nested
from howsure.core.types import Floats, Integers
from howsure.data.metric_arrays import Inputs
from howsure.resampling.scheme import Scheme

MOST_STRATA = 10_000


@dataclass(frozen=True, eq=False)
class Design:
    """Each item's cluster or block, and its stratum. `unit` says what is resampled."""

    count: int
    unit: str
    clusters: Integers | None
    strata: Integers | None

    @classmethod
    def of(cls, inputs: Inputs, block: Any) -> Self:
        """Check the groups against each other."""
        count, groups = len(inputs.outputs[0]), inputs.groups
        cluster, strata, unit = groups.get("cluster"), groups.get("strata"), "cluster"
        if block is not None:
            check_unused("with block=", cluster=cluster)
            cluster, unit = _blocks(count, block, strata), "block"
        if cluster is not None and "item" in groups:
            require_nested(groups["item"], cluster, ("item", unit))
        if cluster is not None and strata is not None:
            require_nested(cluster, strata, ("cluster", "stratum"))
        if cluster is None or (len(cluster.levels) == count and block is None):
            cluster, unit = None, "item"
        if cluster is not None and len(cluster.levels) < 2:
            raise InputError(f"Every item is in one {unit}. An interval needs at least 2 {unit}s.")
        if strata is not None:
            _check_strata(strata, cluster, unit)
        codes = (None if factor is None else factor.codes for factor in (cluster, strata))
        return cls(count, unit, *codes)

    def scheme(self, kinds: Integers, merge: bool) -> Scheme:
        """The units to resample, given which items are alike."""
        return Scheme.of(
            kinds, self.clusters, self.strata, merge=merge, serial=self.unit == "block"
        )

    def independent(self) -> Self:
        """The same items, were they a simple random sample."""
        return replace(self, unit="item", clusters=None, strata=None)

    @property
    def simple(self) -> bool:
        """Whether the items are a simple random sample."""
        return self.clusters is None and self.layers == 1

    @property
    def units(self) -> int:
        """The number of independent units."""
        return self.count if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def layers(self) -> int:
        """The number of strata."""
        return 1 if self.strata is None else int(self.strata.max()) + 1

    @property
    def cluster_shares(self) -> Floats | None:
        """Each cluster's share of the items, from the smallest."""
        return None if self.clusters is None else np.sort(np.bincount(self.clusters)) / self.count

    def extent(self, noun: str) -> str:
        """Such as "600 items in 20 clusters"."""
        text = counted(self.count, noun)
        if self.clusters is not None:
            text += f" in {counted(self.units, self.unit)}"
        return text + f" within {self.layers:,} strata" * (self.layers > 1)


def _blocks(count: int, block: Any, strata: Factor | None) -> Factor:
    """Runs of consecutive items. Each stratum is a series of its own."""
    series = np.zeros(count, np.intp) if strata is None else strata.codes
    sizes = np.bincount(series)
    if isinstance(block, str) and block == "auto":
        numbers = np.clip(np.round(2 * np.cbrt(sizes)), 1, sizes).astype(np.intp)
    else:
        if isinstance(block, str | bool):
            raise InputError(f"block={block!r} must be a number of items, or 'auto'.")
        numbers = np.maximum(sizes // check_count("block", block, minimum=1), 1)
    places = np.argsort(np.argsort(series, kind="stable")) - (np.cumsum(sizes) - sizes)[series]
    return Factor.of("block", crossed(series, places * numbers[series] // sizes[series]))


def _check_strata(strata: Factor, cluster: Factor | None, unit: str) -> None:
    if len(strata.levels) > MOST_STRATA:
        raise InputError(
            f"There are {len(strata.levels):,} strata, past the limit of {MOST_STRATA:,}. "
            "For many groups of related items, use cluster=."
        )
    rows = slice(None) if cluster is None else first_rows(cluster.codes)
    if (sizes := np.bincount(strata.codes[rows])).min() < 2:
        raise InputError(
            f"Stratum {strata.levels[sizes.argmin()]!r} has one {unit}, which cannot show how "
            f"much {unit}s vary. Merge it with another, or leave out strata=."
        )
