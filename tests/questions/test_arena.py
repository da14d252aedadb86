import json
from itertools import product

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from studies.arena import ELO, votes
from support import (
    assert_calibrated,
    assert_round_trips,
    assert_same_posterior,
    ends,
    printed,
    public_data,
)

import howsure as hs
from howsure.cli import main
from howsure.data.votes import read_votes
from howsure.models.bradley_terry.density import outcome_chances

RATINGS = np.array([200.0, 50, 0, -250])


def simulated(count=600, ratings=RATINGS, **options):
    return votes(np.random.default_rng(0), ratings, count, **options)


def table(*rows):
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner"])


@pytest.fixture(scope="module")
def result():
    return hs.arena(simulated())


def test_llmfao_matches_evalica():
    golden = pd.read_csv(public_data("llmfao/llmfao-golden.csv"))
    strengths = golden.query("algorithm == 'bradley_terry'").set_index("item")["score"]
    expected = 1000 + 400 * (np.log10(strengths) - np.log10(strengths).mean())
    path = public_data("llmfao/crowd-comparisons.csv")
    clustered, plain = hs.arena(path), hs.arena(path, independent=True)
    for model, rating in expected.items():
        assert clustered.confidence(label=model).estimate == pytest.approx(rating, abs=0.01)
        credible = plain.credible(label=model)
        assert credible.estimate == pytest.approx(rating, abs=credible.width / 8)
        assert clustered.credible(label=model).width > credible.width
    assert "13 clusters" in printed(clustered) and "3,471 ties" in printed(clustered)


def test_llmfao_win_rates_match_evalica():
    golden = pd.read_csv(public_data("llmfao/llmfao-golden.csv"), index_col=[0, 1])["score"]
    frame, rates = pd.read_csv(public_data("llmfao/crowd-comparisons.csv")), []
    frame = frame[(frame[["left", "right"]] == "GPT 4").any(axis="columns")]
    left = frame["left"] == "GPT 4"
    won = frame["winner"] == np.where(left, "left", "right")
    for _, rows in frame.groupby(frame["right"].where(left, frame["left"])):
        wins, ties = won[rows.index].sum(), (rows["winner"] == "tie").sum()
        rates.append(hs.win_rate(wins, len(rows) - wins - ties, ties).confidence().estimate)
    assert np.mean(rates) == pytest.approx(golden["average_win_rate"]["GPT 4"])


@pytest.mark.parametrize("prompts", [0, 300])
def test_the_sandwich_matches_statsmodels(prompts):
    frame = simulated(6000, position=60, prompts=prompts, prompt_sd=200)
    leads = np.eye(4)[frame["model_a"]] - np.eye(4)[frame["model_b"]]
    design = np.column_stack([leads[:, :3], np.ones(len(frame))]) / ELO
    scores = frame["winner"].map({"a": 1, "tie": 0.5, "b": 0}).to_numpy(float)
    errors = (
        {"cov_type": "cluster", "cov_kwds": {"groups": frame["prompt"]}}
        if prompts
        else {"cov_type": "HC0"}
    )
    fitted = sm.GLM(scores, design, sm.families.Binomial()).fit(**errors)
    result = hs.arena(frame, position=True)
    gap = result.compare(0, 3)
    for column, (found, name) in {0: (gap, None), 3: (result, "position_effect")}.items():
        interval, expected = found.confidence(name), fitted.conf_int()[column]
        assert interval.estimate == pytest.approx(fitted.params[column], abs=1e-4)
        assert ends(interval) == pytest.approx(expected, abs=interval.width / 40)
        assert ends(found.credible(name, method="eti")) == pytest.approx(
            expected, abs=interval.width / 10
        )
    assert gap.confidence("win_rate").estimate == pytest.approx(
        special.expit(fitted.params[0] / ELO)
    )


@given(st.floats(-12, 12), st.floats(0, 50))
def test_ties_follow_davidson_and_leave_the_expected_score_logistic(lead, nu):
    win, loss, tie = outcome_chances(np.array(lead), nu)
    assert win + loss + tie == pytest.approx(1)
    assert win + tie / 2 == pytest.approx(special.expit(lead))
    assert tie == pytest.approx(nu * np.sqrt(win * loss))


@pytest.mark.slow
def test_agrees_with_nuts_even_for_an_unbeaten_model():
    frame = simulated(150, position=50)
    frame.loc[frame["model_a"] == 0, "winner"], frame.loc[frame["model_b"] == 0, "winner"] = (
        "a",
        "b",
    )
    fast, nuts = (hs.arena(frame, position=True, engine=engine) for engine in ("auto", "nuts"))
    assert (fast.diagnostics.engine, nuts.diagnostics.engine) == ("importance", "nuts")
    assert_same_posterior(fast, nuts)
    assert "0 won every vote" in fast.notes[0]
    for interval in (fast.credible(label=0), fast.confidence(label=0)):
        assert 1200 < interval.lower < interval.upper < 3000
    assert ends(fast.credible("rank", 0)) == (1, 1)


@pytest.mark.slow
def test_clustered_votes_under_a_narrow_prior_agree_with_nuts():
    frame = simulated(400, position=50, prompts=5, prompt_sd=150, design="uneven")
    fast, nuts = (hs.arena(frame, position=True, prior=60, engine=e) for e in ("auto", "nuts"))
    assert (fast.diagnostics.engine, fast.model.kind) == ("exact", "estimates")
    assert_same_posterior(fast, nuts)


def test_two_clustered_models_have_the_t_interval_under_a_wide_prior():
    gap = hs.arena(simulated(300, RATINGS[:2], prompts=6, prompt_sd=120), prior=4000).compare(0, 1)
    interval = gap.confidence()
    assert ends(gap.credible(method="eti")) == pytest.approx(
        ends(interval), abs=interval.width / 25
    )


@pytest.mark.parametrize("options", [{}, {"ties": 0}, {"prompts": 8, "prompt_sd": 100}])
def test_the_graph_is_in_elo_points_with_the_models_labels(options):
    result = hs.arena(simulated(**options), position=True)
    graph = result.pymc_model
    assert graph.coords["model"] == result.quantity().labels
    assert len(graph.observed_RVs) == 1 and not graph.potentials
    ratings, effects = pm.draw([graph["rating"], graph["position_effect"]], 2000, random_seed=0)
    assert ratings.mean(axis=1) == pytest.approx(1000)
    # In a round robin of four the prior sd is 400 × 3 / 4, once the ratings are centred.
    assert ratings.std(axis=0) == pytest.approx(300, rel=0.08)
    assert effects.std() == pytest.approx(ELO, rel=0.08)


def test_two_way_clusters_are_no_narrower_than_either_way_alone():
    frame = simulated(1500, prompts=15, prompt_sd=120).rename(columns={"prompt": "topic"})
    frame["worker"] = np.arange(1500) % 12
    # Three of the workers always vote for model 1.
    for side in "ab":
        frame.loc[(frame["worker"] < 3) & (frame[f"model_{side}"] == 1), "winner"] = side
    both, *alone = (hs.arena(frame, cluster=c) for c in (["topic", "worker"], "topic", "worker"))
    for find, model in product((hs.Result.credible, hs.Result.confidence), range(4)):
        widest = max(find(one, label=model).width for one in alone)
        assert find(both, label=model).width > 0.97 * widest


def test_calibrated():
    rng, ranks = np.random.default_rng(0), []
    first, second = np.repeat(np.triu_indices(4, 1), 25, axis=1)
    for _ in range(60):
        # In a round robin the prior makes ratings independent, with this sd before centring.
        ratings, even = rng.normal(0, 400 * (3 / 4) ** 0.5, 4), rng.uniform(0, 0.9)
        chances = outcome_chances((ratings[first] - ratings[second]) / ELO, 2 * even / (1 - even))
        winner = np.array(["a", "b", "tie"])[rng.multinomial(1, chances).argmax(axis=1)]
        result = hs.arena({"a": first, "b": second, "winner": winner})
        ranks.append(result.probability(label=0, below=1000 + ratings[0] - ratings.mean()))
    assert_calibrated(ranks)


def test_a_long_chain_of_checkpoints_is_not_shrunk():
    ratings = np.arange(30) * 100.0
    gap = hs.arena(simulated(6000, ratings, design="chain")).compare(29, 0)
    assert gap.credible().estimate == pytest.approx(gap.confidence().estimate, rel=0.02)


def test_many_votes_on_few_pairs_keep_their_precision():
    result = hs.arena(simulated(600_000, RATINGS[:2]))
    assert result.diagnostics.ess > 5000
    interval = result.confidence(label=0)
    assert ends(result.credible(label=0, method="eti")) == pytest.approx(ends(interval), abs=0.05)


def test_spelling_order_and_sides_do_not_matter(result):
    frame = simulated()
    names = frame["model_a"].where(frame["winner"] == "a", frame["model_b"])
    for other in [
        frame.sample(frac=1, random_state=0),
        frame.replace({"winner": {"a": "model_a", "b": "Model_B ", "tie": "tie (bothbad)"}}),
        frame.assign(winner=names.astype(object).where(frame["winner"] != "tie", "tie")),
        frame.replace({"winner": {"a": "right", "b": "left"}}).set_axis(
            ["right", "left", "winner"], axis=1
        ),
        frame.assign(prompt=range(len(frame))),
    ]:
        pd.testing.assert_frame_equal(hs.arena(other).table(), result.table())
    renamed = frame.replace({side: dict(enumerate("zyxw")) for side in ("model_a", "model_b")})
    assert ends(hs.arena(renamed).credible(label="z")) == pytest.approx(
        ends(result.credible(label=0))
    )


def test_repeating_each_vote_within_its_prompt_adds_no_evidence(result):
    frame = simulated().assign(question_id=range(600))
    repeated = pd.concat([frame] * 5)
    clustered, naive = hs.arena(repeated), hs.arena(repeated, independent=True)
    for find in (hs.Result.credible, hs.Result.confidence):
        width = find(result, label=1).width
        assert find(clustered, label=1).width == pytest.approx(width, rel=0.1)
        assert find(naive, label=1).width < width / 2


def test_models_named_like_sides():
    rows = [("A", "B", "B"), ("B", "A", "B"), ("B", "A", "A")]
    with pytest.raises(hs.InputError, match="could mean an outcome or the model"):
        hs.arena(table(*rows))
    assert hs.arena(table(*rows, ("C", "A", "C"), ("A", "C", "A"))).quantity().labels[0] == "B"


CELLS = st.sampled_from(["x", "y", "a", "b", "tie", "left", "", None, 1, "1", 2.0, "X"])


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4))
def test_any_table_is_read_or_refused(rows):
    columns = dict.fromkeys(["a", "b", "winner", "cluster"])
    try:
        ballots = read_votes(
            table(*rows), columns, [], independent=False, where=None, missing="drop"
        )
    except hs.InputError:
        return
    assert set(ballots.outcome) <= {0, 1, 2} and (ballots.first != ballots.second).all()


def test_groups_that_never_met(result):
    frame = pd.concat([simulated(), table(("p", "q", "a"), ("q", "p", "tie"))])
    with pytest.raises(hs.InputError, match=r"2 groups that never met \(0, 1, 2, 3; 'p', 'q'\)"):
        hs.arena(frame)
    picked = hs.arena(frame, group=2)
    pd.testing.assert_frame_equal(picked.table(), result.table())
    assert picked.notes == ["Not rated, as they never met this group: 'p', 'q'."]


def test_what_is_left_out_is_counted(result):
    frame = pd.concat([simulated(), table((0, 0, "a"), (0, 9, None))], ignore_index=True)
    with pytest.raises(hs.InputError, match=r"1 vote with no winner \(row 601\)"):
        hs.arena(frame)
    dropped = hs.arena(frame, missing="drop")
    pd.testing.assert_frame_equal(dropped.table(), result.table())
    assert len(dropped.notes) == 3 and "itself" in dropped.notes[1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("x", "y", "unsure")], {}, "'unsure' in row 0"),
        ([("x", "y", "x"), ("y", "z", "x")], {}, "'x' in row 1"),
        ([("x", "y", 1)], {}, "A winner is one of"),
        ([("x", None, "a")], {}, "is empty"),
        ([("x", "y", "tie")], {}, "Every vote is a tie"),
        ([("x", "y", "a"), ("x", "z", "b")], {"position": True}, "both sides"),
        ([("x", "y", "a"), ("x", "y", "b")], {"cluster": "model_a"}, "one cluster"),
        ([("x", "y", "a")], {"a": "model_a"}, "a= and b="),
        ([("x", "y", "a")], {"a": "model_a", "b": "model_a"}, "three different"),
        ([("x", "y", "a")], {"group": "z"}, "not a model"),
        ([("x", "y", "a")], {"prior": 0}, "Elo points"),
        ([("x", "y", "a")], {"engine": "exact"}, "closed form"),
        ([(i, i + 1, "a") for i in range(2000)], {}, "past the limit"),
    ],
)
def test_bad_input(rows, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.arena(table(*rows), **options)


def test_checks_find_what_the_model_leaves_out(result):
    assert result.check().ok and result.sensitivity().ok
    assert "position=True" in printed(hs.arena(simulated(position=120)).check())
    circle = [(a, b, winner) for a, b in ("xy", "yz", "zx") for winner in "aaaab"] * 10
    assert "no one rating" in printed(hs.arena(table(*circle)).check())


def test_clustered_votes_are_checked_too():
    result = hs.arena(simulated(prompts=30, prompt_sd=60))
    assert result.check().ok and result.sensitivity().ok
    assert np.isfinite(result.log_likelihood()["log_likelihood"]["contrasts"]).all()
    assert "position=True" in printed(hs.arena(simulated(position=120, prompts=30)).check())


def test_log_likelihood_is_each_pairs_multinomial(result):
    pair, ratings = result.idata["constant_data"].isel(pair=0), result.idata["posterior"]["rating"]
    a, b = (ratings.sel(model=pair[side].item())[0, 0].item() for side in "ab")
    score, tie_rate = result.idata["observed_data"]["score"][0].item(), result.latent["tie_rate"]
    ties, count = pair["ties"].item(), pair["votes"].item()
    counts = [score - ties / 2, count - score - ties / 2, ties]
    chances = outcome_chances(np.array(a - b) / ELO, 2 * tie_rate[0, 0] / (1 - tie_rate[0, 0]))
    found = result.log_likelihood()["log_likelihood"]["score"][0, 0, 0].item()
    assert found == pytest.approx(stats.multinomial.logpmf(counts, count, chances))


def test_saving_and_the_command(tmp_path, capsys):
    frame = simulated(prompts=12, prompt_sd=80).set_axis(["x", "y", "topic", "vote"], axis=1)
    result = hs.arena(frame, a="x", b="y", winner="vote", cluster="topic", position=True)
    assert repr(assert_round_trips(result, tmp_path).compare(0, 1)) == repr(result.compare(0, 1))
    frame.to_csv(path := tmp_path / "votes.csv", index=False)
    options = "--a x --b y --winner vote --cluster topic --position --prior 400 --json"
    assert main(["arena", str(path), *options.split()]) == 0
    assert json.loads(capsys.readouterr().out)[0]["upper"] == pytest.approx(
        result.rows()[0]["upper"]
    )
