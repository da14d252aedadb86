"""How often a seed study finds a true gap, declares a false one, or notices a collapse.

Each figure is the share of data sets, or of pairs, in which an event occurs. The methods are set
side by side on the same data.
"""

import argparse
import re
import zlib
from functools import cache
from importlib import import_module
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from joblib import Parallel, delayed
from scipy import stats
from simulated import COLUMNS, seed_study

import howsure as hs
from howsure import frequentist as fq
from studies import public

PAGE = Path(__file__).parents[2] / "docs" / "methods" / "seeds.md"
RESULTS = Path(__file__).parent / "results" / "verdicts.csv"
REPEATS, BAMBI_REPEATS = 400, 40
# These are slower, or have many figures in each data set.
FEWER = {"ahead": 200, "two families": 120, "HANS": 200, "collapses": 200, "stratified": 200}
METHODS = ("howsure", "Tukey", "Holm's paired t", "Bambi")


# Each method gives the configs' intervals, those of the pairs, and which pairs it separates.


def by_howsure(runs, rng):
    result = hs.seeds(
        runs,
        **COLUMNS,
        fold="fold" if "fold" in runs else None,
        resolution=runs.attrs.get("resolution"),
        rng=rng,
    )
    mean, labels = result.quantity(), sorted(set(runs["config"]))
    order = [mean.position(label) for label in labels]
    if len(labels) == 1:
        return {"result": result}
    beats = mean.band(0.95).beats("higher")[np.ix_(order, order)]
    means = [(one.lower, one.upper) for one in (result.credible(label=c) for c in labels)]
    width = result.compare(0, 1).credible().width
    return {"means": means, "beats": beats, "width": width, "result": result}


def _columns(runs):
    return [group["score"].to_numpy() for _, group in runs.groupby("config")]


def by_tukey(runs, _):
    """Tukey's test and its pooled t intervals, with every run counted as independent."""
    columns = _columns(runs)
    means, sizes = np.array([x.mean() for x in columns]), np.array(list(map(len, columns)))
    df = sizes.sum() - len(sizes)
    variance = sum(x.var() * len(x) for x in columns) / df
    margin = stats.t.ppf(0.975, df) * np.sqrt(variance / sizes)
    errors = np.sqrt(variance * (1 / sizes + 1 / sizes[:, None]))
    return {
        "means": np.column_stack([means - margin, means + margin]),
        "beats": means[:, None] - means > _tukey_critical(len(sizes), df) * errors,
        "width": np.hypot(*(2 * margin[:2])),
    }


@cache
def _tukey_critical(configs, df):
    return stats.studentized_range.ppf(0.95, configs, df) / np.sqrt(2)


def by_holm(runs, _):
    """Paired t tests, or Welch's where the numbers of runs differ."""
    columns = _columns(runs)
    pairs = list(combinations(range(len(columns)), 2))
    gaps = [
        (fq.paired_t if len(columns[a]) == len(columns[b]) else fq.welch_t)(columns[a], columns[b])
        for a, b in pairs
    ]
    beats = np.zeros((len(columns),) * 2, bool)
    for (a, b), gap, p in zip(
        pairs, gaps, fq.adjust_p_values([g.p_value for g in gaps]), strict=True
    ):
        beats[(a, b) if gap.estimate > 0 else (b, a)] = p <= 0.05
    means = [(one.lower, one.upper) for one in map(fq.t_interval, columns)]
    return {"means": means, "beats": beats, "width": gaps[0].width}


def by_bambi(runs, _):
    """score ~ 0 + config + (1 | seed). It adjusts for nothing, so each pair's HDI decides."""
    table = runs.pivot(index="config", columns="seed")["score"].to_numpy()
    means, gaps = peers.ask("bambi", "studies.run_peers:bambi_means", table)
    return {"means": means, "beats": np.array(gaps)[..., 0] > 0, "width": np.ptp(gaps[0][1])}


FITS = dict(zip(METHODS, (by_howsure, by_tukey, by_holm, by_bambi), strict=True))


def found_gaps(found, _):
    return found["beats"][0, 1:].mean()


def any_verdict(found, _):
    return found["beats"].any()


def first_covered(found, _):
    return found["means"][0][0] <= 0 <= found["means"][0][1]


def all_covered(found, _):
    return np.mean([lower <= 0 <= upper for lower, upper in found["means"]])


def over_paired_width(found, runs):
    return found["width"] / fq.paired_t(*_columns(runs)[:2]).width


def noticed(found, _):
    return "collapses" in found["result"].about if "result" in found else None


def study(configs, seeds, ahead=0.0, noisier=1.0, first_seeds=None, **sds):
    """All means are zero but the first config's, which alone may be noisier or have fewer seeds."""

    def simulate(rng):
        first = np.arange(configs) == 0
        design = {"means": ahead * first, "noise": np.where(first, noisier, 1.0)}
        runs = seed_study(rng, configs, seeds, **design, **sds)[0]
        return runs.query(f"config > 0 or seed < {first_seeds or seeds}")

    return simulate


def siblings(rng):
    runs = study(6, 5)(rng)
    return runs.assign(
        score=runs["score"] + rng.normal(0, 4, (2, 5))[runs["config"] // 3, runs["seed"]]
    )


def collapses(rng):
    """Two runs of the first config fall by 20 to 100 sds."""
    runs = study(int(rng.integers(1, 6)), int(rng.integers(5, 8)))(rng)
    runs.loc[rng.choice(runs.index[runs["config"] == 0], 2, replace=False), "score"] -= rng.uniform(
        20, 100, 2
    )
    return runs


def hans(seeds):
    """Five subcases, each from runs of its own, less the mean of all 100."""

    def simulate(rng):
        table = public.bert_runs().iloc[:, 8:38].to_numpy()
        table = (table - table.mean(axis=0))[:, table.std(axis=0) > 0]
        columns = rng.choice(table.T, 5, replace=False)
        runs = study(5, seeds)(rng).assign(score=np.ravel([rng.choice(x, seeds) for x in columns]))
        # Each subcase has 1,000 items, which the shifted scores no longer show.
        runs.attrs["resolution"] = 0.001
        return runs

    return simulate


def stratified_folds(rng):
    """Two nearest-centroid rules on equally weak features, with 10% positives, 10 × 10-fold."""
    y = np.arange(200) < 20
    x = rng.standard_normal((2, 200, 3)) + 0.4 * y[:, None]
    rows = []
    for seed in range(10):
        split = np.r_[rng.permutation(20), rng.permutation(180)] % 10
        for fold in range(10):
            train, test = split != fold, split == fold
            positive, negative = (
                x[:, train & side].mean(axis=1, keepdims=True) for side in (y, ~y)
            )
            votes = ((x[:, test] - (positive + negative) / 2) * (positive - negative)).sum(
                axis=2
            ) > 0
            balanced = (votes[:, y[test]].mean(axis=1) + 1 - votes[:, ~y[test]].mean(axis=1)) / 2
            rows += [(config, seed, fold, balanced[config]) for config in (0, 1)]
    return pd.DataFrame(rows, columns=["config", "seed", "fold", "score"])


FOUND, FALSE = {"true gaps found": found_gaps}, {"any false verdict": any_verdict}
SCENARIOS = {
    "10 configs × 5 seeds, one 2.5 sds ahead": (study(10, 5, 2.5), FOUND),
    "10 configs × 3 seeds, one 3 sds ahead": (study(10, 3, 3), FOUND),
    "two families of three, 5 seeds": (
        siblings,
        {"siblings' width over the paired t's": over_paired_width} | FALSE,
    ),
    **{
        f"5 configs × {seeds} seeds, one {noisier}× noisier": (
            study(5, seeds, noisier=noisier),
            {"that config covered": first_covered} | FALSE,
        )
        for seeds in (3, 5, 10)
        for noisier in (2.5, 5)
    },
    "10 configs × 5 seeds, one 2.5× noisier": (
        study(10, 5, noisier=2.5),
        {"that config covered": first_covered} | FALSE,
    ),
    "10 configs × 3 seeds, one 2.5× noisier": (
        study(10, 3, noisier=2.5),
        {"that config covered": first_covered} | FALSE,
    ),
    "3 runs, 3× noisier, against 10": (study(2, 10, noisier=3, first_seeds=3), FALSE),
    "10 × 10 stratified folds of two real learners": (stratified_folds, FALSE),
    **{
        f"real: 5 HANS subcases × {n} runs": (hans(n), {"covered": all_covered} | FALSE)
        for n in (5, 10)
    },
    "two collapses among 5 to 7 seeds": (collapses, {"noticed": noticed}),
    "5 configs × 5 seeds, all equal": (study(5, 5), {"a collapse claimed": noticed} | FALSE),
}
# Bambi compiles for every fit, so it sees few data sets of few scenarios.
WITH_BAMBI = ("2.5 sds ahead", "two families", "5 seeds, one 5× noisier", "subcases × 5")


def measure(name, method, repeats):
    """The rows of one scenario and method."""
    simulate, figures = SCENARIOS[name]
    values, failed = [], 0
    for i in range(repeats):
        runs = simulate(rng := np.random.default_rng([zlib.crc32(name.encode()), i]))
        try:
            found = FITS[method](runs, rng)
        except hs.InferenceError:
            failed += 1
        else:
            values.append([figure(found, runs) for figure in figures.values()])
    return [
        {"scenario": name, "figure": figure, "method": method, "repeats": repeats, "failed": failed}
        | {"value": round(float(np.mean(column)), 4)}
        for figure, column in zip(figures, zip(*values, strict=True), strict=True)
        if column[0] is not None
    ]


def repeats_of(name, method):
    fewer = [count for part, count in FEWER.items() if part in name]
    return BAMBI_REPEATS if method == "Bambi" else min([REPEATS, *fewer])


def applies(name, method):
    if method == "Bambi":
        return any(part in name for part in WITH_BAMBI)
    return method == "howsure" or "collapses" not in name


def table(rows):
    lines = [["Scenario", "Figure", *METHODS], ["---"] * (2 + len(METHODS))]
    for name, (_, figures) in SCENARIOS.items():
        for i, figure in enumerate(figures):
            own = rows.query("scenario == @name and figure == @figure").set_index("method")["value"]
            form = "{:.2f}×" if "width" in figure else "{:.1%}"
            cells = [form.format(own[method]) if method in own else "" for method in METHODS]
            lines.append([name * (i == 0), figure, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(prog="python -m studies.verdicts", description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the scenarios' names")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--repeats", type=int, help="data sets for each scenario; stores nothing")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    tasks = [
        delayed(measure)(name, method, options.repeats or repeats_of(name, method))
        for name in SCENARIOS
        for method in options.methods
        if re.search(options.only, name) and applies(name, method)
    ]
    rows = pd.DataFrame([row for found in Parallel(options.jobs)(tasks) for row in found])
    print(rows.to_string(index=False))
    if not options.repeats:
        rows = pd.concat([pd.read_csv(RESULTS), rows]) if RESULTS.exists() else rows
        rows = rows.drop_duplicates(["scenario", "figure", "method"], keep="last")
        rows.to_csv(RESULTS, index=False)
        marked = "(<!-- verdicts -->\n).*?(<!-- end -->)"
        text = re.sub(
            marked,
            lambda m: f"{m[1]}\n{table(rows)}\n\n{m[2]}",
            PAGE.read_text("utf-8"),
            flags=re.S,
        )
        PAGE.write_text(text, "utf-8")


if __name__ == "__main__":
    # Workers find functions by their module's name.
    import_module("studies.verdicts").main()
