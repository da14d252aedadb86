"""Seed studies with items, families, collapses, baselines, ablations, priors and summaries."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simulated import COLUMNS, seed_study
from support import assert_close, assert_round_trips, ends, printed, public_data

import howsure as hs
from howsure import frequentist as fq
from howsure.cli import main


def study(*shape, key=0, **design):
    return seed_study(np.random.default_rng(key), *shape, **design)[0]


def by_items(key=0, configs=2, seeds=4, items=60, **sds):
    """Graded scores, with the effects that `sds` names, such as `config_item=1`."""
    runs = study(
        configs, seeds, items, key=key, **{k.replace("item", "fold"): v for k, v in sds.items()}
    )
    return runs.rename(columns={"fold": "item", "config": "model"})


ITEMS = by_items(config_seed=0.5, item=2, config_item=1)


@pytest.mark.parametrize("sds", [{"config_seed": 1}, {"config_item": 3}, {}], ids=str)
def test_seeds_and_items_give_the_two_way_anova_variance(sds):
    rows = by_items(seeds=30, items=200, item=2, **sds)
    gaps = np.subtract(*rows["score"].to_numpy().reshape(2, 30, 200))
    rest = (gaps - gaps.mean(axis=0) - gaps.mean(axis=1, keepdims=True)).var() / gaps.size
    variance = gaps.mean(axis=1).var(ddof=1) / 30 + max(
        gaps.mean(axis=0).var(ddof=1) / 200 - rest, 0
    )
    gap = hs.seeds(rows, score="score").compare(0, 1)
    for interval in gap.confidence(), gap.credible(method="eti"):
        assert interval.width == pytest.approx(2 * 2.0 * np.sqrt(variance), rel=0.13)


@pytest.mark.parametrize(
    ("sds", "most"), [({"config_seed": 1}, "remove"), ({"config_item": 5}, "item")]
)
def test_the_output_says_what_would_remove_the_doubt(sds, most):
    text = " ".join(repr(hs.seeds(by_items(seeds=8, **sds), score="score").compare(0, 1)).split())
    assert any(f"{most} {share}%" in text for share in range(80, 101))


def test_every_question_takes_the_seed_model_where_there_are_seeds(tmp_path, capsys):
    expected = ends(hs.seeds(ITEMS, score="score").compare(0, 1).credible())
    sides = [ITEMS.query(f"model == {model}").drop(columns="model") for model in (0, 1)]
    board = hs.leaderboard(ITEMS, score="score")
    for gap in (
        hs.compare(ITEMS, score="score"),
        hs.compare(*sides, score="score"),
        board.compare(0, 1),
    ):
        assert ends(gap.credible()) == pytest.approx(expected)
    assert board.credible("shrunk_score", 0).width < 1.2 * board.credible("score", 0).width
    assert "new seeds and new values of item" in hs.report(ITEMS, score="score").html


def test_one_lucky_seed_does_not_fail_the_gate(tmp_path):
    right = {"new": (55, 90, 60), "old": (85, 70, 80)}
    rows = [
        (m, s, i, int(i < k)) for m in right for s, k in enumerate(right[m]) for i in range(100)
    ]
    pd.DataFrame(rows, columns=["model", "seed", "item", "correct"]).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    gate = ["compare", str(path), "--score", "correct", "--fail-if-worse", "0.01"]
    assert (main(gate), main([*gate, "--ignore", "seed"])) == (0, 1)
    welch = stats.ttest_ind(*right.values(), equal_var=False).pvalue
    assert hs.compare(path, score="correct").confidence(method="welch").p_value == pytest.approx(
        welch, abs=0.05
    )


def test_a_further_crossed_factor_adds_its_own_error():
    rng = np.random.default_rng(0)
    shifts = rng.normal(0, 3, 6)
    rows = pd.concat(
        by_items(key, 1, items=20).assign(template=key).eval(f"score = score + {shift}")
        for key, shift in enumerate(shifts)
    )
    result = hs.seeds(rows, score="score", crossed="template")
    expected = fq.t_interval(rows.groupby("template")["score"].mean())
    assert_close(result.confidence(), ends(expected), 0.03)
    assert result.credible().width == pytest.approx(expected.width, rel=0.3)


def test_perfect_scores_on_few_items_prove_no_more_with_more_seeds():
    result = hs.seeds(
        by_items(configs=1, seeds=5, items=20).assign(score=1), score="score", resolution=1e-3
    )
    assert result.credible().lower == pytest.approx(hs.accuracy(20, 20).credible().lower, abs=0.02)
    assert result.confidence().lower < 0.9


def test_items_that_only_one_run_has_add_nothing():
    rows = ITEMS.assign(item=np.arange(len(ITEMS)))
    means = rows.groupby(["model", "seed"], as_index=False)["score"].mean()
    assert ends(hs.seeds(rows, score="score").confidence(label=0)) == pytest.approx(
        ends(hs.seeds(means, score="score").confidence(label=0))
    )


def test_a_config_cannot_skip_the_hard_items():
    rows = ITEMS.query("model == 1 or item < 40")
    with pytest.raises(hs.InputError, match="Some configs lack 20 of 60"):
        hs.seeds(rows, score="score")
    kept, expected = (
        hs.seeds(rows, score="score", missing="drop"),
        hs.seeds(ITEMS.query("item < 40"), score="score"),
    )
    assert ends(kept.confidence(label=1)) == pytest.approx(ends(expected.confidence(label=1)))
    assert kept.dropped


@settings(max_examples=4)
@given(st.integers(0, 99))
def test_the_order_and_names_of_items_do_not_matter(key):
    other = ITEMS.sample(frac=1, random_state=key).assign(item=lambda x: (x["item"] * 7 + key) % 61)
    before, after = (hs.seeds(rows, score="score").credible(label=0) for rows in (ITEMS, other))
    assert ends(after) == pytest.approx(ends(before))


def test_translation_runs_give_their_published_figures():
    options = {"score": "ter", "better": "lower", "seed": "replication", "item": "sentence_id"}
    result = hs.seeds(public_data("mt_runs/mt_ter.csv"), **options, baseline="Baseline")
    assert result.credible(label="Baseline").estimate == pytest.approx(0.5907, abs=1e-3)
    for system, gap in {"Marking": -0.0123, "PostEdit": -0.0096}.items():
        assert result.compare(system, "Baseline").credible().estimate == pytest.approx(
            gap, abs=5e-4
        )

    grid = pd.read_csv(public_data("mt_runs/mt_grid_runs.csv"))
    result = hs.seeds(grid, score="ter", config=list(grid)[:5], better="lower")
    assert result.confidence("sd", "residual").estimate == pytest.approx(0.01668, rel=0.01)
    effects = result.effects()
    for factor, share in {
        "learning_rate": 0.429,
        "encoder_dropout": 0.101,
        "decoder_dropout_hidden": 0.023,
        "decoder_dropout": 0.017,
    }.items():
        assert share in effects.credible("share", factor)
    assert effects.credible("share", "delta_scheme").upper < 0.01


def in_families(families, key=0, mirrored=False, folds=0):
    """Pairs whose members are 1 apart, and move together by 20 times their noise."""
    runs = study(2 * families, 5, folds, key=key, means=np.arange(2 * families), noise=0.1)
    level = runs["fold"] if folds else runs["seed"]
    effects = np.random.default_rng(key + 100).normal(0, 2, (families, level.max() + 1))
    effects = np.array([effects[0], -effects[0]]) if mirrored else effects
    return runs.assign(score=runs["score"] + effects[runs["config"] // 2, level])


@pytest.mark.parametrize(
    ("families", "mirrored", "rng"), [(3, False, 0), (2, True, 0), (2, True, 2)]
)
def test_siblings_are_paired_as_closely_as_they_move(families, mirrored, rng):
    runs = in_families(families, mirrored=mirrored).rename(columns={"seed": "fold"})
    result = hs.seeds(runs, score="score", rng=rng)
    close, far = result.compare(1, 0), result.compare(2, 0)
    assert close.verdict == "better"
    assert 0.5 < close.credible().width / close.confidence().width < 1.7
    assert 0.6 < far.credible().width / far.confidence().width < 1.5
    assert "move together" in result.notes[-1]


def test_siblings_share_their_folds_over_seeds():
    gap = hs.seeds(in_families(2, folds=6), score="score", same_folds=True).compare(1, 0)
    assert gap.credible().width < 2 * gap.confidence().width


def test_a_family_comes_in_by_degrees():
    runs = study(5, 6, key=1, means=[0] * 5)
    wide = runs.pivot(index="seed", columns="config", values="score")

    def width(apart):
        table = wide.assign(twin=wide[0] + apart * wide[1]).drop(columns=1)
        return (
            hs.seeds(table, score=list(table), columns="model")
            .compare(0, "twin")
            .credible(method="eti")
            .width
        )

    widths = np.array([width(apart) for apart in np.geomspace(0.2, 0.04, 6)])
    assert widths[-1] < widths[0] / 2
    assert np.abs(np.diff(np.log(widths))).max() < np.log(2)


def test_equal_noise_is_shared_and_odd_noise_stays_odd():
    runs = study(10, 5)
    widths = (
        hs.seeds(runs, **COLUMNS)
        .table()
        .query("quantity == 'mean'")
        .eval("w = upper - lower")
        .groupby("method")["w"]
    )
    assert widths.mean()["hpd"] < 0.9 * widths.mean()["t"]
    odd = hs.seeds(study(10, 20, noise=[6, 0.3] + [1] * 8), **COLUMNS)
    assert 6 in odd.credible("seed_sd", 0)
    assert odd.credible("seed_sd", 1).upper < 0.7


COLLAPSED = study(3, 5, means=[92.5, 91, 90], noise=0.2).round(2)
COLLAPSED.loc[[1, 3], "score"] = 10.0


def test_collapses_get_their_chance_and_the_typical_score(tmp_path):
    result = hs.seeds(COLLAPSED, **COLUMNS)
    assert ends(result.credible("collapse_rate", 0, "eti")) == pytest.approx(
        stats.beta(3, 4).interval(0.95)
    )
    healthy = hs.seeds(COLLAPSED.drop([1, 3]), **COLUMNS)
    assert_close(result.credible("typical_score", 0), ends(healthy.credible(label=0)), 0.12)
    assert result.credible("shrunk_mean", 0).estimate < 75
    for text in (
        repr(result),
        repr(result.compare(1, 0)),
        result.to_latex(),
        hs.report(COLLAPSED).conclusion,
    ):
        assert "2 of 5 runs of 0 collapsed" in " ".join(text.split())
    assert "**0**" not in result.to_markdown() and "**1**" in result.to_markdown()
    assert {"typical_score", "collapse_rate"} < set(result.pymc_model.named_vars)
    assert_round_trips(result, tmp_path)
    assert "2 of 5 runs collapsed" in printed(hs.seeds([92.4, 92.6, 92.7, 10.0, 10.0]))


def test_a_run_far_on_the_good_side_is_no_collapse():
    result = hs.seeds(COLLAPSED.drop(1), **COLUMNS, better="lower")
    assert "collapses" not in result.about


@pytest.mark.parametrize("lost", [np.nan, np.inf, "inf"])
def test_a_loss_that_is_not_finite_is_a_collapse(lost):
    runs = {
        "config": list("aaaaabbbbb"),
        "loss": [0.30, lost, 0.31, lost, lost, 0.4, 0.41, 0.42, 0.39, 0.4],
    }
    result = hs.seeds(runs, score="loss", better="lower")
    assert result.confidence("collapse_rate", "a").estimate == 0.6
    assert "3 of 5 runs of a collapsed" in (
        text := " ".join(repr(result.compare("a", "b")).split())
    )
    assert "as far as they finished" in text
    assert "collapses" not in hs.seeds(runs, score="loss", better="lower", missing="drop").about


def test_fold_noise_is_never_called_seed_noise():
    texts = {
        name: printed(hs.seeds(runs, score="score"))
        for name, runs in {
            "seeds": study(),
            "folds": study(3, 1, 5),
            "repeats": study(3, 3, 4),
        }.items()
    }
    assert "All of it is seed noise" in texts.pop("seeds")
    for text in texts.values():
        assert "with these class shares" in text
        assert not any(words in text for words in ("is seed noise", "seed sd", "from seeds"))


def test_a_baseline_allows_only_for_its_own_comparisons(tmp_path):
    runs = study(8, 40).assign(seed=range(320))
    result = hs.seeds(runs, **COLUMNS, baseline=0, prior={"pooling": "strong"})
    gap, columns = result.compare(3, 0), [x["score"] for _, x in runs.groupby("config")]
    dunnett = stats.dunnett(*columns[1:], control=columns[0], rng=0).confidence_interval()
    assert_close(gap.credible(method="simultaneous"), (dunnett.low[2], dunnett.high[2]), 0.07)
    p_values = fq.adjust_p_values([fq.welch_t(x, columns[0]).p_value for x in columns[1:]])
    assert gap.confidence(method="simultaneous").p_value == pytest.approx(p_values[2])
    assert "7 comparisons with the baseline" in " ".join(repr(gap).split())
    with pytest.raises(hs.InputError, match="leave out baseline="):
        assert_round_trips(result, tmp_path).compare(1, 2)


ABLATION = (
    study(6, 5, seed=3, means=[50, 50, 50, 53, 53, 57])
    .eval("mixup = config // 3")
    .eval("depth = config % 3")
    .drop(columns="config")
)


def test_effects_are_paired_contrasts(tmp_path):
    effects = hs.seeds(ABLATION, score="score", config=["mixup", "depth"]).effects()
    cells = ABLATION["score"].to_numpy().reshape(2, 3, 5)
    expected = {
        "mixup[1]": cells[1].mean(axis=0) - cells[0].mean(axis=0),
        "depth[2]": cells[:, 2].mean(axis=0) - cells[:, 0].mean(axis=0),
        "mixup[1]:depth[2]": cells[1, 2] - cells[1, 0] - cells[0, 2] + cells[0, 0],
    }
    for label, by_seed in expected.items():
        assert ends(effects.confidence(label=label)) == pytest.approx(ends(fq.t_interval(by_seed)))
        together, alone = (
            effects.credible(label=label, method="simultaneous"),
            effects.credible(label=label),
        )
        assert 0 < together.lower < alone.lower < by_seed.mean() < alone.upper
    assert 0 in effects.credible(label="depth[1]", method="simultaneous")
    assert "effect_variance" in effects.pymc_model.named_vars
    assert len(assert_round_trips(effects, tmp_path).plot().axes[0].get_yticks()) == 5


def test_one_change_at_a_time_gives_effects_against_the_baseline():
    runs = ABLATION.query("mixup == 1 or depth == 2")
    result = hs.seeds(runs, score="score", config=["mixup", "depth"], baseline=(1, 2))
    effects = result.effects()
    assert effects.quantity().labels == ("mixup[0]", "depth[0]", "depth[1]")
    assert ends(effects.credible(label="mixup[0]")) == pytest.approx(
        ends(result.compare((0, 2), (1, 2)).credible())
    )
    with pytest.raises(hs.InputError, match="only change together"):
        hs.seeds(
            ABLATION.query("mixup == depth"), score="score", config=["mixup", "depth"]
        ).effects()


def test_a_known_sd_lets_single_runs_be_compared():
    runs = {"config": ["a", "b"], "acc": [91.234, 90.011]}
    result = hs.seeds(runs, score="acc", prior={"seed_sd": 0.3})
    sd, gap = result.credible("seed_sd", "a"), result.compare("a", "b")
    assert 0.18 < sd.lower < 0.3 < sd.upper < 0.48
    expected = stats.norm.interval(0.95, 1.223, 0.3 * np.sqrt(2))
    assert_close(gap.confidence(), expected, 0.01)
    assert_close(gap.credible(method="eti"), expected, 0.1)


def test_a_prior_on_a_mean_gives_the_normal_posterior():
    scores = study(1, 200)["score"]
    result = hs.seeds(scores, prior={"mean": (scores.mean() + 0.1, scores.sem())})
    assert_close(
        result.credible(method="eti"),
        stats.norm.interval(0.95, scores.mean() + 0.05, scores.sem() / np.sqrt(2)),
        0.05,
    )
    assert not result.sensitivity().ok


@pytest.mark.parametrize("form", [lambda sd: (0, sd), lambda sd: {(1, 0): (0, sd)}])
def test_a_prior_on_a_difference_shrinks_it_and_leaves_the_level(form):
    runs = study(2, 100, means=[50, 50.3])
    plain = hs.seeds(runs, **COLUMNS).compare(1, 0).draws()
    result = hs.seeds(runs, **COLUMNS, prior={"difference": form(plain.std())})
    expected = stats.norm.interval(0.95, plain.mean() / 2, plain.std() / np.sqrt(2))
    assert_close(result.compare(1, 0).credible(method="eti"), expected, 0.06)
    assert (result.draws(label=0) + result.draws(label=1)).mean() / 2 == pytest.approx(
        runs["score"].mean(), abs=0.02
    )


def test_an_earlier_result_counts_as_its_runs_would(tmp_path):
    runs = study(2, 40)
    earlier = hs.seeds(runs.query("seed < 20"), **COLUMNS)
    result = hs.seeds(runs.query("seed >= 20"), **COLUMNS, prior=earlier)
    assert_close(result.credible(label=0), ends(hs.seeds(runs, **COLUMNS).credible(label=0)), 0.12)
    assert {"mean_estimate", "earlier_variance"} < set(result.pymc_model.named_vars)
    assert_round_trips(result, tmp_path)


@pytest.mark.parametrize(
    "prior", [{"mean": (70, 0.1)}, {"seed_sd": 0.05}, {"seed_sd": (20, 10)}], ids=str
)
def test_a_clash_with_the_prior_is_named(prior):
    assert "contradicts the prior" in " ".join(hs.seeds(study(2, 8), **COLUMNS, prior=prior).notes)


def test_a_published_summary_says_what_its_runs_would():
    runs = study(2, 6).assign(seed=range(12))
    rows = (
        runs.groupby("config")["score"]
        .agg(["mean", "std", "size"])
        .reset_index()
        .set_axis(["config", "score", "sd", "n"], axis=1)
    )
    mixed = pd.concat([runs.query("config == 0"), rows[1:]], ignore_index=True)
    written = {
        "config": [0, 1],
        "score": [f"{m:.6f} ± {s:.6f}" for m, s in zip(rows["score"], rows["sd"], strict=True)],
    }
    expected = hs.seeds(runs, **COLUMNS).compare(0, 1)
    for result in (
        hs.seeds(rows, score="score"),
        hs.seeds(written, score="score", runs=6),
        hs.seeds(mixed, score="score"),
        hs.seeds(mixed, **COLUMNS, sd="sd", runs="n"),
    ):
        assert_close(result.compare(0, 1).confidence(), ends(expected.confidence()), 1e-4)
        assert_close(
            result.compare(0, 1).credible(method="eti"), ends(expected.credible(method="eti")), 0.06
        )


def test_the_sd_of_a_runs_episodes_does_not_make_it_a_summary():
    runs = study(2, 4)
    assert repr(hs.seeds(runs.assign(std=3.0, n=10), **COLUMNS)) == repr(hs.seeds(runs, **COLUMNS))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ({"config": [0, 1], "score": [1, 2], "sd": [0.1, 0.2]}, {}, "runs="),
        ({"config": [0, 1], "score": [1, 2]}, {"sd": 0.2, "runs": 1}, "seed_sd"),
        (
            {"config": [0, 1], "score": [1, 2], "sd": [0.1, 0.2], "n": [5000] * 2},
            {},
            "2 to 100 runs",
        ),
        (study(), {"baseline": "none"}, "has no label"),
        (study(), {"prior": {"mean": 1}}, r"\(mean, sd\)"),
        (study(), {"prior": {"difference": (1, 1)}}, "needs a direction"),
        (study(), {"prior": {"sd": 1}}, "seed_sd"),
        (study(2, 3, 3), {"prior": {"seed_sd": 1}}, "without folds"),
        (ITEMS, {"n": 100}, "already hold"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.seeds(data, score="score", **options)


def tasks(seeds, folds=0, count=12):
    rows = (
        study(2, seeds, folds, key=task, means=[50, 51 + 0.3 * (task % 3)]).assign(task=task)
        for task in range(count)
    )
    return pd.concat(rows, ignore_index=True).rename(columns={"config": "model"})


def test_a_suite_takes_published_single_scores_as_a_baseline():
    rows = tasks(5).query("model == 1 or seed == 0")
    gap = hs.suite(rows, score="score", baseline=0, shared_runs=False).compare(
        1, 0, quantity="mean"
    )
    alone = hs.suite(rows.query("model == 1"), score="score", shared_runs=False).confidence("mean")
    assert_close(
        gap.confidence(), np.array(ends(alone)) - rows.query("model == 0")["score"].mean(), 0.05
    )
    assert "count as exact" in " ".join(gap.notes)


def test_a_suite_with_folds_pools_each_data_sets_difference():
    rows = tasks(1, 10)
    result = hs.suite(rows, score="score").compare(1, 0, over="new_task")
    plain = rows.groupby(["task", "model"])["score"].mean().unstack().diff(axis=1)[1]
    pooled = pd.Series(
        {task: result.credible("shrunk_difference", task).estimate for task in plain.index}
    )
    truth = 1 + 0.3 * (plain.index % 3)
    assert np.corrcoef(plain, pooled)[0, 1] > 0.8
    assert ((pooled - truth) ** 2).mean() < ((plain - truth) ** 2).mean() / 2
