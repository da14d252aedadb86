import numpy as np
from simulated import COLUMNS, seed_study

import howsure as hs

NEW, OLD, CLUSTER = np.arange(40) % 3 > 0, np.arange(40) < 20, np.arange(40) // 4
RUNS = seed_study(np.random.default_rng(0), 3, 3, 3, fold=1)[0]

RESULTS = {
    "accuracy": lambda: hs.accuracy(873, 1000),
    "clustered": lambda: hs.accuracy(OLD, cluster=CLUSTER),
    "paired": lambda: hs.compare(NEW, OLD, rope=0.01),
    "unpaired": lambda: hs.compare(NEW, OLD, paired=False),
    "graded": lambda: hs.compare(RUNS["score"][:9].to_numpy(), RUNS["score"][9:18].to_numpy()),
    "results": lambda: hs.compare(hs.compare(NEW, OLD), hs.compare(OLD, NEW)),
    "seeds difference": lambda: hs.seeds(RUNS, **COLUMNS, fold="fold").compare(2, 0),
    "seeds items": lambda: hs.seeds(
        RUNS.rename(columns={"fold": "item"}), **COLUMNS, prior={"mean": (51, 2)}, baseline=0
    ),
    "seeds collapse": lambda: hs.seeds([92.4, 92.6, 92.7, 10.0, 10.0]),
    "seeds effects": lambda: hs.seeds(RUNS, score="score", config=["config", "fold"]).effects(),
    "slices": lambda: hs.compare(NEW, OLD, by=CLUSTER // 4),
    "attempts": lambda: hs.accuracy(NEW, item=CLUSTER, k=2),
    "judged": lambda: hs.judged(
        {"judge": NEW, "human": np.where(OLD, CLUSTER > 1, np.nan)}, judge="judge", human="human"
    ),
    "variance": lambda: hs.variance(RUNS, score="score", sources=["config", "fold"]),
}
