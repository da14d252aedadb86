"""An option means the same, and is checked the same, in every function that has it."""

import inspect

import numpy as np
import pytest

import howsure as hs

FUNCTIONS = {name: f for name in hs.__all__ if inspect.isfunction(f := getattr(hs, name))}
DEFAULTS = {"level": 0.95, "rng": 0, "engine": "auto", "missing": "raise", "weight": "item"}
DEFAULTS |= dict.fromkeys(
    ["better", "where", "cluster", "percent", "bounds", "resolution", "n_jobs"]
)

_rng = np.random.default_rng(0)
X = _rng.random(24)
ROWS = {"model": list("ab") * 12, "unit": np.arange(24) // 2 % 4, "seed": np.arange(24) // 8}
ROWS |= {"score": X, "x": _rng.random(24)}
VOTES = {"a": ["p"] * 24, "b": ["q"] * 24, "winner": np.where(X < 0.6, "p", "q")}
CALLS = {
    "accuracy": ([X < 0.7], {}),
    "arena": ([VOTES], {"a": "a", "b": "b", "winner": "winner"}),
    "calibration": ([X > 0.4, X], {}),
    "classifier": ([X > 0.4, X], {}),
    "compare": ([X, X[::-1]], {}),
    "coverage": ([{0: 1.0}, lambda x: (-1, 1)], {"truth": 0}),
    "curve": ([ROWS], {"score": "score", "step": "unit"}),
    "ensemble": ([X.reshape(4, 6)], {}),
    "judged": ([ROWS], {"judge": "x", "human": "score", "ignore": "seed"}),
    "leaderboard": ([ROWS], {"score": "score", "model": "model", "item": ["unit", "seed"]}),
    "mean": ([X], {}),
    "metric": (["mean", X], {}),
    "model": (["score ~ model + (1 | seed)", ROWS], {}),
    "plan": ([], {"width": 0.1}),
    "rate": ([12, 100], {}),
    "regression": ([ROWS], {"y": "score", "x": ["x"]}),
    "regression_calibration": ([X], {"mean": X[::-1], "sd": X + 1}),
    "report": ([ROWS], {"score": "score", "model": "model", "item": ["unit", "seed"]}),
    "scaling_law": ([ROWS], {"y": "score", "x": "x"}),
    "sweep": ([ROWS], {"score": "score", "settings": ["x"], "ignore": "model"}),
    "seeds": ([X], {}),
    "suite": ([ROWS], {"score": "score", "model": "model", "task": "unit", "seed": "seed"}),
    "summarize": ([{"x": _rng.random((4, 500))}], {}),
    "variance": ([ROWS], {"score": "score", "sources": ["unit"]}),
    "win_rate": ([12, 7], {}),
}
WRONG = {"level": 95, "rng": -1, "engine": "gibbs", "missing": "skip", "better": "up", "weight": 2}
WRONG |= {"bounds": (1, 0), "resolution": -1, "n_jobs": 0}


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"read"}))
def test_shared_options_are_keywords_with_one_default(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    assert all(p.kind != p.VAR_KEYWORD for p in parameters.values())
    assert ("level" in parameters) == (name in CALLS)
    for option in parameters.keys() & DEFAULTS.keys():
        assert parameters[option].kind == inspect.Parameter.KEYWORD_ONLY
        assert parameters[option].default == DEFAULTS[option]


@pytest.mark.parametrize(
    ("name", "option"),
    [(n, o) for n in CALLS for o in WRONG if o in inspect.signature(FUNCTIONS[n]).parameters],
)
def test_a_wrong_value_is_refused_by_the_options_name(name, option):
    arguments, options = CALLS[name]
    with pytest.raises(hs.InputError, match=f"{option}="):
        FUNCTIONS[name](*arguments, **options, **{option: WRONG[option]})
