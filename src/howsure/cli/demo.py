"""The `demo` subcommand."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import howsure
from howsure.cli.output import add_output_options, show


class Demo:
    """The main job, on the study that ships with the package."""

    summary = "run a seed study on the example that comes with howsure"

    def declare(self, parser: ArgumentParser) -> None:
        add_output_options(parser)

    def run(self, options: dict[str, Any]) -> int:
        path = Path(howsure.__file__).with_name("examples") / "digits.csv"
        study = {"score": "accuracy", "config": "config", "seed": "seed", "fold": "fold"}
        if not any(value for name, value in options.items() if name != "details"):
            flags = " ".join(f"--{name} {column}" for name, column in study.items())
            command = f"howsure seeds {path} {flags} --same-folds"
            print(f"Small classifiers on scikit-learn's digits.\n$ {command}\n")
        show(howsure.seeds, {"data": path, **study, "same_folds": True, **options})
        return 0
