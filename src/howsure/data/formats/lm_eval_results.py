"""What a results file of lm-evaluation-harness says of its run, tasks and groups."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from howsure.data.formats.checkpoints import checkpoint_name, revision_of
from howsure.data.formats.logs import Block, agree, count_behind, number, whole_number

STAMP = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
# The arguments that can name a model, in the harness's own order.
_MODEL_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")
_NOT_METRICS = ("alias", "name", "samples", "sample_len", " ")
_NO_FILTER = "none"


@dataclass(frozen=True)
class Results:
    """A results file, by task. Groups are left out."""

    model: str
    run: str
    arguments: str = ""
    # Blocks without scores, which hold what is true of a whole task.
    tasks: dict[str, Block] = field(default_factory=dict)
    summaries: dict[str, list[Block]] = field(default_factory=dict)
    # The metrics that each task's configuration lists, in order.
    metrics: dict[str, list[str]] = field(default_factory=dict)
    with_images: set[str] = field(default_factory=set)
    notes: list[tuple[str, dict[str, str]]] = field(default_factory=list)

    def block_of(self, task: str) -> Block:
        """A block without scores, which holds what is known of a task."""
        return self.tasks.get(task) or Block(self.model, self.run, task, "", "")

    def in_listed_order(self, blocks: list[Block]) -> list[Block]:
        """One task's blocks by filter and then by metric, each in the order of this file."""
        task = blocks[0].task
        known = [*self.summaries.get(task, []), *blocks]
        filters = [block.filter for block in known]
        metrics = [*self.metrics.get(task, []), *(block.metric for block in known)]
        if "perplexity" in metrics:
            # Under this name go the items' scores behind a perplexity.
            metrics.insert(metrics.index("perplexity"), "log_likelihood")
        return sorted(blocks, key=lambda b: (filters.index(b.filter), metrics.index(b.metric)))


def read_results(value: Mapping[str, Any], path: Path, name: str) -> Results:
    """Read the parsed file. `name` stands in for a time stamp or a model that it lacks."""
    config = value.get("config") or {}
    arguments = _model_arguments(config)
    named_model = next((arguments[key] for key in _MODEL_ARGUMENTS if key in arguments), None)
    model = checkpoint_name(str(value.get("model_name") or named_model or name), arguments)
    stamp = re.search(STAMP, path.name)
    results = Results(model, stamp[0] if stamp else name, str(config.get("model_args", "")))

    members = {group: tasks for group, tasks in value.get("group_subtasks", {}).items() if tasks}
    parents = {task: group for group, tasks in members.items() for task in tasks}
    group_names = {*members, *value.get("groups", ()), "all"} - set(value.get("configs", ()))
    # A file that was cut down to its groups has nothing to count twice.
    tasks = [task for task in value["results"] if task not in group_names] or list(value["results"])
    for task in tasks:
        block = Block(model, results.run, task, "", "")
        block.group, block.revision = _top(task, parents), revision_of(arguments)
        block.size, block.limit = _size_and_limit(value, task)
        block.shots = whole_number(value.get("n-shot", {}).get(task, config.get("num_fewshot")))
        results.tasks[task] = block
        results.summaries[task] = list(_summaries(value, block))
        settings = value.get("configs", {}).get(task, {})
        results.metrics[task] = [
            str(entry["metric"]) for entry in settings.get("metric_list") or []
        ]
        if settings.get("doc_to_image"):
            results.with_images.add(task)
    for group in members:
        if group not in parents:
            leaves = [task for task in _tasks_under(group, members) if task not in members]
            _infer_weighting(results, group, leaves, value["results"].get(group, {}))
    return results


def _model_arguments(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Older files have them as one text, such as "pretrained=gpt2,revision=main"."""
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        return dict(pair.strip().partition("=")[::2] for pair in arguments.split(","))
    return arguments


def _items_scored(value: Mapping[str, Any], task: str) -> float:
    counts = value.get("n-samples", {}).get(task, {})
    return number(counts.get("effective", value["results"][task].get("samples")))


def _size_and_limit(value: Mapping[str, Any], task: str) -> tuple[int | None, int | None]:
    """The number of items that a task has, and the number that it was cut to, if it was."""
    counts = value.get("n-samples", {}).get(task, {})
    size, scored = whole_number(counts.get("original")), whole_number(counts.get("effective"))
    if size is not None and scored is not None:
        return size, scored if scored < size else None
    # Older files have only the option, in which a number under 1 is a share of the items.
    limit = number((value.get("config") or {}).get("limit"))
    return size, whole_number(limit) if limit >= 1 else None


def _top(task: str, parents: Mapping[str, str]) -> str | None:
    """The outermost group that holds a task."""
    chain = [task]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain[-1] if len(chain) > 1 else None


def _tasks_under(group: str, members: Mapping[str, Sequence[str]]) -> list[str]:
    """The tasks and groups in a group, at any depth."""
    under = list(members[group])
    for name in under:
        under += [member for member in members.get(name, ()) if member not in under]
    return under


def _infer_weighting(
    results: Results, group: str, tasks: Sequence[str], reported: Mapping[str, Any]
) -> None:
    """Mark the summaries of which the group's score is the plain mean.

    The file does not record `weight_by_size`, so it is told from which mean gives the reported
    score. The harness averages over the tasks at any depth, whatever the groups between them do.
    """
    if not all(task in results.summaries for task in tasks):
        return
    by_key: dict[str, list[Block]] = {}
    for task in tasks:
        for summary in results.summaries[task]:
            by_key.setdefault(f"{summary.metric},{summary.filter}", []).append(summary)
    for key, summaries in by_key.items():
        score = number(reported.get(key))
        plain = sum(summary.scores[0] for summary in summaries) / len(summaries)
        total = sum(summary.scores[0] * summary.n for summary in summaries)
        items = sum(summary.n for summary in summaries)
        weighted = total / items if items else math.nan
        if math.isnan(score) or agree(weighted, score):
            continue
        if agree(plain, score):
            for summary in summaries:
                summary.weight_by_size = False
        elif not math.isnan(weighted):
            metric, filter_name = summaries[0].metric, summaries[0].filter
            text = (
                f"Run {results.run} reports {score:.6g} for {metric!r} of the group {group!r}, "
                f"which is the mean neither of its items ({weighted:.6g}) nor of its tasks "
                f"({plain:.6g})."
            )
            scope = {"run": results.run, "metric": metric, "filter": filter_name}
            results.notes.append((text, scope))


def _summaries(value: Mapping[str, Any], task: Block) -> Iterator[Block]:
    """Today's keys are like "acc,none" and "acc_stderr,none"; the old ones have no filter."""
    scores = value["results"][task.task]
    size = _items_scored(value, task.task)
    directions = value.get("higher_is_better", {}).get(task.task, {})
    for key, reported in scores.items():
        metric, comma, filter_name = key.partition(",")
        if metric.endswith("_stderr") or key in _NOT_METRICS or isinstance(reported, list | dict):
            continue
        score, se = number(reported), number(scores.get(f"{metric}_stderr{comma}{filter_name}"))
        yield replace(
            task,
            metric=metric,
            filter=filter_name or _NO_FILTER,
            scores=[score],
            n=_implied_size(score, se, metric) if math.isnan(size) else size,
            se=se,
            better={True: "higher", False: "lower", None: None}[directions.get(metric)],
        )


def _implied_size(score: float, se: float, metric: str) -> float:
    """Old files give no sample counts, but the standard error of a count gives its n exactly."""
    if not (0 < score < 1 and se > 1e-6):
        return math.nan
    size = round(score * (1 - score) / se**2) + 1
    return math.nan if size == 1 or count_behind(score, size, se, metric) is None else size
