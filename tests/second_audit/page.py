"""The tables of docs/second-audit.md, from the stored counts."""

import re
from pathlib import Path

import pandas as pd

from second_audit.measure import EDGES, KINDS

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parents[2] / "docs" / "second-audit.md"
INTERVALS = ["hpd", "confidence"]


def stored():
    paths = {kind: RESULTS / f"{kind}.csv" for kind in KINDS}
    return {kind: pd.read_csv(path) for kind, path in paths.items() if path.exists()}


def percent(count, n=1):
    return "–" if pd.isna(count) or not n else f"{count / n:.1%}"


def markdown(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([f"| {header} |", "|---" * (header.count("|") + 1) + "|", *lines])


def coverage(counts):
    kept = counts[~counts["apart"]]
    kept = kept.assign(**{x: kept[x] / kept["n"] for x in INTERVALS})
    rows = []
    for name, part in [*kept.groupby(kept["scenario"].str.split(":").str[0]), ("all", kept)]:
        means = part.groupby("level")[INTERVALS].mean().reindex([80, 95, 99])
        worst = part.loc[part["level"] == 95, INTERVALS].min()
        cells = [" / ".join(map(percent, pair)) for pair in [*means.to_numpy(), worst]]
        rows.append([name, part["scenario"].nunique(), *cells])
    return markdown("Analysis | Scenarios | 80%: HPD / confidence | 95% | 99% | Worst at 95%", rows)


def misses(counts):
    errors = counts.groupby("scenario")["errors"].sum()
    listed = counts.query("level == 95 and (apart or hpd < 0.9 * n or confidence < 0.9 * n)")
    rows = []
    for x in listed.sort_values(["apart", "scenario"]).itertuples():
        name, held = x.scenario + " (set apart)" * x.apart, (x.hpd, x.confidence)
        rows.append([name, x.n, *(percent(k, x.n) for k in held), errors[x.scenario]])
    return markdown("Scenario | Repeats at 95% | HPD | Confidence | Exceptions, any level", rows)


def probabilities(counts):
    claim = counts["scenario"].str.extract(r"(P\(.*?\))")[0]
    rows = []
    for (name, i), x in counts.groupby([claim, "bin"])[["n", "stated", "true"]].sum().iterrows():
        span, n = f"{EDGES[i]:.0%} to {EDGES[i + 1]:.0%}", int(x["n"])
        rows.append([name, span, n, percent(x["stated"], n), percent(x["true"], n)])
    return markdown("Statement | Stated | Cases | Mean stated | True", rows)


def verdicts(counts):
    rows = []
    for x in counts.itertuples():
        false = [percent(k, x.n * (x.equal > 0)) for k in (x.false, x.plain_false)]
        power = [percent(k, x.n * x.gaps) for k in (x.found, x.plain_found)]
        rows.append([x.scenario, x.n, *false, *power])
    header = "Scenario (plain test) | Studies | False verdicts | Plain | Gaps found | Plain"
    return markdown(header, rows)


def tables(results):
    makers = {"coverage": coverage, "probabilities": probabilities, "verdicts": verdicts}
    made = {kind: makers[kind](counts) for kind, counts in results.items()}
    return made | ({"misses": misses(results["coverage"])} if "coverage" in results else {})


def text(old_text):
    """The page, with each stored table between its marker and the next end marker."""
    for name, table in tables(stored()).items():
        block = f"<!-- {name} -->\n\n{table}\n\n<!-- end -->"
        old_text = re.sub(f"<!-- {name} -->.*?<!-- end -->", block, old_text, flags=re.DOTALL)
    return old_text
