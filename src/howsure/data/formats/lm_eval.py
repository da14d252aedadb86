"""Matching up the results and samples files of lm-evaluation-harness."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from howsure.core.errors import counted
from howsure.data.formats import files, json_values
from howsure.data.formats.item_fields import ItemFields
from howsure.data.formats.lm_eval_results import STAMP, Results, read_results
from howsure.data.formats.lm_eval_samples import read_samples
from howsure.data.formats.logs import Block, Log, agree


def is_results(value: Any) -> bool:
    """Whether a JSON value is a results file."""
    tasks = value.get("results") if isinstance(value, dict) else None
    return isinstance(tasks, dict) and any(key in value for key in ("versions", "configs"))


def is_sample(value: Any) -> bool:
    """Whether a JSON value is a row of a samples file."""
    return isinstance(value, dict) and "doc_id" in value and "filtered_resps" in value


class Runs:
    """Gathers results and samples files, and matches them up."""

    def __init__(self, log: Log, fields: ItemFields) -> None:
        self._log = log
        self._fields = fields
        self._results: dict[Path, Results] = {}
        self._beside: dict[tuple[Path, str], Results | None] = {}
        self._listed: list[Results] = []
        self._blocks: dict[tuple[str, ...], Block] = {}
        self._used: dict[tuple[str, str], Results] = {}
        self._files: set[tuple[str, str, str]] = set()

    def add_results(self, value: Mapping[str, Any], path: Path, name: str) -> None:
        """Take a results file. Its scores are used where no samples give them."""
        self._listed.append(self._results.setdefault(path, read_results(value, path, name)))

    def add_samples(self, path: Path, name: str, rows: list[Any] | None) -> None:
        """Read a samples file. `rows` is its content where it is one array, as before 0.4.3."""
        named = re.search(rf"samples_(.+)_({STAMP})", path.name)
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
            results = Results(model, run)
        if (key := (results.model, results.run, task)) in self._files:
            self._log.note(f"Left out {name}, a copy of another samples file.")
            return
        self._files.add(key)
        self._used.setdefault((results.model, results.run), results)
        reported = {(b.metric, b.filter): b for b in results.summaries.get(task, [])}
        blocks, others = read_samples(path, rows, results, task, self._fields)
        for block in blocks:
            summary = reported.get((block.metric, block.filter))
            if summary is not None:
                block.better, block.weight_by_size = summary.better, summary.weight_by_size
            if block.metric == "perplexity" and block.mean() <= 0:
                # The harness stores log-likelihoods here, and reports exp(-mean).
                block.metric, block.better = "log_likelihood", "higher"
                if summary is not None and summary.scores[0] > 0:
                    summary = replace(summary, scores=[-math.log(summary.scores[0])])
            if summary is not None:
                self._check(block, summary, path)
            self._blocks[tuple(block.keys.values())] = block
        for metric in others:
            self._log.note(
                f"{metric!r} has no single number for each item of {task!r}, so only its results "
                "file can give it.",
                run=results.run,
                metric=metric,
            )

    def finish(self) -> None:
        """Add the blocks to the log, with the reported scores that no samples gave."""
        for results in self._listed:
            self._used.setdefault((results.model, results.run), results)
            for summaries in results.summaries.values():
                for summary in summaries:
                    self._blocks.setdefault(tuple(summary.keys.values()), summary)
        of_task: dict[tuple[str, str, str], list[Block]] = {}
        for block in self._blocks.values():
            of_task.setdefault((block.model, block.run, block.task), []).append(block)
        for (model, run, _), blocks in of_task.items():
            self._log.blocks += self._used[model, run].in_listed_order(blocks)
        for results in self._used.values():
            self._log.notes += results.notes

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
            for task in results.summaries:
                if _letters(files.stem_of(path)) == _letters(results.arguments + task):
                    return results, task
        return None, "unnamed"

    def _load(self, path: Path) -> Results | None:
        if path not in self._results:
            value = json_values.parse(json_values.document(path), path)
            if not is_results(value):
                return None
            self._results[path] = read_results(value, path, path.absolute().parent.name)
        return self._results[path]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)
