"""Any family: Markov chains on the hyperparameters and the whitened effects, all run as one batch.

Each iteration moves z by Hamiltonian Monte Carlo, and then the hyperparameters by Metropolis with z
held still. As z is nearly standard normal whatever the hyperparameters, both moves can be long.
"""

from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.progress import Progress
from howsure.core.types import Floats
from howsure.inference.diagnostics import FEWEST_EFFECTIVE, Diagnostics
from howsure.inference.mixed.conditional import Conditional, Expansion, with_effects
from howsure.inference.mixed.newton import Quadratic
from howsure.inference.proposal import Proposal
from howsure.models.equations import pick
from howsure.models.parameters import Parameters

# Each stage of the warm-up has about this many draws over all chains, and at least 15 iterations.
_WARM_UP = (80, 120, 200, 360)
# From this stage on, the warm-up ends once it accepts this share of both moves.
_SUFFICIENT_STAGE, _SETTLED = 200, 0.75
# Sampling goes on in rounds of these lengths, relative to the first, until the draws pass.
_ROUNDS = (1, 0.25, 0.25, 0.5, 1, 1.5, 1.5)
# The numbers that the draws of all rounds may hold.
_MOST_CELLS = 100_000_000
_DIAGNOSED_CELLS = 2_000_000
# In shorter chains, R-hat passes its limit by chance.
_SHORTEST_CHAIN = 400
_FEWEST_STEPS, _MOST_STEPS, _MOST_JUMPS = 2, 48, 6
# A rejection repeats a draw. Both moves overshoot a little, which about cancels that correlation.
_QUARTER_TURNS, _JUMP_CORRELATION = (0.95, 1.15), -0.35
_SHORT_SHARE = 0.05
# The draws that an expansion averages over. With 5, their noise doubled a trajectory's error.
_EXPANSION_DRAWS = 48
# With more steps than this, stability matters more than order, and they are spaced evenly.
_MOST_GAUSSIAN_STEPS = 3

_legendre = cache(np.polynomial.legendre.leggauss)


@dataclass
class _Chains:
    """The chains' state, and the settings that warm-up adapts.

    The hyperparameters are kept as the `variates` that the proposal turns into them. `log_density`
    is the posterior's, and `log_slope` the Jacobian of that transform.
    """

    proposal: Proposal
    variates: Floats
    white: Floats
    rng: np.random.Generator
    steps: int = _FEWEST_STEPS
    jumps: int = 1
    walks: int = 1
    stride: float = 1.0
    is_settled: bool = False

    def restart(self, expansion: Expansion) -> None:
        """Take up another expansion or proposal."""
        points, self.log_slope = self.proposal.transform(self.variates)
        self.conditional: Conditional = expansion.conditional(points)
        self.log_density, self.effects = self.conditional.evaluated(self.white)

    def iterate(self) -> tuple[float, float, float]:
        """Returns the shares of trajectories, jumps and walks that were accepted."""
        moved = self._trajectory()
        if not self.variates.shape[1]:
            return moved, 1.0, 1.0
        jumped = [self._propose(self._jump(), True) for _ in range(self.jumps)]
        walked = [
            self._propose(
                self.variates + self.stride * self.rng.standard_normal(self.variates.shape), False
            )
            for _ in range(self.walks)
        ]
        return moved, sum(jumped) / self.jumps, sum(walked) / max(self.walks, 1)

    def run(self, length: int, bar: Progress) -> Floats:
        """The points and effects of further iterations, as (chain, draw, parameter)."""
        draws = []
        for _ in range(length):
            self.iterate()
            draws.append(np.hstack([self.conditional.points, self.effects]))
            bar.update(len(self.white))
        return np.stack(draws, axis=1)

    def _trajectory(self) -> float:
        """Split HMC (Shahbaba et al. 2014): the standard normal part is an exact rotation.

        A quarter turn gives an independent draw of a standard normal. Some turns are short, so that
        a chain can leave a steep tail.
        """
        rng, count = self.rng, len(self.white)
        is_short = rng.random(count) < _SHORT_SHARE
        turn = np.pi / 2 * rng.uniform(*_QUARTER_TURNS, count) * np.where(is_short, 0.25, 1)
        angles, kicks = _schedule(turn, self.steps)
        momentum = rng.standard_normal(self.white.shape)
        energy = (momentum**2).sum(axis=1) / 2 - self.log_density
        # With position and momentum as one complex number, a rotation is a product.
        rotations = np.exp(-1j * angles)[..., None]
        state = (self.white + 1j * momentum) * rotations[0]
        for kick, rotation in zip(kicks[..., None], rotations[1:], strict=True):
            state.imag += kick * (self.conditional.gradient(state.real) + state.real)
            state *= rotation
        log_density, effects = self.conditional.evaluated(state.real)
        accepted = self._accept(energy + log_density - (state.imag**2).sum(axis=1) / 2)
        self.white = pick(accepted, state.real, self.white)
        self._keep(accepted, log_density, effects)
        return float(accepted.mean())

    def _jump(self) -> Floats:
        """A Crank-Nicolson step, which leaves the proposal's t invariant (Grumitt et al. 2024)."""
        df, (count, size) = self.proposal.df, self.variates.shape
        if self.jumps > 1:
            return self.proposal.variates(count, self.rng)
        variance = (df + (self.variates**2).sum(axis=1)) / self.rng.chisquare(df + size, count)
        sd = np.sqrt(variance * (1 - _JUMP_CORRELATION**2))[:, None]
        return _JUMP_CORRELATION * self.variates + sd * self.rng.standard_normal((count, size))

    def _propose(self, variates: Floats, is_jump: bool) -> float:
        points, log_slope = self.proposal.transform(variates)
        conditional = self.conditional.expansion.conditional(points)
        log_density, effects = conditional.evaluated(self.white)
        log_ratio = log_density + log_slope - self.log_density - self.log_slope
        if is_jump:
            log_ratio += self.proposal.log_density(self.variates) - self.proposal.log_density(
                variates
            )
        accepted = self._accept(log_ratio)
        self.variates = pick(accepted, variates, self.variates)
        self.log_slope = np.where(accepted, log_slope, self.log_slope)
        self.conditional = conditional.where(accepted, self.conditional)
        self._keep(accepted, log_density, effects)
        return float(accepted.mean())

    def _accept(self, log_ratio: Floats) -> np.ndarray:
        return log_ratio > -self.rng.standard_exponential(len(log_ratio))

    def _keep(self, accepted: np.ndarray, log_density: Floats, effects: Floats) -> None:
        self.log_density = np.where(accepted, log_density, self.log_density)
        self.effects = pick(accepted, effects, self.effects)


def sample_hamiltonian(
    expansion: Expansion, mode: Quadratic, draws: int, rng: np.random.Generator, bar: Progress
) -> tuple[Parameters, int, Diagnostics]:
    """The draws chain by chain, the number of chains, and their diagnostics."""
    model, size = expansion.model, len(expansion.effects)
    count = _chain_count(expansion)
    proposal = Proposal.normal(mode.point, 1.2 * mode.covariance)
    variates, white = (
        rng.standard_normal((count, len(mode.point))),
        rng.standard_normal((count, size)),
    )
    chains = _Chains(proposal, variates, 0.7 * white, rng)
    # With many rows a draw is dear, so the first round makes about the fewest that can pass.
    draws = draws if len(expansion.eta) < 1000 else 2 * FEWEST_EFFECTIVE
    first = max(draws // count, _SHORTEST_CHAIN)
    bar.total = bar.n + (sum(max(n // count, 15) for n in _WARM_UP) + first) * count
    for stage in _WARM_UP:
        expansion = _warm_up(chains, expansion, max(stage // count, 15), bar)
        if stage >= _SUFFICIENT_STAGE and chains.is_settled:
            break
    chains.restart(expansion)
    for _ in range(10):
        chains.iterate()

    kept = np.empty((count, 0, len(mode.point) + size))
    for share in _ROUNDS:
        length = int(share * first)
        if kept.size and (kept.shape[1] + length) * kept[:, 0].size > _MOST_CELLS:
            break
        bar.total = bar.n + length * count
        kept = np.concatenate([kept, chains.run(length, bar)], axis=1)
        diagnostics = _diagnosed(kept)
        if diagnostics.ok:
            break
    points, effects = np.split(kept.reshape(-1, kept.shape[2]), [len(mode.point)], axis=1)
    return with_effects(model, points, effects), count, diagnostics


def _diagnosed(kept: Floats) -> Diagnostics:
    """Some parameters at a time, as the diagnostics hold a dozen copies of their draws."""
    draws = kept[..., 0].size
    parts = (kept[..., some] for some in blocks(kept.shape[2], draws, _DIAGNOSED_CELLS))
    each = (Diagnostics.of_chains("hamiltonian", [part]) for part in parts)
    return replace(reduce(Diagnostics.weakest, each), draws=draws)


def _schedule(turn: Floats, steps: int) -> tuple[Floats, Floats]:
    """The angles between a trajectory's kicks, and the kicks' sizes, with a column for each chain.

    The kicks integrate a small force along a rotation (Laskar and Robutel 2001). At Gauss-Legendre
    nodes in the angle's sine, two of them allow exactly for a slight skewness.
    """
    half = turn / 2
    if steps <= _MOST_GAUSSIAN_STEPS:
        nodes, weights = _legendre(steps)
        times = np.arcsin(np.outer(nodes, np.sin(half)))
        kicks = np.outer(weights, np.sin(half)) / np.cos(times)
    else:
        times = np.outer((2 * np.arange(steps) + 1) / steps - 1, half)
        kicks = np.tile(turn / steps, (steps, 1))
    return np.diff(np.vstack([-half, times, half]), axis=0), kicks


def _chain_count(expansion: Expansion) -> int:
    """On few rows, more chains cost next to nothing, as the time goes into calling NumPy."""
    cells = len(expansion.eta) + expansion.equations.cells // 4
    return 32 if cells < 300 else 16 if cells < 1500 else 8 if cells < 50_000 else 4


def _warm_up(chains: _Chains, expansion: Expansion, length: int, bar: Progress) -> Expansion:
    """Run one stage, and adapt the settings, the proposal and the expansion to it."""
    chains.restart(expansion)
    variates, points, effects, rates = [], [], [], []
    for _ in range(length):
        rates.append(chains.iterate())
        if chains.walks:
            chains.stride *= np.exp(0.4 * (rates[-1][2] - 0.35))
        variates.append(chains.variates)
        points.append(chains.conditional.points)
        effects.append(chains.effects)
        bar.update(len(chains.white))
    settled = slice(length // 4, None)
    moved, jumped, _ = np.mean(rates[settled], axis=0)
    chains.is_settled = min(moved, jumped) > _SETTLED
    # A third step costs a fifth more. On a million rows it raised acceptance from 76% to 95%.
    if moved < (0.88 if chains.steps < _MOST_GAUSSIAN_STEPS else 0.75):
        chains.steps = min(int(np.ceil(chains.steps * (1.4 if moved > 0.5 else 2))), _MOST_STEPS)
    elif moved > 0.97 and chains.steps > _MOST_GAUSSIAN_STEPS:
        chains.steps -= 1
    chains.jumps = int(np.clip(round(0.9 / max(jumped, 0.01)), 1, _MOST_JUMPS))
    chains.walks = 0 if jumped > 0.4 else chains.jumps // 2 or 1

    seen, proposal = np.vstack(points[settled]), chains.proposal
    if seen.shape[1] and len(np.unique(seen[:, 0])) > 10 + 3 * seen.shape[1]:
        z = np.vstack(variates[settled]) @ proposal.cholesky.T
        chains.proposal = proposal.fitted(seen, z, np.full(len(seen), 1 / len(seen)))
    some = chains.rng.choice(len(seen), min(_EXPANSION_DRAWS, len(seen)), replace=False)
    model = expansion.model
    return Expansion.of(
        model, np.vstack(effects[settled])[some], model.space.parameters(seen[some])
    )
