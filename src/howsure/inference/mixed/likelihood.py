"""The frequentist fit of a formula model: REML for normal noise, and else Laplace's likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import special
from scipy.interpolate import PchipInterpolator

from howsure.core.interval import Interval
from howsure.core.types import Floats
from howsure.frequentist.estimates import Estimates
from howsure.inference.mixed.conditional import Expansion, predictor
from howsure.inference.mixed.newton import STEP, Quadratic
from howsure.models.equations import Equations, Factored
from howsure.models.families import Normal
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters

# The coefficients' prior, widened by this factor, is as good as flat, and keeps separation finite.
_FLAT = 100.0
# With more coefficients, the determinant's slope along them is left out, as with lme4's nAGQ=0.
_MOST_TILTED = 30
_MOST_STEPS = 40
_DEAR = 1e8
# An sd that is this many standard errors above zero has a Wald interval on the log scale.
_WALD_FROM = 8
# Where the others' likelihood is evaluated, in standard errors from the estimate.
_PROFILE = np.array([-3, -2, -1.2, 0, 0.6, 1.2, 2, 3, 5, 9, 20, 60])


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    """The coefficients and then the hyperparameters, with their covariance.

    Attributes
    ----------
    units : array
        What the sds are measured in among the `estimates`.
    sds : list of Interval
        Of each grouped effect, and then of any noise.
    """

    estimates: Estimates
    units: Floats
    sds: list[Interval | None]

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        """The inverse of `arrays`."""
        parts = arrays["values"], arrays["covariance"], arrays["wobbles"]
        estimates = Estimates(*parts, is_restricted=bool(arrays["is_restricted"][0]))
        return cls(estimates, arrays["units"], [])

    def arrays(self) -> dict[str, Floats]:
        """All but the sds' intervals."""
        return {k: np.atleast_1d(v) for k, v in vars(self.estimates).items()} | {
            "units": self.units
        }

    def parameters(self, model: MixedModel, values: Floats) -> Parameters:
        """Rows of values like those of `estimates`, as parameters."""
        size = len(model.design.fixed.names)
        draws = model.space.parameters_to_boundary(values[:, size:], self.units)
        return replace(draws, coefficient=values[:, :size])


@dataclass(eq=False)
class _Criterion:
    """The log-likelihood of the hyperparameters, with the coefficients at their best for them.

    `tilt` is the slope along the coefficients of half the log-determinant, which is all that keeps
    their maximum from being the penalised mode.
    """

    expansion: Expansion
    units: Floats
    tilt: Floats
    # The coefficients, and their covariance, at each point of the last batch.
    coefficients: list[Floats] = field(default_factory=list)
    covariances: list[Floats] = field(default_factory=list)

    def __call__(self, points: Floats) -> Floats:
        self.coefficients, self.covariances = [], []
        return np.array([self._at(point) for point in points])

    @property
    def model(self) -> MixedModel:
        return self.expansion.model

    @property
    def is_restricted(self) -> bool:
        return isinstance(self.model.family, Normal)

    def centre_on(self, point: Floats) -> None:
        """Expand about the mode at this point, and find the tilt there."""
        if self.model.is_gaussian:
            return
        draws, size = self._draws(point), len(self.tilt)
        for _ in range(2):
            effects = self._mode(draws)[0]
            self.expansion = Expansion.of(self.model, effects, draws)
            if self.is_restricted or size > _MOST_TILTED or not self.model.design.groupings:
                return
        # Along each coefficient, the deviations follow as the equations say.
        given = self._factored(self.expansion.equations, draws, None)
        pulls = self.expansion.equations.matrix @ np.eye(effects.shape[1], size)
        paths = np.eye(size, effects.shape[1]) - given.effects(
            given.coloured(given.whitened(given.pulled_back(pulls.T)))
        )
        steps = 1e-4 / np.abs(self.model.combined(paths)).max(axis=1).clip(1e-6)
        moved = [
            self._assembled(effects + step * path, draws)
            for step, path in zip(steps, paths, strict=True)
        ]
        halves = [self._factored(equations, draws, None).half_log_det[0] for equations in moved]
        self.tilt = (halves - given.half_log_det[0]) / steps

    def _at(self, point: Floats) -> float:
        draws, size = self._draws(point), len(self.tilt)
        effects, factored, penalised = self._mode(draws)
        if not self.model.is_gaussian:
            equations = self._assembled(effects, draws)
            factored = self._factored(equations, draws, self._flat_root)
        half = factored.whitened(factored.pulled_back(np.eye(size, effects.shape[1])))
        self.coefficients.append(self.model.priors.coefficients.mean + effects[0, :size])
        self.covariances.append(half @ half.T)
        if not self.is_restricted:
            factored = self._factored(equations, draws, None)
        return penalised + self.tilt @ effects[0, :size] - factored.half_log_det[0]

    def _mode(self, draws: Parameters) -> tuple[Floats, Factored, float]:
        """Penalised iteratively reweighted least squares, with new weights only if it is slow."""
        model, expansion, given = self.model, self.expansion, self.model.auxiliary(draws)
        scale = expansion.scale(draws)
        factored = expansion.equations.factored([self._flat_root, *draws.roots], scale)
        tilt = np.zeros(len(expansion.effects))
        tilt[: len(self.tilt)] = self.tilt

        def evaluate(standard: Floats) -> tuple[float, Floats, Floats]:
            eta = predictor(model, effects := factored.effects(standard))
            kernel = model.family.log_kernel(model.response, eta, given).sum()
            return float(kernel - (standard**2).sum() / 2 - effects[0] @ tilt), effects, eta

        start = factored.pulled_back(scale[:, None] * expansion.right_side - tilt)
        standard, last = factored.coloured(factored.whitened(start)), np.inf
        value, effects, eta = evaluate(standard)
        for _ in range(0 if model.is_gaussian else 5 * _MOST_STEPS):
            gradient = model.summed(model.family.score(model.response, eta, given)) - tilt
            white = factored.whitened(factored.pulled_back(gradient) - standard)
            if not (distance := float((white**2).sum())) > 1e-13:
                break
            if distance > 0.01 and distance > last / 4:
                factored, last = (
                    self._factored(self._assembled(effects, draws), draws, self._flat_root),
                    np.inf,
                )
                continue
            step, last = factored.coloured(white), distance
            for share in 0.5 ** np.arange(20):
                if (trial := evaluate(standard + share * step))[0] > value - 1e-9:
                    break
            standard, (value, effects, eta) = standard + share * step, trial
        return effects, factored, value

    @property
    def _flat_root(self) -> Floats:
        return _FLAT * self.model.priors.default_coefficients.root[None]

    def _draws(self, point: Floats) -> Parameters:
        return self.model.space.parameters_to_boundary(point[None], self.units)

    def _assembled(self, effects: Floats, draws: Parameters) -> Equations:
        model = self.model
        given = model.auxiliary(draws)
        weights = model.family.information(model.response, predictor(model, effects), given)
        return Equations.of(model.matrix, weights[0], model.shapes)

    def _factored(self, equations: Equations, draws: Parameters, root: Floats | None) -> Factored:
        """Without a root, the coefficients are held still."""
        root = np.zeros_like(self._flat_root) if root is None else root
        return equations.factored([root, *draws.roots], np.ones(1))


def fit_likelihood(expansion: Expansion, mode: Quadratic, level: float) -> LikelihoodFit | None:
    """Maximise the likelihood from the posterior's mode; None where it has no maximum."""
    model = expansion.model
    places, point = model.space.places, mode.point.copy()
    units = np.exp(point[places["sd"]])
    point[places["sd"]], point[places["partial"]] = 1, np.arcsin(np.tanh(point[places["partial"]]))
    criterion = _Criterion(expansion, units, np.zeros(len(model.design.fixed.names)))
    # The last step is taken too, so this only limits the error of the curvature.
    tolerance = 1e-2 if expansion.equations.operations > _DEAR else 1e-4
    try:
        for _ in range(_MOST_STEPS):
            criterion.centre_on(point)
            local = Quadratic.at(criterion, point)
            estimates = _estimates(criterion, local)
            if local.decrement < tolerance or (higher := local.uphill(criterion)) is None:
                break
            point = higher
        if local.decrement > 0.05:
            return None
        sds = _sd_intervals(criterion, local, level)
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    return LikelihoodFit(estimates, units, sds)


def _estimates(criterion: _Criterion, local: Quadratic) -> Estimates:
    """From the batch of points that `local` was just made of, moved on by its last Newton step."""
    count, size = len(local.point), len(criterion.tilt)

    def slopes(values: list[Floats]) -> Floats:
        return (np.array(values[1 : count + 1]) - values[count + 1 : 2 * count + 1]).reshape(
            count, *values[0].shape
        ) / (2 * STEP)

    follows, widens = slopes(criterion.coefficients), slopes(criterion.covariances)
    coefficients = criterion.coefficients[0] + local.move @ follows
    covariance = np.zeros((size + count,) * 2)
    covariance[:size, :size] = criterion.covariances[0] + np.tensordot(local.move, widens, 1)
    # REML's estimates of the mean and of the variances are asymptotically independent.
    together = np.hstack([follows * (not criterion.is_restricted), np.eye(count)])
    covariance += together.T @ local.covariance @ together
    wobbles = np.zeros((count, *covariance.shape))
    wobbles[:, :size, :size] = np.tensordot(np.linalg.cholesky(local.covariance).T, widens, 1)
    values = np.r_[coefficients, local.point + local.move]
    return Estimates(values, covariance, wobbles, criterion.is_restricted)


def _sd_intervals(criterion: _Criterion, local: Quadratic, level: float) -> list[Interval | None]:
    """Restricted likelihood-ratio intervals.

    The other parameters stay at their estimates, and the deviance is scaled for their freedom.
    """
    places, z = criterion.model.space.places, special.ndtri((1 + level) / 2)
    best, errors = local.point + local.move, np.sqrt(local.covariance.diagonal())
    freedom = local.covariance.diagonal() * np.linalg.inv(local.covariance).diagonal()

    def ends(place: int, values: Floats) -> Floats:
        points = np.tile(best, (len(values), 1))
        points[:, place] = values * (np.sign(best[place]) if place < len(criterion.units) else 1)
        heights = criterion(points)
        if not criterion.is_restricted:
            heights += np.linalg.slogdet(criterion.covariances)[1] / 2
        drops = np.nan_to_num(np.nanmax(heights) - heights, nan=np.inf)
        roots = np.sign(values - values[drops.argmin()]) * np.sqrt(
            2 * drops.clip(0, 1e6) / freedom[place]
        )
        roots, first = np.unique(np.maximum.accumulate(roots), return_index=True)
        if len(roots) < 2:
            return np.array([-np.inf, np.inf])
        curve = PchipInterpolator(roots, np.arcsinh(values[first]), extrapolate=False)
        found = np.sinh(curve([-z, z]))
        return np.where(np.isnan(found), [-np.inf, np.inf], found)

    intervals: list[Interval | None] = []
    for place in range(places["sd"].stop):
        sd, se = abs(best[place]), errors[place]
        if sd > _WALD_FROM * se:
            limits = sd * np.exp(np.array([-z, z]) * se / sd)
        else:
            limits = ends(place, np.unique((sd + se * _PROFILE).clip(0)))
        intervals.append(_interval(np.r_[sd, limits.clip(0)] * criterion.units[place], level))
    for place in range(places["noise"].start, places["noise"].stop):
        log_sd, se = best[place], errors[place]
        limits = log_sd + np.array([-z, z]) * se
        if _WALD_FROM * se > 1:
            limits = ends(place, log_sd + se * _PROFILE[:-2])
        intervals.append(_interval(np.exp([log_sd, *limits]), level))
    return intervals


def _interval(figures: Floats, level: float) -> Interval:
    estimate, lower, upper = figures
    return Interval(estimate, min(lower, estimate), upper, level, "confidence", "likelihood-ratio")
