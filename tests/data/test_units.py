"""A score keeps its unit, range and direction, and labels are matched as people mean them."""

import numpy as np
import pandas as pd
import pytest
from reading import followed, followed_command
from scipy import special
from support import printed

import howsure as hs
from howsure.cli import main


def test_a_percent_sign_is_the_unit_of_small_scores_too(tmp_path):
    (path := tmp_path / "a.csv").write_text("model,score\nx,0.9%\ny,0.5%\nz,0.2%\n")
    expected = hs.accuracy(9, 1000).confidence()
    for data in (path, hs.read(path), pd.read_csv(path)):
        for result in (hs.leaderboard(data, n=1000), hs.report(data, n=1000).result):
            assert result.confidence(label="x").upper == pytest.approx(100 * expected.upper)
            assert (result.scale.percent, result.scale.bounds) == (True, (0, 100))
    rescaled = hs.read(path)
    rescaled["score"] /= 100
    assert hs.leaderboard(rescaled, n=1000).confidence(label="x").upper == pytest.approx(
        expected.upper
    )
    (path := tmp_path / "b.csv").write_text("acc,n\n0.9%,1000\n")
    assert hs.accuracy(path).confidence() == expected
    assert hs.mean({"score": ["0.9%", "0.5%", "0.99%"]}).confidence().upper > 1


def test_percentages_and_fractions_are_put_in_one_unit(tmp_path):
    table = pd.DataFrame({"old": ["61%", "62%", "60.5%", "63%"], "new": [0.81, 0.83, 0.8, 0.82]})
    for name in table:
        table[[name]].set_axis(["acc"], axis="columns").to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    gaps = [
        hs.compare(table, score=["new", "old"]),
        hs.compare(tmp_path / "new.csv", tmp_path / "old.csv"),
        hs.compare(table["new"], table["old"]),
        hs.leaderboard(table, columns="model").compare("new", "old"),
        hs.seeds(tmp_path).compare("new", "old"),
        hs.metric("mean", ["new", "old"], data=table).compare("new", "old"),
    ]
    assert [gap.confidence().estimate for gap in gaps] == pytest.approx([19.875] * 6)
    with pytest.raises(hs.InputError, match="One Result is in percent"):
        hs.compare(hs.mean(table["new"]), hs.mean(table["old"]))
    with pytest.raises(hs.InputError, match="fractions or percentages"):
        hs.compare({"x": ["0.9%", "0.5%"]}, {"x": [0.8, 0.6]})


LOSSES = pd.DataFrame({"loss": [0.31, 0.3, 0.32, 0.29], "val_loss": [0.51, 0.5, 0.53, 0.5]})


def test_a_direction_goes_with_the_result(tmp_path):
    hs.mean(LOSSES, score="loss").save(tmp_path / "a.nc")
    a, b = hs.load(tmp_path / "a.nc"), hs.mean(LOSSES["val_loss"])
    assert followed("hs.compare(a, b)", "named like a loss", a=a, b=b).verdict == "better"
    a, b = hs.rate(3, 1000), hs.rate(30, 1000)
    assert followed("hs.compare(a, b)", "which way is better", a=a, b=b).verdict == "better"
    series = {"x": LOSSES["loss"], "y": LOSSES["val_loss"]}
    for call in ("hs.leaderboard(series)", "hs.seeds(series, columns='model')"):
        assert followed(call, "named like a loss", series=series).quantity().labels[0] == "x"


def test_a_margin_as_wide_as_the_range_is_refused(capsys):
    words, status, out = followed_command(
        capsys, ["compare", "30/100", "90/100", "--fail-if-worse", "1"], "one point is 0.01"
    )
    assert (words[-2:], status) == (["--fail-if-worse", "0.01"], 1)
    assert "worse" in out
    assert main(["compare", "30/100", "90/100", "--fail-if-worse", "1", "--rope", "0.1"]) == 2
    with pytest.raises(hs.InputError, match="A margin of 2"):
        hs.leaderboard({"x": 0.3, "y": 0.9}, n=100).compare("x", "y", rope=2)


RNG = np.random.default_rng(0)
P = RNG.dirichlet([0.5] * 3, 600)
TRUTH = (P.cumsum(axis=1) < RNG.random((600, 1))).sum(axis=1)
ANIMALS = np.array(["dog", "cat", "bird"])[TRUTH]


@pytest.mark.parametrize("spelling", ["p_{}", "P({})", "{}_prob", "prob {}"])
def test_columns_of_probabilities_are_matched_by_name(spelling):
    table = pd.DataFrame(P, columns=[spelling.format(name) for name in ("dog", "cat", "bird")])
    expected = hs.calibration(TRUTH, P).confidence()
    assert hs.calibration(ANIMALS, table).confidence() == expected
    data = table.assign(label=ANIMALS)
    assert hs.calibration("label", list(table), data=data).confidence() == expected


def test_columns_that_may_be_in_another_order_are_refused():
    expected = hs.calibration(TRUTH, P).confidence()
    for p in (P, pd.DataFrame(P, columns=["woof", "miaow", "tweet"])):
        assert followed("hs.calibration(y, p)", "classes=", y=ANIMALS, p=p).confidence() == expected
    assert hs.calibration(ANIMALS, P[:, ::-1]).confidence() == expected


def test_one_column_needs_its_class():
    y, p = np.where(TRUTH == 0, "fraud", "legit"), P[:, 0]
    expected = hs.calibration(TRUTH == 0, p).confidence()
    assert (
        followed("hs.calibration(y, p)", "'fraud' or of 'legit'", y=y, p=p).confidence() == expected
    )
    assert hs.calibration(y, pd.Series(p, name="p_fraud")).confidence() == expected
    assert hs.calibration(np.where(TRUTH == 0, "yes", "no"), p).confidence() == expected


@pytest.mark.parametrize(("y", "p"), [(TRUTH, P), (TRUTH == 0, P[:, 0])])
def test_probabilities_are_not_logits(y, p):
    result = followed("hs.calibration(y, logits=p)", "probabilities already", y=y, p=p)
    assert result.confidence() == hs.calibration(y, p).confidence()
    with pytest.raises(hs.InputError, match="probabilities already"):
        hs.recalibrate.temperature(y, logits=p)


def test_stored_probabilities_may_pass_1_by_their_rounding():
    p = special.softmax(40 * P, axis=1)
    result = hs.calibration(TRUTH, p * 1.0001)
    assert "renormalised" in result.notes[0]
    assert result.confidence().estimate == pytest.approx(
        hs.calibration(TRUTH, p).confidence().estimate
    )


def test_outer_spaces_never_count_and_letter_case_is_named():
    runs = {"arch": ["resnet", "resnet ", " resnet", "ResNet", "ResNet"], "acc": [1, 2, 3, 4, 6]}
    result = hs.seeds(runs)
    assert set(result.quantity().labels) == {"resnet", "ResNet"}
    assert "'ResNet', 'resnet' in 'arch' differ only in letter case" in " ".join(result.notes)
    assert hs.mean(runs, where={"arch": "resnet"}).confidence().estimate == 2
    assert hs.regression(runs, y="acc", x="arch").quantity().labels == ("intercept", "arch[resnet]")
    truth = ["cat", "dog"] * 5
    assert hs.metric("accuracy", truth, ["cat ", " dog"] * 5).confidence().estimate == 1
    calls = [
        lambda said: hs.metric("accuracy", truth, said),
        lambda said: hs.calibration(truth, predicted=said, confidence=[0.9] * 10),
        lambda said: hs.accuracy({"label": truth, "pred": said}),
    ]
    for call in calls:
        with pytest.raises(hs.InputError, match="'Cat' and the true label 'cat'"):
            call(["Cat", "dog"] * 5)
    letters = list("aAbB") * 3
    assert hs.metric("accuracy", letters[:3] * 4, letters).confidence().estimate == 0.25


@pytest.mark.parametrize("words", [("yes", "no"), ("PASS", "FAIL"), ("100%", "0%")])
def test_outcomes_in_words(words):
    assert "7 of 10" in printed(hs.accuracy({"id": range(10), "outcome": np.repeat(words, [7, 3])}))


def test_a_column_that_is_there_twice():
    runs = pd.DataFrame({"arch": list("aabb"), "seed": [0, 1] * 2, "acc": [0.8, 0.82, 0.7, 0.73]})
    for rates in ([0.1, 0.1], [0.1, 0.2]):
        twice = pd.concat([runs, pd.DataFrame([rates] * 4, columns=["learning_rate"] * 2)], axis=1)
        assert hs.report(twice).result.analysis == "seeds"


def test_both_bad_is_a_tie():
    votes = {
        "model_a": ["x"] * 9,
        "model_b": ["y"] * 9,
        "winner": ["model_a", "model_b", "both_bad"] * 3,
    }
    assert "3 ties" in printed(hs.arena(votes))


def test_a_dict_of_agents_and_games():
    scores = RNG.random((2, 4, 3))
    nested = {
        a: {f"game {g}": list(runs) for g, runs in enumerate(s)}
        for a, s in zip("xy", scores, strict=True)
    }
    assert hs.suite(nested).confidence("mean", "y").estimate == pytest.approx(scores[1].mean())
