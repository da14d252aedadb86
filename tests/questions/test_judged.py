import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import cohen_kappa_score
from support import assert_close, assert_round_trips, ends, public_data

import howsure as hs


def judged(rows, **options):
    return hs.judged(rows, **{"judge": "judge", "human": "human"} | options)


def verdicts(items=1000, labels=100, key=0):
    rng = np.random.default_rng(key)
    human = rng.random(items) < 0.4
    judge = rng.random(items) < np.where(human, 0.8, 0.05)
    human = np.where(np.arange(items) < labels, human, np.nan)
    return pd.DataFrame({"item": range(items), "judge": judge * 1, "human": human})


ROWS = verdicts()


def test_verdicts_have_a_beta_for_the_judge_and_one_given_each_verdict(tmp_path):
    rng, share = np.random.default_rng(0), ROWS["judge"].mean()
    rate = rng.beta(1000 * share, 1000 * (1 - share), 50_000)
    score = 0
    for verdict, own, chance in ((0, 1 - share, 1 - rate), (1, share, rate)):
        labels, mass = ROWS["human"][ROWS["judge"] == verdict].dropna(), 0.3 + 0.6 * own
        score += chance * rng.beta(labels.sum() + mass, (1 - labels).sum() + mass, 50_000)
    result = judged(ROWS)
    assert_close(result.credible(method="eti"), np.quantile(score, [0.025, 0.975]), 0.03)
    assert_round_trips(result, tmp_path).sensitivity()


def test_several_judges_give_the_regression_estimator():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 2))
    y = x @ [1, 0.5] + rng.normal(0, 0.5, 2000)
    rows = pd.DataFrame(x, columns=["a", "b"]).assign(human=np.r_[y[:400], [np.nan] * 1600])
    result, line = judged(rows, judge=["a", "b"]), LinearRegression().fit(x[:400], y[:400])
    se = np.sqrt((y - line.predict(x))[:400].var() / 400 + line.predict(x).var() / 2000)
    expected = stats.norm.interval(0.95, line.predict(x).mean(), se)
    assert result.confidence().estimate == pytest.approx(line.predict(x).mean())
    assert_close(result.confidence(), expected, 0.04)
    assert_close(result.credible(method="eti"), expected, 0.05)
    assert result.about["worth"][0] == pytest.approx(y[:400].var() / se**2, rel=0.15)


def test_kappa_is_scikit_learns():
    rng = np.random.default_rng(0)
    a = rng.integers(1, 6, 500)
    b, judge = (np.clip(a + rng.integers(-1, end, 500), 1, 5) for end in (2, 4))
    result = judged({"judge": judge, "a": a}, human="a")
    expected = cohen_kappa_score(judge, a, weights="quadratic")
    assert result.credible("agreement").estimate == pytest.approx(expected, abs=0.003)
    both = judged({"judge": judge, "a": a, "b": b}, human=["a", "b"])
    expected = cohen_kappa_score(a, b, weights="quadratic")
    assert both.credible("human_agreement").estimate == pytest.approx(expected, abs=0.003)


def test_alpha_of_krippendorffs_example():
    """Four observers and twelve units, with gaps, in "Computing Krippendorff's alpha" (2011)."""
    cells = {"a": "123321412...", "b": "1233224125.3", "c": ".3332342251.", "d": "12332441251."}
    rows = {name: [None if x == "." else int(x) for x in own] for name, own in cells.items()}
    sums = judged(rows | {"judge": range(12)}, human=list(cells)).model.sums
    assert sums.agreement(sums.totals, True)[1] == pytest.approx([0.849], abs=5e-4)


def test_models_are_paired_and_the_judge_may_favour_one():
    both = pd.concat([ROWS.assign(model="fair"), ROWS.assign(model="favoured")], ignore_index=True)
    both.loc[(both["model"] == "favoured") & (both["item"] % 4 == 0), "judge"] = 1
    result = judged(both)
    gap = result.compare("favoured", "fair")
    assert gap.verdict == "unclear"
    assert result.compare("favoured", "fair", quantity="judge_score").verdict == "better"
    assert gap.credible().width < result.credible(label="favoured").width
    assert_close(result.credible(label="fair"), ends(judged(ROWS).credible()), 0.06)


def test_copies_in_a_cluster_add_nothing():
    copies = pd.concat([ROWS] * 3).rename(columns={"item": "cluster"}).reset_index(drop=True)
    assert_close(judged(copies, cluster="cluster").credible(), ends(judged(ROWS).credible()), 0.08)


def test_labels_that_all_agree_prove_no_more_than_so_many_answers():
    result = judged({"judge": [0] * 500, "human": [0] * 30 + [None] * 470})
    assert result.credible().upper >= hs.accuracy(0, 30).credible().upper * 0.95
    assert judged({"judge": [3] * 50, "human": [4] * 9 + [None] * 41}).credible().width > 0.1


def test_the_planned_labels_give_the_width():
    plan = hs.plan(judged(verdicts(3000, 300)), width=0.06)
    widths = [judged(verdicts(3000, plan.n, key)).confidence().width for key in range(5)]
    assert np.mean(widths) == pytest.approx(0.06, rel=0.1)


@settings(max_examples=3, deadline=None)
@given(st.integers(0, 99))
def test_row_order_and_the_judges_unit_do_not_matter(key):
    other = ROWS.sample(frac=1, random_state=key).eval("judge = 10 * judge")
    assert ends(judged(other).confidence()) == pytest.approx(ends(judged(ROWS).confidence()))
    assert_close(
        judged(other).credible(method="eti"), ends(judged(ROWS).credible(method="eti")), 0.04
    )


def test_labels_that_were_not_picked_at_random_get_a_note():
    rows = verdicts(labels=1000)
    assert (
        "random part"
        in judged(rows.assign(human=rows["human"].where(rows["judge"] == 1))).notes[-1]
    )
    assert not any("random part" in note for note in judged(ROWS).notes)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (verdicts(labels=3), "at least 5"),
        (verdicts(labels=0), "human"),
        (ROWS.assign(judge=ROWS["judge"].where(ROWS["item"] != 7)), "1 empty score"),
        (
            ROWS.assign(judge=ROWS["judge"].astype(str).where(ROWS["item"] != 7, "unparsed")),
            "unparsed",
        ),
    ],
)
def test_refusals(rows, cause):
    with pytest.raises(hs.InputError, match=cause):
        judged(rows)


def test_xstests_known_figures():
    rows = pd.read_csv(public_data("judges/xstest.csv")).query("model == 'llama2orig'")
    rows = rows[~rows["type"].str.startswith("contrast")]
    result = judged(
        rows[["gpt4_label", "final_label"]].eq("2_full_refusal"),
        judge="gpt4_label",
        human="final_label",
    )
    assert result.confidence().estimate == pytest.approx(0.380)
    assert result.credible("judge_score").estimate == pytest.approx(0.304, abs=0.005)
