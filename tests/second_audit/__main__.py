"""Runs the second audit: `python -m second_audit`, in `tests`."""

import argparse

import joblib
import pandas as pd

from second_audit import claims, items, measure, page, runs  # noqa: F401 (they fill the grid)
from second_audit.grid import SCENARIOS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=-1, help="workers; by default one a core")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="scenarios with this in the name"
    )
    parser.add_argument("--repeats", type=int, help="data sets for each scenario; stores nothing")
    parser.add_argument("--seed", type=int, help="other data sets, unless 0; stores nothing")
    parser.add_argument("--stored", action="store_true", help="run nothing; use the stored counts")
    options = parser.parse_args()
    store = options.repeats is None and options.seed is None
    chosen = [x for name, x in SCENARIOS.items() if options.only in name and not options.stored]
    results = page.stored() if store or options.stored else {}
    work = (joblib.delayed(measure.run)(x, options.repeats, options.seed or 0) for x in chosen)
    finished = joblib.Parallel(options.jobs, return_as="generator_unordered", batch_size=1)(work)
    for scenario, counts, errors, seconds in finished:
        first = f"; {len(errors)} exceptions, such as {errors[0]}" if errors else ""
        print(f"{seconds:6.1f} s  {scenario.name}{first}", flush=True)
        if (old := results.get(scenario.kind)) is not None:
            counts = pd.concat(
                [old[old["scenario"].isin(set(SCENARIOS) - {scenario.name})], counts]
            )
        results[scenario.kind] = counts = counts.sort_values(
            "scenario", kind="stable", ignore_index=True
        )
        if store:
            page.RESULTS.mkdir(exist_ok=True)
            counts.to_csv(page.RESULTS / f"{scenario.kind}.csv", index=False, float_format="%.10g")
    print("", *page.tables(results).values(), sep="\n\n")
    if store and page.PAGE.exists():
        page.PAGE.write_text(page.text(page.PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
