"""The passes over a mixed model's rows."""

import numpy as np
import pytest
from formula_data import FORMULA, OUTCOMES, experiment

from howsure.data.formula_rows import read_formula_rows
from howsure.inference.mixed import row_blocks
from howsure.inference.mixed.conditional import predictor
from howsure.models.links import softplus, total_softplus
from howsure.models.mixed import MixedModel


@pytest.mark.parametrize("size", [3, 40], ids=["two threads", "one thread"])
@pytest.mark.parametrize("family", OUTCOMES)
def test_blocks_of_rows_add_up_to_the_whole(family, size, monkeypatch):
    monkeypatch.setattr(row_blocks, "_BLOCK_ROWS", size)
    rows, _ = read_formula_rows(
        FORMULA,
        experiment(family).assign(n=12 + np.arange(96) % 5),
        ordered=family == "ordinal",
        noise_x="arch" if family in ("normal", "student", "beta") else None,
        trials="n" if family in ("binomial", "betabinomial") else None,
        se=None,
        missing="raise",
    )
    model, rng = MixedModel.of(rows, family), np.random.default_rng(0)
    given = model.auxiliary(model.space.parameters(rng.normal(0, 0.3, (3, model.space.size))))
    effects = rng.normal(0, 0.3, (3, model.matrix.shape[1]))
    whole = model.response, predictor(model, effects), given

    log_likelihood = row_blocks.RowBlocks.of(model).log_likelihood(effects, given)
    assert log_likelihood == pytest.approx(model.family.log_kernel(*whole).sum(axis=1), rel=1e-12)
    gradient = row_blocks.RowBlocks.of(model, model.family.score_dtype).gradient(effects, given)
    assert gradient == pytest.approx(model.summed(model.family.score(*whole)), abs=1e-4)


@pytest.mark.parametrize("sd", [0, 1, 1000])
def test_a_sum_of_logs_as_a_product_does_not_overflow(sd):
    x = np.random.default_rng(0).normal(0, sd, (2, 5001))
    assert total_softplus(x) == pytest.approx(softplus(x).sum(axis=1), rel=1e-12)
