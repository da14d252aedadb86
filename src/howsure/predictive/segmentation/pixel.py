"""The pixel approach: cluster the instances of several label images by IoU."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from howsure.core.progress import progress_bar
from howsure.core.types import Floats, Integers
from howsure.predictive.segmentation.shapes import Shapes, indicator, mean_by_instance

# IoUs are summed as whole multiples of this, so that no sum depends on the order of its terms.
IOU_STEP = 2.0**-30


def pixel_shapes(images: Sequence[np.ndarray], least_iou: float) -> Shapes:
    """Cluster the members' instances, and find each cluster's median shape."""
    starts, lengths = _runs(images)
    own = [_masks(image.ravel()[starts]) for image in images]
    member = np.repeat(np.arange(len(own)), [masks.shape[0] for masks in own])
    masks = sparse.vstack(own, format="csr")
    sizes = masks @ lengths
    # A fingerprint of each shape breaks ties, as labels and members' order must not.
    fingerprints = masks @ np.random.default_rng(0).integers(2**32, size=len(starts))
    cluster = _cluster(_links(own, lengths, sizes, least_iou), member, fingerprints)
    found = np.bincount(cluster)
    belongs = indicator(cluster, np.arange(len(cluster)), (len(found), len(cluster)))
    medians = _majority(belongs @ masks, found)
    shared = np.concatenate(
        [part.multiply(medians[cluster[member == i]]) @ lengths for i, part in enumerate(own)]
    )
    ious = shared / (sizes + (medians @ lengths)[cluster] - shared)
    spatial = mean_by_instance(cluster, ious, len(found))
    return Shapes(images[0].shape, starts, lengths, medians, found, spatial, len(images))


def _runs(images: Sequence[np.ndarray]) -> tuple[Integers, Integers]:
    """The stretches of a row in which no member's label changes, less those of pure background."""
    begins, covered = np.zeros(images[0].shape, bool), np.zeros(images[0].shape, bool)
    begins[..., 0] = True
    for image in images:
        begins[..., 1:] |= image[..., 1:] != image[..., :-1]
        covered |= image != 0
    starts = np.flatnonzero(begins)
    wanted = covered.ravel()[starts]
    return starts[wanted], np.diff(starts, append=begins.size)[wanted]


def _masks(labels: np.ndarray) -> sparse.csr_array:
    """A row for each of a member's instances, from its label on each run.

    Rows are in the image's order, so that neighbours in memory are neighbours in the image.
    """
    runs = np.flatnonzero(labels)
    # Most runs repeat the label before them, and need no look-up of their own.
    fresh = np.flatnonzero(np.append(len(runs) > 0, labels[runs[1:]] != labels[runs[:-1]]))
    _, first, rows = np.unique(labels[runs[fresh]], return_index=True, return_inverse=True)
    rows = np.repeat(first.argsort().argsort()[rows], np.diff(fresh, append=len(runs)))
    return indicator(rows, runs, (len(first), len(labels)))


def _links(
    own: Sequence[sparse.csr_array], lengths: Integers, sizes: Integers, least_iou: float
) -> sparse.csr_array:
    """The IoU of every two instances, where it reaches `least_iou`. Each is linked to itself."""
    by_run = sparse.vstack(own, format="csr").T.tocsr().astype(np.float64)
    blocks, offset = [], 0
    with progress_bar("Matching instances", len(own), "members") as bar:
        for masks in own:
            weights = lengths[masks.indices].astype(float), masks.indices, masks.indptr
            shared = sparse.csr_array(weights, masks.shape) @ by_run
            mine = np.repeat(sizes[offset : offset + masks.shape[0]], np.diff(shared.indptr))
            ious = shared.data / (mine + sizes[shared.indices] - shared.data)
            shared.data = np.where(ious >= least_iou, ious, 0)
            shared.eliminate_zeros()
            blocks.append(shared.copy())
            offset += masks.shape[0]
            bar.update(1)
    return sparse.vstack(blocks, format="csr")


def _cluster(links: sparse.csr_array, member: Integers, fingerprints: Integers) -> Integers:
    """Each instance's cluster.

    The free instance with the greatest sum of IoUs starts a cluster, and takes from every other
    member the free instance that it overlaps best.
    """
    steps: Floats = np.rint(links.data / IOU_STEP)
    support = sparse.csr_array((steps, links.indices, links.indptr), links.shape).sum(axis=1)
    cluster, count = np.full(len(member), -1), 0
    for seed in np.lexsort((fingerprints, -support)).tolist():
        if cluster[seed] < 0:
            row = slice(links.indptr[seed], links.indptr[seed + 1])
            near = links.indices[row]
            near = near[np.lexsort((fingerprints[near], -steps[row]))]
            free = near[cluster[near] < 0]
            cluster[free[np.unique(member[free], return_index=True)[1]]] = count
            count += 1
    return cluster


def _majority(votes: sparse.csr_array, found: Integers) -> sparse.csr_array:
    """The runs that at least half of a cluster's instances cover, or else the most covered."""
    if len(found):
        needed = np.minimum((found + 1) // 2, np.maximum.reduceat(votes.data, votes.indptr[:-1]))
        votes.data = (votes.data >= np.repeat(needed, np.diff(votes.indptr))).astype(np.int16)
        votes.eliminate_zeros()
        votes.sort_indices()
    return votes
