import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from awkward import CALLS, answer, long_table
from hypothesis import given
from hypothesis import strategies as st
from support import printed

import howsure as hs
from howsure.cli import main
from howsure.results.document import Table, as_text

NAMES = [f"meta-llama/Meta-Llama-3.1-{size}B-Instruct-Turbo-FP8-20240723" for size in (8, 70, 405)]
RNG = np.random.default_rng(0)


def board(scores, names=NAMES, **options):
    rows = long_table(scores, "model", "item")
    rows = rows.assign(model=np.array(names)[rows["model"]]).rename(columns={"score": "pass@1"})
    return hs.leaderboard(rows, score="pass@1", **options)


LONG = board(RNG.random((3, 400)) < np.array([[0.5], [0.6], [0.8]]))


@pytest.mark.parametrize("name", CALLS)
def test_every_result_is_said_plainly_and_drawn_where_it_is_asked(name, tmp_path):
    result = answer(name)
    text = repr(result)
    assert " ".join(text.split()).startswith(result.conclusion) and result.conclusion.endswith(".")
    assert sum(isinstance(block, Table) for block in result.summary) <= 1 + (name == "slices")
    assert "random" in result.random or "independent" in result.random
    assert max(map(len, f"{text}\n{result.details()}".splitlines())) <= 100
    assert "We report 95% highest-posterior-density" in result.methods()

    figure, (own, other) = plt.subplots(ncols=2)
    assert result.plot(ax=own) is figure and plt.get_fignums() == [figure.number]
    assert own.has_data() and not other.has_data() and not figure.legends


def test_the_conclusion_names_the_models_and_the_score():
    assert LONG.conclusion.startswith(f"On pass@1, {NAMES[2]} is the best of 3, and scores 7")
    wide = hs.leaderboard({"big": [1, 1, 0, 1], "small": [0, 1, 0, 0]})
    assert wide.conclusion.startswith("On accuracy, ")
    gap = LONG.compare(NAMES[0], NAMES[2]).conclusion
    assert gap.startswith(f"On pass@1, {NAMES[0]} is worse than {NAMES[2]}")
    rows = {
        "model": ["tiny"] * 20,
        "id": range(20),
        "target": ["A"] * 20,
        "prediction": list("AAAB") * 5,
    }
    assert hs.report(rows).conclusion.startswith("The accuracy of tiny is estimated at 75%")


def test_long_names_stay_whole():
    lines = repr(LONG).splitlines()
    assert max(map(len, lines)) <= 100 and set(NAMES) <= set(lines)


@given(
    st.lists(st.lists(st.text("ab-", min_size=1, max_size=30), min_size=6, max_size=6), min_size=2)
)
def test_any_table_fits_and_keeps_its_cells(lines):
    text = as_text([Table(lines[0], lines[1:])])
    assert max(map(len, text.splitlines())) <= 100
    assert all(cell in text for row in lines[1:] for cell in row[1:])


def test_intervals_that_print_alike_share_a_line():
    assert "HPD, equal-tailed" in repr(hs.accuracy(50, 100))
    assert "HPD, equal-tailed" not in repr(hs.accuracy(10, 10))


def test_small_scores_keep_their_digits_beside_large_ones():
    scores = np.array([[3000], [2000], [0.0012]]) * RNG.uniform(0.9, 1.1, (3, 50))
    row = board(scores, list("abc")).summary[1].rows[2]
    assert float(row[1]) == pytest.approx(scores[2].mean(), rel=0.01)


def test_details_have_the_rows_that_printing_cuts():
    result = board(RNG.random((40, 30)), [f"model {i}x" for i in range(40)])
    assert "... and 15 more rows." in repr(result) and "--details" in repr(result)
    assert all(f"model {i}x" in printed(result) for i in range(40))


def test_a_warning_follows_the_conclusion_and_a_note_comes_last(tmp_path):
    hs.accuracy(score=20.0, n=100, prior=(90, 10)).save(tmp_path / "result.nc")
    result = hs.load(tmp_path / "result.nc")
    blocks = result.blocks()
    assert blocks[1] == f"WARNING: {result.warnings[0]}" and "prior" in blocks[1]
    assert blocks[-1] == "Note: score=20 is read as a percentage."
    assert result._repr_html_().count("border-left") == 1


def test_sensitivity_varies_the_rope():
    a, b = hs.accuracy(8730, 10_000), hs.accuracy(8745, 10_000)
    found = hs.compare(a, b, rope=0.015).sensitivity()
    assert not found.ok and found.results["half the rope"].verdict == "unclear"
    assert "depends on the rope" in printed(found)
    assert hs.compare(a, b, rope=0.05).sensitivity().ok


def test_methods_cite_only_what_was_applied():
    plain = long_table(RNG.normal(size=(3, 5)), "config", "seed")
    folds = long_table(RNG.normal(size=(3, 3, 4)), "config", "seed", "fold")
    assert "Nadeau" not in hs.seeds(plain).methods()
    assert "correction of Nadeau and Bengio" in hs.seeds(folds).methods()
    assert "the baseline at once" in hs.seeds(plain, baseline=0).compare(1, 0).methods()
    clustered = hs.accuracy(RNG.random(60) < 0.7, cluster=np.arange(60) // 3).methods()
    assert "Bayesian bootstrap" in clustered and "binomial, with" not in clustered
    assert "Beta(0.5, 0.5) prior" in hs.accuracy(7, 10, prior="jeffreys").methods()
    assert "left out 1 of 4" in hs.mean([1, 2, 4, None], missing="drop").methods()


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml"), ("html", b"<!doctype html")],
)
def test_a_command_writes_plots_and_pages(suffix, start, tmp_path):
    assert main(["accuracy", "873", "1000", "-o", str(path := tmp_path / f"out.{suffix}")]) == 0
    assert path.read_bytes().startswith(start)


def test_a_report_takes_a_result_or_its_file(tmp_path):
    LONG.save(tmp_path / "board.nc")
    assert (
        hs.report(LONG).conclusion == hs.report(tmp_path / "board.nc").conclusion == LONG.conclusion
    )
    with pytest.raises(hs.InputError, match="level"):
        hs.report(LONG, level=0.9)


def test_a_series_own_name_is_not_taken_for_the_scores():
    new, old = (pd.Series([1, 0, 1, 1], name=name) for name in ("run 1", "run 2"))
    assert hs.compare(new, old, names=("new", "old")).conclusion.startswith("On accuracy, ")
