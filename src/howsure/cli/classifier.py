"""`howsure classifier`, which can print a curve or a threshold in place of the classes."""

from argparse import ArgumentParser
from dataclasses import dataclass
from typing import Any

import howsure
from howsure.cli.output import show
from howsure.cli.predictions import OfPredictions


@dataclass(frozen=True)
class Classifier(OfPredictions):
    def declare(self, parser: ArgumentParser) -> None:
        super().declare(parser)
        answers = parser.add_argument_group("answers from probabilities")
        one = answers.add_mutually_exclusive_group()
        kinds = "roc", "precision_recall", "risk_coverage"
        one.add_argument("--curve", choices=kinds, help="a curve, with its band")
        for name in ("precision", "recall"):
            text = f"the threshold that reaches this {name}"
            one.add_argument(f"--{name}", type=float, metavar="SHARE", help=text)
        answers.add_argument("--of", metavar="CLASS", help="the class of the curve or threshold")

    def run(self, options: dict[str, Any]) -> int:
        kind, label = options.pop("curve"), options.pop("of")
        targets = {name: options.pop(name) for name in ("precision", "recall")}
        if kind is not None:
            show(lambda **given: self.call(**given).curve(kind, label), options)
        elif any(target is not None for target in targets.values()):
            forms = "text", "json", "report"
            show(lambda **given: self.call(**given).threshold(label, **targets), options, forms)
        elif label is not None:
            raise howsure.InputError("--of needs --curve, --precision or --recall.")
        else:
            show(self.call, options)
        return 0
