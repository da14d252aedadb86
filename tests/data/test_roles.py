"""No row is miscounted: a column that relates rows is used, or it stops the analysis."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import followed
from scipy import stats
from support import assert_rate_at_least, ends, printed, public_data

import howsure as hs


def grid(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def same(first, second):
    pd.testing.assert_frame_equal(first.table(), second.table())


def estimates(result, quantity=None):
    found = result.quantity(quantity)
    return {label: one.estimate for label, one in zip(found.labels, found.recommended, strict=True)}


QUESTIONS = pd.DataFrame(
    {"question_id": range(30), "a": [1] * 9 + [0] * 5 + [1] * 16, "b": [0] * 9 + [1] * 21}
)
ATTEMPTS = QUESTIONS.loc[QUESTIONS.index.repeat(16)].reset_index(drop=True)


@pytest.mark.parametrize(
    "name", ["question_id", "Question ID", "doc_id", "meta/problem", "task_id"]
)
def test_repeats_of_a_question_are_attempts_in_every_analysis(name):
    wide = ATTEMPTS.rename(columns={"question_id": name})
    long = wide.melt(name, var_name="model", value_name="correct")
    gaps = [
        hs.compare(wide, score=["a", "b"]),
        hs.compare(long),
        hs.compare(*(side for _, side in long.groupby("model"))),
        hs.report(long).result,
    ]
    for gap in gaps:
        assert gap.verdict == "unclear"
        assert gap.confidence().p_value == pytest.approx(stats.binomtest(5, 14).pvalue)
        assert f"30 items from {name!r}" in " ".join(gap.notes)
    for board in (hs.leaderboard(wide), hs.leaderboard(long)):
        assert board.compare("a", "b").verdict == "unclear"
    by_question = hs.accuracy(QUESTIONS["a"]).confidence().width
    for result in (hs.accuracy(wide, score="a"), hs.mean(wide, score="a")):
        assert result.confidence().width > 0.95 * by_question
    assert hs.metric("mean", "a", data=wide).confidence().width > 0.9 * by_question


def test_equal_models_on_repeated_questions_seldom_get_a_verdict():
    rng, unclear = np.random.default_rng(0), []
    for _ in range(150):
        chances = rng.beta(0.4, 0.4, (30, 2)).repeat(16, axis=0)
        table = ATTEMPTS.assign(**dict(zip("ab", (rng.random((480, 2)) < chances).T, strict=True)))
        unclear.append(hs.compare(table, score=["a", "b"]).verdict == "unclear")
    assert_rate_at_least(unclear, 0.94)


@pytest.mark.parametrize("off", [{"ignore": "question_id"}, {"ignore": "item"}, {"item": False}])
def test_an_inferred_role_can_be_switched_off(off):
    same(hs.accuracy(ATTEMPTS, score="a", **off), hs.accuracy(25 * 16, 480))
    with pytest.raises(hs.InputError, match="ignore='questoin' is not a column"):
        hs.accuracy(ATTEMPTS, score="a", ignore="questoin")


def test_analyses_that_cannot_use_repeats_stop():
    rng = np.random.default_rng(0)
    table = grid(question=range(40), attempt=range(3))
    table = table.assign(p=rng.random(120), label=rng.integers(2, size=120), y=rng.normal(size=120))
    calls = [
        "hs.calibration('label', 'p', data=table)",
        "hs.regression_calibration('y', 'p', 'p', data=table)",
    ]
    for call in calls:
        assert "120" not in printed(followed(call, "Items repeat in 'question'", table=table))
    fit = followed("hs.regression(table, y='y', x='p')", "Items repeat", table=table)
    assert len(fit.quantity()) == 2 + 39


def test_a_rate_adds_up_the_rows_of_a_run():
    rows = grid(run=range(4), shard=range(25)).assign(hours=1)
    rows["failures"] = np.array([0, 1, 0, 3])[rows["run"]]
    same(hs.rate(rows, "hours", score="failures"), hs.rate([0, 25, 0, 75], 25))


CURVES = grid(random_seed=range(3), step=[10, 20, 30])
CURVES["eval_accuracy"] = 0.6 + CURVES["step"] / 100 + CURVES["random_seed"] / 100
LAST = stats.ttest_1samp([0.90, 0.91, 0.92], 0).confidence_interval()


@pytest.mark.parametrize("step", ["step", "_step", "global_step", "trainer/global_step", "Epoch"])
def test_a_run_is_scored_at_its_last_step(step):
    curves = CURVES.rename(columns={"step": step}).sample(frac=1, random_state=0)
    results = [hs.seeds(curves), hs.report(curves).result]
    for call in ("hs.mean(curves)", "hs.accuracy(curves)", "hs.leaderboard(curves)"):
        results.append(followed(call, "steps are not separate results", curves=curves))
    for result in results:
        assert ends(result.confidence()) == pytest.approx(tuple(LAST))
        assert f"last {step!r} (30)" in " ".join(result.notes)


def test_steps_are_no_runs_in_suite_variance_or_regression():
    curves = pd.concat([CURVES.assign(game=game) for game in "xy"])
    assert hs.suite(curves).confidence("mean").estimate == pytest.approx(0.91)
    spread = hs.variance(curves, sources=["random_seed", "game"], resolution=0.001)
    assert spread.confidence("mean").estimate == pytest.approx(0.91)
    with pytest.raises(hs.InputError, match="3 seeds"):
        hs.regression(CURVES, y="eval_accuracy", x="step")


def test_a_score_that_was_not_logged_differs_from_one_that_diverged():
    sparse = pd.concat([CURVES, CURVES.assign(step=CURVES["step"] + 1, eval_accuracy=np.nan)])
    same(hs.seeds(sparse), hs.seeds(CURVES))
    diverged = CURVES.assign(eval_accuracy=CURVES["eval_accuracy"].mask(CURVES.index == 8))
    result = followed("hs.seeds(diverged)", "1 empty score", diverged=diverged)
    assert result.confidence().estimate == pytest.approx(0.905)


def test_the_steps_of_one_run_can_be_a_series():
    series = pd.DataFrame({"step": range(60), "latency": np.random.default_rng(0).normal(9, 1, 60)})
    shuffled = series.sample(frac=1, random_state=0)
    same(followed("hs.mean(shuffled)", shuffled=shuffled), hs.mean(series["latency"], serial=True))


def test_seeds_and_configs_are_read_from_the_names_of_files(tmp_path):
    for config, offset in (("wide", 0), ("deep", -0.1)):
        for seed, rows in CURVES.groupby("random_seed"):
            (folder := tmp_path / config / f"seed_{seed}").mkdir(parents=True)
            log = rows[["step"]].assign(acc=rows["eval_accuracy"] + offset)
            log.to_csv(folder / "metrics.csv", index=False)
    for result in (hs.seeds(tmp_path), hs.report(tmp_path).result):
        means = {label.split("/")[0]: mean for label, mean in estimates(result).items()}
        assert means == pytest.approx({"wide": 0.91, "deep": 0.81})
    assert len(followed("hs.compare(p / 'wide', p / 'deep')", p=tmp_path).quantity()) == 2


RUNS = grid(config=["x", "y"], seed=range(3), fold=range(4))
RUNS["acc"] = np.random.default_rng(0).normal(0.8, 0.02, len(RUNS))


@pytest.mark.parametrize(
    "names",
    [
        {"fold": "fold_id"},
        {"fold": "cv_fold"},
        {"config": "model"},
        {"seed": "params.seed", "config": "params.arch", "fold": "params.fold"},
        {"seed": "Random Seed", "config": "param_max_depth"},
    ],
)
def test_seeds_gives_columns_the_roles_that_report_does(names):
    expected = hs.seeds(RUNS, score="acc", config="config", seed="seed", fold="fold")
    runs = RUNS.rename(columns=names)
    for result in (hs.seeds(runs), hs.report(runs).result):
        columns = ["estimate", "lower", "upper"]
        pd.testing.assert_frame_equal(result.table()[columns], expected.table()[columns])


def test_a_second_column_of_models_is_not_pooled():
    runs = RUNS.rename(columns={"fold": "model", "config": "lr"})
    result = followed("hs.seeds(runs, config='lr')", "differ in 'model'", runs=runs)
    assert len(result.quantity()) == 8


def test_folds_are_never_independent_rows():
    folds = RUNS.query("seed == 0").pivot(index="fold", columns="config", values="acc")
    expected = hs.seeds(RUNS.query("seed == 0"))
    for call in ("hs.compare(folds, score=['x', 'y'])", "hs.leaderboard(folds)"):
        assert estimates(followed(call, "overlap", folds=folds)) == estimates(expected)
    assert "overlap" in printed(followed("hs.mean(folds, score='x')", folds=folds))


def test_variance_takes_a_shared_seed_as_a_source():
    runs = RUNS.query("config == 'x'").rename(columns={"fold": "split"})
    same(hs.variance(runs, sources="split"), hs.variance(runs, sources=["split", "seed"]))
    runs = runs.rename(columns={"seed": "arch"})
    same(hs.variance(runs, sources="split"), hs.variance(runs, sources=["split", "arch"]))


def test_seeds_with_items_are_not_attempts():
    answers = grid(model=["x", "y"], seed=range(3), item=range(50))
    shares = np.array([[0.9, 0.6, 0.8], [0.5, 0.8, 0.7]])
    answers["correct"] = answers["item"] < 50 * shares.ravel().repeat(50)
    expected = hs.seeds(answers)
    assert estimates(expected) == pytest.approx({"x": shares[0].mean(), "y": shares[1].mean()})
    x, y = (side for _, side in answers.groupby("model"))
    for gap in (hs.compare(answers), hs.leaderboard(answers).compare("x", "y"), hs.compare(x, y)):
        assert ends(gap.confidence()) == pytest.approx(
            ends(expected.compare("x", "y").confidence())
        )
    same(hs.report(answers).result, expected)
    assert "150 attempts at 50 items" in printed(hs.accuracy(x, ignore="seed"))


@pytest.mark.parametrize("seeds", [[42] * 6, [None] * 5 + [1], [None] * 6])
def test_a_seed_column_that_says_nothing_is_no_obstacle(seeds):
    scores = [0.81, 0.83, 0.82, 0.85, 0.8, 0.84]
    result = hs.seeds({"seed": seeds, "acc": scores})
    assert result.confidence() == hs.seeds({"acc": scores}).confidence()


def test_a_repeated_or_merely_named_index_is_not_an_item():
    parts = [pd.DataFrame({"new": 1, "old": np.arange(200) < 170})]
    table = pd.concat(parts + [pd.DataFrame({"new": [0] * 20, "old": 1})] * 3).astype(int)
    expected = hs.compare(table["new"].to_numpy(), table["old"].to_numpy())
    assert expected.verdict == "worse"
    same(hs.compare(table["new"], table["old"]), expected)
    same(hs.compare(table, score=["new", "old"]), expected)
    named = table.set_axis(pd.Index(["dev", "test"] * 130, name="split"))
    same(hs.accuracy(named["new"]), hs.accuracy(200, 260))
    same(hs.compare(named["new"], named["old"]), expected)
    assert estimates(hs.leaderboard(named))["new"] == pytest.approx(200 / 260)
    with pytest.raises(hs.InputError, match="differ and repeat"):
        hs.compare(table["new"], table["old"].sort_index())


def test_labelled_inputs_are_aligned_on_their_index():
    rng = np.random.default_rng(0)
    p, sd = pd.Series(rng.random(300)), pd.Series(rng.uniform(0.5, 2, 300))
    y, noisy, groups = (rng.random(300) < p) * 1, p + sd * rng.normal(size=300), p.rank() // 10
    calls = [
        lambda f: hs.calibration(y, f(p)).table(),
        lambda f: hs.regression_calibration(noisy, f(p), f(sd)).table(),
        lambda f: hs.metric("auc", y, {"a": f(p), "b": f(sd)}, cluster=f(groups)).table(),
        lambda f: hs.mean(p, cluster=f(groups)).table(),
        lambda f: hs.compare(noisy, f(p)).table(),
        lambda f: hs.rate(y, f(sd)).table(),
        lambda f: hs.ensemble([noisy, f(p)], sd=[f(sd), sd]).to_dataframe(),
        lambda f: pd.DataFrame(hs.recalibrate.isotonic(y, f(p)).apply([0.3])),
        lambda f: pd.DataFrame([hs.frequentist.paired_t(noisy, f(p))]),
        lambda f: pd.DataFrame([hs.frequentist.cluster_robust(p, f(groups))]),
    ]
    for call in calls:
        pd.testing.assert_frame_equal(call(pd.Series.sort_values), call(pd.Series.copy))
    with pytest.raises(hs.InputError, match=r"another index.*to_numpy"):
        hs.calibration(y, p.set_axis(range(1, 301)))
    with pytest.raises(hs.InputError, match="cluster has none"):
        hs.metric("auc", y, p.sort_values(), cluster=groups.to_numpy())


TRIALS = pd.DataFrame({"value": [0.9, 0.91, 0.4, 0.92, 0.93], "params_lr": range(5)})


@pytest.mark.parametrize(
    "columns",
    [
        {"state": ["COMPLETE"] * 2 + ["PRUNED"] + ["COMPLETE"] * 2},
        {"State": ["finished"] * 2 + ["preempting"] + ["finished"] * 2},
        {"status": list("abcde"), "Status": ["FINISHED"] * 2 + ["FAILED"] + ["FINISHED"] * 2},
        {"seed": range(5), "status": ["success"] * 2 + ["error"] + ["success"] * 2},
    ],
)
def test_runs_that_did_not_finish_stop_every_analysis(columns):
    trials = TRIALS.assign(**columns)
    for call in ("hs.mean(trials, score='value')", "hs.metric('mean', 'value', data=trials)"):
        result = followed(call, r"1 run that did not finish: 'row 2 \(", trials=trials)
        assert result.confidence().estimate == pytest.approx(0.915)
    call = "hs.regression(trials, y='value', x='params_lr')"
    assert followed(call, "did not finish", trials=trials).dropped == ["1 of 5 runs"]


def test_conclusions_from_incomplete_data_say_so_in_every_form(tmp_path):
    losses = [0.3, 0.31, np.nan, np.nan, np.nan, 0.5, 0.51, 0.52, 0.5, 0.53]
    runs = {"config": list("aaaaabbbbb"), "seed": range(10), "loss": losses}
    result = hs.seeds(runs, better="lower", missing="drop")
    result.save(tmp_path / "result.nc")
    gap = hs.load(tmp_path / "result.nc").compare("a", "b")
    assert "a is better than b, as far as they finished" in printed(gap)
    texts = [hs.report(runs, better="lower", missing="drop").conclusion]
    for one in (result, gap):
        texts += [printed(one), one.to_latex(), one.to_markdown(), one.to_csv(), one.to_json()]
    assert all("only for what finished, without 3 of 10 scores" in text for text in texts)
    answers = {
        "item": range(10),
        "status": ["finished"] * 4 + ["failed"] * 6,
        "ok": [1] * 4 + [0] * 6,
    }
    assert hs.accuracy(answers, missing="drop").dropped == ["6 of 10 rows"]


SUMMARIES = pd.DataFrame({"model": ["A", "B"], "mean": [91.2, 90.5], "std": [0.4, 0.5], "n": 5})
WELCH = stats.ttest_ind_from_stats(91.2, 0.4, 5, 90.5, 0.5, 5, equal_var=False).pvalue


@pytest.mark.parametrize(
    "table",
    [
        SUMMARIES,
        SUMMARIES.rename(columns={"mean": "acc_mean", "std": "acc_std", "n": "n_seeds"}),
        SUMMARIES[["model", "n"]].assign(acc=["91.2 ± 0.4", "90.5 ± 0.5"]),
    ],
)
def test_a_mean_with_its_sd_is_of_n_runs(table):
    boards = [hs.leaderboard(table), hs.seeds(table)]
    first = [board.confidence(label="A") for board in boards]
    first.append(hs.mean(table, where={"model": "A"}).confidence())
    expected = stats.t.interval(0.95, 4, 91.2, 0.4 / 5**0.5)
    assert list(map(ends, first)) == [pytest.approx(expected)] * 3
    gaps = [boards[0].compare("A", "B"), hs.compare(table), hs.compare(table[:1], table[1:])]
    gaps.append(hs.report(table).result)
    assert [gap.confidence().p_value for gap in gaps] == [pytest.approx(WELCH)] * 4


def test_an_sd_needs_the_number_of_runs():
    table = SUMMARIES.drop(columns="n")
    assert "on 5 runs" in printed(followed("hs.leaderboard(t)", "how many runs", t=table, N=5))
    with pytest.raises(hs.InputError, match="may count test items"):
        hs.leaderboard(table, n=10_000)


def test_a_prediction_is_not_a_score():
    table = pd.DataFrame({"id": range(40), "label": [0, 1] * 20, "pred": [0, 1] * 20})
    words = table.replace({"label": {0: "cat", 1: "dog"}, "pred": {0: "cat", 1: "dog "}})
    for data in (table, words):
        for options in ({}, {"score": "pred"}):
            for result in (hs.report(data, **options).result, hs.accuracy(data, **options)):
                same(result, hs.accuracy(40, 40))
    assert hs.mean(table, score="pred").confidence().estimate == 0.5


def test_a_folder_of_models_is_not_one_system(tmp_path):
    for name, right in {"gpt": 45, "llama": 25}.items():
        pd.DataFrame({"correct": np.arange(50) < right}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    for call in ("hs.accuracy(p)", "hs.mean(p)", "hs.metric('mean', 'correct', data=p)"):
        followed(call, "'file' has several values: 'gpt', 'llama'", p=tmp_path)
    same(hs.accuracy(tmp_path, ignore="file"), hs.accuracy(70, 100))


def test_an_index_or_an_average_is_not_a_model(tmp_path):
    table = QUESTIONS[["a", "b"]].assign(c=QUESTIONS["a"] * QUESTIONS["b"])
    table.assign(Average=table.mean(axis=1)).to_csv(path := tmp_path / "wide.csv")
    for data in (path, pd.read_csv(path)):
        for result in (
            hs.leaderboard(data, columns="model"),
            hs.report(data, columns="model").result,
        ):
            same(result, hs.leaderboard(table))
            assert "'Average', as an index or a summary" in " ".join(result.notes)


def test_a_task_with_one_item():
    answers = grid(model=list("xyz"), item=range(41))
    answers["task"] = np.where(answers["item"] == 40, "rare", answers["item"] % 2)
    for scores in (np.random.default_rng(0).random(123), np.arange(123) % 3 > 0):
        table = answers.assign(score=scores)
        by_task, pooled = hs.leaderboard(table), hs.leaderboard(table, ignore="task")
        assert estimates(by_task) == pytest.approx(estimates(pooled))
        width = pooled.confidence(label="x").width
        assert by_task.confidence(label="x").width == pytest.approx(width, rel=0.1)
        assert by_task.credible("task_score", ("x", "rare")).width > 0.5


def test_columns_named_like_items_that_nest_or_cross():
    table = grid(doc_id=range(8), part=range(5)).assign(question_id=range(40))
    table["correct"] = table["doc_id"] % 2
    expected = hs.accuracy(table["correct"].to_numpy(), cluster=table["doc_id"].to_numpy())
    same(hs.accuracy(table, score="correct"), expected)
    crossed = table.drop(columns="question_id").rename(columns={"part": "prompt"})
    result = followed("hs.accuracy(t, score='correct')", "could each be the item", t=crossed)
    assert "40 attempts at 8 items" in printed(result)


def test_crossed_clusters_are_no_narrower_than_either():
    rng = np.random.default_rng(0)
    votes = grid(topic=range(12), worker=range(12), vote=range(2))
    lean = rng.normal(0, 1.2, 12)[votes["topic"]] + rng.normal(0, 1.2, 12)[votes["worker"]]
    votes = votes.assign(a="x", b="y", winner=np.where(rng.logistic(lean) > 0, "x", "y"))

    def width(cluster):
        return hs.arena(votes, cluster=cluster).confidence("rating", "x").width

    assert width(["topic", "worker"]) > 1.1 * max(width("topic"), width("worker"))
    scores = votes.assign(won=votes["winner"] == "x")
    call = "hs.accuracy(scores, score='won', cluster=['topic', 'worker'])"
    followed(call, "cross each other", scores=scores)


def test_two_way_clusters_cover():
    rng, hits = np.random.default_rng(1), []
    votes = grid(prompt=range(15), worker=range(15)).assign(a="x", b="y")
    for _ in range(120):
        lean = rng.normal(size=15)[votes["prompt"]] + rng.normal(size=15)[votes["worker"]]
        winners = np.where(rng.logistic(lean) > 0, "x", "y")
        result = hs.arena(votes.assign(winner=winners), cluster="worker")
        hits.append(
            [1000 in interval("rating", "x") for interval in (result.credible, result.confidence)]
        )
    for column in np.transpose(hits):
        assert_rate_at_least(column, 0.94)


def test_public_tables_with_repeats():
    bench = hs.accuracy(public_data("agents/taubench_airline.csv"))
    assert bench.confidence().estimate == pytest.approx(0.42)
    assert "200 attempts at 50 items" in printed(bench)
    assert "60 items in 15 clusters" in printed(
        hs.leaderboard(public_data("llm_items/matharena_aime_II.csv"))
    )
    curves = hs.report(public_data("nanogpt"), better="lower").result
    assert sorted(estimates(curves, "final").values()) == pytest.approx(
        [3.27761, 3.27846], abs=1e-5
    )


def markdown(table, path):
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(object)]
    path.write_text("".join(f"| {' | '.join(map(str, row))} |\n" for row in rows))


FORMATS = {
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "b.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "a.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "a.json": lambda table, path: table.to_json(path, orient="records"),
    "b.json": lambda table, path: path.write_text(json.dumps(table.to_dict("list"))),
    "a.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
    "a.npz": lambda table, path: np.savez(path, **table.to_dict("list")),
    "a.md": markdown,
}
CALLS = {
    "accuracy": lambda data: hs.accuracy(data, score="ok"),
    "mean": lambda data: hs.mean(data, score="ok"),
    "compare": lambda data: hs.compare(data, score="ok"),
    "leaderboard": lambda data: hs.leaderboard(data, score="ok"),
    "rate": lambda data: hs.rate(data, 1, score="ok"),
    "metric": lambda data: hs.metric("mean", "ok", data=data),
    "calibration": lambda data: hs.calibration("ok", "x", data=data),
    "regression_calibration": lambda data: hs.regression_calibration("ok", "x", "x", data=data),
    "regression": lambda data: hs.regression(data, y="ok", x="x"),
    "seeds": lambda data: hs.seeds(data, score="ok"),
    "suite": lambda data: hs.suite(data, score="ok"),
    "variance": lambda data: hs.variance(data, score="ok", sources=["x"]),
    "arena": lambda data: hs.arena(data, a="x", b="ok", winner="side"),
    "report": lambda data: hs.report(data, score="ok"),
}
SPELLINGS = {
    "model": ["model", "Arch", "params.algo"],
    "task": ["task", "game", "config/env_name"],
    "item": ["item", "question_id", "Doc ID"],
    "seed": ["seed", "params.seed", "random_seed"],
    "fold": ["fold", "cv_fold"],
    "step": ["step", "train/global_step"],
}


@st.composite
def designs(draw):
    """The names of some roles' columns, with their numbers of levels."""
    roles = draw(st.lists(st.sampled_from(list(SPELLINGS)), min_size=1, max_size=3, unique=True))
    return {
        role: (draw(st.sampled_from(SPELLINGS[role])), draw(st.integers(2, 3))) for role in roles
    }


class Seen(Exception):
    pass


@settings(max_examples=12)
@given(designs())
def test_one_table_has_the_same_roles_in_every_function_and_format(tmp_path_factory, design):
    levels = {
        name: [f"{role[0]}{i}" for i in range(count)] for role, (name, count) in design.items()
    }
    table = grid(**levels, copy=[0, 1]).drop(columns="copy")
    table = table.assign(
        ok=np.arange(len(table)) % 2, x=np.linspace(0.1, 0.9, len(table)).round(3), side="a"
    )
    folder = tmp_path_factory.mktemp("formats")
    inputs = [table, table.to_dict("list"), table.to_dict("records"), pl.from_pandas(table).lazy()]
    inputs += [pa.Table.from_pandas(table), table.set_index(list(levels))]
    for name, write in FORMATS.items():
        write(table, folder / name)
        inputs.append(folder / name)

    def stop(rows, roles):
        raise Seen(
            len(rows.frame),
            {r: (rows.of(r)[0], rows.count(*rows.of(r))) for r in SPELLINGS if rows.of(r)},
        )

    with pytest.MonkeyPatch.context() as patch:
        # Every analysis passes this step once it has chosen its rows and found their roles.
        patch.setattr("howsure.data.labelling.labels_of", stop)
        for name, call in CALLS.items():
            for data in inputs:
                with pytest.raises((Seen, hs.InputError)) as seen:
                    call(data)
                if seen.type is not Seen:
                    assert name == "report"
                    continue
                assert seen.value.args == (len(table), design), (name, data)
