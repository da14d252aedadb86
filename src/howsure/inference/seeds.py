"""A Gibbs sampler on the rows of a seed study, for any layout and for Student noise.

Each sd is updated with its own effects integrated out (Liu 1994). Where two terms can stand in
for each other, a further move shifts weight between them and leaves every fitted value as it is
(Liu and Sabatti 2000). Student noise is normal given a weight for each run. Arrays are shaped
(level, chain).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from howsure.core.groups import first_rows, varies_within
from howsure.core.types import Floats, Integers
from howsure.frequentist.seeds.study import OWN_TERMS, SHARED_IN
from howsure.inference.chains import Chains
from howsure.inference.sample import Sample
from howsure.models.closed_forms.quadrature import student_kernel
from howsure.models.sd_prior import SdPrior
from howsure.models.seeds.model import SeedModel
from howsure.models.seeds.noise import log_odds_density
from howsure.models.seeds.quantities import STUDENT_DF, centres

# The numbers of chains and of draws, for studies of up to so many runs. Small studies take more
# chains, which hides NumPy's cost for each call.
_EFFORTS = ((200, 128, 4096), (1000, 64, 2560), (np.inf, 16, 2560))
# Metropolis steps for each update of several sds together.
_JOINT_STEPS = 6
# Up to this many configs leave a shared effect so unsure that their own sds must move together.
_FEW_CONFIGS = 4
# The scale of the Cauchy proposal for the log of the typical sd: its rough value's usual error.
_JUMP_SCALE = 0.15


def sample_seeds(model: SeedModel, rng: np.random.Generator) -> Sample:
    """Draws of every variable."""
    runs = len(model.study.runs.values)
    count, total = next((count, total) for most, count, total in _EFFORTS if runs <= most)
    chains = _Chains(model, count, rng)
    draws, diagnostics = chains.sample(total, ["study_mean"])
    sds = {name: np.exp(draws.pop(name)) for name in chains.log_sds}
    return Sample.of(model.variables(draws.pop("study_mean"), sds, rng) | draws, diagnostics)


class _Design:
    """A matrix with one entry in each row, which takes levels to the rows that they affect."""

    def __init__(self, codes: Integers, loadings: Floats, levels: int | None = None) -> None:
        shape = len(codes), levels or codes.max() + 1
        self.to_rows = sparse.csr_array((loadings, codes, np.arange(len(codes) + 1)), shape)
        self.sums = self.to_rows.T.tocsr()
        self.squared_sums = self.sums.power(2)

    def evidence(self, precision: Floats, values: Floats) -> tuple[Floats, Floats]:
        """What rows of these precisions say of each level: its information, and its total."""
        return self.squared_sums @ precision, self.sums @ (precision * values)

    def deviances(
        self, precision: Floats, variance: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        """Of each row and of each level, with effects of this variance integrated out."""
        information, totals = self.evidence(precision, values)
        gain = 1 + variance * information
        return precision * values**2 - np.log(precision), np.log(gain) - variance * totals**2 / gain


@dataclass(frozen=True, eq=False)
class _Term:
    """How an effect enters the runs.

    Attributes
    ----------
    runs : _Design
        From its levels to the runs.
    sds : _Design
        From its sds to its levels.
    groups, group_configs : _Design
        From the groups of levels that configs connect, to those levels and to those configs.
    """

    runs: _Design
    sds: _Design
    groups: _Design
    group_configs: _Design

    @classmethod
    def of(cls, model: SeedModel, name: str) -> "_Term":
        runs, loadings = model.study.runs, model.study.loadings(name)
        codes, config = model.study.codes(name), runs.config.codes
        design, ones = _Design(codes, loadings[config]), np.ones(codes.max() + 1)
        owners = model.study.owners(name)[config[first_rows(codes)]]

        links = design.sums @ _Design(config, loadings[config]).to_rows
        links.eliminate_zeros()
        graph = sparse.block_array([[None, links], [links.T, None]])
        components = connected_components(graph, directed=False)[1][: len(ones)]
        groups = np.unique(components, return_inverse=True)[1]
        of_configs = _Design(groups[codes[first_rows(config)]], loadings, int(groups.max()) + 1)
        return cls(design, _Design(owners, ones), _Design(groups, ones), of_configs)


class _Chains(Chains):
    """The state of every chain. Means are measured from each config's plain centre."""

    def __init__(self, model: SeedModel, count: int, rng: np.random.Generator) -> None:
        study, runs, priors = model.study, model.study.runs, model.priors
        rough = {
            name: sds for name, sds in priors.rough.items() if name != "odds" or priors.is_pooled
        }
        super().__init__(rough, count, rng)
        self.model, self.priors = model, priors
        self.terms = {name: _Term.of(model, name) for name in study.effects}
        self.least = {name: added[:, None] for name, added in priors.added.items()}
        self.nested = dict(self._nested_designs())
        self.config = runs.config.codes
        self.by_config = _Design(self.config, np.ones(len(self.config))).sums
        self.by_group = {
            name: [
                _Design(codes, np.ones(len(codes))).sums
                for codes in (
                    one.group[self.config],
                    one.group[self.config[first_rows(study.codes(name))]],
                )
            ]
            for name, one in study.families.items()
        }
        self.counts = runs.config.counts()[:, None].astype(float)
        self.centres = centres(study, model.student).clip(priors.lowest, priors.highest)[:, None]
        self.lowest = priors.lowest[:, None] - self.centres
        self.highest = priors.highest[:, None] - self.centres

        self.means = np.zeros((len(self.centres), count))
        self.residuals = np.tile(runs.values[:, None] - self.centres[self.config], count)
        self.effects = {
            name: np.zeros((term.runs.sums.shape[0], count)) for name, term in self.terms.items()
        }
        self.weights: Floats | None = None
        self.moved_jointly = set(self._barely_shared())

    def state(self) -> dict[str, Floats]:
        effects = {f"{name}_effect": values for name, values in self.effects.items()}
        return {"study_mean": self.centres + self.means} | effects

    def sweep(self) -> None:
        if self.model.student:
            squares = (
                self.residuals**2 / self._variance("noise", self.log_sds["noise"])[self.config]
            )
            self.weights = self.rng.chisquare(STUDENT_DF + 1, squares.shape) / (
                STUDENT_DF + squares
            )
        for name, term in self.terms.items():
            if name in self.model.study.families and self.model.study.own_term(name) == "noise":
                self._update_members(name)
            self._update_term(name, "noise", term.runs, self.residuals)
        for (outer, inner), design in self.nested.items():
            self._update_term(outer, inner, design, self.effects[inner])
        for name in self.terms:
            self._shift_means(name)
        self._update_noise_and_means()
        if self.priors.earlier and self.priors.is_pooled and "seed" in self.terms:
            self._turn_about_earlier_sd()

    def _turn_about_earlier_sd(self) -> None:
        """Trade the typical noise for the shared seed effect, as an earlier sd pins their total.

        The seed effects are integrated out, and then drawn afresh.
        """
        design, effects = self.terms["seed"].runs, self.effects["seed"]
        sums = self.residuals + design.to_rows @ effects

        def log_density(logs: dict[str, Floats]) -> Floats:
            precision, own = (self._precision(one, logs[one]) for one in ("noise", "seed"))
            deviance = sum(part.sum(axis=0) for part in design.deviances(precision, 1 / own, sums))
            density = self._noise_log_prior(logs["noise"], logs["typical"]).sum(axis=0)
            density += sum(self._own_prior(one, logs[one])[0] for one in ("typical", "seed"))
            return density - deviance / 2

        state = {one: self.log_sds[one] for one in ("noise", "typical", "seed")}
        log_ratio = state["seed"] - state["typical"] + self.rng.normal(0, 1.5, sums.shape[1])
        typical = (
            np.logaddexp(2 * state["typical"], 2 * state["seed"]) - np.logaddexp(0, 2 * log_ratio)
        ) / 2
        noise = state["noise"] + typical - state["typical"]
        proposal = {"noise": noise, "typical": typical, "seed": typical + log_ratio}
        self.log_sds |= self.decided(log_density(proposal) - log_density(state), proposal, state)
        precision = self._precision("noise", self.log_sds["noise"])
        self._draw_effects("seed", design, self.residuals, *design.evidence(precision, sums))

    def _update_term(self, name: str, inner: str, design: _Design, residuals: Floats) -> None:
        """Draw a term's sds and then its effects, given their sum with an inner term's.

        That is the noise, or a term nested in this one. Its values, `residuals`, are updated.
        """
        if (name, inner) in self.moved_jointly:
            self._update_jointly(name, inner, design, residuals)
        sds = self.terms[name].sds
        precision = self._precision(inner, self.log_sds[inner])
        information, totals = design.evidence(precision, residuals)
        totals += information * self.effects[name]
        squares = totals * (totals / np.maximum(information, 1e-300))

        def log_density(logs: Floats) -> Floats:
            gain = 1 + information * (sds.to_rows @ self._variance(name, logs))
            return self._log_prior(name, logs) - sds.sums @ (np.log(gain) + squares / gain) / 2

        self.log_sds[name] = self.metropolis((name, inner), log_density, self.log_sds[name])
        self._draw_effects(name, design, residuals, information, totals)

    def _draw_effects(
        self, name: str, design: _Design, residuals: Floats, information: Floats, totals: Floats
    ) -> None:
        """From their normal conditional, given `_Design.evidence`. The `residuals` are updated."""
        variance = 1 / (information + self._precision(name, self.log_sds[name]))
        effects = variance * totals + np.sqrt(variance) * self.rng.standard_normal(totals.shape)
        residuals -= design.to_rows @ (effects - self.effects[name])
        self.effects[name] = effects

    def _update_jointly(self, name: str, inner: str, design: _Design, residuals: Floats) -> None:
        """Move all of an inner term's sds at once, with a shared term's effects integrated out.

        Two configs show only the sum of their variances. To follow such ridges, each jump is a
        multiple of the difference between two earlier states (ter Braak and Vrugt 2008).
        """
        sums = residuals + design.to_rows @ self.effects[name]
        variance = 1 / self._precision(name, self.log_sds[name])
        top = "typical" if inner == "noise" else inner

        def log_density(logs: dict[str, Floats]) -> Floats:
            precision = self._precision(inner, logs[inner])
            deviance = sum(part.sum(axis=0) for part in design.deviances(precision, variance, sums))
            density = self._log_prior(top, logs[top]).sum(axis=0)
            if inner == "noise":
                density += self._noise_log_prior(logs["noise"], logs["typical"]).sum(axis=0)
            return density - deviance / 2

        state = {one: self.log_sds[one] for one in (inner, top)}
        current, count = log_density(state), sums.shape[1]
        for _ in range(_JOINT_STEPS):
            first, second = self.rng.integers(count, size=(2, count))
            multiple = self.rng.uniform(0.1, 1.2, count)
            proposal = {
                one: logs + multiple * (self.archive[one][:, first] - self.archive[one][:, second])
                for one, logs in state.items()
            }
            proposed = log_density(proposal)
            accepted = self.accepts(proposed - current)
            state = {one: np.where(accepted, proposal[one], logs) for one, logs in state.items()}
            current = np.where(accepted, proposed, current)
        self.log_sds |= state

    def _update_members(self, name: str) -> None:
        """Propose the noise of one member of each family from its prior, without their effects.

        Given those effects, a config could hardly trade its share in them for noise of its own.
        """
        design, group = self.terms[name].runs, self.model.study.families[name].group
        sums = self.residuals + design.to_rows @ self.effects[name]
        variance = 1 / self._precision(name, self.log_sds[name])
        by_row, by_level = self.by_group[name]

        def log_likelihood(logs: Floats) -> Floats:
            of_rows, of_levels = design.deviances(self._precision("noise", logs), variance, sums)
            return -(by_row @ of_rows + by_level @ of_levels) / 2

        logs, shuffled = self.log_sds["noise"], self.rng.permutation(len(group))
        is_chosen = np.isin(np.arange(len(group)), shuffled[first_rows(group[shuffled])])
        from_prior = self._pooled_noise(np.zeros(logs.shape), np.zeros((len(logs), 1)))
        proposal = np.where(is_chosen[:, None], from_prior, logs)
        accepted = self.accepts(log_likelihood(proposal) - log_likelihood(logs))
        self.log_sds["noise"] = np.where(accepted[group], proposal, logs)

    def _shift_means(self, name: str) -> None:
        """Redraw the average of each group of effects, and move the means to make up for it."""
        term, effects = self.terms[name], self.effects[name]
        precision = self._precision(name, self.log_sds[name])
        information = term.groups.sums @ precision
        shift = term.groups.sums @ (precision * effects) / information
        shift += self.rng.standard_normal(shift.shape) / np.sqrt(information)
        outside = self._is_outside(self.means + term.group_configs.to_rows @ shift)
        shift[term.group_configs.sums @ outside > 0] = 0
        self.means += term.group_configs.to_rows @ shift
        effects -= term.groups.to_rows @ shift

    def _update_noise_and_means(self) -> None:
        """Propose both as if the means had no bounds, and refuse a pair whose mean leaves them."""
        weights = self.weights
        weighted = self.residuals if weights is None else weights * self.residuals
        total = self.counts if weights is None else self.by_config @ weights
        average = self.by_config @ weighted / total
        about_means = self.by_config @ (weighted * self.residuals)
        squares = np.maximum(about_means - total * average**2, 0)

        def log_posterior(logs: Floats) -> Floats:
            variance = self._variance("noise", logs)
            log_likelihood = ((1 - self.counts) * np.log(variance) - squares / variance) / 2
            return log_likelihood + self._noise_log_prior(logs, logs)

        if self.priors.is_pooled:
            self._update_pooling(about_means)
            logs = self._pooled_noise(squares, self.counts - 1)
        else:
            logs = self.metropolis("noise", log_posterior, self.log_sds["noise"])
        se = np.sqrt(self._variance("noise", logs) / total)
        change = average + se * self.rng.standard_normal(se.shape)
        if (refused := self._is_outside(self.means + change)).any():
            # What is kept must be a draw given the means that stay.
            is_stale = self.priors.is_pooled
            kept = (
                self._pooled_noise(about_means, self.counts) if is_stale else self.log_sds["noise"]
            )
            change[refused], logs = 0, np.where(refused, kept, logs)
        self.log_sds["noise"] = logs
        self.means += change
        self.residuals -= change[self.config]
        if not self.priors.is_pooled:
            self.log_sds["typical"] = logs

    def _update_pooling(self, squares: Floats) -> None:
        """The typical sd and then the odds of an exception, with the noise sds integrated out."""
        prior = self.priors.noise
        weights = prior.weights(np.exp(self.log_sds["odds"]))

        def of_typical(logs: Floats) -> Floats:
            evidence = (weights * prior.evidence(np.exp(logs), squares, self.counts)).sum(axis=0)
            return self._log_prior("typical", logs) + np.log(evidence).sum(axis=0)

        self.log_sds["typical"] = self.metropolis("typical", of_typical, self.log_sds["typical"])
        evidence = prior.evidence(np.exp(self.log_sds["typical"]), squares, self.counts)

        def of_odds(logs: Floats) -> Floats:
            odds = np.exp(logs)
            mixed = (prior.weights(odds) * evidence).sum(axis=0)
            return log_odds_density(odds) + np.log(mixed).sum(axis=0)

        self.log_sds["odds"] = self.metropolis("odds", of_odds, self.log_sds["odds"])
        self._jump_pooling(squares, evidence)

    def _jump_pooling(self, squares: Floats, evidence: Floats) -> None:
        """Propose both afresh: the odds from their prior, and the typical sd near its rough value.

        Small steps seldom leave the mode where every config is an exception to a tiny typical sd.
        """
        prior, centre = self.priors.noise, np.log(self.priors.rough["typical"])

        def log_weight(logs: Mapping[str, Floats], evidence: Floats) -> Floats:
            mixed = (prior.weights(np.exp(logs["odds"])) * evidence).sum(axis=0)
            proposal = student_kernel((logs["typical"] - centre) / _JUMP_SCALE, 1)
            return (
                self._log_prior("typical", logs["typical"]) + np.log(mixed).sum(axis=0) - proposal
            )

        typical = centre + _JUMP_SCALE * self.rng.standard_cauchy((1, self.count))
        proposal = {"typical": typical, "odds": self.rng.logistic(size=typical.shape)}
        gain = log_weight(proposal, prior.evidence(np.exp(typical), squares, self.counts))
        self.log_sds |= self.decided(
            gain - log_weight(self.log_sds, evidence), proposal, self.log_sds
        )

    def _pooled_noise(self, squares: Floats, df: Floats) -> Floats:
        typical, odds = np.exp(self.log_sds["typical"]), np.exp(self.log_sds["odds"])
        return np.log(self.priors.noise.conditional(typical, odds, squares, df, self.rng))

    def _precision(self, name: str, logs: Floats) -> Floats:
        """Of each of a term's values, given its log sds."""
        if name != "noise":
            return self.terms[name].sds.to_rows @ (1 / self._variance(name, logs))
        precision = (1 / self._variance("noise", logs))[self.config]
        return precision if self.weights is None else precision * self.weights

    def _variance(self, name: str, logs: Floats) -> Floats:
        return np.exp(2 * logs) + self.least.get(name, 0)

    def _own_prior(self, name: str, logs: Floats) -> Floats:
        prior = self.priors.sds[name]
        apart = SdPrior(prior.lower[:, None, None], prior.upper[:, None, None])
        return apart.log_density(np.exp(logs)[:, None])

    def _log_prior(self, name: str, logs: Floats) -> Floats:
        """Of each log sd at the top of the hierarchy, with the likelihood of any earlier sd."""
        density = self._own_prior(name, logs)
        if self.priors.earlier:
            both = self.log_sds | {name: logs}
            parts = (np.exp(2 * both[one]) for one in ("typical", "seed") if one in both)
            density = density + self.priors.log_earlier(sum(parts))
        return density

    def _noise_log_prior(self, logs: Floats, log_typical: Floats) -> Floats:
        if not self.priors.is_pooled:
            return self._log_prior("typical", logs)
        return self.priors.noise.log_density(
            *map(np.exp, (logs, log_typical, self.log_sds["odds"]))
        )

    def _is_outside(self, means: Floats) -> np.ndarray:
        return (means < self.lowest) | (means > self.highest)

    def _barely_shared(self) -> Iterator[tuple[str, str]]:
        """Each effect that few share, with the term that holds their own part of it."""
        study = self.model.study
        for level, stratum in study.strata.items():
            if (shared := SHARED_IN[level]) not in self.terms:
                continue
            configs = ((stratum.loadings > 0) & (stratum.df > 0)).sum()
            if families := study.families.get(family := f"family_{shared}"):
                if families.group.max() < _FEW_CONFIGS:
                    yield shared, family
                if configs <= 2 * _FEW_CONFIGS and study.own_term(shared) != "noise":
                    yield family, study.own_term(shared)
            elif configs <= _FEW_CONFIGS:
                yield shared, study.own_term(shared)

    def _nested_designs(self) -> Iterator[tuple[tuple[str, str], _Design]]:
        """For each pair of terms whose inner one can absorb the outer, how it does so."""
        study, config = self.model.study, self.model.study.runs.config.codes
        for outer, inner in permutations(self.terms, 2):
            codes, inner_codes = study.codes(outer), study.codes(inner)
            if varies_within(inner_codes, codes):
                continue
            rows = first_rows(inner_codes)
            if inner in OWN_TERMS:
                loadings = study.loadings(outer)[config[rows]]
            elif np.array_equal(study.loadings(outer), study.loadings(inner)):
                loadings = np.ones(len(rows))
            else:
                continue
            yield (outer, inner), _Design(codes[rows], loadings)
