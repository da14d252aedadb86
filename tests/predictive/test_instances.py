import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path
from scipy import spatial
from segmentations import ball_labels, ball_predictions, directions, scattered_balls, star_targets
from support import printed, public_data

import howsure as hs

SCORES = ["spatial", "fractional", "hybrid"]


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def assert_same(a, b):
    pd.testing.assert_frame_equal(a.table(), b.table(), check_exact=True)
    np.testing.assert_array_equal(a.labels, b.labels)


def dense(rng, side=48, count=4, members=4, ndim=2, rays=32):
    balls = scattered_balls(rng, side, count, members, ndim)
    found = [ball_predictions((side,) * ndim, *own, directions(rays, ndim)) for own in balls]
    return dict(
        zip(("probabilities", "distances"), map(np.stack, zip(*found, strict=True)), strict=True)
    )


def one_centre(shape, centre, distances, probabilities=None):
    """Members that predict an instance at one pixel only."""
    distances = np.asarray(distances, float)
    maps = np.zeros((len(distances), *shape))
    maps[:, *centre] = 0.9 if probabilities is None else probabilities
    spread = distances.reshape(len(distances), *[1] * len(shape), -1)
    return {
        "probabilities": maps,
        "distances": np.broadcast_to(spread, (*maps.shape, spread.shape[-1])),
    }


def test_scores_worked_by_hand():
    members = np.zeros((4, 1, 20), int)
    members[0, 0, 0:10], members[1, 0, 0:8], members[2, 0, 2:12] = 1, 5, 9
    members[3, 0, 15:18] = 1
    found = hs.instances(members)
    # The median of the first three covers 0 to 9.
    spatial = (1 + 8 / 10 + 8 / 12) / 3
    expected = [[spatial, 3 / 4, spatial * 3 / 4], [1, 1 / 4, 1 / 4]]
    np.testing.assert_allclose(found.table()[SCORES], expected)
    assert found.labels[0].tolist() == [1] * 10 + [0] * 5 + [2] * 3 + [0] * 2
    assert found.table()[["x", "pixels", "found_by"]].values.tolist() == [[4.5, 10, 3], [16, 3, 1]]
    assert found.labels_above(0.5).max() == 1
    assert found.labels_above(0.9, score="spatial").max() == 2


@pytest.mark.parametrize(("ndim", "side", "count"), [(2, 120, 16), (3, 40, 8)])
def test_pixel_approach_agrees_with_full_masks(ndim, side, count):
    balls = scattered_balls(np.random.default_rng(0), side, count, 6, ndim)
    members = np.stack([ball_labels((side,) * ndim, *own) for own in balls])
    found = hs.instances(members)
    assert len(found) == count
    for _, row in found.table().iterrows():
        centre = tuple(round(row[axis]) for axis in "zyx"[-ndim:])
        masks = [image == image[centre] for image in members if image[centre]]
        median = np.median(masks, axis=0) >= 0.5
        assert row["spatial"] == pytest.approx(np.mean([iou(mask, median) for mask in masks]))
        assert row["fractional"] == len(masks) / 6
        np.testing.assert_allclose(
            row[list("zyx"[-ndim:])].astype(float), np.argwhere(median).mean(0)
        )
        assert iou(found.labels == row["label"], median) > 0.97


@given(
    arrays(
        np.int64,
        st.tuples(st.integers(2, 5), st.integers(1, 3), st.integers(1, 6)),
        elements=st.integers(0, 3),
        fill=st.nothing(),
    ),
    st.sampled_from([0.1, 0.3, 0.5, 1.0]),
    st.integers(0, 1000),
)
def test_labels_and_order_of_members_change_nothing(members, least, seed):
    rng = np.random.default_rng(seed)

    def renamed(image):
        return np.append(0, rng.permutation([7, 2**40, 2**62]))[image]

    found = hs.instances(members, iou=least, truth=members[0], match_iou=least)
    others = [renamed(image) for image in rng.permutation(members)]
    assert_same(found, hs.instances(others, iou=least, truth=renamed(members[0]), match_iou=least))
    table = found.table()
    assert table["found_by"].sum() == sum(len(np.unique(m[m > 0])) for m in members)
    assert ((table[SCORES] > 0) & (table[SCORES] <= 1)).all(axis=None)
    assert set(table["label"][table["in_labels"]]) == set(found.labels.ravel()) - {0}


def test_a_merge_by_one_member_is_listed_but_leaves_no_sliver():
    apart, merged = [[1] * 5 + [0] + [2] * 5], [[1] * 11]
    found = hs.instances([apart, apart, apart, merged], truth=apart)
    table = found.table()
    assert found.labels.tolist() == apart
    assert table["fractional"].tolist() == [0.75, 0.75, 0.25]
    assert table["in_labels"].tolist() == table["correct"].tolist() == [True, True, False]
    assert table["truth_iou"].tolist() == [1, 1, 5 / 11]


def test_a_true_instance_is_matched_once():
    left, right = [[1, 1, 1, 0, 0, 0, 0]], [[0, 0, 1, 1, 1, 0, 0]]
    found = hs.instances([left, left, right], truth=[[4, 4, 4, 4, 4, 0, 9]])
    assert (found.table()["correct"].tolist(), found.missed) == ([True, False], 1)
    assert found.calibration().confidence("ece").estimate == pytest.approx(1 / 3)
    assert "1 correct, 1 wrong, and 1 true instance missed" in printed(found)


@pytest.mark.parametrize(
    "empty",
    [
        {"labels": np.zeros((3, 4, 5), int)},
        {"probabilities": np.zeros((3, 4, 5)), "distances": np.ones((3, 4, 5, 8))},
    ],
)
def test_nothing_found(empty):
    found = hs.instances(**empty, truth=np.eye(4, 5))
    assert (len(found.table()), found.missed, found.labels.any()) == (0, 1, False)
    assert repr(hs.instances(**empty)).startswith("0 instances")
    assert found.plot().axes
    with pytest.raises(hs.InputError, match="No instance"):
        found.calibration()


@given(st.integers(0, 1000), st.integers(3, 40))
def test_radial_scores_agree_with_matplotlibs_polygons(seed, count):
    rng = np.random.default_rng(seed)
    distances, centre = rng.uniform(3, 14, (5, count)), rng.integers(0, 30, 2)
    found = hs.instances(**one_centre((30, 34), centre, distances, [0.9, 0.9, 0.2, 0.8, 0.6]))
    pixels = np.argwhere(np.ones((30, 34)))

    def mask(own):
        return Path(centre + own[:, None] * directions(count, 2)).contains_points(pixels)

    finders = np.delete(distances, 2, axis=0)
    median = mask(np.median(finders, axis=0))
    np.testing.assert_array_equal(found.labels.ravel(), median)
    spatial = np.mean([iou(mask(own), median) for own in finders])
    np.testing.assert_allclose(found.table()[SCORES], [[spatial, 0.8, 0.8 * spatial]])


CUBE = np.argwhere(np.ones((2, 2, 2))) - 0.5


@pytest.mark.parametrize(
    ("options", "rays"),
    [
        ({}, directions(48, 3)),
        ({"anisotropy": (3, 1, 1)}, directions(48, 3) / (3, 1, 1)),
        ({"rays": CUBE}, CUBE),
    ],
)
def test_polyhedra_agree_with_tetrahedra(options, rays):
    distances = np.random.default_rng(0).uniform(4, 9, len(rays))
    found = hs.instances(**one_centre((20, 21, 22), (9, 10, 3), [distances] * 2), **options)
    tips = distances[:, None] * rays / np.linalg.norm(rays, axis=1, keepdims=True)
    offsets = np.argwhere(np.ones((20, 21, 22))) - (9, 10, 3)
    inside = np.zeros(len(offsets), bool)
    for face in spatial.ConvexHull(rays).simplices:
        weights = np.linalg.solve(tips[face].T, offsets.T)
        inside |= (weights.min(axis=0) > -1e-9) & (weights.sum(axis=0) <= 1)
    np.testing.assert_array_equal(found.labels.ravel(), inside)


@pytest.mark.parametrize(("ndim", "side", "count"), [(2, 96, 9), (3, 40, 8)])
def test_the_approaches_agree_on_balls(ndim, side, count):
    radial = hs.instances(
        **dense(np.random.default_rng(1), side, count, 4, ndim, 48), threshold=0.3
    )
    balls = scattered_balls(np.random.default_rng(1), side, count, 4, ndim)
    pixel = hs.instances([ball_labels((side,) * ndim, *own) for own in balls], truth=radial.labels)
    assert len(radial) == len(pixel) == count
    assert pixel.table()["truth_iou"].min() > 0.7
    np.testing.assert_allclose(
        radial.table()[SCORES].mean(), pixel.table()[SCORES].mean(), atol=0.04
    )


def test_order_of_members_changes_nothing_radially():
    given = dense(np.random.default_rng(2), members=5)
    shuffled = {name: list(values[[3, 0, 4, 2, 1]]) for name, values in given.items()}
    assert_same(hs.instances(**given), hs.instances(**shuffled))


@pytest.mark.parametrize(
    ("apart", "overlap", "kept"),
    [(9, 0.4, 1), (12, 0.4, 2), (12, 0.2, 1), (7, 0.7, 2), (3, 0.7, 1)],
)
def test_suppression_follows_the_overlap_of_discs(apart, overlap, kept):
    # Discs of radius 10 overlap by 0.81, 0.56, 0.45 and 0.28 at 3, 7, 9 and 12 apart.
    given = one_centre((30, 50), (15, 15), np.full((2, 32), 10.0))
    given["probabilities"][:, 15, 15 + apart] = 0.8
    assert len(hs.instances(**given, overlap=overlap)) == kept


def test_a_coarser_grid_is_used_and_never_overlooked():
    full = dense(np.random.default_rng(3), side=95)
    coarse = {name: values[:, ::2, ::2] for name, values in full.items()}
    truth = hs.instances(**full).labels
    found = hs.instances(**coarse, grid=2, truth=truth)
    assert found.labels.shape == (95, 95)
    assert found.table()["truth_iou"].min() > 0.95
    for options in ({}, {"truth": truth}):
        with pytest.raises(hs.InputError, match="grid="):
            hs.instances(**coarse, **options)


def test_plots():
    balls = list(scattered_balls(np.random.default_rng(0), 24, 8, 3, 3))
    members = [ball_labels((24,) * 3, *own) for own in balls]
    found = hs.instances(members, truth=np.zeros_like(members[0]))
    ax = found.plot(members[0], score="spatial", z=6).axes[0]
    expected = np.append(0, found.table()["spatial"])[found.labels[6]]
    np.testing.assert_array_equal(ax.images[1].get_array(), expected)
    assert len(ax.lines[0].get_xdata()) == len(np.unique(found.labels[6])) - 1
    assert found.plot(np.ones((24, 24, 24, 3))).axes[0].images[0].get_array().shape == (24, 24, 3)
    for options in ({"z": 24}, {"image": members[0][0]}, {"score": "best"}):
        with pytest.raises(hs.InputError):
            found.plot(**options)


ONES = np.ones((2, 4, 4), int)
RADIAL = {"probabilities": ONES, "distances": np.ones((2, 4, 4, 8))}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give the members"),
        ({"labels": "masks.tif"}, "list of arrays"),
        ({"labels": ["a.tif", "b.tif"]}, "array of numbers"),
        ({"labels": ONES[0]}, r"shaped \(member"),
        ({"labels": ONES[:1]}, "from 2 to 500"),
        ({"labels": []}, "from 2 to 500"),
        ({"labels": [ONES[0], ONES[0, 1:]]}, r"labels\[1\] has shape \(3, 4\)"),
        ({"labels": ONES > 0}, "binary mask"),
        ({"labels": -ONES}, "positive whole number"),
        ({"labels": ONES / 2}, "has 0.5"),
        ({"labels": ONES * np.nan}, "has nan"),
        ({"labels": ONES, "iou": 50}, "between 0 and 1"),
        ({"labels": ONES, "truth": ONES}, "truth has shape"),
        ({"labels": ONES, "grid": 2}, "grid= cannot"),
        ({"labels": ONES, "match_iou": 0.7}, "without truth"),
        (RADIAL | {"iou": 0.3}, "iou= cannot"),
        (RADIAL | {"probabilities": 3 * ONES}, "sigmoid"),
        (RADIAL | {"probabilities": ONES * np.nan}, "needs a probability"),
        (RADIAL | {"distances": np.ones((2, 8, 4, 4))}, "last axis for the rays"),
        (RADIAL | {"distances": np.full((2, 4, 4, 8), np.nan)}, "NaN or infinite"),
        (RADIAL | {"distances": np.ones((2, 4, 4, 2))}, "do not surround"),
        (RADIAL | {"rays": np.abs(directions(8, 2))}, "do not surround"),
        (RADIAL | {"rays": directions(9, 2)}, "rays has shape"),
        (RADIAL | {"anisotropy": (1, 0)}, "2 positive numbers"),
        (RADIAL | {"grid": (1, 2, 2)}, "1 or 2 whole numbers"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(hs.InputError, match=message):
        hs.instances(**arguments)


def test_needs_no_deep_learning_library():
    code = """
import sys
import howsure as hs
hs.instances([[[1]], [[1]]])
print({"torch", "tensorflow", "stardist"} & set(sys.modules))
sys.modules["torch"] = None
import howsure.nn
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "set()\n"
    assert 'pip install ".[torch]"' in done.stderr


def test_ensemble_trained_on_real_nuclei():
    from studies.nuclei import both_approaches, predictions

    probabilities, distances, truth = predictions(public_data("nuclei"), 4, 300, held_out=0)
    for found in both_approaches(probabilities, distances, truth).values():
        table = found.table()
        right, wrong = (table["hybrid"][table["correct"] == mark] for mark in (True, False))
        assert len(right) > 2 * found.missed
        assert right.mean() > wrong.mean()
        assert found.calibration(bins=5).credible("ece").upper < 0.4


def test_both_approaches_recover_the_3d_stack():
    from studies.nuclei import read_tiff

    truth = read_tiff(public_data("nuclei/mask3d.tif"))
    shifted = [np.roll(truth, shift, axis=2) for shift in (-1, 0, 1)]
    pixel = hs.instances(shifted, truth=truth)
    depth, distances = star_targets(truth, directions(96, 3))
    radial = hs.instances(probabilities=[depth] * 2, distances=[distances] * 2, truth=truth)
    assert max(pixel.missed, radial.missed) <= 2
    assert radial.table()["truth_iou"].median() > 0.7
