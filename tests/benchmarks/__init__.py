"""Every public function and subcommand, timed beside its peers. Run `python -m benchmarks`."""

from importlib import import_module

# The modules in `jobs`, each with a list `JOBS`, and what each times.
AREAS = {
    "scores": "Scores, comparisons and plans",
    "models": "Seeds, variance and regression",
    "judges": "Judges",
    "experiments": "Curves, searches and scaling laws",
    "formulas": "Models from a formula",
    "metrics": "Any metric",
    "classifiers": "Classifiers",
    "rankings": "Rankings",
    "predictions": "Calibration and instances",
    "networks": "PyTorch",
    "files": "Files and reports",
    "intervals": "Confidence intervals alone",
}


def jobs_of(area):
    """An area's jobs, by name."""
    return {job.name: job for job in import_module(f"benchmarks.jobs.{area}").JOBS}
