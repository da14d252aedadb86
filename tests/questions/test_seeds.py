import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simulated import COLUMNS, seed_study
from support import (
    assert_close,
    assert_rate_at_least,
    assert_round_trips,
    ends,
    printed,
    public_data,
)

import howsure as hs
from howsure import frequentist as fq

FOLDS = COLUMNS | {"fold": "fold"}


def study(*shape, key=0, **design):
    return seed_study(np.random.default_rng(key), *shape, **design)[0]


RUNS, FOLDED = study(seed=1), study(3, 4, 5, fold=2, config_fold=1)
WIDE = RUNS.pivot(index="seed", columns="config", values="score")


def test_imagenette():
    path = public_data("imagenette/imagenette2_last_metrics.csv")
    result = hs.seeds(path, score="val_accuracy", config="arch", seed="seed", fold="fold")
    for arch, mean in {"resnet50": 0.9012, "resnext50": 0.9387, "vit_small": 0.7371}.items():
        assert result.confidence(label=arch).estimate == pytest.approx(mean, abs=5e-5)
        assert result.credible(label=arch).estimate == pytest.approx(mean, abs=3e-4)
    for source, sd in {"fold": 0.0127, "arch × fold": 0.0065, "residual": 0.0078}.items():
        assert result.draws("sd", source).mean() == pytest.approx(sd, rel=0.1)
        anova = result.confidence("sd", source).estimate
        assert result.credible("sd", source).estimate == pytest.approx(anova, rel=0.08)
    assert result.credible("rank", "resnet50").width == 0
    assert (result.diagnostics.engine, result.diagnostics.ok) == ("importance", True)
    assert hs.seeds(path, score="val_accuracy", config="arch").confidence(
        label="resnet50"
    ) == result.confidence(label="resnet50")


def test_rows_of_averages_under_bert_runs_are_left_out():
    path = next(public_data("bert_seeds").glob("*.csv"))
    column = next(name for name in pd.read_csv(path) if "MNLI" in name)
    for options in {}, {"seed": "Run"}:
        result = hs.seeds(path, score=column, **options)
        assert result.confidence().estimate == pytest.approx(0.843393, abs=1e-6)
        assert result.confidence("seed_sd").estimate == pytest.approx(0.002420, abs=1e-6)
        assert "4 summary rows" in result.notes[0]


def test_one_config_gets_the_t_and_chi_square_intervals():
    scores = WIDE[0].to_numpy()
    result, sd = hs.seeds(scores), scores.std(ddof=1)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert ends(result.confidence()) == pytest.approx(expected)
    assert np.quantile(result.latent["study_mean"], [0.025, 0.975]) == pytest.approx(
        expected, abs=0.1 * sd
    )
    assert_close(result.credible(method="eti"), ends(hs.mean(scores).credible(method="eti")), 0.08)
    expected = sd * np.sqrt(4 / stats.chi2.ppf([0.975, 0.025], 4))
    assert ends(result.confidence("seed_sd", method="chi-square")) == pytest.approx(expected)
    assert np.quantile(result.latent["noise"], [0.025, 0.975]) == pytest.approx(expected, rel=0.08)
    widened = ends(result.confidence("seed_sd"))
    assert ends(result.credible("seed_sd", method="eti")) == pytest.approx(widened, rel=0.1)
    margin = stats.t.ppf(0.975, 4) * sd * np.sqrt(1 + 1 / 5)
    assert result.confidence("new_run").width == pytest.approx(2 * margin)
    assert result.credible("new_run").width == pytest.approx(2 * margin, rel=0.06)


def test_differences_are_paired_only_on_shared_seeds():
    gap = hs.seeds(RUNS, **COLUMNS).compare(3, 1)
    assert ends(gap.confidence()) == pytest.approx(ends(fq.paired_t(WIDE[3], WIDE[1])))
    p_values = [fq.paired_t(WIDE[a], WIDE[b]).p_value for a in range(5) for b in range(a)]
    assert gap.confidence(method="simultaneous").p_value == pytest.approx(
        fq.adjust_p_values(p_values)[4]
    )
    gap = hs.seeds(RUNS.assign(seed=range(25)), **COLUMNS).compare(3, 1)
    assert ends(gap.confidence()) == pytest.approx(ends(fq.welch_t(WIDE[3], WIDE[1])))


def test_a_shared_seed_effect_cancels_in_differences():
    result = hs.seeds(study(seed=30), **COLUMNS)
    assert result.compare(0, 1).credible().width < result.credible(label=0).width / 8


def test_a_config_gains_nothing_from_skipping_a_bad_seed():
    runs = study(4, 6, means=[50] * 4, noise=0.1)
    runs.loc[runs["seed"] == 0, "score"] -= 6
    result = hs.seeds(runs.drop(0), **COLUMNS)
    assert abs(result.compare(0, 1).credible().estimate) < 0.2


def test_folds_get_the_nadeau_bengio_interval_and_are_not_extra_seeds():
    one_seed = FOLDED.query("seed == 0")
    expected = fq.nadeau_bengio(one_seed.query("config == 0")["score"])
    result = hs.seeds(one_seed, **FOLDS)
    assert ends(result.confidence(label=0)) == pytest.approx(ends(expected))
    assert result.credible(label=0).width == pytest.approx(expected.width, rel=0.25)
    few, many = (hs.seeds(study(1, 3, folds, seed=3), **FOLDS) for folds in (3, 30))
    assert many.credible().width > 0.7 * few.credible().width


def test_folds_that_each_seed_reshuffles_get_the_repeated_correction():
    runs = study(1, 10, 5, key=1)
    result = hs.seeds(runs, **FOLDS)
    assert result.credible().width == pytest.approx(
        fq.nadeau_bengio(runs["score"], folds=5).width, rel=0.25
    )


def test_folds_count_as_reshuffled_unless_the_user_says_otherwise():
    runs = study(2, 8, 5, fold=0.3, config_fold=0.3)
    cautious, same = hs.seeds(runs, **FOLDS), hs.seeds(runs, **FOLDS, same_folds=True)
    assert "same_folds=True" in cautious.notes[-1]
    assert not any("same_folds" in note for note in same.notes)
    for kind in "credible", "confidence":
        wide, narrow = (getattr(result, kind)(label=0) for result in (cautious, same))
        assert narrow.width < 0.85 * wide.width


@pytest.mark.parametrize("unit", [1, 100])
def test_n_adds_the_test_sets_error_once(unit):
    runs = study(2, 40, means=[0.8 * unit, 0.7 * unit], noise=1e-4 * unit).rename(
        columns={"score": "acc"}
    )
    result = hs.seeds(runs, score="acc", config="config", n=1000)
    expected = hs.accuracy(800, 1000).confidence().width * unit
    assert result.credible(label=0).width == pytest.approx(expected, rel=0.04)
    assert result.confidence(label=0).width == pytest.approx(expected, rel=0.01)


def test_means_are_not_shrunk_but_the_pooled_value_is():
    result = hs.seeds(study(12, 5, means=[50] * 12), **COLUMNS)
    winner = max(result.probabilities(), key=result.probabilities().get)
    sample = result.confidence(label=winner).estimate
    assert result.credible(label=winner).estimate == pytest.approx(sample, abs=0.03)
    assert result.credible("shrunk_mean", winner).estimate < sample - (sample - 50) / 5


def test_a_few_successes_in_a_row_do_not_prove_certain_success():
    result = hs.seeds(study(2, 4).assign(score=[1, 1, 1, 1, 0, 1, 0, 0]), **COLUMNS)
    assert result.credible(label=0).lower < 0.6


def test_one_run_against_one_run():
    result = hs.seeds(study(2, 400, means=[51, 50]), **COLUMNS)
    wins = result.compare(0, 1).draws("run_wins").mean()
    assert wins == pytest.approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.03)
    assert wins == pytest.approx(
        np.mean(result.draws("new_run", 0) > result.draws("new_run", 1)), abs=0.02
    )


def test_a_loss_is_never_ranked_upside_down():
    runs = study(means=[1, 11, 21, 31, 41]).rename(columns={"score": "eval/loss"})
    options = {"score": "eval/loss", "config": "config"}
    with pytest.raises(hs.InputError, match="better='lower'"):
        hs.seeds(runs, **options)
    result = hs.seeds(runs, **options, better="lower")
    assert ends(result.credible("rank", 0)) == ends(result.confidence("rank", 0)) == (1, 1)
    gap = result.compare(0, 4)
    assert (gap.verdict, gap.credible().estimate < 0) == ("better", True)
    assert gap.draws("run_wins").mean() > 0.99


@settings(max_examples=5)
@given(st.integers(0, 99), st.sampled_from([1e-60, 1e-6, 1, 1e90]), st.booleans())
def test_row_order_labels_and_units_do_not_matter(key, unit, folds):
    runs, options = (FOLDED.drop([3, 30]), FOLDS) if folds else (RUNS.drop([3]), COLUMNS)
    other = runs.sample(frac=1, random_state=key)
    other = other.assign(
        seed=(other["seed"] * 7 + key) % 11, config=-other["config"], score=other["score"] * unit
    )
    before, after = (hs.seeds(data, **options, bounds=(None, None)) for data in (runs, other))
    for quantity in "mean", "seed_sd", "shrunk_mean":
        expected = np.array(ends(before.credible(quantity, 2)))
        assert ends(after.credible(quantity, -2)) == pytest.approx(expected * unit, rel=1e-4)


def test_wide_tables_and_configs_of_several_columns():
    expected = ends(hs.seeds(RUNS, **COLUMNS).credible(label=2))
    wide = hs.seeds(WIDE.reset_index(drop=True), score=list(WIDE), columns="model")
    assert ends(wide.credible(label=2)) == pytest.approx(expected)
    wide = hs.seeds(WIDE.T, score=list(range(5)), config="config", columns="seed")
    assert ends(wide.credible(label=2)) == pytest.approx(expected)
    runs = RUNS.assign(lr=RUNS["config"] // 2, warmup=np.where(RUNS["config"] % 2, "yes", None))
    result = hs.seeds(runs, score="score", config=["lr", "warmup"], seed="seed")
    assert ends(result.credible(label=(1, None))) == pytest.approx(expected)
    result = hs.seeds(WIDE.stack().to_xarray(), config="config", seed="seed")
    assert ends(result.credible(label=2)) == pytest.approx(expected)


LAYOUTS = {
    "two by two": study(2, 2),
    "fifty configs": study(50, 5),
    "a hundred seeds": study(3, 100),
    "very unequal": study(4, 81).query("seed < 3 ** (config + 1)"),
    "scattered": study(8, 8).sample(frac=0.7, random_state=0),
    "a config with one run": study(3, 4).query("config < 2 or seed < 1"),
    "all tied": study(3, 4).assign(score=0.5),
    "a deterministic config": study(noise=[0, 1, 1, 1, 50]),
    "identical configs": study(3, 4, means=[50] * 3, noise=0, seed=1),
    "rounded": RUNS.round(0),
    "at the ceiling": study(3, 4).assign(score=[1.0] * 7 + [0.99, 0.9, 0.5, 1.0, 0.8]),
    "stray runs missing": FOLDED.drop([3, 7, 30]),
    "a baseline with one seed": FOLDED.query("config > 0 or seed < 1"),
    "a config with fewer folds": FOLDED.query("config > 0 or fold < 3"),
    "a new seed for every run": FOLDED.assign(seed=FOLDED.index),
    "folds numbered on through the seeds": FOLDED.assign(fold=FOLDED["seed"] * 5 + FOLDED["fold"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_awkward_layouts_give_sound_intervals(layout):
    runs = LAYOUTS[layout]
    result = hs.seeds(runs, **(FOLDS if "fold" in runs else COLUMNS))
    table = result.table().query("quantity != 'rank'")
    assert np.isfinite(table[["estimate", "lower", "upper"]]).all(axis=None)
    assert (table["lower"] < table["upper"]).all()
    assert (
        runs["score"].max() > 1
        or table.query("quantity in ['mean', 'new_run']")["upper"].max() <= 1
    )
    for config, mean in runs.groupby("config")["score"].mean().items():
        assert mean in result.credible(label=config)
    assert result.diagnostics.ok
    assert "seeds" in printed(result) or "seed" in printed(result)


@pytest.mark.parametrize(
    ("runs", "options", "cause"),
    [
        (pd.concat([RUNS, RUNS[:1]]), {}, "2 rows have config = 0, seed = 0"),
        (FOLDED, {"ignore": "fold"}, "not separate runs"),
        (RUNS.query("seed == 0"), {}, "No config has more than one run"),
        (FOLDED, {"fold": "fold", "n": 100}, "folds already hold"),
        (RUNS, {"n": 100}, "percent=True"),
        (RUNS, {"same_folds": True}, "needs folds"),
        (FOLDED.assign(fold=FOLDED.index), {"fold": "fold", "same_folds": True}, "its own values"),
        (RUNS, {"score": "scor"}, "Did you mean 'score'"),
        (RUNS, {"level": 95}, "0.95"),
        (RUNS, {"engine": "exact"}, "closed form"),
        (RUNS, {"prior": {"level": 1}}, "pooling"),
        (RUNS, {"bounds": (0, 1)}, "outside 0 to 1"),
        (RUNS.assign(score=np.inf), {}, "infinite"),
        (RUNS.assign(score=[np.nan, *range(24)]), {}, "1 empty score"),
        (RUNS.assign(metric=["acc", "f1"] * 12 + ["acc"]), {}, "where="),
    ],
)
def test_bad_input_names_its_cause(runs, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.seeds(runs, **COLUMNS | options)


@pytest.mark.parametrize(("runs", "options"), [(RUNS, COLUMNS), (FOLDED, FOLDS)])
def test_round_trips(runs, options, tmp_path):
    result = hs.seeds(runs, **options)
    loaded = assert_round_trips(result, tmp_path)
    assert repr(loaded.compare(0, 1)) == repr(result.compare(0, 1))
    assert repr(loaded.check()) == repr(result.check())
    assert (
        assert_round_trips(result.compare(0, 1), tmp_path).verdict == result.compare(0, 1).verdict
    )


def test_a_new_run_may_collapse_as_often_as_the_runs_did():
    scores = np.random.default_rng(0).normal(np.repeat([0.1, 0.9], [40, 160]), 0.01)
    assert hs.seeds(scores).probability("new_run", below=0.2) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("wild", [1e5, 1e8])
def test_a_wild_config_does_not_hide_the_gap_between_two_others(wild):
    runs = study(3, 5, means=[0.30, 0.32, 0.31], noise=0.003).round(4)
    before = hs.seeds(runs, **COLUMNS, better="lower", bounds=(0, None))
    runs.loc[14, "score"] = wild
    after = hs.seeds(runs, **COLUMNS, better="lower", bounds=(0, None))
    assert after.compare(0, 1).verdict == "better"
    assert after.compare(0, 1).credible().width < 1.5 * before.compare(0, 1).credible().width
    assert after.credible("shrunk_mean", 0).width < 2 * before.credible("shrunk_mean", 0).width


@pytest.mark.parametrize("others", [[], [0.861, 0.8723, 0.8812, 0.85, 0.8432, 0.8611]])
def test_breaking_a_tie_by_degrees_widens_the_interval_by_degrees(others):
    def width(gap):
        runs = study(1 + len(others) // 3, 3).assign(score=[0.8731, 0.8731, 0.8731 + gap, *others])
        return hs.seeds(runs, **COLUMNS, resolution=1e-4).credible(label=0, method="eti").width

    widths = np.array([width(gap) for gap in [0, 2e-5, 5e-5, 1e-4, 1.5e-4, 2.2e-4]])
    assert np.abs(np.diff(np.log(widths))).max() < np.log(2)


def test_a_deterministic_config_does_not_unpair_the_others():
    runs = study(3, 6, seed=10)
    constant = runs.query("config == 0").assign(config=3, score=45.0)
    alone, beside = (hs.seeds(data, **COLUMNS) for data in (runs, pd.concat([runs, constant])))
    assert beside.compare(0, 1).credible().width == pytest.approx(
        alone.compare(0, 1).credible().width, rel=0.15
    )
    assert beside.credible(label=3).width < 1e-3


def test_runs_that_tie_do_not_give_an_interval_of_no_width():
    runs = study(2, 2).assign(score=np.repeat([195, 194], 2) / 277)
    assert hs.seeds(runs, **COLUMNS).compare(0, 1).credible().width > 1 / 277
    assert hs.seeds(np.full(3, 0.873, np.float32)).credible().width > 5e-4


def test_a_lone_config_agrees_with_the_mean_of_its_runs():
    scores = np.random.default_rng(0).lognormal(0, 1.3, 30)
    ours, plain = hs.seeds(scores).credible(), hs.mean(scores).credible()
    assert ours.estimate == pytest.approx(plain.estimate, abs=plain.width / 10)


def test_a_true_leader_keeps_its_pooled_lead():
    studies = (study(10, 5, key=key, means=[52.5] + [50] * 9) for key in range(20))
    intervals = (hs.seeds(runs, **COLUMNS).credible("shrunk_mean", 0) for runs in studies)
    assert_rate_at_least([52.5 in interval for interval in intervals], 0.9)


def test_threads_processes_and_a_cluster_give_the_same_numbers():
    from distributed import Client

    fit, studies = partial(hs.seeds, **COLUMNS), [RUNS, RUNS.drop(3)] * 2
    expected = [fit(runs).table() for runs in studies]
    with ThreadPoolExecutor(4) as pool:
        in_threads = list(pool.map(fit, studies))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        in_a_process = list(pool.map(fit, studies))
    with Client(processes=False, threads_per_worker=4, dashboard_address=None) as client:
        on_dask = client.gather(client.map(fit, studies, pure=False))
    for results in in_threads, in_a_process, on_dask:
        for result, table in zip(results, expected, strict=True):
            pd.testing.assert_frame_equal(result.table(), table)


def test_no_default_fit_imports_pymc():
    script = """
import sys, howsure as hs
runs = {"config": list("aaabbb"), "seed": [0, 1, 2] * 2, "score": [3.1, 3.4, 3.2, 4.5, 4.4, 4.9]}
for noise in "normal", "student":
    repr(hs.seeds(runs, score="score", noise=noise).compare("a", "b"))
assert not {"pymc", "pytensor", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_result_pickles_after_its_graph_was_built_inside_another_model():
    import pymc as pm

    with pm.Model() as own:
        result = hs.seeds(RUNS, **COLUMNS)
        assert "mean" in result.pymc_model.named_vars
    assert not own.named_vars
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
