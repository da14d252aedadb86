"""Scores from a judge."""

import numpy as np

from benchmarks.job import POSTERIOR, Job, Peer, call, frame


def verdicts(rng, items, labels):
    human = rng.random(items) < 0.4
    judge = rng.random(items) < np.where(human, 0.85, 0.05)
    return {"judge": judge * 1.0, "human": np.where(np.arange(items) < labels, human, np.nan)}


def by_ppi(data):
    from studies.judge_peers import ppi

    return middle_and_ends(*ppi(data["human"], data["judge"]))


def by_glide(data):
    from studies.judge_peers import glide

    return middle_and_ends(*glide(data["human"], data["judge"]))


def middle_and_ends(lower, upper):
    return {"confidence": [(lower + upper) / 2, lower, upper]}


# Neither adds labels at the bounds, so their intervals are narrower.
JUDGED = Job(
    "judged",
    "items × labels",
    [(300, 60), (5000, 300), (50_000, 3000)],
    verdicts,
    call("judged", judge="judge", human="human"),
    [
        Peer(name, "judges", run, lacks=f"{POSTERIOR} and agreement", tolerance=0.25)
        for name, run in (("ppi_py", by_ppi), ("glide-py", by_glide))
    ],
    frame,
    ("score", None),
)

JOBS = [JUDGED, JUDGED.command("judged data.csv --judge judge --human human", sizes=[(5000, 300)])]
