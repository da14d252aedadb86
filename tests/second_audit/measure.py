"""Repeats a scenario, and counts what happened. An exception counts against howsure."""

import time
import zlib

import numpy as np
import pandas as pd

LEVELS = (0.95, 0.8, 0.95, 0.99)  # Cycled over a coverage scenario's data sets.
EDGES = np.array([0, 0.05, 0.2, 0.5, 0.8, 0.95, 1])  # Of the bins of stated probabilities.
SIGNS = {"better": 1, "worse": -1}


def attempt(errors, function, *args):
    try:
        return function(*args)
    except Exception as error:
        errors.append(f"{type(error).__name__}: {error}")
        return None


def coverage(scenario, generators, errors):
    rows = []
    for i, rng in enumerate(generators):
        level, before, hpd, confidence = LEVELS[i % len(LEVELS)], len(errors), None, None
        if found := attempt(errors, scenario.study, rng, level):
            result, truth, *target = found
            hpd = attempt(errors, result.credible, *target)
            if scenario.confidence:
                confidence = attempt(errors, result.confidence, *target)
        held = [x is not None and x.lower <= truth <= x.upper for x in (hpd, confidence)]
        rows.append((round(100 * level), 1, *held, len(errors) > before))
    counts = pd.DataFrame(rows, columns=["level", "n", "hpd", "confidence", "errors"])
    counts = counts.groupby("level", as_index=False).sum().assign(apart=scenario.apart)
    return counts if scenario.confidence else counts.assign(confidence=np.nan)


def probabilities(scenario, generators, errors):
    pairs = [x for rng in generators for x in attempt(errors, scenario.study, rng, 0.95) or []]
    cases = pd.DataFrame(pairs, columns=["stated", "true"], dtype=float).assign(n=1)
    cases["bin"] = np.digitize(cases["stated"], EDGES[1:-1])
    return cases.groupby("bin", as_index=False).sum().round(3).assign(errors=len(errors))


def verdicts(scenario, generators, errors):
    counts = dict.fromkeys(
        ["n", "equal", "false", "plain_false", "gaps", "found", "plain_found"], 0
    )
    studies = [attempt(errors, scenario.study, rng, 0.95) for rng in generators]
    for study in filter(None, studies):
        truth, said, plain = np.array([(np.sign(g), SIGNS.get(v, 0), p) for g, v, p in study]).T
        equal = truth == 0
        for prefix, finding in (("", said), ("plain_", plain)):
            counts[prefix + "false"] += finding[equal].any()
            counts[prefix + "found"] += (finding == truth)[~equal].sum()
        counts |= {"equal": equal.sum(), "gaps": (~equal).sum()}  # In each study.
    counts |= {"n": len(studies), "false": counts["false"] + len(errors), "errors": len(errors)}
    return pd.DataFrame([counts])


KINDS = {"coverage": coverage, "probabilities": probabilities, "verdicts": verdicts}


def run(scenario, repeats=None, seed=0):
    """The scenario, its counts, its exceptions and its CPU seconds."""
    start, errors, key = time.process_time(), [], zlib.crc32(scenario.name.encode())
    generators = (np.random.default_rng([key, seed, i]) for i in range(repeats or scenario.repeats))
    counts = KINDS[scenario.kind](scenario, generators, errors)
    counts.insert(0, "scenario", scenario.name)
    return scenario, counts, errors, time.process_time() - start
