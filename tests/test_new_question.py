"""A question on a model that exists gets every output from the shared parts."""

import numpy as np
import pytest
from scipy import stats
from support import assert_round_trips, ends

import howsure as hs
from howsure.inference.engines import infer
from howsure.models.binomial import BetaBinomial
from howsure.results.display import describe_any
from howsure.results.outcomes import share_quantity


def refusals(counts, n, level=0.95):
    rng, refused = np.random.default_rng(0), np.array(list(counts.values()), float)
    sizes = np.full(len(counts), float(n))
    model = BetaBinomial(refused, sizes, name="refusals", labels=tuple(counts), dim="model")
    sample = infer(model, "auto", rng)
    quantities = [share_quantity(model, sample, level, "lower")]
    result = hs.Result.of("refusals", model, sample, quantities, level, rng, better="lower")
    return result.described(describe_any)


def test_a_new_question_needs_no_other_file(tmp_path):
    result = refusals({"a": 3, "b": 19, "c": 8}, 100)
    exact = stats.beta(20, 82).interval(0.95)
    assert ends(result.credible(label="b", method="eti")) == pytest.approx(exact)
    assert result.compare("a", "b").verdict == "better"
    assert "Beta(1, 1)" in hs.report(result).html
    assert_round_trips(result, tmp_path)
