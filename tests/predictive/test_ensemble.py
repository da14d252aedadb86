import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from support import printed

import howsure as hs

rng = np.random.default_rng(0)
MEANS, SDS = rng.normal(size=(5, 40)), rng.uniform(0.05, 1, (5, 40))


def test_moments_match_draws_from_the_mixture():
    found = hs.ensemble(MEANS, sd=SDS)
    draws = np.random.default_rng(1).normal(MEANS, SDS, (20_000, 5, 40)).reshape(-1, 40)
    np.testing.assert_allclose(found["mean"], draws.mean(axis=0), atol=0.01)
    np.testing.assert_allclose(found["total_sd"], draws.std(axis=0), rtol=0.01)
    np.testing.assert_allclose(found["epistemic_sd"], MEANS.std(axis=0))
    np.testing.assert_allclose(found["aleatoric_sd"] ** 2, (SDS**2).mean(axis=0))


@given(
    arrays(float, (4, 3), elements=st.floats(-100, 100)),
    arrays(float, (4, 3), elements=st.floats(1e-3, 100)),
    st.floats(0.01, 0.999),
)
def test_interval_leaves_equal_tails_of_the_mixture(means, sds, level):
    found = hs.ensemble(means, sd=sds, level=level)
    for end, share in (("lower", (1 - level) / 2), ("upper", (1 + level) / 2)):
        below = stats.norm.cdf(found[end].values, means, sds).mean(axis=0)
        np.testing.assert_allclose(below, share, atol=1e-6)


def test_large_means_do_not_cancel():
    found = hs.ensemble(1e12 + np.array([[0.0], [2.0]]), sd=1e-3)
    assert found["epistemic_sd"].item() == 1
    assert found["aleatoric_sd"].item() == pytest.approx(1e-3)
    assert hs.ensemble([[0.1]] * 7)["epistemic_sd"].item() == 0


def test_without_sd_it_is_epistemic_only_and_the_limit_of_small_sds():
    found, limit = hs.ensemble(MEANS), hs.ensemble(MEANS, sd=0)
    assert found.attrs["uncertainty"] == "epistemic only"
    np.testing.assert_array_equal(found["total_sd"], found["epistemic_sd"])
    np.testing.assert_allclose(found["lower"], limit["lower"], atol=1e-9)
    assert "epistemic only" in printed(hs.regression_calibration(MEANS[0], found))


def test_labels_are_kept_and_sds_follow_them():
    coords = {"site": list("abc"), "member": range(5)}
    mean, sd = (xr.DataArray(a[:, :3].T, coords, ("site", "member")) for a in (MEANS, SDS))
    found = hs.ensemble(mean, sd=sd.T)
    assert found["mean"].site.values.tolist() == list("abc")
    np.testing.assert_allclose(found["upper"], hs.ensemble(MEANS, sd=SDS)["upper"][:3])
    listed = hs.ensemble([mean.sel(member=i) for i in range(5)], sd=sd)
    np.testing.assert_allclose(listed["upper"], found["upper"])
    named = hs.ensemble({"a": [0, 0], "b": [0, 0]}, sd={"b": [1, 1], "a": [3, 3]})
    assert named["member_sd"].sel(member="a").values.tolist() == [3, 3]
    with pytest.raises(hs.InputError, match="labelled differently"):
        hs.ensemble(mean, sd=sd.assign_coords(site=list("xyz")))


def test_entropies_match_scipy():
    p = np.random.default_rng(2).dirichlet([0.3] * 4, (6, 30))
    p[0, 0] = [1, 0, 0, 0]
    found = hs.ensemble(probabilities=p)
    divergence = stats.entropy(p, np.broadcast_to(p.mean(axis=0), p.shape), axis=-1).mean(axis=0)
    np.testing.assert_allclose(found["total_entropy"], stats.entropy(p.mean(axis=0), axis=-1))
    np.testing.assert_allclose(found["expected_entropy"], stats.entropy(p, axis=-1).mean(axis=0))
    np.testing.assert_allclose(found["mutual_information"], divergence)


def test_positive_class_probabilities_are_two_classes():
    p = np.random.default_rng(3).random((4, 9))
    flat, full = (hs.ensemble(probabilities=x) for x in (p, np.stack([1 - p, p], axis=-1)))
    np.testing.assert_allclose(flat["mutual_information"], full["mutual_information"])
    assert flat["mean"].dims == ("item",)


def test_tensors_that_need_gradients_are_read():
    torch = pytest.importorskip("torch")
    members = [torch.tensor(row, requires_grad=True).bfloat16() for row in MEANS]
    np.testing.assert_allclose(hs.ensemble(members)["mean"], MEANS.mean(axis=0), atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give the members"),
        ({"mean": MEANS[:1]}, "at least 2 members"),
        ({"mean": 3.0}, "at least 2 members"),
        ({"mean": [[1, 2], [3]]}, "one length"),
        ({"mean": [[1, np.nan], [3, 4]]}, "nan at position 0, 1"),
        ({"mean": MEANS, "sd": -SDS}, "negative"),
        ({"mean": MEANS, "sd": SDS[0]}, "sd has shape"),
        ({"mean": MEANS, "probabilities": SDS}, "cannot be used"),
        ({"probabilities": MEANS}, "softmax"),
        ({"probabilities": np.full((2, 3, 4), 0.5)}, "sum to 1"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(hs.InputError, match=message):
        hs.ensemble(**arguments)
