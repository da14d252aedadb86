import numpy as np
import pandas as pd
import pytest
from benchmarks.jobs.experiments import losses
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from support import assert_close, assert_round_trips, ends, printed, public_data

import howsure as hs
from howsure.data.scaling_rows import ScalingRows
from howsure.frequentist.power_law import PowerLawFit
from howsure.inference.evolution import sample_evolution


def law(n, floor=1.7, coefficient=400, exponent=0.34):
    return floor + coefficient * n**-exponent


def runs(sizes, noise=0.003, key=0):
    return pd.DataFrame(
        {
            "N": sizes,
            "loss": law(sizes) * np.random.default_rng(key).lognormal(0, noise, len(sizes)),
        }
    )


ROWS = runs(np.geomspace(1e7, 1e9, 12))
RESULT = hs.scaling_law(ROWS, y="loss", x="N")


def test_least_squares_is_scipys_and_its_errors_are_those_of_refits():
    def fitted(loss, **options):
        return optimize.curve_fit(law, ROWS["N"], loss, [1.7, 400, 0.34], **options)[0]

    loss = ROWS["loss"]
    found, weighted = fitted(loss), fitted(loss, sigma=loss)
    sd = np.sqrt(np.sum((1 - law(ROWS["N"], *weighted) / loss) ** 2) / 9)
    # How far the fit moves when one row moves by a hundredth of its noise.
    moves = [100 * (fitted(loss * (1 + sd * row / 100)) - found) for row in np.eye(len(loss))]
    for name, i in {"floor": 0, "exponent": 2}.items():
        expected = stats.t.interval(0.95, 9, found[i], np.linalg.norm(moves, axis=0)[i])
        assert_close(RESULT.confidence(name), expected, 0.01)
    assert RESULT.confidence("coefficient").estimate == pytest.approx(found[1], rel=1e-4)
    assert "sandwich standard errors" in RESULT.methods()


def test_least_squares_covers_a_loss_that_falls_tenfold_with_its_noise():
    sizes, rng, held = np.geomspace(1e3, 1e7, 14), np.random.default_rng(0), []
    for _ in range(300):
        loss = law(sizes, 0.05, 12, 0.4) * rng.lognormal(0, 0.03, 14)
        fit = PowerLawFit.of(ScalingRows("y", ("N",), loss, sizes[:, None], np.arange(14)), False)
        held.append(0.4 in fit.exponent(0).interval(0.95, "least-squares"))
    assert 0.92 < np.mean(held) < 0.98


def test_the_floor_is_found_and_doubt_grows_with_distance(tmp_path):
    assert 1.7 in RESULT.credible("floor") and 0.34 in RESULT.credible()
    sizes = np.array([3e8, 1e10, 1e11])
    found = assert_round_trips(RESULT, tmp_path).predict(sizes)
    assert ((found["lower"] < law(sizes)) & (law(sizes) < found["upper"])).all()
    assert found["mean"][-1] == pytest.approx(1.77, abs=0.06)
    assert (np.diff(found["total_sd"]) > 0).all()
    assert found["extrapolated"].values.tolist() == [False, True, True]


@settings(max_examples=3)
@given(st.integers(0, 99), st.sampled_from([1e-6, 1e3]))
def test_row_order_and_units_do_not_matter(key, unit):
    result = hs.scaling_law(ROWS.sample(frac=1, random_state=key) * unit, y="loss", x="N")
    assert_close(result.credible(method="eti"), ends(RESULT.credible(method="eti")), 0.08)


def test_many_checkpoints_of_runs_that_wander_do_not_fake_precision():
    tokens, held = np.geomspace(1e7, 1e9, 48), []
    for key in range(10):
        rng = np.random.default_rng(key)
        waves = np.sin(np.log(tokens) + rng.uniform(0, 6, (4, 1)))
        wander = rng.normal(0, 0.01, (4, 1)) * waves + rng.normal(0, 0.01, (4, 1))
        rows = {
            "run": np.repeat(range(4), len(tokens)),
            "D": np.tile(tokens, 4),
            "loss": (law(tokens) * np.exp(wander)).ravel(),
        }
        result = hs.scaling_law(rows, y="loss", x="D")
        held.append((0.34 in result.credible(), 0.34 in result.confidence()))
    credible, least_squares = np.sum(held, axis=0)
    assert least_squares <= 7 < 9 <= credible


def test_the_best_split_is_the_minimum_of_the_law():
    rows = pd.MultiIndex.from_product(
        [np.geomspace(1e7, 1e9, 6), np.geomspace(1e9, 1e11, 6)], names=list("ND")
    ).to_frame(index=False)
    rows["loss"] = law(rows["N"], law(rows["D"], 1.7, 410, 0.28)) + 1e-3 * np.cos(rows.index)
    result = hs.scaling_law(rows, y="loss", x=["N", "D"], budget=1e19)
    best = optimize.minimize_scalar(
        lambda x: law(np.exp(x), law(1e19 / np.exp(x), 0, 410, 0.28)), (15, 25)
    ).x
    assert np.exp(best) in result.credible("best_split", "N")
    assert 0.28 / 0.62 in result.credible("split_exponent", "N")
    assert result.draws("best_split", "N") * result.draws("best_split", "D") == pytest.approx(1e19)
    assert len(result.plot().axes) == 2


def test_the_back_test_notices_a_law_that_breaks():
    assert RESULT.check().ok
    broken = ROWS.assign(loss=ROWS["loss"] * np.minimum(ROWS["N"] / 3e8, 10).clip(lower=1) ** -0.15)
    check = hs.scaling_law(broken, y="loss", x="N").check()
    assert not check.ok and "largest rows" in printed(check)


def test_the_published_fit_of_overtrained_models():
    rows = pd.read_csv(public_data("scaling/overtraining.csv")).query("dataset == 'rpj'")
    fitted = rows.query("N < 1e9 and (M == 20 or (M == 320 and N < 2e7))")
    result = hs.scaling_law(fitted, y="loss_c4_val", x=["N", "D"], shared_exponent=True)
    found = [result.confidence("coefficient", x).estimate for x in "ND"]
    found += [result.confidence("floor").estimate, result.confidence(label="N").estimate]
    assert found == pytest.approx([166.2, 287.2, 1.8366, 0.27285], rel=5e-4)
    larger = rows.query("(N > 1e9 and M == 640) or N > 6e9")
    errors = np.abs(result.predict(larger)["ols_mean"] / larger["loss_c4_val"].to_numpy() - 1)
    assert errors.values == pytest.approx([0.0071, 0.0073], abs=1e-4)


def test_the_report_takes_losses_by_size_as_a_law():
    assert hs.report(ROWS).conclusion.startswith("loss falls with an exponent of 0.3")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (ROWS[:3], {}, "cannot fit 3 parameters"),
        (ROWS.assign(loss=1 / ROWS["loss"]), {}, "does not fall"),
        (ROWS.assign(N=ROWS["N"] - 1e7), {}, "positive numbers"),
        (ROWS.assign(D=20 * ROWS["N"]), {"x": ["N", "D"]}, "grow in step"),
        (ROWS.assign(loss=ROWS["loss"].shift()), {}, "missing='drop'"),
        (ROWS, {"budget": 1e20}, "must name two"),
    ],
)
def test_bad_input_names_its_cause(rows, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.scaling_law(rows, **{"y": "loss", "x": "N"} | options)


def test_metropolis_agrees_with_importance_sampling():
    chains = sample_evolution(RESULT.model.reduction(), np.random.default_rng(0))
    assert chains.diagnostics.ok and RESULT.diagnostics.engine == "importance"
    for name in ("exponent", "floor"):
        expected = np.quantile(chains[name].flat, [0.025, 0.975])
        assert_close(RESULT.credible(name, method="eti"), expected, 0.06)


@pytest.mark.parametrize("key", range(3))
def test_a_hundred_rows_with_no_misfit_need_no_nuts(key):
    rows = losses(np.random.default_rng(key + 4), 100)
    result = hs.scaling_law(rows, y="loss", x=["N", "D"])
    assert result.diagnostics.engine != "nuts"
    assert 0.34 in result.credible(label="N")
