"""The scores of an Inspect AI log, as blocks."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from howsure.core.errors import counted, listing
from howsure.data.formats import files
from howsure.data.formats.checkpoints import checkpoint_name, revision_of
from howsure.data.formats.inspect_files import InspectLog, InspectSample
from howsure.data.formats.inspect_metrics import figures, metric_name
from howsure.data.formats.logs import SUCCESS, Block, Log, agree, number, whole_number

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def add_log(log: Log, source: InspectLog, name: str) -> None:
    """Add a log's scores: each sample's where it has them, and else those that it reports."""
    spec, results = source.header["eval"], source.header.get("results") or {}
    run = _run_of(source, name)
    valid = [sample for sample in source.samples if not sample.invalidated]
    itemised = {block.metric: block for block in _itemised(log, valid, run)}
    for block in itemised.values():
        _add_clusters(log, block, valid, source.clusters)

    # Invalidating a sample leaves the reported scores as they were, so they no longer hold.
    reported_hold = len(valid) == len(source.samples)
    unlisted = dict(itemised)
    blocks = []
    for score in results.get("scores") or []:
        if metric_name(score) in unlisted:
            blocks.append(unlisted.pop(metric_name(score)))
        if not reported_hold:
            continue
        for summary in _summaries(score, source.header, run):
            if summary.metric in itemised:
                _check(log, itemised[summary.metric], summary)
            else:
                blocks.append(summary)
        _note_means_of_groups(log, score, itemised)
    blocks += unlisted.values()

    _note_gaps(log, source, run)
    planned = results.get("total_samples") or 0
    if itemised and run.status == SUCCESS and len(source.samples) < planned:
        log.note(f"{name} holds {len(source.samples):,} of its {planned:,} samples.", run=name)
    if not blocks:
        log.note(
            f"{name} holds no scores" + ("." if run.status == SUCCESS else f" ({run.status}).")
        )
    if not blocks and run.status != SUCCESS:
        # A run that failed before its first score must still be counted.
        scorers = [str(scorer["name"]) for scorer in spec.get("scorers") or []] or ["none"]
        blocks = [replace(run, metric=scorer, scores=[math.nan]) for scorer in scorers]
    log.blocks += blocks


def _run_of(source: InspectLog, name: str) -> Block:
    """A block without scores, which holds what is true of the whole log."""
    spec = source.header["eval"]
    arguments = spec.get("model_args") or {}
    run = Block(checkpoint_name(str(spec["model"]), arguments), name, str(spec["task"]), "", "none")
    run.revision = revision_of(arguments)
    run.size, run.limit = _size_and_limit(spec)
    run.status = str(source.header["status"])
    invalidated = sum(sample.invalidated for sample in source.samples)
    if source.header.get("invalidated") and invalidated in (0, len(source.samples)):
        # No sample is valid, or the log does not say which are.
        run.status = "invalidated"
    return run


def _size_and_limit(spec: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """The number of items that the task has, and the number that it was cut to, if it was."""
    dataset, config = spec.get("dataset") or {}, spec.get("config") or {}
    size = whole_number(dataset.get("samples"))
    limit = config.get("limit")
    if size is None or (limit is None and config.get("sample_id") is None):
        return size, None
    if dataset.get("sample_ids"):
        chosen = len(dataset["sample_ids"])
    else:
        # Older logs have only the option, which is a number or a range.
        start, stop = limit if isinstance(limit, list) else (0, limit)
        chosen = len(range(size)[start:stop])
    return size, chosen if chosen < size else None


def _itemised(log: Log, samples: list[InspectSample], run: Block) -> Iterator[Block]:
    """A block for each scorer, or for each key of one that gives dicts."""
    metrics = dict.fromkeys(metric for sample in samples for metric in sample.values)
    names = dict.fromkeys(name for sample in samples for name in sample.fields)
    files.check_cells(Path(run.run), len(metrics) * len(samples) * (1 + len(names)))
    for metric in metrics:
        scores, strays = [], []
        for sample in samples:
            if (score := _as_number(sample.values.get(metric))) is None:
                strays.append(str(sample.values[metric])[:40])
            scores.append(math.nan if score is None else score)
        block = run.emptied(metric=metric)
        block.extend(
            scores=scores,
            items=[sample.item for sample in samples],
            hashes=[sample.digest for sample in samples],
            attempts=[sample.epoch for sample in samples],
            fields={name: [sample.fields.get(name) for sample in samples] for name in names},
        )
        scored = not all(map(math.isnan, block.scores))
        if strays:
            log.note(
                f"{metric!r} in {run.run} has {counted(len(strays), 'score')} that "
                f"{'count as empty' if scored else 'are left out'}, not being numbers: "
                f"{listing(dict.fromkeys(strays), 3)}.",
                **(block.keys if scored else {"run": run.run}),
            )
        if scored:
            yield block


def _as_number(value: Any) -> float | None:
    """As Inspect's `value_to_float`, but None where that warns and counts 0."""
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value)
        return _LETTERS.get(value, _WORDS.get(value.lower()))
    return None if isinstance(value, list | dict) else number(value)


def _add_clusters(
    log: Log, block: Block, samples: list[InspectSample], declared: Mapping[str, list[str]]
) -> None:
    """Clusters belong to the items, so a scorer that declares none takes another scorer's."""
    of_any_scorer = list(dict.fromkeys(key for keys in declared.values() for key in keys))
    keys = declared.get(block.metric) or of_any_scorer
    if not keys:
        return
    clusters = [sample.clusters.get(keys[0]) for sample in samples]
    if any(cluster is not None for cluster in clusters):
        block.fields = {"cluster": clusters, **block.fields}
    if len(keys) > 1:
        log.note(
            f"{block.run} declares several clusters ({listing(keys)}). The column 'cluster' of "
            f"{block.metric!r} holds the first.",
            **block.keys,
        )


def _summaries(score: Mapping[str, Any], header: Mapping[str, Any], run: Block) -> list[Block]:
    """A scorer's reported mean, or else its other figures.

    A reducer of epochs other than the mean stands as the filter.
    """
    epochs = header["eval"].get("config", {}).get("epochs") or 1
    reducer = score.get("reducer") or "mean"
    completed = number(header["results"].get("completed_samples"))
    summary = replace(
        run,
        metric=metric_name(score),
        filter="none" if reducer == "mean" or epochs == 1 else str(reducer),
        n=float(score.get("scored_samples") or completed / epochs),
    )
    reported = list(figures(score))
    if means := [figure for figure in reported if figure.is_mean]:
        errors = [f for f in reported if f.kind == "stderr" and f.over_groups is None]
        errors = [figure for figure in errors if figure.clustered] or errors
        se = errors[0].value if errors else math.nan
        return [replace(summary, scores=[means[0].value], se=se)]
    return [
        replace(summary, metric=f"{summary.metric}/{figure.name}", scores=[figure.value])
        for figure in reported
        if not figure.is_spread and figure.over_groups is None
    ]


def _check(log: Log, block: Block, summary: Block) -> None:
    if agree(found := block.mean(), reported := summary.scores[0]):
        return
    if summary.filter == "none":
        text = f"{block.run} does not add up: its samples give {found:.6g} for {block.metric!r}"
        log.note(f"{text}, where {reported:.6g} is reported.", **block.keys)
    else:
        text = f"{block.run} reports {reported:.6g} for {block.metric!r} by the reducer"
        log.note(f"{text} {summary.filter!r}. Here epochs are averaged.", **block.keys)


def _note_means_of_groups(
    log: Log, score: Mapping[str, Any], itemised: Mapping[str, Block]
) -> None:
    """`grouped(all="groups")` reports a figure that the mean of the items does not match."""
    block = itemised.get(metric_name(score))
    for figure in figures(score):
        if block is not None and figure.over_groups is not None and not figure.is_spread:
            log.note(
                f"{block.run} reports {figure.value:.6g} for {block.metric!r}, as the plain mean "
                f"over the groups of 'metadata.{figure.over_groups}'. The mean of its items is "
                f"{block.mean():.6g}.",
                **block.keys,
            )


def _note_gaps(log: Log, source: InspectLog, run: Block) -> None:
    """Count the samples that are left out, and those whose hash cannot cover their media."""
    if invalidated := [sample.item for sample in source.samples if sample.invalidated]:
        log.note(
            f"Left out {counted(len(invalidated), 'invalidated sample')} of {run.run} "
            f"({listing(dict.fromkeys(invalidated), 3)}), and the scores that it reports, which "
            "may still count what is invalid.",
            run=run.run,
        )
    if unlogged := sum(not sample.media_logged for sample in source.samples):
        log.note(
            f"{run.run} was logged without the images or other media of "
            f"{counted(unlogged, 'sample')}, so item_hash cannot tell whether those changed.",
            run=run.run,
        )
