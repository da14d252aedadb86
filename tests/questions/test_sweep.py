import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import assert_close, ends, printed, public_data

import howsure as hs

SETTINGS = ["rate", "size", "optimiser"]


def search(count=200, key=0, noise=0.2):
    """The terms' variances are 1/3, 0, 1/4 and the noise's."""
    rng = np.random.default_rng(key)
    rate, size = rng.random((2, count))
    optimiser = rng.choice(["adam", "sgd"], count)
    score = 2 * rate + (optimiser == "adam") + rng.normal(0, noise, count)
    return pd.DataFrame(
        {"rate": 10 ** (4 * rate - 5), "size": size, "optimiser": optimiser, "score": score}
    )


def fit(rows, **options):
    return hs.sweep(rows, **{"score": "score", "settings": SETTINGS} | options)


ROWS = search()
RESULT = fit(ROWS)


def test_shares_and_effects_are_those_of_the_known_function():
    total = 1 / 3 + 1 / 4 + 0.04
    for name, variance in {"rate": 1 / 3, "optimiser": 1 / 4, "noise": 0.04}.items():
        shares = RESULT.draws("importance", name)
        assert abs(shares.mean() - variance / total) < 3 * shares.std()
    assert RESULT.credible(label="size").upper < 0.02
    gap = RESULT.draws("effect", ("optimiser", "adam")) - RESULT.draws(
        "effect", ("optimiser", "sgd")
    )
    assert gap.mean() == pytest.approx(1, abs=0.08)
    assert RESULT.plot().axes[0].get_xscale() == "log"


def test_a_full_grid_gives_the_anova_shares():
    rows = pd.MultiIndex.from_product([range(4), range(4), list("abc")], names=SETTINGS).to_frame(
        index=False
    )
    rows["score"] = rows.eval(
        "rate + 0.5 * size + 0.7 * (rate - 1.5) * (size - 1.5)"
    ) + 0.01 * np.cos(rows.index)
    result, parts = fit(rows), np.array([1.25, 1.25 / 4, 0.49 * 1.25**2])
    found = [result.credible(label=name).estimate for name in ("rate", "size", "interactions")]
    assert found == pytest.approx(parts / parts.sum(), abs=0.01)


@settings(max_examples=3)
@given(st.integers(0, 99))
def test_row_order_and_a_settings_scale_do_not_matter(key):
    other = fit(ROWS.sample(frac=1, random_state=key).assign(rate=lambda x: 1000 * x["rate"]))
    # A log's own log may not exist, so its ranks are smoothed a little differently.
    logged = fit(ROWS.assign(rate=np.log(ROWS["rate"]))).credible("importance", "rate")
    assert_close(logged, ends(RESULT.credible("importance", "rate")), 0.05)
    for name, label in (
        ("importance", "rate"),
        ("best_of", 8),
        ("shrunk_score", ROWS["score"].idxmax()),
    ):
        assert ends(other.credible(name, label)) == pytest.approx(
            ends(RESULT.credible(name, label))
        )


def test_a_conditional_setting_takes_nothing_from_its_parent():
    momentum = np.random.default_rng(1).random(len(ROWS))
    rows = ROWS.assign(momentum=np.where(ROWS["optimiser"] == "sgd", momentum, np.nan))
    result = fit(rows, settings=[*SETTINGS, "momentum"])
    assert result.credible(label="momentum").upper < 0.02
    assert_close(result.credible(label="optimiser"), ends(RESULT.credible(label="optimiser")), 0.15)


def test_the_luckiest_of_equals_is_shrunk_and_a_true_leader_is_not():
    rows = ROWS.assign(score=np.random.default_rng(2).normal(size=len(ROWS)))
    lucky = fit(rows, prior={"seed_sd": 1})
    assert 0 in lucky.credible("shrunk_score", rows["score"].idxmax())
    assert len(lucky.about["rivals"]) > 150
    rows.loc[7, "score"] = 12
    leader = fit(rows, prior={"seed_sd": 1})
    assert leader.credible("shrunk_score", 7).estimate > 11
    assert "beats every other trial" in printed(leader)


def test_the_output_says_where_the_noise_is_from():
    repeats = pd.concat(
        [ROWS[:30].assign(seed=seed, score=ROWS["score"][:30] + 0.01 * seed) for seed in range(2)]
    )
    shares = ROWS.assign(score=stats.norm.cdf(ROWS["score"]))
    for result, words in [
        (RESULT, "model's residual"),
        (fit(repeats), "trials' repeats"),
        (fit(shares, n=500), "set of 500 items"),
        (fit(ROWS, prior={"seed_sd": 0.2}), "from the prior"),
    ]:
        assert words in printed(result)


def test_the_best_of_n_is_a_quantile_with_its_order_statistics():
    for n in 1, 8:
        expected = stats.quantile_test(ROWS["score"], p=0.5 ** (1 / n)).confidence_interval()
        assert ends(RESULT.confidence("best_of", n)) == pytest.approx(expected)
        assert_close(RESULT.credible("best_of", n, "eti"), expected, 0.2)
    lower = fit(ROWS.assign(score=-ROWS["score"]), better="lower")
    assert_close(
        lower.credible("best_of", 8, "eti"),
        -np.array(ends(RESULT.credible("best_of", 8, "eti")))[::-1],
        0.08,
    )
    with pytest.raises(hs.InputError, match="cannot bound"):
        RESULT.confidence("best_of", 128)


@pytest.mark.parametrize(
    "marked",
    [
        lambda x, failed: x.assign(score=x["score"].mask(failed)),
        lambda x, failed: x.assign(state=np.where(failed, "FAIL", "COMPLETE")),
    ],
)
def test_failed_trials_use_up_the_budget(marked):
    rows = marked(ROWS, ROWS.index % 4 > 0)
    counted, dropped = fit(rows), fit(rows, missing="drop")
    assert counted.credible("best_of", 1).estimate == pytest.approx(ROWS["score"][::4].min())
    assert counted.credible("best_of", 16).estimate == pytest.approx(
        dropped.credible("best_of", 4).estimate, abs=0.1
    )
    assert "150 runs failed" in " ".join(counted.notes)


def test_methods_are_compared_at_an_equal_budget():
    rows = pd.concat(
        [
            search(60).assign(method="a"),
            search(60, 1).eval("score = score + 1.5").assign(method="b"),
        ],
        ignore_index=True,
    )
    result = fit(rows, method="method")
    assert 1.5 in result.compare(("b", 8), ("a", 8), quantity="best_of").credible()
    assert len(result.plot("best_of").axes[0].lines) == 2


def test_an_adaptive_search_is_named_and_has_no_best_of():
    rows = ROWS.sort_values("rate")
    assert "adaptive=True" in " ".join(fit(rows).notes)
    assert not any("adaptive" in note for note in RESULT.notes)
    assert "best_of" not in set(fit(rows, adaptive=True).table()["quantity"])


def test_tuning_curves_of_deberta():
    rows = pd.read_csv(public_data("tuning/deberta.csv"))
    result = hs.sweep(rows, score="matched_best", settings=["learning_rate"], ignore="iteration")
    found = [result.credible("best_of", n).estimate for n in (1, 8, 32)]
    assert found == pytest.approx([0.87264, 0.88752, 0.88895], abs=4e-4)


def test_the_report_takes_a_trackers_export_as_a_search():
    report = hs.report(
        ROWS.rename(columns={name: f"params_{name}" for name in SETTINGS}), score="score"
    )
    assert "params_rate accounts for the most" in report.conclusion


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (ROWS[:5], {}, "from 8"),
        (ROWS, {"settings": None}, "settings="),
        (ROWS.assign(score=1.0), {}, "same score"),
        (ROWS.assign(optimiser=ROWS.index.map("run-{}".format)), {}, "only names the trials"),
        (ROWS, {"prior": {"mean": (0, 1)}}, "seed_sd"),
        (ROWS, {"n": 100}, "shares"),
    ],
)
def test_bad_input_names_its_cause(rows, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        fit(rows, **options)


def test_slips_in_a_settings_values_are_named():
    rng = np.random.default_rng(0)
    trials = {"rate": [*map(str, range(11)), "1l"], "opt": ["adam", "sgd"] * 5 + ["Adam", "sgd"]}
    result = hs.sweep(trials | {"score": rng.random(12)}, score="score", settings=["rate", "opt"])
    assert any("'1l' among its numbers" in note for note in result.notes)
    assert any("letter case" in warning for warning in result.warnings)


def test_a_smooth_effect_is_not_taken_for_noise():
    """Ranks of 40 random values stray enough to leave a tenth of a parabola unexplained."""
    rate, idle = np.random.default_rng(0).random((2, 40))
    trials = {"rate": 10 ** (4 * rate - 5), "idle": idle, "score": -((rate - 0.6) ** 2)}
    result = hs.sweep(trials, score="score", settings=["rate", "idle"])
    assert result.credible("importance", "rate").lower > 0.98
