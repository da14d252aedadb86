"""The results and samples files of lm-evaluation-harness."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec.json import Decoder

from howsure.core.errors import InputError, counted
from howsure.data.formats import files, json_values
from howsure.data.formats.logs import Block, Log, agree, count_behind, number

_STAMP = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
# What a sample holds beside its metrics. The second part is most of its size, and is not decoded.
_LABELS = ("doc_id", "doc_hash", "filter", "metrics")
_TEXTS = ("doc", "target", "arguments", "resps", "filtered_resps", "prompt_hash", "target_hash")
# The arguments that can name a model, in the harness's own order.
_MODEL_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")
_NOT_METRICS = ("alias", "name", "samples", "sample_len", " ")
_NO_FILTER = "none"


def is_results(value: Any) -> bool:
    """Whether a JSON value is a results file."""
    tasks = value.get("results") if isinstance(value, dict) else None
    return isinstance(tasks, dict) and any(key in value for key in ("versions", "configs"))


def is_sample(value: Any) -> bool:
    """Whether a JSON value is a row of a samples file."""
    return isinstance(value, dict) and "doc_id" in value and "filtered_resps" in value


@dataclass(frozen=True)
class Results:
    """A results file: a summary of each task, metric and filter. Groups are left out."""

    model: str
    run: str
    tasks: dict[str, list[Block]]
    arguments: str

    @classmethod
    def of(cls, value: Mapping[str, Any], path: Path, name: str) -> "Results":
        """Read the parsed file. `name` stands in for a time stamp or a model that it lacks."""
        config = value.get("config") or {}
        stamp = re.search(_STAMP, path.name)
        model = str(value.get("model_name") or _model(config) or name)
        run = stamp[0] if stamp else name
        members = {
            group: tasks for group, tasks in value.get("group_subtasks", {}).items() if tasks
        }
        named = {*members, *value.get("groups", ()), "all"} - set(value.get("configs", ()))
        # A file that was cut down to its groups has nothing to count twice.
        groups = [task for task in value["results"] if task in named]
        groups = groups if len(groups) < len(value["results"]) else []
        parents = {task: group for group, tasks in members.items() for task in tasks}
        tasks = {
            task: list(
                _summaries(value, Block(model, run, task, "", "", group=_top(task, parents)))
            )
            for task in value["results"]
            if task not in groups
        }
        return cls(model, run, tasks, str(config.get("model_args", "")))


def _model(config: Mapping[str, Any]) -> Any:
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(pair.strip().partition("=")[::2] for pair in arguments.split(","))
    return next((arguments[key] for key in _MODEL_ARGUMENTS if key in arguments), None)


def _top(task: str, parents: Mapping[str, str]) -> str | None:
    """The outermost group that holds a task."""
    chain = [task]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain[-1] if len(chain) > 1 else None


def _summaries(value: Mapping[str, Any], task: Block) -> Iterator[Block]:
    """Today's keys are like "acc,none" and "acc_stderr,none"; the old ones have no filter."""
    scores = value["results"][task.task]
    sizes = value.get("n-samples", {}).get(task.task, {})
    size = number(sizes.get("effective", scores.get("samples")))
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


class Runs:
    """Gathers results and samples files, and matches them up."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._results: dict[Path, Results] = {}
        self._beside: dict[tuple[Path, str], Results | None] = {}
        self._listed: list[Results] = []
        self._sampled: set[tuple[str, ...]] = set()
        self._files: set[tuple[str, str, str]] = set()

    def add_results(self, value: Mapping[str, Any], path: Path, name: str) -> None:
        """Take a results file. Its scores are used where no samples give them."""
        self._listed.append(self._results.setdefault(path, Results.of(value, path, name)))

    def add_samples(self, path: Path, name: str, rows: list[Any] | None) -> None:
        """Read a samples file. `rows` is its content where it is one array, as before 0.4.3."""
        named = re.search(rf"samples_(.+)_({_STAMP})", path.name)
        results, task = self._stamped(path, *named.groups()) if named else self._unstamped(path)
        if results is None:
            model = path.absolute().parent.name if named else name
            run = named[2] if named else name
            self._log.note(
                f"No results file lies beside {path.name}, so its model is called {model!r} and "
                "its scores are unchecked.",
                model=model,
                run=run,
                task=task,
            )
            results = Results(model, run, {}, "")
        if (key := (results.model, results.run, task)) in self._files:
            self._log.note(f"Left out {name}, a copy of another samples file.")
            return
        self._files.add(key)
        reported = {(b.metric, b.filter): b for b in results.tasks.get(task, [])}
        filters = list(dict.fromkeys(filter_name for _, filter_name in reported))
        samples = _lines(path) if rows is None else enumerate(rows, 1)
        blocks, others = _blocks(samples, path, key, filters)
        for block in blocks:
            summary = reported.get((block.metric, block.filter))
            if summary is not None:
                block.group, block.better = summary.group, summary.better
            if block.metric == "perplexity" and block.mean() <= 0:
                # The harness stores log-likelihoods here, and reports exp(-mean).
                block.metric, block.better = "log_likelihood", "higher"
                if summary is not None and summary.scores[0] > 0:
                    summary = replace(summary, scores=[-math.log(summary.scores[0])])
            if summary is not None:
                self._check(block, summary, path)
            self._sampled.add(tuple(block.keys.values()))
            self._log.blocks.append(block)
        for metric in others:
            self._log.note(
                f"{metric!r} has no single number for each item of {task!r}, so only its results "
                "file can give it.",
                run=results.run,
                metric=metric,
            )

    def finish(self) -> None:
        """Add the reported scores that no samples gave."""
        for results in self._listed:
            for block in (block for blocks in results.tasks.values() for block in blocks):
                if (key := tuple(block.keys.values())) not in self._sampled:
                    self._sampled.add(key)
                    self._log.blocks.append(block)

    def _check(self, block: Block, summary: Block, path: Path) -> None:
        found, reported, size = block.mean(), summary.scores[0], len(block.items)
        if not agree(found, reported) or (summary.n > 0 and size != summary.n):
            extent = f" on {summary.n:,.0f}" if summary.n > 0 else ""
            self._log.note(
                f"{path.name} does not add up to its results file: {block.metric} under filter "
                f"{block.filter!r} is {found:.6g} on {counted(size, 'item')}, where "
                f"{reported:.6g}{extent} is reported.",
                **block.keys,
            )

    def _stamped(self, path: Path, task: str, stamp: str) -> tuple[Results | None, str]:
        """A run's files share a time stamp."""
        if (key := (path.parent, stamp)) not in self._beside:
            beside = sorted(path.parent.glob(f"*{stamp}.json*"))
            others = (other for other in beside if files.suffix_of(other) == ".json")
            found = (self._load(other) for other in others if not other.name.startswith("samples_"))
            self._beside[key] = next(filter(None, found), None)
        return self._beside[key], task

    def _unstamped(self, path: Path) -> tuple[Results | None, str]:
        """Before 0.4.3, samples were named after the model's arguments and the task."""
        beside = path.with_name("results.json")
        if beside.is_file() and (results := self._load(beside)):
            for task in results.tasks:
                if _letters(files.stem_of(path)) == _letters(results.arguments + task):
                    return results, task
        return None, "unnamed"

    def _load(self, path: Path) -> Results | None:
        if path not in self._results:
            value = json_values.parse(json_values.document(path), path)
            if not is_results(value):
                return None
            self._results[path] = Results.of(value, path, path.absolute().parent.name)
        return self._results[path]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each sample, decoded without its documents and answers."""
    decoder, known = json_values.EVERYTHING, set[str]()
    with files.opened(path) as file:
        for line, data in json_values.lines(file, path):
            row = json_values.parse(data, path, decoder, line)
            if not known or not known.issuperset(row.get("metrics", ())):
                row = json_values.parse(data, path, line=line)
                known |= {*row, *_LABELS} - set(_TEXTS)
                # Rows that do not list their metrics are read whole, or one could be missed.
                if "metrics" in row:
                    decoder = Decoder(json_values.only(known))
            yield line, row


def _blocks(
    samples: Iterator[tuple[int, Any]], path: Path, key: tuple[str, str, str], filters: list[str]
) -> tuple[list[Block], list[str]]:
    """The per-item scores, and the names of the metrics that are pairs or lists."""
    blocks: dict[tuple[str, str], Block] = {}
    others: dict[str, None] = {}
    seen = Counter[str]()
    for line, row in samples:
        if "doc_id" not in row:
            raise InputError(f"Row {line} of {path} has no doc_id, so it is not a sample.")
        item, filter_name = str(row["doc_id"]), row.get("filter")
        if filter_name is None:
            # Older rows do not name their filter. A document comes once for each, in order.
            turn = seen[item]
            seen[item] += 1
            filter_name = filters[turn] if turn < len(filters) else f"filter {turn + 1}"
        for metric in row.get("metrics") or [k for k in row if k not in _LABELS + _TEXTS]:
            score = row[metric]
            if score is not None and not isinstance(score, int | float):
                others[metric] = None
                continue
            if (block := blocks.get((metric, filter_name))) is None:
                block = blocks[metric, filter_name] = Block(*key, metric, str(filter_name))
            block.add(item, row.get("doc_hash"), 1, math.nan if score is None else float(score))
    for block in blocks.values():
        if len(set(block.items)) < len(block.items):
            item = Counter(block.items).most_common(1)[0][0]
            raise InputError(
                f"{path} has doc_id {item} more than once under filter {block.filter!r}. "
                "Keep each run and task in a file of its own."
            )
    return [block for block in blocks.values() if block.metric not in others], list(others)
