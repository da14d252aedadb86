"""A Gibbs sampler for an additive model, on its cross-products alone.

Each term's sd is updated with its coefficients integrated out, and the residual's with those of
the last term, which can stand in for it.
"""

import numpy as np

from howsure.core.types import Floats
from howsure.inference.chains import Chains
from howsure.inference.sample import Sample
from howsure.models.additive import AdditiveModel

_CHAINS, _DRAWS = 64, 2560


def sample_additive(model: AdditiveModel, rng: np.random.Generator) -> Sample:
    """Draws of every variable."""
    chains = _Chains(model, rng)
    draws, diagnostics = chains.sample(_DRAWS, ["variances"])
    residual = np.sqrt(np.exp(2 * draws["residual"]) + chains.least) * model.unit
    found = model.variables(draws["coefficients"] * model.unit, residual, rng)
    sds = np.exp(np.hstack([draws[f"term {i}"] for i in range(len(model.bases))])) * model.unit
    return Sample.of(found | {"term_sd": sds}, diagnostics)


class _Chains(Chains):
    """Scores are in their own sds. Each term is rotated so that its columns are orthogonal."""

    def __init__(self, model: AdditiveModel, rng: np.random.Generator) -> None:
        names = [*(f"term {i}" for i in range(len(model.bases))), "residual"]
        super().__init__(dict.fromkeys(names, np.full(1, 0.3)), _CHAINS, rng)
        scores = (model.trials.scores - model.trials.scores.mean()) / model.unit
        self.rotations, columns, self.places, start = [], [], [], 0
        for basis, decay in model.bases:
            axes = np.linalg.eigh((basis * decay).T @ (basis * decay))[1]
            # Their signs are arbitrary, and would make the draws depend on rounding error.
            axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(decay))])
            self.rotations.append(decay[:, None] * axes)
            columns.append(basis @ self.rotations[-1])
            self.places.append(slice(start, start := start + len(decay)))
        design = np.hstack(columns)
        self.products, self.totals = design.T @ design, (design.T @ scores)[:, None]
        self.rows, self.width, self.least = (
            len(scores),
            model.width,
            model.least_variance / model.unit**2,
        )
        self.coefficients = np.zeros((start, _CHAINS))

    def state(self) -> dict[str, Floats]:
        each = [
            turn @ self.coefficients[at]
            for turn, at in zip(self.rotations, self.places, strict=True)
        ]
        variances = np.array([(one**2).sum(axis=0) for one in each])
        return {"coefficients": np.vstack(each), "variances": variances}

    def sweep(self) -> None:
        for i, at in enumerate(self.places):
            self._update(f"term {i}", at, i == len(self.places) - 1)

    def _update(self, name: str, at: slice, with_residual: bool) -> None:
        self.coefficients[at] = 0
        sizes = np.maximum(self.products.diagonal()[at, None], 0)
        totals = self.totals[at] - self.products[at] @ self.coefficients
        explained = totals**2

        def deviance(logs: Floats, noise: Floats) -> Floats:
            """What the term adds to that of the other terms' residuals as noise alone."""
            ratio = np.exp(2 * logs) / noise
            gain = 1 + sizes * ratio
            return np.log(gain).sum(axis=0) - ratio / noise * (explained / gain).sum(axis=0)

        if with_residual:
            fitted = self.products @ self.coefficients - 2 * self.totals
            squares = self.rows + (self.coefficients * fitted).sum(axis=0)

            def of_residual(logs: Floats) -> Floats:
                noise = np.exp(2 * logs) + self.least
                alone = (self.rows - 1) * np.log(noise) + squares / noise
                return self._log_prior(logs) - (alone + deviance(self.log_sds[name], noise)) / 2

            self.log_sds["residual"] = self.metropolis(
                "residual", of_residual, self.log_sds["residual"]
            )
        noise = np.exp(2 * self.log_sds["residual"]) + self.least
        self.log_sds[name] = self.metropolis(
            name, lambda logs: self._log_prior(logs) - deviance(logs, noise) / 2, self.log_sds[name]
        )
        variance = 1 / (sizes / noise + np.exp(-2 * self.log_sds[name]))
        self.coefficients[at] = variance * totals / noise + np.sqrt(
            variance
        ) * self.rng.standard_normal(totals.shape)

    def _log_prior(self, logs: Floats) -> Floats:
        return logs - np.exp(2 * logs) / (2 * self.width**2)
