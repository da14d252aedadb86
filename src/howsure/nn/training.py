"""The default training loop."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from howsure.core.errors import InputError
from howsure.core.progress import progress_bar
from howsure.nn.examples import Examples
from howsure.nn.outputs import as_output
from howsure.nn.stack import DenseStack, Loss, Stack, is_dense
from howsure.nn.state import borrowed, quiet_vmap, seeded
from howsure.nn.switches import Interception

# Members train together while each has at most this many weights, and values in a layer's output.
# Larger ones gain nothing by it, and would need the memory of all members at once.
MOST_STACKED = 2**17
# On an accelerator the limit is on all members' weights, and a quarter of it on their outputs.
MOST_STACKED_ON_ACCELERATOR = 2**25
WARM_UP = 0.05
STEPS_BETWEEN_VALIDATIONS = 15


@dataclass(frozen=True)
class Training:
    """What to train on, and how."""

    examples: Examples
    loss: Loss
    epochs: int
    learning_rate: float
    weight_decay: float

    def run(self, members: Sequence[nn.Module]) -> None:
        """Train the members in place: all at once where that is safe, and else one by one."""
        count = len(members)
        with quiet_vmap():
            kind = self._stack_for(members)
            groups = [range(count)] if kind else [range(i, i + 1) for i in range(count)]
            with progress_bar("Training", self._steps * len(groups), "steps") as bar:
                for group in groups:
                    with borrowed(members[group[0]]):
                        stack = (kind or Stack)([members[i] for i in group], self.loss)
                        self._fit(stack, group, bar)
                    stack.hand_back()

    @property
    def _steps(self) -> int:
        return self.epochs * self.examples.steps_per_epoch

    def _fit(self, stack: Stack, group: range, bar: Any) -> None:
        step = validated = 0
        stack.members[0].train()
        for epoch in range(1, self.epochs + 1):
            for pair in self.examples.training(group):
                stack.step(*pair, self._rate(step), self.weight_decay)
                step += 1
                bar.update(1)
            # A model can overfit few rows within a few steps, so the first checks are closer.
            if step - validated >= min(STEPS_BETWEEN_VALIDATIONS, step / 4) or epoch == self.epochs:
                validated = step
                stack.members[0].eval()
                stack.keep_best(self._validation_loss(stack, group, step))
                stack.members[0].train()
        if not stack.matrix.is_meta and not stack.least_loss.isfinite().all():
            raise InputError(
                "Training failed: a member's loss was never finite. Check the data and the loss, "
                f"or lower learning_rate={self.learning_rate:g}."
            )

    def _rate(self, step: int) -> float:
        """A short linear rise, then a cosine fall to zero."""
        done = min((step + 0.5) / self._steps, 1)
        return self.learning_rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)

    @torch.no_grad()
    def _validation_loss(self, stack: Stack, group: range, step: int) -> Tensor:
        """Each member's mean loss. Without held-out rows, any later finite state is better."""
        total, rows = torch.zeros_like(stack.least_loss), 0
        for x, y in self.examples.validation(group):
            total += stack.losses(x, y) * x.shape[1]
            rows += x.shape[1]
        return total / rows if rows else stack.matrix.sum(dim=1) * 0 - step

    def _stack_for(self, members: Sequence[nn.Module]) -> type[Stack] | None:
        """The fastest stack that gives each member the loss that it has alone, if they are small.

        None does if the members differ in more than their parameters and buffers.
        """
        x, y = self.examples.prepare(*next(self.examples.plain()))
        most = MOST_STACKED if x.is_cpu else MOST_STACKED_ON_ACCELERATOR // len(members)
        if sum(p.numel() for p in members[0].parameters()) > most:
            return None
        watch = Interception()
        with borrowed(nn.ModuleList(members)), torch.no_grad(), watch:
            alone = torch.stack([self.loss(as_output(m.eval()(x.clone())), y) for m in members])
        if watch.largest > (most if x.is_cpu else most // 4):
            return None
        dense = is_dense(members[0]) and self._trains_alike_when_dense(members[0], x, y)
        x, y = torch.stack([x] * len(members)), torch.stack([y] * len(members))
        for kind in (DenseStack, Stack) if dense else (Stack,):
            # Training one by one repeats any error that does not come from stacking.
            with suppress(Exception), borrowed(members[0]):
                stack = kind(members, self.loss)
                members[0].eval()
                together = stack.losses(x.clone(), y)
                members[0].train()
                stack.gradients(x.clone(), y)
                if alone.is_meta or torch.allclose(together, alone, rtol=1e-5, atol=1e-6):
                    return kind
        return None

    @torch.no_grad()
    def _trains_alike_when_dense(self, member: nn.Module, x: Tensor, y: Tensor) -> bool:
        """Whether, in training mode, a member has the same loss and random draws in a `DenseStack`.

        Layers without weights see the members' axis first there. One such as DropPath takes it for
        the rows' axis, and would draw one mask for the whole batch.
        """

        def trace(kind: type[Stack]) -> Tensor:
            with borrowed(member), seeded(0, member):
                loss = kind([member.train()], self.loss).losses(x.clone()[None], y[None])
                # Rare masks may drop nothing here, but the next draw shows how many were drawn.
                return torch.cat([loss, torch.rand_like(loss)])

        with suppress(Exception):
            return x.is_meta or torch.allclose(trace(DenseStack), trace(Stack), 1e-5, 1e-6)
        return False
