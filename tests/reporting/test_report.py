import shlex
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from simulated import COLUMNS, seed_study
from support import ROOT, public_data

import howsure as hs
from howsure.cli import main

NAMES = ["<b>x</b>", "a_b&c%", "$x$", "<script>document.title='run'</script>"]


def per_item(models, attempts=1):
    levels = {"Model": NAMES[:models], "question_id": range(60), "attempt": range(attempts)}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    rates = np.repeat([0.95, 0.5, 0.45, 0.4][:models], 60 * attempts)
    rows["correct"] = np.random.default_rng(0).random(len(rows)) < rates
    return rows if attempts > 1 else rows.drop(columns="attempt")


RUNS = seed_study(np.random.default_rng(0), 3, 4, 3)[0]
SEEDS = RUNS.query("fold == 0").drop(columns="fold")
VOTES = pd.DataFrame(
    {
        "model_a": list("xyzxyz") * 5,
        "model_b": list("yzxzxy") * 5,
        "winner": ["model_a", "tie", "model_b"] * 10,
    }
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.sources = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("data", "options", "same"),
    [
        (per_item(1), {}, lambda d: hs.accuracy(d["correct"])),
        (per_item(1, 3), {}, lambda d: hs.accuracy(d, score="correct", item="question_id")),
        (per_item(2), {}, lambda d: hs.compare(*d["correct"].to_numpy().reshape(2, -1))),
        (
            per_item(4, 2),
            {},
            lambda d: hs.leaderboard(d, score="correct", model="Model", item="question_id"),
        ),
        (SEEDS, {}, lambda d: hs.seeds(d, **COLUMNS)),
        (RUNS, {}, lambda d: hs.seeds(d, **COLUMNS, fold="fold")),
        (
            RUNS.rename(columns={"fold": "game"}),
            {},
            lambda d: hs.suite(d, score="score", model="config", task="game", seed="seed"),
        ),
        (
            pd.DataFrame({"model": list("abc"), "top1": [81.2, 79.9, 70.4]}),
            {"n": 5000},
            lambda d: hs.leaderboard(d, score="top1", model="model", n=5000),
        ),
        (VOTES, {}, hs.arena),
    ],
)
def test_the_design_decides_the_analysis(data, options, same):
    found = hs.report(data, **options)
    pd.testing.assert_frame_equal(found.result.table(), same(data).table())
    page = Page(found.html)
    assert found.conclusion in page.text
    assert not {"b", "script", "link"} & set(page.tags)
    assert page.sources
    assert all(source.startswith("data:image/png") for source in page.sources)


@pytest.mark.parametrize(
    ("data", "cause", "settled"),
    [
        (
            SEEDS.assign(f1=0.5 + SEEDS.index / 100).rename(columns={"score": "acc"}),
            "score=",
            {"score": "acc"},
        ),
        (SEEDS.assign(method=SEEDS["seed"] % 2), "model=", {"model": ["config", "method"]}),
        (SEEDS.rename(columns={"seed": "k"}), "item=.* seed=", {"seed": "k"}),
        (
            per_item(1, 2)
            .rename(columns={"attempt": "shots"})
            .astype({"shots": str})
            .replace({"shots": {"0": "zero", "1": "few"}}),
            "attempt='shots'",
            {"attempt": "shots"},
        ),
        (pd.DataFrame({"model": ["a", "b"], "acc": [0.8, 0.7]}), "n=", {"n": 100}),
        (SEEDS.rename(columns={"score": "loss"}), "better=", {"better": "lower"}),
    ],
)
def test_two_readings_stop_it_and_the_named_option_settles_them(data, cause, settled):
    with pytest.raises(hs.InputError, match=cause):
        hs.report(data)
    assert hs.report(data, **settled).result.diagnostics.ok


@pytest.mark.parametrize("models", [1, 2])
def test_tasks_that_reuse_ids_have_separate_items(models):
    rows = per_item(models)
    tasks = rows.assign(task=rows["question_id"] // 20, question_id=rows["question_id"] % 20)
    found, same = (hs.report(data).result.table() for data in (tasks, rows))
    pd.testing.assert_frame_equal(found, same)


def test_a_size_is_used_or_refused():
    for data, size in [(per_item(1), {"n": 100}), (SEEDS, {"se": 0.1})]:
        with pytest.raises(hs.InputError, match=f"{next(iter(size))}=.*this design"):
            hs.report(data, **size)
    scores = pd.DataFrame({"model": list("abc"), "acc": [0.8, 0.7, 0.6], "se": 0.2, "size": 900})
    same = hs.leaderboard(scores.drop(columns="se"), score="acc", model="model", n=900)
    pd.testing.assert_frame_equal(hs.report(scores, n="size").result.table(), same.table())


def test_the_printed_command_makes_the_same_page_and_no_input_is_replaced(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my runs").mkdir()
    for name, rows in per_item(2).groupby("Model"):
        rows.drop(columns="Model").assign(split="test").to_csv(
            f"my runs/{len(name)}.csv", index=False
        )
    assert main(["report", "my runs", "--where", "split=test", "--rope", "0.02"]) == 0
    assert "howsure.compare" in capsys.readouterr().out
    first = (tmp_path / "report.html").read_text()
    command = next(
        line for line in Page(first).text.splitlines() if line.startswith("howsure report")
    )
    assert main([*shlex.split(command)[1:], "-o", "again.html"]) == 0
    assert (tmp_path / "again.html").read_text() == first
    assert main(["report", "my runs", "-o", "my runs/8.csv"]) == 2
    assert "among the inputs" in capsys.readouterr().err


LOGS = ROOT / "tests" / "logs"


def test_logs_of_two_runs_stop_it_until_one_is_picked():
    where = {"task": "small", "filter": "none"}
    with pytest.raises(hs.InputError, match="seed='run'"):
        hs.report(LOGS / "lm_eval", score="acc", where=where)
    runs = sorted(hs.read(LOGS / "lm_eval", where=where)["run"].unique())
    found = hs.report(LOGS / "lm_eval", score="acc", where=where | {"run": runs[:2]})
    sides = (hs.read(LOGS / "lm_eval", where=where | {"run": run}) for run in runs[:2])
    same = hs.compare(*sides, score="acc")
    pd.testing.assert_frame_equal(found.result.table(), same.table())
    found = hs.report(LOGS / "lm_eval", score="acc", where=where, seed="run")
    assert found.result.analysis == "seeds"


@pytest.mark.parametrize(
    ("path", "options", "estimate"),
    [
        ("lm_eval/all_wrong", {"where": {"filter": "strict-match"}}, 0),
        ("lm_eval/mmlu_pro_plus", {}, 0.376429),
        ("inspect/log_streaming.eval", {}, 0.75),
        ("llm_items/langchain_data_tool_use_FULL.csv", {"columns": "model"}, 1),
    ],
)
def test_public_logs_and_tables(path, options, estimate):
    rows = hs.report(public_data(path), **options).result.table()
    assert rows.query("kind == 'confidence'")["estimate"].iloc[0] == pytest.approx(
        estimate, abs=1e-6
    )


def test_imagenette_needs_only_its_score():
    found = hs.report(public_data("imagenette/imagenette2_last_metrics.csv"), score="val_accuracy")
    assert found.conclusion.startswith("On val_accuracy, resnext50 is the best of 3, and")
    assert "20 folds, by column 'fold'." in found.inferred


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_fits_a_phone_and_prints_in_chromium(tmp_path):
    from playwright.sync_api import sync_playwright

    hs.report(per_item(4), output=tmp_path / "report.html")
    with sync_playwright() as tools:
        browser = tools.chromium.launch(executable_path=shutil.which("chromium"))
        tab, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((tmp_path / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [tab.url]
        assert tab.title().startswith("On accuracy, <b>x</b> is the best of 4, and")
        assert all(name in tab.inner_text("body") for name in NAMES)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 720, "height": 1000})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 720
        browser.close()
