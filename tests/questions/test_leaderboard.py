import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from statsmodels.stats.multitest import multipletests
from studies import leaderboard as study
from studies.harness import measure
from studies.leaderboard import long_table
from support import (
    assert_calibrated,
    assert_close,
    assert_rate_at_least,
    assert_round_trips,
    assert_same_draws,
    ends,
    printed,
)

import howsure as hs
from howsure.cli import main
from howsure.frequentist.gaps import completed
from howsure.inference.nuts import sample_nuts


def latent(models=4, items=120, attempts=1, seed=0):
    """Scores that fall from the first model to the last, on items of shared difficulty."""
    rng = np.random.default_rng(seed)
    mean = np.linspace(1, -0.5, models)[:, None] + rng.normal(0, 1.5, items)
    return mean[..., None] + rng.logistic(size=(models, items, attempts))


def outcomes(*shape, **options):
    return (latent(*shape, **options) > 0) * 1.0


def same_tables(first, second):
    pd.testing.assert_frame_equal(first.table(), second.table(), rtol=1e-6)


def test_each_score_has_the_intervals_of_accuracy():
    scores = outcomes()
    scores[0], scores[-1] = 1, 0
    result = hs.leaderboard(long_table(scores))
    for model, answers in enumerate(scores):
        alone = hs.accuracy(answers)
        assert ends(result.confidence(label=model)) == pytest.approx(ends(alone.confidence()))
        for method in ("hpd", "eti"):
            found = result.credible(label=model, method=method)
            assert ends(found) == pytest.approx(ends(alone.credible(method=method)), abs=3e-4)
    assert sum(result.probabilities().values()) == pytest.approx(1)
    assert ends(result.credible("rank", 0)) == ends(result.confidence("rank", 0)) == (1, 1)


def test_every_form_of_input_agrees(tmp_path):
    scores = outcomes()[..., 0]
    wide = pd.DataFrame(scores.T, columns=list("abcd"))
    long = wide.rename_axis("q").reset_index().melt("q", var_name="llm", value_name="ok")
    wide.to_csv(tmp_path / "wide.csv", index=False)
    named = {"score": "ok", "model": "llm", "item": "q"}
    for other in [
        hs.leaderboard(long, **named),
        hs.leaderboard(long.sample(frac=1, random_state=0), **named),
        hs.leaderboard(pl.from_pandas(long), **named),
        hs.leaderboard(tmp_path / "wide.csv"),
        hs.leaderboard(wide.astype(bool).assign(note="x"), score=list("dcba")),
        hs.leaderboard(wide.rename_axis("q")),
        hs.leaderboard(wide.assign(q=range(120)), item="q", columns="model"),
        hs.leaderboard(dict(zip("abcd", scores, strict=True))),
    ]:
        same_tables(other, hs.leaderboard(wide))


def test_results_follow_the_units_and_ignore_order_and_spelling():
    scores = latent()
    scores[1, :50] = np.nan
    table = long_table(scores, task=np.arange(120) % 3, group=np.arange(120) // 6)
    other = table.sample(frac=1, random_state=1)
    other = other.assign(score=other.score * 1e-6, model=-other.model, task=other.task.map(chr))
    first, second = (
        hs.leaderboard(t, task="task", cluster="group").table() for t in (table, other)
    )
    factor = np.where(first.quantity == "rank", 1, 1e6)
    for column in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(first[column], factor * second[column], atol=1e-5)


@pytest.mark.parametrize(
    ("scores", "cluster", "slack"),
    [
        (outcomes(2, 25), None, 0.03),
        (latent(2, 12), None, 0.03),
        (latent(2, 60), np.arange(60) ** 2 // 300, 0.03),
        (outcomes(2, 40, 4), None, 0.03),
        (outcomes(2, 200), np.arange(200) // 5, 0.03),
    ],
    ids=["outcomes", "graded", "graded clusters", "attempts", "clusters"],
)
def test_two_models_agree_with_compare(scores, cluster, slack):
    options = {} if cluster is None else {"cluster": "group"}
    table = long_table(scores, **({"group": cluster} if options else {}))
    found = hs.leaderboard(table, **options).compare(0, 1)
    expected = hs.compare(*(table[table.model == m] for m in (0, 1)), score="score", **options)
    assert ends(found.confidence()) == pytest.approx(ends(expected.confidence()))
    assert found.confidence().p_value == pytest.approx(expected.confidence().p_value)
    eti = expected.credible(method="eti")
    assert ends(found.credible(method="eti")) == pytest.approx(ends(eti), abs=slack * eti.width)
    assert found.verdict == expected.verdict


def skewed_pair_and_a_hopeless_third():
    rng = np.random.default_rng(0)
    first = rng.lognormal(0, 1.3, 30)
    return np.array([first, rng.normal(first.mean() + 1.5, 1, 30), rng.normal(-50, 9, 30)])


@pytest.mark.parametrize("models", [2, 3])
def test_skewed_scores_agree_with_mean_and_compare_whatever_a_third_model_does(models):
    scores = skewed_pair_and_a_hopeless_third()
    result = hs.leaderboard(long_table(scores[:models]))
    alone = hs.mean(scores[0])
    assert alone.confidence().method == result.confidence(label=0).method == "skewed-t"
    assert ends(result.confidence(label=0)) == pytest.approx(ends(alone.confidence()))
    assert_close(result.credible(label=0, method="eti"), ends(alone.credible(method="eti")), 0.06)

    gap, paired = result.compare(0, 1), hs.compare(scores[0], scores[1], paired=True)
    assert ends(gap.confidence()) == pytest.approx(ends(paired.confidence()))
    for other in (paired, hs.mean(scores[0] - scores[1])):
        assert_close(gap.credible(method="eti"), ends(other.credible(method="eti")), 0.06)
    assert result.probabilities()[0] == pytest.approx(paired.probability(above=0), abs=0.02)
    assert result.probabilities()[0] < 0.5


@pytest.mark.parametrize("scores", [skewed_pair_and_a_hopeless_third(), outcomes(3, 12, 3)])
def test_the_posterior_does_not_depend_on_the_level(scores):
    low, high = (hs.leaderboard(long_table(scores), level=level) for level in (0.5, 0.99))
    for quantity in low.quantities:
        np.testing.assert_array_equal(quantity.draws, high.quantity(quantity.name).draws)


def test_perfect_ratings_prove_no_more_than_right_answers():
    answers = np.ones((2, 20))
    expected = np.array(ends(hs.accuracy(20, 20).credible()))
    percent = hs.leaderboard(long_table(100 * answers), percent=True)
    assert ends(percent.credible(label=0)) == pytest.approx(100 * expected)
    ratings = hs.leaderboard(long_table(5 * answers), bounds=(1, 5))
    assert ends(ratings.credible(label=0)) == pytest.approx(1 + 4 * expected)
    assert percent.compare(0, 1, rope=1).verdict == "unclear"
    answers[0, 0] = 0.5
    assert hs.leaderboard(long_table(answers)).compare(0, 1, rope=0.01).verdict == "unclear"


@pytest.mark.parametrize("published", [True, False])
def test_equal_entries_pool_to_their_score(published):
    answers = long_table(1 - np.eye(20)[np.arange(30) % 20])
    result = hs.leaderboard({"score": [0.95] * 30}, n=20) if published else hs.leaderboard(answers)
    assert np.median(result.quantity("shrunk_score").draws) == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize("published", [True, False])
def test_the_prior_counts_once_for_all_tasks(published):
    if published:
        table = {"model": np.repeat(["a", "b"], 30), "task": [*range(30)] * 2, "score": 0.9}
        result = hs.leaderboard(pd.DataFrame(table), task="task", n=10, resolution=1e-3)
    else:
        answers = np.tile(np.arange(300) % 10 > 0, (2, 1)) * 1.0
        result = hs.leaderboard(long_table(answers, task=np.arange(300) // 10), task="task")
    overall = result.credible(label=result.quantity().labels[0], method="eti")
    assert_close(overall, ends(hs.accuracy(270, 300).credible(method="eti")), 0.08)


def test_a_prior_moves_the_joint_draws_as_it_moves_accuracy():
    scores = outcomes(3, 20)
    result, alone = (
        hs.leaderboard(long_table(scores), prior=(4, 30)),
        hs.accuracy(scores[0, :, 0], prior=(4, 30)),
    )
    assert ends(result.credible(label=0)) == pytest.approx(ends(alone.credible()))
    assert_same_draws(result.draws(label=0), alone.draws())
    assert result.table().estimate[0] < 0.5


def test_two_published_scores_agree_with_compare():
    board = hs.leaderboard({"model": ["a", "b"], "score": [87.3, 84.1]}, n=1000).compare("a", "b")
    expected = hs.compare(hs.accuracy(873, 1000), hs.accuracy(841, 1000))
    assert ends(board.confidence()) == pytest.approx(100 * np.array(ends(expected.confidence())))
    assert board.confidence().p_value == pytest.approx(expected.confidence().p_value)
    assert board.probability(above=0) == pytest.approx(expected.probability(above=0), abs=0.01)


def test_pairing_finds_a_gap_that_published_scores_cannot():
    base = np.arange(400) < 200
    wide = {"a": np.arange(400) < 216, "b": base, "c": base}
    assert hs.leaderboard(wide).compare("a", "b").verdict == "better"
    assert hs.leaderboard(wide).compare("b", "c").credible().width > 0.005
    published = {"model": list("abc"), "score": [0.54, 0.5, 0.5]}
    assert hs.leaderboard(published, n=400, resolution=1e-4).compare("a", "b").verdict == "unclear"


def test_repeating_every_row_adds_no_evidence():
    table = long_table(outcomes())
    once, often = hs.leaderboard(table), hs.leaderboard(pd.concat([table] * 8))
    assert often.credible(label=0).width == pytest.approx(once.credible(label=0).width, rel=0.04)
    assert often.compare(0, 1).credible().width > 0.95 * once.compare(0, 1).credible().width


@pytest.mark.parametrize("binary", [True, False])
def test_a_model_that_ran_only_easy_items_gains_nothing(binary):
    rng = np.random.default_rng(3)
    easiness = np.sort(rng.normal(0, 2, 3000))
    scores = np.array([[-1.0], [0.0], [0.5]]) + easiness + rng.logistic(size=(3, 3000))
    scores = (scores > 0) * 1.0 if binary else scores
    truth = scores[0].mean()
    scores[0, :1500] = np.nan
    result = hs.leaderboard(long_table(scores))
    assert np.nanmean(scores[0]) > scores[2].mean()
    assert truth in result.credible(label=0)
    assert ends(result.credible("rank", 0)) == (3, 3)
    assert result.confidence(label=1).estimate == pytest.approx(scores[1].mean())
    assert "0 (has 1,500)" in result.notes[-1]


def test_the_interval_widens_where_the_other_models_contradict_the_prediction():
    scores = outcomes(8, 1000)
    truth = scores[0].mean()
    scores[7] = np.random.default_rng(1).random((1000, 1)) < 0.5
    at_random, picked = scores.copy(), scores.copy()
    at_random[0, ::2], picked[0, scores[7, :, 0] == 0] = np.nan, np.nan
    fair, biased = (hs.leaderboard(long_table(s)).credible(label=0) for s in (at_random, picked))
    assert truth in fair and truth in biased
    assert biased.width > 3 * fair.width


def test_a_perfect_score_on_items_that_all_models_get_right_says_nothing():
    scores = outcomes(items=300)
    scores[:, :30], scores[3, 30:] = 1, np.nan
    result = hs.leaderboard(long_table(scores))
    assert result.credible(label=3).width > 0.5
    assert result.compare(3, 2).verdict == "unclear"


@pytest.mark.parametrize("binary", [True, False])
def test_the_influence_of_an_item_is_the_derivative_in_its_weight(binary):
    rng = np.random.default_rng(0)
    values = (outcomes if binary else latent)(items=400)[..., 0]
    values[rng.random(values.shape) < [[0], [0.2], [0.3], [0.6]]] = np.nan
    bounds = (0, 1) if binary else (-np.inf, np.inf)
    weights = np.full(400, 1 / 400)
    found = completed(values, weights, bounds, range(4))
    for item in range(8):
        moved = weights * (1 + 0.01 * (np.arange(400) == item))
        change = completed(values, moved / moved.sum(), bounds, range(4)).estimate
        slope = (change - found.estimate) / 0.01
        np.testing.assert_allclose(slope, found.influence[:, item], atol=5e-5)


@pytest.mark.parametrize("weight", ["item", "task"])
def test_the_overall_interval_uses_the_weights_of_the_overall_score(weight):
    task = np.repeat(["x", "y", "z"], [10, 40, 250])
    table = long_table(latent(items=300) + 3 * (task == "y")[:, None], task=task)
    result = hs.leaderboard(table, task="task", weight=weight)
    cells = table[table.model == 0].groupby("task").score.agg(["mean", "sem", "size"])
    weights = cells["size"] / 300 if weight == "item" else np.full(3, 1 / 3)
    found, se = result.confidence(label=0), np.linalg.norm(weights * cells["sem"])
    assert found.estimate == pytest.approx(weights @ cells["mean"])
    assert 1.96 < found.width / 2 / se < 2.15
    assert result.credible(label=0).width == pytest.approx(found.width, rel=0.07)
    small = table.query("task == 'x'").pivot(index="item", columns="model", values="score")
    expected = stats.ttest_1samp(small[0], 0).confidence_interval()
    assert ends(result.confidence("task_score", (0, "x"))) == pytest.approx(tuple(expected))
    pair = result.compare((0, "x"), (1, "x"), quantity="task_score").confidence()
    assert pair.p_value == pytest.approx(stats.ttest_rel(small[0], small[1]).pvalue)


def test_a_skipped_task_has_no_score_and_widens_the_overall_one():
    table = long_table(outcomes(items=300), task=np.arange(300) % 4)
    whole = hs.leaderboard(table, task="task")
    part = hs.leaderboard(table.query("model > 0 or task > 0"), task="task")
    assert (0, 0) not in part.quantity("task_score").labels
    assert part.credible(label=0).width > 1.2 * whole.credible(label=0).width
    assert "not run" in printed(part)


def test_every_form_of_published_scores_agrees():
    scores = {"a": 0.873, "b": 0.841}
    table = {"model": list(scores), "score": list(scores.values()), "size": [1000, 500]}
    for data in (scores, pd.Series(scores), pd.DataFrame({"score": scores})):
        same_tables(hs.leaderboard(data, n=[1000, 500]), hs.leaderboard(table, n="size"))


def test_published_scores_by_task():
    table = {"model": ["a", "b"], "x": [0.801, 0.702], "y": [0.403, 0.304]}
    options = {"score": ["x", "y"], "columns": "task", "n": {"x": 9000, "y": 1000}}
    found = hs.leaderboard(table, weight="task", **options).confidence(label="a")
    se = np.sqrt(0.801 * 0.199 / 9000 + 0.403 * 0.597 / 1000) / 2
    assert (found.estimate, found.width) == pytest.approx((0.602, 3.92 * se), rel=0.005)
    assert hs.leaderboard(table, **options).confidence(label="a").estimate == pytest.approx(0.7612)


def test_published_standard_errors_and_a_lower_is_better_score():
    table = {"model": list("abc"), "loss": [2.31, 2.05, 2.12], "err": [0.02, 0.03, 0.04]}
    with pytest.raises(hs.InputError, match="which way is better"):
        hs.leaderboard(table, score="loss", se="err")
    result = hs.leaderboard(table, score="loss", se="err", better="lower")
    assert result.quantity().labels == ("b", "c", "a")
    assert ends(result.confidence(label="b")) == pytest.approx(
        stats.norm.interval(0.95, 2.05, 0.03)
    )
    assert result.probabilities()["b"] == pytest.approx(special.ndtr(0.07 / 0.05), abs=0.015)
    assert result.compare("b", "a").verdict == "better"


def test_rounding_limits_the_precision_of_published_scores():
    result = hs.leaderboard({"score": [0.87, 0.85, 0.83, 0.81]}, n=10**7)
    expected = hs.accuracy(score=0.87, n=10**7).confidence()
    assert ends(result.confidence(label="row 0")) == pytest.approx(ends(expected))


def test_pass_at_k_is_the_unbiased_estimate():
    scores = outcomes(3, 40, 6)
    result = hs.leaderboard(long_table(scores))
    for k in range(1, 7):
        expected = 1 - special.comb(6 - scores[2].sum(axis=1), k) / special.comb(6, k)
        assert result.confidence("pass_at_k", (2, k)).estimate == pytest.approx(expected.mean())
    assert result.credible("pass_at_k", (2, 1)) == result.credible(label=2)
    solved = hs.accuracy(scores[2].max(axis=1)).confidence()
    assert ends(result.confidence("pass_at_k", (2, 6))) == pytest.approx(ends(solved))
    assert hs.leaderboard(long_table(scores), k=3).quantity("pass_at_k").labels[0] == (0, 3)


@pytest.mark.parametrize(
    ("adjust", "name"), [("holm", "holm"), ("bonferroni", "bonferroni"), ("bh", "fdr_bh")]
)
def test_adjusted_tests_match_statsmodels(adjust, name):
    scores = outcomes(5, 150)[..., 0]
    result = hs.leaderboard(long_table(scores), adjust=adjust)
    pairs = list(zip(*np.triu_indices(5, 1), strict=True))
    only = [(int(sum(scores[a] > scores[b])), int(sum(scores[a] < scores[b]))) for a, b in pairs]
    rejected, expected, *_ = multipletests(
        [stats.binomtest(a, a + b).pvalue for a, b in only], method=name
    )
    found = [result.compare(a, b).confidence(method="simultaneous") for a, b in pairs]
    np.testing.assert_allclose([interval.p_value for interval in found], expected)
    each = 1 - 0.05 * (rejected.sum() if adjust == "bh" else 1) / 10
    wide = hs.frequentist.bonett_price(*only[0], 150, level=each)
    assert ends(found[0]) == pytest.approx(ends(wide))


@pytest.mark.slow
def test_the_pymc_model_has_every_quantity_in_order():
    table = long_table(outcomes(3, 8, 2), task=np.arange(8) % 2).query("model > 0 or task > 0")
    result = hs.leaderboard(table, task="task")
    sampled = sample_nuts(result.model, np.random.default_rng(0))
    for name in ("score", "shrunk_score", "task_score", "pass_at_k"):
        assert_same_draws(result.quantity(name).draws, sampled[name].flat, 800)


@pytest.mark.parametrize("figures", [{"n": 30}, {"se": 0.2, "n": 4, "bounds": (0, 1)}])
def test_the_draws_of_published_scores_follow_their_exact_margins(figures):
    posterior = hs.leaderboard({"score": [1.0, 0.9, 0.4]}, **figures).quantity().posterior
    assert_same_draws(posterior.flat, posterior.margins.flat, 4000)


def test_simulation_based_calibration():
    rng, shares = np.random.default_rng(0), []
    for _ in range(60):
        truth = rng.random(3)
        result = hs.leaderboard(long_table((rng.random((3, 30)) < truth[:, None]) * 1.0), rng=rng)
        shares += [result.probability(label=m, below=value) for m, value in enumerate(truth)]
    assert_calibrated(shares)


def test_equal_models_are_seldom_told_apart():
    found = measure(study, "20 equal models, 15 graded items", 40).stacks
    for kind in ("credible", "confidence"):
        assert_rate_at_least(found["all ranks at once", kind].covered, 0.95)


def test_the_shrunk_score_covers_the_winner_where_wilson_does_not():
    name, quantity = "100 models, sd 0, published", "winner's shrunk_score"
    assert_rate_at_least(measure(study, name, 12).stacks[quantity, "HPD"].covered, 0.9)
    assert measure(study, name, 12, "SciPy").stacks[quantity, "SciPy"].covered.mean() < 0.5


@settings(max_examples=30)
@given(st.integers(2, 5), st.integers(2, 12), st.integers(0, 10**6), st.sampled_from([2, 5]))
def test_any_small_table_gives_sound_intervals_or_a_clear_error(models, items, seed, grades):
    rng = np.random.default_rng(seed)
    scores = rng.binomial(grades - 1, rng.choice([0, 0.5, 1], (models, 1, 1)), (models, items, 2))
    scores = np.where(
        rng.random(scores.shape) < rng.choice([0, 0.4]), np.nan, scores / (grades - 1)
    )
    table = long_table(scores, task=np.arange(items) // 4)
    try:
        result = hs.leaderboard(table, task="task" if seed % 2 else None)
    except hs.InputError:
        return
    rows = result.table().query("quantity != 'rank'")
    assert (rows.lower >= 0).all() and (rows.upper <= 1).all() and (rows.lower < rows.upper).all()
    assert result.compare(*result.quantity().labels[:2]).confidence().width > 0
    assert "nan" not in printed(result)


def test_it_saves_loads_and_checks(tmp_path):
    table = long_table(outcomes(5, 40, 2), task=np.where(np.arange(40) < 15, "x", "y"))
    result = hs.leaderboard(table, task="task")
    assert result.check(log_likelihood=True).ok
    assert result.idata["log_likelihood"]["shrunk_score_estimate"].dims == (
        "chain",
        "draw",
        "model",
    )
    assert result.sensitivity().plot().axes
    same_tables(assert_round_trips(result, tmp_path).compare(0, 1), result.compare(0, 1))


def test_a_model_far_from_the_field_keeps_its_score():
    result = hs.leaderboard({"score": [*np.linspace(0.49, 0.51, 30), 0.9]}, se=0.01)
    assert result.credible("shrunk_score", "row 30").estimate == pytest.approx(0.9, abs=0.002)
    assert result.check(log_likelihood=True).ok


def test_check_notices_two_groups_of_models():
    scores = [*np.linspace(0.49, 0.51, 15), *np.linspace(0.79, 0.81, 15)]
    check = hs.leaderboard({"score": scores}, se=0.01).check()
    assert not check.ok and "two groups" in printed(check)


def test_plots_show_the_figures_and_keep_names_as_text():
    table = {"model": ["$a_$", "b", "c"], "score": [0.873, 0.861, 0.792], "size": [7, 3, 1]}
    result = hs.leaderboard(table, score="score", n=1000)
    chances = result.plot("matrix").axes[0].images[0].get_array()
    assert chances[0, 1] == result.compare("$a_$", "b").probability(above=0)
    wide, narrow = result.plot("points", x="size").axes[0].collections
    for bars, level in ((wide, 0.95), (narrow, 0.68)):
        expected = [[7, end] for end in stats.beta.interval(level, 874, 128)]
        np.testing.assert_allclose(bars.get_segments()[0], expected, atol=1e-4)
    assert len(result.plot("points", x=result).axes[0].collections) == 4
    result.plot().canvas.draw()
    assert len(result.plot(top=2).axes) == 2
    with pytest.raises(hs.InputError, match="takes no x="):
        result.plot("matrix", x="size")
    with pytest.raises(hs.InputError, match="no number for 'c'"):
        result.plot("points", x={"$a_$": 1, "b": 2})


LONG = long_table(outcomes(3, 8), task=[0] * 7 + [1])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LONG[LONG.model == 0], {}, "only one model"),
        (LONG.drop(columns="item"), {}, "item="),
        (LONG.assign(item=range(24)), {}, "No items link"),
        (LONG.assign(g=range(24)), {"cluster": "g"}, "more than one cluster"),
        (LONG.drop(columns="task"), {"weight": "task"}, "needs task="),
        (LONG, {"score": "score", "columns": "model"}, "columns= cannot be used"),
        (LONG, {"k": 2}, "k=2 needs as many attempts"),
        (LONG, {"adjust": "sidak"}, "not known"),
        (LONG.assign(score=np.arange(24)), {"prior": "jeffreys"}, "prior= cannot be used"),
        ({"a": [1, 0, None], "b": [1, 1, 0]}, {}, "missing='drop'"),
        ({"key": [1, 2, 3], "a": [1, 0, 1], "b": [1, 1, 0]}, {}, r"score=\['a', 'b'\]"),
        ({"model": ["a", "b"], "score": [0.7, 0.8]}, {}, "as n="),
        ({"model": ["a", "a", "b"], "score": [0.7, 0.8, 0.6]}, {"n": 50}, "2 rows have"),
        ({"score": [1250, 1190]}, {"n": 50}, "give se="),
        ({"score": [0.7, 0.8], "n": [50, 0]}, {"n": "n"}, "In row 1, n"),
        ({"score": np.linspace(0, 1, 5001)}, {"n": 50}, "past the limit"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.leaderboard(data, **options)


def test_the_command(tmp_path, capsys):
    path = tmp_path / "scores.csv"
    long_table(outcomes(3, 20, 4)).to_csv(path, index=False)
    assert main(["leaderboard", str(path), "--k", "2", "4", "--adjust", "bh", "--json"]) == 0
    labels = [row["label"] for row in json.loads(capsys.readouterr().out)]
    assert ["0", 4] in labels and ["0", 3] not in labels
    path.write_text("name,acc,size\na,87.3,1000\nb,80.1,900\n")
    for n in ("1000", "size"):
        assert main(["leaderboard", str(path), "--score", "acc", "--model", "name", "--n", n]) == 0
        assert "a is better than b" in capsys.readouterr().out
