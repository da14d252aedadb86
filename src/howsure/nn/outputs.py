"""What models return, gathered over members and batches, and summarised by `ensemble`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch import Tensor

from howsure.core.checks import check_choice, check_unused
from howsure.core.errors import InputError
from howsure.data.predictions import (
    ROW_SLACK,
    as_finite,
    as_probabilities,
    check_row_sums,
    item_dims,
    refuse,
)
from howsure.nn.heads import Gaussian
from howsure.predictive.ensemble import class_dataset, class_summary, ensemble

if TYPE_CHECKING:
    import xarray as xr

_OUTPUT = "The model's output (member, row, ...)"

type Output = Tensor | tuple[Tensor, ...]
type Kind = Literal["values", "gaussian", "logits", "probabilities"]
# Takes one batch's outputs, a few members at a time, to tensors on the CPU with rows on axis 1.
type Reduce = Callable[[Iterable[Output]], Output]


def values_at_once(tensor: Tensor) -> int:
    """How many values to work on together: what fits a CPU's cache, or keeps a GPU busy."""
    return 2**20 if tensor.is_cpu else 2**25


def as_output(returned: Any) -> Output:
    """A tensor or a tuple of them. Of a mapping, as Hugging Face models return, its logits."""
    if isinstance(returned, Mapping) and "logits" in returned:
        returned = returned["logits"]
    if isinstance(returned, Tensor):
        return returned
    if isinstance(returned, tuple | list) and all(isinstance(part, Tensor) for part in returned):
        return returned if isinstance(returned, Gaussian) else tuple(returned)
    raise InputError(
        f"The model returns a {type(returned).__name__} that is neither a tensor nor a tuple of "
        "tensors. Wrap it in a module that returns the prediction alone."
    )


def parts(output: Output) -> tuple[Tensor, ...]:
    """An output's tensors."""
    return (output,) if isinstance(output, Tensor) else output


def mapped(output: Output, change: Callable[[Tensor], Tensor]) -> Output:
    """Apply a function to each of an output's tensors."""
    return _like(output, list(map(change, parts(output))))


def joined(outputs: Sequence[Output], join: Callable[[list[Tensor]], Tensor]) -> Output:
    """Join several outputs part by part, on the device of the first."""
    try:
        columns = zip(*map(parts, outputs), strict=True)
        tensors = [join([part.to(column[0].device) for part in column]) for column in columns]
    except (RuntimeError, IndexError, ValueError) as error:
        raise InputError(f"The model's outputs cannot be joined: {error}") from None
    return _like(outputs[0], tensors)


def _like(output: Output, tensors: list[Tensor]) -> Output:
    if isinstance(output, Tensor):
        return tensors[0]
    return Gaussian(*tensors) if isinstance(output, Gaussian) else tuple(tensors)


def grouped(outputs: Iterable[Output]) -> Iterator[Output]:
    """Stack members' outputs in groups, so that a GPU need not be waited for after each."""
    group: list[Output] = []
    for output in outputs:
        group.append(output)
        if len(group) * sum(map(Tensor.numel, parts(output))) >= values_at_once(parts(output)[0]):
            yield joined(group, torch.stack)
            group = []
    if group:
        yield joined(group, torch.stack)


def whole(groups: Iterable[Output]) -> Output:
    """The `Reduce` that keeps every member's output."""
    return joined([mapped(group, Tensor.cpu) for group in groups], torch.cat)


def over_batches(outputs: Sequence[Output]) -> Output:
    """Join the batches of outputs that have members first and rows second."""
    return outputs[0] if len(outputs) == 1 else joined(outputs, lambda found: torch.cat(found, 1))


@dataclass(frozen=True)
class Meaning:
    """What a model's output stands for, as far as the user has said."""

    kind: Kind | None = None
    class_axis: int | None = None

    def __post_init__(self) -> None:
        check_choice("output", self.kind, (None, "values", "gaussian", "logits", "probabilities"))
        if self.kind not in ("logits", "probabilities"):
            check_unused("without output='logits' or 'probabilities'", class_axis=self.class_axis)

    def kind_of(self, output: Output) -> Kind:
        """Check the meaning against one member's output, or read it from that where it is plain."""
        if self.kind is None and isinstance(output, Gaussian):
            return "gaussian"
        if len(parts(output)) != (2 if self.kind == "gaussian" else 1):
            raise InputError(
                f"The model returns {len(parts(output))} tensor(s). output='gaussian' is for a "
                "(mean, variance) pair, and every other output= for one tensor. To get tensors as "
                "they are, use dropout_passes, or call the ensemble."
            )
        shape = tuple(parts(output)[0].shape)
        if self.kind is None and shape[1:] not in ((), (1,)):
            raise InputError(
                f"The model's output has shape {shape}. Say what it holds: output='logits' or "
                "'probabilities' for a classifier, or output='values' for a regression."
            )
        axes = [*range(1, len(shape)), *range(1 - len(shape), 0), *[None] * (len(shape) < 3)]
        if self.kind in ("logits", "probabilities") and self.class_axis not in axes:
            raise InputError(
                f"The model's output has shape {shape} and class_axis={self.class_axis!r}. Give "
                "the axis that holds the classes: usually 1 for images and -1 for sequences."
            )
        return self.kind or "values"

    def reduce(self, groups: Iterable[Output]) -> Output:
        """The `Reduce` for `summary`. Classifiers are summarised on their device."""
        first = next(groups := iter(groups))
        self.kind_of(mapped(first, lambda part: part[0]))
        if self.kind not in ("logits", "probabilities"):
            return whole(chain([first], groups))
        summary = class_summary(map(self._probabilities, chain([first], groups)), torch)
        return tuple(part.cpu()[None] for part in summary)

    def summary(self, reduced: Output, members: int, level: float) -> "xr.Dataset":
        """Combine what `reduce` kept of all batches."""
        arrays = [part.double().numpy() for part in parts(reduced)]
        as_finite(_OUTPUT, arrays[0])
        if self.kind in ("logits", "probabilities"):
            dims = *item_dims(arrays[0].ndim - 2), "class"
            return class_dataset([array[0] for array in arrays], members, dims)
        mean, *variance = (a[..., 0] if a.ndim > 2 and a.shape[-1] == 1 else a for a in arrays)
        if not variance:
            return ensemble(mean, level=level)
        hint = "output='gaussian' needs a mean and a variance, not a log-variance."
        refuse("The model's variance", variance[0], variance[0] < 0, hint)
        return ensemble(mean, variance[0] ** 0.5, level=level)

    def _probabilities(self, group: Output) -> Tensor:
        """Checked probabilities, with at least two classes on the last axis."""
        p = parts(group)[0]
        p = p.to(torch.promote_types(p.dtype, torch.float32))
        if p.ndim == 2:
            p = p[..., None]
        elif self.class_axis is not None:
            p = p.movedim(self.class_axis + (self.class_axis > 0), -1)
        if self.kind == "logits":
            check_logits(p, "Use output='probabilities'.")
            return p.softmax(dim=-1) if p.shape[-1] > 1 else torch.cat([-p, p], dim=-1).sigmoid()
        if p.shape[-1] == 1:
            p = torch.cat([1 - p, p], dim=-1)
        sums = p.sum(dim=-1, keepdim=True)
        if not (p.min() >= 0) & (p.max() <= 1) & ((sums - 1).abs().max() <= ROW_SLACK):
            hint = "For raw outputs use output='logits'."
            check_row_sums(_OUTPUT, as_probabilities(_OUTPUT, as_finite(_OUTPUT, p), hint))
            p = p.clamp(0, 1)
        return p / sums


def check_logits(logits: Tensor, advice: str) -> None:
    """Refuse probabilities over the last axis, which a second softmax would flatten."""
    if logits.shape[-1] > 1 and logits.min() >= 0 and (logits.sum(-1) - 1).abs().max() < ROW_SLACK:
        raise InputError(f"The model's outputs sum to 1, so they are not logits. {advice}")
