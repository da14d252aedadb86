"""What do several models predict together, and how sure are they?"""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.checks import check_level, check_unused
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.data.alignment import on_index
from howsure.data.predictions import (
    as_finite,
    as_probabilities,
    check_row_sums,
    item_dims,
    refuse,
)

if TYPE_CHECKING:
    import xarray as xr

EPISTEMIC_ONLY = (
    "Epistemic only: without sd=, the noise in the data is left out, so lower and upper span the "
    "members' means and are too narrow for new observations."
)
SPREADS = ("mean", "epistemic_sd", "aleatoric_sd", "total_sd")
ENTROPIES = ("total_entropy", "expected_entropy", "mutual_information")
# Values worked on at once, which keeps them in the processor's cache.
BLOCK = 2**16


def ensemble(
    mean: Any = None, sd: Any = None, *, probabilities: Any = None, level: float = 0.95
) -> "xr.Dataset":
    """Combine members' predictions, and split their uncertainty into its two kinds.

    The prediction is the equal mixture of the members'. Its variance is the mean of their
    variances (aleatoric) plus the variance of their means (epistemic).

    Parameters
    ----------
    mean : array-like
        The members' predictions, shaped (member, item, ...): an array or tensor of any framework,
        or a list or dict with one for each member. A DataArray keeps its labels.
    sd : array-like, optional
        Each member's sd for the noise around its mean: shaped like `mean`, or one for each member,
        or one number. Without it the uncertainty is epistemic only.
    probabilities : array-like, optional
        For classifiers, in place of `mean`: shaped (member, item, ..., class), or (member, item)
        for the probability of the positive class.
    level : float, default 0.95
        The level of `lower` and `upper`.

    Returns
    -------
    xarray.Dataset
        With `mean`, `epistemic_sd`, `aleatoric_sd` and `total_sd`. From means, it also has the
        mixture's equal-tailed interval, `lower` and `upper`, and the members as `member_mean` and
        `member_sd`. From probabilities, it also has `total_entropy`, `expected_entropy` and
        `mutual_information`, in nats. The attribute `uncertainty` says which kinds are included.

    Examples
    --------
    >>> import howsure as hs
    >>> together = hs.ensemble([[1.0, 5.0], [7.0, 5.0]], sd=4.0)
    >>> together["epistemic_sd"].values, together["total_sd"].values
    (array([3., 0.]), array([5., 4.]))
    >>> votes = hs.ensemble(probabilities=[[[1.0, 0.0]], [[0.0, 1.0]]])
    >>> votes["mutual_information"].values.round(3)
    array([0.693])
    """
    level = check_level(level)
    if probabilities is not None:
        check_unused("with probabilities=", mean=mean, sd=sd)
        return _of_classifiers(probabilities)
    if mean is None:
        raise InputError("Give the members' predictions as mean, or as probabilities=.")
    return _of_regressors(mean, sd, level)


def class_summary(groups: Iterable[Any], xp: Any) -> tuple[Any, ...]:
    """The `SPREADS` and `ENTROPIES` of classifiers, from running sums.

    Each group is some members' probabilities, members first, as arrays of the library `xp`, which
    is NumPy or PyTorch. Offsets from one member keep a small variance exact.
    """

    def entropy(p: Any) -> Any:
        return 0 - (p * xp.log(p.clip(min=1e-37))).sum(-1)

    count, first, sums = 0, None, [0, 0, 0, 0]
    for p in groups:
        first = p[0] if first is None else first
        count, offsets = count + len(p), p - first
        terms = offsets.sum(0), (offsets * offsets).sum(0), (p * (1 - p)).sum(0), entropy(p).sum(0)
        sums = [total + term for total, term in zip(sums, terms, strict=True)]
    shift, square, within, expected = (xp.asarray(total / count) for total in sums)
    mean = (first + shift).clip(min=0, max=1)
    expected = xp.minimum(expected, total := entropy(mean))
    spreads = _spreads(mean, (square - shift**2).clip(min=0), within)
    return *spreads, total, expected, total - expected


def class_dataset(summary: Sequence[Floats], members: int, dims: Sequence[Any]) -> "xr.Dataset":
    """Label a `class_summary`. The last of `dims` is that of the classes."""
    attrs = {"members": members, "uncertainty": "epistemic and aleatoric"}
    spreads = dict(zip(SPREADS, summary[:4], strict=True))
    entropies = dict(zip(ENTROPIES, summary[4:], strict=True))
    return _dataset(attrs, (dims, spreads), (dims[:-1], entropies))


def _of_regressors(mean: Any, sd: Any, level: float) -> "xr.Dataset":
    members = _members("mean", mean)
    if (first := _first_member(mean)) is not None and _first_member(sd) is not None:
        ordered = _in_one_order("sd", list(sd.values()) if isinstance(sd, dict) else sd, first)
        sd = dict(zip(sd, ordered, strict=True)) if isinstance(sd, dict) else ordered
    means, tails = members.values, np.array([1 - level, 1 + level]) / 2
    kept, attrs = {"member_mean": means}, {"members": len(means), "level": level}
    if sd is None:
        noise, ranks = np.zeros(means.shape[1:]), np.ceil(len(means) * tails - 1e-9).astype(int)
        lower, upper = np.sort(means, axis=0)[np.maximum(ranks, 1) - 1]
        kinds = {"uncertainty": "epistemic only", "note": EPISTEMIC_ONLY}
    else:
        from howsure.models.closed_forms.mixture import NormalMixture

        kept["member_sd"] = sds = _sds(sd, members)
        noise, weights = (sds**2).mean(axis=0), np.full(len(means), 1 / len(means))
        mixture = NormalMixture(
            means.reshape(len(means), -1).T, sds.reshape(len(means), -1).T, weights
        )
        lower, upper = mixture.quantile(tails[:, None]).reshape(2, *noise.shape)
        kinds = {"uncertainty": "epistemic and aleatoric"}
    # Offsets from one member are exact, however large the means.
    offsets = means - means[0]
    spreads = _spreads(means[0] + offsets.mean(axis=0), offsets.var(axis=0), noise)
    summary = dict(zip(SPREADS, spreads, strict=True), lower=lower, upper=upper)
    found = _dataset(attrs | kinds, (members.dims[1:], summary), (members.dims, kept))
    return found.assign_coords(members.coords) if members.coords else found


def _of_classifiers(probabilities: Any) -> "xr.Dataset":
    members = _members("probabilities", probabilities, classes=True)
    p = as_probabilities("probabilities", members.values, "Apply softmax to logits first.")
    dims = members.dims[1:]
    if not (has_classes := p.ndim > 2 or "class" in dims):
        p, dims = p[..., None], (*dims, "class")
    if positive := p.shape[-1] == 1:
        p = np.concatenate([1 - p, p], axis=-1)
    check_row_sums("probabilities", p)
    groups = (p[part] for part in blocks(len(p), p[0].size, BLOCK))
    summary = class_summary((g / g.sum(axis=-1, keepdims=True) for g in groups), np)
    found = class_dataset(summary, len(p), dims)
    if positive:
        found = found.isel({dims[-1]: [1] if has_classes else 1})
    return found.assign_coords(members.isel({members.dims[0]: 0}, drop=True).coords)


def _spreads(mean: Any, between: Any, within: Any) -> tuple[Any, ...]:
    """`SPREADS`, from the variances between and within members."""
    return mean, between**0.5, within**0.5, (between + within) ** 0.5


def _dataset(attrs: Any, *groups: tuple[Sequence[Hashable], dict[str, Floats]]) -> "xr.Dataset":
    """From groups of arrays that share their dimensions."""
    import xarray as xr

    variables = {
        name: xr.Variable(dims, np.asarray(values), fastpath=True)
        for dims, arrays in groups
        for name, values in arrays.items()
    }
    return xr.Dataset(variables, attrs=attrs)


def _members(name: str, values: Any, *, classes: bool = False) -> "xr.DataArray":
    """The members' predictions with named axes, members first and any classes last."""
    import xarray as xr

    coords = {}
    if isinstance(values, dict):
        coords, values = {"member": list(values)}, list(values.values())
    if isinstance(values, list | tuple) and values and hasattr(values[0], "iloc"):
        values = _in_one_order(name, values, values[0])
    if isinstance(values, list | tuple) and values and hasattr(values[0], "coords"):
        try:
            values = xr.concat(values, "member", join="exact").assign_coords(coords)
        except (TypeError, ValueError) as error:
            raise InputError(f"The members of {name} are labelled differently: {error}") from None
    if isinstance(values, xr.DataArray):
        values = values.transpose("member", ..., "class", missing_dims="ignore")
        members = values.copy(data=as_finite(name, values))
    else:
        array = as_finite(name, values)
        # Rows that sum to 1 are one item's classes, and not several items' positive class.
        has_classes = classes and (
            array.ndim > 2 or (array.ndim == 2 and np.allclose(array.sum(axis=1), 1))
        )
        names = ["member", *item_dims(array.ndim - 1 - has_classes), *["class"] * has_classes]
        dims = names[: array.ndim]
        members = xr.DataArray(array.copy(), coords if array.ndim else None, dims)
    if not members.ndim or len(members) < 2:
        raise InputError(
            f"{name} has shape {members.shape}, but an ensemble needs at least 2 members, on the "
            "first axis."
        )
    return members


def _first_member(values: Any) -> Any:
    """The first of a list or dict of pandas objects; else None."""
    members = values.values() if isinstance(values, dict) else values
    first = next(iter(members), None) if isinstance(values, dict | list | tuple) else None
    return first if hasattr(first, "iloc") else None


def _in_one_order(name: str, members: Sequence[Any], first: Any) -> list[Any]:
    """Series or frames with the rows, and any columns, in the order of the `first`."""
    found = [on_index(f"a member of {name}", one, first.index, "the first") for one in members]
    if first.ndim == 1:
        return found
    return [on_index(f"the columns of {name}", x.T, first.columns, "the first").T for x in found]


def _sds(sd: Any, members: "xr.DataArray") -> Floats:
    """The members' sds, in the shape and order of their means."""
    import xarray as xr

    if isinstance(sd, dict):
        names = members.indexes.get("member", ())
        if set(sd) != set(names):
            raise InputError("sd is a dict, so mean must be one too, with the same members.")
        sd = [sd[name] for name in names]
    if isinstance(sd, list | tuple) and sd and hasattr(sd[0], "coords"):
        sd = _members("sd", sd)
    if isinstance(sd, xr.DataArray) and set(sd.dims) <= set(members.dims):
        try:
            sd = xr.align(sd, members, join="exact")[0].broadcast_like(members)
        except ValueError as error:
            raise InputError(f"sd is labelled differently from mean: {error}") from None
    sds = as_finite("sd", sd)
    refuse("sd", sds, sds < 0, "An sd cannot be negative.")
    if sds.shape == members.shape[:1]:
        sds = sds.reshape(-1, *[1] * (members.ndim - 1))
    fits = sds.ndim == members.ndim and all(
        size in (1, full) for size, full in zip(sds.shape, members.shape, strict=True)
    )
    if sds.ndim and not fits:
        raise InputError(
            f"sd has shape {sds.shape} and mean has {members.shape}. Give an sd for each "
            "prediction, one for each member, or one number."
        )
    return np.broadcast_to(sds, members.shape).copy()
