"""What the metrics in the header of an Inspect AI log report and declare."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from howsure.data.formats.logs import number

_MEANS = ("accuracy", "mean")
_SPREADS = ("stderr", "bootstrap_stderr", "bootstrap_std", "std", "var", "ci", "ci_wilson")


@dataclass(frozen=True)
class Figure:
    """A figure that is reported for all of a scorer's samples.

    `kind` is the metric function behind it. `name` tells apart two figures of one kind.
    """

    name: str
    kind: str
    value: float
    clustered: bool
    # The metadata key, where the figure is the plain mean over that key's groups.
    over_groups: str | None = None

    @property
    def is_mean(self) -> bool:
        """Whether it is the mean of the samples' scores."""
        return self.kind in _MEANS and self.over_groups is None

    @property
    def is_spread(self) -> bool:
        """Whether it says how scores vary, and so is not a score itself."""
        return self.kind in _SPREADS


def metric_name(score: Mapping[str, Any]) -> str:
    """The scorer of a reported score, with its key if the scorer gives dicts."""
    name, scorer = str(score["name"]), score.get("scorer") or score["name"]
    return name if name == scorer else f"{scorer}/{name}"


def figures(score: Mapping[str, Any]) -> Iterator[Figure]:
    """A reported score's figures, without those that `grouped()` gives for single groups."""
    for key, metric in score["metrics"].items():
        params = metric.get("params") or {}
        value, clustered = number(metric["value"]), any(_cluster_keys(params))
        if "group_key" not in params or "metric" not in params:
            # A metric with several figures, such as ci(), is named as their group.
            kind = _unqualified(metric.get("group") or metric.get("name") or key)
            yield Figure(key, kind, value, clustered)
        elif metric["name"] == params.get("all_label", "all") and params.get("all") is not False:
            inner = params["metric"]
            kind = _unqualified(inner["name"] if isinstance(inner, dict) else inner)
            over_groups = params["group_key"] if params.get("all") == "groups" else None
            yield Figure(kind, kind, value, clustered, over_groups)


def declared_clusters(header: Mapping[str, Any]) -> dict[str, list[str]]:
    """The metadata keys that metrics cluster by, as in `stderr(cluster=)`, under each scorer.

    A run that has not ended has no results, and its keys are then listed under "".
    """
    clusters: dict[str, list[str]] = {}
    scores = (header.get("results") or {}).get("scores") or []
    for score in scores:
        clusters.setdefault(metric_name(score), []).extend(_cluster_keys(score["metrics"]))
    if not scores:
        spec = header["eval"]
        of_scorers = [scorer.get("metrics") for scorer in spec.get("scorers") or []]
        clusters[""] = list(_cluster_keys(spec.get("metrics") or of_scorers))
    return {name: list(dict.fromkeys(keys)) for name, keys in clusters.items() if keys}


def _cluster_keys(definition: Any) -> Iterator[str]:
    """Each `cluster` argument at any depth, as one metric can wrap another."""
    if isinstance(definition, dict):
        if isinstance(definition.get("cluster"), str):
            yield definition["cluster"]
        definition = list(definition.values())
    if isinstance(definition, list):
        for part in definition:
            yield from _cluster_keys(part)


def _unqualified(name: Any) -> str:
    return str(name).removeprefix("inspect_ai/")
