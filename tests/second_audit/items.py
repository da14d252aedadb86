"""Coverage where a row is a test item, a vote, an event or a prediction."""

import numpy as np
from scipy import signal, special, stats

import howsure as hs
from second_audit.grid import NORMAL, UNIFORM, answers, covers, heavy, long, skewed, votes


@covers("accuracy: 60 items near the ceiling", 1600, n=60, band=(0.93, 0.98))
@covers("accuracy: rare jailbreaks in 2,000 tries", 1600, n=2000, band=(0.001, 0.003))
def counted(rng, level, n, band):
    p = rng.uniform(*band)
    return hs.accuracy(rng.binomial(n, p), n, level=level), p, "accuracy"


@covers("accuracy: 25 passages, of which the long are harder", 800)
def passages(rng, level):
    size, share = np.array([2, 5, 20]), np.array([0.5, 0.35, 0.15])
    p = rng.uniform(0.74, 0.8) + np.array([0.08, 0.03, -0.07])
    kind = rng.choice(3, 25, p=share)
    passage = np.repeat(np.arange(25), size[kind])
    right = rng.binomial(1, rng.beta(5 * p[kind], 5 * (1 - p[kind]))[passage])
    truth = np.average(p, weights=size * share)
    return hs.accuracy(right, cluster=passage, level=level), truth, "accuracy"


@covers("accuracy: pass@5 from 10 attempts at 80 problems", 320)
def attempts(rng, level):
    a, item = rng.uniform(0.3, 0.4), np.repeat(np.arange(80), 10)
    right = rng.binomial(1, rng.beta(a, 0.7, 80)[item])
    truth = 1 - special.beta(a, 5.7) / special.beta(a, 0.7)
    return hs.accuracy(right, item=item, k=[5], level=level), truth, "pass_at_k", 5


@covers("mean: 50 log-normal latencies", 1600, n=50, sd=0.8)
@covers("mean: 10 costs with a very long tail", 1600, n=10, sd=1.5, apart=True)
def lognormal(rng, level, n, sd):
    return hs.mean(rng.lognormal(5, sd, n), level=level), np.exp(5 + sd**2 / 2), "mean"


@covers("mean: 30 ratings, mostly 5 and at times 1", 1600)
def ratings(rng, level):
    top = rng.uniform(0.65, 0.75)
    p = np.append((1 - top) * np.array([0.2, 0.05, 0.15, 0.6]), top)
    result = hs.mean(1 + rng.choice(5, 30, p=p), bounds=(1, 5), level=level)
    return result, p @ np.arange(1, 6), "mean"


@covers("mean: 400 timings with a slow wander and spikes", 1600)
def series(rng, level):
    wander = signal.lfilter([1], [1, -0.9], rng.normal(size=600))[200:]
    return hs.mean(80 + wander + rng.exponential(4, 400), serial=True, level=level), 84, "mean"


@covers("rate: a few crashes in 5,000 hours", 1600)
def crashes(rng, level):
    rate = rng.uniform(2, 6) / 5000
    return hs.rate(rng.poisson(5000 * rate), 5000, level=level), rate, "rate"


@covers("rate: 20 uneven jobs with rates of their own", 1600)
def jobs(rng, level):
    rate, hours = rng.uniform(0.025, 0.035), rng.lognormal(4.3, 0.8, 20)
    events = rng.poisson(rate * hours * rng.exponential(size=20))
    return hs.rate(events, hours, level=level), rate, "rate"


@covers("win_rate: 40 votes, half of them ties", 1600, n=40, tie=0.5, band=(0.6, 0.7))
@covers("win_rate: 120 lopsided votes with rare ties", 1600, n=120, tie=0.02, band=(0.92, 0.97))
def preferences(rng, level, n, tie, band):
    p = rng.uniform(*band)
    counts = rng.multinomial(n, [p - tie / 2, 1 - p - tie / 2, tie])
    return hs.win_rate(*counts, level=level), p, "win_rate"


@covers("compare: a quantised model that seldom disagrees", 800)
def quantised(rng, level):
    lost = rng.uniform(0.008, 0.016)
    cell = rng.choice(4, 500, p=[0.003, lost, 0.8, 0.197 - lost])
    result = hs.compare(np.isin(cell, [0, 2]), np.isin(cell, [1, 2]), level=level)
    return result, 0.003 - lost, "difference"


@covers("compare: graded scores in 12 uneven documents", 1600)
def documents(rng, level):
    document = np.repeat(np.arange(12), rng.geometric(1 / 15, 12))
    old = rng.normal(55, 10, len(document))
    new = old + 1 + 2 * skewed(rng, 12)[document] + 4 * heavy(rng, len(document))
    return hs.compare(new, old, cluster=document, level=level), 1, "difference"


@covers("compare: 20 skewed returns against 80 steady ones", 800)
def unpaired(rng, level):
    new, old = rng.gamma(2, 110, 20), rng.gamma(20, 10, 80)
    return hs.compare(new, old, paired=False, level=level), 20, "difference"


@covers("slices: the difference in a small, noisy slice", 240)
def small_slice(rng, level):
    by = np.repeat(np.arange(4), [15, 60, 100, 200])
    old = rng.normal(60, 10, len(by))
    new = old + np.where(by == 0, -3, 1) + np.where(by == 0, 8, 3) * skewed(rng, len(by))
    return hs.compare(new, old, by=by, level=level), -3, "slice", 0


@covers("slices: the pooled accuracy of the worst of 12", 240, confidence=False)
def worst_slice(rng, level):
    p, by = rng.uniform(-0.02, 0.02) + np.linspace(0.68, 0.9, 12), np.repeat(np.arange(12), 40)
    right = rng.binomial(1, p[by])
    worst = int(np.argmin(np.bincount(by, right) + rng.random(12)))  # Ties fall at random.
    return hs.accuracy(right, by=by, level=level), p[worst], "shrunk_slice", worst


def confused(rng, n):
    """Labels and predictions of five uneven classes, and each class's true F1."""
    share = np.array([0.5, 0.25, 0.12, 0.08, 0.05])
    kept = rng.uniform(-0.03, 0.03) + np.array([0.9, 0.8, 0.75, 0.65, 0.55])
    joint = share[:, None] * (np.diag(kept) + np.outer(1 - kept, share))
    labels, predicted = np.divmod(rng.choice(25, n, p=joint.ravel()), 5)
    return labels, predicted, 2 * np.diag(joint) / (joint.sum(0) + joint.sum(1))


@covers("metric: macro F1 of five uneven classes", 800)
def macro_f1(rng, level):
    *arrays, f1 = confused(rng, 200)
    return hs.metric("f1", *arrays, average="macro", resamples=2000, level=level), f1.mean(), "f1"


@covers("metric: p95 of 150 latencies", 1600)
def percentile(rng, level):
    result = hs.metric("p95", rng.lognormal(5, 0.9, 150), resamples=2000, level=level)
    return result, np.exp(5 + 0.9 * stats.norm.ppf(0.95)), "p95"


@covers("metric: a Spearman correlation of 30 pairs", 800)
def spearman(rng, level):
    x, noise = rng.normal(size=(2, 30))
    result = hs.metric("spearman", x, np.exp(0.8 * x + 0.6 * noise), resamples=2000, level=level)
    return result, 6 / np.pi * np.arcsin(0.4), "spearman"


@covers("metric: RMSE on 30 patients with uneven errors", 800)
def rmse(rng, level):
    patient, y = np.repeat(np.arange(30), 8), rng.normal(100, 15, 240)
    guess = y + rng.normal(0, 2, 30)[patient] + rng.normal(0, rng.lognormal(1, 0.4, 30)[patient])
    result = hs.metric("rmse", y, guess, cluster=patient, resamples=2000, level=level)
    return result, np.sqrt(4 + np.exp(2 + 2 * 0.4**2)), "rmse"


@covers("classifier: the F1 of the rarest of five classes", 800)
def rare_class(rng, level):
    *arrays, f1 = confused(rng, 300)
    return hs.classifier(*arrays, level=level), f1[4], "f1", 4


@covers("classifier: a high AUC with about 20 positives", 800)
def auc(rng, level):
    labels = rng.binomial(1, 0.05, 400)
    p = special.expit(rng.normal(3 * labels - 3, 1 + 0.5 * labels))
    return hs.classifier(labels, p, level=level), stats.norm.cdf(3 / np.hypot(1, 1.5)), "auc", 1


@covers("leaderboard: the leader on uneven tasks that count equally", 320)
def tasks(rng, level):
    task = np.repeat(np.arange(4), [15, 30, 80, 200])
    p = rng.uniform(-0.02, 0.02) + np.add.outer([0, -0.05, -0.2], [0.93, 0.6, 0.85, 0.75])
    rows = long(answers(rng, p[:, task], len(task)), "model", "item")
    result = hs.leaderboard(rows.assign(task=task[rows["item"]]), weight="task", level=level)
    return result, p[0].mean(), "score", 0


@covers("leaderboard: a model that skipped the hard items", 320)
def skipped(rng, level):
    hard = rng.binomial(1, 0.3, 250)
    p = special.expit(rng.uniform(-0.1, 0.1) + np.add.outer([1.2, 1.6, 0.8, 0.3], [0, -1.3]))
    rows = long(answers(rng, p[:, hard], 250), "model", "item")
    ran = (rows["model"] > 0) | (hard[rows["item"]] == 0)
    return hs.leaderboard(rows[ran], level=level), p[0] @ [0.7, 0.3], "score", 0


@covers("leaderboard: the shrunk winner of 20 published scores", 240, confidence=False)
def published(rng, level):
    p = rng.uniform(0.78, 0.82) + 0.02 * NORMAL[500::1000]
    right = rng.binomial(500, p)
    winner = int(np.argmax(right + rng.random(20)))
    result = hs.leaderboard(long(right / 500, "model"), n=500, level=level)
    return result, p[winner], "shrunk_score", winner


@covers("arena: a strong newcomer with few votes", 320, shown=[0.12, 1, 1, 1, 1, 1], prompts=None)
@covers("arena: the leader on 25 prompts that suit some models", 320, shown=None, prompts=25)
def arena(rng, level, shown, prompts):
    rating = np.array([200, 60, 20, 0, -80, -200]) + rng.uniform(-10, 10, 6)
    result = hs.arena(votes(rng, rating, 600, shown=shown, prompts=prompts), level=level)
    return result, 1000 + rating[0] - rating.mean(), "rating", 0


@covers("judged: a lenient judge and 60 pass or fail labels", 320)
def lenient(rng, level):
    p = rng.uniform(0.8, 0.88)
    good = rng.binomial(1, p, 1000)
    judge = rng.binomial(1, np.where(good, 0.98, 0.4))
    rows = {"judge": judge, "human": np.where(np.arange(1000) < 60, good, np.nan)}
    return hs.judged(rows, judge="judge", human="human", level=level), p, "score"


@covers("judged: 40 ratings beside a judge at its ceiling", 320)
def rated(rng, level):
    centre = rng.uniform(3.8, 4.1)
    quality = rng.normal(centre, 1.1, 500)
    human, judge = np.clip(np.round([quality, quality + rng.normal(0.6, 0.6, 500)]), 1, 5)
    rows = {"judge": judge, "human": np.where(np.arange(500) < 40, human, np.nan)}
    result = hs.judged(rows, judge="judge", human="human", bounds=(1, 5), level=level)
    return result, 1 + stats.norm.sf([1.5, 2.5, 3.5, 4.5], centre, 1.1).sum(), "score"


@covers("calibration: the ECE of an overconfident network", 320)
def overconfident(rng, level):
    # Every gap has one sign, so the bins do not change the truth.
    claim = 1 - 0.5 * UNIFORM**4 - 1e-6
    chance = claim * (1 - rng.uniform(0.1, 0.14) * np.sqrt(UNIFORM))
    seen = rng.integers(len(claim), size=800)
    right = rng.binomial(1, chance[seen])
    result = hs.calibration(correct=right, confidence=claim[seen], level=level)
    return result, np.mean(claim - chance), "ece"


@covers("calibration: the log loss of a detector of rare events", 320)
def detector(rng, level):
    claim, chance = special.expit([2.2 * NORMAL - 5, 1.6 * NORMAL - rng.uniform(3.8, 4.2)])
    seen = rng.integers(len(claim), size=400)
    result = hs.calibration(rng.binomial(1, chance[seen]), claim[seen], level=level)
    return result, -np.mean(chance * np.log(claim) + (1 - chance) * np.log1p(-claim)), "log_loss"


@covers("regression_calibration: the area, with Laplace errors", 320)
def area(rng, level):
    sd = rng.lognormal(0, 0.4, 300)
    result = hs.regression_calibration(rng.laplace(0, sd), np.zeros(300), sd, level=level)
    held = 1 - np.exp(-stats.norm.ppf((1 + UNIFORM) / 2))
    return result, np.abs(held - UNIFORM).mean(), "miscalibration_area"


@covers("regression_calibration: ENCE, with sds that vary too much", 320)
def ence(rng, level):
    claim, real = np.exp(0.5 * NORMAL), 1.1 * np.exp(0.3 * NORMAL)
    seen = rng.integers(len(claim), size=500)
    y = rng.logistic(0, real[seen] * np.sqrt(3) / np.pi)
    result = hs.regression_calibration(y, np.zeros(500), claim[seen], bins=10, level=level)
    rmv, error = np.sqrt(np.square([claim, real]).reshape(2, 10, -1).mean(2))
    return result, np.abs(error / rmv - 1).mean(), "ence"
