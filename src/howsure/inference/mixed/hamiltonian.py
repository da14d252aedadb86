"""Any family: Markov chains on the hyperparameters and the whitened effects, all run as one batch.

Each iteration moves z by Hamiltonian Monte Carlo, and then the hyperparameters by Metropolis with z
held still. As z is nearly standard normal whatever the hyperparameters, both moves can be long.
"""

from dataclasses import dataclass

import numpy as np

from howsure.core.progress import Progress
from howsure.core.types import Floats
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.mixed.conditional import Conditional, Expansion, with_effects
from howsure.inference.mixed.equations import pick
from howsure.inference.mixed.newton import Quadratic
from howsure.inference.proposal import Proposal
from howsure.models.parameters import Parameters

# Each stage of the warm-up has about this many draws over all chains, and at least 15 iterations.
_WARM_UP = (80, 120, 200, 360)
# Sampling goes on for up to this many times the draws that were asked for.
_MOST_ROUNDS = 4
# The numbers that the draws of all rounds may hold.
_MOST_CELLS = 100_000_000
# In shorter chains, R-hat passes its limit by chance.
_SHORTEST_CHAIN = 400
_MOST_STEPS, _MOST_JUMPS = 48, 6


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
    steps: int = 2
    jumps: int = 1
    walks: int = 1
    stride: float = 1.0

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
        jumped = [
            self._propose(self.proposal.variates(len(self.white), self.rng), True)
            for _ in range(self.jumps)
        ]
        walked = [
            self._propose(
                self.variates + self.stride * self.rng.standard_normal(self.variates.shape), False
            )
            for _ in range(self.walks)
        ]
        return moved, sum(jumped) / self.jumps, sum(walked) / max(self.walks, 1)

    def _trajectory(self) -> float:
        """Split HMC (Shahbaba et al. 2014): the standard normal part is an exact rotation.

        A quarter turn gives an independent draw of a standard normal. Some turns are short, so that
        a chain can leave a steep tail.
        """
        rng, count = self.rng, len(self.white)
        turn = (
            np.pi
            / 2
            * rng.uniform(0.8, 1.2, (count, 1))
            * np.where(rng.random((count, 1)) < 0.1, 0.25, 1)
        )
        step = turn / self.steps
        momentum = rng.standard_normal(self.white.shape)
        energy = (momentum**2).sum(axis=1) / 2 - self.log_density
        # With position and momentum as one complex number, a rotation is a product.
        half, state = np.exp(-0.5j * step), self.white + 1j * momentum
        for _ in range(self.steps):
            state *= half
            state.imag += step * (self.conditional.gradient(state.real) + state.real)
            state *= half
        log_density, effects = self.conditional.evaluated(state.real)
        accepted = self._accept(energy + log_density - (state.imag**2).sum(axis=1) / 2)
        self.white = pick(accepted, state.real, self.white)
        self._keep(accepted, log_density, effects)
        return float(accepted.mean())

    def _propose(self, variates: Floats, is_independent: bool) -> float:
        points, log_slope = self.proposal.transform(variates)
        conditional = self.conditional.expansion.conditional(points)
        log_density, effects = conditional.evaluated(self.white)
        log_ratio = log_density + log_slope - self.log_density - self.log_slope
        if is_independent:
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
    proposal = Proposal.normal(mode.point, 1.5 * mode.covariance)
    variates, white = (
        rng.standard_normal((count, len(mode.point))),
        rng.standard_normal((count, size)),
    )
    chains = _Chains(proposal, variates, 0.7 * white, rng)
    length = max(draws // count, _SHORTEST_CHAIN)
    bar.total = bar.n + sum(max(n // count, 15) for n in _WARM_UP) * count + length * count
    for stage in _WARM_UP:
        expansion = _warm_up(chains, expansion, max(stage // count, 15), bar)
    chains.restart(expansion)
    for _ in range(10):
        chains.iterate()

    kept = np.empty((count, 0, len(mode.point) + size))
    for _ in range(_MOST_ROUNDS):
        new = np.empty((count, length, kept.shape[2]))
        for i in range(length):
            chains.iterate()
            new[:, i] = np.hstack([chains.conditional.points, chains.effects])
            bar.update(count)
        kept = np.concatenate([kept, new], axis=1) if kept.size else new
        diagnostics = Diagnostics.of_chains("hamiltonian", [kept])
        if diagnostics.ok or kept.size + new.size > _MOST_CELLS:
            break
        bar.total += length * count
    points, effects = np.split(kept.reshape(-1, kept.shape[2]), [len(mode.point)], axis=1)
    return with_effects(model, points, effects), count, diagnostics


def _chain_count(expansion: Expansion) -> int:
    """On few rows, more chains cost next to nothing, as the time goes into calling NumPy."""
    cells = len(expansion.eta) + expansion.equations.cells // 4
    return 32 if cells < 300 else 16 if cells < 1500 else 8 if cells < 5000 else 4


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
    if moved < 0.75:
        chains.steps = min(int(np.ceil(chains.steps * (1.4 if moved > 0.5 else 2))), _MOST_STEPS)
    elif moved > 0.93 and chains.steps > 1:
        chains.steps -= 1
    chains.jumps = int(np.clip(round(0.9 / max(jumped, 0.01)), 1, _MOST_JUMPS))
    chains.walks = 0 if jumped > 0.4 else chains.jumps // 2 or 1

    seen, proposal = np.vstack(points[settled]), chains.proposal
    if seen.shape[1] and len(np.unique(seen[:, 0])) > 10 + 3 * seen.shape[1]:
        z = np.vstack(variates[settled]) @ proposal.cholesky.T
        chains.proposal = proposal.fitted(seen, z, np.full(len(seen), 1 / len(seen)))
    # As many draws as keep their linear predictors within 40 MB.
    count = int(np.clip(5_000_000 // len(expansion.eta), 4, 64))
    some = chains.rng.choice(len(seen), min(count, len(seen)), replace=False)
    model = expansion.model
    return Expansion.of(
        model, np.vstack(effects[settled])[some], model.space.parameters(seen[some])
    )
