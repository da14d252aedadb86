"""The families of a formula model: a likelihood, its parameters and a link.

The linear predictor η is shaped (draw, row). Any `noise` grows with the outcome's spread.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.frequentist.proportions import log_choose
from howsure.models.base import import_pymc
from howsure.models.links import expit, logistic_normal_mean, softplus, total_softplus

# Exponentials are cut off here, where a heavy-tailed prior would overflow them.
_LARGEST_LOG = 40.0


@dataclass(frozen=True)
class Auxiliary:
    """A likelihood's inputs beside η. Each has a row for each draw, or is the same for all."""

    noise: Any = None
    nu: Any = None
    cutpoints: Any = None
    trials: Any = 1.0

    def of_rows(self, rows: slice) -> Self:
        """The same for some of the rows."""
        by_row = {
            name: values[..., rows]
            for name, values in (("noise", self.noise), ("trials", self.trials))
            if isinstance(values, np.ndarray) and values.shape[-1] > 1
        }
        return replace(self, **by_row) if by_row else self


class Family(ABC):
    """How an outcome is spread about its linear predictor."""

    link: ClassVar[Literal["identity", "log", "logit"]]
    # The likelihood as it is printed, and what the outcome must be.
    text: ClassVar[str]
    needs: ClassVar[str] = "numbers"
    # The name of `noise` among the results, if it has one.
    noise: ClassVar[Literal["residual", "dispersion", None]] = None
    has_trials: ClassVar[bool] = False
    is_discrete: ClassVar[bool] = False
    # The least precision in which `score` can steer a trajectory. It never affects the posterior.
    score_dtype: ClassVar[Any] = np.float64

    def allows(self, y: Floats, trials: Any) -> np.ndarray:
        """Which of the outcomes it can produce."""
        return np.ones(len(y), bool)

    def response(self, y: Floats) -> Floats:
        """The outcome on the scale that the methods below take as `y`."""
        return y

    def rough_predictor(self, y: Floats, trials: Any) -> Floats:
        """An η that would suit each outcome alone."""
        return y

    @abstractmethod
    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        """The log-likelihood, without the terms that hold no parameter."""

    def log_constant(self, y: Floats, trials: Any) -> Floats | float:
        """Those terms."""
        return 0.0

    def total_log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        """The sum of `log_kernel` over the rows."""
        return self.log_kernel(y, eta, given).sum(axis=1)

    @abstractmethod
    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        """The log-likelihood's derivative by η."""

    @abstractmethod
    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        """The score's negative derivative, or where that can be negative its expectation."""

    @abstractmethod
    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        """Outcomes, as the data has them."""

    def mean(self, eta: Floats, variance: Any, given: Auxiliary) -> Floats:
        """The expected score, where η is normal with this variance. With trials it is a share."""
        if self.link == "identity":
            return eta
        if self.link == "log":
            return np.exp(np.minimum(eta + variance / 2, 10 * _LARGEST_LOG))
        return logistic_normal_mean(eta, variance)

    @abstractmethod
    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        """The variance of one observation on the scale of η, at this typical η.

        The forms are those of Nakagawa, Johnson and Schielzeth (2017). `math` is the module with
        functions for its kind of array.
        """

    @abstractmethod
    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        """Add the likelihood to the open PyMC model."""


class Normal(Family):
    link, noise, text = "identity", "residual", "Normal(η, sd)"

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return -0.5 * ((y - eta) / given.noise) ** 2 - np.log(given.noise)

    def log_constant(self, y: Floats, trials: Any) -> Floats | float:
        return -0.5 * np.log(2 * np.pi)

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return (y - eta) / given.noise**2

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return np.ones_like(eta) / given.noise**2

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        return eta + given.noise * rng.standard_normal(eta.shape)

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return given.noise**2

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        import_pymc().Normal(name, eta, given.noise, **options)


class LogNormal(Normal):
    text, needs = "LogNormal(η, sd)", "positive numbers"

    def allows(self, y: Floats, trials: Any) -> np.ndarray:
        return y > 0

    def response(self, y: Floats) -> Floats:
        return np.log(y)

    def log_constant(self, y: Floats, trials: Any) -> Floats | float:
        return super().log_constant(y, trials) - y

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        return np.exp(super().simulate(eta, given, rng).clip(-300, 300))

    def mean(self, eta: Floats, variance: Any, given: Auxiliary) -> Floats:
        return np.exp(np.minimum(eta + (variance + given.noise**2) / 2, 300))

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        import_pymc().LogNormal(name, eta, given.noise, **options)


class Student(Family):
    link, noise, text = "identity", "residual", "StudentT(nu, η, sd)"

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        nu, z = given.nu, (y - eta) / given.noise
        normaliser = special.betaln(nu / 2, 0.5) + np.log(nu) / 2 + np.log(given.noise)
        return -(nu + 1) / 2 * np.log1p(z**2 / nu) - normaliser

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        residual = y - eta
        return (given.nu + 1) * residual / (given.nu * given.noise**2 + residual**2)

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return np.ones_like(eta) * ((given.nu + 1) / (given.nu + 3) / given.noise**2)

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        return eta + given.noise * rng.standard_t(given.nu, eta.shape)

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return given.noise**2 * given.nu / (given.nu - 2)

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        import_pymc().StudentT(name, nu=given.nu, mu=eta, sigma=given.noise, **options)


class Beta(Family):
    link, noise = "logit", "dispersion"
    text = "Beta(mean logistic(η), precision 1 / dispersion²)"
    needs = "shares strictly between 0 and 1"

    def allows(self, y: Floats, trials: Any) -> np.ndarray:
        return (y > 0) & (y < 1)

    def rough_predictor(self, y: Floats, trials: Any) -> Floats:
        return special.logit(y)

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        a, b = _beta_shapes(eta, given.noise**-2)
        return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - special.betaln(a, b)

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        a, b = _beta_shapes(eta, given.noise**-2)
        return a * b / (a + b) * (special.logit(y) - special.digamma(a) + special.digamma(b))

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        a, b = _beta_shapes(eta, given.noise**-2)
        return (a * b / (a + b)) ** 2 * (special.zeta(2, a) + special.zeta(2, b))

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        return rng.beta(*_beta_shapes(eta, given.noise**-2)).clip(1e-300, 1 - 1e-16)

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return _logit_variance(typical, given.noise**-2, math)

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        pm = import_pymc()
        pm.Beta(name, mu=pm.math.sigmoid(eta), nu=given.noise**-2, **options)


class Binomial(Family):
    link, text = "logit", "Binomial(trials, logistic(η))"
    needs = "whole numbers from 0 to the number of trials"
    has_trials = is_discrete = True

    def allows(self, y: Floats, trials: Any) -> np.ndarray:
        return (y % 1 == 0) & (y >= 0) & (y <= trials)

    def rough_predictor(self, y: Floats, trials: Any) -> Floats:
        return np.log((y + 0.5) / (trials - y + 0.5))

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        values = softplus(eta)
        values *= -given.trials
        values += y * eta
        return values

    def log_constant(self, y: Floats, trials: Any) -> Floats | float:
        return log_choose(trials, y)

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        expected = expit(eta)
        if self.has_trials:
            expected *= given.trials
        return np.subtract(y, expected, out=expected)

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return given.trials * expit(eta) * expit(-eta)

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        return rng.binomial(np.asarray(given.trials, np.int64), expit(eta))

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return np.pi**2 / 3

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        import_pymc().Binomial(name, given.trials, logit_p=eta, **options)


class Bernoulli(Binomial):
    text, needs, has_trials = "Bernoulli(logistic(η))", "0 and 1, or right and wrong", False
    score_dtype = np.float32

    def total_log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return eta @ y - total_softplus(eta)

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        import_pymc().Bernoulli(name, logit_p=eta, **options)


class BetaBinomial(Binomial):
    noise = "dispersion"
    text = "BetaBinomial(trials, mean logistic(η), precision 1 / dispersion²)"

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        a, b = _beta_shapes(eta, _precision(given.noise))
        return special.betaln(y + a, given.trials - y + b) - special.betaln(a, b)

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        a, b = _beta_shapes(eta, _precision(given.noise))
        for_right = special.digamma(y + a) - special.digamma(a)
        for_wrong = special.digamma(given.trials - y + b) - special.digamma(b)
        return a * b / (a + b) * (for_right - for_wrong)

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        # That of the quasi-likelihood, as the exact one is a sum over all outcomes.
        design_effect = 1 + (given.trials - 1) / (1 + _precision(given.noise))
        return super().information(y, eta, given) / design_effect

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        chance = rng.beta(*_beta_shapes(eta, _precision(given.noise)))
        return rng.binomial(np.asarray(given.trials, np.int64), chance)

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return np.pi**2 / 3 + _logit_variance(typical, _precision(given.noise), math)

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        pm, precision = import_pymc(), _precision(given.noise)
        a, b = (pm.math.sigmoid(side) * precision for side in (eta, -eta))
        pm.BetaBinomial(name, n=given.trials, alpha=a, beta=b, **options)


class Poisson(Family):
    link, text, needs, is_discrete = "log", "Poisson(exp(η))", "counts", True

    def allows(self, y: Floats, trials: Any) -> np.ndarray:
        return (y % 1 == 0) & (y >= 0)

    def rough_predictor(self, y: Floats, trials: Any) -> Floats:
        return np.log(y + 0.5)

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return y * eta - np.exp(eta)

    def log_constant(self, y: Floats, trials: Any) -> Floats | float:
        return -special.gammaln(y + 1)

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return y - np.exp(eta)

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        return np.exp(eta)

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(np.exp(np.minimum(eta, _LARGEST_LOG)))

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return np.log1p(np.exp(-typical))

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        pm = import_pymc()
        pm.Poisson(name, pm.math.exp(eta), **options)


class NegativeBinomial(Poisson):
    noise, text = "dispersion", "NegativeBinomial(mean exp(η), shape 1 / dispersion²)"

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        shape = _precision(given.noise)
        log_odds = eta - np.log(shape)
        ways = -special.betaln(shape, y + 1) - np.log(shape + y)
        return ways + y * log_odds - (y + shape) * np.logaddexp(0, log_odds)

    def log_constant(self, y: Floats, trials: Any) -> Floats | float:
        return 0.0

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        shape = _precision(given.noise)
        return y - (y + shape) * expit(eta - np.log(shape))

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        shape = _precision(given.noise)
        log_odds = eta - np.log(shape)
        return (y + shape) * expit(log_odds) * expit(-log_odds)

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        shape = _precision(given.noise)
        frailty = rng.gamma(shape, 1 / shape, eta.shape)
        return super().simulate(eta + np.log(frailty + 1e-300), given, rng)

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return math.log1p(np.exp(-typical) + given.noise**2)

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        pm = import_pymc()
        pm.NegativeBinomial(name, pm.math.exp(eta), _precision(given.noise), **options)


@dataclass(frozen=True)
class Ordinal(Family):
    """Cumulative logits. Outcomes are positions among categories that count as these `values`."""

    link, text, is_discrete = "logit", "OrderedLogistic(η, cutpoint)", True

    values: tuple[float, ...] = ()

    def rough_predictor(self, y: Floats, trials: Any) -> Floats:
        counts = np.bincount(y.astype(np.intp))
        below = np.cumsum(counts) / len(y)
        middles = special.logit(below - counts / len(y) / 2)
        return middles[y.astype(np.intp)] - special.logit(below[:-1]).mean()

    def log_kernel(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        lower, upper = _around(y, given.cutpoints)
        return np.log(-np.expm1(lower - upper)) - softplus(eta - upper) - softplus(lower - eta)

    def score(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        lower, upper = _around(y, given.cutpoints)
        return expit(lower - eta) - expit(eta - upper)

    def information(self, y: Floats, eta: Floats, given: Auxiliary) -> Floats:
        lower, upper = (expit(end - eta) for end in _around(y, given.cutpoints))
        return lower * (1 - lower) + upper * (1 - upper)

    def simulate(self, eta: Floats, given: Auxiliary, rng: np.random.Generator) -> np.ndarray:
        latent = eta + rng.logistic(size=eta.shape)
        return np.sum([latent > cutpoint[:, None] for cutpoint in given.cutpoints.T], axis=0)

    def mean(self, eta: Floats, variance: Any, given: Auxiliary) -> Floats:
        steps = zip(np.diff(self.values), given.cutpoints.T, strict=True)
        passed = (rise * logistic_normal_mean(eta - at[:, None], variance) for rise, at in steps)
        return sum(passed, np.array(self.values[0]))

    def latent_variance(self, given: Auxiliary, typical: float, math: Any = special) -> Any:
        return np.pi**2 / 3

    def observe(self, name: str, eta: Any, given: Auxiliary, **options: Any) -> None:
        import_pymc().OrderedLogistic(name, eta, given.cutpoints, compute_p=False, **options)


FAMILIES: dict[str, type[Family]] = {
    family.__name__.lower(): family
    for family in (
        *(Normal, Student, LogNormal, Beta, Bernoulli, Binomial, BetaBinomial),
        *(Poisson, NegativeBinomial, Ordinal),
    )
}


def _precision(dispersion: Any) -> Any:
    """1 / dispersion², short of where the beta function would lose its digits."""
    return 1 / (dispersion**2 + 1e-8)


def _beta_shapes(eta: Floats, precision: Any) -> tuple[Floats, Floats]:
    eta = eta.clip(-_LARGEST_LOG, _LARGEST_LOG)
    return expit(eta) * precision, expit(-eta) * precision


def _logit_variance(eta: float, precision: Any, math: Any) -> Any:
    """The variance of a Beta variable's logit."""
    return sum(math.polygamma(1, precision * special.expit(side)) for side in (eta, -eta))


def _around(y: Floats, cutpoints: Floats) -> tuple[Floats, Floats]:
    """The cutpoints below and above each outcome."""
    far = np.full((len(cutpoints), 1), 1e3)
    ends, places = (
        np.hstack([cutpoints[:, :1] - far, cutpoints, cutpoints[:, -1:] + far]),
        y.astype(np.intp),
    )
    draws = slice(None) if y.ndim == 1 else np.arange(len(ends))[:, None]
    return ends[draws, places], ends[draws, places + 1]
