"""Numbers as people and programs write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure as hs
from howsure.data import numbers


def column(*cells):
    return pd.Series(cells, name="x")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", "no", None], [1, 0, np.nan]),
        (["PASS", "failed", "passed", "n/a"], [1, 0, 1, np.nan]),
        (["correct", "incorrect", "Y", "N"], [1, 0, 1, 0]),
        (["✓", "✗", "✅", "❌", "✔️"], [1, 0, 1, 0, 1]),
        ([True, "no", None], [1, 0, np.nan]),
        (["tensor(0.85)", "tensor(1., device='cuda:0')", "tensor(nan)"], [0.85, 1, np.nan]),
        (["tensor([0.5], grad_fn=<MeanBackward0>)", "np.float64(0.85)"], [0.5, 0.85]),
        ([np.array(0.123456789), "1"], [0.123456789, 1]),
        (["1,042.5", "980", "1,200"], [1042.5, 980, 1200]),
        (["1.042,5", "0,5", "1.200"], [1042.5, 0.5, 1200]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,000,000", "2,500"], [1_000_000, 2500]),
        (["**0.9**", r"\textbf{0.8}", "−1", "'-2"], [0.9, 0.8, -1, -2]),
    ],
)
def test_scores(cells, expected):
    found = numbers.read_scores(column(*cells))
    np.testing.assert_array_equal(found.values, expected)
    assert (found.percent, found.spreads) == (False, None)
    assert numbers.is_scores(column(*cells))


@pytest.mark.parametrize(
    "cell",
    [
        "91.2 ± 0.4",
        "91.2+/-0.4",
        "91.2 +- 0.4",
        "91,2 ± 0,4",
        r"91.2 $\pm$ 0.4",
        r"$\mathbf{91.2}_{\pm 0.4}$",
        "**91.2** ± 0.4",
        "**91.2 ± 0.4**",
        "91.2% ± 0.4%",
        "91.2 ± 0.4 %",
        "(91.2 ± 0.4)%",
        r"91.2\% \pm 0.4\%",
    ],
)
def test_a_score_with_its_spread(cell):
    found = numbers.read_scores(column(cell, None))
    np.testing.assert_array_equal([found.values, found.spreads], [[91.2, np.nan], [0.4, np.nan]])
    assert found.percent == ("%" in cell)
    with pytest.raises(hs.InputError, match="without ±"):
        numbers.read_numbers(column(cell))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["0.85", "failed"], "'failed' in row 1"),
        (["1", "0", "failed"], "'failed' in row 2"),
        (["pass", "timeout"], "'timeout' in row 1"),
        (["500", "1,234"], "'1,234' in row 1, whose comma"),
        (["0.81", "1,234"], "'1,234' in row 1, whose comma"),
        (["0,5", "0.5"], "whose comma"),
        (["61%", "0.81"], "among percentages"),
        (["tensor([0.5, 0.6])"], "not a plain number"),
        (["1 ± x"], "not a plain number"),
        (["± 0.4"], "not a plain number"),
        (["1**2"], "not a plain number"),
        (["1 ± inf"], "infinite"),
    ],
)
def test_refusals_name_the_cell(cells, message):
    with pytest.raises(hs.InputError, match=message):
        numbers.read_scores(column(*cells))


def test_words_are_labels_unless_they_are_scores():
    assert numbers.parse_numbers(column("yes", "no", "pass", "✓")).isna().all()
    with pytest.raises(hs.InputError, match="'yes'"):
        numbers.read_numbers(column("yes"))


@pytest.mark.parametrize(
    "cells", [["a", "b", "1"], ["failed", "failed", "finished"], [None], ["NA"], [[1], [2]]]
)
def test_columns_that_are_not_scores(cells):
    assert not numbers.is_scores(column(*cells))


PIECES = ["1", "000", ",", ".", "%", "±", " ", "**", "$", "\\", "(", ")", "tensor(", "no", "-", "e"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.none() | st.floats()


@settings(max_examples=200)
@given(st.lists(CELLS, max_size=3))
def test_any_cells_give_numbers_or_an_input_error(cells):
    numbers.is_scores(column(*cells))
    parsed = numbers.parse_numbers(column(*cells))
    with suppress(hs.InputError):
        np.testing.assert_array_equal(numbers.read_numbers(column(*cells)), parsed)
    with suppress(hs.InputError):
        assert not np.isinf(numbers.read_scores(column(*cells)).values).any()
