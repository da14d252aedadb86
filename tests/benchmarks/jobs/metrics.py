"""`metric`, at 10,000 resamples on both sides."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.job import (
    POSTERIOR,
    PUBLIC_DATA,
    Job,
    Peer,
    faster,
    linear,
    memory,
    package,
    released,
    sizes,
)

RESAMPLES = 10_000
NUMBA = "A large job loads Numba, and the posterior takes as many draws again."


def ranked(rng, n):
    truth = (rng.random(n) < 0.4).astype(int)
    return {"truth": truth, "score": rng.normal(1.3 * truth)}


def classes(rng, n, count=6):
    truth, guesses = rng.integers(count, size=(2, n))
    return {"truth": truth, "score": np.where(rng.random(n) < 0.7, truth, guesses)}


def values(rng, n):
    return {"score": rng.gamma(3, 40, n)}


def columns(data):
    return [np.asarray(data[name]) for name in data]


def metric(name, **options):
    return lambda data: package().metric(name, *columns(data), **options)


def bootstrap(statistic, **options):
    def run(data):
        from scipy import stats

        arrays = columns(data)
        settings = {"n_resamples": RESAMPLES, "batch": 200, "paired": True} | options
        found = stats.bootstrap(arrays, statistic, rng=0, **settings)
        return {"confidence": [statistic(*arrays), *found.confidence_interval]}

    return run


def auc_of_ranks(truth, score, axis=-1):
    """The Mann-Whitney form, which is vectorised and far faster than scikit-learn's."""
    from scipy import stats

    positive = truth.sum(axis)
    ranks = (stats.rankdata(score, axis=axis) * truth).sum(axis)
    return (ranks - positive * (positive + 1) / 2) / (positive * (truth.shape[axis] - positive))


def auc_of_sklearn(truth, score):
    from sklearn.metrics import roc_auc_score

    return roc_auc_score(truth, score)


def f1_of_counts(truth, score):
    """Macro F1 without scikit-learn's checks, which take longer than the counting."""
    count = max(truth.max(), score.max()) + 1
    hits = np.bincount(truth[truth == score], minlength=count)
    totals = np.bincount(truth, minlength=count) + np.bincount(score, minlength=count)
    return np.mean(2 * hits[totals > 0] / totals[totals > 0])


def f1_of_sklearn(truth, score):
    from sklearn.metrics import f1_score

    return f1_score(truth, score, average="macro")


def by_formula(name, **options):
    def run(data):
        import confidenceinterval

        estimate, ends = getattr(confidenceinterval, name)(*columns(data), **options)
        return {"confidence": [estimate, *ends]}

    return run


def spread(score):
    return score.std() / score.mean()


def scipy(statistic, name="SciPy", **options):
    run = bootstrap(statistic, **options)
    return Peer(name, "scipy", run, lacks=POSTERIOR, tolerance=0.25, once=True)


def formula(name, **options):
    run, lacks = by_formula(name, **options), "the posterior and the resampling"
    return Peer("confidenceinterval", "sklearn-tools", run, lacks=lacks, tolerance=0.25)


def translations(rng, segments, systems):
    """A reference, and systems that each replace a share of its words."""
    words = np.array(
        ["".join(rng.choice(list("enisratdhulc"), n)) for n in rng.integers(2, 9, 4000)]
    )
    lengths = rng.integers(6, 36, segments)
    reference = rng.zipf(1.3, lengths.sum()) % len(words)
    for name, share in {
        "reference": 0,
        **{f"system{i}": 0.3 + i / 50 for i in range(systems)},
    }.items():
        other = rng.integers(len(words), size=len(reference))
        own = words[np.where(rng.random(len(reference)) < share, other, reference)]
        lines = (" ".join(line) + "\n" for line in np.split(own, np.cumsum(lengths)[:-1]))
        Path(name).write_text("".join(lines))


def wmt17(*_):
    folder = PUBLIC_DATA / "wmt17_en_de"
    Path("reference").symlink_to(folder / "reference.de")
    for i, path in enumerate(sorted(folder.glob("newstest*"))):
        Path(f"system{i}").symlink_to(path)


def bleu_and_chrf(_):
    systems = {path.name: path for path in sorted(Path().glob("system*"))}
    repr(package().metric("chrf", Path("reference"), systems))
    return package().metric("bleu", Path("reference"), systems)


def sacrebleu_answer(text):
    score, half = map(float, re.search(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", text).groups())
    return {"confidence": [score, score - half, score + half]}


def sacrebleu(metrics):
    options = f"--paired-bs --paired-bs-n {RESAMPLES} --quiet --format text --width 3"
    line = f"sacrebleu reference -i system* -m {metrics} {options}"
    return Peer("sacreBLEU", "scipy", line, sacrebleu_answer, POSTERIOR, 0.25)


ITEMS = sizes(120, 4000, 40_000)
AUC = Job(
    "metric: AUC",
    "items",
    ITEMS,
    ranked,
    metric("auc"),
    [scipy(auc_of_ranks, method="percentile"), formula("roc_auc_score")],
    pick=("auc", None),
    limit=NUMBA,
)
F1 = replace(
    AUC,
    name="metric: macro F1",
    make=classes,
    ours=metric("f1", average="macro"),
    peers=[scipy(f1_of_counts, method="percentile"), formula("f1_score", average="macro")],
    pick=("f1", None),
)
MEAN, MEDIAN = (
    replace(
        AUC,
        name=f"metric: {name}",
        make=values,
        ours=metric(name),
        peers=[scipy(getattr(np, name))],
        pick=(name, None),
    )
    for name in ("mean", "median")
)
BLEU = Job(
    "howsure metric: BLEU",
    "segments × systems",
    [(100, 2), (1000, 2), (10_000, 2)],
    translations,
    "metric bleu system* --reference reference",
    [sacrebleu("bleu")],
    pick=("bleu", "system0"),
    limit="Both sides score each segment with sacreBLEU.",
)

JOBS = [
    AUC,
    F1,
    MEAN,
    MEDIAN,
    replace(
        MEAN,
        name="metric: a function",
        sizes=sizes(60, 600, 6000),
        ours=metric(spread),
        peers=[scipy(spread)],
        pick=("spread", None),
        limit="Both sides spend their time in the user's own function.",
    ),
    MEAN.target(
        "a function, 6,000 items",
        (6000,),
        faster("SciPy", 1, "first"),
        faster("SciPy", 1),
        ours=metric(spread),
        peers=[scipy(spread), released(metric(spread))],
        pick=("spread", None),
        limit="A first call imports ArviZ. Both sides spend the rest in the user's own function.",
    ),
    AUC.command("metric auc data.csv --truth truth --score score", name="howsure metric: AUC"),
    BLEU,
    AUC.target(
        "AUC, 10,000 items",
        (10_000,),
        faster("SciPy with scikit-learn", 100),
        peers=[scipy(auc_of_sklearn, "SciPy with scikit-learn", method="percentile")],
    ),
    F1.target(
        "macro F1, 10,000 items",
        (10_000, 10),
        faster("SciPy with scikit-learn", 200),
        peers=[scipy(f1_of_sklearn, "SciPy with scikit-learn", method="percentile")],
    ),
    MEAN.target("mean, 10,000 values", (10_000,), faster("SciPy", 5)),
    MEDIAN.target("median, 10,000 values", (10_000,), faster("SciPy", 20)),
    BLEU.target(
        "BLEU and chrF of WMT17",
        (3004, 6),
        faster("sacreBLEU", 5, "first"),
        name="metric: BLEU and chrF of WMT17",
        make=wmt17,
        ours=bleu_and_chrf,
        peers=[sacrebleu("bleu chrf")],
        once=True,
        public=True,
    ),
    AUC.target(
        "AUC, a million items",
        None,
        memory(1000),
        linear(10),
        sizes=sizes(100_000, 1_000_000),
        peers=[],
        once=True,
        limit="The weights outgrow the processor's cache.",
    ),
]
