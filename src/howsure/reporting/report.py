"""From files to a page that can be shared."""

import inspect
import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from typing import Any, Literal

from howsure.core.checks import check_choice, check_unused
from howsure.core.errors import InputError
from howsure.core.files import refuse_overwriting, write_text
from howsure.core.refusals import refusing_once
from howsure.core.types import Better, Missing, Rng
from howsure.data.choosing import source_of
from howsure.data.columns import names_of
from howsure.data.formats.paths import is_paths
from howsure.questions.classifier import classifier
from howsure.questions.load import load
from howsure.reporting.design import Experiment, design_of, of_votes
from howsure.reporting.experiments import of_experiment
from howsure.reporting.leader import comparisons
from howsure.reporting.page import bullets, code, image, page
from howsure.reporting.predictions import of_columns, of_files
from howsure.results.document import Block, Printable, as_html
from howsure.results.plan import Plan
from howsure.results.result import Result

_MOST_IN_MATRIX = 30


@dataclass(frozen=True, eq=False, repr=False)
class Report(Printable):
    """What `report` returns. Printing it shows what was inferred, the result and the conclusion.

    Attributes
    ----------
    result : Result
        Of the analysis that fits the design.
    inferred : list of str
        What each column was taken for, and which analysis followed.
    conclusion : str
        The answer in one sentence.
    html : str
        The whole page.
    """

    result: Result
    inferred: Sequence[str]
    conclusion: str
    html: str
    classifier: Result | None = None

    def blocks(self) -> list[Block]:
        first = [*self.classifier.blocks(), ""] if self.classifier else []
        return [*first, *self.result.blocks(), *[""] * bool(self.inferred), *self.inferred]


@refusing_once
def report(
    data: Any,
    *paths: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    score: Any = None,
    model: Any = None,
    item: Any = None,
    task: Any = None,
    seed: Any = None,
    fold: Any = None,
    attempt: Any = None,
    step: Any = None,
    columns: Literal["model"] | None = None,
    cluster: Any = None,
    n: Any = None,
    sd: Any = None,
    se: Any = None,
    better: Better | None = None,
    rope: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Report:
    """Work out the design of an experiment, run the analysis that fits, and make one HTML page.

    Roles are read from the logs, or from the names of a table's columns. Where two readings are
    possible, an error names the option that settles it.

    Parameters
    ----------
    data, *paths : paths, data frame or Result
        Files or folders of tables, evaluation logs, or systems' outputs. A Result, or a file that
        one was saved to, is shown as it is, and takes only `output` and `rope`.
    output : path, optional
        Where to write the page. It must not be an input.
    score : column or list of columns, optional
        The score, or for logs and texts the metric. Several columns are each a model.
    model, item, task, seed, fold : column or list of columns, optional
        Columns with that role, where their names do not tell.
    attempt : column, optional
        Tells apart the attempts at one item, which are averaged.
    step : column, optional
        The step of training, where a run has a row for each. With five or more, runs are curves.
    columns : {"model"}, optional
        Says that every numeric column without another role is a model.
    cluster : column or pattern, optional
        Groups related items.
    n : int or name, optional
        For published scores, the test set's size, or with an sd the number of runs; or its column.
    sd : float or name, optional
        For published means over runs, their sd, or its column.
    se : float or name, optional
        For published scores, their standard error, or its column.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    rope : float, optional
        Differences up to this size, in the data's units, count as practically equal.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores and failed runs.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Report
        With the `result`, what was `inferred`, the `conclusion` and the page's `html`. For
        labels and predictions, `classifier` has that analysis too.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import howsure as hs
    >>> hs.report(files("howsure") / "examples" / "digits.csv").conclusion[:79]
    "On accuracy, these data can't tell which of mlp-64 and forest is the best of 4."
    """
    data = [*names_of(data), *paths] if is_paths(data) else data
    if paths and not is_paths(data):
        raise InputError("Give one data frame, or else paths.")
    if output is not None and is_paths(data):
        refuse_overwriting(output, data)
    given = {"score": score, "model": model, "item": item, "task": task, "seed": seed}
    given |= {"fold": fold, "attempt": attempt, "step": step, "cluster": cluster}
    given |= {
        "n": n,
        "sd": sd,
        "se": se,
        "columns": check_choice("columns", columns, (None, "model")),
    }
    shared = {"where": where, "missing": missing, "ignore": ignore, "level": level, "rng": rng}
    if is_paths(data) and len(data) == 1 and os.fspath(data[0]).lower().endswith(".nc"):
        data = load(data[0])
    if isinstance(data, Result):
        changed = {"level": None if level == 0.95 else level, "rng": rng or None}
        changed["missing"] = None if missing == "raise" else missing  # type: ignore[assignment]
        check_unused("with a Result", **given, **changed, better=better, where=where, ignore=ignore)
        return _written(data, None, [], [], rope, output)
    if (design := of_files(data, score)) is None:
        source = source_of(data, *given.values(), where)
        design = (
            of_votes(source, given)
            or of_columns(source, given)
            or of_experiment(source, given)
            or design_of(source, given, shared)
        )
    result, beside = _analyse(design, shared, better, rope), None
    inferred = [*design.found, f"The analysis is howsure.{design.analysis}."]
    if design.classifier is not None:
        try:
            beside = classifier(**design.classifier, **shared)
            inferred.append("Each class's figures are from howsure.classifier.")
        except InputError as reason:
            inferred.append(f"There are no figures for each class. {reason}")
    command = code(_command(data, given | {"better": better, "rope": rope} | shared))
    return _written(result, beside, inferred, [command], rope, output)


def page_of(found: Printable) -> str:
    """The page of what a subcommand found: a Result, a plan, a threshold or a table."""
    if isinstance(found, Result):
        return report(found).html
    first, *rest = blocks = found.blocks()
    headline, shown = (first, rest) if isinstance(first, str) else ("Results side by side", blocks)
    plots = [image(found.plot(), "The plan at other sizes")] if isinstance(found, Plan) else []
    sections = {"Results": [as_html(shown), *plots], "To reproduce": [as_html([_versions()])]}
    return page(headline, sections)


def _written(
    result: Result,
    beside: Result | None,
    inferred: list[str],
    command: list[str],
    rope: float | None,
    output: str | os.PathLike[str] | None,
) -> Report:
    """The page of a result, led by any classifier's."""
    shown = [beside, result] if beside else [result]
    # An accuracy's conclusion is in the classifier's, but it alone names the model.
    leading = [result] if result.analysis == "accuracy" else shown
    headline = " ".join(one.headline for one in leading) or f"A result of {result.analysis}"
    paragraphs = [] if result.is_migrated else [one.methods() for one in shown]
    sections = {
        "Classes": _results(beside, headline) if beside else [],
        "Results": _results(result, headline),
        "Comparisons": [as_html(blocks)] if (blocks := comparisons(result, rope)) else [],
        "What the data is": [bullets(inferred)] * bool(inferred),
        "Model checks": _checks(result),
        "Methods": [as_html(paragraphs)] * bool(paragraphs),
        "To reproduce": [*command, as_html([_versions()])],
    }
    html = page(headline, sections)
    if output is not None:
        write_text(output, html)
    return Report(result, inferred, headline, html, beside)


def _results(result: Result, headline: str) -> list[str]:
    blocks = [
        one for one in result.details().blocks() if not (isinstance(one, str) and one in headline)
    ]
    return [as_html(blocks), *_plots(result)]


def _analyse(
    design: Experiment, shared: Mapping[str, Any], better: Better | None, rope: float | None
) -> Result:
    function = getattr(import_module(f"howsure.questions.{design.analysis}"), design.analysis)
    takes = inspect.signature(function).parameters
    options = {
        name: value for name, value in {**shared, **design.options}.items() if value is not None
    }
    idle = {name: value for name, value in options.items() if name not in takes}
    # A rope also serves the table of comparisons, and one model has nothing to be better than.
    if design.analysis == "accuracy":
        idle["n"] = options.get("n")
    if design.analysis in ("accuracy", "mean", "calibration", "sweep", "scaling_law"):
        idle["rope"] = rope
    elif "better" not in takes:
        idle["better"] = better
    check_unused(f"with this design, which calls for {design.analysis}", **idle)
    options |= {
        name: value for name, value in {"better": better, "rope": rope}.items() if name in takes
    }
    return function(*design.arguments, **options).noting(*design.notes)


def _plots(result: Result) -> list[str]:
    from howsure.results.plots.common import own_plots

    main = result.quantity()
    plots = [image(result.plot(), f"The intervals of {main.name}, as in the table above")]
    if "matrix" in own_plots(result) and 2 < len(main) <= _MOST_IN_MATRIX:
        plots.append(
            image(result.plot("matrix"), "The probability that each model is above each other")
        )
    if result.has("best_of"):
        plots.append(image(result.plot("best_of"), "The best score to expect from each budget"))
    if "profile" in own_plots(result):
        plots.append(image(result.plot("profile"), "The share of runs above each score"))
    if result.about.get("class_bins"):
        plots.append(image(result.plot("roc"), "ROC curves with their bands"))
        plots.append(image(result.plot("precision_recall"), "Precision by recall"))
    if result.about.get("confidence_bins"):
        plots.append(image(result.plot("risk_coverage"), "The error rate of the surest answers"))
    if result.has("slice"):
        plots.append(image(result.plot("slice"), "The intervals of each slice"))
    if result.has("share") and result.has("sd") and main.name != "sd":
        plots.append(image(result.plot("sd"), "The sd of each source, as in the table above"))
    return plots


def _checks(result: Result) -> list[str]:
    try:
        check = result.check()
    except InputError as reason:
        return [as_html([f"No predictive check was run. {reason}"])]
    return [
        as_html(check.blocks()),
        image(check.plot(), "The data beside data that the model simulates"),
    ]


def _command(data: Any, options: Mapping[str, Any]) -> str:
    """The shell command for paths, and else the Python call."""
    given = {name: value for name, value in options.items() if value is not None}
    if not is_paths(data) or callable(given.get("cluster")):
        return f"howsure.report(data, {', '.join(f'{k}={v!r}' for k, v in given.items())})"
    words = ["howsure", "report", *map(os.fspath, data)]
    for name, value in given.items():
        if name == "where":
            value = [f"{column}={one}" for column, some in value.items() for one in names_of(some)]
        words += [f"--{name}", *map(str, names_of(value))]
    return shlex.join(words)


def _versions() -> str:
    packages = "howsure", "pymc", "arviz", "nutpie", "numpy", "scipy", "pandas"
    found = ", ".join(f"{package} {version(package)}" for package in packages)
    return f"Python {platform.python_version()}, {found}."
