import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ends, printed, public_data

import howsure as hs


def test_langchain_matches_the_published_intervals():
    result = hs.leaderboard(public_data("llm_items/langchain_data_tool_use_FULL.csv"))
    for model, expected in {
        "claude-2.1": (0.838902, 0.998795),
        "mixtral-8x7b-instruct": (0.384354, 0.781803),
        "llama-v2-13b-chat": (0.001205, 0.161098),
    }.items():
        assert ends(result.credible(label=model, method="eti")) == pytest.approx(expected, abs=5e-4)


def test_matharena_attempts_count_as_fifteen_problems():
    path = public_data("llm_items/matharena_aime_II.csv")
    table = pd.read_csv(path)
    attempts = hs.leaderboard(table.astype({"Question": int}), item="Question")
    clusters = hs.leaderboard(path, item="Question", cluster=r"^\d+")
    found = attempts.confidence(label="DeepSeek-R1")
    assert ends(found) == pytest.approx(ends(clusters.confidence(label="DeepSeek-R1")))
    assert found.width > 1.4 * hs.accuracy(table["DeepSeek-R1"]).confidence().width
    solved = table.groupby(table.Question.astype(int))["DeepSeek-R1"].max().mean()
    assert attempts.confidence("pass_at_k", ("DeepSeek-R1", 4)).estimate == pytest.approx(solved)


def test_livebench_with_its_gaps_and_repeats():
    table = pd.read_parquet(public_data("llm_items/livebench_13012025.parquet"))
    result = hs.leaderboard(table, item="question_id", task="task", weight="task")
    cells = table.groupby(["model", "task", "question_id"]).score.mean()
    counts = cells.groupby("model").size()
    whole = cells[counts.idxmax()].groupby("task").mean().mean()
    found = result.confidence(label=counts.idxmax())
    assert found.estimate == pytest.approx(whole)
    assert result.confidence(label=counts.idxmin()).width > 5 * found.width
    assert "590 such pairs" in printed(result)


def test_timm_stays_readable():
    path = public_data("timm/results-imagenet.csv")
    with pytest.raises(hs.InputError, match="img_size"):
        hs.leaderboard(path, score="top1", n=50_000)
    result = hs.leaderboard(path, score="top1", model=["model", "img_size"], n=50_000)
    best = result.quantity().labels[0]
    expected = stats.binomtest(45_028, 50_000).proportion_ci(method="wilson")
    assert ends(result.confidence(label=best)) == pytest.approx(100 * np.array(expected))
    assert 3 < result.credible("rank", best).upper < 20
    figure = result.plot()
    assert len(figure.axes[0].get_yticklabels()) == 30 and len(figure.axes[1].patches) == 1556
    lines = repr(result).splitlines()
    assert len(lines) < 65 and max(map(len, lines)) <= 100


def test_park_and_kim_redrawn():
    options = {"score": "accuracy_percent", "n": 10_000}
    result = hs.leaderboard(public_data("park_kim/fig12a.csv"), **options)
    # The bars of 68% reach about 0.37 points each way, so only the worst point stands apart.
    narrow = result.plot("points", x="msa_number").axes[0].collections[1].get_segments()
    assert [np.ptp(bar[:, 1]) / 2 for bar in narrow] == pytest.approx([0.37] * 9, abs=0.01)
    assert all(result.credible("rank", row).lower == 1 for row in result.quantity().labels[:8])
    named = hs.leaderboard(public_data("park_kim/fig12b.csv"), model="label", **options)
    assert named.compare("RX", "ResNet").verdict == "unclear"
    assert named.compare("Alter-ResNet", "Twins").verdict == "better"
