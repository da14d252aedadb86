"""Files of lm-evaluation-harness. Those in tests/logs come from the harness itself."""

import gzip
import json
import math
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, printed, public_data

import howsure as hs
from howsure.cli import main
from howsure.data.formats.logs import count_behind

LOGS = ROOT / "tests" / "logs" / "lm_eval"
ALPHA, BETA = LOGS / "toy__alpha", LOGS / "toy__beta"
ACC = {"metric": "acc"}


def file(folder, start):
    return sorted(folder.glob(f"{start}*"))[0]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def rewrite(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def alpha(tmp_path):
    return shutil.copytree(ALPHA, tmp_path / "alpha")


@pytest.mark.parametrize("results", sorted(LOGS.rglob("results_*")), ids=lambda path: path.name)
def test_reproduces_every_reported_score(results):
    reported = json.loads(results.read_text())
    expected = {
        (task, *key.split(",")): value
        for task in reported["configs"]
        for key, value in reported["results"][task].items()
        if "," in key and "stderr" not in key
    }
    run = results.stem.removeprefix("results_")
    for frame in (hs.read(results), hs.read(LOGS, where={"run": run})):
        assert set(frame["model"]) == {reported["model_name"]}
        found = frame.groupby(["task", "metric", "filter"])["score"].mean().to_dict()
        if (log_likelihood := found.pop(("cloze", "log_likelihood", "none"), None)) is not None:
            assert math.exp(-log_likelihood) == pytest.approx(found["cloze", "perplexity", "none"])
        assert found == pytest.approx(expected)
        assert not any("add up" in note for note in frame.attrs["notes"])


def test_columns():
    shared = ["model", "run", "task", "metric", "filter", "score"]
    assert list(hs.read(file(ALPHA, "samples_echo")))[:9] == [
        *shared,
        "item",
        "item_hash",
        "attempt",
    ]
    summary = hs.read(file(ALPHA, "results"), where={"metric": "brier_score"})
    assert list(summary)[:8] == [*shared, "n", "se"]
    assert (summary["n"][0], summary["better"][0]) == (6, "lower")
    assert math.isnan(summary["se"][0])


def test_filters_are_never_mixed():
    echo = file(ALPHA, "samples_echo")
    with pytest.raises(hs.InputError, match="'filter' has several values: 'word', 'letter'"):
        hs.accuracy(echo)
    with pytest.raises(hs.InputError, match="several values"):
        hs.accuracy(echo, where={"filter": ["word", "letter"]})
    assert "3 of 5" in printed(hs.accuracy(echo, where={"filter": "word"}))
    word, letter = (hs.read(echo, where={"filter": name}) for name in ("word", "letter"))
    with pytest.raises(hs.InputError, match="one metric and filter"):
        hs.compare(word, letter)


def test_tasks_pool_to_their_groups_score():
    reported = json.loads(file(ALPHA, "results").read_text())["groups"]["parity"]["acc,none"]
    for data in (ALPHA, file(ALPHA, "results")):
        result = hs.accuracy(data, score="acc", where={"group": "parity"})
        assert (result.model.n.item(), result.confidence().estimate) == (
            10,
            pytest.approx(reported),
        )


def test_tasks_may_differ_in_metric():
    where = {"metric": ["acc", "exact_match"], "filter": ["none", "word"]}
    assert hs.accuracy(ALPHA, where=where).model.n.item() == 15
    with pytest.raises(hs.InputError, match="'metric' has several"):
        hs.accuracy(ALPHA, where={"task": ["cloze", "text"], "filter": "none"})


def test_pairs_are_not_scores():
    with pytest.raises(hs.InputError, match="'word_perplexity' has no single number"):
        hs.read(file(ALPHA, "samples_text"))
    with pytest.raises(hs.InputError, match="not known to be a count"):
        hs.accuracy(ALPHA, score="brier_score")


def test_runs_are_not_attempts():
    with pytest.raises(hs.InputError, match="not attempts"):
        hs.accuracy(BETA, score="acc")
    with pytest.raises(hs.InputError, match="'run' has several"):
        hs.accuracy(sorted(BETA.glob("results*")), score="acc")
    with pytest.raises(hs.InputError, match="'model' has several"):
        hs.accuracy(LOGS, score="acc")


def test_an_analysis_of_runs_gets_each_runs_mean():
    def runs(data, **where):
        result = hs.seeds(data, score="acc", where=where)
        return [one.estimate for one in result.quantity().recommended if one]

    reported = runs(sorted(LOGS.rglob("results*")), task="small")
    assert reported and runs(LOGS, task="small") == pytest.approx(reported)
    with pytest.raises(hs.InputError, match="'task' has several"):
        runs(LOGS, group="parity")


@pytest.mark.parametrize("options", [{}, {"cluster": "task"}, {"paired": False}])
def test_paths_and_frames_agree(options, tmp_path):
    beta = [file(BETA, "samples_small"), file(BETA, "samples_large")]
    hs.read(*beta).to_csv(tmp_path / "beta.csv", index=False)
    expected = hs.compare(ALPHA, beta, score="acc", **options)
    assert "toy/alpha − toy/beta" in repr(expected)
    for other in (hs.read(beta).sample(frac=1, random_state=0), tmp_path / "beta.csv"):
        found = hs.compare(hs.read(ALPHA), other, score="acc", **options)
        pd.testing.assert_frame_equal(found.table(), expected.table())


def test_pairing_is_by_task_and_doc_id(alpha):
    for path in alpha.glob("samples*"):
        rewrite(path, rows_of(path)[::-1])
    assert hs.compare(alpha, ALPHA, where=ACC).model.counts.tolist() == [0, 0, 7, 3]
    with pytest.raises(hs.InputError, match="share no items"):
        hs.compare(file(ALPHA, "samples_small"), file(ALPHA, "samples_large"), score="acc")


def test_pairing_checks_doc_hash(alpha):
    path = file(alpha, "samples_small")
    rewrite(path, [row | {"doc_id": 5 - row["doc_id"]} for row in rows_of(path)])
    with pytest.raises(hs.InputError, match=r"\('small', '5'\) is not the same question"):
        hs.compare(path, file(ALPHA, "samples_small"), score="acc")
    with pytest.raises(hs.InputError, match="not the same question"):
        hs.leaderboard([path, file(BETA, "samples_small")], score="acc")
    assert hs.compare(alpha, ALPHA, where=ACC, item="item_hash").model.counts.tolist() == [
        0,
        0,
        7,
        3,
    ]


def test_samples_that_do_not_add_up_are_reported(alpha):
    path = file(alpha, "samples_echo")
    rewrite(path, rows_of(path)[1:])
    for data in (path, hs.read(path)):
        (note,) = hs.accuracy(data, where={"filter": "word"}).notes
        assert "0.5 on 4 items, where 0.6 on 5 is reported" in note
        assert not hs.accuracy(data, where={"filter": "letter"}).notes


def test_damaged_samples(alpha):
    path = file(alpha, "samples_large")
    text = path.read_text()
    path.write_text(text[:-40])
    with pytest.raises(hs.InputError, match=r"Line 4 of .* not valid JSON"):
        hs.read(alpha)
    path.write_text(text * 2)
    with pytest.raises(hs.InputError, match="doc_id 0 more than once"):
        hs.read(alpha)


def test_nan_and_late_metrics(alpha):
    first, *rest = rows_of(path := file(alpha, "samples_large"))
    rest[0]["acc"] = math.nan
    rewrite(
        path, [{k: v for k, v in first.items() if k != "acc_norm"} | {"metrics": ["acc"]}, *rest]
    )
    assert hs.read(path)["metric"].value_counts().to_dict() == {"acc": 4, "acc_norm": 3}
    with pytest.raises(hs.InputError, match=r"1 empty score .*toy/alpha large 1"):
        hs.accuracy(path, score="acc")
    assert hs.accuracy(path, score="acc", missing="drop").model.n.item() == 3


def test_samples_without_results(alpha):
    file(alpha, "results").unlink()
    result = hs.accuracy(file(alpha, "samples_large"), score="acc")
    assert "its model is called 'alpha'" in result.notes[0]


def test_gzipped_files_and_copies(alpha):
    for path in list(alpha.iterdir()):
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    pd.testing.assert_frame_equal(hs.read(alpha), hs.read(ALPHA))
    pd.testing.assert_frame_equal(hs.read(ALPHA, alpha), hs.read(ALPHA))


@pytest.mark.parametrize("version", ["0.4.4", "0.4.2"])
def test_older_samples_name_neither_filter_nor_metrics(alpha, tmp_path, version):
    path = file(alpha, "samples_echo")
    rows = [{k: v for k, v in r.items() if k not in ("filter", "metrics")} for r in rows_of(path)]
    rewrite(path, rows)
    if version == "0.4.2":
        results = json.loads(file(alpha, "results").read_text())
        del results["model_name"], results["n-samples"]
        results["config"]["model_args"] = "pretrained=toy/alpha"
        (tmp_path / "results.json").write_text(json.dumps(results))
        (path := tmp_path / "pretrained__toy__alpha_echo.jsonl").write_text(
            json.dumps(rows, indent=2)
        )
    columns = ["model", "task", "metric", "filter", "item", "score"]
    pd.testing.assert_frame_equal(
        hs.read(path)[columns], hs.read(file(ALPHA, "samples_echo"))[columns]
    )


def test_the_log_says_which_way_is_better(alpha):
    path = file(alpha, "results")
    path.write_text(path.read_text().replace('"acc": true', '"acc": false'))
    assert hs.compare(alpha, hs.read(alpha), where=ACC).better == "lower"
    with pytest.raises(hs.InputError, match="disagree"):
        hs.compare(alpha, ALPHA, where=ACC)


def test_a_score_is_a_count_only_if_it_is_one():
    def summary(values):
        return np.mean(values), len(values), np.std(values, ddof=1) / np.sqrt(len(values))

    assert count_behind(*summary([1, 1, 0, 0, 1]), "custom") == 3
    assert count_behind(*summary([1, 0.5, 0.5, 0, 1]), "acc") is None
    assert count_behind(0.6, 5, math.nan, "f1") is None
    assert count_behind(0.61, 5, math.nan, "acc") is None
    assert count_behind(0.6, math.nan, 0.1, "acc") is None


def test_summaries_are_ranked_by_their_counts_or_else_their_errors():
    def method(metric):
        rows = hs.read(file(ALPHA, "results"), where={"metric": metric}).head(1)
        board = hs.leaderboard(pd.concat([rows, rows.assign(model="copy")]))
        return board.quantity().recommended_method

    assert (method("acc"), method("perplexity")) == ("wilson", "t")
    with pytest.raises(hs.InputError, match="no standard error"):
        method("brier_score")


def test_a_reported_score_that_is_absent_is_empty(alpha):
    results = json.loads((path := file(alpha, "results")).read_text())
    results["results"]["large"]["acc,none"] = None
    path.write_text(json.dumps(results))
    with pytest.raises(hs.InputError, match=r"1 empty score .*large"):
        hs.accuracy(path, score="acc")


def test_results_files_are_compared_as_independent():
    a, b = file(ALPHA, "results"), file(BETA, "results")
    expected = hs.compare(hs.accuracy(7, 10), hs.accuracy(5, 10)).table()
    pd.testing.assert_frame_equal(hs.compare(a, b, score="acc").table(), expected)
    with pytest.raises(hs.InputError, match="no items to pair"):
        hs.compare(a, b, score="acc", paired=True)


def test_the_command(capsys):
    assert main(["accuracy", str(ALPHA), "--where", "filter=word"]) == 0
    assert "3 of 5" in capsys.readouterr().out


def test_comparing_logs_needs_no_heavy_library():
    paths = [str(file(folder, "samples_large")) for folder in (ALPHA, BETA)]
    code = (
        f"import sys, howsure.cli; howsure.cli.main(['compare', *{paths}, '--score', 'acc']);"
        "print(sorted({'xarray', 'scipy.stats', 'scipy.interpolate'} & set(sys.modules)))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "The difference is" in output
    assert output.endswith("[]\n")


def test_public_gsm8k():
    folder = public_data("lm_eval/gsm8k")
    frame = hs.read(*sorted(folder.glob("results*")))
    assert list(frame["score"]) == [0.75, 0.78, 0.77, 0.81]
    result = hs.accuracy(file(folder, "samples"))
    assert "on 3 items, where 0.75 on 100 is reported" in result.notes[0]


def test_public_groups_and_all_wrong():
    paths = sorted(public_data("lm_eval/mmlu_pro_plus").iterdir())
    found = [hs.accuracy(path) for path in paths]
    assert [result.model.n.item() for result in found] == [1400, 1400]
    assert [r.confidence().estimate for r in found] == pytest.approx([0.365714, 0.376429], abs=1e-6)
    none = hs.accuracy(public_data("lm_eval/all_wrong"), where={"filter": "strict-match"})
    assert "0 of 1,319" in printed(none)


def test_public_old_layout():
    path = public_data("lm_eval/old_layout")
    frame = hs.read(path).set_index(["task", "metric"])
    assert set(frame["model"]) == {"EleutherAI/pythia-v1.1-160m@step143000"}
    assert math.isnan(frame.loc[("lambada_openai", "ppl"), "n"])
    assert "741 of 1,000" in printed(hs.accuracy(path, score="acc", where={"task": "sciq"}))
