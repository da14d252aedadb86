"""The table of subcommands."""

from typing import Any

from howsure.cli.accuracy import Accuracy
from howsure.cli.analysis import PATHS, Analysis, Command
from howsure.cli.classifier import Classifier
from howsure.cli.compare import Compare
from howsure.cli.demo import Demo
from howsure.cli.mean import Mean
from howsure.cli.metric import Metric
from howsure.cli.model import ModelCommand
from howsure.cli.options import number_or_text
from howsure.cli.plan import Plan
from howsure.cli.predictions import OfPredictions
from howsure.cli.report import Report
from howsure.cli.table import TableCommand


def _number(metavar: str, text: str, nargs: str | None = None) -> dict[str, Any]:
    return {"type": number_or_text, "metavar": metavar, "help": text, "nargs": nargs}


_CLASSES = {"classes": {"metavar": "CLASS", "help": "the class of each column of probabilities"}}


COMMANDS: dict[str, Command] = {
    "accuracy": Accuracy(
        "accuracy",
        "intervals for an accuracy, from counts, a published score or per-item outcomes",
        {
            "correct": _number(
                "CORRECT|FILE", "the number of correct answers, or a table of outcomes", "?"
            )
        },
        last=("n", "the number of items"),
    ),
    "compare": Compare(
        "compare",
        "whether one system is better than another",
        {
            "a": {"metavar": "A", "help": "a table of per-item scores, or counts such as 873/1000"},
            "b": {
                "nargs": "?",
                "metavar": "B",
                "help": "the same for the other system; leave out if A has both",
            },
        },
    ),
    "seeds": Analysis("seeds", "expected scores and real differences in a study of several seeds"),
    "curve": Analysis("curve", "learning curves, with bands that hold the whole curve"),
    "sweep": Analysis("sweep", "which settings of a search matter, and what its winner is worth"),
    "scaling-law": Analysis("scaling_law", "a floor plus power laws, for predicting larger runs"),
    "variance": Analysis("variance", "how much of a score's spread comes from each source"),
    "mean": Mean(
        "mean",
        "intervals for a mean, from values or from an estimate with its standard error",
        {"values": _number("VALUE|FILE", "the values, or a table of them", "*")},
    ),
    "rate": Analysis(
        "rate",
        "intervals for a number of events per unit of exposure",
        {
            "events": _number(
                "EVENTS|FILE", "the number of events, or a table with a column of them"
            )
        },
        last=(
            "exposure",
            "the hours, tokens or the like in which they were counted, or their column",
        ),
    ),
    "regression": Analysis("regression", "a linear regression, credible beside least squares"),
    "model": ModelCommand(
        "model",
        "a hierarchical model from a formula",
        {
            "formula": {"metavar": "FORMULA", "help": "such as 'acc ~ arch + (1 | seed)'"},
            "data": PATHS,
        },
    ),
    "metric": Metric("metric", "intervals for F1, AUC, BLEU, a percentile or another metric"),
    "judged": Analysis("judged", "the score that people would give, from a judge and a few labels"),
    "leaderboard": Analysis("leaderboard", "scores, ranks and real gaps among many models"),
    "suite": Analysis("suite", "aggregate scores over tasks and seeds"),
    "win-rate": Analysis(
        "win_rate",
        "intervals for a win rate, from counts of wins, losses and ties",
        {
            "wins": _number("WINS", "the number of wins"),
            "losses": _number("LOSSES", "the number of losses"),
        },
        last=("ties", "the number of ties"),
    ),
    "arena": Analysis("arena", "ratings from pairwise votes"),
    "plan": Plan(),
    "classifier": Classifier(
        "classifier",
        "a classifier's precision, recall, F1 and AUC for each class, its curves and thresholds",
        arrays=("labels", "predictions"),
        lists=_CLASSES,
    ),
    "calibration": OfPredictions(
        "calibration",
        "whether a classifier's probabilities match how often it is right",
        arrays=("labels", "probabilities"),
        lists=_CLASSES,
    ),
    "regression-calibration": OfPredictions(
        "regression_calibration",
        "whether a regression's error bars match its errors",
        arrays=("y", "mean", "sd"),
        lists={
            "levels": {"type": float, "metavar": "LEVEL", "help": "levels to give the coverage of"}
        },
    ),
    "report": Report(),
    "table": TableCommand(),
    "demo": Demo(),
}
