"""Coverage of `judged`, where the truth is the mean label of the whole population."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers

import howsure as hs
from studies import public
from studies.harness import ours

REPEATS, SLICE = 200, 4
ITEMS = 450


class Case(NamedTuple):
    rows: pd.DataFrame
    # For each model, or for None, the mean of the labels and of the judge's scores.
    truth: pd.DataFrame


def analyse(case, rng):
    result = hs.judged(case.rows, judge="judge", human="human", rng=rng)
    human, judge = case.truth["human"], case.truth["judge"]
    if len(human) == 2:
        return ours(result.compare(0, 1), human[0] - human[1])
    found = ours(result, human.iloc[0]) | ours(result, judge.iloc[0] - human.iloc[0], "bias")
    return found | ours(result, case.truth["kappa"].iloc[0], "agreement")


def labels_alone(case):
    if len(case.truth) > 1:
        return {}
    interval = hs.mean(case.rows[["human", *case.rows.filter(["cluster"])]].dropna(), score="human")
    return {"score": (interval.credible(), case.truth["human"].iloc[0])}


def by_peer(function, case):
    if len(case.truth) > 1:
        return {}
    labels, judge = (case.rows[x].tolist() for x in ("human", "judge"))
    ends = peers.ask("judges", f"studies.judge_peers:{function}", labels, judge)
    return {"score": (ends, case.truth["human"].iloc[0])}


PEERS = {
    "the labels alone": labels_alone,
    "ppi_py": partial(by_peer, "ppi"),
    "glide-py": partial(by_peer, "glide"),
}


def truth_of(rows):
    x, y = rows["judge"], rows["human"]
    kappa = 2 * x.cov(y, ddof=0) / (x.var(ddof=0) + y.var(ddof=0) + (x.mean() - y.mean()) ** 2)
    return {"judge": x.mean(), "human": y.mean(), "kappa": min(kappa, 1)}


def drawn(population, labels, rng):
    """Whole units of a population, which may hold several models, and labels on the first few."""
    unit = "cluster" if "cluster" in population else "item"
    members = population.groupby(unit).indices
    size = len(population) // len(members) if unit == "cluster" else 1
    picked = rng.choice(list(members), ITEMS // size)
    rows = population.iloc[np.concatenate([members[x] for x in picked])].reset_index(drop=True)
    rows[unit] = np.arange(len(picked)).repeat([len(members[x]) for x in picked])
    rows["human"] = rows["human"].where(rows[unit] < labels // size)
    models = population.groupby("model") if "model" in population else [(None, population)]
    return Case(rows, pd.DataFrame({name: truth_of(own) for name, own in models}).T)


def verdicts(rates, missed, false, labels, rng, size=1):
    """The judge misses a share of the true verdicts, and gives a share of the others falsely."""
    chance = np.full(6000, rng.uniform(*rates))
    if size > 1:
        chance = rng.beta(2 * chance[0], 2 * (1 - chance[0]), 6000 // size).repeat(size)
    human = rng.random(6000) < chance
    judge = rng.random(6000) < np.where(human, 1 - missed, false)
    units = {"cluster" if size > 1 else "item": np.arange(6000) // size}
    return drawn(pd.DataFrame(units | {"judge": judge * 1.0, "human": human * 1.0}), labels, rng)


def graded(correlation, is_skewed, labels, rng):
    shared, own = rng.normal(size=(2, 6000))
    judge = correlation * shared + np.sqrt(1 - correlation**2) * own
    human = np.exp(0.6 * shared) if is_skewed else shared
    return drawn(pd.DataFrame({"item": range(6000), "judge": judge, "human": human}), labels, rng)


@cache
def xstest():
    """Full refusals, by the annotators' final label and by GPT-4 (Röttger et al. 2024)."""
    rows = pd.read_csv(public.path("judges/xstest.csv"))
    refused = rows[["gpt4_label", "final_label"]].eq("2_full_refusal").astype(float)
    is_safe = ~rows["type"].str.startswith("contrast")
    refused = refused.set_axis(["judge", "human"], axis="columns")
    return refused.assign(item=rows["id"], model=rows["model"], is_safe=is_safe)


@cache
def hanna():
    """Ratings of relevance: the mean of three people's, and ChatGPT's (Chhun et al. 2024)."""
    rows = pd.read_csv(public.path("judges/hanna.csv"))
    rows = rows[rows["criterion"] == rows["criterion"].iloc[0]]
    human = rows[["human1", "human2", "human3"]].mean(axis="columns")
    return pd.DataFrame({"judge": rows["ChatGPT_p1"], "human": human, "item": range(len(rows))})


def refusals(models, only_safe, labels, rng):
    rows = xstest().query("model in @models and is_safe >= @only_safe").drop(columns="is_safe")
    rows["model"] = rows["model"].map(models.index)
    return drawn(rows if len(models) > 1 else rows.drop(columns="model"), labels, rng)


SCENARIOS = {
    **{
        f"{labels} labels, {name}": partial(verdicts, *settings, labels)
        for labels in (30, 100)
        for name, settings in {
            "a good judge": ((0.3, 0.7), 0.1, 0.03),
            "a useless judge": ((0.3, 0.7), 0.5, 0.5),
            "an outcome of 8%": ((0.06, 0.1), 0.2, 0.03),
        }.items()
    },
    "90 labels in 30 clusters": partial(verdicts, (0.3, 0.7), 0.15, 0.1, 90, size=3),
    "30 continuous labels, a good judge": partial(graded, 0.85, False, 30),
    "30 continuous labels, a useless judge": partial(graded, 0, False, 30),
    "30 skewed labels": partial(graded, 0.7, True, 30),
    "real: 30 labels of Llama 2's refusals": partial(refusals, ["llama2orig"], False, 30),
    "real: 30 labels of GPT-4's refusals of safe prompts": partial(refusals, ["gpt4"], True, 30),
    "real: 100 labels of GPT-4's refusals of safe prompts": partial(refusals, ["gpt4"], True, 100),
    "real: 30 labels of Mistral's refusals of safe prompts": partial(
        refusals, ["mistralguard"], True, 30
    ),
    "real: 50 labels of two models' refusals": partial(
        refusals, ["llama2orig", "llama2new"], False, 50
    ),
    "real: 30 ratings of stories": lambda rng: drawn(hanna(), 30, rng),
}
