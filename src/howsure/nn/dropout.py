"""Monte Carlo dropout (Gal and Ghahramani 2016)."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from howsure.core.checks import check_count, check_level, check_rng
from howsure.core.errors import InputError, listing
from howsure.core.progress import progress_bar
from howsure.core.types import Rng
from howsure.nn.inputs import Batch, Placement, batches, check_module, count_batches
from howsure.nn.outputs import (
    Kind,
    Meaning,
    Output,
    Reduce,
    as_output,
    grouped,
    over_batches,
    parts,
    values_at_once,
    whole,
)
from howsure.nn.state import draw_seed, predicting, quiet_vmap
from howsure.nn.switches import Dropping, Switches

if TYPE_CHECKING:
    import xarray as xr

MOST_PASSES = 100_000


def mc_dropout(
    model: nn.Module,
    x: Any,
    *,
    passes: int = 100,
    output: Kind | None = None,
    class_axis: int | None = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> "xr.Dataset":
    """Predict many times with dropout on, and summarise the passes as an ensemble.

    Dropout is on in layers, in functional calls, in attention and between recurrent layers. All
    else, batch normalisation included, runs as in evaluation. The model and the global random
    state are left as they were.

    Parameters
    ----------
    model : torch.nn.Module
        A model that was trained with dropout. It runs on its own device.
    x : tensor, array, dict or DataLoader
        The input, or a dict of keyword inputs, or a loader of these or of (input, target) pairs.
    passes : int, default 100
        The number of forward passes.
    output : {"values", "gaussian", "logits", "probabilities"}, optional
        What the model returns; "gaussian" is a (mean, variance) pair. It may be left out for one
        value a row, and for a model that ends in `MeanVariance`.
    class_axis : int, optional
        The output's axis of classes, where it has more than two axes.
    level : float, default 0.95
        The level of `lower` and `upper`.
    rng : int or numpy.random.Generator, default 0
        The seed of the dropout masks.

    Returns
    -------
    xarray.Dataset
        As from `howsure.ensemble`, with a member for each pass.

    Examples
    --------
    >>> import torch
    >>> from torch import nn
    >>> from howsure.nn import mc_dropout
    >>> model = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Dropout(0.2), nn.Linear(32, 1))
    >>> predicted = mc_dropout(model, torch.ones(5, 3))
    >>> predicted["epistemic_sd"].shape, predicted.attrs["uncertainty"]
    ((5,), 'epistemic only')
    """
    meaning, level = Meaning(output, class_axis), check_level(level)
    outputs, held = _sample(model, x, passes, rng, meaning.reduce)
    summary = meaning.summary(outputs, int(passes), level)
    return summary.assign_attrs(left_in_evaluation_mode=", ".join(held)) if held else summary


def dropout_passes(model: nn.Module, x: Any, *, passes: int = 100, rng: Rng = 0) -> Any:
    """The passes of `mc_dropout` themselves, such as for `howsure.instances`.

    Parameters
    ----------
    model, x, passes, rng
        As for `mc_dropout`.

    Returns
    -------
    Tensor or tuple of Tensor
        What the model returns, on the CPU, with a first axis for the passes.

    Warns
    -----
    UserWarning
        Names any classes that stayed in evaluation mode, which may hold some dropout off.

    Examples
    --------
    >>> import torch
    >>> from howsure.nn import dropout_passes
    >>> kept = dropout_passes(torch.nn.Dropout(0.5), torch.ones(4, 3), passes=20)
    >>> kept.shape, kept.unique()
    (torch.Size([20, 4, 3]), tensor([0., 2.]))
    """
    outputs, held = _sample(model, x, passes, rng, whole)
    if held:
        warnings.warn(
            f"{listing(held)} stayed in evaluation mode, because training mode does more there "
            "than drop. Dropout layers and F.dropout calls in there still ran, but any other "
            "dropout was held off. Move such dropout into a layer of its own.",
            stacklevel=2,
        )
    return outputs


def _sample(
    model: nn.Module, x: Any, passes: int, rng: Rng, reduce: Reduce
) -> tuple[Output, tuple[str, ...]]:
    """What `reduce` keeps of the passes, and the classes held in evaluation mode."""
    # torch.compile would recompile at every change of mode, so its original module runs.
    model = getattr(check_module("model", model), "_orig_mod", model)
    place = Placement.of(model)
    if (passes := check_count("passes", passes, minimum=2)) > MOST_PASSES:
        raise InputError(f"passes={passes:,} is past the limit of {MOST_PASSES:,}.")
    generator = np.random.Generator(np.random.SFC64(draw_seed(check_rng(rng))))
    varied = False

    def run(batch: Batch) -> Output:
        return as_output(place.run(model, batch))

    def groups(batch: Batch, switches: Switches) -> Iterator[Output]:
        nonlocal varied
        with Dropping(bool(switches.held), generator) as dropping:
            first = run(batch)
        if not (dropping.drops or switches.unseen):
            raise _no_dropout(switches)
        dropping.fused |= switches.unseen
        yield from grouped([first])
        bar.update(1)
        at_once = values_at_once(parts(first)[0]) // dropping.largest
        for group in _more_passes(partial(run, batch), dropping, passes - 1, at_once):
            pairs = zip(parts(group), parts(first), strict=True)
            varied = varied or any(a.shape[1:] != b.shape or (a != b).any() for a, b in pairs)
            yield group
            bar.update(len(parts(group)[0]))

    # Once glibc has freed a large block, it stops giving each pass's memory back to the system.
    np.empty(2**24, np.uint8)
    found, switches = [], None
    with (
        predicting(model, draw_seed(generator)),
        progress_bar("MC dropout", count_batches(x) * passes or None, "passes") as bar,
    ):
        for batch in batches(x):
            switches = switches or Switches.turn_on(model, partial(run, batch))
            found.append(reduce(groups(batch, switches)))
    assert switches is not None
    if not varied:
        raise _no_dropout(switches)
    return over_batches(found), switches.held


def _more_passes(
    run: Callable[[], Output], dropping: Dropping, count: int, at_once: int
) -> Iterator[Output]:
    """Repeat the pass that `dropping` saw, several at once where vmap can follow the model."""
    sites = list(dropping.sites)

    def one(zero: Tensor | None = None, masks: list[Tensor] | None = None) -> Output:
        dropping.zero = zero
        dropping.ready = None if masks is None else zip(sites, masks, strict=True)
        dropping.sites.clear()
        with dropping:
            return run()

    while not dropping.fused and (size := min(at_once, count)) > 1:
        masks = [site.masks(size, dropping.rng) for site in sites]
        try:
            with quiet_vmap():
                group = torch.vmap(one, randomness="different")(torch.zeros(size), masks)
        except Exception:  # The loop below repeats any error that is not vmap's own.
            break
        count -= size
        yield group
    yield from grouped(one() for _ in range(count))


def _no_dropout(switches: Switches) -> InputError:
    held = (
        f" {listing(switches.held)} stayed in evaluation mode, because training mode does more "
        "there than drop; move any dropout there into an nn.Dropout layer."
    )
    return InputError(
        "The model has no active dropout that reaches its output, so its passes say nothing of "
        "its uncertainty. Train it with dropout at a rate above 0, or use an ensemble."
        + held
        * bool(switches.held)
    )
