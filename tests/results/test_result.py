import subprocess
import sys
import time

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from simulated import COLUMNS, seed_study
from support import ends, printed

import howsure as hs
from howsure.core import progress

NAMES = ["<b>x</b>", "$x^$", "a_b&c%", "line\nbreak"]
RUNS = seed_study(np.random.default_rng(0), 4, 5)[0].assign(config=np.repeat(NAMES, 5))


@pytest.fixture(scope="module")
def result():
    return hs.seeds(RUNS, **COLUMNS)


def test_table_holds_every_interval_at_full_precision(result):
    table = result.table()
    assert list(table) == [
        "quantity",
        "label",
        "kind",
        "method",
        "estimate",
        "lower",
        "upper",
        "level",
        "p_value",
    ]
    for row in table.query("quantity != 'rank'").itertuples():
        interval = getattr(result, row.kind)(row.quantity, row.label, row.method)
        assert (row.lower, row.upper) == ends(interval)


def test_idata_has_the_users_labels_and_units_and_arviz_agrees(result):
    mean = result.idata["posterior"]["mean"].sel(config="$x^$")
    assert mean.dims == ("chain", "draw")
    assert mean.to_numpy().ravel() == pytest.approx(result.draws("mean", "$x^$"))
    assert az.hdi(mean, prob=0.95).to_numpy() == pytest.approx(ends(result.credible(label="$x^$")))
    assert sorted(result.idata["observed_data"]["score"]) == sorted(RUNS["score"])
    assert isinstance(result.pymc_model, pm.Model)


def test_probabilities(result):
    draws = np.array([result.draws(label=name) for name in NAMES])
    assert result.probability(label=NAMES[0], above=50, below=51) == np.mean(
        (draws[0] > 50) & (draws[0] < 51)
    )
    assert result.probabilities()[NAMES[3]] == pytest.approx(np.mean(draws.argmax(axis=0) == 3))


def test_the_same_call_gives_the_same_table(result):
    pd.testing.assert_frame_equal(hs.seeds(RUNS, **COLUMNS).table(), result.table())
    assert not hs.seeds(RUNS, **COLUMNS, rng=1).table().equals(result.table())


def test_labels_stay_text(result):
    html = result._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>" not in html
    assert r"line\nbreak" in printed(result)
    for quantity in result.quantities:
        result.plot(quantity.name).canvas.draw()
    result.compare(NAMES[0], NAMES[1], rope=0.1).plot().canvas.draw()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: r.credible(), "needs a label"),
        (lambda r: r.credible("maen"), "'mean'"),
        (lambda r: r.credible(NAMES[0]), "use label="),
        (lambda r: r.credible(label="z"), "no label 'z'"),
        (lambda r: r.credible(label=NAMES[0], method="hdi2"), "'hpd'"),
        (lambda r: r.confidence("shrunk_mean", NAMES[0]), "no frequentist counterpart"),
        (lambda r: r.probability(label=NAMES[0]), "above="),
        (lambda r: r.compare(NAMES[0], NAMES[0]), "two different"),
        (lambda r: r.verdict, "Only a difference"),
        (lambda r: r.predict([1]), "Only a regression"),
        (lambda r: r.plot("pie"), "'mean'"),
    ],
)
def test_misuse_names_its_cause(result, call, cause):
    with pytest.raises(hs.InputError, match=cause):
        call(result)


def test_only_long_jobs_show_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 1000)
    hs.seeds(RUNS, **COLUMNS)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0.01)
    with progress.progress_bar("Fitting") as bar:
        time.sleep(0.3)
        bar.update(1)
    assert "Fitting" in capsys.readouterr().err


def test_counts_need_no_heavy_library():
    heavy = {"pymc", "arviz", "arviz_stats", "numba", "matplotlib", "torch", "pandas"}
    script = (
        f"import sys, howsure; print(howsure.accuracy(1, 2)); assert not {heavy} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
