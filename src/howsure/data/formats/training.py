"""The layouts of the files that training leaves behind, where a plain table does not say it all."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from howsure.core.errors import InputError, counted, listing
from howsure.data.formats import files
from howsure.data.formats.json_tables import records_frame
from howsure.data.numbers import parse_numbers

_TENSORBOARD_NAME = re.compile(r"run[-_](?P<run>.*?)-tag-(?P<metric>.+)")
_PARALLEL_MONITOR = re.compile(r"\d+\.monitor\.csv(\.gz)?")
_MONITOR_ROLES = {"score": "r", "item": "episode"}
# A Trainer can add these to every entry of its history.
_TRAINER_CLOCKS = (
    "step",
    "epoch",
    "num_input_tokens_seen",
    "train_runtime",
    "train_tokens_per_second",
)
_RANGE_ENDS = ("__MIN", "__MAX")


def is_trainer_state(value: Any) -> bool:
    """Whether a JSON value is the state of a Hugging Face Trainer."""
    return isinstance(value, dict) and isinstance(value.get("log_history"), list)


def read_trainer_state(state: dict[str, Any], path: Path) -> pd.DataFrame:
    """The entries of `log_history`, with each step's first value of each key.

    An `evaluate()` after training logs under the last step again, though it may have used the best
    checkpoint or other data.
    """
    rows, repeated = [], list[str]()
    logged: dict[str, set[str]] = defaultdict(set)
    for number, entry in enumerate(state["log_history"], 1):
        if not isinstance(entry, dict) or "step" not in entry:
            raise InputError(f"Entry {number} of the log_history in {path} has no step.")
        at_this_step = logged[str(entry["step"])]
        measures = [key for key in entry if key not in _TRAINER_CLOCKS]
        again = [key for key in measures if key in at_this_step]
        if len(again) < len(measures):
            rows.append((number, {key: entry[key] for key in entry if key not in again}))
        at_this_step.update(measures)
        repeated += again
    frame = records_frame(iter(rows), path)
    if repeated:
        frame.attrs["notes"] = [
            f"One step has {listing(dict.fromkeys(repeated), 2)} twice, as after a final "
            "evaluate(). The values that were logged first are used."
        ]
    return frame


def in_usual_layout(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A tool's table with a row for each measurement, and with what its file's place tells."""
    if not table.columns.is_unique:
        return table
    names = list(map(str, table.columns))
    if names == ["Wall time", "Step", "Value"]:
        return _tensorboard(table, path)
    if {"r", "l", "t"} <= set(map(str.lower, names)) and "episode" not in map(str.lower, names):
        return _monitor(table.rename(columns={"R": "r", "L": "l", "T": "t"}))
    if _is_wandb_chart(names):
        return _wandb_chart(table)
    if "params" in names and "mean_fit_time" in names:
        return _cv_results(table)
    if files.stem_of(path) == "metrics" and path.with_name("hparams.yaml").is_file():
        return _lightning(table, path.with_name("hparams.yaml"))
    return table


def with_parallel_environments_joined(table: pd.DataFrame) -> pd.DataFrame:
    """Make one run of the files 0.monitor.csv, 1.monitor.csv and so on in each folder.

    Stable-Baselines writes one for each copy of the environment that a single agent trains in.
    """
    paths = {name: Path(path) for name, path in table.attrs["paths"].items()}
    numbered = all(_PARALLEL_MONITOR.fullmatch(path.name) for path in paths.values())
    shared_folder = len({path.parent for path in paths.values()}) < len(paths)
    if not (numbered and shared_folder) or table.attrs["roles"] != _MONITOR_ROLES:
        return table
    folders = {name: name.rpartition("/")[0] or path.parent.name for name, path in paths.items()}
    runs = table[table.attrs["file_column"]].map(folders)
    order = parse_numbers(table["t"]).groupby(runs).rank(method="first", na_option="bottom")
    table = table.assign(run=runs, episode=order.astype(int))
    table.attrs["roles"] = _MONITOR_ROLES | {"run": "run"}
    table.attrs["notes"].append(
        "The numbered monitor files of a folder are taken as the parallel environments of one "
        f"run, which gives {counted(runs.nunique(), 'run')}. Give separate runs a folder each."
    )
    return table


def _tensorboard(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if name := _TENSORBOARD_NAME.fullmatch(files.stem_of(path)):
        # "." is the run of a folder that has no others in it.
        if name["run"] not in ("", "."):
            table = table.assign(run=name["run"])
        table = table.assign(metric=name["metric"])
    table.attrs["roles"] = {"score": "Value", "step": "Step"}
    return table


def _monitor(table: pd.DataFrame) -> pd.DataFrame:
    """Stable-Baselines' return, length and time of each episode."""
    table = table.assign(episode=range(1, len(table) + 1))
    table.attrs["roles"] = dict(_MONITOR_ROLES)
    return table


def _is_wandb_chart(names: list[str]) -> bool:
    lines = names[1:]
    has_ranges = any(f"{name}__MIN" in lines for name in lines[:1])
    return (
        bool(lines) and all(" - " in name for name in lines) and (has_ranges or names[0] == "Step")
    )


def _wandb_chart(table: pd.DataFrame) -> pd.DataFrame:
    """From a column "run - key" for each line of a chart, to a column for each key."""
    step = table.columns[0]
    columns_of_run: dict[str, dict[str, pd.Series]] = defaultdict(dict)
    averaged = []
    for name in table.columns[1:]:
        run, _, key = name.rpartition(" - ")
        if name.endswith(_RANGE_ENDS) or key in ("_step", "run", step):
            continue
        columns_of_run[run][key] = table[name]
        low, high = (table.get(name + end, table[name]) for end in _RANGE_ENDS)
        if not low.equals(high):
            averaged.append(name)
    if not columns_of_run:
        return table

    parts = []
    for run, columns in columns_of_run.items():
        part = pd.DataFrame({"run": run, step: table[step], **columns})
        part = part.dropna(how="all", subset=list(columns))
        parts.append(part.set_axis([f"{row} ({run})" for row in part.index]))
    long = pd.concat(parts)
    notes = list(table.attrs.get("notes", []))
    if averaged:
        notes.append(
            f"The values of {listing(averaged, 3)} are averages over several runs or steps, as "
            "their __MIN and __MAX differ. For single runs, export the chart without grouping."
        )
    long.attrs = {"notes": notes, "roles": {"run": "run", "step": step}}
    return long


def _cv_results(table: pd.DataFrame) -> pd.DataFrame:
    """pandas saves a setting of None as an empty cell, like one that does not apply."""
    table = table.copy()
    settings = table["params"].astype(str)
    for name in table.columns:
        if str(name).startswith("param_"):
            is_none = settings.str.contains(f"'{name.removeprefix('param_')}': None", regex=False)
            if is_none.any():
                table[name] = table[name].astype(object).mask(is_none, "None")
    return table


def _lightning(table: pd.DataFrame, hparams: Path) -> pd.DataFrame:
    from howsure.data.formats.hparams import read_hparams

    settings = pd.DataFrame(read_hparams(hparams), index=table.index)
    joined = pd.concat([table, settings], axis="columns")
    joined.attrs = table.attrs
    return joined
