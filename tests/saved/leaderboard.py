"""Small leaderboards and a sequential comparison, to keep as saved files."""

import numpy as np

import howsure as hs


def with_tasks_and_attempts():
    model, item, _ = np.indices((2, 12, 2)).reshape(3, -1)
    right = np.random.default_rng(0).random(48) < 0.7 - 0.2 * model
    table = {"model": np.array(["a", "b"])[model], "item": item, "task": item % 2, "score": right}
    return hs.leaderboard(table, task="task", k=2)


def published():
    return hs.leaderboard({"model": ["a", "b", "c"], "score": [87.3, 86.1, 79.2]}, n=1000)


def outcomes():
    model, item = np.indices((2, 12)).reshape(2, -1)
    return hs.leaderboard({"model": model, "item": item, "score": item % (3 - model) > 0})


def with_errors():
    return hs.leaderboard({"model": ["a", "b"], "score": [31.2, 29.8], "se": [0.4, 0.6]}, se="se")


def sequential():
    return hs.compare(np.arange(100) < 56, np.arange(100) < 50, sequential=True)


RESULTS = {
    "items": with_tasks_and_attempts,
    "published": published,
    "outcomes": outcomes,
    "errors": with_errors,
    "sequential": sequential,
}
