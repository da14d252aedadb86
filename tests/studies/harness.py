"""What a study is, and how one scenario of it is measured.

A study is a module of this folder with:

- `SCENARIOS`: for each name, a function of a Generator that returns a case, which holds one data
  set and its truth. Names of real data start with "real: ".
- `analyse(case, rng)`: howsure's intervals, as `{(quantity, method): (interval, truth)}`. A value
  may also be a list of such pairs. `ours` makes the entries for a Result.
- `REPEATS`, the data sets for each scenario, and `SLICE`, those that the tests run. `FEWER` may
  give slow scenarios, by name, fewer repeats; the tests leave those out.
- Optionally `PEERS`: for each name, a function of a case that returns `{quantity: pair or list}`,
  with intervals as `(lower, upper)`, or nothing where the peer does not apply. They see the same
  data sets; `PEER_REPEATS` may limit a slow one to the first few.
- Optionally `LIMITS`: scenarios in which no method is expected to hold. They are published, but
  stand outside the rule.
"""

import zlib
from dataclasses import replace

import numpy as np

import howsure as hs
from howsure.results.coverage.judging import printed_intervals

# The methods that the rule judges. "credible" is any default credible interval but the HPD.
JUDGED = ("HPD", "credible", "confidence")
OURS = (*JUDGED, "equal-tailed")


def ours(result, truth, quantity=None, *, name=None):
    """The printed intervals of a quantity. With labels, `truth` is a dict from label to truth."""
    found = result.quantity(quantity)
    truths = truth.items() if hasattr(truth, "items") else [(None, truth)]
    places = [(found.position(label), value) for label, value in truths]
    return {
        (name or found.name, title): [(intervals[i], value) for i, value in places]
        for title, intervals in printed_intervals(found, result.level).items()
        if title != "confidence" or found.confidence
    }


def merged(entries):
    """Several results' entries as one, for pooling the differences between many pairs."""
    found = {}
    for entry in entries:
        for key, pairs in entry.items():
            found.setdefault(key, []).extend(pairs)
    return found


def by_upper_end(entries):
    """Judge a true sd of zero by the upper end alone, as the rule says."""
    return {
        key: [(replace(one, lower=0) if one and not sd else one, sd) for one, sd in pairs]
        for key, pairs in entries.items()
    }


def scenarios(study):
    return study.SCENARIOS | getattr(study, "LIMITS", {})


def measure(study, name, repeats, peer=None, seed=0):
    """The `hs.Coverage` of one scenario, for howsure or a peer; None where that does not apply."""
    simulate = scenarios(study)[name]
    if peer and not study.PEERS[peer](simulate(np.random.default_rng(0))):
        return None

    def experiment(rng):
        case = simulate(rng)
        if peer:
            found = {(quantity, peer): pairs for quantity, pairs in study.PEERS[peer](case).items()}
        else:
            found = study.analyse(case, rng)
        lists = {key: pairs if isinstance(pairs, list) else [pairs] for key, pairs in found.items()}
        return tuple({key: [pair[i] for pair in lists[key]] for key in lists} for i in (0, 1))

    return hs.coverage(experiment, repeats=repeats, rng=[zlib.crc32(name.encode()), seed])


def first(found, repeats):
    """The same Coverage over its first data sets only."""
    stacks = {
        name: replace(
            stack,
            **{k: v[stack.data_set < repeats] for k, v in vars(stack).items() if k != "claimed"},
        )
        for name, stack in found.stacks.items()
        if stack.data_set[0] < repeats
    }
    return replace(found, stacks=stacks, repeats=repeats)
