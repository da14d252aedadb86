"""The `howsure` commands in the docs, and made-up files for them to read."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import howsure as hs

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("docs/methods/*.md")),
]
LOGS = ROOT / "tests" / "logs"


def blocks(page, *languages):
    """The text of a page's fenced blocks in these languages, or in any."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in (languages or [language])]


def commands(page):
    """The arguments of each `howsure` command in a page's blocks."""
    text = "".join(blocks(page)).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?howsure (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def make_files(words):
    """Make, in the working folder, each file that a command names."""
    rng = np.random.default_rng(0)
    for word in words:
        if make := FILES.get((words[0], word)) or FILES.get(word):
            Path(word).parent.mkdir(parents=True, exist_ok=True)
            match made := make(rng):
                case list():
                    Path(word).mkdir()
                    for file in made:
                        shutil.copy(file, word)
                case Path():
                    shutil.copy(made, word)
                case pd.DataFrame():
                    made.to_csv(word, index=False)
                case np.ndarray():
                    np.save(word, made)
                case str():
                    Path(word).write_text(made)
                case _:
                    made.save(word)


def _grid(rng, score, **levels):
    """A row for each combination of levels, with a score near 0.8."""
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return rows.assign(**{score: rng.normal(0.8, 0.02, len(rows))})


def _right(rng, count=200):
    return (rng.random(count) < 0.8).astype(int)


def _answers(rng, **levels):
    rows = _grid(rng, "correct", question=range(60), **levels)
    question = rows["question"]
    return rows.assign(correct=_right(rng, len(rows)), passage=question // 4, subject=question % 2)


def _classes(rng):
    shares = pd.DataFrame(rng.dirichlet([1, 1, 1], 200), columns=["cat", "dog", "bird"])
    truth, guess = rng.choice(shares.columns, 200), shares.idxmax(axis=1)
    return shares.assign(truth=truth, guess=guess, confidence=shares.max(axis=1))


def _two_systems(draw):
    return lambda rng: pd.DataFrame({"label": _right(rng), "new": draw(rng), "old": draw(rng)})


def _votes(rng):
    left = rng.integers(3, size=300)
    right, winner = (left + rng.integers(1, 3, 300)) % 3, rng.choice(["a", "b", "tie"], 300)
    names, prompt = np.array(["small", "medium", "large"]), rng.integers(40, size=300)
    return pd.DataFrame(
        {"left": names[left], "right": names[right], "winner": winner, "prompt": prompt}
    )


def _sentences(rng):
    words = ["the", "cat", "sat", "on", "a", "mat"]
    return "".join(" ".join(rng.choice(words, 12)) + "\n" for _ in range(40))


def _outcomes(rng):
    return pd.DataFrame({"id": range(200), "correct": _right(rng)})


def _one_task(model):
    """One run of lm-evaluation-harness on one task."""
    return lambda _: sorted(LOGS.glob(f"lm_eval/toy__{model}/samples_small_*"))[:1]


# By name, or by (subcommand, name) where commands mean different things by one name.
FILES = {
    ("accuracy", "answers.csv"): lambda rng: _answers(rng, attempt=range(2)),
    ("leaderboard", "answers.csv"): lambda rng: _answers(rng, llm=list("abc")),
    ("model", "answers.csv"): lambda rng: _answers(rng, model=list("ab"), template=range(3)).drop(
        columns="subject"
    ),
    ("calibration", "predictions.csv"): _classes,
    ("metric", "predictions.csv"): _two_systems(_right),
    ("regression-calibration", "predictions.csv"): lambda rng: pd.DataFrame(
        {"price": rng.normal(size=200), "mu": 0, "sigma": rng.uniform(0.8, 1.2, 200)}
    ),
    ("regression", "runs.csv"): lambda rng: _grid(
        rng, "eval/loss", arch=list("ab"), **{"Model Size": range(1, 11)}
    ),
    ("seeds", "runs.csv"): lambda rng: _grid(
        rng, "accuracy", model=list("abc"), seed=range(3), fold=range(5)
    ),
    ("suite", "runs.csv"): lambda rng: _grid(
        rng, "return", agent=list("ab"), game=list("wxyz"), seed=range(5)
    ),
    ("variance", "runs.csv"): lambda rng: _grid(
        rng, "accuracy", split=range(4), init=range(3), order=range(3)
    ),
    "history.csv": lambda rng: _grid(
        rng, "accuracy", config=list("ab"), seed=range(3), step=range(6)
    ),
    "verdicts.csv": lambda rng: _grid(rng, "judge", item=range(30)).eval("human = judge ** 2"),
    "guesses.csv": lambda rng: pd.DataFrame({"label": _right(rng), "guess": _right(rng)}),
    "cifar.nc": lambda rng: hs.seeds(_grid(rng, "accuracy", config=list("ab"), seed=range(3))),
    "svhn.nc": lambda rng: hs.seeds(_grid(rng, "accuracy", config=list("ab"), seed=range(4))),
    "trials.csv": lambda rng: _grid(
        rng, "accuracy", rate=[0.1, 0.2, 0.3], dropout=[0, 0.5], optimiser=list("ab")
    ),
    "losses.csv": lambda rng: _grid(rng, "loss", N=[1e6, 1e7, 1e8], D=[1e8, 1e9, 1e10]).eval(
        "loss = loss + 400 * N ** -0.3 + 400 * D ** -0.3"
    ),
    "human.csv": lambda _: pd.DataFrame({"game": list("wxyz"), "low": 0, "high": 2}),
    "both.csv": _two_systems(_right),
    "scores.csv": _two_systems(lambda rng: rng.random(200)),
    "new.csv": _outcomes,
    "old.csv": _outcomes,
    "jobs.csv": lambda rng: pd.DataFrame({"failures": rng.poisson(2, 30), "hours": 100}),
    "requests.csv": lambda rng: pd.DataFrame({"latency": rng.lognormal(4, 0.3, 400)}),
    "results.csv": lambda rng: _grid(rng, "top1", model=list("abc"), img_size=[224, 384]),
    "votes.csv": _votes,
    "wandb_export.csv": lambda rng: _grid(
        rng, "val/acc", arch=list("ab"), seed=range(4), State=["finished"]
    ),
    "labels.npy": lambda rng: rng.integers(3, size=200),
    "logits.npy": lambda rng: rng.normal(size=(200, 3)),
    "y.npy": lambda rng: rng.normal(size=200),
    "draws.npy": lambda rng: rng.normal(size=(100, 200)),
    "new.txt": _sentences,
    "old.txt": _sentences,
    "reference.txt": _sentences,
    "pilot.nc": lambda rng: hs.compare(_right(rng), _right(rng)),
    "logs/run.eval": lambda _: LOGS / "inspect" / "alpha.eval",
    "logs/": _one_task("alpha"),
    **dict.fromkeys(["new/", "out/new", "out/new-model"], _one_task("alpha")),
    **dict.fromkeys(["old/", "out/old", "out/old-model"], _one_task("beta")),
}
