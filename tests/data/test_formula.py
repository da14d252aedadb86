"""Formulas give the design that R and formulaic give, and are never run as code."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from formula_data import grid
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure as hs
from howsure.data.formula import parse_formula
from howsure.data.formula_rows import read_formula_rows, read_new_rows

_rng = np.random.default_rng(0)
ROWS = grid(a=list("pqr"), b=list("uv"), g=range(4), k=[1, 2])
ROWS = ROWS.assign(**{name: _rng.uniform(1, 3, len(ROWS)) for name in ("x", "w", "y")})


def read(formula, data=ROWS):
    options = {"noise_x": None, "trials": None, "se": None, "where": None, "ignore": None}
    return read_formula_rows(formula, data, ordered=False, missing="raise", **options)[0]


@pytest.mark.parametrize(
    "terms",
    [
        *("1", "a * b", "a:b", "0 + a", "0 + a:b", "a / b", "a:x", "a * x + b:w", "(a + b + x)^2"),
        *("0 + x + a", "a * b * x - a:b:x", "C(g) + log(x) + I(x * w)", "a * poly(x, 2)"),
        *("bs(x, df=5) + scale(w)", "np.log(x):b + center(w)"),
    ],
)
def test_the_design_spans_what_formulaics_does(terms):
    rows = read(f"y ~ {terms}")
    ours = rows.design.fixed.matrix(rows.covariates).toarray()
    theirs = formulaic.model_matrix(terms, ROWS).to_numpy(dtype=float)
    assert ours.shape == theirs.shape
    ranks = [np.linalg.matrix_rank(matrix) for matrix in (ours, np.hstack([ours, theirs]))]
    assert ranks == [ours.shape[1]] * 2


def test_names_say_which_level_and_which_column():
    rows = read("y ~ b * poly(x, 2) + C(k)")
    names = rows.design.fixed.names
    assert names[:5] == ("intercept", "b[v]", "poly(x, 2)[1]", "poly(x, 2)[2]", "k[2]")
    matrix = rows.design.fixed.matrix(rows.covariates).toarray()
    product = matrix[:, names.index("b[v]:poly(x, 2)[2]")]
    np.testing.assert_allclose(product, (ROWS["b"] == "v") * matrix[:, 3])


@pytest.mark.parametrize(
    ("groups", "sources"),
    [
        ("(1|g)", ["g"]),
        ("(1 | a/g)", ["a", "a:g"]),
        ("(x | g) + (1 | a:b)", ["a:b", "g", "x | g"]),
        ("(0 + b | g)", ["b[u] | g", "b[v] | g"]),
        ("(1 + log(x) || g)", ["g", "log(x) | g"]),
    ],
)
def test_groups(groups, sources):
    design = read(f"y ~ x + {groups}").design
    assert [source for group in design.groupings for source in group.sources] == sources
    assert all(group.correlated != ("||" in groups) for group in design.groupings)


def test_awkward_names_and_powers():
    names = {"x": "MixedModel Size", "w": "params.lr", "g": "a|b (~)", "y": "val/acc", "k": "class"}
    formula = "`val/acc` ~ I(`MixedModel Size`^2 + 1) + log(params.lr) + class + (1 | `a|b (~)`)"
    rows = read(formula, ROWS.rename(columns=names))
    expected = np.column_stack(
        [np.ones(len(ROWS)), ROWS["x"] ** 2 + 1, np.log(ROWS["w"]), ROWS["k"]]
    )
    np.testing.assert_allclose(rows.design.fixed.matrix(rows.covariates).toarray(), expected)
    assert (rows.outcome, rows.design.groupings[0].name) == ("val/acc", "a|b (~)")


@pytest.mark.parametrize("term", ["bs(x, 5)", "ns(x, 3)", "poly(x, 3)", "scale(log(x))"])
def test_transforms_remember_the_fitted_rows(term):
    rows = read(f"y ~ {term}")
    new = rows.design.fixed.matrix(read_new_rows(ROWS[:3], rows)).toarray()
    np.testing.assert_allclose(new, rows.design.fixed.matrix(rows.covariates).toarray()[:3])


@pytest.mark.parametrize(
    "term",
    [
        "I(open('made', 'w').write('x') + x)",
        "{x.to_csv('made')}",
        "I(__import__('pathlib').Path('made').touch() or x)",
        "I([open('made', 'w') for _ in x])",
        "poly(x, open('made', 'w'))",
    ],
)
def test_code_is_refused_and_not_run(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(hs.InputError):
        read(f"y ~ {term}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("x + w", "formula comes first"),
        ("y + x ~ w", "one outcome"),
        ("y ~ x | g", "brackets of its own"),
        ("y ~ a:(1 | g)", "only be added"),
        ("y ~ (1 | log(x))", "must be a column"),
        ("y ~ 0", "needs an intercept"),
        ("y ~ MixedModel Size", "backticks"),
        ("y ~ xx", "'xx' is not a column"),
        ("y ~ log(x - 2)", "not a finite number"),
        ("y ~ log(a)", "not a plain number"),
        ("y ~ sin(x)", "the functions"),
        ("cbind(k, g) ~ x", "trials="),
        ("y ~ poly(x, 1000)", "from 1 to 50"),
        ("y ~ (a + b + x)^99", "up to the order"),
        ("y ~ " + " * ".join("abgkxw" * 5), "limit"),
        ("y ~ y + x", "is the outcome"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, cause):
    with pytest.raises(hs.InputError, match=cause):
        read(formula)


PIECES = [*"abgxy~+-*/:^|()`, 012.[]{}'", "||", "log(", "C(", "I(", "poly(", "offset(", "(1|g)"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_is_read_or_refused(text):
    try:
        rows = read(f"y ~ {text}", pd.DataFrame(ROWS[:32]))
    except hs.InputError:
        return
    assert parse_formula(rows.formula).outcome == "y"
    assert rows.design.fixed.matrix(rows.covariates).shape == (32, len(rows.design.fixed.names))
